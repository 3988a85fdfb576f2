"""Blender 5.2 now and then plays a stale value on a property that has both a driver and keys."""

import bpy
import numpy as np
import pytest
from judging import go_to, in_world, run, subframes
from rigging import ARM, add_driver, curves_of, key, keyed, new_limb, new_object, select

LAST, TRIES = 49, 10  # a race is lost by chance, so each job runs on several scenes
FRAMES = subframes(1, LAST, 200)


def drive_by_the_frame(obj, owner=None):
    add_driver(owner or obj, "location", 0, bpy.context.scene, data_path="frame_float")
    return obj.animation_data.drivers[-1]


def half_driven():
    """At (frame, frame, 0): X by a driver, and Y by keys."""
    scene, obj = bpy.context.scene, keyed("XYZ", (1, 5), ARM[:2])
    scene.frame_end = LAST
    for frame in (1, LAST):  # nothing reads these keys, but without them the race hardly shows
        scene["lift"] = float(frame)
        scene.keyframe_insert('["lift"]', frame=frame)
    key(obj, (1, LAST), (1, LAST), "LINEAR", "location", 1)
    drive_by_the_frame(obj)
    return obj


@pytest.mark.parametrize("attempt", range(TRIES))
def test_flatten_follows_keys_beside_a_driver(attempt):
    obj = half_driven()
    run("flatten", distance=0.01)
    for fcurve in (own for own in curves_of(obj, "location") if own.array_index < 2):
        assert len(fcurve.keyframe_points) == 2
        assert np.abs([fcurve.evaluate(frame) - frame for frame in FRAMES]).max() <= 0.01


@pytest.mark.parametrize("attempt", range(TRIES))
def test_aim_follows_a_mark_with_keys_beside_a_driver(attempt):
    half_driven().name = "Mark"
    eye = new_object("XYZ", name="Eye")
    eye.location = 30, 20, 0
    select(eye)
    run("aim", target="Mark", forward="Y", up="Z", frame_start=1, frame_end=LAST)
    for frame in np.arange(1, LAST, 0.25):
        go_to(frame)
        assert np.degrees(eye.matrix_world.col[1].xyz.angle((frame - 30, frame - 20, 0))) <= 0.5


@pytest.mark.parametrize("attempt", range(TRIES))
def test_reduce_thins_keys_beside_a_driver(attempt):
    obj = key(half_driven(), range(1, LAST + 1), range(1, LAST + 1), "LINEAR", "location", 1)
    run("reduce", distance=0.01)
    [fcurve] = curves_of(obj, "location")
    assert len(fcurve.keyframe_points) == 2


@pytest.mark.parametrize("attempt", range(TRIES))
def test_compare_measures_no_distance_from_keys_beside_a_driver(attempt):
    obj = half_driven()
    rows = run("compare", methods={"SLERP", "NLERP"}).comparison
    obj.driver_remove("location", 0)
    undriven = run("compare", methods={"SLERP", "NLERP"}).comparison
    assert [row.distance for row in rows] == pytest.approx([row.distance for row in undriven], abs=1e-3)


@pytest.mark.parametrize("was_muted", [False, True])
def test_what_flatten_keys_plays_on_every_frame(was_muted):
    obj = half_driven()
    obj.animation_data.drivers[0].mute = was_muted
    run("flatten", distance=0.01)
    frames = np.tile(FRAMES, 100)
    assert np.abs(in_world([obj], frames)[:, 0, 1, 3] - frames).max() <= 0.01


def test_each_flatten_keeps_its_driver_whole():
    obj = half_driven()
    run("flatten", distance=0.01)
    drive_by_the_frame(obj)
    run("flatten", distance=0.01)
    names = "driver of location 0", "driver of location 0.001"
    for fcurve, name in zip(obj.animation_data.drivers, names, strict=True):
        assert fcurve.mute and fcurve.data_path == f'["{name}"]'
        fcurve.mute = False
    go_to(7.5)
    assert [obj[name] for name in names] == [7.5, 7.5]


@pytest.mark.parametrize("on_object_too", [False, True])
def test_the_driver_of_a_bone_moves_only_where_it_would_race(on_object_too):
    rig = new_limb([(0, 0, 0), (0, 0, 1)])
    bone, bpy.context.scene.frame_end = rig.pose.bones[0], LAST
    bone.name = 'a."b"'
    key(bone, (1, LAST), (0, 1), prop="location", index=1)
    fcurve = drive_by_the_frame(rig, bone)
    if on_object_too:
        rig.driver_add("color", 0)
    select(rig)
    run("flatten", distance=0.01)
    ending = '["driver of location 0"]' if on_object_too else ".location"
    assert fcurve.mute and fcurve.data_path == bone.path_from_id() + ending
    assert np.abs(in_world([rig], FRAMES)[:, 1, 0, 3] - FRAMES).max() <= 0.01


def test_a_refused_flatten_leaves_the_driver_on_its_channel():
    obj, reader = half_driven(), new_object(name="Reader")
    obj.constraints.new("LIMIT_LOCATION").use_max_y = True
    add_driver(reader, "color", 0, obj, data_path="location[1]")
    select(obj)
    with pytest.raises(RuntimeError, match="would change"):
        run("flatten", distance=0.01)
    [fcurve] = obj.animation_data.drivers
    assert fcurve.data_path == "location" and not fcurve.mute and "driver of location 0" not in obj
