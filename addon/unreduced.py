"""The curves that Reduce has replaced since the file was opened, for Compare to show.

They are found by the keys that took their place, which holds through renaming, copying and undo.
"""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import bpy

if TYPE_CHECKING:  # enabling the add-on imports no job
    from .blender.targets import Target
    from .core.curves.track import Track

_replaced: dict[Hashable, "Track"] = {}


def _name(target: "Target", track: "Track") -> Hashable:
    keys = (array.astype("f4").tobytes() for curve in track.keyed for array in (curve.frames, curve.values))
    return target.bone, track.kind, hash(b"".join(keys))


def as_it_was(target: "Target", track: "Track") -> "Track | None":
    return _replaced.get(_name(target, track))


def remember(target: "Target", old: "Track", new: "Track") -> None:
    if old.moving and not old.is_modified:
        _replaced[_name(target, new)] = as_it_was(target, old) or old


def has_any() -> bool:
    return bool(_replaced)


@bpy.app.handlers.persistent
def forget(*_: Any) -> None:
    _replaced.clear()


HANDLERS = (("load_post", forget),)
