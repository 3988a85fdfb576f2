"""Trails and gimbal rings in the scene. mathutils only places them for drawing."""

from typing import Any

import gpu
from mathutils import Matrix

from ..blender.spaces import orientation_of, rotation_space, world_matrix
from ..blender.stored_study import source_of
from ..blender.targets import Target, active_target
from ..core.rotation.euler import ORDERS
from ..core.rotation.quaternion import matrix_from_quaternion
from .geometry import FAULT_COLOUR, Geometry, Pen

TRAIL_REACH = 1.12  # of the shape's radius
AXIS_COLOURS = ((1.0, 0.25, 0.35, 0.75), (0.55, 0.86, 0.1, 0.75), (0.2, 0.58, 1.0, 0.75))


def _placement(target: Target, radius: float) -> Any:
    """The target's position and the space of its rotation channels, at the trail's size."""
    obj = target.obj
    if target.bone or obj.parent:
        space = Matrix(matrix_from_quaternion(orientation_of(rotation_space(target))).tolist())
        return Matrix.LocRotScale(world_matrix(target)[:3, 3], space, (radius,) * 3)
    delta = (
        obj.delta_rotation_euler
        if obj.rotation_mode in ORDERS
        else obj.delta_rotation_quaternion.normalized()
    )
    return Matrix.LocRotScale(obj.matrix_world.translation, delta, (radius,) * 3)


def _draw_rings(pen: Pen, geometry: Geometry, target: Target, radius: float) -> None:
    """Each ring carries the ones inside it: the last-applied axis is the outermost."""
    with gpu.matrix.push_pop():
        gpu.matrix.multiply_matrix(_placement(target, radius))
        for name in reversed(target.mode):
            axis = "XYZ".index(name)
            pen.draw(geometry.rings[axis], AXIS_COLOURS[axis], 2.0)
            gpu.matrix.multiply_matrix(
                Matrix.Rotation(target.owner.rotation_euler[axis], 4, name) @ Matrix.Scale(0.92, 4)
            )


def draw_trails(context: Any, stored: Any, geometry: Geometry) -> None:
    settings, pen, source = context.scene.rotation_lab.overlay, Pen(context), source_of(stored)
    members = [source, *(Target(row.copy) if row.copy else None for row in stored.rows[1:])]
    shown = {i: member for i, member in enumerate(members) if member and member.obj.visible_get()}
    gpu.state.blend_set("ALPHA")
    gpu.state.depth_test_set("NONE")
    for i, member in shown.items() if settings.trails else ():
        with gpu.matrix.push_pop():
            gpu.matrix.multiply_matrix(_placement(member, stored.radius * TRAIL_REACH))
            pen.draw(geometry.trails[i], geometry.colours[i], 1.8)
            if geometry.ticks[i]:
                pen.draw(geometry.ticks[i], geometry.colours[i], 1.2)
            if not i and geometry.trail_marks:
                pen.draw(geometry.trail_marks, FAULT_COLOUR, 3.0)
    for target in {shown.get(0), active_target(context)} if settings.rings else ():
        if target and target in shown.values() and target.mode in ORDERS:
            _draw_rings(pen, geometry, target, stored.radius * 0.98)
    gpu.state.blend_set("NONE")
