"""The stored original: baking again, restoring, updating, and the choices made per segment."""

from contextlib import nullcontext
from functools import partial

import bpy
import numpy as np
import pytest
from animating import (
    delete,
    in_editor,
    interpolate,
    key_pose,
    move,
    paste,
    poses_of,
    retime,
    select_keys,
    set_handles,
)
from judging import action_state, curve_state, file_state, go_to, ops, playback, quarters, run, subframes, travel, worst
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    MODES,
    SLOTTED,
    about_z,
    assign,
    curves_of,
    cycle,
    euler,
    frames_of,
    key,
    keyed,
    keys_of,
    new_object,
    new_rig,
    push_down,
    select,
    select_bones,
)
from scipy.spatial.transform import Slerp

FRAMES = subframes(-5, 110, 300)


def curves_state(owner):
    return [curve_state(fcurve)[1:] for fcurve in curves_of(owner)]


def tuned(mode="XYZ"):
    """With all that a key can hold."""
    obj = keyed(mode, CLIP_FRAMES, ARM)
    first, second = curves_of(obj)[:2]
    set_handles(first.keyframe_points[1], (-2, -0.1), (6, 0.4))
    second.keyframe_points[2].interpolation, second.keyframe_points[2].easing = "QUAD", "EASE_IN_OUT"
    second.keyframe_points[3].type = "EXTREME"
    second.keyframe_points.remove(second.keyframe_points[1])
    for fcurve in curves_of(obj):
        fcurve.update()
    return obj


def reopened(tmp_path, name="Thing"):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    return bpy.data.objects[name]


@pytest.mark.parametrize(
    "options",
    [{}, {"keys": "EVERY_FRAME"}, {"mode": "YZX"}, {"frame_start": 8, "frame_end": 30}, {"easing": "BOUNCE"}],
    ids=str,
)
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION", "AXIS_ANGLE"])
def test_restore_brings_the_curves_back_exactly_after_reopening(mode, options, tmp_path):
    before = curves_state(tuned(mode))
    run("bake", **options)
    run("bake", method="SQUAD")
    obj = reopened(tmp_path)
    assert curves_state(obj) != before
    run("restore")
    assert (obj.rotation_mode, curves_state(obj)) == (mode, before)
    assert "rotation_lab" not in obj.animation_data.action
    with pytest.raises(RuntimeError, match="no stored original"):
        ops.restore()


@pytest.mark.parametrize("mode", ["KEEP", "QUATERNION"])
def test_restore_removes_the_channels_that_the_bake_added(mode):
    obj = key(key(new_object(), (1, 21), (0, 1.5), index=0), (1, 21), (0, 2), index=2)
    obj.rotation_euler.y = 0.4
    state, before = curves_state(obj), playback(obj, FRAMES)
    run("bake", mode=mode)
    go_to(11)
    run("restore")
    assert curves_state(obj) == state
    assert worst(playback(obj, FRAMES), before) < 1e-4


def test_restore_takes_the_other_actions_back_too():
    obj = tuned("QUATERNION")
    strip, pushed = push_down(obj), action_state(bpy.data.actions[0])
    key_pose(obj, 1, MILD[1]), key_pose(obj, 20, ARM[3])
    run("bake", mode="XYZ")
    run("restore")
    assert action_state(strip.action) == pushed


@pytest.mark.parametrize("first", [{}, {"keys": "EVERY_FRAME"}, {"timing": "EVEN", "method": "SPLINE"}], ids=str)
@pytest.mark.parametrize("method", ["EULER_BEZIER", "BEZIER", "NLERP"])
def test_another_method_starts_from_the_original(method, first):
    twin = tuned()
    original = playback(twin, FRAMES)
    run("bake", method=method)
    select(obj := tuned())
    run("bake", **first)
    run("bake", method=method)
    assert worst(playback(obj, FRAMES), playback(twin, FRAMES)) < 0.002
    assert (worst(playback(obj, FRAMES), original) < 1e-4) == (method == "EULER_BEZIER")


EDITS = {
    "move a key": lambda obj: move(obj, 25, 6),
    "move a key past another": lambda obj: move(obj, 13, 17),
    "move the last key inwards": lambda obj: move(obj, 49, -8),
    "move the later keys": lambda obj: retime(obj, lambda frame: frame + 12, first=25),
    "scale all": lambda obj: retime(obj, lambda frame: 1 + 2 * (frame - 1)),
    "scale all, then move one": lambda obj: (retime(obj, lambda frame: 1 + 2 * (frame - 1)), move(obj, 49, 5)),
    "change a pose": lambda obj: key_pose(obj, 25, (70, 50, 80)),
    "move and change a pose": lambda obj: (move(obj, 25, 3), key_pose(obj, 28, (70, 50, 80))),
    "key over a Generated key": lambda obj: key_pose(obj, 31, (100, 40, 110)),
    "add a pose at the end": lambda obj: key_pose(obj, 70, (0, -20, 150)),
    "add a pose at the start": lambda obj: key_pose(obj, -4, (10, -20, 15)),
    "delete a pose": lambda obj: delete(obj, 25),
    "delete the last pose": lambda obj: delete(obj, 49),
    "step a key": lambda obj: interpolate(obj, 13, "CONSTANT"),
    "ease a key": lambda obj: interpolate(obj, 25, "BOUNCE"),
    "paste two segments": lambda obj: paste(obj, 13, 37, 70),
    "make it cycle": lambda obj: [fcurve.update() for fcurve in curves_of(cycle(obj))],
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(
    ("mode", "options"),
    [("XYZ", {}), ("QUATERNION", {}), ("XYZ", {"keys": "EVERY_FRAME"}), ("QUATERNION", {"method": "SQUAD"})],
    ids=str,
)
def test_an_edit_after_a_bake_is_the_same_edit_before_it(mode, options, edit):
    """Whichever comes first, the same curves are restored and the same motion plays."""
    select(twin := keyed(mode, CLIP_FRAMES, ARM, name="Twin"))
    EDITS[edit](twin)
    edited, poses = playback(twin, FRAMES), poses_of(twin)
    run("bake", **options)
    baked = playback(twin, FRAMES)
    bpy.data.objects.remove(twin)
    select(obj := keyed(mode, CLIP_FRAMES, ARM))
    run("bake", **options)
    EDITS[edit](obj)
    run("update")
    assert poses_of(obj) == poses
    assert worst(playback(obj, FRAMES), baked) <= 0.2
    assert run("update").headline == "Already up to date"
    run("restore")
    assert frames_of(obj) == poses
    assert worst(playback(obj, FRAMES), edited) < 0.01


@pytest.mark.parametrize("job", ["bake", "update", "restore", "convert"])
def test_a_pose_keyed_over_a_generated_key_is_a_pose(job):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    frame = frames_of(obj, "GENERATED")[1]
    key_pose(obj, frame, (20, 5, 60))
    run(job)
    run("bake", method="SQUAD")
    assert frame in poses_of(obj)
    assert worst(playback(obj, [frame]), euler((20, 5, 60))) < 0.002


def test_a_generated_key_that_is_moved_or_reshaped_is_the_animators():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake", tolerance=np.radians(0.02))
    moved, *_, reshaped = frames_of(obj, "GENERATED")
    pose = playback(obj, [moved])
    move(obj, moved, 0.5)
    next(point for point in keys_of(obj) if point.co[0] == reshaped).handle_right[1] += 0.1
    run("update")
    assert poses_of(obj) == sorted([*CLIP_FRAMES, moved + 0.5, reshaped])
    assert worst(playback(obj, [moved + 0.5]), pose) < 0.002


def test_deleted_generated_keys_come_back():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    before = playback(obj, FRAMES)
    for frame in frames_of(obj, "GENERATED"):
        delete(obj, frame)
    run("update")
    assert worst(playback(obj, FRAMES), before) < 0.002


@pytest.mark.parametrize("keys", ["FITTED", "EVERY_FRAME"])
def test_scaling_that_snaps_to_frames_makes_no_new_poses(keys):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake", keys=keys)
    retime(obj, lambda frame: round(1.37 * frame))
    run("update")
    assert poses_of(obj) == [round(1.37 * frame) for frame in CLIP_FRAMES]


def test_shifting_a_whole_channel_makes_no_new_poses():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    for point in curves_of(obj)[2].keyframe_points:
        point.co_ui[1] += 0.3
    poses = playback(obj, CLIP_FRAMES)
    run("update")
    assert poses_of(obj) == list(CLIP_FRAMES)
    assert worst(playback(obj, CLIP_FRAMES), poses) < 0.002


def test_a_tuned_ease_travels_with_its_segment():
    obj, shares = keyed("XYZ", (1, 21), ARM[1:3]), np.linspace(0, 1, 41)
    for fcurve in curves_of(obj):
        set_handles(fcurve.keyframe_points[0], (-3, 0), (17, 0))
        set_handles(fcurve.keyframe_points[1], (-2, 5), (3, 0))
    run("bake")
    before = playback(obj, 1 + 20 * shares)
    move(obj, 21, 30)
    paste(obj, 1, 51, 101)
    run("update")
    assert poses_of(obj) == [1, 51, 101, 151]
    for start in (1, 101):
        assert worst(playback(obj, start + 50 * shares), before) <= 0.2


@pytest.mark.parametrize("mode", ["KEEP", "QUATERNION"])
def test_flattening_the_handles_of_a_baked_key_eases_it(mode):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake", mode=mode)
    assert travel(obj, 24.75, 25.25) > 2
    for point in [point for point in keys_of(obj) if point.co[0] == 25]:
        point.handle_left[1] = point.handle_right[1] = point.co[1]
    run("update")
    assert travel(obj, 24.75, 25.25) < 0.3
    assert poses_of(obj) == list(CLIP_FRAMES)


def test_only_the_changed_segments_are_refitted():
    frames = np.arange(1, 400, 10)
    obj = keyed("XYZ", frames.tolist(), np.tile(ARM[:4], (10, 1)), "LINEAR")
    run("bake")

    def keys_outside():
        places = [(*point.co, *point.handle_right) for point in keys_of(obj)]
        return [place for place in places if not 191 <= place[0] < 211]

    before = keys_outside()
    key_pose(obj, 201, (20, -10, 5))
    run("update")
    assert keys_outside() == before
    expected = Slerp([191, 201, 211], euler([ARM[3], (20, -10, 5), ARM[1]]))(quarters(191, 211))
    assert worst(playback(obj, quarters(191, 211)), expected) <= 0.1


@pytest.mark.parametrize(("source", "mode"), [("QUATERNION", "XYZ"), ("XYZ", "QUATERNION"), ("XYZ", "ZXY")])
def test_update_refits_a_converted_track_between_its_poses(source, mode):
    obj = keyed(source, CLIP_FRAMES, ARM)
    run("convert", mode=mode)
    assert frames_of(obj, "GENERATED")
    go_to(25)
    run("rotate_about_axis", angle=np.radians(25), axis=(1, 0, 0))
    obj.keyframe_insert(curves_of(obj)[0].data_path)
    pose = playback(obj, [25])
    run("update")
    twin = keyed(source, CLIP_FRAMES, [*ARM[:2], pose.as_euler("xyz", degrees=True)[0], *ARM[3:]])
    assert obj.rotation_mode == mode
    assert worst(playback(obj, FRAMES), playback(twin, FRAMES)) <= 0.1


def test_converting_back_gives_the_very_curves_and_a_conversion_is_not_restored():
    obj = keyed("QUATERNION", CLIP_FRAMES, ARM)
    original = curves_state(obj)
    run("convert", mode="XYZ")
    converted = curves_state(obj)
    run("bake")
    run("restore")
    assert curves_state(obj) == converted
    run("convert", mode="QUATERNION")
    assert curves_state(obj) == original


def _rename_bone(rig, _):
    rig.data.bones["Arm"].name = 'Other "arm"'
    return rig, 'Other "arm"'


def _swap_names(rig, _):
    for old, new in (("Arm", "Spare"), ("Leg", "Arm"), ("Spare", "Leg")):
        rig.data.bones[old].name = new
    return rig, "Leg"


def _rename_all(rig, _):
    rig.name = rig.animation_data.action.name = "Renamed"
    if SLOTTED:
        rig.animation_data.action_slot.name_display = "Renamed"
    return rig, "Arm"


def _duplicate(rig, _):
    bpy.ops.object.duplicate()
    assert bpy.context.object.animation_data.action != rig.animation_data.action
    return bpy.context.object, "Arm"


def _duplicate_slot(rig, _):
    if not SLOTTED:
        pytest.skip("this Blender has no slots")
    rig.animation_data.action_slot = rig.animation_data.action_slot.duplicate()
    return rig, "Arm"


def _append(rig, tmp_path):
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {rig})
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.append(directory=str(tmp_path / "library.blend" / "Object"), filename="Rig")
    return bpy.data.objects["Rig"], "Arm"


def _push_down(rig, _):
    push_down(rig)
    return rig, "Arm"


@pytest.mark.parametrize(
    "event", [_rename_bone, _swap_names, _rename_all, _duplicate, _duplicate_slot, _append, _push_down]
)
def test_the_record_survives(event, tmp_path):
    rig = new_rig(("Arm", "Leg"), "XYZ")
    for bone, angles in zip(rig.pose.bones, (ARM, MILD), strict=True):
        key(bone, CLIP_FRAMES, np.radians(angles))
    before = playback(rig.pose.bones["Arm"], quarters(1, 49))
    run("bake")
    rig, name = event(rig, tmp_path)
    select(rig)
    assert len(run("restore").edits) == 2
    assert worst(playback(rig.pose.bones[name], quarters(1, 49)), before) < 1e-4


def test_an_object_that_shares_the_action_keeps_its_bake():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    before = playback(obj, FRAMES)
    assign(other := new_object(name="Other"), obj.animation_data.action)
    select(other)
    run("restore")
    assert worst(playback(obj, FRAMES), before) == 0 < worst(playback(other, FRAMES), before)
    select(obj)
    run("restore")
    assert curves_state(obj) == curves_state(other)


@pytest.mark.parametrize(("data", "message"), [(b"\5\0\0\0{oops", "damaged"), (b'\r\0\0\0{"format":99}', "a later")])
def test_a_record_that_cannot_be_read_is_named(data, message):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    obj.animation_data.action["rotation_lab"]["0"] = {"slot": 0, "bone": "", "data": data}
    before = file_state()
    with pytest.raises(RuntimeError, match=f'"Thing".*{message}'):
        ops.bake()
    assert file_state() == before


def test_reduce_says_that_it_ends_the_record():
    keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake", keys="EVERY_FRAME")
    assert "cannot be restored" in run("reduce").notes[0].text
    with pytest.raises(RuntimeError, match="no stored original"):
        ops.update()


@pytest.mark.parametrize("editor", ["DOPESHEET", "FCURVES", "TIMELINE"])
def test_an_editor_bakes_its_selected_keys_and_each_segment_keeps_its_method(editor):
    obj, frames = keyed("XYZ", CLIP_FRAMES, ARM, "LINEAR"), subframes(1, 49)
    before = playback(obj, frames)
    for span, method in (((13, 25), "SLERP"), ((37, 49), "NLERP")):
        select_keys(obj, *span)
        with in_editor(editor):
            assert "selected keys" in run("bake", method=method).headline
    retime(obj, lambda frame: 2 * frame)
    run("update")
    played, arcs = playback(obj, 2 * frames), Slerp(CLIP_FRAMES, euler(ARM))(frames)
    slerped, nlerped = (frames > 13) & (frames < 25), frames > 37
    assert worst(played[~slerped & ~nlerped], before[~slerped & ~nlerped]) < 0.002
    assert worst(played[slerped], arcs[slerped]) <= 0.1 < 1 < worst(played[nlerped], arcs[nlerped]) < 8
    select_keys(obj, frames=())
    with in_editor(editor), pytest.raises(RuntimeError, match="No rotation key is selected"):
        ops.bake()


@pytest.mark.parametrize("editor", ["DOPESHEET", "FCURVES"])
@pytest.mark.parametrize(
    ("filters", "baked"),
    [
        ({}, {"", "Head", "Arm"}),
        ({"filter_text": "head"}, {"Head"}),
        ({"filter_text": "head", "use_filter_invert": True}, {"", "Arm"}),
        ({"show_only_selected": False}, {"", "Head", "Arm", "Leg"}),
        ({"show_only_errors": True}, set()),
        ({"show_transforms": False}, set()),
    ],
)
def test_an_editor_bakes_the_curves_that_it_shows(editor, filters, baked, request):
    rig = new_rig(("Head", "Arm", "Leg"), "XYZ")
    push_down(key(rig, CLIP_FRAMES, np.radians(MILD)))
    for owner in (rig, *rig.pose.bones):
        key(owner, CLIP_FRAMES, np.radians(ARM))
    rig.animation_data.nla_tracks[0].mute = True
    select_bones(rig, "Head", "Arm")
    bpy.ops.object.mode_set(mode="OBJECT")
    with in_editor(editor):
        sheet = bpy.context.space_data.dopesheet
        for name, value in ({"show_only_selected": True} | filters).items():
            request.addfinalizer(partial(setattr, sheet, name, getattr(sheet, name)))  # an editor outlasts its file
            setattr(sheet, name, value)
        with nullcontext() if baked else pytest.raises(RuntimeError, match="shows no rotation keys"):
            places = [edit.place for edit in run("bake", actions="ALL").edits]
            assert {(place.bone, place.action) for place in places} == {(bone, "RigAction.001") for bone in baked}


@pytest.mark.parametrize("options", [{}, {"mode": "QUATERNION"}, {"method": "SQUAD"}, {"keys": "EVERY_FRAME"}])
def test_an_editor_restores_the_segments_between_its_selected_keys(options):
    obj, frames = keyed("XYZ", CLIP_FRAMES, ARM), subframes(1, 49)
    before, curves = playback(obj, frames), action_state(obj.animation_data.action)
    run("bake", **options)
    go_to(15)
    run("set_turns", turns=1)
    baked, inside = playback(obj, frames), (frames > 13) & (frames < 25)
    select_keys(obj, 13, 25)
    with in_editor():
        assert "selected keys" in run("restore").headline
        with pytest.raises(RuntimeError, match="No segment between the selected keys is baked"):
            ops.restore()
    played = playback(obj, frames)
    assert worst(played[inside], before[inside]) <= 0.1 and worst(played[frames > 37], baked[frames > 37]) <= 0.2
    assert worst(played[~inside], before[~inside]) > 5 and not run("update").changed
    select_keys(obj)
    with in_editor():
        run("restore")
    assert obj.rotation_mode == "XYZ" and action_state(obj.animation_data.action) == curves


def test_an_editor_updates_and_restores_what_it_shows_with_nothing_selected_in_the_viewport(request):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    key_pose(obj, 13, (10, 20, 30))
    obj.select_set(False)
    with in_editor():
        sheet = bpy.context.space_data.dopesheet
        request.addfinalizer(partial(setattr, sheet, "show_only_selected", sheet.show_only_selected))
        sheet.show_only_selected = False
        assert run("update").changed and run("restore", selected_keys=False).changed
    assert list(frames_of(obj)) == list(CLIP_FRAMES)


@pytest.mark.parametrize("job", ["update", "restore", "bake"])
def test_the_range_of_an_action_follows_its_last_pose(job):
    obj = keyed("XYZ", (1, 21, 41), [(90, 80, 0), (-60, -10, -150), (40, 70, 60)])
    run("bake")
    for fcurve in curves_of(obj):
        fcurve.keyframe_points.remove(fcurve.keyframe_points[-1])
    assert obj.animation_data.action.frame_range[1] > 21
    run(job)
    assert obj.animation_data.action.frame_range[:] == (1, 21)


def test_baking_a_range_leaves_other_edits_for_update():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    key_pose(obj, 49, (60, -10, 170))
    before = playback(obj, subframes(20, 49))
    run("bake", method="NLERP", frame_start=5, frame_end=20)
    assert worst(playback(obj, subframes(20, 49)), before) < 0.002
    run("update")
    assert travel(obj, 37, 49) == pytest.approx(worst(euler(ARM[3]), euler((60, -10, 170))), abs=0.3)


@pytest.mark.parametrize("turns", [0, -1, 2, -3])
@pytest.mark.parametrize("mode", MODES)
def test_set_turns_in_any_mode_survives_later_bakes(mode, turns):
    obj, others = keyed(mode, CLIP_FRAMES, MILD), np.append(subframes(1, 13, 40), subframes(25, 49, 40))
    before, ends = playback(obj, others), playback(obj, [13, 25])
    expected = abs(worst(ends[0], ends[1]) + 360 * turns)
    go_to(17)
    run("set_turns", turns=turns)
    assert travel(obj, 13, 25) == pytest.approx(expected, abs=1)
    assert worst(playback(obj, others), before) < 0.002
    for options in ({"path": "SHORTEST"}, {"method": "EULER_CUBIC", "mode": "YXZ"}):
        run("bake", **options)
        assert travel(obj, 13, 25) == pytest.approx(expected, abs=1)
        assert worst(playback(obj, [13, 25]), ends) < 0.002


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_chosen_turns_follow_edits(mode):
    obj = keyed(mode, (1, 41, 61), about_z(0, 90, 120))
    select_keys(obj, 1, 41)
    with in_editor():
        run("set_turns", turns=2)
    move(obj, 41, 9)
    run("update")
    assert travel(obj, 1, 61) == pytest.approx(840, abs=1)
    go_to(20)
    run("rotate_about_axis", angle=np.radians(10))
    obj.keyframe_insert(curves_of(obj)[0].data_path)
    run("update")
    assert travel(obj, 1, 61) == pytest.approx(840, abs=1)
    delete(obj, 20)
    run("update")
    assert travel(obj, 1, 61) == pytest.approx(840, abs=1)


def test_set_turns_takes_the_short_way_of_a_spin_and_says_what_it_cannot_do():
    obj = keyed("XYZ", (1, 21, 31), about_z(0, 400, 400))
    go_to(5)
    run("set_turns")
    assert travel(obj, 1, 31) == pytest.approx(40, abs=0.2)
    go_to(25)
    run("set_turns", turns=1)
    assert travel(obj, 21, 31) == pytest.approx(360, abs=0.5)
    go_to(50)
    with pytest.raises(RuntimeError, match="outside its keys"):
        ops.set_turns()
    select(keyed("XYZ", (1, 61), about_z(0, 0)))
    with pytest.raises(RuntimeError, match="no axis"):
        ops.set_turns(turns=1)
