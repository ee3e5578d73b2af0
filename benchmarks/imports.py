"""Import Scan on a million points, in each format.

python tools/dev.py bench imports -- [--points N] [NAME ...]

Each time is the least of three. The processor's time is that of all threads together.
"""

import argparse
import sys
import time
from pathlib import Path

import bpy
from _scan_files import write_scan

NAMES = [
    "tree.xyz", "tree.ply", "tree.laz", "tree.e57", "points3D.bin", "points3D.txt", "splats.ply",
    "splats.sog", "mesh.obj", "mesh.glb", "mesh.fbx",
]  # fmt: skip

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", default=NAMES)
parser.add_argument("--points", type=int, default=1_000_000)
options = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])


def seconds_for(path: Path) -> tuple[float, float]:
    """On the clock, and of the processor."""
    bpy.ops.wm.read_homefile(use_empty=True)
    clock, processor = time.perf_counter(), time.process_time()
    bpy.ops.piavatar.import_scan(filepath=str(path))
    return time.perf_counter() - clock, time.process_time() - processor


for name in options.names:
    write_scan(file := Path(bpy.app.tempdir) / name, options.points, 2027)
    waited, worked = map(min, zip(*(seconds_for(file) for _ in range(3)), strict=True))
    size = file.stat().st_size / 1e6
    print(f"RESULT {name}, {size:.0f} MB: {waited:.2f} s, and {worked:.2f} s of the processor")
    file.unlink()
