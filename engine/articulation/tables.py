"""Set a body's skeleton up."""

from typing import Any

import numpy as np

from ..geometry.mass_properties import MassProperties, Moments
from ..kinematics.clock import LONG_AGO
from ..runtime.arrays import Starts, Tables, table
from ..shot import Body
from .arrays import DRIVEN, FREE, IDENTITY_TURN, KEYED, Link, LinkState, Skeleton, Status
from .loose import loose_links, loose_tuning
from .rig import Rig, depths_of
from .tuning import LEAST_DRIVE_RADIUS, LEAST_SLACK


def skeleton_tables(rig: Rig, size: float, starts: Starts) -> Tables:
    """One that only its keys move, and that has no mass."""
    count, first = len(rig.bones), starts["links"]
    depths, order = depths_of(rig.parents), np.arange(count)
    children, level = (
        first + np.c_[np.searchsorted(keys, own), np.searchsorted(keys, own, "right")]
        for keys, own in ((rig.parents, order), (depths, depths))
    )
    links = table(
        Link,
        count,
        body=starts["skeletons"],
        parent=np.where(rig.parents < 0, -1, rig.parents + first),
        children=children,
        level=level,
        bone=rig.bones + starts["bones"],
        joint=rig.joints,
        centre=rig.joints,
    )
    ranges = {"first_link": first, "end_link": first + count}
    return {
        "skeletons": table(Skeleton, 1, motion=KEYED, size=size, stays_upright=True, **ranges),
        "statuses": table(Status, 1),
        "links": links,
        "link_states": table(LinkState, count, turn=IDENTITY_TURN, planted=LONG_AGO),
        "bones": rig.bone_links + first,
    }


def set_free(tables: Tables, mass: float, shape: MassProperties, velocity: Any) -> None:
    """A skeleton of one link, with that mass, kg, and velocity, m/s."""
    links = tables["links"]
    tables["skeletons"]["motion"], links["mass"], links["principal_axes"] = FREE, mass, shape.axes
    links["inertia"] = mass * shape.axes.T * shape.moments @ shape.axes
    tables["link_states"]["momentum"] = links["mass"] * velocity


def add_drives(tables: Tables, body: Body, rig: Rig, size: float, moments: Moments) -> None:
    """And the masses that they move."""
    skeleton, links, (masses, centres, spreads) = tables["skeletons"], tables["links"], moments
    skeleton["motion"], skeleton["drive_frequency"] = DRIVEN, body.pose_pull
    hangs, is_loose = rig.hangs_from(), loose_links(body, rig.bones)
    skeleton["can_ragdoll"] = body.can_go_limp or is_loose.any()
    skeleton["stays_upright"] = body.stays_upright
    traces = np.trace(spreads, axis1=1, axis2=2)
    links["mass"], links["centre"] = masses, centres
    links["inertia"] = traces[:, None, None] * np.eye(3) - spreads
    distances = np.linalg.norm(centres[:, None] - rig.joints, axis=2)
    hanging = (hangs * (masses[:, None] * distances**2 + traces[:, None])).sum(axis=0)
    least = masses.sum() * (LEAST_DRIVE_RADIUS * size) ** 2
    links["drive_inertia"] = hanging + least
    links["hanging_inertia"] = hanging + LEAST_SLACK * least * ~is_loose
    links["loose_frequency"], counts = loose_tuning(hangs, rig.joints, centres, is_loose)
    links["loose_inertia"] = counts * hanging
