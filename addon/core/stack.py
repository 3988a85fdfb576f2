"""How Blender's NLA stack plays: which clip sounds when, on which of its own frames, and how the layers blend.

A clip here is anything hashable. An action that plays without the NLA is a stack of one strip.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .arrays import Array
from .channels import AXIS_ANGLE, QUATERNION, Channels
from .curves.curve import as_played, instant_at
from .curves.track import Track
from .interpolation.keys import Sampler
from .rotation.quaternion import quaternion_power, quaternion_product, shown_as, turn_between

WHOLE_REPEAT = 1e-6  # a repeat count this near a whole number ends on the clip's last frame, not its first


@dataclass(frozen=True, eq=False)
class Strip:
    """A clip, a meta strip if it has children, or a transition between its neighbours."""

    name: str  # as reports call it
    start: float
    end: float
    clip: Hashable | None = None
    children: tuple["Strip", ...] = ()
    is_transition: bool = False
    clip_range: tuple[float, float] | None = None  # None plays the clip on the scene's own frames
    scale: float = 1.0
    repeat: float = 1.0
    reverse: bool = False
    extrapolation: str = "HOLD"
    blend_type: str = "REPLACE"
    fades: tuple[float, float] = (0.0, 0.0)
    muted: bool = False
    has_modifier: bool = False  # one that changes values, which is not modelled
    influence: Sampler | None = None  # in place of the fades
    time: Sampler | None = None  # in place of scale, repeat and reverse
    corners: Array = field(default_factory=lambda: np.zeros(0))  # of those two

    @property
    def in_scene_time(self) -> bool:
        return self.clip is not None and self.clip_range is None

    @property
    def period(self) -> float:
        """The frames that one repeat takes."""
        first, last = self.clip_range or (self.start, self.end)
        return (last - first or 1.0) * self.scale

    def times_at(self, frames: Array) -> Array:
        """A clip's own frames; for a meta strip or a transition, the share of it that has passed."""
        if self.time or self.in_scene_time:
            return self.time(frames) if self.time else frames
        if self.clip_range is None:
            return (self.end - frames if self.reverse else frames - self.start) / (self.end - self.start)
        first, last = self.clip_range
        played = (frames - self.start) % self.period / self.scale
        if self.repeat % 1 < WHOLE_REPEAT:
            played[frames >= self.end] = last - first
        return last - played if self.reverse else first + played

    def influence_at(self, frames: Array) -> Array:
        if self.influence:
            return self.influence(frames).clip(0, 1)
        (fade_in, fade_out), influence = self.fades, np.ones(len(frames))
        if fade_out:
            influence = np.minimum((self.end - frames) / fade_out, 1)
        return (
            np.where(frames <= self.start + fade_in, (frames - self.start) / fade_in, influence)
            if fade_in
            else influence
        )

    @cached_property
    def joints(self) -> Array:
        """The frames on which its time or influence may have a corner."""
        own = [self.start, self.end, self.start + self.fades[0], self.end - self.fades[1]]
        repeats = self.start + self.period * np.arange(1, self.repeat if self.clip_range else 1)
        inner = np.concatenate([[], *(child.joints for child in self.children)])
        return np.concatenate([own, repeats, self.corners, self.start + self.end - inner if self.reverse else inner])

    def leaves(self) -> Iterator["Strip"]:
        if self.clip is not None:
            yield self
        for child in self.children:
            yield from child.leaves()


@dataclass(frozen=True, eq=False)
class Voice:
    """A clip's strip, on those of some frames on which it sounds."""

    strip: Strip
    rows: Array  # which of the frames
    times: Array
    influence: Array


@dataclass(frozen=True, eq=False)
class Crossfade:
    rows: Array
    share: Array  # of the incoming side
    outgoing: "list[Layer]"
    incoming: "list[Layer]"


Layer = Voice | Crossfade


def _layers_of(siblings: Sequence[Strip], index: int, rows: Array, frames: Array) -> list[Layer]:
    strip = siblings[index]
    times = strip.times_at(frames)
    if strip.children:
        return _layers_in(strip.children, rows, strip.start + times * (strip.end - strip.start))
    if not strip.is_transition:
        return [Voice(strip, rows, times, strip.influence_at(frames))] if strip.clip is not None else []
    if not 0 < index < len(siblings) - 1:
        return []
    sides = [
        [] if siblings[side].is_transition else _layers_of(siblings, side, rows, np.full(len(rows), edge))
        for side, edge in ((index - 1, strip.start), (index + 1, strip.end))
    ]
    return [Crossfade(rows, times, *(sides[::-1] if strip.reverse else sides))]


def _layers_in(strips: Sequence[Strip], rows: Array, frames: Array) -> list[Layer]:
    """One track: on each frame, the strip that it is in, or else the one that holds there."""
    starts, ends = np.array([(strip.start, strip.end) for strip in strips]).T
    nearest = np.minimum(ends.searchsorted(frames), len(strips) - 1)
    nearest = np.maximum(nearest - (frames < starts[nearest]), 0)
    layers = []
    for index in np.unique(nearest).tolist():
        strip, own = strips[index], nearest == index
        own &= (frames >= strip.start) | (strip.extrapolation == "HOLD")
        own &= (frames <= strip.end) | (strip.extrapolation != "NOTHING")
        at = frames[own] if strip.in_scene_time else frames[own].clip(strip.start, strip.end)
        audible = (strip.influence_at(at) > 0) & (not strip.muted)
        if audible.any():
            layers += _layers_of(strips, index, rows[own][audible], at[audible])
    return layers


def voices_of(layers: Sequence[Layer]) -> Iterator[Voice]:
    for layer in layers:
        yield from [layer] if isinstance(layer, Voice) else voices_of([*layer.outgoing, *layer.incoming])


def base_values(kind: Channels) -> Array:
    """What the NLA starts from: the rest values, except that it gives an axis-angle no axis."""
    return kind.rest * (kind is not AXIS_ANGLE)


def blended(kind: Channels, blend_type: str, lower: Array, upper: Array, influence: Array) -> Array:
    if blend_type == "COMBINE" and kind is QUATERNION:
        return quaternion_product(shown_as(lower), quaternion_power(shown_as(upper), influence))
    change = {
        "REPLACE": upper - lower,
        "COMBINE": upper - base_values(kind),
        "ADD": upper,
        "SUBTRACT": -upper,
        "MULTIPLY": lower * upper - lower,
    }[blend_type]
    return lower + influence[:, None] * change


def upper_for(kind: Channels, blend_type: str, lower: Array, wanted: Array, influence: float) -> Array:
    """The values with which a layer makes `wanted` of `lower`: the reverse of `blended`, but for Multiply."""
    if blend_type == "COMBINE" and kind is QUATERNION:
        turn = turn_between(shown_as(lower), shown_as(wanted))
        return turn if influence == 1 else quaternion_power(turn, np.full(len(turn), 1 / influence))
    change = (wanted - lower) / influence
    return {"REPLACE": lower + change, "COMBINE": base_values(kind) + change, "ADD": change, "SUBTRACT": -change}[
        blend_type
    ]


def channels_of(track: Track) -> Array:
    """Which channels a track sets under the NLA. One channel of a quaternion stands for all four."""
    return np.array([curve is not None or track.kind is QUATERNION for curve in track.curves])


def _play(layers: Sequence[Layer], tracks: Mapping[Hashable, Track], values: Array) -> Array:
    for layer in layers:
        if isinstance(layer, Crossfade):
            outgoing, incoming = (
                _play(side, tracks, values.copy())[layer.rows] for side in (layer.outgoing, layer.incoming)
            )
            values[layer.rows] = outgoing + layer.share[:, None] * (incoming - outgoing)
        elif track := tracks.get(layer.strip.clip):
            lower, upper = (
                values[layer.rows],
                Track(track.kind, track.curves, base_values(track.kind)).values_at(layer.times),
            )
            mixed = blended(track.kind, layer.strip.blend_type, lower, upper, layer.influence)
            values[layer.rows] = np.where(channels_of(track), mixed, lower)
    return values


@dataclass(frozen=True, eq=False)
class Stack:
    tracks: tuple[tuple[Strip, ...], ...]  # from the bottom up; the assigned action is the top one
    is_layered: bool  # False if Blender plays the assigned action directly
    is_exact: bool = True  # False if something that is not modelled shifts its time or influence

    @cached_property
    def leaves(self) -> list[Strip]:
        return [leaf for strips in self.tracks for strip in strips for leaf in strip.leaves()]

    @cached_property
    def joints(self) -> Array:
        return np.unique(as_played(np.concatenate([[], *(strip.joints for strips in self.tracks for strip in strips)])))

    @cached_property
    def telling_frames(self) -> Array:
        """Frames that show every state of the stack: either side of each joint, halfway between, and beyond."""
        joints, instant = self.joints, 4 * instant_at(self.joints)
        between = (joints[1:] + joints[:-1]) / 2
        return np.unique(np.concatenate([joints - instant, joints + instant, between, joints[:1] - 1, joints[-1:] + 1]))

    @cached_property
    def telling_layers(self) -> list[Layer]:
        return self.layers(self.telling_frames)

    def layers(self, frames: Array) -> list[Layer]:
        """What sounds on these frames, from the bottom up."""
        return [layer for strips in self.tracks for layer in _layers_in(strips, np.arange(len(frames)), frames)]

    def unblended(self, kind: Channels, tracks: Mapping[Hashable, Track], unkeyed: Array) -> Array:
        """The values beneath all layers: reset where any strip has a curve, even a muted strip."""
        keyed = [channels_of(tracks[leaf.clip]) for leaf in self.leaves if leaf.clip in tracks]
        return np.where(np.any(keyed, axis=0), base_values(kind), unkeyed)

    def values_at(self, frames: Array, kind: Channels, tracks: Mapping[Hashable, Track], unkeyed: Array) -> Array:
        """What a layered stack plays of one property, given its track in each clip that has one."""
        return _play(self.layers(frames), tracks, np.tile(self.unblended(kind, tracks, unkeyed), (len(frames), 1)))
