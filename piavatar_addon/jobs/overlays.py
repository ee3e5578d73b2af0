"""What the viewport's overlays draw, as arrays: a bake's particles, and a tree's branches."""

import shutil
from colorsys import hsv_to_rgb
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ...engine.geometry.vectors import transformed
from ...engine.shot import Array
from ...engine.simulation.result_files import read_particles
from ..avatar.units import Space
from ..bakes.record import MUTES, Take, record_of
from ..common.meshes import matrix_of
from ..wind.selection import BRANCHES, PLANTS
from .live_preview import Live

FLESH, BONE = (0.25, 0.6, 1.0, 0.5), (1.0, 1.0, 1.0, 0.9)
LEAST_STRAIN, GREAT_STRAIN = 0.03, 0.3  # yellow, and red
FIRST_HUE = 0.53  # cyan, which is unlike a selected scan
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
        greens = np.interp(strains, (LEAST_STRAIN, GREAT_STRAIN), (1, 0))
        colours[is_strained, 1] = greens[is_strained]
        shown = np.flatnonzero(
            is_strained | np.where(is_bone, settings.show_bones, settings.show_particles)
        )
        prominence = is_bone + 100.0 * is_strained * strains
        shown = shown[np.argsort(prominence[shown])]  # the last is on top
        return self.space.in_blender(positions[shown]).astype("f4"), colours[shown].astype("f4")


last_particles: list[Particles] = []  # at most one


def keep_particles(results: Path, take: Take, space: Space) -> None:
    """Until Blender quits, if there is room: they are only for the overlays."""
    folder = Path(bpy.app.tempdir) / "piavatar_particles"
    last_particles.clear()
    with suppress(OSError):
        folder.mkdir(exist_ok=True)
        for name in PARTICLE_FILES:
            shutil.copyfile(results / name, folder / name)
        last_particles.append(Particles(folder, take.frames, space, take.id))


def particles_of(scene: bpy.types.Scene) -> Particles | None:
    """Those of the bake that is running, or else of the last if this scene still has it."""
    if (running := Live.finished) and running.scene_uid == scene.session_uid:
        return Particles(running.folder, running.span, running.reading.space)
    return next((last for last in last_particles if scene.get(MUTES, {}).get(last.take) == 0), None)


def dots_in(lead: bpy.types.Object, name: str) -> Array:
    dots = np.frombuffer(record_of(lead)[name], "<f4").reshape(-1, 3)
    return transformed(matrix_of(lead.matrix_world), dots).astype("f4")


def branches_of(lead: bpy.types.Object) -> Array:
    """(2 J, 3) the ends of each branch at rest, in the world. The first is the root."""
    return dots_in(lead, BRANCHES)


def plants_of(lead: bpy.types.Object) -> list[tuple[Array, tuple[float, ...]]]:
    """Each one's share of those, and its colour. Hues that follow each other are far apart."""
    starts = np.frombuffer(record_of(lead)[PLANTS], "<i4")[1:]
    plants = enumerate(np.split(branches_of(lead), 2 * starts))
    return [(ends, (*hsv_to_rgb((FIRST_HUE + 0.382 * n) % 1, 0.9, 1), 1)) for n, ends in plants]
