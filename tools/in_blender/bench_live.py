"""A Live update after one edit on a Rigify character, beside the scene's own evaluation."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

import workloads
from bl_ext.user_default.rotation_lab.addon import live as live_mode
from bl_ext.user_default.rotation_lab.addon import results
from bl_ext.user_default.rotation_lab.addon.blender import opening
from bl_ext.user_default.rotation_lab.addon.blender.targets import Target, select_only
from timing import duration, row, table
from workloads import context, ops

EDITS = 15
BONE = "upper_arm_fk.L"


def _took(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _edit(rig: Any, number: int) -> None:
    """Poses over old keys and between them, in turn."""
    context.scene.frame_set(9 + 12 * number)
    bone = rig.pose.bones[BONE]
    bone.rotation_quaternion = bone.rotation_quaternion.normalized() @ type(bone.rotation_quaternion)((1, 2, 3), 0.3)
    bone.keyframe_insert("rotation_quaternion")
    context.view_layer.update()


def _updates(rig: Any) -> list[tuple[float, float, float]]:
    """For each edit: the update, Blender's evaluation of it, and the look at all the other tracks."""
    times = []
    for number in range(EDITS):
        while live_mode.advance(context):
            pass
        _edit(rig, number)
        results.reports.clear()
        update, evaluation = _took(lambda: live_mode.advance(context)), _took(context.view_layer.update)
        assert results.reports["update"].headline == "Live updated 1 target"
        times.append((update, evaluation, _took(lambda: all(iter(lambda: live_mode.advance(context), False)))))
    return times


def live() -> None:
    columns = ("Frames", "Body", "One frame", "Update", "In frames", "Blender's redraw", "Looking at the rest")
    table("A Live update after one edit on a Rigify character, keyed every eighth frame", *columns)
    for frames in (250, 2500, 10_000):
        opening.empty_file()
        rig = workloads.add_rigify_character()
        workloads.key_controls(rig, frames)
        ops.object.mode_set(mode="OBJECT")
        ops.rotation_lab.bake()
        context.scene.rotation_lab.live = True
        for body in ("none", "skinned"):
            if body == "skinned":
                workloads.add_body(rig)
            select_only(Target(rig, BONE), context.view_layer)
            frame = median(_took(lambda at=at: context.scene.frame_set(at)) for at in range(1, 100))  # type: ignore[misc]
            update, evaluation, rest = map(median, zip(*_updates(rig), strict=True))
            cells = duration(frame), duration(update), f"{update / frame:.1f}", duration(evaluation), duration(rest)
            row(f"{frames:,}", body, *cells)
