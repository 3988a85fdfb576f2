"""The worst instants of errors that are functions of time, found for many at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, argmax_of_runs, place_in_chain, run_of
from ..curves.curve import as_played

# Gives the errors on frames that are sorted by run, where run i has those from `runs[i]` to `runs[i + 1]`.
Errors = Callable[[Array, Array], Array]

CONTENDING = 0.65  # of the worst error or the tolerance: nodes are close enough to see a smooth peak at this height
LEADERS = 4  # the highest peaks of a run are climbed even if they are far below the tolerance
NEGLIGIBLE = 1e-5  # an error that reports round to nothing has no peak worth finding, unless the tolerance is as fine
RISING = 1.02  # a peak is climbed for as long as a step gains this much, which only a spike does twice
UNSEEN = 1 - CONTENDING  # the most by which a smooth peak passes its nodes; each climb leaves a ninth of that
MOST_CLIMBS = 10  # each divides the bracket by three, so ten take a frame down to float32
_THIRDS = np.array([-2, -1, 1, 2]) / 3


@dataclass(frozen=True, eq=False)
class Peaks:
    """Sorted by run. Each run has at least one."""

    frames: Array
    errors: Array
    runs: Array
    serials: Array  # which of all the frames that were tried each one is, counting through the calls

    @property
    def worst(self) -> Array:
        """The index of each run's highest."""
        return argmax_of_runs(self.errors, self.runs)


def _contenders(errors: Array, runs: Array, tolerances: Array) -> Array:
    """The nodes that are no lower than their neighbours, and could turn out the worst or over the tolerance."""
    worst = np.maximum.reduceat(errors, runs[:-1])
    rises, falls = np.ones((2, len(errors)), dtype=bool)
    rises[1:], falls[:-1] = errors[1:] > errors[:-1], errors[:-1] >= errors[1:]
    rises[runs[:-1]] = falls[runs[1:] - 1] = True
    tops = np.flatnonzero(rises & falls)
    run = run_of(runs, tops)
    high = errors[tops] >= CONTENDING * np.minimum(worst, tolerances)[run]
    tops, run = tops[high], run[high]
    order = np.lexsort((-errors[tops], run))
    leading = np.empty(len(tops), dtype=bool)
    leading[order] = place_in_chain(np.diff(run, prepend=-1) != 0) < LEADERS
    return tops[leading | (errors[tops] >= CONTENDING * tolerances[run])]


def find_peaks(errors_at: Errors, nodes: Array, runs: Array, tolerances: Array, settled: Array | bool = False) -> Peaks:
    """Climb from the nodes to the worst error of each run, and to every peak that nears its tolerance.

    The nodes of a `settled` run are on its peaks already.
    """
    errors = errors_at(nodes, runs)
    tops = _contenders(errors, runs, tolerances)
    run = run_of(runs, tops)
    frames, heights, serials, count = nodes[tops], errors[tops], tops.copy(), len(nodes)
    back = frames - nodes[np.maximum(tops - 1, runs[run])]
    ahead = nodes[np.minimum(tops + 1, runs[run + 1] - 1)] - frames
    climbing = np.flatnonzero(heights > np.minimum(NEGLIGIBLE, CONTENDING * tolerances[run]))
    climbing = climbing[~np.broadcast_to(settled, tolerances.shape)[run[climbing]]]
    for climb in range(1, MOST_CLIMBS + 1):
        if not len(climbing):
            break
        reach = np.where(_THIRDS < 0, back[climbing, None], ahead[climbing, None])
        tried = as_played(frames[climbing, None] + reach * _THIRDS)
        found = errors_at(tried.ravel(), len(_THIRDS) * run[climbing].searchsorted(np.arange(len(runs))))
        found, rows = found.reshape(tried.shape), np.arange(len(climbing))
        best = found.argmax(axis=1)
        top, spacing = found[rows, best], reach[rows, best]
        moves, rising = top > heights[climbing], top > RISING * heights[climbing]
        for side in (back, ahead):
            side[climbing] = np.where(moves, spacing, side[climbing]) / 3
        frames[climbing[moves]], heights[climbing[moves]] = tried[rows, best][moves], top[moves]
        serials[climbing[moves]], count = (count + len(_THIRDS) * rows + best)[moves], count + tried.size
        sharp = found[:, 1:3].max(axis=1) < CONTENDING * heights[climbing]
        close = (heights[climbing] > (1 - UNSEEN / 9**climb) * tolerances[run[climbing]]) & (climb < 3)
        climbing = climbing[rising | sharp | close]
    return Peaks(frames, heights, run.searchsorted(np.arange(len(runs))), serials)
