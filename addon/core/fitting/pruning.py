"""Keys that only some channels need. In a capture, one noisy channel often asks for most of a bone's keys."""

import numpy as np

from ..arrays import Array, offsets_of
from .segments import END, REACH_OUT, SLOPE_IN, SLOPE_OUT, START, Problem, Segments, basis_at, combined, covered, solved

DROPPED = -1
SWEEPS = 2
WITHIN_RETRYING = (1.4, 1.2, 0)  # times the limit, after each try
SLOPES_ONLY = np.array([[True], [True], [False]])


def _merge(
    problem: Problem, segments: Segments, lasts: Array, offsets: Array, channel: int, left: Array, right: Array
) -> None:
    """Join pairs of one channel's segments, where the angle stays within the limit."""
    samples, shape = problem.samples, segments.shape[:, channel]
    start, change = shape[START, left], shape[END, right] - shape[START, left]
    index, counts, x = covered(samples, segments.first[left], lasts[channel, right])
    limit = problem.limits[samples.motion_of(segments.first[left])] ** 2
    basis, reference, trial = basis_at(x), samples.values.take(index, axis=1), offsets.take(index, axis=1)
    wanted = reference[channel : channel + 1] - start.repeat(counts) - change.repeat(counts) * x
    # The fit leans towards the samples where the other channels leave least room.
    trial[channel] = 0
    emphasis = 1 / (1.05 - np.minimum(np.einsum("cn,cn->n", trial, trial) / limit.repeat(counts), 1))
    for within in WITHIN_RETRYING:
        starts = offsets_of(counts)[:-1]
        weights = solved(basis, wanted, starts, SLOPES_ONLY, emphasis)
        trial[channel] = (combined(weights, counts, basis) - wanted)[0]
        gap = samples.mode.squared_gap(trial, reference)
        error = np.maximum.reduceat(gap, starts)
        holds = error <= limit
        changed, kept, gone = np.flatnonzero(holds.repeat(counts)), left[holds], right[holds]
        offsets[channel, index[changed]] = trial[channel, changed]
        shape[END, kept], shape[REACH_OUT:, kept] = shape[END, gone], 1 / 3
        shape[SLOPE_OUT : SLOPE_IN + 1, kept] = weights[:2, 0, holds] + change[holds]
        lasts[channel, kept], lasts[channel, gone] = lasts[channel, gone], DROPPED

        # Lawson's reweighting moves the near misses towards their least worst error.
        near = ~holds & (error < within**2 * limit)
        if not near.any():
            return
        rows = np.flatnonzero(near.repeat(counts))
        left, right, change, limit, counts, error = (a[near] for a in (left, right, change, limit, counts, error))
        index, basis, reference, trial, wanted = (a.take(rows, -1) for a in (index, basis, reference, trial, wanted))
        emphasis = emphasis[rows] * (gap[rows] / error.repeat(counts) + 0.02)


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
