"""The channels of one property of an object or bone, in one action."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array, are_equal, stack
from ..channels import Channels
from .curve import (
    BEZIER,
    CONSTANT,
    ELASTIC,
    FINEST_STEP,
    GENERATED,
    KEYFRAME,
    LINEAR,
    MERGE_DISTANCE,
    TRACED,
    Curve,
    Cycles,
    plain_curve,
    uses_only,
)
from .engine import EnginePlayer
from .evaluation import Player, evaluate

# Which type a frame has where its channels' keys differ: any other that the animator chose comes first.
_STANDING = np.full(256, 3)
_STANDING[[GENERATED, TRACED, KEYFRAME]] = 0, 1, 2
STEPS_PER_EASE = 48  # puts two in Bounce's smallest hop, and a dozen in each swing of Elastic
QUARTER = 0.25  # frames: the step at which motion of unknown detail is read


@dataclass(frozen=True, eq=False)
class Track:
    """Channels without a curve stand at their entry in `static`."""

    kind: Channels
    curves: tuple[Curve | None, ...]
    static: Array

    @cached_property
    def keyed(self) -> list[Curve]:
        """The channels that have keys."""
        return [curve for curve in self.curves if curve is not None and len(curve)]

    @cached_property
    def moving(self) -> list[Curve]:
        """The channels whose value changes."""
        return [curve for curve in self.curves if curve is not None and not curve.is_still]

    @property
    def held_values(self) -> Array:
        """Where each still channel stands."""
        pairs = zip(self.curves, self.static, strict=True)
        return np.array([curve.values[0] if curve and curve.is_still else value for curve, value in pairs])

    @property
    def key_count(self) -> int:
        return sum(len(curve.frames) for curve in self.keyed)

    @property
    def is_modified(self) -> bool:
        """Whether modifiers other than Cycles shape any channel."""
        return any(curve is not None and curve.modified for curve in self.curves)

    @property
    def goes_on(self) -> bool:
        """Whether any channel moves beyond its keys."""
        return any(curve.cycles or curve.modified or any(curve.outer_slopes) for curve in self.moving)

    @property
    def cycles(self) -> Cycles | None:
        return next((curve.cycles for curve in self.moving or self.keyed), None)

    @property
    def cycles_anywhere(self) -> bool:
        return any(curve.cycles and len(curve) for curve in self.moving)

    @property
    def cycles_as_one(self) -> bool:
        """Whether the channels repeat together, over all of the track's keys, or not at all."""
        if not self.cycles_anywhere:
            return True
        whole = (self.cycles, self.frames[0], self.frames[-1])
        return all(len(curve) and (curve.cycles, *curve.frames[[0, -1]]) == whole for curve in self.moving)

    @property
    def has_offset(self) -> bool:
        """Whether any channel repeats with an offset."""
        return any(curve.cycles and curve.cycles.has_offset for curve in self.moving)

    @property
    def drifts(self) -> bool:
        """Whether channel values keep growing beyond the keys, in a way that belongs to the rotation mode."""
        return self.has_offset or any(any(curve.outer_slopes) for curve in self.moving)

    @cached_property
    def longest_step(self) -> float:
        """The most frames over which a segment can be read without missing a swing."""
        step = QUARTER if self.is_modified else np.inf
        for curve in self.moving:
            if not uses_only(curve.interpolation, CONSTANT, LINEAR, BEZIER):
                periods = np.abs(curve.settings[curve.interpolation == ELASTIC, 2])
                eased = np.diff(curve.frames)[curve.interpolation[:-1] > BEZIER]
                shortest = min(periods[periods > 0].min(initial=np.inf) * 4, eased.min(initial=np.inf))
                step = min(step, float(shortest) / STEPS_PER_EASE)
        return max(step, FINEST_STEP)

    @cached_property
    def _union(self) -> tuple[Array, set[Curve]]:
        """Every frame on which some channel has a key, and the channels that have one on each."""
        every = self.keyed
        aligned = len({id(curve.frames) for curve in every}) == 1 or len({c.frames.tobytes() for c in every}) == 1
        frames = (
            self.keyed[0].frames.astype(float)
            if aligned
            else np.unique(np.concatenate([np.zeros(0), *(c.frames for c in every)]))
        )
        merged = frames[1:] - frames[:-1] <= MERGE_DISTANCE
        # Keys that close are one pose, unless some channel holds such keys apart itself.
        if merged.any() and all(np.diff(curve.frames).min(initial=1) > MERGE_DISTANCE for curve in every):
            return frames[np.append(~merged, True)], set()
        return frames, {curve for curve in every if aligned or are_equal(curve.frames, frames)}

    @property
    def frames(self) -> Array:
        """Every frame on which some channel has a key."""
        return self._union[0]

    @property
    def is_aligned(self) -> bool:
        """Whether all the keyed channels have their keys on the same frames."""
        return len(self._union[1]) == len(self.keyed)

    def rows_of(self, curve: Curve) -> Array | slice:
        """Where a channel's keys are in `frames`."""
        return slice(None) if self.spans(curve) else self.frames.searchsorted(curve.frames)

    def spans(self, curve: Curve) -> bool:
        """Whether one of the track's channels has exactly one key on each of `frames`."""
        return curve in self._union[1]

    @cached_property
    def types(self) -> Array:
        """The key type on each of `frames`. A type that the animator chose wins."""
        if self.is_aligned and len({curve.types.tobytes() for curve in self.keyed}) == 1:
            return self.keyed[0].types
        types = np.full(len(self.frames), GENERATED, dtype=np.uint8)
        for curve in self.keyed:
            rows = self.rows_of(curve)
            wins = _STANDING[curve.types] > _STANDING[types[rows]]
            types[rows] = np.where(wins, curve.types, types[rows])
        return types

    def governing_keys(self, curve: Curve) -> tuple[Array, Array]:
        """For each segment of `frames`, the channel's key that governs it, and whether there is one."""
        if self.spans(curve):
            return np.arange(len(curve) - 1), np.ones(len(curve) - 1, dtype=bool)
        keys = curve.frames.searchsorted(self.frames[:-1], side="right") - 1
        return keys.clip(0, max(len(curve) - 2, 0)), (keys >= 0) & (keys < len(curve) - 1)

    @cached_property
    def steps(self) -> tuple[Array, Array]:
        """Per segment of `frames`: whether some channel is stepped, and whether some channel glides."""
        stepped, glides = np.zeros((2, max(len(self.frames) - 1, 0)), dtype=bool)
        if not any(CONSTANT in curve.interpolation.tobytes() for curve in self.keyed):
            return stepped, ~glides
        for curve in self.keyed:
            for slope, beyond in zip(
                curve.outer_slopes,
                (self.frames[:-1] < curve.frames[0], self.frames[1:] > curve.frames[-1]),
                strict=True,
            ):
                glides |= beyond & bool(slope or (curve.cycles and not curve.is_still))
            if len(curve) > 1:
                keys, governed = self.governing_keys(curve)
                constant = curve.interpolation[keys] == CONSTANT
                stepped |= governed & constant
                glides |= governed & ~constant & curve.moving_segments[keys]
        return stepped, glides

    @property
    def stepped(self) -> Array:
        """Per segment of `frames`, whether the whole pose is held until the next key."""
        return self.steps[0] & ~self.steps[1]

    @cached_property
    def key_values(self) -> Array:
        """The channel values on each of `frames`."""
        return stack(
            [
                np.full(len(self.frames), static)
                if curve is None
                else curve.values
                if self.spans(curve) and not curve.modified
                else evaluate(curve, self.frames)
                for curve, static in zip(self.curves, self.static, strict=True)
            ]
        )

    @cached_property
    def _player(self) -> Player | EnginePlayer:
        return player_of([self])

    def values_at(self, frames: Array) -> Array:
        return self._player(np.asarray(frames, dtype=float), np.array([0, len(frames)]))

    def poses_at(self, frames: Array) -> Array:
        return self.kind.poses(self.values_at(frames))

    def with_curves(self, curves: Sequence[Curve | None]) -> "Track":
        return Track(self.kind, tuple(curves), self.static)

    def completed(self) -> "Track":
        """The same motion, with a key on each channel that had none."""
        curves = zip(self.curves, self.static, strict=True)
        return self.with_curves(
            [curve or plain_curve(self.frames[:1], np.array([value]), types=self.types[0]) for curve, value in curves]
        )

    def unmodified(self) -> "Track":
        """The keys alone, without the modifiers other than Cycles."""
        if not self.is_modified:
            return self
        curves = tuple(replace(curve, modified=None) if curve else None for curve in self.curves)
        keyless = [curve is not None and not len(curve) for curve in self.curves]
        return Track(self.kind, curves, np.where(keyless, 0.0, self.static))

    def under_modifiers_of(self, other: "Track") -> "Track":
        """The reverse of `unmodified`, for new keys."""
        pairs = zip(self.curves, other.curves, strict=True)
        return (
            self.with_curves(
                [
                    old if not new else replace(new, modified=old.modified) if old is not None else new
                    for new, old in pairs
                ]
            )
            if other.is_modified
            else self
        )


def player_of(tracks: Sequence[Track]) -> Player | EnginePlayer:
    """For equally wide tracks."""
    player = EnginePlayer if tracks[0].kind.in_engine else Player
    return player([track.curves for track in tracks], [track.static for track in tracks])
