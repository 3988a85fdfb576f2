"""An interpolation method run through a track's keys, as a motion for the fitter."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, rows_at
from ..channels import QUATERNION, XYZ, Channels, Euler
from ..curves.curve import BEZIER, BREAKDOWN, CONSTANT, GENERATED, LINEAR, plain_curve
from ..curves.editing import with_outer_slopes
from ..curves.track import Track
from ..fitting.motion import Motion
from ..interpolation.keys import Keys, Sampler
from ..interpolation.methods import Method
from .paths import Poses, keyed_angles, keyed_turns

TRUE_SLERP = np.radians(0.004)


@dataclass(frozen=True)
class Recipe:
    """How to get from key to key."""

    method: Method
    path: str = "AUTO"
    easing: Sampler | None = None


def with_own_handles(track: Track) -> Track:
    """The animator's keys alone, every segment that is not stepped being the Bézier curve of their handles."""
    curves = []
    for curve in track.curves:
        if curve:
            own, slopes = curve.types != GENERATED, curve.outer_slopes
            curve = curve.keys_at(own) if own.any() else curve
            kinds = np.where(curve.interpolation == CONSTANT, CONSTANT, BEZIER).astype(np.uint8)
            curve = replace(curve, interpolation=kinds)
            curve = with_outer_slopes(curve, *slopes) if curve.extrapolates else curve
        curves.append(curve)
    return track.with_curves(curves)


def _with_steps(method: Method, keys: Keys, stepped: Array) -> Sampler:
    """The method over each run of keys that has no step in it, and held poses in between."""
    if len(keys.times) > 1 and not stepped[:-1].any():
        return method.build(keys)
    breaks = np.flatnonzero(stepped[:-1])
    runs = zip(np.append(0, breaks + 1), np.append(breaks, len(keys.times) - 1), strict=True)
    samplers = [(keys.times[a], keys.times[b], method.build(keys.between(a, b))) for a, b in runs if b > a]

    def sample(at: Array) -> Array:
        values = rows_at(keys.poses, keys.times[1:].searchsorted(at, side="right"))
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


def following(track: Track, recipe: Recipe, mode: Channels, tolerance: float) -> tuple[Motion, Poses]:
    """The motion that the recipe makes of the track's keys, to be written in `mode`."""
    method = recipe.method
    poses, source_mode = _poses(track, recipe, mode)
    own_angles = method.on_angles and isinstance(track.kind, Euler)
    handles = with_own_handles(track).values_at if own_angles and not len(poses.turned_round) else None
    keys = Keys(poses.frames, poses.values, handles, recipe.easing, poses.types == BREAKDOWN)
    kinds = np.where(poses.stepped, CONSTANT, BEZIER if method.smooth or recipe.easing else LINEAR)
    kept = plain_curve(poses.frames, 0 * poses.frames, kinds, poses.types)
    motion = Motion(
        _with_steps(method, keys, poses.stepped),
        source_mode,
        mode,
        kept if poses.written.all() else kept.keys_at(poses.written),
        poses.frames,
        track.key_values[track.frames.searchsorted(poses.frames[0])] if mode == track.kind else mode.rest,
        tolerance,
        polish=TRUE_SLERP if method.name == "SLERP" and mode == QUATERNION and not recipe.easing else None,
        carries=own_angles and mode != track.kind,
    )
    return motion, poses
