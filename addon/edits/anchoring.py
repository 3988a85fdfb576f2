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
from ..core.measuring.goal import distances, wanted
from .plans import Promise

VANISHING = 3e-4  # the direction that Blender plays of a quaternion or axis this short is mostly rounding
Expectation = tuple[Array, Array]  # the poses on a promise's anchors, and which of them count


def _channels(promise: Promise, fcurves: dict[int, Any], track: Track) -> list[Array]:
    with without_modifiers(fcurves.values()) if promise.beneath_modifiers else nullcontext():
        return channels_at(fcurves, track.static, promise.result.reading.anchors)


def _expected(promises: Sequence[Promise]) -> list[Expectation]:
    goals, anchors = [p.result.goal for p in promises], [p.result.reading.anchors for p in promises]
    kind, runs = goals[0].before.kind, offsets_of([len(at) for at in anchors]).tolist()
    values = stack(np.concatenate([_channels(p, p.fcurves or {}, p.result.goal.before) for p in promises], axis=1))
    played, sound = kind.poses(values), ~kind.without_pose(values, VANISHING)[0]
    expectations = []
    for promise, goal, at, start, end in zip(promises, goals, anchors, runs, runs[1:], strict=False):
        poses, counts = goal.turned(played[start:end]), sound[start:end]
        if (ours := goal.changes(at) | (promise.fcurves is None)).any():
            poses[ours], counts[ours] = wanted([goal], [at[ours]])
        expectations.append((poses, counts))
    return expectations


def expectations(promises: Sequence[Promise]) -> dict[Promise, Expectation]:
    """What each must play on its anchors: where the motion is to stay, what Blender plays now. Call before writing."""
    found = in_batches(promises, lambda promise: promise.result.goal.before.kind, lambda _: 1.0, _expected)
    return dict(zip(promises, found, strict=True))


Written = tuple[Promise, dict[int, Any], Expectation]


def _worst(written: Sequence[Written]) -> list[tuple[float, float]]:
    promises, kind = [promise for promise, _, _ in written], written[0][0].result.track.kind
    values = stack(np.concatenate([_channels(p, fcurves, p.result.track) for p, fcurves, _ in written], axis=1))
    poses, counts = (np.concatenate(column) for column in zip(*(expected for _, _, expected in written), strict=True))
    errors = distances(kind, values, poses) * counts
    frames, runs = (
        np.concatenate([p.result.reading.anchors for p in promises]),
        offsets_of([len(e[0]) for _, _, e in written]),
    )
    for promise, start, end in zip(promises, runs.tolist(), runs[1:].tolist(), strict=False):
        if promise.result.bounded and errors[start:end].max() > promise.result.tolerance:
            errors[start:end] = promise.result.goal.beyond_leeway(
                frames[start:end], errors[start:end], promise.result.tolerance
            )
    worst = argmax_of_runs(errors, runs)
    return list(zip(errors[worst].tolist(), frames[worst].tolist(), strict=True))


def anchored(written: Sequence[Written]) -> list[tuple[float, float]]:
    """The worst error that Blender plays on each promise's anchors, and its frame."""
    return in_batches(written, lambda item: item[0].result.track.kind, lambda _: 1.0, _worst)
