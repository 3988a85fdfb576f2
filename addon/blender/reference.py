"""Each in-house operation beside the mathutils one that it is checked against.

mathutils works in float32, so every allowance is a small multiple of that type's rounding step,
grown by the operation's own condition where Blender's formula has one.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from mathutils import Euler, Matrix, Quaternion, Vector, geometry

from .. import api
from ..core.arrays import Array
from ..core.rotation.quaternion import angle_between

EPSILON = float(np.finfo(np.float32).eps)
ROUNDING = 32 * EPSILON  # radians: a few dozen roundings in a row
LOCKED = 1e-2  # the most that a float32 matrix loses of an Euler angle, at gimbal lock
UNSEEN = 1.5e-3  # twice the acos of a w that is one rounding short of 1


@dataclass(frozen=True, eq=False)
class Cases:
    """Equally many inputs of each kind, all exact in float32."""

    quaternions: Array
    others: Array
    angles: Array
    axis_angles: Array
    vectors: Array
    shares: Array


Outcome = tuple[str, Array, Any]  # the operation, each case's difference, and what each may differ by


def _each(function: Callable[..., Any], *inputs: Array) -> Array:
    return np.array([function(*row) for row in zip(*(array.tolist() for array in inputs), strict=True)], dtype=float)


def _gap(ours: Array, theirs: Array) -> Array:
    """The largest difference of entries, which for unit vectors and rotations is close to an angle."""
    return np.abs(ours - theirs).reshape(len(ours), -1).max(axis=1)


def _euler_checks(cases: Cases) -> Iterator[Outcome]:
    angles, quaternions = cases.angles, cases.quaternions
    grown = ROUNDING * (1 + np.abs(angles).max(axis=1) / np.pi)
    matrices = _each(lambda q: Quaternion(q).to_matrix(), quaternions)
    order: Any
    for order in api.ORDERS:
        eulers = [Euler(row, order) for row in angles.tolist()]
        theirs = np.array([euler.to_quaternion() for euler in eulers], dtype=float)
        yield "Euler to quaternion", angle_between(api.quaternion_from_euler(angles, order), theirs), grown
        yield (
            "Euler to matrix",
            _gap(api.matrix_from_euler(angles, order), np.array([e.to_matrix() for e in eulers])),
            grown,
        )
        back = [Quaternion(row).to_euler(order) for row in quaternions.tolist()]
        for name, ours in (
            ("Quaternion", api.euler_from_quaternion(quaternions, order)),
            ("Matrix", api.euler_from_matrix(matrices, order)),
        ):
            # Angles are not unique, so both sets are compared as the orientations that mathutils makes of them.
            posed = np.array([Euler(row, order).to_quaternion() for row in ours.tolist()], dtype=float)
            distance = np.abs(np.abs(ours[:, "XYZ".index(order[1])]) - np.pi / 2)
            allowed = np.minimum(ROUNDING / np.maximum(np.sin(distance), EPSILON), LOCKED)
            yield (
                f"{name} to Euler",
                angle_between(posed, np.array([euler.to_quaternion() for euler in back], dtype=float)),
                allowed,
            )


def _axis_angle_checks(cases: Cases) -> Iterator[Outcome]:
    pairs, quaternions, vectors = cases.axis_angles, cases.quaternions, cases.vectors
    grown = ROUNDING * (1 + np.abs(pairs[:, 0]) / np.pi)
    matrices = _each(lambda pair: Matrix.Rotation(pair[0], 3, pair[1:]), pairs)
    yield "Axis-angle to matrix", _gap(api.matrix_from_axis_angle(pairs), matrices), grown
    theirs = _each(lambda pair: Quaternion(pair[1:], pair[0]), pairs)
    yield "Axis-angle to quaternion", angle_between(api.quaternion_from_axis_angle(pairs), theirs), grown
    turned = _each(lambda matrix, vector: Matrix(matrix) @ Vector(vector), matrices, vectors)
    yield "Rodrigues' formula", _gap(api.rotate_about_axis(vectors, pairs[:, 1:], pairs[:, 0]), turned), grown
    theirs = _each(lambda q: Quaternion(*Quaternion(q).to_axis_angle()), quaternions)
    allowed = np.minimum(ROUNDING / np.maximum(np.linalg.norm(quaternions[:, 1:], axis=1), EPSILON), UNSEEN)
    ours = _each(lambda pair: Quaternion(pair[1:], pair[0]), api.axis_angle_from_quaternion(quaternions))
    yield "Quaternion to axis-angle", angle_between(ours, theirs), allowed
    ours = _each(Quaternion, api.rotation_vector_from_quaternion(quaternions))
    yield "Quaternion to rotation vector", angle_between(ours, theirs), allowed
    yield (
        "Quaternion logarithm",
        angle_between(_each(Quaternion, 2 * api.quaternion_log(quaternions)[:, 1:]), theirs),
        allowed,
    )
    theirs = _each(Quaternion, vectors)
    yield (
        "Rotation vector to quaternion",
        angle_between(api.quaternion_from_rotation_vector(vectors), theirs),
        ROUNDING,
    )
    yield (
        "Quaternion exponential",
        angle_between(api.quaternion_exp(np.insert(vectors / 2, 0, 0, axis=1)), theirs),
        ROUNDING,
    )


def _quaternion_checks(cases: Cases) -> Iterator[Outcome]:
    p, q, vectors, shares = cases.quaternions, cases.others, cases.vectors, cases.shares
    matrices = _each(lambda a: Quaternion(a).to_matrix(), p)
    yield "Quaternion to matrix", _gap(api.matrix_from_quaternion(p), matrices), ROUNDING
    yield (
        "Matrix to quaternion",
        angle_between(api.quaternion_from_matrix(matrices), _each(lambda m: Matrix(m).to_quaternion(), matrices)),
        ROUNDING,
    )
    pairs: dict[str, tuple[Array, Callable[[Any, Any], Any]]] = {
        "Quaternion sum": (api.quaternion_sum(p, q), lambda a, b: a + b),
        "Quaternion difference": (api.quaternion_difference(p, q), lambda a, b: a - b),
        "Quaternion product": (api.quaternion_product(p, q), lambda a, b: a @ b),
        "Quaternion quotient": (api.quaternion_quotient(p, 2 * q), lambda a, b: a @ (2 * b).inverted()),
        "Quaternion conjugate": (api.quaternion_conjugate(p), lambda a, _: a.conjugated()),
        "Quaternion inverse": (api.quaternion_inverse(2 * p), lambda a, _: (2 * a).inverted()),
        "Quaternion norm": (api.quaternion_norm(p + q), lambda a, b: (a + b).magnitude),
    }
    for name, (ours, operation) in pairs.items():
        yield (
            name,
            _gap(
                ours,
                np.array(
                    [operation(Quaternion(a), Quaternion(b)) for a, b in zip(p.tolist(), q.tolist(), strict=True)]
                ),
            ),
            ROUNDING,
        )
    yield (
        "Quaternion on a vector",
        _gap(api.rotate_by_quaternion(vectors, p), _each(lambda a, v: Quaternion(a) @ Vector(v), p, vectors)),
        ROUNDING,
    )
    # Half a turn apart there are two short ways, and rounding picks one.
    clear = np.abs(np.einsum("ij,ij->i", p, q)) > 1e-5
    p, q, shares = p[clear], q[clear], shares[clear]
    theirs = _each(lambda a, b, t: Quaternion(a).slerp(Quaternion(b), t), p, q, shares)
    yield "Slerp", angle_between(api.slerp(p, q, shares), theirs), ROUNDING
    short = np.column_stack([np.abs(p[:, 0]), p[:, 1:]])
    theirs = _each(lambda a, t: Quaternion().slerp(Quaternion(a), t), short, shares)
    yield "Quaternion power", angle_between(api.quaternion_power(short, shares), theirs), ROUNDING


def _vector_checks(cases: Cases) -> Iterator[Outcome]:
    u, v, q = cases.vectors, np.roll(cases.vectors, 1, axis=0), cases.quaternions
    yield "Dot product", _gap(api.dot(u, v), _each(lambda a, b: Vector(a).dot(Vector(b)), u, v)), ROUNDING
    yield ("Cross product", _gap(api.cross(u, v), _each(lambda a, b: Vector(a).cross(Vector(b)), u, v)), ROUNDING)
    yield ("Projection", _gap(api.part_along(u, v), _each(lambda a, b: Vector(a).project(Vector(b)), u, v)), ROUNDING)
    yield (
        "Linear blend",
        _gap(api.lerp(u, v, cases.shares), _each(lambda a, b, t: Vector(a).lerp(Vector(b), t), u, v, cases.shares)),
        ROUNDING,
    )
    theirs = _each(lambda a, b: geometry.interpolate_bezier(a, b, (0, 0, 0), (1, 1, 1), 5)[1], u, v)
    yield "Bézier curve", _gap(api.bezier(u, v, np.zeros(3), np.ones(3), 0.25), theirs), ROUNDING
    theirs = _each(lambda a, b: geometry.normal([(0, 0, 0), a, b]), u, v)
    yield (
        "Plane normal",
        _gap(api.normal_from_points(np.zeros(3), u, v), theirs),
        ROUNDING / np.linalg.norm(np.cross(u, v), axis=1),
    )
    theirs = _each(lambda a, t: Matrix.Rotation(t, 2) @ Vector(a), u[:, :2], 3 * v[:, 0])
    yield "Turn in the plane", _gap(api.rotate_in_plane(u[:, :2], 3 * v[:, 0]), theirs), ROUNDING
    scales = np.abs(v) + 0.5
    models = _each(lambda t, r, s: Matrix.LocRotScale(t, Quaternion(r), s), u, q, scales)
    yield "Compose T·R·S", _gap(api.transform_from_trs(u, q, scales), models), ROUNDING
    translation, rotation, scale = api.trs_from_transform(models)
    theirs = _each(lambda model: np.hstack([np.array(part) for part in Matrix(model).decompose()]), models)
    gaps = [_gap(translation, theirs[:, :3]), angle_between(rotation, theirs[:, 3:7]), _gap(scale, theirs[:, 7:])]
    yield "Decompose T·R·S", np.max(gaps, axis=0), ROUNDING
    yield (
        "View matrix",
        _gap(api.view_from_camera(models), _each(lambda model: Matrix(model).inverted(), models)),
        4 * ROUNDING,
    )
    theirs = _each(lambda a: Vector(a).to_track_quat("Z", "Y").to_matrix(), u)
    yield (
        "Look-at frame",
        _gap(api.matrix_from_look_at(np.zeros(3), u, (0, 0, 1)), theirs),
        2 * ROUNDING / (1 - api.unit(u)[:, 2] ** 2),
    )


def outcomes(cases: Cases) -> Iterator[Outcome]:
    for checks in (_euler_checks, _axis_angle_checks, _quaternion_checks, _vector_checks):
        yield from checks(cases)


def quaternion_of(values: tuple[float, ...], mode: str) -> Any:
    """mathutils' reading of channel values."""
    if mode in api.ORDERS:
        return Euler(values, mode).to_quaternion()
    return Quaternion(values).normalized() if mode == "QUATERNION" else Quaternion(values[1:], values[0])


def readings(
    values: tuple[float, ...], mode: str, location: tuple[float, ...], scale: tuple[float, ...]
) -> dict[str, Array]:
    """One pose in every representation, by mathutils."""
    quaternion = quaternion_of(values, mode)
    axis, angle = (quaternion if quaternion.w >= 0 else -quaternion).to_axis_angle()
    found = {order: quaternion.to_euler(order) for order in api.ORDERS}
    found |= {
        "AXIS_ANGLE": (angle, *axis),
        "QUATERNION": quaternion,
        "MATRIX": Matrix.LocRotScale(location, quaternion, scale),
    }
    return {name: np.array(value, dtype=float) for name, value in found.items()}
