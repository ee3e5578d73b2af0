"""Find or fetch a real Blender, and run scripts in it with the built extension installed."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from extension_zip import build_zip, edition_for, source_files, this_platform, wheels_for
from workspace import CACHE, PYTHON_VERSION, ROOT, environment, run

# The bpy wheel is tied to one version of Python. The first for each is the default.
WHEEL_VERSIONS = {"3.11": ["4.5", "4.2", "4.3", "4.4", "5.0"], "3.13": ["5.2", "5.1", "5.3"]}
DEBIAN_SUITES = {"4.3": "trixie", "5.2": "sid"}
DEBIAN_PACKAGES = [
    "blender", "python3-numpy", "python3-cattr", "python3-requests", "libgl1", "libopengl0",
    "libglx-mesa0", "libgl1-mesa-dri", "libegl1", "libegl-mesa0",
]  # fmt: skip
# Debian's private root supplies these. All other top-level folders are the machine's own.
SYSTEM_FOLDERS = {
    "bin",
    "boot",
    "dev",
    "etc",
    "lib",
    "lib32",
    "lib64",
    "libx32",
    "proc",
    "run",
    "sbin",
    "sys",
    "usr",
    "var",
}


@dataclass
class Blender:
    name: str
    command: list[str | Path]
    is_wheel: bool = False

    def python_version(self) -> str:
        if self.is_wheel:
            return PYTHON_VERSION
        asking = "import sys; print('Its Python is %d.%d' % sys.version_info[:2])"
        command = [*self.command, "--background", "--factory-startup", "--python-expr", asking]
        answer = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        return str(re.findall(r"Its Python is (\S+)", answer)[0])

    def run_script(self, script: Path, *arguments: str | Path, window: bool = False) -> None:
        """In a profile of its own: the user's add-ons and preferences are left alone."""
        profile = CACHE / "profiles" / self.name
        profile.mkdir(parents=True, exist_ok=True)
        env = {"BLENDER_USER_RESOURCES": str(profile), "PYTHONDONTWRITEBYTECODE": "1"}
        tools = ROOT / "tools"
        in_wheel = [str(tools / "wheel_main.py")]
        options = in_wheel if self.is_wheel else ["--python-exit-code", "1", "--python"]
        headless = [] if self.is_wheel else ["--background"]

        edition = edition_for(self.python_version())
        digest = hashlib.sha256(str(wheels_for(edition)).encode())
        for path in [ROOT / "blender_manifest.toml", *source_files()]:
            digest.update(path.read_bytes())
        stamp = profile / "installed"
        if not stamp.exists() or stamp.read_text() != digest.hexdigest():
            archive = build_zip(edition, profile)
            run(
                *self.command,
                *headless,
                *options,
                tools / "blender_install.py",
                "--",
                archive,
                env=env,
            )
            archive.unlink()
            stamp.write_text(digest.hexdigest())
        mode = ["--enable-event-simulate"] if window else headless
        run(
            *self.command,
            *mode,
            *options,
            tools / "blender_launch.py",
            "--",
            script,
            *arguments,
            env=env,
        )


def installed_blender() -> str | None:
    usual = [
        *Path("/Applications").glob("Blender*.app/Contents/MacOS/Blender"),
        *Path(os.environ.get("PROGRAMFILES", "/")).glob("Blender Foundation/*/blender.exe"),
    ]
    candidates = [path for path in (shutil.which("blender"), *sorted(usual, reverse=True)) if path]
    for path in candidates:
        banner = subprocess.run([path, "--version"], capture_output=True, text=True).stdout
        found = re.search(r"Blender (\d+)\.(\d+)\.(\d+)", banner)
        if found and tuple(map(int, found.groups())) >= (4, 2, 13):
            return str(path)
    return None


def from_wheel(version: str) -> Blender:
    # Those for Python 3.11 are built against numpy 1, but not all of them say so.
    requirements = [f"bpy=={version}.*", "numpy<2" if PYTHON_VERSION == "3.11" else "numpy"]
    return Blender(f"bpy-{version}", [environment(f"bpy-{version}", requirements)], is_wheel=True)


def from_debian(suite: str) -> Blender:
    if not (shutil.which("mmdebstrap") and shutil.which("bwrap")):
        as_root = ["sudo"] if os.geteuid() else []
        run(*as_root, "apt-get", "update", "-qq")
        run(
            *as_root,
            "apt-get",
            "install",
            "-qqy",
            "mmdebstrap",
            "bubblewrap",
            "debian-archive-keyring",
        )
    root = CACHE / f"debian-{suite}"
    if not root.exists():
        print(f"Unpacking Debian's Blender into {root}")
        partial = root.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        # Through a tar file, so that it also works for a user who is not root. A mirror's copy of
        # sid can be past its date; its signatures are still checked.
        archive = partial / "root.tar"
        include = f"--include={','.join(DEBIAN_PACKAGES)}"
        run(
            "mmdebstrap",
            "--quiet",
            "--variant=apt",
            '--aptopt=Acquire::Check-Valid-Until "false"',
            include,
            suite,
            archive,
        )
        run("tar", "--extract", "--exclude=./dev/*", "--file", archive, "--directory", partial)
        archive.unlink()
        partial.rename(root)
    shared = [
        path for path in Path("/").iterdir() if path.is_dir() and path.name not in SYSTEM_FOLDERS
    ]
    binds = [part for path in shared for part in ("--bind", str(path), str(path))]
    sandbox = [
        "bwrap",
        "--die-with-parent",
        "--bind",
        str(root),
        "/",
        "--dev",
        "/dev",
        "--proc",
        "/proc",
    ]
    return Blender(f"debian-{suite}", [*sandbox, *binds, "/usr/bin/blender"])


def find_blender(choice: str | None) -> Blender:
    """`choice` is a path or a version. Without one: the user's own, the bpy wheel, or Debian's."""
    path = shutil.which(choice) if choice else installed_blender()
    if path:
        return Blender(f"own-{hashlib.sha256(path.encode()).hexdigest()[:8]}", [path])
    wheels = [] if this_platform() == "linux-arm64" else WHEEL_VERSIONS.get(PYTHON_VERSION, [])
    suites = DEBIAN_SUITES if shutil.which("apt-get") else {}
    known = [*wheels, *suites]
    version = choice or next(iter(known), None)
    if version in wheels:
        return from_wheel(version)
    if version in suites:
        return from_debian(suites[version])
    sys.exit(
        f"No Blender found for {choice or 'this machine'}. Install 4.2.13 or later and pass "
        f"its path with --blender. Versions that can be fetched here for Python {PYTHON_VERSION}: "
        f"{', '.join(known) or 'none'}"
    )
