"""Where two tracks of one kind have different keys."""

from typing import Any

import numpy as np

from ..arrays import Array, are_equal, segment_of
from .curve import BEZIER, CONSTANT, LINEAR, TRACED, Curve, is_manual, uses_only
from .gaps import nearest, overlapped
from .track import Track

SAME_VALUE = 1e-5  # per unit of value: float32 keys that were computed from the same pose


def same_values(a: Array, b: Array, share: float = SAME_VALUE) -> Array:
    return np.abs(a - b) <= share * (1 + np.abs(b))


def among(values: Array, known: Array) -> tuple[Array, Array]:
    """The nearest of the rising `known` values to each, and whether it is the same."""
    near = known[nearest(known, values)]
    return near, same_values(values, near)


def _other_segments(new: Curve, old: Curve, shifts: Array) -> Array:
    """Which segments of a curve are not some old one, moved in time by their shift."""
    starts = new.frames[:-1] - shifts
    rows = nearest(old.frames[:-1], starts)
    # Frames are float32, so a key that moves is rounded.
    slack = 2 * np.spacing(np.abs(new.frames[1:]) + np.abs(shifts).astype(np.float32)) * (shifts != 0)
    kinds, after = new.interpolation[:-1], rows + 1
    same = (np.abs(old.frames[rows] - starts) <= slack) & (np.abs(old.frames[after] + shifts - new.frames[1:]) <= slack)
    same &= (old.values[rows] == new.values[:-1]) & (old.values[after] == new.values[1:])
    same &= old.interpolation[rows] == kinds
    if not new.is_straight:
        handles = np.ones(len(rows), dtype=bool)
        for ours, theirs in (
            (new.right[:-1], old.right.take(rows, axis=0)),
            (new.left[1:], old.left.take(after, axis=0)),
        ):
            handles &= np.abs(theirs[:, 0] + shifts - ours[:, 0]) <= 2 * slack
            handles &= same_values(ours[:, 1], theirs[:, 1], SAME_VALUE / 10)
        same &= handles | (kinds != BEZIER)
        if kinds.max() > BEZIER:
            eases = (old.easing[rows] == new.easing[:-1]) & (old.settings[rows] == new.settings[:-1]).all(axis=1)
            same &= eases | (kinds <= BEZIER)
    return ~same


def unlike(new: Track, old: Track, stops: Array, shifts: Array | None = None) -> Array:
    """Per gap between the stops, whether the new keys differ from the old ones that lay its shift earlier."""
    found, starts, ends = np.zeros(len(stops) - 1, dtype=bool), list[Any](), list[Any]()
    shifts = shifts if shifts is not None and shifts.any() else None
    for channel, (ours, theirs) in enumerate(zip(new.curves, old.curves, strict=True)):
        if shifts is None and ours and theirs and (ours is theirs or ours.same_as(theirs)):
            continue
        if all(not curve or curve.is_still for curve in (ours, theirs)):
            a, b = (
                curve.values[0] if curve else track.static[channel] for curve, track in ((ours, new), (theirs, old))
            )
            found |= not same_values(a, b, SAME_VALUE / 10)
        elif not (ours and theirs) or min(len(ours), len(theirs)) < 2:
            found[:] = True
        elif len(found):
            own = np.zeros(len(ours) - 1) if shifts is None else shifts[segment_of(stops, ours.frames[:-1])]
            other = _other_segments(ours, theirs, own)
            starts.append(ours.frames[:-1][other])
            ends.append(ours.frames[1:][other])
            # Beyond its keys a channel plays by its end key, so there that has to be the old one's end too.
            for end, beyond in ((0, -np.inf), (-1, np.inf)):
                if other[end] or abs(ours.frames[end] - own[end] - theirs.frames[end]) > 1e-3:
                    starts.append([min(beyond, ours.frames[end])])
                    ends.append([max(beyond, ours.frames[end])])
    return found | overlapped(stops, np.concatenate(starts), np.concatenate(ends)) if starts else found


def is_curve_as_written(curve: Curve | None, written: Curve | None) -> bool:
    if not (curve and written):
        return not (curve or written)
    if (len(curve), curve.cycles, curve.extrapolates) != (len(written), written.cycles, written.extrapolates):
        return False
    names = ["frames", "values", "types", "interpolation", "handle_types"]
    if not all(are_equal(getattr(curve, name), getattr(written, name)) for name in names):
        return False
    if not uses_only(curve.interpolation, CONSTANT, LINEAR, BEZIER):
        other_settings = curve.settings != written.settings
        other_settings[curve.types == TRACED, 0] = False  # their overshoot is the mark that they are written with
        if other_settings.any() or not are_equal(curve.easing, written.easing):
            return False
    if curve.has_automatic_handles:
        return True
    manual = is_manual(curve.handle_types)
    pairs = (curve.left, written.left), (curve.right, written.right)
    return not any(((ours != theirs) & manual[:, side, None]).any() for side, (ours, theirs) in enumerate(pairs))


def is_as_written(track: Track, written: Track) -> bool:
    """Whether the keys are the same in all but what Blender fills in by itself."""
    return track.kind is written.kind and all(map(is_curve_as_written, track.curves, written.curves))
