"""Change the scene while it is read, and put it back afterward."""

from contextlib import ExitStack
from typing import Any

import bpy

from .fcurves import drive, drivers_on, is_animated, keys_on


class Changes(ExitStack):
    """Closing it undoes them, the last first. The artist's actions are never touched."""

    def set(self, item: Any, name: str, value: Any) -> None:
        """Whatever its keys or its driver say."""
        if drivers := drivers_on(item, name):
            for curve in drivers:
                self.assign(curve, "mute", True)
        elif keys_on(item, name):
            self._drive(item, name, str(float(value)))
        self.assign(item, name, value)

    def match(self, item: Any, name: str, source: str) -> None:
        """Have a setting equal another of the same item, at every frame."""
        if not is_animated(item, source):
            self.set(item, name, getattr(item, source))
        elif not drivers_on(item, name):
            self._drive(item, name, "source", source=(item, source))

    def assign(self, item: Any, name: str, value: Any) -> None:
        """For what takes no keys."""
        if (before := getattr(item, name)) != value:
            setattr(item, name, value)
            self.callback(setattr, item, name, before)

    def _drive(self, item: Any, name: str, expression: str, **sources: tuple[Any, str]) -> None:
        """Drivers are evaluated after keys, and so overrule them."""
        owner: bpy.types.ID = item.id_data
        self.callback(setattr, item, name, getattr(item, name))
        path = drive(item, name, expression, **sources).data_path
        self.callback(owner.driver_remove, path)
