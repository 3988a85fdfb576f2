"""A document with other samplers, as the bytes of a .glb. All else in it stays, and the old samplers' data goes."""

import json
import struct
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.errors import FileError
from ..core.take import Part
from .document import BINARY_CHUNK, COMPONENTS, JSON_CHUNK, MAGIC, Document, Json, as_gltf, compression_of, row_bytes
from .samplers import LEDGER, LINEAR, Ledger, Sampler, animation_bytes, part_of, read_clips
from .slots import Slots, accessor_holders, numbers_in_extensions, sampler_holders, view_holders

Changes = Mapping[int, Mapping[Part, Sampler | None]]  # by clip: the new sampler of a channel, or None to drop it
Bytes = bytes | bytearray | memoryview
LEDGER_FORMAT = 1
_COMPONENT_OF = {np.dtype(kind): number for number, kind in COMPONENTS.items()}
_TYPE_OF = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}
_IMAGES = {
    b"DDS ": "vnd-ms.dds",
    b"\x89PNG": "png",
    b"\xff\xd8\xff": "jpeg",
    b"WEBP": "webp",
    b"\xabKTX": "ktx2",
    b"ftypavif": "avif",
}


class Packed(NamedTuple):
    document: Document  # as it reads back
    animation_bytes: int


def _padded(data: Bytes, filler: bytes = b"\0") -> bytes:
    return bytes(data) + filler * (-len(data) % 4)


def _shortest(number: np.float32) -> float:
    """With no more digits than it takes to read it back."""
    return float(str(number))


class _Packing:
    def __init__(self, document: Document) -> None:
        self._document, self.json = document, document.json
        self._accessors, self._views = Slots(self.json, "accessors"), Slots(self.json, "bufferViews")
        self._made: dict[tuple[bool, str, int, bytes], int] = {}
        self._keys, self._keys_view = bytearray(), -1
        self._contents: dict[int, bytes | bytearray] = {}  # of the views that are new or rebuilt

    def _accessor(self, rows: Array, is_time: bool) -> int:
        rows = rows.reshape(len(rows), -1)
        identity = is_time, rows.dtype.char, rows.shape[1], rows.tobytes()
        if identity not in self._made:
            if self._keys_view < 0:
                self._keys_view = self._new_view(self._keys)
            entry: Json = {"bufferView": self._keys_view} | ({"byteOffset": len(self._keys)} if self._keys else {})
            entry |= {"componentType": _COMPONENT_OF[rows.dtype], "count": len(rows), "type": _TYPE_OF[rows.shape[1]]}
            entry |= {"min": [_shortest(rows[0, 0])], "max": [_shortest(rows[-1, 0])]} if is_time else {}
            entry |= {"normalized": True} if rows.dtype != np.float32 else {}
            self._keys += _padded(identity[-1])
            self._made[identity] = self._accessors.add(entry)
        return self._made[identity]

    def _new_view(self, content: bytes | bytearray) -> int:
        number = self._views.add({"buffer": 0})
        self._contents[number] = content
        return number

    def _entry(self, old: Json, new: Sampler) -> Json:
        entry = {"input": self._accessor(new.times, True), "output": self._accessor(new.values, False)}
        named = {"interpolation": new.interpolation} if new.interpolation != LINEAR else {}
        return entry | named | {key: own for key, own in old.items() if key not in ("input", "output", "interpolation")}

    def _replace(self, animation: Json, changes: Mapping[Part, Sampler | None]) -> None:
        """Channels that are alike share a sampler, unless an extension may count on where each sampler is."""
        old, is_pinned = animation["samplers"], "extensions" in animation
        unused = set(range(len(old))) - {channel["sampler"] for channel in animation["channels"]}
        wanted, channels = [((number, repr(old[number])), old[number]) for number in unused], []
        for channel in animation["channels"]:
            entry, part = old[channel["sampler"]], part_of(channel)
            if part and part in changes:
                if not (new := changes[part]) and not is_pinned:
                    continue
                entry = self._entry(entry, new) if new else entry
            wanted.append(((channel["sampler"] * is_pinned, repr(entry)), entry))
            channels.append((channel, wanted[-1][0]))
        entries = dict(sorted(wanted, key=lambda own: own[0][0]))
        numbers = {key: number for number, key in enumerate(entries)}
        animation["samplers"] = list(entries.values())
        animation["channels"] = [channel | {"sampler": numbers[key]} for channel, key in channels]

    def _sampled(self) -> set[int]:
        return {entry[side] for entry, side in sampler_holders(self.json) if side in entry}

    def _stretches(self, accessor: Json) -> Iterator[tuple[Json, int]]:
        """Each of its parts that lies in a view, with the bytes that it covers."""
        size = row_bytes(accessor)
        if "bufferView" in accessor:
            stride = self._views.entries[accessor["bufferView"]].get("byteStride") or size
            yield accessor, stride * (accessor["count"] - 1) + size
        if sparse := accessor.get("sparse"):
            yield sparse["values"], size * sparse["count"]
            yield sparse["indices"], np.dtype(COMPONENTS[sparse["indices"]["componentType"]]).itemsize * sparse["count"]

    def _free(self, accessors: set[int]) -> set[int]:
        """Gives the views that only they used. One that others use too keeps no more than their bytes."""
        entries = self._accessors.entries
        views = {holder["bufferView"] for number in accessors for holder, _ in self._stretches(entries[number])}
        staying: dict[int, list[tuple[Json, int]]] = {}
        for accessor in (own for number, own in enumerate(entries) if number not in accessors):
            for stretch in (own for own in self._stretches(accessor) if own[0]["bufferView"] in views):
                staying.setdefault(stretch[0]["bufferView"], []).append(stretch)
        for view, stretches in staying.items():
            old, new, start, end = self._document.bytes_of(self._views.entries[view]), bytearray(), 0, 0
            for holder, size in sorted(stretches, key=lambda own: own[0].get("byteOffset", 0)):
                if (offset := holder.get("byteOffset", 0)) >= end:
                    new += _padded(old[start:end])
                    start = offset - offset % 4
                holder["byteOffset"], end = len(new) + offset - start, max(end, offset + size)
            self._contents[view] = new + old[start:end]
        return views - set(staying)

    def _embed_images(self) -> None:
        for image in self.json.get("images", ()):
            try:
                data = self._document.side_file(image["uri"]) if "uri" in image else b""
            except FileError:  # it is no more lost to the new file than to the old
                continue
            if kind := next((kind for mark, kind in _IMAGES.items() if mark in data[:12]), None):
                del image["uri"]
                image |= {"mimeType": f"image/{kind}", "bufferView": self._new_view(data)}

    def _binary(self, freed: set[int]) -> bytearray:
        """Every buffer that has bytes becomes part of the first."""
        old, binary, placed = self.json.get("buffers", []), bytearray(), dict[tuple[int, int, int], int]()
        unpacked = [number for number in range(len(old)) if self._document.buffer(number) is None]
        for number, view in (own for own in enumerate(self._views.entries) if own[0] not in freed):
            compression = compression_of(view)
            for holder in (view, compression[1]) if compression else (view,):
                if number not in self._contents and holder["buffer"] in unpacked:
                    holder["buffer"] = 1 + unpacked.index(holder["buffer"])
                    continue
                content = self._contents[number] if number in self._contents else self._document.bytes_of(holder)
                source = -1 - number if number in self._contents else holder["buffer"]
                if (place := (source, holder.get("byteOffset", 0), len(content))) not in placed:
                    placed[place] = len(binary)
                    binary += _padded(content)
                holder |= {"buffer": 0, "byteLength": len(content)}
                holder |= {"byteOffset": placed[place]} if placed[place] or "byteOffset" in holder else {}
        first: Json = next((own for number, own in enumerate(old) if number not in unpacked), {})
        if binary:
            first = {key: own for key, own in first.items() if key != "uri"} | {"byteLength": len(binary)}
            self.json["buffers"] = [first, *(old[number] for number in unpacked)]
        return binary

    def packed(self, changes: Changes, spent: Ledger | None) -> bytes:
        before = self._sampled()
        for number, own in changes.items():
            self._replace(self.json["animations"][number], own)
        if spent and self._keys:
            amounts = {"distance": float(f"{spent.distance:.4g}"), "angle": float(f"{spent.angle:.4g}")}
            ledger = {"format": LEDGER_FORMAT, **amounts, "rate": round(spent.rate, 6)}
            self._views.entries[self._keys_view]["extras"] = {LEDGER: ledger}
        freed_views = self._free(freed := before - self._sampled() - numbers_in_extensions(self.json))
        self._embed_images()
        binary = self._binary(freed_views)
        self._accessors.close_up(freed, accessor_holders, {"componentType": 5126, "count": 1, "type": "SCALAR"})
        self._views.close_up(freed_views, view_holders, {"buffer": 0, "byteLength": 4})
        text = json.dumps(self.json, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
        return _glb([(JSON_CHUNK, _padded(text, b" ")), (BINARY_CHUNK, binary), *self._document.other_chunks])


def _glb(chunks: Sequence[tuple[bytes, Bytes]]) -> bytes:
    body = b"".join(piece for kind, data in chunks if data for piece in (struct.pack("<I4s", len(data), kind), data))
    return MAGIC + struct.pack("<II", 2, 12 + len(body)) + body


def _check(written: Document, changes: Changes) -> None:
    clips = read_clips(written)
    for number, own in changes.items():
        for part, sampler in own.items():
            if (found := clips[number].samplers.get(part)) and sampler and found.identity != sampler.identity:
                raise FileError(f'"{clips[number].name}" did not read back as it was written, so nothing was saved')


def packed(document: Document, changes: Changes, spent: Ledger | None = None) -> Packed:
    """This uses up the document. `spent` is that of the new samplers, if they are a reduction."""
    with as_gltf():
        has_side_files = any("uri" in own for name in ("buffers", "images") for own in document.json.get(name, ()))
        if changes or has_side_files or not document.is_binary:
            document = Document(_Packing(document).packed(changes, spent), document.folder)
            _check(document, changes)
        return Packed(document, animation_bytes(document))
