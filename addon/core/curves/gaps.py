"""A track divided at its poses. A *stop* is the frame of a pose, and a *gap* runs from one stop to the next."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, are_equal, offsets_of
from .curve import BREAKDOWN, CONSTANT, FREE, GENERATED, MERGE_DISTANCE, TRACED, is_added
from .track import Track


def nearest(frames: Array, wanted: Array) -> Array:
    """For each wanted frame, the index of the nearest of some rising frames."""
    return ((frames[1:] + frames[:-1].astype(float)) / 2).searchsorted(wanted)


def rows_on(frames: Array, wanted: Array) -> Array:
    """For each wanted frame, the index of the one that Blender takes for the same, or −1."""
    if not len(frames):
        return np.full(len(wanted), -1)
    rows = nearest(frames, wanted)
    return np.where(np.abs(frames[rows] - wanted) <= MERGE_DISTANCE, rows, -1)


def overlapped(stops: Array, starts: Array, ends: Array) -> Array:
    """Per gap, whether any of these spans reaches into it."""
    count = len(stops) - 1
    first, last = (stops.searchsorted(starts, side="right") - 1).clip(0, count), stops.searchsorted(ends).clip(0, count)
    return np.cumsum(np.bincount(first, minlength=count + 1) - np.bincount(last, minlength=count + 1))[:-1] > 0


@dataclass(frozen=True, eq=False)
class Gaps:
    track: Track
    stops: Array

    @cached_property
    def on_every_key(self) -> bool:
        return are_equal(self.stops, self.track.frames)

    @cached_property
    def widths(self) -> Array:
        return self.stops[1:] - self.stops[:-1]

    @cached_property
    def values(self) -> Array:
        """On each stop."""
        if self.on_every_key:
            return self.track.key_values
        rows = rows_on(self.track.frames, self.stops)
        return self.track.key_values[rows] if rows.min() >= 0 else self.track.values_at(self.stops)

    @cached_property
    def chords(self) -> Array:
        return self.values[1:] - self.values[:-1]

    @property
    def breakdowns(self) -> Array:
        """Per stop, whether it is a Breakdown key of the track."""
        rows = rows_on(self.track.frames, self.stops)
        return (rows >= 0) & (self.track.types[rows] == BREAKDOWN)

    def hold_any(self, frames: Array) -> Array:
        """Per gap, whether one of these rising frames is inside it."""
        return frames.searchsorted(self.stops[1:]) > frames.searchsorted(self.stops[:-1], side="right")

    @cached_property
    def have_inner_keys(self) -> Array:
        return np.zeros(len(self.widths), dtype=bool) if self.on_every_key else self.hold_any(self.track.frames)

    def _any(self, per_segment: Array) -> Array:
        if self.on_every_key:
            return per_segment
        frames, totals = self.track.frames, offsets_of(per_segment)
        first = np.maximum(frames.searchsorted(self.stops[:-1], side="right") - 1, 0)
        return totals[np.minimum(frames.searchsorted(self.stops[1:]), len(frames) - 1)] > totals[first]

    @cached_property
    def stepped(self) -> Array:
        """Whether the whole pose is held until the next stop."""
        stepped, glides = map(self._any, self.track.steps)
        return stepped & ~glides

    @cached_property
    def jumps(self) -> Array:
        """Whether a channel steps to another value while others glide, or before the gap's end."""
        found = np.zeros(len(self.widths), dtype=bool)
        for curve in self.track.moving if self.track.steps[0].any() else ():
            steps = (curve.interpolation[:-1] == CONSTANT) & curve.moving_segments
            landings = curve.frames[1:][steps].astype(float)
            found |= self.hold_any(landings) | (np.isin(self.stops[1:], landings) & ~self.stepped)
        return found

    @cached_property
    def look_fitted(self) -> Array:
        """Whether a job may have written the gap: it holds added keys, or its handles are Free."""
        found = self.have_inner_keys.copy()
        for curve in self.track.moving:
            if FREE in curve.handle_types.tobytes():
                found |= np.isin(self.stops[:-1], curve.frames[curve.handle_types[:, 1] == FREE])
        return found

    @cached_property
    def traced(self) -> Array:
        """Whether added keys are the only record of the motion: traced ones, or those beyond the outermost poses."""
        frames, types = self.track.frames, self.track.types
        found = np.zeros(len(self.widths), dtype=bool)
        if len(found) and (GENERATED in types.tobytes() or TRACED in types.tobytes()):
            added = is_added(types)
            found = self.hold_any(frames[types == TRACED])
            for end in (0, -1):
                found[end] |= types[end] == TRACED or (added[end] and not added.all())
        return found
