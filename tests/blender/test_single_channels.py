"""One channel moved or scaled without the others, and channels that cycle apart or drift."""

import bpy
import numpy as np
import pytest
from animating import in_editor, key_pose, poses_of, rescale, scale_time, select_keys, set_handles
from bl_ext.user_default.rotation_lab.addon.blender import opening
from bl_ext.user_default.rotation_lab.addon.blender.clips import assign, slots_of
from judging import go_to, playback, run, subframes, travel, worst
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    curves_of,
    cycle,
    euler,
    frames_of,
    key,
    keyed,
    new_object,
    property_of,
    sample,
    select,
    select_bones,
)
from test_random_edits import SEQUENCES

FRAMES = subframes(-8, 60, 300)


def _drag(fcurve, by, first=-np.inf, last=np.inf, rise=0):
    """As in the Graph Editor, where a key replaces the one that it lands on."""
    points = fcurve.keyframe_points
    landings = {point.co.x + by for point in points if first <= point.co.x <= last}
    for row in reversed([i for i, p in enumerate(points) if p.co.x in landings and not first <= p.co.x <= last]):
        points.remove(points[row], fast=True)
    for point in [point for point in points if first <= point.co.x <= last]:
        point.co_ui = point.co.x + by, point.co.y + rise
    fcurve.update()


def _delete(fcurve, frame):
    fcurve.keyframe_points.remove(next(point for point in fcurve.keyframe_points if point.co.x == frame))
    fcurve.update()


def _slide(obj, channel, by, _frame):
    _drag(curves_of(obj)[channel], by)


# In steps, each of which is given the object, a channel, a distance in frames and the frame of a pose.
EDITS = {
    "a channel": [_slide],
    "a channel, twice": [_slide, lambda obj, channel, by, at: _slide(obj, channel, 1, at)],
    "two channels": [_slide, lambda obj, channel, by, at: _slide(obj, (channel + 1) % 3, 2 * by, at)],
    "its later keys": [lambda obj, channel, by, at: _drag(curves_of(obj)[channel], by, at)],
    "one key": [lambda obj, channel, by, at: _drag(curves_of(obj)[channel], by, at, at)],
    "one key, and its value": [lambda obj, channel, by, at: _drag(curves_of(obj)[channel], by, at, at, 0.1)],
    "and a pose": [_slide, lambda obj, channel, by, at: key_pose(obj, at + 6, (10, 20, 30))],
    "and a deleted key": [_slide, lambda obj, channel, by, at: _delete(curves_of(obj)[(channel + 1) % 3], at)],
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("edit", EDITS)
def test_a_slide_after_a_bake_is_the_same_slide_before_it(edit, seed):
    random, played = np.random.default_rng([seed, list(EDITS).index(edit)]), []
    mode, keys = ("XYZ", "ZXY", "QUATERNION")[seed % 3], random.choice(["FITTED", "FITTED", "EVERY_FRAME"])
    keys = "FITTED" if "value" in edit else keys  # a changed key among keys on every channel is a whole pose
    angles = random.uniform(-70, 70, (5, 3))[[0, 1, random.integers(1, 3), 3, 4]]
    details = int(random.integers(3)), int(random.choice([-3, -2, -1, 1, 2, 4])), int(random.choice([13, 25, 37]))
    for is_baked_first in (False, True):
        select(obj := keyed(mode, CLIP_FRAMES, angles))
        if is_baked_first:
            run("bake", keys=keys)
        for step in EDITS[edit]:
            step(obj, *details)
            if is_baked_first and "channel" in edit and seed % 2:
                run("update")
        run("update") if is_baked_first else run("bake", keys=keys)
        baked = playback(obj, FRAMES)
        run("restore")
        played.append((baked, playback(obj, FRAMES)))
        bpy.data.objects.remove(obj)
    assert np.less([worst(*pair) for pair in zip(*played, strict=True)], (0.24, 0.01)).all()


def _cycling_apart(periods):
    obj, angles = new_object(), np.radians([(-40, 60, -40), (10, -50, 10), (30, 70, 30)])
    for channel, (period, values) in enumerate(zip(periods, angles, strict=True)):
        key(obj, [1 + channel + share * period for share in (0, 0.5, 1)], values, index=channel)
    return cycle(obj)


def _keys(obj):
    return [[(point.co[:], point.handle_left[:]) for point in fcurve.keyframe_points] for fcurve in curves_of(obj)]


@pytest.mark.parametrize("mode", ["KEEP", "QUATERNION"])
@pytest.mark.parametrize("periods", [(24, 24, 24), (24, 30, 16)])
def test_channels_that_cycled_apart_are_restored_as_they_were(periods, mode):
    obj = _cycling_apart(periods)
    keys, before = _keys(obj), playback(obj, frames := subframes(-300, 900))
    assert run("bake", mode=mode).edits[0].change > 1
    run("bake", method="NLERP")
    run("restore")
    assert _keys(obj) == keys and worst(playback(obj, frames), before) < 1e-4


def test_repeats_that_were_keyed_reach_a_longer_scene_with_the_next_bake():
    played = []
    for ends in ((120,), (60, 120)):
        select(obj := _cycling_apart((24, 30, 16)))
        for bpy.context.scene.frame_end in ends:
            run("bake")
        played.append(playback(obj, subframes(1, 120)))
    assert worst(*played) < 1e-4


def test_an_edit_of_keyed_repeats_is_restored_with_them():
    obj = _cycling_apart((24, 30, 16))
    run("bake")
    key_pose(obj, 100, (10, 20, 30))
    run("restore")
    assert worst(playback(obj, [100]), euler([(10, 20, 30)])) < 0.002


def test_overlap_that_is_given_to_a_baked_cycle_is_baked_from_the_original():
    played = []
    for jobs in (("slide", "bake"), ("bake", "slide", "bake")):
        select(obj := cycle(keyed("XYZ", (1, 13, 25), [(-20, -40, -30), (45, 50, 30), (-20, -40, -30)])))
        for job in jobs:
            _slide(obj, 1, 2, None) if job == "slide" else run(job)
        baked = playback(obj, FRAMES)
        run("restore")
        played.append((baked, playback(obj, FRAMES)))
    assert np.less([worst(*pair) for pair in zip(*played, strict=True)], (0.24, 0.01)).all()


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_no_pose_is_lost_among_slides(seed):
    random = np.random.default_rng(seed)
    obj, poses = keyed(("XYZ", "ZXY", "QUATERNION")[seed % 3], CLIP_FRAMES, random.uniform(-80, 80, (5, 3))), set()
    run("bake", keys=random.choice(["FITTED", "FITTED", "EVERY_FRAME"]))
    for job in ("update", "update", "bake", "update", "restore"):
        for kind in random.choice(["slide", "key", "key", "axis"], random.integers(1, 4)):
            frame = int(random.choice(poses_of(obj) if random.random() < 0.7 else range(50)))
            if kind == "slide":
                last, by = random.choice([frame, np.inf]), int(random.choice([-3, -1, 2]))
                _drag(curves_of(obj)[random.integers(3)], by, frame, last)
                poses = {pose for pose in poses if not (frame <= pose <= last or frame <= pose - by <= last)}
                continue
            poses.add(frame)
            if kind == "key":
                key_pose(obj, frame, random.uniform(-70, 70, 3))
            else:
                go_to(frame)
                getattr(obj, prop := property_of(obj.rotation_mode))[random.integers(3)] += 0.2
                obj.keyframe_insert(prop)
        before = playback(obj, frames := sorted(poses)) if poses else None
        assert not run(job).skipped
        assert not poses or worst(playback(obj, frames), before) < 0.003


@pytest.mark.parametrize("drift", ["extrapolation", "offset"])
def test_a_drift_that_another_mode_has_to_key_is_restored(drift):
    obj = keyed("XYZ", (1, 13, 25), [(0, 0, 0), (20, 30, 60), (5, 10, 100)], "LINEAR")
    for fcurve in curves_of(obj):
        if drift == "offset":
            fcurve.modifiers.new("CYCLES").mode_after = "REPEAT_OFFSET"
        else:
            fcurve.extrapolation = "LINEAR"
    keys, before = _keys(obj), playback(obj, frames := subframes(-300, 900))
    run("bake", mode="QUATERNION")
    assert max(frames_of(obj)) >= bpy.context.scene.frame_end
    run("restore")
    assert obj.rotation_mode == "XYZ" and _keys(obj) == keys and worst(playback(obj, frames), before) < 1e-3


@pytest.mark.parametrize("periods", [(24, 24, 24), (24, 30, 16)])
def test_turns_chosen_on_channels_that_cycled_apart_survive_the_next_bake(periods):
    obj = _cycling_apart(periods)
    run("bake")
    go_to(8)
    run("set_turns", turns=1)
    before = playback(obj, frames := subframes(1, 24))
    run("bake")
    assert worst(playback(obj, frames), before) < 0.24


@pytest.mark.parametrize("by", [1, 6])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_slide_does_not_bring_back_a_wrap_that_the_bake_took_the_short_way(mode, by):
    obj = keyed(mode, CLIP_FRAMES, [(0, 0, 120), (5, 10, 170), (10, 0, -170), (5, -10, -140), (0, 0, -100)])
    run("bake")
    assert (before := travel(obj, 1, 49)) < 200
    _slide(obj, 1, by, None)
    run("update")
    assert travel(obj, 1, 49) < before + 20


@pytest.mark.parametrize("change", [(0.8,), (1, 0.2), (-1,), (0,)], ids=str)
def test_a_rescaled_channel_takes_its_handles_along_and_no_key_of_a_spin(change):
    played = []
    for is_baked_first in (False, True):
        select(obj := keyed("XYZ", (1, 25, 49), [(0, 0, 0), (30, 20, 270), (10, -30, 500)]))
        set_handles(curves_of(obj)[1].keyframe_points[1], (-5, -20), (5, 20))
        if is_baked_first:
            run("bake")
        rescale(obj, 1, *change)
        if is_baked_first:
            run("restore")
        played.append(playback(obj, FRAMES))
    assert frames_of(obj) == [1, 25, 49] and worst(*played) < 0.01


def test_a_range_of_an_earlier_bake_is_baked_where_a_channel_lacks_a_key():
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    _delete(curves_of(obj)[1], 37)
    run("bake")
    before = playback(obj, frames := [*CLIP_FRAMES, 30, 45])
    assert not run("bake", method="NLERP", frame_start=30, frame_end=45).skipped
    assert worst(playback(obj, frames), before) < 0.003


def test_keys_that_merge_on_some_channels_alone_are_no_slide():
    played, frames = [], None
    for is_baked_first in (False, True):
        opening.open_file(sample("knight.blend"))
        rig = bpy.data.objects["HumanArmature"]
        assign(rig.animation_data, action := bpy.data.actions["Walking"], slots_of(action)[0])
        select_bones(rig, "Foot.R")
        if is_baked_first:
            run("bake")
        scale_time(bone := rig.pose.bones["Foot.R"], 0.7)
        if is_baked_first:
            run("update")
        played.append(playback(bone, frames := frames or poses_of(bone)))
    assert worst(*played) < 0.01


def test_values_that_are_scaled_without_their_handles_make_no_poses():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    select_keys(obj)
    with in_editor("FCURVES"):
        assert bpy.ops.graph.blend_to_default(factor=0.3) == {"FINISHED"}
    run("restore")
    assert frames_of(obj) == list(CLIP_FRAMES)


def test_a_slid_cycle_is_baked_again_where_a_constraint_follows_it():
    obj, follower = cycle(keyed("XYZ", (1, 13, 25), [(-20, -40, -30), (45, 50, 30), (-20, -40, -30)])), new_object()
    follower.constraints.new("COPY_ROTATION").target = obj
    select(obj)
    run("bake")
    _slide(obj, 1, 2, None)
    assert not run("bake").skipped


@pytest.mark.parametrize("keys", ["FITTED", "EVERY_FRAME"])
@pytest.mark.parametrize(
    "edit", [lambda obj: _slide(obj, 1, 3, None), lambda obj: _delete(curves_of(obj)[1], 25)], ids=["slid", "deleted"]
)
@pytest.mark.parametrize(
    ("job", "options"),
    [("convert", {"mode": "YZX"}), ("set_turns", {"turns": 1}), ("bake", {"frame_start": 30, "frame_end": 37})],
)
def test_a_job_before_the_update_of_one_channel_changes_nothing_else_and_keeps_its_poses(job, options, edit, keys):
    obj, outside = keyed("XYZ", CLIP_FRAMES, MILD), FRAMES[(FRAMES < 25) | (FRAMES > 37)]
    run("bake", keys=keys)
    edit(obj)
    before = playback(obj, outside)
    go_to(30)
    run(job, **options)
    assert worst(playback(obj, outside), before) < 0.12
    whole = [
        f
        for f in poses_of(obj)
        if all(any(p.co.x == f and p.type == "KEYFRAME" for p in c.keyframe_points) for c in curves_of(obj))
    ]
    poses = playback(obj, whole)
    run("update")
    assert worst(playback(obj, whole), poses) < 0.003 if whole else job != "convert"
    assert not run("bake").skipped


def test_a_slide_is_followed_where_fitted_keys_meet_keys_on_every_frame():
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    run("bake", keys="EVERY_FRAME")
    run("bake", frame_start=25, frame_end=37)
    _slide(obj, 1, 3, None)
    assert not run("update").skipped and {13, 16, 25, 28} <= set(poses_of(obj))


def test_a_bake_reports_its_change_beyond_a_channels_last_key():
    obj = keyed("QUATERNION", CLIP_FRAMES, MILD, "LINEAR")
    run("bake")
    _delete(curves_of(obj)[1], 49)
    before = playback(obj, FRAMES)
    [edit] = run("bake").edits
    assert 0.1 < worst(playback(obj, FRAMES), before) <= 1.05 * edit.change


@pytest.mark.parametrize("job", ["update", "bake"])
@pytest.mark.parametrize("mode", ["ZXY", "QUATERNION"])
@pytest.mark.parametrize(
    "edit",
    [lambda curve: _delete(curve, 49), lambda curve: _delete(curve, 1), lambda curve: _drag(curve, -3, last=1)],
    ids=["last deleted", "first deleted", "first moved"],
)
def test_a_channel_that_ends_apart_from_the_others_extrapolates_as_its_original(edit, mode, job):
    played = []
    for is_baked_first in (False, True):
        select(obj := keyed(mode, CLIP_FRAMES, MILD))
        for fcurve in curves_of(obj):
            fcurve.extrapolation = "LINEAR"
            fcurve.update()
        if is_baked_first:
            run("bake")
        edit(curves_of(obj)[1])
        assert not run(job if is_baked_first else "bake").skipped
        played.append(playback(obj, FRAMES))
    assert worst(*played) < 0.24
