"""What curves do beyond their keys: Cycles and extrapolation, carried from old curves to new."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..curves.curve import Cycles
from ..curves.editing import with_outer_slopes
from ..curves.track import Track
from ..measuring.goal import Goal

PROBE = 0.01  # frames beyond an end key, over which its slope is read
SLOPE_DIGITS = 9  # more are rounding, which would set a still channel drifting


def _going_on(new: Track, cycles: Cycles | None, extrapolates: list[bool], slopes: Array) -> Track:
    if not (cycles or any(extrapolates)):
        return new
    return new.with_curves(
        [
            curve and replace(with_outer_slopes(curve, *slope) if goes else curve, cycles=cycles)
            for curve, goes, slope in zip(new.curves, extrapolates, slopes.T.tolist(), strict=True)
        ]
    )


def in_same_mode(old: Track, new: Track, sides: tuple[bool, bool] = (True, True)) -> Track:
    """New curves going on as the old ones did, on these sides. Unkeyed channels stay so if they can."""
    slopes = np.array([curve.outer_slopes if curve else (0, 0) for curve in old.curves], dtype=float).T
    if slopes.any():
        ends = new.frames[[0, -1]]
        slopes *= old.kind.rescaling_towards(old.values_at(ends), new.values_at(ends))[0] * np.array(sides)[:, None]
    if any(curve is None for curve in old.curves):
        new = new.with_curves(
            [
                None if before is None and curve and curve.is_still and abs(curve.values[0] - static) < 1e-7 else curve
                for before, curve, static in zip(old.curves, new.curves, old.static, strict=True)
            ]
        )
    return _going_on(new, old.cycles, [bool(curve and curve.extrapolates) for curve in old.curves], slopes)


def in_other_mode(goal: Goal, new: Track) -> Iterator[Track]:
    """The new track with each setting that might make it go on beyond its keys as the old one does."""
    old, slopes = goal.before, np.zeros((2, new.kind.width))
    if any(any(curve.outer_slopes) for curve in old.moving):
        ends, step = old.frames[[0, -1]], np.array([-PROBE, PROBE])
        near, far = (goal.turned(old.poses_at(ends + reach * step)) for reach in (1, 2))
        near = new.kind.values_near(near, new.values_at(ends))
        slopes = ((new.kind.values_near(far, near) - near) / step[:, None]).round(SLOPE_DIGITS)
    extrapolates = [any(curve.extrapolates for curve in old.keyed)] * new.kind.width
    yield _going_on(new, cycles := old.cycles, extrapolates, slopes)
    if cycles and cycles.has_offset:
        # An offset of whole turns is no offset at all to a quaternion.
        before, after = (mode.removesuffix("_OFFSET") for mode in (cycles.mode_before, cycles.mode_after))
        yield _going_on(new, replace(cycles, mode_before=before, mode_after=after), extrapolates, slopes)
