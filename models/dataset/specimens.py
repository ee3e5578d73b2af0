"""A grown tree with its leaves, its true beams, and points on its surface."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ...engine.geometry.geodesics import subtree_sums
from ...engine.geometry.vectors import unit
from ...engine.shot import Array
from ...engine.trees.branches import Branches
from ...engine.trees.growing import Wood, grow_by
from .forms import Form

THINNEST = 1 / 1500  # radius, of the height
POINTS_ON_LEAF = 8


@dataclass
class Specimen:
    height: float  # m
    branches: Branches  # each stem's foot, and then the end of each cylinder
    points: Array  # (N, 3) m
    holders: Array  # (N,) the node at the end of each point's cylinder
    along: Array  # (N,) 0 at that cylinder's start, and 1 at its end

    def weights(self) -> sparse.csr_matrix:
        """(N, J) by which the nodes carry the points."""
        nodes = np.c_[self.branches.parents[self.holders], self.holders]
        entries = np.c_[1 - self.along, self.along].ravel(), nodes.ravel()
        shape = (len(nodes), len(self.branches.parents))
        return sparse.csr_matrix((*entries, 2 * np.arange(len(nodes) + 1)), shape, np.float32)


def thickened(wood: Wood, crown: Array, form: Form, rng: np.random.Generator) -> Wood:
    """Wood grows to bear the bending of the (C,) areas of crown beyond it, give or take."""
    lengths = np.linalg.norm(wood.ends - wood.starts, axis=1)
    loads = subtree_sums(wood.parents, subtree_sums(wood.parents, crown) * lengths)
    is_first = (wood.parents < 0) | (wood.orders[wood.parents] != wood.orders)
    vigours = rng.lognormal(0, 0.07, len(lengths))[np.cumsum(is_first)]
    radii = vigours * (loads / loads.max()) ** form.taper / form.slenderness
    return replace(wood, radii=wood.ends[:, 2].max() * np.maximum(radii, THINNEST))


def leaf_points(
    wood: Wood, crown: Array, clump: float, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """About `count` points on small flat leaves, up to `clump` m from their cylinders."""
    owners = rng.choice(len(crown), count // POINTS_ON_LEAF, p=crown / crown.sum())
    stalks = wood.starts[owners] + rng.random((len(owners), 1)) * (wood.ends - wood.starts)[owners]
    centres = stalks + rng.normal(0, 0.6 * clump, stalks.shape)
    sides = clump * rng.uniform(0.1, 0.6) * unit(rng.normal(size=(len(owners), 2, 3)))
    points = centres[:, None] + rng.uniform(-1, 1, (len(owners), POINTS_ON_LEAF, 2)) @ sides
    return points.reshape(-1, 3), np.repeat(owners, POINTS_ON_LEAF)


def bedded(wood: Wood, sides: Array, rng: np.random.Generator) -> Wood:
    """With its stems spread over a patch that has (2,) sides, m, and lies any way round."""
    stems = np.cumsum(wood.parents < 0) - 1
    for piece in np.nonzero(wood.orders > 0)[0]:
        stems[piece] = stems[wood.parents[piece]]
    feet = (rng.random((stems.max() + 1, 2)) - 0.5) * sides @ (1, 1j) * 1j ** rng.uniform(0, 4)
    shifts = np.c_[feet.real, feet.imag, 0 * feet.real][stems]
    return replace(wood, starts=wood.starts + shifts, ends=wood.ends + shifts)


def grow_specimen(form: Form, in_leaf: bool, count: int, rng: np.random.Generator) -> Specimen:
    wood = grow_by(form.habit, form.height, rng)
    if any(form.bed):
        wood = bedded(wood, form.height * np.array(form.bed), rng)
    spans, height = wood.ends - wood.starts, float(wood.ends[:, 2].max())
    lengths, clump = np.linalg.norm(spans, axis=1), form.clump * height
    is_outer = subtree_sums(wood.parents, lengths) < rng.uniform(0.05, 0.25) * height
    is_outer |= wood.orders == wood.orders.max()
    crown = 2 * clump * lengths * is_outer * rng.lognormal(0, 0.3, len(lengths))  # m²
    wood = thickened(wood, crown, form, rng)

    leaves = int(count * rng.uniform(0.65, 0.95)) * in_leaf
    points, owners = wood.scan(count - leaves, rng)
    if in_leaf:
        on_leaves, their_owners = leaf_points(wood, crown, clump, leaves, rng)
        points, owners = np.r_[points, on_leaves], np.r_[owners, their_owners]
    along = ((points - wood.starts[owners]) * spans[owners]).sum(axis=1) / lengths[owners] ** 2
    is_foot = wood.parents < 0
    feet = int(is_foot.sum())
    nothing = np.zeros(feet + len(lengths))
    starts = np.where(is_foot, np.cumsum(is_foot) - 1, wood.parents + feet)
    branches = Branches(
        positions=np.r_[wood.starts[is_foot], wood.ends],
        parents=np.r_[np.full(feet, -1), starts],
        radii=np.r_[wood.radii[is_foot], wood.radii],
        overhangs=nothing,
        leaf_areas=np.r_[np.zeros(feet), crown] * in_leaf * rng.uniform(0.5, 1.0),
        pins=nothing,
        touching=np.zeros((0, 2), int),
        touch_widths=np.zeros(0),
    )
    return Specimen(height, branches, points, owners + feet, along.clip(0, 1))
