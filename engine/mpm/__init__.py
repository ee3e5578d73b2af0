"""The solver: one module for each stage of a substep. docs/architecture.md has the method."""

import warp as wp

# Set before any kernel is declared: adjoints would triple the time to compile.
wp.config.enable_backward = False
