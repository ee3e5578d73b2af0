"""Where the development tools keep what they download, and the Python that they run in."""

import os
import subprocess
import sys
import tomllib
import venv
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(
    os.environ.get("PIAVATAR_DEV_CACHE") or Path.home() / ".cache" / "piavatar-dev"
).resolve()
PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


def run(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> None:
    sys.stdout.flush()
    subprocess.run(command, cwd=cwd, env={**os.environ, **(env or {})}, check=True)


def project() -> dict[str, list[str]]:
    """The requirements in pyproject.toml: `main`, and each extra's."""
    table = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return {"main": table["dependencies"], **table["optional-dependencies"]}


def environment(name: str, requirements: Sequence[str]) -> Path:
    """The Python of a virtual environment with these requirements, made on first use."""
    folder = CACHE / f"{name}-{PYTHON_VERSION}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    stamp, wanted = folder / "requirements.txt", "\n".join(requirements)
    if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
        print(f"Setting up {folder}")
        venv.create(folder, with_pip=True, clear=True)
        run(python, "-m", "pip", "install", "--quiet", *requirements)
        stamp.write_text(wanted)
    return python


def tools_python(*extras: str) -> Path:
    """With the project's requirements, and those of these extras."""
    requirements, names = project(), ("main", *extras)
    return environment("-".join(names), [line for name in names for line in requirements[name]])
