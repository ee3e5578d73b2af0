"""Set a shot up again with another mass or stiffness, and reuse what follows from its shapes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Reuse:
    """Keeps what `reusable` functions return in its first use, and gives it back in later ones.

    Calls are matched by their order, so each use must set up the same bodies at the same quality.
    """

    def __init__(self) -> None:
        self._results: list[Any] = []
        self._calls = 0

    @contextmanager
    def use(self) -> Iterator[None]:
        self._calls = 0
        with in_use(self):
            yield

    def result(self, work: Callable[[], Result]) -> Result:
        if self._calls == len(self._results):
            with in_use(None):  # what it calls in turn will not be called again
                self._results.append(work())
        self._calls += 1
        return deepcopy(self._results[self._calls - 1])  # since callers add to them


CURRENT: ContextVar[Reuse | None] = ContextVar("reuse", default=None)


@contextmanager
def in_use(reuse: Reuse | None) -> Iterator[None]:
    token = CURRENT.set(reuse)
    try:
        yield
    finally:
        CURRENT.reset(token)


def reusable(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For one that changes nothing, and whose result depends on no body's mass or stiffness."""

    @wraps(function)
    def reusing(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        reuse = CURRENT.get()
        if reuse is None:
            return function(*arguments, **options)
        return reuse.result(lambda: function(*arguments, **options))

    return reusing
