"""An interpolation method run through a track's keys, as a request to the fitter."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, rows_at
from ..channels import QUATERNION, XYZ, Channels, Euler
from ..curves.curve import BEZIER, BREAKDOWN, CONSTANT, LINEAR, SAME_FRAME, plain_curve
from ..curves.track import Track
from ..fitting.request import FitRequest, KeyPolicy, Metric, Source
from ..interpolation.keys import Keys, Sampler
from ..interpolation.methods import Method
from ..limits import check_range
from .own_handles import with_own_handles
from .paths import Poses, keyed_angles, keyed_turns

TRUE_SLERP = np.radians(0.004)  # what handles alone can reach on any arc, with no added key


@dataclass(frozen=True)
class Recipe:
    """How to get from key to key."""

    method: Method
    path: str = "AUTO"
    easing: Sampler | None = None


def _with_steps(method: Method, keys: Keys, stepped: Array) -> Sampler:
    """The method over each run of keys that has no step in it, and held poses in between."""
    if len(keys.times) > 1 and not stepped[:-1].any():
        return method.build(keys)
    breaks = np.flatnonzero(stepped[:-1])
    runs = zip(np.append(0, breaks + 1), np.append(breaks, len(keys.times) - 1), strict=True)
    samplers = [(keys.times[a], keys.times[b], method.build(keys.between(a, b))) for a, b in runs if b > a]

    def sample(at: Array) -> Array:
        values = rows_at(keys.poses, keys.times[1:].searchsorted(at + SAME_FRAME))
        for first, last, sampler in samplers:
            inside = (at > first) & (at < last)
            values[inside] = sampler(at[inside])
        return values

    return sample


def _poses(track: Track, recipe: Recipe, mode: Channels) -> tuple[Poses, Channels]:
    """The keys in the form that the method takes, and the mode of their values."""
    if recipe.method.on_angles and isinstance(track.kind, Euler):
        return keyed_angles(track, recipe.path), track.kind
    poses = keyed_turns(track, recipe.path, mode, recipe.easing)
    if recipe.method.on_angles:
        return replace(poses, values=XYZ.continuous(poses.values)), XYZ
    return poses, QUATERNION


def requested(track: Track, recipe: Recipe, metric: Metric) -> tuple[FitRequest, Poses]:
    """The motion that the recipe makes of the track's poses, as a request to the fitter."""
    method, mode = recipe.method, metric.kind
    poses, given = _poses(track, recipe, mode)
    check_range(poses.frames[0], poses.frames[-1])
    own_angles = method.on_angles and isinstance(track.kind, Euler)
    handles = with_own_handles(track).values_at if own_angles and not len(poses.turned_round) else None
    keys = Keys(poses.frames, poses.values, handles, recipe.easing, poses.types == BREAKDOWN)
    kinds = np.where(poses.stepped, CONSTANT, BEZIER if method.smooth or recipe.easing else LINEAR)
    kept = plain_curve(poses.frames, 0 * poses.frames, kinds, poses.types)
    start = track.key_values[track.frames.searchsorted(poses.frames[0])] if mode == track.kind else mode.rest
    is_true_slerp = method.name == "SLERP" and mode == QUATERNION and not recipe.easing
    return FitRequest(
        Source(_with_steps(method, keys, poses.stepped), given, poses.frames, start),
        kept if poses.written.all() else kept.keys_at(poses.written),
        metric,
        KeyPolicy(short_arcs=own_angles and mode != track.kind, polish=TRUE_SLERP if is_true_slerp else np.inf),
    ), poses
