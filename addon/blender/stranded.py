"""Records whose slot has gone to another action, as with Merge Animation and Separate Slots."""

from collections.abc import Iterator
from typing import Any

import bpy

from .clips import RECORDS, SLOTTED, Clip, slots_of

_slot_counts: dict[int, int] = {}  # of the actions with records, when they were last looked at


def _have_lost_slots() -> Iterator[Any]:
    actions: Any = bpy.data.actions
    for action in actions if SLOTTED else ():
        if RECORDS in action and action.is_editable:
            count, known = len(action.slots), _slot_counts.get(action.session_uid)
            _slot_counts[action.session_uid] = count
            if known is None or count < known:
                yield action


def _move_records(source: Any) -> None:
    handles, by_slot = {0, *(slot.handle for slot in source.slots)}, dict[int, list[str]]()
    for key, entry in source[RECORDS].items():
        if entry["slot"] not in handles:
            by_slot.setdefault(entry["slot"], []).append(key)
    if not by_slot:
        return
    from .originals import move_to_their_keys  # enabling the add-on imports no job

    others = (action for action in bpy.data.actions if action != source and action.is_editable)
    clips = [Clip(action, slot) for action in (source, *others) for slot in slots_of(action)]
    for keys in by_slot.values():
        move_to_their_keys(source, keys, clips)


def follow_moved_slots() -> None:
    for action in list(_have_lost_slots()):
        _move_records(action)
