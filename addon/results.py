"""The latest results, which panels and the overlay draw and scripts may read."""

from typing import Any

import bpy

from .core.report import Finding, Place, Report

reports: dict[str, Report] = {}  # by job
findings: list[Finding] = []  # the list in the sidebar
findings_version = 0
rankings: dict[Place, list[Any]] = {}  # Euler orders by target, the best first


def list_findings(found: list[Finding]) -> None:
    global findings_version
    findings[:], findings_version = found, findings_version + 1
    for window_manager in bpy.data.window_managers:
        listing = window_manager.rotation_lab  # type: ignore[attr-defined]
        listing.index = -1
        listing.findings.clear()
        for finding in findings:
            listing.findings.add().name = (
                f"{finding.place.bone or finding.place.object} {finding.place.action}"
            )


def record(report: Report) -> None:
    if report.changed:
        rankings.clear()
    if report.job in ("scan", "repair"):
        reports.pop("repair", None)
    reports[report.job] = report


@bpy.app.handlers.persistent
def forget_all(*_: Any) -> None:
    reports.clear()
    rankings.clear()
    list_findings([])


@bpy.app.handlers.persistent
def forget_edits(*_: Any) -> None:
    """After an undo, reports of edits may describe what is no longer there."""
    if "repair" in reports:
        reports.pop("scan", None)
        list_findings([])
    for job in [job for job, report in reports.items() if report.changed]:
        del reports[job]
    rankings.clear()


HANDLERS = (("load_post", forget_all), ("undo_post", forget_edits), ("redo_post", forget_edits))
