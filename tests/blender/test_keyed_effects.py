"""A bake whose change of mode has to key the effect of modifiers, or a delta rotation, still keeps the original."""

import bpy
import numpy as np
import pytest
from animating import interpolate, key_pose, select_keys
from judging import curve_state, go_to, ops, play_alone, playback, records_of, run, subframes, travel, worst
from rigging import ARM, CLIP_FRAMES, MILD, container, curves_of, cycle, key, keyed, keys_of, select, set_aside

FRAMES = subframes(1, 60, 200)
DELTA = (0.3, -0.8, 1.2)


@pytest.fixture(autouse=True)
def short_scene():
    bpy.context.scene.frame_end = 60


def add_noise(obj, channel=0):
    noise = curves_of(obj)[channel].modifiers.new("NOISE")
    noise.scale, noise.strength, noise.phase = 12, 0.4, 3 + channel
    return noise


def shaped(cause, name="Thing"):
    obj = keyed("XYZ", CLIP_FRAMES, ARM, name=name)
    select(obj)
    if cause != "delta":
        add_noise(obj)
    if cause != "noise":
        obj.delta_rotation_euler = DELTA
    return obj


def is_setting(prop):
    return not prop.is_readonly and prop.identifier != "active"  # which panel was clicked last


def state_of(obj):
    """Its mode, its curves and every setting of their modifiers."""
    settings = [
        [str(np.array(getattr(m, p.identifier))) for p in m.bl_rna.properties if is_setting(p)]
        + [(point.frame, point.min, point.max) for point in getattr(m, "control_points", ())]
        for fcurve in curves_of(obj)
        for m in fcurve.modifiers
    ]
    return obj.rotation_mode, list(map(curve_state, curves_of(obj))), settings


def reopened(folder):
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "baked.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(folder / "baked.blend"), load_ui=False)
    return bpy.data.objects["Thing"]


CASES = [("noise", "QUATERNION"), ("noise", "ZXY"), ("delta", "AXIS_ANGLE"), ("both", "AXIS_ANGLE")]


@pytest.mark.parametrize(("cause", "mode"), CASES)
@pytest.mark.parametrize("options", [{}, {"frame_start": 8, "frame_end": 30}, {"keys": "EVERY_FRAME"}])
def test_restore_brings_back_the_curves_the_modifiers_and_the_delta(cause, mode, options, tmp_path):
    obj = shaped(cause)
    state, before, delta = state_of(obj), playback(obj, FRAMES), obj.delta_rotation_euler[:]
    assert not any("original" in note.text for note in run("bake", mode=mode, **options).notes)
    obj = reopened(tmp_path)
    changed = worst(playback(obj, FRAMES), before)
    assert obj.rotation_mode == mode and changed > 2
    [edit] = run("restore").edits
    assert worst(playback(obj, FRAMES), before) < 0.001 and edit.change == pytest.approx(changed, rel=0.1)
    assert state_of(obj) == state and obj.delta_rotation_euler[:] == pytest.approx(delta, abs=1e-6)
    assert not records_of(obj.animation_data.action)


@pytest.mark.parametrize("kind", ["GENERATOR", "FNGENERATOR", "ENVELOPE", "LIMITS", "STEPPED", "CYCLES"])
def test_every_kind_of_modifier_comes_back(kind):
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    if kind != "CYCLES":
        cycle(obj)
    modifier = curves_of(obj)[1].modifiers.new(kind)
    settings = {
        "GENERATOR": {"poly_order": 2, "coefficients": (0.1, 0.01, -0.0002), "use_additive": True},
        "FNGENERATOR": {"amplitude": 0.2, "phase_multiplier": 0.2, "use_additive": True},
        "LIMITS": {"use_max_y": True, "max_y": 0.4},
        "STEPPED": {"frame_step": 5},
    }
    for name, value in {"use_restricted_range": True, "frame_end": 55, "frame_start": 4}.items():
        setattr(modifier, name, value)
    for name, value in settings.get(kind, {}).items():
        setattr(modifier, name, value)
    if kind == "ENVELOPE":
        for frame in (10, 40):
            modifier.control_points.add(frame)
        modifier.control_points.foreach_set("min", (-1, -0.5))
        modifier.control_points.foreach_set("max", (1.5, 1))
    state, before = state_of(obj), playback(obj, FRAMES)
    run("bake", mode="QUATERNION")
    run("bake", method="SQUAD")
    run("restore")
    assert state_of(obj) == state and worst(playback(obj, FRAMES), before) < 0.001


def test_a_generator_on_a_channel_with_no_keys_comes_back():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    curves_of(obj)[2].keyframe_points.clear()
    curves_of(obj)[2].modifiers.new("GENERATOR").coefficients = 0.2, 0.02
    before = playback(obj, FRAMES)
    run("bake", mode="QUATERNION")
    run("restore")
    assert worst(playback(obj, FRAMES), before) < 0.001 and curves_of(obj)[2].modifiers[0].type == "GENERATOR"


@pytest.mark.parametrize(("cause", "mode"), CASES)
@pytest.mark.parametrize("second", ["KEEP", "XYZ", "YZX"])
def test_a_second_bake_starts_from_the_original(cause, mode, second, tmp_path):
    once = shaped(cause, "Once")
    run("bake", method="SQUAD", timing="EVEN")  # in its own mode, where Blender adds the noise and the delta
    wanted, obj = playback(once, FRAMES), shaped(cause)
    before = playback(obj, FRAMES)
    run("bake", mode=mode)
    obj = reopened(tmp_path)
    changed = worst(playback(obj, FRAMES), wanted)
    [edit] = run("bake", method="SQUAD", timing="EVEN", mode=second).edits
    assert changed > 2 and edit.change == pytest.approx(changed, rel=0.1)
    assert worst(playback(obj, FRAMES), wanted) <= 0.2
    run("restore")
    assert obj.rotation_mode == "XYZ" and worst(playback(obj, FRAMES), before) <= 0.1
    # A delta comes back with a change of mode. Where it stays in the keys, so does the noise beneath it.
    has_delta = any(obj.delta_rotation_euler)
    assert has_delta == (cause != "noise" and second != "XYZ")
    assert len(curves_of(obj)[0].modifiers) == (cause == "noise" or (cause == "both" and has_delta))


@pytest.mark.parametrize(("cause", "mode"), CASES[::2])
def test_single_segments_are_baked_and_restored_beneath_the_effect(cause, mode):
    obj = shaped(cause)
    before, inside = playback(obj, FRAMES), (FRAMES > 13) & (FRAMES < 25)
    run("bake", mode=mode)
    baked = playback(obj, FRAMES)
    select_keys(obj, 13, 25)
    for job, options in (("bake", {"timing": "EVEN"}), ("restore", {})):
        run(job, selected_keys=True, **options)
        played = playback(obj, FRAMES)
        assert worst(played[~inside], baked[~inside]) <= 0.2 and worst(played[inside], baked[inside]) > 2
    assert obj.rotation_mode == mode and worst(played[inside], before[inside]) <= 0.1


def drifting(name, poses=ARM):
    obj = keyed("XYZ", CLIP_FRAMES, poses, "LINEAR", name)
    for fcurve in curves_of(obj):
        fcurve.extrapolation = "LINEAR"
    select(obj)
    return obj


def test_extrapolation_that_was_keyed_is_baked_again_from_the_original_and_comes_back():
    once = drifting("Once")
    run("bake", method="SQUAD")
    obj = drifting("Thing")
    state = state_of(obj)
    run("bake", mode="QUATERNION")
    run("bake", method="SQUAD", mode="ZXY")
    assert worst(playback(obj, FRAMES), playback(once, FRAMES)) <= 0.2
    run("restore")
    assert state_of(obj) == state


def test_keys_that_hold_an_effect_and_an_ease_do_not_pass_for_edited():
    obj = drifting("Thing", (*ARM[:2], *ARM[1:4]))
    interpolate(obj, 13, "SINE")
    state = state_of(obj)
    run("bake", mode="QUATERNION", frame_start=25, frame_end=37)
    assert any(point.interpolation == "SINE" for point in keys_of(obj))
    assert run("update").headline == "Already up to date"
    run("restore")
    assert state_of(obj) == state


def test_turns_that_are_chosen_after_a_delta_was_taken_in_survive_a_bake():
    obj = shaped("delta")
    run("bake", mode="AXIS_ANGLE")
    go_to(7)
    run("set_turns", turns=1)
    run("bake", method="NLERP")
    assert travel(obj, 1, 13) > 360


@pytest.mark.parametrize(("cause", "mode"), CASES)
def test_the_targets_other_actions_come_back_too(cause, mode):
    obj = shaped(cause)
    run("bake")
    other = set_aside(obj)
    key(obj, CLIP_FRAMES, np.radians(MILD))
    if cause != "delta":
        add_noise(obj, 1)
    before, baked = playback(obj, FRAMES), play_alone(obj, other, FRAMES)
    run("bake", mode=mode)
    run("restore")
    assert worst(playback(obj, FRAMES), before) < 0.001 and worst(play_alone(obj, other, FRAMES), baked) < 0.001
    run("restore", actions="ALL")
    assert worst(play_alone(obj, other, FRAMES), playback(shaped(cause, "Fresh"), FRAMES)) < 0.001


def test_modifiers_that_were_added_between_two_bakes_come_back_on_the_original_motion():
    obj = shaped("noise")
    before = playback(obj, FRAMES)
    run("bake", mode="QUATERNION")
    add_noise(obj, 2)
    run("bake", method="NLERP")
    run("bake", mode="ZXY")
    run("restore")
    [noise] = curves_of(obj)[2].modifiers
    assert obj.rotation_mode == "QUATERNION" and worst(playback(obj, FRAMES), before) > 2
    curves_of(obj)[2].modifiers.remove(noise)
    assert worst(playback(obj, FRAMES), before) <= 0.1


@pytest.mark.parametrize(("cause", "mode"), CASES)
def test_the_original_motion_comes_back_in_a_mode_that_was_chosen_since(cause, mode):
    obj = shaped(cause)
    before = playback(obj, FRAMES)
    run("bake", mode=mode)
    run("convert", mode="YXZ")
    run("restore")
    assert obj.rotation_mode == "YXZ" and worst(playback(obj, FRAMES), before) <= 0.1


def test_a_delta_that_was_set_after_the_bake_is_taken_in_on_the_way_back_to_axis_angle():
    obj = keyed("AXIS_ANGLE", CLIP_FRAMES, ARM)
    before = playback(obj, FRAMES)
    run("bake", mode="XYZ")
    obj.delta_rotation_euler = DELTA
    turn = playback(obj, [1])[0]
    run("restore")
    assert obj.rotation_mode == "AXIS_ANGLE" and worst(playback(obj, FRAMES), turn * before) <= 0.1


def test_an_edit_after_a_delta_was_taken_in_goes_into_the_original():
    obj, early = shaped("delta"), subframes(1, 25, 100)
    before = playback(obj, early)
    run("bake", mode="AXIS_ANGLE")
    key_pose(obj, 49, (10, 20, 30))
    pose = playback(obj, [49])
    run("update")
    assert worst(playback(obj, early), before) > 2
    run("restore")
    assert worst(playback(obj, early), before) <= 0.1 and worst(playback(obj, [49]), pose) < 0.003


def test_an_edit_of_keys_that_hold_a_modifiers_effect_stays_and_is_reported():
    obj = shaped("noise")
    run("bake", mode="QUATERNION")
    key_pose(obj, 25, (10, 20, 30))
    pose = playback(obj, [25])
    assert any("original" in note.text for note in run("update").notes)
    ops.restore()
    assert worst(playback(obj, [25]), pose) < 0.003 and not any(fc.modifiers for fc in container(obj).fcurves)
