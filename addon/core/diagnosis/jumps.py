"""Segments that go the long way because of how their second key is written, and how to tell them from spins."""

from dataclasses import replace

import numpy as np

from ..arrays import TURN, Array
from ..channels import QUATERNION, Channels, Euler
from ..curves.curve import CONSTANT, SAMPLE_SPACING, Curve
from ..curves.track import Track
from ..rotation.axis_angle import rotation_vector_from_quaternion
from ..rotation.euler import wrap_angles
from ..rotation.quaternion import HALF_TURN_SLACK, angle_between, turn_between
from ..rotation.vector import dot, length, unit
from .faults import VISIBLE, Fault, travel
from .spins import FULL_TURN, keeps_pace, sampled_spins

HALF_TURN = np.pi + 1e-4
NEAR = np.radians(60.01)  # a step this close to a whole turn looks like a wrap
LARGE_STEP = 0.8  # no change of solution can shorten a step in which every channel moves less
CURVING = 0.1  # of its arc: what a path may add to it without being a detour
_SHARES = np.linspace(0, 1, 24)[:, None]  # never halfway, where a flipped axis is zero


def detours(start: Array, end: Array, mended: Array, mode: Channels) -> Array:
    """How much further the straight path to `end` turns than the one to `mended`."""
    paths = (start[..., None, :] + _SHARES * (stop - start)[..., None, :] for stop in (end, mended))
    keyed, short = (travel(mode.poses(path)) for path in paths)
    return keyed - short


def _continues_a_spin(frames: Array, quaternions: Array, i: int) -> bool:
    """Whether the long way from key i turns like a neighbouring segment, at much the same speed."""

    def velocity(j: int) -> Array:
        turn = rotation_vector_from_quaternion(turn_between(quaternions[j], quaternions[j + 1]))
        return (turn - TURN * unit(turn) * (j == i)) / (frames[j + 1] - frames[j])

    own = velocity(i)
    return any(length(velocity(j) - own) < 0.35 * length(own) for j in (i - 1, i + 1) if 0 <= j < len(frames) - 1)


def _sign_flips(track: Track) -> list[Fault]:
    frames, values = track.frames, unit(track.key_values)
    flipped = np.flatnonzero((dot(values[1:], values[:-1]) < -HALF_TURN_SLACK) & ~track.stepped)
    if len(flipped):
        flipped = flipped[~sampled_spins(track.kind, frames, values)[flipped]]
    faults = []
    for i, arc in zip(flipped, angle_between(values[flipped], values[flipped + 1]), strict=True):
        posed = frames[i + 1] - frames[i] > SAMPLE_SPACING
        meant = posed and (
            arc > np.radians(170) or (arc > np.radians(119) and _continues_a_spin(frames, values, int(i)))
        )
        kind, remedy = ("LONG_WAY", "May be meant; repair to go short") if meant else ("SIGN_FLIP", "Negate the keys")
        symmetry = (-np.ones(4), np.zeros(4))
        faults.append(Fault(kind, frames[i], TURN - 2 * arc, remedy, not meant, end=frames[i + 1], symmetry=symmetry))
    return faults


def _solution_jumps(track: Track) -> list[Fault]:
    """Jumps to the other Euler solution, or to the opposite axis of an axis-angle."""
    frames, values, mode = track.frames, track.key_values, track.kind
    rows = np.flatnonzero((np.abs(np.diff(values.T)).max(axis=0) > LARGE_STEP) & ~track.stepped)
    if len(rows):
        rows = rows[~sampled_spins(mode, frames, values)[rows]]
    start, end = values[rows], values[rows + 1]
    scale, shift = mode.symmetry_towards(end, start)
    mended, sampled = end * scale + shift, frames[rows + 1] - frames[rows] <= SAMPLE_SPACING
    if isinstance(mode, Euler):
        gain = np.abs(mended - start).sum(axis=1) / (np.abs(wrap_angles(end - start)).sum(axis=1) + 1e-12)
        clear, likely = gain < 0.49, gain < 0.75
        spins = (np.abs(end - start) >= FULL_TURN).any(axis=1)
    else:
        opposed = -dot(unit(start[:, 1:]), unit(end[:, 1:]))
        clear, likely = opposed > 0.5, opposed > 0.25
        spins = np.abs(mended[:, 0] - start[:, 0] - (-end[:, 0] - start[:, 0])) > 1.5 * TURN
    jumps = np.flatnonzero((scale < 0).any(axis=1) & (likely | sampled))
    faults, sizes = [], detours(start[jumps], end[jumps], mended[jumps], mode)
    if len(jumps) and not all(curve.is_straight for curve in track.moving):
        # Handles can take the angles round a singularity while the pose goes straight on.
        first, last = frames[rows[jumps], None], frames[rows[jumps] + 1, None]
        played = track.poses_at((first + (last - first) * _SHARES.T).ravel()).reshape(len(jumps), -1, 4)
        sizes = np.where(
            travel(played) > (1 + CURVING) * angle_between(played[:, 0], played[:, -1]) + VISIBLE, sizes, 0
        )
    for j, size in zip(jumps, sizes, strict=True):
        safe = bool(sampled[j] or (clear[j] and not spins[j]))
        remedy = "Use the nearer solution" if safe else "May be meant; repair to go short"
        symmetry = (scale[j], shift[j])
        faults.append(
            Fault("SOLUTION_JUMP", frames[rows[j]], size, remedy, safe, end=frames[rows[j] + 1], symmetry=symmetry)
        )
    return faults


def _is_wrap(curve: Curve, i: int) -> bool | None:
    """For a step of over half a turn after key i: True for a wrap, False for a spin, None if it could be either."""
    frames, angles = (
        curve.frames[max(i - 2, 0) : i + 4].astype(float),
        curve.values[max(i - 2, 0) : i + 4].astype(float),
    )
    i = min(i, 2)
    steps, durations = np.diff(angles), np.maximum(np.diff(frames), 1e-6)
    if durations[i] <= SAMPLE_SPACING:
        return not keeps_pace(frames, steps[:, None])[i, 0]
    short, paces = wrap_angles(steps), steps / durations
    neighbours = [j for j in (i - 1, i + 1) if 0 <= j < len(steps)]

    def like_a_neighbour(pace: float, others: Array) -> bool:
        return any(pace * others[j] > 0 and 0.45 < pace / others[j] < 2.2 for j in neighbours)

    if abs(short[i]) < 1e-4 and not like_a_neighbour(paces[i], paces) and abs(steps[i]) >= FULL_TURN:
        return False
    for j in neighbours:
        # One key a whole turn away from a curve that moves slowly on both sides of it.
        outer = [k for k in (min(i, j) - 1, max(i, j) + 1) if 0 <= k < len(steps)]
        out_and_back = abs(steps[i] + steps[j]) < 2 * NEAR and max(abs(short[i]), abs(short[j])) < NEAR
        if out_and_back and len(outer) == 2 and all(0 < 4 * abs(paces[k]) < abs(paces[i]) for k in outer):
            return True
    if like_a_neighbour(paces[i], paces):
        return False
    if abs(steps[i]) >= FULL_TURN:
        return None if abs(short[i]) < NEAR and any(steps[j] for j in neighbours) else False
    ends = angles[i : i + 2]
    signed, positive = np.abs(ends).max() <= HALF_TURN, ends.min() > -1e-4 and ends.max() < TURN + 1e-4
    if (signed and abs(short[i]) < NEAR) or (
        (signed or positive) and like_a_neighbour(short[i] / durations[i], short / durations)
    ):
        return True
    return None


def _wraps(track: Track, taken: list[Fault]) -> list[Fault]:
    """Whole turns between the keys of one angle, outside the segments that are `taken`."""
    shifts: dict[tuple[float, float, bool], Array] = {}
    for channel, curve in enumerate(track.curves[: len(track.kind.angles(track.static))]):
        if not curve:
            continue
        steps = np.diff(curve.values)
        for i in np.flatnonzero((np.abs(steps) > HALF_TURN) & (curve.interpolation[:-1] != CONSTANT)):
            start, end = float(curve.frames[i]), float(curve.frames[i + 1])
            if any(fault.frame < end and start < fault.end for fault in taken):
                continue
            if (verdict := _is_wrap(curve, int(i))) is not False:
                shift = shifts.setdefault((start, end, bool(verdict)), np.zeros(len(track.curves)))
                shift[channel] = -TURN * np.rint(steps[i] / TURN)
    if not shifts:
        return []
    before, after = (track.values_at(np.array([key[side] for key in shifts])) for side in (0, 1))
    sizes = detours(before, after, after + np.array(list(shifts.values())), track.kind)
    faults = []
    for ((first, last, safe), shift), size in zip(shifts.items(), sizes, strict=True):
        kind, remedy = ("WRAP", "Remove the whole turn") if safe else ("LONG_WAY", "May be a spin; repair to go short")
        faults.append(Fault(kind, first, size, remedy, safe, end=last, symmetry=(np.ones(len(shift)), shift)))
    return faults


def find_jumps(track: Track) -> list[Fault]:
    """The jumps of a track whose keys are all usable, in order of frame."""
    if len(track.frames) < 2 or not track.moving:
        return []
    if track.kind == QUATERNION:
        faults = _sign_flips(track)
    else:
        faults = [fault for fault in _solution_jumps(track) if fault.size > VISIBLE]
        faults += _wraps(track, faults)
    faults = [
        replace(fault, frame=float(fault.frame), size=float(fault.size)) for fault in faults if fault.size > VISIBLE
    ]
    return sorted(faults, key=lambda fault: fault.end)
