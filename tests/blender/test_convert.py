import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon import results
from judging import ops, playback, quarters, run, steps, travel, whole_playback, worst
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    MODES,
    ORDERS,
    about_z,
    container,
    curves_of,
    euler,
    frames_of,
    key,
    keyed,
    keys_of,
    new_object,
    new_rig,
    property_of,
    push_down,
    select,
    values_of,
)
from scipy.spatial.transform import Rotation

EASINGS = ("LINEAR", "SINE", "QUAD", "CUBIC", "QUART", "QUINT", "EXPO", "CIRC", "BACK", "BOUNCE", "ELASTIC")


def converted(obj, mode, frames, degrees=0.1):
    """Convert, check the playback, and give the report."""
    before = whole_playback(obj, frames)
    report = run("convert", mode=mode, tolerance=np.radians(degrees))
    assert not report.skipped
    assert worst(whole_playback(obj, frames), before) <= degrees
    return report


@pytest.mark.parametrize(("source", "mode"), [(a, b) for a in MODES for b in MODES if a != b])
def test_every_pair_of_modes_holds_the_tolerance(source, mode):
    random = np.random.default_rng(8 * MODES.index(source) + MODES.index(mode))
    rig, order = new_rig([f"Bone{i}" for i in range(8)], source), mode if mode in ORDERS else "XYZ"
    for bone, miss in zip(rig.pose.bones, (None, None, None, "ON_KEY", 0, 0.03, 0.3, 3), strict=True):
        frames, poses = (np.sort(random.choice(np.arange(1, 40, 2), 5, replace=False)), Rotation.random(5, random))
        if miss is not None:
            # A pose on the new mode's singularity, or a pair whose arc passes it.
            singular = euler(np.where(np.array(list("XYZ")) == order[1], 90, 35) * (mode != "AXIS_ANGLE"), order)
            axis, across = Rotation.random(random_state=random).apply(np.eye(3)[:2])
            centre = singular * Rotation.from_rotvec(across * (0 if miss == "ON_KEY" else miss), degrees=True)
            sides = [
                centre * Rotation.from_rotvec(axis * angle) for angle in ((0, 0.6) if miss == "ON_KEY" else (-0.5, 0.6))
            ]
            poses = Rotation.concatenate([poses[0], *sides, poses[3:]])
        key(bone, frames, values_of(poses, source), random.choice(["BEZIER", "LINEAR"]))
    keyed_frames = [frames_of(bone) for bone in rig.pose.bones]
    groups = {(b.path_from_id(property_of(mode)), curves_of(b)[0].group.name) for b in rig.pose.bones}
    converted(rig, mode, quarters(0, 41))
    assert {bone.rotation_mode for bone in rig.pose.bones} == {mode}
    assert [frames_of(bone, "KEYFRAME") for bone in rig.pose.bones] == keyed_frames
    assert {(fc.data_path, fc.group.name) for fc in container(rig).fcurves} == groups


@pytest.mark.parametrize(("poses", "most"), [(MILD, 21), (ARM, 33)])
def test_the_two_clips_need_few_keys(poses, most):
    obj = keyed("QUATERNION", CLIP_FRAMES, poses)
    converted(obj, "XYZ", quarters(1, 49), 0.5)
    assert len(keys_of(obj)) <= most
    assert all(frame % 1 == 0 for frame in frames_of(obj))


def test_the_tolerance_holds_between_quarter_frames_too():
    obj, frames = keyed("XYZ", CLIP_FRAMES, ARM), np.linspace(1, 49, 1000)
    before = playback(obj, frames)
    run("convert", mode="ZXY")
    assert worst(playback(obj, frames), before) < 0.11


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
@pytest.mark.parametrize(("start", "end"), [(0, 720), (376, 132), (0, 3600)])
def test_spins_keep_their_length_and_direction(start, end, mode):
    obj = keyed("XYZ", (1, 25), about_z(start, end))
    converted(obj, mode, quarters(1, 25))
    assert travel(obj, 1, 25) == pytest.approx(abs(end - start), abs=1)
    if mode == "QUATERNION":
        run("bake")
        assert travel(obj, 1, 25) == pytest.approx(abs(end - start), abs=1)


@pytest.mark.parametrize("side", ["AUTO", "EASE_IN", "EASE_OUT", "EASE_IN_OUT"])
@pytest.mark.parametrize("easing", EASINGS)
def test_every_easing_keeps_its_motion(easing, side):
    obj = keyed("XYZ", (*CLIP_FRAMES, 55), (*ARM, ARM[-1]), easing)
    for point in keys_of(obj):
        point.easing = side
    assert all(check.passed for check in run("cross_check").checks)
    converted(obj, "QUATERNION", quarters(1, 55))


def test_an_easing_that_still_fits_stays_native():
    obj = keyed("XYZ", (1, 30), about_z(0, 120), "BOUNCE")
    converted(obj, "ZYX", quarters(1, 30))
    assert {(point.co[0], point.interpolation) for point in keys_of(obj)} == {(1, "BOUNCE"), (30, "BOUNCE")}


def test_holds_steps_and_key_types_stay():
    obj = keyed("XYZ", (*CLIP_FRAMES, 60), (*ARM, ARM[-1]))
    for fcurve in curves_of(obj):
        fcurve.keyframe_points[1].interpolation, fcurve.keyframe_points[2].type = "CONSTANT", "BREAKDOWN"
    curves_of(obj)[0].keyframe_points[3].interpolation = "CONSTANT"
    converted(obj, "QUATERNION", np.append(quarters(1, 60), [24.95, 48.9]))
    assert {point.interpolation for point in keys_of(obj) if point.co[0] == 13} == {"CONSTANT"}
    assert 25 in frames_of(obj, "BREAKDOWN")
    assert travel(obj, 49, 60) < 0.001


def test_samples_are_matched_and_joined_the_short_way():
    obj = keyed("XYZ", range(1, 9), about_z(150, 160, 170, 180, -170, -160, -150, -140), "LINEAR")
    converted(obj, "QUATERNION", range(1, 9))
    assert steps(playback(obj, quarters(1, 8))).max() < 2.6
    assert len(frames_of(obj)) == 8


@pytest.mark.parametrize("mode", ["QUATERNION", "ZYX", "AXIS_ANGLE"])
@pytest.mark.parametrize("source", ["QUATERNION", "YXZ"])
def test_delta_rotations_and_still_poses_are_kept(source, mode):
    moving, still = keyed(source, CLIP_FRAMES, ARM), new_object(source)
    still.rotation_euler, still.rotation_quaternion = (0.4, 1.9, -2), (0.5, 0.1, -0.7, 0.3)
    for obj in (moving, still):
        obj.delta_rotation_euler, obj.delta_rotation_quaternion = (0.3, -0.8, 1.2), (0.8, 0.2, 0.4, -0.4)
    pose = playback(still, [1])
    for next_mode in (mode, source):
        converted(moving, next_mode, quarters(1, 49))
        assert worst(playback(still, [1]), pose) < 0.002


def test_an_animated_delta_is_converted_too():
    obj = key(keyed("XYZ", CLIP_FRAMES, ARM), CLIP_FRAMES, np.radians(MILD), prop="delta_rotation_euler")
    converted(obj, "QUATERNION", quarters(1, 49))
    with pytest.raises(RuntimeError, match="delta rotation is animated"):
        ops.convert(mode="AXIS_ANGLE")


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY"])
@pytest.mark.parametrize(
    ("repeat", "poses"),
    [("REPEAT", MILD), ("REPEAT", ARM), ("MIRROR", ARM), ("REPEAT_OFFSET", about_z(0, 80, 170, 250, 360))],
)
def test_cycles_carry_over(repeat, poses, mode):
    obj = keyed("XYZ", CLIP_FRAMES, poses)
    for fcurve in curves_of(obj):
        modifier = fcurve.modifiers.new("CYCLES")
        modifier.mode_before = modifier.mode_after = repeat
    assert not converted(obj, mode, np.append(quarters(-60, 110), quarters(900, 950))).notes
    assert frames_of(obj)[-1] == 49


def _cycle_apart(obj):
    key(obj, (1, 6, 11), (0, 0.7, 0), index=0)
    key(obj, (1, 9, 18), (0, 1.1, 0.2), index=2)
    for fcurve in curves_of(obj):
        fcurve.modifiers.new("CYCLES")


def _extrapolate(obj):
    for fcurve in curves_of(key(obj, (5, 25), [(0, 0, 0), (0.3, 0.2, 0.9)], "LINEAR")):
        fcurve.extrapolation = "LINEAR"


def _slope_from_one_key(obj):
    [fcurve] = curves_of(key(obj, [10], [0.2], index=1))
    point, fcurve.extrapolation = fcurve.keyframe_points[0], "LINEAR"
    point.handle_left_type = point.handle_right_type = "FREE"
    point.handle_left, point.handle_right = (9, 0.19), (11, 0.23)


def _modified(kind):
    return lambda obj: curves_of(key(obj, CLIP_FRAMES, np.radians(MILD)))[1].modifiers.new(kind)


def _generated(obj):
    [fcurve] = curves_of(key(obj, [1], [0], index=2))
    fcurve.keyframe_points.clear()
    fcurve.modifiers.new("GENERATOR").coefficients = (0.1, 0.05)


@pytest.mark.parametrize(
    "build",
    [_cycle_apart, _extrapolate, _slope_from_one_key, _generated, *map(_modified, ("NOISE", "STEPPED", "CYCLES"))],
)
def test_what_cannot_carry_over_is_keyed_and_reported(build):
    obj, bpy.context.scene.frame_end = new_object(), 80
    build(obj)
    assert "is now keyed" in converted(obj, "QUATERNION", quarters(1, 80)).notes[0].text


def test_extrapolation_carries_over_where_it_can():
    obj = keyed("XYZ", (1, 11), about_z(0, 90), "LINEAR")
    for fcurve in curves_of(obj):
        fcurve.extrapolation = "LINEAR"
    assert not converted(obj, "YZX", [-300, 5, 1000.5]).notes
    assert frames_of(obj) == [1, 11]


def test_sampled_curves_are_converted():
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    for fcurve in curves_of(obj):
        fcurve.convert_to_samples(1, 50)
    converted(obj, "QUATERNION", quarters(1, 49))


def test_muted_and_dead_curves_stay_silent():
    muted, dead = keyed("XYZ", CLIP_FRAMES, MILD), keyed("QUATERNION", CLIP_FRAMES, ARM)
    dead.rotation_mode, expected = "XYZ", playback(muted, CLIP_FRAMES)
    for fcurve in curves_of(muted):
        fcurve.mute = True
    converted(dead, "QUATERNION", quarters(1, 49))
    assert travel(muted, 1, 49) == 0
    for fcurve in curves_of(muted):
        fcurve.mute = False
    assert worst(playback(muted, CLIP_FRAMES), expected) < 0.002


def test_best_euler_picks_the_order_with_fewest_keys():
    counts = {}
    for order in ORDERS:
        obj = keyed("QUATERNION", CLIP_FRAMES, ARM)
        run("convert", mode=order)
        counts[order] = len(keys_of(obj))
        bpy.data.objects.remove(obj)
    obj = keyed("QUATERNION", CLIP_FRAMES, ARM)
    ops.rank_orders()
    [ranking] = results.rankings.values()
    assert {rank.order: rank.keys for rank in ranking} == counts
    assert obj.rotation_mode == "QUATERNION"
    converted(obj, "BEST_EULER", quarters(1, 49))
    assert (obj.rotation_mode, len(keys_of(obj))) == (ranking[0].order, min(counts.values()))


def test_gimbal_distance_breaks_ties():
    obj = keyed("QUATERNION", (1, 9), [(0, 0, 0), (0, 85, 0)])
    run("convert", mode="BEST_EULER")
    assert obj.rotation_mode[1] != "Y"


def test_late_frames_hold_the_tolerance():
    obj = keyed("QUATERNION", np.add(CLIP_FRAMES, 100_000), ARM)
    converted(obj, "XYZ", quarters(100_001, 100_049))


@pytest.mark.parametrize("job", ["convert", "reduce"])
@pytest.mark.parametrize("frames", [(8,), (8, 20, 30)])
def test_a_still_pose_with_linear_extrapolation_stays_still(job, frames):
    obj = keyed("XYZ", frames, [ARM[2]] * len(frames))
    for fcurve in curves_of(obj):
        fcurve.extrapolation = "LINEAR"
    run(job)
    assert worst(playback(obj, (-40, 1, 90)), euler(ARM[2])) < 0.002


def test_a_step_does_not_stop_a_channel_that_is_extrapolating():
    obj = key(key(new_object(), (1, 10, 30), (0, 0.5, 1), "CONSTANT", index=0), (1, 8), (0, 0.2), "LINEAR", index=2)
    curves_of(obj)[1].extrapolation = "LINEAR"
    converted(obj, "QUATERNION", quarters(1, 40))


def test_a_muted_layer_that_would_blend_is_named_and_a_stash_is_not():
    for blend_type, is_named in (("ADD", True), ("REPLACE", False)):
        select(obj := keyed("XYZ", CLIP_FRAMES, ARM))
        push_down(obj)
        push_down(key(obj, CLIP_FRAMES, np.radians(MILD)), blend_type=blend_type)
        (track := obj.animation_data.nla_tracks[1]).mute = True
        report = run("convert")
        assert bool(report.caveat) == any(f'"{track.name}"' in note.text for note in report.notes) == is_named
