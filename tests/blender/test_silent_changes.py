"""Inputs on which a job could change the scene without saying so. Each stands for a kind of fault."""

import tracemalloc

import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon.core.curves import evaluation
from judging import (
    action_state,
    errors,
    file_state,
    go_to,
    ops,
    play_alone,
    playback,
    quarters,
    run,
    subframes,
    whole_playback,
    worst,
)
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    MODES,
    SLOTTED,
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
    open_sample,
    push_down,
    select,
    select_bones,
    set_aside,
    values_of,
)

SAMPLED = np.arange(1, 42)
WAVES = np.column_stack([40 * np.sin(SAMPLED / 5), 25 * np.sin(SAMPLED / 3.3) + SAMPLED, 3.0 * SAMPLED])


def kept(obj, job, frames, degrees, **options):
    """Run a job that must keep the motion and say truly how well. Gives the report."""
    before = whole_playback(obj, frames)
    report = run(job, **options)
    error = worst(whole_playback(obj, frames), before)
    assert report.changed and not report.skipped
    assert error <= degrees and error <= 1.05 * report.worst.worst_error + 0.002
    return report


@pytest.mark.parametrize("mode", ["XYZ", "AXIS_ANGLE"])
def test_a_flip_between_quarter_frames_is_followed(mode):
    open_sample("knight.blend")
    rig, roll = bpy.data.objects["HumanArmature"], bpy.data.actions["Roll"]
    frames = np.append(subframes(23, 25, 600), 23.875)
    before = play_alone(rig, roll, frames)
    run("convert", mode=mode)
    assert worst(play_alone(rig, roll, frames), before) <= 0.1


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
@pytest.mark.parametrize("repeat", ["REPEAT_OFFSET", "MIRROR"])
def test_stepped_cycles_stay_stepped(repeat, mode):
    obj = cycle(keyed("XYZ", (1, 9, 17), [(0, 0, 0), (20, 10, 5), (28, 5, 20)], "CONSTANT"), repeat)
    kept(obj, "convert", np.append(subframes(1, 250), np.arange(1, 251)), 0.002, mode=mode)
    assert len(frames_of(obj)) <= 2 * 250 / 16 + 2
    assert {point.interpolation for point in keys_of(obj)} == {"CONSTANT"}


def test_a_step_beside_a_fast_glide_is_followed_to_the_last_instant():
    obj = key(key(new_object(), (1, 6, 11), (0, 1, 0), "CONSTANT", index=0), (1, 11), (0, 6), "LINEAR", index=2)
    kept(obj, "convert", np.append(subframes(5.98, 6.02), subframes(1, 11)), 0.1)
    # Blender merges keys that close on the next edit. That may spoil no more than the instant itself.
    frames = subframes(1, 5.98)
    before = playback(obj, frames)
    for fcurve in curves_of(obj):
        fcurve.update()
    assert worst(playback(obj, frames), before) < 0.002


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_reducing_a_cycle_with_offset_holds_in_every_repeat(mode):
    obj, bpy.context.scene.frame_end = cycle(keyed(mode, SAMPLED.tolist(), WAVES, "LINEAR"), "REPEAT_OFFSET"), 1000
    report = kept(obj, "reduce", subframes(1, 1000, 2000), 0.5)
    assert report.edits[0].keys_after < 0.7 * report.edits[0].keys_before


def test_a_coarse_capture_is_followed_between_samples_unless_asked_otherwise():
    open_sample("dab.bvh")
    frames = subframes(1, 339, 3000)
    assert not kept(bpy.context.object, "reduce", frames, 0.5).worst.between_samples
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    open_sample("dab.bvh")
    before = whole_playback(bpy.context.object, frames)
    report = kept(bpy.context.object, "reduce", np.arange(1, 340), 0.5, samples_only=True)
    between = worst(whole_playback(bpy.context.object, frames), before)
    assert between > 1 and max(edit.between_samples for edit in report.edits) == pytest.approx(between, rel=0.2)


@pytest.mark.parametrize(("job", "options"), [("convert", {}), ("convert", {"mode": "ZYX"}), ("reduce", {})])
def test_a_fault_in_our_evaluator_is_caught_by_blenders(monkeypatch, job, options):
    monkeypatch.setattr(evaluation, "eased", lambda _name, _side, t, settings, change, *_: t * change)
    keyed("XYZ", range(1, 200, 6), np.linspace(ARM[0], ARM[3], 34) * 2, "QUINT")
    before = file_state()
    with pytest.raises(RuntimeError, match="Blender plays frame"):
        getattr(ops, job)(**options)
    assert file_state() == before


def test_a_miss_is_fitted_again():
    open_sample("knight.blend")
    report = run("reduce", actions="ALL")
    assert not report.skipped and "Foot.L" in {edit.place.bone for edit in report.edits}


def test_a_held_pose_keeps_its_length():
    obj = keyed("XYZ", (1, 60), ARM[:2])
    push_down(obj)
    action = key(obj, range(1, 41), np.radians([ARM[3]] * 40)).animation_data.action
    obj.animation_data.action_extrapolation = "NOTHING"
    kept(obj, "reduce", subframes(1, 60), 0.002)
    assert action.curve_frame_range[:] == (1, 40) and len(keys_of(obj)) == 4 and not action.use_frame_range


def _extrapolated(obj):
    for fcurve in curves_of(obj):
        fcurve.extrapolation = "LINEAR"
    return obj


def _noisy(obj):
    curves_of(obj)[0].modifiers.new("NOISE").scale = 6
    return obj


def _cycling_apart(obj):
    curves_of(obj)[0].keyframe_points[-1].co.x -= 7
    return cycle(obj)


@pytest.mark.parametrize("extrapolation", ["HOLD", "HOLD_FORWARD", "NOTHING"])
@pytest.mark.parametrize("go_on", [_extrapolated, _noisy, _cycling_apart])
def test_an_action_that_goes_on_keeps_its_range_and_the_strip_below_shows_as_before(go_on, extrapolation):
    obj, bpy.context.scene.frame_end = keyed("XYZ", (1, 90), MILD[:2]), 90
    push_down(obj)
    action = go_on(key(obj, (10, 35), np.radians(ARM[:2]), "LINEAR")).animation_data.action
    obj.animation_data.action_extrapolation = extrapolation
    kept(obj, "convert", subframes(1, 90), 0.1)
    assert action.frame_range[:] == (10, 35)


def test_every_take_of_an_fbx_is_converted():
    open_sample("wasp.fbx")
    [rig], frames = [obj for obj in bpy.data.objects if obj.pose], subframes(1, 37, 60)
    takes = bpy.data.actions[:]
    run("convert", mode="XYZ")
    assert len(takes) == 3 and all(b"rotation_quaternion" not in repr(action_state(take)).encode() for take in takes)
    for take in takes:
        played = play_alone(rig, take, frames)
        assert errors(played, played[np.arange(len(played)) % (len(rig.pose.bones) + 1)]).max() > 5


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("others", [0, 2])
def test_an_unassigned_object_action_is_converted_or_named(others, renamed):
    for _ in range(others):
        new_object(name="Other")
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    before, action = playback(obj, quarters(1, 49)), set_aside(obj)
    if renamed:
        obj.name, action.name = "Renamed", "Swing"
    select(obj)
    report = run("convert")
    if others and renamed and not SLOTTED:
        assert 'action "Swing" was not converted' in report.notes[0].text
    else:
        assign(obj, action)
        assert worst(playback(obj, quarters(1, 49)), before) <= 0.1


@pytest.mark.parametrize("bone", [False, True])
def test_a_stashed_action_keeps_the_tilt_of_its_unkeyed_channels(bone):
    obj = new_rig(mode="XYZ") if bone else new_object()
    owner = obj.pose.bones[0] if bone else obj
    owner.rotation_euler.x = np.pi / 2
    before = playback(key(owner, (1, 30), (0, 2), index=2), quarters(1, 30))
    action = push_down(obj).action
    obj.animation_data.nla_tracks[0].mute = True
    run("convert")
    assign(obj, action)
    assert worst(playback(owner, quarters(1, 30)), before) <= 0.1


@pytest.mark.parametrize("channels", [[1], [0, 1, 2]])
@pytest.mark.parametrize("in_strip", [False, True])
def test_a_disabled_curve_plays_or_not_as_it_did(in_strip, channels):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    fcurves = curves_of(obj)
    if in_strip:
        push_down(obj)
    for channel in channels:
        fcurves[channel].is_valid = False
    kept(obj, "convert", subframes(1, 49), 0.1)


@pytest.mark.parametrize("job", ["repair", "reduce", "convert", "bake"])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION", "AXIS_ANGLE"])
def test_a_spin_of_over_half_a_turn_a_frame_is_no_fault(mode, job):
    angles, none = np.radians(200.0 * np.arange(100)), np.zeros(100)
    values = {
        "XYZ": [none, angles, none],
        "QUATERNION": [np.cos(angles / 2), none, np.sin(angles / 2), none],
        "AXIS_ANGLE": [angles, none, none + 1, none],
    }[mode]
    obj = key(new_object(mode), range(1, 101), np.transpose(values), "LINEAR")
    assert run("scan").findings == []
    run(job, **({"mode": "YZX"} if job == "convert" else {}))
    played = playback(obj, np.arange(1, 100.01, 0.0625))
    assert np.degrees((played[:-1].inv() * played[1:]).as_rotvec()[:, 1].sum()) == pytest.approx(19_800, abs=1)


def test_a_wrap_between_samples_goes_the_short_way_and_is_reported():
    keyed("XYZ", range(1, 7), about_z(160, 170, 180, -170, -160, -150), "LINEAR")
    assert "frames 3 to 4 now take the short way" in run("convert").notes[0].text


@pytest.mark.parametrize("keys", ["FITTED", "EVERY_FRAME"])
@pytest.mark.parametrize("go_on", [_extrapolated, _noisy, _cycling_apart])
def test_baking_keeps_what_a_conversion_keyed_as_the_only_copy(go_on, keys, tmp_path):
    obj, bpy.context.scene.frame_end = (
        go_on(keyed("XYZ", (1, 21), about_z(0, 80) + np.eye(2, 3, -1) * 30 * (go_on != _extrapolated), "LINEAR")),
        120,
    )
    frames = subframes(1, 120)
    before = playback(obj, frames)
    run("convert")
    run("convert", mode="ZXY")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "converted.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "converted.blend"))
    run("bake", keys=keys)
    assert worst(playback(bpy.data.objects["Thing"], frames), before) <= 0.2


def test_baking_keeps_an_aim_even_after_it_is_moved_in_time():
    mark = key(new_object(name="Mark"), (1, 25, 50), [(-9, 4, 0), (0, 2, 3), (9, 4, -2)], prop="location")
    camera = keyed("XYZ", (60, 80), MILD[:2])
    select(camera)
    run("aim", target=mark.name, frame_start=1, frame_end=50)
    before = playback(camera, subframes(1, 50))
    for point in keys_of(camera):
        for place in (point.co, point.handle_left, point.handle_right):
            place.x += 8
    report = run("bake")
    assert "only record" in report.notes[0].text and "some frames stay" in report.summary
    assert worst(playback(camera, subframes(1, 50) + 8), before) < 0.01


@pytest.mark.parametrize("mode", MODES)
def test_baking_keeps_a_whole_turn_about_any_axis(mode):
    obj = new_object(mode)
    run("rotate_about_axis", axis=(1, 1, 0), angle=2 * np.pi, frame_start=1, frame_end=41)
    before = playback(obj, subframes(1, 41))
    run("bake")
    assert worst(playback(obj, subframes(1, 41)), before) <= 0.2


@pytest.mark.parametrize(("job", "options"), [("reduce", {}), ("convert", {}), ("bake", {"method": "SQUAD"})])
def test_objects_that_share_an_action_go_on_sharing_it(job, options):
    frames = np.arange(1, 400)
    degrees = 30 * np.sin(frames[:, None] / [9, 14, 23]) + np.random.default_rng(0).normal(0, 0.3, (399, 3))
    first = keyed("XYZ", frames.tolist(), degrees, "LINEAR")
    for _ in range(3):
        assign(new_object(), first.animation_data.action)
    assert run(job, **options).changed and len(bpy.data.actions) == 1


def test_a_constraint_that_hides_the_change_is_named():
    rig, other = new_rig(("Arm", "Leg")), new_object()
    for bone in rig.pose.bones:
        key(bone, CLIP_FRAMES, values_of(euler(ARM), "QUATERNION"))
    rig.pose.bones["Arm"].constraints.new("COPY_ROTATION").target = other
    select_bones(rig, "Arm", "Leg")
    report = run("bake")
    assert 'constraint "Copy Rotation"' in report.summary
    assert [note.place.bone for note in report.notes if "Copy Rotation" in note.text] == ["Arm"]
    bpy.ops.object.mode_set(mode="OBJECT")
    camera = new_object(name="Camera", data=bpy.data.cameras.new("Camera"))
    camera.location, camera.constraints.new("TRACK_TO").target = (3, 2, 1), rig
    select(camera)
    for options in ({}, {"frame_start": 1, "frame_end": 9}):
        assert 'constraint "Track To"' in run("aim", **options).summary


@pytest.mark.parametrize(("job", "options"), [("convert", {}), ("convert", {"mode": "ZYX"}), ("bake", {})])
def test_curve_settings_and_selection_carry_over(job, options):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    for fcurve in curves_of(obj):
        fcurve.color_mode, fcurve.color = "CUSTOM", (0.25 * fcurve.array_index, 0.5, 1)
        fcurve.hide, fcurve.select, fcurve.auto_smoothing = True, False, "NONE"
        for point in fcurve.keyframe_points:
            point.select_control_point = point.select_left_handle = point.select_right_handle = point.co.x == 25
    run(job, **options)
    assert {(fc.color_mode, fc.hide, fc.select, fc.auto_smoothing) for fc in curves_of(obj)} == {
        ("CUSTOM", True, False, "NONE")
    }
    assert [fc.color[0] for fc in curves_of(obj)[-3:]] == [0, 0.25, 0.5]
    assert {
        k.co.x for k in keys_of(obj) if k.select_control_point or k.select_left_handle or k.select_right_handle
    } == {25}


def test_a_keying_set_follows_the_mode_and_a_copied_asset_stays_one():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    keying_set, action = bpy.context.scene.keying_sets.new(), obj.animation_data.action
    keying_set.paths.add(obj, "rotation_euler", index=2)
    action.asset_mark()
    action.asset_data.description = "A swing"
    action.asset_data.tags.new("arm")
    assign(new_object(), action)
    select(obj)
    run("convert")
    assert [(path.data_path, path.use_entire_array) for path in keying_set.paths] == [("rotation_quaternion", True)]
    copy = obj.animation_data.action
    assert copy != action and (copy.asset_data.description, copy.asset_data.tags.keys()) == ("A swing", ["arm"])


@pytest.mark.parametrize("job", ["convert", "bake"])
def test_two_keys_a_million_frames_apart_take_little_memory(job):
    obj = keyed("XYZ", (0, 1_000_000), ARM[:2], "LINEAR")
    frames = subframes(0, 1_000_000)
    before = playback(obj, frames)
    tracemalloc.start()
    try:
        run(job)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20e6
    assert job == "bake" or worst(playback(obj, frames), before) <= 0.1


@pytest.mark.parametrize("job", ["convert", "reduce", "bake", "aim"])
def test_unkeyed_poses_and_the_frame_stay(job):
    other, obj = keyed("XYZ", CLIP_FRAMES, MILD, name="Other"), keyed("XYZ", SAMPLED.tolist(), WAVES, "LINEAR")
    obj["grip"] = 0.0
    obj.keyframe_insert('["grip"]', frame=1)
    key(obj, (1, 9), [(0, 0, 0), (1, 1, 1)], prop="location")
    other.constraints.new("COPY_LOCATION").target = obj
    select(obj)
    go_to(7.5)
    obj.location.x, obj.rotation_euler, obj["grip"], other.rotation_euler.z = 5, (0.5, 1, -2), 0.75, 2
    posed, blocks = obj.matrix_basis.copy(), file_state()[1]
    assert run(job, **({"frame_start": 20, "frame_end": 30} if job == "aim" else {})).changed
    bpy.context.view_layer.update()
    assert np.allclose(obj.matrix_basis, posed, atol=1e-5) and (obj["grip"], other.rotation_euler.z) == (0.75, 2)
    assert (bpy.context.scene.frame_current_final, file_state()[1]) == (7.5, blocks)


def test_what_blender_rounds_beside_the_keys_of_a_whip_is_reported():
    old, obj = (key(new_object("QUATERNION"), (1, 3), [(-0.5, -0.06, 0, 0), (1, 0, 0, 0)]) for _ in range(2))
    select(obj)
    [note] = run("convert", mode="XYZ").notes
    beside = (np.array(frames_of(obj))[1:-1, None] + (-9.7e-5, 9.7e-5)).ravel()
    stated = float(note.text.split("up to ")[1].split("°")[0])
    assert stated > 0.1 and stated == pytest.approx(worst(playback(obj, beside), playback(old, beside)), rel=0.2)
