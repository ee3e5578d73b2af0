"""Whole captures: find the ground, what is built on it, and each plant."""
