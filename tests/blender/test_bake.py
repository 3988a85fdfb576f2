import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon import api
from judging import action_state, errors, file_state, ops, playback, quarters, run, steps, subframes, travel, worst
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    MODES,
    ORDERS,
    about_z,
    curves_of,
    euler,
    frames_of,
    key,
    keyed,
    keys_of,
    new_object,
    new_rig,
    push_down,
    select,
    select_bones,
    values_of,
)
from scipy.spatial.transform import Rotation, RotationSpline, Slerp

TIMES = np.array([1, 7, 20, 24, 41])
METHODS = [method for method in api.METHODS if method != "THREE_KEY_CUBIC"]


def bake_evenly(**options):
    return run("bake", timing="EVEN", **options)


def random_keys(seed, owner=None, spread=None):
    random = np.random.default_rng(seed)
    poses = Rotation.from_rotvec(random.normal(0, spread, (5, 3))) if spread else Rotation.random(5, random)
    values = values_of(poses, "QUATERNION") * random.choice([-1, 1], (5, 1))
    return key(owner or new_object("QUATERNION"), TIMES, values), poses


@pytest.mark.parametrize("mode", MODES)
def test_every_frame_slerp_plays_as_scipys(mode):
    bone, poses = random_keys(MODES.index(mode), new_rig().pose.bones[0])
    bake_evenly(mode=mode, keys="EVERY_FRAME", path="SHORTEST")
    frames = np.arange(1, 42)
    assert bone.rotation_mode == mode
    assert frames_of(bone) == frames.tolist()
    assert frames_of(bone, "KEYFRAME") == TIMES.tolist()
    assert worst(playback(bone, frames), Slerp(TIMES, poses)(frames)) < 0.002
    assert steps(playback(bone, quarters(1, 41))).max() < 20


@pytest.mark.parametrize("arc", [0.01, 5, 45, 90, 135, 170, 179, 179.99])
def test_slerp_on_quaternions_adds_no_key(arc):
    start = Rotation.random(random_state=int(arc))
    poses = Rotation.concatenate([start, start * Rotation.from_rotvec(np.array([2, -1, 2]) / 3 * arc, degrees=True)])
    obj = key(new_object("QUATERNION"), (1, 25), values_of(poses, "QUATERNION") * [[1], [-1]], "LINEAR")
    run("bake", path="SHORTEST")
    frames = np.linspace(1, 25, 193)
    assert frames_of(obj) == [1, 25]
    assert worst(playback(obj, frames), Slerp([1, 25], poses)(frames)) < 0.01


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("method", METHODS)
def test_every_method_holds_its_tolerance_in_every_mode(method, mode):
    obj, poses = random_keys(10 * METHODS.index(method) + MODES.index(mode), spread=0.8)
    report, frames = bake_evenly(method=method, mode=mode, path="SHORTEST"), subframes(1, 41, 2000)
    frames = np.append(frames, report.worst.worst_frame)  # Squad's peaks can be narrower than those are apart
    if method in ("SLERP", "SPLINE"):
        expected = (Slerp if method == "SLERP" else RotationSpline)(TIMES, poses)(frames)
    else:
        expected = Rotation.from_quat(
            api.interpolate(TIMES, poses.as_quat(scalar_first=True), frames, method), scalar_first=True
        )
    error = worst(playback(obj, frames), expected)
    assert error <= 0.1
    assert report.worst.worst_error == pytest.approx(error, abs=0.01)
    assert worst(playback(obj, TIMES), poses) < 0.002
    assert frames_of(obj, "KEYFRAME") == TIMES.tolist()
    assert len(frames_of(obj)) < 36


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "AXIS_ANGLE"])
@pytest.mark.parametrize("method", ["EULER_CUBIC", "SQUAD", "BEZIER", "SPLINE"])
def test_smooth_methods_get_unbroken_handles(method, mode):
    obj = keyed("QUATERNION", TIMES, MILD)
    bake_evenly(method=method, mode=mode, tolerance=np.radians(0.02))
    inner = [k for k in keys_of(obj) if 1 < k.co[0] < 41]
    slopes = np.array([[(h[1] - k.co[1]) / (h[0] - k.co[0]) for h in (k.handle_left, k.handle_right)] for k in inner])
    assert np.abs(slopes).max() > 0.01
    assert np.abs(slopes[:, 0] - slopes[:, 1]).max() < 1e-4


@pytest.mark.parametrize("keys", ["FITTED", "EVERY_FRAME"])
@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
@pytest.mark.parametrize("method", METHODS)
def test_baking_twice_changes_nothing(method, mode, keys):
    obj = keyed(mode, CLIP_FRAMES, ARM)
    bake_evenly(method=method, keys=keys)
    first, frames = playback(obj, quarters(1, 49)), frames_of(obj)
    bake_evenly(method=method, keys=keys)
    assert frames_of(obj) == frames
    assert worst(playback(obj, quarters(1, 49)), first) < 0.002


def test_editing_a_pose_then_baking_again_follows_the_edit():
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    bake_evenly(keys="EVERY_FRAME")
    obj.rotation_euler = np.radians([70, -30, 10])
    obj.keyframe_insert("rotation_euler", frame=25)
    bake_evenly()
    expected = Slerp(CLIP_FRAMES, euler([*MILD[:2], (70, -30, 10), *MILD[3:]]))(quarters(1, 49))
    assert worst(playback(obj, quarters(1, 49)), expected) <= 0.1


def test_euler_methods_use_the_keyed_values_and_order():
    obj = keyed("ZXY", (1, 21), [(0, 0, 0), (120, 270, -40)])
    bake_evenly(method="EULER_LINEAR", mode="QUATERNION")
    shares = np.linspace(0, 1, 81)
    assert worst(playback(obj, 1 + 20 * shares), euler(shares[:, None] * [120, 270, -40], "ZXY")) <= 0.1


def test_euler_bezier_uses_the_keys_own_handles():
    obj = keyed("YZX", CLIP_FRAMES, ARM)
    point = curves_of(obj)[0].keyframe_points[1]
    point.handle_right_type = "FREE"
    point.handle_right = (15, 2.5)
    before = playback(obj, quarters(1, 49))
    bake_evenly(method="EULER_BEZIER", mode="QUATERNION")
    assert worst(playback(obj, quarters(1, 49)), before) <= 0.1


def test_a_negated_key_goes_the_short_way_and_is_reported():
    obj = key(new_object("QUATERNION"), (1, 21), values_of(euler(about_z(0, 20)), "QUATERNION") * [[1], [-1]])
    assert "frames 1 to 21" in bake_evenly().notes[0].text
    assert travel(obj, 1, 21) == pytest.approx(20, abs=0.05)


def test_opposite_signs_on_adjacent_frames_stay_still():
    obj = key(new_object("QUATERNION"), (1, 2), [(0.5, 0.5, 0.5, 0.5), (-0.5, -0.5, -0.5, -0.5)], "LINEAR")
    bake_evenly()
    assert travel(obj, 1, 2) < 0.001


def test_slerp_straightens_a_gimbal_detour():
    obj = keyed("XYZ", (1, 25), [(0, 90, 0), (-90, 0, -90)])
    assert travel(obj, 1, 25) > 110
    bake_evenly()
    assert travel(obj, 1, 25) == pytest.approx(90, abs=0.2)


def test_bezier_keeps_a_hold_still():
    obj = keyed("XYZ", (1, 11, 21, 31), about_z(0, 90, 90, 0))
    bake_evenly(method="BEZIER")
    assert travel(obj, 11, 21) < 0.001


@pytest.mark.parametrize("keys", ["FITTED", "EVERY_FRAME"])
@pytest.mark.parametrize("mode", ["KEEP", "QUATERNION", "ZYX", "AXIS_ANGLE"])
@pytest.mark.parametrize("method", METHODS)
def test_spins_survive_baking_and_baking_again(method, mode, keys):
    obj = keyed("XYZ", (1, 41), [(0, 0, 0), (0, 720, 0)])
    for again in (method, "SLERP"):
        bake_evenly(method=again, mode=mode, keys=keys)
        assert travel(obj, 1, 41) == pytest.approx(720, abs=1)
    if mode in ("KEEP", "QUATERNION"):
        assert bool(frames_of(obj, "BREAKDOWN")) == (mode == "QUATERNION")


@pytest.mark.parametrize(
    ("path", "turn", "expected"),
    [
        ("AUTO", 270, 270),
        ("SHORTEST", 270, 90),
        ("AUTO", 400, 400),
        ("AUTO", 180, 180),
        ("SHORTEST", 400, 40),
        ("AS_KEYED", 270, 270),
    ],
)
@pytest.mark.parametrize("mode", ["XYZ", "AXIS_ANGLE"])
def test_path_chooses_the_way_round(mode, path, turn, expected):
    values = np.radians(about_z(0, turn)) if mode == "XYZ" else [(0, 0, 0, 1), (np.radians(turn), 0, 0, 1)]
    obj = key(new_object(mode), (1, 31), values)
    bake_evenly(path=path, mode="QUATERNION")
    speeds = steps(playback(obj, quarters(1, 31)))
    assert speeds.sum() == pytest.approx(expected, abs=0.1)
    assert np.ptp(speeds) < 0.02
    assert (playback(obj, [2]).as_rotvec()[0, 2] > 0) == (expected != 90)


@pytest.mark.parametrize("easing", ["SINE", "QUINT", "CIRC", "BACK", "BOUNCE", "ELASTIC"])
def test_easing_spans_a_whole_spin_as_blenders_does(easing):
    obj = keyed("XYZ", (1, 41), about_z(0, 500), easing)
    for point in keys_of(obj):
        point.easing, point.amplitude, point.period = "EASE_IN_OUT", 0, 40 * 4.1 / 14
    curves_of(obj)[2].keyframe_points[0].amplitude = 0.8 * np.radians(500)
    before = playback(obj, quarters(1, 41))
    for _ in range(2):
        bake_evenly(easing=easing, mode="QUATERNION")
        assert worst(playback(obj, quarters(1, 41)), before) <= 0.1


@pytest.mark.parametrize("keys", ["FITTED", "EVERY_FRAME"])
def test_steps_and_key_types_stay(keys):
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    for fcurve in curves_of(obj):
        fcurve.keyframe_points[1].interpolation, fcurve.keyframe_points[3].type = "CONSTANT", "EXTREME"
    bake_evenly(method="SQUAD", mode="QUATERNION", keys=keys)
    assert worst(playback(obj, [13, 18.3, 24.9]), euler(MILD[1])) < 0.002
    assert worst(playback(obj, CLIP_FRAMES), euler(MILD)) < 0.002
    assert frames_of(obj, "EXTREME") == [37]


def test_missing_muted_and_staggered_channels_are_read_as_they_play():
    obj = key(new_object(), (1, 30), (0.2, 1.4), index=0)
    key(obj, (5, 18), (0, 1.1), index=2)
    key(obj, (2, 9), (3, -3), index=1)
    curves_of(obj)[1].mute, obj.rotation_euler.y = True, 0.6
    poses = playback(obj, (1, 5, 18, 30))
    bake_evenly()
    assert worst(playback(obj, quarters(1, 30)), Slerp((1, 5, 18, 30), poses)(quarters(1, 30))) <= 0.1


@pytest.mark.parametrize("keys", ["FITTED", "EVERY_FRAME"])
@pytest.mark.parametrize("span", [(13, 37), (8, 30), (-50, 20)])
@pytest.mark.parametrize(
    ("source", "mode"), [("XYZ", "KEEP"), ("QUATERNION", "KEEP"), ("AXIS_ANGLE", "KEEP"), ("QUATERNION", "YZX")]
)
def test_a_range_leaves_the_rest_as_it_was(source, mode, span, keys):
    obj, frames = keyed(source, CLIP_FRAMES, ARM), quarters(1, 49)
    times = sorted({max(span[0], 1), span[1], *(frame for frame in CLIP_FRAMES if span[0] <= frame <= span[1])})
    before, arcs = playback(obj, frames), Slerp(times, playback(obj, times))
    bake_evenly(mode=mode, keys=keys, frame_start=span[0], frame_end=span[1])
    outside, inside = (frames <= span[0]) | (frames >= span[1]), np.arange(times[0], times[-1])
    assert errors(playback(obj, frames), before)[outside].max() < (0.002 if mode == "KEEP" else 0.1)
    assert worst(playback(obj, inside), arcs(inside)) <= 0.1


@pytest.mark.parametrize("mode", ["KEEP", "QUATERNION"])
def test_cycles_and_extrapolation_go_on(mode):
    looped, endless = keyed("XYZ", CLIP_FRAMES, MILD), keyed("XYZ", (1, 11), about_z(0, 90), "LINEAR")
    for fcurve in curves_of(looped):
        fcurve.modifiers.new("CYCLES")
    for fcurve in curves_of(endless):
        fcurve.extrapolation = "LINEAR"
    bake_evenly(mode=mode)
    assert worst(playback(looped, quarters(1, 49) + 96), Slerp(CLIP_FRAMES, euler(MILD))(quarters(1, 49))) <= 0.1
    assert worst(playback(endless, [111, 200]), euler(about_z(990, 1791))) <= 0.1


def test_modifiers_stay_on_top():
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    curves_of(obj)[0].modifiers.new("NOISE")
    bake_evenly()
    [noise] = curves_of(obj)[0].modifiers
    assert not noise.mute
    noise.mute = True
    assert worst(playback(obj, quarters(1, 49)), Slerp(CLIP_FRAMES, euler(MILD))(quarters(1, 49))) <= 0.1


def test_only_selected_bones_and_their_rotation_change():
    names = ('q"uo\\te', "팔.L", "other")
    rig = new_rig(names)
    for seed, name in enumerate(names):
        key(random_keys(seed, rig.pose.bones[name])[0], (1, 9), [(0, 0, 0), (1, 2, 3)], prop="location")
    select_bones(rig, *names[:2])
    untouched = lambda path: "other" in path or "location" in path  # noqa: E731
    before = action_state(rig.animation_data.action, untouched)
    assert [edit.place.bone for edit in bake_evenly(mode="XZY").edits] == list(names[:2])
    assert action_state(rig.animation_data.action, untouched) == before


def test_another_mode_converts_the_other_actions():
    obj = keyed("QUATERNION", CLIP_FRAMES, ARM)
    stashed = playback(obj, quarters(1, 49))
    push_down(obj)
    key(obj, CLIP_FRAMES, values_of(euler(MILD), "QUATERNION"))
    bake_evenly(mode="YZX")
    assert worst(playback(obj, quarters(1, 49)), Slerp(CLIP_FRAMES, euler(MILD))(quarters(1, 49))) <= 0.1
    obj.animation_data.action = None
    assert worst(playback(obj, quarters(1, 49)), stashed) <= 0.1


def _spoil(obj, value, channels):
    for channel in channels:
        curves_of(obj)[channel].keyframe_points[1].co[1] = value


@pytest.mark.parametrize("job", ["bake", "convert", "reduce"])
@pytest.mark.parametrize(
    ("mode", "spoil", "message"),
    [
        ("XYZ", lambda obj: select(), "Select an object"),
        ("XYZ", lambda obj: _spoil(obj, float("nan"), [1]), '"Thing".*frame 13 .*not a number'),
        ("QUATERNION", lambda obj: _spoil(obj, 0, range(4)), '"Thing".*frame 13 .*zero quaternion'),
        ("AXIS_ANGLE", lambda obj: _spoil(obj, 0, (1, 2, 3)), '"Thing".*frame 13 .*zero axis'),
        ("XYZ", lambda obj: setattr(curves_of(obj)[2], "lock", True), '"Thing".*locked'),
    ],
)
def test_bad_input_is_named_and_nothing_changes(job, mode, spoil, message):
    spoil(keyed(mode, range(1, 200, 12), np.linspace((0, 0, 0), (90, 0, 40), 17), "LINEAR"))
    before = file_state()
    with pytest.raises(RuntimeError, match=message) as raised:
        getattr(ops, job)(**({"mode": "ZYX"} if job == "convert" else {}))
    assert "Traceback" not in str(raised.value)
    assert file_state() == before


def test_no_keys_an_empty_range_and_too_many_keys_are_refused():
    key(new_object(), (1, 9), [(0, 0, 0), (1, 1, 1)], prop="location")
    with pytest.raises(RuntimeError, match='"Thing" has no rotation keys'):
        ops.bake()
    for order in ORDERS * 3:
        keyed(order, (0, 1_000_000), about_z(0, 90))
    with pytest.raises(RuntimeError, match="is empty"):
        ops.bake(frame_start=9, frame_end=9)
    with pytest.raises(RuntimeError, match="the limit is 50,000,000"):
        ops.bake(keys="EVERY_FRAME")


def test_linked_data_is_left_alone(tmp_path):
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {keyed("XYZ", CLIP_FRAMES, MILD)})
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Thing"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    select(wanted.objects[0])
    with pytest.raises(RuntimeError, match='"Thing".*linked'):
        ops.bake()


def test_a_very_slow_turn_needs_no_more_keys_than_a_quick_one():
    quick, slow = (keyed("XYZ", (1, last), ARM[:2]) for last in (50, 20_000))
    bake_evenly()
    assert len(frames_of(slow)) <= len(frames_of(quick))


@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "AXIS_ANGLE"])
@pytest.mark.parametrize("seed", range(4))
def test_an_every_frame_bake_reports_its_true_error_between_keys(seed, mode):
    random = np.random.default_rng(seed)
    times, poses = np.cumsum(random.integers(6, 30, 12)), Rotation.random(12, random)
    obj = key(new_object("QUATERNION"), times.tolist(), values_of(poses, "QUATERNION"))
    report, frames = bake_evenly(mode=mode, keys="EVERY_FRAME"), subframes(times[0], times[-1], 4000)
    frames = np.append(frames, report.worst.worst_frame)
    error = worst(playback(obj, frames), Slerp(times, poses)(frames))
    assert report.worst.worst_error == pytest.approx(error, rel=0.1, abs=0.001)
