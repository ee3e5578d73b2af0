"""When each object is in the shot, by the keys and drivers of its visibility."""

from collections.abc import Generator

import bpy
import numpy as np

from ....engine.shot import Array
from ...bakes.evaluation import Evaluator
from ...bakes.visibility import HIDING, is_keyed_visible
from ...common.fcurves import is_animated

Presences = dict[bpy.types.Object, Array]  # (F,) for each that is absent at some frame


def read_presences(
    evaluator: Evaluator, objects: list[bpy.types.Object], frames: range
) -> Generator[float, None, Presences]:
    """An object that is always hidden is a proxy, and is there all the time.

    Where the keys for the render and for the viewport both hide it, those for the render count.
    """
    hidden: dict[tuple[bpy.types.Object, str], list[bool]] = {
        (obj, flag): [] for flag in HIDING for obj in objects if is_animated(obj, flag)
    }
    for frame in frames if hidden else ():
        evaluator.go_to(frame)
        for (obj, flag), values in hidden.items():
            values.append(getattr(evaluator.evaluated(obj), flag))
        yield 0.0
    presences: Presences = {}
    for (obj, flag), values in hidden.items():
        if any(values) and (not all(values) or is_keyed_visible(obj, flag)):
            presences.setdefault(obj, ~np.array(values))
    return presences


def presence_of(objects: list[bpy.types.Object], presences: Presences) -> Array | None:
    """(F,) of a body that is there while any of these is; None for always."""
    if not all(obj in presences for obj in objects):
        return None
    return np.any([presences[obj] for obj in objects], axis=0)
