"""One short run of each job, for the versions of Blender on which the whole suite is too slow to run."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon import cli, options
from gltf_files import Builder
from gltf_files import strayed as strayed_in_file
from gltf_reader import Glb, apart
from judging import errors, go_to, in_world, ops, playback, run, strayed, subframes, travel, worst
from rigging import ARM, CLIP_FRAMES, about_z, captured, curves_of, euler, key, keyed, new_limb, new_object, sway
from scipy.spatial.transform import Slerp

FRAMES = subframes(1, 49, 30)


def test_bake_update_set_turns_and_restore():
    obj = keyed("XYZ", CLIP_FRAMES, ARM, "LINEAR")
    before = playback(obj, FRAMES)
    run("bake", path="SHORTEST")
    assert worst(playback(obj, FRAMES), Slerp(CLIP_FRAMES, euler(ARM))(FRAMES)) <= 0.1
    run("restore")
    assert worst(playback(obj, FRAMES), before) < 0.002
    run("bake", path="SHORTEST")
    curves_of(obj)[2].keyframe_points[0].co_ui.y = np.radians(30)
    run("update")
    assert worst(playback(obj, FRAMES), Slerp(CLIP_FRAMES, euler([(0, 0, 30), *ARM[1:]]))(FRAMES)) <= 0.1
    go_to(5)
    run("set_turns", turns=1)
    assert travel(obj, 1, 13) > 360


@pytest.mark.parametrize("job", ["convert", "reduce", "flatten"])
def test_jobs_that_keep_the_motion(job):
    rig = new_limb([(0, 0, 0), (0, 0, 1), (0, 0.2, 2)], "XYZ")
    for seed, bone in enumerate(rig.pose.bones):
        captured(bone, range(1, 50), seed)
    bpy.context.scene.frame_end = 49
    rig.pose.bones[1].constraints.new("DAMPED_TRACK").target = new_object(name="Goal") if job == "flatten" else None
    before = in_world([rig], FRAMES)
    assert run(job).changed
    assert np.less(strayed([rig], before, in_world([rig], FRAMES)), (0.004, 0.5)).all()


def test_scan_repair_and_smooth():
    truth = sway(range(60), 1, 30) + [0, 0, 180]
    noisy = truth + np.random.default_rng(0).normal(0, 1, truth.shape)
    obj = key(new_object(), range(1, 61), np.radians((noisy + 180) % 360 - 180), "LINEAR")
    assert {finding.kind for finding in run("scan").findings} == {"WRAP", "JITTER"}
    run("repair")
    run("smooth")
    assert errors(playback(obj, range(1, 61)), euler(truth)).mean() < 0.9 and not run("scan").findings


def test_compare_and_cross_check():
    keyed("QUATERNION", (1, 21), about_z(0, 170), "LINEAR")
    rows = {row.label: row for row in run("compare").comparison}
    assert rows["Slerp"].peak_speed == pytest.approx(8.5, abs=0.1) and rows["Nlerp"].peak_speed > 10
    assert ops.remove_comparison() == {"FINISHED"} and len(bpy.data.objects) == 1
    assert all(check.passed for check in run("cross_check").checks)


def test_rotate_and_aim():
    obj = new_object()
    run("rotate_about_axis", angle=np.pi, frame_start=1, frame_end=11)
    assert travel(obj, 1, 11) == pytest.approx(180, abs=0.2)
    obj.animation_data_clear()
    bpy.context.scene.cursor.location = (3, 4, 0)
    run("aim")
    assert np.allclose(in_world([obj], [1])[0, 0, :3, 1], (0.6, 0.8, 0), atol=1e-4)


@pytest.mark.parametrize("example", ["GIMBAL_LOCK", "LONG_WAY"])
def test_examples_open(example):
    assert example in options.EXAMPLES and ops.add_example(example=example) == {"FINISHED"}
    assert bpy.context.scene.rotation_lab.lesson == example


def test_gltf_from_a_scene_and_from_a_file(tmp_path):
    rig = new_limb([(0, 0, 0), (0, 0, 1), (0, 0.2, 2)], "XYZ")
    key(rig.pose.bones[0], (1, 49), np.radians(ARM[:2]))
    assert ops.export_gltf(filepath=str(tmp_path / "rig.glb")) == {"FINISHED"}
    glb, y_up = Glb(tmp_path / "rig.glb"), np.eye(4)[[0, 2, 1, 3]] * [[1], [1], [-1], [1]]
    played = glb.worlds(0, FRAMES / 24)[:, [glb.names.index(name) for name in "01"]]
    assert np.less(apart(y_up @ in_world([rig], FRAMES)[:, 1:], played), (0.002, 0.5)).all()
    source = Builder().swaying().save(tmp_path / "in.glb")
    assert cli.main(["reduce", str(source), "--distance", "0.004", "--output", str(tmp_path / "out.glb")]) == 0
    assert 0 < strayed_in_file(Glb(source), Glb(tmp_path / "out.glb"))[0] <= 0.004
