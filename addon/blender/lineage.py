"""What an action that a job has made stands for. Each mark is a custom property that holds lines of text.

A *token* is a random line on two data-blocks, which ties them together through any renaming.
"""

import uuid
from collections.abc import Collection, Iterable
from typing import Any

import bpy

from .transaction import Transaction

TAKE = "rotation_lab_take"  # the action's name, and the one under which it is exported while it has that
OWNERS = "rotation_lab_owners"  # the objects that it was made for
ABSORBED = "rotation_lab_flattened"  # the name that it had when its motion went into a flattened action
ABSORBS = "rotation_lab_absorbs"  # on that one: those names
FOLLOWING = "rotation_lab_following"  # on one that only lets a flattened object follow others again
COPY = "rotation_lab_copy"  # on the copy of a shared action: its token
COPIES = "rotation_lab_copies"  # on an object: the tokens of the copies that were made for it, the latest last
LED = "rotation_lab_led"  # on a flattened follower's action: the take that it joined, and a token
LEADS = "rotation_lab_leads"  # on the actions of that take: such tokens


def _lines(block: Any, mark: str) -> list[str]:
    return str(block.get(mark, "")).splitlines()


def take_of(action: Any) -> str:
    name, _, take = action.get(TAKE, "").partition("\n")
    return str(take if name == action.name else action.name)


def set_take(action: Any, take: str) -> None:
    action[TAKE] = f"{action.name}\n{take}"


def set_owners(action: Any, objects: Iterable[Any]) -> None:
    action[OWNERS] = "\n".join(obj.name for obj in objects)


def _tie(transaction: Transaction, blocks: Iterable[Any], mark: str) -> str:
    """Gives a new token, which the mark of each data-block now ends with."""
    token = uuid.uuid4().hex
    for block in (block for block in blocks if block.is_editable):
        transaction.set_item(block, mark, "\n".join([*_lines(block, mark), token]))
    return token


def set_copied_for(transaction: Transaction, action: Any, objects: Collection[Any]) -> None:
    set_owners(action, objects)
    action[COPY] = _tie(transaction, objects, COPIES)


def claim_of(obj: Any, action: Any) -> int:
    """Above zero if the action was made for the object, the more so the later, and below if for others alone."""
    tokens, names = _lines(obj, COPIES), _lines(action, OWNERS)
    if action.get(COPY) in tokens:
        return 2 + tokens.index(action[COPY])
    if obj.name in names:
        return 1
    return -1 if COPY in action or any(name in bpy.data.objects for name in names) else 0


def set_leaders(transaction: Transaction, action: Any, leaders: Iterable[Any]) -> None:
    action[LED] = f"{take_of(action)}\n{_tie(transaction, leaders, LEADS)}"


def _led_token(action: Any) -> str:
    """Empty once it has been renamed, which makes it a take of its own."""
    take, _, token = action.get(LED, "").rpartition("\n")
    return str(token) if take == take_of(action) else ""


def leaders_among(action: Any, actions: Iterable[Any]) -> list[Any]:
    """Those that a follower's action was flattened for, or what has replaced them."""
    leaders = [own for own in actions if token in _lines(own, LEADS)] if (token := _led_token(action)) else []
    replaced = absorbed_among(leaders, leaders)
    return [own for own in leaders if own not in replaced]


def forget_lineage(action: Any) -> None:
    for mark in (ABSORBED, ABSORBS, FOLLOWING, COPY, LED, LEADS):
        action.pop(mark, None)


def inherit_tokens(new: Any, old: Any) -> None:
    """For an action that has joined the take of the one that it replaces."""
    for mark in (mark for mark in (COPY, LEADS) if mark in old):
        new[mark] = old[mark]
    if token := _led_token(old):
        new[LED] = f"{take_of(new)}\n{token}"


def owners_among(action: Any, objects: Iterable[Any]) -> list[Any]:
    names = _lines(action, OWNERS)
    return [obj for obj in objects if obj.name in names]


def is_flattened(action: Any) -> bool:
    return ABSORBS in action


def _known_as(action: Any) -> str | None:
    return action.get(ABSORBED) if action.is_editable else action.name_full


def absorb(transaction: Transaction, new: Any, actions: Iterable[Any]) -> None:
    """Record that the new action stands for these, and for all that they stood for."""
    names = set(_lines(new, ABSORBS))
    for action in actions:
        if not _known_as(action):
            transaction.set_item(action, ABSORBED, action.name)
        names.update([str(_known_as(action)), *_lines(action, ABSORBS)])
    new[ABSORBS] = "\n".join(sorted(names))


def absorbed_among(actions: Collection[Any], held: Collection[Any]) -> set[Any]:
    """Of one object's actions, those that another stands for. A loose one under a new name is a user's duplicate."""
    names = {name for action in actions for name in _lines(action, ABSORBS)}
    named = (action for action in actions if _known_as(action) in names)
    return {own for own in named if own in held or is_flattened(own) or _known_as(own) == own.name_full}
