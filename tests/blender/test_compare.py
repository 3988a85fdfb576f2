import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon import api
from bl_ext.user_default.rotation_lab.addon.blender.targets import Target
from bl_ext.user_default.rotation_lab.addon.ui.inspector import inspected
from judging import action_state, data_blocks, ops, playback, quarters, run, steps, worst
from rigging import (
    ARM,
    CLIP_FRAMES,
    MODES,
    ORDERS,
    about_z,
    euler,
    key,
    keyed,
    new_object,
    new_rig,
    push_down,
    select,
    select_bones,
    values_of,
)
from scipy.spatial.transform import Slerp

FRAMES = quarters(1, 49)


def copies():
    return {row.name: row.copy for row in bpy.context.scene.rotation_lab.comparison.rows[1:]}


def test_each_method_gets_a_labelled_coloured_copy_in_a_row():
    bpy.ops.mesh.primitive_monkey_add(location=(3, 1, 2))
    obj = key(bpy.context.object, CLIP_FRAMES, np.radians(ARM))
    original, before = action_state(obj.animation_data.action), playback(obj, FRAMES)
    report = run("compare", methods=set(api.METHODS))
    assert action_state(obj.animation_data.action) == original
    row = copies()
    assert list(row) == list(api.METHODS)
    assert len({tuple(copy.color) for copy in row.values()}) == len(row)
    gaps = np.diff([obj.location, *(copy.location for copy in row.values())], axis=0)
    assert np.allclose(gaps, gaps[0] * [1, 0, 0], atol=1e-4) and gaps[0, 0] > obj.dimensions.x
    [collection] = {copy.users_collection[0] for copy in row.values()}
    assert {"Original", "Slerp", "Three-Key\n(Misses Keys)"} <= {
        o.data.body for o in collection.objects if o.type == "FONT"
    }
    slerp = playback(row["SLERP"], FRAMES)
    assert worst(slerp, Slerp(CLIP_FRAMES, euler(ARM))(FRAMES)) < 0.02
    figures = report.comparison[0]
    measured = steps(before).sum(), 4 * steps(before).max(), worst(before, slerp), 15
    assert (figures.travelled, figures.peak_speed, figures.worst_deviation, figures.keys) == pytest.approx(
        measured, abs=0.01
    )


def test_orders_play_the_same_angles():
    keyed("XYZ", CLIP_FRAMES, ARM)
    run("compare", methods=set(), orders=set(ORDERS))
    for order, copy in copies().items():
        assert worst(playback(copy, CLIP_FRAMES), euler(ARM, order)) < 0.002


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_a_bones_stand_in_faces_as_the_bone_does(mode):
    rig = new_rig(("Root", "Arm"), mode, chained=True)
    rig.rotation_euler = (0.3, 0.2, 1)
    bone = key(rig.pose.bones[1], CLIP_FRAMES, values_of(euler(ARM), mode))
    select_bones(rig, "Arm")
    run("compare")
    expected = playback(rig, CLIP_FRAMES, "matrix_world") * playback(bone, CLIP_FRAMES, "matrix")
    assert bpy.context.mode == "POSE"
    for copy in copies().values():
        assert worst(playback(copy, CLIP_FRAMES, "matrix_world"), expected) < 0.002


def test_copies_keep_time_with_an_nla_strip():
    obj = keyed("QUATERNION", CLIP_FRAMES, ARM, "LINEAR")
    push_down(obj, start=20, scale=2)
    run("compare")
    assert worst(playback(copies()["NLERP"], range(20, 110)), playback(obj, range(20, 110))) < 0.02


def test_comparing_again_replaces_the_row_and_removing_leaves_nothing():
    keyed("XYZ", CLIP_FRAMES, ARM)
    clean = data_blocks()
    run("compare")
    once = data_blocks()
    select(copies()["SLERP"])
    run("compare")
    assert data_blocks() == once != clean
    bpy.data.objects.remove(copies()["NLERP"])
    ops.remove_comparison()
    assert data_blocks() == clean


def test_removing_keeps_what_the_user_put_in_the_collection():
    keyed("XYZ", CLIP_FRAMES, ARM)
    run("compare")
    bpy.context.scene.rotation_lab.comparison.collection.objects.link(bpy.data.objects.new("Mine", None))
    ops.remove_comparison()
    assert sorted(bpy.context.scene.objects.keys()) == ["Mine", "Thing"]


@pytest.mark.parametrize(
    ("example", "least"), [("GIMBAL_LOCK", 30), ("LONG_WAY", 170), ("ORDER", 90), ("UNEVEN_SPEED", 7.9)]
)
def test_examples_show_their_point_in_a_scene_of_their_own(example, least):
    home = bpy.context.scene
    report = run("add_example", example=example)
    assert bpy.context.scene != home and not home.objects
    assert max(row.worst_deviation for row in report.comparison) > least
    assert run("bake").changed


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


def test_even_speed_shows_in_the_figures():
    keyed("QUATERNION", (1, 25), about_z(0, 179), "LINEAR")
    original, slerp, *_ = run("compare").comparison
    assert original.worst_deviation == pytest.approx(8.0, abs=0.05)
    assert (slerp.peak_speed, slerp.keys) == pytest.approx((179 / 24, 8), abs=0.01)
