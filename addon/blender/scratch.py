"""An F-curve that animates nothing, on which Blender shows what it makes of keys that are not written yet."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import bpy

from ..core.curves.curve import ALIGNED, FREE, Curve, uses_only
from .clips import SLOTTED, Clip, fcurves_of
from .keys import read_handles, write_keys
from .transaction import Transaction

NAME = ".Rotation Lab Scratch"  # the dot hides it in lists, and with no user it is never saved


def _action() -> Any:
    return bpy.data.actions.get((NAME, None))


def keep_scratch() -> None:
    """Making a curve has Blender rebuild its dependency graph, so whoever needs many keeps this one."""
    if not _action():
        action: Any = bpy.data.actions.new(NAME)
        if not SLOTTED:
            action.id_root = "SCENE"
        Clip(action, action.slots.new("SCENE", NAME) if SLOTTED else None).container(ensure=True).fcurves.new("gravity")


def discard_scratch() -> None:
    if action := _action():
        bpy.data.actions.remove(action)


@contextmanager
def scratch_kept() -> Iterator[None]:
    was_kept = bool(_action())
    keep_scratch()
    try:
        yield
    finally:
        if not was_kept:
            discard_scratch()


@contextmanager
def scratch_curve(curve: Curve, smoothing: str) -> Iterator[Any]:
    with scratch_kept():
        [fcurve] = fcurves_of(_action())
        try:
            fcurve.auto_smoothing = smoothing
            write_keys(Transaction(), fcurve, curve)
            yield fcurve
        finally:
            fcurve.keyframe_points.clear()  # or the next change of smoothing would place their handles again
            for modifier in fcurve.modifiers[:]:
                fcurve.modifiers.remove(modifier)


def with_placed_handles(curve: Curve, smoothing: str) -> Curve:
    """With its automatic handles where Blender puts them."""
    if uses_only(curve.handle_types, FREE, ALIGNED):
        return curve
    with scratch_curve(curve, smoothing) as fcurve:
        left, right = read_handles(fcurve)
    return replace(curve, left=left, right=right)
