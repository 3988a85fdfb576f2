"""One track with fewer keys for the same motion."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array, Span
from ..channels import SCALAR
from ..channels.kind import Rotation
from ..curves.curve import BEZIER, CONSTANT, KEYFRAME, LINEAR, Curve, is_added, uses_only
from ..curves.editing import with_outer_slopes
from ..curves.soundness import check_sound
from ..curves.track import Track
from ..fitting.problem import JITTER
from ..fitting.request import FitRequest, KeyPolicy, Metric
from ..limits import check_range, check_turns
from ..measuring.goal import Goal
from .beyond_keys import in_same_mode
from .planner import Planner
from .playback import playback_of
from .short_way import Reference, reference_for
from .thinner import Thinner


@dataclass(frozen=True)
class Reduction:
    seen: Span
    keeps_values: bool = False  # something blends or reads the channels, so each keeps its own values
    samples_only: bool = False  # nothing is asked between keys that are a frame apart or closer
    is_capture: bool = False  # the keys are samples of a scene, with no flips to mend, and not all on whole frames


def _as_poses(curve: Curve) -> Curve:
    """What remains of a reduction is the motion's only record, so none of it is Generated."""
    return replace(curve, types=np.where(is_added(curve.types), KEYFRAME, curve.types).astype(np.uint8))


def level(curve: Curve, ends: Array | slice = slice(1)) -> Curve:
    """A still curve with only these of its keys."""
    keys = curve.keys_at(ends)
    left, right = np.empty((2, len(keys), 2), dtype=np.float32)
    left[:, 0], right[:, 0], left[:, 1], right[:, 1] = keys.frames - 1, keys.frames + 1, keys.values, keys.values
    straight = np.where(keys.interpolation > BEZIER, LINEAR, keys.interpolation).astype(np.uint8)
    return _as_poses(replace(keys, left=left, right=right, interpolation=straight))


def reaching(new: Track, old: Track) -> Track:
    """The new track with a key on the old one's last frame, which a still channel may have lost."""
    last = max(curve.frames[-1] for curve in old.keyed)
    channel, longest = next((i, c) for i, c in enumerate(old.curves) if c and c.frames[-1] == last)
    curves = list(new.curves)
    held = replace(longest, values=np.full(len(longest), (curves[channel] or longest).values[0]))
    curves[channel] = level(held, np.array([0, -1]))
    return new.with_curves(curves)


def _repeats_modifiers(curve: Curve) -> bool:
    """Cycles also folds the time that the modifiers after it are given."""
    return bool(curve.modified and (curve.cycles or curve.modified.repeats))


def _moving_part(track: Track) -> Track:
    """Still channels are set aside, so that their keys neither count nor stretch a cycle."""
    return Track(track.kind, tuple(c if c and not c.is_still else None for c in track.curves), track.held_values)


class Thinning(Thinner):
    def __init__(self, track: Track, reduction: Reduction) -> None:
        bare = track.unmodified()
        check_sound(bare)
        if len(bare.frames):
            check_range(bare.frames[0], bare.frames[-1])
            check_turns(bare, bare.frames)
        self.track, self._reduction, moving = track, reduction, _moving_part(bare)
        self.samples_only = reduction.samples_only
        # Modifiers work on channel values, and an offset adds them up.
        literal = reduction.keeps_values or track.is_modified or track.has_offset or not track.cycles_as_one
        # A level channel that only extrapolates has to keep the keys at both its ends.
        self.is_literal = literal or not all(curve.moving_segments.any() for curve in moving.moving)
        self.reference = Reference(bare, Goal(track, reduction.seen))
        if moving.moving and not self.is_literal and isinstance(track.kind, Rotation) and not reduction.is_capture:
            self.reference = reference_for(bare, reduction.seen, False)
        self.moving = moving if self.reference.track is bare else _moving_part(self.reference.track)

    @property
    def can_mend(self) -> bool:
        return all(self.moving.curves) and bool(self.samples.all())

    @cached_property
    def spread(self) -> float:
        curves = self.moving.moving
        if not all(uses_only(curve.interpolation, CONSTANT, LINEAR, BEZIER) for curve in curves):
            return np.inf
        rows = [c.values if c.is_straight else np.concatenate([c.values, c.left[:, 1], c.right[:, 1]]) for c in curves]
        return max((float(row.max() - row.min()) for row in rows), default=0.0)

    def _request(self, track: Track, metric: Metric) -> FitRequest:
        is_rotation, on_data = isinstance(track.kind, Rotation), not self._reduction.is_capture
        policy = KeyPolicy(thin=True, on_data=on_data, short_arcs=is_rotation, added_type=KEYFRAME)
        request = playback_of(track, np.zeros(len(track.frames), dtype=bool), metric, policy, track.key_values[0])
        return replace(request, kept=_as_poses(request.kept), metric=self.judging(metric, request.source.joints))

    def _together(self, metric: Metric) -> Planner[Track | None]:
        """All channels at once. None if that gives some channel more keys than it had."""
        moving = self.moving
        [spline] = yield [self._request(moving, metric)]
        new = in_same_mode(moving, moving.with_curves(spline))
        pairs = zip(moving.curves, new.curves, strict=True)
        return new if all(len(after or ()) <= len(before or ()) for before, after in pairs) else None

    def _channel_by_channel(self, metric: Metric) -> Planner[Track]:
        """Keep each channel's own values, range and period, for when more than the pose matters."""
        moving = self.moving
        tolerance = metric.tolerance * (metric.leeway.least_share if metric.leeway else 1)
        shares = moving.kind.shares(moving.key_values, len(moving.moving), tolerance)
        lone = {channel: curve for channel, curve in enumerate(moving.curves) if curve}
        splines = yield [
            self._request(
                Track(SCALAR, (old,), SCALAR.rest), replace(metric, kind=SCALAR, tolerance=shares[i], leeway=None)
            )
            for i, old in lone.items()
        ]
        curves = list(moving.curves)
        for (channel, old), [new] in zip(lone.items(), splines, strict=True):
            # A channel that all but stands still may yet add up to something beyond its keys.
            drifts = any(old.outer_slopes) or (old.cycles and old.cycles.has_offset)
            needs_ends = drifts or _repeats_modifiers(self.track.curves[channel] or old)
            if len(new) < len(old) and (len(new) > 1 or not needs_ends):
                new = with_outer_slopes(new, *old.outer_slopes) if old.extrapolates else new
                curves[channel] = replace(new, cycles=old.cycles)
        return moving.with_curves(curves)

    def _completed(self, thinned: Track) -> Track:
        """Each still channel shrinks to one key, or to its two ends where modifiers repeat with them."""
        old, curves = self.reference.track, list(thinned.curves)
        for channel, (before, own) in enumerate(zip(old.curves, self.track.curves, strict=True)):
            if not curves[channel]:
                ends = np.array([0, -1]) if own and _repeats_modifiers(own) else slice(1)
                curves[channel] = before if not before or len(before) == 1 else level(before, ends)
        return old.with_curves(curves).under_modifiers_of(self.track)

    @cached_property
    def exact(self) -> Track:
        return self._completed(self.moving)

    def thinned(self, metric: Metric) -> Planner[Track]:
        moving = self.moving
        if not (metric.leeway or moving.drifts or self.is_literal) and self.spread < JITTER * metric.tolerance:
            return self._completed(moving.with_curves([None] * moving.kind.width))
        new = None if self.is_literal else (yield from self._together(metric))
        new = new or (yield from self._channel_by_channel(metric))
        mends = metric.leeway and metric.leeway.mend.any()
        return self._completed(new) if mends or new.key_count < self.moving.key_count else self.exact
