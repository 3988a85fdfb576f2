"""Linear, Hermite and Bézier interpolation of Euler angles, positions or any other vectors."""

import numpy as np

from ..arrays import Array, rows_at
from ..curves.bezier import cubic
from .keys import Keys, Sampler, locate


def lerp(a: Array, b: Array, t: Array) -> Array:
    """(1 − t)·a + t·b."""
    return a + t[..., None] * (b - a)


def bezier(p0: Array, p1: Array, p2: Array, p3: Array, t: Array) -> Array:
    """The cubic from p0 to p3 with the control points p1 and p2."""
    return cubic(p0, p1, p2, p3, t[..., None])


def hermite(a: Array, tangent_a: Array, b: Array, tangent_b: Array, t: Array) -> Array:
    """The cubic from a to b with these derivatives by t at its ends."""
    return bezier(a, a + tangent_a / 3, b - tangent_b / 3, b, t)


def through_slopes(times: Array, start: Array, start_slope: Array, end: Array, end_slope: Array) -> Sampler:
    """One Hermite cubic per segment, from its end values and their slopes by time."""
    durations = np.diff(times)[:, None]
    controls = (start, start + start_slope * durations / 3, end - end_slope * durations / 3, end)
    p0, p1, p2, p3 = (np.asfortranarray(control) for control in controls)

    def sample(at: Array) -> Array:
        i, t = locate(times, at)
        return bezier(rows_at(p0, i), rows_at(p1, i), rows_at(p2, i), rows_at(p3, i), t)

    return sample


def linear(keys: Keys) -> Sampler:
    """Straight lines between the keys."""
    poses = np.asfortranarray(keys.poses)

    def sample(at: Array) -> Array:
        segment, t = locate(keys.times, at)
        return lerp(rows_at(poses, segment), rows_at(poses, segment + 1), t)

    return sample


def neighbour_slopes(steps: Array, durations: Array) -> Array:
    """Per key, the slope from the key before to the key after. End keys use their one segment."""
    rise, run = np.zeros((len(steps) + 1, steps.shape[1])), np.zeros((len(steps) + 1, 1))
    for rows in (slice(None, -1), slice(1, None)):
        rise[rows] += steps
        run[rows, 0] += durations
    return rise / run


def _through_keys(keys: Keys, slopes: Array) -> Sampler:
    return through_slopes(keys.times, keys.poses[:-1], slopes[:-1], keys.poses[1:], slopes[1:])


def catmull_rom(keys: Keys) -> Sampler:
    """Hermite cubics with tangents from the neighbouring keys."""
    return _through_keys(keys, neighbour_slopes(np.diff(keys.poses, axis=0), keys.durations))


def own_handles(keys: Keys) -> Sampler:
    """Bézier cubics on the keys' handles. Keys without any get handles that ease and never overshoot."""
    if keys.handles:
        return keys.handles
    steps = np.diff(keys.poses, axis=0)
    secants = steps / keys.durations[:, None]
    limits = np.zeros_like(keys.poses)
    limits[1:-1] = 3 * np.minimum(np.abs(secants[:-1]), np.abs(secants[1:])) * (secants[:-1] * secants[1:] > 0)
    return _through_keys(keys, neighbour_slopes(steps, keys.durations).clip(-limits, limits))


def three_key_cubic(keys: Keys) -> Sampler:
    """A cubic from A to C with the tangents B − A and C − B, over successive triples. It misses B.

    A last pair that has no third key is joined by a straight line.
    """
    times, poses = keys.times, keys.poses
    if len(times) % 2 == 0:
        times = np.insert(times, -1, times[-1])
        poses = np.insert(poses, -1, poses[-1], axis=0)
    a, b, c = poses[:-2:2], poses[1::2], poses[2::2]
    start_tangent, end_tangent = b - a, c - b
    if len(keys.times) % 2 == 0:
        end_tangent[-1] = start_tangent[-1]
    durations = np.diff(times[::2])[:, None]
    return through_slopes(times[::2], a, start_tangent / durations, c, end_tangent / durations)
