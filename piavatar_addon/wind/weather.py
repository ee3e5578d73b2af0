"""Read the wind at each frame, from a tree's settings and the scene's Wind field."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import atan2, sqrt

import bpy
import numpy as np

from ...engine.limits import require_at_most
from ...engine.presets import WIND_SPEEDS
from ...engine.trees.weather import Weather
from ..bakes.fingerprints import Animated, artists, movers_of
from ..bakes.record import local_copy
from ..common.fcurves import is_animated
from ..common.timeline import stretch_of
from .properties import WEATHER_SETTINGS
from .selection import wind_field

MOST_FRAMES = 100_000
FASTEST = 1.5 * WIND_SPEEDS["STORM"]  # m/s that a field's strength can raise the speed to


def moves(objects: list[bpy.types.Object]) -> bool:
    return any(Animated(obj).channels or artists(obj.constraints) for obj in movers_of(objects))


def is_keyed(owner: bpy.types.Object, scene: bpy.types.Scene) -> bool:
    field = wind_field(scene)
    keyed = any(is_animated(owner.piavatar, name) for name in WEATHER_SETTINGS)
    return keyed or bool(field and moves([field]))


def wind_now(owner: bpy.types.Object, field: bpy.types.Object | None) -> tuple[float, ...]:
    """The speed, m/s, the heading, rad, the gustiness and the flutter."""
    settings = owner.piavatar
    speed, heading = settings.wind_speed, settings.wind_direction
    if field:
        # A field's strength is a force, which goes as the square of the speed.
        x, y, _ = field.matrix_world.col[2].xyz * (-1 if field.field.strength < 0 else 1)
        speed = min(speed * sqrt(abs(field.field.strength)), max(speed, FASTEST))
        heading = atan2(y, x)
    return speed, heading, settings.gustiness, settings.flutter


@contextmanager
def scene_of(objects: list[bpy.types.Object], like: bpy.types.Scene) -> Iterator[bpy.types.Scene]:
    """With only those, so that a frame of it costs little whatever else the shot has."""
    scene = bpy.data.scenes.new("Weather")
    try:
        for name in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
            setattr(scene.render, name, getattr(like.render, name))
        for obj in objects:
            scene.collection.objects.link(obj)
        yield scene
    finally:
        bpy.data.scenes.remove(scene)
        bpy.data.batch_remove(objects)


def keyed_rows(owner: bpy.types.Object, scene: bpy.types.Scene) -> list[tuple[float, ...]]:
    frames, field = range(scene.frame_start, scene.frame_end + 1), wind_field(scene)
    require_at_most(f"The keyed wind of '{owner.name}'", len(frames), MOST_FRAMES, "frames")
    copies, rows = [local_copy(obj) for obj in (owner, field) if obj], []
    for copy in copies:
        copy.modifiers.clear()
        copy.hide_viewport = False
    with scene_of(copies, scene) as own:
        for frame in frames:
            own.frame_set(frame)
            now = [copy.evaluated_get(own.view_layers[0].depsgraph) for copy in copies]
            rows.append(wind_now(now[0], now[1] if field else None))
    return rows


def read_weather(owner: bpy.types.Object, scene: bpy.types.Scene) -> Weather:
    steady = [wind_now(owner, wind_field(scene))]
    rows = np.array(keyed_rows(owner, scene) if is_keyed(owner, scene) else steady)
    rows[:, 1] = np.unwrap(rows[:, 1])
    rows = rows if np.ptp(rows, axis=0).max() > 1e-6 else rows[:1]
    return Weather(scene.frame_start, *rows.T, stretch=stretch_of(scene))
