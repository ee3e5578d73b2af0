"""Jiggle: flesh feels its bones' acceleration as an inertial force."""

import warp as wp

from .guide import affine, carry, keyed_value
from .spatial import impulse_at
from .state import AVATAR, Affine, Cell, Guide, Model, State

# Keys have corners that no body has. Flesh feels them rounded off, so nothing buzzes.
ROUNDING_TIME = 0.012  # s
FAINTEST_CHANGE = 2e-3  # m/s; less does not wake flesh


@wp.func
def as_affine(pose: wp.transform) -> Affine:
    axes = wp.quat_to_matrix(wp.transform_get_rotation(pose))
    return affine(axes, wp.transform_get_translation(pose))


@wp.kernel
def jolt_parts(model: Model, guide: Guide, state: State) -> None:
    """It runs once the substep's contacts have settled the skeleton's velocity."""
    index = wp.tid()
    body, own, clock = model.parts[index].body, state.parts[index], state.clock[0]
    if model.bodies[body].kind != AVATAR:
        return
    now = as_affine(own.now.tracked)
    spin, travel = wp.skew(wp.spatial_top(own.velocity)), wp.spatial_bottom(own.velocity)
    velocity = (as_affine(own.next.tracked) - now) / clock.dt
    velocity += affine(spin * now[:, :3], travel + spin * (now[:, 3] - own.origin))
    is_cut = guide.cuts[body] or (clock.step == clock.first_step and clock.step > 0)
    change = velocity - own.felt_velocity
    jolt = change * (clock.dt / (ROUNDING_TIME + clock.dt))
    state.parts[index].felt_velocity = own.felt_velocity + jolt
    if is_cut or not state.has_history[body]:
        state.parts[index].felt_velocity = velocity
        jolt = Affine()
    elif keyed_value(guide.jiggles, clock, body) > 0.0:
        turning = model.bodies[body].size * wp.sqrt(wp.ddot(change[:, :3], change[:, :3])) / 10.0
        if wp.length(carry(change, model.parts[index].centre)) + turning > FAINTEST_CHANGE:
            state.stirred[body] = clock.step
    state.parts[index].jolt = jolt


@wp.func
def felt_jolt(guide: Guide, state: State, cell: Cell, lane: int) -> wp.vec3:
    """The change of velocity that a cell's flesh lags behind in this substep, m/s.

    It levels off smoothly, since a pose that snaps is no blow.
    """
    share = keyed_value(guide.jiggles, state.clock[0], cell.body)
    if share * cell.jiggle_mass == 0.0:
        return wp.vec3()
    jolt = wp.lerp(
        carry(state.parts[cell.part].jolt, cell.centre),
        carry(state.parts[cell.second_part].jolt, cell.centre),
        cell.second_weight,
    )
    greatest = cell.greatest_acceleration * state.clock[0].dt
    jolt *= share * greatest / wp.sqrt(greatest * greatest + wp.length_sq(jolt) + 1e-30)
    # Its part already carries this mass, and must not be dragged by it a second time.
    place = wp.transform_point(state.parts[cell.part].now.tracked, cell.centre)
    carried = impulse_at(place - state.parts[cell.part].centre, cell.jiggle_mass * jolt)
    wp.atomic_add(state.jiggle_impulses, lane, cell.part, carried)
    return jolt
