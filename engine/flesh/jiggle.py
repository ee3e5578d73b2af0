"""Jiggle: flesh feels its bones' acceleration as an inertial force."""

import warp as wp

from ..articulation.arrays import Skeletons
from ..articulation.links import on_link
from ..geometry.spatial import impulse_at
from ..geometry.transforms import Affine, affine, as_affine, carry
from ..kinematics.clock import keyed_value
from ..kinematics.guide import Guide
from ..runtime.threads import Thread, own_item
from .arrays import Cell, Flesh
from .tuning import FAINTEST_CHANGE, ROUNDING_TIME


@wp.kernel
def jolt_links(guide: Guide, skeletons: Skeletons, flesh: Flesh, thread: Thread) -> None:
    """It runs once the substep's contacts have settled the skeleton's velocity."""
    index = own_item(thread, wp.tid())
    body, own, clock = skeletons.links[index].body, skeletons.states[index], guide.clock[0]
    if not flesh.materials[body].is_anchored:
        return
    now = as_affine(own.now.tracked)
    spin, travel = wp.skew(wp.spatial_top(own.velocity)), wp.spatial_bottom(own.velocity)
    velocity = (as_affine(own.next.tracked) - now) / clock.dt
    velocity += affine(spin * now[:, :3], travel + spin * (now[:, 3] - own.origin))
    is_cut = guide.cuts[body] or (clock.step == clock.first_step and clock.step > 0)
    change = velocity - flesh.jolts[index].felt
    jolt = change * (clock.dt / (ROUNDING_TIME + clock.dt))
    flesh.jolts[index].felt = flesh.jolts[index].felt + jolt
    if is_cut or not skeletons.statuses[body].has_history:
        flesh.jolts[index].felt = velocity
        jolt = Affine()
    elif keyed_value(flesh.jiggles, clock, body) > 0.0:
        size = skeletons.models[body].size
        turning = size * wp.sqrt(wp.ddot(change[:, :3], change[:, :3])) / 10.0
        if wp.length(carry(change, skeletons.links[index].centre)) + turning > FAINTEST_CHANGE:
            flesh.stirred[body] = clock.step
    flesh.jolts[index].change = jolt


@wp.func
def felt_jolt(skeletons: Skeletons, flesh: Flesh, cell: Cell, share: float, thread: int) -> wp.vec3:
    """The change of velocity that a cell's flesh lags behind in this substep, m/s.

    It levels off smoothly, since a pose that snaps is no blow.
    """
    if share * cell.jiggle_mass == 0.0:
        return wp.vec3()
    jolt = carry(flesh.jolts[cell.link].change, cell.centre)
    if cell.second_weight > 0.0:
        second = carry(flesh.jolts[cell.second_link].change, cell.centre)
        jolt = wp.lerp(jolt, second, cell.second_weight)
    greatest = cell.greatest_acceleration * flesh.clock[0].dt
    jolt *= share * greatest / wp.sqrt(greatest * greatest + wp.length_sq(jolt) + 1e-30)
    # Its link already carries this mass, and must not be dragged by it a second time.
    place = on_link(skeletons, cell.link, cell.centre)
    carried = impulse_at(place - skeletons.states[cell.link].centre, cell.jiggle_mass * jolt)
    wp.atomic_add(flesh.jiggle_impulses, thread, cell.link, carried)
    return jolt
