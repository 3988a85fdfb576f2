"""Remake the manual's pictures from the add-on in a real window."""

import os
import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import workloads
from bl_ext.user_default.rotation_lab.addon import api
from window import Steps, context, drive, press, redraw, show_sidebar, tap, viewport

FOLDER = Path(sys.argv[-1])


def _screen() -> Any:
    """The virtual screen's pixels, bottom row first. Blender's own screenshots of it come out black."""
    dump = Path(os.environ["BLENDER_USER_RESOURCES"], "Xvfb_screen0").read_bytes()
    width, height = np.frombuffer(dump, ">u4", 6)[4:].tolist()
    return np.frombuffer(dump[-4 * width * height :], np.uint8).reshape(height, width, 4)[::-1, :, 2::-1]


def shoot(name: str) -> Steps:
    yield from redraw()
    area = viewport()[1]
    pixels = np.ones((area.height, area.width, 4), np.float32)
    pixels[..., :3] = _screen()[area.y : area.y + area.height, area.x : area.x + area.width] / 255
    image: Any = bpy.data.images.new(name, area.width, area.height)
    image.pixels.foreach_set(pixels.ravel())
    image.save(filepath=str(FOLDER / f"{name}.png"), quality=100)
    bpy.data.images.remove(image)


def example(name: str) -> Steps:
    press("add_example", example=name)
    yield from shoot(name.lower().replace("_", "-"))


def key_poses(obj: Any, poses: dict[int, tuple[float, float, float]]) -> None:
    bpy.data.actions.remove(obj.animation_data.action)
    for frame, degrees in poses.items():
        obj.rotation_quaternion = api.quaternion_from_euler(np.radians(degrees))
        obj.keyframe_insert("rotation_quaternion", frame=frame)


def smooth_methods() -> Steps:
    press("add_example", example="UNEVEN_SPEED")
    key_poses(
        context.view_layer.objects.active,
        {1: (0, 0, 80), 9: (60, 0, 20), 25: (-10, 0, -30), 33: (-10, 0, -30), 49: (40, 0, -100)},
    )
    context.scene.rotation_lab.compare.methods = methods = {"SLERP", "SQUAD", "BEZIER", "SPLINE"}
    press("remove_comparison")
    press("compare", methods=methods)
    context.scene.frame_set(20)
    yield from shoot("smooth-methods")


def faults() -> Steps:
    press("add_example", example="LONG_WAY")
    yield from show_sidebar("Scan and Repair", "Bake")
    press("scan")
    press("show_finding", index=0)
    context.scene.frame_set(11)
    yield from shoot("scan")


def converting() -> Steps:
    press("add_example", example="UNEVEN_SPEED")
    key_poses(context.view_layer.objects.active, dict(zip(range(1, 50, 12), workloads.ARM, strict=True)))
    press("compare", methods={"SLERP"})
    context.scene.rotation_lab.convert.mode = "BEST_EULER"
    yield from show_sidebar("Convert")
    press("rank_orders")
    yield from shoot("convert")


def steps() -> Steps:
    FOLDER.mkdir(exist_ok=True)
    tap("ESC")
    yield from redraw()
    space = viewport()[1].spaces.active
    space.show_region_toolbar = space.show_region_tool_header = space.show_gizmo = False
    space.overlay.show_cursor = space.overlay.show_text = False
    yield from show_sidebar("Compare", "Figures")
    for name in ("GIMBAL_LOCK", "ORDER", "UNEVEN_SPEED"):
        yield from example(name)
    for part in (smooth_methods, faults, converting):
        yield from part()


drive(steps())
