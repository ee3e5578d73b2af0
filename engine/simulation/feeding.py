"""Feed the animation to the solver, one frame at a time, so that memory does not grow with it."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from ..bodies.prepared import Prepared
from ..collision.tuning import FLOOR_ZONE
from ..geometry.vectors import box_corners
from ..kinematics.skinning import matrices_at, rotations_of
from ..shot import FIRM_POSE, KNOTS_PER_FRAME, Array
from .assembly import Assembly

CUT_SPEED, CUT_RATIO = 30.0, 10.0  # m/s; times the moves before and after


@dataclass
class Sweep:
    """A box around each link, and how the animation moves it in one frame."""

    corners: Array  # (links, 8, 3) at the start, m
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
        guide, skeletons = assembly.guide, assembly.skeletons
        self._targets = {
            **{name: getattr(guide, name) for name in ("knots", "absent", "cuts", "bulges")},
            "rotations": skeletons.knot_rotations,
            "strengths": skeletons.strengths,
            "jiggles": assembly.flesh.jiggles,
            "samples": assembly.bodies.residuals,
            "vertices": assembly.skins.residuals,
            "floor_levels": assembly.collision.floor_levels,
        }
        # Copies on the host, since reading them back would make a GPU wait
        self._fed = {name: array.numpy().copy() for name, array in self._targets.items()}
        self._boxes = {each: (leading_bones(each), link_corners(each)) for each in self.prepared}
        self._residuals: dict[Prepared, tuple[int, Array, Array]] = {}

    def load(self, frame: int) -> Sweep:
        """Load the motion from `frame` to the next."""
        links = self._fed["strengths"].shape[1]
        sweep = Sweep(np.zeros((links, 8, 3)), np.zeros(links), np.zeros(links))
        for prepared in self.prepared:
            self._load_bones(prepared, frame, sweep)
            if prepared.animation.frames is not None:
                self._load_residuals(prepared, frame, sweep)
            self._load_settings(prepared, frame)
            if self._fed["cuts"][prepared.index]:
                sweep.travels[prepared.rows["links"]] = 0
        for name, array in self._targets.items():
            array.assign(self._fed[name])
        return sweep

    def _load_bones(self, prepared: Prepared, frame: int, sweep: Sweep) -> None:
        fed, links, knots = self._fed, prepared.rows["links"], KNOTS_PER_FRAME + 1
        matrices = matrices_at(prepared.animation, frame + np.linspace(0, 1, knots))
        fed["knots"][:, prepared.rows["bones"]] = matrices
        axes = rotations_of(matrices[:, prepared.rig.bones]).reshape(-1, 3, 3)
        fed["rotations"][:, links] = Rotation.from_matrix(axes).as_quat().reshape(knots, -1, 4)
        path = self._box_corners(prepared, matrices[:: KNOTS_PER_FRAME // 8])
        steps = np.linalg.norm(np.diff(path, axis=0), axis=2)
        corners, travels = path[0].swapaxes(1, 2), steps.max(axis=(0, 2)) * len(steps)
        if len(corners) > len(prepared.rig.bones):
            corners, travels = box_corners(corners.reshape(-1, 3)), travels.max()
        sweep.corners[links], sweep.travels[links] = corners, travels
        fed["floor_levels"][prepared.index] = (self.up @ path).min() + FLOOR_ZONE * prepared.size

    def _load_residuals(self, prepared: Prepared, frame: int, sweep: Sweep) -> None:
        rows, samples = prepared.rows, self._fed["samples"][:, prepared.rows["samples"]]
        for end in range(2):
            samples[end], of_vertices = self._residuals_at(prepared, max(frame + end, 0))
            if prepared.has_flesh:
                self._fed["vertices"][end, rows["vertices"]] = of_vertices
        sweep.travels[rows["links"]] += np.linalg.norm(np.diff(samples, axis=0), axis=2).max()
        sweep.slack[rows["links"]] = np.abs(samples).max()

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

    def is_after_cut(self, frame: int) -> bool:
        """Whether any body has just teleported or appeared."""
        present = (each for each in self.prepared if is_present(each, frame))
        return any(self._is_cut(each, frame - 1) for each in present)

    def _is_cut(self, prepared: Prepared, frame: int) -> bool:
        """Whether it is absent, or teleports: far, and far further than in the frames around."""
        if frame >= 0 and not is_present(prepared, frame):
            return True
        if frame < 0 or prepared.body.animation is None:
            return False
        poses = matrices_at(prepared.animation, frame + np.arange(-1, 3))
        moves = np.diff(self._box_corners(prepared, poses), axis=0)
        before, now, after = np.linalg.norm(moves, axis=2).max(axis=(1, 2))
        is_far = now > max(prepared.size, CUT_SPEED / self.fps, CUT_RATIO * max(before, after))
        return bool(is_far and strengths_at(prepared, frame)[:, 0].min() >= FIRM_POSE)

    def _residuals_at(self, prepared: Prepared, frame: int) -> tuple[Array, Array]:
        """What skinning leaves unexplained of the samples and of the vertices, m."""
        if self._residuals.get(prepared, (-1,))[0] != frame:
            assert prepared.sampling and prepared.sample_skin
            mesh = prepared.animation.mesh_at(frame)
            matrices = matrices_at(prepared.animation, np.array([frame]))[0]
            of_samples = prepared.sampling.blend @ mesh - prepared.sample_skin.posed(matrices)
            self._residuals[prepared] = (frame, of_samples, mesh - prepared.skin.posed(matrices))
        return self._residuals[prepared][1:]
