"""What became of the written keys. A key has no identity, but retiming keeps its values, and posing its frame."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..curves.curve import BREAKDOWN, TRACED, is_added
from ..curves.differences import same_values
from ..curves.gaps import nearest, rows_on
from ..curves.track import Track
from .added_keys import beside_retimed, reshaped, tidied, unchanged
from .columns import Columns
from .mirroring import Posed, reversals
from .record import Record

# What speaks for a key being an old one: its place in the order, its frame, and above all its values.
IN_ORDER, ON_ITS_FRAME, WITH_ITS_VALUES = 1, 3, 8
MOST_PAIRS = 16_000_000  # of old and new poses to weigh; beyond that, order and frames decide


@dataclass(frozen=True, eq=False)
class Match:
    stops: Array  # the frames of the animator's keys
    sources: Array  # for each, the old stop that it was or was copied from, or −1
    adopted: Array  # for each, whether it is an added key that the animator has changed
    retraced: Array  # the frames of traced keys that are new or changed
    reversed: Array  # for each gap, whether it is an old one mirrored in time


def _likeness(values: Array, old: Array) -> Array:
    """The share of one column's keys that have each old column's values."""
    return (old == values).sum(axis=1) / max(np.count_nonzero(values == values), 1)


def _aligned(new: Columns, old: Columns) -> Array:
    """The old column for each new one, or −1: the pairing that keeps their order and has most to speak for it."""
    sources = np.full(len(new), -1)
    if len(new) * len(old) > MOST_PAIRS:
        return np.arange(len(new)) if len(new) == len(old) else rows_on(old.frames, new.frames)
    scores = np.zeros((len(new) + 1, len(old) + 1), dtype=np.float32)
    for row, (frame, values) in enumerate(zip(new.frames, new.values, strict=True)):
        weights = IN_ORDER + ON_ITS_FRAME * (old.frames == frame) + WITH_ITS_VALUES * _likeness(values, old.values)
        np.maximum.accumulate(np.maximum(scores[row, 1:], scores[row, :-1] + weights), out=scores[row + 1, 1:])
    column = len(old)
    for row in range(len(new), 0, -1):
        column = int(scores[row].searchsorted(scores[row, column]))
        if column and scores[row, column] > scores[row - 1, column]:
            sources[row - 1] = column = column - 1
    return sources


def sources_among(new: Columns, old: Columns) -> Array:
    """For each new pose, the old one that it was or was copied from, or −1."""

    def untouched(rows: slice, step: int) -> int:
        ours, theirs = new[rows][::step], old[rows.start : rows.stop][::step]
        count = min(len(ours), len(theirs))
        ours, theirs = ours[:count], theirs[:count]
        same = (ours.frames == theirs.frames) & ((ours.values == theirs.values) | np.isnan(ours.values)).all(axis=1)
        return int(np.append(same, False).argmin())

    head = untouched(slice(0, None), 1)
    tail = untouched(slice(head, None), -1)
    middle = _aligned(new[head : len(new) - tail], old[head : len(old) - tail])
    sources = np.concatenate([np.arange(head), np.where(middle < 0, -1, middle + head), np.arange(-tail, 0) + len(old)])
    # Copies, keys that changed places, and those that a key of another channel has left behind.
    on_frames = rows_on(old.frames, new.frames)
    for row in range(head, len(new) - tail) if len(middle) * len(old) <= MOST_PAIRS else ():
        source, values = sources[row], new.values[row]
        if source >= 0 and (on_frames[row] == source or _likeness(values, old.values[[source]])):
            continue
        alike = np.flatnonzero(_likeness(values, old.values) == 1) if (values == values).any() else sources[:0]
        if len(alike):
            following = _likeness(new.values[min(row + 1, len(new) - 1)], old.values[(alike + 1) % len(old)]) == 1
            merit = 4 * (alike == on_frames[row]) + 2 * (alike == sources[row - 1] + 1) * (row > 0) + following
            sources[row] = alike[merit.argmax()]
        elif source < 0:
            sources[row] = on_frames[row]
    return sources


def _with_reversals(new: Posed, old: Posed, sources: Array) -> tuple[Array, Array]:
    """The sources with those of mirrored gaps put right, and whether the step from each key is in such a gap."""
    own, backwards, sources = sources[new.poses], np.zeros(len(sources), dtype=bool), sources.copy()
    is_kept = (own >= 0) & (new.values[new.poses] == old.values[old.poses[own]]).all(axis=1)
    suspects = np.flatnonzero(~(is_kept[1:] & is_kept[:-1] & (np.diff(own) == 1)) | new.go_both_ways)
    for gap, was in reversals(new, suspects, old) if len(suspects) * len(old.poses) <= MOST_PAIRS else ():
        first, last = new.poses[gap : gap + 2]
        sources[[first, last]], backwards[first:last] = (was + 1, was), True
    return sources, backwards


def matched(track: Track, written: Track, stops: Array, merged: Array) -> Match:
    """How a track came from the written one, which had poses on these stops. On `merged` frames it has added keys."""
    new = Columns.of(track).unrounded(old := Columns.of(written))
    stop_rows = nearest(old.frames, stops)
    old_poses, old_added = old[stop_rows], old[np.delete(np.arange(len(old)), stop_rows)]
    # A Breakdown may be ours, to carry a spin, and an added key may have stood in for a pose.
    own = ~(is_added(new.types) | (new.rows_in(old_added[old_added.types == BREAKDOWN]) >= 0))
    own |= new.rows_in(old_poses[is_added(old_poses.types)]) >= 0
    own &= (is_unmerged := rows_on(merged, new.frames) < 0)
    own[[0, -1]] |= new.types[[0, -1]] == TRACED

    telling = [channel for channel, curve in enumerate(written.curves) if curve in written.moving] or slice(None)
    sources = np.full(len(new), -1)
    sources[own] = sources_among(*(Columns(c.frames, c.types, c.values[:, telling]) for c in (new[own], old_poses)))
    posed = Posed(track, np.nan_to_num(new.values), np.flatnonzero(own))
    sources, backwards = _with_reversals(posed, Posed(written, np.nan_to_num(old.values), stop_rows), sources)
    known, changed = sources >= 0, np.zeros(len(new), dtype=bool)
    changed[~own] = ~unchanged(new[~own], old_added, new[known], old_poses[sources[known]])
    if (changed & (new.types != TRACED)).any() and len(old_added):
        is_ours = np.zeros(len(new), dtype=bool)
        is_ours[~own] = beside_retimed(new[~own], old_added, old_poses.frames, new.frames[known], sources[known])
        is_ours[changed] |= tidied(track, written, new.frames[changed])
        changed &= ~is_ours | (new.types == TRACED)
    changed &= (~backwards & is_unmerged) | (new.types == TRACED)
    changed[nearest(new.frames, reshaped(track, written))] = True
    retraced = changed & ~own & (new.types == TRACED)
    adopted = changed & ~own & ~retraced
    own |= adopted
    # So is a Breakdown of ours that was keyed over, or an added key that was given another type.
    if len(rows := np.flatnonzero(own & ~known & ~adopted)) and len(old_added):
        was = rows_on(old_added.frames, new.frames[rows])
        is_that = (old_added.types[was] == new.types[rows]) | (old_added.values[was] == new.values[rows]).any(axis=1)
        adopted[rows] = (was >= 0) & is_that
    return Match(new.frames[own], sources[own], adopted[own], new.frames[retraced], backwards[own][:-1])


def without_fillers(match: Match, record: Record, track: Track) -> Match:
    """A bake keys all channels wherever one has a key. Once that one has left, the others' keys there are no pose."""
    if record.original.kind is not track.kind or track.is_aligned:
        return match
    sources, olds = match.sources, record.stops[match.sources]

    def keyed(own: Track, frames: Array) -> Array:
        return np.array([rows_on(c.frames, frames) >= 0 if c else np.zeros(len(frames), bool) for c in own.curves]).T

    has, is_same = keyed(track, match.stops), same_values(track.values_at(match.stops), record.written.values_at(olds))
    stays = (sources < 0) | record.pins[sources] | (has & (keyed(record.original, olds) | ~is_same)).any(axis=1)
    stays |= (has >= keyed(record.written, olds)).all(axis=1) | (not stays.any())
    backwards = np.append(match.reversed, False)[stays][:-1]
    return Match(match.stops[stays], sources[stays], match.adopted[stays], match.retraced, backwards)
