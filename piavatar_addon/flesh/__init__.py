"""An avatar's materials and pose, and what is bound to it."""

FOLLOW = "PIAvatar Follow"  # the modifier that binds splats or a garment to an avatar
SURFACE = "Surface"  # the label of its nodes that read the avatar's meshes
