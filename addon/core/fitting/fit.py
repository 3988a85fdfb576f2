"""Motions in, curves out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..channels import Channels
from ..curves.curve import BEZIER, BREAKDOWN, CONSTANT, LINEAR, Curve
from ..curves.editing import joined
from ..curves.evaluation import evaluate_many
from ..curves.track import Track
from .every_frame import on_every_frame
from .key_search import split_to_fit
from .motion import Motion
from .pruning import pruned
from .samples import Samples, sample
from .segments import Problem, Segments, fit_segments, offsets_from
from .spins import carrying_keys
from .splines import Fit, assembled
from .tangents import tangents_of

BATCH_FRAMES = 30_000  # bounds memory, and the wait for a cancel
MARGIN = 0.995  # of the tolerance, for Blender's float32 playback


def fit_all(motions: Sequence[Motion]) -> list[Fit]:
    """The fit of each motion, in order."""
    groups: dict[tuple[Channels, Channels, bool, bool], list[int]] = {}
    for number, motion in enumerate(motions):
        groups.setdefault(
            (motion.source_mode, motion.mode, isinstance(motion.source, Track), motion.every_frame), []
        ).append(number)
    fits: dict[int, Fit] = {}
    for (*_, every_frame), numbers in groups.items():
        method = on_every_frame if every_frame else _fit_batch
        for batch in _batches(numbers, motions):
            fits.update(zip(batch, method([motions[number] for number in batch]), strict=True))
    return [fits[number] for number in range(len(motions))]


def _batches(numbers: list[int], motions: Sequence[Motion]) -> Iterator[list[int]]:
    batch: list[int] = []
    size = 0.0
    for number in numbers:
        batch.append(number)
        size += motions[number].joints[-1] - motions[number].joints[0]
        if size >= BATCH_FRAMES or number == numbers[-1]:
            yield batch
            batch, size = [], 0.0


def _limits(samples: Samples) -> Array:
    """Per motion, the error to aim for, so that the tolerance still holds after rounding to float32."""
    starts, frames = samples.offsets[:-1], samples.frames
    size = np.maximum.reduceat(np.abs(samples.values).max(axis=0), starts)
    far = np.maximum(np.abs(frames[starts]), np.abs(frames[samples.offsets[1:] - 1]))
    tolerance = np.array([motion.tolerance for motion in samples.motions])
    rounding = 4e-7 * (size + 1) + 1e-8 * far
    return np.maximum(tolerance * MARGIN - rounding, tolerance / 2)


def _native_offsets(samples: Samples, flat: Array, keys: Curve) -> Array:
    """How far each channel plays from each sample if the kept keys are joined by their own interpolation."""
    at, frames = samples.keys, samples.frames
    counts = np.diff(at, append=len(frames))
    values = flat.take(at, axis=1)
    slopes = np.diff(values, append=values[:, -1:]) / np.maximum(np.abs(np.diff(frames[at], append=0)), 1e-9)
    played = values.repeat(counts, axis=1) + slopes.repeat(counts, axis=1) * (frames - frames[at].repeat(counts))
    bounds = at.searchsorted(samples.offsets)
    for number in np.unique(samples.motion_of(at[keys.interpolation > BEZIER])):
        own, rows = slice(*bounds[number : number + 2]), slice(*samples.offsets[number : number + 2])
        eased = keys.keys_at(own)
        eased = replace(eased, interpolation=np.where(eased.interpolation == BEZIER, LINEAR, eased.interpolation))
        played[:, rows] = evaluate_many(
            [replace(eased, values=row[own]) for row in values], [frames[rows]] * len(values)
        )
    return played - samples.values


def _kept_keys(samples: Samples) -> Curve:
    """The keys of all the motions as one list, with those that carry spins added."""
    keys = joined([motion.keys for motion in samples.motions])
    carrying = carrying_keys(samples)
    if not len(carrying):
        return keys
    before = samples.keys.searchsorted(carrying) - 1
    order = np.append(samples.keys, carrying).argsort()
    samples.keys = np.append(samples.keys, carrying)[order]
    types = np.append(keys.types, np.full(len(carrying), BREAKDOWN, dtype=np.uint8))[order]
    keys = keys.keys_at(np.append(np.arange(len(keys)), before)[order])
    return replace(keys, frames=samples.frames[samples.keys], types=types)


def _fit_batch(motions: Sequence[Motion]) -> list[Fit]:
    samples = sample(motions)
    keys, limits = _kept_keys(samples), _limits(samples)
    goals = np.minimum(limits, [motion.polish or np.inf for motion in motions])
    starts, values = samples.offsets[:-1], samples.values
    spread = np.maximum.reduceat(values, starts, axis=1) - np.minimum.reduceat(values, starts, axis=1)
    moving = spread > np.minimum(goals / 50, np.where([motion.thins for motion in motions], np.inf, 1e-6))
    flat = values
    if (spread * ~moving).max() > 1e-12:
        counts = np.diff(samples.offsets)
        flat = np.where(moving.repeat(counts, axis=1), values, values[:, starts].repeat(counts, axis=1))

    owner, offsets = samples.motion_of(samples.keys), _native_offsets(samples, flat, keys)
    gap = samples.mode.squared_gap(offsets, values)
    native = (np.maximum.reduceat(gap, samples.keys) <= goals[owner] ** 2) & (keys.interpolation != BEZIER)
    keys.interpolation[~native & (keys.interpolation > BEZIER)] = BEZIER
    open_ended = np.append(owner[1:] == owner[:-1], False) & (keys.interpolation != CONSTANT)
    to_fit = np.flatnonzero(open_ended & ~native & moving[:, owner].any(axis=0))
    first, last = samples.keys[to_fit], samples.keys[to_fit + 1]
    segments, lasts = (
        Segments(first, last, np.zeros((6, len(values), 0)), np.zeros(0)),
        np.tile(last, (len(values), 1)),
    )
    if len(to_fit):
        tangents = tangents_of(samples)
        loose = tangents.dense & ~tangents.smooth
        loose[samples.keys] = False
        problem = Problem(samples, tangents, loose, moving, flat, limits)
        ends = flat.take(first, axis=1), flat.take(last, axis=1)
        segments = fit_segments(problem, first, last, *ends, loose[last], goals[owner[to_fit]])
        failed = segments.error > limits[owner[to_fit]]
        if failed.any():
            segments = Segments.joined([segments[~failed], split_to_fit(problem, segments[failed])])
            segments = segments[segments.first.argsort()]
        index, fitted_offsets = offsets_from(samples, segments)
        offsets[:, index] = fitted_offsets
        lasts = pruned(problem, segments, offsets)
        gap[index] = samples.mode.squared_gap(offsets.take(index, axis=1), values.take(index, axis=1))
    return assembled(samples, keys, segments, lasts, flat, moving, gap)
