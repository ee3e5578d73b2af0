"""Avatars, props and colliders: who is in a shot, their settings, and tools to dress and pose."""
