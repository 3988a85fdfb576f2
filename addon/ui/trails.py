"""Trails and gimbal rings in the scene. mathutils only places them for drawing."""

from typing import Any

import blf
import gpu
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Matrix, Vector

from ..blender.comparison.store import source_of
from ..blender.scenes import present_frame
from ..blender.spaces import rotation_space
from ..blender.targets import Target, existing
from ..core.rotation.euler import ORDERS
from .drawing import Pen, width_of, write
from .geometry import Geometry

LABEL_SIZE, LABEL_DROP = 16, 0.15  # in pixels, and in strides of the row
RING_REACH = 0.9  # of the target's radius


def _placement(obj: Any, bone: str) -> Any:
    """The target's position and the space of its rotation channels."""
    if bone or obj.parent:
        position = obj.matrix_world @ obj.pose.bones[bone].head if bone else obj.matrix_world.translation
        turn = Matrix(rotation_space(Target(obj, bone)).tolist()).to_quaternion()
    else:
        position = obj.matrix_world.translation
        turn = obj.delta_rotation_euler if obj.rotation_mode in ORDERS else obj.delta_rotation_quaternion.normalized()
    return Matrix.LocRotScale(position, turn, None)


def _draw_rings(pen: Pen, geometry: Geometry, target: Target, placement: Any, size: float) -> None:
    """Each ring carries the ones inside it: the last-applied axis is the outermost."""
    angles, placement = target.owner.rotation_euler, placement @ Matrix.Scale(RING_REACH * size, 4)
    name: Any
    for name in reversed(target.mode.name):
        gpu.matrix.load_matrix(placement)
        pen.draw(geometry.rings["XYZ".index(name)], 1.8)
        placement = placement @ Matrix.Rotation(angles["XYZ".index(name)], 4, name) @ Matrix.Scale(0.92, 4)


def draw_trails(context: Any, stored: Any, geometry: Geometry) -> None:
    settings, pen, source = context.scene.rotation_lab.overlay, Pen(context), source_of(stored)
    view, is_row = gpu.matrix.get_model_view_matrix(), any(stored.stride)
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("NONE")
    with gpu.matrix.push_pop():  # type: ignore[attr-defined]
        for number, row in enumerate(stored.rows):
            obj = row.copy if number else source and source.obj
            if not (obj and (row.stand or obj).visible_get()):
                continue
            target = existing(obj, stored.bone if row.stand or not number else "") or Target(obj)
            world = view @ Matrix.Translation(row.stand.location) if row.stand else view
            if settings.rings and (not number or (is_row and row.name in ORDERS)) and target.mode.name in ORDERS:
                _draw_rings(pen, geometry, target, world @ _placement(obj, target.bone), stored.radius)
            if settings.trails:
                gpu.matrix.load_matrix(world @ _placement(obj, target.bone) if geometry.centres is None else world)
                pen.draw(geometry.trails[number], 2.0)
                pen.draw(None if number else geometry.trail_marks, 3.0)
    gpu.state.blend_set("NONE")


def draw_labels(context: Any, stored: Any, geometry: Geometry) -> None:
    """The name of each member of a row, beneath it."""
    if geometry.centres is None or not any(stored.stride):
        return
    now = int(geometry.frames[:-1].searchsorted(present_frame(context.scene)))
    anchor, texts = Vector(geometry.centres[now]), []
    size = LABEL_SIZE * context.preferences.system.ui_scale
    down = context.region_data.view_rotation @ Vector((0, -LABEL_DROP * Vector(stored.stride).length, 0))
    blf.size(0, size)
    for row, label, colour in zip(stored.rows, geometry.labels, geometry.colours, strict=True):
        point = anchor + down + (row.stand.location if row.stand else Vector())
        at = location_3d_to_region_2d(context.region, context.region_data, point)
        if at and (not row.stand or row.stand.visible_get()):
            texts.append((label, at.x - width_of(label) / 2, at.y - size, colour))
    write(texts)
