"""Handles that the animator has dragged, told from those that only went along with their keys."""

import numpy as np

from ..arrays import Array, ratio
from ..curves.curve import BEZIER, Curve, is_manual
from ..curves.differences import SAME_VALUE

LEFT, RIGHT = 0, 1
_SIDES = np.array([[-1], [1]])
SAME_SLOPE = 1e-3  # the sine of the angle between two handles
ROUNDING = np.array([4e-7, SAME_VALUE])  # per frame and per unit of value, which is scaled about a far pivot
CLAMPED = 0.002  # frames: Blender pulls a handle that points backwards this near to its key


def points_of(curve: Curve, rows: Array | slice = slice(None)) -> Array:
    return np.array([curve.frames[rows], curve.values[rows]], dtype=float).T


def offsets_of_handles(curve: Curve, rows: Array) -> Array:
    """By side, then key: the frames and the value from the key to its handle."""
    return np.array([curve.left.take(rows, 0), curve.right.take(rows, 0)], dtype=float) - points_of(curve, rows)


def steps_beside(curve: Curve, rows: Array) -> Array:
    """Likewise from the key to its neighbour, or zero where it has none."""
    points = points_of(curve)
    return points.take(rows + _SIDES, axis=0, mode="clip") - points.take(rows, axis=0, mode="clip")


def alike(a: Array, b: Array, points: Array) -> Array:
    """Whether offsets from these points differ by no more than a transform rounds them, in frame and in value."""
    return np.abs(a - b) <= ROUNDING * (np.abs(points) + np.abs(a) + 1)


def mirrored(offsets: Array) -> Array:
    """In time."""
    return offsets[::-1] * [-1, 1]


def _is_copy(curve: Curve, row: int, old: Curve) -> bool:
    """Whether a key has the value and the manual handles of some old one, as it is or mirrored."""
    others = np.flatnonzero((old.values == curve.values[row]) & is_manual(old.handle_types).all(axis=1))
    now, then = offsets_of_handles(curve, np.array([row])), offsets_of_handles(old, others)
    points = np.maximum(np.abs(points_of(curve, np.array([row]))), np.abs(points_of(old, others)))
    return any(alike(now, own, points).all(axis=(0, 2)).any() for own in (then, mirrored(then)))


def are_as_cut(curve: Curve, rows: Array, old: Curve) -> Array:
    """Whether these keys have the handles that Blender gave them on cutting their segments, however retimed since."""
    if len(curve) < 3:
        return np.zeros(len(rows), dtype=bool)
    inner = rows.clip(1, len(curve) - 2)
    own, start, end = offsets_of_handles(curve, inner), curve.values[inner - 1], curve.values[inner + 1]
    t = ratio(-own[LEFT, :, 0], own[RIGHT, :, 0] - own[LEFT, :, 0])
    # De Casteljau's construction, backwards from the handles that it shortened on either side.
    first, last = curve.right[inner - 1, 1], curve.left[inner + 1, 1]
    middle = (1 - t) * (start + ratio(first - start, t)) + t * (end + ratio(last - end, 1 - t))
    rise = (1 - t) * (middle - first) + t * (last - middle)
    by_value = np.abs(own[RIGHT, :, 1] - own[LEFT, :, 1] - rise) <= SAME_SLOPE * np.abs(rise) + 1e-5
    # Posing the keys beside it spoils that. In time, the two segments are still parts of one cubic, with one bend.
    frames = curve.frames[inner].astype(float)
    bends = np.array([curve.right[inner - 1, 0], curve.left[inner + 1, 0]]) - frames - 2 * own[..., 0]
    in_time = np.abs(bends[LEFT] * (1 - t) ** 2 - bends[RIGHT] * t**2) <= ROUNDING[0] * (np.abs(frames) + 10)
    is_beside_posed = ~np.isin([start, end], old.values).all(axis=0)
    return (inner == rows) & (by_value | (in_time & is_beside_posed))


def _make_a_whole(curve: Curve, rows: Array, old: Curve, origins: Array) -> Array:
    """By side, then key: whether the handle and the one facing it are as a key between them left them, now deleted."""

    def shares(step: int) -> Array:
        now, then = (
            offsets_of_handles(c, (at + step).clip(0, len(c) - 1)) for c, at in ((curve, rows), (old, origins))
        )
        return ratio(now[..., 0], then[..., 0])

    return np.abs(shares(0) + [shares(-1)[RIGHT], shares(1)[LEFT]] - 1) <= SAME_SLOPE


def _in_proportion(now: Array, then: Array, steps: Array, old_steps: Array) -> Array:
    """By side, key and coordinate: whether a handle has grown as its step has, to within a frame, or as its twin."""
    factors = ratio(now, then)
    slack = 10 * SAME_SLOPE * np.abs(factors) + ratio(np.array([1.0, 0.0]), np.abs(old_steps))
    as_its_step = np.abs(factors - ratio(steps, old_steps)) <= slack + 1e-6
    return as_its_step | (
        (np.abs(factors - factors[::-1]) <= 10 * SAME_SLOPE * np.abs(factors)) & (np.abs(factors) > 0.01)
    )


def dragged(curve: Curve, rows: Array, old: Curve, origins: Array) -> Array:
    """By side, then key: whether the handle has been changed by itself since the key was that old one."""
    now, then, points = offsets_of_handles(curve, rows), offsets_of_handles(old, origins), points_of(curve, rows)
    manual, was_manual = (is_manual(c.handle_types[index].T) for c, index in ((curve, rows), (old, origins)))
    same = alike(now, then, points)
    # Scaling in the Graph Editor makes automatic handles manual, even those that it does not show.
    is_shown = curve.interpolation[np.array([rows - 1, rows]).clip(0)] == BEZIER
    changed = manual & is_shown & ~(was_manual & same.all(axis=-1))
    if not changed.any():
        return changed
    steps = steps_beside(curve, rows), steps_beside(old, origins)
    same_step = alike(*steps, points)
    # Inserting a key shortens handles beside it, scaling changes one coordinate, and a script may leave them behind.
    crossed = now[..., 0] * then[..., 1] - now[..., 1] * then[..., 0]
    shortened = np.abs(crossed) <= SAME_SLOPE * np.abs(now[..., 0] * then[..., 1]) + 1e-6 * np.abs(then[..., 0])
    same_step[LEFT, rows == 0] = same_step[RIGHT, rows == 0]
    same_step[RIGHT, rows == len(curve) - 1] = same_step[LEFT, rows == len(curve) - 1]
    scaled = (same[..., ::-1] & ~same_step & _in_proportion(now, then, *steps)).any(axis=-1)
    in_place = alike(now + points, then + points_of(old, origins), points)
    left_behind = in_place[..., 1] & (in_place[..., 0] | same[..., 0] | (np.abs(now[..., 0]) <= CLAMPED))
    left_behind |= in_place[..., 0] & same[..., 1]
    moved = ~alike(points, points_of(old, origins), points).all(axis=-1)
    was_cut = ~same_step.all(axis=-1) | _make_a_whole(curve, rows, old, origins)
    carried = (shortened & was_cut) | scaled | (left_behind & moved)
    # Snapping may undo a scaling's effect on the steps, but both handles still show it.
    in_step = np.abs(now[LEFT, :, 0] * then[RIGHT, :, 0] - now[RIGHT, :, 0] * then[LEFT, :, 0])
    carried |= moved & same[..., 1].all(axis=0) & (in_step <= SAME_SLOPE * np.abs(now[LEFT, :, 0] * then[RIGHT, :, 0]))
    changed &= ~(carried & was_manual)
    for key in np.flatnonzero((changed & was_manual).any(axis=0)).tolist():
        changed[:, key] &= not _is_copy(curve, rows[key], old)
    return changed
