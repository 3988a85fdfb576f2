"""Numbers that change with whatever a comparison was made from. They are stored, so they outlast undo and loading."""

import zlib
from collections.abc import Iterator, Sequence
from typing import Any

from ..clips import RECORDS
from ..keys import fingerprint
from ..scenes import is_in
from ..targets import Target
from ..usage import Usage, constraints_of

_PLAIN = ("BOOLEAN", "INT", "FLOAT", "ENUM")
_UNSEEN = ("select", "active", "show_expanded", "lock")


def _mark(parts: Any) -> str:
    return f"{zlib.crc32(repr(parts).encode()):08x}"


def _settings(struct: Any, *besides: str) -> list[Any]:
    names = (p.identifier for p in struct.bl_rna.properties if p.type in _PLAIN and not p.is_readonly)
    values = (getattr(struct, name) for name in names if name not in (*_UNSEEN, *besides))
    return [value if isinstance(value, str | float | int) else tuple(value) for value in values]


def keys_mark(objects: Sequence[Any]) -> str:
    file, parts = Usage(), []
    for clip in dict.fromkeys(use.clip for obj in objects for use in file.playing(obj)):
        fcurves = [fcurve for own in clip.paths.values() for fcurve in own.values()]
        switches = [(fc.data_path, fc.mute, [_settings(modifier) for modifier in fc.modifiers]) for fc in fcurves]
        records = [zlib.crc32(entry["data"]) for entry in clip.action.get(RECORDS, {}).values()]
        parts.append((fingerprint(fcurves), switches, records))
    return _mark(parts)


def _setup(file: Usage, obj: Any) -> Iterator[Any]:
    playing, target = file.playing(obj), Target(obj)
    yield obj.name, obj.parent and obj.parent.name, sum(1 for _ in constraints_of(obj))
    yield [owner.rotation_mode for owner in (obj, *(obj.pose.bones if obj.pose else ()))]
    for use in playing:
        # These two play back, where they are animated.
        yield use.clip.action.name, use.clip.slot_name, _settings(use.holder, "influence", "strip_time")
    driven = {fcurve.data_path for fcurve in obj.animation_data.drivers} if obj.animation_data else ()
    for prop in ("location", "scale", target.mode.prop):
        if not (prop in driven or any(prop in use.clip.paths for use in playing)):
            yield getattr(obj, prop)[:]


def setup_mark(scene: Any, objects: Sequence[Any], traced: Target | None) -> str:
    """All but the keys, which take longer to read."""
    file, present = Usage(), [obj for obj in objects if is_in(scene, obj)]
    settings = _settings(scene.rotation_lab.bake, "method", "shown_horizon"), traced and traced.place
    return _mark([*settings, *(part for obj in present for part in _setup(file, obj))])
