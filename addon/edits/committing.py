"""Plans written into the file, just as they are."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..blender.clips import Clip, set_range
from ..blender.originals import store
from ..blender.targets import REPRESENTATIONS
from ..blender.transaction import Transaction
from ..blender.writing import keyed_range, retire, write_curves
from ..core.report import Message, Place, Report
from .file import File
from .plans import Change, Plan
from .sharing import own_clips


def _write(change: Change, clip: Clip, transaction: Transaction) -> dict[int, Any]:
    """Gives the curves that the change means to play."""
    fcurves = write_curves(transaction, clip, change.target, change.prop, change.curves, change.drop, change.playing)
    for channel in change.removed:
        retire(transaction, clip, fcurves.pop(channel))
    if change.stored:
        store(transaction, clip, change.target.bone, change.stored)
    for fcurve in fcurves.values():
        for setting in change.silenced:
            transaction.set(fcurve, *setting)
    meant = {i for curves in (change.curves, change.playing) for i, curve in enumerate(curves) if curve is not None}
    return {i: fcurve for i, fcurve in fcurves.items() if i in meant and not fcurve.is_empty}


def _set(plan: Plan, transaction: Transaction) -> None:
    target = plan.target
    # Playing the new curves leaves their values in channels that the old ones do not key.
    for prop in {change.prop for change, _ in plan.promises}:
        transaction.on_rollback(partial(setattr, target.owner, prop, getattr(target.owner, prop)[:]))
    if any(name == "rotation_mode" and struct == target.owner for struct, name, _ in plan.settings):
        # Setting the mode rewrites the rotation properties, so a rollback has to restore them after it.
        for mode in REPRESENTATIONS:
            transaction.set(target.owner, target.property_for(mode), target.values(mode).tolist())
    for setting in plan.settings:
        transaction.set(*setting)


def _may_move_an_end(change: Change) -> bool:
    """A note tells of any curve that goes besides those that played."""
    if not (change.promise and change.promise.fcurves) or change.notes or change.removed:
        return True
    old, new = change.promise.result.goal.before.frames, change.promise.result.track.frames
    return not (len(old) and len(new) and old[0] == new[0] and old[-1] == new[-1])


def write(
    file: File, plans: Sequence[Plan], transaction: Transaction, report: Report
) -> dict[Change, tuple[Place, dict[int, Any]]]:
    """Gives where each change went, and its curves there."""
    clips = own_clips(file, plans, transaction, report)
    actions = {own.action: clip.action for (_, clip), own in clips.items() if clip and not own.action.use_frame_range}
    at_risk = any(map(_may_move_an_end, (c for plan in plans if not plan.extends_range for c in plan.changes)))
    edited = {clips[plan.target.obj, c.clip].action for plan in plans for c in plan.changes if c.follows_edit}
    kept = [own for own in actions if at_risk and own not in edited]
    ranges = {own: (keyed_range(own), actions[own].frame_range[:]) for own in kept}
    done: dict[tuple[Clip, str, str], dict[int, Any]] = {}
    written = {}
    for plan in plans:
        for change in plan.changes:
            clip = plan.written[change.clip] = clips[plan.target.obj, change.clip]
            key, place = (clip, change.target.bone, change.prop), clip.place_of(change.target)
            if key not in done:
                done[key] = _write(change, clip, transaction)
            written[change] = place, done[key]
            report.notes += [Message(place, note) for note in change.notes]
        _set(plan, transaction)
        report.notes += [Message(plan.target.place, note) for note in plan.notes]
    for action, (keyed, (first, last)) in ranges.items():
        if keyed_range(action) != keyed and first <= last:
            set_range(transaction, action, first, last)
            text = f"its frame range is now set by hand, so that it stays {first:g} to {last:g}"
            report.notes.append(Message(next(p for p, _ in written.values() if p.action == action.name), text))
    for clip in set(clips.values()):
        transaction.on_rollback(clip.action.update_tag)
        clip.action.update_tag()
    return written
