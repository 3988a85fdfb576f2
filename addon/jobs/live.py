"""One step of Live: look at some tracks, and update those that have been edited."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..blender.clips import RECORDS, Clip
from ..blender.keys import fingerprint, is_locked, read_keys
from ..blender.scenes import present_frame
from ..blender.scratch import keep_scratch
from ..blender.targets import Target, existing
from ..blender.transaction import Transaction
from ..blender.unkeyed import Shown
from ..core.curves.curve import GENERATED
from ..core.curves.differences import same_values
from ..core.curves.gaps import rows_on
from ..core.report import Report, counted
from ..edits.applying import apply
from ..edits.file import File
from ..edits.planning import finish, planned
from ..edits.plans import Plan
from ..edits.updating import updating

Name = tuple[str, str]  # of an object and a bone; references to data do not outlive an undo
LOOKING = 0.004  # seconds that one step may spend on tracks that turn out unedited


@dataclass
class Step:
    report: Report | None = None
    shown: Shown | None = None  # to put back once Blender has evaluated the new curves
    spared: set[tuple[Any, str]] = field(default_factory=set)


def _clips(file: File, obj: Any) -> list[Clip]:
    clips = dict.fromkeys(use.clip for use in file.animation_uses(obj))
    return [clip for clip in clips if RECORDS in clip.action and clip.action.is_editable]


def recorded_names(objects: list[Any]) -> Iterator[Name]:
    file = File()
    for obj in objects:
        for clip in _clips(file, obj):
            originals = file.originals(clip)
            bones = originals.bones | (clip.bones if originals.has_orphans else set())
            yield from ((obj.name, bone) for bone in bones if isinstance(bone, str))


def adopt_keyed_over(scene: Any, targets: Sequence[Target]) -> None:
    """Keying the pose that a Generated key already holds changes only the key's selection, so it is caught here."""
    file = File()
    for target in targets:
        for clip in file.chosen_clips(target.obj, "ACTIVE") if _clips(file, target.obj) else ():
            if not file.originals(clip).may_have(target.bone):
                continue
            frame = file.clock(target.obj, clip).clip_frames(np.array([present_frame(scene)]))
            for fcurve in clip.fcurves(target, target.mode.prop).values():
                keys = read_keys(fcurve)
                [row] = rows_on(keys.frames, frame).tolist()
                if row >= 0 and keys.types[row] == GENERATED and fcurve.keyframe_points[row].select_control_point:
                    fcurve.keyframe_points[row].type = "KEYFRAME"


def _on_keys(file: File, plans: list[Plan], scene: Any) -> set[tuple[Any, str]]:
    """The updated rotations that show their keys, and no pose that is yet to be keyed."""
    found, frame = set(), np.array([present_frame(scene)])
    for plan in plans:
        target = plan.target
        played = [promise.old.values_at(frame)[0] for _, promise in plan.promises]
        if file.under_nla(target.obj) or any(same_values(own, target.values(target.mode)).all() for own in played):
            found.add((target.obj, target.path_of(target.mode.prop)))
    return found


class Follower:
    """Knows which tracks have not been edited since it last looked."""

    def __init__(self) -> None:
        self._seen: dict[tuple[str, str, str], tuple[int, bool]] = {}

    def _edited(self, file: File, target: Target) -> list[Clip]:
        """A track counts as seen from here on, so that one which cannot be updated is not tried again and again."""
        edited = []
        for clip in _clips(file, target.obj):
            if file.originals(clip).may_have(target.bone):
                key = clip.action.name, clip.slot_name, target.bone
                fcurves = clip.fcurves(target, target.mode.prop).values()
                now = fingerprint(fcurves), any(map(is_locked, fcurves))
                edited += [clip] * (self._seen.get(key) != now)
                self._seen[key] = now
        return edited

    def step(self, scene: Any, queue: list[Name], urgent: int) -> Step:
        """Takes names from the end of the queue: the `urgent` ones, then as many as there is time for."""
        clips: dict[Target, list[Clip]] = {}
        file, deadline = File(is_live=True), time.perf_counter() + LOOKING
        while queue and ((urgent := urgent - 1) >= 0 or not (clips or time.perf_counter() > deadline)):
            name, bone = queue.pop()
            if (target := existing(scene.objects.get(name), bone)) and (own := self._edited(file, target)):
                clips[target] = own
        if not clips:
            return Step()
        keep_scratch()
        report = Report("update")
        plans = finish(planned(file, report, lambda t: updating(file, t, clips[t]), dict.fromkeys(clips, 1.0)))
        if not (plans := [plan for plan in plans if plan.does_anything]):
            report.headline = "Live updated nothing"
            return Step(report if report.skipped else None)
        actions = {change.clip for plan in plans for change in plan.changes if change.clip}
        shared = [
            obj for clip in actions if clip.action.users > 1 + clip.action.use_fake_user for obj in file.users[clip]
        ]
        shown = Shown({plan.target.obj for plan in plans} | {*shared}, file.played_paths)
        step = Step(report, shown, _on_keys(file, plans, scene))
        with Transaction() as transaction:
            report.headline = f"Live updated {counted(len(apply(file, plans, transaction, report)), 'target')}"
        report.edits.clear()  # Live does not stop to measure how far the motion changed
        return step
