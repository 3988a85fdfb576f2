"""A *reel*: clips laid end to end in frames, so that one track holds a channel of them all. Each clip is a *row*."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..core.arrays import Array, joined_ranges, offsets_of, parts, running_sum, stack
from ..core.channels import Channels
from ..core.curves.curve import BEZIER, CONSTANT, FINEST_STEP, LINEAR, SAME_FRAME, Curve, as_played, plain_curve
from ..core.curves.engine import slopes_of
from ..core.curves.track import Track
from ..core.rotation.vector import dot, length
from . import samplers
from .nodes import w_first, w_last
from .samplers import CUBIC, STEP, Clip, Sampler, numbers_in, stored_in_runs

_KINDS = {STEP: CONSTANT, samplers.LINEAR: LINEAR, CUBIC: BEZIER}
LONGEST_REEL, LONGEST_ROW = 2048, 250  # frames: float32 holds the one to an instant, and past the other a clip is alone


def _frames_of(clip: Clip, rate: float, shift: float) -> Array:
    """Times that differ get frames that do."""
    exact = clip.times.astype(float) * rate + shift
    frames = np.where(
        np.abs(exact - np.rint(exact)) <= SAME_FRAME + 1e-7 * np.abs(exact), np.rint(exact), exact
    ).astype(np.float32)
    while len(crowded := np.flatnonzero(frames[:-1] >= frames[1:])):
        frames[crowded] = np.minimum(np.nextafter(frames[crowded + 1], np.float32(-np.inf)), frames[crowded + 1] - 1e-6)
    return frames.astype(float)


def _length_of(clip: Clip, rate: float) -> int:
    """The whole frames that it takes up on a reel, with a gap before the next."""
    return math.ceil(float(clip.times[-1]) * rate) - math.floor(float(clip.times[0]) * rate) + 2


def _with_handles(keys: Curve, arriving: Array, leaving: Array) -> Curve:
    frames, values, thirds = keys.frames, keys.values, np.diff(keys.frames) / 3
    back, ahead = np.append(thirds[:1], thirds), np.append(thirds, thirds[-1:])
    left, right = stack([frames - back, values - back * arriving]), stack([frames + ahead, values + ahead * leaving])
    return replace(keys, left=left, right=right)


class Reel:
    def __init__(self, clips: Sequence[Clip], rate: float) -> None:
        self.clips, self.rate = clips, rate
        first = np.floor([float(clip.times[0]) * rate for clip in clips])
        self.shifts = offsets_of([_length_of(clip, rate) for clip in clips])[:-1] - first
        self._frames = [_frames_of(clip, rate, shift) for clip, shift in zip(clips, self.shifts, strict=True)]
        self.starts = np.array([frames[0] for frames in self._frames])
        self._keys = np.concatenate(self._frames), np.concatenate([clip.times for clip in clips])
        self._known: dict[tuple[int, bytes], Array] = {}

    def frames_at(self, row: int, times: Array) -> Array:
        """Most samplers of a clip have the same few sets of times."""
        if (name := (row, times.tobytes())) not in self._known:
            self._known[name] = as_played(np.interp(times, self.clips[row].times, self._frames[row]))
        return self._known[name]

    def ends_of(self, row: int, sampler: Sampler) -> Array:
        """The frames of its first and last key."""
        frames = self.frames_at(row, sampler.times)
        return frames[:: max(len(frames) - 1, 1)]

    def times_at(self, frames: Array) -> Array:
        """Each in its own clip. A frame on which that has a key gives the key's very time."""
        return np.interp(frames, *self._keys).astype(np.float32)

    def runs_of(self, frames: Array) -> Array:
        """Where each row begins among rising frames, and then their count."""
        return np.append(0, np.append(frames.searchsorted(self.starts[1:]), len(frames)))

    def locate(self, frame: float) -> tuple[int, float]:
        """The row that a frame of the reel is in, and which of the clip's own it is."""
        row = max(int(self.starts.searchsorted(frame, side="right")) - 1, 0)
        return row, round(float(min(frame, self._frames[row][-1]) - self.shifts[row]), 4)

    def _pieces(self, rest: Array, rows: Sequence[Sampler | None]) -> Iterator[tuple[Array, Array, int]]:
        """Frames, stored values and interpolation. A row begins with a key, whether its sampler does or not."""
        for row, own in enumerate(rows):
            start = self.starts[row : row + 1]
            if not own or len(own.times) == 1:
                yield start, own.keys if own else w_last(rest)[None], CONSTANT
                continue
            frames = self.frames_at(row, own.times)
            if frames[0] > start[0]:
                yield start, own.keys[:1], CONSTANT
            yield frames, own.values, _KINDS[own.interpolation]

    def track(self, kind: Channels, rest: Array, rows: Sequence[Sampler | None]) -> Track:
        """What one sampler of each clip plays. Where there is none, it is at rest."""
        if (first := rows[0]) and len(first.times) == 1 and all(own and own.values is first.values for own in rows):
            return Track(kind, (None,) * kind.width, kind.poses(w_first(numbers_in([first.keys])[0])))
        each_frames, each_values, each_kind = zip(*self._pieces(rest, rows), strict=True)
        counts = [len(own) for own in each_frames]
        frames, kinds = np.concatenate(each_frames), np.repeat(np.array(each_kind, dtype=np.uint8), counts)
        is_cubic, every = kinds == BEZIER, w_first(numbers_in(each_values))
        at = np.arange(len(frames)) + 2 * is_cubic.cumsum() - is_cubic
        kinds[offsets_of(counts)[1:] - 1], values, scale = CONSTANT, every[at], np.ones(len(frames))
        if kind.width == 4:
            flips = (dot(values[1:], values[:-1]) < 0) & (kinds[:-1] == LINEAR)
            signs = 1 - 2 * (running_sum(flips, np.array([0, len(frames)])) & 1)
            scale = signs / np.where(is_cubic, 1, length(values))
        channels, slopes = np.ascontiguousarray(parts(values) * scale), []
        if is_cubic.any():
            slopes = [parts(every[at + side * is_cubic]) * (scale * is_cubic / self.rate) for side in (-1, 1)]
        if len(frames) == 1 or not (np.ptp(channels, axis=1).any() or np.any(slopes)):
            return Track(kind, (None,) * kind.width, channels[:, 0])
        keys = replace(plain_curve(frames, frames, kinds), frames=frames)
        curves = [replace(keys, values=own, left=(points := stack([frames, own])), right=points) for own in channels]
        return Track(kind, tuple(map(_with_handles, curves, *slopes) if slopes else curves), rest)


def samplers_from(
    reel: Reel, spline: Sequence[Curve], ends: Array, interpolation: str, is_short: bool
) -> list[Sampler]:
    """The keys from one frame to another, for each row of `ends`. The curves that move have the same keys."""
    frames, is_cubic = max(spline, key=len).frames.astype(float), interpolation == CUBIC
    numbers, (firsts, stops) = (
        np.zeros((len(frames), 1 + 2 * is_cubic, len(spline))),
        frames.searchsorted(ends.T, "right"),
    )
    values, times = numbers[:, int(is_cubic)], reel.times_at(frames)
    for channel, curve in enumerate(spline):
        values[:, channel] = curve.values if len(curve) == len(values) else curve.values[0]
        if is_cubic and len(curve) == len(values):
            numbers[:, ::2, channel] = stack(slopes_of(curve)) * reel.rate
    numbers = w_last(numbers / length(values)[:, None, None]) if len(spline) == 4 else numbers
    if is_cubic:
        numbers[firsts - 1, 0] = numbers[stops - 1, 2] = 0  # nothing plays them
    is_apart = np.append(times[1:] != times[:-1], True)  # frames may differ by less than a time can
    is_apart[stops - 1] = True
    counts = stops - firsts + 1
    rows = joined_ranges(firsts - 1, counts)
    rows, runs = rows[is_apart[rows]], offsets_of(is_apart[rows])[offsets_of(counts)]
    each = stored_in_runs(numbers[rows].reshape(-1, len(spline)), runs * numbers.shape[1], is_short)
    times, bounds = times[rows], runs.tolist()
    return [Sampler(times[a:b], own, interpolation) for a, b, own in zip(bounds, bounds[1:], each, strict=False)]


def reels_of(clips: Sequence[Clip], rate: float) -> Iterator[Reel]:
    """Short clips go together, since most of their cost is by the track and not by the key."""
    short, used = list[Clip](), 0
    for clip in clips:
        frames = clip.times.astype(float) * rate
        if np.ptp(frames) > LONGEST_ROW or np.diff(frames).min(initial=1) < FINEST_STEP:
            yield Reel([clip], rate)
            continue
        if used + (own := _length_of(clip, rate)) > LONGEST_REEL:
            yield Reel(short, rate)
            short, used = [], 0
        short.append(clip)
        used += own
    if short:
        yield Reel(short, rate)
