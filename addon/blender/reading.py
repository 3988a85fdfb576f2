"""F-curves into frozen tracks, and Blender's own evaluation of them."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import Array, stack
from ..core.channels import QUATERNION, Channels
from ..core.curves.curve import Curve
from ..core.curves.track import Track
from ..core.stack import base_values
from .clips import SLOTTED, Clip
from .keys import evaluated, read_keys
from .modifiers import CurveModifiers, other_modifiers
from .targets import Target
from .usage import Usage


def read_curve(fcurve: Any) -> Curve:
    keys = read_keys(fcurve)
    return replace(keys, modified=CurveModifiers(fcurve)) if fcurve.modifiers and other_modifiers(fcurve) else keys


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
    silenced = [i for i, fcurve in fcurves.items() if not fcurve.is_valid or (fcurve.group and fcurve.group.mute)]
    # With slots, being disabled or in a muted group silences a curve only on its way through the NLA stack.
    if not silenced or (SLOTTED and _plays_directly(usage, target, clip)):
        return fcurves
    return {channel: fcurve for channel, fcurve in fcurves.items() if channel not in silenced}


def _plays_directly(usage: Usage, target: Target, clip: Clip) -> bool:
    return not usage.under_nla(target.obj) and any(use.clip is clip for use in usage.playing(target.obj))


def live_fcurves(usage: Usage, target: Target, clip: Clip, mode: Channels) -> dict[int, Any]:
    """The curves that turn the target when it is in `mode`."""
    return audible(usage, target, clip, target.property_for(mode), mode.width)


def unkeyed_values(usage: Usage, target: Target, clip: Clip, mode: Channels) -> Array:
    """Where the channels that the clip does not key stand while it plays, or would if it were assigned."""
    layers, values = usage.playing(target.obj), target.values(mode)
    plays = any(use.clip is clip for use in layers)
    if plays and not usage.under_nla(target.obj):
        return values
    if not (plays or target.bone):
        return values
    # The NLA starts from rest on every channel that it plays, as exporters do with a bone between actions.
    if mode is QUATERNION:
        return mode.rest
    held = (use.clip for use in usage.uses(target.obj) if use.playing or use.in_live_track)
    others = held if plays else usage.all_clips(target.obj)
    keyed = sorted({channel for other in others for channel in live_fcurves(usage, target, other, mode)})
    values[keyed] = (base_values(mode) if plays else mode.rest)[keyed]
    return values


def track_from(fcurves: dict[int, Any], mode: Channels, static: Array) -> Track:
    return Track(mode, tuple(read_curve(fcurves[i]) if i in fcurves else None for i in range(len(static))), static)


def track_in(usage: Usage, target: Target, clip: Clip, mode: Channels, fcurves: dict[int, Any]) -> Track:
    """The track that these curves of a clip make."""
    return track_from(
        fcurves, mode, mode.rest if len(fcurves) == mode.width else unkeyed_values(usage, target, clip, mode)
    )


def read_track(usage: Usage, target: Target, clip: Clip, mode: Channels | None = None) -> Track | None:
    """What the clip plays on the target in its mode, or would in `mode`. None if it has no curve that plays."""
    mode = mode or target.mode
    fcurves = live_fcurves(usage, target, clip, mode)
    return track_in(usage, target, clip, mode, fcurves) if fcurves else None


def channels_at(fcurves: dict[int, Any], static: Array, frames: Array) -> list[Array]:
    """Blender's own evaluation of each channel."""
    return [
        evaluated(fcurves[i], frames) if i in fcurves else np.full(len(frames), value) for i, value in enumerate(static)
    ]


def played(fcurves: dict[int, Any], static: Array, mode: Channels, frames: Array) -> Array:
    """The orientations that Blender's own evaluation gives."""
    return mode.poses(stack(channels_at(fcurves, static, frames)))
