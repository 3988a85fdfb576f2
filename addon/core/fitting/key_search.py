"""The search for key frames: from each key, the longest segment that holds the tolerance.

Every span between two kept keys is a lane. All lanes take their next trial together,
so the number of NumPy calls follows the keys in one lane, not the number of bones.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined_ranges
from ..curves.curve import MERGE_DISTANCE
from .segments import END, START, Problem, Segments, fit_segments

CLOSE_ENOUGH = 1 / 16  # the search for a segment's end stops within this share of its length
SCOUTING_KEYS, KEYS_PER_LANE, MOST_SHARES = 3, 7, 32  # a lane that finds much work shares it out


class Candidates:
    """The samples on which a key may sit."""

    def __init__(self, allowed: Array) -> None:
        index = np.arange(len(allowed))
        self.up_to = np.maximum.accumulate(np.where(allowed, index, 0))
        self.after = np.append(np.minimum.accumulate(np.where(allowed, index, len(index))[::-1])[-2::-1], len(index))

    def between(self, low: Array, high: Array, wish: Array) -> Array:
        """A candidate near `wish` and strictly between the bounds; one at or past `high` if there is none."""
        return np.maximum(self.up_to[np.minimum(wish, high - 1)], self.after[low])


def _candidates(problem: Problem) -> tuple[Candidates, Candidates]:
    """Whole frames and the source's own keys; and, for where those are not enough, every sample."""
    samples, dense = problem.samples, problem.tangents.dense
    frames, joints = samples.frames, samples.joints
    crowded = np.abs(np.diff(frames)) <= 1.1 * MERGE_DISTANCE
    fine = ~(np.append(crowded, False) | np.append(False, crowded))
    coarse = fine & (frames == np.rint(frames)) & ~dense
    thinned = np.array([motion.thins for motion in samples.motions])[samples.motion_of(joints)]
    coarse[joints[thinned]] = coarse[samples.keys] = fine[joints] = True
    return Candidates(coarse), Candidates(fine)


@dataclass(eq=False)
class Lanes:
    """The lanes still searching. The lane is the last axis of every field."""

    marks: Array  # rows of sample indices, named below
    start: Array  # the values of each lane's latest key
    limit: Array

    def __getitem__(self, index: Array) -> "Lanes":
        return Lanes(self.marks[:, index], self.start[:, index], self.limit[index])


FIRST, STOP, GOOD, BAD, WISH, ORIGIN, PLACED = range(7)


def _new_lanes(first: Array, stop: Array, bad: Array, reach: Array, start: Array, limit: Array) -> Lanes:
    return Lanes(np.array([first, stop, first, bad, first + reach, first, 0 * first]), start, limit)


def _reach(length: Array, error: Array, limit: Array) -> Array:
    """The length at which the error should meet the limit, if it grows with the cube of the length."""
    return (length * np.cbrt(limit / (error + 1e-12)).clip(0.1, 2.0)).astype(np.intp)


def _shared_out(problem: Problem, lanes: Lanes, rows: Array, coarse: Candidates) -> tuple[Lanes, Array]:
    """Cut the rest of these lanes into new ones. Gives the lanes, and the samples that were cut at."""
    first, stop, origin = lanes.marks[[FIRST, STOP, ORIGIN]][:, rows]
    pace = (first - origin) / SCOUTING_KEYS
    shares = np.clip((stop - first) / (pace * KEYS_PER_LANE), 1, MOST_SHARES).astype(np.intp)
    lane = np.arange(len(rows)).repeat(shares - 1)
    cuts = coarse.up_to[first[lane] + (stop - first)[lane] * joined_ranges(0 * shares + 1, shares - 1) // shares[lane]]
    cuts, kept = np.unique(cuts, return_index=True)
    lane = lane[kept]
    cuts, lane = cuts[cuts > first[lane]], lane[cuts > first[lane]]
    lanes.marks[ORIGIN, rows], lanes.marks[PLACED, rows] = first, 0
    if not len(cuts):
        return lanes, cuts
    ends = np.where(np.append(lane[1:] == lane[:-1], False), np.append(cuts[1:], 0), stop[lane])
    np.minimum.at(lanes.marks[STOP], rows[lane], cuts)
    lanes.marks[BAD, rows] = lanes.marks[STOP, rows] + 1
    added = _new_lanes(cuts, ends, ends + 1, pace[lane].astype(np.intp), problem.flat[:, cuts], lanes.limit[rows[lane]])
    return Lanes(
        np.hstack([lanes.marks, added.marks]),
        np.hstack([lanes.start, added.start]),
        np.append(lanes.limit, added.limit),
    ), cuts


def _without_seams(problem: Problem, segments: Segments, seams: Array) -> Segments:
    """Remove the keys that only mark where a lane was cut, wherever the tolerance allows."""
    while len(seams):
        after = segments.first.searchsorted(seams)
        # Two seams on one segment take turns.
        neighbours = np.diff(after) == 1
        turn = (after % 2 == after[0] % 2) | ~(np.append(neighbours, False) | np.append(False, neighbours))
        after, seams = after[turn], seams[~turn]
        first, limit = (segments.first[after - 1], problem.limits[problem.samples.motion_of(segments.first[after])])
        start, end = segments.shape[START][:, after - 1], segments.shape[END][:, after]
        merged = fit_segments(problem, first, segments.last[after], start, end, np.zeros(len(after), dtype=bool), limit)
        holds = merged.error <= limit
        segments[after[holds] - 1] = merged[holds]
        segments = segments[np.delete(np.arange(len(segments)), after[holds])]
    return segments


def split_to_fit(problem: Problem, failed: Segments) -> Segments:
    """Shorter segments, in order, in place of those whose error is over their motion's limit."""
    coarse, fine = _candidates(problem)
    limit = problem.limits[problem.samples.motion_of(failed.first)]
    reach = _reach(failed.last - failed.first, failed.error, limit)
    lanes = _new_lanes(failed.first, failed.last, failed.last, reach, failed.shape[START].copy(), limit)
    best, done, seams = failed[np.arange(len(failed))], [], [failed.first[:0]]
    while len(lanes.limit):
        first, stop, good, bad, wish, _, placed = lanes.marks
        last = coarse.between(good, bad, wish)
        cornered = bad <= np.minimum(coarse.after[first], stop)
        if cornered.any():
            last = np.where(cornered, np.minimum(fine.between(good, bad, wish), bad), last)
        end, free_end = problem.flat.take(last, axis=1), problem.loose[last] & (last < stop)
        trial = fit_segments(problem, first, last, lanes.start, end, free_end, lanes.limit)
        holds = (trial.error <= lanes.limit) | (last <= fine.after[first])
        best[holds] = trial[holds]
        good[:], bad[:] = np.where(holds, last, good), np.where(holds, bad, last)
        span = bad - good
        wish[:] = (first + _reach(last - first, trial.error, lanes.limit)).clip(
            good + (good - first) // 12, bad - (bad - first) // 12
        )
        both = (good > first) & (bad <= stop)
        wish[both] = wish[both].clip((good + span // 3)[both], (bad - span // 3)[both])
        nearest = np.where(bad <= np.minimum(coarse.after[first], stop), fine.after[good], coarse.after[good])
        settled = (good > first) & ((nearest >= bad) | ((span <= CLOSE_ENOUGH * (good - first)) & (bad <= stop)))
        if not settled.any():
            continue
        rows = np.flatnonzero(settled)
        found = best[rows]
        done.append(found)
        lanes.start[:, rows] = found.shape[END]
        first[rows], bad[rows], wish[rows] = found.last, stop[rows] + 1, 2 * found.last - found.first
        placed[rows] += 1
        scouted = np.flatnonzero(settled & (placed == SCOUTING_KEYS))
        if len(scouted):
            count = len(lanes.limit)
            lanes, cuts = _shared_out(problem, lanes, scouted, coarse)
            best = best[np.minimum(np.arange(len(lanes.limit)), count - 1)]
            seams.append(cuts)
        going = lanes.marks[FIRST] < lanes.marks[STOP]
        if not going.all():
            lanes, best = lanes[going], best[going]
    segments = Segments.joined(done)
    return _without_seams(problem, segments[segments.first.argsort()], np.sort(np.concatenate(seams)))
