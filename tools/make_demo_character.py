"""Write examples/footballer.npz, the demo's character. Needs `pip install anny`.

The mesh, rig and weights are MakeHuman's (CC0), as adapted by MPFB2 and shaped by NAVER's Anny.
"""

import anny
import numpy as np
from workspace import ROOT

BUILD = {"gender": 0.0, "age": 0.75, "muscle": 0.7, "weight": 0.6, "height": 0.45}
HEIGHT = 1.8  # m

model = anny.Anny(rig="game_engine", topology="notoes")
body = {name: value[0].numpy() for name, value in model(phenotype_kwargs=BUILD).items()}
vertices = body["rest_vertices"]
soles = np.array([0.0, 0.0, vertices[:, 2].min()])
scale = HEIGHT / np.ptp(vertices[:, 2])
heaviest = np.argsort(-model.vertex_bone_weights.numpy(), axis=1)[:, :4]

np.savez_compressed(
    ROOT / "examples" / "footballer.npz",
    vertices_in_tenth_mm=np.round(1e4 * scale * (vertices - soles)).astype(np.int16),
    faces=model.faces.numpy().astype(np.uint16),
    bones=np.take_along_axis(model.vertex_bone_indices.numpy(), heaviest, 1).astype(np.uint8),
    weights=np.round(
        255 * np.take_along_axis(model.vertex_bone_weights.numpy(), heaviest, 1)
    ).astype(np.uint8),
    names=np.array(model.bone_labels),
    parents=np.array(model.bone_parents),
    heads=(scale * (body["rest_bone_heads"] - soles)).astype(np.float32),
    tails=(scale * (body["rest_bone_tails"] - soles)).astype(np.float32),
)
