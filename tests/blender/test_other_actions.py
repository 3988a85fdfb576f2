"""After a flatten, the other actions play as they did, or else the target is left alone with a way out."""

from contextlib import suppress

import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon import results
from judging import file_state, go_to, in_world, ops, run, strayed, subframes
from rigging import add_driver, assign, captured, key, new_limb, new_object, push_down, select, set_aside
from test_flatten import LAST, LEG, POSES, add_floor, check_flattens, falling, leg

FRAMES = subframes(1, LAST, 60)


@pytest.fixture(autouse=True)
def short_scene(empty_file):
    bpy.context.scene.frame_end = LAST


def played(obj, action, frames=FRAMES):
    """Just assigned, as the animator would, so with whatever the action before has left."""
    before = obj.animation_data.action
    assign(obj, action)
    worlds = in_world([obj], frames)
    assign(obj, before)
    go_to(1)
    return worlds


def check_same(obj, before, after):
    distance, angle = strayed([obj], before, after)
    assert angle < 0.01 and distance < 1e-4


def flatten_or_leave(obj):
    select(obj)
    with suppress(RuntimeError):
        ops.flatten()
    return results.reports["flatten"]


def with_library(rig):
    """Gives two loose actions, and leaves a third one assigned."""
    actions = []
    for seed in range(3):
        actions += [set_aside(rig)]
        captured(rig.pose.bones["2"], POSES, seed)
    return actions[1:]


def twin_of(obj):
    bpy.context.scene.collection.objects.link(twin := obj.copy())
    twin.name, twin.animation_data.action = "Twin", None
    return twin


def linked(action, folder):
    name, path = action.name, str(folder / "library.blend")
    bpy.data.libraries.write(path, {action})
    bpy.data.actions.remove(action)
    with bpy.data.libraries.load(path, link=True) as (_, loaded):
        loaded.actions = [name]
    return loaded.actions[0]


@pytest.mark.parametrize("where", ["loose", "stashed", "on another rig"])
def test_a_linked_action_holds_the_rig_back_until_it_is_local(where, tmp_path):
    rig, _, _ = leg()
    action, own = linked(with_library(rig)[0], tmp_path), rig.animation_data.action
    if where != "loose":
        assign(holder := rig if where == "stashed" else twin_of(rig), action)
        push_down(holder)
        holder.animation_data.nla_tracks[0].mute = True
        assign(rig, own)
    before, state = played(rig, action), file_state()
    report = flatten_or_leave(rig)
    check_same(rig, before, played(rig, action))
    assert file_state() == state and f'"{action.name}" is linked' in report.skipped[0].text
    action = action.make_local()
    assert not check_flattens([rig]).caveat
    check_same(rig, before, played(rig, action))


def test_an_override_is_flattened_once_its_linked_action_is_local(tmp_path):
    with_library(leg()[0])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"), copy=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, loaded):
        loaded.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(rig := loaded.objects[0].override_create())
    rig.override_library.is_system_override, bpy.context.scene.frame_end = False, LAST
    (other := rig.animation_data.action.copy()).use_fake_user = True
    before = played(rig, other)
    assert "is linked" in flatten_or_leave(rig).skipped[0].text
    rig.animation_data.action.make_local()
    assert not check_flattens([rig]).caveat
    check_same(rig, before, played(rig, other))


@pytest.mark.parametrize("both", [False, True])
@pytest.mark.parametrize("is_stashed", [False, True])
@pytest.mark.parametrize("in_strips", [False, True])
def test_an_action_that_another_rig_holds_plays_on_for_both(in_strips, is_stashed, both):
    rig, _, _ = leg()
    (theirs, second), own, twin = with_library(rig), rig.animation_data.action, twin_of(rig)
    if is_stashed:
        assign(rig, theirs)
        push_down(rig)
        rig.animation_data.nla_tracks[0].mute = True
        assign(rig, own)
    assign(twin, theirs)
    if in_strips:  # with a gap, in which the NLA resets whatever they key
        push_down(twin, scale=0.3, extrapolation="NOTHING")
        assign(twin, second)
        push_down(twin, 35, twin.animation_data.nla_tracks[0], blend_in=8)
    before, twin_before = played(rig, theirs), in_world([twin], FRAMES)
    select(rig, *[twin] * both)
    report = check_flattens([rig, twin])
    check_same(rig, before, played(rig, theirs))
    if not both:
        check_same(twin, twin_before, in_world([twin], FRAMES))
    assert not report.caveat


@pytest.mark.parametrize("is_held", [False, True])
@pytest.mark.parametrize("difference", ["constraint", "pose"])
def test_keys_that_would_move_another_rig_are_not_written(difference, is_held):
    rig, _, _ = leg()
    action, twin = with_library(rig)[0], twin_of(rig)
    if difference == "constraint":
        twin.pose.bones["1"].constraints[0].enabled = False
    else:
        twin.pose.bones["0"].rotation_quaternion = 0.9, 0, 0.4, 0
    assign(twin, action if is_held else None)
    before, state = [played(own, action) for own in (rig, twin)], file_state()
    report = flatten_or_leave(rig)
    for own, worlds in zip((rig, twin), before, strict=True):
        check_same(own, worlds, played(own, action))
    assert file_state() == state and '"Twin"' in report.skipped[0].text
    assert "other actions" in check_flattens([rig], despite_other_actions=True).caveat
    check_same(twin, before[1], played(twin, action))


def test_a_rig_is_flattened_once_its_twin_has_the_same_constraints():
    rig, _, _ = leg()
    action, twin = with_library(rig)[0], twin_of(rig)
    twin.pose.bones["1"].constraints[0].enabled, before = False, played(rig, action)
    assert "same constraints" in flatten_or_leave(rig).skipped[0].text
    twin.pose.bones["1"].constraints[0].enabled = True
    check_flattens([rig])
    check_same(rig, before, played(rig, action))


def test_a_rig_whose_only_action_got_its_keys_from_another_is_flattened_for_good():
    rig, _, _ = leg()
    shared, twin = rig.animation_data.action, twin_of(rig)
    assign(twin, shared)
    with_library(rig)
    select(rig)
    run("flatten")
    bpy.data.objects.remove(rig)
    bpy.data.batch_remove([own for own in bpy.data.actions if own != shared])
    bpy.context.view_layer.update()
    select(twin)
    run("flatten")
    played(twin, shared)
    assert not twin.pose.bones["1"].constraints[0].enabled


def test_a_channel_that_only_the_second_flatten_moves_is_put_back():
    obj, model = captured(new_object(), POSES, 1), captured(new_object(name="Model"), POSES, 2, move=2)
    (constraint := obj.constraints.new("COPY_LOCATION")).target, actions = model, []
    for seed, constraint.influence in enumerate((0, 1, 0)):
        captured(obj, POSES, seed)
        constraint.keyframe_insert("influence", frame=1)
        push_down(obj)
        (track := obj.animation_data.nla_tracks[-1]).mute = True
        actions.append(track.strips[0].action)
    before = played(obj, actions[2])
    select(obj)
    for action in actions[:2]:
        assign(obj, action)
        go_to(1)
        run("flatten")
    go_to(30)
    check_same(obj, before, played(obj, actions[2]))


def test_a_body_falls_again_in_its_other_action():
    add_floor()
    body, actions, frames = falling("Box", 4), [], np.arange(1, LAST + 1.0)
    for height in (3, 5):
        key(body, (1, 2), [(0, 0, height)] * 2, prop="location")
        actions.append(set_aside(body))

    def fall(action):
        assign(body, action)
        go_to(1)
        bpy.context.scene.rigidbody_world.time_scale = 1  # which empties the cache
        go_to(1)
        return in_world([body], frames)

    before = [fall(action) for action in actions]
    go_to(1)
    select(body)
    report, flat = run("flatten"), body.animation_data.action
    check_same(body, before[0], fall(actions[0]))
    assert np.less(strayed([body], before[1], fall(flat)), (0.002, 0.5)).all() and not report.caveat


@pytest.mark.parametrize("driven", ["channel", "switch"])
@pytest.mark.parametrize("is_keyed", [False, True])
def test_a_driver_stays_on_if_another_action_needs_it(is_keyed, driven):
    rig, _, constraint = leg()
    owner, prop, index = (constraint, "mute", -1) if driven == "switch" else (rig.pose.bones["0"], "location", 0)
    rig["setting"] = 0.0
    add_driver(owner, prop, index, rig, data_path='["setting"]')
    actions = *with_library(rig), rig.animation_data.action
    for action, rig["setting"] in zip(actions if is_keyed else (), (1.0, 0.0, 0.0), strict=False):
        assign(rig, action)
        rig.keyframe_insert('["setting"]', frame=1)
    before, own = played(rig, actions[0]), in_world([rig], FRAMES)
    report = flatten_or_leave(rig)
    check_same(rig, before, played(rig, actions[0]))
    assert np.less(strayed([rig], own, in_world([rig], FRAMES)), (0.002, 0.5)).all()
    assert report.changed and not report.caveat and constraint.enabled == is_keyed
    assert ["driver" in message.text for message in report.skipped] == [True] * is_keyed
    if is_keyed:
        bpy.ops.object.duplicate()
        check_flattens([bpy.context.object], despite_other_actions=True)
        check_same(rig, before, played(rig, actions[0]))


@pytest.mark.parametrize("kind", ["COPY_TRANSFORMS", "COPY_ROTATION"])
def test_inherit_scale_stays_if_another_action_needs_it(kind):
    rig, model = new_limb(LEG), captured(new_object(name="Model"), POSES, 5, 60)
    rig.pose.bones["1"].constraints.new(kind).target, actions = model, []
    for seed in range(2):
        key(captured(rig.pose.bones["0"], POSES, seed), (1, LAST), [(1, 1, 1), (1, 1.6, 1)], prop="scale")
        actions.append(set_aside(rig))
    assign(rig, actions[0])
    before, own = played(rig, actions[1]), in_world([rig], FRAMES)
    report = flatten_or_leave(rig)
    check_same(rig, before, played(rig, actions[1]))
    assert np.less(strayed([rig], own, in_world([rig], FRAMES)), (0.002, 0.5)).all()
    assert not report.caveat and bool(report.skipped) == (kind == "COPY_ROTATION")
    if report.skipped:
        bpy.ops.object.duplicate()
        assert check_flattens([bpy.context.object], despite_other_actions=True).caveat
        check_same(rig, before, played(rig, actions[1]))
