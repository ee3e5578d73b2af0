"""Whole tasks as generators of short steps, their worker, and what is shown while they run."""
