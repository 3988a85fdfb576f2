import pytest


@pytest.fixture(autouse=True)
def empty_file():
    import bpy  # the pytest that launches Blender reads this file too

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
