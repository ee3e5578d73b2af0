"""All that needs a GPU, in under ten minutes: the solver's time, its results, and its tests.

python tools/dev.py bench on_gpu -- [time] [compare] [test]

It needs no Blender.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import warp as wp
from _columns import SIZES
from piavatar.engine.runtime.devices import cuda_problem
from piavatar.engine.simulation.gpu_trial import SPACINGS, TOLERANCE, run
from piavatar.engine.simulation.trial_shot import trial_shot
from solver import make_shot, time_ours

ROOT = Path(__file__).parent.parent
SYSTEMS = "articulation bodies collision contact flesh geometry plants runtime simulation skin"
LONGEST_TESTS = 420  # s


def time_solver() -> bool:
    for name, size in SIZES.items():
        print(f"RESULT {name}: {time_ours(size, 'cuda')[1]}", flush=True)
    return True


def compare() -> bool:
    shots = {f"the trial at {1e3 * spacing:g} mm": trial_shot(spacing) for spacing in SPACINGS}
    shots["the column"] = replace(make_shot(SIZES["18k"]), frame_count=12)
    gaps = []
    for name, shot in shots.items():
        gpu, cpu = (run(replace(shot, device=device)) for device in ("cuda", "cpu"))
        gaps.append(np.linalg.norm(gpu.positions - cpu.positions, axis=2).max())
        print(
            f"RESULT {name}: the GPU is {1e3 * gaps[-1]:.3f} mm from the CPU, and "
            f"{cpu.seconds / gpu.seconds:.1f} times as fast",
            flush=True,
        )
    return bool(np.max(gaps) <= TOLERANCE)


def test() -> bool:
    """Each file in a process of its own, side by side. Warp takes the GPU by default."""
    end, folders = time.monotonic() + LONGEST_TESTS, SYSTEMS.split()
    files = [path for name in folders for path in (ROOT / "tests/engine" / name).glob("test_*.py")]

    def passes(path: Path) -> bool:
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-k", "not cubin", str(path)]
        name, env = path.relative_to(ROOT), os.environ | {"OMP_NUM_THREADS": "1"}
        try:
            left = end - time.monotonic()
            done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, timeout=left)
        except subprocess.TimeoutExpired:
            print(f"RESULT {name}: not finished in {LONGEST_TESTS} s", flush=True)
            return False
        *details, summary = done.stdout.decode(errors="replace").splitlines() or ["no output"]
        print(*details[: len(details) * bool(done.returncode)], sep="\n", end="")
        print(f"\nRESULT {name}: {summary}", flush=True)
        return not done.returncode

    with ThreadPoolExecutor(os.cpu_count()) as processes:
        return all(list(processes.map(passes, files)))


if __name__ == "__main__":
    wp.config.log_level = wp.LOG_WARNING
    if problem := cuda_problem():
        sys.exit(problem)
    steps = {"time": time_solver, "compare": compare, "test": test}
    sys.exit(not all([steps[name]() for name in sys.argv[1:] or steps]))  # noqa: C419
