"""Run pytest in a Python that has Blender as a module."""

import os
import sys

import bpy  # isort: skip
import addon_utils
import pytest

addon_utils.enable(name := "bl_ext.user_default.rotation_lab", default_set=True, persistent=True)
if not addon_utils.check(name)[1]:
    sys.exit("The add-on could not be enabled.")
print(f"Testing in Blender {bpy.app.version_string} as a module", flush=True)
status = pytest.main(sys.argv[1:])
sys.stdout.flush()
os._exit(status)  # the module can hang or crash as Python shuts down
