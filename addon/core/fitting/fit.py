"""Requests in, splines out."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..batches import in_batches
from ..curves.curve import BEZIER, CONSTANT, LINEAR, Curve
from ..curves.track import Track
from .every_frame import on_every_sample, on_whole_frames
from .handle_refinement import best_segments
from .key_search import split_to_fit
from .problem import Problem
from .request import FitRequest, Spline
from .samples import sampled
from .segments import Segments
from .short_arcs import with_kept_keys
from .splines import splines_of


def fit_all(requests: Sequence[FitRequest]) -> list[Spline]:
    """The spline for each request, in order."""
    return in_batches(requests, _sort, lambda r: float(r.source.joints[-1] - r.source.joints[0]), _fit_batch)


def _sort(request: FitRequest) -> Hashable:
    source, metric, policy = request.source, request.metric, request.policy
    return (
        source.kind,
        isinstance(source.motion, Track),
        metric.kind,
        not metric.leeway,
        policy.every_frame,
        policy.shape,
    )


def _native_offsets(problem: Problem, kept: Curve) -> Array:
    """Each channel's offset on each sample if the kept keys are joined by their own interpolation."""
    grid = problem.grid
    at, frames = grid.kept, grid.frames
    counts, values = np.diff(at, append=len(frames)), problem.wanted.take(at, axis=1)
    slopes = np.diff(values, append=values[:, -1:]) / np.maximum(np.abs(np.diff(frames[at], append=0)), 1e-9)
    played = values.repeat(counts, axis=1) + slopes.repeat(counts, axis=1) * (frames - frames[at].repeat(counts))
    bounds = at.searchsorted(grid.runs)
    for run in np.unique(grid.run_of(at[kept.interpolation > BEZIER])):
        own, rows = slice(*bounds[run : run + 2]), slice(*grid.runs[run : run + 2])
        eased = kept.keys_at(own)
        eased = replace(eased, interpolation=np.where(eased.interpolation == BEZIER, LINEAR, eased.interpolation))
        track = Track(problem.kind, tuple(replace(eased, values=row[own]) for row in values), problem.kind.rest)
        played[:, rows] = track.values_at(frames[rows]).T
    return played - problem.values


def _segments(problem: Problem, kept: Curve) -> Segments:
    """Segments in place of each kept key's own interpolation, where that does not hold."""
    at = problem.grid.kept
    run = problem.grid.run_of(at)
    to_fit = (
        np.append(run[1:] == run[:-1], False) & (kept.interpolation != CONSTANT) & problem.moving[:, run].any(axis=0)
    )
    if (native := to_fit & (kept.interpolation != BEZIER)).any():
        gaps = problem.gaps(_native_offsets(problem, kept), np.arange(len(problem.grid.frames)))
        to_fit &= ~(native & (np.maximum.reduceat(gaps, at) <= problem.aims[run] ** 2))
    rows = np.flatnonzero(to_fit)
    if not len(rows):
        return Segments.none(problem.kind.width)
    first, last = at[rows], at[rows + 1]
    start, end = problem.wanted.take(first, axis=1), problem.wanted.take(last, axis=1)
    segments = best_segments(problem, first, last, start, end, np.zeros(len(rows), dtype=bool), problem.aims[run[rows]])
    failed = (segments.error > problem.limits[run[rows]]) & (last > first + 1)
    if not failed.any():
        return segments
    return Segments.joined([segments[~failed], split_to_fit(problem, segments[failed])]).in_order()


def _fit_batch(requests: Sequence[FitRequest]) -> list[Spline]:
    if requests[0].policy.every_frame:
        return on_every_sample(*with_kept_keys(on_whole_frames(sampled(requests))))
    samples, kept = with_kept_keys(sampled(requests))
    problem = Problem(samples)
    return splines_of(problem, kept, _segments(problem, kept))
