"""Damaged files for every reader: each must give a valid result or a refusal, in time. Unix.

python tools/dev.py bench fuzz -- [SECONDS] [SEED]
"""

import argparse
import io
import itertools
import resource
import signal
import sys
import tempfile
import time
import warnings
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import smplx_files
from piavatar.engine.errors import BakeError
from piavatar.engine.io.scans.reading import read_scan
from piavatar.models.smplx.body import read_model
from piavatar.models.smplx.motion import read_motion
from scan_samples import FILES, assert_valid, damaged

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
originals |= {name: text.encode() for name, text in TEXTS.items()}
archives = {"model.npz": smplx_files.model_arrays(), "motion.npz": smplx_files.motion_arrays()}
rng, folder = np.random.default_rng(options.seed), Path(tempfile.mkdtemp(prefix="piavatar-fuzz-"))
outcomes: Counter[str] = Counter()
end = time.monotonic() + options.seconds
for trial, name in enumerate(itertools.cycle([*originals, *archives])):
    if time.monotonic() > end:
        break
    path = folder / name
    path.write_bytes(
        archive(archives[name], rng) if name in archives else damaged(originals[name], rng)
    )
    outcome = outcome_of(path)
    if outcome.startswith("FAILS") and not outcomes[outcome := f"{name} {outcome}"]:
        print(outcome, path.replace(folder / f"{trial} {name}"))
    path.unlink(missing_ok=True)
    outcomes[outcome] += 1
print(f"RESULT {outcomes.total():,} files:", dict(outcomes))
if len(outcomes) > 2:
    sys.exit(1)
folder.rmdir()
