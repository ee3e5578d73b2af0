"""What a plant is made of. It is a tree of rods, each from its parent's node to its own.

Spatial vectors are (angular, linear), in the world's axes, about a rod's node.
"""

import warp as wp

from ..bodies.response import BodyPoint
from ..runtime.arrays import scratch, state, system


@wp.struct
class Rod:
    parent: int  # always a lower index; -1 if the node is fixed
    mass: float  # kg, at the node
    inertia: float  # kg m², about it
    stiffness: float  # of the joint at the parent's node, N m/rad
    slack: float  # the bend at which that is doubled, rad
    air: float  # its drag over the square of its speed, kg/m


@wp.struct
class Tie:
    """A spring halfway between two nodes that touch, but do not grow from each other."""

    rods: wp.vec2i
    stiffness: float  # N/m
    slack: float  # the stretch at which that is doubled, m


@wp.struct
class Probe:
    """A sphere of wood or foliage, at which contact is judged."""

    rod: int
    lever: wp.vec3  # from its node, unbent, m
    radius: float  # m
    strength: float  # the hardest that it pushes, N
    is_wood: int


@wp.struct
class Spot:
    """A probe at this instant."""

    position: wp.vec3  # m
    departure: wp.vec3  # from where its wind has it, m
    wind: wp.vec3  # the velocity that its wind gives it, m/s
    speed: float  # with its departure's too, m/s


@wp.struct
class RodPose:
    rotation: wp.quat  # from where its wind has it
    shift: wp.vec3  # likewise, m
    blown: wp.vec3  # where its wind has the node, m
    span: wp.vec3  # from the parent's node, m
    wind: wp.vec3  # the velocity that its wind gives the node, m/s


@wp.struct
class Inertia:
    """A spatial inertia, as its three blocks."""

    angular: wp.mat33  # kg m²
    coupling: wp.mat33  # angular momentum per linear velocity, kg m
    linear: wp.mat33  # kg


@wp.struct
class Factor:
    """A joint's share of the articulated inertia."""

    resistance: float  # of its spring and damper to turning, over a step, kg m²
    give: wp.mat33  # the turning per twist, with the parent held still, 1/(kg m²)
    lag: wp.mat33  # the turning that is lost per velocity of the parent, 1/m


@wp.struct
class Pull:
    """A tie in this step."""

    first_lever: wp.vec3  # m
    second_lever: wp.vec3
    mass: float  # that its spring amounts to over the step, kg


@wp.struct
class Push:
    """A contact between a probe and a body."""

    probe: int
    slot: int
    point: BodyPoint
    normal: wp.vec3  # toward the probe
    target: wp.vec3  # the probe's departing velocity that would keep it on the body, m/s
    mobility: wp.mat33  # of the body there, 1/kg
    friction: float
    impulse: wp.vec3  # on the probe, N s; before the solve, that of the step before
    closing: float  # the speed at which the body comes at a probe that it reaches, m/s
    rebound: float  # at which they are to part in this step, m/s
    # Of the solve
    claim: float  # its mass-splitting weight, N s; 0 if it does not push
    lag: wp.vec3  # the velocity that the probe and the body together still lack, m/s
    mass: wp.mat33  # that the body amounts to at the probe, kg


@system
class Plant:
    rods: wp.array[Rod]
    ties: wp.array[Tie]
    probes: wp.array[Probe]
    damping: float  # in proportion to mass, 1/s
    turns: wp.array[wp.quat] = state("rods", start="turns")  # of the joints, in the parent's axes
    velocities: wp.array[wp.spatial_vector] = state("rods")  # of the departure
    loads: wp.array[wp.vec3] = state("rods")  # of contacts, in the last step, N
    blown: wp.array2d[wp.vec3] = scratch(2, "rods")  # by its wind, at both ends of the frame, m
    poses: wp.array[RodPose] = scratch("rods")
    spots: wp.array[Spot] = scratch("probes")
    claims: wp.array[float] = scratch("links")  # the sum of the weights on each of the shot's, N s
    # Of the solve
    own_inertias: wp.array[Inertia] = scratch("rods")
    inertias: wp.array[Inertia] = scratch("rods")  # with contacts, and all that each bears
    factors: wp.array[Factor] = scratch("rods")
    pulls: wp.array[Pull] = scratch("ties")
    momenta: wp.array[wp.spatial_vector] = scratch("rods")  # with the springs' impulses
    vectors: wp.array2d[wp.spatial_vector] = scratch(6, "rods")  # see `solving`
