"""Written curves, checked against what Blender's own evaluation makes of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..blender.reading import channels_at, other_modifiers
from ..core.arrays import Array, argmax_of_runs, offsets_of, stack
from ..core.channels import Channels
from ..core.report import Edit, Place
from ..core.rotation.quaternion import angle_between
from .plans import Promise

BATCH = 100_000  # frames compared at once


@dataclass(frozen=True, eq=False)
class Written:
    place: Place
    fcurves: dict[int, Any]
    promise: Promise


Probe = tuple[Written, Array, Array]  # frames, and the poses expected on them


def _keys_alone(written: Written, frames: Array) -> list[Array]:
    """Modifiers that stay on top of the keys are no part of the promise."""
    modifiers = [
        modifier for fcurve in written.fcurves.values() if fcurve.modifiers for modifier in other_modifiers(fcurve)
    ]
    try:
        for modifier in modifiers:
            modifier.mute = True
        return channels_at(written.fcurves, written.promise.static, frames)
    finally:
        for modifier in modifiers:
            modifier.mute = False


def _worst(probes: Sequence[Probe]) -> dict[Written, tuple[float, float]]:
    """The worst error of each, in degrees, and its frame."""
    batches: dict[tuple[Channels, int], list[Probe]] = {}
    total = 0
    for probe in probes:
        if len(probe[1]):
            total += len(probe[1])
            batches.setdefault((probe[0].promise.mode, total // BATCH), []).append(probe)
    found: dict[Written, tuple[float, float]] = {}
    for (mode, _), batch in batches.items():
        members, frames, expected = zip(*batch, strict=True)
        values = stack(np.concatenate([_keys_alone(written, at) for written, at, _ in batch], axis=1))
        poses = mode.poses(values)
        errors = np.where(poses.any(axis=1), angle_between(poses, np.concatenate(expected)), np.pi)
        worst = argmax_of_runs(np.nan_to_num(errors, nan=np.pi, copy=False), offsets_of([len(at) for at in frames]))
        found |= dict(
            zip(
                members,
                zip(np.degrees(errors[worst]).tolist(), np.concatenate(frames)[worst].tolist(), strict=True),
                strict=True,
            )
        )
    return found


def measured(results: Sequence[Written]) -> list[tuple[Edit, bool]]:
    """The report's line for each, and whether it holds its tolerance."""
    errors = _worst([(written, written.promise.fit.check_frames, written.promise.fit.expected) for written in results])
    between = _worst(
        [(written, *written.promise.fit.unsampled) for written in results if written.promise.fit.unsampled]
    )
    edits = []
    for written in results:
        promise, (error, frame) = written.promise, errors.get(written, (0.0, 0.0))
        keys = sum(len(fcurve.keyframe_points) for fcurve in written.fcurves.values())
        edit = Edit(
            written.place,
            promise.mode.name,
            promise.keys_before,
            keys,
            error,
            round(frame, 3),
            between.get(written, (0.0,))[0],
        )
        edits.append((edit, error <= math.degrees(promise.tolerance)))
    return edits
