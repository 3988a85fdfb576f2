"""The six Euler orders.

Angles are stored x, y, z in every order. With fixed axes, as in Blender, "XYZ" turns about X first:
Rz·Ry·Rx. With moving axes, "XYZ" is Rx·Ry·Rz, the same as fixed "ZYX".
"""

from typing import Any

import numpy as np

from ..arrays import TURN, Array, parts, ratio, sin_cos, stack, stack_matrix
from ..errors import RotationError
from .axis_angle import axis_angle_from_quaternion, quaternion_from_axis_angle
from .quaternion import quaternion_from_matrix, quaternion_product

ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")
_AXES = {
    order: ("XYZ".index(order[0]), "XYZ".index(order[1]), "XYZ".index(order[2]), 1 if order in "XYZXY" else -1)
    for order in ORDERS
}
AT_LOCK = 3e-7  # float32 cannot store a middle angle that is surely nearer to gimbal lock


def axes_of(order: str, axes: str = "FIXED") -> tuple[int, int, int, int]:
    """The indices of the first, middle and last axis turned about, and +1 if they are cyclic, else −1."""
    if order not in ORDERS:
        raise RotationError(f"order must be one of {', '.join(ORDERS)}; got {order!r}")
    if axes not in ("FIXED", "MOVING"):
        raise RotationError(f"axes must be FIXED or MOVING; got {axes!r}")
    return _AXES[order if axes == "FIXED" else order[::-1]]


def _as_xyz(indices: tuple[int, ...], values: tuple[Any, ...]) -> list[Any]:
    return [values[indices.index(axis)] for axis in range(3)]


def wrap_angles(angles: Array) -> Array:
    """Angles brought within ±π."""
    return angles - TURN * np.rint(angles / TURN)


def matrix_about(angles: Array, axis: str) -> Array:
    """Rx, Ry or Rz, for the axis "X", "Y" or "Z"."""
    if axis not in ("X", "Y", "Z"):
        raise RotationError(f"axis must be X, Y or Z; got {axis!r}")
    return matrix_from_euler(stack([angles * (axis == name) for name in "XYZ"]))


def matrix_from_roll_pitch_yaw(roll: Array, pitch: Array, yaw: Array) -> Array:
    """Rz(yaw)·Ry(pitch)·Rx(roll)."""
    return matrix_from_euler(stack(np.broadcast_arrays(roll, pitch, yaw)))


def matrix_from_euler(angles: Array, order: str = "XYZ", axes: str = "FIXED") -> Array:
    """3×3 rotation matrices."""
    i, j, k, parity = axes_of(order, axes)
    sines, cosines = sin_cos(parts(angles) * parity)
    si, sj, sk, ci, cj, ck = sines[i], sines[j], sines[k], cosines[i], cosines[j], cosines[k]
    cc, cs, sc, ss = ci * ck, ci * sk, si * ck, si * sk
    rows = ((cj * ck, sj * sc - cs, sj * cc + ss), (cj * sk, sj * ss + cc, sj * cs - sc), (-sj, cj * si, cj * ci))
    return stack_matrix(_as_xyz((i, j, k), tuple(_as_xyz((i, j, k), row) for row in rows)))


def quaternion_from_euler(angles: Array, order: str = "XYZ", axes: str = "FIXED") -> Array:
    """Unit quaternions. The sign follows the angles, so continuous angles give continuous quaternions."""
    i, j, k, parity = axes_of(order, axes)
    sines, cosines = sin_cos(parts(angles) / 2)
    si, sj, sk, ci, cj, ck = sines[i], sines[j], sines[k], cosines[i], cosines[j], cosines[k]
    cc, cs, sc, ss, signed = ci * ck, ci * sk, si * ck, si * sk, parity * sj
    vector = (cj * sc - signed * cs, sj * cc + parity * cj * ss, cj * cs - signed * sc)
    return stack([cj * cc + signed * ss, *_as_xyz((i, j, k), vector)])


def euler_from_quaternion(quaternions: Array, order: str = "XYZ", axes: str = "FIXED") -> Array:
    """Angles within ±π, the middle one within ±π/2. At gimbal lock the last-applied angle is zero."""
    i, j, k, parity = axes_of(order, axes)
    w, *vector = parts(quaternions)
    first, middle, last = vector[i], vector[j], vector[k] * parity
    # a + bi points along half the sum of the outer angles, and c + di along half their difference.
    # Their products keep full relative precision, so the result stays exact next to gimbal lock.
    a, b, c, d = w - middle, first + last, w + middle, last - first
    of_sum, of_difference = a * a + b * b, c * c + d * d
    pitch = np.arctan(ratio(of_difference - of_sum, 2 * np.sqrt(of_sum * of_difference) + 1e-300))
    if (np.abs(pitch) > np.pi / 2 - 1e-14).any():
        up, down = pitch > np.pi / 2 - 1e-14, pitch < 1e-14 - np.pi / 2
        a, b = np.where(up, c, a), np.where(up, -d, b)
        c, d = np.where(down, a, c), np.where(down, -b, d)
    ac, bd, bc, ad = a * c, b * d, b * c, a * d
    angles = (np.arctan2(bc - ad, ac + bd), pitch, parity * np.arctan2(bc + ad, ac - bd))
    return stack(_as_xyz((i, j, k), angles))


def euler_from_matrix(matrices: Array, order: str = "XYZ", axes: str = "FIXED") -> Array:
    """Angles in the ranges of `euler_from_quaternion`."""
    return euler_from_quaternion(quaternion_from_matrix(matrices), order, axes)


def euler_from_axis_angle(axis_angles: Array, order: str = "XYZ", axes: str = "FIXED") -> Array:
    """Angles in the ranges of `euler_from_quaternion`."""
    return euler_from_quaternion(quaternion_from_axis_angle(axis_angles), order, axes)


def axis_angle_from_euler(angles: Array, order: str = "XYZ", axes: str = "FIXED") -> Array:
    """Angles from 0 to π with unit axes."""
    return axis_angle_from_quaternion(quaternion_from_euler(angles, order, axes))


def euler_from_euler(angles: Array, order: str, new_order: str) -> Array:
    """The same orientations in another order."""
    return euler_from_quaternion(quaternion_from_euler(angles, order), new_order)


def gimbal_distance(angles: Array, order: str = "XYZ") -> Array:
    """How far the middle angle is from ±π/2, where the first and last axes line up."""
    return np.abs(angles[..., axes_of(order)[1]] % np.pi - np.pi / 2)


def other_solution(angles: Array, order: str = "XYZ") -> Array:
    """The second set of angles that gives each orientation."""
    return np.pi + angles * np.where(np.arange(3) == axes_of(order)[1], -1.0, 1.0)


def with_last_angle(angles: Array, last: Array, order: str) -> Array:
    """Angles at gimbal lock, where the outer two share an axis, split anew between those two."""
    i, j, k, parity = axes_of(order)
    shift = (last - angles[..., k]) * parity * np.sign(np.sin(angles[..., j]))
    return stack(_as_xyz((i, j, k), (angles[..., i] + shift, angles[..., j], last)))


def nearest_with_last_angle(quaternions: Array, last: Array, order: str) -> Array:
    """The angles that come nearest to these orientations, given the last one."""
    i, j, k, parity = axes_of(order)
    back = quaternion_from_euler(-last[..., None] * (np.arange(3) == k), order)
    w, *vector = parts(quaternion_product(back, quaternions))
    # What is left is a turn about each of the other two axes. These are half their sum and half their difference.
    half_sum = np.arctan2(vector[i] + vector[j], w + parity * vector[k])
    half_difference = np.arctan2(vector[i] - vector[j], w - parity * vector[k])
    return stack(_as_xyz((i, j, k), (half_sum + half_difference, half_sum - half_difference, last)))


def euler_near(angles: Array, reference: Array, order: str = "XYZ") -> Array:
    """The same orientations, with the solution and whole turns that are nearest to `reference`."""
    locked = gimbal_distance(angles, order) < AT_LOCK
    if locked.any():
        last = np.broadcast_to(reference[..., axes_of(order)[2]], locked.shape)
        angles = np.where(locked[..., None], with_last_angle(angles, last, order), angles)
    steps = [wrap_angles(solution - reference) for solution in (angles, other_solution(angles, order))]
    own, other = (np.einsum("...i,...i->...", step, step) for step in steps)
    return reference + np.where((other < own)[..., None], steps[1], steps[0])
