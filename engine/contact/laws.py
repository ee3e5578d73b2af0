"""What a contact asks: Coulomb friction, restitution, and how fast an overlap is undone."""

import warp as wp

from ..bodies.arrays import Traits
from ..geometry.transforms import at_most
from .arrays import Contact
from .tuning import GREATEST_RECOVERY_SPEED, OVERLAP_RECOVERY


@wp.func
def coulomb(contact: Contact, mobility: wp.mat33) -> wp.vec3:
    """The change of impulse that stops a contact closing, and sliding as far as friction can."""
    if contact.welded:
        return -wp.inverse(mobility) * contact.velocity
    normal = contact.normal
    per_push = mobility * normal
    held = wp.dot(contact.impulse, normal)
    shortfall = contact.least_speed - wp.dot(contact.velocity, normal)
    pushing = wp.max(held + shortfall / wp.dot(per_push, normal), 0.0)
    if contact.friction * pushing == 0.0:
        return normal * pushing - contact.impulse
    velocity = contact.velocity + per_push * (pushing - held)
    slip = velocity - normal * wp.dot(velocity, normal)
    # The largest mobility in the plane, so that friction opposes the slip exactly.
    along = wp.dot(per_push, normal)
    mean = 0.5 * (wp.trace(mobility) - along)
    squares = wp.ddot(mobility, mobility) - 2.0 * wp.length_sq(per_push) + along * along
    largest = mean + wp.sqrt(wp.max(0.5 * squares - mean * mean, 0.0))
    grip = contact.impulse - normal * held - slip * (1.0 / largest)
    return normal * pushing + at_most(grip, contact.friction * pushing) - contact.impulse


@wp.func
def least_speed(gap: float, dt: float) -> float:
    """The normal speed that just closes a gap, or gently undoes an overlap."""
    if gap >= 0.0:
        return -gap / dt
    return wp.min(-OVERLAP_RECOVERY * gap / dt, GREATEST_RECOVERY_SPEED)


@wp.func
def pair_bounce(first: Traits, second: Traits) -> float:
    """The mean of the rigid ones'. Soft bodies bounce by their own elasticity."""
    mean = (first.bounce + second.bounce) / wp.where(first.is_rigid and second.is_rigid, 2.0, 1.0)
    return mean * first.bounce_share * second.bounce_share
