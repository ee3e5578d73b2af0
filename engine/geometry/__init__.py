"""Meshes, point clouds and vectors, with no physics in them."""
