"""Blender 5.2 now and then plays a stale value on a property that has both a driver and keys."""

import bpy
import numpy as np
import pytest
from judging import go_to, run, subframes
from rigging import ARM, add_driver, curves_of, key, keyed, new_object, select

LAST, TRIES = 49, 10  # a race is lost by chance, so each job runs on several scenes
FRAMES = subframes(1, LAST, 200)


def drive_by_the_frame(obj, owner=None):
    add_driver(owner or obj, "location", 0, None, id_type="SCENE", data_path="frame_float")
    fcurve = obj.animation_data.drivers[-1]
    fcurve.driver.variables[0].targets[0].id = bpy.context.scene
    return fcurve


def half_driven():
    """At (frame, frame, 0): X by a driver, and Y by keys."""
    scene, obj = bpy.context.scene, keyed("XYZ", (1, 5), ARM[:2])
    scene.frame_end = LAST
    for frame in (1, LAST):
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
