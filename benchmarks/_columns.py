"""The solver scene: columns of 70 litres and 1.7 m, of E = 10⁵ Pa, ν = 0.3 and 1,000 kg/m³."""

from dataclasses import dataclass

HEIGHT = 1.7  # m
WIDTH = (0.07 / HEIGHT) ** 0.5  # m
YOUNG, POISSON_RATIO, DENSITY = 1e5, 0.3, 1000.0


@dataclass(frozen=True)
class Size:
    columns: int
    particles: int  # in each
    peer_cell: float  # m. Ours is always two particles wide: 3.1 cm, or 1.2 cm

    @property
    def spacing(self) -> float:
        """Between particles, m."""
        return float((WIDTH**2 * HEIGHT / self.particles) ** (1 / 3))


SIZES = {"18k": Size(1, 18_000, 0.031), "300k": Size(1, 300_000, 0.01), "1.2M": Size(4, 300_000, 0.01)}
