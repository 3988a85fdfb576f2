"""Single Bézier segments between pairs of samples, fitted many at a time."""

from dataclasses import dataclass, fields

import numpy as np

from ..arrays import Array, argmax_of_runs, joined_ranges, offsets_of
from ..curves.bezier import cubic, parameter_at
from .metric import squared_gap
from .reaches import refined
from .samples import Samples
from .tangents import Tangents

START, END, SLOPE_OUT, SLOPE_IN, REACH_OUT, REACH_IN = range(6)
REWEIGHTS = 3
WITHIN_REWEIGHTING = 1.6  # how many times too large an error may be for each remedy to be worth its time
WITHIN_REFINING = 40.0


@dataclass(eq=False)
class Segments:
    """Segments from sample `first` to sample `last`. The segment is the last axis of every field."""

    first: Array
    last: Array
    shape: Array  # (6, channels, n): end values, slopes per segment length, handle reaches
    error: Array
    worst: Array  # the sample with that error

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, index: Array) -> "Segments":
        return Segments(self.first[index], self.last[index], self.shape[..., index], self.error[index], self.worst[index])

    def __setitem__(self, index: Array, other: "Segments") -> None:
        for name in _FIELDS:
            getattr(self, name)[..., index] = getattr(other, name)

    @staticmethod
    def joined(parts: "list[Segments]") -> "Segments":
        return Segments(*(np.concatenate([getattr(part, name) for part in parts], axis=-1) for name in _FIELDS))


_FIELDS = [entry.name for entry in fields(Segments)]


@dataclass(frozen=True, eq=False)
class Problem:
    """Samples, with what the search needs to know about each."""

    samples: Samples
    tangents: Tangents
    loose: Array  # per sample: a key here may leave the motion, by no more than the tolerance
    moving: Array  # (channels, motions): channels that are not to be held at one value
    flat: Array  # the values to fit: the samples', with the other channels held
    limits: Array  # per motion, the error that no segment may pass


def _covered(samples: Samples, first: Array, last: Array) -> tuple[Array, Array, Array]:
    """The samples after each start up to its end, their counts, and their fractions of time."""
    counts, frames = last - first, samples.frames
    index, start = joined_ranges(first + 1, counts), frames[first]
    return index, counts, (frames[index] - start.repeat(counts)) / (frames[last] - start).repeat(counts)


def _note_worst(segments: Segments, gap: Array, bounds: Array) -> None:
    worst = argmax_of_runs(gap, bounds)
    segments.error, segments.worst = np.sqrt(gap[worst]), segments.first + 1 + worst - bounds[:-1]


def _least_squares(problem: Problem, first: Array, last: Array, start: Array, end: Array, free_end: Array, limit: Array) -> Segments:
    """Handles at a third of the segment. Slopes at corners, and a loose end's value, are solved for."""
    samples, tangents = problem.samples, problem.tangents
    index, counts, x = _covered(samples, first, last)
    duration, change = samples.frames[last] - samples.frames[first], end - start
    reference = samples.values.take(index, axis=1)
    goal = reference if problem.flat is samples.values else problem.flat.take(index, axis=1)

    # The curve is a straight line, plus multiples of these three shapes.
    basis = np.empty((3, len(x)))
    bulge = x * (1 - x)
    basis[1] = bulge * -x
    basis[0], basis[2] = bulge + basis[1], x
    free = np.array([~tangents.smooth[first], ~tangents.smooth[last], free_end])
    weights = np.zeros((3, *change.shape))
    weights[0] = (tangents.slopes.take(first, axis=1) * duration - change) * ~free[0]
    weights[1] = (tangents.slopes.take(last, axis=1) * duration - change) * ~free[1]
    weights *= problem.moving[:, samples.motion_of(first)]
    line = start.repeat(counts, axis=1) + change.repeat(counts, axis=1) * x
    wanted, line_offset = goal - line, line - reference

    segments = Segments(first, last, np.empty((6, *change.shape)), np.empty(len(first)), first.copy())
    chosen, emphasis, best = np.arange(len(first)), None, weights
    for attempt in range(REWEIGHTS + 1):
        bounds = offsets_of(counts)
        if free.any():
            weights = _solved(basis, wanted, emphasis, bounds, free, weights)
        offset = line_offset + np.einsum("kcn,kn->cn", weights.repeat(counts, axis=2), basis)
        gap = squared_gap(offset, reference, samples.mode)
        worst = argmax_of_runs(gap, bounds)
        error = np.sqrt(gap[worst])
        better = np.flatnonzero(error < segments.error[chosen]) if attempt else slice(None)
        rows = chosen[better]
        best = best if attempt else weights.copy()
        segments.error[rows], segments.worst[rows], best[..., rows] = error[better], index[worst[better]], weights[..., better]
        # Lawson's reweighting moves least squares towards the least worst error.
        near = (error > limit[chosen]) & (error < WITHIN_REWEIGHTING ** (1 / (attempt + 1)) * limit[chosen]) & free[0] & free[1]
        if attempt == REWEIGHTS or not near.any():
            break
        keep = np.flatnonzero(near.repeat(counts))
        chosen, counts, free, weights = chosen[near], counts[near], free[:, near], weights[..., near]
        share = gap[keep] / (error[near] ** 2).repeat(counts)
        emphasis = share + 0.02 if emphasis is None else emphasis[keep] * (np.sqrt(share) + 0.02)
        basis, wanted, line_offset, reference, index = (
            array.take(keep, axis=-1) for array in (basis, wanted, line_offset, reference, index)
        )
    shape = segments.shape
    shape[START], shape[END], shape[REACH_OUT:] = start, end + best[2], 1 / 3
    shape[SLOPE_OUT : SLOPE_IN + 1] = best[:2] + (change + best[2])
    return segments


_PAIRS = np.triu_indices(3)
_SYMMETRIC = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])


def _solved(basis: Array, wanted: Array, emphasis: Array | None, bounds: Array, free: Array, weights: Array) -> Array:
    """The weights of the basis that fit best, those that are not free staying as they are."""
    weighted = basis if emphasis is None else basis * emphasis
    gram = np.add.reduceat(weighted[_PAIRS[0]] * basis[_PAIRS[1]], bounds[:-1], axis=-1)[_SYMMETRIC]
    known = np.add.reduceat(weighted[:, None] * wanted, bounds[:-1], axis=-1)
    fixed = weights * ~free[:, None]
    known = (known - np.einsum("jkn,kcn->jcn", gram, fixed)) * free[:, None]
    # The small ridge leaves a segment with too few samples straight.
    system = gram * (free[:, None] & free) + np.eye(3)[..., None] * (1e-7 + ~free)
    return fixed + np.linalg.solve(system.transpose(2, 0, 1), known.transpose(2, 0, 1)).transpose(1, 2, 0)


def _measure(samples: Samples, segments: Segments) -> None:
    """Set the errors of segments with any reaches."""
    index, counts, x = _covered(samples, segments.first, segments.last)
    start, end, slope_out, slope_in, reach_out, reach_in = segments.shape.repeat(counts, axis=2)
    u = parameter_at(np.broadcast_to(x, start.shape), reach_out, reach_in)
    reference = samples.values.take(index, axis=1)
    values = cubic(start, start + slope_out * reach_out, end - slope_in * reach_in, end, u)
    _note_worst(segments, squared_gap(values - reference, reference, samples.mode), offsets_of(counts))


def fit_segments(
    problem: Problem, first: Array, last: Array, start: Array, end: Array, free_end: Array, goal: Array
) -> Segments:
    """The best segments found from the values `start` to `end`. Effort stops once the error is down to `goal`."""
    samples, tangents = problem.samples, problem.tangents
    segments = _least_squares(problem, first, last, start, end, free_end, goal)
    noisy = problem.loose[first] | problem.loose[last] | (tangents.dense[first] & ~tangents.smooth[first] & ~tangents.smooth[last])
    hopeless = segments.error > WITHIN_REFINING * np.maximum(problem.limits[samples.motion_of(first)], 1e-3)
    rows = np.flatnonzero((segments.error > goal) & ~hopeless & (last - first > 3) & ~noisy)
    if len(rows):
        trial = segments[rows]
        free = np.array([~tangents.smooth[trial.first], ~tangents.smooth[trial.last]])
        moving = problem.moving[:, samples.motion_of(trial.first)]
        trial.shape[SLOPE_OUT:] = refined(samples, trial.first, trial.last, trial.shape, free[:, None] & moving, goal[rows])
        _measure(samples, trial)
        better = trial.error < segments.error[rows]
        segments[rows[better]] = trial[better]
    return segments
