"""Keys that carry a turn which would be lost if only the kept keys were read."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, stack
from ..channels import QUATERNION
from ..curves.curve import BREAKDOWN, Curve
from ..curves.editing import joined
from ..rotation.quaternion import HALF_TURN_SLACK
from .grid import APART
from .problem import STILL
from .samples import Samples

STRIDE = np.cos(np.radians(150) / 2)  # the dot product of quaternions that are the longest step apart
LOOK_AHEAD = 64  # samples, at first, so that a long spin is not searched to its end from every key


def _first_below(path: Array, start: int, cosine: float) -> int | None:
    """The first sample that has turned so far from `start`."""
    window = LOOK_AHEAD
    while True:
        below = np.flatnonzero(path[start : start + window] @ path[start] < cosine)
        if len(below):
            return start + int(below[0])
        if start + window >= len(path):
            return None
        window *= 4


def _carrying_samples(samples: Samples) -> Array:
    """The samples to key so that the short way from each key to the next is the way that the motion goes."""
    grid, values, kind = samples.grid, samples.values, samples.kind
    keys, wanted = grid.kept, np.array([request.policy.short_arcs for request in samples.requests])
    if not wanted.any():
        return keys[:0]
    spread = np.maximum.reduceat(values, keys, axis=1) - np.minimum.reduceat(values, keys, axis=1)
    spread = spread[:, :-1] + np.abs(values[:, keys[1:]] - values[:, keys[1:] - 1])
    # Half a turn moves a quaternion's channels by over 1 in all, and angles by over 2.
    suspects = (spread.sum(axis=0) > (1 if kind is QUATERNION else 2)) & (np.diff(keys) > 1)
    # One angle that turns alone spells out its own way round.
    suspects &= wanted[grid.run_of(keys[:-1])] & (np.count_nonzero(spread > STILL, axis=0) > 1)
    carrying = []
    for first, last in zip(keys[:-1][suspects], keys[1:][suspects], strict=True):
        path, frames, here = kind.poses(stack(values[:, first : last + 1])), grid.frames[first : last + 1], 0
        while (lost := _first_below(path, here, -HALF_TURN_SLACK)) is not None:
            reach = max((_first_below(path[: lost + 1], here, STRIDE) or lost) - 1, here + 1)
            whole, before = np.flatnonzero(frames[here + 1 : reach + 1] % 1 == 0), frames[here]
            here = here + 1 + int(whole[-1]) if len(whole) else reach
            if min(frames[here] - before, frames[-1] - frames[here]) > APART:
                carrying.append(first + here)
    return np.array(carrying, dtype=np.intp)


def with_kept_keys(samples: Samples) -> tuple[Samples, Curve]:
    """The kept keys of a batch as one list, with Breakdowns where short arcs need them, and samples that match."""
    keys, carrying = joined([request.kept for request in samples.requests]), _carrying_samples(samples)
    if not len(carrying):
        return samples, keys
    at = np.union1d(samples.grid.kept, carrying)
    keys = keys.keys_at(samples.grid.kept.searchsorted(at, side="right") - 1)
    keys.types[at.searchsorted(carrying)] = BREAKDOWN
    return replace(samples, grid=replace(samples.grid, kept=at)), replace(keys, frames=samples.grid.frames[at])
