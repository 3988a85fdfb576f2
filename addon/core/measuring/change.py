"""How far a job has moved what a track plays, where it was meant to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined_ranges, offsets_of
from ..batches import in_batches
from ..curves.curve import as_played
from ..curves.track import Track, player_of
from .goal import Goal
from .nodes import GOLDEN
from .peaks import find_peaks

# For each span: enough for the two humps of a cubic's error, more where spans are few, and more for each old key.
LEAST_NODES, MOST_NODES, NODE_BUDGET, NODES_PER_KEY = 4, 48, 200, 2
MOST_DETAIL = 4096


@dataclass(frozen=True, eq=False)
class Rewrite:
    old: Track
    new: Track
    goal: Goal


def _nodes(rewrite: Rewrite) -> Array:
    old, new, goal = rewrite.old, rewrite.new, rewrite.goal
    ends = [track.frames[end] for track in (old, new) if len(track.frames) for end in (0, -1)] or [0.0]
    spans = np.concatenate([goal.asked, goal.free]) if not goal.keeps_motion else np.array([[min(ends), max(ends)]])
    starts, ends_ = spans[spans[:, 0].argsort()].clip(min(ends), max(ends)).T
    widths, step = ends_ - starts, min(goal.longest_step, old.longest_step, new.longest_step)
    inner = old.frames.searchsorted(ends_) - old.frames.searchsorted(starts, side="right")
    if goal.keeps_motion:
        inner = inner + len(new.frames)
    counts = min(max(NODE_BUDGET // len(spans), LEAST_NODES), MOST_NODES) + NODES_PER_KEY * inner.clip(0)
    counts = np.maximum(counts, np.minimum(widths / step, MOST_DETAIL)).astype(np.intp)
    shares = (joined_ranges(0 * counts, counts) + 1 - GOLDEN) / counts.repeat(counts)
    return as_played(starts.repeat(counts) + widths.repeat(counts) * shares)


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

    nodes = [_nodes(rewrite) for rewrite in rewrites]
    peaks = find_peaks(
        apart, np.concatenate(nodes), offsets_of([len(own) for own in nodes]), np.full(len(nodes), np.inf)
    )
    return list(zip(peaks.errors[peaks.worst].tolist(), peaks.frames[peaks.worst].tolist(), strict=True))


def greatest_changes(rewrites: Sequence[Rewrite]) -> list[tuple[float, float]]:
    """The greatest distance from each old track to its new one, and its frame."""
    return in_batches(rewrites, lambda own: (own.old.kind, own.new.kind), lambda own: len(own.old.frames), _changes)
