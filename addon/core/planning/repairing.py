"""A track without some of its faults, and with its poses where they were."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ..arrays import Array, Span
from ..channels.kind import Rotation
from ..curves.gaps import Gaps
from ..curves.track import Track
from ..diagnosis.captures import without_pops
from ..diagnosis.faults import Fault
from ..diagnosis.jumps import find_jumps
from ..diagnosis.mending import mended, without_swings
from ..errors import RotationError
from ..measuring.goal import Goal, within
from ..measuring.nodes import GOLDEN
from ..measuring.survey import ANCHORS, Reading
from ..measuring.wanted import Wanted
from .holding import ACCEPTED, Measured
from .tracing import gaps_around

POSE_TOLERANCE = float(np.radians(0.002))
FLOAT32_STEP = 2.4e-7  # per unit of value: what rounding two keys can add to that, on angles of many turns
MOVING_POSES = ("BAD_VALUE", "OPEN_LOOP", "POP")
_SPREAD = np.arange(1, ANCHORS[1] + 1) * GOLDEN % 1  # shares of the keys, for Blender to confirm


def _bridged(track: Track, faults: Sequence[Fault], values_matter: bool) -> Track:
    """A pop may have hidden a wrap or a change of solution, which shows once it is gone."""
    if not (pops := [fault for fault in faults if fault.kind == "POP"]):
        return track
    track, ends = without_pops(track, pops, values_matter), {fault.end for fault in pops}
    hidden = find_jumps(track) if isinstance(track.kind, Rotation) else []
    return mended(track, [fault for fault in hidden if fault.safe and fault.end in ends])


def _shared_frames(track: Track) -> Array:
    """The motion between poses changes on purpose, so only the frames that all moving channels key are judged."""
    return reduce(np.intersect1d, [curve.frames for curve in track.moving if not track.spans(curve)], track.frames)


def _measured(written: Track, goal: Goal, frames: Array, wanted: Array, errors: Array) -> Measured:
    """From the values that are wanted on these frames, and the errors there."""
    rows = np.append(worst := errors.argmax(), (_SPREAD * len(frames)).astype(np.intp))
    is_asked = ~within(goal.free, frames[rows])
    poses = Wanted(written.kind.poses(wanted[rows]), is_asked, is_asked)
    reading = Reading(float(errors[worst]), float(frames[worst]), np.zeros(0), frames[rows], poses)
    largest = max((float(np.abs(curve.values).max()) for curve in written.keyed), default=0.0)
    return Measured(written, goal, (), reading, POSE_TOLERANCE + FLOAT32_STEP * largest)


def _gaps_of_jumps(track: Track, faults: Sequence[Fault]) -> Array | None:
    """Where they are all that changes: between straight keys, a symmetry of both ends keeps the path."""
    is_plain = all(curve.is_straight and track.spans(curve) for curve in track.moving) and not track.goes_on
    if is_plain and all(fault.symmetry is not None and np.isfinite(fault.end) for fault in faults):
        return np.array(sorted({(fault.frame, fault.end) for fault in faults}))
    return None


def repair_of(track: Track, faults: Sequence[Fault], seen: Span = (0, 0), values_matter: bool = False) -> Measured:
    bare = track.unmodified()
    written = _bridged(without_swings(mended(bare, faults), faults), faults, values_matter)
    if any(fault.kind in MOVING_POSES for fault in faults) or not len(poses := _shared_frames(bare)):
        return on_its_keys(written, seen)
    old, new = Gaps(bare, poses).values, Gaps(written, poses).values
    errors, rows = np.zeros(len(poses)), np.flatnonzero((old != new).any(axis=1))
    errors[rows] = bare.kind.apart(bare.kind.poses(old[rows]), bare.kind.poses(new[rows]))
    errors[bare.kind.without_pose(new)[0]] = np.pi
    free = _gaps_of_jumps(bare, faults)
    goal = Goal(bare, seen, endless=False, free=gaps_around(poses) if free is None else free)
    result = _measured(written, goal, poses, old, errors)
    if not result.reading.error <= ACCEPTED * result.tolerance:
        raise RotationError(f"the mend would move the pose on frame {result.reading.frame:g}. Key that pose again")
    return result


def on_its_keys(written: Track, seen: Span = (0, 0)) -> Measured:
    """For new poses, which Blender has only to play."""
    sound = written
    if not (all(curve is None or len(curve) for curve in written.curves) and np.isfinite(written.static).all()):
        # Deleting bad keys can leave a curve empty.
        sound = Track(written.kind, tuple(curve or None for curve in written.curves), np.nan_to_num(written.static))
    goal = Goal(sound, seen, endless=False, free=gaps_around(poses := _shared_frames(sound)))
    poses = poses if len(poses) else np.zeros(1)  # a reading needs a frame, though nothing is asked there
    return _measured(written, goal, poses, Gaps(sound, poses).values, np.zeros(len(poses)))


def modifiers_notice(track: Track, faults: Sequence[Fault]) -> bool:
    """Whether the safe mends would move a keyed pose once the track's modifiers have worked on the new values."""
    if not track.is_modified:
        return False
    sound = mended(track.unmodified(), [fault for fault in faults if fault.safe]).under_modifiers_of(track)
    return bool(track.kind.apart(sound.poses_at(track.frames), track.poses_at(track.frames)).max() > POSE_TOLERANCE)
