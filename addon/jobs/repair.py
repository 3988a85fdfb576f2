"""Mend the faults that have a safe mend, or one that the user chose."""

import math
from collections.abc import Sequence

import numpy as np

from ..blender.clips import Clip
from ..blender.reading import read_track
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.diagnosis.mending import mend
from ..core.errors import RotationError
from ..core.planning.converting import converted
from ..core.planning.planner import Planner
from ..core.report import Finding, Report, counted
from ..edits.applying import apply
from ..edits.plans import Change, File, Job, Plan, Promise, named, planned
from ..edits.rewriting import change_in_place
from ..options import ScanOptions
from .scan import Found, clean_bill, examined

POSE_TOLERANCE, REVIVAL_TOLERANCE = np.radians([0.002, 0.05]).tolist()


def _revived(file: File, item: Found) -> Planner[Change]:
    target, mode = item.target, item.target.mode
    dead, prop = target.property_for(item.track.kind), target.property_for(mode)
    if not item.fault.safe and read_track(file, target, item.clip):
        return Change(target, item.clip, dead, drop=(dead,))
    fit = yield from named(item.clip, converted(item.track, mode, REVIVAL_TOLERANCE, file.span(target.obj, item.clip)))
    promise = Promise(mode, mode.rest, fit, REVIVAL_TOLERANCE, item.track.key_count)
    return Change(target, item.clip, prop, fit.curves, (dead, prop), promise=promise, notes=fit.notes)


def _plan(file: File, target: Target, items: Sequence[Found]) -> Planner[Plan]:
    plan = Plan(target)
    by_clip: dict[Clip, list[Found]] = {}
    for item in items:
        if item.fault.kind == "DEAD_CURVES":
            plan.changes.append((yield from _revived(file, item)))
        else:
            by_clip.setdefault(item.clip, []).append(item)
    for clip, own in by_clip.items():
        fit = mend(own[0].track, [item.fault for item in own])
        plan.changes.append(change_in_place(target, clip, own[0].track, fit, POSE_TOLERANCE))
    return plan


def _is(item: Found, chosen: Finding) -> bool:
    finding = item.finding
    return (finding.place, finding.kind) == (chosen.place, chosen.kind) and (
        finding.frame == chosen.frame or math.isnan(chosen.frame)
    )


def repair(file: File, targets: Sequence[Target], options: ScanOptions, chosen: Finding | None = None) -> Job:
    found = yield from examined(file, targets, "ALL" if chosen else options.actions)
    picked = [item for item in found if (_is(item, chosen) and item.fault.mendable if chosen else item.fault.safe)]
    if chosen and not picked:
        raise RotationError(f"{chosen.place} has no such fault to repair any more. Scan again")
    by_target: dict[Target, list[Found]] = {}
    for item in picked:
        by_target.setdefault(item.target, []).append(item)
    findings = {item: item.finding for item in found}
    report = Report("repair")
    plans = yield from planned(
        file, report, lambda target: _plan(file, target, by_target[target]), dict.fromkeys(by_target, 1.0)
    )
    with Transaction() as transaction:
        mended = {item for plan in apply(file, plans, transaction, report) for item in by_target[plan.target]}
        report.repaired = [finding for item, finding in findings.items() if item in mended]
        report.findings = [finding for item, finding in findings.items() if item not in mended]
        left = f", {len(report.findings):,} left to choose" if report.findings else ""
        report.headline = f"Repaired {counted(len(mended), 'fault')}{left}" if found else clean_bill(options)
    return report
