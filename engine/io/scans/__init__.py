"""Point clouds, scanned meshes and Gaussian splats, from their files to plain arrays."""

SUFFIXES = (".ply", ".las", ".laz", ".txt", ".xyz", ".csv", ".pts", ".asc", ".splat", ".spz")
