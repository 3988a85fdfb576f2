"""Blender's eight rotation modes: channel values to orientations, and back without jumps."""

import numpy as np

from ..arrays import TURN, Array, nearest_valid, parts, ratio, rows_at, running_sum, stack
from . import euler
from .axis_angle import NO_AXIS, axis_angle_from_quaternion, axis_angle_near, quaternion_from_axis_angle
from .euler import ORDERS
from .quaternion import HALF_TURN_SLACK, IDENTITY, quaternion_near
from .vector import dot, length, unit

QUATERNION, AXIS_ANGLE = "QUATERNION", "AXIS_ANGLE"
MODES = (QUATERNION, *ORDERS, AXIS_ANGLE)


def rest_values(mode: str) -> Array:
    """The channel values of no rotation."""
    if mode in ORDERS:
        return np.zeros(3)
    return IDENTITY.copy() if mode == QUATERNION else np.array([0.0, 0.0, 1.0, 0.0])


def turning_channels(values: Array, mode: str) -> Array:
    """The channels that are angles, and so can spell out whole turns."""
    return values[..., : 3 if mode in ORDERS else int(mode == AXIS_ANGLE)]


def quaternion_from_values(values: Array, mode: str) -> Array:
    """The unit quaternions that channel values stand for. Zero quaternions stay zero."""
    if mode == QUATERNION:
        return unit(values)
    if mode == AXIS_ANGLE:
        # Blender plays a zero axis as no rotation.
        no_axis = ~values[..., 1:].any(axis=-1, keepdims=True)
        return quaternion_from_axis_angle(np.where(no_axis, 0.0, values))
    return euler.quaternion_from_euler(values, mode)


def values_near(quaternions: Array, reference: Array, mode: str) -> Array:
    """Channel values for unit quaternions, each as near to its `reference` values as it can be."""
    if mode == QUATERNION:
        return quaternion_near(quaternions, reference)
    if mode == AXIS_ANGLE:
        return axis_angle_near(axis_angle_from_quaternion(quaternions), reference)
    return euler.euler_near(euler.euler_from_quaternion(quaternions, mode), reference, mode)


def symmetry_towards(values: Array, reference: Array, mode: str) -> tuple[Array, Array]:
    """The scale and shift per channel that bring `values` nearest to `reference` and change no orientation.

    They are a change of sign, of whole turns or of Euler solution, so they apply to a whole curve.
    """
    scale, shift = np.ones_like(values), np.zeros_like(values)
    if mode == QUATERNION:
        return scale * np.where(dot(values, reference) < 0, -1, 1)[..., None], shift
    if mode == AXIS_ANGLE:
        scale *= np.where(dot(values[..., 1:], reference[..., 1:]) < 0, -1, 1)[..., None]
    else:
        own, other = (euler.wrap_angles(v - reference) for v in (values, euler.other_solution(values, mode)))
        changes = dot(other, other) < dot(own, own)
        scale[..., euler.axes_of(mode)[1]] -= 2 * changes
        shift += np.pi * changes[..., None]
    turning_channels(shift, mode)[:] += TURN * np.rint(
        turning_channels(reference - values * scale - shift, mode) / TURN
    )
    return scale, shift


def rescaling_towards(values: Array, reference: Array, mode: str) -> tuple[Array, Array]:
    """Like `symmetry_towards`, but a quaternion or axis also takes on the length of the reference's."""
    scale, shift = symmetry_towards(values, reference, mode)
    if mode not in ORDERS:
        own = slice(int(mode == AXIS_ANGLE), None)
        scale[..., own] *= ratio(length(reference[..., own]), length(values[..., own]), 1.0)[..., None]
    return scale, shift


def continuous_values(
    quaternions: Array, mode: str, offsets: Array | None = None, starts: Array | None = None
) -> Array:
    """Channel values for sequences of unit quaternions, each the nearest to the one before.

    `offsets` divides the rows into separate sequences. Each begins near its row of `starts`.
    """
    runs = np.array([0, len(quaternions)]) if offsets is None else offsets
    if mode == QUATERNION:
        signs = 1.0 - 2 * (running_sum(dot(quaternions[1:], quaternions[:-1]) < -HALF_TURN_SLACK, runs) & 1)
        if starts is not None:
            signs *= np.where(dot(quaternions[runs[:-1]], starts) < 0, -1, 1).repeat(np.diff(runs))
        return quaternions * signs[:, None]
    if mode == AXIS_ANGLE:
        return _continuous_axis_angles(axis_angle_from_quaternion(quaternions), runs, starts)
    return _continuous_eulers(euler.euler_from_quaternion(quaternions, mode), mode, runs, starts)


def _unwrapped(angles: Array, runs: Array, starts: Array) -> Array:
    turns = running_sum(np.rint(np.diff(angles) / TURN), runs)
    turns += np.rint((angles[runs[:-1]] - starts) / TURN).repeat(np.diff(runs))
    return angles - TURN * turns


def _continuous_eulers(angles: Array, order: str, runs: Array, starts: Array | None) -> Array:
    last = euler.axes_of(order)[2]
    locked = np.abs(angles[:, euler.axes_of(order)[1]]) > np.pi / 2 - euler.AT_LOCK
    if starts is not None:
        angles[runs[:-1]] = euler.euler_near(angles[runs[:-1]], starts, order)
    if locked.any():
        donors = nearest_valid(~locked, runs)[locked]
        angles[locked] = euler.with_last_angle(angles[locked], angles[donors, last], order)
    # Changing solution is a symmetry, so each step decides alone and the decisions add up.
    steps = np.diff(angles, axis=0)
    far = np.flatnonzero(dot(steps, steps) > 1.0)
    if not len(far):
        return angles
    own = euler.wrap_angles(steps[far])
    other = euler.wrap_angles(euler.other_solution(angles[far + 1], order) - angles[far])
    changes = np.zeros(len(steps), dtype=bool)
    changes[far] = dot(other, other) < dot(own, own) - 1e-5
    changed = np.flatnonzero(running_sum(changes, runs) & 1)
    angles[changed] = euler.other_solution(angles[changed], order)
    return stack([_unwrapped(channel, runs, channel[runs[:-1]]) for channel in parts(angles)])


def _continuous_axis_angles(values: Array, runs: Array, starts: Array | None) -> Array:
    has_axis = values[:, 0] > 2 * NO_AXIS
    if starts is not None:
        values[runs[:-1]] = axis_angle_near(values[runs[:-1]], starts)
    axes = rows_at(values[:, 1:], nearest_valid(has_axis, runs))
    signs = 1.0 - 2 * (running_sum(dot(axes[1:], axes[:-1]) < 0, runs) & 1)
    angles = values[:, 0] * signs
    return stack([_unwrapped(angles, runs, angles[runs[:-1]]), *parts(axes * signs[:, None])])
