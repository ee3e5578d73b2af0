"""The frames that a running bake has finished, as surfaces for the viewport to draw."""

from pathlib import Path

import bpy
import numpy as np

from ...engine.geometry.vectors import normals_at_vertices, transformed, unit
from ...engine.shot import Array, Body
from ...engine.simulation.result_files import read_sample, read_times
from ..avatar.reading.scene import Reading
from ..bakes.record import shown_for
from ..common.hierarchy import is_loose

PLAIN = (0.8, 0.8, 0.8)


class Surface:
    def __init__(self, vertices: Array, triangles: Array, colour: tuple[float, ...]) -> None:
        """(V, 3) in Blender's world."""
        self.vertices, self.triangles = vertices.astype("f4"), triangles.astype("i4")
        self.colour = colour
        self.normals = normals_at_vertices(self.vertices, triangles)

    def lit(self, up: tuple[float, ...], back: tuple[float, ...]) -> Array:
        """(V, 4) colours, under a lamp above the eye. `up` and `back` are the view's."""
        light = 0.25 + 0.75 * np.abs(self.normals @ unit(np.add(back, np.multiply(up, 0.5))))
        shades = light[:, None] * np.sqrt(self.colour)
        return np.c_[shades, np.ones(len(light))].astype("f4")


def animated(body: Body, frame: int) -> Array:
    """(V, 3) m, that many frames after the first."""
    animation = body.animation
    if animation is None or animation.frames is None:
        return body.vertices  # a prop: an avatar's mesh is always stored
    return np.asarray(animation.frames[frame])


def colour_of(obj: bpy.types.Object) -> tuple[float, ...]:
    return tuple(obj.active_material.diffuse_color[:3]) if obj.active_material else PLAIN


class FinishedFrames:
    """`done` frames after the first are in `folder`."""

    def __init__(self, scene_uid: int, reading: Reading) -> None:
        self.scene_uid, self.reading = scene_uid, reading
        self.folder, self.done = Path(), 0
        self._last: tuple[int, list[Surface]] = (-1, [])
        moving = {n: actor for n, actor in enumerate(reading.cast) if actor.role != "COLLIDER"}
        self.colours = {n: colour_of(actor.meshes[0]) for n, actor in moving.items()}
        meshes = [obj for actor in moving.values() for obj in actor.meshes if not is_loose(obj)]
        self.replaced = {shown_for(obj).session_uid for obj in meshes}

    @property
    def span(self) -> range:
        return self.reading.frames[: self.done + 1]

    def surfaces(self, frame: int) -> list[Surface]:
        """Of each moving body that is there, at the finished frame that is nearest."""
        index = min(max(frame - self.reading.frames[0], 0), self.done)
        if self._last[0] != index:
            bodies = self.reading.shot.bodies
            there = [n for n in self.colours if (own := bodies[n].presence) is None or own[index]]
            self._last = index, [self._surface(body, index) for body in there]
        return self._last[1]

    def _surface(self, number: int, index: int) -> Surface:
        body = self.reading.shot.bodies[number]
        vertices = animated(body, index)
        for sample in np.flatnonzero(read_times(self.folder, number) == index).tolist():
            if body.kind == "RIGID":
                vertices = transformed(read_sample(self.folder, number, sample, (3, 4)), vertices)
            else:
                vertices = vertices + read_sample(self.folder, number, sample, vertices.shape)
        return Surface(
            self.reading.space.in_blender(vertices), body.triangles, self.colours[number]
        )
