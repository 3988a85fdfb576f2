"""Edits of a baked track that touch all of it at once: mirroring, pasting over, retiming, muting and its order."""

import bpy
import numpy as np
import pytest
from animating import (
    delete,
    in_editor,
    key_pose,
    paste,
    poses_of,
    rescale,
    retime,
    scale_time,
    select_keys,
    set_handles,
)
from judging import file_state, go_to, ops, playback, run, subframes, travel, worst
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
    keys_of,
    new_object,
    new_rig,
    select,
    select_bones,
    values_of,
)
from scipy.spatial.transform import Rotation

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


def _in_graph_editor(operator, **settings):
    def edit(obj):
        select_keys(obj)
        with in_editor("FCURVES"):
            assert operator(**settings) == {"FINISHED"}

    return edit


def _to_30_fps(obj):
    retime(obj, lambda frame: frame * 1.25)
    _in_graph_editor(bpy.ops.graph.snap, type="NEAREST_FRAME")(obj)


def _loop(obj):
    paste(obj, 1, 49, 49)


def _there_and_back(obj):
    paste(obj, 1, 49, 60)
    mirror(obj, 60, 108)


def _pasted_hold(obj):
    key_pose(obj, 21, MILD[1])


def _pose_in_place_of_another(obj):
    key_pose(obj, 16, (0, 0, 0))
    delete(obj, 25)


def _second_thoughts(obj):
    key_pose(obj, 46, (30, 10, 0))
    delete(obj, 46)


def _poses_in_a_row(obj):
    for frame, degrees in ((28, (5, 30, 0)), (34, MILD[0]), (37, (-20, 0, 10)), (30, (0, 10, 20))):
        key_pose(obj, frame, degrees)


def _slide(obj, by, channel=1):
    for point in curves_of(obj)[channel].keyframe_points:
        point.co_ui.x += by


def _overlap(obj):
    _slide(obj, 2)


def _amplified_and_looped(obj):
    rescale(obj, 2, 0.7, 0.2)
    paste(obj, 1, 37, 60)


def _held_shifted_and_retimed(obj):
    paste(obj, 13, 13, 20)
    rescale(obj, 2, 1, 0.2)
    retime(obj, lambda frame: frame + 3, 25)


POSING = (
    _amplified_and_looped,
    _held_shifted_and_retimed,
    _overlap,
    _pasted_hold,
    _pose_in_place_of_another,
    _second_thoughts,
    _poses_in_a_row,
)


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
@pytest.mark.parametrize(
    ("edit", "angles"), [(_to_30_fps, ARM), (_there_and_back, ARM), *((edit, MILD) for edit in (_loop, *POSING))]
)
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


HELD = ((0, 0, 0), (0, 0, 0), (100, 75, 60), (100, 75, 60), (30, -40, 200))
SHORTENINGS = {
    "halved": lambda obj: scale_time(obj, 0.5),
    "a little": lambda obj: scale_time(obj, 0.8, 49),
    "to a tenth": lambda obj: scale_time(obj, 0.1),
    "twice": lambda obj: (scale_time(obj, 0.7), scale_time(obj, 0.7)),
    "in part": lambda obj: scale_time(obj, 0.3, 25, 25),
    "and posed": lambda obj: (scale_time(obj, 0.5), key_pose(obj, 40, (10, 20, 150))),
}


@pytest.mark.parametrize("angles", [ARM, HELD], ids=["moving", "held"])
@pytest.mark.parametrize("edit", SHORTENINGS)
@pytest.mark.parametrize(("mode", "job", "options"), [*JOBS[:3], ("XYZ", "bake", {"mode": "QUATERNION"})])
def test_keys_that_merge_when_a_track_is_shortened_change_no_pose(mode, job, options, edit, angles):
    frames, wanted = subframes(1, 49, 300), keyed(mode, CLIP_FRAMES, angles)
    SHORTENINGS[edit](wanted)
    poses, original = poses_of(wanted), playback(wanted, frames)
    run(job, **options)
    baked = playback(wanted, frames)
    select(obj := keyed(mode, CLIP_FRAMES, angles))
    run(job, **options)
    SHORTENINGS[edit](obj)
    run("update")
    assert poses_of(obj) == poses and worst(playback(obj, frames), baked) < 0.24
    run("restore")
    assert frames_of(obj) == poses and worst(playback(obj, frames), original) < 0.01


@pytest.mark.parametrize("factor", [0.62, 1.5])
def test_generated_keys_between_frames_go_along_with_a_scaling(factor):
    obj = keyed("XYZ", (1, 5, 21), [(-52, -67, 0), (-249, -46, 150), (-208, -62, 120)])
    run("bake")
    assert any(frame % 1 for frame in frames_of(obj))
    scale_time(obj, factor)
    poses = poses_of(obj)
    run("update")
    assert poses_of(obj) == poses and len(poses) == 3


OVER_THE_POLE = ((11, -52, -39), (58, -99, -80), (108, -86, -94), (100, -40, -60), (60, -20, -30))
SPINNING = ((10, 12, -172), (7, 8, -559), (7, -1, -814), (-3, -11, -1198), (-6, -19, -1583))
NEAR_THE_POLE = (*MILD[:3], (70, 100, -70), (70, 106, -50))


@pytest.mark.parametrize(
    ("edit", "angles", "keys"),
    [
        (_in_graph_editor(bpy.ops.graph.euler_filter), OVER_THE_POLE, "FITTED"),
        (_in_graph_editor(bpy.ops.graph.snap, type="NEAREST_FRAME"), NEAR_THE_POLE, "FITTED"),
        (_in_graph_editor(bpy.ops.transform.resize, value=(1.3, 1, 1)), ARM, "EVERY_FRAME"),
        (_in_graph_editor(bpy.ops.transform.translate, value=(3, 0, 0)), SPINNING, "FITTED"),
        (_in_graph_editor(bpy.ops.transform.resize, value=(1.3, 1, 1)), SPINNING, "FITTED"),
        (lambda obj: (retime(obj, lambda f: f + 3, 25), key_pose(obj, 20, (60, 20, 10))), ARM, "FITTED"),
        (lambda obj: (key_pose(obj, 45, (60, 20, 150)), retime(obj, lambda f: f + 3, 25)), ARM, "FITTED"),
        (lambda obj: (retime(obj, lambda f: f + 19, 13), scale_time(obj, 1.7)), OVER_THE_POLE, "FITTED"),
        (lambda obj: delete(obj, 13), HELD, "EVERY_FRAME"),
    ],
    ids=[
        "filter",
        "snap",
        "stretch",
        "moved spin",
        "stretched spin",
        "moved, keyed",
        "keyed, moved",
        "moved, scaled",
        "end of a hold",
    ],
)
def test_the_original_gets_no_more_than_the_edit(edit, angles, keys):
    edit(wanted := keyed("XYZ", CLIP_FRAMES, angles))
    poses, original = poses_of(wanted), playback(wanted, FRAMES)
    bpy.data.objects.remove(wanted)
    select(obj := keyed("XYZ", CLIP_FRAMES, angles))
    run("bake", keys=keys)
    state = file_state()
    edit(obj)
    assert file_state() != state
    run("update")
    run("restore")
    assert frames_of(obj) == poses and worst(playback(obj, FRAMES), original) < 0.01


def test_a_breakdown_half_way_between_two_keys_is_not_taken_for_their_mean():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake", keys="EVERY_FRAME")
    for frame in (5, 30, 31):
        delete(obj, frame)
    go_to(13.5)
    obj.keyframe_insert("rotation_euler", frame=13.5)
    shown = playback(obj, [13.5])
    run("update")
    assert poses_of(obj) == sorted([*CLIP_FRAMES, 13.5]) and worst(playback(obj, [13.5]), shown) < 0.002


@pytest.mark.parametrize("merge", ["MIX", "OVER_ALL"])
@pytest.mark.parametrize(("mode", "keys"), [("XYZ", "FITTED"), ("QUATERNION", "FITTED"), ("XYZ", "EVERY_FRAME")])
def test_another_bones_baked_keys_play_as_they_were_pasted_and_go_on_following(mode, keys, merge):
    rig = new_rig(("arm.L", "arm.R"), mode)
    for bone, angles in zip(rig.pose.bones, (ARM, MILD), strict=True):
        key(bone, CLIP_FRAMES, np.radians(angles) if mode == "XYZ" else values_of(euler(angles), mode))
    run("bake", keys=keys)
    left = playback(rig.pose.bones[0], range(1, 50))
    select_bones(rig, "arm.L", "arm.R")
    for bone in rig.pose.bones:
        select_keys(bone)
    go_to(1)
    with in_editor():
        bpy.ops.action.copy()
        bpy.ops.action.paste(flipped=True, merge=merge)
    assert len(run("update").notes) >= 2 and poses_of(bone) == list(CLIP_FRAMES)
    flipped = Rotation.from_quat(left.as_quat() * [1, -1, -1, 1])
    assert worst(playback(bone, range(1, 50)), flipped) < (0.24 if keys == "FITTED" else 0.6)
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


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_mirroring_reverses_the_eases_where_a_pose_recurs(mode):
    obj = keyed(mode, (1, 25, 49), [(0, 0, 0), (40, 30, -50), (0, 0, 0)])
    for fcurve in curves_of(obj):
        set_handles(fcurve.keyframe_points[1], (-16, 0), (2, 0))
    run("bake")
    before = playback(obj, FRAMES)
    mirror(obj, 1, 49)
    run("update")
    assert poses_of(obj) == [1, 25, 49] and worst(playback(obj, 50 - FRAMES), before) < 0.24


@pytest.mark.parametrize("mode", ["KEEP", "QUATERNION"])
def test_smoothing_all_the_keys_is_followed(mode):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake", mode=mode)
    _in_graph_editor(bpy.ops.graph.smooth)(obj)
    run("update")
    updated = playback(obj, FRAMES)
    run("bake")
    assert worst(playback(obj, FRAMES), updated) < 0.24
    run("restore")
    assert obj.rotation_mode == "XYZ"


def test_cycles_that_are_added_a_channel_at_a_time_unroll_nothing():
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    run("bake")
    for fcurve in curves_of(obj)[:2]:
        fcurve.modifiers.new("CYCLES")
        with pytest.raises(RuntimeError, match="cycle apart"):
            ops.update()
    curves_of(obj)[2].modifiers.new("CYCLES")
    run("update")
    assert frames_of(obj)[-1] == 49 and worst(playback(obj, FRAMES + 96), playback(obj, FRAMES)) < 0.01
    assert run("restore").changed


@pytest.mark.parametrize("interpolation", ["BEZIER", "LINEAR"])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_a_track_that_extrapolates_follows_an_edit(mode, interpolation):
    played, frames = [], subframes(1, 70)
    for jobs in (("bake",), ("bake", "update")):
        select(obj := keyed(mode, CLIP_FRAMES, MILD, interpolation))
        for fcurve in curves_of(obj):
            fcurve.extrapolation = "LINEAR"
            fcurve.update()
        for job in jobs[:-1]:
            run(job)
        key_pose(obj, 49, (10, 20, 30))
        run(jobs[-1])
        played.append(playback(obj, frames))
    assert worst(*played) < 0.24


def test_a_hold_that_is_pasted_in_another_mode_restores_as_a_hold():
    obj = keyed("XYZ", CLIP_FRAMES, [(0, 0, 0), (10, 5, 60), (15, 10, 120), (10, 20, 170), (0, 10, 200)])
    run("bake", mode="QUATERNION")
    for frame in (37, 49):
        paste(obj, 1, 1, frame)
    run("update")
    run("restore")
    assert obj.rotation_mode == "XYZ" and travel(obj, 37, 49) < 0.01


def test_the_cuts_of_an_open_cycle_that_was_keyed_out_are_no_faults():
    obj, angles = new_object(), np.radians([(-50, 89, -62), (-64, -30, -54), (34, -77, 79), (72, -99, 8)])
    for channel in range(3):
        key(obj, [frame + channel for frame in (1, 9, 17, 25)], angles[:, channel], index=channel)
    cycle(obj)
    run("bake")
    assert not any(finding.safe for finding in run("scan").findings)


def test_a_smooth_method_follows_the_turns_that_are_chosen_beside_it():
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    run("bake", method="SQUAD")
    go_to(20)
    run("set_turns", turns=1)
    before = playback(obj, FRAMES)
    run("bake", method="SQUAD")
    assert worst(playback(obj, FRAMES), before) < 0.24


def test_keys_on_every_frame_are_updated_beside_a_segment_that_plays_as_keyed():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake", keys="EVERY_FRAME")
    select_keys(obj, 1, 13)
    run("bake", method="EULER_BEZIER", selected_keys=True)
    retime(obj, lambda frame: frame + 0.5)
    run("update")
    assert frames_of(obj, "GENERATED") == list(range(14, 50))


def test_a_range_cuts_only_the_selected_segments_and_the_others_keep_their_turns():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    go_to(5)
    run("set_turns", turns=-1)
    before = playback(obj, FRAMES)
    select_keys(obj, 25, 49)
    run("bake", selected_keys=True, frame_start=3, frame_end=44)
    assert 44 in frames_of(obj, "BREAKDOWN") and 3 not in frames_of(obj, "BREAKDOWN")
    retime(obj, lambda frame: frame + 0.5)
    run("update")
    assert worst(playback(obj, FRAMES + 0.5)[FRAMES < 13], before[FRAMES < 13]) < 0.24


def test_a_long_track_with_a_long_hold_can_be_shortened():
    obj = keyed("XYZ", (1, 301, 3301, 3601), (ARM[0], ARM[2], ARM[2], ARM[4]))
    run("bake", keys="EVERY_FRAME")
    scale_time(obj, 0.31)
    run("update")
    assert poses_of(obj) == [1, 94, 1024, 1117]


def test_a_pose_pasted_on_a_generated_key_beside_a_new_hold_stays():
    angles = [(-29, -24, 38), (-49, 12, 27), (-37, -53, -27), (19, 7, -42), (-8, 20, -9)]
    obj = keyed("XYZ", CLIP_FRAMES, angles)
    run("bake")
    frame = next(frame for frame in frames_of(obj, "GENERATED") if 25 < frame < 37)
    for pasted in (25, frame):
        key_pose(obj, pasted, angles[1])
    run("update")
    assert frame in poses_of(obj) and worst(playback(obj, [frame]), euler([angles[1]])) < 0.01


def test_keys_pasted_flipped_after_the_end_leave_the_original_its_own():
    rig = new_rig(("a.L", "a.R"), "XYZ")
    bones = [key(bone, CLIP_FRAMES, np.radians(own)) for bone, own in zip(rig.pose.bones, (MILD, ARM), strict=True)]
    select_bones(rig, "a.L", "a.R")
    before = playback(bones[0], frames := subframes(1, 25))
    run("bake")
    go_to(61)
    with in_editor():
        assert bpy.ops.action.copy() == bpy.ops.action.paste(flipped=True) == {"FINISHED"}
    assert not any("none of its keys" in note.text for note in run("restore").notes)
    assert worst(playback(bones[0], frames), before) < 0.01


def test_an_update_keeps_a_record_under_its_bones_new_name():
    select_bones(rig := new_rig(), "Bone")
    bone = key(rig.pose.bones[0], CLIP_FRAMES, values_of(euler(MILD), "QUATERNION"))
    run("bake")
    bone.name = "Renamed"
    run("update")
    for frame in CLIP_FRAMES[1:]:
        key_pose(bone, frame, (frame, 10, 20))
    assert run("restore").changed and all(point.handle_left_type == "AUTO_CLAMPED" for point in keys_of(bone))


def test_the_keys_of_another_mode_are_named_and_keep_their_record():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    before = playback(obj, FRAMES)
    run("bake")
    obj.rotation_mode = "QUATERNION"
    with pytest.raises(RuntimeError, match="they are of another mode"):
        ops.restore()
    key(obj, (1, 49), values_of(euler(MILD[:2]), "QUATERNION"))
    run("bake")
    obj.rotation_mode = "XYZ"
    run("restore")
    assert worst(playback(obj, FRAMES), before) < 1e-4


def test_a_channel_that_slides_there_and_back_leaves_no_poses_behind():
    obj = keyed("XYZ", CLIP_FRAMES, MILD)
    before = playback(obj, FRAMES)
    run("bake")
    for by in (2, -2):
        _slide(obj, by)
        run("update")
    run("restore")
    assert frames_of(obj) == list(CLIP_FRAMES) and worst(playback(obj, FRAMES), before) < 0.01


@pytest.mark.parametrize("moved", [13, 25])
@pytest.mark.parametrize("rise", [25, None])
def test_a_dragged_or_flattened_handle_survives_a_later_move_of_a_key(rise, moved):
    played = []
    for is_updated_between in (True, False):
        select(obj := keyed("XYZ", CLIP_FRAMES, [(0, 0, 0), (20, 15, 9), (45, 40, 30), (60, 50, 20), (0, 0, 0)]))
        run("bake")
        [point] = [own for own in curves_of(obj)[1].keyframe_points if own.co.x == 13]
        point.handle_right.y = point.handle_right.y + np.radians(rise) if rise else point.co.y
        if is_updated_between:
            run("update")
        next(own for own in curves_of(obj)[1].keyframe_points if own.co.x == moved).co_ui.y += 0.02
        run("restore")
        played.append(playback(obj, FRAMES))
    assert worst(*played) < 0.1


@pytest.mark.parametrize("spin", [0, 360])
@pytest.mark.parametrize(("job", "options"), [("bake", {}), ("bake", {"mode": "ZYX"}), ("convert", {})])
def test_a_cycle_with_overlap_goes_on_cycling(job, options, spin):
    obj = cycle(keyed("XYZ", (1, 13, 25), [(-20, -10, -30), (25, 20, 30 + spin / 2), (-20, -10, spin - 30)]))
    curves_of(obj)[2].modifiers[0].mode_before = curves_of(obj)[2].modifiers[0].mode_after = "REPEAT_OFFSET"
    _slide(obj, 2)
    before = playback(obj, frames := subframes(-100, 900))
    report = run(job, **options)
    assert spin or worst(playback(obj, frames + 24), playback(obj, frames)) < 0.05
    assert (spin and options) or worst(playback(obj, frames), before) <= report.edits[0].change + 1
    if job == "bake" and not options:
        run("restore")
        assert worst(playback(obj, frames), before) < 0.05


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="actions have no slots")
@pytest.mark.parametrize("is_separated", [False, True])
def test_records_follow_slots_into_another_action(is_separated, tmp_path):
    objects = [keyed("XYZ", CLIP_FRAMES, angles) for angles in (ARM, MILD, ARM)]
    before = {obj.name: playback(obj, FRAMES) for obj in objects}
    select(*objects)
    run("bake")
    for obj in (objects[1], unbaked := keyed("XYZ", CLIP_FRAMES, MILD)):
        rescale(obj, 2, 0.7, 0.2)
    before[objects[1].name] = playback(unbaked, FRAMES)
    select(*objects)
    assert bpy.ops.anim.merge_animation() == {"FINISHED"}
    assert len({obj.animation_data.action for obj in objects}) == 1
    if is_separated:
        assert bpy.ops.anim.separate_slots() == {"FINISHED"}
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "shot.blend")))
    bpy.ops.wm.open_mainfile(filepath=path)
    assert len(run("restore").edits) == 3
    for name, played in before.items():
        assert worst(playback(bpy.data.objects[name], FRAMES), played) < 1e-3
