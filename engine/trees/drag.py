"""The air's steady drag on wood and leaves."""

import numpy as np
from scipy import ndimage

from ..shot import Array
from . import tuning
from .branches import Branches

AIR_DENSITY = 1.2  # kg/m³
WOOD_DRAG = 1.0  # the coefficient of a cylinder, across the flow
LEAF_DRAG = 0.9  # of a crown in light air, on its outline
STREAMLINING = 3.5  # m/s, past which leaves fold, and their drag grows only as the speed
PROFILE = 0.4  # the air's pressure grows as this power of the height
SHADOW = 1 / 16  # of the crown's size: how far across the wind a clump shelters others
BARE, IN_LEAF = 0.15, 0.6  # the leaves' share of all the area


def leaf_drag(speed: float) -> float:
    """The coefficient on a crown's outline in still air, at a `speed` in m/s."""
    return float(LEAF_DRAG / np.hypot(1, speed / STREAMLINING))


def unsheltered(places: Array, areas: Array) -> Array:
    """(J,) the share of each area, m², that the wind meets, by the Beer-Lambert law.

    Places are in the wind's axes. However dense a crown is, it stops no more than its outline.
    """
    across = places[:, 1:] - places[:, 1:].min(axis=0)
    step = SHADOW * max(across.max(), np.sqrt(areas.max())) / 2
    cells = tuple((across / step).astype(int).T)
    cover = np.zeros([each.max() + 1 for each in cells])
    np.add.at(cover, cells, areas / step**2)
    depths = ndimage.gaussian_filter(cover, 2, mode="constant")[cells] + 1e-9
    return -np.expm1(-depths) / depths


def damping_of(branches: Branches, lengths: Array) -> float:
    """As a share of critical. `lengths`, (J,) m, are of the wood at each node."""
    leaves = branches.leaf_areas.sum()
    share = leaves / (leaves + 2 * branches.radii @ lengths)
    return float(np.interp(share, (BARE, IN_LEAF), (tuning.BARE_DAMPING, tuning.LEAFY_DAMPING)))


class Drag:
    """On each node, where the air at the top of the plant has this `speed`, m/s."""

    def __init__(
        self, branches: Branches, lengths: Array, height: float, axes: Array, speed: float
    ) -> None:
        self.axes, self.speed = axes, speed
        places, wood = branches.positions @ axes.T, 2 * branches.radii * lengths
        levels = (places[:, 2] - places[:, 2].min()) / height
        pressures = 0.5 * AIR_DENSITY * speed**2 * np.clip(levels, 0.05, None) ** PROFILE
        pressures *= unsheltered(places, wood + branches.leaf_areas)
        self.on_wood = pressures * WOOD_DRAG * wood  # (J,) N, if it lay across the wind
        self.on_leaves = pressures * leaf_drag(speed) * branches.leaf_areas  # (J,) N

    def steady(self, grain: Array) -> Array:
        """(J, 3) N. Wood, along (J, 3) unit vectors, feels only the air that crosses it."""
        along = self.axes[0]
        crossing = along - grain * (grain @ along)[:, None]
        crossing *= np.linalg.norm(crossing, axis=1, keepdims=True)
        return self.on_wood[:, None] * crossing + self.on_leaves[:, None] * along

    def gusting(self) -> Array:
        """(J, 3) N along each of the wind's axes, for a gust that is as fast as the wind."""
        growth = 1 + 1 / (1 + (self.speed / STREAMLINING) ** 2)  # the power of speed, for leaves
        return np.outer(self.on_wood, (2, 1, 1)) + np.outer(self.on_leaves, (growth, 1, 1))
