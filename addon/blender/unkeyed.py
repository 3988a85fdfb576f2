"""Values that the user has changed but not yet keyed, which Blender forgets whenever it evaluates their action."""

import operator
import re
from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Array
from .clips import animated_paths
from .transaction import Transaction

_BONE_PROPERTIES = {"location": 3, "scale": 3, "rotation_euler": 3, "rotation_quaternion": 4, "rotation_axis_angle": 4}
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


def _assignment(unkeyed: Unkeyed) -> tuple[Any, ...]:
    match = _LAST_STEP.fullmatch(unkeyed.path)
    assert match
    owner = unkeyed.block.path_resolve(match[1]) if match[1] else unkeyed.block
    if match[2]:
        return setattr, owner, match[2], unkeyed.value
    return operator.setitem, owner, bpy.utils.unescape_identifier(match[3]), unkeyed.value


def _bone_values(block: Any, prop: str) -> Array:
    values = np.empty((len(block.pose.bones), _BONE_PROPERTIES[prop]), dtype=np.float32)
    block.pose.bones.foreach_get(prop, values.ravel())
    return values


class Shown:
    """The values that the animated properties of some data-blocks have now. A rig's transforms are read at once."""

    def __init__(self, blocks: Iterable[Any], paths_of: Callable[[Any], Iterable[str]] = animated_paths) -> None:
        self._poses: dict[tuple[Any, str], Array] = {}
        self._others: list[Unkeyed] = []
        for block in (block for block in blocks if block.animation_data):
            is_rig = bool(getattr(block, "pose", None))
            for path in paths_of(block):
                prop = path.rpartition("].")[2]
                if not (is_rig and prop in _BONE_PROPERTIES and path.startswith("pose.bones[")):
                    self._others.append(Unkeyed(block, path, _value(block, path)))
                elif (block, prop) not in self._poses:
                    self._poses[block, prop] = _bone_values(block, prop)

    def put_back(self, spared: Container[tuple[Any, str]] = ()) -> list[Unkeyed]:
        """Gives those that had changed. `spared` holds the data-blocks and paths to leave."""
        changed = [item for item in self._others if _value(item.block, item.path) != item.value]
        for (block, prop), values in self._poses.items():
            for row in np.flatnonzero((_bone_values(block, prop) != values).any(axis=1)).tolist():
                changed.append(Unkeyed(block, block.pose.bones[row].path_from_id(prop), tuple(values[row].tolist())))
        changed = [item for item in changed if (item.block, item.path) not in spared]
        for call, *arguments in map(_assignment, changed):
            call(*arguments)
        return changed


def keep_unkeyed(transaction: Transaction, blocks: Iterable[Any]) -> list[Unkeyed]:
    """Find the unkeyed values of these data-blocks, and have them put back when the transaction ends."""
    view_layer: Any = bpy.context.view_layer
    blocks = [block for block in blocks if block.animation_data]
    shown = Shown(blocks)
    # The only way to tell them from keyed values is to let Blender forget them.
    transaction.on_rollback(shown.put_back)
    for block in blocks:
        block.update_tag(refresh={"TIME"})
    view_layer.update()
    found = shown.put_back()
    if found:
        transaction.afterwards(view_layer.update, even_on_error=True)
    for item in found:
        transaction.afterwards(*_assignment(item), even_on_error=True)
    return found
