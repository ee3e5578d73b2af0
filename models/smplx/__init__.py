"""SMPL-X bodies and AMASS motions, from files that the user supplies."""
