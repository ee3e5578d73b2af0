"""Find the hard pieces of an avatar that nobody has marked: plates, buckles and a robot's limbs."""

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.grouping import group_means
from ..geometry.meshes import Mesh, edge_bends
from ..kinematics.skinning import Skin
from ..shot import Array

ONE_BONE = 0.99  # as a weight
SHARP = np.radians(50)
# Flesh is closed, round and thick.
MOST_EDGES = 0.04  # of the length of its edges, that is sharp or a border
THINNEST = 0.015  # of the body's size: twice its volume over its area
SMALLEST = 0.025  # of the body's size; a button or an eye rides on the flesh instead


def hard_vertices(mesh: Mesh, skin: Skin) -> Array:
    """(V,) those of a piece that is wholly on one bone of several, and is not shaped like flesh."""
    pieces, corners = mesh.pieces(), mesh.vertices[mesh.triangles]
    bones = skin.bones[mesh.triangles, 0]
    if not np.ptp(bones):
        return np.zeros(len(mesh.vertices), bool)
    own_bones = np.zeros(pieces.max() + 1, int)
    own_bones[pieces] = bones[:, 0]
    bends = (bones != own_bones[pieces, None]) | (skin.weights[mesh.triangles, 0] < ONE_BONE)
    is_on_one_bone = np.bincount(pieces, bends.any(axis=1)) == 0
    if not is_on_one_bone.any():
        return np.zeros(len(mesh.vertices), bool)

    lengths = np.linalg.norm(np.roll(corners, -1, axis=1) - corners, axis=2)
    is_edge = (edge_bends(mesh) > SHARP) | (mesh.across == np.arange(len(mesh.across)))
    edges = np.bincount(pieces, (lengths * is_edge.reshape(-1, 3)).sum(axis=1))
    normals, centres = mesh.face_normals(), corners.mean(axis=1)
    levers = centres - group_means(pieces, centres)[pieces]
    volumes = np.bincount(pieces, (normals * levers).sum(axis=1)) / 3
    areas = np.bincount(pieces, np.linalg.norm(normals, axis=1))
    is_flesh = edges < MOST_EDGES * np.bincount(pieces, lengths.sum(axis=1))
    is_flesh &= 2 * volumes > THINNEST * mesh.size() * areas
    is_hard = is_on_one_bone & ~is_flesh & (areas > np.pi * (SMALLEST * mesh.size()) ** 2)

    # Welding has left some vertices on no face.
    used, first = np.unique(mesh.triangles, return_index=True)
    nearest = cKDTree(mesh.vertices[used]).query(mesh.vertices)[1]
    nearest[used] = np.arange(len(used))
    return is_hard[pieces[first // 3]][nearest] & (skin.weights[:, 0] >= ONE_BONE)
