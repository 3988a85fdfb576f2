"""Vector products, projections and tests."""

import numpy as np

from ..arrays import Array, parts, ratio, stack
from ..errors import RotationError


def dot(u: Array, v: Array) -> Array:
    """The dot product over the last axis."""
    return np.einsum("...i,...i->...", u, v)


def cross(u: Array, v: Array) -> Array:
    """The right-handed cross product u × v."""
    (ux, uy, uz), (vx, vy, vz) = parts(u), parts(v)
    return stack([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx])


def length(vectors: Array) -> Array:
    """The Euclidean length."""
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Array) -> Array:
    """Vectors scaled to length one."""
    return vectors * ratio(1.0, length(vectors))[..., None]


def are_orthogonal(u: Array, v: Array, tolerance: float = 1e-9) -> Array:
    """Whether the cosine between u and v is within `tolerance` of zero."""
    return np.abs(dot(u, v)) <= tolerance * length(u) * length(v)


def are_parallel(u: Array, v: Array, tolerance: float = 1e-9) -> Array:
    """Whether the sine between u and v is within `tolerance` of zero."""
    return length(cross(u, v)) <= tolerance * length(u) * length(v)


def part_along(vectors: Array, direction: Array) -> Array:
    """The projection of vectors on a direction."""
    return direction * (dot(vectors, direction) / dot(direction, direction))[..., None]


def part_across(vectors: Array, direction: Array) -> Array:
    """What is left of vectors without their part along a direction."""
    return vectors - part_along(vectors, direction)


def normal_from_points(a: Array, b: Array, c: Array) -> Array:
    """The unit normal on the side from which a, b, c run counter-clockwise."""
    if are_parallel(b - a, c - a, 1e-14).any():
        raise RotationError("a, b and c lie on one line, so they define no plane")
    return unit(cross(b - a, c - a))
