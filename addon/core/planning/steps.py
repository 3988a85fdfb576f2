"""Where a motion holds and where it jumps, as keys that do the same."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..curves.curve import BEZIER, CONSTANT, FINEST_STEP, GENERATED, Curve, as_played, instant_at
from ..curves.editing import with_keys_at
from ..interpolation.keys import Sampler

JUMP = 4  # a change this many times that of the instant beside it is a jump; a vertical tangent makes just over 3
ROUNDING = 2e-6  # per unit of value: Blender evaluates modifiers in float32
_INSIDE = np.array([[0.29], [0.61]])  # a cubic that is level on its ends and on these shares is level all through


@dataclass(frozen=True, eq=False)
class Course:
    """A *leap* lands on a joint. The joint before it is so near that the pose can be held until then."""

    joints: Array
    leaps: Array  # per joint
    held: Array  # per joint, whether the pose stands still until the next


def _differ(a: Array, b: Array) -> Array:
    return np.abs(a - b).max(axis=-1)


def _values(values_at: Sampler, frames: Array) -> Array:
    return values_at(as_played(frames).ravel()).reshape(*frames.shape, -1)


def _level(values_at: Sampler, joints: Array) -> Array:
    """Whether the values stand still from each joint until the instant before the next."""
    start, end = joints[:-1], joints[1:]
    last_instant = np.maximum(end - instant_at(end), start)
    values = _values(values_at, np.vstack([start, start + _INSIDE * (last_instant - start), last_instant]))
    return np.append(_differ(values[1:], values[0]).max(axis=0, initial=0) <= _noise(values[0]) / 10, False)


def _noise(values: Array) -> Array:
    return ROUNDING * (1 + np.abs(values).max(axis=-1))


def _course(values_at: Sampler, joints: Array, tolerance: float) -> Course:
    instant = instant_at(joints)
    offsets = np.vstack([instant * np.array([[-2, -1, -0.5, 0, 1, 2]]).T, np.full(len(joints), -FINEST_STEP)])
    early, before, halfway, here, after, late, well_before = _values(values_at, joints + offsets)
    room = np.diff(joints, prepend=joints[0], append=joints[-1])
    # A stepped key jumps on reaching its frame. The seam of a cycle, or a mirrored step, jumps on leaving it.
    # A joint an instant after another has no glide to go by, but a jump shows in that it takes no time.
    at_once = np.minimum(_differ(halfway, before), _differ(halfway, here)) <= _noise(here)
    gliding = _differ(early, before) * ~(at_once & (room[:-1] <= 2 * instant))
    arrives = (_differ(before, here) > JUMP * gliding + _noise(here)) & (room[:-1] > 0)
    leaves = (_differ(here, after) > JUMP * _differ(after, late) + _noise(here)) & (room[1:] > 2 * instant)
    # Where the glide into a jump is slow, the hold can begin early enough for Blender never to merge its key.
    slow = (_differ(well_before, before) < tolerance / 8) & (room[:-1] > 2 * FINEST_STEP)
    takeoffs = (joints - np.where(slow, np.maximum(FINEST_STEP, instant), instant))[arrives & (room[:-1] > 2 * instant)]
    landings = as_played(np.append(joints[arrives], (joints + instant)[leaves]))
    joints = np.unique(np.concatenate([joints, as_played(takeoffs), landings]))
    leaps = np.isin(joints, landings)
    return Course(joints, leaps, _level(values_at, joints) | np.append(leaps[1:], False))


def _guards(course: Course, stepping: Array) -> Array:
    """Frames a finest step either side of keys that Blender would merge on an edit, so that the harm stays there."""
    joints, widths = course.joints, np.diff(course.joints)
    close = np.flatnonzero(course.leaps[1:] & (widths < FINEST_STEP))
    room, glides = np.concatenate([[0], widths, [0]]) > 2 * FINEST_STEP, ~np.append(True, stepping)
    before, after = close[room[close] & glides[close]], close[room[close + 2] & glides[close + 2]] + 1
    return np.setdiff1d(as_played(np.append(joints[before] - FINEST_STEP, joints[after] + FINEST_STEP)), joints)


def with_steps(values_at: Sampler, kept: Curve, joints: Array, tolerance: float) -> tuple[Curve, Array]:
    """The kept keys and joints with what a motion's jumps need. Keys stay stepped only where the pose is held."""
    course = _course(values_at, joints, tolerance)
    joints, leaps, held = course.joints, course.leaps, course.held
    was_stepped = kept.interpolation[kept.frames.searchsorted(joints, side="right") - 1] == CONSTANT
    # A hold is a step if it begins or ends with a leap. Otherwise it is only a curve that happens to be level.
    hold = np.cumsum(leaps | ~np.append(False, held[:-1]))
    stepping = held & (was_stepped | np.isin(hold, hold[leaps | np.append(leaps[1:], False)]))
    guards = _guards(course, stepping)
    needed = np.append(joints[leaps | (stepping != np.append(False, stepping[:-1]))], guards)
    keys = with_keys_at(kept, np.setdiff1d(needed, kept.frames), BEZIER, GENERATED)
    steps = stepping[joints.searchsorted(keys.frames, side="right") - 1]
    steps[-1] = keys.interpolation[-1] == CONSTANT
    others = np.where(keys.interpolation == CONSTANT, BEZIER, keys.interpolation)
    return replace(keys, interpolation=np.where(steps, CONSTANT, others).astype(np.uint8)), np.union1d(joints, guards)
