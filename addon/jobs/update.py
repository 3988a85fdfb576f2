"""Follow the animator's edits of baked and converted tracks."""

from collections.abc import Sequence

from ..blender.scratch import scratch_kept
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.report import Job, Report, counted
from ..edits.applying import apply
from ..edits.file import File
from ..edits.planning import planned
from ..edits.recording import recorded_clips
from ..edits.updating import updating
from ..options import RecordOptions


def update(file: File, targets: Sequence[Target], options: RecordOptions) -> Job:
    clips, weights = recorded_clips(file, targets, options.actions)

    report = Report("update")
    with scratch_kept():
        plans = yield from planned(file, report, lambda target: updating(file, target, clips[target]), weights)
    with Transaction() as transaction:
        done = apply(file, plans, transaction, report)
        report.headline = f"Updated {counted(len(done), 'target')}" if done or report.skipped else "Already up to date"
    return report
