"""F-curve playback in float64, for many curves at once."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, joined_ranges, offsets_of, ratio
from .bezier import parameter_at, playing_handles, polynomial_at, polynomial_of, timing_of
from .curve import BEZIER, CONSTANT, INTERPOLATIONS, LINEAR, SAME_FRAME, Curve, uses_only
from .easing import eased

BLOCK = 8192  # values that are worked out at a time, so that their arrays stay in the processor's cache
_EVEN_TIMING = np.array([1.0, 0, 0])[:, None, None]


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
        self.durations, runs = self.frames[1:] - self.frames[:-1], offsets_of([len(curve.frames) for curve in curves])
        first, last = self.frames[runs[:-1]], self.frames[runs[1:] - 1]
        # The curves lie end to end on one line of time, a whole number of frames apart.
        shifts = (np.ceil(last - first) + 2).cumsum() - np.ceil(last)
        self._line, self._numbers = self.frames + shifts.repeat(runs[1:] - runs[:-1]), np.arange(float(runs[-1]))
        self._bounds = np.array([first, last, shifts, runs[1:] - 2])

    def locate(self, frames: Array, counts: Array) -> tuple[Array, Array]:
        """Each curve has so many of the frames. Gives their segments, and how far through those they are."""
        first, last, shifts, last_segment = self._bounds.repeat(counts, axis=1)
        frames = np.minimum(np.maximum(frames, first), last)
        # `interp` searches on from its latest find, which on rising frames is far quicker than `searchsorted`.
        key = np.fmin(np.interp(frames + shifts, self._line, self._numbers), last_segment).astype(np.intp)
        return key, np.maximum(ratio(frames - self.frames.take(key), self.durations.take(key), 1.0), 0)


class _Segments(KeyLine):
    """Equally many curves in each *bundle*, which share their frames and their kinds of interpolation."""

    def __init__(self, bundles: Sequence[Sequence[Curve]]) -> None:
        super().__init__([bundle[0] for bundle in bundles])
        curves, width = [curve for channel in zip(*bundles, strict=True) for curve in channel], len(bundles[0])
        self._values = values = joined_field(curves, "values").reshape(width, -1).astype(float)
        right, left = (joined_field(curves, side).reshape(width, -1, 2) for side in ("right", "left"))
        start, end, is_bent = values[:, :-1], values[:, 1:], self.kinds[:-1] == BEZIER
        *reaches, first, second = playing_handles(
            (self.frames[:-1], self.frames[1:]), (start, end), right[:, :-1], left[:, 1:]
        )
        self._shapes, self._timing = polynomial_of(start, first, second, end), timing_of(*reaches)
        if len(others := (~is_bent).nonzero()[0]):
            self._timing[..., others], self._shapes[2:, :, others] = _EVEN_TIMING, 0
            self._shapes[1][:, others] = (end - start)[:, others] * (self.kinds[others] != CONSTANT)
        if (self._timing[:, 1:] == self._timing[:, :1]).all():  # as automatic handles leave it
            self._timing = self._timing[:, :1]
        self._landings = SAME_FRAME * (self.kinds[:-1] == CONSTANT)  # how long before its end each has its last value
        self._eases = [kind for kind in set(self.kinds.tobytes()) if kind > BEZIER] if len(others) else []
        if self._eases:
            self._easing, self._settings = joined_field(curves, "easing"), joined_field(curves, "settings")

    def play(self, frames: Array, counts: Array) -> Array:
        """By channel: each bundle on so many of the frames, held beyond its keys."""
        keys, shares = self.locate(frames, counts)
        values, block = np.empty((len(self._values), len(frames))), BLOCK // len(self._values)
        for start in range(0, len(frames), block):
            key, t = keys[start : start + block], shares[start : start + block]
            u = parameter_at(t, self._timing.take(key, axis=2))
            values[:, start : start + block] = polynomial_at(self._shapes.take(key, axis=2), u)
        landed = ((1 - shares) * self.durations.take(keys) <= self._landings.take(keys)).nonzero()[0]
        values[:, landed] = self._values.take(keys[landed] + 1, axis=1)
        for kind in self._eases:
            rows = (self.kinds[keys] == kind).nonzero()[0]
            values[0, rows] = self._eased(kind, keys[rows], shares[rows])
        return values

    def _eased(self, kind: int, key: Array, t: Array) -> Array:
        start, end, durations = self._values[0, key], self._values[0, key + 1], self.durations[key]
        back, amplitude, period = self._settings[key].T
        # Circ is upright at one end and Elastic jumps there, so it shows that Blender rounds time near a key.
        t = np.where(np.minimum(t, 1 - t) * durations < SAME_FRAME, np.rint(t), t)
        settings = back, amplitude, period
        return start + eased(INTERPOLATIONS[kind], self._easing[key], t, settings, end - start, durations)


class _Bent:
    """Bundles of curves that are not straight. Each has a row, and the channels from some first one on."""

    def __init__(self, bundles: Sequence[tuple[int, int, Sequence[Curve]]]) -> None:
        rows, channels, curves = zip(*bundles, strict=True)
        self._segments, self._rows, self._channels = _Segments(curves), np.array(rows), np.array(channels)
        self._is_whole = len(curves[0]) > 1
        self._going_on = [(i, own[0]) for i, own in enumerate(curves) if own[0].cycles or own[0].extrapolates]

    def play_into(self, values: Array, frames: Array, runs: Array) -> None:
        starts, counts = runs[self._rows], runs[self._rows + 1] - runs[self._rows]
        if self._is_whole and len(self._rows) == len(runs) - 1:
            values[:] = self._segments.play(frames, counts)
            return
        index, bounds = joined_ranges(starts, counts), offsets_of(counts)
        at, added = frames[index], np.zeros(len(index) if self._going_on else 1)
        for number, curve in self._going_on:
            rows = slice(*bounds[number : number + 2])
            at[rows], added[rows] = into_key_range(curve, at[rows])
        index += self._channels.repeat(counts) * len(frames)
        for channel, played in enumerate(self._segments.play(at, counts)):
            values.put(index + channel * len(frames), played + added)


def _is_bundle(curves: Sequence[Curve]) -> bool:
    """Whether one search finds the segments of them all. Eases, and what goes on beyond its keys, are played alone."""
    if any(curve.cycles or curve.extrapolates for curve in curves):
        return False
    keys = {curve.frames.tobytes() + curve.interpolation.tobytes() for curve in curves}
    return len(keys) == 1 and uses_only(curves[0].interpolation, CONSTANT, LINEAR, BEZIER)


class Player:
    """Rows of curves, made ready to be played many times. Each row is played on frames of its own."""

    def __init__(self, rows: Sequence[Sequence[Curve | None]], static: Sequence[Array]) -> None:
        self._static = np.array(static, dtype=float).T  # of the channels that have no curve, or a still one
        self._straight: list[tuple[int, int, Array, Array]] = []
        self._others: list[tuple[int, int, Curve]] = []  # modified, or straight and going on beyond their keys
        whole: list[tuple[int, int, Sequence[Curve]]] = []
        alone: list[tuple[int, int, Sequence[Curve]]] = []
        for row, curves in enumerate(rows):
            bent = {}
            for channel, curve in enumerate(curves):
                if curve is None:
                    continue
                if curve.is_still:
                    self._static[channel, row] = curve.values[0]
                elif not (curve.modified or curve.is_straight):
                    bent[channel] = curve
                elif curve.modified or curve.cycles or curve.extrapolates:
                    self._others.append((row, channel, curve))
                else:
                    self._straight.append((row, channel, curve.frames.astype(float), curve.values.astype(float)))
            if len(bent) == len(curves) > 1 and _is_bundle(bundle := list(bent.values())):
                whole.append((row, 0, bundle))
            else:
                alone += [(row, channel, [curve]) for channel, curve in bent.items()]
        self._bent = [_Bent(bundles) for bundles in (whole, alone) if bundles]

    def __call__(self, frames: Array, runs: Array) -> Array:
        """The values that Blender plays, where row i has the frames from `runs[i]` to `runs[i + 1]`."""
        values, bounds = self._static.repeat(runs[1:] - runs[:-1], axis=1), runs.tolist()
        for row, channel, keys, keyed in self._straight:
            if (end := bounds[row + 1]) > (start := bounds[row]):
                values[channel, start:end] = np.interp(frames[start:end], keys, keyed)
        for row, channel, curve in self._others:
            if (end := bounds[row + 1]) > (start := bounds[row]):
                values[channel, start:end] = _by_itself(curve, frames[start:end])
        for bent in self._bent:
            bent.play_into(values, frames, runs)
        return values.T


def _by_itself(curve: Curve, frames: Array) -> Array:
    if curve.modified:
        return curve.modified.play(curve, frames)
    inside, added = into_key_range(curve, frames)
    return np.interp(inside, curve.frames, curve.values) + added


def evaluate(curve: Curve, frames: Array) -> Array:
    """The values that Blender plays of one curve."""
    return Player([[curve]], [np.zeros(1)])(np.asarray(frames, dtype=float), np.array([0, len(frames)]))[:, 0]
