"""Tree wind on the Blender side: importing scans, baking, playing and dragging."""
