"""The paper's ablation, on a limb that hangs from a trunk. Needs no Blender.

python tools/dev.py bench ablation [-- FRAMES]

Following: the limb swings for FRAMES frames (400) with the pull to the animation off.
Hit: a 2 kg ball strikes the still trunk at 4 m/s.
"""

import sys
from dataclasses import replace
from typing import Any

import numpy as np
import warp as wp
from piavatar.engine.bodies.skinning import Skin, matrices_at
from piavatar.engine.mpm.solver import Solver
from piavatar.engine.shot import Shot
from scenes import FPS, NO_GRAVITY, ball, leg, momentum, particles, run, swinging
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation
from tracking import pose_errors

FRAMES = int(sys.argv[1]) if len(sys.argv) > 1 else 400
DRIVES_PER_FRAME = 8
VARIANTS: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "standard MPM": ({"kind": "SOFT", "animation": None, "mass": 57.0, "bounce": 0.78}, {}),
    "no stress": ({"stiffness": 0.0}, {}),
    "no shape preservation": ({"shape_rate": 0.0}, {}),
    "single field": ({}, {"single_field": True}),
    "full": ({}, {}),
}


def solid_of(solver: Solver) -> Any:
    return solver.members[0].prepared.solid


def driven_without_decoupling(body: Any, changes: dict[str, Any]) -> Any:
    """Standard MPM: the animation's velocity goes through the grid, and so into F."""
    shot = Shot([replace(body, **changes)], 2, fps=FPS * DRIVES_PER_FRAME, gravity=NO_GRAVITY)
    solver = Solver(shot)
    tree, animation = cKDTree(body.vertices), body.animation

    def skin(points: Any) -> Skin:
        nearest = tree.query(points)[1]
        return Skin(points, animation.vertex_bones[nearest], animation.vertex_weights[nearest])

    nodes = skin(solid_of(solver).grid.node_positions)
    driven = np.zeros_like(nodes.positions)
    for step in range(FRAMES * DRIVES_PER_FRAME):
        now, ahead = matrices_at(animation, np.array([step, step + 1]) / DRIVES_PER_FRAME)
        wanted = (nodes.posed(ahead) - nodes.posed(now)) * shot.fps
        velocities = solver.state.node_velocities.numpy() + wanted - driven
        solver.state.node_velocities.assign(velocities.astype(np.float32))
        driven = wanted
        solver.step_frame()
    positions, _, offsets = particles(solver, 0)
    return np.linalg.norm(positions + offsets - skin(positions).posed(ahead), axis=1)


def following(body_changes: dict[str, Any], shot_changes: dict[str, Any]) -> str:
    body = leg(swinging, FRAMES + 1, pose_pull=0)
    angles = "| | "
    if "kind" in body_changes:
        distances = driven_without_decoupling(body, body_changes)
    else:
        solver = Solver(
            Shot([replace(body, **body_changes)], FRAMES + 1, sleeping=False, **shot_changes)
        )
        root, joints, distances = pose_errors(run(solver, FRAMES), None)
        angles = f"{root:.5f}° | {joints:.5f}° |"
    return f"{100 * (distances < 0.01).mean():.0f}% | {1e3 * distances.max():.4f} mm | {angles}"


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
    mass = solid_of(solver).masses.sum()
    parting = momentum(solver, 0)[1] / mass - momentum(solver, 1)[1] / 2
    return f"{parting:.2f} m/s | {deepest:.1f} mm | {dent():.2f} mm |"


wp.config.log_level = wp.LOG_WARNING
print("| Variant | Within 1 cm | Furthest | Root | Joints | Ball parts at | Dent | After 1 s |")
for name, changes in VARIANTS.items():
    print(f"| {name} | {following(*changes)} {hit(*changes)}", flush=True)
