"""The finished frames of a running bake, and the particles of the last one, as arrays to draw."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ..engine.geometry import transformed
from ..engine.job_files import read_particles, read_row, read_times
from ..engine.shot import Array, Body
from .bake_record import MUTES, Take, shown_for
from .cast import Actor, is_loose
from .scene_reading import Reading
from .units import Space
from .waiting import Bookmark

PLAIN = (0.8, 0.8, 0.8)
PARTICLE_FILES = ("particles.npz", "cells")


@dataclass
class Particles:
    folder: Path
    frames: range
    space: Space
    take: str = ""  # once the bake is in the scene

    def at(self, scene: bpy.types.Scene, frame: int) -> tuple[Array, Array, Array] | None:
        """(P, 3) in Blender's world, (P,) strains, and (P,) which are bone."""
        if frame not in self.frames or (self.take and scene.get(MUTES, {}).get(self.take) != 0):
            return None
        positions, strains, is_bone = read_particles(self.folder, self.frames.index(frame))
        return self.space.in_blender(positions), strains, is_bone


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
        moving = {n: actor for n, actor in enumerate(cast) if actor.role != "COLLIDER"}
        self.colours = {n: colour_of(actor.meshes[0]) for n, actor in moving.items()}
        meshes = [obj for actor in moving.values() for obj in actor.meshes if not is_loose(obj)]
        self.replaced = {shown_for(obj).session_uid for obj in meshes}

    @property
    def span(self) -> range:
        return self.frames[: self.done + 1]

    def particles(self) -> Particles:
        return Particles(self.folder, self.span, self.reading.space)

    def surfaces(self, frame: int) -> list[tuple[Array, Array, tuple[float, ...]]]:
        """Each body's (V, 3) vertices in Blender's world, its triangles, and its colour."""
        surfaces, index = [], self.span.index(frame)
        for number, colour in self.colours.items():
            body = self.reading.shot.bodies[number]
            vertices = animated(body, index)
            for row in np.nonzero(read_times(self.folder, number) == index)[0]:
                if body.kind == "RIGID":
                    vertices = transformed(read_row(self.folder, number, row, (3, 4)), vertices)
                else:
                    vertices = vertices + read_row(self.folder, number, row, vertices.shape)
            surfaces.append((self.reading.space.in_blender(vertices), body.triangles, colour))
        return surfaces
