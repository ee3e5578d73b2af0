"""Build the extension: zips with the wheels that it needs offline, each under a limit of size."""

import json
import os
import platform
import re
import sys
import tomllib
import zipfile
from dataclasses import dataclass
from pathlib import Path

from workspace import CACHE, ROOT, environment, project, run

MOST_BYTES = 200_000_000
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
WITH_TESTS = ("scipy", "scikit-learn")  # of their own, 6 MB in all, which nothing imports


@dataclass(frozen=True)
class Edition:
    """What one zip is for."""

    target: str
    pythons: tuple[str, ...]
    label: str = ""  # in its name
    first_blender: str = ""  # if it is later than the manifest's
    end_blender: str = ""  # the first that is too new


# Warp with CUDA leaves room for only one Python's wheels. A Mac's has no CUDA. On Windows,
# Blender's version says which Python it has, but Linux distributions build it with their own.
EDITIONS = [
    Edition("windows-x64", ("3.11",), "blender-4.2-to-5.0", end_blender="5.1.0"),
    Edition("windows-x64", ("3.13",), "blender-5.1-and-later", first_blender="5.1.0"),
    Edition("macos-arm64", tuple(SCIPY)),
    *(
        Edition(target, (python,), f"python-{python}")
        for target in ("linux-x64", "linux-arm64")
        for python in SCIPY
    ),
]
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


def edition_for(python: str) -> Edition:
    """For a Blender on this computer that has that Python."""
    for edition in EDITIONS:
        if edition.target == this_platform() and python in edition.pythons:
            return edition
    sys.exit(f"No zip is built for a Blender with Python {python} on {this_platform()}")


def is_test(name: str) -> bool:
    return "/tests/" in name and ".dist-info/" not in name


def without_tests(wheel: Path) -> Path:
    """A copy, which is kept. Its RECORD still lists just what it holds."""
    slim = wheel.parent / "without-tests" / wheel.name
    if not slim.exists():
        slim.parent.mkdir(exist_ok=True)
        partial = slim.with_suffix(f".{os.getpid()}")
        with zipfile.ZipFile(wheel) as whole, zipfile.ZipFile(partial, "w") as copy:
            for member in whole.infolist():
                if not is_test(member.filename):
                    data = whole.read(member)
                    if member.filename.endswith(".dist-info/RECORD"):
                        rows = data.decode().splitlines(keepends=True)
                        data = "".join(row for row in rows if not is_test(row)).encode()
                    copy.writestr(member, data)
        partial.replace(slim)
    return slim


def wheels_for(edition: Edition) -> list[Path]:
    """Never numpy: all extensions share one folder of wheels, ahead of Blender's own."""
    pinned, wheels = [line for line in project()["main"] if "==" in line], {}
    for python in edition.pythons:
        for requirement in (*pinned, f"scipy=={SCIPY[python]}"):
            own = python if requirement.startswith(TIED_TO_PYTHON) else "3.11"
            wheel = download_wheel(requirement, edition.target, own)
            wheels[wheel.name] = (
                without_tests(wheel) if requirement.startswith(WITH_TESTS) else wheel
            )
    return list(wheels.values())


def source_files() -> list[Path]:
    return sorted(path for pattern in SOURCES for path in ROOT.glob(pattern))


def manifest_of(edition: Edition, wheels: list[Path]) -> str:
    """Blender refuses a zip that is for another version of it, or for another Python."""
    manifest = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    if edition.first_blender:
        manifest = re.sub(r'(?<=blender_version_min = ")[^"]*', edition.first_blender, manifest)
    if edition.end_blender:
        manifest += f'blender_version_max = "{edition.end_blender}"\n'
    manifest += f"platforms = {json.dumps([edition.target])}\n"
    return manifest + f"wheels = {json.dumps([f'./wheels/{wheel.name}' for wheel in wheels])}\n"


def build_zip(edition: Edition, folder: Path, most_bytes: int = MOST_BYTES) -> Path:
    manifest = manifest_of(edition, wheels := wheels_for(edition))
    words = ["piavatar", tomllib.loads(manifest)["version"], edition.target, edition.label]
    path = folder / f"{'-'.join(filter(None, words))}.zip"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("blender_manifest.toml", manifest)
        for source in source_files():
            archive.write(source, source.relative_to(ROOT))
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}", zipfile.ZIP_STORED)
    if (size := path.stat().st_size) >= most_bytes:
        path.unlink()
        sys.exit(f"{path.name} would have {size:,} bytes, and must have fewer than {most_bytes:,}")
    return path
