"""Segments that go the long way because of how their second key is written."""

import numpy as np

from ..arrays import TURN, Array
from ..channels import QUATERNION, Channels
from ..curves.curve import MERGE_DISTANCE
from ..curves.track import Track
from ..rotation.quaternion import angle_between
from .decision import decided
from .faults import VISIBLE, Fault, travel, within_segments

CURVING = 0.1  # of its arc: what a path may add to it without being a detour
_SHARES = np.linspace(0, 1, 24)[:, None]  # never halfway, where a flipped axis is zero
# By whether the mend is safe: the kind of fault, and its remedy.
_FLIP = ("LONG_WAY", "May be meant; repair to go short"), ("SIGN_FLIP", "Negate the keys")
_SOLUTION = ("SOLUTION_JUMP", "May be meant; repair to go short"), ("SOLUTION_JUMP", "Use the nearer solution")
_WRAP = ("LONG_WAY", "May be a spin; repair to go short"), ("WRAP", "Remove the whole turn")


def detours(start: Array, end: Array, mended: Array, mode: Channels) -> Array:
    """How much further the straight path to `end` turns than the one to `mended`."""
    paths = (start[..., None, :] + _SHARES * (stop - start)[..., None, :] for stop in (end, mended))
    keyed, short = (travel(mode.poses(path)) for path in paths)
    return keyed - short


def _plays_straight(track: Track, rows: Array) -> Array:
    """Handles can take the angles round a singularity while the pose goes straight on."""
    played = track.poses_at(within_segments(track.frames, rows, _SHARES.T).ravel()).reshape(len(rows), -1, 4)
    return (travel(played) <= (1 + CURVING) * angle_between(played[:, 0], played[:, -1]) + VISIBLE) & ~track.stepped[
        rows
    ]


def _jumps(track: Track) -> list[Fault]:
    kind, frames, values = track.kind, track.frames, track.key_values
    if len(frames) < 2 or not (found := decided(kind, frames, values)) or not len(rows := found.segments):
        return []
    start, end, reflects = values[rows], values[rows + 1], found.scale.min(axis=1) < 0
    if kind is QUATERNION:
        sizes = TURN - 2 * angle_between(start, end)
    else:
        sizes = detours(start, end, end * found.scale + found.shift, kind)
        # Where two poses are far apart, another solution that is hardly shorter is just another way round.
        sizes *= ~reflects | (sizes > CURVING * angle_between(kind.poses(start), kind.poses(end)))
        if reflects.any() and not all(curve.is_straight for curve in track.moving):
            sizes[reflects] *= ~_plays_straight(track, rows[reflects])
    sizes *= frames[rows + 1] - frames[rows] > MERGE_DISTANCE  # a cut has no path
    faults = []
    for i in np.flatnonzero(sizes > VISIBLE).tolist():
        is_safe, (first, last) = bool(found.is_clear[i]), frames[rows[i] : rows[i] + 2].tolist()
        name, remedy = (_FLIP if kind is QUATERNION else _SOLUTION if reflects[i] else _WRAP)[is_safe]
        symmetry = found.scale[i], found.shift[i]
        faults.append(Fault(name, first, float(sizes[i]), remedy, is_safe, end=last, symmetry=symmetry))
    return faults


def _is_wrap(fault: Fault) -> bool:
    return fault.symmetry is not None and bool((fault.symmetry[0] > 0).all())


def find_jumps(track: Track) -> list[Fault]:
    """In order of frame, for a track whose keys are all usable. Steps are read as they will be once splined."""
    if not track.moving:
        return []
    faults = _jumps(track)
    if not track.kind.angle_count or all(map(track.spans, track.moving)):
        return faults
    # An angle with keys of its own wraps between those.
    faults = reflections = [fault for fault in faults if not _is_wrap(fault)]
    for curve in track.curves[: track.kind.angle_count]:
        if curve and np.abs(np.diff(curve.values)).max(initial=0) > np.pi:
            alone = Track(track.kind, tuple(own if own is curve else None for own in track.curves), track.key_values[0])
            wraps = (own for own in _jumps(alone) if _is_wrap(own))
            faults = faults + [w for w in wraps if not any(r.frame < w.end and w.frame < r.end for r in reflections)]
    return sorted(faults, key=lambda fault: fault.end)
