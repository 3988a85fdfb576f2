"""The user's settings for posing: locks and Auto Key."""

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ..core.channels import LOCATION, XYZ, Channels, Euler
from ..core.errors import RotationError
from ..core.planning.locking import Locks
from .targets import Target
from .transaction import Transaction


def locks_of(target: Target, kind: Channels) -> Locks | None:
    owner = target.owner
    if kind is LOCATION:
        locks = Locks(kind, np.array(owner.lock_location[:]))
    elif isinstance(kind, Euler) or not owner.lock_rotations_4d:
        locks = Locks(kind if isinstance(kind, Euler) else XYZ, np.array(owner.lock_rotation[:]))
    else:
        locks = Locks(kind, np.array([owner.lock_rotation_w, *owner.lock_rotation]))
    if kind is not LOCATION and all(owner.lock_rotation) and (len(locks.locked) == 3 or owner.lock_rotation_w):
        raise RotationError("its rotation is locked. Unlock an axis in the Transform panel")
    return locks if locks.locked.any() else None


def _flags(tools: Any) -> set[str]:
    preferences: Any = bpy.context.preferences
    replaces = tools.auto_keying_mode == "REPLACE_KEYS"
    flags = {
        "INSERTKEY_REPLACE": replaces,
        "INSERTKEY_AVAILABLE": replaces or preferences.edit.use_keyframe_insert_available,
        "INSERTKEY_NEEDED": preferences.edit.use_auto_keyframe_insert_needed,
        "INSERTKEY_CYCLE_AWARE": tools.use_keyframe_cycle_aware,
    }
    return {flag for flag, on in flags.items() if on}


def keys_new_curves(scene: Any) -> bool:
    """Whether Auto Key keys a property that has no curves yet."""
    return "INSERTKEY_AVAILABLE" not in _flags(scene.tool_settings)


def auto_key(transaction: Transaction, scene: Any, target: Target, props: Iterable[str]) -> None:
    """Key these properties as Auto Key would, once the transaction has set them."""
    settings = {"options": _flags(scene.tool_settings), "keytype": scene.tool_settings.keyframe_type}
    action = getattr(target.obj.animation_data, "action", None)
    if action and not action.is_editable:
        raise RotationError(f'Auto Key is on, but "{action.name}" is linked from another file. Make it local')
    for prop in props:
        transaction.afterwards(_insert, target, prop, scene.frame_current_final, settings)


def _insert(target: Target, prop: str, frame: float, settings: dict[str, Any]) -> None:
    target.owner.keyframe_insert(prop, frame=frame, group=target.bone or "Object Transforms", **settings)
