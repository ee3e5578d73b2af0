"""From photographs to wind: render views of a tree, reconstruct it with COLMAP, and bake that.

python tools/dev.py bench photographs -- TREE FOLDER [--portrait] [--slope 0.15] [--garden]

TREE is a scan or a modelled tree. COLMAP must be on the PATH. Everything runs on one thread, and
takes about five minutes. FOLDER keeps the views and the model for the next run, and gets a picture
of the result, wind.png, with the tree at rest in blue and at its furthest in red.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent


def in_blender(script: str, folder: Path, plan: dict) -> None:
    command: list[str | Path] = [
        sys.executable,
        HERE.parent / "tools" / "dev.py",
        "run",
        HERE / script,
        "--",
    ]
    ended = subprocess.run([*command, folder, json.dumps(plan)], capture_output=True, text=True)
    if ended.returncode:
        sys.exit(ended.stdout[-2000:] + ended.stderr)
    print(*(line for line in ended.stdout.splitlines() if line.startswith("RESULT")), sep="\n")


def reconstruct(folder: Path) -> None:
    """The steps of COLMAP's Automatic Reconstruction for video frames, with no dense model."""
    (folder / "sparse").mkdir(exist_ok=True)
    steps = [
        "feature_extractor --database_path db.db --image_path images --ImageReader.single_camera 1"
        " --SiftExtraction.use_gpu 0 --SiftExtraction.num_threads 1",
        "sequential_matcher --database_path db.db --SequentialMatching.overlap 3"
        " --SiftMatching.use_gpu 0 --SiftMatching.num_threads 1",
        "mapper --database_path db.db --image_path images --output_path sparse"
        " --Mapper.num_threads 1",
    ]
    for step in steps if not (folder / "sparse" / "0").exists() else ():
        colmap(step, folder)
    (folder / "text").mkdir(exist_ok=True)
    colmap("model_converter --input_path sparse/0 --output_path text --output_type TXT", folder)


def colmap(step: str, folder: Path) -> None:
    subprocess.run(["colmap", *step.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tree", type=lambda text: str(Path(text).resolve()))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--height", type=float, default=6.0, help="of the tree, m")
    parser.add_argument("--views", type=int, default=72)
    parser.add_argument("--arc", type=float, default=360.0, help="degrees of the walk round it")
    parser.add_argument("--slope", type=float, default=0.0, help="of the lawn, as rise over run")
    parser.add_argument("--portrait", action="store_true", help="hold the camera upright")
    parser.add_argument("--garden", action="store_true", help="put a house and hedges behind it")
    parser.add_argument("--seed", type=int, default=1)
    plan = vars(parser.parse_args())
    (folder := plan.pop("folder").resolve()).mkdir(parents=True, exist_ok=True)
    if not (folder / "cameras.json").exists():
        in_blender("_photographing.py", folder, plan)
    reconstruct(folder)
    in_blender("_photographed_wind.py", folder, plan)


if __name__ == "__main__":
    main()
