"""The file as a job sees it when it works on one row of a comparison."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..blender.drivers import Drivers
from ..blender.targets import Target
from ..core.arrays import Array
from ..core.report import Place
from .file import File


class Copies(File):
    """As under Live, no action has to be copied and no pose is unkeyed. Their surroundings are the originals'."""

    def __init__(self, copies: dict[Any, Any]) -> None:
        """The copy of each original."""
        super().__init__(is_live=True)
        self.copies, self._file, self._sources = copies, File(), {copy: obj for obj, copy in copies.items()}
        self.objects, self.candidates = list(copies.values()), {}
        self.drivers = Drivers([copy for copy in self.objects if copy.animation_data])

    def targets_for(self, originals: Sequence[Target]) -> list[Target]:
        return [Target(self.copies[target.obj], target.bone) for target in originals]

    def original_place(self, place: Place) -> Place:
        return replace(place, object=next(obj.name for obj, own in self.copies.items() if own.name == place.object))

    def shown_ends(self, obj: Any) -> Array:
        return self._file.shown_ends(self._sources[obj])

    def values_matter(self, target: Target) -> bool:
        return bool(self.blending(target)) or self._file.drivers.use_values(
            Target(self._sources[target.obj], target.bone)
        )
