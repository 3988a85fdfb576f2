"""What the scene should play after a flatten, where nothing but keys is left to move it."""

from collections.abc import Iterable
from typing import Any

import bpy

from ..blender.clips import Clip, animated_paths
from ..blender.drivers import drivers_of
from ..blender.probe import reads_settings_alone
from ..core.measuring.world import Worlds
from .casts import Cast, Family
from .file import File
from .filming import SceneFilm

_INHERITANCE = ("use_inherit_rotation", "inherit_scale", "use_local_location")


class _AsItPlays(File):
    """Other actions switch the constraints back on, which does not matter while they do not play."""

    def all_clips(self, obj: Any) -> list[Clip]:
        return [use.clip for use in self.playing(obj)]


def _changes_inheritance(obj: Any) -> bool:
    """A skeleton holds each bone's settings as they are now."""
    if not (obj.pose and obj.data.animation_data):
        return False
    paths = animated_paths(obj.data) | {own.data_path for own in drivers_of(obj.data)}
    return any(path.endswith(_INHERITANCE) for path in paths)


def foretold(film: SceneFilm, drivers: Iterable[Any]) -> Worlds | None:
    """By the written curves, or None where only Blender can tell. The `drivers` are those that stay on."""
    file, objects, handlers = _AsItPlays(), list(film.probe.objects), bpy.app.handlers
    if handlers.frame_change_pre or handlers.frame_change_post or not all(map(reads_settings_alone, drivers)):
        return None
    is_whole = {obj.parent for obj in objects} <= {None, *objects}
    if not is_whole or any(file.under_nla(obj) or _changes_inheritance(obj) for obj in objects):
        return None
    clips = {obj: use.clip for obj in objects for use in file.playing(obj)}
    cast = Cast(file, Family(objects, film.skeleton, list(film.targets), 0.0), clips, True)
    if not cast.is_true:
        return None
    take = cast.take()
    return None if cast.faults else take.worlds_at
