"""The runs of many tracks, made ready together and laid end to end, so that NumPy is called once for them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array, joined_ranges, offsets_of, rows_at, run_of
from ..batches import in_batches
from ..channels import QUATERNION
from ..channels.kind import Rotation
from ..curves.track import Track
from ..rotation.vector import length
from .samples import mirrored, offsets, runs_of

T = TypeVar("T")
LEAST_TURN = np.radians(6)  # of a pop or a cut
NEARBY = 15  # samples on either side, that tell the noise


@dataclass(frozen=True)
class Setting:
    """What a track's own keys do not say about it."""

    fps: float  # the frames of its action that play in a second
    least_move: float = np.inf  # a smaller pop in a location does not show
    is_looped: bool = False  # by something other than its own modifiers


Subject = tuple[Track, Setting]


@dataclass(frozen=True, eq=False)
class Run:
    rows: slice  # among its track's keys
    poses: Array  # rotations are signed for the short way
    steps: Array  # from each pose to the next
    rate: float  # samples a second
    least: float  # a smaller pop or cut does not count

    def through(self, poses: Array) -> "Run":
        poses = QUATERNION.continuous(poses) if poses.shape[1] == 4 else poses
        return Run(self.rows, poses, offsets(poses[:-1], poses[1:]), self.rate, self.least)


def _made(found: Sequence[tuple[Track, Setting, slice]]) -> list[Run]:
    kind, bounds = found[0][0].kind, offsets_of([rows.stop - rows.start for _, _, rows in found])
    poses = kind.poses(np.concatenate([track.key_values[rows] for track, _, rows in found]))
    if is_rotation := isinstance(kind, Rotation):
        poses = QUATERNION.continuous_runs(poses, bounds, None)
    steps, runs = offsets(poses[:-1], poses[1:]), []
    for (track, setting, rows), start, end in zip(found, bounds.tolist(), bounds[1:].tolist(), strict=False):
        rate = setting.fps * (end - start - 1) / float(track.frames[rows.stop - 1] - track.frames[rows.start])
        least = LEAST_TURN if is_rotation else setting.least_move
        runs.append(Run(rows, poses[start:end], steps[start : end - 1], rate, least))
    return runs


def runs_in(subjects: Sequence[Subject]) -> list[list[Run]]:
    every = [[(track, setting, rows) for rows in runs_of(track)] for track, setting in subjects]
    found = [own for group in every for own in group]
    runs = iter(in_batches(found, lambda own: own[0].kind, lambda own: own[2].stop - own[2].start, _made))
    return [list(islice(runs, len(group))) for group in every]


class Joined:
    """Runs of one width. Its arrays have a row for each sample, and the steps carry on at each run's ends."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs, self.counts = runs, np.array([len(run.poses) for run in runs])
        self.bounds, self.least = offsets_of(self.counts), np.repeat([run.least for run in runs], self.counts)
        steps = np.concatenate([part for run in runs for part in (run.steps, run.steps[-1:])])
        self.speeds, self.bends = length(steps), np.zeros_like(steps)
        self.bends[1:] = steps[1:] - steps[:-1]
        self.bends[self.bounds[:-1]] = 0

    @cached_property
    def strays(self) -> Array:
        """Each sample's distance from the cubic through the four beside it."""
        strays = -2 * self.bends
        strays[1:] += self.bends[:-1]
        strays[:-1] += self.bends[1:]
        return length(strays) / 6

    @cached_property
    def _nearby(self) -> tuple[Array, Array]:
        """Windows on the strays, which turn back at each run's ends, and the window round each sample."""
        counts, starts, sides = self.counts[:, None], self.bounds[:-1, None], np.arange(NEARBY)
        firsts = self.bounds[:-1] + 2 * NEARBY * np.arange(len(counts))
        rows, padded = joined_ranges(firsts, self.counts), np.empty(self.bounds[-1] + 2 * NEARBY * len(counts))
        padded[rows + NEARBY] = self.strays
        beyond = np.hstack([sides - NEARBY + 0 * counts, sides + counts])
        folded = counts - 1 - np.abs(beyond % (2 * counts - 2) - counts + 1)
        padded[firsts[:, None] + NEARBY + beyond] = self.strays[starts + folded]
        return sliding_window_view(padded, 2 * NEARBY + 1), rows

    def noise_at(self, samples: Array) -> Array:
        """The median of the strays around each."""
        windows, rows = self._nearby
        return np.sort(windows[rows[samples]], axis=1)[:, NEARBY]

    def is_quieter(self, limits: Array) -> Array:
        """Whether each sample's noise is under its limit. Counting is far quicker than sorting."""
        windows, rows = self._nearby
        padded = np.zeros(len(windows))
        padded[rows] = limits
        return (padded > windows.T).sum(axis=0, dtype=np.uint8)[rows] > NEARBY

    @cached_property
    def _poses(self) -> Array:
        return np.concatenate([run.poses for run in self.runs])

    def around(self, samples: Array, places: Array) -> Array:
        """For each sample, the poses so many on from it. Mirroring its run's ends carries their motion on."""
        run, wanted = run_of(self.bounds, samples)[:, None], samples[:, None] + places
        nearest = wanted.clip(self.bounds[run], self.bounds[run + 1] - 1).ravel()
        poses = rows_at(self._poses, 2 * nearest - wanted.ravel())
        if len(beyond := np.flatnonzero(nearest != wanted.ravel())):
            poses[beyond] = mirrored(poses[beyond], self._poses[nearest[beyond]])
        return poses.reshape(*wanted.shape, -1)

    def located(self, samples: Array) -> list[tuple[int, int]]:
        """The run of each sample, and its place there."""
        runs = run_of(self.bounds, samples)
        return list(zip(runs.tolist(), (samples - self.bounds[runs]).tolist(), strict=True))


def for_each(runs: Sequence[Run], work: Callable[[Joined], Sequence[T]]) -> dict[Run, T]:
    """`work` gives a result for each run that is joined."""
    found = in_batches(runs, lambda run: run.poses.shape[1], lambda run: len(run.poses), lambda own: work(Joined(own)))
    return dict(zip(runs, found, strict=True))
