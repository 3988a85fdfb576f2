import bpy
import numpy as np
import pytest
from animating import set_handles
from bl_ext.user_default.rotation_lab.addon import results
from judging import action_state, file_state, ops, playback, quarters, run, subframes, travel, worst
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    MODES,
    ORDERS,
    about_z,
    assign,
    curves_of,
    cycle,
    euler,
    frames_of,
    key,
    keyed,
    keys_of,
    new_object,
    new_rig,
    push_down,
    select,
    values_of,
)


def kinds(report):
    return [(finding.kind, finding.safe) for finding in report.findings]


def scanned():
    before = file_state()
    report = run("scan")
    assert file_state() == before
    return report


def repaired(obj):
    """Repair, checking that no pose moves, no key is added, and a second repair has nothing to do."""
    frames, count = frames_of(obj), len(keys_of(obj))
    poses = playback(obj, frames)
    run("repair")
    assert worst(playback(obj, frames), poses) < 0.002
    assert len(keys_of(obj)) == count
    after = file_state()
    assert not run("repair").changed
    assert file_state() == after


@pytest.mark.parametrize("mode", MODES)
def test_clean_animation_has_no_findings(mode):
    keyed(mode, CLIP_FRAMES, MILD)
    assert scanned().findings == []


def test_a_negated_key_travels_20_degrees_after_repair():
    obj = key(new_object("QUATERNION"), (1, 21), values_of(euler(about_z(0, 20)), "QUATERNION") * [[1], [-1]])
    [finding] = scanned().findings
    assert (finding.kind, finding.frame, finding.place.action) == ("SIGN_FLIP", 1, "ThingAction")
    assert finding.size == pytest.approx(320, abs=0.1)
    repaired(obj)
    assert travel(obj, 1, 21) == pytest.approx(20, abs=0.01)


def test_opposite_signs_on_adjacent_frames_become_still():
    obj = key(new_object("QUATERNION"), (1, 2), [(0.5, 0.5, 0.5, 0.5), (-0.5, -0.5, -0.5, -0.5)], "LINEAR")
    repaired(obj)
    assert travel(obj, 1, 2) < 0.001


@pytest.mark.parametrize("turns", [(0, 720), (0, 360), (-180, 180), (0, 360, 0), (0, 200, 400, 600), (0, 500)])
def test_spins_are_not_faults(turns):
    obj = keyed("XYZ", range(1, 24 * len(turns), 24), about_z(*turns))
    before = action_state(obj.animation_data.action)
    assert run("repair").findings == []
    assert action_state(obj.animation_data.action) == before


@pytest.mark.parametrize("turns", [(376, 132), (0, 270), (0, 350), (0, -20, 370, 360)])
def test_what_may_be_a_spin_is_listed_and_waits_to_be_chosen(turns):
    obj = keyed("XYZ", range(1, 24 * len(turns), 24), about_z(*turns))
    before, last = action_state(obj.animation_data.action), frames_of(obj)[-1]
    assert kinds(run("repair")) == [("LONG_WAY", False)]
    assert action_state(obj.animation_data.action) == before
    run("repair", finding=0)
    assert travel(obj, 1, last) < 117
    assert not results.findings.items


@pytest.mark.parametrize("order", ORDERS)
def test_repair_moves_no_pose_in_any_order(order):
    middle = np.array(list("XYZ")) == order[1]
    for poses in ([(80, 0, 0), (80, 170, 170)], [np.where(middle, 80, 0), np.where(middle, 80, 170)]):
        obj = keyed(order, (1, 11), poses)
        before = travel(obj, 1, 11)
        repaired(obj)
        assert travel(obj, 1, 11) <= before + 1e-3
    assert travel(obj, 1, 11) < 30


@pytest.mark.parametrize("step", [30, 90])
@pytest.mark.parametrize("axis", np.eye(3).tolist())
@pytest.mark.parametrize("mode", MODES)
def test_a_full_turn_keyed_from_matrices_travels_360(mode, axis, step):
    obj, frames = new_object(mode), list(range(1, 5 * 360 // step + 2, 5))
    values = values_of(euler(np.arange(0, 361, step)[:, None] * axis), mode)
    if mode == "AXIS_ANGLE":
        values[[0, -1], 1:] = axis
    key(obj, frames, values, "LINEAR")
    repaired(obj)
    assert travel(obj, 1, frames[-1]) == pytest.approx(360, abs=0.1)


def test_handles_follow_their_keys():
    obj = keyed("ZXY", CLIP_FRAMES, MILD)
    for point in keys_of(obj):
        point.handle_left_type = point.handle_right_type = "FREE"
        point.handle_right.y += 0.2
    before = playback(obj, quarters(1, 49))
    for fcurve, scale in zip(curves_of(obj), (-1, 1, 1), strict=True):
        point = fcurve.keyframe_points[2]
        for place in (point.handle_left, point.handle_right, point.co):
            place.y = np.pi + scale * place.y
    assert kinds(scanned()) == [("SOLUTION_JUMP", True)] * 2
    repaired(obj)
    assert worst(playback(obj, quarters(1, 49)), before) < 0.002


def test_a_flipped_axis_is_mended():
    obj = key(new_object("AXIS_ANGLE"), (1, 11, 21), [(0.5, 0, 0.1, 1), (-0.9, 0.1, 0, -1), (1.2, 0, 0, 1)])
    repaired(obj)
    assert travel(obj, 1, 21) < 50


def test_a_wrap_in_a_channel_with_its_own_frames_is_mended():
    obj = key(key(new_object(), (1, 21), np.radians([170, -170]), index=2), (1, 11, 21), (0, 0.1, 0), index=0)
    run("repair")
    assert travel(obj, 1, 21) < 30
    assert len(keys_of(obj)) == 5


def test_a_gimbal_detour_is_listed_but_a_plain_pass_is_not():
    keyed("XYZ", (1, 25), [(0, 90, 0), (-90, 0, -90)], "LINEAR")
    keyed("XYZ", (1, 25), [(20, 0, 10), (20, 170, 10)], name="Plain")
    [finding] = scanned().findings
    assert (finding.kind, finding.place.object, round(finding.size)) == ("GIMBAL", "Thing", 26)


@pytest.mark.parametrize(("source", "mode"), [("QUATERNION", "XYZ"), ("ZXY", "QUATERNION"), ("AXIS_ANGLE", "YZX")])
def test_dead_curves_are_named_and_revived(source, mode):
    obj = keyed(source, CLIP_FRAMES, ARM)
    before = playback(obj, quarters(1, 49))
    obj.rotation_mode = mode
    assert travel(obj, 1, 49) == 0
    assert kinds(scanned()) == [("DEAD_CURVES", True)]
    run("repair")
    assert obj.rotation_mode == mode
    assert worst(playback(obj, quarters(1, 49)), before) <= 0.05
    assert not {"DEAD_CURVES"} & {kind for kind, _ in kinds(scanned())}


def test_dead_curves_beside_live_ones_are_deleted_only_when_chosen():
    obj = key(
        keyed("XYZ", CLIP_FRAMES, MILD), CLIP_FRAMES, values_of(euler(ARM), "QUATERNION"), prop="rotation_quaternion"
    )
    assert kinds(run("repair")) == [("DEAD_CURVES", False)]
    run("repair", finding=0)
    assert (len(curves_of(obj)), len(curves_of(obj, "rotation_quaternion"))) == (3, 0)


@pytest.mark.parametrize("value", [0, float("nan")])
def test_bad_values_are_listed_and_deleted_when_chosen(value):
    obj = keyed("QUATERNION", CLIP_FRAMES, MILD)
    for fcurve in curves_of(obj):
        fcurve.keyframe_points[2].co.y = value
    [finding] = run("repair").findings
    assert (finding.kind, finding.frame) == ("BAD_VALUE", 25)
    run("repair", finding=0)
    assert frames_of(obj) == [1, 13, 37, 49]


def test_unnormalised_keys_are_normalised():
    obj = key(
        new_object("QUATERNION"),
        CLIP_FRAMES,
        values_of(euler(MILD), "QUATERNION") * [[1], [5], [1], [0.2], [1]],
        "LINEAR",
    )
    assert kinds(scanned()) == [("UNNORMALISED", True)]
    repaired(obj)
    assert (
        worst(
            playback(obj, quarters(1, 49)), playback(keyed("QUATERNION", CLIP_FRAMES, MILD, "LINEAR"), quarters(1, 49))
        )
        < 0.002
    )


def test_an_open_loop_is_listed_and_closed_when_chosen():
    closed, obj = (
        keyed("XYZ", (1, 9, 17), about_z(0, 170, 360)),
        keyed("XYZ", (1, 9, 17), about_z(0, 40, 12), name="Open"),
    )
    for fcurve in curves_of(closed) + curves_of(obj):
        fcurve.modifiers.new("CYCLES")
    [finding] = run("repair").findings
    assert (finding.kind, finding.place.object, round(finding.size)) == ("OPEN_LOOP", "Open", 12)
    run("repair", finding=0)
    assert worst(playback(obj, [17]), playback(obj, [1])) < 0.002


def test_an_open_loop_is_closed_where_the_nearest_angles_would_move_a_still_channel():
    cycle(obj := keyed("YXZ", (9, 21, 27), [(109, -112, 101), (0, -112, 56), (72, -112, -79)]))
    [finding] = [number for number, own in enumerate(run("scan").findings) if own.kind == "OPEN_LOOP"]
    run("repair", finding=finding)
    assert worst(playback(obj, [27]), playback(obj, [9])) < 0.002


def test_an_open_loop_in_one_of_several_moving_channels_is_left_to_the_user():
    curves_of(keyed("XYZ", (1, 9, 17), MILD[:3]))[0].modifiers.new("CYCLES")
    assert [(own.kind, own.mendable) for own in run("scan").findings] == [("OPEN_LOOP", False)]


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_an_nla_blend_the_long_way_is_named_and_mended(mode):
    obj = keyed(mode, (1, 40), about_z(170, 170))
    push_down(obj)
    key(obj, (1, 40), values_of(euler(about_z(-170, -170)), mode))
    push_down(obj, start=10, blend_in=20, extrapolation="HOLD_FORWARD")
    assert travel(obj, 1, 45) == pytest.approx(340, abs=1)
    [finding] = scanned().findings
    assert (finding.kind, finding.place.action, round(finding.size)) == ("NLA_SEAM", "ThingAction.001", 320)
    run("repair")
    assert travel(obj, 1, 45) == pytest.approx(20, abs=0.1)


def _over_a_base(mode, **settings):
    """A strip whose values are a turn, or a sign, away from those of the one beneath it."""
    obj = keyed(mode, (1, 40), about_z(170, 170))
    base = push_down(obj)
    key(obj, (1, 40), values_of(euler(about_z(-150, -150)), mode))
    return obj, base, push_down(obj, start=10, **settings)


def _at_half_influence(mode):
    obj, _, strip = _over_a_base(mode, use_animated_influence=True)
    strip.fcurves[0].keyframe_points[0].co_ui.y = 0.5
    return obj


def _fading_out_to_rest(mode):
    obj, base, _ = _over_a_base(mode, blend_in=10, blend_out=8, extrapolation="NOTHING")
    base.action_frame_end, base.extrapolation = 25, "NOTHING"
    return obj


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize("build", [_at_half_influence, _fading_out_to_rest])
def test_a_seam_whose_mend_would_move_other_frames_is_left_to_the_user(build, mode):
    before = playback(obj := build(mode), frames := subframes(1, 60))
    assert [(own.kind, own.safe) for own in scanned().findings] == [("NLA_SEAM", False)]
    assert not run("repair").repaired and worst(playback(obj, frames), before) < 1e-3


def test_the_list_is_worst_first_and_a_click_goes_to_the_fault():
    rig = new_rig(("Arm", "Leg"), "XYZ")
    key(rig.pose.bones[0], (3, 4), np.radians(about_z(120, -120)))
    key(rig.pose.bones[1], (17, 18), np.radians(about_z(179, -179)))
    select()
    assert [finding.place.bone for finding in scanned().findings] == ["Leg", "Arm"]
    ops.show_finding(index=0)
    assert ([bone.name for bone in bpy.context.selected_pose_bones], bpy.context.scene.frame_current) == (["Leg"], 17)
    assert bpy.context.scene.rotation_lab.focus.bone == "Leg"
    run("repair", finding=0)
    assert [finding.place.bone for finding in results.findings.items] == ["Arm"]
    assert [finding.place.bone for finding in run("repair", listed=True).repaired] == ["Arm"]


def test_repair_with_nothing_selected_needs_the_whole_file_asked_for():
    keyed("XYZ", (1, 2), about_z(179, -179))
    select()
    with pytest.raises(RuntimeError, match="Nothing is selected"):
        ops.repair()
    assert len(run("repair", whole_file=True).repaired) == 1


def test_a_skin_stands_for_its_rig():
    rig, skin = new_rig(("Arm",), "XYZ"), new_object(name="Skin", data=bpy.data.meshes.new("Skin"))
    key(rig.pose.bones["Arm"], (1, 10, 20, 30), np.radians(about_z(150, 170, -170, -150)))
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    select(skin)
    assert [finding.place.bone for finding in run("scan").findings] == ["Arm"] == [run("repair").repaired[0].place.bone]
    with pytest.raises(RuntimeError, match='Select its rig, "Rig"'):
        ops.bake()


def test_whole_file_reaches_beyond_the_list():
    for name in ("Unlisted", "Listed"):
        select(keyed("XYZ", (1, 10, 20, 30), about_z(150, 170, -170, -150), name=name))
    run("scan")
    assert len(run("repair", listed=True, whole_file=True).repaired) == 2
    assert run("scan").headline == 'No rotation faults found on "Listed" in the active actions'


def test_free_handles_that_were_placed_across_a_wrap_do_not_swing_once_it_is_mended():
    obj = keyed("XYZ", (1, 11, 21, 31), about_z(130, 160, -170, -140), "BEZIER")
    for point in curves_of(obj)[2].keyframe_points[1:3]:
        set_handles(point, (-3, 170), (3, -170))
    assert [finding.kind for finding in run("repair").repaired] == ["WRAP"]
    assert travel(obj, 1, 31) == pytest.approx(90, abs=1)


def test_an_anticipation_beside_a_wrap_stays():
    obj = keyed("XYZ", (1, 13, 25, 37, 49), [(0, 0, 40), (0, 0, 100), (10, 5, 165), (15, 0, -165), (15, 0, -100)])
    point = curves_of(obj)[2].keyframe_points[3]
    point.handle_left_type = point.handle_right_type = "FREE"
    point.handle_right = 42, point.co.y - np.radians(100)
    before = playback(obj, frames := subframes(37, 49))
    assert run("repair").repaired and worst(playback(obj, frames), before) < 0.01


@pytest.mark.parametrize(("job", "options"), [("bake", {"path": "SHORTEST"}), ("convert", {"mode": "QUATERNION"})])
def test_a_fault_that_another_job_has_mended_leaves_the_list(job, options):
    one, other = (keyed("XYZ", (1, 2), about_z(179, -179), name=name) for name in ("One", "Other"))
    select(one, other)
    assert len(scanned().findings) == 2
    select(one)
    run(job, **options)
    assert [finding.place.object for finding in results.findings.items] == ["Other"]


def test_the_list_follows_a_shared_action_into_its_copy():
    one = keyed("XYZ", range(1, 7), about_z(150, 170, -170, -150, -170, 170), "LINEAR")
    assign(new_object(name="Other"), one.animation_data.action)
    select(one)
    assert len(scanned().findings) == 2
    for _ in range(2):
        run("repair", finding=0)
    assert not results.findings.items and travel(one, 1, 6) < 101


def test_a_deleted_object_keeps_no_other_in_the_list_from_being_repaired():
    one, other = (keyed("XYZ", (1, 2), about_z(179, -179), name=name) for name in ("One", "Other"))
    select(one, other)
    scanned()
    bpy.data.objects.remove(one)
    run("repair", listed=True)
    assert not results.findings.items and travel(other, 1, 2) < 3
