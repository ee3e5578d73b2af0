"""Fields of a PLY element by name, whatever their order, type and byte order."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ...errors import BakeError
from ...shot import Array
from .scan import HARMONIC_COUNTS


def names(rows: Array) -> dict[str, str]:
    """The fields that hold one number a row, by their names in lower case."""
    return {name.lower(): name for name in rows.dtype.names or () if rows.dtype[name].kind in "iuf"}


def columns(rows: Array, wanted: Sequence[str], dtype: DTypeLike = np.float32) -> Array:
    """(N, len(wanted))"""
    fields = names(rows)
    values = np.empty((len(rows), len(wanted)), dtype)
    for index, name in enumerate(wanted):
        if name not in fields:
            raise BakeError(f'it lacks the property "{name}"')
        values[:, index] = rows[fields[name]]
    return values


def numbered(rows: Array, prefix: str, count: int) -> Array:
    """(N, count) from the fields prefix_0, prefix_1 and so on."""
    return columns(rows, [f"{prefix}_{index}" for index in range(count)])


def harmonics(rows: Array) -> Array:
    """(N, K, 3). The file has all the red coefficients, then the green, then the blue."""
    count = sum(name.startswith("f_rest_") for name in names(rows))
    if count / 3 not in HARMONIC_COUNTS:
        raise BakeError(f"its {count} f_rest properties fit no colour degree from 0 to 4")
    return numbered(rows, "f_rest", count).reshape(len(rows), 3, count // 3).transpose(0, 2, 1)
