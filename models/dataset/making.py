"""Make the data set, on every core."""

import multiprocessing
import os
from pathlib import Path
from uuid import uuid4

from ...engine.io.records import pack
from .examples import make_example

TREES, VALIDATION_TREES = 4000, 63


def save_example(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid4().hex}")  # machines may share the folder
    partial.write_bytes(pack(make_example(path.parent.name, int(path.stem))))
    partial.replace(path)


def make_data_set(folder: Path, trees: int = TREES) -> None:
    """Examples that the folder has already are kept."""
    counts = {"validation": min(VALIDATION_TREES, trees), "training": trees}
    paths = [folder / split / f"{n:06}.npz" for split in counts for n in range(counts[split])]
    if missing := [path for path in paths if not path.exists()]:
        os.environ["OMP_NUM_THREADS"] = "1"  # for the workers, which fill the cores between them
        with multiprocessing.get_context("spawn").Pool() as pool:
            pool.map(save_example, missing, chunksize=4)
