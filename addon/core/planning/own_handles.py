"""The animator's handles, as curves and as the control poses of a Bézier path."""

from dataclasses import replace
from functools import reduce

import numpy as np

from ..arrays import Array, ratio
from ..channels import QUATERNION, Channels
from ..curves.bezier import parameter_at, playing_handles, timing_of
from ..curves.curve import BEZIER, CONSTANT, is_added, uses_only
from ..curves.editing import with_fixed_handles, with_outer_slopes
from ..curves.gaps import Gaps, overlapped
from ..curves.track import Track
from ..interpolation.keys import Path
from ..interpolation.polynomial import hermite, lerp
from ..interpolation.spherical import slerp_as_signed
from ..rotation.axis_angle import quaternion_from_rotation_vector, rotation_vector_from_quaternion
from ..rotation.quaternion import quaternion_product, turn_between
from ..rotation.vector import dot, unit
from .pacing import KeyedPace, end_rates
from .paths import Poses

BENDING = 0.2  # of a gap: how far from each end an arc gives way to the keyed velocity
SHORTEST_REACH = 0.02  # of a segment: at the tip of a shorter handle, its slope no longer says how the curve leaves


def with_own_handles(track: Track) -> Track:
    """The animator's keys alone, every segment that is not stepped being the Bézier curve of their handles."""
    curves = []
    for curve in track.curves:
        if curve and (is_added(curve.types).any() or not uses_only(curve.interpolation, CONSTANT, BEZIER)):
            own, slopes = ~is_added(curve.types), curve.outer_slopes
            curve = curve.keys_at(own) if own.any() else curve
            kinds = np.where(curve.interpolation == CONSTANT, CONSTANT, BEZIER).astype(np.uint8)
            curve = with_fixed_handles(replace(curve, interpolation=kinds))
            curve = with_outer_slopes(curve, *slopes) if curve.extrapolates else curve
        curves.append(curve)
    return track.with_curves(curves)


class OwnVelocities:
    """Bézier segments that leave and enter each pose as the keyed curves do, and are timed by handles as long."""

    def __init__(self, gaps: Gaps, poses: Poses, pace: KeyedPace) -> None:
        self._gaps, self._poses, self._pace = gaps, poses, pace
        reaches, eased = self._mean_reaches(), np.zeros(len(gaps.widths), dtype=bool)
        for curve in gaps.track.moving:
            rows = curve.interpolation[:-1] > BEZIER
            eased |= overlapped(gaps.stops, curve.frames[:-1][rows], curve.frames[1:][rows])
        # Elsewhere the keyed velocities belong to another path, or no cubic has the keyed timing: the arc is taken.
        self.apply = (poses.parts == 1) & ~(poses.turned_round | eased) & (reaches.min(axis=0) > SHORTEST_REACH)
        self._reaches = reaches

    def _mean_reaches(self) -> Array:
        """The lengths in time of each gap's handles, the channels that move most counting most."""
        gaps = self._gaps
        total, weight = np.zeros((2, len(gaps.widths))), np.zeros(len(gaps.widths))
        for curve, chords in zip(gaps.track.curves, gaps.chords.T, strict=True):
            if curve and gaps.on_every_key and gaps.track.spans(curve):
                ends = (gaps.stops[:-1], gaps.stops[1:]), (curve.values[:-1], curve.values[1:])
                reaches = np.array(playing_handles(*ends, curve.right[:-1], curve.left[1:])[:2])
                total += chords**2 * np.where(curve.interpolation[:-1] == BEZIER, reaches, 1 / 3)
                weight += chords**2
        return ratio(total, np.broadcast_to(weight, total.shape), 1 / 3)

    def _rates(self, kind: Channels) -> Array:
        """Per gap, on leaving and on arriving, by its share of the time."""
        values, rows, own_kind = self._poses.values, self._poses.rows, self._gaps.track.kind

        def change(gap: Array, t: Array, end: int) -> Array:
            played, key = own_kind.poses(self._pace.values(gap, t)), values[rows[gap + end]]
            if kind is QUATERNION:
                return rotation_vector_from_quaternion(turn_between(key, played))
            return kind.values_near(played, key) - key

        return np.array(end_rates(self._gaps, change))

    def along_arcs(self) -> Path:
        """Each gap's arc, bent only beside its poses to take up their velocities. It is for poses with no waypoints."""
        values, rates = self._poses.values, self._rates(QUATERNION)
        turns = rotation_vector_from_quaternion(turn_between(values[:-1], values[1:]))
        along = unit(turns) * dot(rates, unit(turns))[..., None]

        def path(gap: Array, t: Array) -> Array:
            on_arc = hermite(0 * turns[gap], along[0, gap], turns[gap], along[1, gap], t)
            leaving, arriving = ((own * np.maximum(1 - own / BENDING, 0) ** 3)[:, None] for own in (t, 1 - t))
            bends = leaving * (rates - along)[0, gap] - arriving * (rates - along)[1, gap]
            return reduce(quaternion_product, map(quaternion_from_rotation_vector, (on_arc, bends)), values[gap])

        return path

    def controls(self, kind: Channels) -> tuple[Array, Array]:
        """Per segment of the poses, which are values of this kind."""
        values, rows = self._poses.values, self._poses.rows
        controls = []
        for end, rates in enumerate(self._rates(kind)):
            thirds = np.full(len(values) - 1, (1 + end) / 3)
            control = (slerp_as_signed if kind is QUATERNION else lerp)(values[:-1], values[1:], thirds)
            key, step = values[rows[:-1] + end], rates * self._reaches[end, :, None] * (1 - 2 * end)
            own = quaternion_product(key, quaternion_from_rotation_vector(step)) if kind is QUATERNION else key + step
            control[rows[:-1][self.apply]] = own[self.apply]
            controls.append(control)
        return controls[0], controls[1]

    def pace(self, gap: Array, t: Array) -> Array:
        shares = parameter_at(t, timing_of(*self._reaches).take(gap, axis=1))
        if len(rows := np.flatnonzero(~self.apply[gap])):
            shares[rows] = self._pace(gap[rows], t[rows])
        return shares
