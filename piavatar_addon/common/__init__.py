"""Plain Blender data, read and written: meshes, F-curves, nodes, settings. It knows no bake."""
