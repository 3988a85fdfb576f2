"""A whole take with fewer keys, within a distance and an angle in the world.

Tracks with a tolerance of their own come first. Guided rotations follow, a depth at a time. Forward kinematics then
measures the result, and whatever misses is fitted again more tightly.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Span
from ..curves.curve import FINEST_STEP, as_played
from ..curves.track import Track
from ..fitting.request import Metric
from ..measuring.survey import Survey
from ..measuring.world import Bounds, Misses, Strayed, in_any, span_of, strayed, world_frames
from ..take import MOVE, SIZE, TURN, Locals, Part, Take
from .budget import Budget
from .holding import ACCEPTED, TRIES, Measured
from .levers import Levers
from .planner import Planner, together
from .thinner import Thinner

READINGS_IN_A_WAVE = 400_000  # of one node on one frame, which bounds memory
NEAR = 2.0  # frames either side of a miss over which a guided rotation is held more tightly
TIGHTER_EACH_TRY, MOST_EXCESS = 0.85, 8.0
TRIES_ALONE, MOST_TRIES = 2, 9  # after so many, a track's ancestors give way too; and it is left as it was
GRADES = 4  # to a doubling: misses of about one size are answered together
Blame = dict[Part, Array]  # for each track, a row of the frames on which it missed, and one of by how many times


@dataclass(eq=False)
class _Effort:
    """How tightly one track is fitted by now."""

    shares: Array  # of its room: one for all frames, or for a guided rotation one on each
    doubts: tuple[Array, ...] = ()
    tries: int = 0
    track: Track | None = None  # None until it is fitted as tightly as that
    result: Measured | None = None


def _near(grid: Array, frames: Array, reach: float) -> Array:
    marks = np.bincount(grid.searchsorted(frames - reach), minlength=len(grid) + 1)
    marks -= np.bincount(grid.searchsorted(frames + reach), minlength=len(marks))
    return marks.cumsum()[:-1] > 0


class Reducing:
    def __init__(self, take: Take, thinnings: Mapping[Part, Thinner], seen: Span, frames: Array | None = None) -> None:
        """`frames` are those on which to guide the fits, where the caller knows that so few will do."""
        self.thinnings = dict(thinnings)
        self.take = take.replaced({p: own.reference.track for p, own in thinnings.items() if len(own.goal.asked)})
        self.free = list({own.goal.free.tobytes(): own.goal.free for own in thinnings.values()}.values())
        self._is_guessed = frames is None
        self.frames = world_frames(take.moving, span_of(take.moving, seen), self.free) if frames is None else frames
        self.levers = Levers(self.take, self.frames)
        self._efforts: dict[Part, _Effort] = {}

    def begin(self, bounds: Bounds, parts: Iterable[Part]) -> None:
        """Only these parts are fitted. The others lose no more than the keys that change nothing."""
        moving = {part: self.thinnings[part] for part in parts if self.thinnings[part].moving.moving}
        self.bounds, self._budget = bounds, Budget(self.take, moving, bounds, self.levers)
        if self._is_guessed:
            self._look_closer(self._budget.rough_frames(), 1.0)
        self._efforts = {p: _Effort(np.ones(len(self.frames) if self._budget.is_guided(p) else 1)) for p in moving}

    @property
    def tracks(self) -> dict[Part, Track]:
        fitted = {part: effort.track for part, effort in self._efforts.items() if effort.track}
        return {part: fitted.get(part) or own.exact for part, own in self.thinnings.items()}

    @property
    def results(self) -> dict[Part, Measured]:
        """Of the tracks that were fitted."""
        return {part: effort.result for part, effort in self._efforts.items() if effort.result}

    def _look_closer(self, frames: Array, reach: float) -> None:
        old, widths = self.frames, np.diff(self.frames)
        middles = as_played(old[:-1] + widths / 2)[_near(old, frames, reach)[:-1] & (widths > 2 * FINEST_STEP)]
        self.frames = np.union1d(old, middles[~in_any(self.free, middles)])
        for effort in (effort for part, effort in self._efforts.items() if self._budget.is_guided(part)):
            effort.shares = np.interp(self.frames, old, effort.shares)

    def _fitted(self, part: Part, metric: Metric) -> Planner[None]:
        effort = self._efforts[part]
        effort.track, effort.result = (yield from self.thinnings[part].thinned(metric)), None

    def _own_metric(self, part: Part) -> Metric:
        effort = self._efforts[part]
        tolerance, density = self._budget.tolerances[part] * effort.shares[0], TRIES[min(effort.tries, 3)][1]
        return Metric(self.take[part].kind, tolerance, density=density, doubts=effort.doubts)

    def _placed(self, take: Take, nodes: list[int], worlds: dict[int, Array]) -> dict[int, Array]:
        if not nodes:
            return {}
        world = take.skeleton.placed(np.array(nodes), Locals(take, nodes)(self.frames), worlds)
        return {node: world[:, :, row] for row, node in enumerate(nodes)}

    def _waves(self, waiting: set[int]) -> Planner[None]:
        skeleton, count = self.take.skeleton, max(READINGS_IN_A_WAVE // len(self.frames), 1)
        above = {ancestor for node in waiting for ancestor in skeleton.line_of(node)[1:]}
        armatures = {own.inheritance.armature for own in skeleton.nodes if own.inheritance}
        old: dict[int, Array] = {}
        new: dict[int, Array] = {}
        for level in skeleton.levels:
            needed = [node for node in level.tolist() if node in waiting or node in above]
            for nodes in (needed[start : start + count] for start in range(0, len(needed), count)):
                before, parents = self._placed(self.take, nodes, old), [node for node in nodes if node in above]
                now = self._placed(self.take.replaced(self.tracks), [node for node in nodes if node in waiting], new)
                metrics = {
                    n: self._budget.guided_metric(n, self.frames, before[n], now[n], self._efforts[n, TURN].shares)
                    for n in now
                }
                yield from together([self._fitted((node, TURN), metric) for node, metric in metrics.items()])
                new |= self._placed(self.take.replaced(self.tracks), parents, new)
                old |= {node: before[node] for node in parents}
            kept = armatures.union(needed)
            old, new = ({node: world for node, world in own.items() if node in kept} for own in (old, new))

    def draft(self) -> Planner[None]:
        """Fit what is not fitted yet."""
        unfitted = [part for part, effort in self._efforts.items() if not effort.track]
        yield from together([self._fitted(p, self._own_metric(p)) for p in unfitted if not self._budget.is_guided(p)])
        # What made up for a parent's old keys does not for its new ones.
        beneath = {node for own in {part[0] for part in unfitted} for node in self.take.skeleton.family_of(own)}
        waiting = {node for node in beneath & self._budget.guided if (node, TURN) in self._efforts}
        for node in waiting:
            self._efforts[node, TURN].track = None
        yield from self._waves(waiting)

    def _surveyed(self) -> Planner[Blame]:
        """Gives the tracks that pass their own limit."""
        fresh = {part: effort.track for part, effort in self._efforts.items() if effort.track and not effort.result}
        limits, blame = self._budget.limits, {}
        readings = yield [Survey(self.thinnings[p].goal, track, ACCEPTED * limits[p]) for p, track in fresh.items()]
        for (part, track), reading in zip(fresh.items(), readings, strict=True):
            own = self.thinnings[part]
            self._efforts[part].result = Measured(track, own.goal, own.reference.notes, reading, limits[part])
            if len(reading.misses):
                blame[part] = np.array([reading.misses, np.full(len(reading.misses), reading.error / limits[part])])
        return blame

    def changed(self, nodes: Iterable[int]) -> list[Part]:
        """The parts of these nodes that no longer play exactly as they did."""
        parts = [part for node in nodes for which in (TURN, MOVE, SIZE) if (part := (node, which)) in self._efforts]
        return [part for part in parts if self._efforts[part].track is not self.thinnings[part].exact]

    def blamed(self, misses: Misses, blame: Blame) -> Blame:
        """The nearest guided rotation answers first. If that does not help, every track above the node does."""
        for node in np.unique(misses.nodes).tolist():
            own, line = misses.nodes == node, self.changed(self.take.skeleton.line_of(node))
            nearest = next(filter(self._budget.is_guided, line), None)
            for part in [nearest] if nearest and self._efforts[nearest].tries < TRIES_ALONE else line:
                blame[part] = np.hstack([blame.get(part, np.zeros((2, 0))), [misses.frames[own], misses.excess[own]]])
        return blame

    def tighten(self, blame: Blame, everywhere: float = 1.0) -> None:
        """Guided rotations give way near the frames, and by a further share everywhere."""
        self._look_closer(np.concatenate([np.zeros(0), *(frames for frames, _ in blame.values())]), 0.5)
        for part, (frames, excess) in blame.items():
            effort = self._efforts[part]
            grades = np.ceil(GRADES * np.log2(excess.clip(1, MOST_EXCESS))) / GRADES
            share = TIGHTER_EACH_TRY**effort.tries / 2**grades
            if self._budget.is_guided(part):
                shares, own = np.full(len(self.frames), everywhere), self.thinnings[part].folded(frames)
                for level in np.unique(share)[::-1]:
                    shares[_near(self.frames, own[share == level], NEAR)] = min(level, everywhere)
                effort.shares = effort.shares * shares
            else:
                effort.shares = effort.shares * share.min(initial=everywhere)
                effort.doubts = (np.unique(np.concatenate([*effort.doubts, frames])),)
            effort.track, effort.result, effort.tries = None, None, effort.tries + 1
            if effort.tries > MOST_TRIES:
                self._give_up(part)

    def _give_up(self, part: Part) -> None:
        self._efforts.pop(part, None)
        for node in self._budget.guided.intersection(self.take.skeleton.family_of(part[0])):
            if effort := self._efforts.get((node, TURN)):
                effort.track = None

    def leave(self, part: Part) -> None:
        """Keep every key of this track."""
        self._give_up(part)
        self.thinnings.pop(part, None)

    def measured(self, tracks: Mapping[Part, Track], frames: Array | None = None) -> Strayed:
        frames = self.frames if frames is None else frames
        new, bounds = self.take.replaced(tracks), self.bounds.times(ACCEPTED)
        return strayed(self.take.skeleton, self.take.worlds_at, new.worlds_at, frames, bounds, self.free)

    def settled(self) -> Planner[Strayed]:
        """Draft, and again more tightly, until forward kinematics holds the bounds."""
        while True:
            yield from self.draft()
            blame, found = (yield from self._surveyed()), self.measured(self.tracks)
            if not (blame := self.blamed(found.misses, blame)):
                return found
            self.tighten(blame)
