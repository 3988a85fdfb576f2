"""What curves do beyond their keys: Cycles and extrapolation, carried from old curves to new."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..curves.curve import Curve, Cycles
from ..curves.editing import with_outer_slopes
from ..curves.track import Track
from ..fitting.splines import Fit
from ..rotation.quaternion import IDENTITY, angle_between, quaternion_product


def cycles_of(track: Track) -> Cycles | None:
    return next((curve.cycles for curve in track.moving or track.keyed), None)


def drifts(track: Track) -> bool:
    """Whether channel values keep growing beyond the keys, in a way that belongs to the rotation mode."""
    return any(
        any(curve.outer_slopes)
        or (curve.cycles and "REPEAT_OFFSET" in (curve.cycles.mode_before, curve.cycles.mode_after))
        for curve in track.moving
    )


def cycles_as_one(track: Track) -> bool:
    """Whether the channels repeat together, over all of the track's keys, or not at all."""
    if not any(curve.cycles for curve in track.moving):
        return True
    whole = (cycles_of(track), track.frames[0], track.frames[-1])
    return all((curve.cycles, curve.frames[0], curve.frames[-1]) == whole for curve in track.moving)


def _continuing(
    curves: Sequence[Curve | None], track: Track, cycles: Cycles | None, slopes: Array
) -> tuple[Curve | None, ...]:
    extrapolates = any(curve.extrapolates for curve in track.keyed)
    if not (cycles or extrapolates):
        return tuple(curves)
    return tuple(
        None if curve is None else replace(with_outer_slopes(curve, *slope) if extrapolates else curve, cycles=cycles)
        for curve, slope in zip(curves, slopes.T.tolist(), strict=True)
    )


def with_curves_of(fit: Fit, new: Track) -> Fit:
    """The fit with the new track's curves. Where they go on beyond their keys, that is checked too."""
    if not any(curve.cycles or curve.extrapolates for curve in new.keyed):
        return replace(fit, curves=new.curves)
    first, last = new.frames[[0, -1]]
    beyond = (np.array([first, last]) + np.array([-0.37, 0.37]) * (last - first + 1)).astype(np.float32).astype(float)
    frames, expected = (np.append(fit.check_frames, beyond), np.vstack([fit.expected, new.poses_at(beyond)]))
    return replace(fit, curves=new.curves, check_frames=frames, expected=expected)


def in_same_mode(track: Track, fit: Fit) -> Fit:
    """New curves for the track's own channels, going on as the old ones did. Unkeyed ones stay so if they can."""
    slopes = np.array([curve.outer_slopes if curve else (0, 0) for curve in track.curves], dtype=float).T
    if slopes.any():
        ends = track.with_curves(fit.curves).key_values[[0, -1]]
        slopes *= track.kind.rescaling_towards(track.key_values[[0, -1]], ends)[0]
    curves = [
        None if old is None and new and new.is_still and abs(new.values[0] - static) < 1e-7 else new
        for old, new, static in zip(track.curves, fit.curves, track.static, strict=True)
    ]
    return with_curves_of(fit, track.with_curves(_continuing(curves, track, cycles_of(track), slopes)))


def _candidates(track: Track, new: Track, delta: Array) -> Iterator[Track]:
    ends, cycles = track.frames[[0, -1]], cycles_of(track)
    slopes = np.zeros((2, len(new.curves)))
    if any(any(curve.outer_slopes) for curve in track.moving):
        step, end_values = np.array([[-0.01], [0.01]]), new.values_at(ends)
        poses = [quaternion_product(delta, track.poses_at(ends + reach * step[:, 0])) for reach in (1, 2)]
        near = new.kind.values_near(poses[0], end_values)
        slopes = ((new.kind.values_near(poses[1], near) - near) / step).round(9)
    yield new.with_curves(_continuing(new.curves, track, cycles, slopes))
    if cycles:
        # An offset of whole turns is no offset at all to a quaternion.
        before, after = (mode.removesuffix("_OFFSET") for mode in (cycles.mode_before, cycles.mode_after))
        yield new.with_curves(
            _continuing(new.curves, track, replace(cycles, mode_before=before, mode_after=after), slopes)
        )


def in_other_mode(track: Track, new: Track, tolerance: float, delta: Array | None) -> Track | None:
    """The new track going on beyond its keys as the old one does, or None if no setting makes it."""
    turn = IDENTITY if delta is None else delta
    if not drifts(track):
        return next(_candidates(track, new, turn))
    first, last = track.frames[[0, -1]]
    reach = np.concatenate([np.linspace(0.013, 2.96, 96) * max(last - first, 8), np.geomspace(10.3, 2000.3, 32)])
    frames = np.concatenate([first - reach, last + reach])
    played = quaternion_product(turn, track.poses_at(frames))
    for candidate in _candidates(track, new, turn):
        if angle_between(candidate.poses_at(frames), played).max() <= tolerance:
            return candidate
    return None
