"""Take the jitter out of captures."""

from collections.abc import Sequence

from ..blender.clips import Clip
from ..blender.reading import live_fcurves
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.channels import LOCATION, Channels
from ..core.curves.soundness import check_sound
from ..core.errors import RotationError
from ..core.filters.smoothing import NO_SAMPLES, Smoothed, smoothed
from ..core.planning.planner import Planner, together
from ..core.planning.repairing import judged_on_keys
from ..core.report import Job, Report
from ..edits.captures import Settings, sampled_track
from ..edits.distances import apply_and_measure
from ..edits.file import File
from ..edits.planning import named, no_keys_error, planned, workload
from ..edits.plans import Change, Plan
from ..edits.rewriting import replacing_keys
from ..options import SmoothOptions


def smooth(file: File, targets: Sequence[Target], options: SmoothOptions) -> Job:
    if not targets:
        raise no_keys_error(targets)
    clips = {obj: file.chosen_clips(obj, options.actions) for obj in {target.obj for target in targets}}
    settings, results = Settings(file), dict[Change, Smoothed]()

    def change_of(target: Target, clip: Clip, kind: Channels) -> Planner[Change | None]:
        if not (track := sampled_track(file, target, clip, kind)):
            return None
        check_sound(bare := track.unmodified())
        keeps_values = kind is not LOCATION and (track.is_modified or file.values_matter(target))
        if not (own := smoothed(bare, options.cutoff, settings.of(target, clip), keeps_values)):
            return None
        result = yield from judged_on_keys(own.track, None)
        change = replacing_keys(file, target, clip, live_fcurves(file, target, clip, kind), track, result)
        results[change] = own
        return change if any(curve is not None for curve in change.curves) else None

    def planner_for(target: Target) -> Planner[Plan]:
        kinds = target.mode, LOCATION
        changes = yield from together(
            [named(c, change_of(target, c, kind)) for c in clips[target.obj] for kind in kinds]
        )
        return Plan(target, list(filter(None, changes)), guarded=False)

    report, weights = Report("smooth"), {target: workload(target, clips[target.obj])[1] + 1.0 for target in targets}
    plans = yield from planned(file, report, planner_for, weights)
    if not (results or report.skipped):
        raise RotationError(NO_SAMPLES)
    with Transaction() as transaction:
        done = [
            results[change] for plan in apply_and_measure(file, plans, transaction, report) for change in plan.changes
        ]
        too_short = sum(not own.cutoff for own in results.values())
        report.sum_up_smoothing([own.cutoff for own in done], sum(own.pops for own in done), too_short)
        report.name_unchosen(file.count_unchosen(targets, options.actions))
    return report
