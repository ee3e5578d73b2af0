"""A whole shot: the substep, the time step, recording and resuming."""
