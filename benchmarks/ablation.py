"""The paper's ablation: a 2 kg ball strikes a free trunk at 4 m/s. Needs no Blender.

python tools/dev.py bench ablation

Each variant differs from the full solver in one setting.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import warp as wp
from piavatar.engine.shot import Shot
from piavatar.engine.simulation.solver import Solver
from scenes import FPS, NO_GRAVITY, ball, leg, momentum, particles, run
from scipy.spatial.transform import Rotation

VARIANTS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "no stress": ({"stiffness": 0.0}, {}),
    "no shape preservation": ({"shape_rate": 0.0}, {}),
    "single field": ({}, {"single_field": True}),
    "full": ({}, {}),
}


def hit(body_changes: dict[str, Any], shot_changes: dict[str, Any]) -> str:
    bodies = [
        replace(leg(pose_pull=0), **body_changes),
        ball((0, -0.3, 1.3), mass=2, velocity=(0, 4, 0)),
    ]
    solver = Solver(Shot(bodies, 2, fps=10 * FPS, gravity=NO_GRAVITY, **shot_changes))

    def dent() -> float:
        positions, _, offsets = particles(solver, 0)
        near = np.linalg.norm(positions - (0, 0, 1.3), axis=1) < 0.2
        rest, now = (p[near] - p[near].mean(axis=0) for p in (positions, positions + offsets))
        return float(
            1e3
            * np.linalg.norm(now - Rotation.align_vectors(now, rest)[0].apply(rest), axis=1).max()
        )

    deepest = max(dent() for _ in range(20) if run(solver, 1))
    run(solver, 10 * FPS)
    mass = solver.prepared[0].mass
    parting = momentum(solver, 0)[1] / mass - momentum(solver, 1)[1] / 2
    return f"{parting:.2f} m/s | {deepest:.1f} mm | {dent():.2f} mm |"


wp.config.log_level = wp.LOG_WARNING
print("| Variant | Ball parts at | Dent | After 1 s |")
for name, changes in VARIANTS.items():
    print(f"| {name} | {hit(*changes)}", flush=True)
