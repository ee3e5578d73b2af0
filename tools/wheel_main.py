"""Run a script with the bpy wheel, then leave at once: the wheel can hang as Python shuts down."""

import os
import runpy
import sys
import traceback

status = 0
try:
    runpy.run_path(sys.argv[1], run_name="__main__")
except SystemExit as leaving:
    status = leaving.code if isinstance(leaving.code, int) else int(leaving.code is not None)
except Exception:
    traceback.print_exc()
    status = 1
sys.stdout.flush()
sys.stderr.flush()
os._exit(status)
