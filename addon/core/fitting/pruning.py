"""Keys that only some channels need. In a capture, one noisy channel often asks for most of a bone's keys."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, offsets_of, place_in_chain
from ..channels.kind import channel_dot
from .least_squares import basis_at, combined, solved
from .problem import Problem
from .request import ANY_SHAPE
from .segments import THIRD, Segments, covered, offsets_from

DROPPED = -1
SWEEPS = 2  # each can halve a channel's keys; a third finds almost none
WITHIN_RETRYING = (1.4, 1.2, 0)  # times the limit, after each try: further off, reweighting does not get there
LEAST_ROOM = 0.05  # keeps the emphasis finite on a sample where the other channels use up the limit
LEAST_EMPHASIS = 0.02  # keeps a sample that is right for now from being forgotten
SLOPES_ONLY = np.array([[True], [True], [False]])


@dataclass(frozen=True, eq=False)
class Pruning:
    problem: Problem
    segments: Segments  # a merged segment's shape takes the place of its first half's
    lasts: Array  # per channel, the sample on which each segment now ends, or DROPPED
    offsets: Array  # of every channel on every sample

    def merge(self, channel: int, left: Array, right: Array) -> None:
        """Join pairs of one channel's segments, where the distance stays within the limit."""
        problem, segments, lasts = self.problem, self.segments, self.lasts[channel]
        ends = segments.ends[:, channel]
        start, change = ends[0, left], ends[1, right] - ends[0, left]
        index, counts, x = covered(problem.grid.frames, segments.first[left], lasts[right])
        limit = problem.limit_at(segments.first[left]) ** 2
        basis, trial = basis_at(x), self.offsets.take(index, axis=1)
        wanted = (
            problem.values[channel : channel + 1].take(index, axis=1) - start.repeat(counts) - change.repeat(counts) * x
        )
        # The fit leans towards the samples where the other channels leave least room.
        trial[channel] = 0
        emphasis = 1 / (1 + LEAST_ROOM - np.minimum(channel_dot(trial, trial) / limit.repeat(counts), 1))
        for within in WITHIN_RETRYING:
            starts = offsets_of(counts)[:-1]
            weights = solved(basis, wanted, starts, SLOPES_ONLY, emphasis)
            trial[channel] = (combined(weights, counts, basis) - wanted)[0]
            gaps = problem.gaps(trial, index)
            worst = np.maximum.reduceat(gaps, starts)
            holds = worst <= limit
            changed, kept, gone = np.flatnonzero(holds.repeat(counts)), left[holds], right[holds]
            self.offsets[channel, index[changed]] = trial[channel, changed]
            ends[1, kept], segments.reaches[:, channel, kept] = ends[1, gone], THIRD
            segments.slopes[:, channel, kept] = weights[:2, 0, holds] + change[holds]
            lasts[kept], lasts[gone] = lasts[gone], DROPPED

            # Lawson's reweighting moves the near misses towards their least worst error.
            near = ~holds & (worst < within**2 * limit)
            if not near.any():
                return
            rows = np.flatnonzero(near.repeat(counts))
            left, right, change, limit, counts, worst = (a[near] for a in (left, right, change, limit, counts, worst))
            index, basis, trial, wanted = (a.take(rows, -1) for a in (index, basis, trial, wanted))
            emphasis = emphasis[rows] * (gaps[rows] / worst.repeat(counts) + LEAST_EMPHASIS)


def pruned(problem: Problem, segments: Segments) -> Array:
    """Per channel, the sample on which each segment now ends, or DROPPED. Updates the segments' shapes."""
    first, lasts = segments.first, np.tile(segments.last, (problem.kind.width, 1))
    if not (len(first) and problem.shape == ANY_SHAPE and problem.thinned.any() and problem.loose[first].any()):
        return lasts
    pruning = Pruning(problem, segments, lasts, np.zeros_like(problem.values))
    index, offsets = offsets_from(problem, segments)
    pruning.offsets[:, index] = offsets
    run, smooth, tried = problem.grid.run_of(first), problem.tangents.smooth, np.zeros_like(lasts)
    for parity in (0, 1) * SWEEPS:
        for channel, last in enumerate(lasts):
            alive = np.flatnonzero((last != DROPPED) & problem.moving[channel, run])
            pairs = np.flatnonzero(place_in_chain(np.diff(run[alive], prepend=-1) != 0)[:-1] % 2 == parity)
            left, right = alive[pairs], alive[pairs + 1]
            free = (last[left] == first[right]) & problem.loose[first[right]] & (tried[channel, left] != last[right])
            free &= ~smooth[first[left]] & ~smooth[last[right]]
            if free.any():
                tried[channel, left[free]] = last[right[free]]
                pruning.merge(channel, left[free], right[free])
    return lasts
