"""Euler channels: x, y, z, whatever the order."""

import numpy as np

from ..arrays import Array, nearest_valid, parts, running_sum, sin_cos, stack
from ..rotation import euler
from ..rotation.vector import dot
from .kind import Rotation, channel_dot, unwrapped

NEAR_STEP = 1.0  # the squared length of a step too short for whole turns or the other solution to shorten


class Euler(Rotation):
    prop = "rotation_euler"
    angle_count = 3
    _rest = (0.0, 0.0, 0.0)

    def __init__(self, order: str) -> None:
        self.name = self.label = order
        self.first, self.middle, self.last, self._parity = euler.axes_of(order)

    def poses(self, values: Array) -> Array:
        return euler.quaternion_from_euler(values, self.name)

    def values_near(self, poses: Array, reference: Array) -> Array:
        return euler.euler_near(euler.euler_from_quaternion(poses, self.name), reference, self.name)

    def values_beside(self, poses: Array, old: Array) -> Array:
        change = (self.values_near(poses, old) - old)[:, self.last]
        last = old[:, self.last] + change * self._share_allowed(np.abs(change), poses, old)
        values = euler.nearest_with_last_angle(poses, last, self.name)
        return values + self.turns_towards(values, old)

    def lock_distance(self, values: Array) -> Array:
        return euler.gimbal_distance(values, self.name)

    def continuous_runs(self, poses: Array, runs: Array, starts: Array | None) -> Array:
        order = self.name
        angles = euler.euler_from_quaternion(poses, order)
        locked = np.abs(angles[:, self.middle]) > np.pi / 2 - euler.AT_LOCK
        if starts is not None:
            angles[runs[:-1]] = euler.euler_near(angles[runs[:-1]], starts, order)
        if locked.any():
            donors = nearest_valid(~locked, runs)[locked]
            angles[locked] = euler.with_last_angle(angles[locked], angles[donors, self.last], order)
        # Changing solution is a symmetry, so each step decides alone and the decisions add up.
        steps = np.diff(angles, axis=0)
        far = np.flatnonzero(dot(steps, steps) > NEAR_STEP)
        if not len(far):
            return angles
        own = euler.wrap_angles(steps[far])
        other = euler.wrap_angles(euler.other_solution(angles[far + 1], order) - angles[far])
        changes = np.zeros(len(steps), dtype=bool)
        changes[far] = dot(other, other) < dot(own, own) - 1e-5  # a tie keeps its solution
        changed = np.flatnonzero(running_sum(changes, runs) & 1)
        angles[changed] = euler.other_solution(angles[changed], order)
        return stack([unwrapped(channel, runs) for channel in parts(angles)])

    def _reflection_towards(self, values: Array, reference: Array) -> tuple[Array, Array]:
        own, other = (euler.wrap_angles(v - reference) for v in (values, euler.other_solution(values, self.name)))
        changes, scale = dot(other, other) < dot(own, own), np.ones_like(values)
        scale[..., self.middle] -= 2 * changes
        return scale, np.zeros_like(values) + np.pi * changes[..., None]

    def squared_gap(self, offset: Array, reference: Array) -> Array:
        lean = (2 * self._parity) * np.sin(reference[self.middle] + offset[self.middle] / 2)
        return np.abs(channel_dot(offset, offset) - lean * offset[self.first] * offset[self.last])

    def gap_rows(self, reference: Array) -> Array:
        rows = np.zeros((*reference.shape[1:], 3, 3))
        rows[..., 0, self.first], rows[..., 0, self.last] = 1, -self._parity * np.sin(reference[self.middle])
        rows[..., 1, self.middle], rows[..., 2, self.last] = 1, np.cos(reference[self.middle])
        return rows

    def turn_rows(self, values: Array) -> Array:
        first, middle, last = self.first, self.middle, self.last
        (sin_first, sin_middle), (cos_first, cos_middle) = sin_cos(values[[first, middle]])
        rows, sine = np.zeros((3, *values.shape)), self._parity * sin_first
        rows[first, first], rows[middle, middle], rows[last, middle] = 1, cos_first, -sine
        rows[[first, middle, last], last] = -self._parity * sin_middle, cos_middle * sine, cos_middle * cos_first
        return rows

    def shares(self, values: Array, moving: int, tolerance: float) -> list[float]:
        return [tolerance / moving] * 3
