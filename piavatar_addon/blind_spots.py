"""Warn where a body will not be shown at the place where it is simulated."""

from collections.abc import Iterator

from .cast import Actor
from .sources import with_sources


def blind_spots(cast: list[Actor]) -> Iterator[str]:
    props = {actor.owner for actor in cast if actor.role == "PROP" and not actor.has_flesh}
    for actor in cast:
        name = actor.owner.name
        sources = with_sources([actor.owner, *actor.meshes]) if actor.role != "PROP" else []
        if prop := next((obj for obj in sources if obj in props), None):
            yield f"'{name}' follows the prop '{prop.name}', but is baked as if that stood still"
        if actor.is_only_a_source and actor.role != "COLLIDER":
            yield f"'{name}' is baked where it is, not where its instances are: make those real"
