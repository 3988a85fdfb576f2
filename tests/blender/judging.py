"""Judging by what Blender plays, measured with SciPy."""

import bpy
import numpy as np
from bl_ext.user_default.rotation_lab.addon import results
from rigging import SLOTTED, assign, containers
from scipy.spatial.transform import Rotation

ops = bpy.ops.rotation_lab


def run(job, **options):
    """Run an operator, and give its report."""
    assert getattr(ops, job)(**options) == {"FINISHED"}
    return results.reports["compare" if job == "add_example" else job]


def quarters(first, last):
    return np.arange(first, last + 0.1, 0.25)


def subframes(first, last, count=400, seed=0):
    """Random frames that Blender can play exactly, in order."""
    return np.sort(np.random.default_rng(seed).uniform(first, last, count)).astype(np.float32).astype(float)


def go_to(frame):
    bpy.context.scene.frame_set(int(frame // 1), subframe=frame % 1)


def rotations_of(matrices):
    axes = np.reshape(matrices, (-1, 4, 4))[:, :3, :3].astype(float)
    sizes = np.linalg.norm(axes, axis=1, keepdims=True)
    axes = np.where(sizes.all(axis=2, keepdims=True), axes / np.maximum(sizes, 1e-30), np.eye(3))
    # Before 1.15, SciPy does not take the shear out of a matrix.
    left, _, right = np.linalg.svd(axes * np.sign(np.linalg.det(axes))[:, None, None])
    return Rotation.from_matrix(left @ right)


def playback(owner, frames, matrix="matrix_basis"):
    played = []
    for frame in frames:
        go_to(frame)
        played.append(np.array(getattr(owner, matrix)))
    return rotations_of(played)


def whole_playback(obj, frames):
    """The object and all its bones, frame by frame."""
    bones = obj.pose.bones if obj.pose else ()
    played = np.empty((len(frames), len(bones) + 1, 4, 4), np.float32)
    for row, frame in zip(played, frames, strict=True):
        go_to(frame)
        row[-1] = np.transpose(obj.matrix_basis)
        if bones:
            bones.foreach_get("matrix_basis", row[:-1].ravel())
    return rotations_of(played.swapaxes(-1, -2))


def in_world(objects, frames):
    """World matrices by frame, then node: each object, followed by its bones."""
    played = []
    for frame in frames:
        go_to(frame)
        played.append([])
        for obj in objects:
            matrices = np.empty((len(obj.pose.bones) if obj.pose else 0, 4, 4), np.float32)
            if obj.pose:
                obj.pose.bones.foreach_get("matrix", matrices.ravel())
            played[-1] += [np.array(obj.matrix_world), *(np.array(obj.matrix_world, float) @ matrices.swapaxes(1, 2))]
    return np.array(played, float)


def joints_of(objects, matrices, off_axis=0.0):
    """Heads and tails, and points beside them by a share of the bone's length."""
    lengths = [n for obj in objects for n in (0, *(b.bone.length for b in (obj.pose.bones if obj.pose else ())))]
    around = [(0, 0), (off_axis, 0), (-off_axis, 0), (0, off_axis), (0, -off_axis)]
    points = np.array([(x, y, z) for y in (0, 1) for x, z in around])[None] * np.array(lengths)[:, None, None]
    return np.einsum("fnij,npj->fnpi", matrices[..., :3, :3], points) + matrices[..., None, :3, 3]


def strayed(objects, before, after, off_axis=0.1):
    """The worst distance and the worst angle between two results of `in_world`."""
    moves = joints_of(objects, after, off_axis) - joints_of(objects, before, off_axis)
    return np.linalg.norm(moves, axis=-1).max(), worst(rotations_of(before), rotations_of(after))


def rig_size(rig):
    points = [point for bone in rig.data.bones for point in (bone.head_local, bone.tail_local)]
    return np.ptp(points, axis=0).max() * max(rig.matrix_world.to_scale())


def check_way_out(obj):
    """What convert has just left alone converts once it is flattened, and the scene plays as it did."""
    scene, objects = bpy.context.scene, list(bpy.context.scene.objects)
    frames, mode = subframes(scene.frame_start, scene.frame_end, 100), obj.rotation_mode
    before = in_world(objects, frames.repeat(2))[1::2]  # an animated influence lags by one evaluation
    run("flatten", left_alone=True)
    assert not run("convert", mode="QUATERNION").skipped and obj.rotation_mode != mode
    assert np.less(strayed(objects, before, in_world(objects, frames)), (0.01, 0.6)).all()


def key_count():
    return sum(len(fc.keyframe_points) for a in bpy.data.actions for bag in containers(a) for fc in bag.fcurves)


def play_alone(obj, action, frames, slot=None, play=whole_playback):
    """One action from the rest pose, leaving the object as it was."""
    animation = obj.animation_data_create()
    before = animation.action, animation.action_slot if SLOTTED else None, animation.use_nla
    owners = [obj, *(obj.pose.bones if obj.pose else ())]
    props = ("rotation_quaternion", "rotation_euler", "rotation_axis_angle", "location", "scale")
    poses = [[getattr(owner, prop)[:] for prop in props] for owner in owners]
    animation.use_nla = False
    assign(obj, action, slot)
    for owner in owners if action != before[0] else ():
        owner.rotation_quaternion, owner.rotation_euler, owner.rotation_axis_angle = (
            (1, 0, 0, 0),
            (0, 0, 0),
            (0, 0, 1, 0),
        )
        if owner != obj:
            owner.location, owner.scale = (0, 0, 0), (1, 1, 1)
    played = play(obj, frames)
    assign(obj, *before[:2])
    animation.use_nla = before[2]
    for owner, pose in zip(owners, poses, strict=True):
        for prop, values in zip(props, pose, strict=True):
            setattr(owner, prop, values)
    return played


def errors(a, b):
    return np.degrees((a.inv() * b).magnitude())


def worst(a, b):
    return np.max(errors(a, b))


def steps(played):
    return errors(played[:-1], played[1:])


def travel(owner, first, last):
    return steps(playback(owner, np.arange(first, last + 0.01, 0.125))).sum()


def _column(points, name, width, dtype):
    array = np.empty(len(points) * width, dtype)
    points.foreach_get(name, array)
    return array.tobytes()


def curve_state(fcurve):
    points = fcurve.keyframe_points
    columns = [_column(points, name, 2, np.float32) for name in ("co", "handle_left", "handle_right")]
    columns += [
        _column(points, name, 1, np.int32)
        for name in ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
    ]
    modifiers = [(m.type, m.mute, getattr(m, "mode_after", "")) for m in fcurve.modifiers]
    return (
        fcurve.data_path,
        fcurve.array_index,
        fcurve.group and fcurve.group.name,
        fcurve.mute,
        fcurve.extrapolation,
        modifiers,
        columns,
    )


def action_state(action, keep=lambda path: True):
    return [[curve_state(fc) for fc in bag.fcurves if keep(fc.data_path)] for bag in containers(action)]


def records_of(action):
    return action["rotation_lab"].to_dict() if "rotation_lab" in action else None


def data_blocks():
    kinds = (
        "objects",
        "actions",
        "meshes",
        "curves",
        "armatures",
        "materials",
        "collections",
        "scenes",
        "node_groups",
        "hair_curves",
    )
    return {kind: sorted(getattr(bpy.data, kind).keys()) for kind in kinds}


def file_state(poses=False):
    """All that a job could change. Poses are left out unless asked for, since playback moves them."""
    state = {
        action.name: (action_state(action), [bag.groups.keys() for bag in containers(action)], records_of(action))
        for action in bpy.data.actions
    }
    for obj in bpy.data.objects:
        animation, owners = obj.animation_data, [obj, *(obj.pose.bones if obj.pose else ())]
        holders = [animation, *(strip for track in animation.nla_tracks for strip in track.strips)] if animation else []
        state["object", obj.name] = (
            [holder.action and holder.action.name for holder in holders],
            [(o.rotation_mode, [(getattr(c, "euler_order", ""), c.enabled) for c in o.constraints]) for o in owners],
            [own.mute for own in (*animation.drivers, *animation.nla_tracks)] if animation else [],
            [
                (owner.rotation_euler[:], owner.rotation_quaternion[:], owner.rotation_axis_angle[:])
                for owner in owners
                if poses
            ],
        )
    return state, data_blocks()
