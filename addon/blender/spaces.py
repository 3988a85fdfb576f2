"""The spaces in which a target's channels act."""

from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import RotationError
from ..core.rotation.affine import FLAT
from ..core.rotation.quaternion import IDENTITY, quaternion_from_matrix
from ..core.rotation.transform import transform_from_quaternion, transform_from_translation
from .targets import Target, existing

_CARRYING = ("CHILD_OF", "FOLLOW_PATH", "ARMATURE")


def world_matrix(target: Target) -> Array:
    matrix = np.array(target.obj.matrix_world, dtype=float)
    return matrix @ np.array(target.owner.matrix, dtype=float) if target.bone else matrix


def _bone_to_world(target: Target, local: Array) -> Array:
    # Blender reads a nested sequence here column by column.
    converted = target.obj.convert_space(
        pose_bone=target.owner, matrix=local.T.tolist(), from_space="LOCAL", to_space="WORLD"
    )
    return np.array(converted, dtype=float)


def _parent_matrix(obj: Any) -> Array:
    if not obj.parent:
        return np.eye(4)
    if obj.parent_type == "BONE" and obj.parent.pose and (bone := obj.parent.pose.bones.get(obj.parent_bone)):
        if not bone.bone.use_relative_parent:
            tail = transform_from_translation(np.array([0, bone.bone.length, 0]))
            return world_matrix(Target(obj.parent, bone.name)) @ tail @ np.array(obj.matrix_parent_inverse)
    elif obj.parent_type == "OBJECT" and obj.parent.type != "CURVE":
        return np.array(obj.parent.matrix_world, dtype=float) @ np.array(obj.matrix_parent_inverse)
    return np.array(obj.matrix_world, dtype=float) @ np.linalg.pinv(np.array(obj.matrix_basis, dtype=float))


def _carriers(target: Target) -> list[Any]:
    """Its constraints that act as a parent does."""
    return [own for own in target.owner.constraints if own.type in _CARRYING and own.enabled and own.influence]


def _carried(target: Target) -> Array:
    """What those do to it in the world."""
    if not _carriers(target):
        return np.eye(4)
    basis = np.array(target.owner.matrix_basis, dtype=float)
    free = _bone_to_world(target, basis) if target.bone else _parent_matrix(target.obj) @ basis
    return world_matrix(target) @ np.linalg.pinv(free)


def rotation_space(target: Target) -> Array:
    """The 3×3 matrix that takes what the rotation channels have turned on to the world."""
    if target.bone:
        space = _bone_to_world(target, np.eye(4))
    else:
        space = _parent_matrix(target.obj) @ transform_from_quaternion(target.as_delta.quaternion)
    return (_carried(target) @ space)[:3, :3]


def location_space(target: Target) -> Array:
    """The 4×4 matrix that takes the location channels to the world."""
    if target.bone:
        origin, *tips = (_bone_to_world(target, transform_from_translation(step))[:, 3] for step in np.eye(4, 3, -1))
        space = np.column_stack([*(tip - origin for tip in tips), origin])
    else:
        space = _parent_matrix(target.obj) @ transform_from_translation(np.array(target.obj.delta_location))
    return _carried(target) @ space


def has_size(spaces: Array) -> Array:
    return np.abs(np.linalg.det(spaces)) >= FLAT**3


def inverse_of(space: Array) -> Array:
    if not has_size(space):
        raise RotationError("it is scaled to zero here, by itself or a parent. Go to frames on which it has a size")
    return np.linalg.inv(space)


def orientation_of(space: Array) -> Array:
    """The rotation nearest to a matrix that may scale, shear or mirror."""
    u, _, vt = np.linalg.svd(space[:3, :3])
    turn = u @ vt
    return quaternion_from_matrix(turn * np.sign(np.linalg.det(turn))) if np.isfinite(turn).all() else IDENTITY


def parent_of(target: Target) -> Target | None:
    if target.bone:
        return Target(target.obj, target.owner.parent.name if target.owner.parent else "")
    parent = target.obj.parent
    if not parent:
        return None
    on_bone = target.obj.parent_type == "BONE" and parent.pose and target.obj.parent_bone in parent.pose.bones
    return Target(parent, target.obj.parent_bone if on_bone else "")


def parents_of(target: Target) -> list[Target]:
    """Its parent, and so on upwards."""
    return [parent, *parents_of(parent)] if (parent := parent_of(target)) else []


def _holders_of(target: Target, turning: bool) -> list[Target | None]:
    is_hinged = turning and target.bone and not target.owner.bone.use_inherit_rotation
    parts = (part for own in _carriers(target) for part in getattr(own, "targets", [own]) if part.target)
    weighty = (part for part in parts if getattr(part, "weight", 1))  # a parent switch gives all but one no weight
    held = (existing(part.target, getattr(part, "subtarget", "") if part.target.pose else "") for part in weighty)
    return [Target(target.obj) if is_hinged else parent_of(target), *held]


def ancestors_of(target: Target, turning: bool = False) -> list[Target]:
    """All that carries it, as a parent or through a constraint. With `turning`, only what turns it too."""
    found = [target]
    for own in found:
        found += [holder for holder in dict.fromkeys(_holders_of(own, turning)) if holder and holder not in found]
    return found[1:]
