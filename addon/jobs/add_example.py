"""Small scenes that each show one rotation trouble."""

from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..blender.comparison_objects import coloured_material, dart_mesh
from ..blender.comparison_store import ORIGINAL_COLOUR
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..blender.writing import new_clip, write_curves
from ..core.channels import QUATERNION, XYZ, Channels
from ..core.curves.curve import LINEAR, plain_curve
from ..core.report import Report
from ..core.rotation.euler import quaternion_from_euler
from ..edits.file import File
from ..edits.planning import finish
from ..options import CompareOptions, ExampleOptions, declared
from .compare import compare

LAST_FRAME = 25


@dataclass(frozen=True)
class Example:
    mode: Channels
    poses: tuple[tuple[float, float, float], ...]  # XYZ degrees, on the first and last frame
    methods: tuple[str, ...] = ()
    orders: tuple[str, ...] = ()


EXAMPLES = {
    "GIMBAL_LOCK": Example(XYZ, ((90, 80, 0), (-60, -10, -150)), ("SLERP", "AXIS_ANGLE", "EULER_LINEAR")),
    "LONG_WAY": Example(QUATERNION, ((0, 0, 80), (0, 0, -260)), ("SLERP", "NLERP")),
    "ORDER": Example(XYZ, ((0, 0, 0), (90, 45, 90)), orders=("XZY", "YXZ", "YZX", "ZXY", "ZYX")),
    "UNEVEN_SPEED": Example(QUATERNION, ((0, 0, -89.5), (0, 0, 89.5)), ("SLERP", "NLERP", "BEZIER")),
}


def _subject(transaction: Transaction, scene: Any, name: str, example: Example) -> Any:
    mesh = dart_mesh(transaction, name)
    mesh.materials.append(coloured_material(transaction, name, ORIGINAL_COLOUR))
    obj = transaction.new(bpy.data.objects, name, mesh)
    scene.collection.objects.link(obj)
    obj.rotation_mode, angles = example.mode.name, np.radians(example.poses)
    values = angles if example.mode == XYZ else quaternion_from_euler(angles)
    curves = [plain_curve(np.array([1, LAST_FRAME]), channel, LINEAR) for channel in values.T]
    target, clip = Target(obj), new_clip(transaction, obj)
    for fcurve in write_curves(transaction, clip, target, target.property_for(example.mode), curves).values():
        fcurve.update()  # places the handles, which Euler Bézier reads
    return obj


def _add_camera(scene: Any) -> None:
    """A camera that sees the whole row from the front and above."""
    row = scene.rotation_lab.comparison
    last_x = row.rows[-1].copy.location.x
    camera: Any = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    camera.data.type, camera.data.ortho_scale = "ORTHO", last_x + 3.4 * row.radius
    camera.location, camera.rotation_euler = (last_x / 2, -20, 13.7), (np.radians(55), 0, 0)
    scene.collection.objects.link(camera)
    camera.hide_set(True, view_layer=scene.view_layers[0])
    scene.camera, scene.render.engine = camera, "BLENDER_WORKBENCH"
    scene.render.resolution_y = round(scene.render.resolution_x * 4 * row.radius / camera.data.ortho_scale)


def add_example(options: ExampleOptions) -> tuple[Any, Report]:
    """A new scene with the example and its comparison."""
    example = EXAMPLES[options.example]
    name, text = next(item[1:] for item in declared(ExampleOptions)[0][2].items if item[0] == options.example)
    with Transaction() as transaction:
        scene = transaction.new(bpy.data.scenes, name)
        scene.frame_end, view_layer = LAST_FRAME, scene.view_layers[0]
        obj = _subject(transaction, scene, name, example)
        view_layer.update()
        obj.select_set(True, view_layer=view_layer)
        view_layer.objects.active = obj
        chosen = CompareOptions(frozenset(example.methods), frozenset(example.orders))
        scene.rotation_lab.compare.methods, scene.rotation_lab.compare.orders = (
            set(chosen.methods),
            set(chosen.orders),
        )
        report = finish(compare(File(), [Target(obj)], chosen, scene, view_layer))
        _add_camera(scene)
    scene.frame_set(1 + (LAST_FRAME - 1) // 3)
    report.headline = text
    return scene, report
