"""Cubic Bézier segments in which time is a cubic too, as in an F-curve."""

import numpy as np

from ..arrays import Array


def cubic(p0: Array | float, p1: Array, p2: Array, p3: Array | float, t: Array) -> Array:
    """The Bézier cubic with the control points p0 to p3."""
    s = 1 - t
    return s * s * (s * p0 + 3 * t * p1) + t * t * (3 * s * p2 + t * p3)


def parameter_at(x: Array, reach_out: Array, reach_in: Array) -> Array:
    """The parameter at which segments reach the time fractions `x`.

    The reaches are the two handles' lengths in time, as fractions of the segment. All shapes are equal.
    """
    c1 = 3 * reach_out.ravel()
    c3 = c1 + 3 * reach_in.ravel() - 2
    c2 = 1 - c1 - c3
    goal, solved = x.ravel(), x.ravel().copy()
    index: Array = np.arange(goal.size)
    u, low, high = solved, np.zeros_like(goal), np.ones_like(goal)
    for _ in range(64):
        miss = ((c3 * u + c2) * u + c1) * u - goal
        unsolved = np.abs(miss) > 1e-13
        remaining = np.count_nonzero(unsolved)
        if remaining <= len(u) // 2:
            solved[index] = u
            if not remaining:
                break
            keep = np.flatnonzero(unsolved)
            index, u, low, high, miss, unsolved, goal, c1, c2, c3 = (
                array[keep] for array in (index, u, low, high, miss, unsolved, goal, c1, c2, c3)
            )
        # Newton's method, falling back on bisection where a flat spot throws it out of the bracket.
        low, high = np.where(miss < 0, u, low), np.where(miss > 0, u, high)
        step = u - miss / np.maximum((3 * c3 * u + 2 * c2) * u + c1, 1e-12)
        u = np.where(unsolved, np.where((step >= low) & (step <= high), step, (low + high) / 2), u)
    else:
        solved[index] = u
    return solved.reshape(x.shape)


def playing_handles(
    frames: tuple[Array, Array], values: tuple[Array, Array], right: Array, left: Array
) -> tuple[Array, Array, Array, Array]:
    """The reaches and values of segments' two handles. One longer than its segment shrinks to fit."""
    duration = np.maximum(frames[1] - frames[0], 1e-12)
    reach_out, reach_in = (right[:, 0] - frames[0]) / duration, (frames[1] - left[:, 0]) / duration
    first = values[0] + (right[:, 1] - values[0]) / np.maximum(reach_out, 1)
    second = values[1] + (left[:, 1] - values[1]) / np.maximum(reach_in, 1)
    return reach_out.clip(0, 1), reach_in.clip(0, 1), first, second
