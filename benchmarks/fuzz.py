"""Damaged files for every reader: each must give a valid result or a refusal, in time. Unix.

python tools/dev.py bench fuzz -- [SECONDS] [SEED]
"""

import argparse
import io
import itertools
import resource
import shutil
import signal
import sys
import tempfile
import time
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import mesh_writers
import numpy as np
import smplx_files
from colmap_writer import save
from piavatar.engine.errors import BakeError
from piavatar.engine.io.scans.mesh_files import check_mesh_file, far_vertices
from piavatar.engine.io.scans.reading import read_scan
from piavatar.models.smplx.body import read_model
from piavatar.models.smplx.motion import read_motion
from scan_samples import FILES, FOLDERS, POINTS, assert_valid, damaged, one_damaged

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("seconds", type=float, nargs="?", default=300)
parser.add_argument("seed", type=int, nargs="?", default=0)
options = parser.parse_args()

LONGEST = 1.0  # s for one file
MOST_MEMORY = 2 << 30  # bytes of address space, the libraries' included
TEXTS = {
    "commas.csv": "X;Y;Z;R;G;B\r\n" + "1,5;2,25;-3,0;255;0;12\r\n" * 30,
    "tabs.txt": "# a scan\n\n" + "1.5\t2e-1\t3\t0.4\n" * 30,
}
# Blender imports these. What is tried here is the look that they get before it does.
MESHES = {
    "far.obj": mesh_writers.obj(POINTS + 5e5, [(0, 1, 2)]),
    "tree.glb": mesh_writers.glb(POINTS),
    "tree.fbx": mesh_writers.fbx(POINTS),
}


def archive(arrays: dict[str, np.ndarray], rng: np.random.Generator) -> bytes:
    """With one member damaged under a good checksum."""
    packed, victim = io.BytesIO(), rng.choice(list(arrays))
    with zipfile.ZipFile(packed, "w") as file:
        for name, array in arrays.items():
            np.save(member := io.BytesIO(), array)
            data = member.getvalue()
            file.writestr(f"{name}.npy", damaged(data, rng) if name == victim else data)
    return packed.getvalue()


def read(path: Path) -> None:
    if path.name == "model.npz":
        read_model(path)
    elif path.name == "motion.npz":
        read_motion(path)
    elif path.name in MESHES:
        check_mesh_file(path)
        far_vertices(path)
    else:
        assert_valid(read_scan(path))


def outcome_of(path: Path) -> str:
    start = time.process_time()
    signal.alarm(20)
    try:
        read(path)
        outcome = "read"
    except BakeError as error:
        outcome = "FAILS by its memory" if "not enough memory" in str(error) else "refused"
    except BaseException as error:  # such as a panic in Rust
        outcome = f"FAILS with {type(error).__name__}: {str(error)[:80]}"
    signal.alarm(0)
    return "FAILS by its time" if time.process_time() - start > LONGEST else outcome


resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
signal.signal(signal.SIGALRM, signal.default_int_handler)
warnings.simplefilter("error", RuntimeWarning)
originals = {name: make() for name, make in FILES.items()}
originals |= {name: text.encode() for name, text in TEXTS.items()} | MESHES
folders = {name: make() for name, make in FOLDERS.items()}
archives = {"model.npz": smplx_files.model_arrays(), "motion.npz": smplx_files.motion_arrays()}
rng, folder = np.random.default_rng(options.seed), Path(tempfile.mkdtemp(prefix="piavatar-fuzz-"))
outcomes: Counter[str] = Counter()
end = time.monotonic() + options.seconds
for trial, name in enumerate(itertools.cycle([*originals, *archives, *folders])):
    if time.monotonic() > end:
        break
    if name in folders:
        files = one_damaged(folders[name], rng)
    else:
        files = {
            name: archive(archives[name], rng)
            if name in archives
            else damaged(originals[name], rng)
        }
    own = save(files, folder / f"{trial} {name}")
    outcome = outcome_of(own / next(iter(files)))
    if outcome.startswith("FAILS") and not outcomes[outcome := f"{name} {outcome}"]:
        print(outcome, own)
    else:
        shutil.rmtree(own)
    outcomes[outcome] += 1
print(f"RESULT {outcomes.total():,} files:", dict(outcomes))
if len(outcomes) > 2:
    sys.exit(1)
folder.rmdir()
