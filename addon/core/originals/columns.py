"""A track's keys frame by frame, as the Dope Sheet shows them."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..curves.curve import is_added
from ..curves.differences import among
from ..curves.gaps import nearest
from ..curves.track import Track


def marks_of(values: Array) -> Array:
    """For each row, a number that other values are unlikely to give."""
    return (np.nan_to_num(values) * np.sqrt(np.arange(2, 2 + values.shape[1]) + 0.1)).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Columns:
    """The keys on some frames of a track."""

    frames: Array
    types: Array
    values: Array  # NaN where a channel has no key

    @staticmethod
    def of(track: Track, every_key: bool = False) -> "Columns":
        """An added key that shares its frame with one of the animator's says nothing of which that is."""
        values = np.full((len(track.frames), track.kind.width), np.nan)
        for channel, curve in enumerate(track.curves):
            if curve:
                rows = slice(None) if track.spans(curve) else nearest(track.frames, curve.frames)
                is_telling = every_key or is_added(curve.types) <= is_added(track.types[rows])
                values[rows, channel] = np.where(is_telling, curve.values, np.nan)
        return Columns(track.frames, track.types, values)

    def __getitem__(self, index: Array | slice) -> "Columns":
        return Columns(self.frames[index], self.types[index], self.values[index])

    def __len__(self) -> int:
        return len(self.frames)

    def unrounded(self, old: "Columns") -> "Columns":
        """With the old values where these differ by rounding alone. The Graph Editor rounds all that it moves."""
        values = self.values.copy()
        for ours, theirs in zip(values.T, old.values.T, strict=True):
            if len(known := np.sort(theirs[theirs == theirs])):
                near, is_same = among(ours, known)
                np.copyto(ours, near, where=is_same)
        return Columns(self.frames, self.types, values)

    def rows_in(self, others: "Columns") -> Array:
        """For each, one of the others that has its type and values, or −1."""
        if not len(others):
            return np.full(len(self), -1)
        ours, theirs = (marks_of(own.values) + np.pi * own.types for own in (self, others))
        order = theirs.argsort()
        rows = order.take(theirs[order].searchsorted(ours), mode="clip")
        return np.where(theirs[rows] == ours, rows, -1)
