"""Build, test and try PIAvatar. Each command sets up all that it needs."""

import argparse
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("PIAvatar needs Python 3.11 or later")

from blenders import find_blender
from extension_zip import EDITIONS, PLATFORMS, build_zip, edition_for, source_files, wheels_for
from workspace import CACHE, ROOT, run, tools_python

TOOLS = ROOT / "tools"
TESTING = ("dev", "train")  # extras


def importable_copy() -> dict[str, str]:
    """The environment in which `piavatar` is this checkout, whatever its folder is called."""
    folder = CACHE / "source"
    shutil.rmtree(folder, ignore_errors=True)
    for source in source_files():
        copy = folder / "piavatar" / source.relative_to(ROOT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, copy)
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT / "tests" / "engine")])}


def build(options: argparse.Namespace) -> None:
    for edition in EDITIONS:
        if edition.target in (options.platform or PLATFORMS):
            path = build_zip(edition, ROOT / "dist")
            print(f"{path} ({path.stat().st_size / 1e6:.1f} MB)")


def lint() -> None:
    python, env = tools_python(*TESTING), importable_copy()
    run(python, "-m", "ruff", "check", ROOT)
    run(python, "-m", "ruff", "format", "--check", ROOT)
    imports = ["--no-cache", "--no-logo", str(ROOT / "pyproject.toml")]
    run(python.with_name("lint-imports"), *imports, cwd=CACHE, env=env)
    mypy = [
        "-m",
        "mypy",
        "--no-namespace-packages",
        f"--config-file={ROOT / 'pyproject.toml'}",
        f"--cache-dir={CACHE / 'mypy'}",
    ]
    scripts = [path for folder in ("tools", "benchmarks") for path in (ROOT / folder).glob("*.py")]
    run(python, *mypy, CACHE / "source" / "piavatar", *scripts, cwd=CACHE, env=env)


def test_in_blender(options: argparse.Namespace) -> None:
    packages = CACHE / "pytest-for-blender"
    if not (packages / "pytest").exists():
        run(
            tools_python(*TESTING),
            "-m",
            "pip",
            "install",
            "-q",
            "--target",
            packages,
            "pytest>=8,<10",
        )
    arguments = [ROOT / "tests" / "blender", *options.arguments]
    find_blender(options.blender).run_script(TOOLS / "blender_pytest.py", packages, *arguments)


def test(options: argparse.Namespace) -> None:
    if options.only == "lint":
        lint()
    if options.only is None:
        with ThreadPoolExecutor() as threads:  # on a new machine, each of these takes minutes
            blender = threads.submit(find_blender, options.blender)
            wheels = threads.submit(wheels_for, edition_for("3.11"))  # which both suites use
            lint()
        blender.result()
        wheels.result()
    engine = [str(tools_python(*TESTING)), "-m", "pytest", *options.arguments]
    if options.only == "engine":
        run(*engine, cwd=ROOT, env=importable_copy())
    if options.only == "blender":
        test_in_blender(options)
    if options.only is None:  # side by side, since neither keeps two cores busy
        env = os.environ | importable_copy() | {"OMP_NUM_THREADS": "1"}
        with ThreadPoolExecutor() as threads:
            running = threads.submit(
                subprocess.run, engine, cwd=ROOT, env=env, capture_output=True, text=True
            )
            try:
                test_in_blender(options)
            finally:
                print(running.result().stdout, running.result().stderr)
        running.result().check_returncode()


def demo(options: argparse.Namespace) -> None:
    find_blender(options.blender).run_script(TOOLS / "demo.py", options.out.resolve())


def run_script(options: argparse.Namespace) -> None:
    find_blender(options.blender).run_script(
        options.script.resolve(), *options.arguments, window=options.window
    )


def bench(options: argparse.Namespace) -> None:
    script = ROOT / "benchmarks" / f"{options.name}.py"
    if "import bpy" in script.read_text(encoding="utf-8"):
        find_blender(options.blender).run_script(script, *options.arguments)
    else:
        extras = TESTING if options.name == "fuzz" else ()  # it damages the tests' own samples
        run(tools_python(*extras), script, *options.arguments, env=importable_copy())


def train(options: argparse.Namespace) -> None:
    module = "piavatar.models.training"
    run(tools_python("train"), "-m", module, *options.arguments, env=importable_copy())


def parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    in_blender = argparse.ArgumentParser(add_help=False)
    in_blender.add_argument("--blender", help="its path, or a version to fetch, such as 5.2")

    command = commands.add_parser("build", help="make the zips in dist/")
    command.add_argument("--platform", action="append", choices=PLATFORMS)
    command.set_defaults(action=build)
    command = commands.add_parser(
        "test", parents=[in_blender], help="run ruff, import-linter, mypy and pytest"
    )
    command.add_argument("--only", choices=["lint", "engine", "blender"])
    command.set_defaults(action=test)
    command = commands.add_parser(
        "demo", parents=[in_blender], help="bake and render the shots in the README"
    )
    command.add_argument("--out", type=Path, default=ROOT / "demo")
    command.set_defaults(action=demo)
    command = commands.add_parser("run", parents=[in_blender], help="run a script in Blender")
    command.add_argument("script", type=Path)
    command.add_argument(
        "--window", action="store_true", help="open a window that the script can click in"
    )
    command.set_defaults(action=run_script)
    command = commands.add_parser("bench", parents=[in_blender], help="run a benchmark")
    command.add_argument(
        "name",
        nargs="?",
        default="solver",
        choices=sorted(path.stem for path in (ROOT / "benchmarks").glob("[!_]*.py")),
    )
    command.set_defaults(action=bench)
    command = commands.add_parser("train", help="train the tree model for a slice of time")
    command.set_defaults(action=train)

    split = arguments.index("--") if "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:split])
    options.arguments = arguments[split + 1 :]
    return options


if __name__ == "__main__":
    chosen = parse(sys.argv[1:])
    try:
        chosen.action(chosen)
    except subprocess.CalledProcessError as failure:
        sys.exit(failure.returncode)
