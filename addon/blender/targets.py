"""Objects and pose bones behind one face."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Array
from ..core.channels import AXIS_ANGLE, MODES, QUATERNION, XYZ, Channels
from ..core.errors import RotationError
from ..core.report import Place

REPRESENTATIONS = (QUATERNION, XYZ, AXIS_ANGLE)  # one mode for each rotation property
MODE_KEY_VALUES = {mode: -1 if mode == AXIS_ANGLE else number for number, mode in enumerate(MODES.values())}


@dataclass(frozen=True)
class Target:
    """An object, one of its pose bones, or its delta rotation."""

    obj: Any
    bone: str = ""
    delta: bool = False

    @property
    def owner(self) -> Any:
        return self.obj.pose.bones[self.bone] if self.bone else self.obj

    @property
    def mode(self) -> Channels:
        return MODES[self.owner.rotation_mode]

    @property
    def place(self) -> Place:
        return Place(self.obj.name, self.bone)

    @property
    def as_delta(self) -> "Target":
        return replace(self, delta=True)

    @property
    def parts(self) -> tuple["Target", ...]:
        """The rotations that share its mode: its own and, for an object, its delta."""
        return (self,) if self.bone else (self, self.as_delta)

    def property_for(self, mode: Channels) -> str:
        """The property that holds the rotation in a mode. An axis-angle delta has a name, but no property."""
        return "delta_" * self.delta + mode.prop

    def path_of(self, name: str) -> str:
        return f'pose.bones["{bpy.utils.escape_identifier(self.bone)}"].{name}' if self.bone else name

    def values(self, mode: Channels) -> Array:
        """The values that the property of a mode holds now."""
        if self.delta and (self.bone or mode == AXIS_ANGLE):
            return mode.rest
        return np.array(getattr(self.owner, self.property_for(mode))[:], dtype=float)

    @property
    def quaternion(self) -> Array:
        return self.mode.poses(self.values(self.mode))

    def check_editable(self) -> None:
        if not self.obj.is_editable:
            raise RotationError("it is linked from another file. Make it local, or edit that file")
        if self.obj.override_library and self.obj.override_library.is_system_override:
            raise RotationError("its library override is not editable, so changes would be lost. Make it editable")


def existing(obj: Any, bone: str) -> Target | None:
    """The target, unless its object or its bone is gone."""
    return Target(obj, bone) if obj and (not bone or (obj.pose and bone in obj.pose.bones)) else None


def target_at(place: Place) -> Target | None:
    return existing(bpy.data.objects.get(place.object), place.bone)


def targets_of(objects: Iterable[Any]) -> list[Target]:
    """Objects, each armature standing for itself and all its bones."""
    return [Target(obj, bone) for obj in objects for bone in ("", *(obj.pose.bones.keys() if obj.pose else ()))]


def selected_targets(context: Any, whole_armatures: bool = True) -> list[Target]:
    """The selected bones in Pose mode, otherwise the selected objects."""
    if context.mode == "POSE":
        return [Target(bone.id_data, bone.name) for bone in context.selected_pose_bones or ()]
    objects = context.selected_objects
    return targets_of(objects) if whole_armatures else [Target(obj) for obj in objects]


def rigs_left_out(objects: Collection[Any]) -> list[Any]:
    """Those of the skins among the objects. Clicking on a character selects its skin."""
    return [rig for obj in objects if (rig := obj.find_armature()) and rig not in objects]


def skinned_to(context: Any) -> list[Any]:
    return rigs_left_out(context.selected_objects if context.mode == "OBJECT" else ())


def selected_with_rigs(context: Any) -> list[Target]:
    return list(dict.fromkeys([*selected_targets(context), *targets_of(skinned_to(context))]))


def active_target(context: Any) -> Target | None:
    if context.mode == "POSE" and context.active_pose_bone:
        return Target(context.active_pose_bone.id_data, context.active_pose_bone.name)
    return Target(context.object) if context.object else None


def select_only(target: Target, view_layer: Any) -> None:
    """Make the target the whole selection, in Pose mode if it is a bone."""
    obj, active = target.obj, view_layer.objects.active
    if not obj.visible_get(view_layer=view_layer):
        raise RotationError(f"{target.place} is hidden or in another scene")
    if active and active.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for other in list(view_layer.objects.selected):
        other.select_set(False, view_layer=view_layer)
    obj.select_set(True, view_layer=view_layer)
    view_layer.objects.active = obj
    if target.bone and obj.is_editable:
        bpy.ops.object.mode_set(mode="POSE")
        obj.data.bones.active = obj.data.bones[target.bone]
        for bone in obj.pose.bones:
            (bone if hasattr(bone, "select") else bone.bone).select = bone.name == target.bone
