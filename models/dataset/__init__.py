"""Procedural trees, moved on their true skeleton and then scanned. Only numpy and scipy."""
