"""Segments with their handles at a third, which makes fitting them a linear problem."""

import numpy as np

from ..arrays import Array, offsets_of
from ..channels.kind import channel_dot
from .problem import Problem
from .segments import THIRD, Segments, covered

RIDGE = 1e-7  # leaves a segment with too few samples straight
_PAIRS = np.array(np.triu_indices(3))


def basis_at(x: Array) -> Array:
    """A segment is a straight line plus multiples of these three shapes.

    They change its first slope, its last slope, and its end value.
    """
    basis, bulge = np.empty((3, len(x))), x * (1 - x)
    basis[1] = bulge * -x
    basis[0], basis[2] = bulge + basis[1], x
    return basis


def solved(basis: Array, wanted: Array, starts: Array, free: Array, emphasis: Array | None = None) -> Array:
    """Per segment, the weights (3, channels, n) of the `free` shapes that come nearest to `wanted`."""
    weighted = basis if emphasis is None else basis * emphasis
    products = np.empty((6, basis.shape[1]))
    for row, (i, j) in zip(products, _PAIRS.T.tolist(), strict=True):
        np.multiply(weighted[i], basis[j], out=row)
    a, b, c, d, e, f = np.add.reduceat(products, starts, axis=-1) * (free[_PAIRS[0]] & free[_PAIRS[1]])
    a, d, f = a + RIDGE, d + RIDGE, f + RIDGE
    p, q, r = np.add.reduceat(weighted[:, None] * wanted, starts, axis=-1) * free[:, None]
    # Gaussian elimination, written out: it is several times faster than a general solver.
    by_b, by_c = b / a, c / a
    d, e = d - by_b * b, e - by_b * c
    q, by_e = q - by_b * p, e / d
    third = (r - by_c * p - by_e * q) / (f - by_c * c - by_e * e)
    second = (q - e * third) / d
    return np.array([(p - b * second - c * third) / a, second, third])


def combined(weights: Array, counts: Array, basis: Array) -> Array:
    return channel_dot(weights.repeat(counts, axis=2), basis)


def least_squares(problem: Problem, first: Array, last: Array, start: Array, end: Array, free: Array) -> Segments:
    """Segments from the values `start` to `end`. A slope that is not `free` is the source's own."""
    frames = problem.grid.frames
    index, counts, x = covered(frames, first, last)
    change, basis = end - start, basis_at(x)
    given = np.zeros((3, *change.shape))
    given[2] = change
    if not free[:2].all():
        own = problem.tangents.slopes[:, [first, last]].swapaxes(0, 1) * problem.moving[:, problem.grid.run_of(first)]
        given[:2] = (own * (frames[last] - frames[first]) - change) * ~free[:2, None]
    played, starts = start.repeat(counts, axis=1) + combined(given, counts, basis), offsets_of(counts)[:-1]
    reference = problem.values.take(index, axis=1)
    if free.any():
        wanted = reference if problem.wanted is problem.values else problem.wanted.take(index, axis=1)
        weights = solved(basis, wanted - played, starts, free)
        played += combined(weights, counts, basis)
        given += weights
    error = np.sqrt(np.maximum.reduceat(problem.gaps(played - reference, index), starts))
    ends, slopes = np.array([start, start + given[2]]), given[:2] + given[2]
    return Segments(first, last, ends, slopes, np.full(ends.shape, THIRD), error)
