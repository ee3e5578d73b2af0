"""Give all joints their impulses at once. Limits take hold and let go as an active set."""

import warp as wp

from ..bodies.arrays import Bodies
from ..geometry.spatial import from_blocks, inverse
from . import tuning
from .arrays import AT_LEAST, AT_MOST, SLACK, Constraints
from .ends import is_held, is_on_avatar, push_avatar, set_mobility, set_prop_velocity, weakness
from .factoring import direction_of, factor_rows, link_at, solve_rows
from .joint_rows import make_demands


@wp.func
def row_speed(bodies: Bodies, constraints: Constraints, row: int, is_recovering: bool) -> float:
    """To compare with its demand's."""
    demand = constraints.demands[row]
    speed = demand.softness * demand.impulse - wp.where(is_recovering, demand.recovery, 0.0)
    first, second = link_at(constraints, row, 0), link_at(constraints, row, 1)
    if first >= 0:
        speed += wp.dot(demand.first, bodies.skeletons.states[first].velocity)
    if second >= 0:
        speed += wp.dot(demand.second, bodies.skeletons.states[second].velocity)
    return speed


@wp.func
def find_shortfalls(
    bodies: Bodies, constraints: Constraints, is_recovering: bool, with_limits: bool
) -> float:
    """As `steps`. `with_limits`, one that is being passed takes hold. Returns the greatest."""
    greatest = float(0.0)
    for row in range(constraints.rows.shape[0]):
        side = constraints.demands[row].side
        speeds = constraints.demands[row].speeds
        speed, shortfall = row_speed(bodies, constraints, row, is_recovering), float(0.0)
        is_passed = speed < speeds[0] - tuning.MET_SPEED or speed > speeds[1] + tuning.MET_SPEED
        is_on = constraints.states[constraints.rows[row].coupling].is_on != 0
        if side == SLACK and is_passed and is_on and with_limits:
            side = wp.where(speed < speeds[0], AT_LEAST, AT_MOST)
            constraints.demands[row].side = side
            constraints.is_factored[0] = 0
        if side != SLACK:
            shortfall = wp.where(side == AT_MOST, speeds[1], speeds[0]) - speed
        constraints.steps[row] = wp.float64(shortfall)
        greatest = wp.max(greatest, wp.abs(shortfall))
    return greatest


@wp.func
def recent_load(constraints: Constraints, row: int, impulse: float) -> float:
    """As Bullet would find it over one of its own steps, N s or N m s."""
    time = constraints.couplings[constraints.rows[row].coupling].breaking_time
    dt = constraints.clock[0].dt
    return constraints.loads[row] * (1.0 - dt / wp.max(time, dt)) + impulse


@wp.func
def break_weakest(constraints: Constraints) -> bool:
    """The joint that `steps` would overload the most, if any. It passes on what it could bear."""
    weakest, worst = int(-1), float(1.0)
    for row in range(constraints.rows.shape[0]):
        index = constraints.rows[row].coupling
        impulse = constraints.demands[row].impulse + float(constraints.steps[row])
        most = constraints.couplings[index].breaking_impulses[constraints.rows[row].axis // 3]
        overload = wp.abs(recent_load(constraints, row, impulse)) / (most + 1e-20)
        if overload > worst and constraints.states[index].is_on:
            weakest, worst = index, overload
    if weakest < 0:
        return False
    for row in range(constraints.rows.shape[0]):
        step = float(0.0)
        impulse = constraints.demands[row].impulse
        if constraints.rows[row].coupling == weakest:
            step = (impulse + float(constraints.steps[row])) / worst - impulse
            constraints.demands[row].side = SLACK
        constraints.steps[row] = wp.float64(step)
    constraints.states[weakest].is_broken = 1
    constraints.states[weakest].is_on = 0
    constraints.is_factored[0] = 0
    return True


@wp.func
def let_limits_go(constraints: Constraints) -> bool:
    """Cut `steps` short where a limit would begin to pull. Returns whether one would."""
    first, share = int(-1), float(1.0)
    for row in range(constraints.rows.shape[0]):
        side, impulse = constraints.demands[row].side, constraints.demands[row].impulse
        after = impulse + float(constraints.steps[row])
        if (side == AT_LEAST and after < 0.0) or (side == AT_MOST and after > 0.0):
            if wp.abs(impulse) < share * wp.abs(impulse - after):
                first, share = row, wp.abs(impulse / (impulse - after))
    if first < 0:
        return False
    for row in range(constraints.rows.shape[0]):
        constraints.steps[row] = constraints.steps[row] * wp.float64(share)
    constraints.demands[first].side = SLACK
    constraints.is_factored[0] = 0
    return True


@wp.func
def take_steps(bodies: Bodies, constraints: Constraints, is_recovering: bool) -> None:
    for row in range(constraints.rows.shape[0]):
        step = constraints.steps[row]
        constraints.demands[row].impulse = constraints.demands[row].impulse + float(step)
        for end in range(2):
            link = link_at(constraints, row, end)
            if link >= 0:
                push = step * direction_of(constraints, row, end)
                constraints.pushes[link] = constraints.pushes[link] + push
    for index in range(constraints.jointed_links.shape[0]):
        link = constraints.jointed_links[index]
        push = constraints.pushes[link]
        constraints.pushes[link] = wp.spatial_vectord()
        if not is_on_avatar(bodies, link):
            change = wp.spatial_vectorf(wp.spatial_matrixd(constraints.mobilities[link]) * push)
            velocity = bodies.skeletons.states[link].velocity + change
            set_prop_velocity(bodies, constraints, link, velocity)
        elif weakness(bodies, link) > 0.0 and not is_recovering:
            push_avatar(bodies, link, weakness(bodies, link) * wp.spatial_vectorf(push))


@wp.func
def meet_joints(bodies: Bodies, constraints: Constraints, is_recovering: bool) -> None:
    """While it `is_recovering`, they also undo their errors."""
    is_cut_short, is_first = bool(False), bool(True)
    for _ in range(tuning.MOST_PASSES + 2 * constraints.couplings.shape[0]):
        # Limits take hold only after a whole step, or the set could go round in a circle.
        shortfall = find_shortfalls(bodies, constraints, is_recovering, not is_cut_short)
        is_met = shortfall < tuning.MET_SPEED or (constraints.is_factored[0] != 0 and not is_first)
        if is_met and not is_cut_short:
            break
        if not constraints.is_factored[0]:
            factor_rows(constraints)
        solve_rows(constraints)
        is_cut_short, is_first = let_limits_go(constraints), False
        if not (is_cut_short or is_recovering):
            is_cut_short = break_weakest(constraints)
        take_steps(bodies, constraints, is_recovering)


@wp.func
def tension_in(constraints: Constraints, index: int) -> float:
    """In this substep, N."""
    rows, squares = constraints.couplings[index].rows, float(0.0)
    for row in range(rows[0], rows[1]):
        if constraints.rows[row].axis < 3:
            squares += constraints.demands[row].impulse * constraints.demands[row].impulse
    return wp.sqrt(squares) / constraints.clock[0].dt


@wp.func
def find_mobility(bodies: Bodies, constraints: Constraints, link: int) -> None:
    """A prop is made slow enough to turn that its joints' tension cannot make it flutter.

    An avatar's mass is split between the links that have joints.
    """
    body, dt = bodies.skeletons.links[link].body, bodies.clock[0].dt
    mobility = bodies.skeletons.joints[link].mobility
    if is_on_avatar(bodies, link):
        sharers = float(0.0)
        for index in range(constraints.jointed_links.shape[0]):
            sharers += float(bodies.skeletons.links[constraints.jointed_links[index]].body == body)
        mobility = sharers * weakness(bodies, link) * mobility
    elif bodies.traits[body].is_rigid and not is_held(constraints, link):
        added = float(0.0)
        for index in range(constraints.couplings.shape[0]):
            for end in range(2):
                if constraints.couplings[index].links[end] == link:
                    own = constraints.states[index]
                    added += dt * dt * own.tension * own.levers[end]
        inertia = bodies.skeletons.joints[link].inertia[:3, :3] + added * wp.identity(3, float)
        mobility = from_blocks(inverse(inertia), wp.mat33(), wp.mat33(), mobility[3:, 3:])
        set_mobility(bodies, link, mobility)
    constraints.mobilities[link] = mobility


@wp.kernel
def start_joints(bodies: Bodies, constraints: Constraints) -> None:
    """Before contacts are looked for. A sudden load is met again, once it is braced for."""
    attempts = int(2)  # a variable, so that the loop is not unrolled
    for attempt in range(attempts):
        for index in range(constraints.jointed_links.shape[0]):
            find_mobility(bodies, constraints, constraints.jointed_links[index])
        for index in range(constraints.couplings.shape[0]):
            make_demands(bodies, constraints, index)
        constraints.is_factored[0] = 0
        meet_joints(bodies, constraints, False)
        is_sudden = bool(False)
        for index in range(constraints.couplings.shape[0]):
            tension = tension_in(constraints, index)
            if tension > 2.0 * constraints.states[index].tension:
                constraints.states[index].tension = tension
                is_sudden = True
        if attempt == 1 or not is_sudden:
            break
        for row in range(constraints.rows.shape[0]):
            is_on = constraints.states[constraints.rows[row].coupling].is_on
            constraints.steps[row] = wp.float64(-float(is_on) * constraints.demands[row].impulse)
        take_steps(bodies, constraints, False)


@wp.func
def note_impulses(constraints: Constraints) -> None:
    """Once contacts have stopped closing."""
    for row in range(constraints.rows.shape[0]):
        constraints.demands[row].held_side = constraints.demands[row].side
        constraints.demands[row].held_impulse = constraints.demands[row].impulse


@wp.func
def recall_impulses(constraints: Constraints) -> None:
    """As the props go back to the velocities that they had then."""
    for row in range(constraints.rows.shape[0]):
        if constraints.demands[row].side != constraints.demands[row].held_side:
            constraints.is_factored[0] = 0
        constraints.demands[row].side = constraints.demands[row].held_side
        constraints.demands[row].impulse = constraints.demands[row].held_impulse


@wp.kernel
def remember_loads(constraints: Constraints) -> None:
    index = wp.tid()
    rows, fading = constraints.couplings[index].rows, constraints.clock[0].dt / tuning.TENSION_TIME
    tension = constraints.states[index].tension * (1.0 - fading)
    tension = wp.max(tension, tension_in(constraints, index))
    constraints.states[index].tension = wp.where(tension > 1e-12, tension, 0.0)
    for row in range(rows[0], rows[1]):
        load = recent_load(constraints, row, constraints.demands[row].impulse)
        constraints.loads[row] = wp.where(wp.abs(load) > 1e-20, load, 0.0)
