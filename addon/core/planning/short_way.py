"""Flips and wraps between samples, which no one meant to see. A job that rewrites samples goes the short way."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Span, joined_ranges, segment_of
from ..curves.curve import LINEAR, SAMPLE_SPACING
from ..curves.track import Track
from ..diagnosis.decision import LARGE_STEP
from ..diagnosis.jumps import find_jumps
from ..diagnosis.mending import mended
from ..measuring.goal import Goal
from ..rotation.vector import dot


@dataclass(frozen=True, eq=False)
class Reference:
    """The track to follow, and the goal that following it meets."""

    track: Track
    goal: Goal
    notes: tuple[str, ...] = ()


def short_way_notes(spans: Array) -> tuple[str, ...]:
    return tuple(f"frames {first:g} to {last:g} now take the short way round" for first, last in spans.tolist())


def _accident_notes(track: Track) -> tuple[str, ...]:
    """A quaternion or axis that passes through zero has no orientation there. That shows if it is on a whole frame."""
    if not track.moving:
        return ()
    directions = track.kind.direction(track.key_values)
    if not len(flips := np.flatnonzero(dot(directions[1:], directions[:-1]) < 0)):
        return ()
    first, last = np.ceil(track.frames[flips]).astype(int), np.floor(track.frames[flips + 1]).astype(int)
    frames = joined_ranges(first, last - first + 1).astype(float)
    accidents, what = track.kind.without_pose(track.values_at(frames))
    return tuple(f"frame {frame:g} played {what}, and now plays the pose beside it" for frame in frames[accidents][:1])


def reference_for(track: Track, seen: Span, keeps_values: bool, turn: Array | None = None) -> Reference:
    """The track as it plays, but mended between samples wherever `repair` would do so unasked."""
    goal, notes = Goal(track, seen, turn=turn), _accident_notes(track)
    if keeps_values or not track.moving or track.is_modified or track.drifts or not track.cycles_as_one:
        return Reference(track, goal, notes)
    large = np.abs(np.diff(track.key_values.T)).max(axis=0, initial=0) > LARGE_STEP / 2
    if not (large & (np.diff(track.frames) <= SAMPLE_SPACING)).any():
        return Reference(track, goal, notes)
    faults = [
        fault
        for fault in find_jumps(track)
        if fault.safe
        and fault.end - fault.frame <= SAMPLE_SPACING
        and not track.stepped[segment_of(track.frames, np.array(fault.frame))]
        and all(track.spans(curve) or np.isin([fault.frame, fault.end], curve.frames).all() for curve in track.moving)
    ]
    if not faults or any(curve.is_elastic for curve in track.moving):
        return Reference(track, goal, notes)
    spans = np.unique([(fault.frame, fault.end) for fault in faults], axis=0)
    # Handles that were placed across a flip would overshoot, so those gaps become straight.
    sound = track.with_curves(
        [
            curve
            and replace(
                curve,
                interpolation=np.where(np.isin(curve.frames, spans[:, 0]), LINEAR, curve.interpolation).astype(
                    np.uint8
                ),
            )
            for curve in mended(track, faults).curves
        ]
    )
    return Reference(sound, replace(goal, asked=spans, motion=sound.poses_at), short_way_notes(spans))
