"""Channels that repeat at one period from different frames, as overlap leaves them, keyed over a single cycle."""

from dataclasses import replace

import numpy as np

from ..curves.curve import BEZIER, LINEAR, MERGE_DISTANCE, Curve, Cycles, uses_only
from ..curves.differences import same_values
from ..curves.editing import joined, rescaled, with_fixed_handles
from ..curves.track import Track
from .planner import Planner
from .splicing import cropped

REPEAT, WITH_OFFSET, MIRROR = (Cycles(mode, mode) for mode in ("REPEAT", "REPEAT_OFFSET", "MIRROR"))


def _there_and_back(curve: Curve) -> Curve:
    """A mirrored cycle as a plain one, if its segments can be reversed."""
    if curve.cycles != MIRROR or not uses_only(curve.interpolation[:-1], LINEAR, BEZIER):
        return curve
    there = with_fixed_handles(curve)
    back, turn = there.keys_at(slice(None, None, -1)), np.array([2 * float(curve.frames[-1]), 0])
    left, right = (turn + own * [-1, 1] for own in (back.right, back.left))
    left[0] = there.left[-1]
    back = replace(
        back, frames=turn[0] - back.frames, left=left, right=right, interpolation=np.roll(back.interpolation, -1)
    )
    return replace(joined([there.keys_at(slice(-1)), back]), cycles=REPEAT)


def _goes_round(curve: Curve) -> bool:
    """For ever, and with no jump at its seam."""
    return curve.cycles == WITH_OFFSET or (curve.cycles == REPEAT and bool(same_values(*curve.values[[0, -1]])))


def _twice(curve: Curve, frame: float) -> Curve:
    """Its repeat that holds this frame, and the next."""
    period, rise = (float(own[-1]) - float(own[0]) for own in (curve.frames, curve.values))

    def repeat(count: float) -> Curve:
        own, later = rescaled(with_fixed_handles(curve), 1.0, count * rise), np.array([count * period, 0])
        return replace(own, frames=own.frames + count * period, left=own.left + later, right=own.right + later)

    first = repeat(count := (frame + MERGE_DISTANCE - float(curve.frames[0])) // period)
    second = repeat(count + 1)
    second.left[0] = first.left[-1]
    return replace(joined([first.keys_at(slice(-1)), second]), cycles=None)


def on_one_period(track: Track, tolerance: float) -> Planner[Track | None]:
    """The same motion from channels that cycle as one, if there is such."""
    track = track.with_curves([curve and _there_and_back(curve) for curve in track.curves])
    ends = np.array([curve.frames[[0, -1]] for curve in track.moving], dtype=float)
    if track.is_modified or not all(map(_goes_round, track.moving)) or np.ptp(np.diff(ends)) > MERGE_DISTANCE / 100:
        return None
    first, last = ends[(ends[:, :1] == ends[:, 0]).sum(axis=1).argmax()].tolist()
    twice = track.with_curves([_twice(curve, first) if curve in track.moving else curve for curve in track.curves])
    once, cycles = (yield from cropped(twice, first, last, tolerance)), WITH_OFFSET if track.has_offset else REPEAT
    return once.with_curves([replace(curve, cycles=cycles) for curve in once.keyed])
