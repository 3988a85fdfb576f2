"""Curves into F-curves, each step recorded in a transaction."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.curves.curve import AUTO, AUTO_CLAMPED, BEZIER, CONSTANT, FREE, LINEAR, VECTOR, Curve, Cycles, uses_only
from ..core.curves.easing import DEFAULT_SETTINGS
from .clips import Clip, assign, slot_of
from .reading import EASING_SETTINGS, ENUMS, POINTS, plain_cycles
from .targets import Target
from .transaction import Transaction

Columns = dict[str, Array]
_FLAGS = ("select_control_point", "select_left_handle", "select_right_handle")


def _snapshot(points: Any) -> Columns:
    count = len(points)
    blocks = (
        np.empty((len(POINTS), 2 * count), np.float32),
        np.empty((len(ENUMS), count), np.uint8),
        np.empty((len(EASING_SETTINGS), count), np.float32),
        np.empty((len(_FLAGS), count), bool),
    )
    columns: dict[str, Any] = dict(zip((*POINTS, *ENUMS, *EASING_SETTINGS, *_FLAGS), chain(*blocks), strict=True))
    for name, array in columns.items():
        points.foreach_get(name, array)
    return columns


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


def _write_points(fcurve: Any, curve: Curve) -> None:
    """Each property costs a pass over the keys, so those that `add` has already set right are left out."""
    count, kinds, handle_types = len(curve), curve.interpolation, curve.handle_types.T
    co = np.empty((count, 2), dtype=np.float32)
    co[:, 0], co[:, 1] = curve.frames, curve.values
    # Keys with no use for handles get them on the key itself, until an edit makes Blender place them.
    unplaced = curve.left is curve.right and uses_only(kinds, CONSTANT, LINEAR)
    columns = {"co_ui" if unplaced else "co": co.ravel(), "interpolation": curve.interpolation, "type": curve.types}
    if not uses_only(kinds, CONSTANT, LINEAR, BEZIER):
        columns |= {"easing": curve.easing} | dict(
            zip(EASING_SETTINGS, curve.settings.T.astype(np.float32), strict=True)
        )
    else:
        columns |= _default_settings(count)
    if not uses_only(handle_types, AUTO_CLAMPED):
        columns["handle_left_type"], columns["handle_right_type"] = handle_types
    # Blender places automatic handles itself, except on a lone key.
    if count == 1 or not uses_only(handle_types, AUTO, AUTO_CLAMPED, VECTOR):
        columns["handle_left"], columns["handle_right"] = (
            np.asarray(side, np.float32).ravel() for side in (curve.left, curve.right)
        )
    _fill(fcurve.keyframe_points, count, {name: np.ascontiguousarray(array) for name, array in columns.items()})
    if not (unplaced or uses_only(handle_types, FREE)):
        fcurve.update()


def _set_cycles(transaction: Transaction, fcurve: Any, cycles: Cycles | None) -> None:
    modifier = plain_cycles(fcurve)
    if cycles and not modifier:
        modifier = transaction.new(fcurve.modifiers, "CYCLES")
    if modifier:
        for name, value in asdict(cycles or Cycles("NONE", "NONE")).items():
            if getattr(modifier, name) != value:
                transaction.set(modifier, name, value)


def write_keys(transaction: Transaction, fcurve: Any, curve: Curve) -> None:
    """Replace a curve's keys, extrapolation and Cycles. Its other modifiers stay."""
    points = fcurve.keyframe_points
    count, before = len(points), _snapshot(points) if points else {}
    transaction.on_rollback(lambda: _fill(points, count, before))
    if curve.extrapolates != (fcurve.extrapolation == "LINEAR"):
        transaction.set(fcurve, "extrapolation", "LINEAR" if curve.extrapolates else "CONSTANT")
    if curve.modified is None and (curve.cycles or fcurve.modifiers):
        _set_cycles(transaction, fcurve, curve.cycles)
    _write_points(fcurve, curve)


def retire(transaction: Transaction, clip: Clip, fcurve: Any) -> None:
    """Free a curve's data path now, and delete the curve when the transaction ends."""
    transaction.set(fcurve, "data_path", fcurve.data_path + " (retired)")
    transaction.delete_at_end(clip.container().fcurves, fcurve)


def _group_for(transaction: Transaction, container: Any, target: Target, siblings: Sequence[Any]) -> Any:
    """The group that the target's rotation is in already; none if it is in none; else Blender's usual one."""
    if siblings:
        return siblings[0].group
    name = target.bone or "Object Transforms"
    if name not in container.groups:
        # With slots, a group goes by itself when its last curve does.
        transaction.on_rollback(lambda: name in container.groups and container.groups.remove(container.groups[name]))
        container.groups.new(name)
    return container.groups[name]


def write_curves(
    transaction: Transaction,
    clip: Clip,
    target: Target,
    prop: str,
    curves: Sequence[Curve | None],
    drop: Sequence[str] = (),
) -> dict[int, Any]:
    """Write a property's channels, after dropping the curves of the properties in `drop`. Gives its F-curves."""
    container = clip.container(ensure=True)
    dropped = [fcurve for name in drop for fcurve in clip.fcurves(target, name).values()]
    fcurves = {} if prop in drop else dict(clip.fcurves(target, prop))
    siblings = [*fcurves.values(), *dropped]
    for fcurve in dropped:
        retire(transaction, clip, fcurve)
    for channel, curve in enumerate(curves):
        if curve is None:
            continue
        fcurve = fcurves.get(channel)
        if fcurve is not None and (fcurve.sampled_points or fcurve.mute):
            retire(transaction, clip, fcurve)
            fcurve = None
        if fcurve is None:
            group = _group_for(transaction, container, target, siblings)
            fcurve = transaction.new(container.fcurves, target.path_of(prop), index=channel)
            fcurve.color_mode = "AUTO_YRGB" if len(curves) == 4 else "AUTO_RGB"
            if group:
                fcurve.group = group
            fcurves[channel] = fcurve
        write_keys(transaction, fcurve, curve)
    return fcurves


def hold(transaction: Transaction, holder: Any, clip: Clip) -> None:
    """Make animation data, a strip or a constraint use a clip."""
    before = holder.action, slot_of(holder)
    transaction.on_rollback(lambda: assign(holder, *before))
    assign(holder, clip.action, clip.slot)


def new_clip(transaction: Transaction, obj: Any) -> Clip:
    """A new action, assigned to the object."""
    if not obj.animation_data:
        transaction.on_rollback(obj.animation_data_clear)
        obj.animation_data_create()
    clip = Clip.new(transaction, obj)
    hold(transaction, obj.animation_data, clip)
    return clip
