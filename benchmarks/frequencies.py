"""A scan's first natural frequencies, against references. Needs no Blender.

python tools/dev.py bench frequencies -- SCAN [CYLINDERS.csv]

With a cylinder model of the scan, in SimpleForest's columns, the reference is an independent beam
model of it. Without one, it is Moore and Maguire's law for conifers.
"""

import sys
from pathlib import Path

import numpy as np
from flexibility import natural_frequencies
from piavatar.engine.io.scans.reading import read_scan
from piavatar.engine.trees.beams import Frame
from piavatar.engine.trees.tree import Tree
from rigs import rig_tree

BREAST_HEIGHT = 1.3  # m

scan, *cylinders = map(Path, sys.argv[1:])
rig = rig_tree(Tree(scan.name, read_scan(scan).positions))
measured = Frame(rig.branches).modes(3)[0]
if cylinders:
    rows = np.loadtxt(cylinders[0], delimiter=",", skiprows=1)
    expected = natural_frequencies(rows[:, 2:5], rows[:, 5:8], rows[:, 8], rows[:, 1].astype(int))
else:
    at_breast = np.linalg.norm(
        rig.branches.positions - (*rig.stance.root[:2], BREAST_HEIGHT), axis=1
    ).argmin()
    diameter = 200 * rig.branches.radii[at_breast]
    print(f"Diameter {diameter:.1f} cm, height {rig.stance.height:.1f} m")
    expected = np.array([0.077 + 3.12 * diameter / rig.stance.height**2])
for ours, theirs in zip(measured, expected, strict=False):
    print(f"{ours:.3f} Hz against {theirs:.3f} Hz: {ours / theirs - 1:+.0%}")
