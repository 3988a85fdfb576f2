"""Paths that add no roll about the line of sight."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, nearest_valid
from ..channels import EULERS
from ..interpolation.keys import Keys, Path
from ..interpolation.polynomial import catmull_rom, linear, own_handles
from ..rotation.euler import euler_from_quaternion
from ..rotation.quaternion import quaternion_conjugate, quaternion_from_matrix, quaternion_product
from ..rotation.vector import cross
from .aiming import AXES, OVERHEAD
from .pacing import PROBES

LEVEL = EULERS["YXZ"]  # for a body that looks along Y with Z up, these angles are pitch, roll and heading
PITCH, ROLL, HEADING = range(3)
VERTICAL = 1e-5  # the cosine of a pitch at which float32 cannot tell roll from heading


def sight_axes(forward: str, up: str) -> Array:
    """The turn that takes Y and Z to these local axes."""
    return quaternion_from_matrix(np.column_stack([cross(AXES[forward], AXES[up]), AXES[forward], AXES[up]]))


def level_angles(poses: Array, space: Array, axes: Array) -> Array:
    return euler_from_quaternion(quaternion_product(quaternion_product(space, poses), axes), LEVEL.name)


def _key_angles(angles: Array) -> Array:
    """Without wraps. A key that looks straight up or down takes the roll of one beside it."""
    angles = angles.copy()
    rolls = angles[nearest_valid(np.cos(angles[:, PITCH]) > VERTICAL, np.array([0, len(angles)])), ROLL]
    angles[:, HEADING] += np.sign(angles[:, PITCH]) * (angles[:, ROLL] - rolls)
    angles[:, ROLL] = rolls
    return np.unwrap(angles, axis=0)


def levelled(path: Path, keys: Keys, is_pose: Array, space: Array, axes: Array, smooth: bool) -> Path:
    """The path's line of sight, with only the roll of those keys that are poses. Both give quaternions.

    Staying level on a pass near the vertical would whip round, so such segments pan and tilt instead.
    """
    angles = _key_angles(level_angles(keys.poses, space, axes))
    angles[:, ROLL] = np.interp(keys.times, keys.times[is_pose], angles[is_pose, ROLL])
    keys = replace(keys, poses=angles, controls=None)
    panning, rolling = (catmull_rom(keys), own_handles(keys)) if smooth else (linear(keys),) * 2
    shares, count = np.concatenate([[0], PROBES, [1]]), len(angles) - 1
    pitches = level_angles(path(np.arange(count).repeat(len(shares)), np.tile(shares, count)), space, axes)[:, PITCH]
    steep = np.abs(pitches).reshape(count, -1).max(axis=1) > np.pi / 2 - OVERHEAD

    def sample(segment: Array, t: Array) -> Array:
        plain, own = panning(segment, t), level_angles(path(segment, t), space, axes)
        own[:, ROLL] = plain[:, ROLL] = rolling(segment, t)[:, ROLL]
        level = LEVEL.poses(np.where(steep[segment, None], plain, own))
        return quaternion_product(quaternion_product(quaternion_conjugate(space), level), quaternion_conjugate(axes))

    return sample
