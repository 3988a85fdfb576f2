"""A track without some of its faults, and with its poses where they were."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ..channels.kind import Rotation
from ..curves.track import Track
from ..diagnosis.captures import without_pops
from ..diagnosis.faults import Fault
from ..diagnosis.jumps import find_jumps
from ..diagnosis.mending import mended
from ..errors import RotationError
from ..measuring.goal import Goal
from .holding import Draft, Measured, measured
from .planner import Planner
from .tracing import gaps_around

POSE_TOLERANCE = float(np.radians(0.002))
FLOAT32_STEP = 2.4e-7  # per unit of value: what rounding two keys can add to that, on angles of many turns
MOVING_POSES = ("BAD_VALUE", "OPEN_LOOP", "POP")


def _bridged(track: Track, faults: Sequence[Fault]) -> Track:
    """A pop may have hidden a wrap or a change of solution, which shows once it is gone."""
    if not (pops := [fault for fault in faults if fault.kind == "POP"]):
        return track
    track, ends = without_pops(track, pops), {fault.end for fault in pops}
    hidden = find_jumps(track) if isinstance(track.kind, Rotation) else []
    return mended(track, [fault for fault in hidden if fault.safe and fault.end in ends])


def repaired(track: Track, faults: Sequence[Fault]) -> Planner[Measured]:
    bare = track.unmodified()
    written = _bridged(mended(bare, faults), faults)
    return judged_on_keys(written, None if any(fault.kind in MOVING_POSES for fault in faults) else bare)


def judged_on_keys(written: Track, old: Track | None) -> Planner[Measured]:
    """The motion between poses changes on purpose, so only the frames that all moving channels key are judged.

    With no old track the poses change too, and Blender has only to play the new ones.
    """
    # Deleting bad keys can leave a curve empty.
    sound = Track(written.kind, tuple(curve or None for curve in written.curves), np.nan_to_num(written.static))
    before = old or sound
    poses = reduce(np.intersect1d, [curve.frames for curve in before.moving if not before.spans(curve)], before.frames)
    goal = Goal(before, (0, 0), endless=False, free=gaps_around(poses))
    tolerance = POSE_TOLERANCE + FLOAT32_STEP * float(np.abs(sound.key_values).max(initial=0))
    result = yield from measured(Draft(sound, goal), tolerance)
    if not result.holds:
        raise RotationError(f"the mend would move the pose on frame {result.reading.frame:g}. Key that pose again")
    return replace(result, track=written)


def modifiers_notice(track: Track, faults: Sequence[Fault]) -> bool:
    """Whether the safe mends would move a keyed pose once the track's modifiers have worked on the new values."""
    if not track.is_modified:
        return False
    sound = mended(track.unmodified(), [fault for fault in faults if fault.safe]).under_modifiers_of(track)
    return bool(track.kind.apart(sound.poses_at(track.frames), track.poses_at(track.frames)).max() > POSE_TOLERANCE)
