"""A comparison kept in the scene, so that its figures and overlay outlast undo and reloading."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...core.arrays import Array
from ...core.comparison import Comparison
from ...core.errors import RotationError
from ...core.report import ComparisonRow, Place
from ..scenes import is_in
from ..targets import Target, existing
from .ownership import release

UNMEASURED = "-"  # in place of a mark, which no keys have
ORIGINAL, ORIGINAL_COLOUR = "ORIGINAL", (0.92, 0.92, 0.92)


@dataclass(frozen=True, eq=False)
class Row:
    name: str  # of a method, an order, or ORIGINAL
    label: str
    colour: tuple[float, ...]
    keys: int
    copy: Any = None  # of the traced object
    stand: Any = None


def clear(stored: Any) -> None:
    for name in list(stored.keys()):
        del stored[name]


def drop_copies(stored: Any) -> None:
    """Following makes them again."""
    if home := stored.collection:
        stored.collection, stored.keys_mark = None, UNMEASURED
        release(stored.id_data, home)


def _put(holder: Any, name: str, array: Array) -> None:
    """Given an array for a property that exists, Blender keeps the old length and writes past its end."""
    holder.pop(name, None)
    holder[name] = np.ascontiguousarray(array, dtype=np.float32).ravel()


def store_rows(stored: Any, rows: Sequence[Row]) -> None:
    """Rows that were there keep their figures until there are new ones."""
    if [entry.name for entry in stored.rows] != [row.name for row in rows]:
        stored.rows.clear()
        for row in rows:
            stored.rows.add().name = row.name
        stored["reference"] = max(stored.rows.find("SLERP"), 0)
    for entry, row in zip(stored.rows, rows, strict=True):
        entry.label, entry.colour, entry.key_count = row.label, row.colour, row.keys
        entry.copy, entry.stand = row.copy, row.stand


def store_trace(stored: Any, target: Target, action: str, timing: tuple[float, float], radius: float) -> None:
    stored.source, stored.bone, stored.action, stored.timing, stored.radius = (
        target.obj,
        target.bone,
        action,
        timing,
        radius,
    )


def store_motion(stored: Any, frames: Array, **per_row: Array) -> None:
    stored.first_frame, stored.step, stored.stamp = frames[0], frames[1] - frames[0], uuid.uuid4().hex
    for name, arrays in per_row.items():
        for entry, array in zip(stored.rows, arrays, strict=True):
            _put(entry, name, array)


def store_places(stored: Any, places: Sequence[Place], centres: Array) -> None:
    stored["objects"], stored["bones"] = [place.object for place in places], [place.bone for place in places]
    _put(stored, "centres", centres)


def store_subject(stored: Any, targets: Sequence[Target], objects: Sequence[Any]) -> None:
    for entries, members in ((stored.targets, targets), (stored.members, map(Target, objects))):
        entries.clear()
        for target in members:
            entry = entries.add()
            entry.obj, entry.bone = target.obj, target.bone
    for entry in (entry for entry in stored.members if entry.obj.pose and entry.obj.pose.bones):
        entry["bones"] = entry.obj.pose.bones.keys()


def follow_renames(stored: Any) -> None:
    """Blender tells nobody when a bone is renamed, but the bone keeps its place among the others."""
    for member in (entry for entry in stored.members if entry.obj and entry.obj.pose and "bones" in entry):
        old, new = member["bones"], member.obj.pose.bones.keys()
        if len(old) == len(new) and (gone := set(old) - set(new)):
            names = {was: now for was, now in zip(old, new, strict=True) if was in gone and now not in old}
            for holder, obj in ((stored, stored.source), *((entry, entry.obj) for entry in stored.targets)):
                if obj == member.obj and holder.bone in names:
                    holder.bone = names[holder.bone]
            member["bones"] = new


def array_of(holder: Any, name: str, *shape: int) -> Array | None:
    """A fault's track, and a comparison of format 1, have poses alone."""
    return np.asarray(holder[name], dtype=float).reshape(-1, *shape) if name in holder else None


def source_of(stored: Any) -> Target | None:
    """The traced target, if it is still there."""
    return existing(stored.source, stored.bone)


def targets_in(stored: Any) -> list[Target]:
    """The compared targets that are still in the scene."""
    found = [existing(entry.obj, entry.bone) for entry in stored.targets] or [source_of(stored)]
    if targets := [target for target in found if target and is_in(stored.id_data, target.obj)]:
        return targets
    raise RotationError("What was compared is no longer in the scene")


def _figures(stored: Any, comparison: Comparison, number: int) -> ComparisonRow:
    entry = stored.rows[number]
    figures = comparison.summary(number, entry.label, entry.key_count)
    if (worst := array_of(entry, "worst", 2, 3)) is None:
        return figures
    (angle, frame, turned), (distance, distance_frame, moved) = worst[comparison.reference].tolist()
    places = [Place(stored["objects"][int(node)], stored["bones"][int(node)]) for node in (turned, moved)]
    return replace(
        figures,
        worst_deviation=float(np.degrees(angle)),
        worst_frame=frame,
        worst_place=places[0],
        distance=distance,
        distance_frame=distance_frame,
        distance_place=places[1],
    )


_loaded: dict[tuple[str, int], tuple[Comparison, list[ComparisonRow]]] = {}


def load(stored: Any) -> tuple[Comparison, list[ComparisonRow]]:
    """The stored comparison and the figures of its rows, worked out once."""
    key = stored.stamp, int(stored.reference or 0)
    if key not in _loaded:
        poses = np.array([array_of(row, "poses", 4) for row in stored.rows])
        comparison = Comparison(stored.first_frame + stored.step * np.arange(poses.shape[1]), poses, key[1])
        if len(_loaded) > 3:
            _loaded.clear()
        _loaded[key] = comparison, [_figures(stored, comparison, number) for number in range(len(poses))]
    return _loaded[key]
