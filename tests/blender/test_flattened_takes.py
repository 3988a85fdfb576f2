"""An export after a flatten or a convert holds the takes that it held before."""

import bpy
import numpy as np
import pytest
from gltf_reader import apart
from judging import run, subframes
from rigging import ARM, MILD, SLOTTED, assign, euler, held_prop, key, new_limb, push_down, select, set_aside, values_of
from test_gltf_export import exported, strayed

LIMB = [(0, 0, 0), (0, 0, 1), (0, 0.3, 2), (0, 0, 3)]


def act(rig, name, frames, angles, bones="012"):
    for bone in bones:
        key(rig.pose.bones[bone], frames, values_of(euler(angles), "QUATERNION"))
    (action := set_aside(rig)).name = name
    return action


def character():
    rig = new_limb(LIMB)
    return rig, act(rig, "Walk", (1, 20, 40), MILD[1:4]), act(rig, "Run", (1, 13, 25), ARM[:3])


def check_alike(before, after):
    assert after.clips == before.clips
    for clip in range(len(before.clips)):
        seconds = np.random.default_rng(0).uniform(*before.span(clip), 50)
        assert after.span(clip) == pytest.approx(before.span(clip))
        assert np.less(apart(before.worlds(clip, seconds), after.worlds(clip, seconds)), (0.01, 1.5)).all()


def check_flattens_alike(rig, folder):
    before, _ = exported(folder)
    select(rig)
    run("flatten")
    check_alike(before, exported(folder)[0])


def test_a_rig_keeps_a_stashed_action_that_another_has_flattened(tmp_path):
    (one, walk, running), other = character(), new_limb(LIMB, name="Other")
    for rig in (one, other):
        for action in (walk, running):
            assign(rig, action)
            push_down(rig)
            rig.animation_data.nla_tracks[-1].mute = True
    assign(one, walk)
    check_flattens_alike(one, tmp_path)


@pytest.mark.skipif(not SLOTTED, reason="Actions have slots from Blender 4.4 on")
def test_another_slot_of_a_flattened_action_stays_in_its_take(tmp_path):
    (one, walk, _), other = character(), new_limb(LIMB, name="Other")
    assign(other, walk, walk.slots.new("OBJECT", "Other"))
    key(other.pose.bones["0"], (1, 40), values_of(euler(ARM[:2]), "QUATERNION"))
    other.animation_data.action = None
    assign(one, walk, walk.slots[0])
    check_flattens_alike(one, tmp_path)


@pytest.mark.parametrize("afterwards", ["deleted", "renamed"])
def test_an_action_is_left_out_for_as_long_as_its_flattened_one_exists(afterwards, tmp_path):
    rig, walk, running = character()
    assign(rig, walk)
    before, _ = exported(tmp_path)
    run("flatten")
    if afterwards == "deleted":
        bpy.data.actions.remove(rig.animation_data.action)
    else:
        walk.name, rig.animation_data.action.name = "Old", "Walk"
    assign(rig, running)
    check_alike(before, exported(tmp_path)[0])


def test_a_linked_action_is_replaced_by_its_flattened_one(tmp_path):
    rig, *actions = character()
    bpy.data.libraries.write(str(tmp_path / "library.blend"), set(actions))
    bpy.data.batch_remove(actions)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.actions = ["Walk", "Run"]
    assign(rig, linked.actions[0])
    check_flattens_alike(rig, tmp_path)


@pytest.mark.parametrize("is_stacked", [False, True])
def test_a_clip_that_ends_between_frames_keeps_its_length(is_stacked, tmp_path):
    assign(rig := new_limb(LIMB), action := act(rig, "Run", (0.8, 8, 15.2), ARM[:3]))
    if is_stacked:
        push_down(rig, start=3)
        assign(rig, action)
    check_flattens_alike(rig, tmp_path)


def test_a_short_layer_over_most_of_a_walk_is_flattened_whole(tmp_path):
    rig, walk, running = character()
    bpy.data.actions.remove(running)
    aim = act(rig, "Aim", (1, 10), ARM[:2], bones="12")
    aim.use_frame_range, aim.frame_start, aim.frame_end = True, 1, 10
    assign(rig, walk)
    push_down(rig)
    assign(rig, aim)
    run("flatten")
    assert (strayed(exported(tmp_path)[0], "AimFlattened", [rig], subframes(1, 40)) <= (0.003, 0.5)).all()


def test_one_of_two_rigs_that_share_loose_actions_is_converted_and_renamed(tmp_path):
    rig, _ = character()[0], new_limb(LIMB, name="Understudy")
    before, _ = exported(tmp_path)
    select(rig)
    run("convert", mode="XYZ")
    rig.name = "Star"
    check_alike(before, exported(tmp_path)[0])


@pytest.mark.parametrize("is_duplicate", [False, True])
def test_another_rig_that_fits_a_flattened_action_keeps_its_take(is_duplicate, tmp_path):
    rig, walk, running = character()
    assign(rig, walk)
    run("flatten")
    flattened = rig.animation_data.action
    key(rig.pose.bones["0"], [30], values_of(euler(ARM[3:4]), "QUATERNION"))
    rig.animation_data.action = None
    other = rig.copy() if is_duplicate else new_limb(LIMB, name="Other")
    if is_duplicate:
        bpy.context.scene.collection.objects.link(other)
    select(other)
    glb, _ = exported(tmp_path, selected_only=True)
    assign(other, flattened)
    assert glb.clips == ["Run", "Walk"] and (strayed(glb, "Walk", [other], subframes(1, 40)) <= (0.003, 0.5)).all()


def test_convert_names_the_action_of_a_shared_library_that_another_rig_holds():
    (one, _, running), other = character(), new_limb(LIMB, name="Other")
    assign(other, running)
    select(one)
    report = run("convert", mode="XYZ")
    assert report.caveat and any('"Run" stays' in note.text and '"Other"' in note.text for note in report.notes)
    assign(one, bpy.data.actions["Walk.001"])
    select(other)
    assert not run("convert", mode="XYZ").caveat


@pytest.mark.parametrize("afterwards", ["nothing", "renamed", "duplicated", "converted too"])
def test_rigs_that_share_loose_actions_each_export_those_in_their_own_order(afterwards, tmp_path):
    rig, other = new_limb(LIMB, "XYZ"), new_limb(LIMB, "XYZ", "Understudy")
    for name, angles in (("Walk", MILD[1:4]), ("Run", ARM[:3])):
        for bone in rig.pose.bones:
            key(bone, (1, 13, 25), np.radians(angles))
        set_aside(rig).name = name
    before, _ = exported(tmp_path)
    select(rig)
    run("convert", mode="ZYX")
    if afterwards == "renamed":
        rig.name = "Star"
    elif afterwards == "duplicated":
        bpy.context.scene.collection.objects.link(twin := rig.copy())
        bpy.data.objects.remove(rig)
        twin.name = "Star"
    elif afterwards == "converted too":
        select(other)
        run("convert", mode="YXZ")
    check_alike(before, exported(tmp_path)[0])


@pytest.mark.parametrize("is_flattened", [False, True])
def test_a_copy_that_a_bake_made_is_exported_for_its_own_rig_alone(is_flattened, tmp_path):
    (rig, walk, _), other = character(), new_limb(LIMB, name="Understudy")
    for own in (rig, other):
        assign(own, walk)
    select(rig)
    run("bake", method="SQUAD")
    if is_flattened:
        run("flatten")
    actions = [set_aside(own) for own in (rig, other)]
    assert exported(tmp_path)[0].clips == ["Run", "Walk"]
    for own, action in zip((rig, other), actions, strict=True):
        select(own)
        glb, _ = exported(tmp_path, selected_only=True)
        assign(own, action)
        assert (strayed(glb, "Walk", [own], subframes(1, 40)) <= (0.003, 0.5)).all()
        assign(own, None)


@pytest.mark.parametrize("also", ["nothing", "duplicate", "flatten the leader", "flatten again", "reuse the name"])
def test_a_flattened_follower_stays_with_its_leaders_renamed_action(also, tmp_path):
    rig, prop = held_prop()
    select(prop)
    run("flatten")
    if also == "flatten the leader":
        select(rig)
        run("flatten")
    rig.animation_data.action.name, clips = "Sprint", ["Sprint", "Walk"]
    if also == "duplicate":
        rig.animation_data.action.copy().name = "Amble"
        clips.insert(0, "Amble")
    elif also == "flatten again":
        assign(prop, bpy.data.actions["PropFollowing"])
        run("flatten")
    elif also == "reuse the name":
        bpy.data.actions["Walk"].name, clips = "Run", ["Run", "Sprint"]
    key(prop, [13], [(1, 2, 3)], prop="location")  # so that it differs from following
    glb, _ = exported(tmp_path)
    assert glb.clips == clips and (strayed(glb, "Sprint", [rig, prop], subframes(1, 25)) <= (0.003, 0.5)).all()
