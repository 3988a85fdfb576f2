"""Pops, jitter and smoothing, and the remedies that a scan offers. Judged by the scene's playback and SciPy."""

import json

import bpy
import numpy as np
import pytest
from animating import set_handles
from bl_ext.user_default.rotation_lab.addon import cli, results
from bl_ext.user_default.rotation_lab.addon.blender import opening
from gltf_files import Builder, deliver, turning
from gltf_reader import Glb, apart
from judging import action_state, errors, in_world, ops, playback, run, steps, strayed, subframes, travel, worst
from rigging import (
    CAPTURES,
    MODES,
    ORDERS,
    about_z,
    container,
    curves_of,
    cycle,
    euler,
    frames_of,
    key,
    keyed,
    new_limb,
    new_object,
    push_down,
    sample,
    select,
    sway,
    values_of,
)
from scipy.spatial.transform import Rotation

FRAMES = np.arange(1, 121)


def sampled(poses, mode="XYZ", owner=None):
    """As an importer would key them: wraps and all."""
    return key(owner or new_object(mode), range(1, len(poses) + 1), values_of(poses, mode), "LINEAR")


def noisy(poses, degrees, seed=0):
    return poses * Rotation.from_rotvec(np.random.default_rng(seed).normal(0, np.radians(degrees), (len(poses), 3)))


def spread(a, b):
    return np.sqrt(np.mean(errors(a, b) ** 2))


def listed():
    return [(finding.kind, finding.frame) for finding in run("scan").findings]


def test_a_turn_that_ends_on_a_typed_zero_is_listed_and_mends_to_two_turns():
    obj = keyed("XYZ", range(1, 91, 10), [(angle, 0, 0) for angle in (*range(0, 720, 90), 0)])
    assert listed() == [("LONG_WAY", 71)]
    run("repair", finding=0)
    assert travel(obj, 1, 81) == pytest.approx(720, abs=0.1)


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_flip_between_stepped_keys_is_found_before_splining(mode):
    values = values_of(euler(about_z(150, 170, -170)), mode) * ([[1], [1], [-1]] if mode == "QUATERNION" else 1)
    obj = key(new_object(mode), (1, 11, 21), values, "CONSTANT")
    before = playback(obj, subframes(0, 22))
    assert [finding.frame for finding in run("repair").repaired] == [11]
    assert worst(playback(obj, subframes(0, 22)), before) < 0.002
    key(obj, (), (), "LINEAR")
    assert travel(obj, 1, 21) == pytest.approx(40, abs=0.1)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("size", [12, 170])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION", "AXIS_ANGLE"])
def test_a_pop_is_listed_and_bridged_only_when_asked(mode, size, count):
    angles = np.column_stack([40 + 20 * np.sin(FRAMES / 10), 0 * FRAMES + 10, 0 * FRAMES])
    popped = angles + np.isin(FRAMES, 50 + np.arange(count))[:, None] * [size, 0, 0]
    obj = sampled(euler(popped), mode)
    [pop] = run("repair").findings
    assert (pop.kind, pop.frame) == ("POP", 50) and pop.size == pytest.approx(size, abs=0.5)
    assert worst(playback(obj, FRAMES), euler(popped)) < 0.002
    report = run("repair", finding=0) if count == 1 else run("repair", pops=True)
    assert worst(playback(obj, FRAMES), euler(angles)) < 0.05 and report.edits[0].change == pytest.approx(size, rel=0.1)
    assert listed() == [] and travel(obj, 45, 58) < 25


def test_a_pop_in_a_location_is_listed_and_bridged():
    places = sway(FRAMES, 1)
    obj = key(new_object(), FRAMES.tolist(), places + (FRAMES == 70)[:, None] * [0, 0.3, 0], "LINEAR", "location")
    [pop] = run("scan").findings
    assert (pop.kind, pop.frame, pop.distance) == ("POP", 70, pytest.approx(0.3, abs=0.01))
    run("repair", finding=0)
    assert np.abs(in_world([obj], FRAMES)[:, 0, :3, 3] - places).max() < 1e-3 and listed() == []


@pytest.mark.parametrize("between", [1, 2, 3, 4, 6])
def test_the_samples_between_two_pops_are_no_pop(between):
    angles = sway(FRAMES, 2, 20)
    obj = sampled(euler(angles + np.isin(FRAMES, [50, 51 + between])[:, None] * [0, 0, 25]))
    run("repair", pops=True)
    assert worst(playback(obj, FRAMES), euler(angles)) < 0.1


@pytest.mark.parametrize("added", [[15, 50, 70, 60, 40, 20, 5], [30, 80, 30], [70] * 71, [20, 60, *[70] * 69]])
def test_a_punch_or_a_cut_is_no_pop(added):
    angles = sway(FRAMES, 2, 20)
    angles[49 : 49 + len(added), 2] += added
    sampled(euler(angles))
    assert listed() == []


def test_the_pops_of_a_real_capture_are_listed_and_can_all_be_bridged():
    opening.open_file(sample("cartwheel.bvh"))
    bones, findings = bpy.context.object.pose.bones, run("scan").findings
    pops = {(finding.place.bone, finding.frame): finding.size for finding in findings if finding.kind == "POP"}
    assert pops["RThumb", 442] > 175 and pops["LeftUpLeg", 399] > 58 and len(pops) < 20
    assert "JITTER" not in {finding.kind for finding in findings}
    run("repair", pops=True)
    assert not [finding for finding in run("scan").findings if finding.kind == "POP"]
    assert max(steps(playback(bones[name], range(390, 490))).max() for name in ("RThumb", "LeftUpLeg")) < 20


def test_nineteen_in_twenty_pops_planted_in_real_captures_are_found():
    random, found = np.random.default_rng(0), []
    for name in CAPTURES:
        opening.open_file(sample(name))
        planted = []
        for bone in bpy.context.object.pose.bones:
            curves, mode = curves_of(bone), bone.rotation_mode
            for start in 20 + 60 * random.choice(len(curves[0].keyframe_points) // 60, 3, replace=False):
                turn = Rotation.from_rotvec(
                    Rotation.random(random_state=random).apply([random.choice([10, 15, 30, 90]), 0, 0]), degrees=True
                )
                for row in range(start, start + random.integers(1, 4)):
                    pose = euler(np.degrees([[own.keyframe_points[row].co.y for own in curves]]), mode) * turn
                    for own, value in zip(curves, values_of(pose, mode)[0], strict=True):
                        own.keyframe_points[row].co.y = value
                planted.append((bone.name, start + 1))
        pops = [(own.place.bone, own.frame) for own in run("scan").findings if own.kind == "POP"]
        found += [any(bone == own and abs(frame - at) <= 1 for own, at in pops) for bone, frame in planted]
    assert np.mean(found) >= 0.95


@pytest.mark.parametrize("interpolation", ["LINEAR", "BEZIER"])
@pytest.mark.parametrize("seed", range(10))
def test_repairing_a_gimbal_detour_straightens_that_segment_alone(seed, interpolation):
    random, order = np.random.default_rng(seed), ORDERS[seed % 6]
    angles = np.zeros((4, 3))
    angles[:, ["XYZ".index(axis) for axis in order]] = [(10, 30, 0), (0, 85, 0), (-90, 5, -80), (-100, -20, -60)]
    # The two outer angles work against each other, whichever way round the order is.
    angles[:, "XYZ".index(order[2])] *= 1 if order in "XYZXY" else -1
    obj = keyed(order, (1, 11, 35, 45), angles + random.uniform(-4, 4, (4, 3)), interpolation)
    outside, ends = np.append(subframes(1, 11, 40), subframes(35, 45, 40)), [11, 11.02, 34.98, 35]
    before, speeds, state = (
        playback(obj, outside),
        steps(playback(obj, ends))[::2],
        action_state(obj.animation_data.action),
    )
    was, arc = travel(obj, 11, 35), steps(playback(obj, [11, 35]))[0]
    run("repair", finding=listed().index(("GIMBAL", 11)))
    assert obj.rotation_mode == order and worst(playback(obj, outside), before) < 0.002
    assert steps(playback(obj, ends))[::2] == pytest.approx(speeds, rel=0.1, abs=0.005)
    assert travel(obj, 11, 35) - arc < 0.4 * (was - arc) and listed() == []
    run("restore")
    assert frames_of(obj) == [1, 11, 35, 45] and action_state(obj.animation_data.action)[0] == state[0]


def test_a_detour_that_cannot_be_straightened_is_not_called_repaired():
    obj = keyed("ZXY", (5, 41), [(59, -69, 116), (-112, 7, 97)], "BACK")
    curves_of(obj)[1].modifiers.new("STEPPED")
    curves_of(obj)[2].modifiers.new("CYCLES").mode_after = "NONE"
    with pytest.raises(RuntimeError, match="cannot arrive at the keyed values"):
        run("repair", finding=listed().index(("GIMBAL", 5)))


@pytest.mark.parametrize("fps", [30, 120])
@pytest.mark.parametrize("mode", MODES)
def test_smoothing_halves_the_error_across_wraps_and_gimbal_lock(mode, fps):
    bpy.context.scene.render.fps, seconds = fps, np.arange(4 * fps) / fps
    truth = euler(
        np.column_stack([150 * seconds, 80 + 15 * np.sin(3 * seconds), 170 + 30 * np.cos(2 * seconds)]),
        mode if mode in ORDERS else "XYZ",
    )
    obj, frames = sampled(noisy(truth, 1.5), mode), range(1, len(truth) + 1)
    assert [kind for kind, _ in listed()].count("JITTER") == 1
    run("smooth")
    assert spread(playback(obj, frames), truth) < 0.5 * spread(noisy(truth, 1.5), truth)
    assert not {"JITTER", "POP", "WRAP", "SIGN_FLIP", "SOLUTION_JUMP"} & {kind for kind, _ in listed()}


def test_the_cutoff_is_in_hertz_and_there_is_no_lag():
    bpy.context.scene.render.fps, seconds = 60, np.arange(240) / 60
    waves = [10 * np.sin(2 * np.pi * hertz * seconds) for hertz in (1, 4, 12)]
    obj = key(sampled(euler(about_z(*sum(waves)))), range(1, 241), np.transpose(waves) / 100, "LINEAR", "location")
    run("smooth", cutoff=4)
    played = in_world([obj], range(31, 211))
    assert np.abs(played[:, 0, :3, 3] - (np.transpose(waves) * [1, 0.5, 0] / 100)[30:210]).max() < 1e-3
    assert worst(playback(obj, range(31, 211)), euler(about_z(*(waves[0] + waves[1] / 2)[30:210]))) < 0.15


@pytest.mark.parametrize(("mode", "repeat"), [("XYZ", "REPEAT"), ("QUATERNION", "REPEAT"), ("ZYX", "REPEAT_OFFSET")])
def test_a_cycle_is_smooth_across_its_seam(mode, repeat):
    phase = np.linspace(0, 2 * np.pi, 61)
    truth = euler(np.column_stack([30 * np.sin(phase + 1), 20 * np.cos(2 * phase), np.degrees(phase)]))
    poses = noisy(truth, 1.5).as_quat()
    obj = sampled(Rotation.from_quat(np.vstack([poses[:-1], poses[:1]])), mode)
    run("repair")
    cycle(obj, repeat)
    run("smooth", cutoff=3)
    misses = (truth[np.arange(49, 72) % 60].inv() * playback(obj, range(50, 73))).as_rotvec(degrees=True)
    assert np.abs(np.diff(misses, 2, axis=0)).max() < 0.5 and worst(playback(obj, range(61, 122)), truth) < 2.5


def test_a_quick_move_elsewhere_does_not_make_the_open_ends_of_a_cycle_meet():
    poses = euler(about_z(*(40 + 20 * np.tanh((FRAMES - 60) / 1.2))))
    obj = cycle(sampled(noisy(poses, 0.1)))
    run("smooth", cutoff=3)
    assert worst(playback(obj, ends := (1, 2, 3, 117, 118, 119)), poses[np.subtract(ends, 1)]) < 0.5


def test_a_walk_with_an_offset_on_one_axis_keeps_its_stride_and_its_seam():
    phase, noise = np.linspace(0, 2 * np.pi, 49)[:, None], np.random.default_rng(0).normal(0, 0.004, (48, 3))
    places = 0.1 * np.sin(phase + [0, 1, 2]) + phase * [0.25, 0, 0] + noise[np.arange(49) % 48]
    obj = key(new_object(), list(range(1, 50)), places, "LINEAR", "location")
    for fcurve, mode in zip(curves_of(obj, "location"), ("REPEAT_OFFSET", "REPEAT", "REPEAT"), strict=True):
        fcurve.modifiers.new("CYCLES").mode_after = mode
    assert "rotation unchanged" in run("smooth").summary
    strides = [own.keyframe_points[-1].co.y - own.keyframe_points[0].co.y for own in curves_of(obj, "location")]
    assert strides == pytest.approx(places[-1] - places[0], abs=1e-6)


def looping(seed, count=61):
    """Three noisy channels, in degrees, that end as they begin."""
    phase, noise = np.linspace(0, 2 * np.pi, count)[:, None], np.random.default_rng(seed).normal(0, 0.5, (count - 1, 3))
    return 30 * np.sin(phase + [0, 1, 2]) + noise[np.arange(count) % (count - 1)]


@pytest.mark.parametrize("repeat", ["REPEAT", "MIRROR"])
@pytest.mark.parametrize("still", ["missing", "empty", "one key", "level"])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_cycle_with_a_still_channel_plays_as_well_in_its_repeats(mode, still, repeat):
    angles = looping(1) + [0, 62, 0]  # near gimbal lock, a slight turn moves every channel far
    values = np.radians(angles) if mode == "XYZ" else values_of(euler(angles), mode) * [0.6, 1, 1, 1]
    values[:, -1] = 0
    obj = cycle(key(new_object(mode), range(1, 62), values, "LINEAR"), repeat)
    fcurve = curves_of(obj)[-1]
    fcurve.modifiers.remove(fcurve.modifiers[0])
    for point in reversed(fcurve.keyframe_points[{"one key": 1, "level": 61}.get(still, 0) :]):
        fcurve.keyframe_points.remove(point)
    if still == "missing":
        container(obj).fcurves.remove(fcurve)
    frames = subframes(1, 121, 200)
    before = playback(obj, frames)
    run("smooth", cutoff=4)
    assert 0.3 < worst(after := playback(obj, frames), before) < 4
    assert worst(playback(obj, frames - 240), after) < 0.02 and worst(playback(obj, frames + 240), after) < 0.02


@pytest.mark.parametrize("cut", [0, 1])
@pytest.mark.parametrize("prop", ["location", "rotation_euler"])
def test_smoothing_keeps_the_offset_that_each_repeat_adds(prop, cut):
    steps_on = np.linspace(0, 1, 61)[:, None] * [20, 35, -25] + cut * (np.arange(61) > 30)[:, None] * [0, 0, 70]
    obj = key(new_object(), range(1, 62), np.radians(looping(2) + steps_on), "LINEAR", prop)
    for fcurve in curves_of(obj, prop):
        fcurve.modifiers.new("CYCLES").mode_after = "REPEAT_OFFSET"

    def gained():
        return [fcurve.evaluate(6020.5) - fcurve.evaluate(20.5) for fcurve in curves_of(obj, prop)]

    before = gained()
    assert run("smooth", cutoff=4).edits and gained() == pytest.approx(before, abs=1e-3)


def played_as_values(use, mode, angles):
    """An object whose scene works on these channel values, and the frames that show it."""
    obj, last = new_object(mode), len(angles)
    if use in ("ADD", "COMBINE", "influence"):
        push_down(key(obj, (1, last), np.radians([[25, -40, 35]] * 2)))
    key(obj, range(1, last + 1), np.radians(angles), "LINEAR")
    if use in ("ADD", "COMBINE"):
        obj.animation_data.action_blend_type = use  # only now, or Blender would key the difference
    elif use == "influence":
        obj.animation_data.action_influence = 0.5
    elif use == "modifier":
        modifier = curves_of(obj)["XYZ".index(mode[1])].modifiers.new("GENERATOR")
        modifier.use_additive, modifier.coefficients = True, (-0.8, 0)
    elif use == "offset":
        cycle(obj, "REPEAT_OFFSET")
    return obj, subframes(-last, 3 * last) if use == "offset" else subframes(1, last)


def through_lock(mode, seed):
    """Noisy angles whose middle one rises by 40° a cycle, and passes 90° on the way."""
    angles = looping(seed)
    angles[:, "XYZ".index(mode[1])] += np.linspace(60, 100, len(angles))
    return angles


@pytest.mark.parametrize("mode", ["XYZ", "YXZ"])
@pytest.mark.parametrize("use", ["offset", "ADD", "COMBINE", "influence", "modifier"])
def test_smoothing_at_gimbal_lock_is_slight_where_the_scene_works_on_the_values(use, mode):
    obj, frames = played_as_values(use, mode, through_lock(mode, 3))
    before, rough = playback(obj, frames), np.abs(np.diff(steps(playback(obj, range(1, 62))))).mean()
    run("smooth", cutoff=2)
    assert worst(playback(obj, frames), before) < 3
    assert np.abs(np.diff(steps(playback(obj, range(1, 62))))).mean() < 0.6 * rough


@pytest.mark.parametrize("job", ["repair", "smooth"])
@pytest.mark.parametrize("use", ["offset", "ADD", "modifier"])
def test_a_bridge_at_gimbal_lock_leaves_no_pop_where_the_scene_works_on_the_values(use, job):
    obj, frames = played_as_values(use, "XYZ", angles := through_lock("XYZ", 4))
    before, nearest = playback(obj, frames), 5 + np.abs(angles[5:-5, 1] - 90).argmin()
    for point in curves_of(obj)[1].keyframe_points[nearest - 1 : nearest + 2]:
        point.co[1] -= 0.8
    run(job, **({"pops": True} if job == "repair" else {}))
    assert worst(playback(obj, frames), before) < 5


@pytest.mark.parametrize(("job", "options"), [("smooth", {"cutoff": 3}), ("repair", {"pops": True})])
def test_a_channel_that_shows_through_a_capture_goes_on_doing_so(job, options):
    push_down(obj := keyed("XYZ", (1, 120), [(0, -50, 0), (0, 60, 0)]))
    for channel in (0, 2):
        key(obj, FRAMES.tolist(), np.radians(sway(FRAMES, 6, 60)[:, channel]), "LINEAR", index=channel)
    before = playback(obj, frames := subframes(1, 120))
    for fcurve in curves_of(obj):
        fcurve.keyframe_points[59].co[1] += 0.5
    assert run(job, **options).edits and worst(playback(obj, frames), before) < 1


@pytest.mark.parametrize(("job", "options"), [("smooth", {"cutoff": 3}), ("repair", {"pops": True})])
def test_a_muted_channel_of_a_capture_keeps_its_keys(job, options):
    obj = keyed("XYZ", FRAMES.tolist(), sway(FRAMES, 6, 60), "LINEAR")
    (muted := curves_of(obj)[1]).mute = True
    before, keys = playback(obj, frames := subframes(1, 120)), [point.co[:] for point in muted.keyframe_points]
    for fcurve in curves_of(obj)[::2]:
        fcurve.keyframe_points[59].co[1] += 0.5
    assert run(job, **options).edits and worst(playback(obj, frames), before) < 1
    assert curves_of(obj)[1].mute and [point.co[:] for point in curves_of(obj)[1].keyframe_points] == keys


@pytest.mark.parametrize("repeat", [1, 2])
@pytest.mark.parametrize("axis", [0, 2], ids=["its own axis", "the parent's axis"])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_fast_spin_that_tilts_comes_through_smoothing(mode, axis, repeat):
    angles = sway(FRAMES, 2, 60)
    angles[:, axis] = 130 * FRAMES
    obj = keyed("XYZ", FRAMES.tolist(), angles, "LINEAR") if mode == "XYZ" else sampled(euler(angles), mode)
    push_down(obj, repeat=repeat)
    run("smooth", cutoff=4, actions="ALL")
    assert worst(playback(obj, FRAMES[:-1]), euler(angles[:-1])) < 3


def test_smoothing_keeps_the_axis_of_no_turn_that_the_next_repeat_turns_about():
    axes = np.random.default_rng(5).normal([0.6, 0, 0.8], 0.004, (61, 3))
    axes[-1], angles = axes[0], np.linspace(-40, 40, 61) + looping(5)[:, 0] / 10
    obj = key(new_object("AXIS_ANGLE"), range(1, 62), np.column_stack([np.radians(angles), axes]), "LINEAR")
    for point in curves_of(obj)[2].keyframe_points:
        point.co[1] += 0.2 * np.sin(point.co[0] / 60 * 4 * np.pi)
    before = playback(cycle(obj, "REPEAT_OFFSET"), frames := subframes(1, 181))
    assert run("smooth", cutoff=1.5).edits and worst(playback(obj, frames), before) < 4


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_clean_cycle_with_an_offset_is_not_bent_at_its_seam(mode):
    phase = np.linspace(0, 2 * np.pi, 61)[:, None]
    values = np.radians(30 * np.sin(phase + [0, 1, 2]) + phase * [0, 8, 0])
    values = values if mode == "XYZ" else np.column_stack([np.ones(61), values / 2])
    obj = cycle(key(new_object(mode), range(1, 62), values, "LINEAR"), "REPEAT_OFFSET")
    before = playback(obj, frames := subframes(1, 121))
    assert run("smooth", cutoff=2).edits and worst(playback(obj, frames), before) < 0.2


def test_pops_and_cuts_do_not_ring_and_a_fast_spin_keeps_its_pace():
    angles = sway(FRAMES / 2, 3, 20) + (FRAMES > 80)[:, None] * [0, 0, 70]
    obj = sampled(euler(angles + (FRAMES == 30)[:, None] * [90, 0, 0]))
    wheel = key(new_object(name="Wheel"), FRAMES.tolist(), np.radians(about_z(*(140 * FRAMES))), "LINEAR")
    assert "bridged 1 pop" in run("smooth", cutoff=3).headline
    assert worst(playback(obj, FRAMES), euler(angles)) < 0.5
    assert travel(wheel, 1, 120) == pytest.approx(140 * 119, abs=1)


def test_jitter_is_one_finding_for_a_rig_and_smoothing_it_reports_how_far_joints_moved():
    rig = new_limb([(0, 0, 0), (0, 0, 1), (0, 0, 2), (0, 0, 3)], "XYZ")
    for seed, bone in enumerate(rig.pose.bones):
        sampled(noisy(euler(sway(FRAMES, seed, 30)), 0.3, seed), owner=bone)
    frames = np.union1d(FRAMES, subframes(1, 120))
    before = in_world([rig], frames)
    select()
    [finding] = run("scan").findings
    assert (finding.kind, finding.place.bone) == ("JITTER", "") and 0.35 < finding.size < 0.65
    report = run("smooth", finding=0)
    assert report.world.distance == pytest.approx(strayed([rig], before, in_world([rig], frames), 0)[0], rel=0.02)
    assert not results.findings.items and listed() == []


def test_hand_keyed_animation_is_not_smoothed():
    obj = keyed("XYZ", range(1, 100, 8), sway(range(13), 1, 300))
    before = action_state(obj.animation_data.action)
    with pytest.raises(RuntimeError, match="no samples to smooth"):
        ops.smooth()
    assert action_state(obj.animation_data.action) == before


def test_one_command_runs_several_jobs_and_its_report_reads_as_format_1(tmp_path):
    truth = euler(sway(FRAMES, 1, 30) + [0, 0, 180])
    sampled(noisy(truth, 1))
    bpy.ops.wm.save_as_mainfile(filepath=str(source := tmp_path / "in.blend"), copy=True)
    words = "repair,smooth,reduce", source, "--cutoff", 1.5, "--tolerance", 0.2, "-o", tmp_path / "out.blend"
    assert cli.main([*map(str, words), "--report", str(tmp_path / "report.json")]) == 0
    document = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    [entry] = document["files"]
    assert document["format"] == 1 and [step["job"] for step in entry["steps"]] == ["repair", "smooth", "reduce"]
    assert entry["repaired"] and not entry["findings"] and entry["changed"] and entry["edits"][-1]["keys_after"] < 120
    opening.open_file(tmp_path / "out.blend")
    assert spread(playback(bpy.data.objects["Thing"], FRAMES), truth) < 0.9
    assert cli.main(["smooth,nothing", str(source)]) == cli.main(["bake,convert", str(source), "--mode", "keep"]) == 2


def test_a_job_with_nothing_to_do_does_not_stop_the_others(tmp_path, capsys):
    keyed("XYZ", (1, 11), about_z(170, -170))
    bpy.ops.wm.save_as_mainfile(filepath=str(source := tmp_path / "in.blend"), copy=True)
    assert cli.main(["smooth,repair", str(source), "-o", str(tmp_path / "out.blend")]) == 1
    assert "no samples to smooth" in capsys.readouterr().out
    opening.open_file(tmp_path / "out.blend")
    assert travel(bpy.data.objects["Thing"], 1, 11) < 21


def test_the_same_jobs_clean_a_gltf_file(tmp_path):
    times, turns, moves = FRAMES / 30, turning(FRAMES, 1), sway(FRAMES, 2)
    popped = noisy(Rotation.from_quat(turns), 1).as_quat(), moves + (FRAMES == 40)[:, None] * 0.4
    clean, source = (
        Builder(1).clip("Take", (0, "rotation", times, own[0]), (0, "translation", times, own[1])).save(tmp_path / name)
        for name, own in (("clean.glb", (turns, moves)), ("in.glb", popped))
    )
    assert {own["kind"] for own in deliver("repair", source, status=1)[1]["findings"]} == {"POP", "JITTER"}
    new, entry = deliver("repair,smooth,reduce", source)
    wanted = Glb(clean).worlds(0, times)
    assert np.less(
        apart(wanted, new.worlds(0, times)), (0.01, 0.6 * apart(wanted, Glb(source).worlds(0, times))[1])
    ).all()
    assert entry["glb"]["animation_bytes"] < Glb(source).animation_bytes


@pytest.mark.parametrize(("mode", "pace"), [("XYZ", 200), ("XYZ", 400), ("XZY", 200), ("AXIS_ANGLE", 200)])
def test_smoothing_keeps_a_fast_spin(mode, pace):
    angles = np.radians(pace * np.arange(1, 61) + np.random.default_rng(0).normal(0, 0.5, 60))
    values = np.array(about_z(*angles)) if mode in ORDERS else [(angle, 0, 0, 1) for angle in angles]
    obj = key(new_object(mode), range(1, 61), values, "LINEAR")
    assert run("smooth").changed
    assert travel(obj, 1, 60) == pytest.approx(59 * pace, abs=5)


def test_by_default_an_impact_stays_sharp_and_a_short_clip_is_left():
    bounce = euler(about_z(*(60 * np.abs(np.sin(FRAMES / 9)))))
    obj = sampled(noisy(bounce, 0.1))
    run("smooth")
    assert worst(playback(obj, FRAMES), bounce) < 1
    short = sampled(flap := euler(about_z(*(40 * np.sin(FRAMES[:20] * 2.2)))))
    before = action_state(short.animation_data.action)
    select(short)
    assert "give a cutoff for 1 track" in run("smooth").summary and action_state(short.animation_data.action) == before
    run("smooth", cutoff=3)
    assert worst(playback(short, FRAMES[:20]), flap) > 20


def test_a_gltf_file_is_scanned_as_an_engine_plays_it(tmp_path):
    poses = euler(about_z(0, 20, 40)).as_quat() * [[1], [-1], [1]]
    cubic = np.stack([0 * poses, poses, 0 * poses], axis=1).reshape(-1, 4)
    for values, interpolation, status in ((cubic, "CUBICSPLINE", 1), (poses, "LINEAR", 0)):
        source = Builder(1).clip("Nod", (0, "rotation", [0.5, 1, 1.5], values, interpolation)).save(tmp_path / "in.glb")
        assert cli.main(["scan", str(source)]) == status


@pytest.mark.parametrize("cutoff", [0, 3])
@pytest.mark.parametrize("angles", [3 * FRAMES[:60] ** 2, 60 * FRAMES[:60]])
def test_a_clean_spin_comes_through_smoothing(angles, cutoff):
    obj = key(new_object(), range(1, 61), np.radians(about_z(*angles)), "LINEAR")
    run("smooth", cutoff=cutoff)
    assert worst(playback(obj, range(1, 61)), euler(about_z(*angles))) < (3 if cutoff else 0.01)


@pytest.mark.parametrize(("other", "digits"), [(60, 9), (24, 9), (30, 3)])
def test_samples_in_a_gltf_file_are_found_at_their_own_rate(other, digits, tmp_path):
    poses = noisy(euler(sway(FRAMES / 2, 1, 30) + (FRAMES == 61)[:, None] * [50, 0, 0]), 0.7).as_quat()
    builder = Builder(1).clip("Noisy", (0, "rotation", (FRAMES / 30).round(digits), poses))
    source = builder.clip("Other", (0, "rotation", FRAMES / other, turning(FRAMES, 2))).save(tmp_path / "in.glb")
    assert {own["kind"] for own in deliver("repair", source, status=1)[1]["findings"]} == {"POP", "JITTER"}
    assert not deliver("smooth,scan", source)[1]["findings"]


@pytest.mark.parametrize(
    ("fps", "angles"),
    [
        (30, [0, 0, 12, 4, 0, 0] * 20),
        (24, 30 * np.sin(FRAMES * 2 * np.pi / 3)),
        (30, np.pad(5 * np.sin(FRAMES[:50] * 2.3) * np.hanning(50), 35)),
        (120, 20 * np.sin(FRAMES * np.pi / 3)),
    ],
)
def test_a_recoil_a_wing_beat_or_a_shake_is_no_noise(fps, angles):
    bpy.context.scene.render.fps, obj = fps, sampled(truth := euler(about_z(*angles)))
    assert "JITTER" not in dict(listed())
    run("smooth")
    assert worst(playback(obj, FRAMES[5:-5]), truth[5:-5]) < 0.03 * np.ptp(angles)


def test_a_clip_that_ends_on_its_first_pose_still_does_once_it_is_smooth():
    phase = np.linspace(0, 2 * np.pi, 120)
    poses = noisy(euler(np.column_stack([30 * np.sin(phase), 20 * np.cos(phase), 0 * phase])), 1)
    obj = sampled(poses[np.arange(120) % 119])
    assert run("smooth").changed and worst(playback(obj, [1]), playback(obj, [120])) < 0.002


def test_a_pop_that_another_hides_is_listed_with_it():
    opening.open_file(sample("cartwheel.bvh"))
    bone = bpy.context.object.pose.bones["RightArm"]
    obj = sampled(playback(bone, range(2, 200, 2)))
    bpy.context.scene.render.fps = 60
    select(obj)
    assert len(run("repair", pops=True).repaired) == 2 and "POP" not in dict(listed())


def test_a_location_that_is_not_a_number_is_listed_and_mended():
    obj = key(new_object(), FRAMES.tolist(), sway(FRAMES, 1), "LINEAR", "location")
    curves_of(obj, "location")[1].keyframe_points[49].co.y = np.nan
    assert listed() == [("BAD_VALUE", 50)]
    run("repair", finding=0)
    assert np.abs(in_world([obj], FRAMES)[:, 0, :3, 3] - sway(FRAMES, 1)).max() < 0.01


def test_samples_whose_times_are_rounded_to_the_millisecond_are_samples(tmp_path):
    poses = noisy(euler(sway(FRAMES / 4, 1, 30) + (FRAMES == 61)[:, None] * [50, 0, 0]), 0.7).as_quat()
    source = Builder(1).clip("Noisy", (0, "rotation", (FRAMES / 120).round(3), poses)).save(tmp_path / "in.glb")
    assert {own["kind"] for own in deliver("repair", source, status=1)[1]["findings"]} == {"POP", "JITTER"}


@pytest.mark.parametrize("fault", ["pop", "flip"])
def test_a_mend_leaves_no_tangent_that_was_worked_out_across_the_fault(fault, tmp_path):
    times, poses = FRAMES / 30, turning(FRAMES, 1)
    clean = Builder(1).clip("Take", (0, "rotation", times, poses)).save(tmp_path / "clean.glb")
    broken = poses.copy()
    if fault == "pop":
        broken[60] = (Rotation.from_quat(poses[60]) * euler((60, 0, 0))).as_quat()
    else:
        broken[60:] *= -1
    slopes = np.gradient(broken, times, axis=0) + (fault == "flip") * (FRAMES == 61)[:, None] * [60, 0, 0, 0]
    cubic = np.stack([slopes, broken, slopes], axis=1).reshape(-1, 4)
    source = Builder(1).clip("Take", (0, "rotation", times, cubic, "CUBICSPLINE")).save(tmp_path / "in.glb")
    seconds = np.linspace(1.8, 2.3, 300)
    assert apart(Glb(clean).worlds(0, seconds), deliver("repair", source, "--pops")[0].worlds(0, seconds))[1] < 1


def test_a_flicker_on_alternate_samples_is_jitter():
    angles = sway(FRAMES, 1, 20)
    obj = sampled(euler(angles + 1.5 * (-1) ** FRAMES[:, None] * [1, 0, 0]))
    assert "JITTER" in dict(listed())
    run("smooth")
    assert spread(playback(obj, FRAMES), euler(angles)) < 1.5 / 2


def test_smoothing_leaves_the_handles_of_a_pose_beside_the_samples():
    obj = sampled(noisy(euler(sway(FRAMES[:60], 1, 20)), 1))
    key(obj, (90, 120), np.radians([(50, 0, 0), (0, 0, 0)]))
    set_handles(curves_of(obj)[0].keyframe_points[60], (-5, 30), (5, 40))
    before = playback(obj, frames := subframes(90, 120))
    assert run("smooth").changed and worst(playback(obj, frames), before) < 0.002


def test_a_hop_that_ends_where_it_began_stays_on_the_ground_at_both_ends():
    heights = np.outer(1 - np.linspace(-1, 1, 24) ** 2, [0, 0, 1])
    obj = key(new_object(), range(1, 25), heights, "LINEAR", "location")
    run("smooth", cutoff=3)
    assert in_world([obj], [1, 24])[:, 0, 2, 3] == pytest.approx([0, 0], abs=1e-5)


@pytest.mark.parametrize("interpolation", ["LINEAR", "BEZIER"])
def test_the_change_that_smoothing_reports_takes_in_extrapolation(interpolation):
    values = values_of(noisy(euler(sway(FRAMES[:60], 1, 20)), 0.4), "XYZ")
    obj, frames = key(new_object(), range(1, 61), values, interpolation), np.arange(1, 91)
    bpy.context.scene.frame_end = 90
    for fcurve in curves_of(obj):
        fcurve.extrapolation = "LINEAR"
        fcurve.update()
    before = playback(obj, frames)
    [edit] = run("smooth", cutoff=3).edits
    assert edit.change == pytest.approx(worst(playback(obj, frames), before), rel=0.03) and edit.change_frame == 90


def test_a_target_with_a_bad_key_is_named_and_the_others_are_smoothed():
    good, bad = (sampled(noisy(euler(sway(FRAMES, 1, 20)), 1), owner=new_object(name=name)) for name in ("Good", "Bad"))
    curves_of(bad)[1].keyframe_points[49].co.y = np.nan
    select(good, bad)
    report = run("smooth")
    [edit], [skipped] = report.edits, report.skipped
    assert "Good" in str(edit.place) and "Bad" in str(skipped.place) and "frame 50" in skipped.text


def test_a_loop_whose_channel_lags_keeps_its_period():
    obj, random = new_object(), np.random.default_rng(0)
    for channel in range(3):
        degrees = 40 * np.sin(np.arange(60) / 60 * 2 * np.pi + channel) + random.normal(0, 0.3, 60)
        key(obj, np.arange(1, 62) + 3 * (channel == 2), np.radians([*degrees, degrees[0]]), "LINEAR", index=channel)
    before = playback(cycle(obj), frames := subframes(1, 250, 500))
    [edit] = run("smooth").edits
    assert 0.1 < worst(playback(obj, frames), before) <= 1.05 * edit.change < 3
    assert worst(playback(obj, frames + 60), playback(obj, frames)) < 0.01


@pytest.mark.parametrize("mode", ["XYZ", "AXIS_ANGLE"])
def test_a_large_pop_is_bridged_where_a_pose_follows_the_samples(mode):
    degrees = sway(frames := np.arange(1, 91), 1, 20) + 10
    degrees[40:42, 1] += 170
    key(obj := new_object(mode), [*frames, 100], values_of(euler(degrees[[*range(90), -1]]), mode), "LINEAR")
    run("smooth")
    assert worst(playback(obj, between := subframes(30, 50)), euler(sway(between, 1, 20) + 10)) < 1


def test_wraps_are_mended_in_a_loop_whose_channels_share_no_frame():
    obj = new_object()
    key(obj, range(1, 42, 10), np.radians([0, 20, 0, -20, 0]), index=0)
    key(obj, range(4, 45, 10), np.radians([170, -170, -150, -170, 170]), index=2)
    assert travel(cycle(obj), 4, 44) > 700
    assert len(run("repair").repaired) == 2 and travel(obj, 4, 44) < 200


def test_a_flip_inside_another_channels_ease_is_listed_and_stops_no_other_repair():
    good, eased = keyed("XYZ", (1, 11, 21), about_z(150, 170, -170)), new_object("QUATERNION")
    values = values_of(euler([(0, 0, 0), (20, 10, 30), (40, 20, 60)]), "QUATERNION") * [[1], [1], [-1]]
    points = curves_of(key(eased, (1, 11, 21), values, "SINE"))[1].keyframe_points
    points.remove(points[1])
    select(good, eased)
    report = run("repair")
    assert travel(good, 1, 21) < 45 and [(own.kind, own.mendable) for own in report.findings] == [("SIGN_FLIP", False)]


@pytest.mark.parametrize(("job", "options"), [("smooth", {"cutoff": 11}), ("repair", {"pops": True})])
def test_the_reported_change_is_that_of_the_handles_which_blender_places(job, options):
    angles = sway(FRAMES[:40], 1, 20) + 40 * np.sin(1.5 * FRAMES[:40, None]) * (job == "smooth")
    angles[20] += 30 * (job == "repair")
    obj, frames = key(new_object(), range(1, 41), np.radians(angles)), np.linspace(1, 40, 1561)
    before = playback(obj, frames)
    [edit] = run(job, **options).edits
    assert edit.change == pytest.approx(worst(playback(obj, frames), before), rel=0.02)


def test_a_scan_of_a_reduced_capture_says_what_it_can_no_longer_see():
    sampled(euler(sway(FRAMES, 1, 20)))
    assert not run("scan").caveat
    run("reduce")
    assert "reduced" in run("scan").caveat
