"""The shapes that things collide with, and what the narrow phase remembers of them."""

import warp as wp

from ..kinematics.clock import LONG_AGO, Clock
from ..runtime.arrays import scratch, state, system

NONE_TOUCHED = 1e30  # as a height
NEVER = -(2**30)  # as a frame or a step
OTHERS, LIMBS = 0, 1  # the kinds of shape that a sample looks for, each with its own clearance


@wp.struct
class Shape:
    """A surface to collide with. Each body has the one of its own index, and then come limbs."""

    body: int
    mesh: wp.uint64  # 0 if nothing collides with it
    # Of a rigid prop or a collider
    first_face: int
    first_bound: int
    bound_count: int  # 0 if it deforms
    face_size: float  # the mean length of an edge, m


@wp.struct
class Face:
    """A triangle of a rigid prop or a collider. Corners count through its mesh, three to a face."""

    owns: int  # bits 0 to 2 for its vertices and 3 to 5 for its edges: one face answers for each
    opposites: wp.vec3i  # the far corner of the face across each edge; its own at a border
    fans: wp.vec3i  # the next corner at each vertex, in a ring


@wp.struct
class Bound:
    """A sphere around some faces. A mesh's form a binary tree, in the order of a heap."""

    centre: wp.vec3  # reference, m
    radius: float  # m
    faces: wp.vec2i  # a range


@wp.struct
class Patch:
    """Neighbouring samples, culled together."""

    sample: int  # the middle one
    radius: float  # m
    first_sample: int  # its range of `patch_samples`
    end_sample: int
    first_limb: int  # its range of `patch_limbs`
    end_limb: int
    is_spike: int  # it is on a rigid prop or a collider, and looks only for flesh


@wp.struct
class Touch:
    """What a sample remembers of a surface that it is near."""

    target: int  # a shape
    step: int  # it is valid on the next one only
    face: int  # where on that surface it was last
    place: wp.vec2  # barycentric
    normal: wp.vec3  # from there toward the sample's side
    gap: float  # negative if the sample is through, m
    slack: float  # how far through it started, m
    impact_speed: float  # m/s
    floor: int
    is_seat: int  # a level collider, and so a floor too
    is_doubtful: int  # the surface is close behind the skin, so its side may be mistaken


@wp.struct
class Pair:
    """What two hard meshes remember of each other, beside their manifold."""

    slack: wp.vec3  # the shift of the first that undoes the overlap which they started with, m
    jammed_until: int  # the step at which to look again for a shift, if there was none
    began_jammed: int  # and has been ever since


@wp.struct
class FeaturePair:
    """A vertex and a face, or two edges: one from each of two triangles."""

    kind: int
    corners: wp.vec2i  # in each mesh, where the vertex or the edge begins
    first_shares: wp.vec3  # barycentric, from that corner on
    second_shares: wp.vec3
    normal: wp.vec3  # toward the first, in the second mesh's axes
    gap: float  # m


@system
class Collision:
    clock: wp.array[Clock]
    single_field: int  # see `Shot`
    shapes: wp.array[Shape]
    are_meshes_due: wp.array[int] = scratch(1)  # those that deform must be put where they are
    # Hard meshes
    faces: wp.array[Face]
    bounds: wp.array[Bound]
    pairs: wp.array[Pair] = state("pairs")
    features: wp.array3d[FeaturePair] = state(2, "threads", "manifold_points")  # as `points`
    # The broad phase
    patches: wp.array[Patch]
    sample_patches: wp.array[int]  # -1 for those that look for no contacts
    patch_samples: wp.array[int]
    patch_limbs: wp.array[int]  # the shapes of its own body that a patch can touch
    patch_targets: wp.array2d[int] = state("patches", "slots", start=-1)  # shapes, or -1
    patch_slots: wp.array[int] = state("patches")  # in use, empty ones between them included
    patch_depths: wp.array[float] = state("patches")  # m
    patch_clearances: wp.array[wp.vec2] = state("patches")  # to the nearest that is not listed, m
    patch_changes: wp.array[int] = state("patches")  # the last step at which its list changed
    # The narrow phase
    sample_clearances: wp.array[wp.vec2] = state("samples")  # to coming within reach of any, m
    touches: wp.array2d[Touch] = state("samples", "slots", start={"step": LONG_AGO, "target": -1})
    # The last step, plus one, on which a link was deep in a body that it began in
    buried: wp.array2d[int] = state("links", "bodies")
    # Likewise, between avatars; by the step's parity, so that no threads race
    tangled: wp.array3d[int] = state(2, "links", "bodies")
    # The last frame in which a link passed through a body, and as `tangled`, its steps since then
    passing: wp.array2d[int] = state("links", "bodies", start=NEVER)
    parting: wp.array3d[int] = state(2, "links", "bodies", start=NEVER)
    # Floors, m
    floor_levels: wp.array[float] = scratch("bodies")  # below this, a level surface is one
    last_floors: wp.array[float] = state("bodies", start=-NONE_TOUCHED)  # that it touched
    floor_heights: wp.array2d[float] = state("threads", "bodies", start=NONE_TOUCHED)  # its lowest
