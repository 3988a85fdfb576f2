"""The package, what it registers, and what it stores."""

import os
import re
import subprocess
import zipfile
from pathlib import Path

import addon_utils
import bpy
import pytest
from judging import playback, quarters, run, worst
from rigging import ARM, CLIP_FRAMES, blender_program, keyed

MODULE = "bl_ext.user_default.rotation_lab"
ROOT = Path(__file__).resolve().parents[2]


def test_the_zip_holds_only_what_runs():
    names = [name for name in zipfile.ZipFile(os.environ["ROTATION_LAB_ZIP"]).namelist() if not name.endswith("/")]
    assert {name.split("/")[0] for name in names} == {
        "LICENSE",
        "__init__.py",
        "blender_manifest.toml",
        "addon",
        "operators",
    }
    assert all(name.endswith(".py") for name in names if "/" in name)


def _traces():
    handlers = [
        h
        for event in dir(bpy.app.handlers)
        if isinstance(found := getattr(bpy.app.handlers, event), list)
        for h in found
    ]
    entries = [
        f for menu in bpy.types.Menu.__subclasses__() for f in getattr(getattr(menu, "draw", 0), "_draw_funcs", ())
    ]
    return (
        [name for name in dir(bpy.types) if name.startswith("ROTATION_LAB")],
        dir(bpy.ops.rotation_lab),
        [f for f in handlers + entries if MODULE in f.__module__],
        [kind for kind in (bpy.types.Scene, bpy.types.WindowManager) if "rotation_lab" in str(dir(kind))],
    )


def test_disabling_leaves_nothing_and_the_result_plays_without_the_add_on(tmp_path):
    before = playback(keyed("XYZ", CLIP_FRAMES, ARM), quarters(1, 49))
    run("convert", mode="QUATERNION")
    run("compare")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "result.blend"))
    assert all(_traces())
    addon_utils.disable(MODULE)
    try:
        assert not any(_traces())
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "result.blend"))
        assert worst(playback(bpy.data.objects["Thing"], quarters(1, 49)), before) <= 0.1
    finally:
        assert addon_utils.enable(MODULE)
    assert len(bpy.context.scene.rotation_lab.comparison.rows) == 4


def test_every_operator_and_option_has_a_tooltip():
    for name in dir(bpy.ops.rotation_lab):
        rna = getattr(bpy.ops.rotation_lab, name).get_rna_type()
        assert all(rna.description and p.description and not p.description.endswith(".") for p in rna.properties[1:]), (
            name
        )


def _examples(language):
    pages = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "tests/blender/stored/manual-1.0.0.md"]
    blocks = [
        (page, re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)) for page in pages
    ]
    return [
        pytest.param(code, id=f"{page.stem}-{number}") for page, found in blocks for number, code in enumerate(found)
    ]


@pytest.mark.parametrize("code", _examples("python"))
def test_the_manuals_python_runs(code):
    assert "assert " in code
    exec(code, {})


@pytest.mark.skipif(os.name == "nt", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize("code", _examples("bash"))
def test_the_manuals_commands_run(code, tmp_path):
    keyed("QUATERNION", CLIP_FRAMES, ARM)
    for folder in ("clips", "bin"):
        (tmp_path / folder).mkdir()
    for name in ("shot.blend", "clips/walk cycle.blend", "clips/run.blend"):
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / name), copy=True)
    (tmp_path / "bin" / "blender").symlink_to(blender_program())
    environment = os.environ | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-e", "-c", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[1/" in done.stdout
