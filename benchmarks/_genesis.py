"""Time Genesis on a column, with plain elastic MPM in a tight domain. Run by solver.py."""

import json
import sys
import time

import genesis as gs
from _columns import DENSITY, POISSON_RATIO, SIZES, YOUNG

SUBSTEPS, SECONDS = 10, 6.0

size = SIZES[sys.argv[1]]
width, depth, height = size.sides
room = 4 * size.cell  # it keeps three cells clear of its bounds
gs.init(backend=gs.cpu, performance_mode=True, logging_level="error")
scene = gs.Scene(
    sim_options=gs.options.SimOptions(dt=SUBSTEPS * 2e-4, substeps=SUBSTEPS),
    mpm_options=gs.options.MPMOptions(
        lower_bound=(-width / 2 - room, -depth / 2 - room, -room),
        upper_bound=(width / 2 + room, depth / 2 + room, height + room),
        grid_density=1 / size.cell,
        particle_size=size.spacing,
    ),
    show_viewer=False,
)
column = scene.add_entity(
    gs.morphs.Box(pos=(0, 0, height / 2), size=(width, depth, height)),
    gs.materials.MPM.Elastic(E=YOUNG, nu=POISSON_RATIO, rho=DENSITY, sampler="regular"),
)
scene.build()
scene.step()
start, substeps = time.perf_counter(), 0
while time.perf_counter() - start < SECONDS:
    scene.step()
    substeps += SUBSTEPS
print(json.dumps([column.n_particles, 1e3 * (time.perf_counter() - start) / substeps]))
