"""The keys of one F-curve, in and out of arrays."""

from dataclasses import asdict, replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.curves.curve import (
    AUTO,
    AUTO_CLAMPED,
    BEZIER,
    CONSTANT,
    FREE,
    GENERATED,
    LINEAR,
    MERGE_DISTANCE,
    TRACED,
    VECTOR,
    Curve,
    Cycles,
    default_settings,
    plain_curve,
    uses_only,
)
from ..core.curves.easing import DEFAULT_SETTINGS
from .transaction import Transaction

Columns = dict[str, Array]
POINTS = ("co", "handle_left", "handle_right")
ENUMS = ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
EASING_SETTINGS = ("back", "amplitude", "period")
FLAGS = ("select_control_point", "select_left_handle", "select_right_handle")
# A traced key is stored as a Generated key with this overshoot, which only Back easing reads. It is all but
# Blender's default, and unlike a list of frames it travels with the key when that is moved, scaled or pasted.
TRACE_MARK = np.float32(1.70166)


def _column(points: Any, name: str, dtype: Any, shape: int | tuple[int, int]) -> Array:
    """One property of every key. Enumerations as unsigned bytes take Blender's fast path."""
    array = np.empty(shape, dtype)
    points.foreach_get(name, array.ravel())
    return array


def evaluated(fcurve: Any, frames: Array) -> Array:
    """Blender's evaluation of one curve, modifiers included."""
    return np.fromiter(map(fcurve.evaluate, frames.tolist()), float, len(frames))


def plain_cycles(fcurve: Any) -> Any:
    """The curve's Cycles modifier, if it acts on the keys everywhere and in full."""
    first = fcurve.modifiers[0] if fcurve.modifiers else None
    if first and first.type == "CYCLES" and not (first.mute or first.use_restricted_range):
        return first if first.influence == 1 or not first.use_influence else None
    return None


def read_keys(fcurve: Any) -> Curve:
    """A curve's keys, extrapolation and Cycles."""
    points, cycles = fcurve.keyframe_points, None
    if (first := plain_cycles(fcurve)) and (first.mode_before, first.mode_after) != ("NONE", "NONE"):
        cycles = Cycles(first.mode_before, first.mode_after, first.cycles_before, first.cycles_after)
    count = len(points)
    if not count:
        samples = _column(fcurve.sampled_points, "co", np.float32, (len(fcurve.sampled_points), 2))
        return replace(plain_curve(samples[:, 0], samples[:, 1]), cycles=cycles)
    co, left, right = (_column(points, name, np.float32, (count, 2)) for name in POINTS)
    enums = np.empty((len(ENUMS), count), np.uint8)
    for name, row in zip(ENUMS, enums, strict=True):
        points.foreach_get(name, row)
    interpolation, easing, types = enums[:3]
    if GENERATED in types.tobytes():
        types[(types == GENERATED) & (_column(points, "back", np.float32, count) == TRACE_MARK)] = TRACED
    settings = default_settings(count)
    if not uses_only(interpolation, CONSTANT, LINEAR, BEZIER):
        settings = np.column_stack([_column(points, name, np.float32, count) for name in EASING_SETTINGS])
    extrapolates = fcurve.extrapolation == "LINEAR"
    return Curve(
        co[:, 0], co[:, 1], left, right, enums[3:].T, interpolation, easing, settings, types, extrapolates, cycles
    )


def _snapshot(points: Any) -> Columns:
    count = len(points)
    blocks = (
        np.empty((len(POINTS), 2 * count), np.float32),
        np.empty((len(ENUMS), count), np.uint8),
        np.empty((len(EASING_SETTINGS), count), np.float32),
        np.empty((len(FLAGS), count), bool),
    )
    columns: dict[str, Any] = dict(zip((*POINTS, *ENUMS, *EASING_SETTINGS, *FLAGS), chain(*blocks), strict=True))
    for name, array in columns.items():
        points.foreach_get(name, array)
    return columns


def selection_of(fcurve: Any) -> Columns:
    """Which keys and handles are selected, for `write_keys` to carry over to another curve."""
    points = fcurve.keyframe_points
    flags = {name: _column(points, name, bool, len(points)) for name in FLAGS}
    return flags | {"co": _column(points, "co", np.float32, 2 * len(points))}


def _selection(before: Columns, frames: Array) -> Columns:
    """A key on an old key's frame is selected as that was, and one between two selected keys is selected too."""
    old = before["co"][::2]
    # New keys come selected, and deselecting is Blender's slowest pass.
    flags = [name for name in FLAGS if 0 in before[name].tobytes()] if len(old) else FLAGS
    if not (flags and len(old)):
        return dict.fromkeys(flags, np.zeros(len(frames), dtype=bool))
    previous = np.maximum(old.searchsorted(frames + MERGE_DISTANCE) - 1, 0)
    following = np.minimum(old.searchsorted(frames - MERGE_DISTANCE), len(old) - 1)
    return {name: before[name][previous] & before[name][following] for name in flags}


def _fill(points: Any, count: int, columns: Columns) -> None:
    points.clear()
    points.add(count)
    for name, array in columns.items():
        points.foreach_set(name, array)


@lru_cache(maxsize=8)
def _default_settings(count: int) -> Columns:
    return {
        name: np.full(count, value, np.float32) for name, value in zip(EASING_SETTINGS, DEFAULT_SETTINGS, strict=True)
    }


def _write_points(points: Any, curve: Curve, selection: Columns) -> None:
    """Each property costs a pass over the keys, so those that `add` has already set right are left out."""
    count, kinds, handle_types = len(curve), curve.interpolation, curve.handle_types.T
    co = np.empty((count, 2), dtype=np.float32)
    co[:, 0], co[:, 1] = curve.frames, curve.values
    # Keys with no use for handles get them on the key itself, until an edit makes Blender place them.
    unplaced = curve.left is curve.right and uses_only(kinds, CONSTANT, LINEAR)
    columns = {"co_ui" if unplaced else "co": co.ravel(), "interpolation": kinds, "type": curve.types} | selection
    if uses_only(kinds, CONSTANT, LINEAR, BEZIER):
        columns |= _default_settings(count)
    else:
        settings = curve.settings.T.astype(np.float32)
        settings[0, settings[0] == TRACE_MARK] = DEFAULT_SETTINGS[0]
        columns |= {"easing": curve.easing} | dict(zip(EASING_SETTINGS, settings, strict=True))
    if TRACED in curve.types.tobytes():
        columns["back"] = np.where(curve.types == TRACED, TRACE_MARK, columns["back"])
        columns["type"] = np.minimum(curve.types, GENERATED)
    if not uses_only(handle_types, AUTO_CLAMPED):
        columns["handle_left_type"], columns["handle_right_type"] = handle_types
    # Blender places automatic handles itself, except on a lone key.
    if count == 1 or not uses_only(handle_types, AUTO, AUTO_CLAMPED, VECTOR):
        columns["handle_left"], columns["handle_right"] = (
            np.asarray(side, np.float32).ravel() for side in (curve.left, curve.right)
        )
    _fill(points, count, {name: np.ascontiguousarray(array) for name, array in columns.items()})
    if not (unplaced or uses_only(handle_types, FREE)):
        points.handles_recalc()  # `update` would merge the two keys of a jump as well


def _set_cycles(transaction: Transaction, fcurve: Any, cycles: Cycles | None) -> None:
    modifier = plain_cycles(fcurve)
    if cycles and not modifier:
        modifier = transaction.new(fcurve.modifiers, "CYCLES")
    if modifier:
        for name, value in asdict(cycles or Cycles("NONE", "NONE")).items():
            if getattr(modifier, name) != value:
                transaction.set(modifier, name, value)


def write_keys(transaction: Transaction, fcurve: Any, curve: Curve, selection: Columns | None = None) -> None:
    """Replace a curve's keys, extrapolation and Cycles. Its other modifiers stay."""
    points = fcurve.keyframe_points
    count, before = len(points), _snapshot(points) if points else {}
    transaction.on_rollback(lambda: _fill(points, count, before))
    if curve.extrapolates != (fcurve.extrapolation == "LINEAR"):
        transaction.set(fcurve, "extrapolation", "LINEAR" if curve.extrapolates else "CONSTANT")
    if curve.cycles or fcurve.modifiers:
        _set_cycles(transaction, fcurve, curve.cycles)
    selection = before or selection
    _write_points(points, curve, _selection(selection, curve.frames) if selection else {})
