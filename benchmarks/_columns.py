"""The solver scene: columns of 70 litres and 1.7 m, of E = 10⁵ Pa, ν = 0.3 and 1,000 kg/m³."""

from dataclasses import dataclass
from math import prod

VOLUME = 0.07  # m³
YOUNG, POISSON_RATIO, DENSITY = 1e5, 0.3, 1000.0


@dataclass(frozen=True)
class Size:
    columns: int
    lattice: tuple[int, int, int]  # particles along each side of one

    @property
    def spacing(self) -> float:
        """Between particles, m."""
        return float((VOLUME / prod(self.lattice)) ** (1 / 3))

    @property
    def cell(self) -> float:
        """m, for us and for the peer."""
        return 2 * self.spacing

    @property
    def sides(self) -> list[float]:
        """m."""
        return [count * self.spacing for count in self.lattice]


SIZES = {
    "18k": Size(1, (12, 14, 108)),
    "300k": Size(1, (32, 34, 276)),
    "1.2M": Size(4, (32, 34, 276)),
}
