"""Where the NLA stack blends rotation channels, which it does differently for each representation."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .reading import live_fcurves, unkeyed_values
from .targets import Target
from .usage import Usage, Use, live_tracks


@dataclass(frozen=True)
class Seam:
    """A blend from one layer's pose to another's. The frames are in each clip's own time."""

    outgoing: Use
    outgoing_frame: float
    incoming: Use
    incoming_frame: float


def _layers(usage: Usage, target: Target) -> list[Use]:
    if not usage.under_nla(target.obj):
        return []
    return [use for use in usage.playing(target.obj) if live_fcurves(usage, target, use.clip, target.mode)]


def _blend_type(use: Use) -> str:
    return use.holder.blend_type if use.kind == "STRIP" else use.holder.action_blend_type


def _is_partial(use: Use) -> bool:
    """Whether the layer ever has less than full influence."""
    strip = use.holder
    if use.kind != "STRIP":
        return strip.action_influence < 1
    if not strip.use_animated_influence:
        return strip.blend_in > 0 or strip.blend_out > 0
    keyed = strip.fcurves.find("influence")
    return (
        any(key.co[1] < 1 for key in keyed.keyframe_points) if keyed and keyed.keyframe_points else strip.influence < 1
    )


def _transitions(target: Target, layers: list[Use]) -> list[tuple[Use | None, Use | None]]:
    by_strip = {use.holder: use for use in layers if use.kind == "STRIP"}
    pairs = []
    for track in live_tracks(target.obj.animation_data):
        strips = list(track.strips)
        for before, strip, after in zip(strips, strips[1:], strips[2:], strict=False):
            if strip.type == "TRANSITION" and not strip.mute and (before in by_strip or after in by_strip):
                pairs.append((by_strip.get(before), by_strip.get(after)))
    return pairs


def _name(use: Use) -> str:
    return f'NLA strip "{use.holder.name}"' if use.kind == "STRIP" else "the active action"


def blending(usage: Usage, target: Target) -> str | None:
    """How the target's playback depends on its channel values and not just on its poses, if it does."""
    layers, mode = _layers(usage, target), target.mode
    for use in layers:
        if _blend_type(use) != "REPLACE" and not (_blend_type(use) == "COMBINE" and len(layers) == 1):
            return f"{_name(use)} blends with {_blend_type(use).title()}"
        if _is_partial(use):
            return f"{_name(use)} has partial influence"
        if use.kind == "STRIP" and any(
            not modifier.mute and modifier.type != "STEPPED" for modifier in use.holder.modifiers
        ):
            return f"{_name(use)} has a modifier"
    if layers and _transitions(target, layers):
        return "an NLA transition blends it"
    channels = [set(live_fcurves(usage, target, use.clip, mode)) for use in layers]
    for upper, (use, own) in enumerate(zip(layers, channels, strict=True)):
        if any(
            lower.track != use.track and keyed - own for lower, keyed in zip(layers[:upper], channels, strict=False)
        ):
            return f"{_name(use)} lets channels of a lower track show through"
        unkeyed = np.delete(unkeyed_values(usage, target, use.clip, mode) - mode.rest, list(own))
        if use.kind == "STRIP" and use.holder.extrapolation != "HOLD" and unkeyed.any():
            return f"outside {_name(use)}, its unkeyed channels alone hold the pose"
    return None


def _clip_frame(use: Use, frame: float) -> float:
    strip: Any = use.holder
    if use.kind != "STRIP":
        return frame
    length = max(strip.action_frame_end - strip.action_frame_start, 1e-6)
    played = (min(max(frame, strip.frame_start), strip.frame_end) - strip.frame_start) / strip.scale
    played = played % length if played % length > 1e-3 or played < 1e-3 else length
    return strip.action_frame_end - played if strip.use_reverse else strip.action_frame_start + played


def _sounds_at(use: Use, frame: float) -> bool:
    strip = use.holder
    return (frame >= strip.frame_start or strip.extrapolation == "HOLD") and (
        frame <= strip.frame_end or strip.extrapolation != "NOTHING"
    )


def seams(usage: Usage, target: Target) -> list[Seam]:
    """Transitions, and the middles of fades between a layer and the one below it."""
    layers = _layers(usage, target)
    found = [
        Seam(before, _clip_frame(before, before.holder.frame_end), after, _clip_frame(after, after.holder.frame_start))
        for before, after in (_transitions(target, layers) if layers else ())
        if before and after
    ]
    for upper, use in enumerate(layers):
        if _blend_type(use) != "REPLACE" or not _is_partial(use):
            continue
        strip = use.holder
        if use.kind != "STRIP":
            frames = [sum(use.clip.frame_range) / 2]
        elif strip.use_animated_influence:
            keys = [key.co[:] for key in getattr(strip.fcurves.find("influence"), "keyframe_points", ())]
            frames = [(a[0] + b[0]) / 2 for a, b in zip(keys, keys[1:], strict=False) if a[1] != b[1]]
            frames = frames or [(strip.frame_start + strip.frame_end) / 2]
        else:
            fades = ((strip.frame_start, strip.blend_in), (strip.frame_end, -strip.blend_out))
            frames = [edge + length / 2 for edge, length in fades if length]
        for frame in frames:
            below = [lower for lower in layers[:upper] if lower.track != use.track and _sounds_at(lower, frame)]
            if below:
                on_top = [lower for lower in below if lower.track == below[-1].track]
                lower = next((lower for lower in reversed(on_top) if lower.holder.frame_start <= frame), on_top[0])
                found.append(Seam(lower, _clip_frame(lower, frame), use, _clip_frame(use, frame)))
    return found
