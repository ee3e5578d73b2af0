"""Build the extension: one zip for each platform, with the wheels that it needs offline."""

import json
import platform
import sys
import tomllib
import zipfile
from pathlib import Path

from workspace import CACHE, ROOT, environment, project, run

# Blender's name for each platform, and the wheel tags that run on it.
PLATFORMS = {
    "windows-x64": ["win_amd64"],
    "macos-arm64": ["macosx_12_0_arm64", "macosx_14_0_arm64"],
    "linux-x64": ["manylinux_2_28_x86_64", "manylinux2014_x86_64"],
    "linux-arm64": ["manylinux_2_34_aarch64", "manylinux_2_28_aarch64", "manylinux2014_aarch64"],
}
# Each Python that Blender comes with, and the newest scipy that accepts that Blender's numpy.
SCIPY = {"3.11": "1.15.3", "3.13": "1.17.1", "3.14": "1.17.1"}
TIED_TO_PYTHON = ("scipy", "lazrs", "scikit-learn")
SOURCES = [
    "__init__.py",
    "LICENSE",
    "engine/**/*.py",
    "examples/*.py",
    "examples/*.npz",
    "models/**/*.py",
    "models/spectrum/weights/*",
    "operators/*.py",
    "panels/*.py",
    "piavatar_addon/**/*.py",
]


def this_platform() -> str:
    system = {"win32": "windows", "darwin": "macos"}.get(sys.platform, "linux")
    return f"{system}-{'arm64' if platform.machine().lower() in ('arm64', 'aarch64') else 'x64'}"


def download_wheel(requirement: str, target: str, python_version: str) -> Path:
    folder = CACHE / "wheels" / target / python_version / requirement
    if not any(folder.glob("*.whl")):
        tags = [f"--platform={tag}" for tag in PLATFORMS[target]]
        options = [
            "--quiet",
            "--no-deps",
            "--only-binary=:all:",
            f"--python-version={python_version}",
        ]
        run(
            environment("pip", ["pip"]),
            "-m",
            "pip",
            "download",
            *options,
            *tags,
            "--dest",
            folder,
            requirement,
        )
    return next(folder.glob("*.whl"))


def wheels_for(target: str) -> list[Path]:
    """Never numpy: all extensions share one folder of wheels, ahead of Blender's own."""
    pinned = [line for line in project()["main"] if "==" in line]
    wheels = (
        download_wheel(requirement, target, python)
        for python, scipy in SCIPY.items()
        for requirement in (*pinned, f"scipy=={scipy}")
        if python == "3.11" or requirement.startswith(TIED_TO_PYTHON)
    )
    return list({wheel.name: wheel for wheel in wheels}.values())


def source_files() -> list[Path]:
    return sorted(path for pattern in SOURCES for path in ROOT.glob(pattern))


def build_zip(target: str, folder: Path) -> Path:
    manifest = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    wheels = wheels_for(target)
    path = folder / f"piavatar-{tomllib.loads(manifest)['version']}-{target}.zip"
    manifest += f"platforms = {json.dumps([target])}\n"
    manifest += f"wheels = {json.dumps([f'./wheels/{wheel.name}' for wheel in wheels])}\n"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("blender_manifest.toml", manifest)
        for source in source_files():
            archive.write(source, source.relative_to(ROOT))
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    return path
