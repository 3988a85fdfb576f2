import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon.edits.casts import casts_of
from bl_ext.user_default.rotation_lab.addon.edits.file import File
from judging import in_world, subframes
from rigging import MODES, captured, new_object, new_rig

SCALINGS = ("FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE", "NONE_LEGACY")
FRAMES = subframes(1, 40, 12)


def check_kinematics(objects):
    file = File()
    [cast] = casts_of(file, {objects[0]: file.chosen_clips(objects[0], "ACTIVE")})
    take, skeleton = cast.take(), cast.family.skeleton
    ours, theirs = take.worlds_at(FRAMES), in_world(objects, FRAMES)
    assert cast.is_true
    assert ours.transpose(3, 2, 0, 1) == pytest.approx(theirs[..., :3, :], abs=2e-4)
    known, local = dict(enumerate(ours.transpose(2, 0, 1, 3))), take.locals_at(FRAMES)
    for level in skeleton.levels:
        assert skeleton.locals_for(level, ours[:, :, level], known) == pytest.approx(local[:, :, level], abs=1e-5)


@pytest.mark.parametrize("local_location", [True, False])
@pytest.mark.parametrize("turns_along", [True, False])
@pytest.mark.parametrize("scaling", SCALINGS)
def test_forward_kinematics_follows_each_way_of_inheriting(scaling, turns_along, local_location):
    rig = captured(new_rig("ABCD", "ZXY", chained=True), (1, 20, 40), 9, move=1, grow=0.4)
    for number, bone in enumerate(rig.pose.bones):
        captured(bone, (1, 20, 40), number, 70, 0.5, 0.5)
        if bone.name in "AC":
            bone.bone.inherit_scale, bone.bone.use_inherit_rotation = scaling, turns_along
            bone.bone.use_local_location = local_location
    check_kinematics([rig])


@pytest.mark.parametrize("mode", MODES[::3] + MODES[-1:])
def test_forward_kinematics_follows_parents_deltas_and_connected_bones(mode):
    rig = captured(new_rig("AB", mode, chained=True), (1, 40), 0, move=1)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["B"].use_connect = True
    bpy.ops.object.mode_set(mode="OBJECT")
    prop, charm = (captured(new_object(mode, name), (1, 15, 40), 5, move=1, grow=0.3) for name in ("Prop", "Charm"))
    for number, bone in enumerate(rig.pose.bones):
        captured(bone, (1, 20, 40), number, move=0.5)
    prop.parent, prop.parent_type, prop.parent_bone, charm.parent = rig, "BONE", "B", prop
    charm.matrix_parent_inverse = np.diag([1, 2, -1, 1.0]).tolist()
    prop.delta_location, prop.delta_scale = (1, 2, 3), (1, 0.5, 2)
    prop.delta_rotation_euler, prop.delta_rotation_quaternion = (0.3, 0.2, 1), (1, 0.4, 0.2, 0.3)
    check_kinematics([rig, prop, charm])
