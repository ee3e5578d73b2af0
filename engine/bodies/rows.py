"""Host arrays in the layout of the solver's structs."""

from collections import Counter
from typing import Any

import numpy as np

from ..shot import Array

Starts = Counter[str]  # how many rows each table already has
Tables = dict[str, Array]  # rows, by the name of their array in `Model`


def table(struct: Any, count: int, **columns: Any) -> Array:
    rows = np.zeros(count, struct.numpy_dtype())
    for name, column in columns.items():
        rows[name] = column
    return rows


def array_fields(struct: Any) -> dict[str, Any]:
    """The array types of a Warp struct's fields, by name."""
    return {name: field.type for name, field in struct.vars.items() if hasattr(field.type, "ndim")}
