"""Remake the manual's pictures from the add-on in a real window."""

import os
import sys
from pathlib import Path
from typing import Any

import bpy
import numpy as np
import workloads
from bl_ext.user_default.rotation_lab.addon import api
from PIL import Image
from puppet import add_puppet
from window import Steps, context, drive, in_viewport, ops, press, redraw, settled, show_sidebar, tap, viewport

FOLDER = Path(sys.argv[-1])
ANIMATION_WIDTH = 960


def _screen() -> Any:
    """The virtual screen's pixels, bottom row first. Blender's own screenshots of it come out black."""
    dump = Path(os.environ["BLENDER_USER_RESOURCES"], "Xvfb_screen0").read_bytes()
    width, height = np.frombuffer(dump, ">u4", 6)[4:].tolist()
    return np.frombuffer(dump[-4 * width * height :], np.uint8).reshape(height, width, 4)[::-1, :, 2::-1]


def _picture(width: int | None = None) -> Any:
    area = viewport()[1]
    picture = Image.fromarray(_screen()[area.y : area.y + area.height, area.x : area.x + area.width][::-1])
    return picture.resize((width, width * area.height // area.width), Image.Resampling.LANCZOS) if width else picture


def shoot(name: str) -> Steps:
    yield from settled()
    _picture().save(FOLDER / f"{name}.png", optimize=True)


def open_example(name: str, share: float = 0.5) -> Steps:
    in_viewport(ops.rotation_lab.add_example, example=name)
    yield
    context.scene.frame_set(round(share * context.scene.frame_end))


def lessons() -> Steps:
    for name, share in (
        ("GIMBAL_LOCK", 0.56),
        ("DETOUR", 0.5),
        ("ORDER", 0.9),
        ("UNEVEN_SPEED", 0.3),
        ("SPHERE", 0.65),
    ):
        yield from open_example(name, share)
        yield from shoot(name.lower().replace("_", "-"))


def character() -> Steps:
    for obj in context.scene.objects[:]:
        bpy.data.objects.remove(obj)
    in_viewport(add_puppet)
    view = viewport()[1].spaces.active.region_3d
    view.view_rotation, view.view_distance = api.quaternion_from_euler(np.radians((82, 0, 4))), 5.6
    view.view_location = 2.0, 0, 0.48
    context.scene.rotation_lab.compare.methods = methods = {"SLERP", "AXIS_ANGLE"}
    context.scene.rotation_lab.overlay.rings = False
    context.scene.frame_set(14)
    in_viewport(ops.rotation_lab.compare, methods=methods)
    context.scene.rotation_lab.comparison.bone = "Hand.L"
    yield from settled()
    frames = []
    for frame in range(1, context.scene.frame_end + 1):
        context.scene.frame_set(frame)
        yield from redraw()
        frames.append(_picture(ANIMATION_WIDTH))
    palette = frames[len(frames) // 4].quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=1)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    first.save(FOLDER / "character.gif", save_all=True, append_images=rest, duration=60, loop=0, optimize=True)


def key_poses(obj: Any, poses: dict[int, tuple[float, float, float]]) -> None:
    bpy.data.actions.remove(obj.animation_data.action)
    for frame, degrees in poses.items():
        obj.rotation_quaternion = api.quaternion_from_euler(np.radians(degrees))
        obj.keyframe_insert("rotation_quaternion", frame=frame)


def faults() -> Steps:
    yield from open_example("LONG_WAY")
    yield from show_sidebar("Scan and Repair")
    press("scan")
    press("show_finding", index=0)
    context.scene.frame_set(30)
    yield from shoot("scan")


def converting() -> Steps:
    yield from open_example("UNEVEN_SPEED")
    context.scene.rotation_lab.lesson = ""
    key_poses(context.view_layer.objects.active, dict(zip(range(1, 50, 12), workloads.ARM, strict=True)))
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
    for part in (character, lessons, faults, converting):
        yield from part()


drive(steps())
