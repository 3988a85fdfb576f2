"""Gaps that the animator has mirrored in time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..curves.gaps import nearest
from ..curves.track import Track
from .handle_edits import LEFT, RIGHT, alike, mirrored, offsets_of_handles, points_of


class Posed(NamedTuple):
    track: Track
    values: Array  # on each of its frames, and zero where a channel has no key
    poses: Array  # which of those rows

    def keys_of(self, gap: int) -> Array:
        return self.values[self.poses[gap] : self.poses[gap + 1] + 1]

    def gaps_with(self, keys: Array) -> list[int]:
        starts = np.flatnonzero((self.values[self.poses[:-1]] == keys[0]).all(axis=1)).tolist()
        return [gap for gap in starts if np.array_equal(keys, self.keys_of(gap))]


def _faces_backwards(new: Posed, gap: int, old: Posed, was: int) -> bool:
    """Whether the handles inside a gap are those of an old one, mirrored."""
    frames, old_frames = new.track.frames[new.poses[[gap, gap + 1]]], old.track.frames[old.poses[[was + 1, was]]]
    for ours, theirs in zip(new.track.curves, old.track.curves, strict=True):
        if ours and theirs:
            rows, origins = nearest(ours.frames, frames), nearest(theirs.frames, old_frames)
            now, then = offsets_of_handles(ours, rows), mirrored(offsets_of_handles(theirs, origins))
            if not alike(now, then, points_of(ours, rows))[[RIGHT, LEFT], [0, 1], 1].all():
                return False
    return True


def reversals(new: Posed, gaps: Array, old: Posed) -> Iterator[tuple[int, int]]:
    """Those of these gaps that hold an old gap's keys backwards and none's forwards, each with that old gap."""
    for gap in gaps.tolist():
        found = old.gaps_with((keys := new.keys_of(gap))[::-1])
        if found and not old.gaps_with(keys) and (len(keys) > 2 or _faces_backwards(new, gap, old, found[0])):
            yield gap, found[0]
