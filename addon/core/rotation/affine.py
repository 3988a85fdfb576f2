"""Affine matrices, shaped (3, 4, ...): three axes and an origin as columns, with the many on the last dimensions."""

import numpy as np

from ..arrays import Array, parts, ratio
from .quaternion import matrix_from_quaternion, quaternion_from_matrix

FLAT = 1e-6  # an axis this short has no direction left in float32
TINIEST = FLAT**2  # but axes that shrink together keep theirs, which a larger child still shows


def affine_of(transforms: Array) -> Array:
    """From 4×4 matrices on the last two dimensions."""
    return np.ascontiguousarray(np.moveaxis(transforms[..., :3, :], (-2, -1), (0, 1)), dtype=float)


def affine_from_trs(translations: Array, quaternions: Array, scales: Array) -> Array:
    """The three have their components last."""
    matrices = np.empty((3, 4, *translations.shape[:-1]))
    np.multiply(np.moveaxis(matrix_from_quaternion(quaternions), (-2, -1), (0, 1)), parts(scales), out=matrices[:, :3])
    matrices[:, 3] = parts(translations)
    return matrices


def times(a: Array, b: Array) -> Array:
    """The axes of `a` times every column of `b`."""
    return np.einsum("ij...,jk...->ik...", a[:, :3], b)


def composed(a: Array, b: Array) -> Array:
    product = times(a, b)
    product[:, 3] += a[:, 3]
    return product


def lengths(columns: Array) -> Array:
    return np.sqrt(np.einsum("i...,i...->...", columns, columns))


def directions(columns: Array) -> Array:
    """At length one. A flat one becomes zero."""
    sizes = lengths(columns)
    return columns * ((sizes > FLAT) / np.maximum(sizes, FLAT))


def volumes(matrices: Array) -> Array:
    """Negative for a mirror."""
    (a, b, c), (d, e, f), (g, h, i) = matrices[:, :3]
    return a * (e * i - f * h) + b * (f * g - d * i) + c * (d * h - e * g)


def inverted(matrices: Array) -> Array:
    """All zero where there is no inverse."""
    (a, b, c), (d, e, f), (g, h, i) = matrices[:, :3]
    inverse = np.empty((3, 4, *a.shape))
    inverse[0, :3] = e * i - f * h, c * h - b * i, b * f - c * e
    inverse[1, :3] = f * g - d * i, a * i - c * g, c * d - a * f
    inverse[2, :3] = d * h - e * g, b * g - a * h, a * e - b * d
    inverse[:, :3] *= ratio(1.0, a * inverse[0, 0] + b * inverse[1, 0] + c * inverse[2, 0])
    inverse[:, 3:] = -times(inverse, matrices[:, 3:]) if matrices.shape[1] > 3 else 0
    return inverse


def enlargement(axes: Array) -> Array:
    """The factor that brings tiny axes, together, to where the longest is clear of being flat."""
    longest = lengths(axes).max(axis=0)
    return np.where((longest > TINIEST) & (longest < FLAT**0.5), 1 / np.maximum(longest, TINIEST), 1.0)


def filled_out(axes: Array, hand: Array | float = 1.0) -> Array:
    """With unit axes in place of flat ones, wherever another is left to go by. `hand` is negative for a mirror."""
    flat = lengths(axes) <= FLAT
    if not (flat.any(axis=0) & ~flat.all(axis=0)).any():
        return axes
    axes = axes.copy()
    for own, after, last in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        # Nothing tells the twist about a lone axis.
        along = directions(axes[:, last])
        across = np.cross(along, np.moveaxis(np.eye(3)[np.abs(along).argmin(axis=0)], -1, 0), axis=0)
        axes[:, after] = np.where(flat[own] & flat[after], directions(across), axes[:, after])
    flat = lengths(axes) <= FLAT
    normals = directions(np.cross(directions(axes[:, [1, 2, 0]]), directions(axes[:, [2, 0, 1]]), axis=0))
    return np.where(flat, normals * hand, axes)


def unsheared(matrices: Array) -> Array:
    """Three axes at right angles and of the same volume: Y stays, and X and Z give way alike."""
    along = directions(matrices[:, 1:2])
    across = matrices[:, :3:2] - along * (along * matrices[:, :3:2]).sum(axis=0)
    x, z = directions(across).swapaxes(0, 1)
    between, apart = directions(x + z), directions(x - z)
    area = np.sqrt(np.maximum(1 - (x * z).sum(axis=0) ** 2, 0))
    sizes = lengths(across) * np.sqrt(area / 2)
    return np.stack([(between + apart) * sizes[0], matrices[:, 1], (between - apart) * sizes[1]], axis=1)


def quaternions_of(axes: Array) -> Array:
    """Of axes at right angles and of length one, with the components last."""
    return quaternion_from_matrix(np.moveaxis(axes, (0, 1), (-2, -1)))
