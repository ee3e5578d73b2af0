"""Runs in Blender: pytest, from the folder of packages that is its first argument."""

import importlib
import sys

_, _, packages, *arguments = sys.argv
sys.path.append(packages)
status = importlib.import_module("pytest").main(arguments)
if status:
    raise RuntimeError(f"pytest ended with status {status}")
