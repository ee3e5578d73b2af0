"""Kabsch tracking: the rigid motion that best fits a bone's particles."""

import warp as wp

from ..articulation.arrays import Skeletons
from ..articulation.bracing import bear_load
from ..geometry.transforms import closest_rotation, vector_from_rotation
from ..runtime.threads import Thread, own_item
from .arrays import Bone, Flesh
from .packs import Matrices, Vectors, any_above, cells_per_thread, dot, item, times
from .transfers import Cells


@wp.func
def kabsch(bone: Bone, shift: wp.vec3, moment: wp.mat33) -> wp.transform:
    """Fit bone particles displaced by d, given Σ m d and Σ m d rᵀ, with r from their centre.

    Returns the shift of that centre and the rotation about it.
    """
    return wp.transform(shift / bone.mass, closest_rotation(bone.spread + moment))


@wp.func
def load_bones(flesh: Flesh, cells: Cells, thread: int, shifts: Vectors, moments: Matrices) -> None:
    """Add up what Kabsch needs. The moments are about each cell's centre, in cells."""
    if not any_above(dot(shifts, shifts), 0.0):
        return
    size = flesh.materials[cells.body].cell_size
    shifts, moments = times(cells.axes, shifts), times(cells.axes, moments)
    for place in range(cells_per_thread()):
        shift, cell = item(shifts, place), cells.first + place
        if wp.length_sq(shift) > 0.0:
            link = flesh.cells[cell].link
            lever = flesh.cells[cell].centre - flesh.bones[link].centre
            moment = size * item(moments, place) + wp.outer(shift, lever)
            wp.atomic_add(flesh.bone_shifts, thread, link, shift)
            wp.atomic_add(flesh.bone_moments, thread, link, moment)


@wp.kernel
def track_bones(skeletons: Skeletons, flesh: Flesh, thread: Thread) -> None:
    """Draw each link toward the pose that Kabsch finds for its bone particles."""
    index = own_item(thread, wp.tid())
    link, bone = skeletons.links[index], flesh.bones[index]
    carried = wp.spatial_vector()
    for row in range(flesh.jiggle_impulses.shape[0]):
        carried += flesh.jiggle_impulses[row, index]
        flesh.jiggle_impulses[row, index] = wp.spatial_vector()
    if bone.mass == 0.0:
        return
    pose = skeletons.states[index].now.tracked
    axes = wp.quat_to_matrix(wp.transform_get_rotation(pose))
    back = wp.transpose(axes)
    shift, moment = wp.vec3(), wp.mat33()
    for row in range(flesh.bone_shifts.shape[0]):
        shift += flesh.bone_shifts[row, index]
        moment += flesh.bone_moments[row, index]
        flesh.bone_shifts[row, index] = wp.vec3()
        flesh.bone_moments[row, index] = wp.mat33()
    fit = kabsch(bone, back * shift, back * moment)
    flesh.bone_fits[index] = fit

    frequency = flesh.materials[link.body].anchor_frequency
    spring = flesh.clock[0].dt * frequency * frequency
    inertia = wp.trace(bone.spread) * wp.identity(3, float) - bone.spread
    impulse = axes * (spring * bone.mass * wp.transform_get_translation(fit))
    twist = axes * (spring * inertia * vector_from_rotation(wp.transform_get_rotation(fit)))
    lever = axes * (bone.centre - link.centre)
    twist += wp.cross(lever, impulse) + wp.spatial_top(carried)
    bear_load(skeletons, index, impulse + wp.spatial_bottom(carried), twist)
