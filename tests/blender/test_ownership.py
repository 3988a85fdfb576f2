"""Which actions a mode change reaches, what it leaves alone, and that it is all or nothing."""

import sys
from inspect import CO_GENERATOR

import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon import options
from bl_ext.user_default.rotation_lab.addon.blender.targets import targets_of
from bl_ext.user_default.rotation_lab.addon.edits import committing, planning
from bl_ext.user_default.rotation_lab.addon.edits.file import File
from bl_ext.user_default.rotation_lab.addon.jobs import bake, convert, flatten, reduce, repair
from judging import check_way_out, file_state, go_to, ops, play_alone, playback, quarters, run, whole_playback, worst
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    SLOTTED,
    add_driver,
    assign,
    container,
    curves_of,
    euler,
    key,
    keyed,
    new_object,
    new_rig,
    push_down,
    select,
    select_bones,
    set_aside,
    values_of,
)

FRAMES = quarters(1, 49)


def animate(owner, poses):
    return key(owner, CLIP_FRAMES, values_of(euler(poses), owner.rotation_mode))


def test_assigned_stashed_and_loose_actions_are_all_converted():
    rig = new_rig(("Arm", "Leg"))
    arm, leg = rig.pose.bones
    animate(arm, ARM)
    for stale in ("Gone", "Lost"):
        container(rig).fcurves.new(f'pose.bones["{stale}"].rotation_quaternion').keyframe_points.insert(1, 1)
    key(leg, (1, 49), (0.1, 0.9), index=2)
    loose = set_aside(rig)
    animate(leg, MILD)
    stashed = push_down(rig).action
    rig.animation_data.nla_tracks[0].mute = True
    animate(arm, MILD)
    leg.rotation_quaternion = (0.5, 0.5, -0.5, 0.5)
    actions = (loose, stashed, rig.animation_data.action)
    before = [play_alone(rig, action, FRAMES) for action in actions]
    run("convert", mode="XZY")
    assert len(bpy.data.actions) == 3
    for action, expected in zip(actions, before, strict=True):
        assert worst(play_alone(rig, action, FRAMES), expected) <= 0.1


@pytest.mark.parametrize("job", ["convert", "bake", "reduce"])
def test_a_shared_action_is_copied_first(job):
    first, second = (new_rig(name=name) for name in ("First", "Second"))
    key(first.pose.bones[0], range(1, 50), values_of(euler(np.linspace(ARM[1], ARM[2], 49)), "QUATERNION"))
    assign(second, first.animation_data.action)
    push_down(second, start=5, scale=1.5)
    push_down(first, start=3, action_frame_end=30)
    before, untouched = whole_playback(first, range(1, 60, 2)), whole_playback(second, FRAMES)
    select(first)
    run(job, **({} if job == "reduce" else {"mode": "XYZ"}))
    assert worst(whole_playback(second, FRAMES), untouched) == pytest.approx(0, abs=1e-9)
    assert worst(whole_playback(first, range(1, 60, 2)), before) <= 0.5
    assert len(bpy.data.actions) == 2


def test_selected_objects_share_an_action_only_while_they_agree():
    first, same, other = keyed("XYZ", CLIP_FRAMES, ARM), new_object("XYZ"), new_object("ZYX")
    for obj in (same, other):
        assign(obj, first.animation_data.action)
    before = {obj: playback(obj, FRAMES) for obj in (first, same, other)}
    run("convert", mode="QUATERNION")
    assert first.animation_data.action == same.animation_data.action != other.animation_data.action
    assert max(worst(playback(obj, FRAMES), expected) for obj, expected in before.items()) <= 0.1


def test_a_second_rig_with_the_same_bone_names_is_untouched():
    first, second = (new_rig(name=name) for name in ("First", "Second"))
    animate(second.pose.bones[0], MILD)
    loose = set_aside(second)
    for rig in (first, second):
        animate(rig.pose.bones[0], ARM)
    before = whole_playback(second, FRAMES), play_alone(second, loose, FRAMES)
    select(first)
    report = run("convert", mode="XYZ")
    assert worst(whole_playback(second, FRAMES), before[0]) < 1e-9
    assert worst(play_alone(second, loose, FRAMES), before[1]) < 1e-9
    assert worst(play_alone(first, bpy.data.actions[report.notes[0].place.action], FRAMES), before[1]) <= 0.1


@pytest.mark.skipif(not SLOTTED, reason="this Blender has no action slots")
def test_only_the_targets_slot_changes():
    other, obj = keyed("XYZ", CLIP_FRAMES, MILD), new_object(name="Second")
    action = other.animation_data.action
    assign(obj, action, action.slots.new("OBJECT", "Second"))
    animate(obj, ARM)
    before = playback(other, FRAMES), playback(obj, FRAMES)
    select(obj)
    run("convert", mode="QUATERNION")
    assert worst(playback(other, FRAMES), before[0]) < 1e-9
    assert worst(playback(obj, FRAMES), before[1]) <= 0.1


def test_bones_named_by_number_are_found():
    rig = new_rig(("Arm", "Leg"))
    for fcurve in curves_of(animate(rig.pose.bones[1], ARM)):
        fcurve.data_path = "pose.bones[1].rotation_quaternion"
    before = whole_playback(rig, FRAMES)
    run("convert", mode="XYZ")
    assert worst(whole_playback(rig, FRAMES), before) <= 0.1


def test_a_muted_group_is_read_as_this_blender_plays_it():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    curves_of(obj)[0].group.mute = True
    before = playback(obj, FRAMES)
    run("convert", mode="QUATERNION")
    assert worst(playback(obj, FRAMES), before) <= 0.1


def two_layers(**upper):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    push_down(obj)
    push_down(animate(obj, MILD), start=20, **upper)
    return obj


@pytest.mark.parametrize("tweak", [False, True])
def test_layers_that_replace_each_other_are_converted(tweak):
    obj = two_layers(extrapolation="NOTHING")
    before, animation = playback(obj, quarters(1, 80)), obj.animation_data
    if tweak:
        animation.nla_tracks.active = animation.nla_tracks[1]
        animation.use_tweak_mode = True
    run("convert", mode="QUATERNION")
    animation.use_tweak_mode = False
    assert worst(playback(obj, quarters(1, 80)), before) <= 0.1


def _showing_through():
    obj = two_layers()
    assign(obj, obj.animation_data.nla_tracks[1].strips[0].action)
    container(obj).fcurves.remove(curves_of(obj)[0])
    obj.animation_data.action = None
    return obj


def _driven():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    add_driver(obj, "rotation_euler", 0, new_object(name="Lever"), data_path="location[0]")
    return obj


def _read(**variable):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    add_driver(bpy.data.materials.new("Paint"), "roughness", -1, obj, **variable)
    return obj


def _keyed_mode():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    for frame, obj.rotation_mode in ((1, "ZXY"), (9, "XYZ")):
        obj.keyframe_insert("rotation_mode", frame=frame)
    go_to(10)
    return obj


def _action_constraint():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    obj.constraints.new("ACTION").action = set_aside(obj)
    return obj


@pytest.mark.parametrize(
    ("build", "why"),
    [
        (lambda: two_layers(blend_type="COMBINE"), "blends with Combine"),
        (lambda: two_layers(blend_type="ADD"), "blends with Add"),
        (lambda: two_layers(blend_in=5), "partial influence"),
        (_showing_through, "show through"),
        (_driven, "a driver sets its rotation"),
        (lambda: _read(data_path="rotation_euler[1]"), 'driver on "Paint" reads'),
        (lambda: _read(data_path="rotation_euler.y"), 'driver on "Paint" reads'),
        (lambda: _read(transform_type="ROT_Z", transform_space="LOCAL_SPACE"), "whole turns"),
        (_keyed_mode, "keys another rotation mode"),
        (_action_constraint, "Action constraint"),
    ],
)
def test_what_depends_on_the_mode_is_left_alone_and_named(build, why):
    obj, free = build(), keyed("XYZ", CLIP_FRAMES, MILD, name="Free")
    before = playback(obj, FRAMES)
    [skipped] = run("convert", mode="QUATERNION").skipped
    assert skipped.place.object == obj.name and why in skipped.text
    assert (obj.rotation_mode, free.rotation_mode) == ("XYZ", "QUATERNION")
    assert worst(playback(obj, FRAMES), before) < 1e-9
    assert skipped.can_flatten == ("Paint" not in bpy.data.materials)
    if skipped.can_flatten:
        check_way_out(obj)


def _limit(obj, _):
    limit = obj.constraints.new("LIMIT_ROTATION")
    limit.use_limit_x, limit.min_x, limit.max_x = True, -0.1, 0.1
    return obj


def _copy(obj, other):
    copy = obj.constraints.new("COPY_ROTATION")
    copy.target, copy.use_y = other, False
    return obj


def _follower(obj, other):
    add_driver(other, "rotation_euler", 0, obj, transform_type="ROT_X", transform_space="LOCAL_SPACE")
    return other


@pytest.mark.parametrize("depend", [_limit, _copy, _follower])
@pytest.mark.parametrize(("source", "mode"), [("ZXY", "QUATERNION"), ("XYZ", "ZYX"), ("QUATERNION", "YZX")])
def test_orders_that_follow_the_mode_are_pinned(source, mode, depend):
    other, obj = new_object(), keyed(source, CLIP_FRAMES, MILD)
    other.rotation_euler = (0.5, 0.2, -0.7)
    watched = depend(obj, other)
    before = playback(watched, FRAMES, "matrix_world")
    select(obj)
    assert "is now fixed" in run("convert", mode=mode).notes[0].text
    assert worst(playback(watched, FRAMES, "matrix_world"), before) <= 0.15


def test_a_bones_action_constraint_and_a_constant_keyed_mode_follow():
    rig = new_rig(("Arm",), "XYZ")
    bone = animate(rig.pose.bones[0], ARM)
    constraint = bone.constraints.new("ACTION")
    constraint.action, constraint.use_eval_time, constraint.frame_end = set_aside(rig), True, 48
    if SLOTTED:
        constraint.action_slot = constraint.action.slots[0]
    constraint.eval_time, bone.rotation_euler = 0.625, (0, 0, 0)
    bone.keyframe_insert("rotation_mode", frame=1)
    before = playback(bone, [1], "matrix")
    assert worst(before, playback(rig.data.bones[0], [1], "matrix_local")) > 30
    select_bones(rig, "Arm")
    run("convert", mode="QUATERNION")
    assert worst(playback(bone, [5], "matrix"), before) <= 0.1
    assert bone.rotation_mode == "QUATERNION"


def busy_scene():
    rig, twin = new_rig(("Arm", "Leg"), "XYZ"), new_rig(("Arm", "Leg"), "XYZ", "Twin")
    for bone in rig.pose.bones:
        key(bone, range(1, 21), np.radians([(3 * i, 10, (160 + 5 * i + 180) % 360 - 180) for i in range(20)]), "LINEAR")
    _limit(rig.pose.bones[0], None)
    assign(twin, rig.animation_data.action)
    cycled = keyed("XYZ", range(1, 21), [(i, 0, i * i / 9) for i in range(20)])
    for fcurve in curves_of(cycled):
        fcurve.modifiers.new("CYCLES")
    bpy.context.view_layer.update()
    return targets_of([rig, cycled])


JOBS = {
    "bake": lambda targets: bake.bake(File(), targets, options.BakeOptions()),
    "convert": lambda targets: convert.convert(File(), targets, options.ConvertOptions(mode="ZYX")),
    "reduce": lambda targets: reduce.reduce(File(), targets, options.ReduceOptions()),
    "flatten": lambda targets: flatten.flatten(File(), targets, options.FlattenOptions(True, 1, 20), bpy.context.scene),
    "repair": lambda targets: repair.repair(File(), targets, options.RepairOptions()),
}


def _run_failing_at(call, job):
    """Run a job, raising from the add-on's function call of this number. Gives how many calls there were."""
    calls = 0

    def trace(frame, *_):
        nonlocal calls
        code = frame.f_code
        # Python swallows an error raised while it closes a generator, and Blender one raised in or beneath a handler.
        is_handling = "after_evaluation" in (code.co_name, frame.f_back.f_code.co_name)
        is_swallowed = is_handling or code.co_name == "__exit__" or code.co_flags & CO_GENERATOR
        if "rotation_lab" in code.co_filename and not is_swallowed:
            calls += 1
            if calls == call:
                raise MemoryError

    sys.settrace(trace)
    try:
        planning.finish(job)
    finally:
        sys.settrace(None)
    return calls


@pytest.mark.parametrize("name", JOBS)
def test_an_error_at_any_stage_leaves_the_file_as_it_was(name):
    for _ in range(2):  # the first run fills caches
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        total = _run_failing_at(0, JOBS[name](busy_scene()))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    targets = busy_scene()
    before = file_state(poses=True)
    # Writing is the last part of a job, so most of the errors go there.
    for call in {*range(1, total, total // 12), *range(max(total - 900, 1), total + 1, 11), total}:
        with pytest.raises(MemoryError):
            _run_failing_at(call, JOBS[name](targets))
        assert file_state(poses=True) == before, call


@pytest.mark.parametrize("name", JOBS)
def test_a_job_dropped_at_any_report_of_progress_changes_nothing(name):
    job = JOBS[name](busy_scene())
    before = file_state(poses=True)
    while next(job) < 1:
        assert file_state(poses=True)[0] == before[0]
    job.close()
    assert file_state(poses=True) == before


def test_a_result_that_blender_plays_wrongly_is_taken_back(monkeypatch):
    write = committing.write_curves

    def spoiling(transaction, clip, target, *rest):
        fcurves = write(transaction, clip, target, *rest)
        if target.obj.name == "Bad":
            fcurves[1].keyframe_points[1].co[1] += 0.2
        return fcurves

    monkeypatch.setattr(committing, "write_curves", spoiling)
    bad = keyed("XYZ", CLIP_FRAMES, ARM, name="Bad")
    before = file_state()
    with pytest.raises(RuntimeError, match="Blender plays frame"):
        ops.convert(mode="QUATERNION")
    assert file_state() == before
    good = keyed("XYZ", CLIP_FRAMES, ARM, name="Good")
    run("convert", mode="QUATERNION")
    assert (bad.rotation_mode, good.rotation_mode) == ("XYZ", "QUATERNION")
