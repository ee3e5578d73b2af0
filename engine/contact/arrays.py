"""The contacts of a substep, which the narrow phase finds and the solvers resolve."""

import warp as wp

from ..bodies.response import BodyPoint
from ..kinematics.clock import LONG_AGO, Clock
from ..runtime.arrays import scratch, state, system

# A kernel cannot allocate. One that finds no room in a pool notes how much it wanted, and the frame
# is simulated again with more, so no contact is ever lost. These are the pools' first sizes.
POOLS = {"slots": 4, "contacts": 4096, "manifold_points": 1024}
SLOTS, CONTACTS, MANIFOLD_POINTS = range(3)


@wp.struct
class Contact:
    source: BodyPoint
    target: BodyPoint
    welded: bool  # as in a single field: no slipping and no parting
    normal: wp.vec3
    drift: wp.vec3  # the guides' relative velocity, m/s
    least_speed: float  # along the normal, m/s
    friction: float
    blow: float  # the share of its impulse that flesh passes on to a skeleton
    impulse: wp.vec3  # on the source, N s
    velocity: wp.vec3  # relative, as last measured, m/s
    split_weight: float  # its share of the masses that other contacts push too, m/s


@wp.struct
class Manifold:
    """The contacts between two hard meshes."""

    step: int  # it is valid on the next one only
    first_contact: int  # the head of a list, or -1
    thread: int  # whose pool holds that list
    twist: wp.vec3  # of rolling friction, on the first, N m s
    held_twist: wp.vec3  # that, once its contacts stopped closing
    visit: int  # when the solver last worked on it


@wp.struct
class ManifoldPoint:
    next: int  # in its manifold's list, or -1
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
    support: wp.vec3  # the impulse of its hard contacts, N s


@wp.struct
class Sweeps:
    pairs: int  # that have contacts
    visit: int  # counts the solver's work on those in this substep


@system
class Contacts:
    clock: wp.array[Clock]
    shortages: wp.array[int] = state(
        len(POOLS)
    )  # the room that was wanted, if there was too little
    # With flesh
    pool: wp.array2d[Contact] = scratch("threads", "contacts")
    counts: wp.array[int] = scratch("threads")
    # Between hard bodies
    pairs: wp.array[wp.vec2i]  # that can meet; the first keeps its shape
    manifolds: wp.array[Manifold] = state("pairs", start={"step": LONG_AGO})
    points: wp.array3d[ManifoldPoint] = state(2, "threads", "manifold_points")  # by step % 2
    point_counts: wp.array[int] = state("threads")
    near_pairs: wp.array[int] = state("pairs")  # those that have contacts
    props: wp.array[Prop] = state("bodies")
    sweeps: wp.array[Sweeps] = state(1)


@wp.func
def add_contact(contacts: Contacts, thread: int, contact: Contact, fastest: float) -> None:
    """Unless its gap is too wide to close at that speed, m/s."""
    if contact.least_speed > -fastest or contact.welded:
        index = wp.atomic_add(contacts.counts, thread, 1)
        if index < contacts.pool.shape[1]:
            contacts.pool[thread, index] = contact
        else:
            wp.atomic_max(contacts.shortages, CONTACTS, index + 1)
