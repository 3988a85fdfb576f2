"""Segments that go the long way because of how their second key is written."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ..arrays import TURN, Array, offsets_of, run_of
from ..batches import in_batches
from ..channels import QUATERNION, Channels
from ..curves.curve import BEZIER, MERGE_DISTANCE
from ..curves.gaps import rows_on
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


def _in_batch(tracks: Sequence[Track]) -> list[list[Fault]]:
    kind, bounds = tracks[0].kind, offsets_of([len(track.frames) for track in tracks])
    frames, values = np.concatenate([own.frames for own in tracks]), np.concatenate([own.key_values for own in tracks])
    faults: list[list[Fault]] = [[] for _ in tracks]
    if len(frames) < 2 or not (found := decided(kind, frames, values, bounds)) or not len(rows := found.segments):
        return faults
    start, end, reflects, owners = values[rows], values[rows + 1], found.scale.min(axis=1) < 0, run_of(bounds, rows)
    if kind is QUATERNION:
        sizes = TURN - 2 * angle_between(start, end)
    else:
        sizes = detours(start, end, end * found.scale + found.shift, kind)
        # Where two poses are far apart, another solution that is hardly shorter is just another way round.
        sizes *= ~reflects | (sizes > CURVING * angle_between(kind.poses(start), kind.poses(end)))
        for number in set(owners[reflects].tolist()):
            if not all(curve.is_straight for curve in tracks[number].moving):
                own = reflects & (owners == number)
                sizes[own] *= ~_plays_straight(tracks[number], rows[own] - bounds[number])
    sizes *= frames[rows + 1] - frames[rows] > MERGE_DISTANCE  # a cut has no path
    for i in np.flatnonzero(sizes > VISIBLE).tolist():
        is_safe, (first, last) = bool(found.is_clear[i]), frames[rows[i] : rows[i] + 2].tolist()
        name, remedy = (_FLIP if kind is QUATERNION else _SOLUTION if reflects[i] else _WRAP)[is_safe]
        symmetry = found.scale[i], found.shift[i]
        faults[owners[i]].append(Fault(name, first, float(sizes[i]), remedy, is_safe, end=last, symmetry=symmetry))
    return faults


def _is_wrap(fault: Fault) -> bool:
    return fault.symmetry is not None and bool((fault.symmetry[0] > 0).all())


def _angles_alone(track: Track) -> list[Track]:
    """Of a track whose channels have keys of their own, a track for each angle that may wrap between those."""
    return [
        Track(track.kind, tuple(own if own is curve else None for own in track.curves), track.key_values[0])
        for curve in track.curves[: track.kind.angle_count]
        if curve and np.abs(np.diff(curve.values)).max(initial=0) > np.pi
    ]


def _if_mendable(track: Track, fault: Fault) -> Fault:
    """A change of sign or solution needs a key of every channel at both ends, and an eased segment cannot take one."""
    for curve in () if track.is_aligned or _is_wrap(fault) else track.moving:
        ends = np.array([fault.frame, fault.end])
        after = curve.frames.searchsorted(ends[rows_on(curve.frames, ends) < 0])
        if (curve.interpolation[after[(after > 0) & (after < len(curve))] - 1] > BEZIER).any():
            return replace(fault, remedy="Key all its channels on both frames, then Repair", safe=False, mendable=False)
    return fault


def jumps_in(tracks: Sequence[Track]) -> list[list[Fault]]:
    """In order of frame, for tracks whose keys are all usable. Steps are read as they will be once splined."""
    moving = [track for track in tracks if track.moving]
    ragged = {t: _angles_alone(t) for t in moving if t.kind.angle_count and not all(map(t.spans, t.moving))}
    every = [*moving, *chain(*ragged.values())]
    found = dict(zip(every, in_batches(every, lambda t: t.kind, lambda t: len(t.frames), _in_batch), strict=True))
    for track, angles in ragged.items():
        reflections = [fault for fault in found[track] if not _is_wrap(fault)]
        wraps = [fault for alone in angles for fault in found[alone] if _is_wrap(fault)]
        wraps = [w for w in wraps if not any(r.frame < w.end and w.frame < r.end for r in reflections)]
        found[track] = sorted(reflections + wraps, key=lambda fault: fault.end)
    return [[_if_mendable(track, fault) for fault in found.get(track, ())] for track in tracks]


def find_jumps(track: Track) -> list[Fault]:
    return jumps_in([track])[0]
