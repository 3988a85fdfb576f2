"""NLA strips and drivers: what they carry further, and the guard for what nobody listed."""

import addon_utils
import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon.blender.reading import read_track
from bl_ext.user_default.rotation_lab.addon.blender.targets import Target
from bl_ext.user_default.rotation_lab.addon.edits import planning
from bl_ext.user_default.rotation_lab.addon.edits.file import File
from bl_ext.user_default.rotation_lab.addon.jobs.convert import convert
from bl_ext.user_default.rotation_lab.addon.options import ConvertOptions
from judging import check_way_out, errors, file_state, go_to, ops, playback, run, subframes, worst
from random_scenes import animate, layer, pick
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    MODES,
    about_z,
    add_driver,
    curves_of,
    euler,
    in_nla_editor,
    key,
    keyed,
    new_object,
    new_rig,
    push_down,
    select,
    select_bones,
    values_of,
)


@pytest.mark.parametrize("seed", range(60))
def test_the_model_of_the_stack_plays_as_blender_does(seed):
    random = np.random.default_rng(seed)
    obj = new_object(pick(random, MODES))
    animate(random, obj)
    layer(random, obj, [obj])
    frames, file, target = subframes(-10, 150, 120, seed), File(), Target(obj)
    stack = file.stack(obj)
    tracks = {leaf.clip: track for leaf in stack.leaves if (track := read_track(file, target, leaf.clip))}
    modelled = stack.values_at(frames, target.mode, tracks, target.values(target.mode))
    played = np.array([(go_to(frame), target.values(target.mode))[1] for frame in frames])
    assert np.quantile(np.abs(modelled - played).max(axis=1) / (1 + np.abs(played).max()), 0.98) < 1e-3


def left_alone(obj, why, job="convert", flattens=True, **options):
    before = file_state()
    select(obj)
    with pytest.raises(RuntimeError, match=why):
        getattr(ops, job)(**options)
    assert file_state() == before
    if job == "convert" and flattens:
        check_way_out(obj)


def two_strips(poses=(ARM[:2], ARM[3:])):
    obj = keyed("XYZ", (1, 11), poses[0])
    first = push_down(obj)
    [track] = obj.animation_data.nla_tracks
    return obj, track, first, push_down(key(obj, (1, 11), np.radians(poses[1])), 30, track)


def test_a_transition_inside_a_meta_strip_or_between_two_is_seen():
    obj, track, *strips = two_strips()
    in_nla_editor(bpy.ops.nla.transition_add, *strips)
    in_nla_editor(bpy.ops.nla.meta_add, *track.strips)
    left_alone(obj, "transition blends it")
    obj, track, *strips = two_strips()
    for strip in strips:
        in_nla_editor(bpy.ops.nla.meta_add, strip)
    in_nla_editor(bpy.ops.nla.transition_add, *track.strips)
    assert [strip.type for strip in track.strips] == ["META", "TRANSITION", "META"]
    left_alone(obj, "transition blends it")


def test_a_blend_that_plays_the_same_in_the_new_mode_is_converted():
    obj, _, *strips = two_strips((about_z(0, 50), about_z(120, 10)))
    in_nla_editor(bpy.ops.nla.transition_add, *strips)
    before = playback(obj, subframes(1, 45))
    run("convert", mode="ZXY")
    assert obj.rotation_mode == "ZXY" and worst(playback(obj, subframes(1, 45)), before) <= 0.1


@pytest.mark.parametrize("driven", [False, True])
def test_an_influence_that_is_full_only_for_now_counts_as_partial(driven):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    push_down(obj)
    key(obj, CLIP_FRAMES, np.radians(MILD))
    if driven:
        obj.driver_add("animation_data.action_influence").driver.expression = "1 - (frame - 1) / 60"
    else:
        for frame, obj.animation_data.action_influence in ((49, 0.2), (1, 1)):
            obj.keyframe_insert("animation_data.action_influence", frame=frame)
    go_to(1)
    left_alone(obj, "partial influence", flattens=driven)
    if not driven:  # the action is blended by its own influence, which never settles
        left_alone(obj, "depends on which frame was shown before", "flatten")


@pytest.mark.parametrize("span", [(1, 21), (1, 41)])
def test_baking_under_half_influence_keeps_the_keyed_values(span):
    obj = keyed("XYZ", (1, 21, 41), about_z(0, 270, 300))
    strip = push_down(obj, use_animated_influence=True)
    strip.fcurves[0].keyframe_points[0].co.y = 0.5
    frames = np.append(subframes(span[1], 50), (1, 21))
    before = playback(obj, frames)
    run("bake", timing="EVEN", frame_start=span[0], frame_end=span[1])
    assert worst(playback(obj, frames), before) < 0.002
    assert playback(obj, [6]).as_rotvec(degrees=True)[0, 2] == pytest.approx(135 / 4, abs=0.1)


@pytest.mark.parametrize("in_meta", [False, True])
def test_a_range_on_a_reversed_strip_changes_those_frames_alone(in_meta):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    strip = push_down(obj, start=11, scale=2)
    if in_meta:
        in_nla_editor(bpy.ops.nla.meta_add, strip)
    obj.animation_data.nla_tracks[0].strips[0].use_reverse = True
    frames = subframes(1, 120)
    before = playback(obj, frames)
    run("bake", frame_start=11, frame_end=35)
    moved, inside = errors(playback(obj, frames), before), (frames > 11) & (frames < 35)
    assert moved[inside].max() > 5 and moved[~inside].max() < 0.002


def test_a_range_of_one_repeat_is_refused_since_the_others_would_follow():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    push_down(obj, repeat=2)
    left_alone(obj, "repeat the motion of frames 50 to 70", "bake", frame_start=50, frame_end=70)
    assert run("bake", frame_start=1, frame_end=97).changed


@pytest.mark.parametrize("settings", [{"use_reverse": True}, {"repeat": 2.5}, {"repeat": 2, "use_reverse": True}])
def test_copies_keep_time_with_reversed_and_repeated_strips(settings):
    obj = keyed("QUATERNION", CLIP_FRAMES, ARM, "LINEAR")
    push_down(obj, start=5, scale=0.5, **settings)
    rows = run("compare", methods={"NLERP"}).comparison
    copy, frames = bpy.context.scene.rotation_lab.comparison.rows[1].copy, np.append(subframes(1, 80), range(1, 80))
    assert worst(playback(copy, frames), playback(obj, frames)) < 0.03
    assert rows[1].worst_deviation < 0.03


def _through_scene(obj, follower):
    bpy.context.scene.camera = obj
    add_driver(follower, "location", 0, bpy.context.scene, data_path="camera.rotation_euler[2]")


def _through_context(obj, follower):
    _through_scene(obj, follower)
    follower.animation_data.drivers[0].driver.variables[0].type = "CONTEXT_PROP"


def _through_parent(obj, follower):
    follower.parent = obj
    add_driver(follower, "location", 0, follower, data_path="parent.rotation_euler[2]")


@pytest.mark.parametrize("read", [_through_scene, _through_context, _through_parent])
def test_a_driver_that_reads_the_channels_through_other_data_is_found(read):
    obj, follower = keyed("XYZ", CLIP_FRAMES, MILD), new_object(name="Follower")
    read(obj, follower)
    go_to(25)
    assert follower.location.x == pytest.approx(np.radians(35))
    left_alone(obj, 'driver on "Follower" reads')


def test_a_transform_channel_keeps_its_whole_turns():
    parent, obj, follower = (
        new_object(name="Parent"),
        keyed("XYZ", (1, 240, 250), about_z(0, 0, 30)),
        new_object(name="Follower"),
    )
    parent.rotation_euler.z, obj.parent = np.radians(170), parent
    add_driver(follower, "location", 0, obj, transform_type="ROT_Z", transform_space="WORLD_SPACE")
    left_alone(obj, 'the driven location of "Follower" would change')
    wheel = keyed("XYZ", (1, 11), about_z(0, 30), "LINEAR")
    curves_of(wheel)[2].extrapolation = "LINEAR"
    add_driver(follower, "location", 1, wheel, transform_type="ROT_Z", transform_space="WORLD_SPACE")
    left_alone(wheel, "whole turns")


def test_an_order_that_a_library_override_cannot_keep_is_refused(tmp_path):
    follower, dial = new_object(name="Follower"), new_object("ZXY", "Dial")
    add_driver(follower, "location", 0, dial, transform_type="ROT_X", transform_space="LOCAL_SPACE")
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {follower})
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Follower", "Dial"]
    for obj in wanted.objects:
        bpy.context.scene.collection.objects.link(obj)
    follower, dial = (obj.override_create(remap_local_usages=True) for obj in wanted.objects)
    for obj in (follower, dial):
        obj.override_library.is_system_override = False
    key(dial, CLIP_FRAMES, np.radians(MILD))
    bpy.context.view_layer.update()
    assert follower.animation_data.drivers[0].driver.variables[0].targets[0].id == dial
    left_alone(dial, "library override cannot keep")


@pytest.fixture
def python_drivers():
    paths = bpy.context.preferences.filepaths
    paths.use_scripts_auto_execute = True
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    yield
    paths.use_scripts_auto_execute = False


@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("driven", ["object", "material"])
def test_the_guard_rolls_back_the_one_target_that_an_unlisted_driver_reads(python_drivers, driven, hidden):
    objects = [keyed("XYZ", CLIP_FRAMES, MILD, name=name) for name in "ABCDE"]
    follower = new_object(name="Follower", data=bpy.data.meshes.new("Mesh"))
    follower.data.materials.append(bpy.data.materials.new("Paint"))
    fcurve = (
        follower.driver_add("location", 0) if driven == "object" else follower.data.materials[0].driver_add("roughness")
    )
    variable = fcurve.driver.variables.new()
    variable.targets[0].id, variable.targets[0].data_path = objects[3], "matrix_world"
    fcurve.driver.expression = "abs(depsgraph.objects['D'].rotation_euler[1])"
    objects[0].hide_viewport = hidden
    select(*objects[1:])
    go_to(13)
    objects[1].rotation_euler.x = 2
    posed = objects[1].matrix_basis.copy()
    [skipped] = run("convert").skipped
    assert skipped.place.object == "D" and ("Follower" if driven == "object" else "Paint") in skipped.text
    assert [obj.rotation_mode for obj in objects[1:]] == ["QUATERNION", "QUATERNION", "XYZ", "QUATERNION"]
    assert bpy.context.scene.frame_current == 13 and np.allclose(objects[1].matrix_basis, posed, atol=1e-5)


@pytest.mark.parametrize("hidden", [False, True])
def test_the_guard_sees_a_constraint_that_nobody_listed(monkeypatch, hidden):
    monkeypatch.setattr("bl_ext.user_default.rotation_lab.addon.edits.mode_settings.constraint_pins", lambda *_: [])
    obj = keyed("ZXY", CLIP_FRAMES, ARM)
    limit = obj.constraints.new("LIMIT_ROTATION")
    limit.use_limit_x, limit.min_x, limit.max_x = True, -0.1, 0.1
    obj.hide_viewport, before = hidden, file_state()
    report = planning.finish(convert(File(), [Target(obj)], ConvertOptions()))
    assert 'the pose of "Thing" would change' in report.skipped[0].text and file_state() == before


def test_an_error_that_a_driver_magnifies_is_fitted_more_tightly():
    obj, follower = keyed("XYZ", CLIP_FRAMES, MILD), new_object(name="Follower")
    add_driver(follower, "rotation_euler", 0, obj, transform_type="ROT_X", rotation_mode="XYZ")
    driver = follower.animation_data.drivers[0].driver
    driver.type, driver.expression = "SCRIPTED", "sin(12 * var) / 2"
    before = playback(follower, subframes(1, 49))
    select(obj)
    bpy.context.scene.frame_end = 49
    run("convert", tolerance=np.radians(2), mode="ZYX")
    assert worst(playback(follower, subframes(1, 49)), before) < 6


def test_a_modifier_on_a_muted_curve_that_widens_the_active_action_is_not_dropped_silently():
    # The lower track leaves Y at rest, so that nothing shows through the muted curve.
    obj = keyed("XYZ", CLIP_FRAMES, np.multiply(MILD, (1, 0, 1)))
    push_down(obj)
    muted = curves_of(key(obj, (5, 11), np.radians(ARM[2:4])))[1]
    muted.modifiers.new("CYCLES")
    muted.mute, obj.animation_data.action_extrapolation = True, "NOTHING"
    left_alone(obj, "would cover other frames")


@pytest.mark.parametrize(("job", "options"), [("convert", {"mode": "XYZ"}), ("reduce", {}), ("bake", {})])
def test_a_generated_rigify_rig_is_no_false_alarm(job, options):
    addon_utils.enable("rigify", default_set=True)
    bpy.ops.object.armature_basic_human_metarig_add()
    bpy.ops.pose.rigify_generate()
    rig, random, frames = bpy.context.object, np.random.default_rng(1), np.arange(1, 50)
    names = ("torso", "chest", "head", "upper_arm_fk.L", "forearm_fk.L", "hand_ik.R", "foot_ik.L", "thigh_fk.R")
    for bone in (rig.pose.bones[name] for name in names):
        degrees = 30 * np.sin(frames[:, None] / random.uniform(4, 12, 3))
        key(bone, frames.tolist(), values_of(euler(degrees), bone.rotation_mode), "LINEAR")
    rig.pose.bones["upper_arm_parent.L"]["IK_FK"], bpy.context.scene.frame_end = 1.0, 49
    select_bones(rig, *names)
    before = playback(rig.pose.bones["DEF-hand.L"], subframes(1, 49, 50), "matrix")
    report = run(job, **options)
    assert not report.skipped and len(report.edits) == len(names)
    assert worst(playback(rig.pose.bones["DEF-hand.L"], subframes(1, 49, 50), "matrix"), before) < 1.5


def test_a_bake_under_modifiers_into_another_mode_is_no_false_alarm():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    curves_of(obj)[0].modifiers.new("NOISE").strength = 0.1
    new_object(name="Follower").constraints.new("COPY_ROTATION").target = obj
    bpy.context.scene.frame_end = 49
    select(obj)
    assert not run("bake", mode="QUATERNION").skipped and obj.rotation_mode == "QUATERNION"


def test_frames_that_no_scene_plays_are_no_false_alarm():
    obj, other = keyed("XYZ", (1, 11), ARM[:2], "LINEAR"), keyed("XYZ", CLIP_FRAMES, MILD, name="Other")
    for fcurve in curves_of(obj):
        fcurve.extrapolation = "LINEAR"
    push_down(other, 100)
    bpy.context.scene.frame_end, before = 40, playback(obj, subframes(1, 40))
    select(obj, other)
    assert not run("convert").skipped and worst(playback(obj, subframes(1, 40)), before) < 0.12


@pytest.mark.parametrize("expression", ["1", "len([1])"])
@pytest.mark.parametrize("found_by", ["model", "guard"])
def test_a_channel_that_would_blend_once_keyed_stops_its_own_bake_alone(monkeypatch, found_by, expression):
    if found_by == "guard":
        monkeypatch.setattr("bl_ext.user_default.rotation_lab.addon.edits.applying.blended", lambda *_: None)
    rig = new_rig(("Guilty", "Innocent"), "XYZ")
    push_down(key(rig, (1, 49), np.zeros((2, 3)), prop="location"))
    guilty = key(rig.pose.bones[0], CLIP_FRAMES, np.radians(ARM))
    # With other key frames, no frame is left on which the whole scene has to stay.
    frames = CLIP_FRAMES if found_by == "guard" else (-5, 10, 20, 30, 55)
    innocent = key(rig.pose.bones[1], frames, np.radians(ARM))
    # Once it is keyed, the channel plays at half its value.
    curves_of(guilty)[1].mute, guilty.rotation_euler.y, rig.animation_data.action_influence = True, 2, 0.5
    new_object(name="Driven").driver_add("location", 0).driver.expression = expression
    select_bones(rig, guilty.name, innocent.name)
    bpy.context.scene.frame_end = 49
    before = playback(guilty, subframes(1, 49))
    assert [skip.place.bone for skip in run("bake").skipped] == ["Guilty"]
    assert worst(playback(guilty, subframes(1, 49)), before) < 1e-3


@pytest.mark.parametrize("blend_type", ["COMBINE", "ADD"])
def test_restore_takes_back_the_channel_that_a_bake_has_added_to_a_layer(blend_type):
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    push_down(obj)
    for index in (0, 1):
        key(obj, CLIP_FRAMES, np.radians(ARM)[:, index], index=index)
    obj.animation_data.action_blend_type = blend_type
    frames = subframes(CLIP_FRAMES[0], CLIP_FRAMES[-1])
    before = playback(obj, frames)
    run("bake")
    assert worst(playback(obj, frames), before) > 1
    assert not run("restore").skipped and worst(playback(obj, frames), before) < 0.002


def test_a_bake_reports_the_change_that_plays_where_a_blend_makes_it_larger():
    obj = keyed("XYZ", [1], [(0, -75, 0)])  # the layer's own angles are near gimbal lock, and their sum is not
    push_down(obj)
    key(obj, (1, 21), np.radians([(0, 70, 0), (100, 80, 80)])).animation_data.action_blend_type = "ADD"
    frames = subframes(1, 21)
    before, [edit] = playback(obj, frames), run("bake").edits
    assert edit.change == pytest.approx(worst(playback(obj, frames), before), rel=0.02) and edit.change > 10
