"""What the kernels read and write: the fixed `Model`, and the changing `State`.

Reference space is the world in a body's rest pose. Spatial vectors are (angular, linear), in world
axes, about the part's joint.
"""

from typing import TypeAlias

import warp as wp

from .packs import Matrices, Pack, Vectors
from .skin_state import Field, Membrane, Swelling, Zone, ZoneLink

AVATAR, SOFT, RIGID, COLLIDER = range(4)
PARTICLES_PER_CELL = 8
# What a row holds: nothing, the parts, their skin too, or that with its creases and bulges redone.
NO_ROW, PARTS_ROW, SKIN_ROW, WHOLE_ROW = range(4)
SLOTS, CONTACTS, PAIR_CONTACTS = range(3)  # what there can be a shortage of

Affine: TypeAlias = wp.types.matrix((3, 4), wp.float32)  # type: ignore[valid-type]
Levers: TypeAlias = wp.types.matrix((8, 3), wp.float32)  # type: ignore[valid-type]
Vec27: TypeAlias = wp.types.vector(27, wp.float32)  # type: ignore[valid-type]
Vec8: TypeAlias = wp.types.vector(8, wp.float32)  # type: ignore[valid-type]
Vec8i: TypeAlias = wp.types.vector(8, wp.int32)  # type: ignore[valid-type]


@wp.struct
class Flesh:
    """What all of a body's particles share. Moduli are per unit density."""

    stiffening: float  # of the shear modulus, for each unit of strain energy over that modulus
    sharing: float  # 1 if a cell's particles share one pressure
    greatest_shear: float  # m²/s²
    viscous_time: float  # Kelvin-Voigt retardation, s
    cell_size: float  # m
    transfer_rate: float  # how fast the particles' momentum replaces the grid's, 1/s
    anchor_frequency: float  # of the spring between bone particles and the skeleton, rad/s
    shape_rate: float  # 1/s
    longest_step: float  # that is stable, s


@wp.struct
class Tissue:
    """The material of a pack of particles."""

    mass: Pack  # kg; 0 for an empty place
    shear: Pack  # m²/s²
    lame: Pack  # m²/s²
    viscosity: Pack  # in shear, beyond the body's, m²/s
    corotated: Pack  # 0 or 1
    anchor: Pack  # 1 for a bone particle; less holds it more loosely to the tracked pose
    jiggle: Pack


@wp.struct
class Shell:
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
class BodyModel:
    kind: int
    first_part: int
    end_part: int
    first_cell: int
    end_cell: int
    first_sample: int
    mesh_deforms: int  # the mesh's points are the samples, in the world; else in reference space
    friction: float
    bounce: float
    size: float  # m
    spacing: float  # between samples, m
    rolling_lever: float  # rigid props: half the width of the patch that they lie on, m
    pose_pull: float  # rad/s
    can_go_limp: int
    stays_upright: int
    flesh: Flesh


@wp.struct
class Part:
    """A rigid piece: an avatar's bone with its flesh, or the whole of any other body."""

    body: int
    parent: int  # always a lower index; -1 for the root
    bone: int
    joint: wp.vec3  # reference, m
    mass: float  # kg; 0 if contact cannot move it
    centre: wp.vec3  # of mass, reference, m
    inside: wp.vec3  # a point in its flesh near that centre, reference, m
    inertia: wp.mat33  # about the centre, kg m²
    principal_axes: wp.mat33  # of a rigid prop's inertia, as rows, from the least moment up
    hanging_inertia: float  # of all that hangs from this joint, kg m²
    pull_inertia: float  # what the pull at this joint is tuned to move, kg m²
    bone_mass: float  # of its bone particles, kg
    bone_centre: wp.vec3  # reference, m
    bone_spread: wp.mat33  # sum of m r rᵀ about bone_centre, kg m²
    # The joint's range, as a box of rotation vectors away from its middle.
    middle_turn: wp.quat  # relative to the parent
    range_axes: wp.mat33  # as rows, in the parent's reference axes
    range_low: wp.vec3  # rad
    range_high: wp.vec3  # rad


@wp.struct
class Cell:
    """Up to eight particles around one grid node. They share its 27-node stencil."""

    body: int
    part: int
    second_part: int
    second_weight: float
    centre: wp.vec3  # reference, m
    reach: float  # greatest offset of an avatar's flesh, m
    jiggle_mass: float  # the sum of its particles' masses times their jiggle, kg
    greatest_acceleration: float  # that its flesh feels as jiggle, m/s²
    masses: Vec8  # kg; 0 for an empty place


@wp.struct
class SkinPoint:
    """A point that the guide carries."""

    body: int
    part: int  # the one that carries it most
    position: wp.vec3  # reference, m
    bones: wp.vec4i
    weights: wp.vec4
    lever: wp.vec3  # from its centre of rotation, reference, m; 0 if skinning cannot collapse it


@wp.struct
class Sample:
    """A point of a surface, where contact is judged."""

    skin: SkinPoint
    particle: int  # the nearest; -1 where there is no flesh to dent
    lever: wp.vec3  # from that, reference, m
    squash: float  # the dent at which bone takes the load, m
    padding: float  # the same for a seat, which even a coarse mesh can show, m
    reach: float  # the greatest dent that shows, m
    core: float  # a depth that is still inside, however it is dented, m
    normal: wp.vec3  # outward, reference
    thickness: float  # of the flesh behind it, m; 0 on a sheet, such as a cape


@wp.struct
class Footprint:
    """The nodes that move a sample, and that take its impulses."""

    cell: int
    mobility: float  # 1/kg
    weights: Vec27


@wp.struct
class Vertex:
    """A point of the rendered mesh."""

    skin: SkinPoint
    sample: int  # the nearest; -1 for one that is rigid or on no face, and is only carried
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
class Pose:
    """Where a part is at one instant."""

    animated: wp.quat  # reference to world, as animated
    departure: wp.transform  # animated to tracked
    tracked: wp.transform  # reference to world


@wp.struct
class PartState:
    turn: wp.quat  # the joint's departure, in the parent's animated axes
    shift: wp.vec3  # the root's departure, m
    now: Pose
    next: Pose  # a substep on, if only the animation moved it
    origin: wp.vec3  # the joint, m
    centre: wp.vec3  # of mass, m
    momentum: wp.vec3  # of the departure, kg m/s
    spin: wp.vec3  # its angular momentum about the centre, kg m²/s
    velocity: wp.spatial_vector  # of the departure
    bone_fit: wp.transform  # Kabsch's last answer: from the jointed pose to the bone particles
    strength: float  # of the pull, 0 to 1
    limpness: float  # how much of its weight and of the animation's inertia it feels, 0 to 1
    held_joint: wp.vec3  # where the joint was before it went limp, in the parent's reference, m
    guide_velocity: wp.spatial_vector
    guide_momentum: wp.vec3  # kg m/s
    guide_spin: wp.vec3  # kg m²/s
    planted: int  # the last step at which the animation stood it on a floor
    floor_friction: float
    bears_weight: int  # it lies between a planted part and the root
    felt_velocity: Affine  # at a reference point, as its flesh has felt it so far, m/s
    jolt: Affine  # the change of that in this substep, m/s
    flesh_load: float  # the size of the force that its flesh puts on it, N


@wp.struct
class Joint:
    """A part's factors of the articulated inertia."""

    inertia: wp.spatial_matrix  # the part's own
    articulated: wp.spatial_matrix  # with all that hangs from it
    follow: wp.spatial_matrix  # parent's velocity to this part's
    give: wp.spatial_matrix  # impulse to velocity, with the parent held still
    mobility: wp.spatial_matrix  # impulse to velocity, with the parent free


@wp.struct
class Touch:
    """What a sample remembers of a surface that it is near."""

    target: int  # a shell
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
class Side:
    """One end of a contact."""

    part: int
    lever: wp.vec3  # from the part's joint, m
    sample: int  # its flesh takes the impulse; if -1, the part does
    is_braced: int  # a prop that is pressed against something hard, and so cannot give way


@wp.struct
class Contact:
    source: Side
    target: Side
    welded: bool  # as in a single field: no slipping and no parting
    normal: wp.vec3
    drift: wp.vec3  # the guides' relative velocity, m/s
    least_speed: float  # along the normal, m/s
    friction: float
    blow: float  # the share of its impulse that flesh passes on to a skeleton
    impulse: wp.vec3  # on the source, N s
    velocity: wp.vec3  # relative, as last measured, m/s
    urgency: float  # its claim on the masses that it shares with other contacts


@wp.struct
class Pair:
    """What two hard meshes remember of each other."""

    step: int  # it is valid on the next one only
    first_contact: int  # the head of a list, or -1
    lane: int  # whose pool holds that list
    slack: wp.vec3  # the shift of the first that undoes the overlap which they started with, m
    jammed_until: int  # the step at which to look again for a shift, if there was none
    began_jammed: int  # and has been ever since
    twist: wp.vec3  # of rolling friction, on the first, N m s
    held_twist: wp.vec3  # that, once its contacts stopped closing
    visit: int  # when the solver last worked on it


@wp.struct
class Meeting:
    """A vertex and a face, or two edges: one from each of two triangles."""

    kind: int
    corners: wp.vec2i  # in each mesh, where the vertex or the edge begins
    first_shares: wp.vec3  # barycentric, from that corner on
    second_shares: wp.vec3
    normal: wp.vec3  # toward the first, in the second mesh's axes
    gap: float  # m


@wp.struct
class PairContact:
    next: int  # in its pair's list, or -1
    meeting: Meeting  # with the meshes where they are
    contact: Contact
    gap: float  # beyond the pair's slack, m
    approach: wp.vec3  # the relative velocity before the solve, m/s
    first_mobility: wp.mat33  # 1/kg
    second_mobility: wp.mat33
    load: wp.vec3  # what it has passed between bodies of their true masses, N s
    start_load: float  # the normal share of that, as this substep started, N s
    settled_load: wp.vec3  # all of it, once it stopped closing: the next substep starts from this
    held: wp.vec3  # the impulse that stopped it closing, N s


@wp.struct
class Prop:
    """A rigid prop, in the solver for hard contacts. Velocities are of its centre and about it."""

    weight: float  # times its mass, while it is squeezed
    heaviest: float  # of the props that it presses on, kg
    liveliest: float  # their greatest kinetic energy, J
    energy: float  # its own before the solve, J
    tugs: float  # the sum of the changes that its pairs made in this sweep, m/s
    before: wp.spatial_vector  # its velocity before that sweep
    change: int  # the visit on which its velocity last changed
    stopped: wp.spatial_vector  # once its contacts stop closing
    motion: wp.spatial_vector  # what moves it in this substep: that, and coming out of overlaps
    support: wp.vec3  # the impulse of its hard contacts, N s


@wp.struct
class Recovery:
    """How a soft prop springs back."""

    contact: int  # the last step at which it was pushed
    strain: float  # the sum of m |E|² over its particles, kg
    peak: float  # the greatest of that since it was last struck; 0 once it has recovered
    loss: float  # the share of its stress that it withholds


@wp.struct
class Clock:
    """Set by the host at the start of a frame."""

    dt: float  # s
    substeps: int  # in this frame
    substep: int
    step: int  # since the first frame
    frame: int
    gravity: wp.vec3  # m/s²
    first_step: int  # of the shot, or since a cut: whatever overlaps then is left so
    margin: float  # how far any gap can close in a substep, m
    record_every: int  # substeps
    skin_every: int  # substeps
    recording: int  # the kind of this substep's row
    rows: int  # recorded in this frame
    face_pass: int  # the last pass over the rendered faces that has work to do
    visit: int  # counts the hard contact solver's work in this substep
    impact_until: int  # step


@wp.struct
class Model:
    bodies: wp.array[BodyModel]
    shells: wp.array[Shell]
    faces: wp.array[Face]
    bounds: wp.array[Bound]
    pairs: wp.array[wp.vec2i]  # of hard bodies that can meet; the first keeps its shape
    parts: wp.array[Part]
    bone_parts: wp.array[int]
    cells: wp.array[Cell]
    tissues: wp.array[Tissue]  # (packs of particles,)
    stencils: wp.array2d[int]  # (cells, 27) nodes
    node_bodies: wp.array[int]
    node_inverse_masses: wp.array[float]  # 1/kg
    samples: wp.array[Sample]
    sample_patches: wp.array[int]  # -1 for those that look for no contacts
    footprints: wp.array[Footprint]  # (samples,)
    patches: wp.array[Patch]
    patch_samples: wp.array[int]
    patch_limbs: wp.array[int]  # the shells of its own body that a patch can touch
    vertices: wp.array[Vertex]
    facets: wp.array[Facet]
    swellings: wp.array[Swelling]  # (vertices,)
    skin_faces: wp.array[wp.vec3i]  # of the avatars that bulge, wound outward
    membranes: wp.array[Membrane]  # (vertices,)
    edges: wp.array[int]  # the vertices that they lead to
    zones: wp.array[Zone]
    zone_links: wp.array[ZoneLink]
    fields: wp.array[Field]  # (parts,)
    distances: wp.array[float]  # m
    up: wp.vec3
    sleeping: int
    single_field: int


@wp.struct
class Guide:
    """The animation over the current frame."""

    knots: wp.array2d[Affine]  # (knots, bones) reference to world
    knot_rotations: wp.array2d[wp.quat]  # (knots, parts)
    sample_residuals: wp.array2d[wp.vec3]  # (2, samples) beyond skinning, at both ends, m
    vertex_residuals: wp.array2d[wp.vec3]  # (2, vertices), m
    floor_levels: wp.array[float]  # (bodies,) below this height a level surface is a floor, m
    cuts: wp.array[int]  # (bodies,) whether it is absent or teleports, and so touches nothing
    strengths: wp.array2d[float]  # (2, parts) of the pose, at both ends
    jiggles: wp.array2d[float]  # (2, bodies), at both ends
    bulges: wp.array2d[float]
    bone_rotations: wp.array[wp.quat]  # (bones,) as tracked now
    # (2, bones), now and a substep on
    bones: wp.array2d[Affine]  # as animated
    bone_departures: wp.array2d[Affine]  # tracked less animated
    bone_turns: wp.array2d[wp.mat33]  # the departure's rotation, less the identity


@wp.struct
class State:
    clock: wp.array[Clock]
    # Bodies
    falling: wp.array[int]
    stirred: wp.array[int]  # the last step at which its flesh moved
    departed: wp.array[int]  # whether it has ever left its animation
    is_astray: wp.array[int]  # whether its skeleton is off it now
    has_history: wp.array[int]  # whether it has had a substep, to take differences from
    faintness: wp.array[float]  # 1 once a blow has knocked it out
    blows: wp.array[float]  # the impulse that other bodies gave its flesh in this substep, N s
    shocks: wp.array[float]  # the greatest such force of late, N
    flesh_loads: wp.array[float]  # on all of its parts, N
    body_urgencies: wp.array[float]
    absent: wp.array[int]  # in this frame; a prop then waits as it is
    props: wp.array[Prop]
    recoveries: wp.array[Recovery]
    last_floors: wp.array[float]  # the height of the last one that it touched, m
    floor_heights: wp.array2d[float]  # by lane: the lowest that it touches in this substep, m
    # Parts
    parts: wp.array[PartState]
    joints: wp.array[Joint]
    part_impulses: wp.array[wp.spatial_vector]
    part_responses: wp.array[wp.spatial_vector]
    bone_shifts: wp.array2d[wp.vec3]  # by lane: the sum of m d over bone particles, kg m
    bone_moments: wp.array2d[wp.mat33]  # by lane: the sum of m d rᵀ, kg m²
    jiggle_impulses: wp.array2d[wp.spatial_vector]  # by lane
    floor_frictions: wp.array2d[float]  # by lane: the most under it in this substep
    held_bones: wp.array[Affine]  # (bones,) relative to their parts, before those went limp
    # Flesh. Offsets and strains are in the guide's axes, velocities in the world's.
    offsets: wp.array[Vectors]  # (packs of particles,) from the tracked pose, m
    strains: wp.array[Matrices]  # F - I
    # Within a transfer: first w and ∇₀w, and then the momentum that goes back to the grid
    velocities: wp.array[Vectors]
    gradients: wp.array[Matrices]
    node_velocities: wp.array[wp.vec3]  # m/s
    node_impulses: wp.array2d[wp.vec3]  # by lane, N s
    node_urgencies: wp.array[float]
    # Contact
    points: wp.array[wp.vec3]  # (samples,) of the meshes that deform, m
    patch_targets: wp.array2d[int]  # (patches, slots) shells, or -1
    patch_slots: wp.array[int]  # how many are in use, empty ones between them included
    patch_depths: wp.array[float]  # m
    patch_clearances: wp.array[float]  # to the nearest shell that is not listed, m
    patch_changes: wp.array[int]  # the last step at which its list changed
    # (parts, bodies) the last step, plus one, on which a part was deep in a body that it began in
    buried: wp.array2d[int]
    tangled: wp.array3d[int]  # likewise, between avatars; by the step's parity, so no lanes race
    layers: wp.array[wp.vec3]  # creases and bulges at the last whole row, in their parts' axes, m
    vertex_dents: wp.array[float]  # the deepest so far, m
    sample_clearances: wp.array[float]  # to coming within reach of any that is, m
    touches: wp.array2d[Touch]  # (samples, slots)
    contacts: wp.array2d[Contact]  # by lane
    contact_counts: wp.array[int]
    pairs: wp.array[Pair]
    pair_contacts: wp.array3d[PairContact]  # by the step's parity, then by lane
    pair_contact_counts: wp.array[int]  # by lane
    near_pairs: wp.array[int]  # those that have contacts; the last item is their number
    # The most slots, contacts and pair contacts that were wanted, if there was no room for them.
    shortages: wp.array[int]
