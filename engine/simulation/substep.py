"""One substep, as the stages of each system in their order."""

from ..articulation.stages import advance_stage, joint_stage, pose_stage
from ..balance.senses import shove_stage
from ..bodies.sails import blowing_stages
from ..collision.pads import grip_stages
from ..collision.stages import detection_stage, floor_stage, shape_stages
from ..constraints.stages import carrying_stage, tying_stage
from ..contact.stages import impulse_stage, restitution_stage
from ..flesh.stages import collecting_stage, jolt_stage, kabsch_stage, mpm_stages
from ..kinematics.clock import RECORD_SKIN, tick
from ..runtime.arrays import Arrays
from ..runtime.graphs import Stage
from ..skin.stages import skin_stages
from .assembly import Assembly
from .recording import recording_stage


def pose_stages(assembly: Assembly) -> list[Stage]:
    """Put the skeletons, and the meshes that deform, where they are now."""
    shapes = zip(assembly.prepared, assembly.shapes, strict=True)
    deforming = [(prepared, meshes) for prepared, meshes in shapes if prepared.deforms and meshes]
    return [pose_stage(assembly.arrays), *shape_stages(assembly.arrays, deforming)]


def tick_stage(arrays: Arrays) -> Stage:
    guide = arrays.systems["guide"]
    records = (guide.record_times, guide.record_kinds, guide.is_skin_due)
    return Stage(arrays.kernel(tick, 1, guide.clock, *records))


def substep_stages(assembly: Assembly, with_contact: bool) -> list[Stage]:
    arrays = assembly.arrays
    stages = grip_stages(arrays) * with_contact + blowing_stages(arrays)
    stages += [joint_stage(arrays), tying_stage(arrays)]
    if with_contact:
        stages += [floor_stage(arrays), detection_stage(arrays)]
        stages += [impulse_stage(arrays, assembly.shot.quality), collecting_stage(arrays)]
        stages += [shove_stage(arrays)] if assembly.reflexes else []
    stages += [restitution_stage(arrays), carrying_stage(arrays)]
    if any(body.jiggles for body in assembly.shot.bodies):
        stages += [jolt_stage(arrays)]
    stages += [*mpm_stages(arrays), advance_stage(arrays), kabsch_stage(arrays), tick_stage(arrays)]
    stages += [*pose_stages(assembly), recording_stage(arrays)]
    skin = skin_stages(arrays, RECORD_SKIN, with_contact, [])
    return [*stages, Stage(*skin, when=assembly.guide.is_skin_due)]


def first_frame_stages(arrays: Arrays, with_contact: bool) -> list[Stage]:
    """Find what the meshes touch as they start, and open a time sample for them.

    Only the second look knows which of them began in each other.
    """
    looking = [detection_stage(arrays)] if with_contact else []
    return [*2 * [*looking, tick_stage(arrays)], recording_stage(arrays)]
