"""What the rendered skin is made of, and what its kernels work in."""

from typing import TypeAlias

import warp as wp

from ..flesh.arrays import Vec8
from ..kinematics.clock import Clock
from ..kinematics.guide import SkinPoint
from ..runtime.arrays import fixed, scratch, state, system

ZONES_PER_VERTEX = 16
FACE_PASSES = 3
Vec16: TypeAlias = wp.types.vector(16, wp.float32)  # type: ignore[valid-type]
Vec16i: TypeAlias = wp.types.vector(16, wp.int32)  # type: ignore[valid-type]
Volumes: TypeAlias = wp.types.vector(8, wp.float32)  # type: ignore[valid-type]  # see `bulging`
Levers: TypeAlias = wp.types.matrix((8, 3), wp.float32)  # type: ignore[valid-type]
Vec8i: TypeAlias = wp.types.vector(8, wp.int32)  # type: ignore[valid-type]


@wp.struct
class Vertex:
    """A point of the rendered mesh."""

    skin: SkinPoint
    sample: int  # one that stays near; -1 if it is rigid or on no face, and is only carried
    reach: float  # the greatest dent that shows, m
    padding: float  # how far a floor, or what it starts in, can flatten it, m
    particles: Vec8i
    particle_weights: Vec8
    levers: Levers  # from them, reference, m


@wp.struct
class Facet:
    """A point on a rendered face. Every face has one, and a large face one for each sample."""

    vertices: wp.vec3i
    shares: wp.vec3  # barycentric
    sample: int  # the nearest
    thickness: float  # of the flesh behind it, m; 0 on a sheet
    # What is under the face and nearer to it than to its neighbours narrows with depth: each
    # barycentric share must be at least this for each metre.
    tapers: wp.vec3


@wp.struct
class Swelling:
    """How a rendered vertex takes part in keeping the volume."""

    give: float  # 0 for bone and armour, and 1 for flesh
    radius: float  # of its limb, m
    outward: wp.vec3  # reference; the same for all layers of clothes
    centre: wp.vec3  # of rotation, reference, m
    zones: Vec16i  # the nearest first
    zone_weights: Vec16


@wp.struct
class Membrane:
    """How a rendered vertex follows its neighbours into a crease."""

    twin: int  # itself, or for one on no face the nearest that is; -1 if its body does not bulge
    first_edge: int  # its range of `edges`
    end_edge: int
    give: float  # 0 for a face too, which has bone just under it
    pull: float  # the share of each neighbour's move that it takes


@wp.struct
class Zone:
    """A stretch of skin, a few centimetres wide, that shares volume with its neighbours."""

    vertex: int  # in its middle
    reach: float  # from there to its furthest, m
    radius: float  # of its limb, m
    give: float  # the mean of its vertices'
    least_areas: wp.vec2  # that its volume is spread over, m²
    first_tie: int  # its range of `zone_ties`
    end_tie: int


@wp.struct
class ZoneTie:
    zone: int
    nearness: wp.vec2  # for volume that spreads widely, and closely; the same both ways
    ring_share: float  # of that zone's volume, if it is spread evenly around its limb


@wp.struct
class Field:
    """A link's signed distance, on a lattice in reference space."""

    first: int  # in `distances`
    shape: wp.vec3i  # 0 for a link that is too thin or too hard to crease
    origin: wp.vec3  # m
    spacing: float  # m
    radius: float  # of its flesh, m
    axis_start: wp.vec3  # of a segment along its middle, m
    axis_span: wp.vec3  # m
    # The ring of skin that it shares equally with the length of its limb before it
    ring_link: int
    ring_centre: wp.vec3  # m
    ring_radius: float  # m; 0 unless they are two lengths of one limb


@wp.struct
class Frame:
    """From the world to a link's reference space."""

    axes: wp.mat33
    origin: wp.vec3  # m


@wp.struct
class Skinned:
    """A vertex in the tracked pose."""

    centre: wp.vec3  # of rotation, m
    position: wp.vec3  # by linear blend skinning, m
    residual: wp.vec3  # what the artist's shapes and modifiers add, m
    correction: wp.vec3  # what we add, to undo the collapse, m
    is_seated: int
    is_struck: int  # another body presses on it
    rotation: wp.quat
    outward: wp.vec3
    scale: float  # of its bones, by volume
    # As the animation alone has it
    animated: wp.vec3  # m
    animated_rotation: wp.quat


@system
class Skins:
    clock: wp.array[Clock]
    vertices: wp.array[Vertex]
    twins: wp.array[int]  # (vertices,) itself, or the one that it is welded to, and moves as
    facets: wp.array[Facet]
    swellings: wp.array[Swelling]  # (vertices,)
    faces: wp.array[wp.vec3i] = fixed("skin_faces")  # of the avatars that bulge, wound outward
    membranes: wp.array[Membrane]  # (vertices,)
    edges: wp.array[int]  # the vertices that they lead to
    zones: wp.array[Zone]
    zone_ties: wp.array[ZoneTie]
    fields: wp.array[Field]  # (links,)
    distances: wp.array[float]  # m
    # What the vertices have beyond skinning, at both ends of the frame, m
    residuals: wp.array2d[wp.vec3] = scratch(2, "vertices")

    # The result: from the animation, in its links' axes, m. Most of these rows are never used.
    offsets: wp.array2d[wp.vec3] = scratch("time_samples", "vertices", start=None)
    layers: wp.array[wp.vec3] = state("vertices")  # creases and bulges at the last frame, likewise
    vertex_dents: wp.array[float] = state("vertices")  # the deepest so far, m

    # Of the time sample that is being recorded
    positions: wp.array[wp.vec3] = scratch("vertices")  # m
    unpressed: wp.array[wp.vec3] = scratch("vertices")  # before contacts, creases and bulges, m
    rises: wp.array[float] = scratch("vertices")  # m
    risen: wp.array[wp.vec3] = scratch("vertices")  # that far from there, m
    meshes: wp.array[wp.uint64] = scratch("bodies")  # of those, for the bodies that bulge
    skinned: wp.array[Skinned] = scratch("bulging_vertices")
    frames: wp.array[Frame] = scratch("links")
    clear_rises: wp.array[wp.vec2] = scratch("vertices")  # between which it is in no crease, m
    retreats: wp.array[wp.vec3] = scratch("vertices")  # that its creases need, m
    folds: wp.array2d[wp.vec3] = scratch(2, "vertices")  # that it makes, m
    is_folding: wp.array[int] = scratch("vertices")
    mends: wp.array[wp.vec3] = scratch("vertices")  # that turn its faces back, m
    is_tangled: wp.array[int] = scratch(1)  # whether any face has just been turned back
    risings: wp.array[wp.vec3] = scratch("vertices")  # how it moves for each metre of rise
    freedoms: wp.array[wp.vec3] = scratch("vertices")  # what is left of that once it is pressed
    face_pushes: wp.array2d[wp.vec3] = scratch("threads", "vertices")  # that its faces need, m
    face_depths: wp.array2d[float] = scratch("threads", "vertices")  # the most that any needs, m
    passes: wp.array[int] = scratch("vertices")  # the last over the faces that must look at it
    face_passes: wp.array[int] = scratch(FACE_PASSES + 1)  # whether each has any work to do
    body_volumes: wp.array[Volumes] = scratch("bodies")
    neighbours: wp.array[wp.uint64] = scratch("zones")  # see `links_near`
    volumes: wp.array2d[Volumes] = scratch("threads", "zones")
    totals: wp.array[Volumes] = scratch("zones")
    shortfalls: wp.array[float] = scratch("zones")  # that skinning has yet to regain, m³
    closenesses: wp.array[float] = scratch("zones")  # 1 around a dent, which rises in a rim
    lifts: wp.array[wp.vec2] = scratch("zones")  # what it asks of each zone that is near, m
    heights: wp.array[float] = scratch("zones")  # m
