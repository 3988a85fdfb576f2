"""Edits of a baked track that touch all of it at once: mirroring, pasting over, retiming, muting and its order."""

import bpy
import numpy as np
import pytest
from animating import in_editor, key_pose, paste, poses_of, retime, select_keys
from judging import file_state, go_to, ops, playback, run, subframes, whole_playback, worst
from rigging import ARM, CLIP_FRAMES, MILD, curves_of, euler, key, keyed, new_rig, select, select_bones, values_of

FRAMES = subframes(1, 49, 200)
JOBS = [
    ("XYZ", "bake", {}),
    ("XYZ", "bake", {"keys": "EVERY_FRAME"}),
    ("QUATERNION", "bake", {}),
    ("XYZ", "convert", {"mode": "QUATERNION"}),
    ("XYZ", "set_turns", {"turns": 2}),
]


def mirror(obj, first, last):
    select_keys(obj, first, last)
    go_to((first + last) // 2)
    with in_editor():
        bpy.ops.action.mirror(type="CFRA")


@pytest.mark.parametrize(("mode", "job", "options"), JOBS)
def test_keys_that_are_mirrored_in_time_play_backwards(mode, job, options):
    obj = keyed(mode, CLIP_FRAMES, ARM)
    original = playback(obj, FRAMES)
    go_to(10)
    run(job, **options)
    before = playback(obj, FRAMES)
    mirror(obj, 1, 49)
    run("update")
    assert poses_of(obj) == list(CLIP_FRAMES) and worst(playback(obj, 50 - FRAMES), before) < 0.24
    if job != "convert":
        run("restore")
        assert worst(playback(obj, 50 - FRAMES), original) < 0.01


def _to_30_fps(obj):
    retime(obj, lambda frame: frame * 1.25)
    select_keys(obj)
    with in_editor("FCURVES"):
        bpy.ops.graph.snap(type="NEAREST_FRAME")


def _loop(obj):
    paste(obj, 1, 49, 49)


def _there_and_back(obj):
    paste(obj, 1, 49, 60)
    mirror(obj, 60, 108)


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize(("edit", "angles"), [(_to_30_fps, ARM), (_loop, MILD), (_there_and_back, ARM)])
def test_an_edit_after_a_bake_is_the_same_edit_before_it(mode, edit, angles):
    played, frames = [], subframes(1, 108, 300)
    for jobs in (("edit", "bake"), ("bake", "edit", "update")):
        select(obj := keyed(mode, CLIP_FRAMES, angles))
        for job in jobs:
            edit(obj) if job == "edit" else run(job)
        baked = playback(obj, frames)
        run("restore")
        played.append((baked, playback(obj, frames)))
        bpy.data.objects.remove(obj)
    assert np.less([worst(*pair) for pair in zip(*played, strict=True)], (0.24, 0.01)).all()


@pytest.mark.parametrize(("mode", "keys"), [("XYZ", "FITTED"), ("QUATERNION", "FITTED"), ("XYZ", "EVERY_FRAME")])
def test_another_bones_baked_keys_play_as_they_were_pasted_and_go_on_following(mode, keys):
    rig = new_rig(("arm.L", "arm.R"), mode)
    for bone, angles in zip(rig.pose.bones, (ARM, MILD), strict=True):
        key(bone, CLIP_FRAMES, np.radians(angles) if mode == "XYZ" else values_of(euler(angles), mode))
    run("bake", keys=keys)
    select_bones(rig, "arm.L", "arm.R")
    for bone in rig.pose.bones:
        select_keys(bone)
    go_to(1)
    with in_editor():
        bpy.ops.action.copy()
        bpy.ops.action.paste(flipped=True, merge="OVER_ALL")
    before = whole_playback(rig, FRAMES)
    run("update")
    assert worst(whole_playback(rig, FRAMES), before) < 0.002 and poses_of(bone) == list(CLIP_FRAMES)
    key_pose(bone, 25, (10, 60, -40))
    run("update")
    ends, between = playback(bone, [13, 25]), playback(bone, [19])
    assert worst(ends[1], euler([(10, 60, -40)])) < 0.002
    assert worst(ends[0], between) + worst(between, ends[1]) < worst(*ends) + 0.2


@pytest.mark.parametrize("job", ["update", "bake", "restore"])
def test_a_channel_that_is_muted_for_a_while_is_not_lost(job):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    curves_of(obj)[1].mute = True
    state = file_state()
    with pytest.raises(RuntimeError, match="Unmute it"):
        getattr(ops, job)()
    assert file_state() == state


@pytest.mark.parametrize("job", ["update", "bake", "restore"])
def test_an_order_that_is_changed_by_hand_keeps_the_poses_that_it_shows(job):
    obj = keyed("ZXY", CLIP_FRAMES, ARM)
    run("bake")
    obj.rotation_mode = "XYZ"
    shown = playback(obj, CLIP_FRAMES)
    assert not run(job).skipped and worst(playback(obj, CLIP_FRAMES), shown) < 0.002
