"""The time of a substep. It needs no Blender, and takes a GPU if there is one.

python tools/dev.py bench [solver -- 18k 300k 1.2M --genesis --scaling --device cpu]

Columns sway as avatars, with every particle awake, while a ball is pressed into each.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import warp as wp
from _columns import POISSON_RATIO, SIZES, YOUNG, Size
from _scaling import describe_gain
from piavatar.engine.geometry.meshes import Mesh
from piavatar.engine.geometry.sampling import split_long_edges
from piavatar.engine.runtime.cores import cores
from piavatar.engine.shot import Body, Shot
from piavatar.engine.simulation.solver import Solver
from scenes import animate, box, floor, moving_collider, shifted, sphere, turn_about
from scipy.spatial.transform import Rotation

sys.path.append(str(Path(__file__).parent.parent / "tools"))
from workspace import environment

FRAMES, BONES, SECONDS = 48, 4, 6.0
GENESIS = ["torch==2.13.0", "genesis-world==1.4.5"]


def column(x: float, size: Size) -> Body:
    height = size.sides[2]
    mesh = Mesh(*box(np.array(size.sides), (x, 0, height / 2)))
    faces, shares = split_long_edges(mesh, 0.04)
    corners = (shares @ mesh.vertices[mesh.triangles[faces]]).reshape(-1, 3)
    vertices, triangles = np.unique(corners.round(6), axis=0, return_inverse=True)
    heads = [np.array([x, 0, height * bone / BONES]) for bone in range(BONES)]

    def pose(time: float) -> list[np.ndarray]:
        matrices = [shifted((0, 0, 0))]
        for head in heads[1:]:
            matrices.append(
                matrices[-1] @ turn_about(head, Rotation.from_euler("y", 0.05 * np.sin(6 * time)))
            )
        return matrices

    weights = (
        1 - np.abs((vertices[:, 2:] / height * BONES - 0.5).clip(0, BONES - 1) - range(BONES))
    ).clip(0)
    bones = np.tile(range(BONES), (len(vertices), 1))
    vertices, animation = animate(
        vertices, pose, FRAMES, np.arange(BONES) - 1, heads, bones, weights
    )
    return Body(
        "Column", "AVATAR", vertices, triangles.reshape(-1, 3), animation,
        stiffness=YOUNG, poisson_ratio=POISSON_RATIO, spacing=size.spacing,
    )  # fmt: skip


def make_shot(size: Size, device: str | None = None, threads: int = 0) -> Shot:
    bodies = [floor()]
    for x in 0.6 * np.arange(size.columns):
        ball = sphere(0.11, np.array([x, -0.111 - size.sides[1] / 2, 1.0]))
        bodies += [column(x, size), moving_collider(ball, lambda t: (0, min(t, 0.04), 0), FRAMES)]
    return Shot(bodies, FRAMES, device=device, threads=threads, sleeping=False)


def time_ours(size: Size, device: str | None, threads: int = 0) -> tuple[float, str]:
    solver = Solver(make_shot(size, device, threads))
    solver.step_frame()
    wp.synchronize()
    start, frames, substeps = time.perf_counter(), solver.frame, solver.substeps_done
    while time.perf_counter() - start < SECONDS and solver.frame < FRAMES - 1:
        solver.step_frame()
        wp.synchronize()
    seconds = time.perf_counter() - start
    pace = 1e3 * seconds / (solver.substeps_done - substeps)
    by_thread = zip(solver.contacts.pool.numpy(), solver.contacts.counts.numpy(), strict=True)
    contacts = np.concatenate([own[:count] for own, count in by_thread])
    report = (
        f"{np.count_nonzero(solver.arrays.table('cells')['masses'])} particles, "
        f"{contacts['impulse'].any(axis=1).sum()} contacts pushing, on {solver.device.name}: "
        f"{pace:.3f} ms a substep, {(solver.frame - frames) / seconds:.2f} frames a second"
    )
    if solver.device.is_cuda:
        report += f", {wp.get_mempool_used_mem_high(solver.device) / 1e6:.0f} MB"
    return pace, report


def time_genesis(name: str) -> list[float]:
    """On as many threads as we have. Left to itself, it takes one."""
    env = os.environ | {"QD_NUM_THREADS": str(cores())}
    command = [environment("genesis", GENESIS), Path(__file__).with_name("_genesis.py"), name]
    return list(json.loads(subprocess.check_output(command, env=env).splitlines()[-1]))  # type: ignore[arg-type]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", help=", ".join(SIZES))
    parser.add_argument("--device", help="a Warp device")
    parser.add_argument("--genesis", action="store_true", help="install it, and time it on the CPU")
    parser.add_argument("--scaling", action="store_true", help="time it on one thread too")
    options = parser.parse_args()
    on_gpu = wp.get_device(options.device).is_cuda
    for name in options.sizes or list(SIZES)[: 3 if on_gpu else 2]:
        ours, text = time_ours(SIZES[name], options.device, cores())
        print(f"RESULT {name}: {text}", flush=True)
        if options.scaling:
            gain = time_ours(SIZES[name], "cpu", 1)[0] / ours
            print(f"RESULT {describe_gain(gain, cores())}", flush=True)
        if options.genesis and SIZES[name].columns == 1:
            count, theirs = time_genesis(name)
            print(f"RESULT Genesis, {count} particles: {theirs:.1f} ms, {theirs / ours:.1f}× ours")
