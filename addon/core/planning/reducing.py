"""Fewer keys for the same motion."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Span
from ..channels import SCALAR
from ..curves.curve import BEZIER, KEYFRAME, LINEAR, SAMPLE_SPACING, Curve, is_added
from ..curves.editing import with_outer_slopes
from ..curves.soundness import check_sound
from ..curves.track import Track
from ..fitting.request import FitRequest, KeyPolicy, Metric
from ..measuring.goal import Goal, no_spans, spans_between, within
from ..measuring.survey import Survey
from .beyond_keys import in_same_mode
from .holding import Draft, Measured, held
from .planner import Planner
from .playback import playback_of
from .short_way import reference_for


@dataclass(frozen=True)
class Reduction:
    tolerance: float
    seen: Span
    keeps_values: bool = False  # something blends or reads the channels, so each keeps its own values
    samples_only: bool = False  # nothing is asked between keys that are a frame apart or closer


def _sample_gaps(track: Track) -> Array:
    """The gaps between keys that are a frame long or less, and no steps."""
    return spans_between(track.frames)[~track.steps[0] & (np.diff(track.frames) <= SAMPLE_SPACING)]


def _thinning(track: Track, tolerance: float, unjudged: Array) -> FitRequest:
    policy = KeyPolicy(thin=True, short_arcs=track.kind is not SCALAR, added_type=KEYFRAME)
    keep = np.zeros(len(track.frames), dtype=bool)
    request = playback_of(track, keep, Metric(track.kind, tolerance), policy, track.key_values[0])
    joints, metric = request.source.joints, request.metric
    if len(unjudged):
        short = np.diff(joints) <= SAMPLE_SPACING
        metric = replace(metric, unjudged=short & within(unjudged, (joints[1:] + joints[:-1]) / 2))
    return replace(request, kept=_as_poses(request.kept), metric=metric)


def _as_poses(curve: Curve) -> Curve:
    """What remains of a reduction is the motion's only record, so none of it is Generated."""
    return replace(curve, types=np.where(is_added(curve.types), KEYFRAME, curve.types).astype(np.uint8))


def _level(curve: Curve, ends: Array | slice = slice(1)) -> Curve:
    """A still curve with only these of its keys."""
    keys = curve.keys_at(ends)
    left, right = (np.column_stack([keys.frames + side, keys.values]) for side in (-1, 1))
    straight = np.where(keys.interpolation > BEZIER, LINEAR, keys.interpolation).astype(np.uint8)
    return _as_poses(replace(keys, left=left, right=right, interpolation=straight))


def _together(moving: Track, reduction: Reduction, unjudged: Array) -> Planner[Track | None]:
    """All channels at once, by true angle. None if that gives some channel more keys than it had."""
    [spline] = yield [_thinning(moving, reduction.tolerance, unjudged)]
    new = in_same_mode(moving, moving.with_curves(spline))
    fewer = all(len(after or ()) <= len(before or ()) for before, after in zip(moving.curves, new.curves, strict=True))
    return new if fewer else None


def _channel_by_channel(moving: Track, reduction: Reduction, unjudged: Array) -> Planner[Track]:
    """Keep each channel's own values, range and period, for when more than the orientation matters."""
    shares = moving.kind.shares(moving.key_values, len(moving.moving), reduction.tolerance)
    lone = {channel: curve for channel, curve in enumerate(moving.curves) if curve}
    splines = yield [_thinning(Track(SCALAR, (old,), SCALAR.rest), shares[i], unjudged) for i, old in lone.items()]
    curves = list(moving.curves)
    for (channel, old), [new] in zip(lone.items(), splines, strict=True):
        # A channel that all but stands still may yet add up to something beyond its keys.
        drifts = any(old.outer_slopes) or (old.cycles and old.cycles.has_offset)
        if len(new) < len(old) and (len(new) > 1 or not drifts):
            new = with_outer_slopes(new, *old.outer_slopes) if old.extrapolates else new
            curves[channel] = replace(new, cycles=old.cycles)
    return moving.with_curves(curves)


def _moving_part(track: Track) -> Track:
    """Still channels are set aside, so that their keys neither count nor stretch a cycle."""
    static = [c.values[0] if c and c.is_still else value for c, value in zip(track.curves, track.static, strict=True)]
    return Track(track.kind, tuple(c if c and not c.is_still else None for c in track.curves), np.array(static))


def _with_still_channels(old: Track, thinned: Track) -> Track:
    """Each still channel shrinks to one key, but for the keys that keep the track's range."""
    pairs = zip(old.curves, thinned.curves, strict=True)
    curves = [new or (before if not before or len(before) == 1 else _level(before)) for before, new in pairs]
    last = max(curve.frames[-1] for curve in old.keyed)
    if not any(curve and curve.frames[-1] == last for curve in curves):
        channel, longest = next((i, c) for i, c in enumerate(old.curves) if c and c.frames[-1] == last)
        level = curves[channel] or longest
        curves[channel] = _level(replace(longest, values=np.full(len(longest), level.values[0])), np.array([0, -1]))
    return old.with_curves(curves)


def _drafted(track: Track, reduction: Reduction) -> Planner[Draft]:
    bare = track.unmodified()
    # Modifiers work on channel values, and an offset adds them up.
    literal = reduction.keeps_values or track.is_modified or track.has_offset or not track.cycles_as_one
    moving = _moving_part(bare)
    # A level channel that only extrapolates has to keep the keys at both its ends.
    literal = literal or not all(curve.moving_segments.any() for curve in moving.moving)
    unjudged = _sample_gaps(moving) if reduction.samples_only and moving.moving else no_spans()
    goal, thinned = Goal(track, reduction.seen), None
    notes: tuple[str, ...] = ()
    if moving.moving and not literal:
        reference = reference_for(bare, reduction.seen, False)
        sound = moving if reference.track is bare else _moving_part(reference.track)
        thinned = (yield from _together(sound, reduction, unjudged)) if sound.moving else sound
        if thinned and thinned.key_count < moving.key_count:
            goal, notes, bare = reference.goal, reference.notes, reference.track
        elif thinned:
            thinned = moving
    if moving.moving and not thinned:
        thinned = yield from _channel_by_channel(moving, reduction, unjudged)
    new = _with_still_channels(bare, thinned or moving).under_modifiers_of(track)
    return Draft(new, replace(goal, free=unjudged), notes)


def reduced(track: Track, reduction: Reduction) -> Planner[Measured | None]:
    """Thinner curves, or None if there are no keys to spare."""
    check_sound(track.unmodified())
    result = yield from held(lambda: _drafted(track, reduction), reduction.tolerance)
    if result.track.key_count >= track.key_count:
        return None
    if len(result.goal.free):
        [between] = yield [Survey(replace(result.goal, free=no_spans()), result.track)]
        return replace(result, between_samples=between.error)
    return result
