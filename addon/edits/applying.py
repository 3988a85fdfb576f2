"""Plans written, judged by Blender, and then kept, made again more tightly, or taken back."""

import math
from collections.abc import Sequence
from typing import Any

from ..blender.constraints import overriding
from ..blender.targets import REPRESENTATIONS
from ..blender.transaction import Transaction
from ..blender.unkeyed import keep_unkeyed
from ..core.channels import LOCATION, SCALE
from ..core.limits import check_key_count
from ..core.measuring.change import greatest_changes
from ..core.measuring.wanted import Wanted
from ..core.planning.planner import tightened
from ..core.report import Edit, Message, Report, counted
from .anchoring import anchored, expectations
from .blends import Blended, blended, uncovered
from .committing import write
from .file import File
from .guard import Guard
from .planning import gathered
from .plans import Miss, Plan, Promise, written_clips

TIGHTER = 0.7  # of what would just do, for a plan that is made again
TIGHTEST = 0.04  # of the tolerance: an error that this cannot cure is no error of fitting


def _changes(promises: Sequence[Promise]) -> dict[Promise, tuple[float, float]]:
    """How far each moves what played, and on which frame."""
    return dict(zip(promises, greatest_changes([promise.rewrite for promise in promises]), strict=True))


class Trial:
    """The plans that are still in the running, and what is known of them before they are written."""

    def __init__(self, file: File, transaction: Transaction, report: Report) -> None:
        self.file, self.transaction, self.report = file, transaction, report
        self.plans: list[Plan] = []
        self.blends: dict[Plan, Blended] = {}
        self.expected: dict[Promise, Wanted] = {}

    def admit(self, plans: Sequence[Plan]) -> None:
        self.plans += plans
        self.blends |= {plan: blend for plan in plans if (blend := blended(self.file, plan))}
        self.expected |= expectations([promise for plan in plans for _, promise in plan.promises])
        self.retry({plan: miss for plan in plans if plan in self.blends and (miss := self.blends[plan].miss)})

    def retry(self, misses: dict[Plan, Miss]) -> None:
        """Make these plans again more tightly, or name them and leave them out where that cannot help."""
        if not misses:
            return
        self.plans = [plan for plan in self.plans if plan not in misses]
        shares, planners = {plan.target: plan.share * TIGHTER / miss.excess for plan, miss in misses.items()}, {}
        for plan, miss in misses.items():
            if plan.again and shares[plan.target] >= TIGHTEST:
                planners[plan.target] = tightened(plan.again(), shares[plan.target])
            else:
                self.report.skipped.append(Message(plan.target.place, miss.text))
        plans = [plan for plan in gathered(self.report, planners) if plan.does_anything]
        for plan in plans:
            plan.share = shares[plan.target]
        self.admit(plans)

    def written(self, outcome: Report) -> dict[Plan, Miss]:
        """Write the plans and report them. Gives those that Blender does not play as promised."""
        written = write(self.file, self.plans, self.transaction, outcome)
        misses = {plan: miss for plan in self.plans if (miss := uncovered(self.file, plan))}
        promises = [(plan, change, promise) for plan in self.plans for change, promise in plan.promises]
        played = anchored([(promise, written[change][1], self.expected[promise]) for _, change, promise in promises])
        for _, change, promise in promises:
            if len(promise.result.goal.free) and not self.file.is_live:
                promise.take_handles_from(written[change][1])
        changes = _changes(
            [
                p
                for plan, _, p in promises
                if not self.file.is_live and (plan.makes_motion or p.stood or not p.result.goal.keeps_motion)
            ]
        )
        for (plan, change, promise), confirmed in zip(promises, played, strict=True):
            result, (place, fcurves), blend = promise.result, written[change], self.blends.get(plan, Blended())
            error, frame = max((result.reading.error, result.reading.frame), confirmed, blend.error.of(change.clip))
            if promise.in_layer and error <= result.tolerance:
                (error, frame), changes[promise] = promise.in_layer
            amount = f"{error:.4g}" if result.track.kind in (LOCATION, SCALE) else f"{math.degrees(error):.3f}°"
            text = f"Blender plays frame {frame:g} {amount} off"
            if error > result.tolerance and result.bounded:
                way_out = "Try a larger tolerance, or another mode or range"
                misses[plan] = Miss(f'in "{place.action}", {text}. {way_out}', error / result.tolerance)
            elif error > result.tolerance:
                outcome.notes.append(Message(place, f"{text}, between keys. Fitted keys would hold the tolerance"))
            keys = promise.old.key_count, sum(len(fcurve.keyframe_points) for fcurve in fcurves.values())
            if result.track.kind in (LOCATION, SCALE):
                outcome.edits += [] if plan.makes_motion else [Edit(place, result.track.kind.name, *keys, 0.0, 0.0)]
            else:
                errors = math.degrees(error), round(frame, 5), math.degrees(result.between_samples)
                moved, where = max(changes.get(promise, (error, frame)), blend.change.of(change.clip))
                edit = Edit(place, result.track.kind.name, *keys, *errors, math.degrees(moved), round(where, 5))
                outcome.edits.append(edit)
        return misses

    def culprits(self, guard: Guard, plans: Sequence[Plan], miss: Miss) -> dict[Plan, Miss]:
        """Which of these plans move the scene, found by writing half of them at a time."""
        found: dict[Plan, Miss] = {}
        for half in (plans[: len(plans) // 2], plans[len(plans) // 2 :]) if len(plans) > 1 else ():
            mark = self.transaction.mark()
            write(self.file, half, self.transaction, Report(self.report.job))
            own = guard.miss(half)
            self.transaction.roll_back(mark)
            found |= self.culprits(guard, half, own) if own else {}
        return found or dict.fromkeys(plans, miss)


def _keep_unkeyed_poses(file: File, plans: Sequence[Plan], transaction: Transaction) -> set[tuple[Any, str]]:
    """Gives the data-blocks and paths that hold an unkeyed value."""
    actions = {change.clip.action for plan in plans for change in plan.changes if change.clip}
    if not actions or file.is_live:
        return set()
    blocks = {obj for clip, users in file.users.items() if clip.action in actions for obj in users}
    blocks.update(file.drivers.animated if file.drivers.need_the_scene else ())
    return {(item.block, item.path) for item in keep_unkeyed(transaction, blocks)}


def _carry_unkeyed_pose(plan: Plan, unkeyed: set[tuple[Any, str]], transaction: Transaction) -> None:
    """An unkeyed pose goes on in a new mode as the plan has set it, once Blender has evaluated the new curves."""
    target = plan.target
    paths = [part.path_of(part.property_for(mode)) for part in target.parts for mode in REPRESENTATIONS]
    if any((target.obj, path) in unkeyed for path in paths):
        for struct, name, value in plan.settings:
            if struct == target.owner and name != "rotation_mode":
                transaction.afterwards(setattr, struct, name, value)


def _name_constraints(file: File, plans: Sequence[Plan], report: Report) -> None:
    targets = [plan.target for plan in plans if plan.makes_motion]
    constraints = {obj: overriding(obj, [use.clip for use in file.playing(obj)]) for obj in {t.obj for t in targets}}
    hidden = {target: name for target in targets if (name := constraints[target.obj].get(target.bone))}
    text = 'constraint "{}" sets its rotation, so the change may not show. Switch that off to see it'
    report.notes[:0] = [Message(target.place, text.format(name)) for target, name in hidden.items()]
    if hidden:
        names = set(hidden.values())
        who = f'constraint "{names.pop()}" overrides' if len(names) == 1 else "constraints override"
        report.caveat = f"but {who} {counted(len(hidden), 'target')}"


def _note_strip_times(file: File, plans: Sequence[Plan], report: Report) -> None:
    for (obj, clip), own in written_clips(plans).items():
        if clip and file.under_nla(obj):
            report.strip_times[obj.name, own.action.name] = file.clock(obj, clip).first_pass


def apply(file: File, plans: Sequence[Plan], transaction: Transaction, report: Report) -> list[Plan]:
    """Write the plans and add them to the report. Gives those that changed something."""
    plans = [plan for plan in plans if plan.does_anything]
    check_key_count(sum(len(curve) for plan in plans for change in plan.changes for curve in change.curves if curve))
    unkeyed, trial = _keep_unkeyed_poses(file, plans, transaction), Trial(file, transaction, report)
    trial.admit(plans)
    with Transaction() as scratch:
        guard = Guard(scratch, file, trial.plans)
        while trial.plans:
            mark, outcome = transaction.mark(), Report(report.job)
            misses = trial.written(outcome)
            if not (misses or (moved := guard.miss(trial.plans))):
                report.edits += outcome.edits
                report.notes += outcome.notes
                break
            transaction.roll_back(mark)
            trial.retry(misses or (trial.culprits(guard, trial.plans, moved) if moved else {}))
    for plan in trial.plans if unkeyed else ():
        _carry_unkeyed_pose(plan, unkeyed, transaction)
    _name_constraints(file, trial.plans, report)
    _note_strip_times(file, trial.plans, report)
    report.changed |= bool(trial.plans)
    return trial.plans
