"""A *reading* of a segment: another way to write its second key, with the same pose and another path to it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from ..arrays import TURN, Array, parts, stack
from ..channels import QUATERNION, Channels, Euler
from ..rotation.quaternion import quaternion_log, turn_between
from ..rotation.vector import length, unit
from .faults import travel

CANCELLING = 0.3  # of their own turns: what angles that cancel near gimbal lock count for, since a spline parts them
_SHARES = np.linspace(0, 1, 10)[:, None]  # never halfway, where a flipped axis is zero


@dataclass(frozen=True, eq=False)
class Readings:
    """By segment, then by reading. The first is the key as it was typed."""

    scale: Array  # with the shift, the symmetry to apply to the key
    shift: Array
    turns: Array  # per angle, the whole turns that it adds
    is_new: Array  # False where it repeats an earlier one
    turn: Array  # a vector as long as the travel, along the axis that the path mostly turns about

    @cached_property
    def travel(self) -> Array:
        return length(self.turn)

    @property
    def reflects(self) -> Array:
        """Whether it changes the sign, the solution or the axis."""
        return self.scale.min(axis=-1) < 0


def _symmetries(kind: Channels, start: Array, end: Array) -> tuple[Array, Array, Array]:
    """Each angle as typed or at its nearest; and the reflection at its nearest, or with one angle gone further."""
    count, width = kind.angle_count, kind.width
    if kind is QUATERNION:
        scale = np.ones((len(start), 2, width)) * [[1], [-1]]
        return scale, 0 * scale, np.zeros((len(start), 2, 0))
    mirror, offset = -np.ones(width), np.zeros(width)
    if isinstance(kind, Euler):
        mirror, offset = np.where(np.arange(3) == kind.middle, -1.0, 1.0), np.full(3, np.pi)
    own, other = (kind.angles(start - values) / TURN for values in (end, end * mirror + offset))
    own = np.rint(own * (1 - 2e-5))  # a half turn stays as it was typed
    left, nearest = other - np.rint(other), np.rint(other)
    beyond = nearest + np.sign(left) * (np.arange(count) == np.abs(left).argmax(axis=1)[:, None])
    chosen = np.array(list(product((0, 1), repeat=count)))
    turns = np.concatenate([own[:, None] * chosen, nearest[:, None], beyond[:, None]], axis=1)
    scale, shift = np.ones((*turns.shape[:2], width)), np.zeros((*turns.shape[:2], width))
    scale[:, -2:], shift[:, -2:] = mirror, offset
    shift[..., :count] += TURN * turns
    return scale, shift, turns


def _turn_between(kind: Channels, start: Array, end: Array) -> Array:
    """Straight from each of the values to its end."""
    if kind is QUATERNION:
        return 2 * quaternion_log(turn_between(unit(start), unit(end)))[..., 1:]
    path = start[:, None] + _SHARES * (end - start)[:, None]
    values = np.ascontiguousarray(parts(path))
    values[kind.angle_count :] += 1e-9  # a key of no angle may have no axis
    turns = stack((kind.turn_rows(values) * parts(end - start)[..., None]).sum(axis=1))
    # Steps along the path miss whole turns between them, and speeds on it miss an axis that swings round in between.
    speeds = length(turns) if isinstance(kind, Euler) else np.abs(end - start)[:, :1]
    whole = np.maximum(speeds.mean(axis=1), travel(kind.poses(path)))
    return unit(turns.sum(axis=1)) * np.maximum(whole, CANCELLING * length(kind.angles(end - start)))[:, None]


def readings_of(kind: Channels, start: Array, end: Array, is_open: Array) -> Readings:
    """A segment that is not open has no reading but the typed one."""
    scale, shift, turns = _symmetries(kind, start, end)
    ends = end[:, None] * scale + shift
    is_same = (ends[:, :, None] == ends[:, None]).all(axis=-1)
    is_new = (is_same.argmax(axis=2) == np.arange(ends.shape[1])) & is_open[:, None]
    is_new[:, 0] = True
    turn = np.zeros((*is_new.shape, 3))
    turn[is_new] = _turn_between(kind, start[is_new.nonzero()[0]], ends[is_new])
    return Readings(scale, shift, turns, is_new, turn)
