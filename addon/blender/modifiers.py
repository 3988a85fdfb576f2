"""F-curve modifiers other than a plain Cycles, which only Blender can evaluate."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.curves.curve import INSTANT, Curve
from ..core.curves.track import QUARTER
from .keys import evaluated, plain_cycles, read_keys
from .scratch import scratch_curve

# Blender clamps each end of a range to the other, and sizes the coefficients by the order, so settings go on twice.
PASSES = 2


def _beyond_cycles(fcurve: Any) -> list[Any]:
    return fcurve.modifiers[bool(plain_cycles(fcurve)) :]


def other_modifiers(fcurve: Any) -> list[Any]:
    return [modifier for modifier in _beyond_cycles(fcurve) if modifier.is_valid and not modifier.mute]


def copy_modifiers(source: Any, fcurve: Any) -> None:
    """Put one curve's modifiers, other than a plain Cycles, on top of a new one's."""
    for old in _beyond_cycles(source):
        if old.type == "CYCLES" and fcurve.modifiers:
            continue  # it can only come first
        new = fcurve.modifiers.new(old.type)
        for prop in [prop for prop in old.bl_rna.properties if not prop.is_readonly] * PASSES:
            value = getattr(old, prop.identifier)
            if prop.identifier != "coefficients" or len(value) == len(new.coefficients):
                setattr(new, prop.identifier, value)
        for point in getattr(old, "control_points", ()):
            added = new.control_points.add(point.frame)
            added.min, added.max = point.min, point.max


@contextmanager
def without_modifiers(fcurves: Iterable[Any]) -> Iterator[None]:
    modifiers = [modifier for fcurve in fcurves if fcurve.modifiers for modifier in other_modifiers(fcurve)]
    try:
        for modifier in modifiers:
            modifier.mute = True
        yield
    finally:
        for modifier in modifiers:
            modifier.mute = False


class CurveModifiers:
    """The modifiers of an F-curve that holds these keys."""

    def __init__(self, fcurve: Any, keys: Curve) -> None:
        self._fcurve, self._keys = fcurve, keys
        self.repeats = any(modifier.type == "CYCLES" for modifier in other_modifiers(fcurve))

    def play(self, curve: Curve, frames: Array) -> Array:
        if curve.same_as(self._keys):
            return evaluated(self._fcurve, frames)
        with scratch_curve(curve, self._fcurve.auto_smoothing) as fcurve:
            copy_modifiers(self._fcurve, fcurve)
            return evaluated(fcurve, frames)

    def _reaching(self, limits: Any, first: float, last: float) -> Array:
        """The frames on which the curve reaches a limit or leaves it, found by halving."""

        def held(frames: Array) -> Array:
            return np.isin(evaluated(self._fcurve, frames), (limits.min_y, limits.max_y))

        frames = np.arange(first, last, QUARTER)
        flags = held(frames)
        turns = np.flatnonzero(flags[1:] != flags[:-1])
        reached, step = frames[turns], QUARTER
        while (step := step / 2) >= INSTANT:
            reached += step * (held(reached + step) == flags[turns])
        return reached

    def corners(self, first: float, last: float) -> Array:
        found: list[Any] = [np.zeros(0)]
        for modifier in other_modifiers(self._fcurve):
            if modifier.use_restricted_range or modifier.type == "STEPPED":
                start, end = modifier.frame_start, modifier.frame_end
                found.append([start, end, start + modifier.blend_in, end - modifier.blend_out])
            if modifier.type == "STEPPED" and (step := modifier.frame_step) > 0:
                counts = np.arange((first - modifier.frame_offset) // step, (last - modifier.frame_offset) // step + 1)
                found.append(modifier.frame_offset + step * counts)
            elif modifier.type == "LIMITS":
                found += [[modifier.min_x, modifier.max_x], self._reaching(modifier, first, last)]
            elif modifier.type == "ENVELOPE":
                found.append([point.frame for point in modifier.control_points])
        return np.concatenate(found)


def goes_on(fcurve: Any) -> bool:
    """Whether it makes new motion beyond its keys."""
    if any(
        modifier.type in ("NOISE", "GENERATOR", "FNGENERATOR") for modifier in fcurve.modifiers if not modifier.mute
    ):
        return True
    if not (fcurve.modifiers or fcurve.extrapolation == "LINEAR") or (keys := read_keys(fcurve)).is_still:
        return False
    return keys.cycles.has_offset if keys.cycles else any(keys.outer_slopes)
