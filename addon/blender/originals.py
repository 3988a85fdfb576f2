"""The records of an action's tracks, kept in a custom property of the action, so that they go wherever it does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.curves.differences import is_as_written
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.originals.encoding import decoded
from ..core.originals.record import Record
from .clips import RECORDS, Clip, slots_of
from .keys import read_keys
from .modifiers import StoredModifiers
from .transaction import Transaction

FITTING = 0.5  # of the written values: a track that still has this many is the one that was written


@dataclass(frozen=True)
class Stored:
    """What to keep for a track."""

    key: str | None  # of the entry that this replaces
    data: bytes | None


def _share_among(values: Array, others: Array) -> float:
    """Of the distinct values."""
    own, others = np.unique(values), np.sort(others)
    return np.count_nonzero(others.take(others.searchsorted(own), mode="clip") == own) / len(own) if len(others) else 0


def _shares(record: Record, values: dict[int, Any]) -> list[float]:
    """For each moving channel, the share of its written values that are still there."""
    written = record.written
    moving = [(channel, curve) for channel, curve in enumerate(written.curves) if curve and curve in written.moving]
    return [_share_among(c.values, values[i]) if i in values else 0.0 for i, c in moving]


def _shares_in(clip: Clip, bone: Any, record: Record) -> list[float]:
    fcurves = clip.index.get((bone, record.written.kind.prop), {})
    return _shares(record, {channel: read_keys(fcurve).values for channel, fcurve in fcurves.items()})


class Originals:
    """Those of one clip. Renaming a bone does not tell the record, which is then found again by its keys."""

    def __init__(self, clip: Clip) -> None:
        self._clip, self._handle = clip, clip.slot.handle if clip.slot else 0
        self._records: dict[str, Record] = {}

    @cached_property
    def _names(self) -> dict[str, tuple[int, str]]:
        """By key, the slot and bone of each entry. A slot that is gone, as in another Blender version, is this one."""
        entries = self._clip.action.get(RECORDS, {})
        slots = {slot.handle if slot else 0 for slot in slots_of(self._clip.action)} if entries else set()
        return {key: (e["slot"] if e["slot"] in slots else self._handle, e["bone"]) for key, e in entries.items()}

    @cached_property
    def bones(self) -> set[str]:
        return {bone for slot, bone in self._names.values() if slot == self._handle}

    def _record(self, key: str) -> Record:
        if key not in self._records:
            self._records[key] = decoded(self._clip.action[RECORDS][key]["data"], StoredModifiers)
        return self._records[key]

    def _fit_of(self, key: str, bone: Any) -> float:
        return min(_shares_in(self._clip, bone, self._record(key)), default=0.0)

    @cached_property
    def _misplaced(self) -> list[str]:
        """The entries whose bone does not have their keys."""
        own = ((key, bone) for key, (slot, bone) in self._names.items() if slot == self._handle)
        return [key for key, bone in own if self._fit_of(key, bone) < FITTING]

    @cached_property
    def has_orphans(self) -> bool:
        """Whether an entry names a bone that has no curves, as after renaming."""
        return bool(self.bones - {""} - self._clip.bones)

    def is_under(self, key: str, bone: str) -> bool:
        return self._names[key][1] == bone

    def may_have(self, bone: str) -> bool:
        return bone in self.bones or self.has_orphans

    def _candidates(self, bone: str, track: Track) -> Iterator[tuple[str | None, Record]]:
        values = {channel: curve.values for channel, curve in enumerate(track.curves) if curve}

        def fitting(keys: list[str]) -> Iterator[tuple[str, Record]]:
            fits = {key: min(_shares(self._record(key), values), default=0.0) for key in keys}
            yield from (
                (key, self._record(key)) for key in sorted(keys, key=lambda k: -fits[k]) if fits[key] >= FITTING
            )

        named = [key for key, name in self._names.items() if name == (self._handle, bone)]
        # The curves of another mode may still be there, with a record of their own.
        props = {key: self._record(key).written.kind.prop for key in named}
        own = [key for key, prop in props.items() if prop == track.kind.prop or (bone, prop) not in self._clip.index]
        yield from fitting(own)
        yield from ((key, self._record(key)) for key in own if not self._record(key).written.moving)
        if bone:
            yield from fitting(self._misplaced)
        # A slot that was duplicated has a record only under the first slot.
        for key in [key for key, name in self._names.items() if name[1] == bone and key not in named]:
            record = self._record(key)
            if is_as_written(track, record.written) and (record.beneath or not record.is_own_original):
                yield None, record
        # With all its keys changed it is still this track's, unless those keys are under another name now.
        others = self._clip.bones - {bone} if bone else ()
        yield from ((k, self._record(k)) for k in own if all(self._fit_of(k, other) < FITTING for other in others))

    def find(self, bone: str, track: Track) -> tuple[str | None, Record | None]:
        """The key of the entry that is the track's own, and the record that it came from."""
        return next(self._candidates(bone, track), (None, None)) if self._names else (None, None)


def _put(action: Any, key: str, entry: dict[str, Any] | None) -> None:
    if entry:
        if RECORDS not in action:
            action[RECORDS] = {}
        action[RECORDS][key] = entry
    elif key in action.get(RECORDS, {}):
        del action[RECORDS][key]
        if not len(action[RECORDS]):
            del action[RECORDS]


def store(transaction: Transaction, clip: Clip, bone: str, stored: Stored) -> None:
    entries, key = clip.action.get(RECORDS, {}), stored.key
    if key is None:
        key = next(str(number) for number in range(len(entries), 2 * len(entries) + 1) if str(number) not in entries)
    transaction.on_rollback(partial(_put, clip.action, key, entries[key].to_dict() if key in entries else None))
    entry = {"slot": clip.slot.handle if clip.slot else 0, "bone": bone, "data": stored.data}
    _put(clip.action, key, entry if stored.data else None)


def move_to_their_keys(action: Any, keys: Sequence[str], clips: Sequence[Clip]) -> None:
    """The entries of one slot, to whichever clip with no records has most of their written keys."""
    entries = {key: action[RECORDS][key].to_dict() for key in keys}
    try:
        records = [(entry["bone"], decoded(entry["data"], StoredModifiers)) for entry in entries.values()]
    except RotationError:  # a job on its target names a damaged record
        return
    free = (clip for clip in clips if clip.action == action or not Originals(clip).bones)
    signs = {
        clip: sum(share for own in records for share in _shares_in(clip, *own) if share >= FITTING) for clip in free
    }
    # Within the action itself, another Blender version has only renumbered the slot.
    if any(signs.values()) and (home := max(signs, key=signs.__getitem__)).action != action:
        for key, entry in entries.items():
            store(Transaction(), home, entry["bone"], Stored(None, entry["data"]))
            _put(action, key, None)
