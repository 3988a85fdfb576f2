"""Thin dense rotation curves by true angle."""

from collections.abc import Sequence

from ..blender.clips import Clip
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.curves.track import Track
from ..core.planning.holding import Measured
from ..core.planning.planner import Planner
from ..core.planning.reducing import Reduction, reduced
from ..core.report import Report, counted
from ..edits.applying import apply
from ..edits.file import File
from ..edits.planning import Job, planned
from ..edits.plans import Plan
from ..edits.rewriting import keyed_clips, rewriting
from ..options import ReduceOptions


def reduce(file: File, targets: Sequence[Target], options: ReduceOptions) -> Job:
    clips, weights = keyed_clips(file, targets, options.actions)

    def plan(target: Target) -> Planner[Plan]:
        keeps_values = file.values_matter(target)

        def thinned(clip: Clip, track: Track) -> Planner[Measured | None]:
            seen = file.seen(target.obj, clip)
            return reduced(track, Reduction(options.tolerance, seen, keeps_values, options.samples_only))

        return rewriting(file, target, clips[target], thinned)

    report = Report("reduce")
    plans = yield from planned(file, report, plan, weights)
    with Transaction() as transaction:
        done = apply(file, plans, transaction, report)
        report.headline = (
            f"Reduced {counted(len(done), 'target')}"
            if done or report.skipped
            else "No keys to spare at this tolerance"
        )
    return report
