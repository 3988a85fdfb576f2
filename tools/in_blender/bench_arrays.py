"""The array library beside SciPy and a mathutils loop."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from bl_ext.user_default.rotation_lab.addon import api
from bl_ext.user_default.rotation_lab.addon.core.checked import BLOCK
from bl_ext.user_default.rotation_lab.addon.core.interpolation.keys import Keys, in_time
from bl_ext.user_default.rotation_lab.addon.core.interpolation.methods import METHODS
from mathutils import Euler, Matrix, Quaternion
from scipy.spatial.transform import Rotation, RotationSpline, Slerp
from timing import duration, fastest, row, table

Work = Callable[[], Any]
Case = tuple[Work, Work, Work | None, Work]  # ours, SciPy's, a mathutils loop, and the bare formula on one block
KEYS = 100


def _conversions(count: int) -> dict[str, Case]:
    rotations = Rotation.random(count, 1)
    quaternions, vectors = rotations.as_quat(scalar_first=True), rotations.as_rotvec()
    forms: dict[str, tuple[Any, Any, Any, Any, Any]] = {
        # The array; into SciPy and out of it; into mathutils and out of a mathutils quaternion.
        "quaternion": (
            quaternions,
            partial(Rotation.from_quat, scalar_first=True),
            lambda r: r.as_quat(scalar_first=True),
            Quaternion,
            None,
        ),
        "euler": (
            rotations.as_euler("xyz"),
            partial(Rotation.from_euler, "xyz"),
            lambda r: r.as_euler("xyz"),
            Euler,
            "to_euler",
        ),
        "matrix": (rotations.as_matrix(), Rotation.from_matrix, Rotation.as_matrix, Matrix, "to_matrix"),
        "axis_angle": (
            api.axis_angle_from_quaternion(quaternions),
            lambda a: Rotation.from_rotvec(a[:, :1] * a[:, 1:]),
            Rotation.as_rotvec,
            lambda a: Quaternion(a[1:], a[0]),
            "to_axis_angle",
        ),
        "rotation_vector": (vectors, Rotation.from_rotvec, Rotation.as_rotvec, Quaternion, "to_exponential_map"),
    }

    def loop(rows: list[Any], into: Any, method: str | None) -> Work:
        first = into(rows[0])
        if method is None and isinstance(first, Quaternion):
            return lambda: [into(values) for values in rows]
        if hasattr(first, method or "to_quaternion"):
            convert = getattr(type(first), method or "to_quaternion")
            return lambda: [convert(into(values)) for values in rows]
        finish = getattr(Quaternion, method or "")
        return lambda: [finish(into(values).to_quaternion()) for values in rows]

    cases: dict[str, Case] = {}
    for source, (array, into_scipy, _, into_mathutils, _) in forms.items():
        rows = array.tolist()
        for result, (_, _, out_of_scipy, _, method) in forms.items():
            if ours := getattr(api, f"{result}_from_{source}", None) if result != source else None:
                scipy = partial(lambda into, out, values: out(into(values)), into_scipy, out_of_scipy, array)
                cases[f"{result}_from_{source}"] = (
                    partial(ours, array),
                    scipy,
                    loop(rows, into_mathutils, method),
                    partial(ours.__wrapped__, np.asfortranarray(array[:BLOCK])),
                )
    return cases


def _bare_method(name: str, times: Any, quaternions: Any, at: Any) -> Work:
    method = METHODS[name]
    if not method.on_angles:
        return lambda: in_time(method.build(Keys(times, quaternions)), times)(at)
    angles = api.continuous_eulers(quaternions)
    return lambda: api.quaternion_from_euler.__wrapped__(in_time(method.build(Keys(times, angles)), times)(at))


def _interpolations(count: int) -> dict[str, Case]:
    random = np.random.default_rng(2)
    times, keys = random.uniform(5, 15, KEYS).cumsum(), Rotation.from_rotvec(random.normal(0, 0.6, (KEYS, 3)))
    quaternions, at = keys.as_quat(scalar_first=True), np.linspace(times[0], times[-1], count)
    segments = np.minimum(times.searchsorted(at, side="right") - 1, KEYS - 2)
    places = list(zip(segments.tolist(), ((at - times[segments]) / np.diff(times)[segments]).tolist(), strict=True))
    poses = [Quaternion(key) for key in quaternions]

    def slerp_loop() -> Any:
        return [poses[i].slerp(poses[i + 1], t) for i, t in places]

    cases: dict[str, Case] = {}
    for method in api.METHODS:
        # Neither peer has the other methods, so each meets the nearest thing: a spline if it is curved.
        straight = method in ("SLERP", "NLERP", "AXIS_ANGLE", "EULER_LINEAR")
        scipy = partial(lambda kind: kind(times, keys)(at).as_quat(), Slerp if straight else RotationSpline)
        cases[f"interpolate {method}"] = (
            partial(api.interpolate, times, quaternions, at, method),
            scipy,
            slerp_loop if straight else None,
            _bare_method(method, times, quaternions, at[:: max(count // BLOCK, 1)][:BLOCK]),
        )
    return cases


def arrays() -> None:
    for count in (1_000, 1_000_000):
        table(f"Arrays of {count:,} rotations", "Function", "Ours", "SciPy", "mathutils loop", "Ratio", "NumPy floor")
        timed = partial(fastest, budget=0.5, most=200 if count < 10_000 else 3)
        for name, (ours, scipy, loop, bare) in (_conversions(count) | _interpolations(count)).items():
            own, peers = timed(ours), [timed(peer) for peer in (scipy, loop) if peer]
            ratio = min(peers) / own
            floor = duration(fastest(bare, most=200) * count / min(count, BLOCK)) if ratio < 2 else ""
            row(name, duration(own), *(*map(duration, peers), "")[:2], f"{ratio:.1f}×", floor)
