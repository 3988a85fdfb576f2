"""Real files. These tests skip where the samples are absent."""

import os
import re

import bpy
import numpy as np
import pytest
from judging import (
    curve_state,
    file_state,
    in_world,
    key_count,
    ops,
    play_alone,
    rig_size,
    run,
    strayed,
    subframes,
    worst,
)
from rigging import CAPTURES, CHARACTERS, EVERY_SAMPLE, MODES, ORDERS, SLOTTED, containers, open_sample, property_of
from scipy.spatial.transform import Rotation

WHIP_ERROR = re.compile(r"up to ([\d.]+)° off")
SUBFRAMES = int(os.environ.get("ROTATION_LAB_SUBFRAMES", 200))  # of each action, in the test of every mode


def rotation_curves(action):
    return [fc for bag in containers(action) for fc in bag.fcurves if ".rotation_" in f".{fc.data_path}"]


def frames_by_owner(action):
    owners = {}
    for fcurve in rotation_curves(action):
        co = np.empty(2 * len(fcurve.keyframe_points), np.float32)
        fcurve.keyframe_points.foreach_get("co", co)
        owners.setdefault(fcurve.data_path.rpartition(".")[0], set()).update(co[::2].tolist())
    return owners


def pairings():
    """Each object with each action that is its own, or that holds its bones."""
    for obj in bpy.context.scene.objects:
        animation = obj.animation_data
        holders = [animation, *(strip for track in animation.nla_tracks for strip in track.strips)] if animation else []
        own = {holder.action: holder.action_slot if SLOTTED else None for holder in holders if holder.action}
        for action in bpy.data.actions:
            owners = frames_by_owner(action)
            if owners and (action in own or (obj.pose and any(owners))):
                yield obj, action, own.get(action)


def played_actions():
    played = {}
    for obj, action, slot in pairings():
        first, last = action.frame_range
        frames = subframes(first, last, min(int(4 * (last - first)) + 1, 3000))
        played[obj, action, slot] = frames, play_alone(obj, action, frames, slot)
    return played


def keyed_poses():
    return sum(len(frames) for action in bpy.data.actions for frames in frames_by_owner(action).values())


def check_playback(before, tolerance):
    for (obj, action, slot), (frames, expected) in before.items():
        assert worst(play_alone(obj, action, frames, slot), expected) <= tolerance, action.name


@pytest.mark.parametrize("name", EVERY_SAMPLE)
def test_every_action_converts_to_euler_and_back(name):
    open_sample(name)
    before, poses = played_actions(), keyed_poses()
    assert before
    for mode in ("YZX", "QUATERNION"):
        report = run("convert", mode=mode)
        assert not report.skipped
        check_playback(before, 0.1)
        if name in CHARACTERS:
            assert keyed_poses() <= 1.3 * poses
        before = played_actions()


def evaluated(action, owner, frames):
    """Blender's evaluation of the owner's curves, which is far quicker than playing the scene."""
    mode = owner.rotation_mode
    from_rest = mode == "QUATERNION" and action != owner.id_data.animation_data_create().action
    values = np.tile((1.0, 0, 0, 0) if from_rest else getattr(owner, property_of(mode))[:], (len(frames), 1))
    path = owner.path_from_id(property_of(mode))
    for fcurve in (fcurve for fcurve in rotation_curves(action) if fcurve.data_path == path and not fcurve.mute):
        values[:, fcurve.array_index] = np.fromiter(map(fcurve.evaluate, frames.tolist()), float)
    if mode in ORDERS:
        return Rotation.from_euler(mode.lower(), values[:, ["XYZ".index(axis) for axis in mode]])
    if mode == "QUATERNION":
        return Rotation.from_quat(values, scalar_first=True)
    return Rotation.from_rotvec(values[:, :1] * values[:, 1:] / np.linalg.norm(values[:, 1:], axis=1, keepdims=True))


@pytest.mark.parametrize("name", EVERY_SAMPLE)
def test_every_mode_and_reduce_hold_and_report_their_true_error(name, tmp_path):
    open_sample(name)
    for action in bpy.data.actions:
        action.use_fake_user = True
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "sample.blend"))

    def poses(place, frames):
        obj = bpy.data.objects[place.object]
        return evaluated(bpy.data.actions[place.action], obj.pose.bones[place.bone] if place.bone else obj, frames)

    wrong = []
    for job, options in [("reduce", {"actions": "ALL"}), *(("convert", {"mode": mode}) for mode in MODES)]:
        report, tolerance = run(job, **options), 0.5 if job == "reduce" else 0.1
        assert not report.skipped
        report.edits = [edit for edit in report.edits if edit.mode in MODES]
        frames = [
            np.append(subframes(*bpy.data.actions[edit.place.action].frame_range, SUBFRAMES, seed), edit.worst_frame)
            for seed, edit in enumerate(report.edits)
        ]
        after = [poses(edit.place, at) for edit, at in zip(report.edits, frames, strict=True)]
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "sample.blend"))
        for edit, at, played in zip(report.edits, frames, after, strict=True):
            error = worst(played, poses(edit.place, at))
            # What Blender rounds beside the keys of a whip is stated in a note.
            notes = " ".join(note.text for note in report.notes if note.place == edit.place)
            stated = np.clip(error, edit.worst_error, max([edit.worst_error, *map(float, WHIP_ERROR.findall(notes))]))
            if error > 1.2 * tolerance or stated != pytest.approx(error, rel=0.2, abs=0.002):
                wrong.append((options, edit.place.bone, edit.place.action, edit.worst_error, error))
    assert not wrong, "\n".join(map(str, wrong))


@pytest.mark.parametrize("name", EVERY_SAMPLE)
def test_jobs_run_and_undo_restores_the_file(name):
    open_sample(name)
    bpy.ops.ed.undo_push()
    before = file_state()
    for job, options in (
        ("bake", {"actions": "ALL"}),
        ("bake", {"keys": "EVERY_FRAME", "mode": "XZY"}),
        ("compare", {}),
    ):
        assert getattr(ops, job)("EXEC_DEFAULT", True, **options) == {"FINISHED"}
        assert file_state() != before
        bpy.ops.ed.undo()
        assert file_state() == before
    assert all(check.passed for check in run("cross_check").checks)


@pytest.mark.parametrize("name", EVERY_SAMPLE)
def test_baked_actions_follow_a_retiming_and_restore_exactly(name):
    def delay(frames):
        for fcurve in (fcurve for action in bpy.data.actions for fcurve in rotation_curves(action)):
            for name in ("co", "handle_left", "handle_right"):
                places = np.empty((len(fcurve.keyframe_points), 2), np.float32)
                fcurve.keyframe_points.foreach_get(name, places.ravel())
                fcurve.keyframe_points.foreach_set(name, (places + np.float32([frames, 0])).ravel())

    def curves():
        return {(a.name, fc.data_path, fc.array_index): fc for a in bpy.data.actions for fc in rotation_curves(a)}

    def played(shift):
        return {
            path: (len(fc.keyframe_points), [fc.evaluate(at + shift) for at in np.arange(0.125, 60, 3.5)])
            for path, fc in curves().items()
        }

    open_sample(name)
    states, before = {path: curve_state(fc) for path, fc in curves().items()}, played(0)
    assert not run("bake", actions="ALL").skipped
    run("restore", actions="ALL")
    assert all(curve_state(fc) == states[path] for path, fc in curves().items() if path in states)
    run("bake", actions="ALL", method="SQUAD")
    delay(3)
    assert not run("update", actions="ALL").skipped + run("restore", actions="ALL").skipped
    after = played(3)
    wrong = [p for p, (keys, values) in before.items() if after[p] != (keys, pytest.approx(values, abs=1e-3))]
    assert not wrong


def in_the_world(frames_for):
    def play(obj, frames):
        return in_world([obj], frames)

    for action in bpy.data.actions:
        action.use_fake_user = True
    own = [(obj, action, slot, frames_for(action)) for obj, action, slot in pairings()]
    return [(obj, play_alone(obj, action, frames, slot, play)) for obj, action, slot, frames in own]


@pytest.mark.parametrize("name", EVERY_SAMPLE)
def test_every_action_reduces_within_both_bounds_in_the_world(name):
    open_sample(name)

    def frames_for(action):
        return subframes(*action.frame_range, min(int(6 * np.ptp(action.frame_range)) + 1, 15 * SUBFRAMES))

    before, keys = in_the_world(frames_for), key_count()
    assert not run("reduce", actions="ALL").skipped and key_count() <= keys
    for (obj, old), (_, new) in zip(before, in_the_world(frames_for), strict=True):
        size = rig_size(obj) if obj.pose else max(*obj.dimensions, 2 * obj.empty_display_size)
        moved, turned = strayed([obj], old, new)
        assert moved <= size / 1000 and turned <= 0.5, obj.name


# What Decimate leaves of all curves at a margin of 0.004, and the worst distance of a head or tail on the samples.
@pytest.mark.parametrize(
    ("name", "keys", "distance", "share"),
    [
        ("cartwheel.bvh", 9725, 0.148, 0.35),
        ("dab.bvh", 9650, 0.378, 0.35),
        ("ballet.bvh", 10992, 0.854, 0.35),
        ("indian_dance.bvh", 28231, 0.106, 0.35),
        ("mannequin.glb", 15120, 0.0149, 0.7),
    ],
)
def test_reduce_needs_a_fraction_of_decimates_keys(name, keys, distance, share):
    open_sample(name)
    samples = {action: sorted(set().union(*frames_by_owner(action).values())) for action in bpy.data.actions}
    before = in_the_world(samples.get)
    run("reduce", actions="ALL", samples_only=True, distance=distance, tolerance=np.radians(45))
    assert key_count() <= share * keys
    for (obj, old), (_, new) in zip(before, in_the_world(samples.get), strict=True):
        assert strayed([obj], old, new)[0] <= distance


@pytest.mark.parametrize("name", ["fox.glb", "mannequin.glb", "wasp.fbx", "robot.blend", "interpolation.glb"])
def test_reduce_holds_on_imported_characters(name):
    open_sample(name)
    before = played_actions()
    report = run("reduce", actions="ALL")
    assert not report.skipped and all(edit.keys_after <= edit.keys_before for edit in report.edits)
    check_playback(before, 0.5)


def plant(action, rig, random):
    """Rewrite runs of keys as other names for the same poses. Gives the bones and frames where runs begin."""
    by_path, planted = {}, set()
    for fcurve in rotation_curves(action):
        by_path.setdefault(fcurve.data_path, []).append(fcurve)
    for path, fcurves in by_path.items():
        frames = [[point.co[0] for point in fcurve.keyframe_points] for fcurve in fcurves]
        name = path.split('"')[1] if '"' in path else ""
        if name not in rig.pose.bones or len(frames[0]) < 2 or frames != [frames[0]] * (3 + ("quaternion" in path)):
            continue
        first, mode = int(random.integers(1, len(frames[0]))), rig.pose.bones[name].rotation_mode
        scale, shift = -np.ones(4), np.zeros(4)
        if mode != "QUATERNION":
            wrap = (np.ones(3), np.eye(3)[random.integers(3)] * random.choice([-2, 2]) * np.pi)
            scale, shift = (
                wrap
                if random.random() < 0.5
                else (np.where(np.array(list("XYZ")) == mode[1], -1, 1), np.full(3, np.pi))
            )
        last = first + int(random.integers(1, 40))
        for fcurve in fcurves:
            for point in fcurve.keyframe_points[first:last]:
                for place in (point.handle_left, point.handle_right, point.co):
                    place.y = place.y * scale[fcurve.array_index] + shift[fcurve.array_index]
            fcurve.update()
        planted.add((action.name, name, frames[0][first - 1]))
    return planted


@pytest.mark.parametrize("name", [*CAPTURES[:3], *CHARACTERS, "fox.glb", "mannequin.glb"])
def test_planted_faults_are_found_and_undone(name):
    open_sample(name)
    run("repair", actions="ALL")
    [rig] = [obj for obj in bpy.context.scene.objects if obj.pose]
    for action in bpy.data.actions:
        for fcurve in rotation_curves(action):
            fcurve.update()  # old files hold automatic handles that today's Blender would place otherwise
    before, random = played_actions(), np.random.default_rng(7)
    planted = set().union(*(plant(action, rig, random) for action in bpy.data.actions))
    found = {(f.place.action, f.place.bone, f.frame) for f in run("scan", actions="ALL").findings if f.safe}
    assert planted and planted <= found
    run("repair", actions="ALL")
    for (obj, action, slot), (frames, expected) in before.items():
        assert worst(play_alone(obj, action, frames, slot), expected) < 0.002
    assert not run("repair", actions="ALL").changed
