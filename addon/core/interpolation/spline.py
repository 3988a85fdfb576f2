"""A rotation spline with continuous angular velocity and acceleration.

Each segment is a cubic in the rotation vector θ from its first key. The angular velocity is J(θ)·θ′,
with J the right Jacobian of the rotation group; the keys' velocities are solved for so that its
derivative agrees on both sides of every key. Keys at an end or a cut move at their segment's mean velocity.
"""

import numpy as np

from ..arrays import Array, rows_at, stack_matrix
from ..rotation.axis_angle import quaternion_from_rotation_vector
from ..rotation.quaternion import quaternion_product
from ..rotation.vector import dot, length
from .keys import Keys, Path
from .polynomial import through_slopes
from .spherical import turns_of

SMALL_ANGLE = 0.02  # the coefficients below barely change under this angle, and their formulas cancel


def _skew(vectors: Array) -> Array:
    x, y, z = vectors.T
    return stack_matrix([[0 * x, -z, y], [z, 0 * x, -x], [-y, x, 0 * x]])


def _apply(matrices: Array, vectors: Array) -> Array:
    return np.einsum("nij,nj->ni", matrices, vectors)


def _relax(velocities: Array, coupling: Array, known: Array) -> None:
    """One red-black Gauss-Seidel sweep over the inner keys. The system is diagonally dominant."""
    for start in (0, 1):
        neighbours = np.concatenate([velocities[start:-2:2], velocities[start + 2 :: 2]], axis=1)
        velocities[start + 1 : -1 : 2] = known[start::2] - _apply(coupling[start::2], neighbours)


def _end_rates(keys: Keys, turns: Array) -> tuple[Array, Array]:
    """θ′ at the start and at the end of each segment."""
    durations = keys.durations
    secants = turns / durations[:, None]
    if len(turns) == 1:
        return secants, secants
    angle = np.maximum(length(turns), SMALL_ANGLE)[:, None, None]
    versine, excess = 2 * np.sin(angle / 2) ** 2, angle - np.sin(angle)
    k1, k2, k3 = versine / angle**2, excess / angle**3, (1 - angle / 2 / np.tan(angle / 2)) / angle**2
    skew = _skew(turns)
    square = skew @ skew
    jacobian, inverse = np.eye(3) - k1 * skew + k2 * square, np.eye(3) + skew / 2 + k3 * square
    by_angle = (angle * np.sin(angle) - 2 * versine) / angle**4, (angle * versine - 3 * excess) / angle**5
    stretching = (by_angle[1] * square - by_angle[0] * skew)[:-1]

    weights = 1 / durations[:, None]
    diagonal = 4 * (weights[:-1] + weights[1:])
    lower = jacobian[:-1] * (2 * weights[:-1] / diagonal)[..., None]
    upper = inverse[1:] * (2 * weights[1:] / diagonal)[..., None]
    known = 6 * (secants[:-1] * weights[:-1] + secants[1:] * weights[1:]) / diagonal
    coupling, bending = np.concatenate([lower, upper], axis=2), k2[:-1, 0] / diagonal
    stretching /= diagonal[..., None]
    if keys.cuts is not None:
        ends = keys.cuts[:-1] | keys.cuts[1:]
        known[ends] = np.where(keys.cuts[:-1, None], secants[1:], secants[:-1])[ends]
        coupling[ends] = bending[ends] = stretching[ends] = 0

    velocities = np.vstack([secants[:1], known / 1.5, secants[-1:]])
    first_guess, size = velocities.copy(), np.abs(secants).max()
    for _ in range(200):
        # J′·θ′ is the part of the acceleration that is not linear in the velocities.
        previous = velocities.copy()
        rates = _apply(inverse[:-1], velocities[1:-1])
        along = dot(turns[:-1], rates)[:, None]
        sideways = turns[:-1] * dot(rates, rates)[:, None] - rates * along
        _relax(velocities, coupling, known - along * _apply(stretching, rates) - bending * sideways)
        change = np.abs(velocities - previous).max()
        if change <= 1e-9 * size:
            break
        if change > 10 * size:
            velocities = first_guess  # keys too uneven for a smooth acceleration still get a smooth velocity
            break
    return velocities[:-1], _apply(inverse, velocities[1:])


def spline(keys: Keys) -> Path:
    """The spline through the keys."""
    turns, poses = turns_of(keys), np.asfortranarray(keys.poses)
    start_rates, end_rates = _end_rates(keys, turns)
    vectors = through_slopes(keys.times, np.zeros_like(turns), start_rates, turns, end_rates)
    return lambda i, t: quaternion_product(rows_at(poses, i), quaternion_from_rotation_vector(vectors(i, t)))
