"""F-curve playback in float64, for many curves at once."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, offsets_of, ratio, segment_of
from .bezier import cubic, parameter_at, playing_handles
from .curve import BEZIER, CONSTANT, INTERPOLATIONS, SAME_FRAME, Curve
from .easing import eased


def evaluate(curve: Curve, frames: Array) -> Array:
    """The values that Blender plays at these frames."""
    return evaluate_many([curve], [frames])[0]


def evaluate_many(curves: Sequence[Curve], frames: Sequence[Array]) -> list[Array]:
    """The values of each curve at its own frames."""
    results: list[Array] = []
    bent: list[tuple[int, Array]] = []
    for number, (curve, at) in enumerate(zip(curves, frames, strict=True)):
        if curve.modified:
            results.append(curve.modified.play(curve, at))
        elif curve.is_still:
            results.append(np.full(len(at), curve.values[0], dtype=float))
        else:
            inside, beyond = into_key_range(curve, at)
            if curve.is_straight:
                results.append(np.interp(inside, curve.frames, curve.values) + beyond)
            else:
                results.append(np.asarray(beyond))
                bent.append((number, inside))
    if bent:
        values = _between_keys([curves[number] for number, _ in bent], [at for _, at in bent])
        bounds = offsets_of([len(at) for _, at in bent])
        for (number, _), start, end in zip(bent, bounds[:-1], bounds[1:], strict=True):
            results[number] = values[start:end] + results[number]
    return results


def into_key_range(curve: Curve, frames: Array) -> tuple[Array, Array | float]:
    """Frames mapped to within the keys, and what cycling and extrapolating add to the value there."""
    first, last = float(curve.frames[0]), float(curve.frames[-1])
    added: Array | float = 0.0
    if curve.cycles and last > first:
        cycles, period = curve.cycles, float(np.float32(last - first))
        sides = (
            (-1, first, cycles.mode_before, cycles.cycles_before),
            (1, last, cycles.mode_after, cycles.cycles_after),
        )
        for side, edge, mode, limit in sides:
            periods = side * (frames - edge) / period
            repeats = (periods > 0) & (periods <= (limit or np.inf)) & (mode != "NONE")
            count = np.ceil(periods)
            moved = frames - side * count * period
            if mode == "MIRROR":
                moved = np.where(count % 2 == 1, first + last - moved, moved)
            elif mode == "REPEAT_OFFSET":
                added = added + repeats * side * count * (float(curve.values[-1]) - float(curve.values[0]))
            frames = np.where(repeats, moved.clip(first, last), frames)
    before, after = curve.outer_slopes
    if before or after:
        added = added + before * np.minimum(frames - first, 0) + after * np.maximum(frames - last, 0)
    return np.minimum(np.maximum(frames, first), last), added


def _between_keys(curves: list[Curve], frames: list[Array]) -> Array:
    def joined(name: str) -> Array:
        return np.concatenate([getattr(curve, name) for curve in curves])

    key_frames, values = joined("frames").astype(float), joined("values").astype(float)
    starts = offsets_of([len(curve) for curve in curves]).tolist()
    key = np.concatenate(
        [
            segment_of(key_frames[start:end], at) + start
            for at, start, end in zip(frames, starts[:-1], starts[1:], strict=True)
        ]
    )
    duration, start_value, end_value = np.diff(key_frames)[key], values[key], values[key + 1]
    t = ratio(np.concatenate(frames) - key_frames[key], duration, 1.0)
    result = start_value + t * (end_value - start_value)
    kinds = joined("interpolation")[key]
    for kind in np.flatnonzero(np.bincount(kinds)):
        rows = np.flatnonzero(kinds == kind)
        keys, fraction, start, end = key[rows], t[rows], start_value[rows], end_value[rows]
        if kind == CONSTANT:
            result[rows] = np.where((1 - fraction) * duration[rows] >= SAME_FRAME, start, end)
        elif kind == BEZIER:
            handles = playing_handles(
                (key_frames[:-1], key_frames[1:]), (values[:-1], values[1:]), joined("right")[:-1], joined("left")[1:]
            )
            reach_out, reach_in, first, second = (array[keys] for array in handles)
            result[rows] = cubic(start, first, second, end, parameter_at(fraction, reach_out, reach_in))
        elif kind > BEZIER:
            back, amplitude, period = joined("settings")[keys].T
            side, change = joined("easing")[keys], end - start
            made = eased(INTERPOLATIONS[kind], side, fraction, (back, amplitude, period), change, duration[rows])
            result[rows] = start + made
    return result
