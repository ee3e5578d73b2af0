"""Point clouds, scanned meshes and Gaussian splats, from their files to plain arrays."""

SUFFIXES = (
    ".ply", ".las", ".laz", ".e57", ".txt", ".xyz", ".csv", ".pts", ".asc",
    ".splat", ".spz", ".sog", ".json", ".bin", ".ini",
)  # fmt: skip
MESH_SUFFIXES = (".obj", ".gltf", ".glb", ".fbx")  # which Blender's own importers read
