"""Rotate and aim among other motion: blends, locks, Auto Key, layers and characters."""

import addon_utils
import bpy
import numpy as np
import pytest
from animating import in_editor, key_pose, poses_of
from judging import (
    errors,
    file_state,
    go_to,
    in_world,
    ops,
    playback,
    quarters,
    rotations_of,
    run,
    steps,
    subframes,
    worst,
)
from mathutils import Vector
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    assign,
    blink,
    curves_of,
    euler,
    frames_of,
    held_prop,
    in_nla_editor,
    key,
    keyed,
    new_limb,
    new_object,
    new_rig,
    push_down,
    select,
    select_bones,
    values_of,
)
from scipy.spatial.transform import Rotation
from test_posing import sight_errors

AXIS = np.array([1, -2, 2]) / 3
INSIDE, OUTSIDE = subframes(15, 35, 300), np.append(subframes(-9, 7, 40), subframes(43, 70, 40))
RANGE = {"frame_start": 15, "frame_end": 35}


def turns(degrees):
    return Rotation.from_rotvec(AXIS * np.reshape(degrees, (-1, 1)), degrees=True)


def asked(owner, blend, degrees):
    shares = 1 if blend == "OFFSET" else (INSIDE - 15) / 20
    return turns(degrees * shares) * playback(owner, [15] if blend == "REPLACE" else INSIDE)


def test_a_swing_is_held_further_out():
    frames = np.arange(1, 50)
    obj = keyed("XYZ", frames.tolist(), 30 * np.sin(np.pi * frames / 12)[:, None] * [1, 0, 0])
    before = playback(obj, subframes(1, 49))
    run("rotate_about_axis", blend="OFFSET", angle=np.radians(20), axis=(0, 1, 0), frame_start=1, frame_end=49)
    assert worst(playback(obj, subframes(1, 49)), euler((0, 20, 0)) * before) <= 0.1
    assert frames_of(obj) == frames.tolist()


@pytest.mark.parametrize("interpolation", ["BEZIER", "LINEAR", "CONSTANT", "BOUNCE"])
@pytest.mark.parametrize("blend", ["REPLACE", "OFFSET", "ADD"])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION", "AXIS_ANGLE"])
def test_a_turn_blends_in_and_out_of_its_range(mode, blend, interpolation):
    obj = keyed(mode, CLIP_FRAMES, MILD, interpolation)
    expected, outside, before = asked(obj, blend, 400), playback(obj, OUTSIDE), playback(obj, quarters(1, 49))
    run("rotate_about_axis", blend=blend, angle=np.radians(400), axis=AXIS, **RANGE)
    assert worst(playback(obj, INSIDE), expected) <= 0.1
    assert worst(playback(obj, OUTSIDE), outside) <= 0.1 * (interpolation == "BOUNCE") + 0.002
    margins = (quarters(1, 48.75) < 15) | (quarters(1, 48.75) >= 35)
    assert (steps(playback(obj, quarters(1, 49))) - steps(before))[margins].max() < 5
    assert {13, 37} | ({25} if blend != "REPLACE" else set()) <= set(poses_of(obj))


@pytest.mark.parametrize("blend", ["REPLACE", "ADD"])
def test_an_orbit_is_eased(blend):
    obj = key(keyed("XYZ", (1, 41), MILD[:2]), (1, 41), [(2, 0, 0), (3, 1, 1)], prop="location")
    frames, pivot = subframes(1, 41), np.array([0, 1, -1.0])

    def places(at):
        return np.array([(go_to(frame), obj.location[:])[1] for frame in at])

    basis, turn = frames if blend == "ADD" else [1], turns(250 * (1 - np.cos(np.pi * (frames - 1) / 40)) / 2)
    poses, arms = playback(obj, basis), places(basis) - pivot
    options = {"angle": np.radians(250), "axis": AXIS, "pivot": pivot, "frame_start": 1, "frame_end": 41}
    run("rotate_about_axis", easing="SINE", blend=blend, **options)
    assert np.abs(places(frames) - pivot - turn.apply(arms)).max() < 0.007
    run("bake")
    assert worst(playback(obj, frames), turn * poses) <= 0.1


def moving_camera():
    mark = key(new_object(name="Mark"), (1, 120), [(-6, 8, 1), (6, 9, 3)], prop="location")
    camera = new_object(name="Camera", data=bpy.data.cameras.new("Camera"))
    select(key(camera, (1, 120), np.radians([(80, 0, 30), (100, 0, 10)])))
    return camera, mark


def test_an_aim_blends_in_and_out():
    (camera, mark), frames = moving_camera(), np.arange(1, 121)
    before = playback(camera, frames)
    run("aim", target="Mark", frame_start=40, frame_end=80)
    after = playback(camera, frames)
    assert errors(after, before)[[39, 79]].min() > 10
    assert errors(after, before)[(frames <= 32) | (frames >= 88)].max() < 0.002
    assert steps(after).max() < 7 and np.abs(np.diff(steps(after))).max() < 3.5
    go_to(40)
    assert np.degrees((camera.matrix_world.to_3x3() @ Vector((0, 0, -1))).angle(mark.location)) <= 0.1


@pytest.mark.parametrize("job", ["aim", "rotate_about_axis"])
def test_new_motion_on_a_baked_track_joins_its_original(job):
    obj = keyed("XYZ", (1, 11, 21, 61, 71), ARM)
    original = playback(obj, subframes(1, 11))
    bpy.context.scene.cursor.location = (3, 2, 1)
    run("bake")
    run(job, frame_start=35, frame_end=45, **({"blend": "OFFSET"} if job != "aim" else {}))
    before, poses = playback(obj, subframes(21, 61)), poses_of(obj)
    assert run("update").headline == "Already up to date"
    key_pose(obj, 71, (0, 10, 150))
    run("update")
    run("restore")
    assert poses_of(obj) == poses
    assert worst(playback(obj, subframes(21, 61))[150:230], before[150:230]) < 0.002
    assert worst(playback(obj, subframes(1, 11)), original) < 0.01


def blenders_rotate(angle, axis):
    with in_editor("VIEW_3D"):
        bpy.ops.transform.rotate(value=angle, orient_axis=axis, orient_type="GLOBAL")


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="its transform operators crash without a window")
@pytest.mark.parametrize("locks", [(True, False, False), (False, True, True)], ids=str)
@pytest.mark.parametrize(("mode", "in_4d"), [("XYZ", True), ("ZXY", True), ("QUATERNION", True), ("QUATERNION", False)])
def test_locks_act_as_in_blenders_own_rotate(mode, in_4d, locks):
    played = []
    for turn in (
        lambda: run("rotate_about_axis", angle=0.5, axis=(0, 1, 0)),
        *(lambda s=s: blenders_rotate(s, "Y") for s in (0.5, -0.5)),
    ):
        select(obj := keyed(mode, [1], [MILD[1]]))
        obj.animation_data_clear()
        obj.lock_rotation, obj.lock_rotations_4d = locks, in_4d
        bpy.context.view_layer.update()
        turn()
        played.append(playback(obj, [1]))
    # The sense of Blender's angle differs between its versions.
    assert min(worst(played[0], theirs) for theirs in played[1:]) < 0.01
    assert worst(played[0], euler((0, 28.648, 0)) * euler(MILD[1])) > 1


def test_a_turret_aims_about_its_free_axis_alone():
    mark = key(new_object(name="Mark"), (1, 41), [(-5, -3, 4), (5, -3, 4)], "LINEAR", "location")
    select(turret := new_object())
    turret.lock_rotation = (True, True, False)
    assert "locked axes" in run("aim", target="Mark", frame_start=1, frame_end=41).notes[0].text
    assert [fcurve.array_index for fcurve in curves_of(turret)] == [2]
    for frame in subframes(1, 41, 40):
        go_to(frame)
        assert np.degrees(turret.matrix_world.col[1].xy.angle(mark.location.xy)) <= 0.1
    turret.lock_rotation[2] = True
    with pytest.raises(RuntimeError, match="rotation is locked"):
        ops.aim(target="Mark")


@pytest.mark.parametrize("layered", [False, True])
@pytest.mark.parametrize("job", ["aim", "rotate_about_axis"])
def test_auto_key_keys_the_pose(job, layered):
    obj = keyed("QUATERNION", CLIP_FRAMES, MILD)
    if layered:
        push_down(obj)
    bpy.context.scene.cursor.location, before = (3, 2, 1), playback(obj, [20])
    bpy.context.preferences.edit.use_keyframe_insert_available = False
    run(job)
    assert worst(playback(obj, [20]), before) < 1e-4
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    run(job)
    posed = Rotation.from_quat(obj.rotation_quaternion, scalar_first=True)
    assert 20 in frames_of(obj)
    assert worst(playback(obj, [1, 20])[1], posed) < 0.01 < worst(posed, before)
    assert steps(playback(obj, CLIP_FRAMES)).min() > 5


@pytest.mark.parametrize("blend", ["REPLACE", "OFFSET", "ADD"])
@pytest.mark.parametrize(
    ("blend_type", "influence", "has_keys"),
    [("COMBINE", 1, False), ("COMBINE", 1, True), ("COMBINE", 0.6, True), ("ADD", 1, False), ("REPLACE", 1, False)],
)
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_keys_in_a_layer_make_the_stack_play_what_was_asked(mode, blend_type, influence, has_keys, blend):
    obj = keyed(mode, CLIP_FRAMES, MILD)
    push_down(obj, scale=1.2)
    if has_keys:
        key_pose(obj, 1, (5, 10, 0)), key_pose(obj, 49, (-10, 0, 15))
    obj.animation_data.action_blend_type, obj.animation_data.action_influence = blend_type, influence
    expected, outside, before = asked(obj, blend, 70), playback(obj, OUTSIDE), playback(obj, subframes(7, 43))
    [edit] = run("rotate_about_axis", blend=blend, angle=np.radians(70), axis=AXIS, **RANGE).edits
    assert worst(playback(obj, INSIDE), expected) <= min(0.1, 1.2 * edit.worst_error + 0.002)
    assert worst(playback(obj, OUTSIDE), outside) < 0.002
    assert edit.change == pytest.approx(worst(playback(obj, subframes(7, 43)), before), rel=0.03)
    assert edit.mode == mode


@pytest.mark.parametrize("has_keys", [False, True])
@pytest.mark.parametrize(("mode", "blend_type"), [("XYZ", "COMBINE"), ("AXIS_ANGLE", "ADD"), ("QUATERNION", "ADD")])
def test_a_layer_leaves_the_later_motion_alone_however_it_came_round(mode, blend_type, has_keys):
    obj = keyed(mode, (1, 25, 49), [(0, 10, 0), (5, 110, 10), (40, 170, -30)])
    push_down(obj)
    if has_keys:
        key_pose(obj, 1, (5, 10, 0)), key_pose(obj, 49, (-10, 0, 15))
    obj.animation_data.action_blend_type = blend_type
    outside = playback(obj, OUTSIDE)
    run("rotate_about_axis", blend="ADD", angle=np.radians(70 if mode == "XYZ" else 340), axis=AXIS, **RANGE)
    assert worst(playback(obj, OUTSIDE), outside) < 0.002


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_an_aim_in_a_layer_stays_on_its_target(mode):
    mark = key(new_object(name="Mark"), (1, 49), [(-6, 8, 1), (6, 9, 3)], prop="location")
    select(obj := keyed(mode, CLIP_FRAMES, MILD))
    push_down(obj)
    run("aim", target="Mark", **RANGE)
    for frame in INSIDE[::4]:
        go_to(frame)
        assert np.degrees(obj.matrix_world.col[1].xyz.angle(mark.location)) <= 0.11


@pytest.mark.parametrize("options", [{}, {"blend": "OFFSET", **RANGE}], ids=["pose", "range"])
def test_a_lock_does_not_bend_a_quaternion_that_is_short_between_its_keys(options):
    obj = keyed("QUATERNION", (1, 49), [(90, 0, 0), (60, 70, 150)], "LINEAR")
    obj.lock_rotation[0] = obj.lock_rotations_4d = True
    before = playback(obj, [25])
    run("rotate_about_axis", angle=np.radians(1), **options)
    bpy.context.view_layer.update()
    assert 0.1 < worst(rotations_of(np.array(obj.matrix_basis)), before) < 1.1


def test_a_turn_can_follow_a_last_key_that_is_stepped():
    obj = keyed("XYZ", (1, 7, 14), MILD[:3])
    curves_of(obj)[0].keyframe_points[-1].interpolation = "CONSTANT"
    before = playback(obj, [20])
    run("rotate_about_axis", frame_start=16, frame_end=28, angle=1, blend="OFFSET")
    assert worst(playback(obj, [20]), before) == pytest.approx(np.degrees(1), abs=0.1)


def test_keys_that_would_hide_the_strips_are_refused():
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    push_down(obj)
    key(obj, (1, 9), [(0, 0, 0), (1, 1, 1)], prop="location")
    before = file_state()
    with pytest.raises(RuntimeError, match="would hide the NLA strips"):
        ops.rotate_about_axis(**RANGE)
    assert file_state() == before


@pytest.mark.parametrize("blend_type", ["REPLACE", "COMBINE"])
@pytest.mark.parametrize("extrapolation", ["NOTHING", "HOLD_FORWARD"])
def test_a_turn_does_not_spread_an_action_over_frames_that_it_left_to_the_strips(extrapolation, blend_type):
    push_down(obj := keyed("XYZ", CLIP_FRAMES, MILD))
    animation = key(obj, (40, 70), np.radians(ARM[1:3])).animation_data
    animation.action_extrapolation, animation.action_blend_type = extrapolation, blend_type
    turn, outside = {"angle": 0.5, "blend": "OFFSET", "blend_frames": 2}, subframes(23, 47)
    before, state = playback(obj, outside), file_state()
    with pytest.raises(RuntimeError, match="Push it down first"):
        ops.rotate_about_axis(frame_start=10, frame_end=20, **turn)
    assert file_state() == state
    assert run("rotate_about_axis", frame_start=50, frame_end=60, **turn).edits
    in_nla_editor(lambda: bpy.ops.nla.action_pushdown(track_index=1))
    run("rotate_about_axis", frame_start=10, frame_end=20, **turn)
    assert worst(playback(obj, outside), before) < 0.12


def test_an_empty_layer_takes_a_turn_whatever_its_extrapolation():
    push_down(obj := keyed("XYZ", CLIP_FRAMES, MILD))
    animation = obj.animation_data
    animation.action = bpy.data.actions.new("Layer")
    animation.action_extrapolation, animation.action_blend_type = "NOTHING", "COMBINE"
    before = playback(obj, frames := (5, 15, 30))
    run("rotate_about_axis", frame_start=10, frame_end=20, angle=np.radians(30), blend="OFFSET", blend_frames=2)
    assert errors(playback(obj, frames), before) == pytest.approx([0, 30, 0], abs=0.12)


def test_aim_takes_a_bone_as_its_target():
    rig = new_rig(("Eye", 'Fly "one"'))
    key(rig.pose.bones[1], (1, 21), [(0, 0, 0), (1, 2, 3)], prop="location")
    select(obj := new_object())
    obj.location = (0, -4, 0)
    run("aim", target="Rig", bone='Fly "one"', frame_start=1, frame_end=21)
    go_to(13.3)
    assert np.degrees(obj.matrix_world.col[1].xyz.angle(rig.pose.bones[1].head - obj.location)) <= 0.1
    with pytest.raises(RuntimeError, match='no bone "Moth"'):
        ops.aim(target="Rig", bone="Moth")


@pytest.mark.parametrize("y_up", [False, True])
@pytest.mark.parametrize(("name", "faces"), [("spine.006", True), ("spine.003", True), ("forearm.L", False)])
def test_a_character_aims_its_face_and_a_limb_its_tip(name, faces, y_up):
    assert addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_basic_human_metarig_add()
    rig, point = bpy.context.object, Vector((3, -4, 2))
    addon_utils.disable("rigify", default_set=True)
    if y_up:
        rig.rotation_euler.x = -np.pi / 2
        bpy.ops.object.transform_apply()
        rig.rotation_euler.x = np.pi / 2
    select_bones(rig, name)
    bone, bpy.context.scene.cursor.location = rig.pose.bones[name], point
    rest = rig.matrix_world @ bone.matrix
    run("aim")
    bpy.context.view_layer.update()
    turn, line = (rig.matrix_world @ bone.matrix @ rest.inverted()).to_3x3(), point - rest.translation
    assert np.degrees((turn @ (Vector((0, -1, 0)) if faces else rest.col[1].xyz)).angle(line)) < (8 if faces else 0.1)
    assert not faces or (turn @ Vector((0, 0, 1))).z > 0.9


def _held_by_a_tilted_hand(obj):
    hand, constraint = keyed("XYZ", (1, 40), [(70, 0, 0), (20, 50, 90)], name="Hand"), obj.constraints.new("CHILD_OF")
    constraint.target, constraint.set_inverse_pending = hand, False
    return hand


def _on_a_path(obj):
    bpy.ops.curve.primitive_bezier_circle_add(radius=2)
    constraint = obj.constraints.new("FOLLOW_PATH")
    constraint.target, constraint.use_curve_follow, constraint.use_fixed_location = bpy.context.object, True, True
    for frame, constraint.offset_factor in ((1, 0), (40, 0.6)):
        constraint.keyframe_insert("offset_factor", frame=frame)


@pytest.mark.parametrize(
    "setting",
    [
        lambda eye, mark: _held_by_a_tilted_hand(eye),
        lambda eye, mark: _on_a_path(eye),
        lambda eye, mark: blink(mark, 20, 30),
        lambda eye, mark: setattr(mark, "hide_viewport", True),
        lambda eye, mark: setattr(bpy.context.scene.render, "frame_map_new", 200),
    ],
    ids=["child of", "follow path", "blinking", "disabled", "stretched time"],
)
def test_an_aim_holds_in_the_world(setting):
    mark = key(new_object(name="Mark"), (1, 40), [(9, -4, 1), (-3, 8, 4)], "LINEAR", "location")
    setting(eye := new_object(), mark)
    go_to(1)
    select(eye)
    names = bpy.data.objects.keys()
    run("aim", target="Mark", **RANGE)
    bpy.context.scene.render.frame_map_new = 100
    played, points = in_world([eye], INSIDE)[:, 0], (9, -4, 1) + (INSIDE[:, None] - 1) / 39 * (-12, 12, 3)
    lines = points - played[:, :3, 3]
    sines = np.linalg.norm(np.cross(played[:, :3, 1], lines), axis=1) / np.linalg.norm(lines, axis=1)
    assert np.degrees(sines.max()) <= 0.12 and bpy.data.objects.keys() == names


def _turns_about_z(objects, rows, **options):
    before = in_world(objects, [1])[0, rows]
    run("rotate_about_axis", **options)
    bpy.context.view_layer.update()
    after = [obj.matrix_world @ bone.matrix for obj in objects if obj.pose for bone in obj.pose.bones]
    after = np.array([*(obj.matrix_world for obj in objects), *after])[rows]
    return euler((0, 0, 90)).as_matrix() @ before[:, :3], after[:, :3]


@pytest.mark.parametrize("with_hand", [False, True])
def test_a_held_prop_turns_once_about_the_worlds_axis(with_hand):
    prop = new_object()
    prop.location, hand = (1, 2, 3), _held_by_a_tilted_hand(prop)
    go_to(1)
    hand.animation_data_clear()
    select(prop, *[hand] * with_hand)
    assert np.allclose(*_turns_about_z([prop], [0], around="CURSOR"), atol=1e-5)


def test_a_selected_child_that_does_not_inherit_rotation_turns_too():
    rig = new_limb([(0, 0, 0), (0, 1, 0), (1, 2, 0)])
    rig.data.bones["1"].use_inherit_rotation = False
    select_bones(rig, "0", "1")
    assert np.allclose(*_turns_about_z([rig], [1, 2], around="CURSOR"), atol=1e-5)


@pytest.mark.parametrize("first", [3, 50])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_turn_leaves_a_layer_that_extrapolates_going(mode, first):
    push_down(obj := keyed(mode, CLIP_FRAMES, MILD))
    for fcurve in curves_of(key(obj, (1, 9), values_of(euler([(0, 0, 0), (0, 0, 10)]), mode), "LINEAR")):
        fcurve.extrapolation = "LINEAR"
    obj.animation_data.action_blend_type = "COMBINE"
    before = playback(obj, frames := np.append(subframes(-20, first - 8, 50), subframes(first + 18, 120, 50)))
    run("rotate_about_axis", blend="OFFSET", axis=(1, 0, 0), angle=0.3, frame_start=first, frame_end=first + 10)
    assert worst(playback(obj, frames), before) < 0.01


@pytest.mark.parametrize("blend", ["ADD", "OFFSET"])
@pytest.mark.parametrize("extrapolation", ["LINEAR", "CONSTANT"])
def test_a_turn_beyond_the_keys_leaves_the_motion_around_it(blend, extrapolation):
    obj = keyed("XYZ", (1, 5), [(0, 0, 0), (0, 0, 40)], "LINEAR")
    for fcurve in curves_of(obj):
        fcurve.extrapolation = extrapolation
    frames = np.append(subframes(-9, 42, 50), subframes(68, 100, 50 * (extrapolation == "LINEAR")))
    before = playback(obj, frames)
    run("rotate_about_axis", blend=blend, axis=(1, 0, 0), angle=0.3, frame_start=50, frame_end=60)
    assert worst(playback(obj, frames), before) < 0.01


def test_an_aim_allows_for_a_mirroring_delta_scale():
    obj, bpy.context.scene.cursor.location = new_object(), (3, 2, 1)
    obj.delta_scale = 1, -1, 1
    run("aim")
    assert Vector(in_world([obj], [1])[0, 0, :3, 1]).angle((3, 2, 1)) < 1e-3


def test_an_orbit_allows_for_a_keyed_delta_location():
    obj = key(keyed("XYZ", CLIP_FRAMES, MILD), (1, 49), [(0, 0, 0), (1, 0, 2)], prop="delta_location")
    obj.location = 1, 2, 3
    before = in_world([obj], INSIDE)[:, 0, :3, 3]
    run("rotate_about_axis", axis=(1, 0, 0), pivot=(0, 0, 0), blend="OFFSET", frame_start=15, frame_end=35)
    assert np.abs(euler([(90, 0, 0)]).apply(before) - in_world([obj], INSIDE)[:, 0, :3, 3]).max() < 0.01


@pytest.mark.parametrize("layered", [False, True])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize("degrees", [200, 290, -420])
def test_a_large_turn_against_a_lock_glides_back_to_the_later_keys(degrees, mode, layered):
    obj, later = keyed(mode, CLIP_FRAMES, MILD), subframes(38, 49)
    if layered:
        push_down(obj)
    obj.lock_rotation[2], before = True, playback(obj, later)
    run("rotate_about_axis", angle=np.radians(degrees), axis=(0.2, 1, 0.3), frame_start=10, frame_end=30)
    assert worst(playback(obj, later), before) < 0.1 and steps(playback(obj, np.arange(30, 39, 0.01))).max() < 3


def test_a_layer_with_too_little_influence_for_a_turn_is_named():
    obj = keyed("QUATERNION", CLIP_FRAMES, MILD)
    push_down(obj)
    obj.animation_data.action_blend_type, obj.animation_data.action_influence = "COMBINE", 0.3
    with pytest.raises(RuntimeError, match="at an influence of 0.3, its active action cannot turn so far"):
        ops.rotate_about_axis(angle=3, frame_start=10, frame_end=30)


@pytest.mark.parametrize("prop", ["location", "rotation_euler"])
def test_an_orbit_goes_back_as_a_whole_where_one_of_its_tracks_has_later_keys(prop):
    obj = new_object()
    obj.location = 0, -10, 0
    key(obj, (1, 100), np.array([getattr(obj, prop)[:]] * 2) + [(0, 0, 0), (0.3, 0, 0)], prop=prop)
    before = in_world([obj], frames := subframes(57, 100, 20))
    run("rotate_about_axis", around="CURSOR", frame_start=1, frame_end=48)
    assert np.abs(in_world([obj], frames) - before).max() < 0.01


@pytest.mark.parametrize("frames", [{}, {"frame_start": 1, "frame_end": 12}], ids=["pose", "range"])
@pytest.mark.parametrize("degrees", [0, 25])
def test_an_aim_says_how_far_a_constraint_that_adds_turns_it_away(degrees, frames):
    mark, other, obj = new_object(), new_object(), new_object()
    mark.location, other.rotation_euler.z = (3, 4, 0), np.radians(degrees)
    constraint = obj.constraints.new("COPY_ROTATION")
    constraint.target, constraint.mix_mode = other, "AFTER"
    select(obj)
    report = run("aim", target=mark.name, **frames)
    go_to(6)
    assert np.degrees(obj.matrix_world.col[1].xyz.angle(mark.location)) == pytest.approx(degrees, abs=0.1)
    assert ["25.0° off" in note.text for note in report.notes] == [True] * bool(degrees)
    assert bool(report.caveat) == bool(degrees)


def misses(obj, mark, frames):
    """How far its Y axis points past the mark, in degrees."""
    own, other = in_world([obj, mark], frames).swapaxes(0, 1)
    return sight_errors(own, other[:, :3, 3], "object")


@pytest.mark.parametrize("first", [1, 20])
def test_aim_follows_a_body_that_has_not_been_simulated_yet(first):
    bpy.ops.mesh.primitive_cube_add(location=(0, 0, 8))
    bpy.ops.rigidbody.object_add()
    body, watcher = bpy.context.object, new_object()
    watcher.location = 0, -12, 2
    select(watcher)
    [edit] = run("aim", target=body.name, frame_start=first, frame_end=40).edits
    in_world([body], range(1, 42))
    assert misses(watcher, body, subframes(first, 40)).max() <= 0.1 and edit.keys_after < 100


def test_a_parent_that_a_switch_gives_no_weight_carries_nothing():
    rig = new_rig(("Root", "Torso", "Hand"), "XYZ")
    switch = rig.pose.bones["Hand"].constraints.new("ARMATURE")
    for name, weight in (("Root", 1), ("Torso", 0)):
        holder = switch.targets.new()
        holder.target, holder.subtarget, holder.weight = rig, name, weight
    select_bones(rig, "Torso", "Hand")
    before = rotations_of(in_world([rig], [1])[0, 2:])
    run("rotate_about_axis", angle=np.radians(30))
    assert errors(rotations_of(in_world([rig], [1])[0, 2:]), before) == pytest.approx([30, 30], abs=0.01)


def test_a_hand_aims_at_a_prop_before_it_picks_that_up():
    rig, prop = held_prop()
    prop.location, constraint = (2, 2, 2), prop.constraints[0]
    for frame, constraint.influence in ((39, 0), (40, 1)):
        constraint.keyframe_insert("influence", frame=frame)
    go_to(50)
    select_bones(rig, "1")
    assert run("aim", target="Prop", frame_start=5, frame_end=25).changed
    with pytest.raises(RuntimeError, match="can never face it"):
        ops.aim(target="Prop", frame_start=42, frame_end=60)


def test_a_held_prop_that_grows_from_nothing_is_aimed():
    mark, (_, prop) = new_object(name="Mark"), held_prop()
    mark.location = 3, -3, 1
    key(prop, (5, 12), [(0, 0, 0), (1, 1, 1)], prop="scale")
    select(prop)
    go_to(30)
    run("aim", target="Mark", frame_start=1, frame_end=60)
    assert misses(prop, mark, subframes(5.5, 60)).max() <= 0.1


@pytest.mark.parametrize("both", [False, True])
def test_auto_key_does_not_put_a_pose_on_another_object_that_shares_the_action(both):
    mark, one, other = new_object(name="Mark"), keyed("XYZ", (1, 30, 60), MILD[:3]), new_object(name="Other")
    mark.location, other.location.x = (1, -3, 2), 3
    assign(other, one.animation_data.action)
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    before = playback(other, [20, 25])
    select(one, *[other] * both)
    go_to(20)
    run("aim", target="Mark")
    go_to(3)
    assert misses(one, mark, [20]) < 0.01
    assert misses(other, mark, [20]) < 0.01 if both else worst(playback(other, [20, 25]), before) < 1e-4


def test_auto_key_refuses_a_shared_action_in_tweak_mode():
    one, other = keyed("XYZ", (1, 30, 60), MILD[:3]), new_object(name="Other")
    assign(other, one.animation_data.action)
    select(one)
    in_nla_editor(bpy.ops.nla.tweakmode_enter, push_down(one))
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    before = file_state(poses=True)
    with pytest.raises(RuntimeError, match="Leave tweak mode"):
        ops.rotate_about_axis()
    assert file_state(poses=True) == before


def test_a_pose_that_auto_key_is_set_to_pass_over_is_named():
    one, other = key(new_object(), (1, 9), [(0, 0, 0), (1, 0, 0)], prop="location"), new_object(name="Other")
    assign(other, one.animation_data.action)
    select(one)
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    bpy.context.scene.tool_settings.auto_keying_mode = "REPLACE_KEYS"
    assert "Auto Key" in run("rotate_about_axis").caveat and len(bpy.data.actions) == 1
