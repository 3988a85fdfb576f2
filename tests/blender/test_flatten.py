import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon.blender.probe import Probe
from bl_ext.user_default.rotation_lab.addon.edits import flattening
from judging import (
    action_state,
    data_blocks,
    file_state,
    go_to,
    in_world,
    ops,
    play_alone,
    playback,
    rig_size,
    run,
    steps,
    strayed,
    subframes,
)
from rigging import (
    ARM,
    CHARACTERS,
    CLIP_FRAMES,
    MODES,
    about_z,
    add_driver,
    assign,
    blink,
    captured,
    container,
    curves_of,
    held_prop,
    key,
    keyed,
    keys_of,
    new_limb,
    new_object,
    new_rig,
    open_sample,
    push_down,
    select,
    select_bones,
    set_aside,
    sway,
)

LAST = 60
FRAMES, POSES = np.append(subframes(1, LAST, 300), np.arange(1, LAST + 1)), range(1, LAST + 1, 12)
LEG = [(0, 0, 1), (0, -0.1, 0.55), (0, 0, 0.1), (0, -0.2, 0)]


@pytest.fixture(autouse=True)
def short_scene(empty_file):
    bpy.context.scene.frame_end = LAST


def all_keys(obj):
    return [point for fcurve in container(obj).fcurves for point in fcurve.keyframe_points]


def check_flattens(objects, bound=0.002, frames=FRAMES, **options):
    before, blocks = in_world(objects, frames), data_blocks()
    report = run("flatten", **options)
    moved, turned = strayed(objects, before, in_world(objects, frames))
    assert not report.skipped and moved <= bound and turned <= 0.5
    assert all(edit.change == edit.worst_error for edit in report.edits)
    assert all(
        set(blocks[kind]) <= set(now) if kind == "actions" else blocks[kind] == now
        for kind, now in data_blocks().items()
    )
    return report


def leg():
    rig = new_limb(LEG)
    goal = key(new_object(name="Goal"), POSES, (0, 0, 0.35) + sway(np.array(POSES) * 3, 1, 0.15), prop="location")
    constraint = rig.pose.bones["1"].constraints.new("IK")
    constraint.target, constraint.chain_count = goal, 2
    key(rig.pose.bones["2"], POSES, 1 + np.column_stack([0 * np.array(POSES), sway(POSES, 2)]))
    select(rig)
    return rig, goal, constraint


def test_ik_becomes_a_few_plain_keys_and_nothing_is_deleted():
    rig, goal, constraint = leg()
    old, state = rig.animation_data.action, action_state(rig.animation_data.action)
    report = check_flattens([rig, goal], 1e-3)
    [track] = rig.animation_data.nla_tracks
    assert not constraint.enabled and track.mute and track.strips[0].action == old and action_state(old) == state
    keys = all_keys(rig)
    assert len(keys) == sum(edit.keys_after for edit in report.edits) < 3 * 10 * LAST / 6
    assert {point.type for point in keys} == {"KEYFRAME"} and np.mean([point.co[0] % 1 == 0 for point in keys]) > 0.95
    assert rig.animation_data.action.frame_range[:] == (POSES[0], POSES[-1])


def test_one_bone_of_a_chain_takes_the_chain_along_and_the_others_play_on():
    rig, goal, _ = leg()
    toe = action_state(rig.animation_data.action)
    select_bones(rig, "0")
    report = check_flattens([rig, goal], 1e-3)
    assert {edit.place.bone for edit in report.edits} == {"0", "1"} and "IK chain" in report.notes[0].text
    assert action_state(rig.animation_data.action, lambda path: '"2"' in path) == toe


@pytest.mark.parametrize("mode", MODES)
def test_a_tracking_object_keeps_its_mode_and_has_no_flip(mode):
    frames = np.arange(1, LAST + 1, 3)
    circle = np.column_stack([3 * np.cos(frames / 4), 3 * np.sin(frames / 4), 1 + np.sin(frames / 9)])
    moon, obj = key(new_object(name="Moon"), frames.tolist(), circle, prop="location"), new_object(mode)
    obj.constraints.new("TRACK_TO").target = moon
    select(obj)
    check_flattens([obj])
    assert obj.rotation_mode == mode and steps(playback(obj, np.arange(1, LAST, 0.1))).max() < 3


def test_drivers_deltas_and_negative_scale():
    source = captured(new_object(name="Source"), POSES, 3, 80, move=2)
    obj = key(new_object("YZX"), (1, 40), [(1, -1, 1), (2, -0.5, 1)], prop="scale")
    key(obj, (1, 50), np.radians(ARM[:2]), prop="delta_rotation_euler")
    add_driver(obj, "location", 1, source, data_path="location[0]")
    add_driver(obj, "color", 0, source, data_path="location[1]")
    obj.parent = source
    select(obj)
    check_flattens([obj, source], 0.004)
    assert [fcurve.mute for fcurve in obj.animation_data.drivers] == [True, False]


@pytest.mark.parametrize("blend", ["COMBINE", "ADD", "REPLACE"])
def test_layers_become_one_action_that_plays_alone(blend):
    obj = keyed("QUATERNION", CLIP_FRAMES, ARM)
    push_down(obj, repeat=1.2)
    captured(obj, POSES, 4, 20, move=1)
    obj.animation_data.action_blend_type, obj.animation_data.action_influence = blend, 0.6
    check_flattens([obj])
    assert all(track.mute for track in obj.animation_data.nla_tracks)


@pytest.mark.parametrize("layered", [False, True])
def test_what_else_the_actions_animate_plays_on(layered):
    obj = key(keyed("XYZ", CLIP_FRAMES, ARM), (1, 50), [(0, 0, 0, 1), (1, 0.5, 0, 1)], prop="color")
    limit = obj.constraints.new("LIMIT_ROTATION")
    limit.use_limit_x, limit.max_x = True, 1
    limit.keyframe_insert("enabled", frame=1)
    if layered:
        push_down(obj)
        key(keyed_on_top := obj, (5, 30), [(0, 0, 0, 0), (0, 0.4, 0.4, 0)], prop="color")
        keyed_on_top.animation_data.action_blend_type, obj.animation_data.action_influence = "ADD", 0.5

    def colours():
        return np.array([(go_to(frame), obj.color[:])[1] for frame in FRAMES[::10]])

    before = colours()
    check_flattens([obj])
    assert colours() == pytest.approx(before, abs=1e-5) and not limit.enabled


def test_a_solo_track_is_what_is_flattened():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    push_down(obj)
    push_down(key(obj, (1, 30), [(0, 0, 0), (5, 0, 0)], prop="location"))
    obj.animation_data.nla_tracks[0].is_solo = True
    check_flattens([obj])


def test_steps_stay_steps_and_a_switch_of_parent_stays_sharp():
    obj = keyed("XYZ", CLIP_FRAMES, ARM, "CONSTANT")
    check_flattens([obj])
    assert {point.interpolation for fc in curves_of(obj) for point in fc.keyframe_points[:4]} == {"CONSTANT"}
    assert len(keys_of(obj)) <= 18
    hand, ball = (
        captured(new_object(name="Hand"), POSES, 1, move=3),
        captured(new_object(name="Ball"), POSES, 2, move=1),
    )
    constraint = ball.constraints.new("COPY_TRANSFORMS")
    constraint.target = hand
    for frame, constraint.influence in ((1, 0), (20, 1), (41, 0)):
        constraint.keyframe_insert("influence", frame=frame)
    for point in container(ball).fcurves[-1].keyframe_points:
        point.interpolation = "CONSTANT"
    select(ball)
    check_flattens([ball])


def test_a_fast_spin_keeps_its_turns():
    obj = keyed("XYZ", (1, LAST), about_z(0, 400 * (LAST - 1)), "LINEAR")
    check_flattens([obj])
    assert len(keys_of(obj)) <= 6


def test_something_that_is_scaled_to_nothing_and_back():
    obj = key(keyed("XYZ", CLIP_FRAMES, ARM), (1, 10, 20, 40), [(n, n, n) for n in (1, 0, 0, 1)], prop="scale")
    child = captured(new_object(name="Child"), POSES, 1, move=1)
    child.parent = obj
    check_flattens([obj, child], 0.004, FRAMES[(FRAMES < 9.9) | (FRAMES > 20.2)])


def falling(name, height):
    bpy.ops.mesh.primitive_cube_add(size=1, location=(height / 20, 0, height), rotation=(0.5, 0.3, 0))
    bpy.context.object.name = name
    bpy.ops.rigidbody.object_add()
    return bpy.context.object


def add_floor():
    bpy.ops.mesh.primitive_plane_add(size=30)
    bpy.ops.rigidbody.object_add(type="PASSIVE")


def on_the_floor():
    add_floor()
    boxes = [falling("Low", 2), falling("High", 4)]
    for frame in range(1, LAST + 2):
        go_to(frame)
    return boxes


def test_rigid_bodies_fall_as_they_did():
    boxes = on_the_floor()
    select(*boxes)
    check_flattens(boxes, 1e-3)
    assert all(box.rigid_body.kinematic and len(all_keys(box)) < 6 * LAST for box in boxes)
    go_to(LAST)
    assert max(box.matrix_world.translation.z for box in boxes) < 2


def test_a_body_whose_neighbour_would_fall_differently_is_refused():
    boxes = on_the_floor()
    select(boxes[0])
    before = file_state(poses=True)
    with pytest.raises(RuntimeError, match='would move "High".*Select that too'):
        ops.flatten()
    assert file_state(poses=True) == before and not boxes[0].rigid_body.kinematic


def test_a_range_holds_its_ends_and_keys_beyond_the_scene_are_taken_in():
    obj = keyed("XYZ", (-10, 40, 90), ARM[:3])
    bpy.ops.ed.undo_push()
    before = file_state()
    assert ops.flatten("EXEC_DEFAULT", True, frame_start=10, frame_end=30) == {"FINISHED"}
    assert obj.animation_data.action.frame_range[:] == (10, 30)
    bpy.ops.ed.undo()
    assert file_state() == before
    check_flattens([bpy.context.object], frames=subframes(-10, 90))


@pytest.mark.parametrize("is_shared", [False, True])
def test_a_bone_that_keys_would_shear(is_shared):
    rig, model = new_limb(LEG), captured(new_object(name="Model"), POSES, 5, 60)
    key(rig.pose.bones["0"], (1, LAST), [(1, 1, 1), (1, 1.6, 1)], prop="scale")
    rig.pose.bones["1"].constraints.new("COPY_TRANSFORMS").target = model
    if is_shared:
        bpy.data.objects.new("Twin", rig.data)
    captured(rig.pose.bones["0"], POSES, 1)
    select(rig)
    run("compare")  # whose copies share the armature too
    select(rig)
    before, report = in_world([rig], FRAMES), run("flatten")
    assert np.less(strayed([rig], before, in_world([rig], FRAMES)), (1e-3, 0.5)).all()
    assert [(m.place.bone, "single-user" in m.text) for m in report.skipped] == [("1", True)] * is_shared
    assert rig.pose.bones["1"].constraints[0].enabled == is_shared


def test_a_driver_that_would_read_other_values_stops_it():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    limit = obj.constraints.new("LIMIT_ROTATION")
    limit.use_limit_x, limit.max_x = True, 1
    add_driver(bpy.data.materials.new("Paint"), "roughness", -1, obj, data_path="location[0]")
    add_driver(obj, "empty_display_size", -1, obj, data_path="rotation_euler[0]")
    before = file_state()
    with pytest.raises(RuntimeError, match="would change the driven empty_display_size"):
        ops.flatten()
    assert file_state() == before


def spoiled(monkeypatch, spoil):
    """Every F-curve that a flatten writes goes through this."""
    write = flattening.write_curves
    monkeypatch.setattr(flattening, "write_curves", lambda *own: [*map(spoil, write(*own).values())])


def test_the_check_finds_one_wrong_frame(monkeypatch):
    def dent(fcurve):
        for frame, value in [(frame, fcurve.evaluate(frame) + 0.1 * (frame == 31)) for frame in (30, 31, 32)]:
            fcurve.keyframe_points.insert(frame, value)

    keyed("XYZ", CLIP_FRAMES, ARM)
    spoiled(monkeypatch, dent)
    with pytest.raises(RuntimeError, match=r"No keys follow.* on frame 3[01]\."):
        ops.flatten()


def test_the_check_believes_blender_where_forward_kinematics_is_wrong(monkeypatch):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    monkeypatch.setattr("bl_ext.user_default.rotation_lab.addon.edits.casts.follows_its_keys", lambda *_: True)
    monkeypatch.setattr(flattening.Absorbing, "_switch_off", lambda *_: None)
    constraint = obj.constraints.new("COPY_LOCATION")
    constraint.target, constraint.use_offset = captured(new_object(name="Model"), POSES, 1, move=1), True
    select(obj)
    with pytest.raises(RuntimeError, match="No keys follow"):
        ops.flatten()


def test_a_hinge_that_is_keyed_for_one_frame_is_not_passed_over():
    rig, _, _ = leg()
    hinge = rig.data.bones["2"]
    for frame, hinge.use_inherit_rotation in ((1, True), (30, False), (31, True)):
        hinge.keyframe_insert("use_inherit_rotation", frame=frame)
    with pytest.raises(RuntimeError, match='No keys follow.*"2"'):
        ops.flatten()


def test_a_rig_that_only_keys_still_move_is_played_on_few_instants_afterwards(monkeypatch):
    rig, goal, constraint = leg()
    set_aside(rig)
    key(rig.pose.bones["2"], (1, LAST), [(1, 0, 0, 0), (0.9, 0.4, 0, 0)])
    rig["strength"] = 1.0
    add_driver(constraint, "influence", -1, rig, data_path='["strength"]')
    record, counts = Probe.record, {True: 0, False: 0}

    def counted(probe, frames, *more, **named):
        counts[constraint.enabled] += len(frames)
        return record(probe, frames, *more, **named)

    monkeypatch.setattr(Probe, "record", counted)
    check_flattens([rig, goal], 1e-3)
    assert counts[True] >= 4 * (LAST - 1) and 0 < counts[False] < counts[True] / 8


def test_nothing_to_flatten_and_tweak_mode_are_named():
    obj = new_object()
    with pytest.raises(RuntimeError, match="Nothing moves"):
        ops.flatten()
    push_down(key(obj, CLIP_FRAMES, np.radians(ARM))).select = True
    obj.animation_data.use_tweak_mode = True
    with pytest.raises(RuntimeError, match="Leave tweak mode"):
        ops.flatten()


@pytest.mark.parametrize("name", [*CHARACTERS, "nla_tracks.blend", "parent_inverse.blend", "wasp.fbx", "dab.bvh"])
def test_samples(name):
    open_sample(name)
    scene = bpy.context.scene
    objects = [obj for obj in scene.objects if obj.pose] or list(scene.objects)
    bound = max(rig_size(obj) if obj.pose else 8 for obj in objects) / 1000
    check_flattens(objects, bound, subframes(scene.frame_start, scene.frame_end, 600))


def _in_world_alone(obj, frames):
    return in_world([obj], frames)


@pytest.mark.parametrize(
    ("name", "action"),
    [*(("knight.blend", own) for own in ("Run", "Jump", "Roll", "swordAttackJump")), ("robot.blend", "Robot_Jump")],
)
def test_a_knee_that_snaps_straight_is_followed_and_other_actions_keep_their_ik(name, action):
    open_sample(name)
    [rig] = [obj for obj in bpy.data.objects if obj.pose]
    other = next(own for own in bpy.data.actions if "Walk" in own.name)
    rig.animation_data.use_nla = False
    assign(rig, bpy.data.actions[action])
    select(rig)
    frames, its_frames = subframes(*bpy.data.actions[action].frame_range), subframes(*other.frame_range, 40)
    walk = play_alone(rig, other, its_frames, play=_in_world_alone)
    before, report = in_world([rig], frames), run("flatten")
    assert np.less(strayed([rig], before, in_world([rig], frames)), (rig_size(rig) / 1000, 0.5)).all()
    assert np.allclose(play_alone(rig, other, its_frames, play=_in_world_alone), walk, atol=1e-4) and not report.caveat


def test_each_action_of_a_rig_can_be_flattened_and_reduced_in_turn():
    rig, _, _ = leg()
    first = set_aside(rig)
    for seed, name in enumerate("02"):
        captured(rig.pose.bones[name], range(1, LAST + 1), seed)
    second = rig.animation_data.action
    played = {second: in_world([rig], FRAMES)}
    assign(rig, first)
    played[first] = in_world([rig], FRAMES)
    run("flatten")
    flat = rig.animation_data.action
    assign(rig, second)
    go_to(1)
    assert np.allclose(play_alone(rig, second, FRAMES, play=_in_world_alone), played[second], atol=1e-5)
    assign(rig, flat)
    go_to(1)
    run("reduce", actions="ALL")
    assert strayed([rig], played[second], play_alone(rig, second, FRAMES, play=_in_world_alone))[1] <= 0.5
    assign(rig, second)
    go_to(1)
    check_flattens([rig])
    assert strayed([rig], played[first], play_alone(rig, flat, FRAMES, play=_in_world_alone))[1] <= 1


def test_a_driver_that_other_actions_lose_is_named_in_the_status_bar():
    source, obj = keyed("XYZ", CLIP_FRAMES, ARM, name="Source"), keyed("XYZ", (1, 9), about_z(0, 30))
    set_aside(obj)
    add_driver(key(obj, (1, 9), np.radians(about_z(0, 60))), "location", 0, source, data_path="rotation_euler[0]")
    select(obj)
    with pytest.raises(RuntimeError, match="other actions.*need the driver"):
        ops.flatten()
    assert "other actions" in check_flattens([obj], despite_other_actions=True).summary


def test_a_constraint_that_a_key_switches_on_later_is_absorbed():
    goal, obj = keyed("XYZ", CLIP_FRAMES, ARM, name="Goal"), new_object()
    constraint = obj.constraints.new("COPY_ROTATION")
    constraint.target = goal
    for frame, is_muted in ((20, False), (1, True)):
        constraint.mute = is_muted
        constraint.keyframe_insert("mute", frame=frame)
    assert check_flattens([obj]).changed and not constraint.enabled


@pytest.mark.parametrize("expression", ["1", "frame % 7"])  # Python has the real scene played
def test_a_prop_that_is_hidden_for_a_while_stops_nothing(expression):
    rig, goal, _ = leg()
    prop = new_object(name="Prop")
    prop.parent, prop.parent_type, prop.parent_bone = rig, "BONE", "2"
    blink(prop, 25, 40)
    goal.driver_add("empty_display_size").driver.expression = expression
    select(rig)
    assert check_flattens([rig, goal], 1e-3).changed


def test_the_flattened_action_and_one_beneath_it_can_be_played_again():
    rig, _, _ = leg()
    beneath = push_down(rig).action
    for seed, name in enumerate("02"):
        captured(rig.pose.bones[name], range(1, LAST + 1), seed)
    actions = beneath, rig.animation_data.action
    assign(rig, None)
    before = [play_alone(rig, action, FRAMES, play=_in_world_alone) for action in actions]
    assign(rig, actions[1])
    assert not run("flatten").caveat
    assert np.allclose([play_alone(rig, own, FRAMES, play=_in_world_alone) for own in actions], before, atol=1e-5)


def test_no_key_goes_into_a_pose_asset_or_an_action_that_another_rig_plays_without_the_constraint():
    rig, _, _ = leg()
    shared, twin = set_aside(rig), rig.copy()
    bpy.context.scene.collection.objects.link(twin)
    assign(twin, shared)
    twin.pose.bones["1"].constraints[0].enabled = False
    assign(rig, shared)
    push_down(rig).mute = True
    key(rig.pose.bones["2"], [1], [(0.9, 0.4, 0, 0)])
    (asset := set_aside(rig)).asset_mark()
    captured(rig.pose.bones["2"], range(1, LAST + 1), 1)
    select(rig)
    before = action_state(shared), action_state(asset)
    twin.pose.bones["0"].rotation_quaternion = twin.pose.bones["1"].rotation_quaternion = 0.5, 0.5, 0.5, 0.5
    assert "other actions" in check_flattens([rig, twin], despite_other_actions=True).caveat
    assert (action_state(shared), action_state(asset)) == before


def test_convert_heeds_a_constraint_that_another_action_switches_on():
    holder, obj = keyed("XYZ", CLIP_FRAMES, ARM, name="Holder"), keyed("XYZ", CLIP_FRAMES, ARM)
    constraint, other = obj.constraints.new("CHILD_OF"), set_aside(obj)
    constraint.target, constraint.use_rotation_x = holder, False
    assign(obj, other)
    push_down(obj).mute = True
    key(obj, (1, 9), np.radians(about_z(0, 60)))
    run("flatten")
    with pytest.raises(RuntimeError, match="Child Of"):
        run("convert", mode="ZYX")
    assign(obj, other)
    go_to(1)
    run("flatten")
    assert not run("convert", mode="ZYX").skipped


@pytest.mark.parametrize(
    "scales", [[(1, 1, 0)] * 3, [(1, 1, 1), (0, 1, 1), (-1, 1, 1)], [(0, 0, 1), (0, 0, 1), (1, 1, 1)]]
)
def test_something_that_is_flat_keeps_its_rotation(scales):
    obj = key(keyed("XYZ", CLIP_FRAMES, ARM), (1, 21, 41), scales, prop="scale")
    before = in_world([obj], FRAMES)
    assert not run("flatten", distance=0.002).skipped
    assert np.abs(in_world([obj], FRAMES) - before).max() < 0.01


def test_a_body_that_is_thrown_by_keys_falls_as_it_did():
    add_floor()
    body = key(falling("Ball", 4), (1, 8), [(0, 0, 4), (1, 0, 5)], "LINEAR", "location")
    for frame, body.rigid_body.kinematic in ((1, True), (7, False)):
        body.rigid_body.keyframe_insert("kinematic", frame=frame)
    select(body)
    check_flattens([body], frames=np.arange(1, LAST + 1.0))


def test_motion_that_hides_between_the_first_samples_is_found():
    select(propeller := keyed("XYZ", (1, LAST), about_z(0, 720 * (LAST - 1)), "LINEAR"))
    check_flattens([propeller])
    push_down(obj := captured(new_object(), range(1, 41), 1, move=1), 1, repeat=3, scale=0.5)
    select(obj)
    check_flattens([obj], distance=0.001, bound=0.0012)


def test_far_from_the_origin_rounding_is_neither_motion_nor_shear():
    rig = new_limb(LEG)
    rig.location = 5000, 3000, 0
    for seed, bone in enumerate(rig.pose.bones):
        captured(bone, range(1, LAST + 1), seed)
    check_flattens([rig], 0.004)
    assert {bone.inherit_scale for bone in rig.data.bones} == {"FULL"}


def test_a_pose_that_is_not_keyed_yet_stays():
    rig = new_rig(("Head", "Arm"), "XYZ")
    for bone in rig.pose.bones:
        key(bone, CLIP_FRAMES, np.radians(ARM))
    select_bones(rig, "Arm")
    go_to(9)
    rig.pose.bones["Head"].rotation_euler.x = 2
    run("flatten")
    bpy.context.view_layer.update()
    assert rig.pose.bones["Head"].rotation_euler.x == 2


def test_one_whirling_thumb_does_not_tighten_a_whole_capture():
    open_sample("indian_dance.bvh")
    bpy.context.scene.frame_end = 3602
    edits = run("flatten").edits
    assert sum(edit.keys_after for edit in edits) < sum(edit.keys_before for edit in edits) / 8


@pytest.mark.parametrize(("frames", "lasts"), [((10, 20, 40), (10, 40)), ((10, 20, 30, 45), (10, 45)), ((7,), (7, 7))])
def test_the_new_action_lasts_as_long_as_the_old_one(frames, lasts):
    obj, follower = keyed("XYZ", frames, [*ARM[:3], ARM[2]][: len(frames)]), new_object()
    follower.constraints.new("COPY_ROTATION").target = obj
    longer = keyed("XYZ", (1, 55), ARM[:2])
    before = in_world(objects := [obj, follower, longer], FRAMES)
    run("flatten")
    assert [own.animation_data.action.frame_range[:] for own in objects] == [lasts, lasts, (1, 55)]
    assert np.less(strayed(objects, before, in_world(objects, FRAMES)), (0.01, 0.5)).all()


def test_the_new_action_lasts_while_anything_moves_and_to_an_end_that_is_given():
    obj = keyed("XYZ", (10, 20), ARM[:2])
    obj.driver_add("location", 0).driver.expression = "min(frame, 32.5) / 10"
    run("flatten")
    assert obj.animation_data.action.frame_range[:] == (1, 33)
    run("flatten", frame_end=50)
    assert obj.animation_data.action.frame_range[:] == (1, 50)


def test_a_follower_is_flattened_for_each_action_of_its_leader_in_turn():
    rig, prop = held_prop()
    before = {
        name: play_alone(rig, bpy.data.actions[name], FRAMES, play=lambda _, at: in_world([prop], at))
        for name in ("Run", "Walk")
    }
    select(prop)
    assert 'give it "PropFollowing"' in run("flatten").notes[1].text
    for name, action in (("Run", prop.animation_data.action), ("Walk", bpy.data.actions["PropFollowing"])):
        assign(prop, action)
        assign(rig, bpy.data.actions[name])
        assert np.less(strayed([prop], before[name], in_world([prop], FRAMES)), (0.003, 0.5)).all()
    check_flattens([prop], 0.003)
    assert not prop.constraints[0].enabled and [track.name for track in prop.animation_data.nla_tracks] == [action.name]


def test_a_driven_follower_is_named_in_the_status_bar():
    rig, prop = held_prop()
    add_driver(prop, "scale", 0, rig, bone_target="1", transform_type="SCALE_X")
    select(prop)
    with pytest.raises(RuntimeError, match='other actions of "Rig" need the driver'):
        ops.flatten()
    assert 'other actions of "' in run("flatten", despite_other_actions=True).caveat
