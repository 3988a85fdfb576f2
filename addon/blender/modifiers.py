"""F-curve modifiers other than a plain Cycles, which only Blender can evaluate."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Array
from ..core.curves.curve import INSTANT, Curve
from ..core.curves.track import QUARTER
from ..core.errors import RotationError
from .keys import evaluated, plain_cycles, read_keys
from .scratch import scratch_curve

# Blender clamps each end of a range to the other, and sizes the coefficients by the order, so settings go on twice.
PASSES = 2


def _beyond_cycles(fcurve: Any) -> list[Any]:
    return fcurve.modifiers[bool(plain_cycles(fcurve)) :]


def other_modifiers(fcurve: Any) -> list[Any]:
    return [modifier for modifier in _beyond_cycles(fcurve) if modifier.is_valid and not modifier.mute]


def _settings_of(modifier: Any) -> dict[str, Any]:
    values = {p.identifier: getattr(modifier, p.identifier) for p in modifier.bl_rna.properties if not p.is_readonly}
    return {
        "type": modifier.type,
        "values": {name: list(value) if name == "coefficients" else value for name, value in values.items()},
        "points": [(point.frame, point.min, point.max) for point in getattr(modifier, "control_points", ())],
    }


def _add_modifiers(fcurve: Any, stack: Iterable[dict[str, Any]]) -> None:
    for settings in stack:
        if settings["type"] == "CYCLES" and fcurve.modifiers:
            continue  # it can only come first
        new = fcurve.modifiers.new(settings["type"])
        # A version that has only the old noise does not have the switch for it either.
        for name, value in [*({"use_legacy_noise": True} | settings["values"]).items()] * PASSES:
            if hasattr(new, name) and (name != "coefficients" or len(value) == len(new.coefficients)):
                setattr(new, name, value)
        if points := settings["points"]:
            frames, lows, highs = zip(*points, strict=True)
            for frame in frames:
                new.control_points.add(frame)
            # Setting those of a single point can crash Blender 4.3.
            new.control_points.foreach_set("min", lows)
            new.control_points.foreach_set("max", highs)


def copy_modifiers(source: Any, fcurve: Any) -> None:
    """Put one curve's modifiers, other than a plain Cycles, on top of a new one's."""
    _add_modifiers(fcurve, map(_settings_of, _beyond_cycles(source)))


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
    """The modifiers of an F-curve, whose keys a job may have replaced since."""

    def __init__(self, fcurve: Any) -> None:
        self._fcurve = fcurve
        self.repeats = any(modifier.type == "CYCLES" for modifier in other_modifiers(fcurve))

    @property
    def settings(self) -> dict[str, Any]:
        stack = [_settings_of(modifier) for modifier in _beyond_cycles(self._fcurve)]
        return {"stack": stack, "smoothing": self._fcurve.auto_smoothing, "repeats": self.repeats}

    def play(self, curve: Curve, frames: Array) -> Array:
        if curve.same_as(read_keys(self._fcurve)):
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


class StoredModifiers:
    """Those that were on these keys, and that only a record has now."""

    def __init__(self, settings: dict[str, Any], keys: Curve) -> None:
        self.settings, self.repeats, self._keys = settings, settings["repeats"], keys

    def put_on(self, fcurve: Any) -> None:
        known: Any = bpy.types.FModifier.bl_rna.properties["type"]
        if any(settings["type"] not in known.enum_items for settings in self.settings["stack"]):
            raise RotationError("its original has a modifier that this Blender lacks. Use the version that baked it")
        _add_modifiers(fcurve, self.settings["stack"])

    @contextmanager
    def _on(self, curve: Curve) -> Iterator[Any]:
        with scratch_curve(curve, self.settings["smoothing"]) as fcurve:
            self.put_on(fcurve)
            yield fcurve

    def play(self, curve: Curve, frames: Array) -> Array:
        with self._on(curve) as fcurve:
            return evaluated(fcurve, frames)

    def corners(self, first: float, last: float) -> Array:
        with self._on(self._keys) as fcurve:
            return CurveModifiers(fcurve).corners(first, last)


def goes_on(fcurve: Any) -> bool:
    """Whether it makes new motion beyond its keys."""
    if any(
        modifier.type in ("NOISE", "GENERATOR", "FNGENERATOR") for modifier in fcurve.modifiers if not modifier.mute
    ):
        return True
    if not (fcurve.modifiers or fcurve.extrapolation == "LINEAR") or (keys := read_keys(fcurve)).is_still:
        return False
    return keys.cycles.has_offset if keys.cycles else any(keys.outer_slopes)
