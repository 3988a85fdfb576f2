"""Where a stack's playback depends on channel values, and not just on the poses that they stand for."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .channels import Channels
from .stack import Crossfade, Stack, Voice, voices_of

Keyed = Mapping[Hashable, Array]  # for each clip that keys a property, which channels it sets


@dataclass(frozen=True)
class Seam:
    """A blend from one clip's pose to another's. The frames are in each clip's own time."""

    outgoing: Hashable
    outgoing_frame: float
    incoming: Hashable
    incoming_frame: float


def _voices(stack: Stack, keyed: Keyed) -> list[Voice]:
    return [voice for voice in voices_of(stack.telling_layers) if voice.strip.clip in keyed]


def _crossfades(stack: Stack, keyed: Keyed) -> list[list[list[Voice]]]:
    """The voices that key the property on the two sides of each transition."""
    return [
        [[voice for voice in voices_of(side) if voice.strip.clip in keyed] for side in (fade.outgoing, fade.incoming)]
        for fade in stack.telling_layers
        if isinstance(fade, Crossfade)
    ]


def why_values_matter(stack: Stack, kind: Channels, keyed: Keyed, unkeyed: Array) -> str | None:
    if not (stack.is_layered and keyed):
        return None
    if any(any(sides) for sides in _crossfades(stack, keyed)):
        return "an NLA transition blends it"
    if any(strip.has_modifier for strip in stack.leaves if strip.clip in keyed):
        return "an NLA strip has a modifier"
    sounded = np.zeros((len(stack.telling_frames), kind.width), dtype=bool)
    for voice in _voices(stack, keyed):
        strip, below, own = voice.strip, sounded[voice.rows], keyed[voice.strip.clip]
        if strip.blend_type != "REPLACE" and (strip.blend_type != "COMBINE" or below.any()):
            return f"{strip.name} blends with {strip.blend_type.title()}"
        if (voice.influence < 1).any():
            return f"{strip.name} has partial influence"
        if (below & ~own).any():
            return f"{strip.name} lets channels of a lower track show through"
        sounded[voice.rows] |= own
    posed = (unkeyed != kind.rest) & ~np.any(list(keyed.values()), axis=0)
    if posed.any() and not sounded.any(axis=1).all():
        return "where no NLA strip plays, its unkeyed channels alone hold the pose"
    return None


def seams(stack: Stack, keyed: Keyed) -> list[Seam]:
    """Transitions, and the middles of fades between a layer and the one below it."""
    if not stack.is_layered:
        return []
    found = [
        Seam(before.strip.clip, float(before.times[0]), after.strip.clip, float(after.times[0]))
        for outgoing, incoming in _crossfades(stack, keyed)
        for before, after in zip(outgoing, incoming, strict=False)
    ]
    voices = [layer for layer in stack.telling_layers if isinstance(layer, Voice) and layer.strip.clip in keyed]
    top, times = np.full(len(stack.telling_frames), -1), np.zeros(len(stack.telling_frames))
    for number, voice in enumerate(voices):
        fading = (voice.influence < 1) & (top[voice.rows] >= 0) & (voice.strip.blend_type == "REPLACE")
        for rows in _fades(voice, fading, top):
            middle = rows[
                np.abs(voice.influence[rows] - 0.5).round(3).argmin()
                if np.ptp(voice.influence[rows])
                else len(rows) // 2
            ]
            row = voice.rows[middle]
            found.append(
                Seam(voices[top[row]].strip.clip, float(times[row]), voice.strip.clip, float(voice.times[middle]))
            )
        top[voice.rows], times[voice.rows] = number, voice.times
    return found


def _fades(voice: Voice, fading: Array, below: Array) -> list[Array]:
    """The stretches of a voice's frames on which it fades over one and the same layer."""
    rows = np.flatnonzero(fading)
    cuts = np.flatnonzero((np.diff(voice.rows[rows]) > 1) | (np.diff(below[voice.rows[rows]]) != 0)) + 1
    return np.split(rows, cuts) if len(rows) else []
