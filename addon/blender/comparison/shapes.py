"""Shapes and colours for what has none of its own, and the size of a target."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core import dart
from ...core.arrays import Array
from ...core.rotation.transform import transform_points
from ...core.rotation.vector import length
from ..targets import Target

_BONE_POINTS = np.array([(0, 0, 0), (0.1, 0.15, 0), (0, 0.15, 0.1), (-0.1, 0.15, 0), (0, 0.15, -0.1), (0, 1, 0)])
_BONE_FACES = np.array([face for a, b in ((1, 2), (2, 3), (3, 4), (4, 1)) for face in ((0, a, b), (5, b, a))])


def as_dart(mesh: Any, size: float = 1.0, behind_lens: bool = False) -> Any:
    """A camera's dart ends at its lens, so that it is not in the picture."""
    x, y, z = size * np.array(dart.POINTS).T
    mesh.from_pydata(np.column_stack((x, z, size - y) if behind_lens else (x, y, z)).tolist(), (), dart.FACES)
    return mesh


def skin_bones(obj: Any, rig: Any, points: Array = _BONE_POINTS, faces: Any = _BONE_FACES) -> None:
    """Make a mesh object follow a rig. If its mesh is empty, it gets one shape, or one for each bone."""
    obj.parent = obj.modifiers.new("Armature", "ARMATURE").object = rig
    if obj.data.vertices:
        return
    bones = [bone for bone in rig.data.bones if bone.use_deform]
    shapes, count = np.broadcast_to(points, (len(bones), *points.shape[-2:])), points.shape[-2]
    placed = [transform_points(own * b.length, np.array(b.matrix_local)) for own, b in zip(shapes, bones, strict=True)]
    every = np.concatenate([faces + count * number for number in range(len(bones))])
    obj.data.from_pydata(np.concatenate(placed).tolist(), (), every.tolist())
    for number, bone in enumerate(bones):
        obj.vertex_groups.new(name=bone.name).add(range(count * number, count * (number + 1)), 1, "REPLACE")


def coloured(material: Any, colour: Sequence[float], alpha: float = 1.0) -> Any:
    """Gives the material an sRGB colour, in every kind of shading."""
    linear = tuple(((part + 0.055) / 1.055) ** 2.4 for part in colour)
    material.diffuse_color = *linear, alpha
    material.surface_render_method = "BLENDED" if alpha < 1 else "DITHERED"
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    for node in material.node_tree.nodes:
        if "Base Color" in node.inputs:
            node.inputs["Base Color"].default_value, node.inputs["Alpha"].default_value = (*linear, 1), alpha
    return material


def corners_of(obj: Any) -> Array:
    """Of the box around it, in the world."""
    return transform_points(np.array(obj.bound_box, dtype=float), np.array(obj.matrix_world, dtype=float))


def reach_of(target: Target) -> float:
    """In its own space: a bone's length, or how far an object's shape reaches from its origin."""
    if target.bone:
        return float(target.owner.bone.length)
    points = np.array(target.obj.bound_box, dtype=np.float32)
    if target.obj.type == "MESH" and not target.obj.modifiers:
        points = np.empty((len(target.obj.data.vertices), 3), dtype=np.float32)
        target.obj.data.vertices.foreach_get("co", points.ravel())
    return float(length(points).max(initial=0)) or 1.0


def radius_of(target: Target) -> float:
    """The same in the world."""
    return reach_of(target) * float(np.abs(target.obj.matrix_world.to_scale()).max())
