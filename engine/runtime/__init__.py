"""What runs the kernels: devices, threads, captured graphs, and the worker process."""
