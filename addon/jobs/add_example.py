"""Scenes that each play one lesson."""

from typing import Any

import bpy
import numpy as np

from ..blender.comparison.shapes import as_dart, coloured
from ..blender.comparison.store import ORIGINAL_COLOUR
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..blender.writing import new_clip, write_curves
from ..core.channels import XYZ
from ..core.curves.curve import LINEAR, plain_curve
from ..core.lessons.figure import RIGHT, TO_VIEWER, UP, VIEW_ANGLES
from ..core.lessons.table import LESSONS, KeyedDart, Lesson
from ..core.report import Report
from ..edits.file import File
from ..edits.planning import finish
from ..options import EXAMPLES, CompareOptions, ExampleOptions
from .compare import compare

PICTURE = 1600, 1200
CAMERA_DISTANCE = 20.0
BELOW_THE_WORDS, ABOVE_THE_CHART = 0.08, -0.03  # of the picture's width: how far the figure is under its middle


def _add_dart(transaction: Transaction, scene: Any, keyed: KeyedDart) -> Any:
    mesh = as_dart(transaction.new(bpy.data.meshes, scene.name))
    mesh.materials.append(coloured(transaction.new(bpy.data.materials, scene.name), ORIGINAL_COLOUR))
    obj = transaction.new(bpy.data.objects, scene.name, mesh)
    scene.collection.objects.link(obj)
    obj.rotation_mode, frames = keyed.mode.name, np.linspace(1, scene.frame_end, len(keyed.poses))
    values = keyed.poses if keyed.mode is XYZ else XYZ.poses(keyed.poses)
    curves = [plain_curve(frames, channel, LINEAR) for channel in values.T]
    for fcurve in write_curves(transaction, new_clip(transaction, obj), Target(obj), keyed.mode.prop, curves).values():
        fcurve.update()  # places the handles, which Euler Bézier reads
    return obj


def _compared(transaction: Transaction, scene: Any, keyed: KeyedDart) -> Report:
    view_layer, obj, settings = scene.view_layers[0], _add_dart(transaction, scene, keyed), scene.rotation_lab
    view_layer.update()
    obj.select_set(True, view_layer=view_layer)
    view_layer.objects.active = obj
    settings.compare.methods, settings.compare.orders = set(keyed.methods), set(keyed.orders)
    settings.compare.layout, settings.overlay.chart = keyed.layout, keyed.has_chart
    options = CompareOptions(frozenset(keyed.methods), frozenset(keyed.orders), keyed.layout)
    return finish(compare(File(), [Target(obj)], options, scene, view_layer, direction=RIGHT))


def _add_camera(scene: Any, lesson: Lesson) -> None:
    camera: Any = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    (left, right), lens = lesson.span, camera.data
    lens.type, lens.ortho_scale, lens.dof.focus_distance = "ORTHO", right - left, CAMERA_DISTANCE
    lift = (right - left) * (ABOVE_THE_CHART if lesson.keyed and lesson.keyed.has_chart else BELOW_THE_WORDS)
    camera.location = (left + right) / 2 * RIGHT + lift * UP + CAMERA_DISTANCE * TO_VIEWER
    camera.rotation_euler, (scene.render.resolution_x, scene.render.resolution_y) = VIEW_ANGLES, PICTURE
    scene.collection.objects.link(camera)
    camera.hide_set(True, view_layer=scene.view_layers[0])
    scene.camera, scene.render.engine = camera, "BLENDER_WORKBENCH"


def add_example(options: ExampleOptions) -> tuple[Any, Report]:
    """A new scene with the lesson, and its comparison if it has one."""
    lesson, (name, caption) = LESSONS[options.example], EXAMPLES[options.example]
    with Transaction() as transaction:
        scene = transaction.new(bpy.data.scenes, name)
        scene.frame_end, scene.rotation_lab.lesson = lesson.frames, options.example
        report = _compared(transaction, scene, lesson.keyed) if lesson.keyed else Report("compare", changed=True)
        scene.rotation_lab.lesson_mark = scene.rotation_lab.comparison.keys_mark
        _add_camera(scene, lesson)
    report.headline = caption
    return scene, report
