"""What the kernels read and write as they record the rendered skin, with its creases and bulges."""

from typing import TypeAlias

import warp as wp

ZONES_PER_VERTEX = 16
Vec16: TypeAlias = wp.types.vector(16, wp.float32)  # type: ignore[valid-type]
Vec16i: TypeAlias = wp.types.vector(16, wp.int32)  # type: ignore[valid-type]
Volumes: TypeAlias = wp.types.vector(8, wp.float32)  # type: ignore[valid-type]  # see `bulging`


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
    first_link: int  # its range of `zone_links`
    end_link: int


@wp.struct
class ZoneLink:
    zone: int
    nearness: wp.vec2  # for volume that spreads widely, and closely; the same both ways
    ring_share: float  # of that zone's volume, if it is spread evenly around its limb


@wp.struct
class Field:
    """A part's signed distance, on a lattice in reference space."""

    first: int  # in `distances`
    shape: wp.vec3i  # 0 for a part that is too thin or too hard to crease
    origin: wp.vec3  # m
    spacing: float  # m
    radius: float  # of its flesh, m
    axis_start: wp.vec3  # of a segment along its middle, m
    axis_span: wp.vec3  # m
    # The ring of skin that it shares equally with the length of its limb before it
    ring_part: int
    ring_centre: wp.vec3  # m
    ring_radius: float  # m; 0 unless they are two lengths of one limb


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


@wp.struct
class Recording:
    """The rows of the current frame."""

    times: wp.array[float]  # (rows,) fractions of the frame
    kinds: wp.array[int]  # (rows,)
    offsets: wp.array2d[wp.vec3]  # (rows, vertices) from the animation, in its parts' axes, m
    animated: wp.array2d[wp.quat]  # (rows, parts) those axes
    departures: wp.array2d[wp.transform]  # (rows, parts)
    # Of the row that is being recorded, by vertex
    positions: wp.array[wp.vec3]  # m
    unpressed: wp.array[wp.vec3]  # before contacts, creases and bulges, m
    rises: wp.array[float]  # m
    risen: wp.array[wp.vec3]  # that far from there, m
    skinned: wp.array[Skinned]
    retreats: wp.array[wp.vec3]  # that its creases need, m
    folds: wp.array2d[wp.vec3]  # (2, vertices) that it makes, m
    is_folding: wp.array[int]
    mends: wp.array[wp.vec3]  # that turn its faces back, m
    is_tangled: wp.array[int]  # (1,) whether any face has just been turned back
    risings: wp.array[wp.vec3]  # how it moves for each metre of rise
    freedoms: wp.array[wp.vec3]  # and what is left of that once it is pressed back
    face_pushes: wp.array2d[wp.vec3]  # by lane: the sum of what its faces need, m
    face_depths: wp.array2d[float]  # by lane: the most that any needs, m
    passes: wp.array[int]  # the last pass over the faces that has to look at it
    skins: wp.array[wp.uint64]  # (bodies,) meshes of the risen vertices, for those that bulge
    body_volumes: wp.array[Volumes]  # (bodies,)
    # By zone
    neighbours: wp.array[wp.uint64]  # see `parts_near`
    volumes: wp.array2d[Volumes]  # by lane
    totals: wp.array[Volumes]
    shortfalls: wp.array[float]  # the volume that skinning has yet to regain, m³
    closenesses: wp.array[float]  # 1 around a dent, whose volume comes out in a rim
    lifts: wp.array[wp.vec2]  # what it asks of each zone that is near, m
    heights: wp.array[float]  # m
