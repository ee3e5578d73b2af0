"""Guess how far each joint can turn, from the rig's shape and what its animation shows.

Names differ from rig to rig, but a limb is always a long chain with a hinge near its middle.
"""

import numpy as np
from scipy.spatial.transform import Rotation

from ..geometry.vectors import unit
from ..kinematics.skinning import rotations_of
from ..shot import Animation, Array
from .rig import Rig

SHORTEST_LIMB = 0.25  # of the body's size
# Where a limb's joints are, as shares of its length: from its root, or for the ball from the hinge.
HINGE_AT, BALL_BEFORE, WRIST_AT = 0.48, 0.36, 0.8
# To either side, rad: two swings and the twist.
STIFF, BALL, WRIST = (0.2, 0.2, 0.2), (1.0, 1.0, 0.5), (0.5, 0.5, 0.3)
HINGE, UNKNOWN_HINGE = (1.15, 0.04, 0.1), (0.6, 0.6, 0.1)
HIP, HIP_EXTENSION = (1.1, 0.7, 0.6), 0.1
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


def limb_joints(rig: Rig, centres: Array, size: float) -> list[tuple[int, int, int | None]]:
    """Each limb's ball, hinge and wrist, as links."""
    found = []
    for chain in chains_of(rig.parents):
        stops = np.r_[rig.joints[chain], [2 * centres[chain[-1]] - rig.joints[chain[-1]]]]
        along = np.cumsum(np.r_[0, np.linalg.norm(np.diff(stops, axis=0), axis=1)])
        if len(chain) > 1 and along[-1] > SHORTEST_LIMB * size:
            along = along[:-1] / along[-1]
            hinge = 1 + np.abs(along[1:] - HINGE_AT).argmin()
            ball = np.abs(along[hinge] - along[:hinge] - BALL_BEFORE).argmin()
            wrist = hinge + np.abs(along[hinge:] - WRIST_AT).argmin()
            found.append((chain[ball], chain[hinge], chain[wrist] if wrist > hinge else None))
    return found


def joint_ranges(rig: Rig, animation: Animation, centres: Array, size: float) -> dict[str, Array]:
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
    for ball, hinge, wrist in limb_joints(rig, centres, size):
        halves[ball], halves[hinge] = BALL, UNKNOWN_HINGE
        if wrist is not None:
            halves[wrist] = WRIST
            lengthwise[hinge] = unit(rig.joints[wrist] - rig.joints[hinge])
        at_rest = np.cross(unit(rig.joints[hinge] - rig.joints[ball]), lengthwise[hinge])
        posed = middles[hinge] - lengthwise[hinge] * (middles[hinge] @ lengthwise[hinge])
        if np.linalg.norm(at_rest + posed) > CLEAR_BEND:
            across[hinge], halves[hinge] = unit(at_rest + posed), HINGE
            middles[hinge] = across[hinge] * (HINGE[0] - at_rest @ across[hinge])
            if rig.parents[ball] == 0:  # a hip, which folds the other way from its knee
                across[ball] = unit(
                    across[hinge] - lengthwise[ball] * (across[hinge] @ lengthwise[ball])
                )
                middles[ball], halves[ball] = (HIP_EXTENSION - HIP[0]) * across[ball], HIP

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
