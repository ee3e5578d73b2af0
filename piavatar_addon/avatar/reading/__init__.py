"""From the scene to a shot for the engine."""
