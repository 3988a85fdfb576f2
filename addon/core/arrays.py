"""Array types and the small helpers that keep batched code fast."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Span = tuple[float, float]  # a first and a last frame
TURN = 2 * np.pi


def parts(vectors: Array) -> Array:
    """A view with the last axis first, so that `x, y, z = parts(v)` works."""
    return vectors.transpose(-1, *range(vectors.ndim - 1))


def stack(components: Sequence[Any] | Array) -> Array:
    """Join equally shaped components along a new last axis.

    Each component stays contiguous in memory, which NumPy's inner loops run several times faster on.
    """
    joined = np.asarray(components, dtype=float)
    return joined.transpose(*range(1, joined.ndim), 0)


def stack_matrix(rows: Sequence[Sequence[Any]]) -> Array:
    """Join equally shaped entries into matrices on the last two axes."""
    joined = np.array(rows, dtype=float)
    return joined.transpose(*range(2, joined.ndim), 0, 1)


def rows_at(vectors: Array, index: Array) -> Array:
    """`vectors[index]` for a 2D array, in the memory layout of `stack`."""
    if vectors.flags.f_contiguous:
        return stack(vectors.T.take(index, axis=1))
    return stack(np.ascontiguousarray(parts(vectors.take(index, axis=0))))


def rows_of(index: Array) -> Array:
    """Row numbers, from row numbers or a mask."""
    return index.nonzero()[0] if index.dtype == bool else index


def are_equal(a: Array, b: Array) -> bool:
    """`np.array_equal`, at a fraction of its cost on short arrays and on those that are one and the same."""
    return a is b or (a.shape == b.shape and not np.count_nonzero(a != b))


def clamped(values: Array, least: Array | float, most: Array | float) -> Array:
    """`np.clip`, which takes several times as long on a few values."""
    return np.minimum(np.maximum(values, least), most)


def whole_frames(span: Span) -> Array:
    """Those within it, and its ends."""
    return np.union1d(np.arange(np.ceil(span[0]), span[1]), span)


def sin_cos(angles: Array) -> tuple[Array, Array]:
    """Sine and cosine from one tangent, at half the cost of two calls."""
    tangent = np.tan(0.5 * angles)
    scale = 2 / (1 + tangent * tangent)
    return tangent * scale, scale - 1


def ratio(numerator: Any, denominator: Array, at_zero: float = 0.0) -> Array:
    """A quotient that is `at_zero` where the denominator is zero."""
    if np.count_nonzero(denominator) == np.size(denominator):
        return numerator / denominator
    zero = denominator == 0
    return np.where(zero, at_zero, numerator / np.where(zero, 1.0, denominator))


def offsets_of(counts: Sequence[int] | Array) -> Array:
    """Where each run begins when runs of these lengths are joined, then the total length."""
    offsets = np.zeros(len(counts) + 1, dtype=np.intp)
    np.add.accumulate(counts, out=offsets[1:], dtype=np.intp)
    return offsets


def joined_ranges(starts: Array, counts: Array) -> Array:
    """`range(start, start + count)` for each pair, joined."""
    offsets = offsets_of(counts)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(counts)


def argmax_of_runs(values: Array, offsets: Array) -> Array:
    """The index of the first largest value in each non-empty run."""
    peaks = np.maximum.reduceat(values, offsets[:-1]).repeat(np.diff(offsets))
    found = np.flatnonzero(~(values < peaks))
    return found[found.searchsorted(offsets[:-1])]


def running_sum(steps: Array, offsets: Array) -> Array:
    """Totals of the steps between neighbours, which start again from zero with each run."""
    totals = np.zeros(len(steps) + 1, dtype=np.result_type(steps, np.intp))
    np.cumsum(steps, out=totals[1:])
    return totals - totals[offsets[:-1]].repeat(np.diff(offsets))


def nearest_valid(valid: Array, offsets: Array) -> Array:
    """For each item, the last valid one of its run so far; else the first valid one; else the run's first."""
    index = np.arange(len(valid))
    first, end = (bound.repeat(np.diff(offsets)) for bound in (offsets[:-1], offsets[1:]))
    before = np.maximum.accumulate(np.where(valid, index, -1))
    after = np.minimum.accumulate(np.where(valid, index, len(valid))[::-1])[::-1]
    return np.where(before >= first, before, np.where(after < end, after, first))


def segment_of(times: Array, at: Array) -> Array:
    """The index of the key that governs each time; the end segments reach outwards."""
    return times[1:-1].searchsorted(at, side="right")


def run_of(offsets: Array, index: Array) -> Array:
    """The run that holds each index."""
    return offsets.searchsorted(index, side="right") - 1


def place_in_chain(starts_chain: Array) -> Array:
    """For each item, how many come before it in its chain. The first item starts a chain."""
    index = np.arange(len(starts_chain))
    return index - np.maximum.accumulate(np.where(starts_chain, index, 0))


def stretches(flags: Array) -> Array:
    """Rows of the first index of each stretch of true flags, and the index after its last."""
    padded = np.zeros(len(flags) + 2, dtype=bool)
    padded[1:-1] = flags
    return (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2)


def power_of_two(lengths: Array) -> Array:
    """Rounded down. Multiples of these are exact in float32, and take in every whole frame."""
    return np.ldexp(0.5, np.frexp(lengths)[1])


def filled(frames: Array, spacing: Array, margin: float) -> tuple[Array, Array]:
    """The frames, each followed by the multiples of its spacing short of the next, and where they now are."""
    rows = np.flatnonzero(spacing < np.inf)
    counts, first = np.ones(len(frames), dtype=np.intp), np.zeros(len(frames), dtype=np.intp)
    first[rows] = np.floor((frames[rows] + margin) / spacing[rows])
    counts[rows] = np.maximum(np.ceil((frames[rows + 1] - margin) / spacing[rows]) - first[rows], 1)
    every, at = joined_ranges(first, counts) * np.minimum(spacing, 1e30).repeat(counts), offsets_of(counts)
    every[at[:-1]] = frames
    return every, at
