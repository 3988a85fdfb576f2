"""Axis-angle channels: the angle, then an axis that Blender normalises after evaluating it."""

import numpy as np

from ..arrays import Array, nearest_valid, parts, rows_at, running_sum, stack
from ..rotation.axis_angle import NO_AXIS, axis_angle_from_quaternion, axis_angle_near, quaternion_from_axis_angle
from ..rotation.vector import dot, length, unit
from .kind import FAR, NO_LENGTH, SAG, Rotation, across, squared_tangent, unwrapped

SHORTEST_AXIS = 0.01  # keeps a share above zero where a key of no angle has no axis


class AxisAngle(Rotation):
    name, label, prop = "AXIS_ANGLE", "Axis Angle", "rotation_axis_angle"
    angle_count = 1
    _rest = (0.0, 0.0, 1.0, 0.0)

    def poses(self, values: Array) -> Array:
        # Blender plays a zero axis as no rotation.
        no_axis = ~values[..., 1:].any(axis=-1, keepdims=True)
        return quaternion_from_axis_angle(np.where(no_axis, 0.0, values))

    def values_near(self, poses: Array, reference: Array) -> Array:
        return axis_angle_near(axis_angle_from_quaternion(poses), reference)

    def values_beside(self, poses: Array, old: Array) -> Array:
        tilts = self.values_near(poses, old)[:, 1:] - (axes := unit(old[:, 1:]))
        axes = unit(axes + tilts * self._share_allowed(length(tilts), poses, old)[:, None])
        values = stack([2 * np.arctan2(dot(poses[:, 1:], axes), poses[:, 0]), *parts(axes)])
        return values + self.turns_towards(values, old)

    def continuous_runs(self, poses: Array, runs: Array, starts: Array | None) -> Array:
        values = axis_angle_from_quaternion(poses)
        has_axis = values[:, 0] > 2 * NO_AXIS
        if starts is not None:
            values[runs[:-1]] = axis_angle_near(values[runs[:-1]], starts)
        axes = rows_at(values[:, 1:], nearest_valid(has_axis, runs))
        signs = 1.0 - 2 * (running_sum(dot(axes[1:], axes[:-1]) < 0, runs) & 1)
        return stack([unwrapped(values[:, 0] * signs, runs), *parts(axes * signs[:, None])])

    def _reflection_towards(self, values: Array, reference: Array) -> tuple[Array, Array]:
        signs = np.where(dot(values[..., 1:], reference[..., 1:]) < 0, -1, 1)
        return np.ones_like(values) * signs[..., None], np.zeros_like(values)

    def direction(self, values: Array) -> Array:
        return values[..., 1:]

    def without_pose(self, values: Array, shortest: float = NO_LENGTH) -> tuple[Array, str]:
        turned = np.abs(values[..., 0]) > NO_LENGTH
        return turned & (length(values[..., 1:]) < shortest), "a zero axis"

    def squared_gap(self, offset: Array, reference: Array) -> Array:
        values = reference + offset
        tilt = squared_tangent(values[1:], reference[1:])
        lever = np.abs(np.sin(reference[0] / 2) * np.sin(values[0] / 2))
        return offset[0] ** 2 + 4 * tilt * np.where(tilt < FAR, lever, 1)

    def gap_rows(self, reference: Array) -> Array:
        rows = np.zeros((*reference.shape[1:], 4, 4))
        rows[..., 0, 0] = 1
        rows[..., 1:, 1:] = 2 * np.sin(reference[0] / 2)[..., None, None] * across(reference[1:])
        return rows

    def turn_rows(self, values: Array) -> Array:
        axes, tilts = parts(unit(stack(values[1:]))), np.moveaxis(across(values[1:]), (-2, -1), (0, 1))
        turns = np.sin(values[0]) * tilts - (1 - np.cos(values[0])) * np.cross(axes[:, None], tilts, axis=0)
        return np.concatenate([axes[:, None], turns], axis=1)

    def shares(self, values: Array, moving: int, tolerance: float) -> list[float]:
        # Half goes to the angle. Tilting the axis turns the pose by up to twice as much.
        shortest = max(length(values[:, 1:]).min(), SHORTEST_AXIS)
        return [tolerance / 2] + [SAG * tolerance * shortest / (4 * 3**0.5)] * 3
