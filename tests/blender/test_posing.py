import bpy
import numpy as np
import pytest
from judging import go_to, ops, playback, quarters, run, steps, subframes, travel, worst
from mathutils import Vector
from rigging import ARM, CLIP_FRAMES, frames_of, key, keyed, new_object, new_rig, select, select_bones
from scipy.spatial.transform import Rotation

AXIS, PIVOT = np.array([1, -2, 2]) / 3, np.array([1.0, 2.0, -0.5])


def subject(kind, mode="XYZ"):
    """Something to turn, and a function that gives its world matrix."""
    parent = new_rig(("Root", "Arm"), mode, chained=True)
    parent.location, parent.rotation_euler, parent.scale = (0.5, 1, -1), (0.4, -0.3, 1.1), (1.5,) * 3
    parent.pose.bones[0].matrix_basis = Vector((1, 2, 3)).to_track_quat().to_matrix().to_4x4()
    if kind == "bone":
        select_bones(parent, "Arm")
        return parent.pose.bones[1], lambda: np.array(parent.matrix_world @ parent.pose.bones[1].matrix)
    obj = new_object(mode, data=bpy.data.cameras.new("Camera") if kind == "camera" else None)
    obj.location, obj.delta_rotation_euler, obj.delta_location = (2, 0, 1), (0.2, 0.5, 0), (0, 0.3, 0)
    if kind != "camera":
        obj.parent = parent
    if kind == "bone child":
        obj.parent_type, obj.parent_bone = "BONE", "Arm"
    select(obj)
    return obj, lambda: np.array(obj.matrix_world)


def matrices(world, frames):
    return np.array([(go_to(frame), world())[1] for frame in frames])


def rotations(world_matrices):
    return Rotation.from_matrix(
        world_matrices[:, :3, :3] / np.linalg.norm(world_matrices[:, :3, :1], axis=1, keepdims=True)
    )


@pytest.mark.parametrize("ranged", [False, True])
@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION", "AXIS_ANGLE"])
@pytest.mark.parametrize("kind", ["camera", "child", "bone child", "bone"])
def test_turning_about_any_axis_and_pivot(kind, mode, ranged):
    _, world = subject(kind, mode)
    start, angle = matrices(world, [1]), np.radians(800)
    run(
        "rotate_about_axis",
        axis=AXIS * 7,
        angle=angle,
        pivot=PIVOT,
        **({"frame_start": 1, "frame_end": 41} if ranged else {}),
    )
    frames = quarters(1, 41) if ranged else np.array([41])
    turns, played = Rotation.from_rotvec(AXIS * angle * (frames[:, None] - 1) / 40), matrices(world, frames)
    assert worst(rotations(played), turns * rotations(start)) <= 0.1
    assert np.abs(played[:, :3, 3] - PIVOT - turns.apply(start[0, :3, 3] - PIVOT)).max() < 0.01


def test_whole_turns_stay_in_a_pose_and_in_keys():
    obj = new_object()
    run("rotate_about_axis", angle=4 * np.pi, space="LOCAL")
    assert obj.rotation_euler.z == pytest.approx(4 * np.pi)
    run("rotate_about_axis", angle=200 * np.pi, frame_start=1, frame_end=21)
    go_to(11)
    assert (frames_of(obj), obj.rotation_euler.z) == ([1, 21], pytest.approx(104 * np.pi))


def test_keys_outside_the_range_keep_their_motion():
    obj, outside = keyed("QUATERNION", CLIP_FRAMES, ARM), np.append(quarters(1, 17), quarters(38, 49))
    before = playback(obj, outside)
    run("rotate_about_axis", angle=2 * np.pi, frame_start=17, frame_end=30)
    assert worst(playback(obj, outside), before) < 0.002
    assert travel(obj, 17, 30) == pytest.approx(360, abs=0.5)


def test_a_zero_axis_and_a_missing_target_are_refused():
    new_object()
    with pytest.raises(RuntimeError, match="axis is zero"):
        ops.rotate_about_axis(axis=(0, 0, 0))
    with pytest.raises(RuntimeError, match='no object "Ghost"'):
        ops.aim(target="Ghost")
    with pytest.raises(RuntimeError, match="exactly where it should look"):
        ops.aim()


def sight_errors(world_matrices, points, kind):
    forward = -world_matrices[:, :3, 2] if kind == "camera" else world_matrices[:, :3, 1]
    lines = points - world_matrices[:, :3, 3]
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(forward, lines), axis=1), (forward * lines).sum(axis=1)))


@pytest.mark.parametrize("kind", ["camera", "child", "bone child", "bone"])
def test_aiming_a_pose_points_and_stays_upright(kind):
    _, world = subject(kind)
    bpy.context.scene.cursor.location = point = (-4, 7, 3)
    run("aim")
    played = matrices(world, [1])
    assert sight_errors(played, np.array([point]), kind) < 0.002
    assert abs(played[0, 2, 0]) < 1e-5 and played[0, 2, 1 if kind == "camera" else 2] > 0


@pytest.mark.parametrize("miss", [0, 0.02, 0.5])
@pytest.mark.parametrize(("kind", "mode"), [("camera", "XYZ"), ("child", "QUATERNION"), ("bone", "ZXY")])
def test_aiming_does_not_flip_when_the_target_passes_overhead(kind, mode, miss):
    mark = new_object(name="Mark")
    owner, world = subject(kind, mode)
    centre = matrices(world, [1])[0, :3, 3]
    key(mark, (1, 61), [centre + (-12, miss, 5), centre + (12, miss, 5)], "LINEAR", "location")
    run("aim", target="Mark", frame_start=1, frame_end=61)
    frames = quarters(1, 61)
    played = matrices(world, frames)
    assert sight_errors(played, matrices(lambda: np.array(mark.location), frames), kind).max() <= 0.1
    assert 4 * steps(rotations(played)).max() < 11
    assert np.abs(played[[0, -1], 2, 0]).max() < 1e-4
    assert len(frames_of(owner)) < 30


def test_a_chain_is_aimed_parent_first():
    rig = new_rig(("Root", "Arm"), chained=True)
    bpy.context.scene.cursor.location = point = (3, -2, 4)
    select_bones(rig, "Root", "Arm")
    run("aim", frame_start=1, frame_end=3)
    for bone in rig.pose.bones:
        assert sight_errors(matrices(lambda bone=bone: np.array(bone.matrix), [2]), np.array([point]), "bone") < 0.002


def test_an_aim_holds_between_quarter_frames_on_a_quick_pass():
    mark = key(new_object(name="Mark"), (1, 6.1, 11), [(-9, 0.6, 0), (0.5, 0.8, 0.4), (4, 6, 0)], "LINEAR", "location")
    _, world = subject("camera")
    bpy.context.object.location = (0, -0.3, 0)
    report, frames = run("aim", target="Mark", frame_start=1, frame_end=11), subframes(1, 11, 1500)
    error = sight_errors(matrices(world, frames), matrices(lambda: np.array(mark.location), frames), "camera").max()
    assert error <= 0.11 and error <= 1.2 * report.worst.worst_error
