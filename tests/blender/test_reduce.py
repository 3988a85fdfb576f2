import numpy as np
import pytest
from judging import action_state, playback, quarters, run, travel, worst
from rigging import (
    ARM,
    CLIP_FRAMES,
    MODES,
    about_z,
    add_driver,
    curves_of,
    euler,
    frames_of,
    key,
    keyed,
    keys_of,
    new_object,
    push_down,
    values_of,
)

FRAMES = np.arange(1, 122)
WAVES = np.column_stack([50 * np.sin(FRAMES / 19.1), 30 * np.sin(FRAMES / 9.55), 70 * np.cos(FRAMES / 19.1)])


def reduced(obj, frames, degrees=0.5):
    before, count = playback(obj, frames), len(keys_of(obj))
    run("reduce", tolerance=np.radians(degrees))
    assert worst(playback(obj, frames), before) <= degrees
    assert len(keys_of(obj)) <= count
    return len(keys_of(obj)) / count


@pytest.mark.parametrize("interpolation", ["LINEAR", "BEZIER"])
@pytest.mark.parametrize("mode", MODES)
def test_smooth_samples_thin_to_ordinary_keys_with_unbroken_handles(mode, interpolation):
    obj = keyed(mode, FRAMES.tolist(), WAVES, interpolation)
    ends = playback(obj, [1, 121])
    assert reduced(obj, quarters(1, 121)) < 0.2
    assert worst(playback(obj, [1, 121]), ends) < 0.002
    assert {point.type for point in keys_of(obj)} <= {"KEYFRAME", "BREAKDOWN"}
    inner = [k for k in keys_of(obj) if 1 < k.co[0] < 121]
    kinks = [np.ptp([(h[1] - k.co[1]) / (h[0] - k.co[0]) for h in (k.handle_left, k.handle_right)]) for k in inner]
    assert np.median(kinks) < 1e-4


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_noisy_samples_hold_the_tolerance_between_frames(mode):
    obj = keyed(mode, FRAMES.tolist(), WAVES + np.random.default_rng(0).normal(0, 0.1, WAVES.shape), "LINEAR")
    assert reduced(obj, quarters(1, 121)) < 0.25


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION", "AXIS_ANGLE"])
def test_a_wrapped_spin_keeps_its_turns(mode):
    obj = key(new_object(mode), FRAMES.tolist(), values_of(euler(about_z(*6.0 * (FRAMES - 1))), mode), "LINEAR")
    assert reduced(obj, FRAMES) < 0.15
    assert travel(obj, 1, 121) == pytest.approx(720, abs=2)


def test_a_still_channel_shrinks_to_one_key_and_a_loop_still_loops():
    obj = keyed("XYZ", FRAMES.tolist(), WAVES * [1, 0, 1] + [0, 25, 0], "LINEAR")
    for fcurve in curves_of(obj):
        fcurve.modifiers.new("CYCLES")
    reduced(obj, quarters(-20, 260))
    assert len(curves_of(obj)[1].keyframe_points) == 1


def test_sparse_keys_are_left_as_they_are():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    before = action_state(obj.animation_data.action)
    assert not run("reduce", tolerance=np.radians(0.01)).changed
    assert action_state(obj.animation_data.action) == before


def test_steps_that_change_nothing_go():
    obj = keyed("XYZ", range(1, 31), np.repeat(ARM, 6, axis=0), "CONSTANT")
    reduced(obj, quarters(1, 30))
    assert frames_of(obj) == [1, 7, 13, 19, 25, 30]


def test_channels_with_their_own_periods_and_modifiers_keep_them():
    obj = new_object()
    key(obj, range(1, 31), 0.5 * np.sin(np.arange(30) * np.pi / 14.5), "LINEAR", index=0)
    key(obj, range(1, 48), 0.9 * np.sin(np.arange(47) * np.pi / 23), "LINEAR", index=2)
    for fcurve in curves_of(obj):
        fcurve.modifiers.new("CYCLES")
    curves_of(obj)[0].modifiers.new("NOISE")
    assert reduced(obj, quarters(1, 140)) < 0.5


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_blended_and_read_values_are_kept_as_values(mode):
    obj = key(new_object(mode), FRAMES.tolist(), values_of(euler(about_z(*4.0 * FRAMES)), mode), "LINEAR")
    add_driver(new_object(name="Follower"), "location", 0, obj, data_path=f"{curves_of(obj)[0].data_path}[2]")
    strip = push_down(obj, blend_in=100)
    before = playback(obj, FRAMES)
    assert run("reduce").changed
    assert strip.action and worst(playback(obj, FRAMES), before) <= 0.5
