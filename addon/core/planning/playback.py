"""What Blender plays of a track, as a request to the fitter."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, Span
from ..curves.curve import (
    BEZIER,
    CONSTANT,
    GENERATED,
    LINEAR,
    MERGE_DISTANCE,
    Curve,
    instant_at,
    plain_curve,
    uses_only,
)
from ..curves.editing import with_keys_at
from ..curves.joints import joints_between, joints_per_frame
from ..curves.track import Track
from ..fitting.request import FitRequest, KeyPolicy, Metric, Source
from ..limits import check_key_count, check_range, check_turns
from .steps import with_steps


def with_shared_easing(keys: Curve, track: Track) -> Curve:
    """Keys that interpolate as the channels do, where all that move agree; elsewhere as Bézier keys."""
    curves = [curve for curve in track.moving or track.keyed if len(curve) > 1]
    if all(curve.is_straight for curve in curves):
        return replace(keys, interpolation=np.full(len(keys), LINEAR if curves else BEZIER, dtype=np.uint8))
    if all(uses_only(curve.interpolation, BEZIER) for curve in curves):
        return keys
    kinds, sides, settings = keys.interpolation.copy(), keys.easing.copy(), keys.settings.copy()
    chosen = np.zeros(len(keys) - 1, dtype=bool)
    for curve in curves:
        rows, governed = track.governing_keys(curve)
        moves = governed & curve.moving_segments[rows]
        take = np.flatnonzero(governed & ~chosen)
        kinds[take], sides[take] = curve.interpolation[rows[take]], curve.easing[rows[take]]
        settings[take] = curve.settings[rows[take]]
        chosen |= moves & (curve.interpolation[rows] != CONSTANT)
    kinds[:-1] = np.where(track.stepped, CONSTANT, np.where(kinds[:-1] == CONSTANT, BEZIER, kinds[:-1]))
    kinds[-1] = curves[0].interpolation[-1]
    return replace(keys, interpolation=kinds, easing=sides, settings=settings)


def _apart_from(frames: Array, taken: Array, distance: Array | float) -> Array:
    """The frames that are further than this from any that is taken."""
    if not len(taken):
        return frames
    nearest = taken[(taken.searchsorted(frames) - [[0], [1]]).clip(0, len(taken) - 1)]
    return frames[np.abs(nearest - frames).min(axis=0) > distance]


def with_joints(track: Track, frames: Array) -> Array:
    """These frames, and the track's joints among them, less any that Blender cannot tell from another."""
    others = np.unique(joints_between(track, frames[0], frames[-1]))
    others = others[np.diff(others, append=np.inf) > instant_at(others) / 2]
    return np.union1d(frames, _apart_from(others, frames, instant_at(others) / 2))


def _over_span(track: Track, kept: Curve, span: Span, joint_type: int | None) -> Curve:
    """The kept keys, carried on to the ends of the span."""
    frames = track.frames
    first, last = min([span[0], *frames[:1]]), max([span[1], *frames[-1:]])
    check_range(first, last)
    check_key_count((last - first) * joints_per_frame(track) * track.kind.width)
    # The last key's interpolation says nothing of what comes after it.
    kept.interpolation[-1:] = BEZIER
    if joint_type is not None:
        joints = np.unique(np.append(joints_between(track, first, last), [first, last]))
        joints = joints[np.diff(joints, append=np.inf) > MERGE_DISTANCE]
        kept = with_keys_at(kept, _apart_from(joints, kept.frames, MERGE_DISTANCE), BEZIER, joint_type)
    return with_keys_at(kept, _apart_from(np.unique([first, last]), kept.frames, MERGE_DISTANCE), BEZIER, GENERATED)


def playback_of(
    track: Track,
    keep: Array,
    metric: Metric,
    policy: KeyPolicy,
    start: Array,
    *,
    span: Span | None = None,
    joint_type: int | None = None,
    turn: Array | None = None,
) -> FitRequest:
    """`keep` marks which of the track's keys stay. Over a `span`, `joint_type` makes a key of every joint too."""
    stays = keep.copy()
    stays[:1] = stays[-1:] = True
    kept = plain_curve(track.frames, 0 * track.frames, BEZIER, track.types)
    if not track.is_modified:
        kept = with_shared_easing(kept, track)
    kept = kept if stays.all() else kept.keys_at(stays)
    if span:
        kept = _over_span(track, kept, span, joint_type)
    plain = track.is_aligned and not span and track.longest_step == np.inf
    joints = track.frames if plain else with_joints(track, kept.frames.astype(float))
    check_range(joints[0], joints[-1])
    check_turns(track, joints)
    if track.moving and (track.steps[0].any() or (span and (track.cycles_anywhere or track.is_modified))):
        kept, joints = with_steps(track.values_at, kept, joints, metric.tolerance)
    cornered = all(curve.is_straight and not curve.modified for curve in track.moving)
    return FitRequest(
        Source(track, track.kind, joints, start, cornered, track.longest_step, turn), kept, metric, policy
    )
