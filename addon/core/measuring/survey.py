"""Results measured against their goals, over the whole of each segment and every repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined_ranges, offsets_of
from ..batches import in_batches
from ..curves.track import Track, player_of
from .goal import Goal
from .nodes import GOLDEN, nodes_for
from .peaks import find_peaks
from .wanted import Goals, Wanted

ANCHORS = (8, 14)  # the fewest and most frames of a moving track that are handed on for Blender to confirm


@dataclass(frozen=True, eq=False)
class Survey:
    goal: Goal
    result: Track
    tolerance: float = np.inf  # without one, only the worst error is looked for


@dataclass(frozen=True, eq=False)
class Reading:
    error: float
    frame: float
    misses: Array  # the peaks that pass the tolerance
    anchors: Array  # the worst instant, then a spread of others
    wanted: Wanted  # on those


def survey_all(surveys: Sequence[Survey]) -> list[Reading]:
    return in_batches(
        surveys,
        lambda survey: (survey.goal.before.kind, survey.result.kind),
        lambda survey: max(len(survey.goal.before.frames), len(survey.result.frames)),
        _survey_batch,
    )


def _spread(surveys: Sequence[Survey], runs: Array, as_before: Array) -> tuple[Array, Array]:
    """Nodes spread over each run, every other one where the motion is to stay if there are such; and their runs."""
    counts = np.clip([len(survey.goal.before.frames) for survey in surveys], *ANCHORS) * (np.diff(runs) > 1)
    place = joined_ranges(0 * counts, counts)
    shares, kept = (place + 1) * GOLDEN % 1, np.flatnonzero(as_before)
    picks = runs[:-1].repeat(counts) + (shares * np.diff(runs).repeat(counts)).astype(np.intp)
    first, sizes = (array.repeat(counts) for array in (kept.searchsorted(runs[:-1]), np.diff(kept.searchsorted(runs))))
    rows = np.flatnonzero((place % 2 == 1) & (sizes > 0))
    picks[rows] = kept[first[rows] + (shares[rows] * sizes[rows]).astype(np.intp)]
    return picks, offsets_of(counts)


def _survey_batch(surveys: Sequence[Survey]) -> list[Reading]:
    goals, results = Goals([survey.goal for survey in surveys]), player_of([survey.result for survey in surveys])
    tolerances, asked = np.array([survey.tolerance for survey in surveys]), []

    def errors_at(frames: Array, runs: Array) -> Array:
        asked.append(goals.wanted(frames, runs))
        errors = asked[-1].distances(surveys[0].result.kind, results(frames, runs))
        return goals.beyond_leeway(frames, runs, errors, tolerances)

    nodes, runs, settled = nodes_for([(survey.goal, survey.result, survey.tolerance < np.inf) for survey in surveys])
    peaks = find_peaks(errors_at, nodes, runs, tolerances, settled)
    (picks, bounds), worst = _spread(surveys, runs, asked[0].as_before), peaks.worst
    anchors = np.insert(nodes[picks], bounds[:-1], peaks.frames[worst])
    wanted = Wanted.joined(asked)[np.insert(picks, bounds[:-1], peaks.serials[worst])]
    missed = np.flatnonzero(peaks.errors > tolerances.repeat(np.diff(peaks.runs)))
    misses, anchor_runs = missed.searchsorted(peaks.runs).tolist(), (bounds + np.arange(len(bounds))).tolist()
    return [
        Reading(error, frame, peaks.frames[missed[misses[i] : misses[i + 1]]], anchors[rows], wanted[rows])
        for i, (error, frame) in enumerate(zip(peaks.errors[worst].tolist(), peaks.frames[worst].tolist(), strict=True))
        for rows in [slice(*anchor_runs[i : i + 2])]
    ]
