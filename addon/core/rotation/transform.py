"""Homogeneous transforms in 2D and 3D, and the look-at frame."""

import numpy as np

from ..arrays import Array, sin_cos, stack, stack_matrix
from ..errors import RotationError
from .quaternion import matrix_from_quaternion, quaternion_from_matrix
from .vector import cross, length, unit


def _homogeneous(linear: Array, offsets: Array) -> Array:
    size = linear.shape[-1]
    matrices = np.zeros((*np.broadcast_shapes(linear.shape[:-2], offsets.shape[:-1]), size + 1, size + 1))
    matrices[..., :size, :size], matrices[..., :size, size], matrices[..., size, size] = linear, offsets, 1
    return matrices


def transform_from_translation(offsets: Array) -> Array:
    """3×3 matrices for 2D offsets, 4×4 for 3D."""
    return _homogeneous(np.eye(offsets.shape[-1]), offsets)


def transform_from_scale(factors: Array) -> Array:
    """3×3 matrices for 2D factors, 4×4 for 3D."""
    return _homogeneous(factors[..., None] * np.eye(factors.shape[-1]), np.zeros(factors.shape[-1]))


def transform_from_angle(angles: Array) -> Array:
    """3×3 matrices that turn the plane counter-clockwise."""
    sine, cosine = sin_cos(angles)
    return _homogeneous(stack_matrix([[cosine, -sine], [sine, cosine]]), np.zeros(2))


def transform_from_quaternion(quaternions: Array) -> Array:
    """4×4 rotation matrices."""
    return _homogeneous(matrix_from_quaternion(quaternions), np.zeros(3))


def transform_from_trs(translations: Array, quaternions: Array, scales: Array) -> Array:
    """The model matrix T·R·S."""
    return _homogeneous(matrix_from_quaternion(quaternions) * scales[..., None, :], translations)


def trs_from_transform(transforms: Array) -> tuple[Array, Array, Array]:
    """The translation, quaternion and scale of T·R·S. A mirror negates all three scales, as in Blender."""
    linear = transforms[..., :3, :3]
    scales = length(linear.swapaxes(-1, -2)) * np.sign(np.linalg.det(linear))[..., None]
    if not scales.all():
        raise RotationError("transforms holds a zero scale, which leaves the rotation undefined")
    return transforms[..., :3, 3], quaternion_from_matrix(linear / scales[..., None, :]), scales


def transform_points(points: Array, transforms: Array) -> Array:
    """2D points moved by 3×3 transforms, or 3D points by 4×4."""
    if points.shape[-1] + 1 != transforms.shape[-1]:
        raise RotationError(f"points of size {points.shape[-1]} do not fit transforms of size {transforms.shape[-1]}")
    return np.einsum("...ij,...j->...i", transforms[..., :-1, :-1], points) + transforms[..., :-1, -1]


def is_rigid(transforms: Array, tolerance: float = 1e-6) -> Array:
    """Whether transforms only turn and move: no scale, shear, mirror or projection."""
    linear, identity = transforms[..., :-1, :-1], np.eye(transforms.shape[-1])
    orthonormal = np.abs(linear.swapaxes(-1, -2) @ linear - identity[1:, 1:]).max(axis=(-1, -2)) <= tolerance
    affine = np.abs(transforms[..., -1, :] - identity[-1]).max(axis=-1) <= tolerance
    return orthonormal & affine & (np.linalg.det(linear) > 0)


def matrix_from_basis(x: Array, y: Array, z: Array) -> Array:
    """The 3×3 matrix that takes the coordinate axes to x, y and z."""
    return np.stack(np.broadcast_arrays(x, y, z), axis=-1)


def matrix_from_look_at(eye: Array, target: Array, up: Array) -> Array:
    """The frame z = unit(target − eye), x = unit(up × z), y = z × x.

    Looking straight along `up`, the coordinate axis least aligned with z stands in for it.
    """
    z = unit(target - eye)
    if not length(z).all():
        raise RotationError("target is at eye, so there is no direction to look in")
    side = cross(unit(up), z)
    spare = stack([np.abs(z).argmin(axis=-1) == axis for axis in range(3)])
    x = unit(np.where(length(side)[..., None] < 1e-12, cross(spare, z), side))
    return matrix_from_basis(x, cross(z, x), z)


def view_from_camera(transforms: Array) -> Array:
    """The view matrix: the inverse of a camera's 4×4 transform."""
    if not np.linalg.det(transforms).all():
        raise RotationError("transforms holds a matrix with no inverse")
    return np.linalg.inv(transforms)
