"""Run a module, such as pytest, in a Python that has Blender as a module too."""

import os
import runpy
import sys

import bpy  # isort: skip
import addon_utils

addon_utils.enable(name := "bl_ext.user_default.rotation_lab", default_set=True, persistent=True)
if not addon_utils.check(name)[1]:
    sys.exit("The add-on could not be enabled.")
print(f"In Blender {bpy.app.version_string} as a module", flush=True)
status, sys.argv = 0, sys.argv[1:]
try:
    runpy.run_module(sys.argv[0], run_name="__main__")
except SystemExit as stop:
    if isinstance(stop.code, str):
        raise
    status = stop.code or 0
sys.stdout.flush()
os._exit(status)  # the module can hang or crash as Python shuts down
