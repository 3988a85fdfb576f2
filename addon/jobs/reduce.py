"""Thin dense rotation curves by true angle."""

from collections.abc import Sequence

from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.planning.planner import Planner
from ..core.planning.reducing import reduced
from ..core.report import Report, counted
from ..edits.applying import apply
from ..edits.plans import File, Job, Plan, planned
from ..edits.rewriting import keyed_clips, rewriting
from ..options import ReduceOptions


def reduce(file: File, targets: Sequence[Target], options: ReduceOptions) -> Job:
    clips, weights = keyed_clips(file, targets, options.actions)

    def plan(target: Target) -> Planner[Plan]:
        literal = file.values_matter(target)
        return rewriting(
            file, target, clips[target], options.tolerance, lambda _, track: reduced(track, options.tolerance, literal)
        )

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
