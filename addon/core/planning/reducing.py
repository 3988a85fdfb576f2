"""Fewer keys for the same motion."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..channels import AXIS_ANGLE, QUATERNION, SCALAR
from ..curves.curve import GENERATED, KEYFRAME, SAMPLE_SPACING, Curve
from ..curves.editing import with_outer_slopes
from ..curves.track import Track
from ..fitting.motion import Motion, playback
from ..fitting.splines import Fit
from ..rotation.vector import length
from .beyond_keys import cycles_as_one, in_same_mode
from .planner import Planner

UNDERSAMPLED_GAPS, UNDERSAMPLED_SHARE = 48, 0.15
GLITCH = np.radians(3)  # a bow this large is a jump in the data, which a smooth curve would ring around


def _thinning(track: Track, tolerance: float) -> Motion:
    keep = np.zeros(len(track.frames), dtype=bool)
    return playback(track, track.kind, track.key_values[0], tolerance, keep=keep, thins=True)


def _bows(track: Track) -> Array:
    """Per gap between samples, how far a smooth curve through them lies from the straight line. Else zero."""
    widths, bends = np.diff(track.frames), np.zeros(len(track.frames))
    sampled = widths <= SAMPLE_SPACING
    changes = np.diff(np.diff(track.key_values.T) / widths).T
    bends[1:-1] = length(changes) * (sampled[1:] & sampled[:-1]) * (2 if track.kind == QUATERNION else 1)
    return np.maximum(bends[1:], bends[:-1]) * widths / 8


def _together(track: Track, tolerance: float) -> Planner[Fit]:
    """All channels at once, by true angle.

    Where samples bend more sharply than the tolerance, following their straight joins takes a key on each.
    That is done unless the track is undersampled, with many such gaps. Then the result matches the
    samples and is smooth between them, and the report says how far that is from the straight joins.
    """
    motion, bows = _thinning(track, tolerance), _bows(track)
    coarse = (bows > tolerance) & (bows < GLITCH) & ~track.steps[0]
    if coarse.sum() < max(UNDERSAMPLED_GAPS, UNDERSAMPLED_SHARE * len(coarse)) or len(motion.joints) != len(
        track.frames
    ):
        return (yield [motion])[0]
    [fit] = yield [replace(motion, unsampled=coarse)]
    worst = np.flatnonzero(coarse)[bows[coarse].argsort()[-12:]]
    halfway = track.kind.poses((track.key_values[worst] + track.key_values[worst + 1]) / 2)
    return replace(fit, unsampled=((track.frames[worst] + track.frames[worst + 1]) / 2, halfway))


def _one_key(curve: Curve) -> Curve:
    key = curve.keys_at(slice(1))
    level = [np.array([[key.frames[0] + side, key.values[0]]]) for side in (-1, 1)]
    return replace(key, left=level[0], right=level[1], types=np.where(key.types == GENERATED, KEYFRAME, key.types))


def _shares(track: Track, tolerance: float) -> list[float]:
    """How far each channel may stray so that, whatever the others do, the angle stays in tolerance."""
    moving, values = len(track.moving), track.key_values
    if track.kind == QUATERNION:
        return [0.7 * tolerance * length(values).min() / (2 * moving**0.5)] * 4
    if track.kind == AXIS_ANGLE:
        return [tolerance / 2] + [0.7 * tolerance * max(length(values[:, 1:]).min(), 0.01) / (4 * 3**0.5)] * 3
    return [tolerance / moving] * 3


def _channel_by_channel(track: Track, tolerance: float) -> Planner[Fit]:
    """Keep each channel's own values, range and period, for when more than the orientation matters."""
    lone = {
        channel: _thinning(Track(SCALAR, (curve,), np.zeros(1)), share)
        for channel, (curve, share) in enumerate(zip(track.curves, _shares(track, tolerance), strict=True))
        if curve is not None
    }
    fits = yield list(lone.values())
    curves = list(track.curves)
    for channel, fit in zip(lone, fits, strict=True):
        old, new = track.curves[channel], fit.curves[0]
        if old and new and len(new) < len(old) and (len(new) > 1 or not any(old.outer_slopes)):
            curves[channel] = replace(
                with_outer_slopes(new, *old.outer_slopes) if old.extrapolates else new, cycles=old.cycles
            )
    frames = np.concatenate([fit.check_frames for fit in fits]).astype(float)
    return Fit(tuple(curves), frames, track.poses_at(frames))


def _thinned(track: Track, tolerance: float, literal: bool) -> Planner[Fit]:
    if not track.moving:
        return Fit(track.curves, np.zeros(0), np.zeros((0, 4)))
    # A level channel that only extrapolates has to keep the keys at both its ends.
    if not literal and cycles_as_one(track) and all(curve.moving_segments.any() for curve in track.moving):
        fit = in_same_mode(track, (yield from _together(track, tolerance)))
        if all(len(new or ()) <= len(old or ()) for old, new in zip(track.curves, fit.curves, strict=True)):
            return fit if fit.key_count < track.key_count else Fit(track.curves, np.zeros(0), np.zeros((0, 4)))
    return (yield from _channel_by_channel(track, tolerance))


def reduced(track: Track, tolerance: float, literal: bool) -> Planner[Fit]:
    """Thinner curves. `literal` keeps the channel values too, for whatever blends or reads them."""
    bare = track.unmodified()
    bare.check()
    # Still channels are set aside, so that their keys neither count nor stretch a cycle.
    still = [curve is not None and (not len(curve) or curve.is_still) for curve in bare.curves]
    static = [
        curve.values[0] if curve and held else value
        for curve, held, value in zip(bare.curves, still, bare.static, strict=True)
    ]
    moving = Track(
        bare.kind,
        tuple(None if held else curve for curve, held in zip(bare.curves, still, strict=True)),
        np.array(static),
    )
    fit = yield from _thinned(moving, tolerance, literal or track.is_modified)
    curves: list[Curve | None] = []
    for old, before, after, held in zip(track.curves, moving.curves, fit.curves, still, strict=True):
        if old and held and len(old) > 1:
            curves.append(_one_key(old))
        else:
            curves.append(replace(after, modified=old.modified) if old and after and after is not before else None)
    return replace(fit, curves=tuple(curves))
