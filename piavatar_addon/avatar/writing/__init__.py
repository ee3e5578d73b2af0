"""From the engine's result to bakes on the scene's objects."""
