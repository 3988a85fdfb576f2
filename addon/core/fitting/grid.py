"""The frames on which a batch of sources is read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, filled, offsets_of, power_of_two, run_of
from ..curves.curve import CONSTANT, INSTANT, MERGE_DISTANCE, SAME_FRAME
from ..curves.track import QUARTER
from .request import STRAIGHT, FitRequest

MOST_STEPS = 64  # from one joint to the next, at first: a cubic needs no more, however long it lasts
LEAST_STEPS = 6  # where the source is curved: with fewer, handles could be bent to hit the samples alone
DIVISIONS = 8  # of a step that needs a closer look; four rounds take a quarter frame down to an instant
APART = 1.1 * MERGE_DISTANCE  # keys this far apart are safe from Blender's merging


@dataclass(frozen=True, eq=False)
class Grid:
    """A *step* leads from one sample to the next, and has the index of the first."""

    frames: Array
    runs: Array  # request i has the samples from `runs[i]` to `runs[i + 1]`
    joints: Array  # the indices of the sources' joints
    kept: Array  # the indices of the kept keys
    closed: Array  # per sample, whether its step is never looked into: a hold, an unjudged gap or the end of a run

    def run_of(self, index: Array) -> Array:
        return run_of(self.runs, index)

    def including(self, others: Sequence[Array]) -> "Grid":
        """With these frames of each run too, in the steps that are looked into."""
        places, added = [], []
        for own, start, end in zip(others, self.runs.tolist(), self.runs[1:].tolist(), strict=False):
            after = start + self.frames[start:end].searchsorted(own).clip(1, end - start - 1)
            room = np.minimum(own - self.frames[after - 1], self.frames[after] - own)
            is_new = (room > SAME_FRAME) & ~self.closed[after - 1]
            places.append(after[is_new])
            added.append(own[is_new])
        rows = np.concatenate(places)
        runs, joints, kept = (old + rows.searchsorted(old, side="right") for old in (self.runs, self.joints, self.kept))
        frames = np.insert(self.frames, rows, np.concatenate(added))
        return Grid(frames, runs, joints, kept, np.insert(self.closed, rows, False))

    def divided(self, steps: Array) -> tuple["Grid", Array]:
        """The grid with samples within these steps, where time can be divided, and where the old samples now are."""
        frames, spacing = self.frames, np.full(len(self.frames), np.inf)
        steps = steps[~self.closed[steps]]
        widths = frames[steps + 1] - frames[steps]
        spacing[steps] = np.maximum(power_of_two(widths / DIVISIONS), _finest(frames[steps], widths))
        finer, at = filled(frames, spacing, SAME_FRAME)
        return Grid(finer, at[self.runs], at[self.joints], at[self.kept], self.closed.repeat(np.diff(at))), at


def _finest(starts: Array, widths: Array) -> Array:
    """The shortest step that Blender can tell over each of these stretches."""
    return np.maximum(INSTANT, np.spacing((np.abs(starts) + widths).astype(np.float32)))


def first_grid(requests: Sequence[FitRequest]) -> Grid:
    """The joints, and even steps between them: up to a frame if each is to be keyed, else quarters or longer."""
    sources = [request.source for request in requests]
    runs = offsets_of([len(source.joints) for source in sources])
    joints = np.concatenate([source.joints for source in sources])
    kept = np.concatenate(
        [r.source.joints.searchsorted(r.kept.frames) + start for r, start in zip(requests, runs, strict=False)]
    )
    closed = np.zeros(len(joints), dtype=bool)
    longest = np.repeat([source.longest_step for source in sources], np.diff(runs))
    if requests[0].policy.every_frame:
        spacing, margin = power_of_two(np.minimum(longest, 1.0)), APART
    else:
        held = np.concatenate([(r.kept.interpolation == CONSTANT) | r.source.is_still for r in requests])
        closed = held.repeat(np.diff(kept, append=len(joints)))
        for request, start in zip(requests, runs.tolist(), strict=False):
            if (unjudged := request.metric.unjudged) is not None:
                closed[start : start + len(unjudged)] |= unjudged
        least = np.repeat([1 if source.cornered else LEAST_STEPS for source in sources], np.diff(runs))
        density = np.repeat([request.metric.density for request in requests], np.diff(runs))
        widths = np.abs(np.diff(joints, append=joints[-1]))
        enough = np.minimum(np.maximum(2 * widths / MOST_STEPS, QUARTER), np.where(least > 1, widths / least, np.inf))
        if requests[0].policy.shape == STRAIGHT:  # one line strays from another most on the corners
            enough = np.where(least > 1, enough, np.maximum(enough, 1))
        spacing, margin = (
            np.maximum(power_of_two(np.minimum(enough, longest) / density), _finest(joints, widths)),
            SAME_FRAME,
        )
    closed[runs[1:] - 1] = True
    frames, at = filled(joints, np.where(closed, np.inf, spacing), margin)
    grid = Grid(frames, at[runs], at[:-1], at[kept], closed.repeat(np.diff(at)))
    if requests[0].metric.leeway:
        grid = grid.including([request.metric.leeway.frames for request in requests if request.metric.leeway])
    for level in range(max(len(request.metric.doubts) for request in requests)):
        grid = grid.divided(_doubted_steps(grid, requests, level))[0]
    return grid


def _doubted_steps(grid: Grid, requests: Sequence[FitRequest], level: int) -> Array:
    """The step that each doubted frame is in, and those on either side."""
    found = []
    for request, start, end in zip(requests, grid.runs.tolist(), grid.runs[1:].tolist(), strict=False):
        for doubts in request.metric.doubts[level : level + 1]:
            frames = grid.frames[start:end]
            after = frames.searchsorted(doubts[(doubts >= frames[0]) & (doubts <= frames[-1])])
            found.append(start + (after[:, None] + [-2, -1, 0]).ravel().clip(0, len(frames) - 1))
    return np.unique(np.concatenate(found))
