"""The pace and the way round of a bake."""

import re

import bpy
import numpy as np
import pytest
from animating import interpolate, set_handles
from judging import action_state, errors, playback, quarters, run, steps, subframes, travel, worst
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    about_z,
    curves_of,
    cycle,
    euler,
    frames_of,
    in_nla_editor,
    key,
    keyed,
    keys_of,
    new_object,
    push_down,
    values_of,
)
from scipy.spatial.transform import Rotation, Slerp

METHODS = ("SLERP", "NLERP", "AXIS_ANGLE", "SQUAD", "BEZIER", "SPLINE", "EULER_LINEAR", "EULER_CUBIC", "EULER_BEZIER")
SMOOTH = ("SQUAD", "BEZIER", "SPLINE", "EULER_CUBIC", "EULER_BEZIER")
GIMBAL = ((90, 80, 0), (-60, -10, -150))


def paced_slerp(owner, frames):
    """SciPy's arcs, at the progress that Blender's curves make along the line between their keys."""
    times, curves = np.array(frames_of(owner)), curves_of(owner)
    keys, played = (np.array([[curve.evaluate(at) for curve in curves] for at in own]) for own in (times, frames))
    gap = times[1:-1].searchsorted(frames, side="right")
    chords, poses = np.diff(keys, axis=0)[gap], playback(owner, times)
    shares = ((played - keys[gap]) * chords).sum(axis=1) / (chords * chords).sum(axis=1)
    return poses[gap] * Rotation.from_rotvec((poses[gap].inv() * poses[gap + 1]).as_rotvec() * shares[:, None])


def velocities(owner, frame, step=0.02):
    """In degrees a frame, before and after."""
    played = playback(owner, [frame - step, frame, frame + step])
    return (played[1:] * played[:-1].inv()).as_rotvec(degrees=True) / step


@pytest.mark.parametrize("interpolation", ["BEZIER", "LINEAR", "SINE", "BACK", "BOUNCE", "QUINT"])
@pytest.mark.parametrize(("source", "mode"), [("XYZ", "KEEP"), ("QUATERNION", "KEEP"), ("ZXY", "QUATERNION")])
def test_the_ease_stays_and_the_report_gives_the_change(source, mode, interpolation):
    obj, frames = keyed(source, CLIP_FRAMES, ARM, interpolation), subframes(1, 49, 1200)
    before, expected = playback(obj, frames), paced_slerp(obj, frames)
    report = run("bake", mode=mode)
    after, [edit] = playback(obj, frames), report.edits
    assert worst(after, expected) <= 0.1
    assert edit.change == pytest.approx(worst(after, before), rel=0.05, abs=0.02)
    assert errors(after, before)[np.abs(frames - edit.change_frame).argmin()] > 0.9 * edit.change
    assert "motion changed by up to" in report.summary


def test_tuned_and_staggered_handles_set_the_pace():
    obj, frames = keyed("XYZ", CLIP_FRAMES, MILD), subframes(1, 49)
    set_handles(curves_of(obj)[0].keyframe_points[1], (-9, 3), (1, 12))
    curves_of(obj)[2].keyframe_points[2].co_ui[0] = 29
    curves_of(obj)[2].update()
    expected = paced_slerp(obj, frames)
    run("bake")
    assert worst(playback(obj, frames), expected) <= 0.1


def test_linear_quaternion_keys_need_no_added_key():
    obj = keyed("QUATERNION", CLIP_FRAMES, ARM, "LINEAR")
    run("bake")
    assert frames_of(obj) == list(CLIP_FRAMES)
    assert worst(playback(obj, subframes(1, 49)), Slerp(CLIP_FRAMES, euler(ARM))(subframes(1, 49))) < 0.01


@pytest.mark.parametrize("method", METHODS)
def test_a_hinge_with_tuned_handles_does_not_change(method):
    obj = keyed("XYZ", (1, 11, 21, 41), about_z(0, 90, 90, 20))
    points = curves_of(obj)[2].keyframe_points
    set_handles(points[0], (-3, 0), (8, -15))
    set_handles(points[1], (-1, 30), (4, 20))
    state, before = action_state(obj.animation_data.action), playback(obj, subframes(1, 41))
    assert "motion unchanged" in run("bake", method=method).summary
    assert action_state(obj.animation_data.action) == state
    run("bake", method=method, mode="QUATERNION")
    assert worst(playback(obj, subframes(1, 41)), before) <= 0.1


def test_a_swing_out_and_back_between_equal_poses_stays():
    obj = keyed("XYZ", (1, 11, 21), [MILD[1], MILD[1], MILD[2]])
    set_handles(curves_of(obj)[0].keyframe_points[0], (-3, 0), (3, 40))
    before = playback(obj, subframes(1, 11))
    run("bake")
    assert worst(playback(obj, subframes(1, 11)), before) < 0.002


def test_a_channel_that_steps_while_others_glide_still_steps():
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    curves_of(obj)[0].keyframe_points[1].interpolation = "CONSTANT"
    before = playback(obj, subframes(13, 25))
    run("bake")
    assert worst(playback(obj, subframes(13, 25)), before) < 0.002


@pytest.mark.parametrize("mode", ["KEEP", "QUATERNION"])
@pytest.mark.parametrize("timing", ["KEYED", "EVEN"])
@pytest.mark.parametrize("tilt", [0, 8])
def test_a_backflip_stays_about_its_own_axis(tilt, timing, mode):
    obj = keyed("XYZ", (1, 9, 25, 33), [(0, 0, 0), (25, 0, 0), (-320, tilt, tilt), (-360, 0, 0)])
    before = travel(obj, 1, 33)
    run("bake", timing=timing, mode=mode)
    assert travel(obj, 1, 33) == pytest.approx(before, abs=4)
    played = playback(obj, quarters(9, 25))
    assert np.abs(played.apply([1, 0, 0])[:, 0]).min() > np.cos(np.radians(1.5 * tilt + 0.2))


@pytest.mark.parametrize(("angles", "expected"), [((0, 340), 340), ((170, -170), 20), ((0, 190), 190)])
def test_a_turn_is_shortened_only_where_repair_would(angles, expected):
    obj = keyed("XYZ", (1, 21), about_z(*angles))
    assert any(finding.safe for finding in run("scan").findings) == (expected == 20)
    report = run("bake")
    assert travel(obj, 1, 21) == pytest.approx(expected, abs=0.1)
    assert bool(report.notes) == (expected == 20)


@pytest.mark.parametrize("timing", ["KEYED", "EVEN"])
@pytest.mark.parametrize("breakdowns", ["BREAKDOWN", "GENERATED"])
def test_a_spin_about_a_slanting_axis_keeps_that_axis(breakdowns, timing):
    obj, axis = new_object(), np.array([1, 1, 0]) / 2**0.5
    run("rotate_about_axis", axis=axis, angle=2 * np.pi, frame_start=1, frame_end=41)
    for point in keys_of(obj):
        point.type = breakdowns if point.type == "BREAKDOWN" else point.type
    run("bake", timing=timing)
    frames = subframes(1, 41)
    assert worst(playback(obj, frames), Rotation.from_rotvec(axis * 2 * np.pi * (frames[:, None] - 1) / 40)) <= 0.2


def test_a_propeller_keeps_its_axle_through_a_turn():
    obj = keyed("XYZ", (1, 61), [(0, 0, 0), (1080, 0, 90)])
    before = playback(obj, subframes(1, 61))
    run("bake")
    assert worst(playback(obj, subframes(1, 61)), before) <= 0.15


@pytest.mark.parametrize("timing", ["KEYED", "EVEN"])
def test_every_frame_keys_a_fast_spin_on_whole_frames(timing):
    obj = keyed("XYZ", (1, 100), about_z(0, 188 * 360), "LINEAR")
    run("bake", keys="EVERY_FRAME", timing=timing)
    assert frames_of(obj) == list(range(1, 101))
    assert np.degrees(curves_of(obj)[2].evaluate(50.5)) == pytest.approx(94 * 360, abs=0.1)


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_bezier_keeps_the_velocity_at_each_key(mode):
    obj = keyed(mode, CLIP_FRAMES, ARM)
    before = [velocities(obj, frame) for frame in CLIP_FRAMES[1:-1]]
    run("bake", method="BEZIER", tolerance=np.radians(0.02))
    assert np.abs(before).max() > 5
    assert np.abs(np.subtract([velocities(obj, frame) for frame in CLIP_FRAMES[1:-1]], before)).max() < 0.15


def test_bezier_removes_a_gimbal_detour_and_keeps_its_ease():
    obj = keyed("XYZ", (1, 41), GIMBAL)
    assert travel(obj, 1, 41) > 160
    run("bake", method="BEZIER")
    assert travel(obj, 1, 41) == pytest.approx(worst(euler(GIMBAL[0]), euler(GIMBAL[1])), abs=0.3)
    assert steps(playback(obj, [1, 2]))[0] < 0.3


@pytest.mark.parametrize("timing", ["KEYED", "EVEN"])
@pytest.mark.parametrize("method", SMOOTH)
def test_smooth_methods_have_no_hitch_at_a_key_or_a_seam(method, timing):
    obj = cycle(keyed("XYZ", CLIP_FRAMES, [(0, 0, 0), (50, 20, -15), (10, 45, 35), (-55, -25, 20), (0, 0, 0)]))
    for fcurve in curves_of(obj):
        fcurve.update()
    run("bake", method=method, timing=timing, tolerance=np.radians(0.02))
    for frame in CLIP_FRAMES[1:]:
        assert np.abs(np.diff(velocities(obj, frame), axis=0)).max() < 0.1
    assert np.linalg.norm(velocities(obj, 49), axis=1).min() > 2


@pytest.mark.parametrize("timing", ["KEYED", "EVEN"])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize("method", METHODS)
def test_holds_hold(method, mode, timing):
    obj = keyed(mode, CLIP_FRAMES, [MILD[0], MILD[1], MILD[2], MILD[2], MILD[3]])
    run("bake", method=method, timing=timing, tolerance=np.radians(0.02))
    assert travel(obj, 25, 37) < 0.002
    if method in SMOOTH:
        assert np.abs([velocities(obj, 25), velocities(obj, 37)]).max() < 0.1


def camera(angles, mode="XYZ"):
    obj = new_object(mode, "Camera", bpy.data.cameras.new("Camera"))
    return key(obj, CLIP_FRAMES[: len(angles)], np.radians(angles) if mode == "XYZ" else values_of(euler(angles), mode))


def rolls(obj, frames):
    return np.degrees(np.arcsin(playback(obj, frames, "matrix_world").apply([1, 0, 0])[:, 2]))


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize("method", METHODS)
def test_keep_horizon_adds_no_roll(method, mode):
    angles = [(90, 0, 0), (40, 0, 100), (40, 0, 100), (120, 0, 170), (0, 0, 80)]
    obj, frames = camera(angles, mode), subframes(1, 49)
    run("bake")
    assert np.abs(rolls(obj, frames)).max() > 8
    run("bake", method=method, keep_horizon=True)
    assert np.abs(rolls(obj, frames)).max() <= 0.1
    assert worst(playback(obj, CLIP_FRAMES), euler(angles)) < 0.002
    assert travel(obj, 13, 25) < 0.002
    assert 4 * steps(playback(obj, quarters(1, 49))).max() < 25


def test_keep_horizon_follows_the_methods_line_of_sight_under_a_tilted_parent():
    tilt, level, frames = euler((25, -15, 40)), euler([(90, 0, 0), (50, 0, 110)]), subframes(1, 13)
    obj = camera((tilt.inv() * level).as_euler("xyz", degrees=True), "QUATERNION")
    obj.parent = bpy.data.objects.new("Rig", None)
    bpy.context.scene.collection.objects.link(obj.parent)
    obj.parent.rotation_euler = tilt.as_euler("xyz")
    sights = (tilt * paced_slerp(obj, frames)).apply([0, 0, -1])
    run("bake", keep_horizon=True)
    assert np.abs(rolls(obj, frames)).max() <= 0.1
    assert np.abs(playback(obj, frames, "matrix_world").apply([0, 0, -1]) - sights).max() < np.radians(0.1)


def test_the_panel_keeps_the_horizon_of_a_level_camera_until_it_is_set():
    settings, camera = bpy.context.scene.rotation_lab.bake, new_object("XYZ", "Eye", bpy.data.cameras.new("Eye"))
    key(camera, (1, 25), np.radians([(60, 0, 0), (120, 0, 100)]))
    assert settings.shown_horizon
    key(camera, (49,), np.radians([(90, 10, 100)]))
    assert not settings.shown_horizon
    settings.shown_horizon = True
    assert settings.shown_horizon and settings.keep_horizon


@pytest.mark.parametrize(("pan", "turns"), [(190, 0), (270, 0), (90, -1), (90, 1)])
def test_keep_horizon_adds_no_roll_to_a_long_pan(pan, turns):
    obj = camera([(70, 0, 0), (100, 0, pan)])
    run("bake", keep_horizon=True)
    if turns:
        run("set_turns", turns=turns)
    assert np.abs(rolls(obj, subframes(1, 13))).max() <= 0.1 and travel(obj, 1, 13) > 0.9 * abs(pan + 360 * turns)


def test_the_reported_change_covers_the_repeats_of_an_offset_cycle():
    obj, frames = cycle(keyed("XYZ", CLIP_FRAMES, ARM), "REPEAT_OFFSET"), quarters(1, 250)
    before = playback(obj, frames)
    assert run("bake").edits[0].change == pytest.approx(worst(before, playback(obj, frames)), abs=0.2)


@pytest.mark.parametrize("tweaked", [False, True])
def test_the_summary_gives_frames_as_the_timeline_shows_them(tweaked):
    obj = keyed("XYZ", (1, 21), [(90, 80, 0), (-60, -10, -150)])
    strip = push_down(obj, start=101, scale=2)
    obj.animation_data.nla_tracks.active, strip.select = obj.animation_data.nla_tracks[0], True
    if tweaked:
        in_nla_editor(bpy.ops.nla.tweakmode_enter, strip)
    frames = subframes(101, 141)
    before = playback(obj, frames)
    report = run("bake", actions="ALL")
    peak = frames[errors(playback(obj, frames), before).argmax()]
    changed, erred, moved = map(float, re.findall(r"at frame ([\d.]+)", report.summary))
    assert abs(changed - peak) < 1 and 101 < erred < 141 and 101 < moved < 141
    assert abs(101 + 2 * (report.edits[0].change_frame - 1) - peak) < 1


def test_the_change_of_an_every_frame_bake_covers_its_error_between_keys():
    obj, frames = keyed("XYZ", (1, 130), [(0, 0, 0), (0, 0, 170)]), subframes(1, 130, 3000)
    interpolate(obj, 1, "CIRC")
    before = playback(obj, frames)
    [edit] = run("bake", keys="EVERY_FRAME").edits
    assert edit.change >= 0.95 * worst(playback(obj, frames), before) > 1


@pytest.mark.parametrize("job", ["bake", "convert"])
def test_mirrored_cycles_with_overlap_go_on_swaying(job):
    obj = key(new_object(), (1, 11), np.radians([-20, 25]), index=0)
    cycle(key(obj, (6, 16), np.radians([10, -30]), index=1), "MIRROR")
    before = playback(obj, frames := subframes(-300, 900))
    [edit] = run(job).edits
    assert worst(playback(obj, frames), before) <= 1.05 * edit.change + 0.1 < 10


def test_a_bake_that_would_change_nothing_leaves_an_endless_spin_as_it_is():
    obj = cycle(key(new_object(), (1, 25), np.radians([0, 360]), "LINEAR", index=2))
    key(obj, (30, 60), np.radians([0, 0.05]), index=0)
    before = playback(obj, frames := subframes(1, 900))
    run("bake")
    assert worst(playback(obj, frames), before) < 0.002


def test_the_change_covers_what_is_extrapolated():
    obj, frames = keyed("XYZ", (1, 21, 41), ARM[:3], "LINEAR"), subframes(1, 250)
    run("bake")
    for fcurve in curves_of(obj):
        fcurve.extrapolation = "LINEAR"
    before = playback(obj, frames)
    [edit] = run("update").edits
    assert edit.change >= 0.9 * worst(playback(obj, frames), before) > 5


def test_noise_on_top_of_an_unchanged_bake_is_no_movement():
    obj = keyed("XYZ", (1, 49), about_z(0, 90))
    curves_of(obj)[2].modifiers.new("NOISE")
    assert "moved by" not in run("bake").summary
