"""The solver: one module for each stage of a substep. docs/architecture.md has the method.

A function that is not inlined copies the whole model and state at each call. So long ones that run
often are marked `inline=True`.
"""

import warp as wp

# Set before any kernel is declared: adjoints would triple the time to compile.
wp.config.enable_backward = False
