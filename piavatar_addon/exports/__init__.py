"""Bakes as files for other programs. This much needs no numpy, so that Blender starts quickly."""

from dataclasses import dataclass
from pathlib import Path

from ...engine.errors import BakeError


@dataclass
class Format:
    label: str
    description: str
    suffixes: tuple[str, ...]  # the usual one first
    takes_samples: bool = False  # between frames


FORMATS = {
    "GLTF": Format("glTF", "Avatars and trees, for game engines", (".glb",)),
    "FBX": Format("FBX", "Trees with skeletons, for game engines", (".fbx",)),
    "ALEMBIC": Format("Alembic", "Meshes as they are rendered", (".abc",), True),
    "USD": Format("USD", "Meshes as they are rendered", (".usdc", ".usd", ".usda", ".usdz")),
    "MDD": Format("MDD", "A point cache for each mesh, in the world's axes", (".mdd",), True),
    "PC2": Format("PC2", "A point cache for each mesh, in the world's axes", (".pc2",), True),
    "SPLATS": Format("Splat Sequence", "A PLY file of Gaussian splats for each frame", (".ply",)),
}

# How a tree moves in glTF: a label and a description for each. The first is the default.
TREE_MOTIONS = {
    "SKELETON": ("Skeleton", "A small skeleton along the branches, which any game engine plays"),
    "TEXTURES": ("Textures", "Vertex animation textures, for a shader. Each leaf flutters"),
    "MORPHS": ("Morph Targets", "Exact, and needs no shader, but the file is very large"),
}


def format_of(path: Path) -> str:
    for name, kind in FORMATS.items():
        if path.suffix.lower() in kind.suffixes:
            return name
    known = ", ".join(kind.suffixes[0] for kind in FORMATS.values())
    raise BakeError(f"'{path.name}' does not say which format to export: end it with {known}")
