"""The scene of vbd.py: an elastic cube is dropped flat on a floor with no friction, and bounces."""

import numpy as np

YOUNG, POISSON_RATIO, DENSITY = 3e4, 0.3, 1000.0  # Pa, as the Fleshy preset; kg/m³
SIDE, DROP, GRAVITY = 0.3, 0.05, 9.81  # m, m, m/s²
FPS, FRAMES = 24, 12
MASS = DENSITY * SIDE**3  # kg
SHEAR = YOUNG / (2 * (1 + POISSON_RATIO))  # Pa
LAME = YOUNG * POISSON_RATIO / ((1 + POISSON_RATIO) * (1 - 2 * POISSON_RATIO))  # Pa
CORNER = np.array([-SIDE / 2, -SIDE / 2, DROP])  # m


def surface_lattice(cells: int) -> np.ndarray:
    """(N, 3) whole numbers from 0 to `cells`."""
    points = np.indices((cells + 1,) * 3).reshape(3, -1).T
    return points[(points % cells == 0).any(axis=1)]


MARKERS = surface_lattice(4) / 4  # the 98 points that are followed, as shares of the side
