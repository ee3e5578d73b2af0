"""Skeletons: links, joints, their limits and their drives."""
