"""Tell a rig's legs, arms and spine from the shape of its rest pose, whatever its bones are called.

Legs are the limbs that reach the ground, and they come in pairs.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.single_vectors import at_most
from ..geometry.vectors import unit
from ..shot import Array
from .rig import Rig

# Of the rest pose's height
GROUNDED = 0.05  # a part that comes this near the lowest point stands on it
SOLE = 0.015
FOOT = 0.1  # a fork that is lower parts toes, and not legs
MIDLINE = 0.06  # what lies further to one side is no part of the trunk
HEAVIEST_LEG = 0.3  # of the body's mass
UNLIKE = 0.6  # the logarithm of the ratio of two masses that make no pair
ANKLE, HIP = 0.3, 0.88  # of the height of a leg's highest joint: the highest and the lowest
UPRIGHT_LEG = 0.4  # the least sine of a leg's slope
# Where a limb's joints are, as shares of its length: from its root, or for the ball from the hinge.
HINGE_AT, BALL_BEFORE, WRIST_AT = 0.48, 0.36, 0.8
LONGEST_HAND = 1.6  # of the arm's longest bone, with its forearm; the rest is what it holds
CLEAR_FOLD = 0.15  # rad; a hinge that is bent less may just be overstretched
WAYS = unit(np.array([way for way in itertools.product((-1, 0, 1), repeat=3) if any(way)]))


@dataclass(eq=False)
class Limb:
    """Its joints are named by the links that they begin."""

    ball: int
    hinge: int
    wrist: int  # or ankle; the hinge's own link if it has none
    end: Array  # (3,) the wrist, or else the limb's tip, reference, m
    fold: Array  # (3,) the axis about which its hinge bends further, reference
    side: int  # 1 on the left, and -1 on the right
    lengths: Array  # (2,) above and below the hinge, m

    @property
    def has_wrist(self) -> bool:
        return self.wrist != self.hinge


@dataclass
class Physique:
    rig: Rig
    hangs: Array  # (links, links) see `Rig.hangs_from`
    masses: Array  # (links,) kg
    centres: Array  # (links, 3) reference, m
    outlines: Array  # (links, 26, 3) the outermost points of each link's skin, reference, m
    axes: Array  # (3, 3) forward, left and up, as rows, reference
    legs: list[Limb]  # pair by pair from the front, and the left one first
    arms: list[Limb]  # only a biped has any
    spine: list[int]  # from the root's child to the head

    @property
    def is_biped(self) -> bool:
        return len(self.legs) == 2

    @property
    def ground(self) -> float:
        """The rest pose's lowest height, m."""
        return float((self.outlines @ self.axes[2]).min())

    @property
    def leg_length(self) -> float:
        """From the ground to the hips, m."""
        hips = self.rig.joints[[leg.ball for leg in self.legs]]
        return float((hips @ self.axes[2]).mean() - self.ground)

    @cached_property
    def tails(self) -> list[int]:
        """The links that begin all that is no limb and no part of the trunk: ears and capes too."""
        is_known = np.isin(np.arange(len(self.masses)), [0, *self.spine])
        for limb in (*self.legs, *self.arms):
            is_known |= self.hangs[:, limb.ball] | self.hangs[limb.ball]
        return list(np.flatnonzero(~is_known & is_known[self.rig.parents]))

    def outline_from(self, link: int) -> Array:
        """(N, 3) of all that hangs from that joint."""
        return self.outlines[self.hangs[:, link]].reshape(-1, 3)

    def hand_axes(self, arm: Limb) -> Array:
        """(3, 3) rows: along its fingers, and out of its palm, which at rest faces down or in."""
        points, fingers = self.outline_from(arm.wrist), unit(self.centres[arm.wrist] - arm.end)
        points = points - points.mean(axis=0)
        across = np.linalg.svd(points - np.outer(points @ fingers, fingers))[2][0]
        palm = np.cross(across, fingers)
        palm *= np.copysign(1, palm @ (-self.axes[2] - arm.side * self.axes[1]))
        return np.array([fingers, palm, np.cross(fingers, palm)])

    def holds_tool(self, arm: Limb) -> bool:
        """Whether its hand is far too long to be bare."""
        reach = np.linalg.norm(self.outline_from(arm.wrist) - arm.end, axis=1).max()
        return bool(reach > arm.lengths.sum())

    def toe_corner(self, leg: Limb) -> tuple[int, int]:
        """The place in `outlines` of the front of its sole."""
        scores = self.outlines @ (self.axes[0] - 3 * self.axes[2])
        scores[~self.hangs[:, leg.wrist]] = -np.inf
        return divmod(int(scores.argmax()), len(WAYS))

    def toe_of(self, leg: Limb) -> Array:
        """(3,) reference, m."""
        return np.asarray(self.outlines[self.toe_corner(leg)])


def outlines_of(points: Array, links: Array, centres: Array) -> Array:
    outlines = np.repeat(centres[:, None], len(WAYS), axis=1)
    for link in np.unique(links):
        own = points[links == link]
        outlines[link] = own[(own @ WAYS.T).argmax(axis=0)]
    return outlines


def joints_along(chain: list[int], stops: Array) -> tuple[int, int, int]:
    """A limb's ball, hinge and wrist. `stops` are its joints and then its tip."""
    along = np.cumsum(np.r_[0, np.linalg.norm(np.diff(stops, axis=0), axis=1)])
    along = along[:-1] / along[-1]
    hinge = 1 + np.abs(along[1:] - HINGE_AT).argmin()
    ball = np.abs(along[hinge] - along[:hinge] - BALL_BEFORE).argmin()
    wrist = hinge + np.abs(along[hinge:] - WRIST_AT).argmin()
    return chain[ball], chain[hinge], chain[wrist]


class Survey:
    """Of a rest pose, with one guess at which way is up."""

    def __init__(self, body: Physique, up: Array, first_pose: Array) -> None:
        self.body, self.up, self.first_pose, self.parents = body, up, first_pose, body.rig.parents
        heights = body.outlines @ up
        self.ground, self.height = heights.min(), np.ptp(heights)
        self.lows = heights.min(axis=1) - self.ground
        self.levels = body.rig.joints @ up - self.ground
        self.hanging = body.masses @ body.hangs

    def heaviest_chain(self, start: int, allowed: Array) -> list[int]:
        chain = [start]
        while (children := allowed & (self.parents == chain[-1])).any():
            chain.append(int((self.hanging * children).argmax()))
        return chain

    def grounded_chains(self) -> list[list[int]]:
        """Each from where it leaves the trunk."""
        stands = (self.lows < GROUNDED * self.height) @ self.body.hangs
        is_fork = np.bincount(self.parents[1:], stands[1:], len(stands)) > 1
        is_trunk = is_fork & (self.levels > FOOT * self.height)
        is_trunk |= self.hanging > HEAVIEST_LEG * self.hanging[0]
        is_trunk = is_trunk @ self.body.hangs
        (roots,) = np.nonzero(stands & ~is_trunk & is_trunk[self.parents])
        return [self.heaviest_chain(int(root), stands) for root in roots]

    def leg_along(self, chain: list[int]) -> Limb | None:
        body, levels = self.body, self.levels[chain]
        hip = np.nonzero(levels >= HIP * levels.max())[0].max(initial=0)
        if len(chain) - hip < 2:
            return None
        below = range(hip + 2, len(chain))  # a hock serves, where there is no lower joint
        ankle = next((n for n in below if levels[n] < ANKLE * levels[hip]), max(below, default=0))
        points = body.outline_from(chain[-1])
        sole = points[points @ self.up < (points @ self.up).min() + SOLE * self.height].mean(axis=0)
        end = body.rig.joints[chain[ankle]] if ankle else sole
        between = chain[hip + 1 : ankle or None]
        ends = [body.rig.joints[chain[hip]], end]
        spans = np.linalg.norm(body.rig.joints[between, None] - ends, axis=2)
        knee = int(spans.min(axis=1).argmax())
        if levels[hip] < max(UPRIGHT_LEG * spans[knee].sum(), FOOT * self.height):
            return None
        wrist = chain[ankle] if ankle else between[knee]
        return Limb(chain[hip], between[knee], wrist, end, np.zeros(3), 0, spans[knee])

    def arm_along(self, chain: list[int]) -> Limb:
        joints, points = self.body.rig.joints, self.body.outlines[chain[-1]]
        tip = points[np.linalg.norm(points - joints[chain[-1]], axis=1).argmax()]
        longest = np.linalg.norm(np.diff(joints[chain], axis=0), axis=1).max()
        tip = joints[chain[-1]] + at_most(tip - joints[chain[-1]], LONGEST_HAND * longest)
        ball, hinge, wrist = joints_along(chain, np.r_[joints[chain], [tip]])
        end = joints[wrist] if wrist != hinge else tip
        lengths = np.linalg.norm([joints[ball], end] - joints[hinge], axis=1)
        return Limb(ball, hinge, wrist, end, np.zeros(3), 0, lengths)

    def paired(self, limbs: list[Limb]) -> list[tuple[Limb, Limb]]:
        """Those that are alike, and nearest to each other in the skeleton."""
        hangs, choices = self.body.hangs, []
        for one, other in itertools.combinations(limbs, 2):
            unlike = abs(np.log(self.hanging[one.ball] / self.hanging[other.ball]))
            unlike += 3 * abs(np.log(one.lengths.sum() / other.lengths.sum()))
            if unlike < UNLIKE:
                steps = (hangs[one.ball] ^ hangs[other.ball]).sum()
                choices.append((steps + 5 * unlike, one, other))
        pairs, taken = [], set[int]()
        for _, one, other in sorted(choices, key=lambda choice: choice[0]):
            if taken.isdisjoint(balls := (one.ball, other.ball)):
                pairs.append((one, other))
                taken.update(balls)
        return pairs

    def arms_among(self, chains: list[list[int]], left: Array) -> list[tuple[Limb, Limb]]:
        """The heaviest on each side, if they begin level. Their ends may hold different things."""
        joints = self.body.rig.joints - self.body.centres[0]
        chains = sorted(chains, key=lambda chain: -self.hanging[chain[0]])
        sides = [
            next((chain for chain in chains if len(chain) > 1 and joints[chain[1]] @ way > 0), [])
            for way in (left, -left)
        ]
        if not all(sides) or np.ptp(self.levels[[side[0] for side in sides]]) > FOOT * self.height:
            return []
        return [(self.arm_along(sides[0]), self.arm_along(sides[1]))]

    def bend_of(self, limb: Limb) -> Array:
        """(3,) the axis of its hinge's bend times the sine, at rest and in the first pose."""
        joints, pose = self.body.rig.joints, self.first_pose
        upper = unit(joints[limb.hinge] - joints[limb.ball])
        lower = unit(limb.end - joints[limb.hinge])
        return np.cross(upper, lower + pose[limb.ball].T @ pose[limb.hinge] @ lower)

    def facing(self, pairs: list[tuple[Limb, Limb]]) -> Array:
        """(3,) the way that toes point and knees bend, or the end of a beast that has its head."""
        body, joints = self.body, self.body.rig.joints
        places = np.array([[joints[leg.ball] + 0.05 * leg.end for leg in pair] for pair in pairs])
        widths = places[:, 0] - places[:, 1]
        way = unit(np.cross(np.sign(widths @ widths[0]) @ widths, self.up))
        legs = [leg for pair in pairs for leg in pair]
        if len(pairs) == 1:
            toes = sum(body.outline_from(leg.wrist).mean(axis=0) - leg.end for leg in legs)
            knees = sum(self.bend_of(leg) for leg in legs)
            vote = 20 * way @ toes / self.height + knees @ np.cross(self.up, way)
        else:
            hips, along = joints[[leg.ball for leg in legs]] @ way, body.centres @ way
            beyond = along - along.clip(hips.min(), hips.max())
            vote = beyond @ (body.masses * (body.centres @ self.up - self.ground) ** 4)
        return way if vote >= 0 else -way

    def finish(self, pairs: list[tuple[Limb, Limb]], left: Array, usual: Array) -> list[Limb]:
        """With their sides, and their folds: toward `usual`, unless they show otherwise."""
        joints, limbs = self.body.rig.joints, []
        for pair in pairs:
            for side, limb in zip((1, -1), sorted(pair, key=lambda l: -l.end @ left), strict=True):  # noqa: E741
                bend, lengthwise = self.bend_of(limb), unit(limb.end - joints[limb.ball])
                if np.linalg.norm(bend) < 2 * CLEAR_FOLD:
                    bend = np.cross(lengthwise, usual)
                limb.side, limb.fold = side, unit(bend - lengthwise * (bend @ lengthwise))
                limbs.append(limb)
        return limbs

    def find_limbs(self) -> bool:
        """Whether it has legs. If so, they and all the rest are given to the physique."""
        body = self.body
        found = map(self.leg_along, self.grounded_chains())
        if not (pairs := self.paired([leg for leg in found if leg])):
            return False
        forward = self.facing(pairs)
        left = np.cross(self.up, forward)
        pairs.sort(key=lambda pair: -pair[0].end @ forward)
        body.axes, body.legs = (
            np.array([forward, left, self.up]),
            self.finish(pairs, left, -forward),
        )
        for leg in body.legs:
            leg.fold = np.copysign(1, leg.fold @ left) * left
        is_free = ~body.hangs[:, [leg.ball for leg in body.legs]].any(axis=1)
        is_free &= ~body.hangs[[leg.ball for leg in body.legs]].any(axis=0) | self.is_central(left)
        is_trunk = is_free & self.is_central(left)
        headward = (body.centres - body.centres[0]) @ (self.up if body.is_biped else forward) > 0
        body.spine = self.heaviest_chain(0, is_trunk & headward)[1:]
        if body.is_biped:
            (roots,) = np.nonzero(is_free & ~is_trunk & np.isin(self.parents, [0, *body.spine]))
            chains = [self.heaviest_chain(int(root), is_free) for root in roots]
            body.arms = self.finish(self.arms_among(chains, left), left, forward)
        return True

    def is_central(self, left: Array) -> Array:
        """(links,) whether all that hangs from each lies about the body's midline."""
        middles = (self.body.masses * (self.body.centres @ left)) @ self.body.hangs / self.hanging
        return np.asarray(np.abs(middles - middles[0]) < MIDLINE * self.height)


def find_physique(
    rig: Rig, masses: Array, centres: Array, outlines: Array, first_pose: Array
) -> Physique | None:
    """None if it has no legs. `first_pose` is (links, 3, 3), from reference space to the world."""
    body = Physique(rig, rig.hangs_from(), masses, centres, outlines, np.eye(3), [], [], [])
    x, y, z = np.eye(3)
    # A rest pose that does not stand may be stood up by its root, or lie as its object is turned.
    for up in (z, first_pose[0].T @ z, y, -y, x, -x, -z):
        if Survey(body, up, first_pose).find_limbs():
            return body
    return None
