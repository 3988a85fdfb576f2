"""The animator's poses, and which way round to go between them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import TURN, Array
from ..channels import QUATERNION, Channels
from ..curves.curve import BREAKDOWN, FINEST_STEP, SAMPLE_SPACING
from ..curves.editing import chained
from ..curves.track import Track
from ..diagnosis.spins import FULL_TURN, sampled_spins
from ..errors import RotationError
from ..interpolation.keys import Sampler
from ..interpolation.spherical import slerp_as_signed
from ..rotation.euler import wrap_angles
from ..rotation.quaternion import HALF_TURN_SLACK, angle_between
from ..rotation.vector import dot
from .tracing import is_pose

WAYPOINT_STEP, LONGEST_STEP = np.radians(120), np.radians(175)


@dataclass(frozen=True, eq=False)
class Poses:
    frames: Array
    values: Array  # quaternions or Euler angles, to be joined as they stand
    types: Array
    stepped: Array  # per key
    written: Array  # False for a waypoint of a spin that the written angles spell out themselves
    turned_round: Array  # the first frames of the segments that now go the other way


def _animator_keys(track: Track) -> tuple[Array, Array, Array, Array]:
    columns = track.frames, track.key_values, track.types, np.concatenate([track.stepped, [False]])
    if (poses := is_pose(track)).all():
        return columns
    frames, values, types, stepped = (column[poses] for column in columns)
    # A pose is held only if nothing glides before the next one.
    stepped[:-1] &= ~np.logical_or.reduceat(np.append(track.steps[1], False), np.flatnonzero(poses))[:-1]
    return frames, values, types, stepped


def keyed_angles(track: Track, path: str) -> Poses:
    """An Euler track's own angles. Only SHORTEST, and keys that are samples, lose their wraps."""
    frames, angles, types, stepped = _animator_keys(track)
    scale, shift = track.kind.symmetry_towards(angles[1:], angles[:-1])
    wrapping = (np.diff(frames) <= SAMPLE_SPACING) & ~sampled_spins(track.kind, frames, angles)
    short = (wrapping | (path == "SHORTEST")) & ~stepped[:-1]
    shorter = (
        np.abs(angles[1:] * scale + shift - angles[:-1]).sum(axis=1)
        < np.abs(np.diff(angles, axis=0)).sum(axis=1) - 1e-5
    )
    changed = short & shorter
    scale[~changed], shift[~changed] = 1, 0
    scale, shift = chained(scale, shift)
    return Poses(frames, angles * scale + shift, types, stepped, np.ones(len(frames), dtype=bool), frames[:-1][changed])


def _waypoints(start: float, end: float, angle: float, easing: Sampler | None) -> tuple[Array, Array]:
    """Frames that divide a long turn into short ones, and the share of the turn made by each."""
    progress = easing or (lambda t: t)
    count = int(np.ceil(angle / WAYPOINT_STEP - 1e-4))
    t = np.linspace(0, 1, 64 * min(count, 100_000) + 1)
    ideal = (
        start + (end - start) * t[np.maximum.accumulate(progress(t)).searchsorted(np.arange(1, count) / count - 1e-9)]
    )
    for grid in (1.0, FINEST_STEP):
        frames = np.rint(ideal / grid) * grid
        shares = progress(((frames - start) / (end - start)).clip(0, 1))
        steps = np.diff(shares, prepend=0, append=1)
        if (
            np.diff(frames, prepend=start, append=end).min() >= FINEST_STEP
            and steps.min() > 0
            and steps.max() * angle < LONGEST_STEP
        ):
            return frames, shares
    raise RotationError(f"the spin from frame {start:g} to {end:g} is too fast to key. Give it more frames")


def keyed_turns(track: Track, path: str, mode: Channels, easing: Sampler | None) -> Poses:
    """The keys as quaternions less than a half turn apart, with waypoints where the path is longer."""
    frames, values, types, stepped = _animator_keys(track)
    quaternions = track.kind.poses(values)
    changes = values[1:] - values[:-1]
    whole_turns = np.abs(track.kind.angles(changes)) >= FULL_TURN
    backwards = dot(quaternions[1:], quaternions[:-1]) < -HALF_TURN_SLACK
    if not (backwards.any() or whole_turns.any()):
        return Poses(frames, quaternions, types, stepped, np.ones(len(frames), dtype=bool), frames[:0])
    spinning = sampled_spins(track.kind, frames, values) & (path != "SHORTEST")
    free = ((np.diff(frames) > SAMPLE_SPACING) | spinning) & ~stepped[:-1]
    spins = whole_turns.any(axis=1) & free & (path != "SHORTEST")
    long_ways = backwards & ~spins & free & (spinning | (path == "AS_KEYED"))
    turned_round = frames[:-1][(backwards | whole_turns.any(axis=1)) & ~spins & ~long_ways & ~stepped[:-1]]

    rows: list[tuple[Array, ...]] = [(frames, quaternions, types, stepped, np.ones(len(frames), dtype=bool))]
    for i in np.flatnonzero(spins | long_ways):
        way = "AS_KEYED" if spinning[i] else path
        route, angle = _route(track.kind, way, values[i], changes[i], whole_turns[i], quaternions[i : i + 2])
        if angle:
            at, shares = _waypoints(frames[i], frames[i + 1], angle, easing)
            spelled = (
                (spins[i] or spinning[i]) and mode == track.kind and np.count_nonzero(np.abs(changes[i]) > 1e-6) == 1
            )
            rows.append(
                (at, route(shares), *(np.full(len(at), fill) for fill in (np.uint8(BREAKDOWN), False, not spelled)))
            )
    columns = rows[0]
    if len(rows) > 1:
        order = np.concatenate([row[0] for row in rows]).argsort()
        columns = tuple(np.concatenate(column)[order] for column in zip(*rows, strict=True))
    return Poses(columns[0], QUATERNION.continuous(columns[1]), columns[2], columns[3], columns[4], turned_round)


def _route(
    mode: Channels, path: str, start: Array, change: Array, whole_turns: Array, ends: Array
) -> tuple[Callable[[Array], Array], float]:
    """The orientations along a spin or a long arc, by share, and the most that it can turn through."""
    if not whole_turns.any():
        short = float(angle_between(*ends))
        # q and −q name no axis to go round.
        return lambda shares: slerp_as_signed(ends[0], ends[1], shares), TURN - short if short > 1e-5 else 0.0
    change = change.copy()
    angles = mode.angles(change)
    if path == "AUTO":
        angles[~whole_turns] = wrap_angles(angles[~whole_turns])
    angle = np.abs(angles).sum() + 2 * np.abs(change[len(angles) :]).sum()
    return lambda shares: mode.poses(start + shares[:, None] * change), float(angle)
