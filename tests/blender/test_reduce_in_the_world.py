import bpy
import numpy as np
import pytest
from judging import (
    data_blocks,
    file_state,
    in_world,
    joints_of,
    key_count,
    ops,
    rig_size,
    run,
    strayed,
    subframes,
    whole_playback,
    worst,
)
from rigging import (
    MODES,
    add_driver,
    assign,
    captured,
    curves_of,
    cycle,
    key,
    new_limb,
    new_object,
    push_down,
    select,
    select_bones,
    set_aside,
    sway,
)

KEYED, FRAMES = range(1, 91), subframes(1, 90, 300)
ARM = [(0, 0, 0), (0, 0.05, 0.5), (0, 0, 0.9), (0, 0.1, 1.2), (0, 0.1, 1.3)]


def arm(mode="QUATERNION", name="Rig", **extras):
    rig = new_limb(ARM, mode, name, connected=not extras)
    for number, bone in enumerate(rig.pose.bones):
        captured(bone, KEYED, number, **(extras or {"move": 0.3 * (not number)}))
    return rig


def check_reduces(objects, bound, share, frames=FRAMES, degrees=0.5, **options):
    before, keys = in_world(objects, frames), key_count()
    report = run("reduce", **options)
    moved, turned = strayed(objects, before, in_world(objects, frames))
    assert not report.skipped and key_count() <= share * keys
    assert moved <= bound and turned <= degrees
    return report, before


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", MODES[-1]])
def test_a_chain_holds_both_bounds_and_the_report_is_what_the_scene_shows(mode):
    rig = arm(mode)
    local = whole_playback(rig, FRAMES)
    report, _ = check_reduces([rig], 1.3e-3, 0.35)
    assert worst(local, whole_playback(rig, FRAMES)) <= 0.5
    world, after = report.world, in_world([rig], [report.world.distance_frame, *FRAMES])
    select(original := arm(mode, "Original"))
    moves = np.linalg.norm(joints_of([rig], after - in_world([original], [world.distance_frame, *FRAMES])), axis=-1)
    assert moves[0, 1 + int(world.distance_place.bone)].max() == pytest.approx(world.distance, rel=0.01)
    assert moves.max() <= 1.01 * world.distance and f"worst distance {world.shown}" in report.summary


def test_location_and_scale_thin_too_unless_rotation_alone_is_asked_for():
    rig = arm(move=0.05, grow=0.1)
    check_reduces([rig], 1.3e-3, 0.8, channels="ROTATION")
    assert {
        len(fc.keyframe_points) for b in rig.pose.bones for p in ("location", "scale") for fc in curves_of(b, p)
    } == {90}
    bpy.data.actions.remove(rig.animation_data.action)
    select(other := arm(name="Other", move=0.05, grow=0.1))
    check_reduces([other], 1.3e-3, 0.35)


def test_a_larger_distance_gives_fewer_keys_and_is_in_the_worlds_units():
    counts = []
    for scale, distance in ((1, 0.0005), (1, 0.01), (100, 1.0)):
        select(rig := arm())
        rig.scale = (scale,) * 3
        check_reduces([rig], distance, 0.5, degrees=20, distance=distance, tolerance=np.radians(20))
        counts.append(key_count())
        bpy.data.actions.remove(rig.animation_data.action)
    assert counts[0] > 1.5 * counts[1] and counts[2] == pytest.approx(counts[1], rel=0.1)


def test_a_planted_foot_stays_planted():
    frames = np.arange(1, 91)
    rig = new_limb([(0, 0, 1), (0, 0, 0.5), (0, 0, 0)], "XYZ")
    bend = 18 + 10 * np.sin(frames / 14) + 3 * np.sin(frames / 5)
    for bone, degrees in zip(rig.pose.bones, (4 * np.sin(frames / 9) - bend / 2, bend), strict=True):
        key(bone, KEYED, np.radians(degrees)[:, None] * [1, 0, 0], "LINEAR")
    key(rig, KEYED, -joints_of([rig], in_world([rig], frames))[:, -1, -1], "LINEAR", "location")
    check_reduces([rig], 1e-3, 0.15)
    foot = joints_of([rig], in_world([rig], FRAMES))[:, -1, -1]
    assert np.linalg.norm(foot[:, None] - foot, axis=-1).max() < 0.002


def test_parented_objects_are_a_chain_and_a_shape_is_a_lever():
    bpy.ops.mesh.primitive_cube_add(size=0.5, location=(0, 0, 0))
    boom, base, tip = bpy.context.object, new_object(name="Base"), new_object(name="Tip")
    boom.parent, tip.parent, boom.location, tip.location = base, boom, (0, 4, 0), (0, 3, 0)
    objects = [captured(base, KEYED, 0, move=2), captured(boom, KEYED, 1), tip]
    select(base, boom)
    _, before = check_reduces(objects, 0.002, 0.4, distance=0.002)
    corners = np.array([[*vertex.co, 1] for vertex in boom.data.vertices]).T
    assert np.linalg.norm((in_world(objects, FRAMES) - before)[:, 1] @ corners, axis=1).max() <= 0.002


def test_still_channels_shrink_and_the_action_keeps_its_range():
    rig = new_limb(ARM)
    for bone in rig.pose.bones:
        for prop, value in (("location", (0, 0.1, 0)), ("rotation_quaternion", (1, 0, 0, 0)), ("scale", (1, 1, 1))):
            key(bone, range(3, 41), [value] * 38, "LINEAR", prop)
    run("reduce")
    action = rig.animation_data.action
    assert key_count() == 41 and action.frame_range[:] == (3, 40) and not action.use_frame_range


def with_ik(rig):
    goal = key(new_object(name="Goal"), KEYED, (0.2, 0.3, 0.85) + sway(KEYED, 7, 0.15), "LINEAR", "location")
    constraint = rig.pose.bones["2"].constraints.new("IK")
    constraint.target, constraint.chain_count = goal, 2
    select(rig, goal)
    return goal


def test_what_ik_and_a_tracking_object_make_of_the_keys_holds_too():
    rig = arm()
    goal, follower = with_ik(rig), new_object(name="Follower")
    constraint = follower.constraints.new("TRANSFORM")
    constraint.target, constraint.subtarget, constraint.use_motion_extrapolate = rig, "3", True
    constraint.from_max_x, constraint.to_max_x = 1, 6
    select(rig, goal)
    blocks = data_blocks()
    report, before = check_reduces([rig, goal, follower], 0.002, 0.7, distance=0.002)
    assert (
        strayed([rig, goal, follower], before, in_world([rig, goal, follower], FRAMES), 0)[0]
        <= 1.02 * report.world.distance
    )
    assert data_blocks() == blocks


def test_an_action_that_is_not_playing_is_judged_under_the_rigs_constraints():
    rig = arm()
    constraint = rig.pose.bones["3"].constraints.new("TRANSFORM")
    constraint.target, constraint.subtarget, constraint.target_space = rig, "0", "LOCAL"
    constraint.use_motion_extrapolate, constraint.from_max_x, constraint.to_max_x = True, 1, 20
    before, action = in_world([rig], FRAMES), set_aside(rig)
    assert run("reduce", actions="ALL").changed and rig.animation_data.action is None
    assign(rig, action)
    assert np.less(strayed([rig], before, in_world([rig], FRAMES)), (1.3e-3, 0.5)).all()


def test_layers_that_add_up_hold_together():
    rig = arm("XYZ")
    for seed in (10, 20):
        push_down(rig, blend_type="ADD", scale=0.9)
        for number, bone in enumerate(rig.pose.bones):
            captured(bone, KEYED, seed + number, 15)
    rig.animation_data.action_blend_type = "COMBINE"
    check_reduces([rig], 1.3e-3, 0.6, actions="ALL")


def test_cycles_of_different_lengths_hold_in_every_repeat():
    rig = new_limb(ARM)
    for number, bone in enumerate(rig.pose.bones):
        cycle(captured(bone, range(1, 41 + 7 * number), number), "MIRROR")
    check_reduces([rig], 1.3e-3, 0.5, subframes(1, 250, 500))


def test_a_driver_that_magnifies_a_location_is_not_disturbed():
    obj = captured(new_object(), KEYED, 0, move=1)
    add_driver(dial := new_object(name="Dial"), "rotation_euler", 2, obj, data_path="location[0]")
    dial.animation_data.drivers[0].driver.type, dial.animation_data.drivers[0].driver.expression = "SCRIPTED", "var*20"
    select(obj)
    check_reduces([obj, dial], 0.002, 0.7)


def test_running_it_again_adds_no_error_to_error(tmp_path):
    rig = arm()
    before = in_world([rig], FRAMES)
    run("reduce")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "reduced.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "reduced.blend"))
    rig, state, keys = bpy.data.objects["Rig"], file_state(), key_count()
    assert "earlier reduction" in run("reduce").summary and file_state() == state
    for _ in range(4):
        run("reduce", distance=0.01, tolerance=np.radians(4))
    assert key_count() < keys
    assert np.less(strayed([rig], before, in_world([rig], FRAMES)), (0.01, 4)).all()


def test_a_chain_that_is_reduced_in_parts_holds_as_a_whole():
    rig = arm()
    before, counts = in_world([rig], FRAMES), [key_count()]
    for names in ("23", "01", "0123"):
        select_bones(rig, *names)
        run("reduce")
        counts.append(key_count())
    assert counts[0] > counts[1] > counts[2] == counts[3]
    assert np.less(strayed([rig], before, in_world([rig], FRAMES)), (1.3e-3, 0.5)).all()


def test_samples_that_were_keyed_anew_are_reduced_anew():
    rig = arm()
    run("reduce")
    for number, bone in enumerate(rig.pose.bones):
        captured(bone, KEYED, number + 50, move=0.3 * (not number))
    check_reduces([rig], 1.3e-3, 0.35)


def test_rigs_of_different_sizes_go_on_sharing_an_action():
    rig = arm()
    bpy.context.scene.collection.objects.link(large := rig.copy())
    large.scale, large.location = (3, 3, 3), (5, 1, 0)
    select(rig, large)
    check_reduces([rig, large], 0.002, 0.4, distance=0.002)
    assert len(bpy.data.actions) == 1


def test_a_locked_or_damaged_bone_is_named_and_the_rest_hold_around_it():
    rig = arm()
    curves_of(rig.pose.bones["1"])[0].lock = True
    curves_of(rig.pose.bones["3"])[1].keyframe_points[-1].co.y = np.nan
    before, report = in_world([rig], FRAMES[:280]), run("reduce")
    assert [(m.place.bone, "locked" in m.text, "frame 90" in m.text) for m in report.skipped] == [
        ("1", True, False),
        ("3", False, True),
    ]
    assert {edit.place.bone for edit in report.edits} == {"0", "2"}
    assert np.less(strayed([rig], before, in_world([rig], FRAMES[:280])), (rig_size(rig) / 1000, 0.5)).all()


def test_compare_ghosts_the_motion_as_it_was():
    rig = arm()
    before = in_world([rig], FRAMES[::10])
    with pytest.raises(RuntimeError, match="no before"):
        ops.compare(methods=set(), unreduced=True)
    for distance in (0.005, 0.03):
        run("reduce", distance=distance, tolerance=np.radians(distance * 500))
    ghost = run("compare", methods=set(), layout="GHOST", unreduced=True).comparison[1]
    bpy.context.scene.collection.objects.link(copy := bpy.context.scene.rotation_lab.comparison.rows[1].copy)
    assert ghost.label == "Before Reduce" and 0.005 < ghost.distance <= 0.03
    assert in_world([copy], FRAMES[::10]) == pytest.approx(before, abs=1e-6)


def test_a_reduction_of_the_active_action_says_how_many_others_there_are():
    obj = captured(new_object(), range(1, 61), 1)
    push_down(obj).mute = True
    captured(obj, range(1, 61), 2)
    assert "include 1 other" in run("reduce").notes[-1].text
    assert not run("reduce", actions="ALL").notes


def test_an_instanced_collection_is_judged_by_its_shapes():
    bpy.ops.mesh.primitive_cube_add(location=(15, 0, 0))
    ship, holder = bpy.data.collections.new("Ship"), captured(new_object(name="Holder"), KEYED, 1)
    ship.objects.link(bpy.data.objects["Cube"])
    holder.instance_type, holder.instance_collection = "COLLECTION", ship
    select(holder)
    before = in_world([holder], FRAMES)
    assert run("reduce", distance=0.01).changed
    assert np.linalg.norm((in_world([holder], FRAMES) - before) @ [16, 1, 1, 1], axis=-1).max() <= 0.01


@pytest.mark.parametrize("lens", [35, 200])
@pytest.mark.parametrize("job", ["reduce", "flatten"])
def test_a_cameras_picture_moves_by_a_thousandth_at_most(job, lens):
    camera = captured(new_object(data=bpy.data.cameras.new("Lens")), range(1, 100), 1, degrees=5)
    camera.data.lens, frames = lens, subframes(1, 99)
    sights = in_world([camera], frames)[:, 0, :3, 2]
    assert run(job).changed
    assert np.linalg.norm(in_world([camera], frames)[:, 0, :3, 2] - sights, axis=1).max() <= 36 / lens / 1000
