"""A record as bytes: the length of a JSON header, the header, then the arrays that it lists, little-endian."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ..arrays import Array
from ..channels import MODES
from ..curves.curve import KEY_FIELDS, Curve, Cycles, Modifiers
from ..curves.track import Track
from ..errors import RotationError
from ..planning.recipes import Recipe
from .record import Beneath, Record

ModifiersFrom = Callable[[dict[str, Any], Curve], Modifiers]  # their settings, and the keys beneath them
FORMAT = 1
LENGTH_BYTES = 4
SHORT = 64  # rows: looking for repeats in so few takes longer than it saves
_FLOAT, _BYTE = np.dtype(np.float32), np.dtype(np.uint8)  # Blender runs on little-endian machines alone
_KEY_TYPES: dict[str, np.dtype] = {
    name: _BYTE if name in ("handle_types", "interpolation", "easing", "types") else _FLOAT for name in KEY_FIELDS
}
_JSON = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_KEY_WIDTHS = {"left": (2,), "right": (2,), "handle_types": (2,), "settings": (3,)}
_STOP_TYPES: dict[str, np.dtype] = {
    "stops": _FLOAT,
    "choices": np.dtype(np.int32),
    "turns": _FLOAT,
    "stale": np.dtype(bool),
}


class _Columns(dict[bytes, int]):
    """Arrays that are equal are stored once, and a long one whose rows are all equal as a single row."""

    def __init__(self) -> None:
        self._long: dict[int, tuple[int, Array]] = {}

    def __missing__(self, data: bytes) -> int:
        self[data] = len(self)
        return self[data]

    def add(self, array: Array, dtype: np.dtype) -> int:
        if len(array) <= SHORT:
            return self[(array if array.dtype is dtype else array.astype(dtype)).tobytes()]
        if id(array) not in self._long:
            data = (array if array.strides[0] else array[:1]).astype(dtype, copy=False).tobytes()
            row = data[: len(data) // len(array)] if array.strides[0] else data
            self._long[id(array)] = self[row if data.endswith(row) and data == row * len(array) else data], array
        return self._long[id(array)][0]


def _curve_entry(curve: Curve, columns: _Columns, whole: bool) -> list[Any]:
    fields = vars(curve)
    # Handles that are left for Blender to place tell of no edit.
    skipped = ("left", "right") if not whole and curve.left is curve.right else ()
    numbers = [None if name in skipped else columns.add(fields[name], dtype) for name, dtype in _KEY_TYPES.items()]
    return [len(curve.frames), numbers, curve.extrapolates, curve.cycles and asdict(curve.cycles)]


def _track_entry(track: Track, columns: _Columns, whole: bool) -> dict[str, Any]:
    curves = [_curve_entry(curve, columns, whole) if curve else None for curve in track.curves]
    return {"mode": track.kind.name, "static": track.static.tolist(), "curves": curves}


def _beneath_entry(beneath: Beneath, columns: _Columns) -> dict[str, Any]:
    return {
        "record": _record_entry(beneath.record, columns),
        "modifiers": [modifiers and modifiers.settings for modifiers in beneath.modifiers],
        "turn": None if beneath.turn is None else beneath.turn.tolist(),
    }


def _record_entry(record: Record, columns: _Columns) -> dict[str, Any]:
    return {
        "original": _track_entry(record.original, columns, True),
        "written": _track_entry(record.written, columns, False),
        "endless": record.endless and _track_entry(record.endless, columns, True),
        "home": record.home.name,
        "tolerance": record.tolerance,
        "recipes": [vars(recipe) for recipe in record.recipes],
        "stop_count": len(record.stops),
        "per_stop": {name: columns.add(getattr(record, name), dtype) for name, dtype in _STOP_TYPES.items()},
        "beneath": record.beneath and _beneath_entry(record.beneath, columns),
    }


def encoded(record: Record) -> bytes:
    columns = _Columns()
    header = {"format": FORMAT, **_record_entry(record, columns), "sizes": [len(data) for data in columns]}
    text = _JSON.encode(header).encode()
    return b"".join([len(text).to_bytes(LENGTH_BYTES, "little"), text, *columns])


def _column(data: memoryview, dtype: np.dtype, count: int, width: tuple[int, ...] = ()) -> Array:
    rows = np.frombuffer(data, dtype).reshape(-1, *width)
    return rows if len(rows) == count else rows.repeat(count, axis=0).reshape(count, *width)


def _curve(entry: list[Any], columns: list[memoryview]) -> Curve:
    count, numbers, extrapolates, cycles = entry
    arrays: dict[str, Any] = {
        name: _column(columns[number], dtype, count, _KEY_WIDTHS.get(name, ()))
        for (name, dtype), number in zip(_KEY_TYPES.items(), numbers, strict=True)
        if number is not None
    }
    if "left" not in arrays:
        arrays["left"] = arrays["right"] = np.column_stack([arrays["frames"], arrays["values"]])
    return Curve(**arrays, extrapolates=extrapolates, cycles=cycles and Cycles(**cycles))


def _track(entry: dict[str, Any], columns: list[memoryview]) -> Track:
    curves = tuple(curve and _curve(curve, columns) for curve in entry["curves"])
    return Track(MODES[entry["mode"]], curves, np.array(entry["static"]))


def _verbatim(entry: dict[str, Any], columns: list[memoryview]) -> Track:
    track = _track(entry, columns)
    return track.with_curves([curve and curve.verbatim() for curve in track.curves])


def _recipe(entry: dict[str, Any]) -> Recipe:
    recipe = Recipe(**entry)
    return replace(recipe, horizon=tuple(map(tuple, recipe.horizon))) if recipe.horizon else recipe  # type: ignore[arg-type]


def _beneath(entry: dict[str, Any], columns: list[memoryview], modifiers_from: ModifiersFrom) -> Beneath:
    record = _record(entry["record"], columns, modifiers_from)
    pairs = zip(entry["modifiers"], record.written.completed().keyed, strict=False)
    modifiers = tuple(settings and modifiers_from(settings, keys) for settings, keys in pairs)
    return Beneath(record, modifiers, entry["turn"] and np.array(entry["turn"], dtype=float))


def _record(header: dict[str, Any], columns: list[memoryview], modifiers_from: ModifiersFrom) -> Record:
    stops, choices, turns, stale = (
        _column(columns[header["per_stop"][name]], dtype, header["stop_count"]) for name, dtype in _STOP_TYPES.items()
    )
    original, written = _verbatim(header["original"], columns), _track(header["written"], columns)
    endless = _verbatim(header["endless"], columns) if header.get("endless") else None
    recipes = tuple(map(_recipe, header["recipes"]))
    per_stop = stops.astype(float), choices.astype(np.intp), turns.astype(float), stale
    return Record(
        original,
        written,
        MODES[header["home"]],
        header["tolerance"],
        recipes,
        *per_stop,
        endless,
        _beneath(header["beneath"], columns, modifiers_from) if header.get("beneath") else None,
    )


def _split(body: memoryview, sizes: list[int]) -> list[memoryview]:
    return [body[start:end] for start, end in pairwise(accumulate(sizes, initial=0))]


def decoded(data: bytes, modifiers_from: ModifiersFrom) -> Record:
    way_out = 'delete the custom property "rotation_lab" of the action to go on from the keys as they are'
    try:
        end = LENGTH_BYTES + int.from_bytes(data[:LENGTH_BYTES], "little")
        header = json.loads(data[LENGTH_BYTES:end])
        if header["format"] <= FORMAT:
            return _record(header, _split(memoryview(data)[end:], header["sizes"]), modifiers_from)
    except (ValueError, KeyError, TypeError, IndexError) as error:
        raise RotationError(f"its stored original is damaged; {way_out}") from error
    raise RotationError(f"a later Rotation Lab stored its original. Update the extension, or {way_out}")
