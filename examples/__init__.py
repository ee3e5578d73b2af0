"""Scenes that build themselves, for the demo and the tests."""
