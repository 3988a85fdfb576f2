"""Rotation Lab's public array library. It needs NumPy alone.

Quaternions are w, x, y, z. Euler angles are stored x, y, z under Blender's order names. An axis-angle
is angle, x, y, z. Angles are radians. Leading dimensions broadcast, and results are float64.
Bad arguments raise `RotationError`, a `ValueError` that names the argument.
"""

import numpy as np
from numpy.typing import ArrayLike

from .core.arrays import Array
from .core.channels import QUATERNION, Channels, Euler
from .core.checked import Kind, checked, in_blocks
from .core.errors import RotationError
from .core.interpolation import methods, polynomial, spherical
from .core.interpolation.keys import Keys, in_time
from .core.rotation import axis_angle, euler, quaternion, transform, vector

ORDERS = euler.ORDERS
METHODS = tuple(methods.METHODS)

_NUMBER = Kind(((),))
_ANY_VECTOR = Kind(())
_ANY_DIRECTION = Kind((), 0)
_VECTOR = Kind(((3,),))
_DIRECTION = Kind(((3,),), 0)
_POINT = Kind(((2,), (3,)))
_FOUR = Kind(((4,),))
_QUATERNION = Kind(((4,),), 0, "quaternion")
_AXIS_ANGLE = Kind(((4,),), 1, "axis")
_MATRIX = Kind(((3, 3),), 0, "row, so it is no rotation")
_TRANSFORM = Kind(((4, 4),))
_ANY_TRANSFORM = Kind(((3, 3), (4, 4)))

# Vectors
dot = checked(vector.dot, _ANY_VECTOR, _ANY_VECTOR)
cross = checked(vector.cross, _VECTOR, _VECTOR)
length = checked(vector.length, _ANY_VECTOR)
unit = checked(vector.unit, _ANY_DIRECTION)
are_orthogonal = checked(vector.are_orthogonal, _ANY_VECTOR, _ANY_VECTOR)
are_parallel = checked(vector.are_parallel, _VECTOR, _VECTOR)
part_along = checked(vector.part_along, _ANY_VECTOR, _ANY_DIRECTION)
part_across = checked(vector.part_across, _ANY_VECTOR, _ANY_DIRECTION)
normal_from_points = checked(vector.normal_from_points, _VECTOR, _VECTOR, _VECTOR)

# Transforms
transform_from_translation = checked(transform.transform_from_translation, _POINT)
transform_from_scale = checked(transform.transform_from_scale, _POINT)
transform_from_angle = checked(transform.transform_from_angle, _NUMBER)
transform_from_quaternion = checked(transform.transform_from_quaternion, _QUATERNION)
transform_from_trs = checked(transform.transform_from_trs, _VECTOR, _QUATERNION, _VECTOR)
trs_from_transform = checked(transform.trs_from_transform, _TRANSFORM, blocks=False)
transform_points = checked(transform.transform_points, _POINT, _ANY_TRANSFORM)
is_rigid = checked(transform.is_rigid, _ANY_TRANSFORM)
matrix_from_basis = checked(transform.matrix_from_basis, _DIRECTION, _DIRECTION, _DIRECTION)
matrix_from_look_at = checked(transform.matrix_from_look_at, _VECTOR, _VECTOR, _DIRECTION)
view_from_camera = checked(transform.view_from_camera, _TRANSFORM)

# Euler angles
matrix_about = checked(euler.matrix_about, _NUMBER)
matrix_from_roll_pitch_yaw = checked(euler.matrix_from_roll_pitch_yaw, _NUMBER, _NUMBER, _NUMBER)
wrap_angles = checked(euler.wrap_angles, _NUMBER)
gimbal_distance = checked(euler.gimbal_distance, _VECTOR)
other_solution = checked(euler.other_solution, _VECTOR)
euler_near = checked(euler.euler_near, _VECTOR, _VECTOR)

# Conversions
quaternion_from_euler = checked(euler.quaternion_from_euler, _VECTOR)
quaternion_from_matrix = checked(quaternion.quaternion_from_matrix, _MATRIX)
quaternion_from_axis_angle = checked(axis_angle.quaternion_from_axis_angle, _AXIS_ANGLE)
quaternion_from_rotation_vector = checked(axis_angle.quaternion_from_rotation_vector, _VECTOR)
euler_from_quaternion = checked(euler.euler_from_quaternion, _QUATERNION)
euler_from_matrix = checked(euler.euler_from_matrix, _MATRIX)
euler_from_axis_angle = checked(euler.euler_from_axis_angle, _AXIS_ANGLE)
euler_from_euler = checked(euler.euler_from_euler, _VECTOR)
matrix_from_quaternion = checked(quaternion.matrix_from_quaternion, _QUATERNION)
matrix_from_euler = checked(euler.matrix_from_euler, _VECTOR)
matrix_from_axis_angle = checked(axis_angle.matrix_from_axis_angle, _AXIS_ANGLE)
axis_angle_from_quaternion = checked(axis_angle.axis_angle_from_quaternion, _QUATERNION)
axis_angle_from_euler = checked(euler.axis_angle_from_euler, _VECTOR)
axis_angle_from_matrix = checked(axis_angle.axis_angle_from_matrix, _MATRIX)
rotation_vector_from_quaternion = checked(axis_angle.rotation_vector_from_quaternion, _QUATERNION)

# Quaternion algebra
quaternion_sum = checked(quaternion.quaternion_sum, _FOUR, _FOUR)
quaternion_difference = checked(quaternion.quaternion_difference, _FOUR, _FOUR)
quaternion_product = checked(quaternion.quaternion_product, _FOUR, _FOUR)
quaternion_quotient = checked(quaternion.quaternion_quotient, _FOUR, _QUATERNION)
quaternion_conjugate = checked(quaternion.quaternion_conjugate, _FOUR)
quaternion_norm = checked(quaternion.quaternion_norm, _FOUR)
quaternion_inverse = checked(quaternion.quaternion_inverse, _QUATERNION)
quaternion_exp = checked(quaternion.quaternion_exp, _FOUR)
quaternion_log = checked(quaternion.quaternion_log, _QUATERNION)
quaternion_power = checked(quaternion.quaternion_power, _QUATERNION, _NUMBER)
angle_between = checked(quaternion.angle_between, _QUATERNION, _QUATERNION)

# Turning vectors
rotate_about_axis = checked(axis_angle.rotate_about_axis, _VECTOR, _DIRECTION, _NUMBER)
rotate_by_quaternion = checked(quaternion.rotate_by_quaternion, _VECTOR, _QUATERNION)
rotate_in_plane = checked(quaternion.rotate_in_plane, Kind(((2,),)), _NUMBER)

# Interpolation between two poses or positions
lerp = checked(polynomial.lerp, _ANY_VECTOR, _ANY_VECTOR, _NUMBER)
hermite = checked(polynomial.hermite, _ANY_VECTOR, _ANY_VECTOR, _ANY_VECTOR, _ANY_VECTOR, _NUMBER)
bezier = checked(polynomial.bezier, _ANY_VECTOR, _ANY_VECTOR, _ANY_VECTOR, _ANY_VECTOR, _NUMBER)
slerp = checked(spherical.slerp, _QUATERNION, _QUATERNION, _NUMBER)
nlerp = checked(spherical.nlerp, _QUATERNION, _QUATERNION, _NUMBER)


def _sequences(kind: Kind, name: str, value: ArrayLike) -> Array:
    array = kind.checked(name, value)
    if array.ndim < 2 or not array.size:
        raise RotationError(f"{name} must hold a sequence, of shape (..., n, {kind.shapes[0][0]}); got {array.shape}")
    return array


def _continuous(quaternions: ArrayLike, mode: Channels) -> Array:
    array = _sequences(_QUATERNION, "quaternions", quaternions)
    rows = vector.unit(np.asfortranarray(array.reshape(-1, 4)))
    values = mode.continuous_runs(rows, np.arange(0, len(rows) + 1, array.shape[-2]), None)
    return np.ascontiguousarray(values).reshape(*array.shape[:-1], -1)


def continuous_quaternions(quaternions: ArrayLike) -> Array:
    """Sequences (..., n, 4) at length one, each quaternion signed to be the short way from the one before."""
    return _continuous(quaternions, QUATERNION)


def continuous_eulers(quaternions: ArrayLike, order: str = "XYZ") -> Array:
    """Euler angles for sequences (..., n, 4), with no wrap and no jump between the two solutions."""
    euler.axes_of(order)
    return _continuous(quaternions, Euler(order))


def _interpolate(
    name: str, times: ArrayLike, poses: Array, at: ArrayLike, method: str, order: str, easing: str, ease: str
) -> Array:
    row = methods.METHODS[method]
    shape = methods.easing_named(easing, ease)
    if shape and method != "SLERP":
        raise RotationError(f"easing applies to SLERP alone; got the method {method!r}")
    key_times, frames = _NUMBER.checked("times", times), _NUMBER.checked("at", at)
    if key_times.shape != poses.shape[-2:-1]:
        raise RotationError(f"times must have shape ({poses.shape[-2]},) to match {name}; got {key_times.shape}")
    if (key_times[1:] <= key_times[:-1]).any():
        raise RotationError("times must rise from each key to the next")
    if len(key_times) == 1:
        key_times, poses = key_times[0] + np.arange(2), poses.repeat(2, axis=-2)

    def follow(sequence: Array) -> Array:
        sampler = in_time(row.build(Keys(key_times, sequence)), key_times, shape)
        if row.on_angles:
            return in_blocks(
                lambda block: euler.quaternion_from_euler(sampler(block), order), frames.shape, frames.ravel()
            )
        return in_blocks(sampler, frames.shape, frames.ravel())

    if poses.ndim == 2:
        return follow(poses)
    results = [follow(sequence) for sequence in poses.reshape(-1, *poses.shape[-2:])]
    return np.reshape(results, (*poses.shape[:-2], *frames.shape, 4))


def interpolate(
    times: ArrayLike,
    quaternions: ArrayLike,
    at: ArrayLike,
    method: str = "SLERP",
    *,
    order: str = "XYZ",
    easing: str = "NONE",
    ease: str = "IN_OUT",
) -> Array:
    """Unit quaternions at the times `at`, from keys (..., n, 4) at `times` (n,). Outside, the end keys hold.

    Keys are joined the short way. Euler methods work on continuous angles in `order`.
    """
    if method not in METHODS:
        raise RotationError(f"method must be one of {', '.join(METHODS)}; got {method!r}")
    on_angles = methods.METHODS[method].on_angles
    poses = continuous_eulers(quaternions, order) if on_angles else continuous_quaternions(quaternions)
    return _interpolate("quaternions", times, poses, at, method, order, easing, ease)


def interpolate_eulers(
    times: ArrayLike, angles: ArrayLike, at: ArrayLike, method: str = "EULER_LINEAR", *, order: str = "XYZ"
) -> Array:
    """Like `interpolate`, for an Euler method on angles (..., n, 3) as given, whole turns included."""
    allowed = [row.name for row in methods.METHODS.values() if row.on_angles]
    if method not in allowed:
        raise RotationError(f"method must be one of {', '.join(allowed)}; got {method!r}")
    return _interpolate("angles", times, _sequences(_VECTOR, "angles", angles), at, method, order, "NONE", "IN")
