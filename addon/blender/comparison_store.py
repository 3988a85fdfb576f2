"""A comparison kept in the scene, so that the overlay outlasts undo and reloading."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.comparison import Comparison
from ..core.report import ComparisonRow
from .targets import Target

ORIGINAL, ORIGINAL_COLOUR = "ORIGINAL", (0.92, 0.92, 0.92)


@dataclass(frozen=True, eq=False)
class Row:
    name: str  # of a method, an order, or ORIGINAL
    label: str
    colour: tuple[float, ...]
    keys: int
    poses: Array
    copy: Any = None


def _flat(poses: Array) -> Array:
    return np.ascontiguousarray(poses, dtype=np.float32).ravel()


def clear(stored: Any) -> None:
    stored.rows.clear()
    stored.source = stored.collection = None
    stored.stamp = ""


def store(
    stored: Any,
    target: Target,
    action: str,
    timing: tuple[float, float],
    frames: Array,
    radius: float,
    rows: Sequence[Row],
) -> None:
    stored.rows.clear()
    stored.source, stored.bone, stored.action, stored.radius = target.obj, target.bone, action, radius
    stored.first_frame, stored.step, stored.timing = frames[0], frames[1] - frames[0], timing
    for row in rows:
        entry = stored.rows.add()
        entry.name, entry.label, entry.colour, entry.key_count, entry.copy = (
            row.name,
            row.label,
            row.colour,
            row.keys,
            row.copy,
        )
        entry["poses"] = _flat(row.poses)
    names = [row.name for row in rows]
    stored["reference"] = names.index("SLERP") if "SLERP" in names else 0
    stored.stamp = uuid.uuid4().hex


def replace_original(stored: Any, action: str, row: Row) -> None:
    stored.rows[0]["poses"], stored.rows[0].key_count = _flat(row.poses), row.keys
    stored.action, stored.stamp = action, uuid.uuid4().hex


def source_of(stored: Any) -> Target | None:
    """The compared target, if it is still there."""
    obj = stored.source
    return (
        Target(obj, stored.bone) if obj and (not stored.bone or (obj.pose and stored.bone in obj.pose.bones)) else None
    )


_loaded: dict[tuple[str, int], tuple[Comparison, list[ComparisonRow]]] = {}


def load(stored: Any) -> tuple[Comparison, list[ComparisonRow]]:
    """The stored comparison and the figures of its rows, worked out once."""
    key = stored.stamp, int(stored.reference or 0)
    if key not in _loaded:
        poses = np.array([np.asarray(row["poses"], dtype=float).reshape(-1, 4) for row in stored.rows])
        comparison = Comparison(stored.first_frame + stored.step * np.arange(poses.shape[1]), poses, key[1])
        if len(_loaded) > 3:
            _loaded.clear()
        _loaded[key] = (
            comparison,
            [comparison.summary(i, row.label, row.key_count) for i, row in enumerate(stored.rows)],
        )
    return _loaded[key]
