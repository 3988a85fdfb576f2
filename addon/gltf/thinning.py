"""One channel of a reel's clips, each as the sampler that takes the fewest bytes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..core.arrays import Array
from ..core.channels import Channels
from ..core.curves.curve import BEZIER, CONSTANT, plain_curve
from ..core.curves.curve import LINEAR as STRAIGHT_KEY
from ..core.curves.track import Track
from ..core.fitting.request import HERMITE, STRAIGHT, FitRequest, KeyPolicy, Metric, Source
from ..core.measuring.goal import Goal
from ..core.planning.planner import Planner
from ..core.planning.short_way import Reference
from ..core.planning.thinner import Thinner
from ..core.rotation.vector import length
from .nodes import w_last
from .reel import Reel, samplers_from
from .samplers import CUBIC, FULL_SCALE, LINEAR, STEP, TIMES_JSON, Sampler, stored

Rows = list[Sampler | None]
ROUNDING = 1.4 / FULL_SCALE  # the angle by which 16 bits turn a rotation, but for one time in ten
MOST_ROUNDED = 0.15  # of the tolerance
STILL_ALONE, STILL_GUIDED = 0.6, 0.1  # of the tolerance: a channel that stays this near to one pose becomes that
SHARERS, SHARED_KEYS = 6, 1.25  # among more channels, a linear one shares its times for so many times its own keys
SHARP = 8  # times the tolerance: no cubic rounds off a corner that bends by more
SHAPES = {LINEAR: STRAIGHT, CUBIC: HERMITE}


def _without_rounding(metric: Metric) -> Metric:
    share = 1 - ROUNDING / metric.tolerance / 2
    if metric.leeway:
        return replace(metric, leeway=replace(metric.leeway, room=metric.leeway.room * share))
    return replace(metric, tolerance=metric.tolerance * share)


def _stepped(source: Sampler, slight: float, is_short: bool) -> Sampler:
    """Without the keys that hold what the one before did."""
    steps = np.rint(source.numbers / (slight / 2))
    stays = np.append(True, (steps[1:] != steps[:-1]).any(axis=1))
    numbers = source.numbers[stays]
    is_unit = is_short and np.abs(np.square(numbers).sum(axis=1) - 1).max() < 1e-4
    return Sampler(source.times[stays], stored(numbers, bool(is_unit)), STEP)


class SamplerThinning(Thinner):
    def __init__(self, reel: Reel, kind: Channels, rest: Array, sources: Rows, samples_only: bool) -> None:
        self._reel, self._kind, self._rest, self._sources, self.samples_only = reel, kind, rest, sources, samples_only
        self.track = self.moving = track = reel.track(kind, rest, sources)
        self.reference = Reference(track, Goal(track, (0, 0)))
        self._middles, self._spreads = np.tile(track.static, (len(sources), 1)), np.zeros(len(sources))
        if track.keyed:
            starts = reel.runs_of(track.frames)[:-1]
            points = np.array([(curve.values, curve.left[:, 1], curve.right[:, 1]) for curve in track.keyed])
            high, low = np.maximum.reduceat(points.max(1), starts, 1), np.minimum.reduceat(points.min(1), starts, 1)
            self._middles, self._spreads = (high + low).T / 2, length((high - low).T) * (1 + (kind.width == 4))
        self._made = {track: self._with_constants(0.0)}

    @cached_property
    def spread(self) -> float:
        return float(self._spreads.max())

    @property
    def can_mend(self) -> bool:
        return len(self._sources) == 1 and bool(self.samples.all())

    @property
    def exact(self) -> Track:
        return self.track

    def snap(self, slight: float) -> None:
        """Let the exact track's constants take the rest pose, if that is this near."""
        self._made[self.track] = self._with_constants(slight)

    def samplers_of(self, track: Track) -> Rows:
        """Of the exact track, or of the one that was last thinned."""
        return self._made[track]

    def _with_constants(self, slight: float) -> Rows:
        """The sources, but one key for each that stays that near to a pose. Rows share poses, to store them once."""
        rows, left = list(self._sources), np.flatnonzero(self._spreads <= slight)
        poses, pose = self._kind.poses(self._middles[left]), self._rest
        while len(left):
            is_near = self._kind.apart(poses, pose) + self._spreads[left] / 2 <= slight
            values = stored(w_last(pose)[None], False)
            for row in left[is_near].tolist():
                rows[row] = rows[row] and Sampler(self._reel.clips[row].start, values)
            left, poses = left[~is_near], poses[~is_near]
            pose = poses[0] if len(left) else pose
        return rows

    def _cost(self, row: int, sampler: Sampler) -> float:
        """The bytes that it is likely to add."""
        if sampler.interpolation != LINEAR or len(self._reel.clips[row].samplers) <= SHARERS:
            return sampler.size
        shared = sampler.size - sampler.times.nbytes - TIMES_JSON + (SHARED_KEYS - 1) * sampler.values.nbytes
        return min(sampler.size, shared)

    def _least_cubics(self, tolerance: float, is_short: bool) -> Array:
        """The fewest bytes that a cubic could take in each row. It needs a key on every sharp corner."""
        keys, track = np.full(len(self._sources), 2), self.track
        if not self.samples_only:
            is_line = track.keyed[0].interpolation == STRAIGHT_KEY
            corners = track.frames[1:-1][(self.bends > SHARP * tolerance) & is_line[:-2] & is_line[1:-1]]
            keys += np.diff(self._reel.runs_of(corners))
        one = Sampler(np.zeros(1, np.float32), stored(np.zeros((3, self._kind.width)), is_short), CUBIC)
        return one.size + (keys - 1) * (one.times.nbytes + one.values.nbytes)

    def _fitted(
        self, rows: Sequence[int], interpolation: str, metric: Metric, is_short: bool
    ) -> Planner[list[Sampler]]:
        track, reel = self.track, self._reel
        ends = np.array([reel.ends_of(row, own) for row in rows if (own := self._sources[row])])
        joints = track.frames[(track.frames >= ends[0, 0]) & (track.frames <= ends[-1, 1])]
        kept = plain_curve(ends.ravel(), 0 * ends.ravel(), np.tile([BEZIER, CONSTANT], len(rows)))
        is_cornered = BEZIER not in track.keyed[0].interpolation.tobytes()
        source, policy = (
            Source(track, track.kind, joints, self._rest, is_cornered),
            KeyPolicy(thin=True, on_data=not reel.clips[0].is_filmed),
        )
        shaped = replace(policy, shape=SHAPES[interpolation])
        [spline] = yield [FitRequest(source, kept, self.judging(metric, joints), shaped)]
        return samplers_from(reel, spline, ends, interpolation, is_short)

    def thinned(self, metric: Metric) -> Planner[Track]:
        slight = (STILL_GUIDED if metric.leeway else STILL_ALONE) * metric.tolerance
        mends = bool(metric.leeway and metric.leeway.mend.any())
        is_short = self._kind.width == 4 and MOST_ROUNDED * metric.tolerance >= ROUNDING
        metric, best = _without_rounding(metric) if is_short else metric, self._with_constants(slight)
        moving = {row: own for row, own in enumerate(best) if own and self._spreads[row] > slight}
        for row in [row for row, own in moving.items() if own.interpolation == STEP]:
            best[row] = _stepped(moving.pop(row), slight / 2, is_short)
        for interpolation in SHAPES if moving else ():
            least = self._least_cubics(metric.tolerance, is_short) if interpolation == CUBIC else None
            rows = [row for row, own in moving.items() if least is None or self._cost(row, own) > least[row]]
            fitted = (yield from self._fitted(rows, interpolation, metric, is_short)) if rows else []
            for row, new in zip(rows, fitted, strict=True):
                if self._cost(row, new) < self._cost(row, moving[row]) or (mends and interpolation == LINEAR):
                    best[row] = moving[row] = new
        track = self._reel.track(self._kind, self._rest, best)
        self._made = {self.track: self._made[self.track], track: best}
        return track
