"""Sources read on a grid, as continuous values of the channels to write."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined_ranges, nearest_valid, parts, rows_at, stack
from ..channels import QUATERNION, Channels
from ..channels.quaternion import Quaternion
from ..curves.curve import INSTANT
from ..curves.track import Track, player_of
from ..interpolation.spherical import slerp
from ..rotation.quaternion import quaternion_product
from ..rotation.vector import dot
from .grid import Grid, first_grid
from .leeway import Judge
from .request import FitRequest, Source

Reader = Callable[[Array, Array], Array]  # the sources' own values, each on its run of some frames

SPINNING = 1.0  # radians in one step: much more, and whole turns could pass unseen
FAST_STEP = 0.25  # a quaternion's channel that moves further in one step turns by about 30°, and needs a closer look
SUDDEN = 2  # a square root's last step is 2.4 times as fast as the one before; a smooth curve's is no such thing
SHRUNKEN = 0.1  # the squared length under which a source's own quaternions are too uneven to fit


@dataclass(frozen=True, eq=False)
class Samples:
    requests: Sequence[FitRequest]
    read: Reader
    grid: Grid
    values: Array  # channels first
    judge: Judge | None = None

    @property
    def kind(self) -> Channels:
        return self.requests[0].metric.kind


def _reader(sources: Sequence[Source]) -> Reader:
    if tracks := [source.motion for source in sources if isinstance(source.motion, Track)]:
        return player_of(tracks)
    samplers = [source.motion for source in sources if not isinstance(source.motion, Track)]

    def read(frames: Array, runs: Array) -> Array:
        values = np.empty((sources[0].kind.width, len(frames)))
        for sampler, start, end in zip(samplers, runs.tolist(), runs[1:].tolist(), strict=False):
            if end > start:
                values[:, start:end] = sampler(frames[start:end]).T
        return stack(values)

    return read


def _gives_poses(source: Source) -> bool:
    return source.kind is QUATERNION and not isinstance(source.motion, Track)


def source_poses(sources: Sequence[Source], values: Array, runs: Array) -> Array:
    poses = values if _gives_poses(sources[0]) else sources[0].kind.poses(values)
    for source, start, end in zip(sources, runs[:-1], runs[1:], strict=True):
        if source.turn is not None:
            poses = poses.copy(order="K") if poses is values else poses
            poses[start:end] = quaternion_product(source.turn, poses[start:end])
    return poses


def written_values(requests: Sequence[FitRequest], grid: Grid, own: Array) -> Array:
    """The sources' own values as values of the channels to write. Sound ones of that very kind stay as they are."""
    sources, kind = [request.source for request in requests], requests[0].metric.kind
    converted = np.array([s.kind is not kind or s.turn is not None or _gives_poses(s) for s in sources])
    vanished = np.zeros(0, dtype=bool)
    if isinstance(sources[0].motion, Track) and (directions := sources[0].kind.direction(own)).size:
        shrunken = np.flatnonzero(dot(directions, directions) < SHRUNKEN)
        converted[grid.run_of(shrunken)] = True
        vanished = sources[0].kind.without_pose(own)[0] if len(shrunken) else vanished
    if not converted.any():
        return own
    poses = source_poses(sources, own, grid.runs)
    if vanished.any():
        # Halfway from q to −q there is no orientation, and what Blender shows there is an accident.
        poses = rows_at(poses, nearest_valid(~vanished, grid.runs))
    values = kind.continuous_runs(poses, grid.runs, np.array([source.start for source in sources]))
    if not converted.all():
        unchanged = ~converted.repeat(np.diff(grid.runs))
        values[unchanged] = own[unchanged]
    return values


def _largest_step(values: Array) -> Array:
    return np.abs(np.diff(parts(values))).max(axis=0, initial=0)


def _sudden(grid: Grid, changes: Array) -> Array:
    """The steps that are much faster than those beside them between two joints: jumps, and vertical tangents."""
    speeds = changes / np.maximum(np.diff(grid.frames), INSTANT)
    before, after = np.append(np.nan, speeds), np.append(speeds, np.nan)
    before[grid.joints] = after[grid.joints] = np.nan
    return speeds > SUDDEN * np.fmax(before[:-1], after[1:])


def _unresolved_steps(requests: Sequence[FitRequest], grid: Grid, own: Array, values: Array) -> Array:
    """The steps that are too coarse for a fast spin, a flip, or the swing of a pass near a singularity."""
    source, kind = requests[0].source, requests[0].metric.kind
    unresolved = _largest_step(source.kind.angles(own)) > SPINNING
    if not _gives_poses(source) and (directions := source.kind.direction(own)).size:
        unresolved |= dot(directions[1:], directions[:-1]) < 0
    changes = _largest_step(values)
    allowed = np.repeat([request.metric.tolerance for request in requests], np.diff(grid.runs))[:-1]
    unresolved |= _sudden(grid, changes) & (changes > allowed)
    # A straight join bows by about an eighth of its length squared, at most.
    fast = np.flatnonzero((changes * changes > 4 * allowed) & ~grid.closed[:-1])
    if isinstance(kind, Quaternion):
        unresolved |= changes > FAST_STEP
    elif len(fast) and kind.angle_count:
        before, after = values[fast], values[fast + 1]
        start, middle, end = (kind.poses(v) for v in (before, (before + after) / 2, after))
        unresolved[fast] |= kind.apart(middle, slerp(start, end, np.array(0.5))) > allowed[fast]
    return np.flatnonzero(unresolved & ~grid.closed[:-1])


def sampled(requests: Sequence[FitRequest]) -> Samples:
    """Read a batch, more and more closely where it is not yet clear what happens between samples."""
    read, grid = _reader([request.source for request in requests]), first_grid(requests)
    own = read(grid.frames, grid.runs)
    values = written_values(requests, grid, own)
    while not requests[0].policy.every_frame and len(steps := _unresolved_steps(requests, grid, own, values)):
        grid, old = grid.divided(steps)
        counts = np.diff(old)
        added = joined_ranges(old[:-1] + 1, counts - 1)
        if not len(added):
            break
        own = stack(parts(own).repeat(counts, axis=1))
        own[added] = read(grid.frames[added], added.searchsorted(grid.runs))
        values = written_values(requests, grid, own)
    values = np.ascontiguousarray(parts(values))
    if not (leeways := [request.metric.leeway for request in requests if request.metric.leeway]):
        return Samples(requests, read, grid, values)
    tolerances = np.array([request.metric.tolerance for request in requests])
    judge = Judge(requests[0].metric.kind, leeways, tolerances, grid.frames, grid.runs, values)
    return Samples(requests, read, grid, judge.values, judge)
