"""Interpolation on the sphere of unit quaternions."""

from functools import partial

import numpy as np

from ..arrays import TURN, Array, ratio, rows_at, sin_cos
from ..rotation.axis_angle import quaternion_from_rotation_vector, rotation_vector_from_quaternion
from ..rotation.quaternion import quaternion_log, quaternion_near, quaternion_product, turn_between
from ..rotation.vector import dot, length, unit
from .keys import Keys, Path
from .polynomial import lerp, linear, neighbour_slopes


def _arc(start: Array, end: Array) -> tuple[Array, Array]:
    """The unit quaternion a quarter circle on from `start` towards `end`, and the arc's length."""
    cosine = dot(start, end)
    across = end - start * cosine[..., None]
    sine = length(across)
    return across * ratio(1.0, sine)[..., None], np.arctan2(sine, cosine) * (sine > 0)


def _along(start: Array, towards: Array, angle: Array) -> Array:
    sine, cosine = sin_cos(angle)
    return start * cosine[..., None] + towards * sine[..., None]


def slerp_as_signed(start: Array, end: Array, t: Array) -> Array:
    """Slerp between unit quaternions, the long way round if their signs say so."""
    towards, angle = _arc(start, end)
    return _along(start, towards, angle * t)


def slerp(start: Array, end: Array, t: Array) -> Array:
    """Even motion along the short arc. A `t` outside 0 to 1 carries on along the same circle."""
    start = unit(start)
    return slerp_as_signed(start, quaternion_near(unit(end), start), t)


def nlerp(start: Array, end: Array, t: Array) -> Array:
    """The short arc, by blending the components and normalising."""
    start = unit(start)
    return unit(lerp(start, quaternion_near(unit(end), start), t))


def _arcs(starts: Array, ends: Array) -> tuple[Array, Array, Array]:
    towards, angles = _arc(starts, ends)
    return np.asfortranarray(starts), np.asfortranarray(towards), angles


def _on_arcs(arcs: tuple[Array, Array, Array], segment: Array, t: Array) -> Array:
    return _along(rows_at(arcs[0], segment), rows_at(arcs[1], segment), arcs[2][segment] * t)


def along_arcs(starts: Array, ends: Array) -> Path:
    """Slerp from each unit quaternion to its end, the way round that their signs say."""
    return partial(_on_arcs, _arcs(starts, ends))


def slerp_keys(keys: Keys) -> Path:
    """Slerp between each pair of keys."""
    return along_arcs(keys.poses[:-1], keys.poses[1:])


def nlerp_keys(keys: Keys) -> Path:
    """Straight lines between the components, normalised."""
    blend = linear(keys)
    return lambda segment, t: unit(blend(segment, t))


def rotation_vector_keys(keys: Keys) -> Path:
    """Straight lines between rotation vectors, each segment ending on the vector nearest to its start."""
    vectors = rotation_vector_from_quaternion(keys.poses)
    starts, ends = np.asfortranarray(vectors[:-1]), vectors[1:]
    other = ends - TURN * unit(ends)
    # A half turn is as near either way, so there the keyed sign decides.
    sign = dot(quaternion_from_rotation_vector(starts), keys.poses[:-1])
    keyed_other = sign * dot(quaternion_from_rotation_vector(ends), keys.poses[1:]) < 0
    nearer = length(other - starts) - length(ends - starts) < np.where(keyed_other, 1e-5, -1e-5)
    ends = np.asfortranarray(np.where(nearer[:, None], other, ends))

    def sample(segment: Array, t: Array) -> Array:
        return quaternion_from_rotation_vector(lerp(rows_at(starts, segment), rows_at(ends, segment), t))

    return sample


def turns_of(keys: Keys) -> Array:
    """Each segment's turn as a rotation vector in the axes of its keys."""
    return 2 * quaternion_log(turn_between(keys.poses[:-1], keys.poses[1:]))[:, 1:]


def _turned(poses: Array, vectors: Array) -> Array:
    return quaternion_product(poses, quaternion_from_rotation_vector(vectors))


def squad(keys: Keys) -> Path:
    """Shoemake's quadrangle. Each key has a control on either side, so uneven times keep their velocity."""
    turns, durations = turns_of(keys), keys.durations
    velocities = neighbour_slopes(keys, turns)
    leaving = _turned(keys.poses[:-1], (velocities[:-1] * durations[:, None] - turns) / 2)
    arriving = _turned(keys.poses[1:], (turns - velocities[1:] * durations[:, None]) / 2)
    outer, inner = _arcs(keys.poses[:-1], keys.poses[1:]), _arcs(leaving, arriving)

    def sample(segment: Array, t: Array) -> Array:
        return slerp_as_signed(_on_arcs(outer, segment, t), _on_arcs(inner, segment, t), 2 * t * (1 - t))

    return sample


def _easing_controls(keys: Keys) -> tuple[Array, Array]:
    durations = keys.durations[:, None]
    secants = keys.uncut(turns_of(keys)) / durations
    speeds = length(secants)[:, None]
    velocities = np.zeros((len(keys.times), 3))
    # Weighting each side by the other's speed gives zero at a hold, and never twice the slower speed.
    velocities[1:-1] = ratio(secants[:-1] * speeds[1:] + secants[1:] * speeds[:-1], speeds[:-1] + speeds[1:])
    return (
        _turned(keys.poses[:-1], velocities[:-1] * durations / 3),
        _turned(keys.poses[1:], -velocities[1:] * durations / 3),
    )


def de_casteljau(keys: Keys) -> Path:
    """A cubic Bézier curve built from slerps. Without controls it eases at the ends, holds and reversals."""
    leaving, arriving = keys.controls or _easing_controls(keys)
    legs = _arcs(keys.poses[:-1], leaving), _arcs(leaving, arriving), _arcs(arriving, keys.poses[1:])

    def sample(segment: Array, t: Array) -> Array:
        a, b, c = (_on_arcs(leg, segment, t) for leg in legs)
        return slerp_as_signed(slerp_as_signed(a, b, t), slerp_as_signed(b, c, t), t)

    return sample
