"""Plans written into the file, and checked against Blender's own evaluation."""

from collections.abc import Sequence
from typing import Any

from ..blender.clips import Clip
from ..blender.targets import REPRESENTATIONS, Target
from ..blender.transaction import Transaction
from ..blender.writing import hold, new_clip, write_curves
from ..core.report import Message, Report
from .plans import Change, File, Plan, check_size
from .verifying import Written, measured


def _would_notice(obj: Any, clip: Clip, changes: Sequence[Change]) -> bool:
    """Whether an object that a loose clip also fits plays any of the curves that change."""
    others = [Target(obj, change.target.bone, change.target.delta) for change in changes]
    return any(
        clip.fcurves(other, other.property_for(other.mode))
        for other in others
        if not other.bone or (obj.pose and other.bone in obj.pose.bones)
    )


def _own_clips(
    file: File, plans: Sequence[Plan], transaction: Transaction, report: Report
) -> dict[tuple[Any, Clip | None], Clip]:
    """For each object and clip, the clip to write.

    Objects go on sharing a clip only if every one of them gets the same changes.
    """
    wanted: dict[Clip | None, dict[Any, list[Change]]] = {}
    for plan in plans:
        for change in plan.changes:
            wanted.setdefault(change.clip, {}).setdefault(plan.target.obj, []).append(change)
    owned: dict[tuple[Any, Clip | None], Clip] = {
        (obj, None): new_clip(transaction, obj) for obj in wanted.pop(None, {})
    }
    for clip, by_object in wanted.items():
        assert clip
        groups: list[list[Any]] = []
        for obj, changes in by_object.items():
            alike = (
                g
                for g in groups
                if len(by_object[g[0]]) == len(changes) and all(map(Change.same_as, by_object[g[0]], changes))
            )
            if group := next(alike, None):
                group.append(obj)
            else:
                groups.append([obj])
        every = [change for changes in by_object.values() for change in changes]
        others = file.users.get(clip) or [
            obj for obj in file.candidates.get(clip, ()) if _would_notice(obj, clip, every)
        ]
        shared = any(obj not in by_object for obj in others)
        for number, group in enumerate(groups):
            own = clip
            if shared or number:
                own = clip.copy(transaction)
                own.action.use_fake_user = clip.action.use_fake_user or clip not in file.users
                for obj in group:
                    for use in file.uses(obj):
                        if use.clip is clip:
                            hold(transaction, use.holder, own)
                    report.notes.append(
                        Message(own.place_of(Target(obj)), f'copied from "{clip.action.name}", which other objects use')
                    )
            owned |= {(obj, clip): own for obj in group}
    return owned


def _write(change: Change, clip: Clip, transaction: Transaction) -> dict[int, Any]:
    fcurves = write_curves(transaction, clip, change.target, change.prop, change.curves, change.drop)
    for fcurve in fcurves.values() if change.muted else ():
        transaction.set(fcurve, "mute", True)
    return fcurves


def _attempt(file: File, plans: Sequence[Plan], transaction: Transaction, report: Report) -> dict[Plan, str]:
    """Write the plans. Gives those whose result Blender does not play as promised."""
    clips = _own_clips(file, plans, transaction, report)
    done: dict[tuple[Clip, str, str], dict[int, Any]] = {}
    owners: dict[Written, Plan] = {}
    for plan in plans:
        for change in plan.changes:
            clip = clips[plan.target.obj, change.clip]
            key, place = (clip, change.target.bone, change.prop), clip.place_of(change.target)
            if key not in done:
                done[key] = _write(change, clip, transaction)
            report.notes += [Message(place, note) for note in change.notes]
            if change.promise:
                fcurves = {i: fc for i, fc in done[key].items() if not fc.is_empty and (change.muted or not fc.mute)}
                owners[Written(place, fcurves, change.promise)] = plan
        _set(plan, transaction)
        report.notes += [Message(plan.target.place, note) for note in plan.notes]
    for clip in set(clips.values()):
        clip.action.update_tag()

    failures = {}
    for (written, plan), (edit, holds) in zip(owners.items(), measured(list(owners)), strict=True):
        report.edits.append(edit)
        text = f"Blender plays frame {edit.worst_frame:g} {edit.worst_error:.3f}° off"
        if not holds and written.promise.fit.bounded:
            failures[plan] = f'in "{edit.place.action}", {text}. Try a larger tolerance, or another mode or range'
        elif not holds:
            report.notes.append(Message(edit.place, f"{text}, between keys. Fitted keys would hold the tolerance"))
    return failures


def _set(plan: Plan, transaction: Transaction) -> None:
    target = plan.target
    if any(name == "rotation_mode" and struct == target.owner for struct, name, _ in plan.settings):
        # Setting the mode rewrites the rotation properties, so a rollback has to restore them after it.
        for mode in REPRESENTATIONS:
            transaction.set(target.owner, target.property_for(mode), target.values(mode).tolist())
    for setting in plan.settings:
        transaction.set(*setting)


def apply(file: File, plans: Sequence[Plan], transaction: Transaction, report: Report) -> list[Plan]:
    """Write the plans and add them to the report. Gives those that changed something."""
    check_size(sum(len(curve) for plan in plans for change in plan.changes for curve in change.curves if curve))
    while True:
        mark, attempt = transaction.mark(), Report(report.job)
        failures = _attempt(file, plans, transaction, attempt)
        if not failures:
            break
        transaction.roll_back(mark)
        report.skipped += [Message(plan.target.place, text) for plan, text in failures.items()]
        plans = [plan for plan in plans if plan not in failures]
    report.edits += attempt.edits
    report.notes += attempt.notes
    done = [plan for plan in plans if plan.changes or plan.settings]
    report.changed |= bool(done)
    return done
