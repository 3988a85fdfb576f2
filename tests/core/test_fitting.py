"""The fitter by itself. Its curves are played by SciPy's Bézier polynomials, not by the add-on's evaluator."""

import numpy as np
import pytest
from oracle import of_values
from scipy.interpolate import BPoly
from scipy.spatial.transform import Rotation, RotationSpline

from addon.core.channels import LOCATION, MODES, QUATERNION, XYZ
from addon.core.curves.curve import BEZIER, BREAKDOWN, GENERATED, KEYFRAME, LINEAR, plain_curve
from addon.core.curves.track import Track
from addon.core.fitting.fit import fit_all
from addon.core.fitting.request import FitRequest, KeyPolicy, Metric, Source

TIMES = np.array([1.0, 9, 20, 26, 41])
TENTH = np.radians(0.1)


def played(curve, frames):
    if len(curve) == 1:
        return np.full(len(frames), curve.values[0])
    keys = np.column_stack([curve.frames, curve.values]).astype(float)
    straight = (curve.interpolation[:-1] == LINEAR)[:, None]
    thirds = np.diff(keys, axis=0) / 3
    inner = (
        np.where(straight, keys[:-1] + thirds, curve.right[:-1]),
        np.where(straight, keys[1:] - thirds, curve.left[1:]),
    )
    points = BPoly([keys[:-1], *inner, keys[1:]], np.arange(len(keys)))(
        np.linspace(0, len(keys) - 1, 2000 * len(keys) - 1999)
    )
    return np.interp(frames, *points.T)


def values_of(spline, frames):
    return np.column_stack([played(curve, frames) for curve in spline])


def through_poses(seed, mode, tolerance=TENTH):
    path = RotationSpline(
        TIMES, Rotation.from_rotvec(np.random.default_rng(seed).normal(0, 0.35, (5, 3)) + [0, 0.5, 0.2])
    )
    source = Source(
        lambda at: path(at).as_quat(scalar_first=True) if len(at) else np.zeros((0, 4)), QUATERNION, TIMES, mode.rest
    )
    return path, FitRequest(source, plain_curve(TIMES, 0 * TIMES, BEZIER), Metric(mode, tolerance))


def capture(seed, count=300, noise=0.1):
    random, frames = np.random.default_rng(seed), np.arange(1.0, count + 1)
    degrees = 40 * np.sin(frames[:, None] / random.uniform(6, 25, 3)) + random.normal(0, noise, (count, 3))
    track = Track(XYZ, tuple(plain_curve(frames, channel) for channel in np.radians(degrees).T), XYZ.rest)
    ends = plain_curve(frames[[0, -1]], np.zeros(2))
    policy = KeyPolicy(thin=True, added_type=KEYFRAME)
    return FitRequest(
        Source(track, XYZ, frames, track.key_values[0], cornered=True), ends, Metric(XYZ, 5 * TENTH), policy
    )


def degrees_apart(a, b):
    return np.degrees((a.inv() * b).magnitude().max())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mode", MODES.values(), ids=str)
def test_the_tolerance_holds_on_a_dense_grid_with_few_keys(mode, seed):
    path, request = through_poses(seed, mode)
    [spline], frames = fit_all([request]), np.linspace(1, 41, 5003)
    assert degrees_apart(of_values(values_of(spline, frames), mode.name), path(frames)) <= 0.11
    assert degrees_apart(of_values(values_of(spline, TIMES), mode.name), path(TIMES)) < 1e-4
    for curve in spline:
        assert curve.frames[curve.types != GENERATED].tolist() == TIMES.tolist()
        assert len(curve) <= 14


@pytest.mark.parametrize(("noise", "most"), [(0, 90), (0.1, 130)])
def test_thinning_holds_between_samples_and_keeps_under_its_ceiling(noise, most):
    request, frames = capture(1, noise=noise), np.linspace(1, 300, 9001)
    [spline] = fit_all([request])
    wanted = np.column_stack([np.interp(frames, c.frames, c.values) for c in request.source.motion.curves])
    assert degrees_apart(of_values(values_of(spline, frames), "XYZ"), of_values(wanted, "XYZ")) <= 0.51
    assert sum(map(len, spline)) <= most


def test_a_tighter_tolerance_costs_keys_slowly():
    loose, tight = (len(fit_all([through_poses(0, XYZ, tolerance)[1]])[0][0]) for tolerance in (TENTH, TENTH / 16))
    assert loose < tight <= 2.5 * loose


def test_a_result_does_not_depend_on_its_batch():
    requests = [capture(seed, 200 + 31 * seed, 0.1 * (seed % 4)) for seed in range(8)]
    requests += [through_poses(seed, mode, TENTH / 3)[1] for seed in range(5) for mode in MODES.values()]
    alone = [fit_all([request])[0] for request in requests]
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(requests))[: 40 - 9 * seed]
        for number, spline in zip(order, fit_all([requests[number] for number in order]), strict=True):
            assert all(curve.same_as(own) for curve, own in zip(spline, alone[number], strict=True))


def test_a_location_is_fitted_by_distance():
    def circle(at):
        return np.column_stack([np.cos(at / 5), np.sin(at / 5), 0 * at + 2])

    ends = np.array([0.0, 60.0])
    [spline] = fit_all(
        [
            FitRequest(
                Source(circle, LOCATION, ends, LOCATION.rest), plain_curve(ends, ends, BEZIER), Metric(LOCATION, 1e-3)
            )
        ]
    )
    frames = np.linspace(0, 60, 4001)
    assert np.linalg.norm(values_of(spline, frames) - circle(frames), axis=1).max() <= 1.05e-3
    assert [len(curve) <= most for curve, most in zip(spline, (10, 10, 2), strict=True)] == [True] * 3


def test_short_arcs_key_a_spin_at_least_every_half_turn():
    def spin(at):
        return (
            Rotation.from_rotvec(at[:, None] * [0.2, 0.2, 0.1]).as_quat(scalar_first=True)
            if len(at)
            else np.zeros((0, 4))
        )

    ends = np.array([0.0, 60.0])
    request = FitRequest(
        Source(spin, QUATERNION, ends, XYZ.rest),
        plain_curve(ends, ends),
        Metric(XYZ, TENTH),
        KeyPolicy(short_arcs=True),
    )
    curve = fit_all([request])[0][0]
    assert BREAKDOWN in curve.types and 0.3 * np.diff(curve.frames[curve.types != GENERATED]).max() < np.pi


@pytest.mark.parametrize("mode", MODES.values(), ids=str)
def test_the_metric_is_scipys_angle_when_small_and_counts_whole_turns(mode):
    random = np.random.default_rng(3)
    values = random.uniform(-3, 3, (500, mode.width))
    offsets = random.normal(0, 1e-4, values.shape)
    true = (of_values(values, mode.name).inv() * of_values(values + offsets, mode.name)).magnitude()
    assert np.sqrt(mode.squared_gap(offsets.T, values.T)) == pytest.approx(true, rel=2e-3, abs=1e-7)
    assert np.linalg.norm(mode.gap_rows(values.T) @ offsets[..., None], axis=(1, 2)) == pytest.approx(
        true, rel=5e-3, abs=1e-7
    )
    turn = -2 * values if mode is QUATERNION else np.tile(2 * np.pi * np.eye(mode.width)[0], (500, 1))
    assert mode.squared_gap(turn.T, values.T).min() > 9


@pytest.mark.parametrize("mode", MODES.values(), ids=str)
def test_a_symmetry_changes_no_pose_and_brings_values_no_further(mode):
    values, reference = np.random.default_rng(4).uniform(-9, 9, (2, 300, mode.width))
    scale, shift = mode.symmetry_towards(values, reference)
    assert degrees_apart(of_values(values * scale + shift, mode.name), of_values(values, mode.name)) < 1e-9
    assert np.abs(mode.angles(values * scale + shift - reference)).max(initial=0) <= np.pi
