"""How far a job has moved what a track plays, where it was meant to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined_ranges, offsets_of
from ..batches import in_batches
from ..curves.curve import as_played
from ..curves.track import Track, player_of
from .goal import Goal, spans_between, within
from .nodes import HORIZON
from .peaks import find_peaks

# Between two keys: one for each hump of a cubic's error, and more where keys are few.
LEAST_NODES, MOST_NODES, NODE_BUDGET = 2, 48, 140
MOST_DETAIL, MOST_REPEATS = 4096, 64
OFF_GRID = 0.4861  # of its cell: near the middle, and on no frame's simple fraction


@dataclass(frozen=True, eq=False)
class Rewrite:
    old: Track
    new: Track
    goal: Goal
    worst_frame: float  # of the new track against the goal


def _stretches(rewrite: Rewrite) -> tuple[Array, Array]:
    """The starts and widths of the stretches from key to key that may have changed."""
    old, new, goal = rewrite.old, rewrite.new, rewrite.goal
    if len(goal.asked) == len(old.frames) - 1 > 0 and np.array_equal(goal.asked, spans_between(old.frames)):
        return goal.asked[:, 0], goal.asked[:, 1] - goal.asked[:, 0]
    spans = np.concatenate([goal.asked, goal.free])
    # New keys that follow the goal's motion add no shape of their own.
    is_own_shape = goal.keeps_motion or len(goal.free) or not np.isfinite(spans).all()
    breaks = np.unique(np.concatenate([spans[np.isfinite(spans)], old.frames, new.frames if is_own_shape else []]))
    starts, widths = breaks[:-1], np.diff(breaks)
    if len(spans) and old.kind is new.kind:
        changing = within(goal.asked, starts + widths / 2) | within(goal.free, starts + widths / 2)
        starts, widths = starts[changing], widths[changing]
    return (starts, widths) if len(starts) else (np.append(breaks, 0.0)[:1], np.zeros(1))


def _with_repeats(rewrite: Rewrite) -> tuple[Array, Array]:
    """Under an offset, each repeat that is seen changes in a way of its own."""
    (starts, widths), old, seen = _stretches(rewrite), rewrite.old, rewrite.goal.seen
    if not (old.cycles_as_one and rewrite.new.cycles_as_one):  # each repeat meets the other channels elsewhere
        frames = np.arange(*np.clip(seen, old.frames[0] - HORIZON, old.frames[-1] + HORIZON))
        starts, widths = np.append(starts, frames), np.append(widths, np.ones(len(frames)))
        return np.sort(starts), widths[starts.argsort()]
    if not (old.has_offset and (period := np.ptp(old.frames))):
        return starts, widths
    first, last = np.floor((np.clip(seen, old.frames[0] - HORIZON, old.frames[-1] + HORIZON) - old.frames[0]) / period)
    counts = np.union1d(np.rint(np.linspace(first, last, MOST_REPEATS)), 0)
    starts, widths = (period * counts[:, None] + starts).ravel(), np.tile(widths, len(counts))
    is_seen = (starts < max(seen[1], old.frames[-1])) & (starts + widths > min(seen[0], old.frames[0]))
    return starts[is_seen], widths[is_seen]


def _with_extrapolation(rewrite: Rewrite) -> tuple[Array, Array]:
    """Another slope beyond the keys shows most on the first and the last frame that is seen."""
    (starts, widths), frames, (first, last) = _with_repeats(rewrite), rewrite.old.frames, rewrite.goal.seen
    if not (len(frames) and any(any(c.outer_slopes) for own in (rewrite.old, rewrite.new) for c in own.moving)):
        return starts, widths
    if first < frames[0]:
        starts, widths = np.append([first, first], starts), np.append([0, frames[0] - first], widths)
    if last > frames[-1]:
        starts, widths = np.append(starts, [frames[-1], last]), np.append(widths, [last - frames[-1], 0])
    return starts, widths


def _nodes(rewrites: Sequence[Rewrite]) -> tuple[Array, Array]:
    every = [_with_extrapolation(rewrite) for rewrite in rewrites]
    sizes, (starts, widths) = np.array([len(own) for own, _ in every]), map(np.concatenate, zip(*every, strict=True))
    steps = np.repeat([min(r.goal.longest_step, r.old.longest_step, r.new.longest_step) for r in rewrites], sizes)
    counts = (NODE_BUDGET // sizes).clip(LEAST_NODES, MOST_NODES).repeat(sizes)
    counts = np.maximum(counts, np.minimum(widths / steps, MOST_DETAIL)).astype(np.intp)
    shares = (joined_ranges(0 * counts, counts) + OFF_GRID) / counts.repeat(counts)
    return as_played(starts.repeat(counts) + widths.repeat(counts) * shares), offsets_of(counts)[offsets_of(sizes)]


def _changes(rewrites: Sequence[Rewrite]) -> list[tuple[float, float]]:
    old_kind, new_kind = rewrites[0].old.kind, rewrites[0].new.kind
    old, new = player_of([rewrite.old for rewrite in rewrites]), player_of([rewrite.new for rewrite in rewrites])

    def apart(frames: Array, runs: Array) -> Array:
        values = old(frames, runs)
        before = old_kind.poses(values)
        for rewrite, start, end in zip(rewrites, runs.tolist(), runs[1:].tolist(), strict=False):
            if rewrite.goal.turn is not None:
                before[start:end] = rewrite.goal.turned(before[start:end])
        return (
            np.nan_to_num(new_kind.apart(new_kind.poses(new(frames, runs)), before)) * ~old_kind.without_pose(values)[0]
        )

    nodes, runs = _nodes(rewrites)
    peaks = find_peaks(apart, nodes, runs, np.full(len(rewrites), np.inf))
    found = zip(peaks.errors[peaks.worst].tolist(), peaks.frames[peaks.worst].tolist(), strict=True)
    # Where the goal is what played before, the change is the new keys' error, which may peak between the nodes.
    frames = np.array([rewrite.worst_frame for rewrite in rewrites])
    at_worst = zip(apart(frames, np.arange(len(frames) + 1)).tolist(), frames.tolist(), strict=True)
    return list(map(max, found, at_worst))


def greatest_changes(rewrites: Sequence[Rewrite]) -> list[tuple[float, float]]:
    """The greatest distance from each old track to its new one, and its frame."""
    return in_batches(rewrites, lambda own: (own.old.kind, own.new.kind), lambda own: len(own.old.frames), _changes)
