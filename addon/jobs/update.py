"""Follow the animator's edits of baked and converted tracks."""

from collections.abc import Sequence

from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.planning.baking import Baked, updated
from ..core.planning.planner import Planner
from ..core.planning.refitting import Writing
from ..core.report import Report, counted
from ..edits.applying import apply
from ..edits.file import File
from ..edits.planning import Job, planned
from ..edits.plans import Plan
from ..edits.recording import Recorded, recorded_clips, rewriting_records
from ..options import RecordOptions


def update(file: File, targets: Sequence[Target], options: RecordOptions) -> Job:
    clips, weights = recorded_clips(file, targets, options.actions)

    def planner_for(target: Target) -> Planner[Plan]:
        def work(found: Recorded) -> Planner[Baked | None]:
            if not (found.record and (found.is_edited or found.record.stale.any())):
                return None
            writing = Writing(target.mode, file.seen(target.obj, found.clip), file.values_matter(target))
            return (yield from updated(found.record, found.track, writing))

        return rewriting_records(file, target, clips[target], work)

    report = Report("update")
    plans = yield from planned(file, report, planner_for, weights)
    with Transaction() as transaction:
        done = apply(file, plans, transaction, report)
        report.headline = f"Updated {counted(len(done), 'target')}" if done or report.skipped else "Already up to date"
    return report
