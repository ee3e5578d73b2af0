"""One mesh's time samples in its own space, and how they play as a point cache or shape keys."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import bpy
import numpy as np

from ....engine.io.point_caches import pc2_header
from ....engine.shot import Array
from ...bakes.influence import HOLD, follow_lead, within
from ...bakes.modifier_stack import entry_index
from ...bakes.point_cache import add_mesh_cache, show_rendered_levels
from ...bakes.record import Take, modifier_of, start_record
from ...bakes.shape_keys import KeyWriter, needs_copy
from ...common.fcurves import drive
from ...common.keyframes import set_keys

RELEASE = 0.05  # frames, between an end sample and the plain animation


@dataclass
class MeshBake:
    """Kept on disk until every mesh's is complete."""

    obj: bpy.types.Object
    file: Path
    times: Array  # (samples,) frames, from the first of the range to the last
    base_varies: bool  # the artist's shape keys or modifiers come before the bake
    after: str = ""  # see `entry_index`
    is_simplified: bool = False  # for the fewer vertices that Simplify leaves the viewport
    cache: Path | None = None  # in place of `file`: a finished one, of a base that is steady

    def append(self, base: Array, offsets: Array) -> None:
        with open(self.file, "ab") as file:
            np.save(file, np.array([base, offsets], np.float32))

    def samples(self) -> Iterator[Array]:
        """Each sample's (2, V, 3): local positions where the bake enters, and its offsets."""
        if self.cache:
            start = len(pc2_header(0, 0))
            size = (self.cache.stat().st_size - start) // (len(self.times) + 2)
            base = np.fromfile(self.cache, "<f4", size // 4, offset=start)
            for row in range(1, 1 + len(self.times)):
                points = np.fromfile(self.cache, "<f4", size // 4, offset=start + row * size)
                yield np.array([base, points - base]).reshape(2, -1, 3)
            return
        with open(self.file, "rb") as file:
            for _ in self.times:
                yield np.load(file)


def cache_samples(bake: MeshBake) -> Iterable[Array]:
    """With one more on each side: the plain mesh, which holds beyond the range."""
    plain = next(bake.samples())[0]
    return itertools.chain([plain], (base + offsets for base, offsets in bake.samples()), [plain])


def play_samples(modifier: bpy.types.Modifier, bake: MeshBake, take: Take) -> None:
    """Samples are unevenly spaced in time: a driver's curve says which one each frame shows."""
    frames, last, margins = take.frames, len(bake.times), np.array([HOLD, HOLD + RELEASE])
    times = np.r_[frames[0] - margins[::-1], bake.times, frames[-1] + margins]
    samples = np.r_[0, 1, 1 : last + 1, last, last + 1]
    set_keys(drive(modifier, "eval_frame", "frame"), take.stretch * times, samples)
    if bake.base_varies:
        drive(modifier, "show_viewport", within(take))
        drive(modifier, "show_render", within(take))


def attach_point_cache(bake: MeshBake, path: Path, take: Take, lead: bpy.types.Object) -> None:
    """`lead` is the mesh whose influence the others of its avatar follow."""
    obj = bake.obj
    start_record(obj, take)
    show_rendered_levels(obj, entry := entry_index(obj, bake.after))
    play_samples(add_mesh_cache(obj, path, entry), bake, take)
    follow_lead(obj, lead)


def attach_simplified_cache(bake: MeshBake, path: Path, take: Take) -> None:
    """After the object's own. Each plays only on a mesh with its number of vertices."""
    obj, full = bake.obj, modifier_of(bake.obj)
    assert full
    modifier = add_mesh_cache(obj, path, obj.modifiers.find(full.name) + 1, "simplified_modifier")
    play_samples(modifier, bake, take)
    drive(modifier, "factor", "influence", influence=(full, "factor"))


def fade(times: Array, sample: int, hold: float) -> str:
    """An expression that is 1 at a sample's time, and falls to 0 at its neighbours'."""
    now = times[sample]
    rise, fall = f"(frame >= {now - hold:.6f})", f"(frame <= {now + hold:.6f})"
    if sample > 0:
        rise = f"1 + (frame - {now:.6f}) / {now - times[sample - 1]:.6f}"
    if sample < len(times) - 1:
        fall = f"1 - (frame - {now:.6f}) / {times[sample + 1] - now:.6f}"
    return f"max(0, min({rise}, {fall}))"


def attach_shape_keys(
    bake: MeshBake, scene: bpy.types.Scene, take: Take, lead: bpy.types.Object
) -> None:
    entry = entry_index(bake.obj, bake.after) * bool(bake.after or needs_copy(bake.obj))
    writer = KeyWriter(bake.obj, scene, take, lead, entry, bake.after)
    for sample, (base, offsets) in enumerate(bake.samples()):
        # A copy has none of the artist's keys, so ours take on what those did.
        own = base - writer.basis if writer.is_copy else 0
        expression = fade(take.stretch * bake.times, sample, take.stretch * HOLD)
        writer.add(f"{bake.times[sample]:.3f}", offsets + own, expression)
