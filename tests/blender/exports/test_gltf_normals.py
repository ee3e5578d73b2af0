"""An exported glTF's normals, summed as a game engine sums them, against Blender's shading."""

import json
import struct

import bpy
import numpy as np
import pytest
from builders import add_leg, go_to, simulate
from scipy.spatial import cKDTree

FRAMES = 24


class File:
    def __init__(self, path):
        data = path.read_bytes()
        length = struct.unpack_from("<I", data, 12)[0]
        assert struct.unpack_from("<I", data, 8)[0] == len(data)
        self.document, self.binary = json.loads(data[20 : 20 + length]), data[28 + length :]

    def raw(self, place, count):
        kind = {5121: "u1", 5123: "<u2", 5125: "<u4"}.get(place.get("componentType"), "<f4")
        start = self.document["bufferViews"][place["bufferView"]].get("byteOffset", 0)
        return np.frombuffer(self.binary, kind, count, start + place.get("byteOffset", 0))

    def read(self, number):
        accessor = self.document["accessors"][number]
        values = np.zeros((accessor["count"], 3 if accessor["type"] == "VEC3" else 1))
        if "bufferView" in accessor:
            values.flat = self.raw(accessor, values.size)
        if sparse := accessor.get("sparse"):
            rows = self.raw(sparse["indices"], sparse["count"])
            values[rows] = self.raw(sparse["values"], 3 * len(rows)).reshape(-1, 3)
        return values

    def played(self, name):
        """(frames, V, 3) of an attribute, with its morph targets."""
        (primitive,) = self.document["meshes"][0]["primitives"]
        (animation,) = self.document["animations"]
        (channel,) = [c for c in animation["channels"] if c["target"]["path"] == "weights"]
        weights = self.read(animation["samplers"][channel["sampler"]]["output"])
        changes = [self.read(target[name]) for target in primitive["targets"]]
        sums = np.tensordot(weights.reshape(FRAMES, -1), changes, 1)
        return self.read(primitive["attributes"][name]) + sums


def add_sliding_dent(obj):
    """3 cm deep, under a point that moves along the leg."""
    obj.shape_key_add(name="Basis")
    rest = np.array([vertex.co for vertex in obj.data.vertices])
    for frame in range(1, FRAMES + 1):
        distances = np.linalg.norm(rest - (0, -0.07, 0.3 + 0.012 * frame), axis=1)
        key = obj.shape_key_add(from_mix=False)
        dent = np.outer(0.03 * np.exp(-((distances / 0.04) ** 2)), (0, 1, 0))
        key.points.foreach_set("co", (rest + dent).ravel())
        for step, key.value in ((-1, 0), (0, 1), (1, 0)):
            key.keyframe_insert("value", frame=frame + step)


def shown_corners(obj, frame):
    go_to(frame)
    shown = obj.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh, matrix = shown.data, np.array(shown.matrix_world)
    positions = np.array([mesh.vertices[loop.vertex_index].co for loop in mesh.loops])
    normals = np.array([corner.vector for corner in mesh.corner_normals])
    return positions @ matrix[:3, :3].T + matrix[:3, 3], normals @ matrix[:3, :3].T


@pytest.mark.parametrize("is_smooth", [True, False])
def test_a_sliding_dent_is_shaded_within_5_degrees(is_smooth, scene, tmp_path):
    rig, leg = add_leg()
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    rig.rotation_euler, scene.frame_end = (0.4, 0.2, 1.0), FRAMES
    leg.data.polygons.foreach_set("use_smooth", [is_smooth] * len(leg.data.polygons))
    add_sliding_dent(leg)
    simulate()
    bpy.ops.piavatar.export_bake(filepath=str(tmp_path / "dent.glb"))
    file, worst = File(tmp_path / "dent.glb"), 0.0
    to_z_up = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    for frame, (positions, normals) in enumerate(
        zip(file.played("POSITION"), file.played("NORMAL"), strict=True)
    ):
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        # A millimetre weighs as much as a right angle, so corners find their own vertices.
        exported = cKDTree(np.c_[1e3 * positions @ to_z_up, normals @ to_z_up])
        places, shown = shown_corners(leg, 1 + frame)
        distances, nearest = exported.query(np.c_[1e3 * places, shown])
        cosines = (exported.data[nearest, 3:] * shown).sum(axis=1)
        assert distances.max() < 2
        worst = max(worst, np.degrees(np.arccos(cosines.min().clip(-1, 1))))
    assert worst < 5
