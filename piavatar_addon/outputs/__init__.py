"""Results as native Blender data, which plays and renders with the add-on absent."""
