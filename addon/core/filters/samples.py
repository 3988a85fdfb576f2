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


def _with_values(track: Track, curve: Curve | None, old: Array, new: Array) -> Curve | None:
    if np.abs(new - old).max() <= 1e-7 * (1 + np.abs(old).max()):
        return curve
    # A channel that stood still has to repeat with the others once it moves.
    leader = curve if curve and not curve.is_still else next((c for c in track.moving if c.cycles and len(c)), curve)
    cycles = leader.cycles if leader else None
    if not (curve and track.spans(curve)):
        keyed = plain_curve(track.frames, new, LINEAR)
        if leader and cycles and not leader.is_still:
            keyed = _over_its_period(keyed, leader) if leader is curve else keyed.between(*leader.frames[[0, -1]])
        return replace(keyed, extrapolates=bool(curve and curve.extrapolates), cycles=cycles)
    shifted = replace(rescaled(curve, 1.0, new - old), cycles=cycles)
    if curve.is_straight:
        return shifted
    is_near = np.convolve(np.abs(new - old) > 1e-7 * (1 + np.abs(old)), np.ones(3), "same") > 0
    is_sampled = np.diff(track.frames) <= SAMPLE_SPACING
    is_inner = np.append(is_sampled, True) & np.append(True, is_sampled)
    return with_even_slopes(shifted, is_near & is_inner)


def with_values(track: Track, values: Array, values_matter: bool) -> Track:
    """A channel that changes has a key on each of the track's frames, or of those in its own cycle.

    Where the scene works on the values, one without keys stays so: with any, it would hide the layers beneath.
    """
    rows = zip(track.curves, track.key_values.T, values.T, strict=True)
    return track.with_curves(
        [None if values_matter and curve is None else _with_values(track, curve, old, new) for curve, old, new in rows]
    )
