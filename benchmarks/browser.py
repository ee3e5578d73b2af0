"""Exported trees in Khronos's validator, and played by three.js in Chromium.

python tools/dev.py bench browser -- FOLDER

FOLDER is the --out of `bench games`. It needs Node.js, and Chromium on the PATH or in $CHROMIUM.
Pictures of each tree, at four times, go beside its file.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parent.parent / "tools"))
from workspace import CACHE

PACKAGES = ["three@0.188.0", "gltf-validator@2.0.0-dev.3.10", "playwright-core@1.66.1"]


def main(folder: Path) -> None:
    npm, browser = shutil.which("npm"), os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not (npm and browser):
        sys.exit("This needs Node.js, and Chromium on the PATH or in $CHROMIUM")
    home = CACHE / "browser"
    shutil.copytree(Path(__file__).with_suffix(""), home, dirs_exist_ok=True)
    subprocess.run([npm, "install", "--silent", "--prefix", home, *PACKAGES], check=True)
    trees = sorted(path.parent for path in folder.resolve().rglob("tree.glb"))
    if not trees:
        sys.exit(f"There is no tree.glb under {folder}")
    sys.exit(subprocess.run(["node", home / "check.mjs", browser, *trees]).returncode)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
