"""Bézier segments between pairs of samples, held many at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array, joined_ranges, rows_of
from ..curves.bezier import parameter_at, polynomial_at, polynomial_of, timing_of
from .problem import Problem

THIRD = 1 / 3  # the reach at which a segment is a plain cubic in time


class Table:
    """A dataclass of arrays that share their last axis, and are picked from and joined along it."""

    def __getitem__(self, index: Array) -> Self:
        rows = rows_of(index)
        return type(self)(*[column.take(rows, -1) for column in vars(self).values()])

    def __setitem__(self, index: Array, other: Self) -> None:
        rows = rows_of(index)
        for column, new in zip(vars(self).values(), vars(other).values(), strict=True):
            column[..., rows] = new

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        columns = zip(*(vars(table).values() for table in tables), strict=True)
        return cls(*(np.concatenate(column, axis=-1) for column in columns))


@dataclass(eq=False)
class Segments(Table):
    first: Array  # the samples at the two ends
    last: Array
    # Each of the next three is (2, channels, n): at the start, and at the end.
    ends: Array  # the values
    slopes: Array  # per length of the segment
    reaches: Array
    error: Array  # the worst distance on the samples

    def __len__(self) -> int:
        return len(self.first)

    def in_order(self) -> "Segments":
        return self[self.first.argsort()]

    @staticmethod
    def none(width: int) -> "Segments":
        index, pairs = np.zeros(0, dtype=np.intp), np.zeros((2, width, 0))
        return Segments(index, index, pairs, pairs, pairs, np.zeros(0))


def covered(frames: Array, first: Array, last: Array) -> tuple[Array, Array, Array]:
    """The samples after each start up to its end, their counts, and their fractions of time."""
    counts = last - first
    index, start = joined_ranges(first + 1, counts), frames[first]
    return index, counts, (frames[index] - start.repeat(counts)) / (frames[last] - start).repeat(counts)


def offsets_from(problem: Problem, segments: Segments) -> tuple[Array, Array]:
    """The samples that segments cover, and each channel's offset on them."""
    index, counts, x = covered(problem.grid.frames, segments.first, segments.last)
    (start, end), (rise, fall) = segments.ends, segments.slopes * segments.reaches
    if not (segments.reaches == THIRD).all():
        x = parameter_at(x, timing_of(*segments.reaches).repeat(counts, axis=2))
    shapes = polynomial_of(start, start + rise, end - fall, end).repeat(counts, axis=2)
    return index, polynomial_at(shapes, x) - problem.values.take(index, axis=1)
