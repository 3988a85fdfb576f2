"""An object's NLA tracks and assigned action, read into the model of the stack."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..core.arrays import Array, Span
from ..core.interpolation.keys import Sampler
from ..core.stack import Stack, Strip
from ..options import LAST_FRAME
from .clips import RETIRED, Clip
from .keys import evaluated, read_keys
from .usage import Usage, live_tracks

UNKNOWN_INFLUENCE = 0.5  # stands in for one that is driven or keyed elsewhere: it shows the most of any blend
MOST_CORNERS = 4000  # of animated strip time, which is read on each half frame of shorter strips


def _steady(value: float) -> Sampler:
    return lambda frames: np.full(len(frames), value)


def _control(strip: Any, name: str) -> tuple[Sampler, Array]:
    """A strip's animated influence or time, and the frames of its keys."""
    fcurve = strip.fcurves.find(name)
    if not fcurve or fcurve.mute or fcurve.is_empty:
        return _steady(getattr(strip, name)), np.zeros(0)
    return partial(evaluated, fcurve), read_keys(fcurve).frames.clip(strip.frame_start, strip.frame_end)


def _cyclic(time: Sampler, first: float, last: float) -> Sampler:
    return lambda frames: np.fmod(time(frames) - first, last - first or 1)


def _strip(strip: Any, clips: dict[Any, Clip], unsure: bool, modified: bool = False) -> Strip:
    influence: Sampler | None = None
    time: Sampler | None = None
    corners, clip_range = [np.zeros(0)], (strip.action_frame_start, strip.action_frame_end)
    if strip.use_animated_influence:
        influence, keys = _control(strip, "influence")
        corners.append(keys)
    if strip.use_animated_time:
        time, keys = _control(strip, "strip_time")
        time = _cyclic(time, *clip_range) if strip.use_animated_time_cyclic else time
        count = min(int(2 * (strip.frame_end - strip.frame_start)) + 1, MOST_CORNERS)
        corners += [keys, np.linspace(strip.frame_start, strip.frame_end, count)]
    modified = modified or any(not modifier.mute and modifier.type != "STEPPED" for modifier in strip.modifiers)
    return Strip(
        name=f'NLA strip "{strip.name}"',
        start=strip.frame_start,
        end=strip.frame_end,
        clip=clips.get(strip),
        children=tuple(_strip(child, clips, unsure, modified) for child in strip.strips),
        is_transition=strip.type == "TRANSITION",
        clip_range=clip_range if strip.type == "CLIP" else None,
        scale=strip.scale,
        repeat=strip.repeat,
        reverse=strip.use_reverse,
        extrapolation=strip.extrapolation,
        blend_type=strip.blend_type,
        fades=(strip.blend_in, strip.blend_out),
        muted=strip.mute,
        has_modifier=modified,
        influence=_steady(UNKNOWN_INFLUENCE) if unsure else influence,
        time=time,
        corners=np.concatenate(corners),
    )


def extent(clip: Clip) -> Span:
    """The frames that an assigned action covers under the NLA: its keys', and those that a last modifier reaches."""
    first, last = np.inf, -np.inf
    container = clip.container()
    for fcurve in container.fcurves if container else ():
        if fcurve.data_path.endswith(RETIRED):
            continue
        ends = list(fcurve.range()) if fcurve.keyframe_points else [np.inf, -np.inf]
        for top in fcurve.modifiers[-1:]:
            if top.type == "CYCLES":
                ends = [
                    -LAST_FRAME if top.mode_before != "NONE" else ends[0],
                    LAST_FRAME if top.mode_after != "NONE" else ends[1],
                ]
            elif top.type == "LIMITS":
                ends = [
                    min(ends[0], top.min_x if top.use_min_x else np.inf),
                    max(ends[1], top.max_x if top.use_max_x else -np.inf),
                ]
            else:
                ends = [-LAST_FRAME, LAST_FRAME]
        first, last = min(first, ends[0]), max(last, ends[1])
    return (first, last if last > first else first + 1) if first <= last else (0.0, 1.0)


def _animated_settings(usage: Usage, obj: Any) -> list[str]:
    """The paths of the drivers and curves that reach into the object's own animation data."""
    paths = [fcurve.data_path for fcurve in obj.animation_data.drivers]
    for use in usage.playing(obj):
        paths += use.clip.paths
    return [path for path in paths if path.startswith("animation_data")]


def read_stack(usage: Usage, obj: Any) -> Stack:
    """In tweak mode, the stack as it plays once that is left."""
    animation = obj.animation_data
    if not animation:
        return Stack((), False)
    top_kind = "STORED" if animation.use_tweak_mode else "ASSIGNED"
    solo = any(track.is_solo for track in live_tracks(animation))
    top = next((use.clip for use in usage.animation_uses(obj) if use.kind == top_kind and not solo), None)
    if not usage.under_nla(obj):
        return Stack(((Strip("the active action", *top.frame_range, top),),) if top else (), False)
    animated = _animated_settings(usage, obj)
    clips = {use.holder: use.clip for use in usage.animation_uses(obj) if use.kind == "STRIP"}
    unsure = any("nla_tracks" in path for path in animated)
    tracks = [tuple(_strip(s, clips, unsure) for s in track.strips) for track in live_tracks(animation) if track.strips]
    if top:
        unknown = any(path.endswith("action_influence") for path in animated)
        influence = _steady(UNKNOWN_INFLUENCE if unknown else animation.action_influence)
        strip = Strip("the active action", *extent(top), top, influence=influence, corners=np.array(top.frame_range))
        tracks.append(
            (replace(strip, extrapolation=animation.action_extrapolation, blend_type=animation.action_blend_type),)
        )
    retimed = any(use.holder.modifiers for use in usage.animation_uses(obj) if use.kind == "STRIP")
    return Stack(tuple(tracks), True, not (animated or retimed or animation.use_tweak_mode))


def seen_span(usage: Usage, stack: Stack, obj: Any, clip: Clip) -> Span:
    """The clip's frames that can be seen: its own range, and whatever its uses play."""
    ends = list(clip.frame_range)
    for use in usage.uses(obj):
        if use.clip is clip and use.kind == "STRIP":
            ends += use.holder.action_frame_start, use.holder.action_frame_end
        elif use.clip is clip and use.kind == "CONSTRAINT":
            ends += use.holder.frame_start, use.holder.frame_end
        elif use.clip is clip and use.kind == ("STORED" if use.holder.use_tweak_mode else "ASSIGNED"):
            shown = usage.shown_ends(obj)
            top = stack.leaves[-1] if stack.leaves and stack.leaves[-1].in_scene_time else None
            if top and top.extrapolation != "HOLD":
                shown = shown.clip(top.start, top.end if top.extrapolation == "NOTHING" else None)
            ends += shown.tolist()
    for strip in stack.leaves:
        if strip.clip is clip and strip.time:
            ends += strip.times_at(strip.corners).tolist()
    return min(ends), max(ends)


def is_blending(strip: Any) -> bool:
    """Whether its own settings mix it with what lies beneath."""
    return bool(strip.blend_type != "REPLACE" or strip.blend_in or strip.blend_out or strip.use_animated_influence)
