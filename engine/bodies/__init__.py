"""From a shot's meshes and bones to the solver's particles, parts and samples."""
