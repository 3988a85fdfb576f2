"""A report as plain-text tables."""

from collections.abc import Sequence

from .report import LABELS, Finding, Report


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], most: int | None, unlisted: int = 0) -> list[str]:
    if not rows:
        return []
    shown = [header, *rows[:most]]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in shown]
    more = len(rows) + unlisted + 1 - len(shown)
    return lines + [f"and {more:,} more"] * bool(more)


def _finding_rows(findings: Sequence[Finding]) -> list[tuple[str, ...]]:
    return [(str(f.place), f"{f.frame:g}", LABELS[f.kind], f.amount, f.remedy) for f in findings]


def as_text(report: Report, most: int | None = None) -> str:
    """The report, with at most `most` rows in each of the tables that can grow long."""
    edits = [
        (
            str(e.place),
            e.mode,
            f"{e.keys_before:,} → {e.keys_after:,}",
            f"{e.worst_error:.4f}°",
            f"{e.worst_frame:g}",
            f"{e.change:.2f}°",
            f"{e.change_frame:g}",
        )
        for e in sorted(report.edits, key=lambda edit: -edit.worst_error)[:most]
    ]
    checks = [
        (
            c.operation,
            f"{c.cases:,}",
            f"{c.worst_difference:.1e}°",
            f"{c.threshold:.1e}°",
            "agrees" if c.passed else "DIFFERS",
        )
        for c in report.checks
    ]
    rows = [
        (
            r.label,
            f"{r.travelled:.1f}°",
            f"{r.peak_speed:.2f}°/frame",
            f"{r.worst_deviation:.2f}°",
            f"{r.worst_frame:g}",
            f"{r.distance:.4g}",
            f"{r.distance_frame:g}",
            f"{r.keys:,}",
        )
        for r in report.comparison
    ]
    lines = [
        *_table(
            ("Track", "Mode", "Keys", "Worst error", "Frame", "Change", "Frame"),
            edits,
            most,
            len(report.edits) - len(edits),
        ),
        *_table(("Repaired", "Frame", "Fault", "Size", "Mend"), _finding_rows(report.repaired), most),
        *_table(("Found", "Frame", "Fault", "Size", "Remedy"), _finding_rows(report.findings), most),
        *_table(("Operation", "Cases", "Worst difference", "Threshold", "Verdict"), checks, None),
        *_table(("Method", "Travel", "Peak speed", "Deviation", "Frame", "Distance", "Frame", "Keys"), rows, None),
        *_table(("Notes",), [(str(note),) for note in report.notes], most),
        *_table(("Left alone",), [(str(message),) for message in report.skipped], None),
    ]
    return "\n".join([*lines, ", ".join(report.facts)])
