"""Live: the solver of a bake, fed one frame at a time while the artist works."""
