"""Traced keys: added keys that are the only record of their motion, such as an aim or the effect of a modifier.

Ordinary Generated keys can be remade from the poses around them. A gap between poses that holds a traced key cannot,
so it is kept as it plays.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..curves.curve import BEZIER, CONSTANT, GENERATED, SAMPLE_SPACING, TRACED, Curve, as_played, is_added, uses_only
from ..curves.editing import with_keys_at
from ..curves.track import Track
from ..fitting.request import FitRequest, Spline
from ..measuring.goal import spans_between, within
from .planner import Planner


def is_pose(track: Track) -> Array:
    """Which of the track's frames the animator keyed. If all are Generated, they stand in."""
    types = track.types
    return np.ones(len(types), dtype=bool) if uses_only(types, GENERATED) else ~is_added(types)


def gaps_around(poses: Array) -> Array:
    """The spans between these frames, and those before and after them."""
    return spans_between(np.concatenate([[-np.inf], poses, [np.inf]]))


def traced_gaps(track: Track) -> Array:
    """Which of the gaps around the track's poses hold a traced key."""
    poses = track.frames[is_pose(track)]
    return np.bincount(poses.searchsorted(track.frames[track.types == TRACED]), minlength=len(poses) + 1) > 0


def _marked(curve: Curve, spans: Array) -> Curve:
    return replace(curve, types=np.where(within(spans, curve.frames), TRACED, curve.types).astype(np.uint8))


def traced(request: FitRequest, spans: Array) -> Planner[Spline]:
    """The fit, with every key inside these spans traced. Each span that is more than a sample long gets one."""
    if not len(spans):
        return (yield [request])[0]
    kept, source = request.kept, request.source
    inner = spans[np.isfinite(spans).all(axis=1)]
    before = kept.frames.searchsorted(inner[:, 0], side="right") - 1
    bare = (kept.frames[np.minimum(before + 1, len(kept) - 1)] >= inner[:, 1]) & (
        kept.interpolation[before] != CONSTANT
    )
    inner = inner[bare & (inner[:, 1] - inner[:, 0] > SAMPLE_SPACING)]
    middles = inner.mean(axis=1)
    middles = as_played(np.where(inner[:, 1] - inner[:, 0] >= 2, np.rint(middles), middles))
    [spline] = yield [
        replace(
            request,
            kept=with_keys_at(kept, middles, BEZIER),
            source=replace(source, joints=np.union1d(source.joints, middles)),
        )
    ]
    return tuple(_marked(curve, spans) for curve in spline)
