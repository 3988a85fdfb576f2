"""How far a job has moved what a track plays, where it was meant to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, joined_ranges, offsets_of
from ..batches import in_batches
from ..curves.curve import SAMPLE_SPACING, as_played
from ..curves.track import Track, player_of
from .goal import Goal, within
from .nodes import GOLDEN
from .peaks import find_peaks

# Between two keys: enough for the two humps of a cubic's error, fewer between samples, and more where keys are few.
LEAST_NODES, SAMPLE_NODES, MOST_NODES, NODE_BUDGET = 4, 2, 48, 200
MOST_DETAIL = 4096


@dataclass(frozen=True, eq=False)
class Rewrite:
    old: Track
    new: Track
    goal: Goal


def _nodes(rewrite: Rewrite) -> Array:
    old, new, goal = rewrite.old, rewrite.new, rewrite.goal
    spans = np.concatenate([goal.asked, goal.free])
    # New keys that follow the goal's motion add no shape of their own.
    is_own_shape = goal.keeps_motion or len(goal.free) or not np.isfinite(spans).all()
    breaks = np.unique(np.concatenate([spans[np.isfinite(spans)], old.frames, new.frames if is_own_shape else []]))
    starts, widths = breaks[:-1], np.diff(breaks)
    if len(spans) and old.kind is new.kind:
        changing = within(goal.asked, starts + widths / 2) | within(goal.free, starts + widths / 2)
        starts, widths = starts[changing], widths[changing]
    if not len(starts):
        return np.append(breaks, 0.0)[:1]
    least = np.where(widths > SAMPLE_SPACING, LEAST_NODES, SAMPLE_NODES)
    detail = widths / min(goal.longest_step, old.longest_step, new.longest_step)
    counts = np.maximum(np.maximum(least, min(NODE_BUDGET // len(starts), MOST_NODES)), np.minimum(detail, MOST_DETAIL))
    counts = counts.astype(np.intp)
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
