"""The impulse solvers. They reach bodies only through `bodies.response` and `bodies.rigid`."""
