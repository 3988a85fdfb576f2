"""A .glb or .gltf file: its JSON, and the numbers in its buffers."""

import base64
import binascii
import json
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import numpy as np

from ..core.arrays import Array
from ..core.errors import FileError

SUFFIXES = (".glb", ".gltf")
MAGIC, JSON_CHUNK, BINARY_CHUNK = b"glTF", b"JSON", b"BIN\0"
COMPONENTS = {5120: "<i1", 5121: "<u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}
MOST_ROWS = 50_000_000  # of an accessor that has no bytes to vouch for its count
Json = dict[str, Any]


@contextmanager
def as_gltf() -> Iterator[None]:
    """What goes wrong in following the file's own indices and fields is the file's fault."""
    try:
        yield
    except FileError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, struct.error) as error:
        cause = f"{error} is missing, or not known" if isinstance(error, KeyError) else error
        raise FileError(f"cannot be read as glTF; it may be cut short or damaged: {cause}") from error


def _chunks(data: bytes) -> Iterator[tuple[bytes, memoryview]]:
    version, size = struct.unpack_from("<II", data, len(MAGIC))
    if version != 2:
        raise FileError(f"it is a .glb of version {version}, and only version 2 can be read")
    if size > len(data):
        raise ValueError(f"it declares {size:,} bytes but holds {len(data):,}")
    at = 12
    while at < size:
        length, kind = struct.unpack_from("<I4s", data, at)
        yield kind, memoryview(data)[at + 8 : at + 8 + length]
        at += 8 + length


def compression_of(view: Json) -> tuple[str, Json] | None:
    """The extension, if any, that keeps a buffer view's bytes somewhere else."""
    return next(((name, own) for name, own in view.get("extensions", {}).items() if "buffer" in own), None)


def row_bytes(accessor: Json) -> int:
    return int(np.dtype(COMPONENTS[accessor["componentType"]]).itemsize * WIDTHS[accessor["type"]])


def _path_in(uri: str) -> str:
    return unquote(uri).replace("\\", "/")


def is_local(uri: str) -> bool:
    parts = urlsplit(_path_in(uri))
    return len(parts.scheme) <= 1 and not parts.netloc  # a single letter is a drive


class Document:
    def __init__(self, data: bytes, folder: Path) -> None:
        self.data, self.folder, self.is_binary = data, folder, data.startswith(MAGIC)
        self._buffers: dict[int, memoryview] = {}
        with as_gltf():
            chunks = list(_chunks(data)) if self.is_binary else [(JSON_CHUNK, memoryview(data))]
            self.json: Json = json.loads(bytes(chunks[0][1]).rstrip(b"\0") if self.is_binary else data)
            self._binary = next((own for kind, own in chunks if kind == BINARY_CHUNK), None)
            self.other_chunks = [chunk for chunk in chunks[1:] if chunk[0] != BINARY_CHUNK]
            if not (version := str(self.json["asset"]["version"])).startswith("2."):
                raise FileError(f"it is glTF {version}, and only version 2 can be read")

    def side_file(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            try:
                return base64.b64decode(uri.partition(";base64,")[2])
            except binascii.Error as error:
                raise FileError(f"a data URI in it is damaged: {error}") from error
        if not is_local(uri):
            raise FileError(f"it needs {uri}, and nothing is fetched from the network. Put that file beside it")
        path = self.folder / _path_in(uri)
        if not path.is_file():
            raise FileError(f"it needs {path}, and there is no such file")
        return path.read_bytes()

    def buffer(self, number: int) -> memoryview | None:
        """None for one that only stands for what an extension would unpack."""
        if number not in self._buffers:
            uri = self.json["buffers"][number].get("uri")
            if (own := memoryview(self.side_file(uri)) if uri else None if number else self._binary) is None:
                return None
            self._buffers[number] = own
        return self._buffers[number]

    def bytes_of(self, view: Json) -> memoryview:
        start, buffer = view.get("byteOffset", 0), self.buffer(view["buffer"])
        if buffer is None or start + view["byteLength"] > len(buffer):
            raise ValueError(f"buffer {view['buffer']} is shorter than what lies in it")
        return buffer[start : start + view["byteLength"]]

    def _rows(self, holder: Json, component: int, count: int, width: int) -> Array:
        view, kind = self.json["bufferViews"][holder["bufferView"]], np.dtype(COMPONENTS[component])
        if "extensions" in view and (compression := compression_of(view)):
            raise FileError(f"its animation is compressed with {compression[0]}. Use the file that it was made from")
        strides = view.get("byteStride") or width * kind.itemsize, kind.itemsize
        return np.ndarray((count, width), kind, self.bytes_of(view), holder.get("byteOffset", 0), strides)

    def accessor(self, number: int) -> Array:
        """Its rows, as float32 unless they are normalised integers."""
        own = self.json["accessors"][number]
        component, count, width = own["componentType"], own["count"], WIDTHS[own["type"]]
        if "bufferView" in own:
            rows = self._rows(own, component, count, width)
        elif names := own.get("extensions"):
            raise FileError(f"its animation is stored with {', '.join(names)}. Use the file that it was made from")
        elif count > MOST_ROWS:
            raise FileError(f"accessor {number} declares {count:,} keys; the limit is {MOST_ROWS:,}")
        else:
            rows = np.zeros((count, width), COMPONENTS[component])
        if sparse := own.get("sparse"):
            places = self._rows(sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1)
            rows = rows.copy()
            rows[places[:, 0]] = self._rows(sparse["values"], component, sparse["count"], width)
        return rows if own.get("normalized") else rows.astype(np.float32, copy=False)


def read_document(path: Path) -> Document:
    return Document(path.read_bytes(), path.parent)
