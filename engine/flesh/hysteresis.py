"""A soft prop's Bounce: as it springs back from a blow, it gives back only a share of its stress.

That share of the stored energy is the square of the restitution (Stronge's rule). It recovers
slowly with its full stiffness, as memory foam does, so no dent stays.
"""

import warp as wp

from ..runtime.threads import Thread, meet_team, own_item, team_size, team_sum
from .arrays import PARTICLES_PER_CELL, Flesh
from .materials import green_strain
from .particles import strain_of

ELASTIC_BOUNCE = 0.8  # what is left of a soft ball's speed with no hysteresis
SLOWEST_RECOVERY = 8.0  # 1/s, of its strain energy
BLOW = 60.0  # 1/s: its strain energy grows at least this fast
RECOVERED = 0.005  # of the strain energy at its peak
SETTLED = 0.1  # of that: if it grows again from here, that is the prop's weight or its wobble


@wp.kernel
def recover_props(flesh: Flesh, thread: Thread) -> None:
    number, member = wp.tid()
    index = own_item(thread, number)
    body, clock = flesh.materials[index], flesh.clock[0]
    own = flesh.recoveries[index]
    if body.bounce >= ELASTIC_BOUNCE:
        return
    strain = float(0.0)
    is_watched = own.contact == clock.step or own.peak > 0.0
    for cell in range(
        body.first_cell + member, wp.where(is_watched, body.end_cell, 0), team_size()
    ):
        for slot in range(PARTICLES_PER_CELL):
            green = green_strain(strain_of(flesh, PARTICLES_PER_CELL * cell + slot))
            strain += flesh.cells[cell].masses[slot] * wp.ddot(green, green)
    strain = team_sum(strain)
    rate = (strain - own.strain) / (clock.dt * strain + 1e-30)
    if rate > BLOW or own.peak > 0.0:
        own.peak = wp.max(own.peak, strain)
    if strain <= RECOVERED * own.peak or (rate > 0.0 and strain < SETTLED * own.peak):
        own.peak = 0.0
    kept = wp.pow(body.bounce / ELASTIC_BOUNCE, 2.0)
    own.loss = wp.where(own.peak > 0.0, wp.clamp(-rate / SLOWEST_RECOVERY, 0.0, 1.0 - kept), 0.0)
    own.strain = strain
    meet_team()
    flesh.recoveries[index] = own
