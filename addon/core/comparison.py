"""Measures of motions that were sampled on the same frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array, nearest_valid
from .channels import QUATERNION
from .report import ComparisonRow
from .rotation.affine import FLAT
from .rotation.quaternion import angle_between, quaternion_from_matrix
from .rotation.vector import cross, dot, length, unit

MOST_SAMPLES = 16_000


def comparison_frames(first: float, last: float, most: int = MOST_SAMPLES) -> Array:
    """Quarter frames over a range, or a coarser grid where that would be too many."""
    step = 0.25 * 2 ** max(np.ceil(np.log2(max(last - first, 1) * 4 / np.clip(most, 2, MOST_SAMPLES))), 0)
    start = np.floor(first / step) * step
    return start + step * np.arange(max(np.ceil((last - start) / step), 1) + 1)


def poses_of(matrices: Array) -> Array:
    """The orientations of 4×4 matrices whose rows are their axes. They may scale and mirror."""
    x, y, z = np.moveaxis(matrices[..., :3, :3], -2, 0)
    y = unit(y)
    z = unit(cross(x, y)) * np.where(dot(cross(x, y), z) < 0, -1, 1)[..., None]
    return quaternion_from_matrix(np.stack([cross(y, z), y, z], axis=-1))


def poses_along(paths: Array) -> Array:
    """From such matrices by row and frame. While one is scaled flat, it keeps the pose that it had or will have."""
    has_pose = length(paths[..., :3, :3]).min(axis=-1) > FLAT
    rows = nearest_valid(has_pose.ravel(), paths.shape[1] * np.arange(len(paths) + 1))
    return poses_of(paths.reshape(-1, 4, 4)[rows].reshape(paths.shape))


def tips_of(matrices: Array, points: Array) -> Array:
    """Rows of points, from the space of such matrices to the world."""
    return points @ matrices[..., :3, :3] + matrices[..., 3:, :3]


class Distances:
    """The furthest that any node of one row gets from the same node of another.

    `worst` is by row, then other row; then for the angle and for the length: the size, the frame and the node.
    """

    def __init__(self, rows: int, points: Array) -> None:
        self._points, self.worst = points, np.zeros((rows, rows, 2, 3))

    def add(self, frames: Array, matrices: Array) -> None:
        """Matrices by row, frame and node."""
        poses, tips = poses_of(matrices), tips_of(matrices, self._points)
        for row in range(1, len(matrices)):
            apart = QUATERNION.apart(poses[:row], poses[row]), length(tips[:row] - tips[row]).max(axis=-1)
            sizes = np.stack(apart, axis=1).reshape(row, 2, -1)
            frame, node = np.divmod(sizes.argmax(axis=-1), len(self._points))
            found, known = np.stack([sizes.max(axis=-1), frames[frame], node], axis=-1), self.worst[row, :row]
            self.worst[row, :row] = self.worst[:row, row] = np.where(found[..., :1] > known[..., :1], found, known)


@dataclass(frozen=True, eq=False)
class Comparison:
    frames: Array
    poses: Array  # (rows, frames, 4)
    reference: int  # the row that the others are measured against

    @cached_property
    def steps(self) -> Array:
        return np.degrees(angle_between(self.poses[:, :-1], self.poses[:, 1:]))

    @cached_property
    def speeds(self) -> Array:
        """Degrees per frame, between each sample and the next."""
        return self.steps / np.diff(self.frames)

    @cached_property
    def deviations(self) -> Array:
        """Degrees from the reference."""
        return np.degrees(angle_between(self.poses, self.poses[self.reference]))

    def summary(self, row: int, label: str, keys: int) -> ComparisonRow:
        worst = self.deviations[row].argmax()
        figures = (self.steps[row].sum(), self.speeds[row].max(), self.deviations[row, worst], self.frames[worst])
        travelled, peak_speed, deviation, frame = map(float, figures)
        return ComparisonRow(label, travelled, peak_speed, deviation, frame, keys)
