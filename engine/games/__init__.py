"""A baked motion in the forms that game engines play. It knows nothing of what made it."""
