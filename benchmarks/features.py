"""Every feature through its button, a script and the command line, on a small and a large input.

python tools/dev.py bench features -- [FEATURE ...] [--sizes small] [--ways script] [--seed N]

A FEATURE is the start of a name in the table, such as `export`. The buttons need a screen, so with
none, put `xvfb-run -a` first. They and the command line need Blender itself, and not the bpy wheel.
The command line's times include starting Blender and opening the file. It has commands for `check`
and the bakes, which save the file too, and runs the other operators with --python-expr.
"""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from _feature_inputs import SIZES, Inputs

WAYS = ("button", "script", "command")
BUILT = {".abc": bpy.app.build_options.alembic, ".usdc": bpy.app.build_options.usd}
PLAYED = 12  # frames


@dataclass
class Feature:
    scene: str  # one of `Inputs`
    operator: str
    file: str = ""  # that it imports or exports
    options: dict[str, Any] = field(default_factory=dict)


def export(scene: str, suffix: str, **options: str) -> Feature:
    return Feature(scene, "export_bake", f"out/exported{suffix}", options)


PUSH = {"location": (1, 0, 6), "force": (0, 200, 0)}
FEATURES = {
    "import-xyz": Feature("empty", "import_scan", "tree.xyz"),
    "import-ply": Feature("empty", "import_scan", "tree.ply"),
    "import-laz": Feature("empty", "import_scan", "tree.laz"),
    "import-splats": Feature("empty", "import_scan", "splats.ply"),
    "import-e57": Feature("empty", "import_scan", "tree.e57"),
    "import-sog": Feature("empty", "import_scan", "splats.sog"),
    "import-colmap": Feature("empty", "import_scan", "points3D.bin"),
    "import-colmap-text": Feature("empty", "import_scan", "points3D.txt"),
    "import-obj": Feature("empty", "import_scan", "mesh.obj"),
    "import-gltf": Feature("empty", "import_scan", "mesh.glb"),
    "import-fbx": Feature("empty", "import_scan", "mesh.fbx"),
    "wind-scan": Feature("cloud", "bake_wind"),
    "wind-scan-keys": Feature("cloud_to_keys", "bake_wind"),
    "wind-scan-cache": Feature("cloud_to_cache", "bake_wind"),
    "wind-model": Feature("model", "bake_wind"),
    "wind-model-cache": Feature("model_to_cache", "bake_wind"),
    "wind-forest": Feature("forest", "bake_wind"),
    "wind-capture": Feature("capture", "bake_wind"),
    "force": Feature("windy_cloud", "apply_force", options=PUSH),
    "export-tree-skeleton": export("windy_model", ".glb"),
    "export-tree-textures": export("windy_model", ".glb", tree_motion="TEXTURES"),
    "export-tree-morphs": export("windy_model", ".glb", tree_motion="MORPHS"),
    "export-tree-fbx": export("windy_model", ".fbx"),
    "export-tree-pc2": export("windy_model", ".pc2"),
    "export-tree-mdd": export("windy_model", ".mdd"),
    "export-tree-alembic": export("windy_model", ".abc"),
    "export-tree-usd": export("windy_model", ".usdc"),
    "export-splats": export("windy_splats", ".ply"),
    "clear-wind": Feature("windy_cloud", "clear_bake"),
    "check": Feature("shot", "check"),
    "simulate-cache": Feature("shot", "simulate_avatar"),
    "simulate-keys": Feature("shot_to_keys", "simulate_avatar"),
    "match": Feature("shot", "match_target"),
    "pose": Feature("simulated", "bake_pose"),
    "bind-splats": Feature("loose_splats", "bind_splats"),
    "garment": Feature("loose_cape", "make_garment"),
    "export-avatar-gltf": export("simulated", ".glb"),
    "export-avatar-pc2": export("simulated", ".pc2"),
    "export-avatar-alembic": export("simulated", ".abc"),
    "export-avatar-usd": export("simulated", ".usdc"),
    "clear-avatar": Feature("simulated", "clear_bake"),
}


class Trial:
    """One feature on one input."""

    def __init__(self, name: str, size: str, inputs: Inputs) -> None:
        self.name, self.size, self.feature, self.inputs = name, size, FEATURES[name], inputs
        self.options, self.cells = dict(self.feature.options), dict[str, str]()
        if file := self.feature.file:
            is_read = self.feature.operator == "import_scan"
            (inputs.folder / "out").mkdir(exist_ok=True)
            self.options["filepath"] = str(inputs.scan(file) if is_read else inputs.folder / file)

    @property
    def start_file(self) -> Path:
        return self.inputs.scene(self.feature.scene)

    def by_script(self) -> None:
        bpy.ops.wm.open_mainfile(filepath=str(self.start_file))
        bpy.context.view_layer.update()
        start = time.perf_counter()
        getattr(bpy.ops.piavatar, self.feature.operator)(**self.options)
        bpy.context.view_layer.update()
        self.cells["script"] = f"{time.perf_counter() - start:.2f}"
        if self.feature.operator in ("bake_wind", "simulate_avatar"):
            self.cells["frame"] = f"{1e3 * frame_time():.1f}"

    def by_command(self) -> None:
        path, operator = self.start_file, self.feature.operator
        own = ["--command", "piavatar"]
        bake = [*own, "bake", "--save-as", str(path.with_stem("baked"))]
        arguments = {"check": [*own, "check"], "simulate_avatar": bake}.get(operator)
        if operator == "bake_wind":
            bpy.ops.wm.open_mainfile(filepath=str(path))
            arguments = [*bake, "--tree", *(obj.name for obj in bpy.context.selected_objects)]
        bpy.ops.piavatar.forget_takes()  # or it would be a retake of the script's bake
        call = f"import bpy; bpy.ops.piavatar.{operator}(**{self.options!r})"
        start = time.perf_counter()
        blender("--background", str(path), *(arguments or ["--python-expr", call]))
        self.cells["command"] = f"{time.perf_counter() - start:.2f}"


def blender(*arguments: str) -> None:
    command = [bpy.app.binary_path, "--python-exit-code", "1", *arguments]
    if (ended := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise RuntimeError(f"{command} failed:\n{ended.stdout}{ended.stderr}")


def frame_time() -> float:
    """The median, s."""
    seconds = []
    for frame in range(PLAYED):
        start = time.perf_counter()
        bpy.context.scene.frame_set(2 + frame % 8)
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def by_buttons(trials: list[Trial], plan: Path) -> None:
    """All in one window, as in an artist's session."""
    presses = [(str(t.start_file), t.feature.operator, t.options) for t in trials]
    plan.write_text(json.dumps(presses))
    blender("--python", str(Path(__file__).with_name("_feature_buttons.py")), "--", str(plan))
    for trial, (seconds, frozen) in zip(trials, json.loads(plan.read_text()), strict=True):
        trial.cells |= {"button": f"{seconds:.2f}", "frozen": f"{frozen:.2f}"}


def print_table(trials: list[Trial]) -> None:
    columns = {
        "button": "Button, s",
        "frozen": "Longest freeze, s",
        "script": "Script, s",
        "command": "Command line, s",
        "frame": "Playing a frame, ms",
    }
    rows = [[t.name, t.size, *(t.cells.get(key, "") for key in columns)] for t in trials]
    print("RESULT | " + " | ".join(["Feature", "Input", *columns.values()]) + " |")
    print("RESULT |" + "---|" * (2 + len(columns)))
    for row in rows:
        print("RESULT | " + " | ".join(row) + " |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=[""])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument(
        "--keep", type=Path, default=Path(bpy.app.tempdir), help="a folder to keep the inputs in"
    )
    options = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :])
    names = [name for name in FEATURES if name.startswith(tuple(options.features))]
    if not names:
        parser.error(f"the features are {', '.join(FEATURES)}")
    if lacking := [name for name in names if not BUILT.get(Path(FEATURES[name].file).suffix, True)]:
        print(f"RESULT This Blender has no exporter for {', '.join(lacking)}")
    bpy.context.preferences.filepaths.save_version = 0
    inputs = {size: Inputs(options.keep.resolve(), size, options.seed) for size in options.sizes}
    trials = [Trial(n, s, inputs[s]) for n in names if n not in lacking for s in options.sizes]
    if any(trial.feature.scene.startswith("shot") for trial in trials):
        inputs[options.sizes[0]].scene("simulated")  # so that the kernels are compiled
    for trial in trials:
        if "script" in options.ways:
            trial.by_script()
        if "command" in options.ways:
            trial.by_command()
    if "button" in options.ways:
        by_buttons(trials, Path(bpy.app.tempdir) / "plan.json")
    print_table(trials)


if __name__ == "__main__":
    main()
