"""One soft body, here and in Newton's Vertex Block Descent, at equal error. It needs no Blender.

python tools/dev.py bench vbd

A cube of flesh is dropped on a floor (see _block.py). An error is the root mean square distance of
98 points of its surface from a converged run of the same solver, over all frames. For the error of
each of our qualities, Newton's settings are searched for the quickest that has no more.

Paths are kept in the development cache, since the first run takes minutes. Times never are.
"""

import hashlib
import itertools
import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from _block import (
    CORNER,
    FPS,
    FRAMES,
    GRAVITY,
    MARKERS,
    MASS,
    POISSON_RATIO,
    SIDE,
    YOUNG,
    surface_lattice,
)
from piavatar.engine.shot import Body, Quality, Shot
from piavatar.engine.simulation.baking import Baking
from piavatar.engine.simulation.solver import Solver
from scenes import floor

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent / "tools"))
from workspace import CACHE, ROOT, environment  # noqa: E402

NEWTON = ["newton==1.9.0", "warp-lang==1.20.1"]
MESH_CELLS = 12  # along an edge of our cube's surface
OUR_FINE = (32, 48)  # particles along an edge, nearly converged and converged. The step follows


class Setting(NamedTuple):
    cells: int  # along an edge, each of five tetrahedra
    substeps: int  # a frame
    iterations: int
    contact: float  # a vertex's stiffness on the floor, over Young's modulus times a cell's width

    @property
    def work(self) -> int:
        return self.cells**3 * self.substeps * self.iterations


PEER_FINE = (Setting(8, 400, 2, 10), Setting(12, 600, 2, 10))
SWEEP = itertools.product(
    (1, 2, 3, 4, 5, 6, 8), (6, 10, 16, 20, 24, 40, 60, 90, 130, 200), (1, 2, 4), (3, 10, 30, 100)
)
SEARCH_ON = 1.5  # times the work of the first setting that is good enough


def cube() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Its vertices, its triangles, and the vertices that are markers."""
    points = surface_lattice(MESH_CELLS)
    numbers, triangles = np.zeros((MESH_CELLS + 1,) * 3, int), []
    numbers[tuple(points.T)] = range(len(points))
    for axis, side in itertools.product(range(3), (0, -1)):
        face = np.transpose(numbers, np.roll(range(3), -axis))[side]
        face = face if side else face.T
        quads = np.stack([face[:-1, :-1], face[1:, :-1], face[1:, 1:], face[:-1, 1:]], axis=2)
        triangles.append(quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3))
    markers = numbers[tuple(np.rint(MESH_CELLS * MARKERS).astype(int).T)]
    return CORNER + SIDE * points / MESH_CELLS, np.concatenate(triangles), markers


def our_shot(quality: Quality, particles: int = 0, threads: int = 0) -> Shot:
    """A Bounce of 1 leaves it with no damping of its own, as the peer has none."""
    body = Body("Cube", "SOFT", *cube()[:2], mass=MASS, friction=0.0, bounce=1.0)
    body.stiffness, body.poisson_ratio = YOUNG, POISSON_RATIO
    body.spacing = particles and SIDE / particles
    bodies, gravity = [body, floor(friction=0.0)], (0.0, 0.0, -GRAVITY)
    return Shot(bodies, FRAMES + 1, FPS, quality, gravity, "cpu", threads)


def our_paths(quality: Quality, particles: int = 0) -> np.ndarray:
    vertices, _, markers = cube()
    frames = Baking(our_shot(quality, particles))
    return np.array([(vertices + own.values[-1])[markers] for own, _ in frames if own])


def our_seconds(quality: Quality, threads: int) -> tuple[float, Solver]:
    solver = Solver(our_shot(quality, threads=threads))
    start = time.perf_counter()
    for _ in range(FRAMES):
        solver.step_frame()
    return time.perf_counter() - start, solver


class Peer(subprocess.Popen):
    def __init__(self) -> None:
        command = [environment("newton", NEWTON), HERE / "_newton.py"]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def drop(self, setting: Setting) -> Any:
        """The markers' paths, and the seconds that they took."""
        assert self.stdin and self.stdout
        print(json.dumps(setting), file=self.stdin, flush=True)
        return json.loads(next(line for line in self.stdout if line.startswith("ANSWER"))[6:])

    def paths(self, setting: Setting) -> np.ndarray:
        return kept(f"{NEWTON} {setting}", [HERE / "_newton.py"], lambda: self.drop(setting)[0])


def kept(name: str, sources: list[Path], make: Callable[[], Any]) -> np.ndarray:
    """Until the scene or one of those files changes."""
    texts = b"".join(path.read_bytes() for path in (HERE / "_block.py", *sources))
    file = CACHE / "vbd" / f"{hashlib.sha256(name.encode() + texts).hexdigest()[:16]}.npy"
    if not file.exists():
        file.parent.mkdir(exist_ok=True)
        np.save(file, make())
    return np.asarray(np.load(file))


def error(paths: np.ndarray, converged: np.ndarray) -> float:
    """mm."""
    return float(1e3 * np.sqrt(((paths - converged) ** 2).sum(axis=2).mean()))


def good_enough(
    peer: Peer, sweep: list[Setting], converged: np.ndarray, most: float
) -> list[Setting]:
    found: list[Setting] = []
    for setting in sweep:
        if found and setting.work > SEARCH_ON * found[0].work:
            break
        found += [setting] * (error(peer.paths(setting), converged) <= most)
    return found


def compare(peer: Peer) -> None:
    engine = sorted((ROOT / "engine").rglob("*.py"))
    near, ours = (kept(str(n), engine, lambda: our_paths("FINAL", n)) for n in OUR_FINE)  # noqa: B023
    peer_near, theirs = map(peer.paths, PEER_FINE)
    print(
        f"RESULT the points move {error(CORNER + SIDE * MARKERS, ours):.1f} mm. The converged runs "
        f"are {error(ours, theirs):.2f} mm apart. At two thirds of their resolution, ours is "
        f"{error(near, ours):.2f} mm off, and Newton's {error(peer_near, theirs):.2f} mm",
        flush=True,
    )
    sweep = sorted(itertools.starmap(Setting, SWEEP), key=lambda setting: setting.work)
    per_second = FPS / FRAMES
    qualities: tuple[Quality, ...] = ("DRAFT", "FINAL")
    for quality in qualities:
        own = error(our_paths(quality), ours)
        if not (found := good_enough(peer, sweep, theirs, own)):
            print(f"RESULT {quality}: {own:.2f} mm, which no setting of Newton's reaches")
            continue
        best = min(found, key=lambda setting: peer.drop(setting)[1])
        rounds = [
            (peer.drop(best)[1], our_seconds(quality, 1)[0], our_seconds(quality, 2)[0])
            for _ in range(3)
        ]
        slow, one, two = per_second * np.min(rounds, axis=0)
        solver = our_seconds(quality, 1)[1]
        print(
            f"RESULT {quality}: {own:.2f} mm with "
            f"{np.count_nonzero(solver.arrays.table('cells')['masses'])} particles and "
            f"{solver.substeps_done / FRAMES:.0f} substeps a frame. A second of motion takes "
            f"{one:.3f} s on one thread, and {two:.3f} s on two\n"
            f"RESULT Newton: {error(peer.paths(best), theirs):.2f} mm with {best}, in {slow:.3f} s "
            f"on its one thread: {slow / one:.2f}× and {slow / two:.2f}× our time",
            flush=True,
        )


if __name__ == "__main__":
    wp.config.log_level = wp.LOG_WARNING
    with Peer() as newton:
        compare(newton)
