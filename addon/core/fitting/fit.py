"""Motions in, curves out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, argmax_of_runs, offsets_of, stack
from ..curves.curve import AUTO_CLAMPED, BEZIER, BREAKDOWN, CONSTANT, FREE, GENERATED, KEYFRAME, LINEAR, Curve
from ..curves.editing import joined
from ..curves.evaluation import evaluate_many
from ..curves.track import Track
from ..rotation.modes import quaternion_from_values
from .knots import split_to_fit
from .metric import SCALAR, squared_gap
from .motion import Motion
from .samples import Samples, sample
from .segments import REACH_IN, REACH_OUT, SLOPE_IN, SLOPE_OUT, START, Problem, Segments, fit_segments
from .spins import carrying_keys
from .tangents import tangents_of

BATCH_FRAMES = 80_000  # bounds memory, and the wait for a cancel
MARGIN = 0.99  # of the tolerance, for Blender's float32 playback


@dataclass(frozen=True, eq=False)
class Fit:
    """Curves, and what they must play: the orientation on each segment's worst frame."""

    curves: tuple[Curve | None, ...]  # None leaves a channel as it is
    check_frames: Array
    expected: Array
    notes: tuple[str, ...] = ()
    bounded: bool = True  # False where the keys were not chosen by the tolerance

    @property
    def key_count(self) -> int:
        return sum(len(curve) for curve in self.curves if curve is not None)


def fit_all(motions: Sequence[Motion]) -> list[Fit]:
    """The fit of each motion, in order."""
    groups: dict[tuple[str, str, bool], list[int]] = {}
    for number, motion in enumerate(motions):
        groups.setdefault((motion.source_mode, motion.mode, isinstance(motion.source, Track)), []).append(number)
    fits: dict[int, Fit] = {}
    for numbers in groups.values():
        for batch in _batches(numbers, motions):
            fits.update(zip(batch, _fit_batch([motions[number] for number in batch]), strict=True))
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


def _native_errors(samples: Samples, flat: Array, keys: Curve) -> tuple[Array, Array]:
    """Per key, the worst error and its sample if the segment after it keeps the key's own interpolation."""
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
        played[:, rows] = evaluate_many([replace(eased, values=row[own]) for row in values], [frames[rows]] * len(values))
    gap = squared_gap(played - samples.values, samples.values, samples.mode)
    worst = argmax_of_runs(gap, offsets_of(counts))
    return np.sqrt(gap[worst]), worst


def _kept_keys(samples: Samples) -> Curve:
    """The keys of all the motions as one list, with those that carry spins added."""
    keys = joined([motion.keys for motion in samples.motions])
    carrying = carrying_keys(samples) if any(motion.carries for motion in samples.motions) else samples.keys[:0]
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

    owner = samples.motion_of(samples.keys)
    error, worst = _native_errors(samples, flat, keys)
    has_segment = np.append(owner[1:] == owner[:-1], False)
    native = (error <= goals[owner]) & (keys.interpolation != BEZIER) | (keys.interpolation == CONSTANT)
    to_fit = np.flatnonzero(has_segment & ~native & moving.any(axis=0)[owner])
    first, last = samples.keys[to_fit], samples.keys[to_fit + 1]
    segments = Segments(first, last, np.zeros((6, len(values), 0)), np.zeros(0), first)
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
    return _as_curves(samples, keys, worst, segments, flat, moving)


def _as_curves(samples: Samples, keys: Curve, worst: Array, segments: Segments, flat: Array, moving: Array) -> list[Fit]:
    is_key = np.zeros(len(samples.frames), dtype=bool)
    is_key[samples.keys] = is_key[segments.first] = True
    at = np.flatnonzero(is_key)
    bounds, frames, values = at.searchsorted(samples.offsets), samples.frames[at], flat.take(at, axis=1)
    origin = samples.keys.searchsorted(at, side="right") - 1
    kept, fitted = samples.keys[origin] == at, at.searchsorted(segments.first)
    keys, check = keys.keys_at(origin), worst[origin]
    thinned = np.array([motion.thins for motion in samples.motions]).repeat(np.diff(bounds))
    types = np.where(kept, keys.types, GENERATED).astype(np.uint8)
    types[thinned & (types == GENERATED)] = KEYFRAME
    kinds = keys.interpolation
    # With no sample inside it, nothing is known of a segment that a straight line does not say.
    kinds[fitted] = np.where(segments.last - segments.first > 1, BEZIER, LINEAR)
    check[fitted], values[:, fitted] = segments.worst, segments.shape[START]
    ends = bounds[1:] - 1
    kinds[ends] = np.where((kinds[ends] == CONSTANT) | (ends == bounds[:-1]), kinds[ends], kinds[ends - 1])

    durations = np.maximum(np.diff(frames), 1e-9)
    secants = np.diff(values) / durations * (kinds[:-1] == LINEAR)
    slope_out, slope_in, reach_out, reach_in = np.zeros((4, *values.shape))
    slope_out[:, :-1], slope_in[:, 1:] = secants, secants
    reach_out[:, :-1], reach_in[:, 1:] = durations / 3, durations / 3
    shape, length = segments.shape, durations[fitted]
    slope_out[:, fitted], slope_in[:, fitted + 1] = shape[SLOPE_OUT] / length, shape[SLOPE_IN] / length
    reach_out[:, fitted], reach_in[:, fitted + 1] = shape[REACH_OUT] * length, shape[REACH_IN] * length
    slope_out[:, ends], reach_out[:, ends] = slope_in[:, ends], reach_in[:, ends]
    slope_in[:, bounds[:-1]], reach_in[:, bounds[:-1]] = slope_out[:, bounds[:-1]], reach_out[:, bounds[:-1]]
    left, right = _handles(frames, values, slope_in, -reach_in), _handles(frames, values, slope_out, reach_out)
    is_fitted = np.zeros(len(at), dtype=bool)
    is_fitted[fitted] = True
    needs_handles = moving & np.logical_or.reduceat(is_fitted, bounds[:-1])

    expected = stack(samples.values.take(check, axis=1))
    expected = (expected if samples.mode == SCALAR else quaternion_from_values(expected, samples.mode)).astype(np.float32)
    check_frames, frames, values = (array.astype(np.float32) for array in (samples.frames[check], frames, values))
    handle_types = {kind: np.full((np.diff(bounds).max(), 2), kind, dtype=np.uint8) for kind in (FREE, AUTO_CLAMPED)}
    fits = []
    for number, (motion, start, end) in enumerate(zip(samples.motions, bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)):
        rows, curves = slice(start, end), []
        for channel in range(len(values)):
            curve = Curve(
                frames[rows], values[channel, rows], left[channel, rows], right[channel, rows],
                handle_types[FREE if needs_handles[channel, number] else AUTO_CLAMPED][: end - start],
                kinds[rows], keys.easing[rows], keys.settings[rows], types[rows],
            )  # fmt: skip
            if not moving[channel, number]:
                curve = _held(curve, np.arange(1) if motion.thins else np.flatnonzero(kept[rows]))
            curves.append(curve)
        fits.append(Fit(tuple(curves), check_frames[rows], expected[rows]))
    return fits


def _held(curve: Curve, keys: Array) -> Curve:
    """A still channel needs none of the added keys."""
    return curve if len(keys) == len(curve) else curve.keys_at(keys)


def _handles(frames: Array, values: Array, slopes: Array, reaches: Array) -> Array:
    """Handle points whose slopes survive the rounding of their frames."""
    points = np.empty((*values.shape, 2), dtype=np.float32)
    points[..., 0] = frames + reaches
    points[..., 1] = values + slopes * (points[..., 0] - frames)
    return points
