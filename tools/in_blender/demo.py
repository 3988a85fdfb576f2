"""Bake a comparison, print its figures and the cross-check table, and save a .blend and a picture."""

import sys
from pathlib import Path
from typing import Any

import bpy
from bl_ext.user_default.rotation_lab.addon import results
from bl_ext.user_default.rotation_lab.addon.core.report_text import as_text

ops: Any = bpy.ops
context: Any = bpy.context


def render(scene: Any, path: Path) -> None:
    """Cycles on the processor, which needs no screen and no graphics driver."""
    sun = bpy.data.objects.new("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.rotation_euler, sun.data.energy = (0.9, -0.3, -0.4), 3.5  # type: ignore[union-attr]
    scene.collection.objects.link(sun)
    # A comparison stays out of renders unless it is asked in.
    for block in (collection := scene.rotation_lab.comparison.collection, *collection.objects):
        block.hide_render = False
    scene.world = bpy.data.worlds[0]
    scene.render.engine, scene.render.resolution_percentage, scene.render.filepath = "CYCLES", 60, str(path)
    scene.cycles.samples, scene.cycles.use_denoising, scene.view_settings.view_transform = (16, False, "Standard")
    ops.render.render(write_still=True)


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    ops.rotation_lab.add_example(example="DETOUR")
    ops.rotation_lab.cross_check()
    context.scene.frame_set(25)
    ops.wm.save_as_mainfile(filepath=str(folder / "comparison.blend"))
    render(context.scene, folder / "comparison.png")
    for job in ("compare", "cross_check"):
        print(f"\n{as_text(results.reports[job])}")
    print(f"\nWrote comparison.blend and comparison.png in {folder}")


main(Path(sys.argv[-1]))
