"""Results measured against their goals, over the whole of each segment and every repeat."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined_ranges, offsets_of
from ..batches import in_batches
from ..curves.curve import SAMPLE_SPACING, as_played
from ..curves.joints import joints_between, joints_per_frame
from ..curves.track import Track, play
from .goal import Goal, distances, wanted, within
from .peaks import find_peaks

# Between two breaks. A cubic that follows a smooth motion has four humps of error, or a few more with free reaches.
NODES_PER_FRAME, LEAST_NODES, MOST_NODES = 2, 3, 16
CURVED = 2  # times as many, unless the goal is straight from key to key
MOST_DETAIL = 4096  # nodes between two breaks, where swings or noise ask for more
LONE_NODE = 0.3  # where both the bow and the S-bend of a straight join show over 80% of their height
HORIZON = 2000.0  # frames beyond the keys, or to the end of what is seen, over which a drift has to hold
MOST_REPEATED = 4000  # joints looked at one by one on each side; a drift grows steadily, so further repeats are spread
FAR_REPEATS = 8
SHORTEST_CYCLE = 8.0  # frames: the stretch looked at as one repeat where the keys span less
ANCHORS = (8, 24)  # the fewest and most frames of a moving track that are handed on for Blender to confirm
GOLDEN = 0.6180339887  # multiples of it spread evenly, and fall on no grid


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


def survey_all(surveys: Sequence[Survey]) -> list[Reading]:
    return in_batches(
        surveys,
        lambda survey: (survey.goal.before.kind, survey.result.kind),
        lambda survey: max(len(survey.goal.before.frames), len(survey.result.frames)),
        _survey_batch,
    )


def _beyond_the_keys(goal: Goal, tracks: Sequence[Track], first: float, last: float) -> list[Array]:
    """The breaks of tracks that go on by Cycles, extrapolation or modifiers."""
    low, high = min(first, goal.seen[0]), max(last, goal.seen[1])
    stretches, length = [(low, high)], max(last - first, SHORTEST_CYCLE)
    if goal.endless:
        # Two repeats show a mirrored cycle whole. Further ones only differ if values drift or periods do.
        near, far = 2 * length, np.zeros(0)
        if any(track.drifts or track.is_modified or not track.cycles_as_one for track in tracks):
            shown, density = max(first - low, high - last), max(map(joints_per_frame, tracks))
            near = max(near, min(shown, MOST_REPEATED / density if density else shown))
            if not any(track.is_modified for track in tracks):
                far = np.geomspace(near, max(HORIZON, shown, near), FAR_REPEATS)
        stretches = [(first - near, last + near)]
        stretches += [(edge, edge + length) for reach in far for edge in (first - reach - length, last + reach)]
    found = [joints_between(track, *stretch) for track in tracks for stretch in stretches]
    return [*found, as_played(np.ravel(stretches))]


def _breaks(survey: Survey) -> Array:
    """The frames between which the error is smooth."""
    goal, tracks = survey.goal, (survey.goal.before, survey.result)
    if goal.keeps_motion and not (tracks[0].moving or tracks[1].moving):
        return np.append(tracks[0].frames, 0.0)[:1]
    found = [curve.frames for track in tracks for curve in track.keyed[: 1 if track.is_aligned else None]]
    if not goal.keeps_motion:
        ends = np.concatenate([goal.asked, goal.free]).ravel()
        found.append(ends[np.isfinite(ends)])
    breaks = np.unique(np.concatenate([*found, np.zeros(0)]))
    if tracks[0].goes_on or tracks[1].goes_on:
        first, last = breaks[[0, -1]] if len(breaks) else goal.seen
        breaks = np.unique(np.concatenate([breaks, *_beyond_the_keys(goal, tracks, first, last)]))
    return breaks if len(breaks) else np.zeros(1)


def _nodes(surveys: Sequence[Survey]) -> tuple[Array, Array]:
    every = [_breaks(survey) for survey in surveys]
    sizes = [len(own) for own in every]
    breaks, runs = np.concatenate(every), offsets_of(sizes)
    widths = np.diff(breaks, append=0)
    widths[runs[1:] - 1] = 0
    steps = [min(s.goal.longest_step, s.goal.before.longest_step, s.result.longest_step) for s in surveys]
    detail = np.minimum(widths / np.repeat(steps, sizes), MOST_DETAIL)
    straight = [not s.goal.motion and all(c.is_straight for c in s.goal.before.moving) for s in surveys]
    counts = np.minimum(NODES_PER_FRAME * widths + LEAST_NODES, MOST_NODES) * np.where(straight, 1, CURVED).repeat(
        sizes
    )
    # With no tolerance to hold, the highest of many like joins is all that is wanted.
    lone = np.repeat([s.tolerance == np.inf for s in surveys], sizes) & (widths <= SAMPLE_SPACING) & (detail <= 1)
    counts = np.where(lone, 0, np.maximum(counts, 2 * detail) * (widths > 0)).astype(np.intp)
    for survey, own, start in zip(surveys, every, runs.tolist(), strict=False):
        if len(survey.goal.free):
            free = start + np.flatnonzero(within(survey.goal.free, (own[1:] + own[:-1]) / 2))
            counts[free], lone[free] = 0, False
    if not counts.any():
        return as_played(breaks + LONE_NODE * lone * widths), runs
    # Each break is followed by one node in each of its cells, off the cell's middle so as to lie on no grid.
    place, cells = joined_ranges(0 * counts, counts + 1), counts.repeat(counts + 1)
    shares = np.where(place, (place - GOLDEN) / np.maximum(cells, 1), (LONE_NODE * lone).repeat(counts + 1))
    # Whatever is sharp lies beside a break, so the nodes gather there, as far as that leaves enough in the middle.
    gathered = np.flatnonzero(cells > 2 * LEAST_NODES)
    shares[gathered] = 0.5 - 0.5 * np.cos(np.pi * shares[gathered])
    return as_played(breaks.repeat(counts + 1) + widths.repeat(counts + 1) * shares), offsets_of(counts + 1)[runs]


def _errors(surveys: Sequence[Survey], frames: Array, runs: Array) -> Array:
    asked = np.flatnonzero(np.diff(runs)).tolist()
    surveys, own = [surveys[i] for i in asked], [frames[runs[i] : runs[i + 1]] for i in asked]
    poses, counts = wanted([survey.goal for survey in surveys], own)
    errors = distances(surveys[0].result.kind, play([survey.result for survey in surveys], own), poses) * counts
    bounds = offsets_of([len(at) for at in own])
    worst = np.maximum.reduceat(errors, bounds[:-1]).tolist()
    for survey, highest, start, end in zip(surveys, worst, bounds.tolist(), bounds[1:].tolist(), strict=False):
        if highest > survey.tolerance:
            errors[start:end] = survey.goal.beyond_leeway(frames[start:end], errors[start:end], survey.tolerance)
    return errors


def _survey_batch(surveys: Sequence[Survey]) -> list[Reading]:
    nodes, runs = _nodes(surveys)
    tolerances = np.array([survey.tolerance for survey in surveys])
    peaks = find_peaks(lambda frames, own: _errors(surveys, frames, own), nodes, runs, tolerances)
    spread, readings = np.arange(1, ANCHORS[1] + 1) * GOLDEN % 1, []
    for number, (survey, worst) in enumerate(zip(surveys, peaks.worst.tolist(), strict=True)):
        rows, own = slice(*peaks.runs[number : number + 2]), nodes[runs[number] : runs[number + 1]]
        count = max(len(survey.goal.before.frames), ANCHORS[0]) if len(own) > 1 else 0
        anchors = np.append(peaks.frames[worst], own[(spread[:count] * len(own)).astype(np.intp)])
        misses = peaks.frames[rows][peaks.errors[rows] > survey.tolerance]
        readings.append(Reading(float(peaks.errors[worst]), float(peaks.frames[worst]), misses, anchors))
    return readings
