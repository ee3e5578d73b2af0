"""Play a glTF file as its specification and our manual say, with none of the code that wrote it."""

import json
import struct

import bpy
import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

KINDS = {5121: "u1", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
AT_REST = {"translation": (0, 0, 0), "rotation": (0, 0, 0, 1), "scale": (1, 1, 1)}
TO_Z_UP = np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def read_image(path):
    """(height, width, 3) from the top."""
    image = bpy.data.images.load(str(path))
    image.colorspace_settings.is_data = True
    pixels = np.empty((*image.size[:][::-1], 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    bpy.data.images.remove(image)
    return pixels[::-1, :, :3]


class Player:
    def __init__(self, path):
        data = path.read_bytes()
        end = 20 + struct.unpack_from("<I", data, 12)[0]
        self.document, self.binary, self.size = json.loads(data[20:end]), data[end + 8 :], len(data)
        self.nodes, self.clips = self.document["nodes"], self.document.get("animations", [])
        self.parents = {c: n for n, node in enumerate(self.nodes) for c in node.get("children", ())}
        self.tracks = {
            (channel["target"]["node"], channel["target"]["path"]): (
                self.read(clip["samplers"][channel["sampler"]]["input"])[:, 0],
                self.read(clip["samplers"][channel["sampler"]]["output"]),
            )
            for clip in self.clips
            for channel in clip["channels"]
        }
        self.layouts, sidecar = {}, path.with_name(f"{path.stem}_textures.json")
        for layout in json.loads(sidecar.read_text())["meshes"] if sidecar.exists() else ():
            images = {
                k: read_image(path.parent / layout[k]) for k in ("offsets", "normals") if layout[k]
            }
            self.layouts[layout["mesh"]] = layout | images

    def read(self, number):
        accessor = self.document["accessors"][number]
        start = self.document["bufferViews"][accessor["bufferView"]].get("byteOffset", 0)
        width, kind = WIDTHS[accessor["type"]], KINDS[accessor["componentType"]]
        start += accessor.get("byteOffset", 0)
        values = np.frombuffer(self.binary, kind, width * accessor["count"], start)
        scale = 1 / np.iinfo(kind).max if accessor.get("normalized") else 1
        return scale * values.reshape(-1, width)

    def primitives(self):
        """Each with its node's number."""
        return [
            (number, primitive)
            for number, node in enumerate(self.nodes)
            if "mesh" in node
            for primitive in self.document["meshes"][node["mesh"]]["primitives"]
        ]

    def attribute(self, name):
        return np.concatenate(
            [self.read(each["attributes"][name]) for _, each in self.primitives()]
        )

    def durations(self):
        """s, by the clips' names."""
        return {
            clip["name"]: max(self.read(each["input"]).max() for each in clip["samplers"])
            for clip in self.clips
        }

    def world(self, number, time, known):
        """With no `time`, at rest."""
        if number not in known:
            values = {name: self.nodes[number].get(name, rest) for name, rest in AT_REST.items()}
            for name in values if time is not None else ():
                if track := self.tracks.get((number, name)):
                    values[name] = [np.interp(time, track[0], column) for column in track[1].T]
            own = np.eye(4)
            own[:3, :3] = Rotation.from_quat(values["rotation"]).as_matrix() * values["scale"]
            own[:3, 3] = values["translation"]
            parent = self.parents.get(number)
            known[number] = own if parent is None else self.world(parent, time, known) @ own
        return known[number]

    def sampled(self, layout, name, attributes, time):
        texture = layout[name]
        assert texture.shape[:2] == (layout["rows"] * layout["frames"], layout["width"])
        u, v = self.read(attributes[f"TEXCOORD_{layout['uv_set']}"]).T
        frame, share = divmod(time * layout["fps"], 1)
        frames = np.minimum([frame, frame + 1], layout["frames"] - 1)[:, None]
        rows = (len(texture) * (v + frames / layout["frames"])).astype(int)
        now, following = texture[rows, (layout["width"] * u).astype(int)]
        return (1 - share) * now + share * following

    def at(self, time=None):
        """(V, 3) positions and normals in Blender's world, `time` s into the clips."""
        known, positions, normals = {}, [], []
        for number, primitive in self.primitives():
            node, attributes = self.nodes[number], primitive["attributes"]
            points = self.read(attributes["POSITION"])
            facing = self.read(attributes["NORMAL"]) if "NORMAL" in attributes else 0 * points + 1
            layout = self.layouts.get(self.document["meshes"][node["mesh"]]["name"])
            if layout and time is not None:
                points = points + self.sampled(layout, "offsets", attributes, time)
                if layout["normals"] is not None:
                    facing = 2 * self.sampled(layout, "normals", attributes, time) - 1
            if "skin" in node:
                skin = self.document["skins"][node["skin"]]
                binds = self.read(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2)
                joints = np.array([self.world(n, time, known) for n in skin["joints"]]) @ binds
                weights, bones = (self.read(attributes[n]) for n in ("WEIGHTS_0", "JOINTS_0"))
                matrix = np.einsum("vb,vbij->vij", weights, joints[bones])
                turn = matrix[:, :3, :3]
            else:
                matrix = self.world(number, time, known)[None]
                turn = np.linalg.inv(matrix[:, :3, :3]).swapaxes(1, 2)
            positions.append((matrix[:, :3, :3] @ points[..., None])[..., 0] + matrix[:, :3, 3])
            normals.append((turn @ facing[..., None])[..., 0])
        return np.concatenate(positions) @ TO_Z_UP, unit(np.concatenate(normals)) @ TO_Z_UP

    def misses(self, rest, poses):
        """The worst in each of the `poses`, which are a time and (V, 3) places of `rest`."""
        own = self.at()[0]
        # Several vertices may be in one place, and then any of them will do.
        gaps, nearest = cKDTree(rest).query(own, 3)
        tolerance = 1e-5 * np.ptp(rest, axis=0).max()
        assert gaps[:, 0].max() < tolerance
        nearest = np.where(gaps < tolerance, nearest, nearest[:, :1])
        return np.array(
            [
                np.linalg.norm(pose[nearest] - self.at(time)[0][:, None], axis=2).min(axis=1).max()
                for time, pose in poses
            ]
        )
