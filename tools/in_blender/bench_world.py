"""The jobs that hold a distance in the world, beside Blender's own tools. Errors come from the scene's playback."""

import math
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import bpy
import numpy as np
import workloads
from bench_jobs import samples, saved, timed
from bl_ext.user_default.rotation_lab.addon.blender.clips import assign, fcurves_of, slots_of
from bl_ext.user_default.rotation_lab.addon.blender.scenes import go_to
from bl_ext.user_default.rotation_lab.addon.blender.skeletons import rest_box
from timing import duration, row, table
from workloads import context, open_for_timing, ops

HEIGHT = 1800  # millimetres: distances are given for a character of this size


def _joints(frames: Any) -> Any:
    bones, points = context.object.pose.bones, np.empty((len(frames), 2, 3 * len(context.object.pose.bones)), "f4")
    for frame, (heads, tails) in zip(frames, points, strict=True):
        go_to(context.scene, frame)
        bones.foreach_get("head", heads)
        bones.foreach_get("tail", tails)
    return points.reshape(-1, 3)


def _each_action() -> Iterator[Any]:
    animation = context.object.animation_data
    for track in animation.nla_tracks[:]:
        animation.nla_tracks.remove(track)
    for action in bpy.data.actions:
        assign(animation, action, slots_of(action)[0])
        yield action


def _decimate_all() -> None:
    for _ in _each_action():
        workloads.decimate()


def _keys(actions: Any) -> int:
    return sum(len(fcurve.keyframe_points) for action in actions for fcurve in fcurves_of(action))


def _apart(old: Any, new: Any) -> float:
    return float(np.linalg.norm(new - old, axis=-1).max())


def _millimetres(distance: float) -> str:
    return f"{distance / np.ptp(rest_box(context.object), axis=0).max() * HEIGHT:.1f} mm"


def _on(frames: dict[str, Any]) -> Any:
    return np.concatenate([_joints(frames[action.name]) for action in _each_action()])


def reduce() -> None:
    columns = ("File", "Keys", "Decimate", "Samples Only", "Between samples too", "Defaults")
    table("Reduce, given the worst distance that Decimate leaves on the samples", *columns)
    for path in samples("cartwheel.bvh", "dab.bvh", "ballet.bvh", "indian_dance.bvh", "mannequin.glb"):
        open_for_timing(path)
        frames = {own.name: [key.co.x for key in fcurves_of(own)[0].keyframe_points] for own in bpy.data.actions}
        before, keys = _on(frames), _keys(bpy.data.actions)
        theirs, their_keys, distance = timed(_decimate_all, path), _keys(bpy.data.actions), _apart(before, _on(frames))
        cells = [f"{their_keys:,} keys, {_millimetres(distance)}, {duration(theirs)}"]
        loose = {"distance": distance, "tolerance": math.radians(45)}
        for settings in (loose | {"samples_only": True}, loose, {}):
            ours, share = (
                timed(partial(ops.rotation_lab.reduce, actions="ALL", **settings), path),
                _keys(bpy.data.actions),
            )
            moved = _millimetres(_apart(before, _on(frames)))
            cells.append(f"{share / their_keys:.2f}× keys, {moved}, {duration(ours)} ({theirs / ours:.1f}×)")
        row(path.name, f"{keys:,}", *cells)


def _flatten_rig() -> None:
    ops.object.mode_set(mode="OBJECT")
    ops.rotation_lab.flatten()


def flatten() -> None:
    columns = ("Frames", "Bake Action", "Flatten", "Keys", "Speed")
    table("A Rigify shot with IK and a Combine layer", *columns)
    works: tuple[Callable[[], Any], ...] = workloads.bake_visual, _flatten_rig
    with tempfile.TemporaryDirectory() as folder:
        for last in (100, 500):
            path, frames = (
                saved(folder, partial(workloads.add_rigify_shot, last)),
                np.random.default_rng(0).uniform(1, last, 300),
            )
            open_for_timing(path)
            before, figures, cells = _joints(frames), [], []
            for work in works:
                seconds, keys = timed(work, path), _keys([context.object.animation_data.action])
                figures.append((seconds, keys))
                cells.append(f"{keys:,} keys, {_millimetres(_apart(before, _joints(frames)))}, {duration(seconds)}")
            (theirs, their_keys), (ours, our_keys) = figures
            row(last, *cells, f"{our_keys / their_keys:.3f}×", f"{theirs / ours:.2f}×")
