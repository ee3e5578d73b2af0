"""Drop random props on random colliders and avatars, and count the scenes that go wrong.

python tools/dev.py bench contact [-- COUNT --first SEED]

Every fourth scene is at Final. It needs no Blender.
"""

import argparse
import time

import numpy as np
import warp as wp
from drops import judge_drop

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("count", nargs="?", type=int, default=500)
parser.add_argument("--first", type=int, default=1000)
options = parser.parse_args()
wp.config.log_level = wp.LOG_WARNING
failures, depths = 0, []
for seed in range(options.first, options.first + options.count):
    quality, start = "DRAFT" if seed % 4 else "FINAL", time.perf_counter()
    faults, depth = judge_drop(seed, quality)
    failures += bool(faults)
    depths.append(depth)
    verdict = "; ".join(faults) or "right"
    print(f"{seed} {quality}, {time.perf_counter() - start:.1f} s: {verdict}", flush=True)
median, high = 1e3 * np.percentile(depths, (50, 95), method="higher")
print(
    f"RESULT {failures} of {options.count} fail. The deepest overlap is at most {median:g} mm in "
    f"half of them, and {high:g} mm in 19 of 20"
)
