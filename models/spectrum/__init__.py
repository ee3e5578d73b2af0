"""The spectrum diffusion model as it ships: numpy, scipy and onnxruntime."""
