"""How far along its path each gap is, for each share of its time."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..arrays import Array, ratio, rows_at, segment_of
from ..curves.curve import BEZIER, CONSTANT, LINEAR, uses_only
from ..curves.gaps import Gaps
from ..interpolation.keys import Sampler
from ..rotation.axis_angle import quaternion_from_rotation_vector, rotation_vector_from_quaternion
from ..rotation.quaternion import quaternion_product, turn_between
from ..rotation.vector import dot, length, part_across, unit
from .paths import SURE_AXIS, short_arcs

Pace = Callable[[Array, Array], Array]  # by gap and share of its time
Easing = Callable[[Array, Array], tuple[Array, Array]]  # the same, but it may lead into another gap
WANDERING = 2.5  # times its chord: a gap that goes this far from its first key is not on its way to the second
THIRD_SLACK = 1e-4  # of a segment: what float32 leaves of an automatic handle's third
THIRDS = np.array([[[1 / 3]], [[2 / 3]]])
NUDGE = 1e-3  # of a gap, over which rates are read; Blender's easing ignores times much nearer to a key
PROBES = (np.arange(7) + 0.4) / 7
KINK = 0.02  # of the speed: a smaller jump at a key is no corner that the animator made
MOST_RATE = 3.0  # a cubic that leaves or arrives faster overshoots


def end_rates(gaps: Gaps, change: Callable[[Array, Array, int], Array]) -> tuple[Array, Array]:
    """The derivatives by share of time as each gap begins and ends, from the change since that end, 0 or 1."""
    every = np.arange(len(gaps.widths))

    def rate(end: int, step: float) -> Array:
        near, far = (change(every, np.full(len(every), end + reach * step), end) for reach in (1, 2))
        return (4 * near - far) / (2 * step)

    return rate(0, NUDGE), rate(1, -NUDGE)


def follow_their_arcs(gaps: Gaps, tolerance: float) -> Array:
    """Per gap, whether it plays as a slerp at some pace, as one that was fitted to this tolerance would."""
    frames = (gaps.stops[:-1, None] + gaps.widths[:, None] * PROBES).ravel()
    ends, poses = gaps.track.kind.poses(gaps.values).repeat(len(PROBES), axis=0), gaps.track.poses_at(frames)
    start, end = ends[: -len(PROBES)], ends[len(PROBES) :]
    towards = unit(part_across(end, start))
    off = length(part_across(poses, start) - towards * dot(poses, towards)[:, None])  # half of the angle
    return off.reshape(-1, len(PROBES)).max(axis=1, initial=0) <= tolerance


class KeyedPace:
    """The progress of the keyed channels along the line between each gap's two keys.

    Added keys bend that line to follow a path on the sphere, so in the `fitted` gaps it is the progress along the arc.
    """

    def __init__(self, gaps: Gaps, fitted: Array) -> None:
        self._gaps, track = gaps, gaps.track
        self._weights = ratio(gaps.chords, dot(gaps.chords, gaps.chords)[:, None])
        self._on_arcs = fitted & (length(short_arcs(gaps)) > SURE_AXIS) if fitted.any() else fitted
        self.is_even = gaps.on_every_key and not track.drifts and all(curve.is_straight for curve in track.moving)
        self._bends = None if self.is_even else self._cubic_bends()

    def _cubic_bends(self) -> Array | None:
        """With handles a third long, as automatic ones are: how far both lie off the chord's thirds."""
        gaps, track = self._gaps, self._gaps.track
        curves = track.keyed
        if not (gaps.on_every_key and track.is_aligned):
            return None
        if not all(uses_only(curve.interpolation, CONSTANT, LINEAR, BEZIER) for curve in curves):
            return None
        handles = np.array([[curve.right[:-1] for curve in curves], [curve.left[1:] for curve in curves]], dtype=float)
        keyed = slice(None) if len(curves) == track.kind.width else [curve is not None for curve in track.curves]
        misplaced = handles[..., 0] - (gaps.stops[:-1] + THIRDS * gaps.widths)
        bends = handles[..., 1] - gaps.values[:-1].T[keyed] - THIRDS * gaps.chords.T[keyed]
        if not all(uses_only(curve.interpolation, BEZIER) for curve in curves):
            bent = np.array([curve.interpolation[:-1] for curve in curves]) == BEZIER
            misplaced, bends = misplaced * bent, bends * bent
        if (np.abs(misplaced) > THIRD_SLACK * gaps.widths).any():
            return None
        self._rates = 3 * (bends * self._weights.T[keyed]).sum(axis=1)  # what the bends add to the share
        return bends

    def values(self, gap: Array, t: Array) -> Array:
        return self._gaps.track.values_at(self._gaps.stops[gap] + t * self._gaps.widths[gap])

    @cached_property
    def wanders(self) -> Array:
        """Per gap, whether the keys go out and back, so that no line says how far they are."""
        gaps, count = self._gaps, len(self._gaps.widths)
        if self.is_even:
            return np.zeros(count, dtype=bool)
        if self._bends is not None:
            # A cubic stays within three quarters of its controls' distance from the chord.
            reach = 0.75 * np.sqrt((self._bends**2).sum(axis=1).max(axis=0))
        else:
            gap = np.arange(count).repeat(len(PROBES))
            reach = length(self.values(gap, np.tile(PROBES, count)) - gaps.values[gap]).reshape(count, -1).max(axis=1)
        return reach > WANDERING * length(gaps.chords) + 1e-6

    @cached_property
    def _arcs(self) -> tuple[Array, Array]:
        """The middle of each gap's arc, and the weights that make a share of a turn from there."""
        arcs, starts = short_arcs(self._gaps), self._gaps.track.kind.poses(self._gaps.values[:-1])
        middles = quaternion_product(starts, quaternion_from_rotation_vector(arcs / 2))
        return middles, ratio(arcs, dot(arcs, arcs)[:, None])

    def __call__(self, gap: Array, t: Array) -> Array:
        if self.is_even:
            return t
        if self._bends is not None:
            leaving, arriving, rest = self._rates[0].take(gap), self._rates[1].take(gap), 1 - t
            return t + t * rest * (rest * leaving + t * arriving)
        values = self.values(gap, t)
        shares = dot(values - rows_at(self._gaps.values, gap), rows_at(self._weights, gap))
        if len(rows := np.flatnonzero(self._on_arcs[gap])):
            middles, weights = (array[gap[rows]] for array in self._arcs)
            turns = rotation_vector_from_quaternion(turn_between(middles, self._gaps.track.kind.poses(values[rows])))
            shares[rows] = 0.5 + dot(turns, weights)
        return shares

    def corners(self) -> Array:
        """Per gap, whether the channels leave its last key at another speed than they arrive. The last wraps round."""
        gaps = self._gaps
        rates = end_rates(gaps, lambda gap, t, end: self.values(gap, t) - gaps.values[gap + end])
        leaving, arriving = np.roll(rates[0] / gaps.widths[:, None], -1, axis=0), rates[1] / gaps.widths[:, None]
        return length(leaving - arriving) > KINK * length(leaving + arriving) + 1e-6


def without_jolts(gaps: Gaps, pace: Pace, holds: Array, corners: Array, looped: bool) -> Pace:
    """The pace with one rate on both sides of each key that is no corner, and coming to rest at holds."""
    leaving, arriving = end_rates(gaps, lambda gap, t, end: pace(gap, t) - end)
    before, after = (np.where(holds, 0, rate).clip(0, MOST_RATE) for rate in (arriving, leaving))
    after, beside_hold = np.roll(after, -1), holds | np.roll(holds, -1)
    joined = beside_hold | ~(corners | gaps.stepped | np.roll(gaps.stepped, -1))
    joined[-1] &= looped
    common = ratio(2 * before * after, before + after)
    at_end = ((common - arriving) * joined).clip(-MOST_RATE, MOST_RATE)
    at_start = ((np.roll(common, 1) - leaving) * np.roll(joined, 1)).clip(-MOST_RATE, MOST_RATE)
    return lambda gap, t: pace(gap, t) + t * (1 - t) * (at_start[gap] * (1 - t) - at_end[gap] * t)


def eased_through(gaps: Gaps, easing: Sampler, passing: Array) -> Easing:
    """One ease over the gaps between stops that are not `passing`, unless it would reach those out of order."""
    stops, every = gaps.stops, np.arange(len(gaps.stops))

    def progress(rests: Array, gap: Array, t: Array) -> tuple[Array, Array]:
        span = segment_of(rests, gap)
        first, last = stops[rests[span]], stops[rests[span + 1]]
        return span, span + easing(((stops[gap] + t * gaps.widths[gap] - first) / (last - first)).clip(0, 1))

    def marks_of(rests: Array) -> Array:
        return np.append(progress(rests, every[:-1], 0.0 * every[:-1])[1], len(rests) - 1)

    rests = np.union1d(every[~passing], every[[0, -1]])
    rests = every if (np.diff(marks_of(rests)) <= 0).any() else rests
    marks = marks_of(rests)

    def located(gap: Array, t: Array) -> tuple[Array, Array]:
        span, reached = progress(rests, gap, t)
        gap = segment_of(marks, reached).clip(rests[span], rests[span + 1] - 1)
        return gap, (reached - marks[gap]) / np.diff(marks)[gap]

    return located
