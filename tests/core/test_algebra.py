import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import apart, of_quaternion, wxyz
from scipy.spatial.transform import Rotation

from addon import api

U, V, W = np.random.default_rng(4).normal(size=(3, 50, 3))
P, Q = np.random.default_rng(5).normal(size=(2, 50, 4))


def close(actual, expected):
    assert_allclose(actual, np.broadcast_to(expected, np.shape(actual)), atol=1e-12)


def test_laws_of_the_cross_product():
    close(api.cross(U, V), np.cross(U, V))
    close(api.cross(U, V), -api.cross(V, U))
    close(api.cross(U, V + W), api.cross(U, V) + api.cross(U, W))
    assert not np.allclose(api.cross(U, api.cross(V, W)), api.cross(api.cross(U, V), W))
    close(api.length(api.cross(U, V)) ** 2, api.dot(U, U) * api.dot(V, V) - api.dot(U, V) ** 2)


def test_a_vector_splits_along_and_across_another():
    along, across = api.part_along(U, V), api.part_across(U, V)
    close(along + across, U)
    assert api.are_parallel(along, V).all() and api.are_orthogonal(across, V).all()
    assert not api.are_parallel(U, V).any() and not api.are_orthogonal(U, V).any()


def test_counter_clockwise_points_face_the_viewer():
    close(api.normal_from_points([0, 0, 1], [2, 0, 1], [0, 3, 1]), [0, 0, 1])
    with pytest.raises(ValueError, match="one line"):
        api.normal_from_points([0, 0, 0], [1, 1, 1], [2, 2, 2])


def test_the_model_matrix_scales_then_turns_then_moves():
    scales = np.abs(V) + 0.1
    model = api.transform_from_trs(U, Q, scales)
    close(
        model, api.transform_from_translation(U) @ api.transform_from_quaternion(Q) @ api.transform_from_scale(scales)
    )
    close(api.transform_points(W, model), of_quaternion(Q).apply(W * scales) + U)
    translation, rotation, scale = api.trs_from_transform(model)
    close(np.hstack([translation, scale]), np.hstack([U, scales]))
    assert apart(of_quaternion(rotation), of_quaternion(Q)) < 1e-12
    mirrored = api.transform_from_trs(U, Q, scales * [-1, 1, 1])
    close(api.transform_from_trs(*api.trs_from_transform(mirrored)), mirrored)


def test_transforms_of_the_plane():
    matrix = (
        api.transform_from_translation([1, 2]) @ api.transform_from_angle(np.pi / 2) @ api.transform_from_scale([2, 3])
    )
    close(api.transform_points([1, 1], matrix), [-2, 4])
    close(api.rotate_in_plane([1, 0], np.pi / 3), [0.5, 0.75**0.5])


def test_only_turns_and_moves_are_rigid():
    assert api.is_rigid(api.transform_from_trs(U, Q, [1, 1, 1])).all()
    projection = np.eye(4) + 0.1 * np.eye(4, k=-3)
    assert not api.is_rigid(
        [np.diag([1, 2, 1, 1]), np.diag([-1, 1, 1, 1]), np.eye(4) + 0.1 * np.eye(4, k=1), projection]
    ).any()


def test_the_look_at_frame_is_right_handed_and_defined_along_up():
    frames = api.matrix_from_look_at(U, V, [0, 1, 0])
    close(frames[..., 2], api.unit(V - U))
    close(frames[..., 0], api.unit(np.cross([0, 1, 0], V - U)))
    close(api.matrix_from_basis(*np.moveaxis(frames, -1, 0)), frames)
    overhead = api.matrix_from_look_at([0, 0, 0], [0, 5, 0], [0, 1, 0])
    close(np.linalg.det([*frames, overhead]), 1)
    camera = api.transform_from_trs(U, api.quaternion_from_matrix(frames), [1, 1, 1])
    close(api.transform_points(V, api.view_from_camera(camera)), api.length(V - U)[:, None] * [0, 0, 1])


def test_rodrigues_formula_agrees_with_scipy():
    angles = 5 * W[:, 0]
    close(api.rotate_about_axis(U, V, angles), Rotation.from_rotvec(api.unit(V) * angles[:, None]).apply(U))


def test_quaternion_algebra():
    i, j, k = np.eye(4)[1:]
    close(api.quaternion_product(i, j), k)
    close(api.quaternion_difference(api.quaternion_sum(P, Q), Q), P)
    assert apart(of_quaternion(api.quaternion_product(P, Q)), of_quaternion(P) * of_quaternion(Q)) < 1e-12
    close(api.quaternion_product(api.quaternion_quotient(P, Q), Q), P)
    close(api.quaternion_product(Q, api.quaternion_inverse(Q)), [1, 0, 0, 0])
    close(api.quaternion_product(Q, api.quaternion_conjugate(Q))[:, 0], api.quaternion_norm(Q) ** 2)
    close(api.rotate_by_quaternion(U, Q), of_quaternion(Q).apply(U))
    close(api.angle_between(P, Q), (of_quaternion(P).inv() * of_quaternion(Q)).magnitude())


def test_exp_log_and_power():
    quaternions = np.vstack([Q, [2, 0, 0, 0], [-2, 0, 0, 0]])
    close(api.quaternion_exp(api.quaternion_log(quaternions)), quaternions)
    close(api.quaternion_power(Q, 2), api.quaternion_product(Q, Q))
    turn = Rotation.from_rotvec([0.3, -1.2, 2.0])
    assert apart(of_quaternion(api.quaternion_power(wxyz(turn), 0.3)), turn**0.3) < 1e-12
