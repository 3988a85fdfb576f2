"""The one decision that tells a spin from a wrap: the cheapest chain of readings through all of a track's segments.

A chain pays for each change of angular velocity on a key, for its travel, and for each departure from what was typed.
Costs are like negative logarithms of how likely each is.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import TURN, Array, place_in_chain, run_of
from ..channels import AXIS_ANGLE, QUATERNION, Channels
from ..curves.curve import SAMPLE_SPACING
from ..rotation.quaternion import HALF_TURN_SLACK
from ..rotation.vector import dot, length, unit
from .readings import readings_of

HALF_TURN, FULL_TURN = np.pi + 1e-4, TURN - 1e-4  # as typed into a float32 field, at any likely size
LARGE_STEP = 0.8  # no other reading can shorten a step in which every channel moves less
USUAL_TRAVEL, USUAL_CHANGE = np.radians(60), np.radians(15)  # in a segment, and from one to the next
NEW_MOTION = 2.5  # the most that a change of velocity costs: past that, the two segments have nothing in common
SMOOTH = 1.2  # a change that costs less carries the motion on
STEADY = 1.0  # what departing costs besides, from a typed segment that keeps the pace of one beside it
LONGEST_ARC = np.radians(241)  # quaternions further apart than this are likelier a slow motion's sign flips
LONGEST_THROUGHOUT, NEAR_TIE = np.radians([301, 190])  # the same where every key is that far; and too near to tell
PLAINLY, LIKELY_NEARER = 0.5, 0.75  # of how far the channels move without a reflection: with one, they move less
MUCH_ALIKE = 1.4  # two mends whose travels are within this factor are no rivals
CLEARLY = 0.6  # the margin by which a reading has to win, to be safe
# What a departure costs: where a program may have made the fault, and in order to be listed at all.
LIKELY, REFLECTING, WRAPPING, PAST_A_TURN = 0.1, 2.0, 4.2, 6.5
LEAST_SCRAMBLED = 0.08  # of a track's keys: when so many are off a smooth motion, no typed turn is trusted


def cheapest(own: Array, joins: Array, starts_chain: Array) -> Array:
    """For each segment and reading, the cost of the cheapest chain through it.

    `own` is (..., n, r), and `joins` (n, r, r) from the readings of the segment before to each one's.
    """
    before, after = np.zeros((2, *own.shape))
    order = (place := place_in_chain(starts_chain)).argsort(kind="stable")
    steps = np.split(order, np.bincount(place).cumsum()[:-1])[1:]
    for rows in steps:
        before[..., rows, :] = ((before[..., rows - 1, :] + own[..., rows - 1, :])[..., None] + joins[rows]).min(
            axis=-2
        )
    for rows in reversed(steps):
        after[..., rows - 1, :] = ((after[..., rows, :] + own[..., rows, :])[..., None, :] + joins[rows]).min(axis=-1)
    return before + own + after


@dataclass(frozen=True, eq=False)
class Departures:
    """The segments that are not best read as they were typed."""

    segments: Array
    scale: Array
    shift: Array
    is_clear: Array


class _Decision:
    def __init__(self, kind: Channels, frames: Array, values: Array, bounds: Array, is_open: Array) -> None:
        is_near = is_open | np.append(is_open[1:], False) | np.append(False, is_open[:-1])
        is_near[bounds[1:-1] - 1] = False
        self._kind, self._segments, self._rows = kind, (near := np.flatnonzero(is_near)), np.arange(len(near))
        self._tracks = run_of(bounds, near)
        self._counts = np.diff(bounds)[self._tracks]  # of keys
        self._start, self._end, self._frames = values[near], values[near + 1], np.maximum(np.diff(frames)[near], 0.25)
        self._is_sampled, self._follows = self._frames <= SAMPLE_SPACING, np.diff(near, prepend=-2) == 1
        self._readings = readings_of(kind, self._start, self._end, is_open[near])
        self._steps = np.abs(kind.angles(self._end - self._start))

    def _in_track(self, flags: Array) -> Array:
        """For each segment, how many of its track's are flagged."""
        return np.bincount(self._tracks, flags)[self._tracks]

    @cached_property
    def _joins(self) -> Array:
        frames, before = self._frames[:, None, None], np.roll(self._frames, 1)[:, None, None]
        arriving = (np.roll(self._readings.turn, 1, axis=0) / before)[:, :, None]
        leaving = (self._readings.turn / frames)[:, None]
        usual = USUAL_CHANGE**2 / (frames * before) + np.minimum(dot(arriving, arriving), dot(leaving, leaving)) / 4
        return np.minimum(np.log1p(dot(leaving - arriving, leaving - arriving) / usual), NEW_MOTION)

    @cached_property
    def _nearness(self) -> Array:
        """By reading, for a reflection: under 1 where the channels move less that way, and 0 where they hardly do."""
        kind, readings = self._kind, self._readings
        if kind.angle_count < kind.width:
            return 1 + dot(unit(kind.direction(self._start)), unit(kind.direction(self._end)))[:, None]
        chords = np.abs(self._end[:, None] * readings.scale + readings.shift - self._start[:, None]).sum(axis=-1)
        return chords / (chords[:, -3:-2] + 1e-9)

    @cached_property
    def _paced(self) -> Array:
        """Whether each segment, as typed, goes on much as the one before does: by the frame, or by the key."""
        readings, is_quaternion = self._readings, self._kind is QUATERNION
        steps = readings.turn[:, 0] if is_quaternion else self._kind.angles(self._end - self._start)
        paces = np.array([steps, steps / self._frames[:, None]])
        before = np.roll(paces, 1, axis=1)
        is_alike = (
            length(paces - before) < (0.35 if is_quaternion else 0.55) * np.maximum(length(paces), length(before))
        ).any(axis=0)
        if is_quaternion:
            is_throughout = (self._counts > 3) & (self._in_track(readings.is_new[:, 1]) == self._counts - 1)
            could_be_meant = readings.travel[:, 0] < np.where(is_throughout, LONGEST_THROUGHOUT, LONGEST_ARC)
        elif self._kind is AXIS_ANGLE:  # its angle keeps no pace about an axis that has swung past a right angle
            could_be_meant = self._nearness[:, 0] > 1
        else:
            could_be_meant = self._nearness[:, -2:].min(axis=1) > PLAINLY
        return is_alike & self._follows & could_be_meant & np.roll(could_be_meant, 1)

    @cached_property
    def _is_exact(self) -> Array:
        """By reading: whether it takes away an exact number of turns, which is how people type a spin."""
        is_whole = np.abs(self._steps / TURN - np.rint(self._steps / TURN)) < 2e-5
        return ((self._readings.turns != 0) & is_whole[:, None]).any(axis=-1) & ~self._readings.reflects

    @cached_property
    def _stray_keys(self) -> tuple[Array, Array]:
        """Whether the key on which each segment begins lies off a motion that goes smoothly through its pose; and
        whether it is so plainly, one turn off with that motion going on to either side."""
        readings, rows = self._readings, self._rows
        best = np.where(readings.is_new, readings.travel, np.inf).argmin(axis=1)
        turns, reflects, before = readings.turns[rows, best], readings.reflects[rows, best], np.roll(best, 1)
        is_out = (best > 0) & (reflects | (np.abs(turns * np.sin(self._steps / 2)) > 1e-4).any(axis=1))
        comes_back = (turns * np.roll(turns, 1, axis=0) < 0).any(axis=1) | reflects | np.roll(reflects, 1)
        goes_on = dot(readings.turn[rows, best], readings.turn[rows - 1, before]) > 0
        is_smooth = self._follows & goes_on & (self._joins[rows, before, best] < SMOOTH)
        strays = is_out & np.roll(is_out, 1) & comes_back & is_smooth
        is_near = np.abs(turns).max(axis=1, initial=0) <= 1
        return strays, strays & is_near & np.roll(is_near & is_smooth, 1) & np.roll(is_smooth, -1)

    def _departures(self) -> tuple[Array, Array]:
        """What each reading costs for a mend to be safe, and for it to be listed."""
        readings, kind, steps = self._readings, self._kind, self._steps[:, None]
        if kind is QUATERNION:
            # Few people negate a quaternion on purpose, so only a steady pace or a near tie speaks for it.
            likelier = np.full(readings.travel.shape, -2 * NEW_MOTION)
            return np.where(readings.travel[:, :1] > NEAR_TIE, likelier, LIKELY), likelier
        # Angles that come from matrices lie within a half turn of zero. Any other was put there on purpose.
        is_outside = np.maximum(*(np.abs(kind.angles(own)) for own in (self._start, self._end)))[:, None] > HALF_TURN
        changed = readings.turns != 0
        safe = np.where((changed & is_outside).any(axis=-1), np.inf, WRAPPING)
        listed = np.where((changed & (steps >= FULL_TURN)).any(axis=-1), PAST_A_TURN, LIKELY)
        safe[self._is_exact] = listed[self._is_exact] = np.inf
        reflecting = np.select([self._nearness < PLAINLY, self._nearness < LIKELY_NEARER], [LIKELY, REFLECTING], np.inf)
        spins = (steps >= FULL_TURN).any(axis=-1) if kind.angle_count > 1 else np.abs(readings.turns[..., 0]) > 1
        safe = np.where(readings.reflects, np.where(spins, np.inf, reflecting), safe)
        return safe, np.where(readings.reflects, reflecting / 2, listed)

    def _own_costs(self) -> Array:
        readings, paced, (strays, plain_strays) = self._readings, self._paced, self._stray_keys
        is_steady, is_doubted = paced | np.roll(paced, -1), self._is_sampled
        if self._kind is not QUATERNION:
            is_scrambled = self._in_track(strays) >= np.maximum(2, LEAST_SCRAMBLED * self._counts)
            longer = paced & np.roll(paced, 1)
            is_steady = np.where(is_scrambled, longer | np.roll(longer, -1) | np.roll(longer, -2), is_steady)
            is_doubted = is_doubted | is_scrambled
        # In a track that is not scrambled, a stray key may be a flip and a flip back, so it is only listed.
        is_likely = np.array([is_doubted, is_doubted | plain_strays | np.roll(plain_strays, -1)])
        costs = np.where(is_likely[..., None], LIKELY, self._departures())
        costs = np.where(is_steady[:, None], np.maximum(costs, 0) + STEADY, costs)
        costs[..., 0] = 0
        far = 2 * np.log1p((readings.travel / USUAL_TRAVEL) ** 2)
        far[is_steady, 0] = np.where(readings.is_new, far, np.inf)[is_steady].min(axis=1)
        return np.where(readings.is_new, costs + far, np.inf)

    def departures(self) -> Departures:
        safe, listed = cheapest(self._own_costs(), self._joins, ~self._follows)
        travels, winners = self._readings.travel, (self._rows, safe.argmin(axis=1))
        rivals = np.abs(np.log((travels + 1e-3) / (travels[winners][:, None] + 1e-3))) > np.log(MUCH_ALIKE)
        rivals[:, 0] = True
        is_clear = np.where(rivals, safe, np.inf).min(axis=1) > safe[winners] + CLEARLY * ~self._is_sampled
        best = np.where(is_clear, safe.argmin(axis=1), listed.argmin(axis=1))
        own = (rows := np.flatnonzero(best)), best[rows]
        return Departures(self._segments[rows], self._readings.scale[own], self._readings.shift[own], is_clear[rows])


def decided(kind: Channels, frames: Array, values: Array, bounds: Array) -> Departures | None:
    """For tracks laid end to end, where track i has the keys from `bounds[i]` to `bounds[i + 1]`."""
    if kind is QUATERNION:
        is_open = dot(values[1:], values[:-1]) < -HALF_TURN_SLACK * length(values[1:]) * length(values[:-1])
    else:
        is_open = np.abs(np.diff(values.T)).max(axis=0) > LARGE_STEP
    is_open[bounds[1:-1] - 1] = False
    return _Decision(kind, frames, values, bounds, is_open).departures() if is_open.any() else None
