"""Keying sets that name a rotation property, which has to follow a change of mode."""

from typing import Any

import bpy

from ..core.channels import Channels
from .targets import Target
from .transaction import Setting


def keying_set_paths() -> dict[tuple[Any, str], list[Any]]:
    """The entries of the file's keying sets, by the data-block and the path that they key."""
    found: dict[tuple[Any, str], list[Any]] = {}
    for scene in bpy.data.scenes:
        for entry in (entry for keying_set in scene.keying_sets for entry in keying_set.paths if scene.is_editable):
            found.setdefault((entry.id, entry.data_path), []).append(entry)
    return found


def following_paths(paths: dict[tuple[Any, str], list[Any]], target: Target, mode: Channels) -> list[Setting]:
    """One channel of the old mode has no counterpart in the new, so each entry keys the whole rotation."""
    settings: list[Setting] = []
    for part in target.parts:
        old, new = (part.path_of(part.property_for(kind)) for kind in (target.mode, mode))
        for entry in (
            paths.get((target.obj, old), ()) if old != new and hasattr(part.owner, part.property_for(mode)) else ()
        ):
            settings += [(entry, "data_path", new), (entry, "use_entire_array", True), (entry, "array_index", 0)]
    return settings
