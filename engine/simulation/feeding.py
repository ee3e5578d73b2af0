"""Feed the animation to the solver, one frame at a time, so that memory does not grow with it."""

from dataclasses import dataclass

import numpy as np

from ..articulation.stages import knot_stage
from ..bodies.prepared import Prepared
from ..collision.tuning import FLOOR_ZONE
from ..geometry.vectors import box_corners
from ..kinematics.skinning import matrices_at
from ..runtime.arrays import Mirror
from ..shot import FIRM_POSE, KNOTS_PER_FRAME, Array
from .assembly import Assembly
from .field_feeding import FieldFeeder
from .holds import hold_at, motions_at
from .residuals import Residuals
from .tying import Tier

CUT_SPEED, CUT_RATIO = 30.0, 10.0  # m/s; times the moves before and after


@dataclass
class Sweep:
    """A box around each link, and how the animation moves it in one frame."""

    corners: Array  # (links, 8, 3) at the start, m
    path: Array  # (2, links, 3) the lowest and the highest that any of those gets, m
    travels: Array  # (links,) at the frame's greatest speed, m
    slack: Array  # (links,) how far the surface may lie outside the box, m


def leading_bones(prepared: Prepared) -> Array:
    """Those that carry a box: each link's, or all that a collider's vertices mostly follow."""
    return np.unique(prepared.skin.bones[:, 0]) if prepared.is_kinematic else prepared.rig.bones


def link_corners(prepared: Prepared) -> Array:
    """(links, 4, 8) homogeneous, in reference space. For a collider, each bone has a box."""
    skin = (prepared.has_flesh and prepared.sample_skin) or prepared.skin
    if prepared.is_kinematic:
        lows = np.full((len(prepared.animation.parents), 3), np.inf)
        highs = -lows
        np.minimum.at(lows, skin.bones[:, 0], skin.positions)
        np.maximum.at(highs, skin.bones[:, 0], skin.positions)
        bones = leading_bones(prepared)
        points = np.where(
            np.indices((2, 2, 2)).reshape(3, 8), highs[bones, :, None], lows[bones, :, None]
        )
        return np.concatenate([points, np.ones((len(bones), 1, 8))], axis=1)
    links = prepared.rig.bone_links[skin.bones[:, 0]]
    corners = np.ones((len(prepared.rig.bones), 4, 8))
    for link, joint in enumerate(prepared.rig.joints):
        corners[link, :3] = box_corners(np.r_[skin.positions[links == link], [joint]]).T
    return corners


def strengths_at(prepared: Prepared, frame: int) -> Array:
    """(2, links) of the pose, at that frame and the next."""
    given = np.asarray(prepared.body.pose_strength)
    if given.ndim < 2:
        given = given.reshape(-1, 1)
    ends = given.take([frame, frame + 1], axis=0, mode="clip")
    return ends.take(prepared.rig.bones, axis=1, mode="clip").clip(0, 1)


def is_present(prepared: Prepared, frame: int) -> bool:
    presence = prepared.body.presence
    return presence is None or bool(presence.take(frame, mode="clip"))


class Feeder:
    def __init__(self, assembly: Assembly) -> None:
        self.up, self.fps, self.prepared = assembly.up, assembly.shot.fps, assembly.prepared
        guide, targets = (
            assembly.guide,
            {
                "strengths": assembly.skeletons.strengths,
                "jiggles": assembly.flesh.jiggles,
                "floor_levels": assembly.collision.floor_levels,
            },
        )
        targets |= {name: getattr(guide, name) for name in ("knots", "absent", "cuts", "bulges")}
        self._mirrors = {name: Mirror(array) for name, array in targets.items()}
        self._fed = {name: mirror.values for name, mirror in self._mirrors.items()}
        self._find_rotations = assembly.program([knot_stage(assembly.arrays)])
        self._boxes = {each: (leading_bones(each), link_corners(each)) for each in self.prepared}
        shaped = (each for each in self.prepared if each.animation.frames is not None)
        self._residuals = {each: Residuals(assembly, each) for each in shaped}
        links = assembly.arrays.counts["links"]
        self._of_bones = Sweep(
            np.zeros((links, 8, 3)), np.zeros((2, links, 3)), *np.zeros((2, links))
        )
        self._loaded: dict[Prepared, Array] = {}  # matrices
        self._tier = Tier(assembly)
        self._fields = FieldFeeder(assembly) if assembly.shot.fields else None

    def load(self, frame: int) -> Sweep:
        """Load the motion from `frame` to the next."""
        for prepared in self.prepared:
            matrices = prepared.animation.matrices
            if len(matrices) > 1 or self._loaded.get(prepared) is not matrices:
                self._load_bones(prepared, frame, self._of_bones)
                self._loaded[prepared] = matrices
            self._load_settings(prepared, frame)
        for mirror in self._mirrors.values():
            mirror.send()
        self._find_rotations()
        self._tier.load(frame, self._fed["strengths"].min(axis=0))
        sweep = Sweep(*(each.copy() for each in vars(self._of_bones).values()))
        for prepared in self.prepared:
            links = prepared.rows["links"]
            if prepared in self._residuals:
                change, sweep.slack[links] = self._residuals[prepared].load(frame)
                sweep.travels[links] += change
            if prepared.body.holds:
                sweep.travels[links] = self._carried_travel(prepared, frame)
            if self._fed["cuts"][prepared.index]:
                sweep.travels[links] = 0
        if self._fields:
            room = self._fields.load(frame)
            sweep.travels, sweep.slack = sweep.travels + room, sweep.slack + room
        return sweep

    def _load_bones(self, prepared: Prepared, frame: int, sweep: Sweep) -> None:
        fed, links, knots = self._fed, prepared.rows["links"], KNOTS_PER_FRAME + 1
        matrices = matrices_at(prepared.animation, frame + np.linspace(0, 1, knots))
        fed["knots"][:, prepared.rows["bones"]] = matrices
        path = self._box_corners(prepared, matrices[:: KNOTS_PER_FRAME // 8])
        steps = np.linalg.norm(np.diff(path, axis=0), axis=2)
        corners, travels = path[0].swapaxes(1, 2), steps.max(axis=(0, 2)) * len(steps)
        lows, highs = path.min(axis=(0, 3)), path.max(axis=(0, 3))
        if len(corners) > len(prepared.rig.bones):
            lows, highs = lows.min(axis=0), highs.max(axis=0)
            corners, travels = box_corners(corners.reshape(-1, 3)), travels.max()
        sweep.corners[links], sweep.travels[links] = corners, travels
        sweep.path[0, links], sweep.path[1, links] = lows, highs
        fed["floor_levels"][prepared.index] = (self.up @ path).min() + FLOOR_ZONE * prepared.size

    def _load_settings(self, prepared: Prepared, frame: int) -> None:
        fed, body, index = self._fed, prepared.body, prepared.index
        if prepared.is_driven:
            for name, keys in (("jiggles", body.jiggle), ("bulges", body.bulge)):
                fed[name][:, index] = np.take(keys, [frame, frame + 1], mode="clip").clip(0, 1)
        strengths = strengths_at(prepared, frame) if frame >= 0 else 1
        fed["strengths"][:, prepared.rows["links"]] = strengths
        fed["absent"][index] = not is_present(prepared, frame)
        fed["cuts"][index] = self._is_cut(prepared, frame)

    def _box_corners(self, prepared: Prepared, matrices: Array) -> Array:
        """(T, boxes, 3, 8) m, for the bones' (T, B, 3, 4) matrices."""
        bones, corners = self._boxes[prepared]
        return matrices[:, bones] @ corners

    def _carried_travel(self, prepared: Prepared, frame: int) -> float:
        """At the frame's greatest speed, m."""
        if not (hold := hold_at(prepared.body, frame)):
            return 0.0
        path = self._box_corners(prepared, motions_at(hold, frame + np.linspace(0, 1, 9))[:, None])
        return float(np.linalg.norm(np.diff(path, axis=0), axis=2).max() * (len(path) - 1))

    def is_after_cut(self, frame: int) -> bool:
        """Whether any body has just teleported or appeared."""
        present = (each for each in self.prepared if is_present(each, frame))
        return any(self._is_cut(each, frame - 1) for each in present)

    def _is_cut(self, prepared: Prepared, frame: int) -> bool:
        """Whether it is absent, or teleports: far, and far further than in the frames around."""
        if frame >= 0 and not is_present(prepared, frame):
            return True
        if hold := hold_at(prepared.body, frame):
            poses = motions_at(hold, frame + np.arange(-1, 3))[:, None]
        elif frame < 0 or prepared.body.animation is None:
            return False
        else:
            poses = matrices_at(prepared.animation, frame + np.arange(-1, 3))
        moves = np.diff(self._box_corners(prepared, poses), axis=0)
        before, now, after = np.linalg.norm(moves, axis=2).max(axis=(1, 2))
        is_far = now > max(prepared.size, CUT_SPEED / self.fps, CUT_RATIO * max(before, after))
        return bool(is_far and strengths_at(prepared, frame)[:, 0].min() >= FIRM_POSE)
