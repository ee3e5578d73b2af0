"""A scan's first natural frequencies, against references. Needs no Blender.

python tools/dev.py bench frequencies -- SCAN [CYLINDERS.csv | MEASURED_HZ]

With a cylinder model of the scan, in SimpleForest's columns, the reference is an independent beam
model of it, and neither has weight. With no reference, it is Moore and Maguire's law for
conifers.
"""

import sys
from pathlib import Path

import numpy as np
from flexibility import natural_frequencies
from piavatar.engine.io.scans.reading import read_scan
from piavatar.engine.trees.beams import Frame
from piavatar.engine.trees.living import LivingFrame
from piavatar.engine.trees.tree import Tree
from rigs import rig_tree

BREAST_HEIGHT = 1.3  # m

scan, references = Path(sys.argv[1]), sys.argv[2:]
rig = rig_tree(Tree(scan.name, read_scan(scan).positions))
measured = np.array([LivingFrame(rig.branches).first_frequency])
if references and references[0].endswith(".csv"):
    measured = Frame(rig.branches).modes(3)[0]
    rows = np.loadtxt(references[0], delimiter=",", skiprows=1)
    expected = natural_frequencies(rows[:, 2:5], rows[:, 5:8], rows[:, 8], rows[:, 1].astype(int))
elif references:
    expected = np.array(references, float)
else:
    levels = rig.branches.positions[:, 2] - rig.stance.root[2]
    diameter = 200 * rig.branches.radii[np.abs(levels - BREAST_HEIGHT) < 0.4].max()
    print(f"Diameter {diameter:.1f} cm, height {rig.stance.height:.1f} m")
    expected = np.array([0.077 + 3.12 * diameter / rig.stance.height**2])
for ours, theirs in zip(measured, expected, strict=False):
    print(f"{ours:.3f} Hz against {theirs:.3f} Hz: {ours / theirs - 1:+.0%}")
