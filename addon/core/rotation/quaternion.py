"""Quaternion algebra, and conversion to and from matrices."""

import numpy as np

from ..arrays import Array, parts, ratio, sin_cos, stack, stack_matrix
from .vector import cross, dot, length, unit

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
# A half turn stored in float32 can land this far past 180°; it still keeps its keyed direction.
HALF_TURN_SLACK = 1e-6


def quaternion_sum(p: Array, q: Array) -> Array:
    """p + q, component by component."""
    return p + q


def quaternion_difference(p: Array, q: Array) -> Array:
    """p − q, component by component."""
    return p - q


def quaternion_product(p: Array, q: Array) -> Array:
    """The Hamilton product p·q: the rotation q, then p."""
    (a, b, c, d), (w, x, y, z) = parts(p), parts(q)
    return stack(
        [
            a * w - b * x - c * y - d * z,
            a * x + b * w + c * z - d * y,
            a * y - b * z + c * w + d * x,
            a * z + b * y - c * x + d * w,
        ]
    )


def quaternion_conjugate(quaternions: Array) -> Array:
    """q*, with the vector part negated."""
    return quaternions * np.array([1.0, -1.0, -1.0, -1.0])


def quaternion_norm(quaternions: Array) -> Array:
    """|q|."""
    return length(quaternions)


def quaternion_inverse(quaternions: Array) -> Array:
    """q* / |q|²."""
    return quaternion_conjugate(quaternions) / dot(quaternions, quaternions)[..., None]


def quaternion_quotient(p: Array, q: Array) -> Array:
    """p·q⁻¹."""
    return quaternion_product(p, quaternion_inverse(q))


def turn_between(start: Array, end: Array) -> Array:
    """The turn, in the axes of the unit quaternion `start`, that leads to `end`."""
    return quaternion_product(quaternion_conjugate(start), end)


def quaternion_exp(quaternions: Array) -> Array:
    """The exponential; that of (0, θn/2) is the turn by θ about n."""
    w, x, y, z = parts(quaternions)
    angle, scale = length(quaternions[..., 1:]), np.exp(w)
    sine, cosine = sin_cos(angle)
    along = scale * ratio(sine, angle, 1.0)
    return stack([scale * cosine, along * x, along * y, along * z])


def quaternion_log(quaternions: Array) -> Array:
    """The principal logarithm. A negative real quaternion, which has no axis, gets the X axis."""
    w, x, y, z = parts(quaternions)
    sine = length(quaternions[..., 1:])
    angle = np.arctan2(sine, w)
    along = ratio(angle, sine)
    return stack([np.log(length(quaternions)), np.where(sine == 0, angle, along * x), along * y, along * z])


def quaternion_power(quaternions: Array, exponent: Array) -> Array:
    """qᵗ: the same axis, and `exponent` times the angle."""
    return quaternion_exp(quaternion_log(quaternions) * exponent[..., None])


def rotate_by_quaternion(vectors: Array, quaternions: Array) -> Array:
    """q·p·q*, for q scaled to length one."""
    imaginary = quaternions[..., 1:]
    twice = cross(imaginary, vectors) * (2 / dot(quaternions, quaternions))[..., None]
    return vectors + quaternions[..., :1] * twice + cross(imaginary, twice)


def rotate_in_plane(points: Array, angles: Array) -> Array:
    """Turn 2D points counter-clockwise with the quaternion cos(θ/2) + k·sin(θ/2)."""
    sine, cosine = sin_cos(angles / 2)
    x, y = parts(points)
    about_z = stack([cosine, 0 * sine, 0 * sine, sine])
    return rotate_by_quaternion(stack([x, y, 0 * x]), about_z)[..., :2]


def angle_between(p: Array, q: Array) -> Array:
    """The angle from one orientation to another, 0 to π, whatever their signs and lengths."""
    turn = turn_between(p, q)
    return 2 * np.arctan2(length(turn[..., 1:]), np.abs(turn[..., 0]))


def shown_as(quaternions: Array) -> Array:
    """The unit quaternions that Blender makes of any: a zero one is a half turn about X."""
    return np.where(quaternions.any(axis=-1, keepdims=True), unit(quaternions), [0.0, 1.0, 0.0, 0.0])


def quaternion_near(quaternions: Array, reference: Array) -> Array:
    """The same orientations, each with the sign that is the short way from `reference`."""
    return quaternions * np.where(dot(quaternions, reference) < -HALF_TURN_SLACK, -1.0, 1.0)[..., None]


def matrix_from_quaternion(quaternions: Array) -> Array:
    """3×3 rotation matrices. The quaternions need not have length one."""
    w, x, y, z = parts(quaternions)
    scale = 2 / dot(quaternions, quaternions)
    sx, sy, sz = scale * x, scale * y, scale * z
    xx, yy, zz, xy, xz, yz, wx, wy, wz = (sx * x, sy * y, sz * z, sx * y, sx * z, sy * z, sx * w, sy * w, sz * w)
    return stack_matrix(
        [[1 - yy - zz, xy - wz, xz + wy], [xy + wz, 1 - xx - zz, yz - wx], [xz - wy, yz + wx, 1 - xx - yy]]
    )


def quaternion_from_matrix(matrices: Array) -> Array:
    """Unit quaternions with w ≥ 0, from 3×3 rotation matrices."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = (parts(matrices[..., row, :]) for row in range(3))
    wx, wy, wz, cxy, cxz, cyz = zy - yz, xz - zx, yx - xy, xy + yx, xz + zx, yz + zy
    plus, minus, total, gap = 1 + zz, 1 - zz, xx + yy, xx - yy
    # Each row is 4q times one component of q. A row whose own component is large is well conditioned.
    by_w, by_x = (plus + total, wx, wy, wz), (wx, minus + gap, cxy, cxz)
    by_y, by_z = (wy, cxy, minus - gap, cyz), (wz, cxz, cyz, plus - total)
    upper, is_w, is_x = zz >= 0, total >= 0, gap >= 0
    picks = [upper & is_w, ~upper & is_x, ~upper & ~is_x, upper & ~is_w]
    a, b, c, d = (np.asarray(pick, dtype=float) for pick in picks)
    scaled = stack([a * w + b * x + c * y + d * z for w, x, y, z in zip(by_w, by_x, by_y, by_z, strict=True)])
    return unit(scaled) * np.copysign(1.0, scaled[..., :1])
