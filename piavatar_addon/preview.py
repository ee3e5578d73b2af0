"""What the viewport draws, as arrays: a running bake's frames, particles, and branches."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ..engine.geometry.vectors import normals_at_vertices, transformed, unit
from ..engine.shot import Array, Body
from ..engine.simulation.job_files import read_particles, read_row, read_times
from .bake_record import MUTES, Take, record_of, shown_for
from .cast import Actor, is_loose
from .live import Live
from .scene_reading import Reading
from .stand_ins import matrix_of
from .units import Space
from .waiting import Bookmark
from .wind.selection import BRANCHES

PLAIN = (0.8, 0.8, 0.8)
FLESH, BONE = (0.25, 0.6, 1.0, 0.5), (1.0, 1.0, 1.0, 0.9)
LEAST_STRAIN, GREAT_STRAIN = 0.03, 0.3  # yellow, and red
PARTICLE_FILES = ("particles.npz", "cells")


@dataclass
class Particles:
    folder: Path
    frames: range
    space: Space
    take: str = ""  # once the bake is in the scene

    def dots(self, scene: bpy.types.Scene) -> tuple[Array, Array]:
        """Those that the scene shows now: (P, 3) in Blender's world, and (P, 4) colours."""
        frame, settings = scene.frame_current, scene.piavatar
        if frame not in self.frames:
            return np.zeros((0, 3)), np.zeros((0, 4))
        positions, strains, is_bone = read_particles(self.folder, self.frames.index(frame))
        colours = np.where(is_bone[:, None], BONE, FLESH)
        is_strained = (strains > LEAST_STRAIN) & settings.show_strain
        colours[is_strained] = (1.0, 0.0, 0.0, 1.0)
        colours[is_strained, 1] = np.interp(
            strains[is_strained], (LEAST_STRAIN, GREAT_STRAIN), (1, 0)
        )
        shown = np.flatnonzero(
            is_strained | np.where(is_bone, settings.show_bones, settings.show_particles)
        )
        shown = shown[
            np.argsort((is_bone + 100.0 * is_strained * strains)[shown])
        ]  # last is on top
        return self.space.in_blender(positions[shown]).astype("f4"), colours[shown].astype("f4")


last_particles: list[Particles] = []  # at most one


def keep_particles(results: Path, take: Take, space: Space) -> None:
    """Until Blender quits, if there is room: they are only for the overlays."""
    folder = Path(bpy.app.tempdir) / "piavatar_particles"
    last_particles.clear()
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
        for name in PARTICLE_FILES:
            shutil.move(results / name, folder / name)
        last_particles.append(Particles(folder, take.frames, space, take.id))


def particles_of(scene: bpy.types.Scene) -> Particles | None:
    """Those of the bake that is running, or else of the last if this scene still has it."""
    if (running := Live.finished) and running.scene.uid == scene.session_uid:
        return Particles(running.folder, running.span, running.reading.space)
    return next((last for last in last_particles if scene.get(MUTES, {}).get(last.take) == 0), None)


def branches_of(lead: bpy.types.Object) -> Array:
    """(2 J, 3) the ends of each branch at rest, in the world. The first is the root."""
    ends = np.frombuffer(record_of(lead).get(BRANCHES, b""), "<f4").reshape(-1, 3)
    return transformed(matrix_of(lead.matrix_world), ends).astype("f4")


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


class Finished:
    """`done` frames after the first are in `folder`."""

    def __init__(self, scene: Bookmark, cast: list[Actor], reading: Reading, frames: range) -> None:
        self.scene, self.reading, self.frames = scene, reading, frames
        self.folder, self.done = Path(), 0
        self._last: tuple[int, list[Surface]] = (-1, [])
        moving = {n: actor for n, actor in enumerate(cast) if actor.role != "COLLIDER"}
        self.colours = {n: colour_of(actor.meshes[0]) for n, actor in moving.items()}
        meshes = [obj for actor in moving.values() for obj in actor.meshes if not is_loose(obj)]
        self.replaced = {shown_for(obj).session_uid for obj in meshes}

    @property
    def span(self) -> range:
        return self.frames[: self.done + 1]

    def surfaces(self, frame: int) -> list[Surface]:
        """Of each moving body that is there, at the finished frame that is nearest."""
        index = min(max(frame - self.frames[0], 0), self.done)
        if self._last[0] != index:
            bodies = self.reading.shot.bodies
            there = [n for n in self.colours if (own := bodies[n].presence) is None or own[index]]
            self._last = index, [self._surface(body, index) for body in there]
        return self._last[1]

    def _surface(self, number: int, index: int) -> Surface:
        body = self.reading.shot.bodies[number]
        vertices = animated(body, index)
        for row in np.flatnonzero(read_times(self.folder, number) == index).tolist():
            if body.kind == "RIGID":
                vertices = transformed(read_row(self.folder, number, row, (3, 4)), vertices)
            else:
                vertices = vertices + read_row(self.folder, number, row, vertices.shape)
        return Surface(
            self.reading.space.in_blender(vertices), body.triangles, self.colours[number]
        )
