"""Linear, Hermite and Bézier interpolation of Euler angles, positions or any other vectors."""

import numpy as np

from ..arrays import Array, ratio, rows_at
from ..curves.bezier import cubic
from .keys import Keys, Path, in_time


def lerp(a: Array, b: Array, t: Array) -> Array:
    """(1 − t)·a + t·b."""
    return a + t[..., None] * (b - a)


def bezier(p0: Array, p1: Array, p2: Array, p3: Array, t: Array) -> Array:
    """The cubic from p0 to p3 with the control points p1 and p2."""
    return cubic(p0, p1, p2, p3, t[..., None])


def hermite(a: Array, tangent_a: Array, b: Array, tangent_b: Array, t: Array) -> Array:
    """The cubic from a to b with these derivatives by t at its ends."""
    return bezier(a, a + tangent_a / 3, b - tangent_b / 3, b, t)


def _through_controls(*controls: Array) -> Path:
    p0, p1, p2, p3 = (np.asfortranarray(control) for control in controls)
    return lambda i, t: bezier(rows_at(p0, i), rows_at(p1, i), rows_at(p2, i), rows_at(p3, i), t)


def through_slopes(times: Array, start: Array, start_slope: Array, end: Array, end_slope: Array) -> Path:
    """One Hermite cubic per segment, from its end values and their slopes by time."""
    durations = np.diff(times)[:, None]
    return _through_controls(start, start + start_slope * durations / 3, end - end_slope * durations / 3, end)


def linear(keys: Keys) -> Path:
    """Straight lines between the keys."""
    poses = np.asfortranarray(keys.poses)
    return lambda segment, t: lerp(rows_at(poses, segment), rows_at(poses, segment + 1), t)


def neighbour_slopes(keys: Keys, steps: Array) -> Array:
    """Per key, the slope from the key before to the key after. Keys at an end or a cut use their one segment."""
    rise, run = np.zeros((len(steps) + 1, steps.shape[1])), np.zeros((len(steps) + 1, 1))
    steps, durations = keys.uncut(steps), keys.uncut(keys.durations[:, None])
    for rows in (slice(None, -1), slice(1, None)):
        rise[rows] += steps
        run[rows] += durations
    return ratio(rise, run)


def _through_keys(keys: Keys, slopes: Array) -> Path:
    return through_slopes(keys.times, keys.poses[:-1], slopes[:-1], keys.poses[1:], slopes[1:])


def catmull_rom(keys: Keys) -> Path:
    """Hermite cubics with tangents from the neighbouring keys."""
    return _through_keys(keys, neighbour_slopes(keys, np.diff(keys.poses, axis=0)))


def own_handles(keys: Keys) -> Path:
    """Bézier cubics on the keys' controls. Keys without any get handles that ease and never overshoot."""
    if keys.controls:
        return _through_controls(keys.poses[:-1], *keys.controls, keys.poses[1:])
    steps = np.diff(keys.poses, axis=0)
    secants = keys.uncut(steps) / keys.durations[:, None]
    limits = np.zeros_like(keys.poses)
    limits[1:-1] = 3 * np.minimum(np.abs(secants[:-1]), np.abs(secants[1:])) * (secants[:-1] * secants[1:] > 0)
    return _through_keys(keys, neighbour_slopes(keys, steps).clip(-limits, limits))


def three_key_cubic(keys: Keys) -> Path:
    """A cubic from A to C with the tangents B − A and C − B, over successive triples. It misses B.

    A last pair that has no third key is joined by a straight line.
    """
    times, poses, widths = keys.times, keys.poses, keys.durations
    if len(times) % 2 == 0:
        times = np.insert(times, -1, times[-1])
        poses = np.insert(poses, -1, poses[-1], axis=0)
    a, b, c = poses[:-2:2], poses[1::2], poses[2::2]
    start_tangent, end_tangent = b - a, c - b
    if len(keys.times) % 2 == 0:
        end_tangent[-1] = start_tangent[-1]
    durations = np.diff(times[::2])[:, None]
    triples = in_time(through_slopes(times[::2], a, start_tangent / durations, c, end_tangent / durations), times[::2])
    return lambda segment, t: triples(keys.times[segment] + t * widths[segment])
