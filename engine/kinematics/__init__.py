"""The animation as a guide: time, skinning, and the arcs between frames."""
