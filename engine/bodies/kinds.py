"""Every kind of body, by the name that `Body.kind` gives it."""

from ..errors import BakeError
from ..shot import Body
from .avatar import Avatar
from .prepared import Prepared
from .props import RigidProp, SoftProp


class Collider(Prepared):
    is_kinematic = True


KINDS: dict[str, type[Prepared]] = {
    "AVATAR": Avatar,
    "SOFT": SoftProp,
    "RIGID": RigidProp,
    "COLLIDER": Collider,
}


def kind_of(body: Body) -> type[Prepared]:
    if body.kind not in KINDS:
        raise BakeError(
            f"'{body.name}' is of the kind {body.kind!r}, not one of {', '.join(KINDS)}"
        )
    return KINDS[body.kind]
