"""The latest results, which panels and the overlay draw and scripts may read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bpy

from .core.report import Finding, Place, Report


@dataclass
class Findings:
    """The list in the sidebar. `items` is replaced, never changed, so the overlay can tell when to rebuild."""

    items: tuple[Finding, ...] = ()
    chosen: Finding | None = None
    mark: int = 0  # the file's, while this list is true of it


reports: dict[str, Report] = {}  # by job
findings = Findings()
_earlier: dict[int, tuple[Finding, ...]] = {}  # by mark: the lists that an undo or a redo can lead to
rankings: dict[Place, list[Any]] = {}  # Euler orders by target, the best first


def record(report: Report) -> None:
    if report.changed:
        rankings.clear()
    if report.job in ("scan", "repair"):
        reports.pop("repair", None)
    if report.job == "flatten" and report.changed:
        reports.pop("convert", None)
    reports.pop(report.job, None)  # the latest comes last
    reports[report.job] = report


def _scenes() -> list[Any]:
    return [scene for scene in bpy.data.scenes if scene.is_editable]


def _mark_of_the_file() -> int:
    return int(max((scene.rotation_lab.findings_mark for scene in _scenes()), default=0))


def list_findings(report: Report, items: tuple[Finding, ...]) -> None:
    """Those that a job leaves. If it has changed anything, an undo brings the present list back."""
    for stale in ("scan", "repair") if items != findings.items else ():
        reports.pop(stale, None)
    if report.changed:
        _earlier[_mark_of_the_file()] = findings.items
        for scene in _scenes():  # any of them may be deleted
            scene.rotation_lab.findings_mark = max(*_earlier, findings.mark) + 1
    findings.items, findings.mark = items, _mark_of_the_file()


def remembered() -> Callable[[], None]:
    """Gives a way back to the results as they are now."""
    old_reports, items = dict(reports), findings.items

    def put_back() -> None:
        reports.clear()
        reports.update(old_reports)
        findings.items = items

    return put_back


def to_flatten() -> list[Place]:
    """The targets that the latest convert left alone, and that flattening would free."""
    return (
        [message.place for message in reports["convert"].skipped if message.can_flatten] if "convert" in reports else []
    )


@bpy.app.handlers.persistent
def forget_all(*_: Any) -> None:
    reports.clear()
    rankings.clear()
    _earlier.clear()
    findings.items = ()


@bpy.app.handlers.persistent
def forget_edits(*_: Any) -> None:
    """After an undo, reports of edits may describe what is no longer there."""
    if (mark := _mark_of_the_file()) != findings.mark:
        reports.pop("scan", None)
        _earlier[findings.mark] = findings.items
        findings.items, findings.mark = _earlier.get(mark, ()), mark
    for job in [job for job, report in reports.items() if report.changed]:
        del reports[job]
    rankings.clear()


HANDLERS = (("load_post", forget_all), ("undo_post", forget_edits), ("redo_post", forget_edits))
