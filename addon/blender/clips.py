"""A clip: the F-curves of a legacy action, or of one slot of a slotted action."""

import re
from functools import cached_property, lru_cache
from typing import Any

import bpy

from ..core.report import Place
from .targets import Target
from .transaction import Transaction

RETIRED = " (retired)"  # ends the data path of a curve that goes when its transaction does
RECORDS = "rotation_lab"  # the custom property in which an action keeps its originals
SLOTTED = "slots" in bpy.types.Action.bl_rna.properties
_PATH = re.compile(r'(?:pose\.bones\[(?:"((?:[^"\\]|\\.)*)"|(\d+))\]\.)?(\w+)', re.DOTALL)


@lru_cache(maxsize=8192)
def parsed_path(path: str) -> tuple[str | int, str] | None:
    """The bone (a name, an index, or "" for the object) and the property that a data path names."""
    match = _PATH.fullmatch(path)
    if not match:
        return None
    name, number, prop = match.groups()
    return int(number) if number else bpy.utils.unescape_identifier(name) if name else "", prop


def slot_of(holder: Any) -> Any:
    """The slot that animation data, a strip or a constraint uses."""
    return holder.action_slot if SLOTTED else None


def is_set(holder: Any) -> bool:
    """Whether it has a clip. An action with no slot chosen plays nothing."""
    return bool(holder.action and (slot_of(holder) or not SLOTTED))


def slots_of(action: Any) -> list[Any]:
    """The slots that can animate objects."""
    if not SLOTTED:
        return [None] if action.id_root in ("OBJECT", "UNSPECIFIED", "") else []
    return [slot for slot in action.slots if slot.target_id_type in ("OBJECT", "UNSPECIFIED")]


def assign(holder: Any, action: Any, slot: Any) -> None:
    holder.action = action
    if SLOTTED and action:
        holder.action_slot = slot


def _copy_asset_mark(source: Any, action: Any) -> None:
    action.asset_mark()
    for name in ("catalog_id", "description", "author", "copyright", "license"):
        setattr(action.asset_data, name, getattr(source.asset_data, name))
    for tag in source.asset_data.tags:
        action.asset_data.tags.new(tag.name)


def fcurves_of(action: Any) -> list[Any]:
    """The curves of all of an action's slots."""
    if not SLOTTED:
        return action.fcurves[:]
    # Blender copies the whole way to a curve for each key that is read or written, and `channelbag` starts it afresh.
    bags = (strip.channelbag(slot) for layer in action.layers for strip in layer.strips for slot in action.slots)
    return [fcurve for bag in bags if bag for fcurve in bag.fcurves]


class Clip:
    def __init__(self, action: Any, slot: Any) -> None:
        self.action, self.slot = action, slot

    @staticmethod
    def new(transaction: Transaction, owner: str) -> "Clip":
        action = transaction.new(bpy.data.actions, owner + "Action")
        return Clip(action, action.slots.new("OBJECT", owner) if SLOTTED else None)

    def copy(self, transaction: Transaction) -> "Clip":
        """The same curves, alone in a new action."""
        action = transaction.create(bpy.data.actions, self.action.copy)
        if self.action.asset_data and not action.asset_data:
            _copy_asset_mark(self.action, action)
        if not SLOTTED:
            return Clip(action, None)
        for identifier in [slot.identifier for slot in action.slots if slot.identifier != self.slot.identifier]:
            for key in [k for k, e in action.get(RECORDS, {}).items() if e["slot"] == action.slots[identifier].handle]:
                del action[RECORDS][key]
            action.slots.remove(action.slots[identifier])
        return Clip(action, action.slots[0])

    @property
    def slot_name(self) -> str:
        return self.slot.name_display if self.slot else ""

    def place_of(self, target: Target) -> Place:
        return Place(target.obj.name, target.bone, self.action.name, self.slot_name)

    def container(self, ensure: bool = False) -> Any:
        """What holds `fcurves` and `groups`. A slot may have none yet."""
        if not SLOTTED:
            return self.action
        layers = self.action.layers
        if ensure:
            layer = layers[0] if layers else layers.new("Layer")
            strip = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
            return strip.channelbag(self.slot, ensure=True)
        return layers[0].strips[0].channelbag(self.slot) if layers and layers[0].strips else None

    @cached_property
    def paths(self) -> dict[str, dict[int, Any]]:
        """The F-curves by data path, then by channel."""
        by_path: dict[str, dict[int, Any]] = {}
        container = self.container()
        for fcurve in container.fcurves if container else ():
            by_path.setdefault(fcurve.data_path, {})[fcurve.array_index] = fcurve
        return by_path

    @property
    def every_fcurve(self) -> list[Any]:
        return [fcurve for own in self.paths.values() for fcurve in own.values()]

    @cached_property
    def index(self) -> dict[tuple[str | int, str], dict[int, Any]]:
        """The same by bone and property."""
        return {key: fcurves for path, fcurves in self.paths.items() if (key := parsed_path(path))}

    @cached_property
    def bones(self) -> set[str | int]:
        return {bone for bone, _ in self.index if bone != ""}

    @cached_property
    def _has_numbered_bones(self) -> bool:
        return any(isinstance(bone, int) for bone in self.bones)

    def fcurves(self, target: Target, prop: str) -> dict[int, Any]:
        """The F-curves of one property of a target, by channel."""
        named = self.index.get((target.bone, prop), {})
        if target.bone and self._has_numbered_bones:
            return self.index.get((target.obj.pose.bones.find(target.bone), prop), {}) | named
        return named

    @cached_property
    def frame_range(self) -> tuple[float, float]:
        ends = [*self.action.frame_range, *self.action.curve_frame_range]
        return min(ends), max(ends)


def animated_paths(block: Any) -> set[str]:
    """Those that the data-block's action and the strips of its unmuted tracks have curves for."""
    animation, clips = block.animation_data, set()
    holders = [animation, *(strip for track in animation.nla_tracks if not track.mute for strip in track.strips)]
    for holder in holders:
        holders += getattr(holder, "strips", ())
        if is_set(holder):
            clips.add((holder.action, slot_of(holder)))
    return {path for clip in clips for path in Clip(*clip).paths}


def set_range(transaction: Transaction, action: Any, first: float, last: float) -> None:
    # Each end is clamped to the other, and switching the range on fills it in, so the order matters.
    for name, value in (("frame_end", last), ("frame_start", first), ("frame_end", last), ("use_frame_range", True)):
        transaction.set(action, name, value)
