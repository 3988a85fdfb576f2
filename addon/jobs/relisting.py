"""The list of faults, kept true as jobs edit what it names."""

from collections.abc import Iterable, Sequence
from glob import escape

from ..blender.targets import target_at, targets_of
from ..core.report import Finding, Report
from ..edits.file import File
from ..edits.planning import finish
from .scan import examined


def _rescanned(findings: Sequence[Finding], more_actions: Iterable[str]) -> list[Finding]:
    """What a scan finds now on the targets of these, in their actions and in those others."""
    targets = {own: target for own in findings if (target := target_at(own.place))}
    jittery = targets_of({target.obj for own, target in targets.items() if own.kind == "JITTER"})
    file = File(tuple(map(escape, {*(own.place.action for own in findings), *more_actions})))
    every = list(dict.fromkeys([*targets.values(), *jittery]))
    found = finish(examined(file, every, "ALL")) if every else []
    listed = {(target, own.kind == "JITTER") for own, target in targets.items()}
    return [item.finding for item in found if (item.target, item.fault.kind == "JITTER") in listed]


def list_after(report: Report, listed: Sequence[Finding]) -> tuple[Finding, ...]:
    """A list of faults, brought up to date with a job, the worst first."""
    edited, jittery = {edit.place.object for edit in report.edits}, {f.place for f in listed if f.kind == "JITTER"}
    # Jitter is judged over a whole rig, of which a repair may have seen only a part.
    left = [own for own in report.findings if own.kind != "JITTER" or own.place not in jittery]
    read = {own.place for own in (*report.repaired, *report.findings) if own.kind != "JITTER"}

    def unread(findings: Iterable[Finding]) -> list[Finding]:
        return [own for own in findings if own.kind == "JITTER" or own.place not in read]

    kept, doubted = list[Finding](), list[Finding]()
    for own in unread(listed):
        (doubted if report.job == "repair" or own.place.object in edited else kept).append(own)
    kept += unread(_rescanned(doubted, (edit.place.action for edit in report.edits)))
    same = {own: own for own in listed}  # the chosen row stays chosen
    return tuple(sorted((same.get(own, own) for own in kept + left), key=lambda own: -own.size))
