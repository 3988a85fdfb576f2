"""Mend the faults that have a safe mend, or one that the user chose."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..blender.clips import Clip
from ..blender.reading import live_fcurves, read_track, unkeyed_values
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.channels import Channels
from ..core.curves.curve import lone_key
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.planning.baking import TRACED_NOTE, Baked, baked
from ..core.planning.converting import Conversion, converted
from ..core.planning.planner import Planner
from ..core.planning.recipes import ENDS, Recipe
from ..core.planning.refitting import VALUES_NOTE, Writing
from ..core.planning.repairing import repair_of
from ..core.report import Finding, Job, Report
from ..edits.applying import apply
from ..edits.captures import keeps_values
from ..edits.file import File
from ..edits.planning import named, naming, planned
from ..edits.plans import Change, Plan, promise_of, written_clips
from ..edits.recording import Recorded, rewriting_records
from ..edits.rewriting import change_in_place
from ..options import RepairOptions
from .scan import Found, clean_bill, examined

REVIVAL_TOLERANCE = math.radians(0.05)
STRAIGHT = Recipe(timing=ENDS, path="SHORTEST", tolerance=math.radians(0.02))  # so fine that the ends keep their speed
KEEPING_THE_SCENE = ("SIGN_FLIP", "WRAP", "SOLUTION_JUMP", "UNNORMALISED")  # on the keyed poses, where they are safe


def _revived(file: File, item: Found) -> Planner[Change]:
    target, clip, mode = item.target, item.clip, item.target.mode
    dead, prop = target.property_for(item.track.kind), target.property_for(mode)
    if not item.fault.safe and read_track(file, target, clip):
        return Change(target, clip, dead, drop=(dead,))
    result = yield from converted(item.track, Conversion(mode, REVIVAL_TOLERANCE, file.seen(target.obj, clip)))
    promise = promise_of(result, live_fcurves(file, target, clip, item.track.kind), item.track)
    pose = unkeyed_values(file, target, clip, mode)
    promise.stood = Track(mode, tuple(lone_key(result.track.frames[0], value) for value in pose), pose)
    return Change(target, clip, prop, result.track.curves, (dead, prop), promise=promise, notes=result.notes)


def _straightened(file: File, item: Found) -> Planner[Plan]:
    """A bake of that segment alone, which `restore` takes back."""
    target, frames = item.target, np.array([item.fault.frame, item.fault.end])
    writing = Writing(target.mode, file.seen(target.obj, item.clip), file.values_matter(target))

    def work(found: Recorded) -> Planner[Baked]:
        record = found.own_record(STRAIGHT.tolerance)
        stops = record.stops[(record.stops >= frames[0]) & (record.stops <= frames[1])]
        done = yield from baked(record, found.track, STRAIGHT, writing, None, np.union1d(stops, frames))
        if left := [note for note in done.result.notes if note.endswith((TRACED_NOTE, VALUES_NOTE))]:
            raise RotationError(left[0])
        return done

    return rewriting_records(file, target, [item.clip], work)


def _plan(file: File, target: Target, items: Sequence[Found]) -> Planner[Plan]:
    if items[0].fault.kind == "GIMBAL":
        return (yield from _straightened(file, items[0]))
    plan = Plan(target, guarded=all(item.fault.safe and item.fault.kind in KEEPING_THE_SCENE for item in items))
    by_clip: dict[tuple[Clip, Channels], list[Found]] = {}
    for item in items:
        if item.fault.kind == "DEAD_CURVES":
            plan.changes.append((yield from named(item.clip, _revived(file, item))))
        else:
            by_clip.setdefault((item.clip, item.track.kind), []).append(item)
    for (clip, _), own in by_clip.items():
        track, faults = own[0].track, [item.fault for item in own]
        values_matter = any(fault.kind == "POP" for fault in faults) and keeps_values(file, target, clip, track)
        with naming(clip):
            result = repair_of(track, faults, file.seen(target.obj, clip), values_matter)
        plan.changes.append(change_in_place(target, clip, live_fcurves(file, target, clip, track.kind), track, result))
    return plan


def _is(item: Found, chosen: Finding) -> bool:
    finding = item.finding
    return (finding.place, finding.kind, not finding.distance) == (chosen.place, chosen.kind, not chosen.distance) and (
        finding.frame == chosen.frame or math.isnan(chosen.frame)
    )


def repair(file: File, targets: Sequence[Target], options: RepairOptions, chosen: Finding | None = None) -> Job:
    found = yield from examined(file, targets, "ALL" if chosen else options.actions)
    picked = [
        item
        for item in found
        if (_is(item, chosen) and item.fault.mendable if chosen else item.fault.is_taken(options.pops))
    ]
    if chosen and not picked:
        raise RotationError(f"{chosen.place} has no such fault to repair any more. Scan again")
    by_target: dict[Target, list[Found]] = {}
    for item in picked:
        by_target.setdefault(item.target, []).append(item)
    report = Report("repair")
    plans = yield from planned(
        file, report, lambda target: _plan(file, target, by_target[target]), dict.fromkeys(by_target, 1.0)
    )
    with Transaction() as transaction:
        done = apply(file, plans, transaction, report)
        mended, written = {item for plan in done for item in by_target[plan.target]}, written_clips(done)
        for item in found:
            clip = written.get((item.target.obj, item.clip), item.clip)  # a shared one has been copied
            (report.repaired if item in mended else report.findings).append(replace(item, clip=clip).finding)
        report.sum_up_repair(clean_bill(targets, options))
        report.headline += f" on {chosen.place.target}" if chosen else ""
    return report
