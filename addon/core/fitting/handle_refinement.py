"""The best single segments: least squares, then Gauss-Newton steps on the handles, judged by true distance.

Reaches are what a segment has left to give when both its slopes are fixed by smoothness. Judging by
true angle also lets quaternion and axis handles use the radius, which Blender normalises away.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, clamped, offsets_of
from ..channels.kind import channel_dot
from .least_squares import least_squares
from .problem import Problem
from .request import HERMITE, STRAIGHT
from .segments import Segments, Table, offsets_from
from .straight import straight_segments

NODES = 0.5 - 0.5 * np.cos(np.linspace(0.14, 0.86, 11) * np.pi)  # the samples looked at, denser towards the ends
# Before each step, the times its limit past which a segment all but never comes within it in the steps that are left.
WITHIN_REACH = (np.inf, np.inf, 8, 3, 2, 1.5, 1.3, 1.15, 0)
WITHIN_REFINING = 40.0  # an error more times too large than this needs a key, not better handles
LEAST_LIMIT = 1e-3  # but below 0.06°, refining gains more than that factor
SHORTEST, LONGEST = 0.06, 0.9  # reaches beyond these make time stand still, where Blender's solver loses digits
STRIDE = 0.12  # the most that a reach moves in one step, for the linear model to hold
PARABOLA = 2e-4  # how far the sum of two unequal reaches stays from 2/3, where Blender's solver loses digits too
ALIKE = 1e-6  # reaches this near to each other are thirds, which are safe
SETTLED = 0.85  # of the aim: room for the samples between the nodes
STALLED = 0.9  # a step that leaves more of the error than this, while far from the aim, ends the effort
LEAST_EMPHASIS = 0.1  # keeps a node that is right for now from being forgotten


def _cubic_at(u: Array, first: Array, second: Array, third: Array) -> tuple[Array, Array]:
    """The value and slope of the one with these coefficients, and no constant."""
    cubed = third * u
    squared = cubed + second
    linear = squared * u + first
    return linear * u, (squared + cubed) * u + linear


@dataclass(eq=False)
class _Trials(Table):
    """The segments still being refined."""

    number: Array
    aim: Array
    limit: Array
    x: Array  # (nodes, n): fractions of time
    emphasis: Array  # per node; Lawson's reweighting turns least squares towards the least worst error
    u: Array  # (channels, nodes, n): the Bézier parameter
    wanted: Array  # less the start value
    rows: Array  # (rows, channels, nodes, n): the metric
    change: Array  # (channels, 1, n)
    free: Array  # (2, channels, 1, n): which slopes may move
    handles: Array  # (4, channels, 1, n): the two slopes, then the two reaches

    def played(self, newton_steps: int) -> tuple[Array, Array]:
        """The values on the nodes, less the start value, and their slopes. Brings `u` up to date."""
        slope_out, slope_in, reach_out, reach_in = self.handles
        t1, t3 = 3 * reach_out, 3 * (reach_out + reach_in) - 2
        t2, u = 1 - t1 - t3, self.u
        for _ in range(newton_steps):
            time, pace = _cubic_at(u, t1, t2, t3)
            u = clamped(u - (time - self.x) / pace, 0, 1)
        y1 = 3 * reach_out * slope_out
        y3 = y1 + 3 * reach_in * slope_in - 2 * self.change
        values, rise = _cubic_at(u, y1, self.change - y1 - y3, y3)
        self.u = u
        return values, rise / _cubic_at(u, t1, t2, t3)[1]

    def effects(self, slope: Array, with_slopes: bool, slopes_first: bool) -> Array:
        """How the value on each node follows each unknown."""
        slope_out, slope_in, reach_out, reach_in = self.handles
        bulge = 3 * self.u * (1 - self.u)
        pull_in = bulge * self.u
        pull_out = bulge - pull_in
        of_reaches = np.array([pull_out * (slope_out - slope), pull_in * (slope - slope_in)])
        if not with_slopes:
            return of_reaches
        if slopes_first:  # two free slopes are a linear problem, best solved before the reaches move
            of_reaches *= ~(self.free[0] & self.free[1])
        return np.concatenate([np.array([pull_out * reach_out, pull_in * -reach_in]) * self.free, of_reaches])

    def move(self, effects: Array, miss: Array, error: Array) -> None:
        """One damped step. Damping in proportion to the error keeps it where the linear model holds."""
        count, root = len(error), np.sqrt(self.emphasis)
        design = ((self.rows * root)[:, None] * effects).transpose(4, 0, 3, 1, 2)
        design = np.ascontiguousarray(design).reshape(count, -1, effects.shape[0] * effects.shape[1])
        misses = np.ascontiguousarray((miss * root).transpose(2, 0, 1)).reshape(count, -1, 1)
        across = design.transpose(0, 2, 1)
        normal = across @ design + np.eye(design.shape[2]) * (error**2 + 1e-14)[:, None, None]
        move = -np.linalg.solve(normal, across @ misses).reshape(count, len(effects), -1, 1).transpose(1, 2, 3, 0)
        self.handles[-len(effects) :] += move / np.maximum(np.abs(move[-2:]).max(axis=(0, 1)) / STRIDE, 1)
        self.handles[2:] = clamped(self.handles[2:], SHORTEST, LONGEST)
        reaches = self.handles[2:]
        excess = reaches[0] + reaches[1] - 2 / 3
        risky = (np.abs(excess) < PARABOLA) & (np.abs(reaches[0] - reaches[1]) > ALIKE)
        if risky.any():
            reaches[1] += risky * (np.where(excess < -ALIKE, -PARABOLA, PARABOLA) - excess)


def _trials(problem: Problem, segments: Segments, free: Array, aim: Array) -> _Trials:
    frames, first, last = problem.grid.frames, segments.first, segments.last
    nodes = first + clamped(np.rint((last - first) * NODES[:, None]).astype(np.intp), 1, last - first - 1)
    x, reference = (frames[nodes] - frames[first]) / (frames[last] - frames[first]), problem.values.take(nodes, axis=1)
    start, end = segments.ends[:, :, None]
    return _Trials(
        number=np.arange(len(first)),
        aim=aim,
        limit=problem.limit_at(first),
        x=x,
        emphasis=np.ones(x.shape),
        u=np.broadcast_to(x, reference.shape),
        wanted=reference - start,
        rows=np.ascontiguousarray(problem.kind.gap_rows(reference).transpose(2, 3, 0, 1)),
        change=end - start,
        free=free[:, :, None],
        handles=np.concatenate([segments.slopes, segments.reaches])[:, :, None],
    )


def _refined(problem: Problem, segments: Segments, free: Array, aim: Array) -> tuple[Array, Array]:
    """Better slopes and reaches (4, channels, n), and their error on the nodes. All have a free slope, or none."""
    trials = _trials(problem, segments, free, aim)
    best, least = trials.handles.copy(), np.full(len(segments), np.inf)
    for step, within in enumerate(WITHIN_REACH):
        values, slope = trials.played(newton_steps=2 if step else 0)
        miss = channel_dot(trials.rows.swapaxes(0, 1), values - trials.wanted)
        misses = np.sqrt(channel_dot(miss, miss))
        error, so_far = misses.max(axis=0), least[trials.number]
        better = (error < so_far).nonzero()[0]
        numbers = trials.number[better]
        best[..., numbers], least[numbers] = trials.handles.take(better, -1), error[better]
        going = (error > SETTLED * trials.aim) & (np.minimum(error, so_far) < within * trials.limit)
        if step > 2:
            going &= (error <= STALLED * so_far) | (so_far <= 2 * trials.aim)
        if not going.any():
            break
        if not going.all():
            trials = trials[going]
            slope, miss, misses, error = (array.compress(going, -1) for array in (slope, miss, misses, error))
        if step > 1:
            trials.emphasis = trials.emphasis * (misses / error + LEAST_EMPHASIS)
            trials.emphasis /= trials.emphasis.max(axis=0)
        trials.move(trials.effects(slope, bool(free.any()), slopes_first=step < 2), miss, error)
    return best[:, :, 0], least


def best_segments(
    problem: Problem, first: Array, last: Array, start: Array, end: Array, free_end: Array, aim: Array
) -> Segments:
    """The best segments found from the values `start` to `end`. Effort stops once the error is down to `aim`."""
    if problem.shape == STRAIGHT:
        return straight_segments(problem, first, last, start, end, free_end)
    tangents = problem.tangents
    corners = ~tangents.smooth[np.array([first, last])]
    segments = least_squares(problem, first, last, start, end, np.vstack([corners, free_end]))
    # The refinement looks at a few samples only, so it cannot follow noise; and it needs three inside.
    noisy = tangents.dense[first] & corners[0] & corners[1]
    hopeful = (segments.error > aim) & (last - first > 3) & ~noisy
    if problem.shape == HERMITE or not hopeful.any():
        return segments
    hopeful &= segments.error < WITHIN_REFINING * np.maximum(problem.limit_at(first), LEAST_LIMIT)
    cornered = corners[0] | corners[1]
    for rows in (np.flatnonzero(hopeful & cornered), np.flatnonzero(hopeful & ~cornered)):
        if len(rows):
            trial = segments[rows]
            free = corners[:, None, rows] & problem.moving[:, problem.grid.run_of(trial.first)]
            handles, trial.error = _refined(problem, trial, free, aim[rows])
            trial.slopes, trial.reaches = handles[:2], handles[2:]
            # One that fails on its nodes fails on all its samples. A leeway measures otherwise than the nodes do.
            if len(own := np.flatnonzero(bool(problem.samples.judge) | (trial.error <= problem.limit_at(trial.first)))):
                index, offsets = offsets_from(problem, trial[own])
                starts = offsets_of((trial.last - trial.first)[own])[:-1]
                trial.error[own] = np.sqrt(np.maximum.reduceat(problem.gaps(offsets, index), starts))
            better = trial.error < segments.error[rows]
            segments[rows[better]] = trial[better]
    return segments
