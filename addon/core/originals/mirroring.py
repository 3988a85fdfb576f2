"""Gaps that the animator has mirrored in time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from ..arrays import Array
from ..curves.curve import is_manual
from ..curves.gaps import nearest
from ..curves.track import Track
from .columns import marks_of
from .handle_edits import LEFT, RIGHT, offsets_of_handles

SAME_SHAPE = 1e-3  # of a gap's time, and in channel values


@dataclass(frozen=True, eq=False)
class Posed:
    track: Track
    values: Array  # on each of its frames, and zero where a channel has no key
    poses: Array  # which of those rows

    def keys_of(self, gap: int) -> Array:
        return self.values[self.poses[gap] : self.poses[gap + 1] + 1]

    def gaps_with(self, keys: Array) -> Iterator[int]:
        starts = np.flatnonzero((self.values[self.poses[:-1]] == keys[0]).all(axis=1)).tolist()
        return (gap for gap in starts if np.array_equal(keys, self.keys_of(gap)))

    @cached_property
    def go_both_ways(self) -> Array:
        """Per gap, whether another leads back between the same two poses."""
        marks = marks_of(self.values[self.poses])
        return np.isin(marks[1:] + np.pi * marks[:-1], marks[:-1] + np.pi * marks[1:]) & (np.diff(marks) != 0)

    def shape_of(self, gap: int, is_mirrored: bool = False) -> Array:
        """Where its keys and its two inner handles lie, with time as a share of its own."""
        frames, way = self.track.frames[self.poses[gap] : self.poses[gap + 1] + 1], -1 if is_mirrored else 1
        width = way * (frames[-1] - frames[0])
        shape = [(frames[::way] - frames[::way][0]) / width]
        for curve in self.track.curves:
            inner = np.zeros((2, 2))
            if curve:
                rows, sides = nearest(curve.frames, frames[[0, -1]]), [RIGHT, LEFT]
                inner = (
                    offsets_of_handles(curve, rows)[sides, [0, 1]] * is_manual(curve.handle_types[rows, sides])[:, None]
                )
            shape.append((inner[::way] / [width, 1]).ravel())
        return np.concatenate(shape)


def reversals(new: Posed, gaps: Array, old: Posed) -> Iterator[tuple[int, int]]:
    """Those of these gaps that hold an old gap's keys backwards, each with that old gap."""

    def alike(gap: int, others: Iterator[int], is_mirrored: bool) -> Iterator[int]:
        shape = new.shape_of(gap)
        return (own for own in others if np.abs(old.shape_of(own, is_mirrored) - shape).max() < SAME_SHAPE)

    for gap in gaps.tolist():
        keys = new.keys_of(gap)
        if (was := next(old.gaps_with(keys[::-1]), None)) is None:
            continue
        # Added keys tell by their values alone, unless those stand in both orders.
        if len(keys) > 2 and next(old.gaps_with(keys), None) is None:
            yield gap, was
        elif next(alike(gap, old.gaps_with(keys), False), None) is None:
            yield from ((gap, own) for own in islice(alike(gap, old.gaps_with(keys[::-1]), True), 1))
