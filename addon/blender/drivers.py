"""Drivers whose result depends on how a rotation is represented."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

import bpy

from ..core.channels import Channels, Euler
from ..core.errors import RotationError
from .clips import parsed_path
from .owned import users_own
from .targets import Target

# The paths that may move something: a transform, a constraint, a custom property, a path's time or a shape key.
_MOVING = re.compile(r'(^|\.)((delta_)?(location|rotation_\w+|scale)|eval_time|value)$|constraints\[|"\]$')
_ROTATION = re.compile(
    r"(?:(.*)\.)?((?:delta_)?rotation_(?:euler|quaternion|axis_angle|mode))(?:\[\d+\]|\.\w+)?", re.DOTALL
)


def animated_data() -> Iterator[Any]:
    for prop in bpy.data.bl_rna.properties:
        if prop.type == "COLLECTION" and prop.identifier != "all_ids":
            for block in getattr(bpy.data, prop.identifier):
                if not hasattr(block, "animation_data"):
                    break
                # Embedded node trees have drivers of their own.
                yield from (
                    owner for owner in (block, getattr(block, "node_tree", None)) if owner and owner.animation_data
                )


def drivers_of(block: Any) -> list[Any]:
    animation = getattr(block, "animation_data", None)
    return animation.drivers[:] if animation else []


def sources_in(fcurves: Iterable[Any]) -> Iterator[Any]:
    """The targets of these drivers' variables."""
    return (source for fcurve in fcurves for variable in fcurve.driver.variables for source in variable.targets)


def variables_reading(scene: Any) -> list[Any]:
    users = bpy.data.user_map(subset=[scene])[scene]
    return [source for block in users for source in sources_in(drivers_of(block)) if source.id == scene]


def _is_python(driver: Any) -> bool:
    return driver.type == "SCRIPTED" and not driver.is_simple_expression


def blocked_drivers(objects: Iterable[Any], shape_keys: Iterable[Any] = ()) -> Iterator[str]:
    """A message for each whose script may not run. It stands still, which is not what its author sees."""
    holders = chain((own for obj in objects for own in (obj, obj.data)), shape_keys)
    for block in holders if bpy.app.autoexec_fail else ():
        for fcurve in (own for own in drivers_of(block) if _MOVING.search(own.data_path) and not own.mute):
            if _is_python(fcurve.driver) and not fcurve.driver.is_valid:
                yield (
                    f'the driver of {fcurve.data_path} on "{block.name}" is a script, which may not run. '
                    "Open the file in a window, allow its scripts, and flatten it there"
                )


def _rotations_in(start: Any, path: str) -> list[tuple[Any, str, str]]:
    """The object, bone and rotation property that a data path leads to, through any other data."""
    if not (start and (match := _ROTATION.fullmatch(path))):
        return []
    try:
        owners = [start.path_resolve(match[1]) if match[1] else start]
    except ValueError:
        return []
    if isinstance(start, bpy.types.Scene) and match[1] == "camera":
        owners += [marker.camera for marker in start.timeline_markers]
    return [
        (owner.id_data, owner.name if owner != owner.id_data else "", match[2])
        for owner in owners
        if isinstance(owner, bpy.types.Object | bpy.types.PoseBone)
    ]


def _starts(variable: Any) -> list[Any]:
    """What a variable's data path may begin at."""
    source, scenes = variable.targets[0], bpy.data.scenes
    if variable.type == "CONTEXT_PROP":
        return scenes[:] if source.context_property == "ACTIVE_SCENE" else [v for s in scenes for v in s.view_layers]
    return [source.id] if variable.type == "SINGLE_PROP" else []


def _follows_order(source: Any) -> bool:
    return bool(source.id) and source.transform_type.startswith("ROT") and source.rotation_mode == "AUTO"


class Drivers:
    """An index of the file's drivers by the rotation that they write or read."""

    def __init__(self, blocks: list[Any] | None = None) -> None:
        """Of these animated data-blocks, or of all."""
        self.animated = users_own(animated_data()) if blocks is None else blocks

    @cached_property
    def driven(self) -> list[Any]:
        return [block for block in self.animated if block.animation_data.drivers]

    @cached_property
    def need_the_scene(self) -> bool:
        """Whether any could read what a stand-in lacks: the file itself, from Python, or the camera of a marker."""
        fcurves, scenes = [own for block in self.driven for own in drivers_of(block)], bpy.data.scenes[:]
        has_cuts = any(marker.camera for scene in scenes for marker in scene.timeline_markers)
        reads_camera = has_cuts and any(source.data_path.startswith("camera") for source in sources_in(fcurves))
        return reads_camera or any(_is_python(own.driver) for own in fcurves)

    @cached_property
    def _index(self) -> dict[tuple[Any, str], list[tuple[str, str, Any]]]:
        index: dict[tuple[Any, str], list[tuple[str, str, Any]]] = {}
        for block in self.driven:
            for fcurve in (own for own in block.animation_data.drivers if not own.mute):
                for found in _rotations_in(block, fcurve.data_path):
                    index.setdefault(found[:2], []).append(("WRITES", found[2], block))
                if fcurve.driver.use_self and "rotation_" in fcurve.driver.expression:
                    bone = (parsed_path(fcurve.data_path) or ("",))[0]
                    index.setdefault((block, str(bone)), []).append(("READS", "", (block, fcurve)))
                for variable in fcurve.driver.variables:
                    source = variable.targets[0]
                    for start in _starts(variable):
                        for found in _rotations_in(start, source.data_path):
                            index.setdefault(found[:2], []).append(("READS", found[2], (block, fcurve)))
                    if variable.type == "TRANSFORMS" and _follows_order(source):
                        bone = source.bone_target if source.id.type == "ARMATURE" else ""
                        index.setdefault((source.id, bone), []).append(("DECOMPOSES", "", (block, fcurve, source)))
        return index

    def _of(self, target: Target, kind: str, props: tuple[str, ...] = ("",)) -> list[Any]:
        return [
            item for how, prop, item in self._index.get((target.obj, target.bone), ()) if how == kind and prop in props
        ]

    def check_undriven(self, target: Target, *modes: Channels) -> None:
        """Keys cannot be judged on channels that a driver overrides."""
        props = (*(target.property_for(mode) for mode in modes), "rotation_mode")
        if self._of(target, "WRITES", props):
            raise RotationError("a driver sets its rotation. Flatten it first")

    def readers(self, target: Target, *modes: Channels) -> list[Any]:
        """The data-blocks with a driver that reads the channel values in one of these modes."""
        props = ("", "rotation_mode", *(target.property_for(mode) for mode in modes))
        return [block for block, _ in self._of(target, "READS", props)]

    def decomposers(self, target: Target) -> list[Any]:
        """The driver variables that read Euler angles in whatever order the target has."""
        return [source for *_, source in self._of(target, "DECOMPOSES")]

    def depending_on(self, target: Target) -> list[tuple[Any, Any]]:
        """The data-block and F-curve of each driver that does either, in any mode."""
        return [item[:2] for how, _, item in self._index.get((target.obj, target.bone), ()) if how != "WRITES"]

    def use_values(self, target: Target) -> bool:
        """Whether any driver makes the channel values matter, apart from the pose that they give."""
        written = self._of(target, "WRITES", (target.property_for(target.mode),))
        return bool(
            written
            or self.readers(target, target.mode)
            or (isinstance(target.mode, Euler) and self.decomposers(target))
        )
