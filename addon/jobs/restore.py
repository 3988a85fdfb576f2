"""Bring back the animator's own curves."""

from collections.abc import Sequence
from functools import partial

from ..blender.scratch import scratch_kept
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.arrays import Array, are_equal
from ..core.channels import Channels
from ..core.errors import RotationError
from ..core.originals.record import Record
from ..core.planning.baking import Baked, restored_in, selected_gaps
from ..core.planning.converting import Conversion
from ..core.planning.effects import beneath_effects, restored_with_effects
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


def _held_delta(records: Sequence[Record]) -> Array | None:
    """The delta rotation that all of them have taken in."""
    first, *others = [record.beneath.turn if record.beneath else None for record in records]
    return first if all(first is not None and own is not None and are_equal(own, first) for own in others) else None


def restore(file: File, targets: Sequence[Target], options: RestoreOptions) -> Job:
    clips, weights = recorded_clips(file, targets, options.actions, options.selected_keys)

    def planner_for(target: Target) -> Planner[Plan]:
        homes: set[Channels] = set()
        leaving: list[Record] = []  # those whose home is another mode

        def bring_back(found: Recorded, mode: Channels, turn: Array | None = None) -> Planner[Baked | None]:
            if not ((record := found.record) and (record.is_baked or record.beneath or record.home is not target.mode)):
                return None
            writing = Writing(mode, file.seen(target.obj, found.clip), turn=turn)
            return (yield from restored_with_effects(record, found.track, writing))

        def in_place(found: Recorded, may_leave: bool = True) -> Planner[Baked | None]:
            if not (record := found.record):
                return None
            if options.selected_keys:
                selected, baked = selected_in(file, target, found.clip), record.innermost.baked[:-1]
                if (baked & ~(gaps := selected_gaps(record.innermost.stops, selected))).any():
                    homes.add(target.mode)
                    writing = Writing(target.mode, file.seen(target.obj, found.clip), file.values_matter(target))
                    restoring = beneath_effects(record, found.track, writing, partial(restored_in, selected=selected))
                    return (yield from restoring) if baked[gaps].any() else None
            # Modifiers that were added since belong to the present mode.
            homes.add(home := target.mode if found.track.is_modified else record.home)
            if may_leave and home is not target.mode:
                leaving.append(record)
                return None
            return (yield from bring_back(found, target.mode))

        def at_home(found: Recorded, to: Conversion) -> Planner[Baked | None]:
            return bring_back(found, to.mode, to.turn)

        plan = yield from rewriting_records(file, target, clips[target], in_place)
        if leaving and len(homes) > 1:
            return (yield from rewriting_records(file, target, clips[target], partial(in_place, may_leave=False)))
        if leaving:
            tolerance, sources = max(record.tolerance for record in leaving), sources_of(file, target)
            rewriters, delta = dict.fromkeys(clips[target], at_home), _held_delta(leaving)
            plan = yield from changing_mode(file, target, homes.pop(), tolerance, sources, rewriters, delta)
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
