"""Bake a tree, and measure its motion as Blender plays it. Lengths are shares of its height."""

import bpy
import numpy as np
from bl_ext.user_default.piavatar.engine.trees.growing import grow
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import new_points, point_count
from builders import positions, select
from scipy.spatial import cKDTree

INSTANTS = 48
MOST_PAIRS = 60_000
WOOD = grow(3, orders=2)
POINTS = WOOD.scan(4000, np.random.default_rng(0))[0]
LEVEL = (np.pi / 2, 0, 0)  # a field that blows along -Y


def bake(*objects, **settings):
    select(*objects)
    for name, value in {"generator": "PHYSICAL", "loop_frames": 24, **settings}.items():
        setattr(objects[0].piavatar, name, value)
    assert bpy.ops.piavatar.bake_wind() == {"FINISHED"}


def add_cloud(points=POINTS, name="Tree"):
    bpy.context.collection.objects.link(obj := new_points(name, points))
    return obj


def add_field(rotation=LEVEL, strength=1.0):
    bpy.ops.object.effector_add(type="WIND", rotation=rotation)
    bpy.context.object.field.strength = strength
    return bpy.context.object


def lag_between(first, second):
    """In samples, by which one loop follows another."""
    spectra = [np.fft.fft(each - each.mean()) for each in (first, second)]
    lag = np.fft.ifft(spectra[1] * spectra[0].conj()).real.argmax()
    return (lag + len(first) // 2) % len(first) - len(first) // 2


class Sway:
    def __init__(self, objects):
        """Made before the bake."""
        self.objects = objects
        self.rest = self.at(1)
        self.height = np.ptp(self.rest[:, 2])
        self.levels = (self.rest[:, 2] - self.rest[:, 2].min()) / self.height
        distinct = np.unique(np.round(self.rest / self.height, 5), axis=0, return_index=True)[1]
        nearest = cKDTree(self.rest[distinct]).query(self.rest[distinct], 5)[1]
        self.neighbours = distinct[np.c_[np.repeat(nearest[:, 0], 4), nearest[:, 1:].ravel()]]
        edges, start = [], 0
        for obj in objects:
            edges += [np.add(edge.vertices, start) for edge in getattr(obj.data, "edges", ())]
            start += point_count(obj)
        self.edges = np.array(edges) if edges else self.neighbours

    def at(self, frame):
        return np.concatenate([positions(obj, frame) for obj in self.objects])

    def watch(self):
        self.first, last = self.objects[0]["piavatar_bake"]["frames"]
        self.loop = last - self.first + 1
        self.frames = self.first + self.loop * ((np.arange(INSTANTS) + 0.3) * 0.754878 % 1)
        self.offsets = np.array([self.at(frame) - self.rest for frame in self.frames], np.float32)
        self.reach = np.linalg.norm(self.offsets, axis=2).max(axis=0) / self.height
        return self

    def base(self, ground=0.0):
        return self.reach[self.levels <= ground + 0.02].max()

    def tips(self):
        return self.reach[self.levels > 0.9].mean()

    def furthest(self):
        return self.reach.max()

    def left_behind(self, ground=0.0):
        return int((self.reach[self.levels > ground + 0.3] < 1e-5).sum())

    def speed_ratio(self):
        """Of the tips, over the slowest tenth of what is at half height."""
        steps = [
            self.at(frame + 0.1) - self.rest - now
            for frame, now in zip(self.frames[:8], self.offsets, strict=False)
        ]
        speeds = np.linalg.norm(steps, axis=2).mean(axis=0)
        return speeds[self.levels > 0.9].mean() / np.percentile(
            speeds[np.abs(self.levels - 0.5) < 0.05], 10
        )

    def stretch(self, joined=False):
        """The 99th percentile of each pair's worst."""
        pairs = self.edges if joined else self.neighbours
        first, second = pairs[:: len(pairs) // MOST_PAIRS + 1].T
        spans = self.rest[second] - self.rest[first]
        lengths = np.linalg.norm(spans + self.offsets[:, second] - self.offsets[:, first], axis=2)
        return np.percentile(np.abs(lengths / np.linalg.norm(spans, axis=1) - 1).max(axis=0), 99)

    def seam(self):
        """The change of velocity at the seam, over the greatest elsewhere. A pop is far above 1."""

        def jerk(frame):
            return np.abs(self.at(frame - 0.5) - 2 * self.at(frame) + self.at(frame + 0.5)).max()

        return jerk(self.first + self.loop) / max(map(jerk, np.round(self.frames[:12])))
