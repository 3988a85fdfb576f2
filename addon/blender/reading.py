"""F-curves into frozen tracks, and Blender's own evaluation of them."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array, stack
from ..core.channels import QUATERNION, Channels
from ..core.curves.curve import BEZIER, CONSTANT, LINEAR, Curve, Cycles, default_settings, plain_curve, uses_only
from ..core.curves.track import Track
from .clips import SLOTTED, Clip
from .targets import Target
from .usage import Usage

POINTS = ("co", "handle_left", "handle_right")
ENUMS = ("interpolation", "easing", "type", "handle_left_type", "handle_right_type")
EASING_SETTINGS = ("back", "amplitude", "period")


def _column(points: Any, name: str, dtype: Any, shape: int | tuple[int, int]) -> Array:
    """One property of every key. Enumerations as unsigned bytes take Blender's fast path."""
    array = np.empty(shape, dtype)
    points.foreach_get(name, array.ravel())
    return array


def evaluated(fcurve: Any, frames: Array) -> Array:
    """Blender's evaluation of one curve, modifiers included."""
    return np.fromiter(map(fcurve.evaluate, frames.tolist()), float, len(frames))


def plain_cycles(fcurve: Any) -> Any:
    """The curve's Cycles modifier, if it acts on the keys everywhere and in full."""
    first = fcurve.modifiers[0] if fcurve.modifiers else None
    if first and first.type == "CYCLES" and not (first.mute or first.use_restricted_range):
        return first if first.influence == 1 or not first.use_influence else None
    return None


def other_modifiers(fcurve: Any) -> list[Any]:
    cycles = plain_cycles(fcurve)
    return [modifier for modifier in fcurve.modifiers if modifier != cycles and modifier.is_valid and not modifier.mute]


def read_curve(fcurve: Any) -> Curve:
    points = fcurve.keyframe_points
    cycles, modified = None, None
    if fcurve.modifiers:
        if (first := plain_cycles(fcurve)) and (first.mode_before, first.mode_after) != ("NONE", "NONE"):
            cycles = Cycles(first.mode_before, first.mode_after, first.cycles_before, first.cycles_after)
        modified = partial(evaluated, fcurve) if other_modifiers(fcurve) else None
    count = len(points)
    if not count:
        samples = _column(fcurve.sampled_points, "co", np.float32, (len(fcurve.sampled_points), 2))
        return replace(plain_curve(samples[:, 0], samples[:, 1]), cycles=cycles, modified=modified)
    co, left, right = (_column(points, name, np.float32, (count, 2)) for name in POINTS)
    enums = np.empty((len(ENUMS), count), np.uint8)
    for name, row in zip(ENUMS, enums, strict=True):
        points.foreach_get(name, row)
    eases = not uses_only(enums[0], CONSTANT, LINEAR, BEZIER)
    return Curve(
        frames=co[:, 0],
        values=co[:, 1],
        left=left,
        right=right,
        interpolation=enums[0],
        easing=enums[1],
        types=enums[2],
        handle_types=enums[3:].T,
        settings=np.column_stack([_column(points, name, np.float32, count) for name in EASING_SETTINGS])
        if eases
        else default_settings(count),
        extrapolates=fcurve.extrapolation == "LINEAR",
        cycles=cycles,
        modified=modified,
    )


def present(clip: Clip, target: Target, prop: str, width: int = 4) -> dict[int, Any]:
    """The curves of a property that hold anything."""
    return {
        channel: fcurve
        for channel, fcurve in clip.fcurves(target, prop).items()
        if channel < width and not fcurve.is_empty
    }


def audible(usage: Usage, target: Target, clip: Clip, prop: str, width: int = 4) -> dict[int, Any]:
    """The curves of a property that play when the clip does."""
    fcurves = {channel: fcurve for channel, fcurve in present(clip, target, prop, width).items() if not fcurve.mute}
    silenced = [channel for channel, fcurve in fcurves.items() if fcurve.group and fcurve.group.mute]
    # With slots, a muted group silences its curves only on their way through the NLA stack.
    if not silenced or (SLOTTED and _plays_directly(usage, target, clip)):
        return fcurves
    return {channel: fcurve for channel, fcurve in fcurves.items() if channel not in silenced}


def _plays_directly(usage: Usage, target: Target, clip: Clip) -> bool:
    return not usage.under_nla(target.obj) and any(use.clip is clip for use in usage.playing(target.obj))


def live_fcurves(usage: Usage, target: Target, clip: Clip, mode: Channels) -> dict[int, Any]:
    """The curves that turn the target when it is in `mode`."""
    return audible(usage, target, clip, target.property_for(mode), mode.width)


def unkeyed_values(usage: Usage, target: Target, clip: Clip, mode: Channels) -> Array:
    """Where the channels that the clip does not key stand while it plays."""
    layers, rest = usage.playing(target.obj), mode.rest
    if not any(use.clip is clip for use in layers):
        return rest
    values = target.values(mode)
    if usage.under_nla(target.obj):
        keyed = {channel for use in layers for channel in live_fcurves(usage, target, use.clip, mode)}
        reset = slice(None) if mode == QUATERNION else sorted(keyed)
        values[reset] = rest[reset]
    return values


def track_from(fcurves: dict[int, Any], mode: Channels, static: Array) -> Track:
    return Track(mode, tuple(read_curve(fcurves[i]) if i in fcurves else None for i in range(len(static))), static)


def read_track(usage: Usage, target: Target, clip: Clip, mode: Channels | None = None) -> Track | None:
    """What the clip plays on the target in its mode, or would in `mode`. None if it has no curve that plays."""
    mode = mode or target.mode
    fcurves = live_fcurves(usage, target, clip, mode)
    return track_from(fcurves, mode, unkeyed_values(usage, target, clip, mode)) if fcurves else None


def channels_at(fcurves: dict[int, Any], static: Array, frames: Array) -> list[Array]:
    """Blender's own evaluation of each channel."""
    return [
        evaluated(fcurves[i], frames) if i in fcurves else np.full(len(frames), value) for i, value in enumerate(static)
    ]


def played(fcurves: dict[int, Any], static: Array, mode: Channels, frames: Array) -> Array:
    """The orientations that Blender's own evaluation gives."""
    return mode.poses(stack(channels_at(fcurves, static, frames)))
