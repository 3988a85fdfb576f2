"""Fitted segments and kept keys, put together as curves."""

import numpy as np

from ..arrays import Array
from ..curves.curve import AUTO_CLAMPED, BEZIER, CONSTANT, FREE, LINEAR, SAME_FRAME, Curve
from .problem import Problem
from .pruning import DROPPED, pruned
from .request import Spline
from .segments import Segments


def _points(frames: Array, values: Array, slopes: Array, lengths: Array) -> Array:
    """Handle points whose slopes survive the rounding of their frames."""
    points = np.empty((*values.shape, 2), dtype=np.float32)
    points[..., 0] = frames + lengths
    points[..., 1] = values + slopes * (points[..., 0] - frames)
    return points


def _handles(
    problem: Problem, at: Array, values: Array, straight: Array, segments: Segments, lasts: Array
) -> tuple[Array, Array]:
    """The left and right handles of the keys on the samples `at`."""
    frames, runs = problem.grid.frames[at], at.searchsorted(problem.grid.runs)
    durations = np.maximum(np.diff(frames), 1e-9)
    slope_out, slope_in, length_out, length_in = np.zeros((4, *values.shape))
    slope_out[:, :-1] = slope_in[:, 1:] = np.diff(values) / durations * straight[:-1]
    length_out[:, :-1] = length_in[:, 1:] = durations / 3
    channel, segment = np.nonzero(lasts != DROPPED)
    start, end = at.searchsorted(segments.first)[segment], at.searchsorted(lasts[channel, segment])
    duration = frames[end] - frames[start]
    slope_out[channel, start], slope_in[channel, end] = segments.slopes[:, channel, segment] / duration
    length_out[channel, start], length_in[channel, end] = segments.reaches[:, channel, segment] * duration
    # A run's outer handles mirror its inner ones. A lone key's are level, and a frame long.
    firsts, ends = runs[:-1], runs[1:] - 1
    lone = firsts[firsts == ends]
    slope_in[:, lone], length_in[:, lone] = 0, 1
    slope_out[:, ends], length_out[:, ends] = slope_in[:, ends], length_in[:, ends]
    slope_in[:, firsts], length_in[:, firsts] = slope_out[:, firsts], length_out[:, firsts]
    return _points(frames, values, slope_in, -length_in), _points(frames, values, slope_out, length_out)


def splines_of(problem: Problem, kept: Curve, segments: Segments) -> list[Spline]:
    """One spline per run. Where there is no segment, the kept keys' own interpolation holds."""
    grid, lasts = problem.grid, pruned(problem, segments)
    is_key = np.zeros(len(grid.frames), dtype=bool)
    is_key[grid.kept] = is_key[segments.first] = True
    at = np.flatnonzero(is_key)
    runs, values, fitted = at.searchsorted(grid.runs), problem.wanted.take(at, axis=1), at.searchsorted(segments.first)
    counts, origin = np.diff(runs), grid.kept.searchsorted(at, side="right") - 1
    is_kept, keys = grid.kept[origin] == at, kept.keys_at(origin)
    added_types = np.array([request.policy.added_type for request in problem.samples.requests], dtype=np.uint8)
    types = np.where(is_kept, keys.types, added_types.repeat(counts))
    values[:, fitted] = segments.ends[0]
    kinds, ends = np.tile(keys.interpolation, (len(values), 1)), runs[1:] - 1
    # With no sample inside it, nothing is known of a segment that a straight line does not say.
    kinds[:, fitted] = np.where(lasts == segments.first + 1, LINEAR, BEZIER)
    # Blender plays a key's own value all through an instant, so there it is a step anyway.
    spans = grid.frames[segments.last] - grid.frames[segments.first]
    kinds[:, fitted[spans < 2 * SAME_FRAME]] = CONSTANT
    follows = ends[(keys.interpolation[ends] != CONSTANT) & (counts > 1)]
    kinds[:, follows] = kinds[:, follows - 1]
    left, right = _handles(problem, at, values, keys.interpolation == LINEAR, segments, lasts)

    # A still channel needs none of the added keys, and when thinning, only one key at all.
    needed = np.ones(values.shape, dtype=bool)
    needed[:, fitted] = lasts != DROPPED
    needed &= problem.moving.repeat(counts, axis=1) | (is_kept & ~problem.thinned.repeat(counts))
    needed[:, runs[:-1]] = True
    complete = np.logical_and.reduceat(needed, runs[:-1], axis=1).tolist()
    shaped = (problem.moving & (np.diff(fitted.searchsorted(runs)) > 0)).tolist()

    frames, values = grid.frames[at].astype(np.float32), values.astype(np.float32)
    handle_types = [np.full((counts.max(), 2), kind, dtype=np.uint8) for kind in (AUTO_CLAMPED, FREE)]
    splines = []
    for run, (start, end) in enumerate(zip(runs[:-1].tolist(), runs[1:].tolist(), strict=True)):
        rows, own_frames, curves = slice(start, end), frames[start:end], []
        shared = keys.easing[rows], keys.settings[rows], types[rows]
        for i in range(len(values)):
            handles = left[i, rows], right[i, rows], handle_types[shaped[i][run]][: end - start]
            curve = Curve(own_frames, values[i, rows], *handles, kinds[i, rows], *shared)
            curves.append(curve if complete[i][run] else curve.keys_at(needed[i, rows]))
        splines.append(tuple(curves))
    return splines
