"""The kernels that move skeletons."""

from ..kinematics.guide import animate_bones
from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from ..shot import KNOTS_PER_FRAME
from .dynamics import advance_links, solve_skeletons
from .incremental_skinning import depart_bones, find_knot_rotations, pose_links

SKELETON_BLOCK = 2  # one alone is not worth another core


def knot_stage(arrays: Arrays) -> Stage:
    """Once the guide has a frame's animation."""
    return Stage(arrays.kernel(find_knot_rotations, ("links", KNOTS_PER_FRAME + 1), block=8))


def pose_stage(arrays: Arrays) -> Stage:
    """Put the bones and links where they are now, and will be a substep on."""
    return Stage(
        arrays.kernel(animate_bones, ("bones", 2)),
        arrays.kernel(pose_links, ("skeletons", arrays.team), block=SKELETON_BLOCK),
        arrays.kernel(depart_bones, "bones"),
    )


def joint_stage(arrays: Arrays) -> Stage:
    return Stage(arrays.kernel(solve_skeletons, ("skeletons", arrays.team), block=SKELETON_BLOCK))


def advance_stage(arrays: Arrays) -> Stage:
    return Stage(arrays.kernel(advance_links, "links"))
