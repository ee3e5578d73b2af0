"""Read the scene's Wind and Force fields."""

from collections.abc import Generator

import bpy

from ....engine.force_field import ForceField
from ...bakes.evaluation import Evaluator
from ...bakes.staleness import Inputs
from ..cast import Actor
from ..units import Space


def read_fields(
    evaluator: Evaluator, cast: list[Actor], frames: range, space: Space, warnings: list[str]
) -> Generator[float, None, list[ForceField]]:
    yield 1.0
    return []


def field_inputs(scene: bpy.types.Scene, cast: list[Actor]) -> Inputs:
    return {}
