"""Guess how far each joint can turn, from the rig's shape and what its animation shows.

Names differ from rig to rig, but a limb is always a long chain with a hinge near its middle.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from ..geometry.single_vectors import swing
from ..geometry.vectors import unit
from ..kinematics.skinning import rotations_of
from ..shot import Animation, Array
from .physique import Limb, Physique, joints_along
from .rig import Rig

SHORTEST_LIMB = 0.25  # of the body's size
# To either side, rad: two swings and the twist.
STIFF, BALL, WRIST = (0.2, 0.2, 0.2), (1.0, 1.0, 0.5), (0.5, 0.5, 0.3)
HINGE, UNKNOWN_HINGE = (1.15, 0.04, 0.1), (0.6, 0.6, 0.1)
HIP, HIP_EXTENSION = (1.1, 0.7, 0.6), 0.1
# For a character with legs, whose parts are known. The fold comes first, and then the spread.
ELBOW, SHOULDER, ANKLE = (1.2, 0.08, 0.3), (1.5, 1.4, 1.1), (0.6, 0.3, 0.3)
HAUNCH, HOCK = (1.0, 0.45, 0.3), (0.9, 0.15, 0.15)  # of a beast
BACK, BACK_MIDDLE, NECK = (0.7, 0.55, 0.6), 0.25, (0.6, 0.5, 0.8)  # shared between their links
SHOULDER_MIDDLE = (0.35, 0.8, -0.5)  # the arm's way: forward, outward and up
SWIVEL = (3.0, 3.0, 3.0)  # of a limp hand with a sword in it, which would else prop him up
LOOSE = (0.9, 0.9, 0.4)
CLEAR_BEND = 0.04  # rad; less does not show which way a hinge folds
MOST_POSES = 500


def chains_of(parents: Array) -> list[list[int]]:
    """From each tip back to the last fork, innermost first."""
    children = np.bincount(parents[1:], minlength=len(parents))
    chains = [[int(tip)] for tip in np.nonzero(children == 0)[0] if tip]
    for chain in chains:
        while parents[chain[0]] > 0 and children[parents[chain[0]]] == 1:
            chain.insert(0, parents[chain[0]])
    return chains


def limb_joints(rig: Rig, centres: Array, size: float) -> list[tuple[int, int, int]]:
    """Each limb's ball, hinge and wrist, as links."""
    found = []
    for chain in chains_of(rig.parents):
        stops = np.r_[rig.joints[chain], [2 * centres[chain[-1]] - rig.joints[chain[-1]]]]
        length = np.linalg.norm(np.diff(stops, axis=0), axis=1).sum()
        if len(chain) > 1 and length > SHORTEST_LIMB * size:
            found.append(joints_along(chain, stops))
    return found


@dataclass
class Boxes:
    """Each link's range. All are (links, 3), and in reference axes."""

    middles: Array  # rotation vectors
    across: Array  # the first axis, which a hinge folds about
    lengthwise: Array  # the third
    halves: Array  # rad

    def put(self, link: int, across: Array, halves: ArrayLike, middle: Array) -> None:
        lengthwise = self.lengthwise[link]
        self.across[link] = unit(across - lengthwise * (across @ lengthwise))
        self.halves[link], self.middles[link] = halves, middle


def guess_limbs(boxes: Boxes, rig: Rig, centres: Array, size: float) -> None:
    """Any long chain is taken for one."""
    middles, lengthwise = boxes.middles, boxes.lengthwise
    for ball, hinge, wrist in limb_joints(rig, centres, size):
        boxes.halves[ball], boxes.halves[hinge] = BALL, UNKNOWN_HINGE
        if wrist != hinge:
            boxes.halves[wrist] = WRIST
            lengthwise[hinge] = unit(rig.joints[wrist] - rig.joints[hinge])
        at_rest = np.cross(unit(rig.joints[hinge] - rig.joints[ball]), lengthwise[hinge])
        posed = middles[hinge] - lengthwise[hinge] * (middles[hinge] @ lengthwise[hinge])
        if np.linalg.norm(at_rest + posed) > CLEAR_BEND:
            fold = unit(at_rest + posed)
            boxes.put(hinge, fold, HINGE, fold * (HINGE[0] - at_rest @ fold))
            if rig.parents[ball] == 0:  # a hip, which folds the other way from its knee
                boxes.put(ball, fold, HIP, (HIP_EXTENSION - HIP[0]) * fold)


def put_hinge(boxes: Boxes, joints: Array, limb: Limb, halves: ArrayLike) -> None:
    """From straight to fully folded."""
    upper = boxes.lengthwise[limb.ball] = unit(joints[limb.hinge] - joints[limb.ball])
    lower = boxes.lengthwise[limb.hinge] = unit(limb.end - joints[limb.hinge])
    at_rest = np.arctan2(np.cross(upper, lower) @ limb.fold, upper @ lower)
    boxes.put(limb.hinge, limb.fold, halves, limb.fold * (np.take(halves, 0) - at_rest))


def put_physique(boxes: Boxes, body: Physique) -> None:
    joints, left, still = body.rig.joints, body.axes[1], np.zeros(3)
    boxes.halves[body.hangs[:, body.tails].any(axis=1)] = WRIST
    shoulders = [body.hangs[limb.ball] for limb in (*body.arms, *body.legs)]
    neck = [link for link in body.spine if not any(above[link] for above in shoulders)]
    back = [link for link in body.spine if link not in neck]
    for links, halves, middle in ((back, BACK, BACK_MIDDLE * body.is_biped), (neck, NECK, 0.0)):
        for link in links:
            boxes.put(link, left, np.divide(halves, len(links)), left * middle / len(links))
    for leg in body.legs:
        if body.is_biped:
            put_hinge(boxes, joints, leg, HINGE)
            boxes.put(leg.ball, left, HIP, (2 * HIP_EXTENSION - HIP[0]) * left)
        else:
            for link in np.flatnonzero(body.hangs[:, leg.ball]).tolist():
                boxes.put(link, left, HOCK, still)
            put_hinge(boxes, joints, leg, HINGE)
            boxes.put(leg.ball, left, HAUNCH, still)
        if leg.has_wrist:
            boxes.put(leg.wrist, left, ANKLE if body.is_biped else HOCK, still)
    for arm in body.arms:
        put_hinge(boxes, joints, arm, ELBOW)
        way = unit(np.multiply(SHOULDER_MIDDLE, (1, arm.side, 1)) @ body.axes)
        boxes.put(arm.ball, arm.fold, SHOULDER, swing(boxes.lengthwise[arm.ball], way))
        if arm.has_wrist:
            boxes.put(arm.wrist, arm.fold, SWIVEL if body.holds_tool(arm) else BALL, still)


def joint_ranges(
    rig: Rig,
    animation: Animation,
    centres: Array,
    size: float,
    physique: Physique | None,
    is_loose: Array,
) -> dict[str, Array]:
    """The columns of `Link` that say so. A range always holds every pose of the animation."""
    count = len(rig.bones)
    axes = rotations_of(animation.matrices[:: len(animation.times) // MOST_POSES + 1, rig.bones])
    relative = axes[:, np.maximum(rig.parents, 0)].swapaxes(2, 3) @ axes
    turns = Rotation.from_matrix(relative.reshape(-1, 3, 3))
    quaternions = turns.as_quat().reshape(-1, count, 4).swapaxes(0, 1)
    means = np.linalg.eigh(quaternions.swapaxes(1, 2) @ quaternions)[1][..., -1]  # Markley's
    middles = Rotation.from_quat(means).as_rotvec()
    lengthwise = unit(centres - rig.joints)
    across = unit(np.cross(lengthwise, np.eye(3)[np.abs(lengthwise).argmin(axis=1)]))
    halves = np.tile(STIFF, (count, 1))
    boxes = Boxes(middles, across, lengthwise, halves)
    if physique:
        put_physique(boxes, physique)
    else:
        guess_limbs(boxes, rig, centres, size)
    halves[is_loose & ((halves == STIFF) | (halves == WRIST)).all(axis=1)] = LOOSE

    middle = Rotation.from_rotvec(middles)
    frames = np.stack([across, np.cross(lengthwise, across), lengthwise], axis=1)
    frames = frames @ middle.as_matrix().swapaxes(1, 2)
    away = (turns * middle.inv()[np.tile(np.arange(count), len(axes))]).as_rotvec()
    seen = away.reshape(-1, count, 3).swapaxes(0, 1) @ frames.swapaxes(1, 2)
    room = np.minimum(halves, STIFF) / 2
    return {
        "middle_turn": middle.as_quat(),
        "range_axes": frames,
        "range_low": np.minimum(-halves, seen.min(axis=1) - room),
        "range_high": np.maximum(halves, seen.max(axis=1) + room),
    }
