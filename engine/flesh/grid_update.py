"""Give the grid's nodes the impulses of their particles, and of contacts."""

import warp as wp

from ..articulation.arrays import Skeletons
from ..kinematics.guide import Guide
from ..runtime.threads import Thread, own_item
from .arrays import Flesh
from .mpm import is_awake, is_waiting, transfer_share
from .nodes import as_node


@wp.func
def collect(rows: wp.array2d[wp.vec4], first_row: int, node: int) -> wp.vec4:
    """The sum of the threads' rows, which are left empty."""
    total = wp.vec4()
    for row in range(first_row, rows.shape[0]):
        own = rows[row, node]
        if own[0] != 0.0 or own[1] != 0.0 or own[2] != 0.0:  # else another core keeps its copy
            total += own
            rows[row, node] = wp.vec4()
    return total


@wp.kernel
def collect_velocities(flesh: Flesh, thread: Thread) -> None:
    node = own_item(thread, wp.tid())
    change = collect(flesh.node_velocities, 1, node)
    if wp.length_sq(change) > 0.0:
        flesh.node_velocities[0, node] = flesh.node_velocities[0, node] + change


@wp.kernel
def update_nodes(guide: Guide, skeletons: Skeletons, flesh: Flesh, thread: Thread) -> None:
    node = own_item(thread, wp.tid())
    body = flesh.node_bodies[node]
    if is_waiting(guide, flesh, body):
        return
    impulse, velocity = collect(flesh.node_impulses, 0, node), wp.vec4()
    if is_awake(flesh, body):
        dt = guide.clock[0].dt
        kept = 1.0 - transfer_share(flesh.materials[body], dt)
        velocity = kept * flesh.node_velocities[0, node] + flesh.node_inverse_masses[node] * impulse
        if skeletons.statuses[body].is_falling:
            velocity += dt * as_node(guide.clock[0].gravity)
        if wp.length_sq(velocity) < 1e-18:  # denormal numbers are slow on x86
            velocity = wp.vec4()
    flesh.node_velocities[0, node] = velocity
