"""The search for key frames: from each key, the longest segment that holds the tolerance.

A *lane* is a stretch that is searched from its start to its end. All lanes take their next trials together,
so the number of NumPy calls follows the keys in one lane, not the number of bones. A lane that finds much work
is cut into several, and the keys on those *seams* are removed again where they can be.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, clamped, joined_ranges, place_in_chain
from ..curves.curve import FINEST_STEP
from .grid import APART
from .handle_refinement import best_segments
from .problem import Problem
from .segments import Segments, Table

CLOSE_ENOUGH = 1 / 16  # of a segment's length: finding its end more exactly saves a key in thirty at most
LEAST_MOVE = 12  # a trial moves the end by at least this fraction, to get past errors that are level
GROWTH = (0.1, 2.0)  # the most that a guess shrinks or stretches a segment, since error is only roughly cubic
SCOUTING_KEYS = 3  # placed before a lane judges how much work is left
KEYS_PER_LANE = 7  # fewer would mean more seams; more, more rounds of NumPy calls
# A guided fit waits for its parent's, so few lanes share its rounds. It cuts sooner and shorter.
GUIDED_SCOUTING_KEYS, GUIDED_KEYS_PER_LANE = 1, 3
WORTH_HALVING = 128  # times the limit: halving a smooth segment leaves a sixteenth of its error, and refining an eighth
MOST_CUTS = 32  # of one lane at a time, in case its first keys misjudge the rest
# A round of trials costs about the same while it has few samples, so then each lane tries a fan of ends at once.
FAN, FAN_STEP = np.arange(-3, 4)[:, None], 12  # they are this fraction of the segment apart
LITTLE_WORK, TRIAL_WORK = 700, 10  # samples in one run's round, where each trial counts for so many more


class Candidates:
    """The samples on which a key may sit, in three tiers. A tier is used only where the one before cannot hold.

    They are whole frames and the keys of data; then any that Blender will not merge with a neighbour; then all.
    """

    def __init__(self, problem: Problem) -> None:
        grid, index = problem.grid, np.arange(len(problem.grid.frames))
        self._grid, frames, joints = grid, grid.frames, grid.joints
        is_joint = np.zeros(len(frames), dtype=bool)
        is_joint[joints] = True
        spaced = is_joint | (frames / FINEST_STEP == np.rint(frames / FINEST_STEP))
        at = np.flatnonzero(spaced)
        crowded = np.flatnonzero((np.diff(frames[at]) <= APART) & ~np.isin(at[1:], grid.runs))
        spaced[at[crowded]] = spaced[at[crowded + 1]] = False
        whole = spaced & (frames == np.rint(frames)) & ~problem.tangents.dense
        on_data = np.array([request.policy.on_data for request in problem.samples.requests])[run := grid.run_of(joints)]
        whole[joints[problem.thinned[run] & (on_data | (frames[joints] % 1 == 0))]] = whole[grid.kept] = True
        tiers = np.array([whole, spaced | is_joint, index >= 0])
        self.up_to = np.maximum.accumulate(np.where(tiers, index, 0), axis=1)
        self.after = np.full(tiers.shape, len(index))
        self.after[:, :-1] = np.minimum.accumulate(np.where(tiers, index, len(index))[:, ::-1], axis=1)[:, -2::-1]

    def _near(self, lanes: "Lanes", tier: Array, wishes: Array) -> Array:
        """Candidates between what is known to hold and to fail."""
        bad = lanes.bad
        below = self.up_to[tier, np.maximum(np.minimum(wishes, bad - 1), 0)]
        return np.minimum(np.maximum(below, self.after[tier, lanes.good]), np.minimum(bad, lanes.stop))

    def tier_for(self, lanes: "Lanes") -> Array:
        """The first tier whose nearest candidate is not known to fail."""
        is_ruled_out = lanes.bad <= np.minimum(self.after[:2].take(lanes.first, axis=1), lanes.stop)
        return is_ruled_out.sum(axis=0)

    def next_trials(self, lanes: "Lanes") -> tuple[Array, Array]:
        """The lane and the end of each, in order: one near every lane's wish, and a fan around that for some."""
        tier = self.tier_for(lanes)
        middle = self._near(lanes, tier, lanes.wish)
        run = self._grid.run_of(lanes.first)
        if not (fans := np.bincount(run, middle - lanes.first + TRIAL_WORK)[run] <= LITTLE_WORK).any():
            return np.arange(len(middle)), middle
        spacing = np.maximum(self.after[tier, middle] - middle, (middle - lanes.first) // FAN_STEP)
        spacing = np.where(lanes.is_bracketed, np.maximum(spacing, (lanes.bad - lanes.good) // (len(FAN) + 1)), spacing)
        ends = self._near(lanes, tier, middle + FAN * (spacing * fans)).T
        is_new = np.ones(ends.shape, dtype=bool)
        is_new[:, 1:] = ends[:, 1:] != ends[:, :-1]
        return is_new.nonzero()[0], ends[is_new]


@dataclass(eq=False)
class Lanes(Table):
    """The lanes still searching. Positions are indices of samples."""

    first: Array  # the latest key
    start: Array  # its values
    stop: Array  # the lane's end
    good: Array  # the furthest end known to hold
    bad: Array  # the nearest end known to fail; past `stop` if there is none
    wish: Array  # the end to try next
    origin: Array  # where `placed` counts from
    placed: Array  # how many keys have been found
    limit: Array

    @staticmethod
    def new(first: Array, start: Array, stop: Array, bad: Array, length: Array, limit: Array) -> "Lanes":
        first, start, stop, good, bad, origin = (array.copy() for array in (first, start, stop, first, bad, first))
        return Lanes(first, start, stop, good, bad, first + length, origin, np.zeros_like(first), limit)

    @property
    def is_bracketed(self) -> Array:
        return (self.good > self.first) & (self.bad <= self.stop)

    def learn(self, lane: Array, trials: Segments) -> tuple[Array, Array]:
        """Narrow the search by the outcome of these lanes' trials. Gives the lanes that got further, and by which."""
        first, last, count = self.first, trials.last, len(self.first)
        holds = (trials.error <= self.limit[lane]) | (last == trials.first + 1)
        # The one that tells most is the longest that holds, or else the shortest.
        starts = lane.searchsorted(np.arange(count))
        telling = np.maximum.reduceat(np.where(holds, np.arange(len(lane)), starts[lane]), starts)
        gained = holds[telling].nonzero()[0]
        self.good[gained] = last[telling[gained]]
        failed = np.where(~holds & (last > self.good[lane]), last, self.bad[lane])
        self.bad = np.minimum.reduceat(failed, starts)
        good, bad = self.good, self.bad
        wish = first + _likely_length(last[telling] - first, trials.error[telling], self.limit)
        wish = clamped(wish, good + (good - first) // LEAST_MOVE, bad - (bad - first) // LEAST_MOVE)
        # Once the end is bracketed, each trial takes off at least a third.
        third = (bad - good) // 3
        self.wish = np.where(self.is_bracketed, clamped(wish, good + third, bad - third), wish)
        return gained, telling[gained]

    def settled(self, candidates: Candidates) -> Array:
        found, unknown = self.good - self.first, self.bad - self.good
        exhausted = candidates.after[candidates.tier_for(self), self.good] >= self.bad
        near = (unknown <= CLOSE_ENOUGH * found) & (self.bad <= self.stop)
        return (found > 0) & (exhausted | near | (self.good == self.stop))

    def advance(self, rows: Array, found: Segments) -> None:
        self.first[rows], self.start[:, rows], self.bad[rows] = found.last, found.ends[1], self.stop[rows] + 1
        self.wish[rows] = 2 * found.last - found.first
        self.placed[rows] += 1


def _likely_length(length: Array, error: Array, limit: Array) -> Array:
    """The length at which the error should meet the limit, if it grows with the cube of the length."""
    return (length * clamped(np.cbrt(limit / (error + 1e-12)), *GROWTH)).astype(np.intp)


def _pacing(problem: Problem) -> tuple[int, int]:
    return (GUIDED_SCOUTING_KEYS, GUIDED_KEYS_PER_LANE) if problem.samples.judge else (SCOUTING_KEYS, KEYS_PER_LANE)


def _cut(problem: Problem, lanes: Lanes, rows: Array, candidates: Candidates) -> Lanes | None:
    """Shorten these lanes. Gives new ones for the rest of them, if there is work enough for any."""
    first, stop, (scouting, per_lane) = lanes.first[rows], lanes.stop[rows], _pacing(problem)
    pace = (first - lanes.origin[rows]) / scouting
    pieces = clamped((stop - first) / (pace * per_lane), 1, MOST_CUTS).astype(np.intp)
    lanes.origin[rows], lanes.placed[rows] = first, 0
    if pieces.max() == 1:
        return None
    lane = np.arange(len(rows)).repeat(pieces - 1)
    even = first[lane] + (stop - first)[lane] * joined_ranges(0 * pieces + 1, pieces - 1) // pieces[lane]
    seams = candidates.up_to[0, even]
    inside = seams > first[lane]
    seams, distinct = np.unique(seams[inside], return_index=True)
    lane = lane[inside][distinct]
    ends = stop[lane]
    ends[:-1] = np.where(lane[1:] == lane[:-1], seams[1:], ends[:-1])
    np.minimum.at(lanes.stop, rows[lane], seams)
    lanes.bad[rows] = lanes.stop[rows] + 1
    length = pace[lane].astype(np.intp)
    return Lanes.new(seams, problem.wanted[:, seams], ends, ends + 1, length, lanes.limit[rows[lane]])


def _without_seams(problem: Problem, segments: Segments, seams: Array) -> Segments:
    while len(seams):
        after = segments.first.searchsorted(seams)
        # Two seams on one segment take turns.
        turn = place_in_chain(np.diff(after, prepend=-1) != 1) % 2 == 0
        after, seams = after[turn], seams[~turn]
        left, right, limit = segments[after - 1], segments[after], problem.limit_at(segments.first[after])
        fixed = np.zeros(len(after), dtype=bool)
        merged = best_segments(problem, left.first, right.last, left.ends[0], right.ends[1], fixed, limit)
        holds = merged.error <= limit
        segments[after[holds] - 1] = merged[holds]
        segments = segments[np.delete(np.arange(len(segments)), after[holds])]
    return segments


def _halved(problem: Problem, failed: Segments, candidates: Candidates) -> tuple[Segments, Segments]:
    """The halves of those that need a single key in the middle, which no search can better; and the others."""
    middles, limit = candidates.up_to[0, (failed.first + failed.last + 1) // 2], problem.limit_at(failed.first)
    is_near = (failed.error < WORTH_HALVING * limit) & ~problem.loose[middles]
    if not len(rows := np.flatnonzero(is_near & (failed.first < middles) & (middles < failed.last))):
        return failed[rows], failed
    near, middles, limit = failed[rows], middles[rows], np.tile(limit[rows], 2)
    values, fixed = problem.wanted.take(middles, axis=1), np.zeros(len(limit), dtype=bool)
    ends = np.hstack([near.ends[0], values]), np.hstack([values, near.ends[1]])
    halves = best_segments(problem, np.append(near.first, middles), np.append(middles, near.last), *ends, fixed, limit)
    hold = (halves.error <= limit).reshape(2, -1).all(axis=0)
    return halves[np.tile(hold, 2)], failed[np.delete(np.arange(len(failed)), rows[hold])]


def split_to_fit(problem: Problem, failed: Segments) -> Segments:
    """Shorter segments, in order, in place of those whose error is over their limit."""
    candidates = Candidates(problem)
    halves, failed = _halved(problem, failed, candidates)
    limit = problem.limit_at(failed.first)
    length = _likely_length(failed.last - failed.first, failed.error, limit)
    lanes = Lanes.new(failed.first, failed.ends[0], failed.last, failed.last, length, limit)
    best, done, seams = failed[np.arange(len(failed))], [halves], [failed.first[:0]]
    while len(lanes.first):
        lane, last = candidates.next_trials(lanes)
        start, end = lanes.start.take(lane, axis=1), problem.wanted.take(last, axis=1)
        free_end = problem.loose[last] & (last < lanes.stop[lane])
        trials = best_segments(problem, lanes.first[lane], last, start, end, free_end, lanes.limit[lane])
        gained, by = lanes.learn(lane, trials)
        best[gained] = trials[by]
        rows = np.flatnonzero(lanes.settled(candidates))
        if not len(rows):
            continue
        done.append(best[rows])
        lanes.advance(rows, done[-1])
        scouted = rows[lanes.placed[rows] == _pacing(problem)[0]]
        if len(scouted) and (added := _cut(problem, lanes, scouted, candidates)):
            # A new lane has no best segment yet, so any will do to fill its place.
            lanes, best = Lanes.joined([lanes, added]), Segments.joined([best, best[0 * added.first]])
            seams.append(added.first)
        going = lanes.first < lanes.stop
        if not going.all():
            lanes, best = lanes[going], best[going]
    return _without_seams(problem, Segments.joined(done).in_order(), np.sort(np.concatenate(seams)))
