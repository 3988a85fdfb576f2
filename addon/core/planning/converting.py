"""The same motion in another rotation mode."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Span
from ..channels import AXIS_ANGLE, QUATERNION, Channels, Euler
from ..curves.curve import TRACED
from ..curves.soundness import check_sound
from ..curves.track import Track
from ..fitting.request import KeyPolicy, Metric
from ..measuring.goal import no_spans
from .beyond_keys import in_other_mode
from .holding import Draft, Measured, held, measured
from .periods import on_one_period
from .planner import Planner
from .playback import playback_of
from .short_way import Reference, reference_for
from .tracing import gaps_around, is_pose, traced, traced_gaps


@dataclass(frozen=True, eq=False)
class Conversion:
    mode: Channels
    tolerance: float
    seen: Span  # what cannot go on beyond the keys by itself is keyed over these frames
    turn: Array | None = None  # a constant rotation to take in
    keeps_values: bool = False  # something blends or reads the old channels, so even their flips are followed
    keeps_generated: bool = False  # otherwise Generated keys are placed afresh


def _only_record(track: Track, poses: Array, over_span: bool) -> Array:
    """The gaps around the poses whose motion will have no record but the new keys."""
    if not (over_span or TRACED in track.types.tobytes()):
        return no_spans()
    gaps = traced_gaps(track)
    gaps[[0, -1]] = True
    return gaps_around(track.frames[poses])[gaps | track.is_modified | (not track.cycles_as_one)]


def drafted_conversion(reference: Reference, conversion: Conversion, over_span: bool) -> Planner[Draft]:
    track, mode, poses = reference.track, conversion.mode, is_pose(reference.track)
    start = mode.rest
    if len(track.frames) and isinstance(track.kind, Euler) and mode is not AXIS_ANGLE:
        # Actions that are near one another in their angles then stay so, and blend the same way round.
        start = track.kind.poses(track.key_values[0]) if mode is QUATERNION else track.key_values[0]
    request = playback_of(
        track,
        poses | conversion.keeps_generated,
        Metric(mode, conversion.tolerance),
        KeyPolicy(short_arcs=True),
        start,
        span=conversion.seen if over_span else None,
        turn=conversion.turn,
    )
    spline, notes = (yield from traced(request, _only_record(track, poses, over_span))), reference.notes
    first, last = request.source.joints[[0, -1]].tolist()
    if over_span:
        cause = "modifiers" if track.is_modified else "cycles" if track.cycles_anywhere else "extrapolation"
        notes += (f"the effect of its {cause} is now keyed, from frame {first:g} to {last:g}, and ends there",)
    return Draft(Track(mode, spline, mode.rest), replace(reference.goal, seen=(first, last), endless=False), notes)


def converted(track: Track, conversion: Conversion) -> Planner[Measured]:
    check_sound(track)
    if not track.cycles_as_one and (once := (yield from on_one_period(track, conversion.tolerance / 8))):
        result = yield from converted(once, conversion)
        draft = Draft(result.track, replace(result.goal, before=track), result.notes)
        if result.goal.endless and (result := (yield from measured(draft, conversion.tolerance))).holds:
            return result
    reference = reference_for(track, conversion.seen, conversion.keeps_values, conversion.turn)
    if not track.is_modified and track.cycles_as_one:
        inside = yield from held(lambda: drafted_conversion(reference, conversion, False), conversion.tolerance)
        for going_on in in_other_mode(reference.goal, inside.track):
            if not track.goes_on:
                return replace(inside, track=going_on, goal=reference.goal)
            result = yield from measured(Draft(going_on, reference.goal, inside.notes), conversion.tolerance)
            if result.holds:
                return result
    return (yield from held(lambda: drafted_conversion(reference, conversion, True), conversion.tolerance))


def nearest_to_lock(track: Track, order: Euler) -> float:
    """How near Euler curves come to gimbal lock."""
    frames = track.frames
    angles = track.values_at(np.append(frames, frames[:-1] + np.diff(frames) * np.arange(1, 8)[:, None] / 8))
    side = np.floor(angles[:, order.middle] / np.pi + 0.5)
    return 0.0 if side.min() != side.max() else float(order.lock_distance(angles).min())
