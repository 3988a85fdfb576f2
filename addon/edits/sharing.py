"""Clips that several objects use, which are copied before one of them changes."""

from collections.abc import Sequence
from typing import Any

from ..blender.clips import Clip
from ..blender.lineage import set_copied_for, set_take, take_of
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..blender.writing import hold, new_clip
from ..core.report import Message, Report
from .file import File
from .plans import Change, Plan


def _would_notice(obj: Any, clip: Clip, changes: Sequence[Change]) -> bool:
    """Whether an object that a loose clip also fits plays any of the curves that go to another mode."""
    others = [Target(obj, change.target.bone, change.target.delta) for change in changes if change.drop]
    return any(
        clip.fcurves(other, other.property_for(other.mode))
        for other in others
        if not other.bone or (obj.pose and other.bone in obj.pose.bones)
    )


def own_clips(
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
        if file.is_live:
            owned |= {(obj, clip): clip for obj in by_object}
            continue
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
                set_take(own.action, take_of(clip.action))
                set_copied_for(transaction, own.action, group)
                for obj in group:
                    for use in file.uses(obj):
                        if use.clip is clip:
                            hold(transaction, use.holder, own)
                    report.notes.append(
                        Message(own.place_of(Target(obj)), f'copied from "{clip.action.name}", which other objects use')
                    )
            owned |= {(obj, clip): own for obj in group}
    return owned
