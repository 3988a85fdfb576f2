"""Our measurement, confirmed by Blender's own evaluation of the old curves and the new.

The survey searches with the in-house evaluator. Here Blender plays its worst instant and a spread of others, so a
fault in that evaluator, or in writing, shows as an error too.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from ..blender.modifiers import without_modifiers
from ..blender.reading import channels_at
from ..core.arrays import Array, argmax_of_runs, offsets_of, stack
from ..core.batches import in_batches
from ..core.curves.track import Track
from ..core.measuring.wanted import Goals, Wanted
from .plans import Promise

VANISHING = 3e-4  # the direction that Blender plays of a quaternion or axis this short is mostly rounding
ROUNDING, MANY_TURNS = 5e-7, 100.0  # per radian: a few float32 steps; and the size from which they show in a report
Written = tuple[Promise, dict[int, Any], Wanted]


def _channels(promise: Promise, fcurves: dict[int, Any], track: Track, frames: Array) -> list[Array]:
    with without_modifiers(fcurves.values()) if promise.beneath_modifiers else nullcontext():
        return channels_at(fcurves, track.static, frames)


def _expected(promises: Sequence[Promise]) -> list[Wanted]:
    readings, kind = [promise.result.reading for promise in promises], promises[0].result.goal.before.kind
    wanted, runs = Wanted.joined([r.wanted for r in readings]), offsets_of([len(r.anchors) for r in readings])
    theirs = wanted.as_before & np.repeat([promise.fcurves is not None for promise in promises], np.diff(runs))
    frames, bounds = (
        np.concatenate([r.anchors for r in readings])[theirs],
        np.flatnonzero(theirs).searchsorted(runs).tolist(),
    )
    channels = [
        _channels(promise, promise.fcurves or {}, promise.result.goal.before, frames[start:end])
        for promise, start, end in zip(promises, bounds, bounds[1:], strict=False)
    ]
    values = stack(np.concatenate(channels, axis=1))
    poses = kind.poses(values)
    for promise, start, end in zip(promises, bounds, bounds[1:], strict=False):
        if promise.result.goal.turn is not None:
            poses[start:end] = promise.result.goal.turned(poses[start:end])
    wanted.poses[theirs], wanted.counts[theirs] = poses, ~kind.without_pose(values, VANISHING)[0]
    return [wanted[rows] for rows in map(slice, runs.tolist(), runs[1:].tolist())]


def expectations(promises: Sequence[Promise]) -> dict[Promise, Wanted]:
    """What each must play on its anchors: where the motion is to stay, what Blender plays now. Call before writing."""
    found = in_batches(promises, lambda promise: promise.result.goal.before.kind, lambda _: 1.0, _expected)
    return dict(zip(promises, found, strict=True))


def _worst(written: Sequence[Written]) -> list[tuple[float, float]]:
    results = [promise.result for promise, _, _ in written]
    channels = [_channels(p, fcurves, p.result.track, p.result.reading.anchors) for p, fcurves, _ in written]
    wanted = Wanted.joined([expected for _, _, expected in written])
    kind, values = results[0].track.kind, stack(np.concatenate(channels, axis=1))
    # Far into a drift, angles grow so large that float32 alone makes old and new curves differ.
    largest = np.abs(kind.angles(values)).max(axis=1, initial=0)
    errors = np.maximum(wanted.distances(kind, values) - ROUNDING * largest * (largest > MANY_TURNS), 0)
    frames, runs = (
        np.concatenate([r.reading.anchors for r in results]),
        offsets_of([len(r.reading.anchors) for r in results]),
    )
    tolerances = np.array([result.tolerance if result.bounded else np.inf for result in results])
    errors = Goals([result.goal for result in results]).beyond_leeway(frames, runs, errors, tolerances)
    worst = argmax_of_runs(errors, runs)
    return list(zip(errors[worst].tolist(), frames[worst].tolist(), strict=True))


def anchored(written: Sequence[Written]) -> list[tuple[float, float]]:
    """The worst error that Blender plays on each promise's anchors, and its frame."""
    return in_batches(written, lambda w: (w[0].result.goal.before.kind, w[0].result.track.kind), lambda _: 1.0, _worst)
