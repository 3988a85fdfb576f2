"""The keys of one F-curve, in and out of arrays."""

import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.curves.curve import (
    AUTO_CLAMPED,
    BEZIER,
    CONSTANT,
    FREE,
    GENERATED,
    KEY_FIELDS,
    LINEAR,
    MERGE_DISTANCE,
    TRACED,
    Curve,
    Cycles,
    default_settings,
    plain_curve,
    uses_only,
)
from ..core.curves.easing import DEFAULT_SETTINGS, EASE_AUTO
from .transaction import Transaction

Columns = dict[str, Array]
POINTS = ("co", "handle_left", "handle_right")
ENUMS = ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
EASING_SETTINGS = ("back", "amplitude", "period")
FLAGS = ("select_control_point", "select_left_handle", "select_right_handle")
# A traced key is stored as a Generated key with this overshoot, which only Back easing reads. It is all but
# Blender's default, and unlike a list of frames it travels with the key when that is moved, scaled or pasted.
TRACE_MARK = np.float32(1.70166)


def _columns(points: Any, names: tuple[str, ...], dtype: Any, length: int) -> Array:
    """A row for each of these properties of every key. Enumerations as unsigned bytes take Blender's fast path."""
    rows = np.empty((len(names), length), dtype)
    for name, row in zip(names, rows, strict=True):
        points.foreach_get(name, row)
    return rows


def evaluated(fcurve: Any, frames: Array) -> Array:
    """Blender's evaluation of one curve, modifiers included."""
    return np.fromiter(map(fcurve.evaluate, frames.tolist()), float, len(frames))


def plain_cycles(fcurve: Any) -> Any:
    """The curve's Cycles modifier, if it acts on the keys everywhere and in full."""
    first = fcurve.modifiers[0] if fcurve.modifiers else None
    if first and first.type == "CYCLES" and not (first.mute or first.use_restricted_range):
        return first if first.influence == 1 or not first.use_influence else None
    return None


def read_handles(fcurve: Any) -> Array:
    """By side, then key: a frame and a value."""
    points = fcurve.keyframe_points
    return _columns(points, POINTS[1:], np.float32, 2 * len(points)).reshape(2, -1, 2)


def scale_frames(fcurve: Any, factor: float, about: float) -> None:
    points = fcurve.keyframe_points
    for name, row in zip(POINTS, _columns(points, POINTS, np.float32, 2 * len(points)), strict=True):
        frames = about + factor * (row[::2].astype(float) - about)
        row[::2] = np.where(np.abs(frames - frames.round()) < MERGE_DISTANCE, frames.round(), frames)
        points.foreach_set(name, row)


def read_keys(fcurve: Any) -> Curve:
    """A curve's keys, extrapolation and Cycles."""
    points, cycles = fcurve.keyframe_points, None
    if (first := plain_cycles(fcurve)) and (first.mode_before, first.mode_after) != ("NONE", "NONE"):
        cycles = Cycles(first.mode_before, first.mode_after, first.cycles_before, first.cycles_after)
    count = len(points)
    if not count:
        samples = _columns(fcurve.sampled_points, ("co",), np.float32, 2 * len(fcurve.sampled_points)).reshape(-1, 2)
        return replace(plain_curve(samples[:, 0], samples[:, 1]), cycles=cycles)
    co, left, right = _columns(points, POINTS, np.float32, 2 * count).reshape(len(POINTS), count, 2)
    enums = _columns(points, ENUMS, np.uint8, count)
    interpolation, easing, types = enums[:3]
    if GENERATED in types.tobytes():
        types[(types == GENERATED) & (_columns(points, ("back",), np.float32, count)[0] == TRACE_MARK)] = TRACED
    settings = default_settings(count)
    if not uses_only(interpolation, CONSTANT, LINEAR, BEZIER):
        settings = _columns(points, EASING_SETTINGS, np.float32, count).T
    extrapolates = fcurve.extrapolation == "LINEAR"
    return Curve(
        co[:, 0], co[:, 1], left, right, enums[3:].T, interpolation, easing, settings, types, extrapolates, cycles
    )


@dataclass(frozen=True, eq=False)
class Selection:
    frames: Array
    flags: Array  # a row for each of `FLAGS`

    def on(self, frames: Array) -> Columns:
        """A key on an old key's frame is selected as that was, and one between two selected keys is selected too."""
        # New keys come selected, and deselecting is Blender's slowest pass.
        if 0 not in self.flags.tobytes():
            return {}
        if 1 not in self.flags.tobytes():
            return dict.fromkeys(FLAGS, np.zeros(len(frames), dtype=bool))
        previous = np.maximum(self.frames.searchsorted(frames + MERGE_DISTANCE) - 1, 0)
        following = np.minimum(self.frames.searchsorted(frames - MERGE_DISTANCE), len(self.frames) - 1)
        return dict(zip(FLAGS, self.flags[:, previous] & self.flags[:, following], strict=True))


def selection_of(fcurve: Any) -> Selection:
    points = fcurve.keyframe_points
    return Selection(
        _columns(points, ("co",), np.float32, 2 * len(points))[0, ::2], _columns(points, FLAGS, bool, len(points))
    )


def selected_frames(fcurves: Iterable[Any]) -> Array:
    return np.unique(np.concatenate([np.zeros(0), *(own.frames[own.flags[0]] for own in map(selection_of, fcurves))]))


def is_locked(fcurve: Any) -> bool:
    return bool(fcurve.lock or (fcurve.group and fcurve.group.lock))


def fingerprint(fcurves: Iterable[Any]) -> int:
    """A number that changes with any edit of these curves' keys, and is the same in every run of Blender."""
    total = 0
    for fcurve in fcurves:
        curve = read_keys(fcurve)
        arrays = (getattr(curve, name).tobytes() for name in KEY_FIELDS)
        settings = f"{curve.extrapolates}{curve.cycles}{'muted' * fcurve.mute}"
        total = zlib.crc32(b"".join([settings.encode(), *arrays]), total)
    return total


def _put_back(points: Any, old: Curve, settings: Array, flags: Array) -> None:
    places = np.column_stack([old.frames, old.values]), old.left, old.right
    enums = old.interpolation, old.easing, np.minimum(old.types, GENERATED), *old.handle_types.T
    rows = (*(place.ravel() for place in places), *enums, *settings, *flags)
    _fill(points, len(old), dict(zip((*POINTS, *ENUMS, *EASING_SETTINGS, *FLAGS), rows, strict=True)))


def _fill(points: Any, count: int, columns: Columns) -> None:
    points.clear()
    points.add(count)
    for name, array in columns.items():
        points.foreach_set(name, np.ascontiguousarray(array))


@lru_cache(maxsize=8)
def _default_settings(count: int) -> Columns:
    return {
        name: np.full(count, value, np.float32) for name, value in zip(EASING_SETTINGS, DEFAULT_SETTINGS, strict=True)
    }


def _write_points(points: Any, curve: Curve, selection: Columns) -> None:
    """Each property costs a pass over the keys, so those that `add` has already set right are left out."""
    count, kinds, handle_types = len(curve), curve.interpolation, curve.handle_types
    straight, as_added = uses_only(kinds, CONSTANT, LINEAR), uses_only(handle_types, AUTO_CLAMPED)
    co = np.empty((count, 2), dtype=np.float32)
    co[:, 0], co[:, 1] = curve.frames, curve.values
    # Keys with no use for handles get them on the key itself, until an edit makes Blender place them.
    unplaced = curve.left is curve.right and straight
    columns = {"co_ui" if unplaced else "co": co.ravel(), "interpolation": kinds, "type": curve.types} | selection
    if straight or uses_only(kinds, CONSTANT, LINEAR, BEZIER):
        columns |= _default_settings(count)
    else:
        settings = curve.settings.T.astype(np.float32)
        settings[0, settings[0] == TRACE_MARK] = DEFAULT_SETTINGS[0]
        columns |= dict(zip(EASING_SETTINGS, settings, strict=True))
    if not uses_only(curve.easing, EASE_AUTO):
        columns["easing"] = curve.easing
    if TRACED in curve.types.tobytes():
        columns["back"] = np.where(curve.types == TRACED, TRACE_MARK, columns["back"])
        columns["type"] = np.minimum(curve.types, GENERATED)
    if not as_added:
        columns["handle_left_type"], columns["handle_right_type"] = handle_types.T
    # Blender places automatic handles itself, except on a lone key.
    if count == 1 or curve.is_verbatim or not (as_added or curve.has_automatic_handles):
        columns["handle_left"], columns["handle_right"] = (
            np.asarray(side, np.float32).ravel() for side in (curve.left, curve.right)
        )
    _fill(points, count, columns)
    if not (unplaced or curve.is_verbatim or uses_only(handle_types, FREE)):
        points.handles_recalc()  # `update` would merge the two keys of a jump as well


def _set_cycles(transaction: Transaction, fcurve: Any, cycles: Cycles | None) -> None:
    modifier = plain_cycles(fcurve)
    if cycles and not modifier:
        modifier = transaction.new(fcurve.modifiers, "CYCLES")
    if modifier:
        for name, value in asdict(cycles or Cycles("NONE", "NONE")).items():
            if getattr(modifier, name) != value:
                transaction.set(modifier, name, value)


def write_keys(transaction: Transaction, fcurve: Any, curve: Curve, selection: Selection | None = None) -> None:
    """Give a curve that is new in this transaction its keys, extrapolation and Cycles."""
    if curve.extrapolates != (fcurve.extrapolation == "LINEAR"):
        transaction.set(fcurve, "extrapolation", "LINEAR" if curve.extrapolates else "CONSTANT")
    if curve.cycles or fcurve.modifiers:
        _set_cycles(transaction, fcurve, curve.cycles)
    _write_points(fcurve.keyframe_points, curve, selection.on(curve.frames) if selection else {})


def replace_keys(transaction: Transaction, fcurve: Any, old: Curve, new: Curve) -> None:
    """The same for a curve that `read_keys` has read as `old`. Its other modifiers stay."""
    points, count = fcurve.keyframe_points, len(old)
    settings, flags = _columns(points, EASING_SETTINGS, np.float32, count), _columns(points, FLAGS, bool, count)
    transaction.on_rollback(partial(_put_back, points, old, settings, flags))
    write_keys(transaction, fcurve, new, Selection(old.frames, flags))
