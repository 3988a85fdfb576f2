"""Names that users type to choose objects, bones and actions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypeVar

from .errors import RotationError
from .report import Place

T = TypeVar("T")


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    """Whether a name is one of the patterns, or fits one. No patterns allow every name."""
    return not patterns or name in patterns or any(fnmatchcase(name, pattern) for pattern in patterns)


@dataclass(frozen=True)
class Patterns:
    objects: tuple[str, ...] = ()
    bones: tuple[str, ...] = ()
    actions: tuple[str, ...] = ()

    def _fit(self, place: Place) -> bool:
        is_bone = bool(place.bone) and matches(place.bone, self.bones)
        return matches(place.object, self.objects) and (is_bone or not self.bones)

    def chosen(self, items: Iterable[T], place_of: Callable[[T], Place]) -> list[T]:
        """The objects and bones that fit."""
        found = [item for item in items if self._fit(place_of(item))]
        if not found and (self.objects or self.bones):
            raise RotationError("nothing fits the name patterns")
        return found

    def check_actions(self, names: Iterable[str]) -> None:
        if self.actions and not any(matches(name, self.actions) for name in names):
            raise RotationError("no action fits the name patterns")
