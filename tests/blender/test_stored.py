"""Files that earlier versions saved."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from animating import catch_up, key_pose
from bl_ext.user_default.rotation_lab.addon import options, properties
from bl_ext.user_default.rotation_lab.addon.blender.comparison import store
from gltf_files import deliver
from judging import curve_state, playback, run, subframes, travel, worst
from rigging import ARM, CLIP_FRAMES, curves_of, keyed, select


def open_stored(name):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).parent / "stored" / name), load_ui=False)
    return bpy.context.scene.rotation_lab


def test_stored_choices_keep_their_numbers():
    """Files store a choice by its position, so new choices go at the end of their list."""
    modes = "QUATERNION XYZ XZY YXZ YZX ZXY ZYX AXIS_ANGLE"
    methods = "SLERP NLERP AXIS_ANGLE SQUAD BEZIER SPLINE EULER_LINEAR EULER_CUBIC EULER_BEZIER"
    axes = "AUTO X Y Z NEGATIVE_X NEGATIVE_Y NEGATIVE_Z"
    stored = {
        "bake.method": methods,
        "bake.mode": f"KEEP {modes}",
        "bake.timing": "KEYED EVEN",
        "bake.keys": "FITTED EVERY_FRAME",
        "bake.path": "AUTO SHORTEST AS_KEYED",
        "bake.easing": "NONE SINE QUAD CUBIC QUART QUINT EXPO CIRC BOUNCE BACK ELASTIC",
        "bake.ease": "IN_OUT IN OUT",
        "bake.actions": "ACTIVE ALL",
        "compare.methods": f"{methods} THREE_KEY_CUBIC",
        "compare.orders": "XYZ XZY YXZ YZX ZXY ZYX",
        "compare.layout": "ROW GHOST",
        "reduce.channels": "ALL ROTATION",
        "convert.mode": f"{modes} BEST_EULER",
        "rotate_about_axis.space": "WORLD LOCAL",
        "rotate_about_axis.around": "ORIGIN CURSOR PIVOT",
        "rotate_about_axis.blend": "REPLACE OFFSET ADD",
        "aim.forward": axes,
        "aim.up": axes,
    }
    for path, names in stored.items():
        job, name = path.split(".")
        [items] = [option.items for own, _, option in options.declared(properties.SETTINGS[job]) if own == name]
        assert [item[0] for item in items][: len(names.split())] == names.split()


def test_a_file_of_the_first_format_opens_whole():
    settings = open_stored("format-1.blend")
    assert (settings.bake.method, settings.convert.mode, settings.compare.methods) == (
        "SQUAD",
        "BEST_EULER",
        {"SLERP", "NLERP"},
    )
    figures = store.load(settings.comparison)[1]
    assert [(row.label, round(row.travelled)) for row in figures] == [("Original", 340), ("Slerp", 20), ("Nlerp", 20)]
    bpy.ops.rotation_lab.remove_comparison()
    assert sorted(bpy.context.scene.objects.keys()) == ["Camera", "Long Way Round"]


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_bake_that_has_no_record_is_not_changed_by_the_same_method(mode):
    open_stored("baked-without-records.blend")
    objects, frames = [obj for obj in bpy.data.objects if obj.rotation_mode == mode], subframes(1, 49, 100)
    assert len(objects) == 11
    changes = {}
    for obj in objects:
        before, (_, method, keys) = playback(obj, frames), obj.name.split()
        select(obj)
        run("bake", method=method, keys=keys)
        changes[obj.name] = worst(playback(obj, frames), before)
    assert max(changes.values()) < 0.01, changes


def test_records_of_the_first_format_open_whole():
    settings, frames = open_stored("records-1.blend"), subframes(1, 49)
    assert settings.live and settings.bake.timing == "EVEN"
    stored, fresh = bpy.data.objects["Thing"], keyed("XYZ", CLIP_FRAMES, ARM, name="Fresh")
    select(fresh)
    run("bake", method="BEZIER", mode="QUATERNION", keep_horizon=True, tolerance=0.004)
    run("bake", method="SLERP", timing="EVEN", frame_start=1, frame_end=13)
    bpy.context.scene.frame_set(7)
    run("set_turns", turns=1)
    select(stored, fresh)
    for obj in (stored, fresh):
        for frame, degrees in ((13, (50, 20, -10)), (37, (140, 30, 120))):
            key_pose(obj, frame, degrees)
    run("update")
    assert travel(stored, 1, 13) > 400
    assert worst(playback(stored, frames), playback(fresh, frames)) <= 2 * np.degrees(0.004)

    open_stored("records-1.blend")
    stored, fresh = bpy.data.objects["Thing"], keyed("XYZ", CLIP_FRAMES, ARM, name="Fresh")
    select(stored)
    run("restore")
    assert list(map(curve_state, curves_of(stored))) == list(map(curve_state, curves_of(fresh)))


def test_noise_and_a_delta_that_an_older_blender_keyed_come_back_as_they_played():
    """Blender 4.3 baked one of two twins. Later versions make other noise, unless they are told not to."""
    open_stored("records-with-effects.blend")
    select(baked := bpy.data.objects["Baked"])
    if hasattr(noise := curves_of(bpy.data.objects["Twin"])[0].modifiers[0], "use_legacy_noise"):
        noise.use_legacy_noise = True
    frames, poses = subframes(1, 49), playback(baked, CLIP_FRAMES)
    twin = playback(bpy.data.objects["Twin"], frames)
    assert baked.rotation_mode == "AXIS_ANGLE" and worst(playback(baked, frames), twin) > 10
    run("restore")
    assert baked.rotation_mode == "XYZ" and worst(playback(baked, frames), twin) < 0.001
    assert worst(playback(baked, CLIP_FRAMES), poses) < 0.003


def test_a_comparison_of_the_first_format_stays_until_its_keys_change():
    stored = open_stored("format-1.blend").comparison
    stamp = stored.stamp
    catch_up()
    assert stored.stamp == stamp
    key_pose(stored.source, 25, (0, 0, 130))
    catch_up()
    assert [round(row.travelled) for row in store.load(stored)[1][1:]] == [50, 50]
    assert sorted(bpy.context.scene.objects.keys()) == ["Camera", "Long Way Round", "Nlerp", "Slerp"]


def test_what_a_reduction_has_spent_and_a_straightened_segment_open_whole():
    settings = open_stored("ledger-1.blend")
    assert (settings.smooth.cutoff, settings.flatten.distance, settings.reduce.channels) == (4, 0.25, "ROTATION")
    select(bpy.data.objects["Reduced"])
    assert "used them up" in run("reduce").caveat
    select(obj := bpy.data.objects["Straightened"])
    assert travel(obj, 1, 25) < 100
    run("restore")
    assert travel(obj, 1, 25) == pytest.approx(116, abs=1)


def test_a_glb_remembers_what_its_reduction_has_spent(tmp_path):
    stored = Path(__file__).parent / "stored" / "ledger-1.glb"
    assert "used them up" in deliver("reduce", stored, "--distance", 0.0035, folder=tmp_path)[1]["caveat"]
