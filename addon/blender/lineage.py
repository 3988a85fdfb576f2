"""What an action that a job has made stands for. Each mark is a custom property that holds lines of text."""

from collections.abc import Collection, Iterable
from typing import Any

from .transaction import Transaction

TAKE = "rotation_lab_take"  # the action's name, and the one under which it is exported while it has that
OWNERS = "rotation_lab_owners"  # the objects that it was made for
ABSORBED = "rotation_lab_flattened"  # the name that it had when its motion went into a flattened action
ABSORBS = "rotation_lab_absorbs"  # on that one: those names
FOLLOWING = "rotation_lab_following"  # on one that only lets a flattened object follow others again


def _lines(action: Any, mark: str) -> list[str]:
    return str(action.get(mark, "")).splitlines()


def take_of(action: Any) -> str:
    name, _, take = action.get(TAKE, "").partition("\n")
    return str(take if name == action.name else action.name)


def set_take(action: Any, take: str) -> None:
    action[TAKE] = f"{action.name}\n{take}"


def set_owners(action: Any, objects: Iterable[Any]) -> None:
    action[OWNERS] = "\n".join(obj.name for obj in objects)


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
