"""Slight jumps and quick swings that lie between the frames on which Flatten and the export sample a scene."""

import bpy
import numpy as np
import pytest
import random_scenes
import test_gltf_export
from judging import in_world, run, strayed, subframes
from rigging import curves_of, cycle, key, new_object, push_down, select

LAST = 40
FRAMES = np.arange(1, LAST, 1 / 32) + 0.011


def twitching(seed, interpolation):
    """A slow turn about Z. About X it goes out and back by about a degree, on keys between frames."""
    random, obj = np.random.default_rng(seed), new_object()
    bpy.context.scene.frame_end = LAST
    key(obj, (1, 19), (0, 0.6), index=2)
    frames = np.array([[3], [9], [14]]) + random.random((3, 1)) + [0, random.uniform(0.1, 0.4)]
    values = np.radians(random.uniform(0.6, 1.5)) * np.array([0, 0, 1, 0, 1, 0, 1, 0])
    key(obj, [1, *frames.ravel().tolist(), 19], values, interpolation, index=0)
    for point in curves_of(obj)[0].keyframe_points:
        point.period = 0.5  # in step with half frames
    return obj


@pytest.mark.parametrize("played", ["plain", "cycled", "in a strip", "by a leader"])
@pytest.mark.parametrize("interpolation", ["CONSTANT", "LINEAR", "ELASTIC"])
@pytest.mark.parametrize("seed", range(3))
def test_flatten_follows_a_twitch(seed, interpolation, played):
    obj = twitching(seed, interpolation)
    if played == "cycled":
        cycle(obj, "MIRROR")
    elif played == "in a strip":
        push_down(obj, scale=0.9, repeat=2).use_reverse = True
    elif played == "by a leader":
        leader, obj = obj, new_object(name="Follower")
        obj.constraints.new("COPY_ROTATION").target = leader
    select(obj)
    before = in_world([obj], FRAMES)
    run("flatten")
    assert strayed([obj], before, in_world([obj], FRAMES))[1] <= 0.5


@pytest.mark.parametrize("interpolation", ["CONSTANT", "LINEAR", "ELASTIC"])
@pytest.mark.parametrize("seed", range(3))
def test_the_export_follows_a_twitch(seed, interpolation, tmp_path):
    obj = twitching(seed, interpolation)
    glb, _ = test_gltf_export.exported(tmp_path)
    assert test_gltf_export.strayed(glb, "ThingAction", [obj], FRAMES[FRAMES < 19])[1] <= 0.5


@pytest.mark.parametrize("seed", range(25))
def test_a_random_scene_flattens_within_the_angle(seed):
    random_scenes.build(np.random.default_rng(seed))
    select(*(objects := list(bpy.context.scene.objects)))
    frames = subframes(1, random_scenes.LAST_FRAME, 200, seed)
    before = in_world(objects, frames)
    assert not run("flatten").skipped and strayed(objects, before, in_world(objects, frames))[1] <= 0.5


@pytest.mark.parametrize("odd", ["no keys", "one frame", "samples", "no step"])
def test_an_odd_curve_does_not_stop_a_flatten(odd):
    obj = cycle(key(twitching(0, "LINEAR"), (4, 9), (0.1, 0.3), index=1))
    points = (fcurve := curves_of(obj)[1]).keyframe_points
    if odd == "no keys":
        points.clear()
        fcurve.modifiers.new("FNGENERATOR").amplitude = 0.1
    elif odd == "one frame":
        points[1].co.x = 4
    elif odd == "samples":
        fcurve.convert_to_samples(4, 9)
    else:
        fcurve.modifiers.new("STEPPED").frame_step = 0
    before = in_world([obj], FRAMES)
    run("flatten")
    assert strayed([obj], before, in_world([obj], FRAMES))[1] <= 0.5
