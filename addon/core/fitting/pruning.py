"""Keys that only some channels need. In a capture, one noisy channel often asks for most of a bone's keys."""

import numpy as np

from ..arrays import Array, offsets_of
from .metric import squared_gap
from .segments import END, REACH_OUT, SLOPE_IN, SLOPE_OUT, START, Problem, Segments, basis_at, combined, covered, solved

DROPPED = -1
SWEEPS = 2


def _merge(
    problem: Problem, segments: Segments, lasts: Array, offsets: Array, channel: int, left: Array, right: Array
) -> None:
    """Join pairs of one channel's segments, where the angle stays within the limit."""
    samples, shape = problem.samples, segments.shape[:, channel]
    first, last, start = segments.first[left], lasts[channel, right], shape[START, left]
    change = shape[END, right] - start
    index, counts, x = covered(samples, first, last)
    basis, starts = basis_at(x), offsets_of(counts)[:-1]
    reference, trial = samples.values.take(index, axis=1), offsets.take(index, axis=1)
    wanted = (reference[channel] - start.repeat(counts) - change.repeat(counts) * x)[None]
    # The fit leans towards the samples where the other channels leave least room.
    trial[channel] = 0
    limit = problem.limits[samples.motion_of(first)] ** 2
    room = 1.05 - np.minimum(np.einsum("cn,cn->n", trial, trial) / limit.repeat(counts), 1)
    weights = solved(basis, wanted, starts, np.array([[True], [True], [False]]), 1 / room)
    trial[channel] = (combined(weights, counts, basis) - wanted)[0]
    holds = np.maximum.reduceat(squared_gap(trial, reference, samples.mode), starts) <= limit
    changed = holds.repeat(counts)
    offsets[channel, index[changed]] = trial[channel, changed]
    left, right = left[holds], right[holds]
    shape[END, left], shape[REACH_OUT:, left] = shape[END, right], 1 / 3
    shape[SLOPE_OUT : SLOPE_IN + 1, left] = weights[:2, 0, holds] + change[holds]
    lasts[channel, left], lasts[channel, right] = last[holds], DROPPED


def pruned(problem: Problem, segments: Segments, offsets: Array) -> Array:
    """Per channel, the sample on which each segment now ends, or DROPPED. Updates the shapes and `offsets`."""
    first, smooth = segments.first, problem.tangents.smooth
    lasts = np.tile(segments.last, (len(offsets), 1))
    if not problem.loose[first].any():
        return lasts
    moving = problem.moving[:, problem.samples.motion_of(first)]
    tried = np.zeros_like(lasts)
    for parity in (0, 1) * SWEEPS:
        for channel, last in enumerate(lasts):
            alive = np.flatnonzero((last != DROPPED) & moving[channel])
            left, right = alive[parity:-1:2], alive[parity + 1 :: 2]
            free = (
                (last[left] == first[right]) & problem.loose[first[right]] & ~smooth[first[left]] & ~smooth[last[right]]
            )
            free &= tried[channel, left] != last[right]
            if free.any():
                tried[channel, left[free]] = last[right[free]]
                _merge(problem, segments, lasts, offsets, channel, left[free], right[free])
    return lasts
