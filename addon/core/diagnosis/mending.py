"""Mends for the faults of one track."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..arrays import Array
from ..curves.curve import GENERATED, MERGE_DISTANCE, Curve, plain_curve
from ..curves.differences import same_values
from ..curves.editing import chained, rescaled, with_even_slopes, with_key_at
from ..curves.track import Track
from ..measuring.goal import within
from ..rotation.vector import length
from .faults import SHARES, Fault, travel, within_segments

SWING = np.radians(30)  # beyond the straight path, in one segment


def _least_change(scale: Array, shift: Array, keys_per_run: Array) -> tuple[Array, Array]:
    """The same mend, turned as a whole so that as many keys as possible keep their values."""
    names, keys = list(map(tuple, np.hstack([scale, np.rint(shift / np.pi)]).tolist())), Counter[tuple[float, ...]]()
    for name, count in zip(names, keys_per_run.tolist(), strict=True):
        keys[name] += count
    kept = names.index(keys.most_common(1)[0][0])
    return scale * scale[kept], (shift - shift[kept]) * scale[kept]


def _rewritten(track: Track, jumps: Sequence[Fault]) -> Track:
    """Every key after each jump, changed by that jump's symmetry."""
    jumps = sorted(jumps, key=lambda jump: jump.end)
    ends = np.array([jump.end for jump in jumps]) - MERGE_DISTANCE
    steps = np.array([jump.symmetry for jump in jumps])
    scale, shift = chained(steps[:, 0], steps[:, 1])
    if np.isfinite(ends).all():
        scale, shift = _least_change(scale, shift, np.bincount(ends.searchsorted(track.frames), minlength=len(scale)))
    curves: list[Curve | None] = []
    for channel, (old, static) in enumerate(zip(track.curves, track.static, strict=True)):
        held = old is None or old.is_still
        value = old.values[0] if old else static
        changes = np.abs(value * scale[:, channel] + shift[:, channel] - value) > 1e-9
        if not changes.any() if held else (scale[:, channel] == 1).all() and not shift[:, channel].any():
            curves.append(old)
            continue
        curve = old or plain_curve(track.frames[:1], np.array([static]), types=GENERATED)
        if not track.spans(curve):
            # A change of sign or solution moves the pose unless every channel makes it between the same keys.
            for jump, step in zip(jumps, steps, strict=True):
                for frame in (jump.frame, jump.end) if (step[0] < 0).any() and np.isfinite(jump.end) else ():
                    curve = with_key_at(curve, frame)
        run = ends.searchsorted(curve.frames)
        curves.append(rescaled(curve, scale[run, channel], shift[run, channel]))
    return track.with_curves(curves)


def without_swings(track: Track, faults: Sequence[Fault]) -> Track:
    """Handles that were worked out across a jump still swing wide once it is mended."""
    jumps = [(own.frame, own.end) for own in faults if own.symmetry is not None and np.isfinite(own.end)]
    if not jumps or all(curve.is_straight for curve in track.moving):
        return track
    ends = np.flatnonzero(np.isin(track.frames, jumps))
    # A swing beside the jump alone is the animator's.
    rows = np.flatnonzero(within(np.array(sorted(set(jumps))), (track.frames[1:] + track.frames[:-1]) / 2))
    played = track.values_at(within_segments(track.frames, rows).ravel()).reshape(len(rows), len(SHARES), -1)
    lines = played[:, :1] + SHARES[:, None] * (played[:, -1:] - played[:, :1])
    swings = rows[travel(track.kind.poses(played)) > travel(track.kind.poses(lines)) + SWING]
    if not len(frames := track.frames[np.intersect1d(ends, [swings, swings + 1])]):
        return track
    return track.with_curves(
        [curve and with_even_slopes(curve, np.isin(curve.frames, frames)) for curve in track.curves]
    )


def _closed(track: Track) -> Track:
    kind, (first, last) = track.kind, track.key_values[[0, -1]]
    first = np.array([curve.values[0] if curve else value for curve, value in zip(track.curves, first, strict=True)])
    scale, shift = kind.symmetry_towards(first, last)
    target, is_still = first * scale + shift, [curve not in track.moving for curve in track.curves]
    # Another sign or solution would have to change the channels that stand still too.
    if not same_values(target, first)[is_still].all():
        target = first + kind.turns_towards(first, last)
    return track.with_curves(
        [
            rescaled(curve, 1.0, (np.arange(len(curve)) == len(curve) - 1) * (value - curve.values[-1]))
            if curve and not curve.is_still
            else curve
            for curve, value in zip(track.curves, target, strict=True)
        ]
    )


def _without(curve: Curve, frames: list[float]) -> Curve:
    usable = np.isfinite(curve.frames) & ~np.isin(curve.frames, frames)
    return curve.keys_at(usable)


def mended(track: Track, faults: Sequence[Fault]) -> Track:
    """The track without these faults. Channels that need no change keep their curve objects."""
    kinds = {fault.kind for fault in faults}
    if "BAD_VALUE" in kinds:
        return track.with_curves(
            [_without(curve, [fault.frame for fault in faults]) if curve else None for curve in track.curves]
        )
    if jumps := [fault for fault in faults if fault.symmetry is not None and fault.kind != "NLA_SEAM"]:
        track = _rewritten(track, jumps)
    if seams := [fault for fault in faults if fault.kind == "NLA_SEAM"]:
        track = _rewritten(track, seams[:1])
    if "UNNORMALISED" in kinds:
        scale = 1 / length(track.key_values)
        track = track.with_curves([rescaled(curve, scale, 0.0) if curve else None for curve in track.curves])
    return _closed(track) if "OPEN_LOOP" in kinds else track
