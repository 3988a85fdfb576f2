"""The lists of accessors and buffer views, which the rest of a file refers to by position."""

from collections.abc import Callable, Iterator
from typing import Any

from .document import Json

Holders = Iterator[tuple[Json, str]]  # each an object of the file, and its field that holds a position
# Extensions that are known to refer to neither.
_UNCONCERNED = (
    *("KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_punctual", "KHR_mesh_quantization"),
    *("KHR_animation_pointer", "KHR_node_", "KHR_xmp"),
)


def sampler_holders(document: Json) -> Holders:
    for animation in document.get("animations", ()):
        yield from ((entry, side) for entry in animation["samplers"] for side in ("input", "output"))


def accessor_holders(document: Json) -> Holders:
    yield from sampler_holders(document)
    yield from ((skin, "inverseBindMatrices") for skin in document.get("skins", ()))
    for primitive in (own for mesh in document.get("meshes", ()) for own in mesh["primitives"]):
        yield primitive, "indices"
        yield from ((own, name) for own in (primitive["attributes"], *primitive.get("targets", ())) for name in own)


def view_holders(document: Json) -> Holders:
    for own in (*document.get("accessors", ()), *document.get("images", ())):
        parts = (own["sparse"]["indices"], own["sparse"]["values"]) if "sparse" in own else ()
        yield from ((holder, "bufferView") for holder in (own, *parts))


def _within(value: Any, is_inside: bool) -> Iterator[tuple[str, Any]]:
    """The fields of the extensions that are not known, at any depth."""
    for name, own in value.items() if isinstance(value, dict) else (("", own) for own in value):
        if name == "extensions" and isinstance(own, dict):
            unknown = {key: inner for key, inner in own.items() if not key.startswith(_UNCONCERNED)}
            yield from _within(unknown, True)
        elif isinstance(own, dict | list):
            yield from _within(own, is_inside)
        elif is_inside:
            yield name, own


def extension_fields(document: Json) -> list[tuple[str, Any]]:
    is_any = not all(name.startswith(_UNCONCERNED) for name in document.get("extensionsUsed", ()))
    return list(_within(document, False)) if is_any else []


def numbers_in_extensions(document: Json) -> set[int]:
    """Any of them may be the position of an accessor."""
    return {own for _, own in extension_fields(document) if type(own) is int}


class Slots:
    def __init__(self, document: Json, name: str) -> None:
        self._document, self._name = document, name
        self.entries: list[Json] = document.get(name, [])
        self._old_count = len(self.entries)

    def add(self, entry: Json) -> int:
        self.entries.append(entry)
        return len(self.entries) - 1

    def close_up(self, freed: set[int], holders: Callable[[Json], Holders], filler: Json) -> None:
        """New entries take the freed places. Old ones move only if no unknown extension could refer to them."""
        new, order = list(range(self._old_count, len(self.entries)))[::-1], list[int | None]()
        order += [number if number not in freed else new.pop() if new else None for number in range(self._old_count)]
        order += new[::-1]
        if all(name.startswith(_UNCONCERNED) for name in self._document.get("extensionsUsed", ())):
            order = [number for number in order if number is not None]
        while order and order[-1] is None:
            order.pop()
        if order:
            self._document[self._name] = [dict(filler) if own is None else self.entries[own] for own in order]
        places = {number: place for place, number in enumerate(order)}
        for holder, field in holders(self._document):
            if field in holder:
                holder[field] = places[holder[field]]
