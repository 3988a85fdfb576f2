"""A character with many actions, of which one is assigned at a time."""

import bpy
import numpy as np
import pytest
from judging import go_to, playback, run, subframes, worst
from rigging import ARM, CLIP_FRAMES, MILD, about_z, assign, captured, curves_of, key, new_rig, select, set_aside

FRAMES = subframes(1, 49, 100)


def rig_and_bone(mode, name="Rig"):
    rig = new_rig(("Bone", "Other"), mode, name)
    return rig, rig.pose.bones["Bone"]


def from_rest(rig, action):
    for bone in rig.pose.bones:
        bone.matrix_basis = np.eye(4).tolist()
    assign(rig, action)
    go_to(1)
    return playback(rig.pose.bones["Bone"], FRAMES)


def with_keyed_modes():
    (rig, bone), actions = rig_and_bone("XYZ"), []
    for bone.rotation_mode in ("XYZ", "QUATERNION"):
        bone.keyframe_insert("rotation_mode", frame=1)
        captured(bone, range(1, 50), 1)
        actions.append(set_aside(rig))
    assign(rig, actions[1])
    return rig, actions


def test_an_action_that_keys_its_own_mode_has_no_dead_curves():
    with_keyed_modes()
    assert not run("scan", actions="ALL").findings


def test_a_flattened_action_keeps_its_mode_its_name_and_its_place_in_the_file():
    rig, (angles, quaternions) = with_keyed_modes()
    before = from_rest(rig, quaternions)
    run("flatten")
    flat = rig.animation_data.action
    from_rest(rig, angles)
    assert flat.users and flat.name == f"{quaternions.name}Flattened" and worst(from_rest(rig, flat), before) <= 0.5


def test_an_action_that_another_rig_can_play_has_no_dead_curves():
    for mode in ("XYZ", "QUATERNION"):
        rig, bone = rig_and_bone(mode, mode)
        captured(bone, range(1, 50), 1)
        set_aside(rig)
    assert not run("scan", actions="ALL", whole_file=True).findings


def test_dead_curves_are_revived_in_the_order_that_the_assigned_action_shows():
    rig, bone = rig_and_bone("ZXY")
    key(bone, CLIP_FRAMES, np.radians(ARM))
    before, other = playback(bone, FRAMES), set_aside(rig)
    key(bone, CLIP_FRAMES, np.radians(MILD))
    go_to(20)
    bone.rotation_mode = "QUATERNION"
    run("repair", actions="ALL")
    assert worst(from_rest(rig, other), before) <= 0.06


def test_a_pose_that_another_action_left_behind_is_not_converted_into_this_one():
    rig, bone = rig_and_bone("XYZ")
    key(bone, CLIP_FRAMES, np.radians(ARM))
    set_aside(rig)
    key(bone, CLIP_FRAMES, np.radians(MILD)[:, 0], index=0)
    before = from_rest(rig, nod := set_aside(rig))
    set_aside(rig)
    key(rig.pose.bones["Other"], CLIP_FRAMES, np.radians(MILD))
    bone.rotation_euler.z = 0.7
    run("convert")
    assert worst(from_rest(rig, nod), before) <= 0.1


def test_actions_that_are_near_in_their_angles_are_near_as_quaternions():
    (rig, bone), actions, firsts = rig_and_bone("XYZ"), [], []
    for degrees in (170, 190):
        key(bone, (1, 9), np.radians(about_z(degrees, degrees + 5)))
        actions.append(set_aside(rig))
    run("convert")
    for action in actions:
        assign(rig, action)
        firsts.append([fcurve.evaluate(1) for fcurve in curves_of(bone)])
    assert np.dot(*firsts) == pytest.approx(np.cos(np.radians(10)), abs=1e-3)


def test_an_unassigned_action_that_two_rigs_fit_is_reduced_and_not_copied():
    rig_and_bone("XYZ", "Backup")
    rig, bone = rig_and_bone("XYZ")
    captured(bone, range(1, 50), 1)
    set_aside(rig)
    select(rig)
    assert run("reduce", actions="ALL").changed and len(bpy.data.actions) == 1


def test_the_loose_actions_of_an_override_are_converted_in_place(tmp_path):
    rig_and_bone("XYZ")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"), copy=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, linked):
        linked.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(rig := linked.objects[0].override_create())
    rig.override_library.is_system_override = False
    bpy.context.view_layer.update()
    key(rig.pose.bones["Bone"], CLIP_FRAMES, np.radians(ARM))
    before, walk = playback(rig.pose.bones["Bone"], FRAMES), set_aside(rig)
    key(rig.pose.bones["Bone"], CLIP_FRAMES, np.radians(MILD))
    select(rig)
    run("convert", mode="QUATERNION")
    assert len(bpy.data.actions) == 2 and worst(from_rest(rig, walk), before) <= 0.1
