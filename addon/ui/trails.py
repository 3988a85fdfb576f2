"""Trails and gimbal rings in the scene. mathutils only places them for drawing."""

from typing import Any

import gpu
from mathutils import Matrix

from ..blender.comparison_store import source_of
from ..blender.spaces import rotation_space
from ..blender.targets import Target
from ..core.rotation.euler import ORDERS
from .geometry import Geometry, Pen

TRAIL_REACH, RING_REACH = 1.12, 0.98  # of the shape's radius


def _placement(obj: Any, bone: str, size: float) -> Any:
    """The target's position and the space of its rotation channels, at this size."""
    if bone or obj.parent:
        position = obj.matrix_world @ obj.pose.bones[bone].head if bone else obj.matrix_world.translation
        turn = Matrix(rotation_space(Target(obj, bone)).tolist()).to_quaternion()
    else:
        position = obj.matrix_world.translation
        turn = obj.delta_rotation_euler if obj.rotation_mode in ORDERS else obj.delta_rotation_quaternion.normalized()
    return Matrix.LocRotScale(position, turn, (size, size, size))


def _draw_rings(pen: Pen, geometry: Geometry, target: Target, placement: Any) -> None:
    """Each ring carries the ones inside it: the last-applied axis is the outermost."""
    angles, placement = target.owner.rotation_euler, placement @ Matrix.Scale(RING_REACH / TRAIL_REACH, 4)
    name: Any
    for name in reversed(target.mode.name):
        gpu.matrix.load_matrix(placement)
        pen.draw(geometry.rings["XYZ".index(name)], 1.8)
        placement = placement @ Matrix.Rotation(angles["XYZ".index(name)], 4, name) @ Matrix.Scale(0.92, 4)


def draw_trails(context: Any, stored: Any, geometry: Geometry) -> None:
    settings, pen, source = context.scene.rotation_lab.overlay, Pen(context), source_of(stored)
    members = [(source.obj, source.bone) if source else (None, ""), *((row.copy, "") for row in stored.rows[1:])]
    view, size, active = gpu.matrix.get_model_view_matrix(), stored.radius * TRAIL_REACH, context.object
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("NONE")
    with gpu.matrix.push_pop():  # type: ignore[attr-defined]
        for number, (obj, bone) in enumerate(members):
            if not (obj and obj.visible_get()):
                continue
            placement = view @ _placement(obj, bone, size)
            if settings.rings and (obj == active or not number) and Target(obj, bone).mode.name in ORDERS:
                _draw_rings(pen, geometry, Target(obj, bone), placement)
            if settings.trails:
                gpu.matrix.load_matrix(placement)
                pen.draw(geometry.trails[number], 1.5)
                pen.draw(None if number else geometry.trail_marks, 3.0)
    gpu.state.blend_set("NONE")
