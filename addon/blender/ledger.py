"""How much error each reduced track already holds, kept in its action, so that another reduction adds no more."""

import json
from dataclasses import astuple, dataclass

from ..core.errors import RotationError
from .clips import Clip
from .transaction import Transaction

SPENT, FORMAT = "rotation_lab_reduced", 1
Key = tuple[str, int]  # a bone, and one of its parts


@dataclass(frozen=True)
class Spent:
    keys: int  # as written
    distance: float
    angle: float

    def fits(self, keys: int) -> bool:
        """Whether a track is still that one, give or take an animator's edits."""
        return self.keys / 2 <= keys <= 1.25 * self.keys + 8


def _slots(clip: Clip) -> dict[str, dict[Key, Spent]]:
    try:
        stored = json.loads(clip.action.get(SPENT) or json.dumps({"format": FORMAT, "slots": {}}))
        if stored["format"] != FORMAT:
            raise RotationError(f'"{clip.action.name}" was reduced by a later Rotation Lab. Update the add-on')
        return {slot: {(b, p): Spent(*own) for b, p, *own in rows} for slot, rows in stored["slots"].items()}
    except RotationError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise RotationError(f'the custom property "{SPENT}" of "{clip.action.name}" is damaged. Delete it') from error


def _slot(clip: Clip) -> str:
    return str(clip.slot.handle if clip.slot else 0)


def read_ledger(clip: Clip) -> dict[Key, Spent]:
    slots = _slots(clip)
    # An action that was saved before slots has one now.
    return slots.get(_slot(clip)) or slots.get("0", {})


def add_to_ledger(transaction: Transaction, clip: Clip, entries: dict[Key, Spent]) -> None:
    slots = _slots(clip)
    slots[_slot(clip)] = read_ledger(clip) | entries
    rows = {slot: [[*key, *astuple(spent)] for key, spent in own.items()] for slot, own in slots.items()}
    transaction.set_item(clip.action, SPENT, json.dumps({"format": FORMAT, "slots": rows}, separators=(",", ":")))
