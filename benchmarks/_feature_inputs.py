"""The files that `features.py` starts from. All are grown from a seed, so a new one is untuned."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import bl_ext.user_default.piavatar as addon
import bpy
import numpy as np
from _scan_files import write_ply, write_scan
from bl_ext.user_default.piavatar.engine.trees.growing import grow
from bl_ext.user_default.piavatar.examples import staging
from bl_ext.user_default.piavatar.examples.forest import scatter
from bl_ext.user_default.piavatar.examples.kick import add_pitch
from bl_ext.user_default.piavatar.examples.tree import add_bark, add_leaves
from bl_ext.user_default.piavatar.piavatar_addon.common.meshes import new_points, world_positions

sys.modules["piavatar"] = addon
sys.path.append(str(Path(__file__).parent.parent / "tests" / "engine"))
from gardens import plot  # noqa: E402

EXPORTED_LOOP = 64  # frames: a third of the usual one, to keep the benchmark short


@dataclass
class Size:
    points: int  # of a scan
    splats: int
    leaves: int  # of a modelled tree, each with four vertices
    plants: int  # in a capture, which has as many points as a scan
    instances: int  # in a forest
    subdivisions: int  # of a character
    frames: int  # of a shot


SIZES = {
    "small": Size(30_000, 10_000, 1_500, 2, 30, 0, 10),
    "large": Size(500_000, 100_000, 20_000, 6, 3_000, 1, 24),
}


def select(*objects: bpy.types.Object) -> None:
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0]


class Inputs:
    """Each is made when it is first asked for, and is kept in the folder."""

    def __init__(self, folder: Path, size: str, seed: int) -> None:
        self.folder, self.size, self.seed = folder / f"{size}_{seed}", SIZES[size], seed
        self.folder.mkdir(parents=True, exist_ok=True)

    def _write_scan(self, path: Path) -> None:
        count = self.size.splats if path.stem == "splats" else self.size.points
        if path.stem == "capture":
            write_ply(path, plot(self.seed, self.size.plants, count // self.size.plants).points)
        else:
            write_scan(path, count, self.seed)

    def scan(self, name: str) -> Path:
        if not (path := self.folder / name).exists():
            self._write_scan(path)
        return path

    def scene(self, name: str) -> Path:
        """The .blend file that the method of that name builds."""
        if not (path := self.folder / f"{name}.blend").exists():
            bpy.ops.wm.read_homefile(use_empty=True)
            build: Callable[[], None] = getattr(self, name)
            build()
            bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
        return path

    def _open(self, name: str) -> bpy.types.Scene:
        bpy.ops.wm.open_mainfile(filepath=str(self.scene(name)))
        return bpy.context.scene

    def empty(self) -> None:
        pass

    def cloud(self) -> None:
        bpy.ops.piavatar.import_scan(filepath=str(self.scan("tree.ply")))

    def cloud_to_keys(self) -> None:
        self._open("cloud").piavatar.wind_output = "SHAPE_KEYS"

    def cloud_to_cache(self) -> None:
        self._open("cloud").piavatar.wind_output = "POINT_CACHE"

    def windy_cloud(self) -> None:
        self._open("cloud")
        bpy.ops.piavatar.bake_wind()

    def windy_splats(self) -> None:
        bpy.ops.piavatar.import_scan(filepath=str(self.scan("splats.ply")))
        bpy.context.object.piavatar.loop_frames = EXPORTED_LOOP
        bpy.ops.piavatar.bake_wind()

    def capture(self) -> None:
        bpy.ops.piavatar.import_scan(filepath=str(self.scan("capture.ply")))

    def model(self) -> None:
        wood, rng = grow(self.seed, height=7.0), np.random.default_rng(self.seed)
        select(add_bark(wood), add_leaves(wood, rng, self.size.leaves))

    def model_to_cache(self) -> None:
        self._open("model").piavatar.wind_output = "POINT_CACHE"

    def windy_model(self) -> None:
        self._open("model").objects["Bark"].piavatar.loop_frames = EXPORTED_LOOP
        bpy.ops.piavatar.bake_wind()

    def forest(self) -> None:
        self._open("model")
        scatter(bpy.context.selected_objects, self.size.instances, apart=7.0)

    def shot(self) -> None:
        """A ball is thrown at a player who raises an arm, and strikes halfway through."""
        rng, scene, frames = np.random.default_rng(self.seed), bpy.context.scene, self.size.frames
        add_pitch()
        rig, body = staging.add_player("Player", turn=rng.uniform(-0.3, 0.3))
        staging.pose(rig, staging.STANDING, 1)
        staging.pose(rig, staging.STANDING | {"upperarm_l": (1, 0, -0.3)}, frames)
        if self.size.subdivisions:
            body.modifiers.new("More", "SUBSURF").levels = self.size.subdivisions
            body.modifiers.move(len(body.modifiers) - 1, 0)
            with bpy.context.temp_override(object=body):
                bpy.ops.object.modifier_apply(modifier="More")
        flight, speed = frames / 2 / scene.render.fps, rng.uniform(4, 6)
        place, velocity = (0, -0.25 - speed * flight, 1.1), (0, speed, 9.81 * flight / 2)
        staging.add_ball("Ball", place, 0.11, mass=2.0, velocity=velocity, wait_for_touch=False)
        scene.frame_end = frames
        scene.piavatar.match_goal, scene.piavatar.match_depth = "DENT", 0.06
        select(rig)

    def shot_to_keys(self) -> None:
        self._open("shot").piavatar.output = "SHAPE_KEYS"

    def simulated(self) -> None:
        self._open("shot")
        bpy.ops.wm.save_as_mainfile(filepath=str(self.folder / "simulated.blend"))  # for its caches
        bpy.ops.piavatar.simulate_avatar()

    def loose_splats(self) -> None:
        scene, rng = self._open("shot"), np.random.default_rng(self.seed)
        skin = scene.objects["Player Body"].evaluated_get(bpy.context.evaluated_depsgraph_get())
        points = rng.choice(world_positions(skin), self.size.splats)
        cloud = new_points("Splats", points + rng.normal(0, 0.003, points.shape))
        scene.collection.objects.link(cloud)
        select(cloud)

    def loose_cape(self) -> None:
        self._open("shot")
        cuts = 20 * 4**self.size.subdivisions
        placing = {"size": 0.5, "location": (0, 0.17, 1.2), "rotation": (np.pi / 2, 0, 0)}
        bpy.ops.mesh.primitive_grid_add(x_subdivisions=cuts, y_subdivisions=cuts, **placing)
