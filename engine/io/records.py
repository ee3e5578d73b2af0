"""Nested dataclasses as JSON, with their arrays kept apart. Nothing is ever unpickled."""

import io
import json
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from ..shot import Array


def encode(record: Any, put: Callable[[Array], str]) -> str:
    """`put` stores an array and returns its name."""

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            members = {field.name: getattr(value, field.name) for field in fields(value)}
            return {"record": type(value).__name__, **members}
        return value.item() if isinstance(value, np.generic) else {"array": put(value)}

    return json.dumps(record, default=plain)


def decode(text: str, get: Callable[[str], Array], classes: Iterable[type]) -> Any:
    by_name = {kind.__name__: kind for kind in classes}

    def typed(members: dict[str, Any]) -> Any:
        if "array" in members:
            return get(members["array"])
        return by_name[members.pop("record")](**members)

    return json.loads(text, object_hook=typed)


def pack(record: Any) -> bytes:
    """As one .npz file."""
    arrays: dict[str, Any] = {}

    def put(array: Array) -> str:
        arrays[name := f"array{len(arrays)}"] = array
        return name

    text, file = encode(record, put), io.BytesIO()
    np.savez(file, json=np.array(text), **arrays)
    return file.getvalue()


def unpack(data: bytes, classes: Iterable[type]) -> Any:
    with np.load(io.BytesIO(data)) as arrays:
        return decode(str(arrays["json"]), arrays.__getitem__, classes)
