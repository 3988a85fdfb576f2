"""Rodrigues' formula, axis-angle pairs and rotation vectors.

An axis-angle is stored as Blender stores it: angle, x, y, z.
"""

import numpy as np

from ..arrays import TURN, Array, parts, ratio, sin_cos, stack, stack_matrix
from .quaternion import quaternion_from_matrix
from .vector import cross, dot, length, unit

NO_AXIS = 1e-7  # below this sine of the half angle, the axis is float32 noise


def rotate_about_axis(vectors: Array, axes: Array, angles: Array) -> Array:
    """Rodrigues' formula: cos θ·u + (1 − cos θ)(u·n)n + sin θ·(n × u)."""
    n = unit(axes)
    sine, cosine = (value[..., None] for value in sin_cos(angles))
    return cosine * vectors + (1 - cosine) * dot(vectors, n)[..., None] * n + sine * cross(n, vectors)


def matrix_from_axis_angle(axis_angles: Array) -> Array:
    """Rodrigues' formula as a 3×3 matrix."""
    x, y, z = parts(unit(axis_angles[..., 1:]))
    sine, cosine = sin_cos(axis_angles[..., 0])
    versine = 1 - cosine
    vx, vy, sx, sy, sz = versine * x, versine * y, sine * x, sine * y, sine * z
    xy, xz, yz = vx * y, vx * z, vy * z
    return stack_matrix(
        [
            [cosine + vx * x, xy - sz, xz + sy],
            [xy + sz, cosine + vy * y, yz - sx],
            [xz - sy, yz + sx, cosine + versine * z * z],
        ]
    )


def quaternion_from_axis_angle(axis_angles: Array) -> Array:
    """Unit quaternions. The sign follows the angle, so a full turn gives −1."""
    angle, x, y, z = parts(axis_angles)
    sine, cosine = sin_cos(angle / 2)
    along = ratio(sine, length(axis_angles[..., 1:]))
    return stack([cosine, along * x, along * y, along * z])


def _angle_and_axis_scale(quaternions: Array) -> tuple[Array, Array]:
    """The angle, 0 to π, and the factor that makes the vector part a unit axis (0 if there is none)."""
    w, sine = quaternions[..., 0], length(quaternions[..., 1:])
    half = np.arctan(ratio(sine, np.abs(w), np.inf))
    return 2 * half, np.copysign(ratio(1.0, sine), w)


def axis_angle_from_quaternion(quaternions: Array) -> Array:
    """Angles from 0 to π with unit axes. No rotation gets Blender's rest axis, Y."""
    _, x, y, z = parts(quaternions)
    angle, scale = _angle_and_axis_scale(quaternions)
    return stack([angle, scale * x, scale * y + (scale == 0), scale * z])


def axis_angle_from_matrix(matrices: Array) -> Array:
    """Angles from 0 to π with unit axes."""
    return axis_angle_from_quaternion(quaternion_from_matrix(matrices))


def quaternion_from_rotation_vector(vectors: Array) -> Array:
    """Unit quaternions from axes scaled by their angles."""
    return quaternion_from_axis_angle(stack([length(vectors), *parts(vectors)]))


def rotation_vector_from_quaternion(quaternions: Array) -> Array:
    """Axes scaled by their angles, at most π long."""
    angle, scale = _angle_and_axis_scale(quaternions)
    return quaternions[..., 1:] * (angle * scale)[..., None]


def axis_angle_near(axis_angles: Array, reference: Array) -> Array:
    """The same orientations, with the axis direction and whole turns that are nearest to `reference`."""
    axes, reference_axes = axis_angles[..., 1:], reference[..., 1:]
    no_axis = np.abs(np.sin(axis_angles[..., :1] / 2)) < NO_AXIS
    axes = np.where(no_axis, unit(reference_axes), axes)
    sign = np.where(dot(axes, reference_axes) < 0, -1.0, 1.0)
    angles = sign * axis_angles[..., 0]
    angles = angles + TURN * np.rint((reference[..., 0] - angles) / TURN)
    return stack([angles, *parts(axes * sign[..., None])])
