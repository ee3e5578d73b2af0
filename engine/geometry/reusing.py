"""Set a shot up again with another mass or stiffness, and reuse what follows from its shapes."""

import hashlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import fields, is_dataclass
from functools import wraps
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])


class Reuse:
    """While it is in use, on any thread, it keeps and gives back what marked functions return.

    It is for one shot at one quality.
    """

    current: ClassVar["Reuse | None"] = None

    def __init__(self) -> None:
        self.results: dict[Hashable, Any] = {}

    @contextmanager
    def use(self) -> Iterator[None]:
        Reuse.current = self
        try:
            yield
        finally:
            Reuse.current = None


def fingerprint(value: Any) -> Hashable:
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype, hashlib.sha256(value.tobytes()).digest()
    if is_dataclass(value):
        return fingerprint([getattr(value, field.name) for field in fields(value)])
    return tuple(map(fingerprint, value)) if isinstance(value, list | tuple) else repr(value)


def kept_by(function: Function, key_of: Callable[..., Hashable]) -> Function:
    @wraps(function)
    def reusing(*arguments: Any, **options: Any) -> Any:
        if not (reuse := Reuse.current):
            return function(*arguments, **options)
        if (key := (function, key_of(*arguments, **options))) not in reuse.results:
            reuse.results[key] = function(*arguments, **options)
        return deepcopy(reuse.results[key])  # since callers add to it

    return cast(Function, reusing)


def reusable(function: Function) -> Function:
    """Marks one that changes nothing, and takes only numbers, arrays and dataclasses of those."""
    return kept_by(function, lambda *given, **named: fingerprint([given, list(named.items())]))


def reusable_by_body(function: Function) -> Function:
    """Marks one of a body and its `starts`, whose tables depend on no mass or stiffness."""
    return kept_by(function, lambda _, starts: starts["bodies"])
