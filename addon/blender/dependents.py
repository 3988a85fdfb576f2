"""Drivers and constraints whose result depends on how a rotation is represented."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import bpy

from ..core.channels import Channels, Euler
from ..core.errors import RotationError
from .clips import parsed_path
from .targets import Target
from .usage import constraints_of

Setting = tuple[Any, str, Any]  # a struct, the name of a property, and its new value


def _animated_data() -> Iterator[Any]:
    for prop in bpy.data.bl_rna.properties:
        if prop.type == "COLLECTION" and prop.identifier != "all_ids":
            for block in getattr(bpy.data, prop.identifier):
                if not hasattr(block, "animation_data"):
                    break
                # Embedded node trees have drivers of their own.
                yield from (
                    owner for owner in (block, getattr(block, "node_tree", None)) if owner and owner.animation_data
                )


def _rotation_in(obj: Any, path: str) -> tuple[Any, str, str] | None:
    """The object, bone and rotation property that a data path leads to, or into."""
    at = path.rfind("rotation_")
    if at < 0 or not isinstance(obj, bpy.types.Object):
        return None
    parsed = parsed_path(path[:at] + path[at:].split("[")[0].split(".")[0])
    if not parsed:
        return None
    bone, prop = parsed
    if isinstance(bone, int):
        bone = obj.pose.bones[bone].name if obj.pose and bone < len(obj.pose.bones) else "?"
    return obj, bone, prop


def _follows_order(source: Any) -> bool:
    return bool(source.id) and source.transform_type.startswith("ROT") and source.rotation_mode == "AUTO"


class Drivers:
    """An index of the file's drivers by the rotation that they write or read."""

    @cached_property
    def _index(self) -> dict[tuple[Any, str], list[tuple[str, str, Any]]]:
        index: dict[tuple[Any, str], list[tuple[str, str, Any]]] = {}
        for block in _animated_data():
            for fcurve in block.animation_data.drivers:
                if (found := _rotation_in(block, fcurve.data_path)) and not fcurve.mute:
                    index.setdefault(found[:2], []).append(("WRITES", found[2], block))
                if fcurve.driver.use_self and "rotation_" in fcurve.driver.expression:
                    bone = (parsed_path(fcurve.data_path) or ("",))[0]
                    index.setdefault((block, str(bone)), []).append(("READS", "", block))
                for variable in fcurve.driver.variables:
                    source = variable.targets[0]
                    if variable.type == "SINGLE_PROP" and (found := _rotation_in(source.id, source.data_path)):
                        index.setdefault(found[:2], []).append(("READS", found[2], block))
                    elif variable.type == "TRANSFORMS" and _follows_order(source):
                        bone = source.bone_target if source.id.type == "ARMATURE" else ""
                        index.setdefault((source.id, bone), []).append(("DECOMPOSES", "", source))
        return index

    def _of(self, target: Target, kind: str, props: tuple[str, ...] = ("",)) -> list[Any]:
        return [
            item for how, prop, item in self._index.get((target.obj, target.bone), ()) if how == kind and prop in props
        ]

    def check_undriven(self, target: Target, *modes: Channels) -> None:
        """Keys cannot be judged on channels that a driver overrides."""
        props = (*(target.property_for(mode) for mode in modes), "rotation_mode")
        if self._of(target, "WRITES", props):
            raise RotationError("a driver sets its rotation. Bake or remove the driver first")

    def readers(self, target: Target, *modes: Channels) -> list[Any]:
        """The data-blocks with a driver that reads the channel values in one of these modes."""
        return self._of(target, "READS", ("", *(target.property_for(mode) for mode in modes)))

    def decomposers(self, target: Target) -> list[Any]:
        """The driver variables that read Euler angles in whatever order the target has."""
        return self._of(target, "DECOMPOSES")

    def use_values(self, target: Target) -> bool:
        """Whether any driver makes the channel values matter, apart from the pose that they give."""
        written = self._of(target, "WRITES", (target.property_for(target.mode),))
        return bool(
            written
            or self.readers(target, target.mode)
            or (isinstance(target.mode, Euler) and self.decomposers(target))
        )


def implied_order(mode: Channels) -> str:
    """The order that Blender decomposes a rotation in when a setting says "Default"."""
    return mode.name if isinstance(mode, Euler) else "XYZ"


_ORDER_SETTINGS = {
    "LIMIT_ROTATION": ("euler_order",),
    "COPY_ROTATION": ("euler_order",),
    "TRANSFORM": ("from_rotation_mode", "to_euler_order"),
}


def constraint_pins(target: Target, mode: Channels) -> list[Setting]:
    """The settings that keep constraints acting as they do, once the target is in `mode`."""
    order, pins = implied_order(target.mode), []
    reordered = order != implied_order(mode)
    for constraint in target.owner.constraints:
        if reordered:
            pins += [
                (constraint, name, order)
                for name in _ORDER_SETTINGS.get(constraint.type, ())
                if getattr(constraint, name) == "AUTO"
            ]
    if not (target.bone or (isinstance(target.mode, Euler) and isinstance(mode, Euler))):
        for constraint in constraints_of(target.obj):
            own = constraint in target.obj.constraints[:]
            if constraint.type == "ACTION" and constraint.action and (own or constraint.use_bone_object_action):
                raise RotationError(
                    f'Action constraint "{constraint.name}" plays object rotation differently in each mode. '
                    "Choose an Euler order, or bake the constraint first"
                )
    return pins


def partial_child_ofs() -> dict[tuple[Any, str], str]:
    """The names of Child Of constraints that drop some rotation axes, by the owners and targets they decompose."""
    found = {}
    objects: Any = bpy.data.objects
    for obj in objects:
        for owner in (obj, *(obj.pose.bones if obj.pose else ())):
            for c in owner.constraints:
                if c.type == "CHILD_OF" and 0 < c.use_rotation_x + c.use_rotation_y + c.use_rotation_z < 3:
                    found[obj, "" if owner is obj else owner.name] = found[c.target, c.subtarget] = c.name
    return found
