import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import apart, of_euler, of_quaternion, wxyz
from scipy.interpolate import BPoly, CubicHermiteSpline
from scipy.spatial.transform import Rotation, RotationSpline, Slerp

from addon import api

TIMES = np.array([0, 3, 11, 13, 24.5, 30])
AT = np.linspace(0, 30, 241)
ANGLES = np.random.default_rng(6).uniform(-1.2, 1.2, (6, 3))
KEYS = of_euler(ANGLES, "XYZ")
FLIPPED = wxyz(KEYS) * np.array([1, -1, -2, 1, -1, 0.5])[:, None]


def motion(method, at=AT, **options):
    return of_quaternion(api.interpolate(TIMES, FLIPPED, at, method, **options))


def about_z(times, degrees, at, method, **options):
    keys = wxyz(Rotation.from_euler("z", np.array(degrees)[:, None], degrees=True))
    return of_quaternion(api.interpolate(times, keys, at, method, **options)).as_rotvec(degrees=True)[..., 2]


def test_slerp_agrees_with_scipy_whatever_the_signs():
    assert apart(motion("SLERP"), Slerp(TIMES, KEYS)(AT)) < 1e-12


@pytest.mark.parametrize("angle", [0, 1e-14, 1e-7, 1, np.pi - 1e-9])
def test_slerp_survives_tiny_and_half_turns(angle):
    step = Rotation.from_rotvec([0, angle, 0])
    assert apart(of_quaternion(api.slerp(FLIPPED[0], wxyz(KEYS[0] * step), 0.3)), KEYS[0] * step**0.3) < 1e-12


@pytest.mark.parametrize("count", [2, 3, 6, 80])
def test_spline_agrees_with_scipy(count):
    random = np.random.default_rng(count)
    times, keys = (random.uniform(2, 6, count).cumsum(), Rotation.from_rotvec(random.normal(0, 0.6, (count, 3))))
    at = np.linspace(times[0], times[-1], 500)
    assert (
        apart(of_quaternion(api.interpolate(times, wxyz(keys), at, "SPLINE")), RotationSpline(times, keys)(at)) < 1e-6
    )


def test_blends_of_components_follow_their_definitions():
    def lerped(values):
        return np.column_stack([np.interp(AT, TIMES, channel) for channel in values.T])

    assert apart(motion("NLERP"), of_quaternion(lerped(wxyz(KEYS)))) < 1e-12
    assert apart(motion("AXIS_ANGLE"), Rotation.from_rotvec(lerped(KEYS.as_rotvec()))) < 1e-12
    assert apart(motion("EULER_LINEAR"), of_euler(lerped(ANGLES), "XYZ")) < 1e-12
    assert_allclose(api.nlerp([1, 0, 0, 0], [0, 0, 0, 2], 0.25), np.array([3, 0, 0, 1]) / 10**0.5)


def test_euler_cubic_is_catmull_rom():
    before, after = np.maximum(np.arange(6) - 1, 0), np.minimum(np.arange(6) + 1, 5)
    slopes = (ANGLES[after] - ANGLES[before]) / (TIMES[after] - TIMES[before])[:, None]
    ours = api.interpolate_eulers(TIMES, ANGLES, AT, "EULER_CUBIC", order="ZXY")
    assert apart(of_quaternion(ours), of_euler(CubicHermiteSpline(TIMES, ANGLES, slopes)(AT), "ZXY")) < 1e-12


def test_positions_use_the_same_polynomials():
    a, b, c, d = ANGLES[:4]
    t = np.linspace(0, 1, 9)
    assert_allclose(api.bezier(a, b, c, d, t), BPoly(ANGLES[:4, None], [0, 1])(t))
    assert_allclose(api.hermite(a, b, c, d, t), CubicHermiteSpline([0, 1], [a, c], [b, d])(t))
    assert_allclose(api.lerp(a, b, 0.25), 0.75 * a + 0.25 * b)


def test_three_key_cubic_misses_its_middle_key():
    assert about_z([0, 1, 2], [0, 90, 0], np.linspace(0, 2, 201), "THREE_KEY_CUBIC").max() == pytest.approx(22.5)
    assert_allclose(about_z([0, 1, 2, 4], [0, 90, 10, 50], [2, 3, 4], "THREE_KEY_CUBIC"), [10, 30, 50])


@pytest.mark.parametrize("method", [method for method in api.METHODS if method != "THREE_KEY_CUBIC"])
def test_methods_hit_their_keys_and_hold_the_ends(method):
    assert apart(motion(method, TIMES), KEYS) < 1e-12
    assert apart(motion(method, [-5, 99]), KEYS[[0, -1]]) < 1e-12
    assert apart(of_quaternion(api.interpolate([3], FLIPPED[:1], [0, 9], method)), KEYS[0]) < 1e-12


@pytest.mark.parametrize("method", ["EULER_CUBIC", "EULER_BEZIER", "SQUAD", "BEZIER", "SPLINE"])
def test_smooth_methods_have_continuous_velocity_at_uneven_keys(method):
    before, on, after = (motion(method, TIMES[1:-1] + step) for step in (-1e-6, 0, 1e-6))
    assert_allclose((before.inv() * on).as_rotvec() / 1e-6, (on.inv() * after).as_rotvec() / 1e-6, atol=1e-5)


def test_squad_at_even_times_is_shoemakes():
    def slerped(a, b, t):
        return a * (a.inv() * b) ** t

    keys = Rotation.from_rotvec(ANGLES[:4] / 2)
    inner = [
        keys[i] * Rotation.from_rotvec(-sum((keys[i].inv() * keys[j]).as_rotvec() for j in (i - 1, i + 1)) / 4)
        for i in (1, 2)
    ]
    expected = slerped(slerped(keys[1], keys[2], 0.3), slerped(*inner, 0.3), 2 * 0.3 * 0.7)
    assert apart(of_quaternion(api.interpolate(range(4), wxyz(keys), 1.3, "SQUAD")), expected) < 1e-12


@pytest.mark.parametrize("method", ["BEZIER", "EULER_BEZIER"])
def test_bezier_holds_still(method):
    played = about_z([0, 10, 20, 30], [0, 90, 90, 0], AT, method)
    assert_allclose(played[(AT >= 10) & (AT <= 20)], 90)
    assert played.max() < 90 + 1e-9


def test_easing_runs_along_the_arc():
    t = np.linspace(0, 1, 11)
    assert_allclose(about_z([0, 1], [0, 100], t, "SLERP", easing="SINE"), 50 - 50 * np.cos(np.pi * t), atol=1e-9)
    assert_allclose(about_z([0, 1], [0, 100], t, "SLERP", easing="QUAD", ease="IN"), 100 * t**2, atol=1e-9)
    assert about_z([0, 1], [0, 100], t, "SLERP", easing="BACK", ease="OUT").max() > 105
