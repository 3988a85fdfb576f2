"""Keys that carry a turn which would be lost if only the kept keys were read."""

import numpy as np

from ..arrays import Array, parts, rows_at, stack
from ..channels import QUATERNION
from ..rotation.quaternion import HALF_TURN_SLACK
from .samples import Samples

STRIDE = np.cos(np.radians(150) / 2)  # the dot product of quaternions that are the longest step apart


def carrying_keys(samples: Samples) -> Array:
    """The samples to key so that the short way from each key to the next is the way that the motion goes."""
    keys, values, mode = samples.keys, samples.values, samples.mode
    if not any(motion.carries for motion in samples.motions):
        return keys[:0]
    spread = np.maximum.reduceat(values, keys, axis=1) - np.minimum.reduceat(values, keys, axis=1)
    spread[:, :-1] += np.abs(values[:, keys[1:]] - values[:, keys[1:] - 1])
    suspects = (spread.sum(axis=0) > (1 if mode == QUATERNION else 2))[:-1] & (np.diff(keys) > 1)
    suspects &= np.array([motion.carries for motion in samples.motions])[samples.motion_of(keys[:-1])]
    if mode != QUATERNION:
        # Angles that are keyed over a half turn apart already say so themselves.
        suspects &= np.abs(np.diff(parts(mode.angles(stack(values[:, keys]))))).max(axis=0) <= np.pi
    carrying = []
    for first, last in zip(keys[:-1][suspects], keys[1:][suspects], strict=True):
        path = mode.poses(rows_at(stack(values), np.arange(first, last + 1)))
        frames, here = samples.frames[first : last + 1], 0
        while (lost := _first_below(path, here, -HALF_TURN_SLACK)) is not None:
            reach = max((_first_below(path[: lost + 1], here, STRIDE) or lost) - 1, here + 1)
            whole = np.flatnonzero(frames[here + 1 : reach + 1] % 1 == 0)
            here = here + 1 + int(whole[-1]) if len(whole) else reach
            if min(frames[here] - frames[0], frames[-1] - frames[here]) > 0.011:
                carrying.append(first + here)
    return np.array(carrying, dtype=np.intp)


def _first_below(path: Array, start: int, cosine: float) -> int | None:
    """The first sample that has turned so far from `start`, looking no further ahead than it must."""
    window = 64
    while True:
        below = np.flatnonzero(path[start : start + window] @ path[start] < cosine)
        if len(below):
            return start + int(below[0])
        if start + window >= len(path):
            return None
        window *= 4
