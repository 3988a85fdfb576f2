"""Edits of a curve that leave the rest of its shape as it is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import RotationError
from .bezier import parameter_at, playing_handles, timing_of
from .curve import BEZIER, CONSTANT, FREE, GENERATED, KEY_FIELDS, LINEAR, MERGE_DISTANCE, Curve, plain_curve, uses_only
from .evaluation import evaluate


def rescaled(curve: Curve, scale: Array | float, shift: Array | float) -> Curve:
    """Each key's value times `scale`, plus `shift`. Handles follow their keys."""

    def moved(handles: Array) -> Array:
        return np.column_stack([handles[:, 0], handles[:, 1].astype(float) * scale + shift])

    values = curve.values.astype(float) * scale + shift
    return replace(curve, values=values, left=moved(curve.left), right=moved(curve.right))


def with_even_slopes(curve: Curve, chosen: Array) -> Curve:
    """The handles of these keys along the motion through their neighbours, and level at a sharp turn."""
    if curve.is_straight or len(curve) < 2:
        return curve
    frames, values = curve.frames.astype(float), curve.values.astype(float)
    sides = np.abs(np.diff(values) / np.diff(frames))
    steepest = 3 * np.minimum(np.append(sides[0], sides), np.append(sides, sides[-1]))
    slopes = np.gradient(values, frames).clip(-steepest, steepest)
    left, right = (
        np.column_stack([own[:, 0], np.where(chosen, values + slopes * (own[:, 0] - frames), own[:, 1])])
        for own in (curve.left, curve.right)
    )
    return replace(curve, left=left, right=right)


def with_fixed_handles(curve: Curve) -> Curve:
    """The same shape, with handles that Blender will not move when neighbouring keys change."""
    if uses_only(curve.interpolation, CONSTANT, LINEAR):
        return curve
    return replace(curve, handle_types=np.full_like(curve.handle_types, FREE))


def joined(pieces: Sequence[Curve]) -> Curve:
    """Consecutive pieces as one curve, with the first piece's extrapolation and modifiers."""
    columns: dict[str, Any] = {name: np.concatenate([getattr(p, name) for p in pieces]) for name in KEY_FIELDS}
    return replace(pieces[0], **columns)


def with_keys_at(keys: Curve, frames: Array, interpolation: int, key_type: int = GENERATED) -> Curve:
    """A list of key frames and types, with more of them. Their values mean nothing."""
    if not len(frames):
        return keys
    both = joined([keys, plain_curve(frames, 0 * frames, interpolation, key_type)])
    return both.keys_at(both.frames.argsort(kind="stable"))


def chained(scale: Array, shift: Array) -> tuple[Array, Array]:
    """Symmetries that each apply to all later keys, as one per key, beginning with none."""
    scales = np.cumprod(np.vstack([np.ones(scale.shape[1]), scale]), axis=0)
    return scales, np.cumsum(np.vstack([np.zeros(shift.shape[1]), shift * scales[:-1]]), axis=0)


def with_key_at(curve: Curve, frame: float, key_type: int = GENERATED) -> Curve:
    """The same shape, with a key on this frame."""
    if np.abs(curve.frames - frame).min() <= MERGE_DISTANCE:
        return curve
    index = int(curve.frames.searchsorted(frame))
    inside = 0 < index < len(curve)
    kind = int(curve.interpolation[index - 1]) if inside else LINEAR
    if kind > BEZIER:
        raise RotationError(f"frame {frame:g} cuts an eased segment. Put the range's ends on keys")
    at = np.array([frame])
    key = plain_curve(at, evaluate(replace(curve, modified=None, cycles=None), at), kind, key_type)
    result = with_fixed_handles(joined([curve.keys_at(slice(index)), key, curve.keys_at(slice(index, None))]))
    if index == len(curve):
        result.interpolation[index - 1] = LINEAR
    if kind == BEZIER:
        before, after = result.keys_at(slice(index - 1, index)), result.keys_at(slice(index + 1, index + 2))
        split = _split_handles(before, after, frame)
        result.right[index - 1], result.left[index], result.right[index], result.left[index + 1] = split
    return result


def can_be_cut(curve: Curve, key: int, frame: float) -> bool:
    """Whether `with_key_at` keeps the shape of the segment after this key. A half's handle may be too long for it."""
    if curve.interpolation[key] != BEZIER:
        return bool(curve.interpolation[key] < BEZIER)
    first, *_, last = _split_handles(curve.keys_at(slice(key, key + 1)), curve.keys_at(slice(key + 1, key + 2)), frame)
    return bool(first[0] <= frame <= last[0])


def _split_handles(before: Curve, after: Curve, frame: float) -> tuple[Array, ...]:
    """De Casteljau's subdivision: the four handles of the two halves of a segment."""
    start, end = before.frames.astype(float), after.frames.astype(float)
    reach_out, reach_in, first, second = playing_handles(
        (start, end), (before.values, after.values), before.right, after.left
    )
    u = parameter_at((frame - start) / (end - start), timing_of(reach_out, reach_in))
    times = [start, start + reach_out * (end - start), end - reach_in * (end - start), end]
    points = np.hstack([times, [before.values, first, second, after.values]])
    once = points[:-1] + u * np.diff(points, axis=0)
    twice = once[:-1] + u * np.diff(once, axis=0)
    return once[0], twice[0], twice[1], once[2]


def with_outer_slopes(curve: Curve, before: float, after: float) -> Curve:
    """The same shape between the keys, extrapolating at these slopes."""
    curve = replace(curve, extrapolates=True)
    if curve.outer_slopes == (before, after):
        return curve if curve.is_still else with_fixed_handles(curve)
    points = np.column_stack([curve.frames, curve.values]).astype(float)
    left, right, kinds = curve.left.astype(float), curve.right.astype(float), curve.interpolation.copy()
    # Only a Bézier end key extrapolates along its handle.
    if len(curve) > 1 and kinds[0] == LINEAR:
        third = (points[1] - points[0]) / 3
        right[0], left[1], kinds[0] = points[0] + third, points[1] - third, BEZIER
    if after or kinds[-1] != CONSTANT:
        kinds[-1] = BEZIER
    reach = max((points[-1, 0] - points[0, 0]) / (3 * len(curve)), 1.0)
    left[0], right[-1] = points[0] - reach * np.array([1, before]), points[-1] + reach * np.array([1, after])
    return with_fixed_handles(replace(curve, left=left, right=right, interpolation=kinds))
