"""Guess the real size of what was modelled in other units."""

SMALLEST = 0.08  # m
TALLEST_TREE, LARGEST_CHARACTER = 120.0, 12.0  # m


def plausible_size(size: float, largest: float) -> float:
    """m. Any other is taken to be in decimetres, centimetres, millimetres or hectometres."""
    while size > largest:
        size /= 100 if size > 5 / 3 * largest else 10
    while 0 < size < SMALLEST:
        size *= 100
    return size
