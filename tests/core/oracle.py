"""SciPy in Blender's conventions."""

import numpy as np
from scipy.spatial.transform import Rotation

ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")


def of_quaternion(quaternions):
    return Rotation.from_quat(np.array(quaternions), scalar_first=True)


def of_euler(angles, order):
    return Rotation.from_euler(order.lower(), np.asarray(angles)[..., ["XYZ".index(axis) for axis in order]])


def of_axis_angle(pairs):
    return Rotation.from_rotvec(
        pairs[..., :1] * pairs[..., 1:] / np.linalg.norm(pairs[..., 1:], axis=-1, keepdims=True)
    )


def of_values(values, mode):
    """What Blender's channels in this rotation mode stand for."""
    if mode in ORDERS:
        return of_euler(values, mode)
    return of_quaternion(values) if mode == "QUATERNION" else of_axis_angle(values)


def wxyz(rotations):
    return rotations.as_quat(scalar_first=True)


def apart(a, b):
    return np.max((a.inv() * b).magnitude())
