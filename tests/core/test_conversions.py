import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import ORDERS, apart, of_axis_angle, of_euler, of_quaternion, wxyz
from scipy.spatial.transform import Rotation

from addon import api
from addon.core.rotation.euler import nearest_with_last_angle

EXACT = 1e-12


def hard_rotations():
    """Random, at and near every gimbal lock, at and near 180°, and tiny."""
    random = np.random.default_rng(1)
    gaps = np.array([0, *10.0 ** -np.arange(1, 17)])
    axes = Rotation.random(len(gaps), random).apply([1, 0, 0])
    groups = [Rotation.random(300, random), Rotation.create_group("O")]
    groups += [Rotation.from_rotvec(axes * angles[:, None]) for angles in (gaps, np.pi - gaps)]
    for order in ORDERS:
        for middle in (np.pi / 2 - gaps, gaps - np.pi / 2, np.pi / 2 + gaps):
            angles = random.uniform(-np.pi, np.pi, (len(gaps), 3))
            angles[:, "XYZ".index(order[1])] = middle
            groups.append(of_euler(angles, order))
    return Rotation.concatenate(groups)


HARD = hard_rotations()
FORMS = {
    "quaternion": (wxyz(HARD) * np.random.default_rng(2).choice([-3.0, 1.0], (len(HARD), 1)), of_quaternion),
    "matrix": (HARD.as_matrix(), Rotation.from_matrix),
    "axis_angle": (api.axis_angle_from_quaternion(wxyz(HARD)), of_axis_angle),
}


@pytest.mark.parametrize(("source", "result"), [(a, b) for a in FORMS for b in FORMS if a != b])
def test_conversions_agree_with_scipy(source, result):
    converted = getattr(api, f"{result}_from_{source}")(FORMS[source][0])
    assert apart(FORMS[result][1](converted), HARD) < EXACT


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("order", ORDERS)
def test_euler_round_trips_hold_everywhere(order, form):
    values, read = FORMS[form]
    angles = getattr(api, f"euler_from_{form}")(values, order)
    assert apart(of_euler(angles, order), HARD) < EXACT
    assert apart(read(getattr(api, f"{form}_from_euler")(angles, order)), HARD) < EXACT
    assert np.abs(angles).max() <= np.pi
    assert np.abs(angles[:, "XYZ".index(order[1])]).max() <= np.pi / 2


@given(st.tuples(*[st.floats(-50, 50)] * 3), st.sampled_from(ORDERS), st.sampled_from(ORDERS))
def test_any_angles_keep_their_orientation(angles, order, new_order):
    expected = of_euler(angles, order)
    assert apart(of_euler(api.euler_from_euler(angles, order, new_order), new_order), expected) < EXACT
    assert apart(of_euler(api.other_solution(angles, order), order), expected) < EXACT
    assert apart(of_euler(api.euler_near(angles, (7, -4, 1), order), order), expected) < 1e-6
    assert np.abs(api.wrap_angles(angles)).max() <= np.pi + 1e-12


def test_rotation_vectors_agree_with_scipy():
    vectors = api.rotation_vector_from_quaternion(wxyz(HARD))
    assert apart(Rotation.from_rotvec(vectors), HARD) < EXACT
    assert apart(of_quaternion(api.quaternion_from_rotation_vector(HARD.as_rotvec())), HARD) < EXACT


def test_fixed_xyz_is_rz_ry_rx_and_moving_zyx():
    x, y, z = angles = (0.3, -1.1, 2.0)
    product = api.matrix_about(z, "Z") @ api.matrix_about(y, "Y") @ api.matrix_about(x, "X")
    assert np.allclose(product, Rotation.from_euler("ZYX", [z, y, x]).as_matrix())
    for matrix in (
        api.matrix_from_euler(angles),
        api.matrix_from_euler(angles, "ZYX", axes="MOVING"),
        api.matrix_from_roll_pitch_yaw(x, y, z),
    ):
        assert np.allclose(matrix, product)
    assert not np.allclose(api.matrix_from_euler(angles, "ZYX"), product)


@pytest.mark.parametrize("order", ORDERS)
def test_continuous_eulers_follow_spins_through_gimbal_lock(order):
    angles = np.linspace(0, 1, 721)[:, None] * np.full(3, 4 * np.pi)
    angles[:, "XYZ".index(order[0])] *= 0.4
    signs = np.random.default_rng(3).choice([-1, 1], (721, 1))
    quaternions = wxyz(of_euler(angles, order)) * signs
    followed = api.continuous_eulers(quaternions, order)
    assert apart(of_euler(followed, order), of_quaternion(quaternions)) < 1e-6
    assert np.abs(followed - angles).max() < 0.02
    aligned = api.continuous_quaternions(quaternions)
    assert (aligned[1:] * aligned[:-1]).sum(axis=1).min() > 0.99


def test_gimbal_distance_reads_the_middle_angle():
    assert np.allclose(
        np.degrees([api.gimbal_distance(np.radians([100, -80, 30]), order) for order in ("XYZ", "YXZ", "XZY")]),
        [10, 10, 60],
    )


def test_leading_dimensions_broadcast():
    quaternions = wxyz(HARD[:6]).reshape(2, 1, 3, 4)
    assert api.euler_from_quaternion(quaternions).shape == (2, 1, 3, 3)
    assert api.quaternion_product(quaternions, np.ones((5, 1, 4))).shape == (2, 5, 3, 4)
    assert api.slerp(quaternions[0, 0, 0], quaternions[1, 0, 0], np.zeros(9000)).shape == (9000, 4)
    assert api.matrix_from_quaternion(np.zeros((0, 4))).shape == (0, 3, 3)
    assert api.interpolate([0, 1, 2], quaternions, np.zeros((7, 2))).shape == (2, 1, 7, 2, 4)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: api.quaternion_from_euler([1, 2]), r"angles must have shape \(..., 3\); got \(2,\)"),
        (lambda: api.quaternion_from_euler([1, 2, np.nan]), "angles holds NaN"),
        (lambda: api.quaternion_from_euler([1, 2, 3], "xyz"), "order must be"),
        (lambda: api.euler_from_quaternion([0, 0, 0, 0]), "quaternions holds a zero quaternion"),
        (lambda: api.matrix_from_axis_angle([1, 0, 0, 0]), "axis_angles holds a zero axis"),
        (lambda: api.quaternion_from_matrix(np.eye(4)), "matrices must have shape"),
        (lambda: api.cross(np.ones((2, 3)), np.ones((3, 3))), r"u \(2, 3\), v \(3, 3\)"),
        (lambda: api.dot("a", [1]), "u must be an array"),
        (lambda: api.interpolate([1, 0], np.eye(4)[:2], 0), "times must rise"),
        (lambda: api.interpolate([0, 1, 2], np.eye(4)[:2], 0), "times must have shape"),
        (lambda: api.interpolate([0, 1], np.eye(4)[:2], np.nan), "at holds NaN"),
        (lambda: api.interpolate([0, 1], np.eye(4)[:2], 0, "LERP"), "method must be"),
        (lambda: api.interpolate([0, 1], np.eye(4)[:2], 0, easing="WOBBLE"), "easing must be"),
    ],
)
def test_bad_arguments_are_named(call, named):
    with pytest.raises(ValueError, match=named):
        call()


@pytest.mark.parametrize("order", ORDERS)
def test_no_angles_with_the_same_last_one_come_nearer(order):
    random = np.random.default_rng(3)
    last, free = random.uniform(-7, 7, len(HARD)), np.arange(3) != "XYZ".index(order[2])
    angles = nearest_with_last_angle(wxyz(HARD), last, order)
    assert angles[:, ~free].ravel() == pytest.approx(last)
    left = (of_euler(angles, order).inv() * HARD).magnitude()
    for size in (0.01, 0.3, 3):
        others = of_euler(angles + free * random.normal(0, size, angles.shape), order)
        assert (left <= (others.inv() * HARD).magnitude() + 1e-7).all()
