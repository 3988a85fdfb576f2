"""The true angle between nearby channel values, without building a quaternion for each.

Arrays here have their channels first.
"""

import numpy as np

from ..arrays import Array, stack
from ..rotation.euler import ORDERS, axes_of
from ..rotation.modes import AXIS_ANGLE, QUATERNION

SCALAR = "SCALAR"  # a lone channel, judged by its own value
COLLAPSED = 0.4  # a quaternion or axis that shrinks to this share of its length is refused
FAR = 100.0


def _dot(a: Array, b: Array) -> Array:
    return np.einsum("c...,c...->...", a, b)


def _squared_tangent(values: Array, reference: Array) -> Array:
    """tan² of the angle between vectors, which is never less than the angle squared."""
    along, size = _dot(values, reference), _dot(reference, reference)
    tangent = _dot(values, values) * size / np.maximum(along * along, 1e-300) - 1
    return np.where(along > COLLAPSED * size, np.maximum(tangent, 0), FAR)


def squared_gap(offset: Array, reference: Array, mode: str) -> Array:
    """The squared angle between `reference` and `reference + offset`: exact when small, else on the safe side.

    A whole turn counts as a gap, so a fit cannot lose a spin.
    """
    if mode == QUATERNION:
        return 4 * _squared_tangent(reference + offset, reference)
    if mode == AXIS_ANGLE:
        values = reference + offset
        tilt = _squared_tangent(values[1:], reference[1:])
        lever = np.abs(np.sin(reference[0] / 2) * np.sin(values[0] / 2))
        return offset[0] ** 2 + 4 * tilt * np.where(tilt < FAR, lever, 1)
    gap = _dot(offset, offset)
    if mode in ORDERS:
        first, middle, last, parity = axes_of(mode)
        gap -= (2 * parity) * np.sin(reference[middle] + offset[middle] / 2) * offset[first] * offset[last]
    return np.abs(gap)


def _across(vectors: Array) -> Array:
    """Matrices that keep the part of an offset that turns these vectors, as an angle."""
    rows = stack(vectors)
    size = _dot(vectors, vectors)[..., None, None]
    return (np.eye(len(vectors)) - rows[..., :, None] * rows[..., None, :] / size) / np.sqrt(size)


def angle_rows(reference: Array, mode: str) -> Array:
    """Matrices (..., c, c) that take a small offset from `reference` to a vector as long as its true angle."""
    if mode == QUATERNION:
        return 2 * _across(reference)
    rows = np.zeros((*reference.shape[1:], len(reference), len(reference)))
    if mode == AXIS_ANGLE:
        rows[..., 0, 0] = 1
        rows[..., 1:, 1:] = 2 * np.sin(reference[0] / 2)[..., None, None] * _across(reference[1:])
    elif mode in ORDERS:
        first, middle, last, parity = axes_of(mode)
        rows[..., 0, first], rows[..., 0, last] = 1, -parity * np.sin(reference[middle])
        rows[..., 1, middle], rows[..., 2, last] = 1, np.cos(reference[middle])
    else:
        rows[..., 0, 0] = 1
    return rows
