"""Feed the animation to the solver, one frame at a time, so that memory does not grow with it."""

from dataclasses import dataclass

import numpy as np
import warp as wp
from scipy.spatial.transform import Rotation

from ..geometry.vectors import box_corners
from ..mpm.state import Affine, Guide
from ..shot import FIRM_POSE, KNOTS_PER_FRAME, Array
from .members import Assembly, Member
from .prepared import Prepared
from .skinning import matrices_at, rotations_of

CUT_SPEED, CUT_RATIO = 30.0, 10.0  # m/s; times the moves before and after
FLOOR_ZONE = 0.15  # of an avatar's size above its lowest point: a stair is floor, a seat is not


@dataclass
class Sweep:
    """A box around each part, and how the animation moves it in one frame."""

    corners: Array  # (parts, 8, 3) at the start, m
    travels: Array  # (parts,) at the frame's greatest speed, m
    slack: Array  # (parts,) how far the surface may lie outside the box, m


def leading_bones(prepared: Prepared) -> Array:
    """Those that carry a box: each part's, or all that a collider's vertices mostly follow."""
    is_collider = prepared.body.kind == "COLLIDER"
    return np.unique(prepared.skin.bones[:, 0]) if is_collider else prepared.rig.bones


def part_corners(prepared: Prepared) -> Array:
    """(parts, 4, 8) homogeneous, in reference space. For a collider, each bone has a box."""
    skin = (prepared.solid and prepared.sample_skin) or prepared.skin
    if prepared.body.kind == "COLLIDER":
        lows = np.full((len(prepared.animation.parents), 3), np.inf)
        highs = -lows
        np.minimum.at(lows, skin.bones[:, 0], skin.positions)
        np.maximum.at(highs, skin.bones[:, 0], skin.positions)
        bones = leading_bones(prepared)
        points = np.where(
            np.indices((2, 2, 2)).reshape(3, 8), highs[bones, :, None], lows[bones, :, None]
        )
        return np.concatenate([points, np.ones((len(bones), 1, 8))], axis=1)
    parts = prepared.rig.bone_parts[skin.bones[:, 0]]
    corners = np.ones((len(prepared.rig.bones), 4, 8))
    for part, joint in enumerate(prepared.rig.joints):
        corners[part, :3] = box_corners(np.r_[skin.positions[parts == part], [joint]]).T
    return corners


def strengths_at(prepared: Prepared, frame: int) -> Array:
    """(2, parts) of the pose, at that frame and the next."""
    given = np.asarray(prepared.body.pose_strength)
    if given.ndim < 2:
        given = given.reshape(-1, 1)
    ends = given.take([frame, frame + 1], axis=0, mode="clip")
    return ends.take(prepared.rig.bones, axis=1, mode="clip").clip(0, 1)


def is_present(prepared: Prepared, frame: int) -> bool:
    presence = prepared.body.presence
    return presence is None or bool(presence.take(frame, mode="clip"))


class GuideFrames:
    def __init__(self, assembly: Assembly, fps: float, device: wp.Device) -> None:
        self.assembly, self.fps = assembly, fps
        model = assembly.model
        knots = KNOTS_PER_FRAME + 1
        self.guide = guide = Guide()
        guide.knots = wp.zeros((knots, len(model.bone_parts)), dtype=Affine, device=device)
        guide.knot_rotations = wp.zeros((knots, len(model.parts)), dtype=wp.quat, device=device)
        guide.sample_residuals = wp.zeros((2, len(model.samples)), dtype=wp.vec3, device=device)
        guide.vertex_residuals = wp.zeros((2, len(model.vertices)), dtype=wp.vec3, device=device)
        guide.floor_levels = wp.zeros(len(model.bodies), dtype=float, device=device)
        guide.cuts = wp.zeros(len(model.bodies), dtype=int, device=device)
        guide.strengths = wp.zeros((2, len(model.parts)), dtype=float, device=device)
        guide.jiggles = wp.zeros((2, len(model.bodies)), dtype=float, device=device)
        guide.bulges = wp.zeros_like(guide.jiggles)
        guide.bone_rotations = wp.zeros(len(model.bone_parts), dtype=wp.quat, device=device)
        for name, kind in (
            ("bones", Affine),
            ("bone_departures", Affine),
            ("bone_turns", wp.mat33),
        ):
            setattr(guide, name, wp.zeros((2, len(model.bone_parts)), dtype=kind, device=device))
        self._boxes = {
            member.index: (leading_bones(member.prepared), part_corners(member.prepared))
            for member in assembly.members
        }
        self._residuals: dict[int, tuple[int, Array, Array]] = {}

    def load(self, frame: int) -> Sweep:
        """Load the motion from `frame` to the next."""
        guide = self.guide
        knots = np.zeros((*guide.knots.shape, 3, 4), np.float32)
        rotations = np.zeros((*guide.knot_rotations.shape, 4), np.float32)
        samples = np.zeros((*guide.sample_residuals.shape, 3), np.float32)
        vertices = np.zeros((*guide.vertex_residuals.shape, 3), np.float32)
        floor_levels = np.zeros(guide.floor_levels.shape, np.float32)
        cuts = np.zeros(guide.cuts.shape, np.int32)
        absent = np.zeros_like(cuts)
        parts = guide.knot_rotations.shape[1]
        strengths = np.ones((2, parts), np.float32)
        jiggles, bulges = np.zeros((2, *guide.jiggles.shape), np.float32)
        sweep = Sweep(np.zeros((parts, 8, 3)), np.zeros(parts), np.zeros(parts))
        for member in self.assembly.members:
            prepared, rows = member.prepared, member.rows
            matrices = matrices_at(prepared.animation, frame + np.linspace(0, 1, len(knots)))
            knots[:, rows["bone_parts"]] = matrices
            axes = rotations_of(matrices[:, prepared.rig.bones]).reshape(-1, 3, 3)
            rotations[:, rows["parts"]] = (
                Rotation.from_matrix(axes).as_quat().reshape(len(knots), -1, 4)
            )

            path = self._box_corners(member, matrices[:: KNOTS_PER_FRAME // 8])
            steps = np.linalg.norm(np.diff(path, axis=0), axis=2)
            corners, travels = path[0].swapaxes(1, 2), steps.max(axis=(0, 2)) * len(steps)
            if len(corners) > len(prepared.rig.bones):
                corners, travels = box_corners(corners.reshape(-1, 3)), travels.max()
            sweep.corners[rows["parts"]], sweep.travels[rows["parts"]] = corners, travels
            floor_levels[member.index] = (
                self.assembly.up @ path
            ).min() + FLOOR_ZONE * prepared.size
            if (body := prepared.body).kind == "AVATAR":
                for ends, keys in ((jiggles, body.jiggle), (bulges, body.bulge)):
                    ends[:, member.index] = np.take(keys, [frame, frame + 1], mode="clip").clip(
                        0, 1
                    )
            if frame >= 0:
                strengths[:, rows["parts"]] = strengths_at(prepared, frame)
            if prepared.animation.frames is not None:
                for end in range(2):
                    of_samples, of_vertices = self._residuals_at(member, max(frame + end, 0))
                    samples[end, rows["samples"]] = of_samples
                    if prepared.solid:
                        vertices[end, rows["vertices"]] = of_vertices
                residuals = samples[:, rows["samples"]]
                sweep.travels[rows["parts"]] += np.linalg.norm(
                    np.diff(residuals, axis=0), axis=2
                ).max()
                sweep.slack[rows["parts"]] = np.abs(residuals).max()
            absent[member.index] = not is_present(prepared, frame)
            if self._is_cut(member, frame):
                cuts[member.index], sweep.travels[rows["parts"]] = 1, 0
        guide.cuts.assign(cuts)
        self.assembly.state.absent.assign(absent)
        guide.knots.assign(knots)
        guide.knot_rotations.assign(rotations)
        guide.sample_residuals.assign(samples)
        guide.vertex_residuals.assign(vertices)
        guide.floor_levels.assign(floor_levels)
        guide.strengths.assign(strengths)
        guide.jiggles.assign(jiggles)
        guide.bulges.assign(bulges)
        return sweep

    def _box_corners(self, member: Member, matrices: Array) -> Array:
        """(T, boxes, 3, 8) m, for the bones' (T, B, 3, 4) matrices."""
        bones, corners = self._boxes[member.index]
        return matrices[:, bones] @ corners

    def is_after_cut(self, frame: int) -> bool:
        """Whether any body has just teleported or appeared."""
        return any(
            self._is_cut(member, frame - 1) and is_present(member.prepared, frame)
            for member in self.assembly.members
        )

    def _is_cut(self, member: Member, frame: int) -> bool:
        """Whether it is absent, or teleports: far, and far further than in the frames around."""
        prepared = member.prepared
        if frame >= 0 and not is_present(prepared, frame):
            return True
        if frame < 0 or prepared.body.animation is None:
            return False
        poses = matrices_at(prepared.animation, frame + np.arange(-1, 3))
        moves = np.diff(self._box_corners(member, poses), axis=0)
        before, now, after = np.linalg.norm(moves, axis=2).max(axis=(1, 2))
        is_far = now > max(prepared.size, CUT_SPEED / self.fps, CUT_RATIO * max(before, after))
        return bool(is_far and strengths_at(prepared, frame)[:, 0].min() >= FIRM_POSE)

    def _residuals_at(self, member: Member, frame: int) -> tuple[Array, Array]:
        """What skinning leaves unexplained of the samples and of the vertices, m."""
        if self._residuals.get(member.index, (-1,))[0] != frame:
            prepared = member.prepared
            assert prepared.sampling and prepared.sample_skin
            mesh = prepared.animation.mesh_at(frame)
            matrices = matrices_at(prepared.animation, np.array([frame]))[0]
            of_samples = prepared.sampling.blend @ mesh - prepared.sample_skin.posed(matrices)
            self._residuals[member.index] = (
                frame,
                of_samples,
                mesh - prepared.skin.posed(matrices),
            )
        return self._residuals[member.index][1:]
