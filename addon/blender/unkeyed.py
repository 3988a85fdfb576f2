"""Values that the user has changed but not yet keyed, which Blender forgets whenever it evaluates their action."""

import operator
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import bpy

from .clips import fcurves_of
from .transaction import Transaction

_LAST_STEP = re.compile(r'(.*?)(?:\.?(\w+)|\["((?:[^"\\]|\\.)*)"\])', re.DOTALL)


@dataclass(frozen=True)
class Unkeyed:
    block: Any
    path: str
    value: Any


def _value(block: Any, path: str) -> Any:
    try:
        value = block.path_resolve(path)
    except ValueError:  # actions often hold curves of bones that are gone
        return None
    return value if isinstance(value, float | int | str | None) else tuple(value) if hasattr(value, "__len__") else None


def _animated_paths(block: Any) -> set[str]:
    animation = block.animation_data
    holders = [animation, *(strip for track in animation.nla_tracks if not track.mute for strip in track.strips)]
    actions = set()
    while holders:
        holder = holders.pop()
        holders += getattr(holder, "strips", ())
        actions.add(holder.action)
    return {fcurve.data_path for action in actions if action for fcurve in fcurves_of(action)}


def _assignment(unkeyed: Unkeyed) -> tuple[Any, ...]:
    match = _LAST_STEP.fullmatch(unkeyed.path)
    assert match
    owner = unkeyed.block.path_resolve(match[1]) if match[1] else unkeyed.block
    if match[2]:
        return setattr, owner, match[2], unkeyed.value
    return operator.setitem, owner, bpy.utils.unescape_identifier(match[3]), unkeyed.value


def _put_back(values: list[Unkeyed]) -> list[Unkeyed]:
    """Gives those that had changed."""
    changed = [item for item in values if _value(item.block, item.path) != item.value]
    for call, *arguments in map(_assignment, changed):
        call(*arguments)
    return changed


def keep_unkeyed(transaction: Transaction, blocks: Iterable[Any]) -> list[Unkeyed]:
    """Find the unkeyed values of these data-blocks, and have them put back when the transaction ends."""
    view_layer: Any = bpy.context.view_layer
    blocks = [block for block in blocks if block.animation_data]
    shown = [Unkeyed(block, path, _value(block, path)) for block in blocks for path in _animated_paths(block)]
    # The only way to tell them from keyed values is to let Blender forget them.
    transaction.on_rollback(lambda: _put_back(shown))
    for block in blocks:
        block.update_tag(refresh={"TIME"})
    view_layer.update()
    found = _put_back(shown)
    if found:
        transaction.afterwards(view_layer.update, even_on_error=True)
    for item in found:
        transaction.afterwards(*_assignment(item), even_on_error=True)
    return found
