"""Bake the example scenes, and print the figures that they check.

python tools/dev.py bench examples -- [NAME ...] [--final] [--clips FOLDER]
"""

import argparse
import sys
import time
from pathlib import Path

import bpy
from bl_ext.user_default.piavatar.examples.filming import render_clip, stage
from bl_ext.user_default.piavatar.examples.gallery import EXAMPLES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", default=list(EXAMPLES), help=", ".join(EXAMPLES))
parser.add_argument("--final", action="store_true")
parser.add_argument("--clips", type=Path, help="leave a .blend file and a clip of each here")
options = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])

failures = 0
for name in options.names:
    bpy.ops.wm.read_homefile(use_empty=True)
    if options.clips:
        options.clips.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(options.clips.resolve() / f"{name}.blend"))
    bpy.context.scene.piavatar.quality = "FINAL" if options.final else "DRAFT"
    start, figures = time.perf_counter(), EXAMPLES[name].run()
    print(f"RESULT {name}, {time.perf_counter() - start:.0f} s", *figures, sep="\nRESULT   ")
    failures += sum(not figure.holds for figure in figures)
    if options.clips:
        stage(EXAMPLES[name].camera, EXAMPLES[name].target, lens=40)
        bpy.ops.wm.save_mainfile()
        render_clip(options.clips.resolve() / f"{name}.mp4")
if failures:
    raise RuntimeError(f"{failures} figures do not hold")
