"""Fitted segments and kept keys, put together as curves."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, argmax_of_runs, stack
from ..channels import SCALAR
from ..curves.curve import AUTO_CLAMPED, BEZIER, CONSTANT, FREE, GENERATED, KEYFRAME, LINEAR, Curve
from .pruning import DROPPED
from .samples import Samples
from .segments import REACH_IN, REACH_OUT, SLOPE_IN, SLOPE_OUT, START, Segments


@dataclass(frozen=True, eq=False)
class Fit:
    """Curves, and what they must play: the orientation on each segment's worst frame."""

    curves: tuple[Curve | None, ...]  # None leaves a channel as it is
    check_frames: Array
    expected: Array
    notes: tuple[str, ...] = ()
    bounded: bool = True  # False where the keys were not chosen by the tolerance
    unsampled: tuple[Array, Array] | None = None  # frames between coarse samples, and the source's poses there

    @property
    def key_count(self) -> int:
        return sum(len(curve) for curve in self.curves if curve is not None)


def _points(frames: Array, values: Array, slopes: Array, reaches: Array) -> Array:
    """Handle points whose slopes survive the rounding of their frames."""
    points = np.empty((*values.shape, 2), dtype=np.float32)
    points[..., 0] = frames + reaches
    points[..., 1] = values + slopes * (points[..., 0] - frames)
    return points


def _handles(
    at: Array, bounds: Array, frames: Array, values: Array, straight: Array, segments: Segments, lasts: Array
) -> tuple[Array, Array]:
    """The left and right handles of the keys on the samples `at`."""
    durations = np.maximum(np.diff(frames), 1e-9)
    slope_out, slope_in, reach_out, reach_in = np.zeros((4, *values.shape))
    slope_out[:, :-1] = slope_in[:, 1:] = np.diff(values) / durations * straight[:-1]
    reach_out[:, :-1] = reach_in[:, 1:] = durations / 3
    channel, segment = np.nonzero(lasts != DROPPED)
    start, end, shape = (
        at.searchsorted(segments.first)[segment],
        at.searchsorted(lasts[channel, segment]),
        segments.shape[:, channel, segment],
    )
    length = frames[end] - frames[start]
    slope_out[channel, start], reach_out[channel, start] = (shape[SLOPE_OUT] / length, shape[REACH_OUT] * length)
    slope_in[channel, end], reach_in[channel, end] = shape[SLOPE_IN] / length, shape[REACH_IN] * length
    firsts, ends = bounds[:-1], bounds[1:] - 1
    slope_out[:, ends], reach_out[:, ends] = slope_in[:, ends], reach_in[:, ends]
    slope_in[:, firsts], reach_in[:, firsts] = slope_out[:, firsts], reach_out[:, firsts]
    return _points(frames, values, slope_in, -reach_in), _points(frames, values, slope_out, reach_out)


def assembled(
    samples: Samples, keys: Curve, segments: Segments, lasts: Array, flat: Array, moving: Array, gap: Array
) -> list[Fit]:
    """One fit per motion. `keys` are those that were kept, and `gap` is each sample's squared error."""
    is_key = np.zeros(len(samples.frames), dtype=bool)
    is_key[samples.keys] = is_key[segments.first] = True
    at = np.flatnonzero(is_key)
    bounds, frames, values = at.searchsorted(samples.offsets), samples.frames[at], flat.take(at, axis=1)
    origin = samples.keys.searchsorted(at, side="right") - 1
    kept, fitted, keys = samples.keys[origin] == at, at.searchsorted(segments.first), keys.keys_at(origin)
    thinned = np.array([motion.thins for motion in samples.motions]).repeat(np.diff(bounds))
    types = np.where(kept, keys.types, GENERATED).astype(np.uint8)
    types[thinned & (types == GENERATED)] = KEYFRAME
    values[:, fitted] = segments.shape[START]
    kinds, ends = np.tile(keys.interpolation, (len(values), 1)), bounds[1:] - 1
    # With no sample inside it, nothing is known of a segment that a straight line does not say.
    kinds[:, fitted] = np.where(lasts == segments.first + 1, LINEAR, BEZIER)
    follows = (keys.interpolation[ends] != CONSTANT) & (ends > bounds[:-1])
    kinds[:, ends[follows]] = kinds[:, ends[follows] - 1]
    left, right = _handles(at, bounds, frames, values, keys.interpolation == LINEAR, segments, lasts)

    # A still channel needs none of the added keys, and when thinning, only one key at all.
    needed = np.ones(values.shape, dtype=bool)
    needed[:, fitted] = lasts != DROPPED
    needed &= moving.repeat(np.diff(bounds), axis=1) | (kept & ~thinned)
    needed[:, bounds[:-1]] = True
    complete = np.logical_and.reduceat(needed, bounds[:-1], axis=1).tolist()
    shaped = (moving & (np.diff(fitted.searchsorted(bounds)) > 0)).tolist()

    check = argmax_of_runs(gap, np.append(at, len(gap)))
    expected = stack(samples.values.take(check, axis=1))
    expected = expected if samples.mode == SCALAR else samples.mode.poses(expected)
    check_frames, expected, frames, values = (
        array.astype(np.float32) for array in (samples.frames[check], expected, frames, values)
    )
    handle_types = [np.full((np.diff(bounds).max(), 2), kind, dtype=np.uint8) for kind in (AUTO_CLAMPED, FREE)]
    fits = []
    for number, (start, end) in enumerate(zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)):
        rows, curves = slice(start, end), []
        shared = keys.easing[rows], keys.settings[rows], types[rows]
        for i in range(len(values)):
            handles = left[i, rows], right[i, rows], handle_types[shaped[i][number]][: end - start]
            curve = Curve(frames[rows], values[i, rows], *handles, kinds[i, rows], *shared)
            curves.append(curve if complete[i][number] else curve.keys_at(needed[i, rows]))
        fits.append(Fit(tuple(curves), check_frames[rows], expected[rows]))
    return fits
