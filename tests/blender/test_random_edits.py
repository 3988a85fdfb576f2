"""Seeded sequences of edits, jobs and undos, in which no pose may be lost.

ROTATION_LAB_SEQUENCES sets how many are run.
"""

import os

import bpy
import numpy as np
import pytest
from animating import delete, interpolate, key_pose, move, paste, poses_of, retime, select_keys, set_handles
from judging import errors, file_state, go_to, ops, playback, run, subframes, worst
from random_scenes import pick
from rigging import MODES, curves_of, cycle, euler, frames_of, key, new_object, new_rig, select_bones, values_of

SEQUENCES = int(os.environ.get("ROTATION_LAB_SEQUENCES", 60))
METHODS = ("SLERP",) * 5 + ("NLERP", "AXIS_ANGLE", "SQUAD", "BEZIER", "SPLINE", "EULER_LINEAR", "EULER_BEZIER")
EXPECTED = (
    "is baked",
    "no stored original",
    "no keyed motion",
    "are stepped",
    "no axis",
    "only record",
    "too fast to key",
)


def subject():
    obj = bpy.context.view_layer.objects.active
    return obj.pose.bones[0] if obj.pose else obj


def begin(random):
    mode = pick(random, ("XYZ", "XYZ", "QUATERNION", "QUATERNION", "ZXY", "AXIS_ANGLE"))
    if random.random() < 0.3:
        select_bones(new_rig(mode=mode), "Bone")
    else:
        new_object(mode)
    frames = np.cumsum(random.integers(4, 20, random.integers(2, 7))).tolist()
    degrees = random.uniform(-1, 1, (len(frames), 3)) * pick(random, (20, 60, 85)) * pick(random, (1, 1, 1, (0, 0, 3)))
    if random.random() < 0.3:
        degrees[-1] = degrees[-2]
    key(subject(), frames, values_of(euler(degrees), mode), pick(random, ("BEZIER", "BEZIER", "LINEAR", "CONSTANT")))
    if random.random() < 0.1:
        cycle(subject())
    return set(frames)


def edit(random, owner, poses):
    """Gives the frames that now hold the animator's poses."""
    frames, kind = sorted(poses), pick(random, ("key", "key", "over", "move", "shift", "scale", "delete", "other"))
    frame = pick(random, frames)
    if kind in ("key", "over"):
        frame = pick(random, frames_of(owner)) if kind == "over" else int(random.integers(-5, frames[-1] + 15))
        key_pose(owner, frame, random.uniform(-70, 70, 3))
        return poses | {frame}
    if kind == "move" and (by := int(random.integers(-9, 10))) and frame + by not in poses:
        move(owner, frame, by)
        return poses - {frame} | {frame + by}
    if kind == "shift":
        retime(owner, lambda old: old + 7, first=frame)
        return {old + 7 * (old >= frame) for old in poses}
    if kind == "scale" and frames[-1] < 200:
        retime(owner, lambda old: 2 * old)
        return {2 * old for old in poses}
    if kind == "delete" and len(frames) > 2:
        delete(owner, frame)
        return poses - {frame}
    if (kind := pick(random, ("paste", "interpolate", "handle"))) == "paste" and frame % 1 == 0:
        at, last = int(frames_of(owner)[-1]) + 9, pick(random, [other for other in frames if other >= frame])
        paste(owner, frame, last, at)
        return poses | {float(np.float32(old + at - frame)) for old in poses if frame <= old <= last}
    if kind == "interpolate":
        interpolate(owner, frame, pick(random, ("CONSTANT", "LINEAR", "BEZIER", "SINE", "BACK")))
    for point in pick(random, curves_of(owner)).keyframe_points if kind == "handle" else ():
        if point.co[0] == frame:
            set_handles(point, (-0.7, random.normal(0, 2)), (0.7, random.normal(0, 2)))
    return poses


def random_job(random, owner, poses):
    job = pick(random, ("bake",) * 4 + ("update",) * 5 + ("restore", "convert", "set_turns"))
    if job == "convert":
        return job, {"mode": pick(random, MODES)}
    if job == "set_turns":
        go_to(int(random.uniform(min(poses), max(poses) - 1)) + 1)
        return job, {"turns": pick(random, (0, -1, 1))}
    options = {"method": pick(random, METHODS)} if job == "bake" else {}
    first, last = sorted(random.uniform(min(poses), max(poses), 2))
    select_keys(owner, frames=[pose for pose in poses if pose >= first] or poses)
    if job == "restore":
        return job, {"selected_keys": bool(last > np.median(list(poses)))}
    for more in (
        {"keys": "EVERY_FRAME"},
        {"mode": pick(random, MODES)},
        {"timing": "EVEN"},
        {"selected_keys": True},
        {"frame_start": int(first), "frame_end": int(last) + 1},
    ):
        options |= more if job == "bake" and random.random() < 0.15 else {}
    return job, options


def check_job(random, poses):
    job, options = random_job(random, subject(), poses)
    frames, between = sorted(poses), subframes(min(poses), max(poses), 150, random)
    before, played = playback(subject(), frames), playback(subject(), between)
    bpy.ops.ed.undo_push()
    state = file_state()
    try:
        report = run(job, **options)
    except RuntimeError as error:
        assert any(text in str(error) for text in EXPECTED) and "Traceback" not in str(error), (job, options, error)
        assert file_state() == state
        return
    assert errors(playback(subject(), frames), before).max() < 0.003, (job, options)
    assert not report.edits or poses <= {*poses_of(subject()), *frames_of(subject(), "BREAKDOWN")}
    moved = worst(playback(subject(), between), played)
    assert moved <= 1.2 * max((edit.change for edit in report.edits), default=0) + 0.01, (job, options)
    if job == "update":
        assert run("update").headline == "Already up to date"
    if random.random() < 0.2:
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        assert file_state() == state


@pytest.mark.parametrize("seed", range(SEQUENCES))
def test_no_pose_is_lost(seed):
    random = np.random.default_rng(seed)
    poses = begin(random)
    ops.bake()
    for _ in range(8):
        for _ in range(pick(random, (0, 1, 1, 1, 2, 3))):
            poses = edit(random, subject(), poses)
        check_job(random, poses)
