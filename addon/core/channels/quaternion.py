"""Quaternion channels: w, x, y, z, which Blender normalises after evaluating them."""

import numpy as np

from ..arrays import Array, ratio, running_sum
from ..rotation.quaternion import HALF_TURN_SLACK, quaternion_near
from ..rotation.vector import dot, length, unit
from .kind import NO_LENGTH, SAG, Rotation, channel_dot, squared_tangent


class Quaternion(Rotation):
    name, label, prop = "QUATERNION", "Quaternion", "rotation_quaternion"
    _rest = (1.0, 0.0, 0.0, 0.0)

    def poses(self, values: Array) -> Array:
        """Zero quaternions stay zero."""
        return unit(values)

    def values_near(self, poses: Array, reference: Array) -> Array:
        return quaternion_near(poses, reference)

    def continuous_runs(self, poses: Array, runs: Array, starts: Array | None) -> Array:
        signs = 1.0 - 2 * (running_sum(dot(poses[1:], poses[:-1]) < -HALF_TURN_SLACK, runs) & 1)
        if starts is not None:
            signs *= np.where(dot(poses[runs[:-1]], starts) < 0, -1, 1).repeat(np.diff(runs))
        return poses * signs[:, None]

    def _reflection_towards(self, values: Array, reference: Array) -> tuple[Array, Array]:
        return np.ones_like(values) * np.where(dot(values, reference) < 0, -1, 1)[..., None], np.zeros_like(values)

    def direction(self, values: Array) -> Array:
        return values

    def without_pose(self, values: Array, shortest: float = NO_LENGTH) -> tuple[Array, str]:
        return dot(values, values) < shortest**2, "a zero quaternion"

    def squared_gap(self, offset: Array, reference: Array) -> Array:
        return 4 * squared_tangent(reference + offset, reference)

    def gap_rows(self, reference: Array) -> Array:
        return np.moveaxis(self.turn_rows(reference), (0, 1), (-2, -1))

    def turn_rows(self, values: Array) -> Array:
        w, x, y, z = values * ratio(2.0, channel_dot(values, values))
        return np.array([[-x, w, z, -y], [-y, -z, w, x], [-z, y, -x, w]])

    def shares(self, values: Array, moving: int, tolerance: float) -> list[float]:
        return [SAG * tolerance * length(values).min() / (2 * moving**0.5)] * 4
