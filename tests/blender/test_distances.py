import bpy
import numpy as np
import pytest
from judging import in_world, joints_of, ops, run, subframes
from rigging import ARM, CLIP_FRAMES, MILD, assign, key, new_limb, new_object, select, select_bones, set_aside

FRAMES = subframes(1, 49, 1500)


def arm():
    rig = new_limb([(0, 0, 0), (0, 0, 0.5), (0, 0.1, 0.9), (0, 0, 1.2)], "XYZ")
    for bone, degrees in zip(rig.pose.bones, (ARM, MILD), strict=False):
        key(bone, CLIP_FRAMES, np.radians(degrees))
    return rig


@pytest.mark.parametrize("rigging", ["plain", "constrained", "constrained and put aside"])
@pytest.mark.parametrize(("job", "options"), [("bake", {"actions": "ALL"}), ("convert", {"mode": "QUATERNION"})])
def test_the_worst_distance_is_the_one_that_the_scene_shows(job, options, rigging):
    rig = arm()
    if rigging != "plain":
        constraint = rig.pose.bones["2"].constraints.new("STRETCH_TO")
        constraint.target, constraint.head_tail, constraint.subtarget = rig, 0.5, "0"
        reach = rig.pose.bones["1"].constraints.new("COPY_SCALE")
        reach.target = new_object(name="Size")
        reach.target.scale = 3, 3, 3
    select(rig)
    before, action = in_world([rig], FRAMES), rig.animation_data.action
    if "aside" in rigging:
        set_aside(rig)
    world = run(job, **options).world
    assign(rig, action)
    moves = np.linalg.norm(joints_of([rig], in_world([rig], FRAMES) - before), axis=-1)
    assert moves.max() == pytest.approx(world.distance, rel=0.03)
    assert (
        moves[np.abs(FRAMES - world.distance_frame).argmin(), 1 + int(world.distance_place.bone)].max()
        > 0.9 * moves.max()
    )


def test_converting_a_whole_rig_says_how_many_unanimated_bones_it_changes_or_leaves():
    rig = arm()
    assert bpy.context.scene.rotation_lab.convert.animated_only
    assert "leaving 1 unanimated bone" in run("convert", mode="ZYX", animated_only=True).headline
    assert [owner.rotation_mode for owner in (rig, *rig.pose.bones)] == ["XYZ", "ZYX", "ZYX", "XYZ"]
    assert "with 1 unanimated bone" in run("convert", mode="QUATERNION").headline
    select_bones(rig, "2")
    run("convert", mode="YXZ", animated_only=True)
    assert rig.pose.bones["2"].rotation_mode == "YXZ"


def test_a_rig_with_nothing_animated_says_how_to_convert_it():
    new_limb([(0, 0, 0), (0, 0, 1)])
    with pytest.raises(RuntimeError, match="Switch off Animated Only"):
        ops.convert(mode="ZYX", animated_only=True)
