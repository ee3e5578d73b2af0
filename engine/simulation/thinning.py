"""Thin a frame's time samples to those that playback needs, by Douglas-Peucker in time."""

from collections.abc import Callable, Sequence

import numpy as np
import warp as wp

from ..bodies.prepared import Prepared
from ..runtime.arrays import Mirror
from ..runtime.graphs import Stage
from ..runtime.threads import Thread, note_greatest, own_item
from ..shot import Array
from ..skin.arrays import Skins
from .assembly import Assembly
from .recording import Recording

# For two samples: the square of the furthest that each one between is from their chord, m²
Strays = Callable[[int, int], Array]
VERTEX_BLOCK = 512


def samples_to_keep(strays: Strays, start: int, end: int, tolerance: float) -> list[int]:
    """The one at the `start` is not returned."""
    if end - start > 1 and (errors := strays(start, end)).max() > tolerance**2:
        split = start + 1 + int(errors.argmax())
        earlier = samples_to_keep(strays, start, split, tolerance)
        return earlier + samples_to_keep(strays, split, end, tolerance)
    return [end]


def chord_strays(times: Array, points: Array, start: int, end: int) -> Array:
    """Of a few (samples, N, 3) points."""
    shares = (times[start + 1 : end, None, None] - times[start]) / (times[end] - times[start])
    strays = points[start] + shares * (points[end] - points[start]) - points[start + 1 : end]
    return (strays**2).sum(axis=2).max(axis=1)


@wp.struct
class Listed:
    """Some of the time samples of one body's skin."""

    first_vertex: int
    chord: wp.array[int]  # (2,) the ends of those that a kernel works on
    rows: wp.array[int]  # in the recording; -1 for `before`
    times: wp.array[float]  # fractions of the frame
    before: wp.array[wp.vec3]  # the offsets as the frame began, m


@wp.func
def offset_in(skins: Skins, listed: Listed, sample: int, vertex: int) -> wp.vec3:
    if listed.rows[sample] < 0:
        return listed.before[vertex]
    return skins.offsets[listed.rows[sample], skins.twins[listed.first_vertex + vertex]]


@wp.kernel
def measure_strays(skins: Skins, thread: Thread, listed: Listed, strays: wp.array2d[float]) -> None:
    vertex = own_item(thread, wp.tid())
    if skins.twins[listed.first_vertex + vertex] != listed.first_vertex + vertex:
        return
    start = listed.chord[0]
    end = listed.chord[1]
    first = offset_in(skins, listed, start, vertex)
    slope = (offset_in(skins, listed, end, vertex) - first) / (
        listed.times[end] - listed.times[start]
    )
    for sample in range(start + 1, end):
        on_chord = first + slope * (listed.times[sample] - listed.times[start])
        stray = on_chord - offset_in(skins, listed, sample, vertex)
        note_greatest(strays, thread.index, sample, wp.length_sq(stray))


@wp.kernel
def turn_to_world(
    skins: Skins, recording: Recording, thread: Thread, listed: Listed, turned: wp.array2d[wp.vec3]
) -> None:
    """The last also becomes what the next frame begins with."""
    vertex = own_item(thread, wp.tid())
    link = skins.vertices[listed.first_vertex + vertex].skin.link
    for sample in range(listed.chord[1]):
        axes = recording.animated[listed.rows[sample], link]
        turned[sample, vertex] = wp.quat_rotate(axes, offset_in(skins, listed, sample, vertex))
    listed.before[vertex] = offset_in(skins, listed, listed.chord[1] - 1, vertex)


class SkinSamples:
    """There are many, so they stay on the device until it is known which are kept."""

    def __init__(self, assembly: Assembly, prepared: Prepared) -> None:
        arrays, vertices = assembly.arrays, prepared.rows["vertices"]
        count, most = vertices.stop - vertices.start, arrays.counts["time_samples"] + 1
        self._chord, self._rows = Mirror.of(arrays, 2, int), Mirror.of(arrays, most, int)
        self._times, self._before = (
            Mirror.of(arrays, most, float),
            Mirror.of(arrays, count, wp.vec3),
        )
        self._strays = Mirror.of(arrays, (assembly.threads.count, most), float)
        self._turned = wp.empty((most, count), dtype=wp.vec3, device=arrays.device)
        listed = Listed()
        listed.first_vertex, listed.chord, listed.rows = (
            vertices.start,
            self._chord.array,
            self._rows.array,
        )
        listed.times, listed.before = self._times.array, self._before.array
        self._measure, self._turn = (
            assembly.program([Stage(arrays.kernel(kernel, count, listed, out, block=VERTEX_BLOCK))])
            for kernel, out in ((measure_strays, self._strays.array), (turn_to_world, self._turned))
        )

    def _list(self, rows: Sequence[int] | Array) -> None:
        self._rows.values[: len(rows)] = rows
        self._rows.send()

    def start_from(self, before: Array, rows: Array, times: Array) -> None:
        """Sample 0 is those (V, 3) offsets, and the rest are those rows of the recording."""
        self._list([-1, *rows])
        self._times.values[1 : len(rows) + 1] = times
        self._times.send()
        self._before.send(before)

    def strays(self, start: int, end: int) -> Array:
        self._chord.send(np.array([start, end]))
        self._strays.send(0)
        self._measure()
        return self._strays.fetch()[:, start + 1 : end].max(axis=0)

    def in_world(self, rows: Sequence[int] | Array) -> tuple[Array, Array]:
        """(rows, V, 3) offsets in the world's axes, and the last's (V, 3) in its links', m."""
        self._list(rows)
        self._chord.send(np.array([0, len(rows)]))
        self._turn()
        return self._turned[: len(rows)].numpy().copy(), self._before.fetch().copy()
