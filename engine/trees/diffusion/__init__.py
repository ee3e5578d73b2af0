"""The spectrum diffusion model as it ships: numpy and scipy."""
