"""A tree with no rig: bark and loose leaves as two meshes."""

import bpy
import numpy as np

from ..engine.trees.growing import Order, Wood, grow_by
from .paint import paint
from .staging import add_quads

SIDES = 8
LEAVES, LEAF_LENGTH = 14_000, 0.14  # m
HEIGHT = 6.5  # m
SLIMMING = 0.62  # of the radii: a young tree, which the default wind bends
HABIT = (
    Order(1, 0.75, 0.0, wobble=0.04, pieces=10),
    Order(13, 0.5, 1.05, forks=(0.35, 1.0), shortening=0.45),
    Order(5, 0.45, 0.9, forks=(0.3, 1.0), shortening=0.27, rise=0.3, wobble=0.15, pieces=4),
    Order(3, 0.55, 0.9, forks=(0.3, 1.0), shortening=0.27, rise=0.0, wobble=0.2, pieces=3),
)


def add_bark(wood: Wood) -> bpy.types.Object:
    angles = np.linspace(0, 2 * np.pi, SIDES, endpoint=False)
    around = np.c_[np.cos(angles), np.sin(angles)] @ wood.frames() * wood.radii[:, None, None]
    ends, starts = wood.ends[:, None] + around, wood.starts[:, None] + around
    carries_on = (wood.parents >= 0) & (wood.orders[wood.parents] == wood.orders)
    starts[carries_on] = ends[wood.parents[carries_on]]
    side, after = np.arange(SIDES), (np.arange(SIDES) + 1) % SIDES
    firsts = 2 * SIDES * np.arange(len(ends))[:, None, None]
    quads = np.c_[side, after, after + SIDES, side + SIDES] + firsts
    bark = add_quads("Bark", np.stack([starts, ends], axis=1), quads)
    paint(bark, (0.13, 0.085, 0.055), roughness=0.9)
    return bark


def add_leaves(
    wood: Wood,
    rng: np.random.Generator,
    count: int = LEAVES,
    length: float = LEAF_LENGTH,
    twig: float = 0.012,
) -> bpy.types.Object:
    """So many of that length, on wood that is thinner than the radius of a `twig`, m."""
    twigs = rng.choice(np.nonzero(wood.radii < twig)[0], count)
    stalks = wood.starts[twigs] + rng.random((count, 1)) * (wood.ends - wood.starts)[twigs]
    along = rng.normal(size=(count, 3)) * (1, 1, 0.6)
    across = np.cross(along, rng.normal((0, 0, 1.5), 1, (count, 3)))
    along, across = (length * v / np.linalg.norm(v, axis=1, keepdims=True) for v in (along, across))
    middles = stalks + 0.45 * along
    outline = [stalks, middles + 0.3 * across, stalks + along, middles - 0.3 * across]
    leaves = add_quads("Leaves", np.stack(outline, axis=1), np.arange(4 * count))
    for colour in ((0.07, 0.2, 0.03), (0.16, 0.3, 0.04)):  # as materials, which exporters keep
        paint(leaves, colour)
    leaves.data.polygons.foreach_set("material_index", (rng.normal(size=count) > 0).astype("i"))
    return leaves


def build_tree(seed: int = 6) -> list[bpy.types.Object]:
    """Add it to the current scene at the origin. Returns its objects, which are the selection."""
    wood = grow_by(HABIT, HEIGHT, np.random.default_rng(seed))
    wood.radii *= SLIMMING
    for obj in bpy.context.selected_objects:
        obj.select_set(False)
    objects = [add_bark(wood), add_leaves(wood, np.random.default_rng(seed))]
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[0]
    return objects
