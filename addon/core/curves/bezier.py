"""Cubic Bézier segments in which time is a cubic too, as in an F-curve."""

import numpy as np

from ..arrays import Array

HALLEY_STEPS, MOST_HALVINGS = 4, 64
SOLVED = 1e-13  # of a segment's time
NEARLY_SOLVED = 1e-5  # Halley's step cubes a miss, so from here it reaches that


def cubic(p0: Array | float, p1: Array, p2: Array, p3: Array | float, t: Array) -> Array:
    """The Bézier cubic with the control points p0 to p3."""
    s = 1 - t
    return s * s * (s * p0 + 3 * t * p1) + t * t * (3 * s * p2 + t * p3)


def timing_of(reach_out: Array, reach_in: Array) -> Array:
    """The first, second and third coefficients of a segment's time, as a cubic in its parameter.

    The reaches are the two handles' lengths in time, as fractions of the segment.
    """
    c1 = 3 * reach_out
    c3 = c1 + 3 * reach_in - 2
    return np.array([c1, 1 - c1 - c3, c3])


def _miss(u: Array, x: Array, timing: Array) -> tuple[Array, Array, Array]:
    """How far the time at `u` is past `x`, its slope, and half its second derivative."""
    c1, c2, c3 = timing
    cubed = c3 * u
    squared = cubed + c2
    linear, steeper = squared * u + c1, squared + cubed
    return linear * u - x, steeper * u + linear, steeper + cubed


def _bracketed(u: Array, x: Array, timing: Array) -> Array:
    """Newton's method, falling back on bisection where a flat spot throws it out of the bracket."""
    low, high = np.zeros_like(x), np.ones_like(x)
    for _ in range(MOST_HALVINGS):
        miss, slope, _ = _miss(u, x, timing)
        if not (unsolved := np.abs(miss) > SOLVED).any():
            break
        low, high = np.where(miss < 0, u, low), np.where(miss > 0, u, high)
        step = u - miss / np.maximum(slope, 1e-12)
        u = np.where(unsolved, np.where((step >= low) & (step <= high), step, (low + high) / 2), u)
    return u


def _solved(u: Array, x: Array, timing: Array, steps: int) -> Array:
    """Halley's method. One step settles handles of about a third, and three nearly all others."""
    miss, slope, bend = _miss(u, x, timing)
    squared = slope * slope
    u = np.minimum(np.maximum(u - miss * slope / np.maximum(squared - miss * bend, 1e-30), 0), 1)
    rows = (np.abs(miss) > NEARLY_SOLVED * squared).nonzero()[0]
    if len(rows):
        rest = u.take(rows), x.take(rows), timing.take(rows, axis=1)
        u[rows] = _solved(*rest, steps - 1) if steps > 1 else _bracketed(*rest)
    return u


def parameter_at(x: Array, timing: Array) -> Array:
    """The parameter at which segments reach the time fractions `x`, which are repeated to the segments' shape."""
    every = np.empty(timing.shape[1:])
    every[...] = x
    return _solved(every.ravel(), every.ravel(), timing.reshape(3, -1), HALLEY_STEPS).reshape(every.shape)


def polynomial_of(start: Array, first: Array, second: Array, end: Array) -> Array:
    """The coefficients of the Bézier cubic with these control values, from the constant up."""
    c1, change = 3 * (first - start), end - start
    c3 = c1 + 3 * (end - second) - 2 * change
    return np.array([start, c1, change - c1 - c3, c3])


def polynomial_at(coefficients: Array, u: Array) -> Array:
    c0, c1, c2, c3 = coefficients
    return ((c3 * u + c2) * u + c1) * u + c0


def playing_handles(
    frames: tuple[Array, Array], values: tuple[Array, Array], right: Array, left: Array
) -> tuple[Array, Array, Array, Array]:
    """The reaches and values of segments' two handles. One longer than its segment shrinks to fit."""
    duration = np.maximum(frames[1] - frames[0], 1e-12)
    reach_out, reach_in = (right[..., 0] - frames[0]) / duration, (frames[1] - left[..., 0]) / duration
    first = values[0] + (right[..., 1] - values[0]) / np.maximum(reach_out, 1)
    second = values[1] + (left[..., 1] - values[1]) / np.maximum(reach_in, 1)
    return np.minimum(np.maximum(reach_out, 0), 1), np.minimum(np.maximum(reach_in, 0), 1), first, second
