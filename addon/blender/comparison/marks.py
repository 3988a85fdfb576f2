"""Numbers that change with whatever a comparison was made from. They are stored, so they outlast undo and loading."""

import zlib
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from bpy.utils import escape_identifier as escaped

from ..clips import RECORDS
from ..dependencies import SWITCHES
from ..drivers import drivers_of
from ..keys import fingerprint
from ..scenes import is_in
from ..targets import Target, targets_of
from ..usage import Usage

_PLAIN = ("BOOLEAN", "INT", "FLOAT", "ENUM")
_UNSEEN = ("select", "active", "show_expanded", "lock")


def _mark(parts: Any) -> str:
    return f"{zlib.crc32(repr(parts).encode()):08x}"


@cache
def _plain_names(kind: Any) -> list[str]:
    properties = (own for own in kind.bl_rna.properties if own.type in _PLAIN)
    return [own.identifier for own in properties if not own.is_readonly and own.identifier not in _UNSEEN]


def _settings(struct: Any, *besides: str) -> list[Any]:
    kind: Any = type(struct)
    values = (getattr(struct, name) for name in _plain_names(kind) if name not in besides)
    return [value if isinstance(value, str | float | int) else tuple(value) for value in values]


def keys_mark(objects: Sequence[Any]) -> str:
    file, parts = Usage(), []
    for clip in dict.fromkeys(use.clip for obj in objects for use in file.playing(obj)):
        fcurves = clip.every_fcurve
        switches = [(fc.data_path, fc.mute, [_settings(modifier) for modifier in fc.modifiers]) for fc in fcurves]
        records = [zlib.crc32(entry["data"]) for entry in clip.action.get(RECORDS, {}).values()]
        parts.append((fingerprint(fcurves), switches, records))
    return _mark(parts)


def _rigging(obj: Any, animated: set[str]) -> Iterator[Any]:
    """Transforms, constraints, and the custom properties that a rig's switches are, less whatever plays back."""
    playing: dict[str, list[str]] = {}
    for holder, _, name in (path.rpartition(".") for path in animated):
        playing.setdefault(holder, []).extend(SWITCHES if name in SWITCHES else [name])
    for target in targets_of([obj]):
        owner, start = target.owner, target.path_of("")
        unkeyed = [prop for prop in ("location", "scale", target.mode.prop) if start + prop not in animated]
        yield start, owner.rotation_mode, [getattr(owner, prop)[:] for prop in unkeyed]
        for own in owner.constraints:
            aimed = getattr(own, "target", None)
            yield aimed and aimed.name, getattr(own, "subtarget", "")
            yield _settings(own, "inverse_matrix", *playing.get(f'{start}constraints["{escaped(own.name)}"]', ()))
        numbers = ((name, value) for name, value in owner.items() if isinstance(value, float | int))
        yield [own for own in numbers if f'{start[:-1]}["{escaped(own[0])}"]' not in animated]


def _driving(fcurve: Any) -> Iterator[Any]:
    driver = fcurve.driver
    yield fcurve.data_path, fcurve.mute, driver.type, driver.expression
    for source in (source for variable in driver.variables for source in variable.targets):
        yield source.id and source.id.name, source.data_path, source.bone_target, source.transform_type


def _rest_pose(obj: Any) -> int:
    matrices = np.empty(16 * len(obj.data.bones), np.float32)
    obj.data.bones.foreach_get("matrix_local", matrices)
    return zlib.crc32(matrices.tobytes())


def _setup(file: Usage, obj: Any) -> Iterator[Any]:
    yield obj.name, obj.parent and obj.parent.name, obj.pose and _rest_pose(obj)
    for use in file.playing(obj):
        # These two play back, where they are animated.
        yield use.clip.action.name, use.clip.slot_name, _settings(use.holder, "influence", "strip_time")
    for fcurve in drivers_of(obj):
        yield from _driving(fcurve)
    yield from _rigging(obj, file.played_paths(obj) | {fcurve.data_path for fcurve in drivers_of(obj)})


def setup_mark(scene: Any, objects: Sequence[Any], traced: Target | None) -> str:
    """All but the keys, which take longer to read."""
    file, present = Usage(), [obj for obj in objects if is_in(scene, obj)]
    settings = _settings(scene.rotation_lab.bake, "method", "shown_horizon"), traced and traced.place
    return _mark([*settings, *(part for obj in present for part in _setup(file, obj))])
