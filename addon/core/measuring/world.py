"""How far the nodes of a skeleton stray in the world, over all of their frames."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Span, filled, power_of_two
from ..curves.curve import SAME_FRAME, as_played, instant_at
from ..curves.joints import joints_between
from ..curves.track import QUARTER, Track
from ..rotation.affine import FLAT, TINIEST, lengths
from ..skeleton import Skeleton
from .goal import within
from .nodes import GOLDEN, HORIZON, MOST_DETAIL
from .peaks import find_peaks

Worlds = Callable[[Array], Array]  # a skeleton's world matrices on some frames
READINGS_AT_ONCE = 20_000  # of one node on one frame: few enough to stay in the processor's cache
LEAST_STEPS, COARSE_STEPS, MOST_STEPS = 2, 3, 32  # from one joint to the next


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


def world_frames(tracks: Sequence[Track], span: Span, free: Sequence[Array] = (), is_coarse: bool = False) -> Array:
    """The tracks' joints and steps between them, but none within any of the `free` spans.

    Coarse steps show where the worst error is, but not every place where a bound is passed.
    """
    plain = {track.frames.tobytes(): track for track in tracks if not track.goes_on and track.longest_step == np.inf}
    found = [track.frames for track in plain.values()]
    found += [joints_between(track, *span) for track in tracks if track.goes_on or track.longest_step < np.inf]
    joints = np.unique(as_played(np.concatenate([span, *found]).clip(*span)))
    widths, finest = np.diff(joints, append=joints[-1]), min((track.longest_step for track in tracks), default=np.inf)
    detail = np.maximum(finest, widths / MOST_DETAIL)
    step = np.maximum(2 * QUARTER, widths / COARSE_STEPS) if is_coarse else np.maximum(QUARTER, widths / MOST_STEPS)
    spacing = np.minimum(step, np.minimum(widths / LEAST_STEPS, detail))
    closed = (widths < 8 * instant_at(joints)) | in_any(free, joints + widths / 2)
    frames, at = filled(joints, np.where(closed, np.inf, power_of_two(spacing)), SAME_FRAME)
    if is_coarse:  # on the very middle of a segment many errors vanish
        frames = as_played(frames - GOLDEN**2 * np.diff(frames, prepend=frames[0]))
        frames[at[:-1]] = joints
    return frames[~in_any(free, frames)]


def in_any(free: Sequence[Array], frames: Array) -> Array:
    return np.any([np.zeros(len(frames), dtype=bool), *(within(spans, frames) for spans in free)], axis=0)


def _farthest_corners(change: Array, boxes: Array) -> Array:
    middle, half = np.array([boxes[1] + boxes[0], boxes[1] - boxes[0]], dtype=np.float32) / 2
    moves = change.astype(np.float32)  # ample for a difference, and twice as quick
    moves[:, 3] += np.einsum("ij...,j...->i...", moves[:, :3], middle)
    moves[:, :3] *= half
    (xx, xy, xz, xc), (_, yy, yz, yc), (_, _, zz, zc), (*_, cc) = np.einsum("ij...,ik...->jk...", moves, moves)
    # X and Y take each pair of signs, and Z whichever then adds most.
    alike, unlike = xy + np.abs(zc + xz + yz) + xc + yc, -xy + np.abs(zc + xz - yz) + xc - yc
    both_back, swapped = xy + np.abs(zc - xz - yz) - xc - yc, -xy + np.abs(zc - xz + yz) - xc + yc
    return np.sqrt(xx + yy + zz + cc + 2 * np.maximum(np.maximum(alike, unlike), np.maximum(both_back, swapped)))


def _chords(old: Array, new: Array, change: Array) -> Array:
    """Between the directions of axes, from their lengths and that of their difference. A flat one has none."""
    squared = (change**2 - (new - old) ** 2) / np.maximum(old * new, FLAT * TINIEST)
    return np.sqrt(np.where(new > TINIEST, np.maximum(squared, 0), 1)) * (old > FLAT)


def strays(skeleton: Skeleton, old: Array, new: Array, in_boxes: bool = True) -> Array:
    """By node and frame: the farthest move within its box, the distance to report, and the angle.

    Unless that is asked for, a bone's box is left out, and its ends stand for it.
    """
    errors, change = np.empty((3, *old.shape[2:])), new - old
    errors[:2] = np.maximum(lengths(change[:, 3]), lengths(change[:, 3] + skeleton.tips * change[:, 1]))
    objects = np.flatnonzero(skeleton.tips <= 0)
    boxed = slice(None) if in_boxes else objects
    errors[0, boxed] = _farthest_corners(change[:, :, boxed], skeleton.boxes[:, :, boxed])
    errors[1, objects] = errors[0, objects]
    chords = _chords(lengths(old[:, :3]), lengths(new[:, :3]), lengths(change[:, :3]))
    # Under shear one axis can turn further than the three together suggest.
    errors[2] = 2 * np.arcsin(np.minimum(np.maximum(lengths(chords) / 8**0.5, chords.max(axis=0) / 2), 1))
    return errors if np.isfinite(errors.sum()) else np.nan_to_num(errors, copy=False)


def shares_of(errors: Array, bounds: Bounds) -> Array:
    """How much of the bounds those strays use."""
    return np.maximum(errors[0] / bounds.distance, errors[2] / bounds.angle)


class Search:
    """The worst of all the frames that it is shown."""

    def __init__(self, skeleton: Skeleton, bounds: Bounds) -> None:
        self._skeleton, self._bounds, self._is_bounded = skeleton, bounds, np.isfinite(bounds.distance).any()
        self._worst = [Worst(), Worst(), Worst()]
        self._misses: list[tuple[Array, ...]] = [(np.zeros(0, dtype=np.intp), np.zeros(0), np.zeros(0))]

    def add(self, frames: Array, old: Array, new: Array) -> Array:
        """Gives three rows, of the worst node on each frame: the share of its bounds, the distance, and the angle."""
        errors = strays(self._skeleton, old, new, self._is_bounded)
        for row, own in enumerate(errors):
            node, column = divmod(int(own.argmax()), len(frames))
            self._worst[row] = max(self._worst[row], Worst(float(own[node, column]), node, float(frames[column])))
        errors[0] = shares_of(errors, self._bounds)
        nodes, columns = np.nonzero(errors[0] > 1)
        self._misses.append((nodes, frames[columns], errors[0, nodes, columns]))
        return errors.max(axis=1)

    @property
    def found(self) -> Strayed:
        farthest, distance, angle = self._worst
        return Strayed(distance, angle, farthest.size, Misses(*map(np.concatenate, zip(*self._misses, strict=True))))


def strayed(
    skeleton: Skeleton, old: Worlds, new: Worlds, frames: Array, bounds: Bounds = UNBOUNDED, free: Sequence[Array] = ()
) -> Strayed:
    """Begins on the frames, and climbs from there to the worst instants."""
    search, count = Search(skeleton, bounds), max(READINGS_AT_ONCE // len(skeleton), 128)

    def errors_at(tried: Array, runs: Array) -> Array:
        distinct, places = np.unique(tried, return_inverse=True)
        errors, judged = np.zeros((3, len(distinct))), np.flatnonzero(~in_any(free, distinct))
        for rows in (judged[start : start + count] for start in range(0, len(judged), count)):
            errors[:, rows] = search.add(distinct[rows], old(distinct[rows]), new(distinct[rows]))
        return errors[np.arange(3).repeat(np.diff(runs)), places]

    find_peaks(errors_at, np.tile(frames, 3), len(frames) * np.arange(4), np.array([1, np.inf, np.inf]))
    return search.found
