"""What avatars and trees share: a bake's record, its native Blender data, and its removal."""
