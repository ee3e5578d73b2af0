"""Pull on a baked tree: show the motion live, or keep it as keys that are layered over the wind."""

from functools import lru_cache

import bpy
import numpy as np

from ...engine.errors import BakeError
from ...engine.shot import Array
from ...engine.trees.modal_response import BranchModes, ModalResponse, condense, spectrum_basis
from ...engine.trees.wind_bake import WindBake
from ..bakes.record import modifier_of
from ..common.keyframes import new_curve, set_keys
from ..common.meshes import matrix_of, point_count, set_attribute, world_positions
from ..common.timeline import fps_of
from .data_meshes import CELL, data_mesh, load_bake, wind_nodes_of
from .holding import LIVE, end_live, hold_wind
from .played import stance_of, strength_of
from .selection import TESSELLATED

SETTLED = 1e-5  # of the most energy that the pull had
FURTHEST_PICK, PICK_SLACK = 80, 4  # pixels
LONGEST_RINGING = 120.0  # s


@lru_cache(maxsize=1)
def bake_of(name: str, voxels_uid: int) -> WindBake:
    """Kept between drags. Each bake has a data mesh of its own, so this is never stale."""
    return load_bake(name, next(obj for obj in bpy.data.objects if obj.session_uid == voxels_uid))


@lru_cache(maxsize=1)
def modes_of(name: str, voxels_uid: int, plant: int) -> BranchModes:
    return BranchModes(*bake_of(name, voxels_uid).only_plant(plant))


class Pull:
    """One drag of one point, from the grab until the tree is still. Vectors are the world's."""

    def __init__(
        self,
        obj: bpy.types.Object,
        scene: bpy.types.Scene,
        place: Array,
        point: int | None = None,
        follows_cursor: bool = True,
    ) -> None:
        """It takes hold of the object's `point`, or else of what is nearest to `place` at rest."""
        self.scene, self.fps = scene, fps_of(scene)
        self.layer = data_mesh(obj, "Drags")
        bake = bake_of(obj.name, uid := data_mesh(obj, "Voxels").session_uid)
        rig = bake.rig
        self.to_rig = np.reshape(wind_nodes_of(obj)["to_rig"], (4, 4)) @ np.linalg.inv(
            matrix_of(obj.matrix_world)
        )
        candidates = np.arange(len(rig.voxels.positions))
        if point is not None:
            candidates = rig.voxels.cells[
                data_mesh(obj, "Points").data.attributes[CELL].data[point].value
            ]
        distances = np.linalg.norm(
            rig.voxels.positions[candidates] - self.to_rig[:3] @ (*place, 1), axis=1
        )
        voxel = int(candidates[distances.argmin()])
        if not rig.weights[voxel].sum():
            raise BakeError(
                f"That part of '{obj.name}' is ground, built or pinned, and cannot move"
            )
        modes = modes_of(obj.name, uid, bake.plant_of(voxel))
        if scene.piavatar.drag_basis == "SPECTRUM":
            basis = spectrum_basis(bake.spectrum, self.fps, modes.mass)
            if bake.plants:
                basis.shapes *= modes.rig.weights.getnnz(axis=1)[:, None] > 0
        else:
            basis = modes.basis(voxel, follows_cursor)
        self.response = ModalResponse(basis, voxel)
        self.times, self.amounts, self.most_energy = [0.0], [self.response.amounts], 0.0
        # The nodes of an older bake do not read it, and sum their shapes in every step.
        frame, strength = scene.frame_current_final, strength_of(obj)
        turn, root = stance_of(obj, scene, bake)
        instant = (frame, bake.heading(frame, turn), strength)
        self._wind = (strength * bake.offsets(frame, turn, root), instant, root)
        self._is_shown = False

    def hold(self, dt: float, offset: Array, view: Array | None = None) -> None:
        turn = self.to_rig[:3, :3]
        self.response.hold(
            turn @ offset, None if view is None else turn @ view / np.linalg.norm(turn @ view)
        )
        self._note(dt)

    def push(self, dt: float, force: Array | None = None) -> None:
        """With a force in newtons, or let go."""
        turn = self.to_rig[:3, :3]
        self.response.step(
            dt, None if force is None else turn @ force / np.cbrt(abs(np.linalg.det(turn)))
        )
        self._note(dt)

    def _note(self, dt: float) -> None:
        self.times.append(self.times[-1] + dt)
        self.amounts.append(self.response.amounts)
        self.most_energy = max(self.most_energy, self.response.energy())

    def is_still(self) -> bool:
        return self.response.energy() <= SETTLED * self.most_energy

    def _key(self, name: str, offsets: Array, reuse: bool = False) -> bpy.types.ShapeKey:
        if not self.layer.data.shape_keys:
            self.layer.shape_key_add(name="Basis")
        key = reuse and self.layer.data.shape_keys.key_blocks.get(name)
        if not key:
            key = self.layer.shape_key_add(name=name, from_mix=False)
            key.slider_min, key.value = -1.0, 1.0
        key.points.foreach_set("co", offsets.astype(np.float32).ravel())
        self.layer.data.update_tag()
        return key

    def show(self) -> None:
        mesh = self.layer.data
        if not self._is_shown:
            self._is_shown = True
            hold_wind(mesh, *self._wind)
        if mesh.shape_keys:  # which take the place of its own positions, and are slower
            self._key(LIVE, self.response.offsets(), reuse=True)
        else:
            set_attribute(mesh, "position", "FLOAT_VECTOR", self.response.offsets())
            mesh.update_tag()

    def hide(self) -> None:
        self._is_shown = False
        end_live(self.layer)

    def record(self, start: float) -> None:
        """Let the tree ring down, and key all of the pull from the frame `start` on."""
        end = self.times[-1] + LONGEST_RINGING
        while not self.is_still() and self.times[-1] < end:
            self.push(0.5 / self.fps)
        if self.most_energy == 0:
            return
        self.hide()
        weights, shapes = condense(
            np.array([*self.amounts, 0 * self.amounts[0]]), self.response.shapes
        )
        frames = start + self.fps * np.array([*self.times, self.times[-1] + 0.5])
        for column, shape in zip(weights.T, shapes, strict=True):
            key = self._key("Drag", shape)
            set_keys(new_curve(key.id_data, key.path_from_id("value"), 0), frames, column)


def apply_force(
    obj: bpy.types.Object,
    scene: bpy.types.Scene,
    place: Array,
    force: Array,
    start: float,
    frames: float,
) -> None:
    pull = Pull(obj, scene, place, follows_cursor=False)
    steps = max(1, round(2 * frames))
    for _ in range(steps):
        pull.push(frames / steps / pull.fps, force)
    pull.record(start)


def clear_drags(obj: bpy.types.Object) -> None:
    end_live(layer := data_mesh(obj, "Drags"))
    keys = layer.data.shape_keys
    action = keys and keys.animation_data and keys.animation_data.action
    layer.shape_key_clear()
    if action and action.users == 0:
        bpy.data.actions.remove(action)


def pick(
    context: bpy.types.Context, objects: list[bpy.types.Object], mouse: Array
) -> tuple[bpy.types.Object, Array, int | None] | None:
    """The point that is under the mouse: its object, its place, and its number if that is known."""
    depsgraph = context.evaluated_depsgraph_get()
    clouds = [world_positions(obj.evaluated_get(depsgraph)) for obj in objects]
    points, to_view = np.concatenate(clouds), matrix_of(context.region_data.perspective_matrix)
    clip = points @ to_view[:, :3].T + to_view[:, 3]
    size = (context.region.width, context.region.height)
    pixels = (clip[:, :2] / np.maximum(clip[:, 3:], 1e-9) + 1) / 2 * size
    distances = np.linalg.norm(pixels - mouse, axis=1)
    if distances.min(initial=np.inf) > FURTHEST_PICK:
        return None
    near = np.nonzero(distances <= distances.min() + PICK_SLACK)[0]
    front = near[(clip[near, 2] / clip[near, 3]).argmin()]
    starts = np.cumsum([0, *map(len, clouds)])
    which = int(np.searchsorted(starts, front, "right")) - 1
    obj, count = objects[which], len(clouds[which])
    is_own = (
        obj.type not in TESSELLATED
        and modifier_of(obj) == obj.modifiers[0]
        and count == point_count(obj)
    )
    return obj, points[front], int(front - starts[which]) if is_own else None
