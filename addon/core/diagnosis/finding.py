"""All the faults that one track shows by itself."""

from collections.abc import Sequence

import numpy as np

from ..channels import QUATERNION, Euler
from ..channels.kind import Rotation
from ..curves.curve import SAMPLE_SPACING, is_added
from ..curves.soundness import unusable_keys
from ..curves.track import Track
from ..filters.runs import Setting, Subject
from ..rotation.quaternion import angle_between
from ..rotation.vector import length
from .captures import sample_faults
from .decision import HALF_TURN
from .faults import SHARES, VISIBLE, Fault, travel, within_segments
from .jumps import jumps_in
from .mending import mended

NEAR_LOCK = np.radians(25)
DETOUR, DETOUR_SHARE = np.radians(2), 0.15  # a pass distorts when it travels this much further than the arc
NORMAL_LENGTHS = (2 / 3, 3 / 2)


def _gimbal_detours(track: Track, order: Euler) -> list[Fault]:
    values = track.key_values
    changes = np.sort(np.abs(np.diff(values.T)), axis=0)
    # Beside an added key, the path is one that a job was asked for.
    is_keyed = ~(is_added(track.types[:-1]) | is_added(track.types[1:]) | track.stepped)
    rows = np.flatnonzero((changes[1] > 0.05) & (changes[2] > 0.2) & (changes[2] <= HALF_TURN) & is_keyed)
    if not len(rows):
        return []
    played = track.values_at(within_segments(track.frames, rows).ravel()).reshape(len(rows), -1, 3)
    poses = track.kind.poses(played)
    arcs = angle_between(poses[:, 0], poses[:, -1])
    # The straight path between the keys has to stray too, or it is only the handles that overshoot.
    straight = values[rows, None] + SHARES[:, None] * (values[rows + 1] - values[rows])[:, None]
    extra = np.minimum(travel(poses), 1.5 * travel(track.kind.poses(straight)) - arcs / 2) - arcs
    distorted = (order.lock_distance(played).min(axis=1) < NEAR_LOCK) & (
        extra > np.maximum(DETOUR, DETOUR_SHARE * arcs)
    )
    rows, sizes = rows[distorted], (travel(poses) - arcs)[distorted]
    frames, faults = track.frames, []
    # Among samples, a whole pass is one fault.
    is_apart = (
        (np.diff(rows) > 1) | (np.diff(frames)[rows[1:]] > SAMPLE_SPACING) | (np.diff(frames[rows]) > SAMPLE_SPACING)
    )
    for run in np.split(np.arange(len(rows)), np.flatnonzero(is_apart) + 1) if len(rows) else ():
        first, last = frames[[rows[run[0]], rows[run[-1]] + 1]].tolist()
        faults.append(Fault("GIMBAL", first, float(sizes[run].max()), "Repair to straighten it", end=last))
    return faults


def _unnormalised(track: Track) -> list[Fault]:
    lengths = length(track.key_values)
    odd = np.flatnonzero((lengths < NORMAL_LENGTHS[0]) | (lengths > NORMAL_LENGTHS[1]))
    # Between two keys of one channel, a short quaternion is the sign of a flip, not of a bad key.
    whole = [row for row in odd if all(np.isin(track.frames[row], curve.frames) for curve in track.moving)]
    if not whole:
        return []
    fault = Fault("UNNORMALISED", float(track.frames[whole[0]]), 0.0, "Normalise the keys")
    frames = within_segments(track.frames, np.arange(len(track.frames) - 1)).ravel()
    if len(whole) < len(odd) or not track.is_aligned or len(track.keyed) < 4:
        even = track.kind.poses(track.key_values)
        size = float(np.abs(np.log(lengths[whole])).max() * travel(even) / max(len(even), 1) / 4)
        return [Fault(fault.kind, fault.frame, size, "Key the pose again", mendable=False)]
    off = angle_between(track.poses_at(frames), mended(track, [fault]).poses_at(frames))
    return [Fault(fault.kind, fault.frame, float(off.max(initial=0)), fault.remedy, safe=True)]


def _open_loop(track: Track, repeated: bool) -> list[Fault]:
    cycling = [c for c in track.moving if c.cycles and "REPEAT" in (c.cycles.mode_before, c.cycles.mode_after)]
    looping = track.moving if repeated else cycling
    # A stepped loop jumps at its seam as it does at every key.
    if not looping or track.stepped[-1:].all():
        return []
    last = track.key_values[-1]
    first = np.array(
        [curve.values[0] if curve in looping else value for curve, value in zip(track.curves, last, strict=True)]
    )
    last = np.array(
        [curve.values[-1] if curve in looping else value for curve, value in zip(track.curves, last, strict=True)]
    )
    gap = float(angle_between(*track.kind.poses(np.array([first, last]))))
    aligned = all(curve.frames[-1] == track.frames[-1] and curve in looping for curve in track.moving)
    remedy = "Repair to end on the first pose" if aligned else "Key the first pose at the end"
    return [Fault("OPEN_LOOP", float(track.frames[-1]), gap, remedy, mendable=aligned)] if gap > VISIBLE else []


def _of_rotation(track: Track, setting: Setting, faults: list[Fault], sampled: list[Fault]) -> list[Fault]:
    """Given its jumps, and the faults of its samples."""
    safe = [fault for fault in faults if fault.safe]
    if track.kind == QUATERNION:
        faults = faults + _unnormalised(mended(track, safe))
    elif isinstance(track.kind, Euler) and len(track.moving) > 1:
        listed, sound = {fault.frame for fault in faults if not fault.safe}, mended(track, safe)
        faults = faults + [fault for fault in _gimbal_detours(sound, track.kind) if fault.frame not in listed]
    pops = [fault for fault in sampled if fault.kind == "POP"]
    # A detour into a pop or out of it is that pop's.
    faults = [f for f in faults if f.safe or not any(own.frame - SAMPLE_SPACING <= f.frame < own.end for own in pops)]
    return faults + sampled + _open_loop(track, setting.is_looped)


def _bad_values(track: Track) -> list[Fault]:
    frames, what = unusable_keys(track)
    return [Fault("BAD_VALUE", frame, np.pi, f"Holds {what}; repair to delete the key") for frame in frames.tolist()]


def faults_in(subjects: Sequence[Subject]) -> list[list[Fault]]:
    """Of a location, only its bad values and its pops."""
    found = {track: _bad_values(track) for track, _ in subjects}
    usable = [(track, setting) for track, setting in subjects if not found[track]]
    found |= zip((track for track, _ in usable), sample_faults(usable), strict=True)
    turning = {track: setting for track, setting in usable if isinstance(track.kind, Rotation) and len(track.frames)}
    for (track, setting), jumps in zip(turning.items(), jumps_in(list(turning)), strict=True):
        found[track] = _of_rotation(track, setting, jumps, found[track])
    return [found[track] for track, _ in subjects]
