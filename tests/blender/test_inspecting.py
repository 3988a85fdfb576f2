"""The cross-check and the inspector."""

import pytest
from bl_ext.user_default.rotation_lab.addon import api
from bl_ext.user_default.rotation_lab.addon.blender.targets import Target
from bl_ext.user_default.rotation_lab.addon.ui.inspector import inspected
from judging import ops, run
from rigging import (
    ARM,
    CLIP_FRAMES,
    MODES,
    euler,
    key,
    keyed,
    new_object,
    values_of,
)


def test_the_cross_check_passes_and_uses_the_selections_keys():
    seeded = {check.operation: check.cases for check in run("cross_check").checks}
    for mode in MODES:
        keyed(mode, CLIP_FRAMES, [*ARM[:3], (0, 90, 0), (900, 0, 180)])
    checks = run("cross_check").checks
    assert all(check.passed and check.worst_difference <= check.threshold for check in checks)
    assert all(check.cases > seeded.get(check.operation, 0) for check in checks)


@pytest.mark.parametrize(
    ("name", "wrong", "caught"),
    [
        (
            "quaternion_from_euler",
            lambda right: lambda angles, order: right(angles, order) * [1, 1, -1, 1],
            "Euler to quaternion",
        ),
        (
            "quaternion_from_euler",
            lambda right: lambda angles, order: right(angles, order[::-1]),
            "Euler to quaternion",
        ),
        ("euler_from_quaternion", lambda right: lambda q, order: right(q, order[::-1]), "Quaternion to Euler"),
        ("quaternion_product", lambda right: lambda p, q: right(q, p), "Quaternion product"),
        ("slerp", lambda right: api.nlerp, "Slerp"),
    ],
)
def test_the_cross_check_catches_a_planted_sign_or_order(monkeypatch, name, wrong, caught):
    monkeypatch.setattr(api, name, wrong(getattr(api, name)))
    with pytest.raises(RuntimeError, match=f"disagrees on: {caught}\n"):
        ops.cross_check()


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_the_inspector_shows_what_mathutils_does(mode):
    obj = new_object(mode)
    key(obj, [1], values_of(euler([(10, 85, 30)]), mode))
    obj.location, obj.scale = (1, 2, 3), (2, 1, 0.5)
    readings = inspected(Target(obj))
    assert len(readings) == 9
    assert [reading.ours for reading in readings] == [reading.theirs for reading in readings]
    assert (readings[0].ours, round(readings[0].lock_distance)) == ([["10.0°", "85.0°", "30.0°"]], 5)
