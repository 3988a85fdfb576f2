"""F-curve playback in float64, for many curves at once."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..arrays import Array, joined_ranges, offsets_of, ratio, stack
from .bezier import cubic, parameter_at, playing_handles
from .curve import BEZIER, CONSTANT, INTERPOLATIONS, SAME_FRAME, Curve
from .easing import eased


def into_key_range(curve: Curve, frames: Array) -> tuple[Array, Array | float]:
    """Frames mapped to within the keys, and what cycling and extrapolating add to the value there."""
    first, last = float(curve.frames[0]), float(curve.frames[-1])
    added: Array | float = 0.0
    if curve.cycles and last > first:
        cycles, period = curve.cycles, float(np.float32(last - first))
        sides = (
            (-1, first, cycles.mode_before, cycles.cycles_before),
            (1, last, cycles.mode_after, cycles.cycles_after),
        )
        for side, edge, mode, limit in sides:
            periods = side * (frames - edge) / period
            repeats = (periods > 0) & (periods <= (limit or np.inf)) & (mode != "NONE")
            count = np.ceil(periods)
            moved = frames - side * count * period
            if mode == "MIRROR":
                moved = np.where(count % 2 == 1, first + last - moved, moved)
            elif mode == "REPEAT_OFFSET":
                added = added + repeats * side * count * (float(curve.values[-1]) - float(curve.values[0]))
            frames = np.where(repeats, moved.clip(first, last), frames)
    before, after = curve.outer_slopes
    if before or after:
        added = added + before * np.minimum(frames - first, 0) + after * np.maximum(frames - last, 0)
    return np.minimum(np.maximum(frames, first), last), added


def joined_field(curves: Sequence[Curve], name: str) -> Array:
    return np.concatenate([getattr(curve, name) for curve in curves])


class KeyLine:
    """The keys of many curves in one list, so that a single search finds the segments of them all."""

    def __init__(self, curves: Sequence[Curve]) -> None:
        self.frames, self.kinds = joined_field(curves, "frames").astype(float), joined_field(curves, "interpolation")
        self.durations, runs = np.diff(self.frames), offsets_of([len(curve) for curve in curves])
        self.first, self.last, self.last_segment = self.frames[runs[:-1]], self.frames[runs[1:] - 1], runs[1:] - 2
        # The curves lie end to end on one line of time, a whole number of frames apart.
        self.shifts = np.cumsum(np.ceil(self.last - self.first) + 2) - np.ceil(self.last)
        self.line = self.frames + self.shifts.repeat(np.diff(runs))

    def locate(self, frames: Array, counts: Array) -> tuple[Array, Array]:
        """Each curve has so many of the frames. Gives their segments, and how far through those they are."""
        frames = frames.clip(self.first.repeat(counts), self.last.repeat(counts))
        key = self.line.searchsorted(frames + self.shifts.repeat(counts), side="right") - 1
        key = np.minimum(key, self.last_segment.repeat(counts))
        return key, ratio(frames - self.frames[key], self.durations[key], 1.0).clip(0, 1)


class _Segments(KeyLine):
    def __init__(self, curves: Sequence[Curve]) -> None:
        super().__init__(curves)
        joined = partial(joined_field, curves)
        self.values = joined("values").astype(float)
        ends = (self.frames[:-1], self.frames[1:]), (self.values[:-1], self.values[1:])
        self.handles = playing_handles(*ends, joined("right")[:-1], joined("left")[1:])
        if self.kinds.max() > BEZIER:
            self.easing, self.settings = joined("easing"), joined("settings")

    def play(self, frames: Array, counts: Array) -> Array:
        """Each curve on so many of the frames, held beyond its keys."""
        key, t = self.locate(frames, counts)
        kinds = self.kinds[key]
        present = np.flatnonzero(np.bincount(kinds)).tolist()
        if len(present) == 1:
            return self._of_kind(present[0], key, t)
        values = np.empty(len(frames))
        for kind in present:
            rows = np.flatnonzero(kinds == kind)
            values[rows] = self._of_kind(kind, key[rows], t[rows])
        return values

    def _of_kind(self, kind: int, key: Array, t: Array) -> Array:
        start, end = self.values[key], self.values[key + 1]
        if kind == CONSTANT:
            return np.where((1 - t) * self.durations[key] >= SAME_FRAME, start, end)
        if kind == BEZIER:
            reach_out, reach_in, first, second = (array[key] for array in self.handles)
            return cubic(start, first, second, end, parameter_at(t, reach_out, reach_in))
        if kind < BEZIER:
            return start + t * (end - start)
        back, amplitude, period = self.settings[key].T
        settings = back, amplitude, period
        durations = self.durations[key]
        # Circ is upright at one end and Elastic jumps there, so it shows that Blender rounds time near a key.
        t = np.where(np.minimum(t, 1 - t) * durations < SAME_FRAME, np.rint(t), t)
        return start + eased(INTERPOLATIONS[kind], self.easing[key], t, settings, end - start, durations)


class Player:
    """Rows of curves, made ready to be played many times. Each row is played on frames of its own."""

    def __init__(self, rows: Sequence[Sequence[Curve | None]], static: Sequence[Array]) -> None:
        self._static = np.array(static, dtype=float).T  # of the channels that have no curve, or a still one
        self._straight: list[tuple[int, int, Array, Array]] = []
        self._others: list[tuple[int, int, Curve]] = []  # modified, or straight and going on beyond their keys
        bent: list[tuple[int, int, Curve]] = []
        for row, curves in enumerate(rows):
            for channel, curve in enumerate(curves):
                if curve is None:
                    continue
                if curve.is_still:
                    self._static[channel, row] = curve.values[0]
                elif not (curve.modified or curve.is_straight):
                    bent.append((row, channel, curve))
                elif curve.modified or curve.cycles or curve.extrapolates:
                    self._others.append((row, channel, curve))
                else:
                    self._straight.append((row, channel, curve.frames, curve.values))
        self._segments = _Segments([curve for _, _, curve in bent]) if bent else None
        self._bent_rows, self._bent_channels = np.array([place[:2] for place in bent], dtype=np.intp).reshape(-1, 2).T
        self._bent_going_on = [(i, curve) for i, (_, _, curve) in enumerate(bent) if curve.cycles or curve.extrapolates]

    def __call__(self, frames: Array, runs: Array) -> Array:
        """The values that Blender plays, where row i has the frames from `runs[i]` to `runs[i + 1]`."""
        counts, bounds = np.diff(runs), runs.tolist()
        values = self._static.repeat(counts, axis=1)
        for row, channel, keys, keyed in self._straight:
            if (end := bounds[row + 1]) > (start := bounds[row]):
                values[channel, start:end] = np.interp(frames[start:end], keys, keyed)
        for row, channel, curve in self._others:
            if (end := bounds[row + 1]) > (start := bounds[row]):
                values[channel, start:end] = _by_itself(curve, frames[start:end])
        if self._segments:
            self._play_bent(self._segments, values, frames, runs[self._bent_rows], counts[self._bent_rows])
        return stack(values)

    def _play_bent(self, segments: _Segments, values: Array, frames: Array, starts: Array, counts: Array) -> None:
        index, bounds = joined_ranges(starts, counts), offsets_of(counts)
        at, added = frames[index], np.zeros(len(index) if self._bent_going_on else 1)
        for number, curve in self._bent_going_on:
            rows = slice(*bounds[number : number + 2])
            at[rows], added[rows] = into_key_range(curve, at[rows])
        values[self._bent_channels.repeat(counts), index] = segments.play(at, counts) + added


def _by_itself(curve: Curve, frames: Array) -> Array:
    if curve.modified:
        return curve.modified.play(curve, frames)
    inside, added = into_key_range(curve, frames)
    return np.interp(inside, curve.frames, curve.values) + added


def evaluate(curve: Curve, frames: Array) -> Array:
    """The values that Blender plays of one curve."""
    return Player([[curve]], [np.zeros(1)])(np.asarray(frames, dtype=float), np.array([0, len(frames)]))[:, 0]
