"""Bring back the animator's own curves."""

from collections.abc import Sequence

from ..blender.scratch import scratch_kept
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.channels import Channels
from ..core.errors import RotationError
from ..core.planning.baking import Baked, restored, restored_in, selected_gaps
from ..core.planning.converting import Conversion
from ..core.planning.planner import Planner
from ..core.planning.refitting import Writing
from ..core.report import Job, Report, counted
from ..edits.applying import apply
from ..edits.file import File
from ..edits.mode_change import changing_mode, sources_of
from ..edits.planning import planned
from ..edits.plans import Plan
from ..edits.recording import NOT_BAKED, Recorded, recorded_clips, rewriting_records
from ..edits.rewriting import selected_in
from ..options import RestoreOptions


def restore(file: File, targets: Sequence[Target], options: RestoreOptions) -> Job:
    clips, weights = recorded_clips(file, targets, options.actions, options.selected_keys)

    def planner_for(target: Target) -> Planner[Plan]:
        homes: set[Channels] = set()

        def bring_back(found: Recorded, mode: Channels) -> Planner[Baked | None]:
            if not (found.record and (found.record.is_baked or found.record.home is not target.mode)):
                return None
            return (yield from restored(found.record, Writing(mode, file.seen(target.obj, found.clip))))

        def in_place(found: Recorded) -> Planner[Baked | None]:
            if not (record := found.record):
                return None
            if options.selected_keys:
                gaps, baked = selected_gaps(record.stops, selected_in(file, target, found.clip)), record.baked[:-1]
                if (baked & ~gaps).any():
                    homes.add(target.mode)
                    writing = Writing(target.mode, file.seen(target.obj, found.clip), file.values_matter(target))
                    return (yield from restored_in(record, gaps, found.track, writing)) if baked[gaps].any() else None
            # Modifiers that were added since belong to the present mode.
            homes.add(target.mode if found.track.is_modified else record.home)
            return (yield from bring_back(found, target.mode))

        def at_home(found: Recorded, to: Conversion) -> Planner[Baked | None]:
            return bring_back(found, to.mode)

        plan = yield from rewriting_records(file, target, clips[target], in_place)
        if len(homes) == 1 and (home := homes.pop()) is not target.mode:
            tolerance = max(promise.result.tolerance for _, promise in plan.promises)
            rewriters = dict.fromkeys(clips[target], at_home)
            plan = yield from changing_mode(file, target, home, tolerance, sources_of(file, target), rewriters)
            plan.makes_motion = True
        return plan

    report = Report("restore")
    with scratch_kept():
        plans = yield from planned(file, report, planner_for, weights)
    if not (report.skipped or any(plan.changes for plan in plans)):
        raise RotationError("No segment between the selected keys is baked" if options.selected_keys else NOT_BAKED)
    with Transaction() as transaction:
        done = counted(len(apply(file, plans, transaction, report)), "target")
        report.headline = f"Restored {'the selected keys of ' * options.selected_keys}{done}"
    return report
