"""Single Bézier segments between pairs of samples, fitted many at a time."""

from dataclasses import dataclass, fields

import numpy as np

from ..arrays import Array, joined_ranges, offsets_of
from ..curves.bezier import cubic, parameter_at
from .handle_refinement import refined
from .samples import Samples
from .tangents import Tangents

START, END, SLOPE_OUT, SLOPE_IN, REACH_OUT, REACH_IN = range(6)
WITHIN_REFINING = 40.0  # an error more times too large than this needs a key, not better handles


@dataclass(eq=False)
class Segments:
    """Segments from sample `first` to sample `last`. The segment is the last axis of every field."""

    first: Array
    last: Array
    shape: Array  # (6, channels, n): end values, slopes per segment length, handle reaches
    error: Array

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, index: Array) -> "Segments":
        return Segments(self.first[index], self.last[index], self.shape[..., index], self.error[index])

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


def covered(samples: Samples, first: Array, last: Array) -> tuple[Array, Array, Array]:
    """The samples after each start up to its end, their counts, and their fractions of time."""
    counts, frames = last - first, samples.frames
    index, start = joined_ranges(first + 1, counts), frames[first]
    return index, counts, (frames[index] - start.repeat(counts)) / (frames[last] - start).repeat(counts)


def basis_at(x: Array) -> Array:
    """With handles at a third, a segment is a straight line plus multiples of these three shapes.

    They change its first slope, its last slope, and its end value.
    """
    basis, bulge = np.empty((3, len(x))), x * (1 - x)
    basis[1] = bulge * -x
    basis[0], basis[2] = bulge + basis[1], x
    return basis


_PAIRS = np.array(np.triu_indices(3))


def solved(basis: Array, wanted: Array, starts: Array, free: Array, emphasis: Array | None = None) -> Array:
    """Per segment, the weights (3, channels, n) of the `free` shapes that come nearest to `wanted`."""
    weighted = basis if emphasis is None else basis * emphasis
    products = np.empty((6, basis.shape[1]))
    for row, (i, j) in zip(products, _PAIRS.T.tolist(), strict=True):
        np.multiply(weighted[i], basis[j], out=row)
    a, b, c, d, e, f = np.add.reduceat(products, starts, axis=-1) * (free[_PAIRS[0]] & free[_PAIRS[1]])
    # The small ridge leaves a segment with too few samples straight.
    a, d, f = a + 1e-7, d + 1e-7, f + 1e-7
    p, q, r = np.add.reduceat(weighted[:, None] * wanted, starts, axis=-1) * free[:, None]
    # Gaussian elimination, written out: it is several times faster than a general solver.
    by_b, by_c = b / a, c / a
    d, e = d - by_b * b, e - by_b * c
    q, by_e = q - by_b * p, e / d
    third = (r - by_c * p - by_e * q) / (f - by_c * c - by_e * e)
    second = (q - e * third) / d
    return np.array([(p - b * second - c * third) / a, second, third])


def combined(weights: Array, counts: Array, basis: Array) -> Array:
    return np.einsum("kcn,kn->cn", weights.repeat(counts, axis=2), basis)


def _least_squares(problem: Problem, first: Array, last: Array, start: Array, end: Array, free: Array) -> Segments:
    """Handles at a third of the segment. Slopes at corners, and a loose end's value, are solved for."""
    samples = problem.samples
    index, counts, x = covered(samples, first, last)
    change, basis = end - start, basis_at(x)
    reference = samples.values.take(index, axis=1)
    given = np.zeros((3, *change.shape))
    given[2] = change
    if not free[:2].all():
        duration = samples.frames[last] - samples.frames[first]
        slopes = problem.tangents.slopes[:, [first, last]].swapaxes(0, 1) * problem.moving[:, samples.motion_of(first)]
        given[:2] = (slopes * duration - change) * ~free[:2, None]
    known = start.repeat(counts, axis=1) + combined(given, counts, basis)
    known_offset = known - reference
    wanted = -known_offset if problem.flat is samples.values else problem.flat.take(index, axis=1) - known

    starts = offsets_of(counts)[:-1]
    weights = solved(basis, wanted, starts, free) if free.any() else 0 * given
    gap = samples.mode.squared_gap(known_offset + combined(weights, counts, basis), reference)
    weights += given
    shape = np.empty((6, *change.shape))
    shape[START], shape[END], shape[SLOPE_OUT:REACH_OUT], shape[REACH_OUT:] = (
        start,
        start + weights[2],
        weights[:2] + weights[2],
        1 / 3,
    )
    return Segments(first, last, shape, np.sqrt(np.maximum.reduceat(gap, starts)))


def offsets_from(samples: Samples, segments: Segments) -> tuple[Array, Array]:
    """The samples that segments cover, and how far each channel plays from them."""
    index, counts, x = covered(samples, segments.first, segments.last)
    start, end, slope_out, slope_in, reach_out, reach_in = segments.shape.repeat(counts, axis=2)
    u = (
        x
        if (segments.shape[REACH_OUT:] == 1 / 3).all()
        else parameter_at(np.broadcast_to(x, start.shape), reach_out, reach_in)
    )
    return index, cubic(start, start + slope_out * reach_out, end - slope_in * reach_in, end, u) - samples.values.take(
        index, axis=1
    )


def fit_segments(
    problem: Problem, first: Array, last: Array, start: Array, end: Array, free_end: Array, goal: Array
) -> Segments:
    """The best segments found from the values `start` to `end`. Effort stops once the error is down to `goal`."""
    samples, tangents = problem.samples, problem.tangents
    corners = ~tangents.smooth[np.array([first, last])]
    segments = _least_squares(problem, first, last, start, end, np.vstack([corners, free_end]))
    # The refinement looks at a few samples only, so it cannot follow noise.
    noisy = tangents.dense[first] & corners[0] & corners[1]
    rows = np.flatnonzero((segments.error > goal) & (last - first > 3) & ~noisy)
    if len(rows):
        rows = rows[
            segments.error[rows] < WITHIN_REFINING * np.maximum(problem.limits[samples.motion_of(first[rows])], 1e-3)
        ]
    if len(rows):
        trial, moving = segments[rows], problem.moving[:, samples.motion_of(first[rows])]
        trial.shape[SLOPE_OUT:] = refined(
            samples, trial.first, trial.last, trial.shape, corners[:, None, rows] & moving, goal[rows]
        )
        index, offsets = offsets_from(samples, trial)
        gap = samples.mode.squared_gap(offsets, samples.values.take(index, axis=1))
        trial.error = np.sqrt(np.maximum.reduceat(gap, offsets_of(trial.last - trial.first)[:-1]))
        better = trial.error < segments.error[rows]
        segments[rows[better]] = trial[better]
    return segments
