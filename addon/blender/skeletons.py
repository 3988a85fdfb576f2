"""Objects and their bones, read into a skeleton."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.rotation.quaternion import shown_as
from ..core.rotation.transform import transform_from_quaternion, transform_from_translation, transform_points
from ..core.skeleton import GIRTH, LEAST_GIRTH, NO_PARENT, Inheritance, Node, Skeleton, corners_of
from .spaces import parent_of
from .targets import Target

_SHAPED = ("MESH", "CURVE", "SURFACE", "FONT", "META", "CURVES", "POINTCLOUD", "GREASEPENCIL", "GPENCIL", "LATTICE")
_CUBE = np.array([[-1.0] * 3, [1.0] * 3])


def instanced_by(obj: Any) -> list[Any]:
    is_instancer = obj.instance_type == "COLLECTION" and obj.instance_collection
    return obj.instance_collection.all_objects[:] if is_instancer else []


def _instanced_corners(obj: Any) -> Array:
    shown = (own for own in instanced_by(obj) if own.type in _SHAPED or instanced_by(own))
    corners = [transform_points(corners_of(rest_box(own)).T, np.array(own.matrix_world)) for own in shown]
    return np.concatenate(corners) - obj.instance_collection.instance_offset if corners else np.zeros(3)


def rest_box(obj: Any) -> Array:
    """Two opposite corners, in its own space: around a rig's bones at rest, a shape, or what is drawn for neither."""
    if obj.pose and obj.data.bones:
        points: Array = np.empty((2, len(obj.data.bones), 3), dtype=np.float32)
        for name, row in zip(("head_local", "tail_local"), points, strict=True):
            obj.data.bones.foreach_get(name, row.ravel())
        # An importer has to guess the lengths, and can make a root far longer than the whole character.
        lengths = np.linalg.norm(points[1] - points[0], axis=1)
        is_wild = lengths > 10 * max(np.ptp(points[0], axis=0).max(), np.median(lengths))
        for row in np.flatnonzero(is_wild).tolist():
            if obj.data.bones[row].children:
                points[1, row] = points[0, row]
    else:
        points = np.array(obj.bound_box) if obj.type in _SHAPED else _instanced_corners(obj)
    points = points.reshape(-1, 3).astype(float)
    box = np.array([points.min(axis=0), points.max(axis=0)])
    return box if np.ptp(box, axis=0).any() else _CUBE * obj.empty_display_size


def is_skin(obj: Any) -> bool:
    """Whether its bones say where it is."""
    return any(modifier.type == "ARMATURE" for modifier in obj.modifiers)


def _object_node(obj: Any, parent: int) -> Node:
    rest, above, box = np.eye(4), parent_of(Target(obj)), rest_box(obj)
    if above:
        tail = above.owner.bone.length if above.bone else 0.0
        rest = transform_from_translation(np.array([0, tail, 0])) @ np.array(obj.matrix_parent_inverse)
    turn = transform_from_quaternion(shown_as(Target(obj).as_delta.quaternion))
    rest = rest @ transform_from_translation(np.array(obj.delta_location)) @ turn
    if obj.type == "CAMERA" and obj.data.type == "PERSP":
        # So far ahead, a share of its size is that share of its picture.
        box[0, 2] = -np.ptp(box, axis=0).max() / (2 * np.tan(obj.data.angle / 2))
    elif not (obj.type in _SHAPED or instanced_by(obj)) or is_skin(obj):
        box = _CUBE * LEAST_GIRTH * np.ptp(box, axis=0).max()
    return Node(parent, rest, box, 0.0, turn[:3, :3].T, np.array(obj.delta_scale))


def _bone_nodes(obj: Any, own: int, names: Sequence[str]) -> list[Node]:
    """They follow the object's own node."""
    bones, least = obj.data.bones, LEAST_GIRTH * np.ptp(rest_box(obj), axis=0).max()
    matrices = np.empty((len(bones), 4, 4), dtype=np.float32)
    bones.foreach_get("matrix_local", matrices.ravel())
    rests = dict(zip(bones.keys(), matrices.swapaxes(1, 2).astype(float), strict=True))
    numbers, nodes = {name: own + 1 + row for row, name in enumerate(names)}, []
    for name in names:
        bone = bones[name]
        above = rests[bone.parent.name] if bone.parent else np.eye(4)
        rest, girth = np.linalg.solve(above, rests[name]), max(GIRTH * bone.length, least)
        axes = (np.eye(3) if bone.use_local_location else rest[:3, :3].T) * (not bone.use_connect)
        inheritance = Inheritance(own, bone.use_inherit_rotation, bone.inherit_scale) if bone.parent else None
        box = np.array([[-girth, 0, -girth], [girth, bone.length, girth]])
        parent = numbers[bone.parent.name] if bone.parent else own
        nodes.append(Node(parent, rest, box, bone.length, axes, inheritance=inheritance, parent_rest=above))
    return nodes


def _depth(obj: Any) -> int:
    return 1 + _depth(obj.parent) if obj.parent else 0


def read_skeleton(objects: Sequence[Any]) -> tuple[Skeleton, list[Target]]:
    """Gives the target of each node too. An object whose parent is not among them stands as if it had none."""
    nodes: list[Node] = []
    numbers: dict[Target, int] = {}
    for obj in sorted(objects, key=_depth):
        own, above = len(nodes), parent_of(Target(obj))
        names = obj.data.bones.keys() if obj.pose else []  # a parent is listed before its children
        nodes.append(_object_node(obj, numbers.get(above, NO_PARENT) if above else NO_PARENT))
        nodes += _bone_nodes(obj, own, names) if names else []
        numbers |= {Target(obj, name): own + row for row, name in enumerate(("", *names))}
    return Skeleton(nodes), list(numbers)
