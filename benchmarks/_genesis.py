"""Time Genesis on a column, with plain elastic MPM in a tight domain. Run by solver.py."""

import json
import sys
import time

import genesis as gs
from _columns import DENSITY, HEIGHT, POISSON_RATIO, SIZES, WIDTH, YOUNG

SUBSTEPS, SECONDS = 10, 6.0

size = SIZES[sys.argv[1]]
room = 4 * size.peer_cell  # it keeps three cells clear of its bounds
gs.init(backend=gs.cpu, performance_mode=True, logging_level="error")
scene = gs.Scene(
    sim_options=gs.options.SimOptions(dt=SUBSTEPS * 2e-4, substeps=SUBSTEPS),
    mpm_options=gs.options.MPMOptions(
        lower_bound=(-WIDTH / 2 - room, -WIDTH / 2 - room, -room),
        upper_bound=(WIDTH / 2 + room, WIDTH / 2 + room, HEIGHT + room),
        grid_density=1 / size.peer_cell,
        particle_size=size.spacing,
    ),
    show_viewer=False,
)
column = scene.add_entity(
    gs.morphs.Box(pos=(0, 0, HEIGHT / 2), size=(WIDTH, WIDTH, HEIGHT)),
    gs.materials.MPM.Elastic(E=YOUNG, nu=POISSON_RATIO, rho=DENSITY, sampler="regular"),
)
scene.build()
scene.step()
start, substeps = time.perf_counter(), 0
while time.perf_counter() - start < SECONDS:
    scene.step()
    substeps += SUBSTEPS
print(json.dumps([column.n_particles, 1e3 * (time.perf_counter() - start) / substeps]))
