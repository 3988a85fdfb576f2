"""How far the nodes of a skeleton stray in the world, over all of their frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Span, filled, power_of_two
from ..curves.curve import SAME_FRAME, as_played, instant_at
from ..curves.joints import joints_between
from ..curves.track import QUARTER, Track
from ..rotation.affine import directions, lengths
from ..skeleton import Skeleton
from .goal import within
from .nodes import HORIZON, MOST_DETAIL
from .peaks import find_peaks

Worlds = Callable[[Array], Array]  # a skeleton's world matrices on some frames
READINGS_AT_ONCE = 20_000  # of one node on one frame: few enough to stay in the processor's cache
LEAST_STEPS, MOST_STEPS = 2, 32  # from one joint to the next


class Bounds(NamedTuple):
    distance: Any  # one for all nodes, or a column with one for each
    angle: float

    def times(self, share: float) -> "Bounds":
        return Bounds(share * self.distance, share * self.angle)


UNBOUNDED = Bounds(np.inf, np.inf)


@dataclass(frozen=True, order=True)
class Worst:
    size: float = 0.0
    node: int = 0
    frame: float = 0.0


@dataclass(frozen=True, eq=False)
class Misses:
    nodes: Array
    frames: Array
    excess: Array  # how many times too large each is


@dataclass(frozen=True, eq=False)
class Strayed:
    distance: Worst  # of a bone's head or tail, or of a corner of an object's box
    angle: Worst
    farthest: float  # of any point that is judged
    misses: Misses


def span_of(tracks: Sequence[Track], seen: Span) -> Span:
    """That of their keys, and of what is seen beyond if any goes on."""
    ends = [float(end) for track in tracks for end in (*track.frames[:1], *track.frames[-1:])] or [seen[0]]
    if any(track.goes_on for track in tracks):
        ends += np.clip(seen, min(ends) - HORIZON, max(ends) + HORIZON).tolist()
    return min(ends), max(ends)


def world_frames(tracks: Sequence[Track], span: Span, free: Sequence[Array] = (), step: float = QUARTER) -> Array:
    """The tracks' joints and steps between them, but none within any of the `free` spans."""
    plain = {track.frames.tobytes(): track for track in tracks if not track.goes_on and track.longest_step == np.inf}
    found = [track.frames for track in plain.values()]
    found += [joints_between(track, *span) for track in tracks if track.goes_on or track.longest_step < np.inf]
    joints = np.unique(as_played(np.concatenate([span, *found]).clip(*span)))
    widths, finest = np.diff(joints, append=joints[-1]), min((track.longest_step for track in tracks), default=np.inf)
    detail = np.maximum(finest, widths / MOST_DETAIL)
    spacing = np.minimum(np.maximum(step, widths / MOST_STEPS), np.minimum(widths / LEAST_STEPS, detail))
    closed = (widths < 8 * instant_at(joints)) | in_any(free, joints + widths / 2)
    frames = filled(joints, np.where(closed, np.inf, power_of_two(spacing)), SAME_FRAME)[0]
    return frames[~in_any(free, frames)]


def in_any(free: Sequence[Array], frames: Array) -> Array:
    return np.any([np.zeros(len(frames), dtype=bool), *(within(spans, frames) for spans in free)], axis=0)


def _farthest_corners(change: Array, boxes: Array) -> Array:
    middle, half = (boxes[1] + boxes[0]) / 2, (boxes[1] - boxes[0]) / 2
    moves = change.copy()
    moves[:, 3] += np.einsum("ij...,j...->i...", change[:, :3], middle)
    moves[:, :3] *= half
    (xx, xy, xz, xc), (_, yy, yz, yc), (_, _, zz, zc), (*_, cc) = np.einsum("ij...,ik...->jk...", moves, moves)
    # X and Y take each pair of signs, and Z whichever then adds most.
    alike, unlike = xy + np.abs(zc + xz + yz) + xc + yc, -xy + np.abs(zc + xz - yz) + xc - yc
    both_back, swapped = xy + np.abs(zc - xz - yz) - xc - yc, -xy + np.abs(zc - xz + yz) - xc + yc
    return np.sqrt(xx + yy + zz + cc + 2 * np.maximum(np.maximum(alike, unlike), np.maximum(both_back, swapped)))


def strays(skeleton: Skeleton, old: Array, new: Array) -> Array:
    """By node and frame: the farthest move within its box, the distance to report, and the angle."""
    change, before = new - old, directions(old[:, :3])
    farthest = _farthest_corners(change, skeleton.boxes)
    ends = np.maximum(lengths(change[:, 3]), lengths(change[:, 3] + skeleton.tips * change[:, 1]))
    chords = lengths(directions(new[:, :3]) - before) * before.any(axis=0)
    angle = 2 * np.arcsin(np.minimum(lengths(chords) / 8**0.5, 1))
    return np.nan_to_num(np.array([farthest, np.where(skeleton.tips > 0, ends, farthest), angle]), copy=False)


class _Search:
    """Three runs: the share of its bounds that the worst node uses, the worst distance, and the worst angle."""

    def __init__(self, skeleton: Skeleton, old: Worlds, new: Worlds, bounds: Bounds, free: Sequence[Array]) -> None:
        self._skeleton, self._old, self._new, self._bounds, self._free = skeleton, old, new, bounds, free
        self.worst, self.farthest = [Worst(), Worst(), Worst()], 0.0
        self.misses: list[tuple[Array, ...]] = [(np.zeros(0, dtype=np.intp), np.zeros(0), np.zeros(0))]

    def _errors(self, frames: Array) -> Array:
        errors = strays(self._skeleton, self._old(frames), self._new(frames))
        self.farthest = max(self.farthest, float(errors[0].max()))
        errors[0] = np.maximum(errors[0] / self._bounds.distance, errors[2] / self._bounds.angle)
        for run, own in enumerate(errors):
            node, column = divmod(int(own.argmax()), len(frames))
            self.worst[run] = max(self.worst[run], Worst(float(own[node, column]), node, float(frames[column])))
        nodes, columns = np.nonzero(errors[0] > 1)
        self.misses.append((nodes, frames[columns], errors[0, nodes, columns]))
        return errors.max(axis=1)

    def __call__(self, frames: Array, runs: Array) -> Array:
        distinct, places = np.unique(frames, return_inverse=True)
        errors, judged = np.zeros((3, len(distinct))), np.flatnonzero(~in_any(self._free, distinct))
        count = max(READINGS_AT_ONCE // len(self._skeleton), 64)
        for start in range(0, len(judged), count):
            errors[:, judged[start : start + count]] = self._errors(distinct[judged[start : start + count]])
        return errors[np.arange(3).repeat(np.diff(runs)), places]


def strayed(
    skeleton: Skeleton,
    old: Worlds,
    new: Worlds,
    frames: Array,
    bounds: Bounds = UNBOUNDED,
    free: Sequence[Array] = (),
) -> Strayed:
    """Begins on the frames, and climbs from there to the worst instants."""
    search = _Search(skeleton, old, new, bounds, free)
    find_peaks(search, np.tile(frames, 3), len(frames) * np.arange(4), np.array([1, np.inf, np.inf]))
    return Strayed(
        search.worst[1],
        search.worst[2],
        search.farthest,
        Misses(*map(np.concatenate, zip(*search.misses, strict=True))),
    )
