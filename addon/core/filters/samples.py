"""A track's samples: finding them, laying them flat, and giving them other poses."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..arrays import Array, stretches
from ..curves.curve import LINEAR, SAMPLE_SPACING, Curve, plain_curve
from ..curves.editing import rescaled, with_even_slopes
from ..curves.track import Track
from ..rotation.axis_angle import quaternion_from_rotation_vector, rotation_vector_from_quaternion
from ..rotation.quaternion import quaternion_product, turn_between
from ..rotation.vector import dot

LEAST_SAMPLES = 8
REWRITTEN = 1.0  # a seam that opens by this much has gone over to another turn, sign or solution
UNEVEN = 0.3  # of the usual spacing, since times may be rounded to the millisecond


def runs_of(track: Track) -> Iterator[slice]:
    """Among its keys. Stepped keys are poses, however close."""
    if not track.moving or len(track.frames) < LEAST_SAMPLES:
        return
    gaps = track.frames[1:] - track.frames[:-1]
    if gaps[0] <= SAMPLE_SPACING and not np.count_nonzero((gaps != gaps[0]) | track.steps[0]):
        yield slice(0, len(track.frames))
        return
    if np.count_nonzero(is_sampled := (gaps <= SAMPLE_SPACING) & ~track.steps[0]) < LEAST_SAMPLES - 1:
        return
    usual = np.sort(gaps[is_sampled])[np.count_nonzero(is_sampled) // 2]
    for first, end in stretches(is_sampled & (np.abs(gaps - usual) <= UNEVEN * usual)).tolist():
        if end + 1 - first >= LEAST_SAMPLES:
            yield slice(first, end + 1)


def has_samples(track: Track) -> bool:
    return next(runs_of(track), None) is not None


def offsets(start: Array, end: Array) -> Array:
    """From pose to pose, as vectors: for rotations, in the axes of the first."""
    return rotation_vector_from_quaternion(turn_between(start, end)) if start.shape[-1] == 4 else end - start


def moved(poses: Array, vectors: Array) -> Array:
    """The reverse of `offsets`."""
    return (
        quaternion_product(poses, quaternion_from_rotation_vector(vectors)) if poses.shape[-1] == 4 else poses + vectors
    )


def mirrored(poses: Array, centres: Array) -> Array:
    """As far beyond the centres as they are short of them: for rotations, on the sphere."""
    return 2 * centres * (dot(poses, centres)[..., None] if poses.shape[-1] == 4 else 1) - poses


def _over_its_period(keyed: Curve, old: Curve) -> Curve:
    """A channel that lags the others repeats from its own first key, and its seam stays as closed as it was."""
    keyed = keyed.between(*old.frames[[0, -1]])
    opened = float(np.diff(keyed.values[[0, -1]] - old.values[[0, -1]])[0])
    return rescaled(keyed, 1.0, np.linspace(opened, -opened, len(keyed)) / 2) if abs(opened) < REWRITTEN else keyed


def _with_values(curve: Curve | None, frames: Array, is_whole: bool, old: Array, new: Array) -> Curve | None:
    if np.abs(new - old).max() <= 1e-7 * (1 + np.abs(old).max()):
        return curve
    if curve and is_whole:
        shifted = rescaled(curve, 1.0, new - old)
        if curve.is_straight:
            return shifted
        is_near = np.convolve(np.abs(new - old) > 1e-7 * (1 + np.abs(old)), np.ones(3), "same") > 0
        is_sampled = np.diff(frames) <= SAMPLE_SPACING
        is_inner = np.append(is_sampled, True) & np.append(True, is_sampled)
        return with_even_slopes(shifted, is_near & is_inner)
    keyed = plain_curve(frames, new, LINEAR)
    if curve and curve.cycles and not curve.is_still:
        keyed = _over_its_period(keyed, curve)
    return replace(keyed, extrapolates=curve.extrapolates, cycles=curve.cycles) if curve else keyed


def with_values(track: Track, values: Array) -> Track:
    """A channel that changes has a key on each of the track's frames, or of those in its own cycle."""
    rows = zip(track.curves, track.key_values.T, values.T, strict=True)
    return track.with_curves(
        [_with_values(c, track.frames, bool(c and track.spans(c)), old, new) for c, old, new in rows]
    )
