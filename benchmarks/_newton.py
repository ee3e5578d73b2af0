"""Drop the cube with Newton's Vertex Block Descent. Run by vbd.py.

Each line of input is a setting, and is answered by the markers' paths and the time that they took.
"""

import json
import sys
import time

import newton
import numpy as np
import warp as wp
from _block import CORNER, DENSITY, FPS, FRAMES, GRAVITY, LAME, MARKERS, MASS, SHEAR, SIDE, YOUNG


def build(cells: int, contact: float) -> newton.Model:
    size, builder = SIDE / cells, newton.ModelBuilder(gravity=(0.0, 0.0, -GRAVITY))
    stiffness = contact * YOUNG * size  # of each vertex on the floor, N/m
    builder.add_ground_plane(cfg=newton.ModelBuilder.ShapeConfig(ke=stiffness, kd=0.0, mu=0.0))
    builder.add_soft_grid(
        pos=wp.vec3(*CORNER), rot=wp.quat_identity(), vel=wp.vec3(),
        dim_x=cells, dim_y=cells, dim_z=cells, cell_x=size, cell_y=size, cell_z=size,
        density=DENSITY, k_mu=SHEAR, k_lambda=LAME, k_damp=0.0,
        add_surface_mesh_edges=False, particle_radius=0.0,
    )  # fmt: skip
    # The grid gives even a corner a whole cell's mass, which would make a coarse cube too heavy.
    tetrahedra, points = np.array(builder.tet_indices), np.array(builder.particle_q)
    volumes = np.abs(np.linalg.det(points[tetrahedra[:, 1:]] - points[tetrahedra[:, :1]]))
    shares = np.bincount(tetrahedra.ravel(), np.repeat(volumes, 4))
    builder.particle_mass = list(MASS * shares / shares.sum())
    builder.color()
    model = builder.finalize(device="cpu")
    model.soft_contact_ke, model.soft_contact_kd, model.soft_contact_mu = stiffness, 0.0, 0.0
    return model


def markers_in(points: np.ndarray, cells: int) -> np.ndarray:
    """Trilinear. The grid's vertices are in the order z, y, x."""
    x, y, z = (1 - np.abs(cells * MARKERS.T[..., None] - np.arange(cells + 1))).clip(0)
    return np.einsum("nx,ny,nz,zyxi->ni", x, y, z, points.reshape(*[cells + 1] * 3, 3))


def drop(cells: int, substeps: int, iterations: int, contact: float) -> tuple[list, float]:
    model = build(cells, contact)
    pipeline = newton.CollisionPipeline(model)
    solver = newton.solvers.SolverVBD(model, iterations=iterations)
    states, control, contacts = [model.state(), model.state()], model.control(), pipeline.contacts()
    with wp.ScopedCapture("cpu") as capture:  # so that no time goes to Python
        for before, after in (states, states[::-1]):
            pipeline.collide(before, contacts)
            solver.step(before, after, control, contacts, 1 / (FPS * substeps))
    frames, start = [], time.perf_counter()
    for _ in range(FRAMES):
        for _ in range(substeps // 2):
            wp.capture_launch(capture.graph)
        frames.append(states[0].particle_q.numpy().copy())
    seconds = time.perf_counter() - start
    return [markers_in(points, cells).tolist() for points in frames], seconds


wp.config.log_level = wp.LOG_WARNING
wp.set_device("cpu")
for line in sys.stdin:
    print("ANSWER", json.dumps(drop(*json.loads(line))), flush=True)
