"""Euler Bézier in a track's own order, which is the animator's own curves."""

from dataclasses import replace

import numpy as np

from ..curves.curve import BEZIER, CONSTANT, FREE, MERGE_DISTANCE, Curve, is_added, uses_only
from ..curves.editing import with_fixed_handles, with_outer_slopes
from ..curves.track import Track
from ..fitting.request import FitRequest
from .planner import Planner


def with_own_handles(track: Track) -> Track:
    """The animator's keys alone, every segment that is not stepped being the Bézier curve of their handles."""
    curves = []
    for curve in track.curves:
        if curve:
            own, slopes = ~is_added(curve.types), curve.outer_slopes
            curve = curve.keys_at(own) if own.any() else curve
            kinds = np.where(curve.interpolation == CONSTANT, CONSTANT, BEZIER).astype(np.uint8)
            curve = replace(curve, interpolation=kinds)
            curve = with_outer_slopes(curve, *slopes) if curve.extrapolates else curve
        curves.append(curve)
    return track.with_curves(curves)


def _keeping_handles(dense: Curve, own: Curve | None) -> Curve:
    """Linear keys ignore their handles, so the animator's can stay for the next bake to read."""
    if not own:
        return dense
    rows = dense.frames.searchsorted(own.frames - MERGE_DISTANCE / 2)
    left, right, handle_types = dense.left.copy(), dense.right.copy(), dense.handle_types.copy()
    left[rows], right[rows], handle_types[rows] = own.left, own.right, FREE
    return replace(dense, left=left, right=right, handle_types=handle_types)


def on_own_handles(track: Track, request: FitRequest) -> Planner[Track]:
    """There is nothing to fit, unless each frame is to be keyed."""
    own = with_own_handles(track)
    if request.policy.every_frame:
        [spline] = yield [request]
        return track.with_curves(list(map(_keeping_handles, spline, own.curves)))
    if own.key_count == track.key_count and all(uses_only(curve.interpolation, BEZIER) for curve in track.keyed):
        return track
    return own.with_curves([curve and with_fixed_handles(curve) for curve in own.curves])
