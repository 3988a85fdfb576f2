"""One pose in every representation, ours beside mathutils'."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..blender.reference import readings
from ..blender.targets import Target
from ..core.arrays import Array
from ..core.channels import Channels
from ..core.rotation.axis_angle import axis_angle_from_quaternion
from ..core.rotation.euler import ORDERS, euler_from_quaternion, gimbal_distance, other_solution, wrap_angles
from ..core.rotation.transform import transform_from_trs

Cells = list[list[str]]


@dataclass(frozen=True)
class Reading:
    title: str
    ours: Cells
    theirs: Cells
    lock_distance: float | None = None  # degrees


def _cells(values: Array, angles: int) -> Cells:
    """Rows of text, in which the first `angles` entries are shown in degrees."""
    return [
        [
            f"{round(np.degrees(value), 1) + 0:.1f}°" if i < angles else f"{round(value, 3) + 0:.3f}"
            for i, value in enumerate(row)
        ]
        for row in np.atleast_2d(values).tolist()
    ]


@lru_cache(maxsize=4)
def _readings(
    values: tuple[float, ...], mode: Channels, location: tuple[float, ...], scale: tuple[float, ...]
) -> list[Reading]:
    quaternion = mode.poses(np.array(values))
    if not (quaternion.any() and np.isfinite([*values, *location, *scale]).all()):
        return []
    theirs, found = readings(values, mode.name, location, scale), []
    for order in ORDERS:
        angles = euler_from_quaternion(quaternion, order)
        # Blender shows whichever solution has the smaller angles.
        angles = min(angles, wrap_angles(other_solution(angles, order)), key=lambda solution: np.abs(solution).sum())
        distance = float(np.degrees(gimbal_distance(angles, order)))
        found.append(Reading(order, _cells(angles, 3), _cells(theirs[order], 3), distance))
    matrix = transform_from_trs(np.array(location), quaternion, np.array(scale))
    return [
        *found,
        Reading("Angle and Axis", _cells(axis_angle_from_quaternion(quaternion), 1), _cells(theirs["AXIS_ANGLE"], 1)),
        Reading("Quaternion W X Y Z", _cells(quaternion, 0), _cells(theirs["QUATERNION"], 0)),
        Reading("Matrix T·R·S", _cells(matrix, 0), _cells(theirs["MATRIX"], 0)),
    ]


def inspected(target: Target) -> list[Reading]:
    """The readings of a target's own channels; none if they give no orientation."""
    return _readings(
        tuple(target.values(target.mode).tolist()), target.mode, target.owner.location[:], target.owner.scale[:]
    )
