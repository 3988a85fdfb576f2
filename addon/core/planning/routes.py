"""A recipe run through the animator's poses: the method's path, at the recipe's pace."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Array, rows_at
from ..channels import QUATERNION, XYZ, Channels, Euler
from ..curves.curve import SAME_FRAME, SAMPLE_SPACING
from ..curves.gaps import Gaps
from ..curves.track import Track
from ..interpolation.keys import Keys, Path, locate
from ..interpolation.methods import easing_named
from ..rotation.quaternion import angle_between, quaternion_product, quaternion_quotient
from ..rotation.vector import length
from .horizon import levelled
from .own_handles import OwnVelocities, with_own_handles
from .pacing import PROBES, Easing, KeyedPace, Pace, eased_through, follow_their_arcs, without_jolts
from .paths import NO_ARC, keyed_angles, keyed_turns
from .recipes import ENDS, SPLINE_REACH, Recipe

CLOSED_LOOP = 1e-3  # radians between the two ends of a cycle
BETWEEN_CHECKS = 1.2  # times its tolerance: how far a bake may be from its method


def _is_hinge(track: Track) -> bool:
    """Whether one angle alone moves, which leaves a method no path to choose."""
    return len(track.moving) == 1 and track.curves.index(track.moving[0]) < track.kind.angle_count


def _round_the_seam(keys: Keys, kind: Channels) -> tuple[Keys, int]:
    """The keys of a cycle with those of the repeats beside it, and how many now come first."""
    assert keys.cuts is not None
    count, first, last = len(keys.cuts), keys.poses[0], keys.poses[-1]
    extra = min(SPLINE_REACH, count)
    before, after = keys.poses[count - extra : -1], keys.poses[1 : extra + 1]
    if kind is QUATERNION:
        before = quaternion_product(quaternion_quotient(first, last), before)
        after = quaternion_product(quaternion_quotient(last, first), after)
    else:
        before, after = before + first - last, after + last - first
    period = keys.times[-1] - keys.times[0]
    times = np.concatenate([keys.times[count - extra : -1] - period, keys.times, keys.times[1 : extra + 1] + period])
    cuts = np.concatenate([keys.cuts[count - extra :], keys.cuts, keys.cuts[:extra]])
    return Keys(times, np.vstack([before, keys.poses, after]), cuts), extra


class Route:
    """`turns` has a number for each gap whose way round is chosen, and NaN for the others."""

    def __init__(self, gaps: Gaps, recipe: Recipe, turns: Array) -> None:
        self.gaps, self.recipe, self._method, track = gaps, recipe, recipe.way, gaps.track
        self.on_own_angles = self._method.on_angles and isinstance(track.kind, Euler)
        self._given = track.kind if self.on_own_angles else XYZ if self._method.on_angles else QUATERNION
        self.kind = QUATERNION if recipe.horizon else self._given  # of the values that `motion` gives
        if self.on_own_angles:
            self.turning = self._poses = keyed_angles(gaps, recipe.path)
        else:
            self.turning = self._poses = keyed_turns(gaps, recipe.path, turns)
            if self._method.on_angles:
                self._poses = replace(self._poses, values=XYZ.continuous(self._poses.values))
        self._has_waypoints = len(self._poses.times) > len(gaps.stops)
        self._is_own_curve = self.on_own_angles and self._method.takes_controls and not recipe.horizon

    @cached_property
    def _keyed_pace(self) -> KeyedPace:
        gaps, fitted = self.gaps, self.gaps.have_inner_keys
        # Angles stay on an arc only if their handles were fitted to it. Quaternions do so by themselves.
        if gaps.track.kind is not QUATERNION and (gaps.look_fitted & ~fitted).any():
            fitted = fitted | (gaps.look_fitted & follow_their_arcs(gaps, self.recipe.tolerance))
        return KeyedPace(self.gaps, fitted & (self._poses.parts == 1) if self._has_waypoints else fitted)

    @cached_property
    def _baked_before(self) -> Array:
        """The gaps that play the method at an even pace already, as those of a bake with no record do."""
        gaps, found = self.gaps, np.zeros(len(self.gaps.widths), dtype=bool)
        if (
            gaps.look_fitted.any()
            and len(rows := np.flatnonzero(gaps.look_fitted & ~gaps.stepped))
            and not self.recipe.horizon
        ):
            gap = rows.repeat(len(PROBES))
            frames = gaps.stops[gap] + np.tile(PROBES, len(rows)) * gaps.widths[gap]
            frames = np.where(gaps.widths[gap] > len(PROBES) / 2, np.rint(frames), frames)
            path = self._method.build(
                Keys(self._poses.times, self._poses.values, gaps.stepped.repeat(self._poses.parts))
            )
            even = self._given.poses(path(*locate(self._poses.times, frames)))
            errors = angle_between(even, gaps.track.poses_at(frames)).reshape(len(rows), -1)
            found[rows] = errors.max(axis=1) <= BETWEEN_CHECKS * self.recipe.tolerance
        return found

    @cached_property
    def keyed(self) -> Track:
        """What the gaps that stay `as_keyed` play."""
        is_reshaped = self._is_own_curve and not self.recipe.keeps_timing
        return with_own_handles(self.gaps.track) if is_reshaped else self.gaps.track

    @cached_property
    def as_keyed(self) -> Array:
        """The gaps in which the animator's curves are what the recipe asks for."""
        gaps, track, recipe = self.gaps, self.gaps.track, self.recipe
        if self._is_own_curve or (recipe.keeps_timing and _is_hinge(track) and not recipe.horizon):
            return ~self._poses.turned_round
        # Added keys are all that tells the axis of a spin.
        found = gaps.have_inner_keys & (self._has_waypoints and len(track.moving) > 1 and self._poses.parts > 1)
        if recipe.keeps_timing:
            found |= gaps.jumps | (self._keyed_pace.wanders & (gaps.widths > SAMPLE_SPACING))
            if self._baked_before.any():
                is_dense = gaps.have_inner_keys & all(curve.is_straight for curve in track.moving)
                found |= self._baked_before & ~is_dense
        return found & ~self._poses.turned_round

    @cached_property
    def holds(self) -> Array:
        """The gaps that stand still."""
        poses = self._poses
        if not self._method.hits_keys:
            return np.zeros(len(poses.parts), dtype=bool)
        steps = length(poses.values[poses.rows[:-1] + 1] - poses.values[poses.rows[:-1]])
        still = (steps < NO_ARC / 2) & ~self.gaps.stepped
        return still & ~self._keyed_pace.wanders if self.recipe.keeps_timing else still

    @cached_property
    def _is_looped(self) -> bool:
        track, values = self.gaps.track, self.gaps.values
        repeats = {track.cycles.mode_before, track.cycles.mode_after} if track.cycles else set()
        is_closed = "REPEAT" in repeats and angle_between(*track.kind.poses(values[[0, -1]])) < CLOSED_LOOP
        return bool(is_closed or "REPEAT_OFFSET" in repeats)

    @cached_property
    def _velocities(self) -> OwnVelocities | None:
        if self.recipe.keeps_timing and self._method.takes_controls:
            return OwnVelocities(self.gaps, self._poses, self._keyed_pace)
        return None

    @cached_property
    def _path(self) -> Path:
        method, poses, first = self._method, self._poses, 0
        if self.recipe.timing == ENDS and not self._has_waypoints:
            return OwnVelocities(self.gaps, poses, self._keyed_pace).along_arcs()
        keys = Keys(poses.times, poses.values)
        if method.smooth:
            keys = replace(keys, cuts=(self.holds | self.gaps.stepped).repeat(poses.parts))
            if self._velocities:
                keys = replace(keys, controls=self._velocities.controls(self._given))
            elif self._is_looped:
                keys, first = _round_the_seam(keys, self._given)
        built = path = method.build(keys)
        if self.recipe.horizon:
            keys, (space, axes) = replace(keys, poses=self._given.poses(keys.poses)), np.array(self.recipe.horizon)
            is_pose = np.isin((np.arange(len(keys.times)) - first) % (len(poses.times) - 1), poses.rows)
            path = levelled(lambda *at: self._given.poses(built(*at)), keys, is_pose, space, axes, method.smooth)
        return (lambda segment, t: path(segment + first, t)) if first else path

    @cached_property
    def is_even(self) -> bool:
        """Whether each gap's share of its path is its share of the time."""
        recipe = self.recipe
        return self._keyed_pace.is_even if recipe.keeps_timing else recipe.easing == "NONE" and recipe.timing != ENDS

    @cached_property
    def _pace(self) -> Pace:
        gaps = self.gaps
        if self._velocities:
            return self._velocities.pace
        if self.is_even or not self.recipe.keeps_timing:
            even = np.ones(len(gaps.widths), dtype=bool)
        else:
            even = self._baked_before | self._keyed_pace.wanders | ~gaps.chords.any(axis=1)

        def mixed(gap: Array, t: Array) -> Array:
            return t if even.all() else np.where(even[gap], t, self._keyed_pace(gap, t))

        pace = mixed if even.any() else self._keyed_pace
        if self._method.smooth and not self._method.takes_controls and (self.holds.any() or not even.all()):
            return without_jolts(
                gaps, pace, self.holds, ~even if even.all() else self._keyed_pace.corners(), self._is_looped
            )
        return pace

    @cached_property
    def _still(self) -> Array | None:
        """The gaps that keep their first pose, unless the path does so by itself."""
        still = self.gaps.stepped | self.holds if self._method.smooth else self.gaps.stepped
        return still if still.any() else None

    @cached_property
    def _eased(self) -> Easing | None:
        gaps, easing = self.gaps, easing_named(self.recipe.easing, self.recipe.ease)
        if not easing:
            return None
        cuts = gaps.stepped | self.holds
        return eased_through(gaps, easing, gaps.breakdowns & ~np.append(cuts, False) & ~np.append(False, cuts))

    def motion(self, at: Array) -> Array:
        gap, t = locate(self.gaps.stops, at)
        own, shares = self._eased(gap, t) if self._eased else (gap, self._pace(gap, t))
        segment = own
        if self._has_waypoints:
            parts = self._poses.parts[own]
            within = np.floor(shares * parts).clip(0, parts - 1).astype(np.intp)
            segment, shares = self._poses.rows[own] + within, shares * parts - within
        values = self._path(segment, shares)
        if self._still is not None and len(rows := np.flatnonzero(self._still[gap])):
            arrived = (1 - t[rows]) * self.gaps.widths[gap[rows]] < SAME_FRAME
            keyed = rows_at(self._poses.values, self._poses.rows[gap[rows] + arrived])
            values[rows] = keyed if self.kind is self._given else self._given.poses(keyed)
        return values

    def poses(self, at: Array) -> Array:
        return self.motion(at) if self.kind is QUATERNION else self.kind.poses(self.motion(at))
