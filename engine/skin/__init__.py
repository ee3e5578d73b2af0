"""The rendered skin, which is finer than the grid: its volume, creases and imprints."""
