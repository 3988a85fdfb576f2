"""Keys that Blender merged when a track was shortened. Those that snap to one frame become the first, at their mean."""

from collections.abc import Iterator
from functools import cache
from itertools import starmap

import numpy as np

from ..arrays import Array, offsets_of, ratio
from ..curves.curve import KEY_FIELDS, TRACED, Curve, is_added
from ..curves.differences import SAME_VALUE, same_values
from ..curves.editing import joined
from ..curves.gaps import rows_on
from ..curves.track import Track
from .columns import Columns, marks_of
from .record import Record

MERGED_AGAIN = 5  # up to this many keys, a mean is known even if several shortenings led to it
CROWDING, MOST_MERGED = 6, 64  # the most keys looked for on one frame: times their mean number, and at all
MOST_RUNS = 512  # on either side of an even pace, since any run of a long hold has its values
SAME_MEAN = SAME_VALUE / 10
Shares = tuple[float, ...]


def _partitions(count: int) -> Iterator[tuple[Shares, ...]]:
    """Every way to divide keys into runs and merge each, but for leaving them as one."""
    for first in range(1, count):
        for rest in (*((shares,) for shares in _means(count - first)), *_partitions(count - first)):
            yield from ((shares, *rest) for shares in _means(first))


@cache
def _means(count: int) -> list[Shares]:
    """The shares that so many keys may have in the one that is left of them."""
    if not 2 < count <= MERGED_AGAIN:
        return [(1 / count,) * count]
    return sorted({tuple(share / len(runs) for run in runs for share in run) for runs in _partitions(count)})


def _runs_behind(new: Array, old: Array) -> Iterator[Array]:
    """For each new row of values, the starts and ends of the runs of old rows whose mean it is."""
    longest = min(len(old), MOST_MERGED, CROWDING * max(len(old) // len(new), 1))
    is_keyed, keyed = (old == old).astype(float), np.nan_to_num(old)
    means, runs = [], []
    for count in range(1, longest + 1):
        windows = [np.lib.stride_tricks.sliding_window_view(own, count, axis=0) for own in (keyed, is_keyed)]
        for shares in _means(count):
            means.append(ratio(*(window @ shares for window in windows)))
            runs.append(np.arange(len(means[-1])) * (MOST_MERGED + 1) + count)  # as one number, to sort by
    every, codes, new = np.concatenate(means), np.concatenate(runs), np.nan_to_num(new)
    order, slack = (marks := marks_of(every)).argsort(), SAME_MEAN * marks_of(1 + np.abs(new))
    bounds = marks[order].searchsorted(marks_of(new) + [-slack, slack])
    known: dict[bytes, Array] = {}
    for row, (values, (first, last)) in enumerate(zip(new, bounds.T.tolist(), strict=True)):
        if (key := values.tobytes()) not in known:
            rows = order[first:last]
            known[key] = np.unique(codes[rows[same_values(every[rows], values, SAME_MEAN).all(axis=1)]])
        even = known[key].searchsorted(row * len(old) // len(new) * (MOST_MERGED + 1))
        starts, counts = np.divmod(known[key][max(even - MOST_RUNS, 0) : even + MOST_RUNS], MOST_MERGED + 1)
        yield np.column_stack([starts, starts + counts])


def _chains(choices: list[Array]) -> Iterator[tuple[int, list[Array]]]:
    """Stretches of new keys whose runs can follow one another: the first of each, and the runs that can."""
    chain: list[Array] = []
    for row, runs in enumerate(choices):
        following = runs[np.isin(runs[:, 0], chain[-1][:, 1])] if chain else runs
        if chain and not len(following):
            yield row - len(chain), chain
            chain, following = [], runs
        chain += [following] * bool(len(following))
    if chain:
        yield len(choices) - len(chain), chain


def _paced(chain: list[Array], frames: Array, old_frames: Array, end: int) -> Array:
    """One run for each key of a chain. In a hold many will do, so there an even pace decides."""
    taken, found = chain[-1][:, 1], []
    expected = np.interp(frames, frames[[0, -1]], old_frames[[chain[0][:, 0].min(), taken.max() - 1]])
    taken = taken[taken == end] if end in taken else taken
    for runs, frame in zip(chain[::-1], expected[::-1], strict=True):
        runs = runs[np.isin(runs[:, 1], taken)]
        found.append(runs[np.abs(old_frames[runs - [0, 1]].mean(axis=1) - frame).argmin()])
        taken = found[-1][:1]
    return np.array(found[::-1])


def _untouched(new: Array, old: Array) -> int:
    """How many rows of frame and values are alike at the start, less the last key or hold, which may have merged."""
    count = min(len(new), len(old))
    count = int(np.append((new[:count] == old[:count]).all(axis=1), False).argmin())
    return int(np.flatnonzero(np.diff(new[:count, 1:], axis=0).any(axis=1)).max(initial=-1)) + 1


def _runs_of(new: Columns, old: Columns, is_pose: Array) -> Iterator[tuple[float, slice]]:
    """Frames of new keys, each with the run of old ones that it holds."""
    ours, theirs = (np.column_stack([own.frames, np.nan_to_num(own.values)]) for own in (new, old))
    if np.isin(ours[:, 1:], theirs[:, 1:]).all():  # merging leaves values that are new
        return
    head = _untouched(ours, theirs)
    tail = _untouched(ours[head:][::-1], theirs[head:][::-1])
    edited, end = new[head : len(new) - tail], len(old) - tail
    poses_before, choices = offsets_of(is_pose), []
    changes_before = offsets_of(np.count_nonzero(np.diff(theirs[:, 1:], axis=0), axis=1))
    for key_type, runs in zip(edited.types, _runs_behind(edited.values, old.values[head:end]), strict=True):
        runs = runs + head
        has_pose, begins_alike = np.diff(poses_before[runs])[:, 0] > 0, old.types[runs[:, 0]] == key_type
        choices.append(runs[begins_alike | (has_pose & ~is_added(key_type))])
    for row, chain in _chains(choices):
        frames = edited.frames[row : row + len(chain)]
        runs = _paced(chain, frames, old.frames, end)
        # One key alone may be a mean by chance, as a breakdown is, and a key that is missing from a hold was deleted.
        if (len(chain) > 1 or len(new) == 1) and np.diff(changes_before[runs - [0, 1]]).any():
            yield from zip(frames.tolist(), starmap(slice, runs), strict=True)


def _meeting(new: Columns, old: Columns) -> Iterator[tuple[Columns, Columns]]:
    """The keys that can have met. The Dope Sheet moves each by whole frames, and the Graph Editor onto one."""
    ours, theirs = new.frames % 1, old.frames % 1
    theirs = np.where(np.isin(theirs, ours), theirs, 0)
    fractions, counts = np.unique(theirs, return_counts=True)
    for fraction in np.intersect1d(fractions[counts > 1], ours).tolist():
        yield new[ours == fraction], old[theirs == fraction]


def _with_poses(curve: Curve, poses: dict[float, Array], written: Curve) -> Curve:
    """With its key on each of these frames as the written keys on those, were they merged alone."""
    keys, rows = joined([curve]), rows_on(curve.frames, np.array(list(poses)))
    origins = (rows_on(written.frames, frames) for frames in poses.values())
    for row, own in zip(rows.tolist(), origins, strict=True):
        if row >= 0 and len(own := own[own >= 0]):
            place = np.array([keys.frames[row], written.values[own].mean()])
            for name in KEY_FIELDS:
                getattr(keys, name)[row] = getattr(written, name)[own[0]]
            for handles in (keys.left, keys.right):
                handles[row] += place - [keys.frames[row], keys.values[row]]
            keys.frames[row], keys.values[row] = place
    return keys


def unmerged(record: Record, track: Track) -> tuple[Track, Array]:
    """The track with the poses that were merged with added keys as they were, and the frames of other such means."""
    written = record.written
    could_merge = track.kind is written.kind and track.keyed and len(written.frames) > len(record.stops)
    if not could_merge or (rows_on(track.frames, written.frames) >= 0).all():
        return track, np.zeros(0)
    poses, added = {}, []
    for new, old in _meeting(*(Columns.of(own, every_key=True) for own in (track, written))):
        is_pose = rows_on(record.stops, old.frames) >= 0
        for frame, run in _runs_of(new, old, is_pose):
            if len(is_pose[run]) > 1 and not is_pose[run].all() and TRACED not in old.types[run]:
                if is_pose[run].any():
                    poses[frame] = old.frames[run][is_pose[run]]
                else:
                    added.append(frame)
    if poses:
        pairs = zip(track.curves, written.curves, strict=True)
        track = track.with_curves([_with_poses(curve, poses, own) if curve and own else curve for curve, own in pairs])
    return track, np.sort(added)
