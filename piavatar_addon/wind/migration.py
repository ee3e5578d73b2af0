"""Read the wind of versions 1 and 2, which is one spectrum. Its own nodes go on playing it."""

from dataclasses import dataclass

import bpy
import numpy as np

from ...engine.io.records import unpack
from ...engine.trees import tuning, wind_bake
from ...engine.trees.response import HEADINGS, Response
from ...engine.trees.rigging import TreeRig
from ...engine.trees.spectrum import VoxelSpectrum
from ...engine.trees.timing import Timing
from ...engine.trees.tree import Wind
from ...engine.trees.weather import Weather
from ..common.meshes import get_attribute


@dataclass
class WindBake:
    rig: TreeRig
    spectrum: VoxelSpectrum
    timing: Timing
    generator: str = ""
    plants: wind_bake.Plants | None = None


def from_spectrum(mesh: bpy.types.Mesh, packed: bytes) -> wind_bake.WindBake:
    """As a response that is the same from every side."""
    old = unpack(packed, (*wind_bake.RECORDS, VoxelSpectrum, WindBake))
    cycles, wind = old.spectrum.cycles, Wind()
    names = ["lean", *(f"{wave}_{n}" for n in range(len(cycles)) for wave in ("cosine", "sine"))]
    table = np.zeros((1, len(HEADINGS), len(names) + 2 * tuning.FLUTTER_BINS, len(names)))
    table[0, 0, : len(names)] = np.eye(len(names))
    shapes = np.array([get_attribute(mesh, name) for name in names])
    response = Response(shapes, np.array([wind.speed]), table)
    weather = Weather.of(wind, bpy.context.scene.frame_start)
    return wind_bake.WindBake(
        old.rig, response, wind, weather, cycles, old.timing, old.generator, old.plants
    )
