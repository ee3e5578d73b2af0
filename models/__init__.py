"""Learned and statistical models. Nothing here imports bpy."""
