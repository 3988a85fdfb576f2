"""Added keys that the animator has changed, told from those that only went along with another edit."""

from collections.abc import Iterator

import numpy as np

from ..arrays import TURN, Array, ratio
from ..channels import Channels, Euler
from ..curves.curve import GENERATED, MERGE_DISTANCE
from ..curves.differences import same_values
from ..curves.gaps import nearest, rows_on
from ..curves.track import Track
from .columns import Columns
from .handle_edits import dragged

SAME_POSE = 1e-4  # radians
SNAPPING = 1.0  # frames: scaling rounds the move of a key, and those of the poses on either side of it


def _former_places(frames: Array, now: Columns, then: Columns) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Where keys were if they moved with poses near them: the frames, their slack, and the two poses that tell."""
    after = now.frames.searchsorted(frames)
    for reach in (-1, 0, -2, 1):
        first, last = (after + reach).clip(0, len(now) - 1), (after + reach + 1).clip(0, len(now) - 1)
        yield frames - now.frames[first] + then.frames[first], np.full(len(frames), MERGE_DISTANCE), first, first
        stretch = ratio(then.frames[last] - then.frames[first], now.frames[last] - now.frames[first], 1.0)
        slack = MERGE_DISTANCE + (stretch != 1) * SNAPPING * np.maximum(np.abs(stretch), 1)
        yield then.frames[first] + (frames - now.frames[first]) * stretch, slack, first, last


def unchanged(keys: Columns, old: Columns, now: Columns, then: Columns) -> Array:
    """Which added keys are old ones that were left alone, or moved and scaled along with the poses `then` to `now`."""
    if not (len(keys) and len(old)):
        return np.zeros(len(keys), dtype=bool)
    rows = nearest(old.frames, keys.frames)
    in_place = (old.frames[rows] == keys.frames) & (old.types[rows] == keys.types)
    explained = np.isnan(keys.values) | (in_place[:, None] & (old.values[rows] == keys.values))
    others = np.flatnonzero(~explained.all(axis=1))
    if not (len(others) and len(now)):
        return explained.all(axis=1)
    moved = keys[others]
    by_value = moved.rows_in(old)
    for frames, slack, first, last in _former_places(moved.frames, now, then):
        gain = ratio(now.values[last] - now.values[first], then.values[last] - then.values[first], 1.0)
        # Two poses that have become one make a hold, which says nothing of the keys outside it.
        is_outside = (moved.frames < now.frames[first]) | (moved.frames > now.frames[last])
        gain[is_outside & ~(np.abs(now.values[last] - now.values[first]) > 0).any(axis=1)] = 1
        near = nearest(old.frames, frames)
        for rows in (near, near - 1, near + 1, by_value):
            was = old[rows.clip(0, len(old) - 1)]
            carried = now.values[first] + (was.values - then.values[first]) * gain
            same = (was.values == moved.values) | same_values(carried, moved.values)
            explained[others] |= same & ((np.abs(was.frames - frames) <= slack) & (was.types == moved.types))[:, None]
        if explained[others].all():
            break
    return explained.all(axis=1)


def beside_retimed(keys: Columns, old: Columns, stops: Array, frames: Array, sources: Array) -> Array:
    """Which added keys have the values of an old one beside a pose that has moved, and are no further copies of it.

    A key that one retiming leaves behind and the next takes along may end up anywhere.
    """
    rows, copies = keys.rows_in(old), np.bincount(sources, minlength=len(stops))
    moved = np.bincount(sources, frames != stops[sources], len(stops)) > 0
    sides = (stops.searchsorted(old.frames[rows]) - np.array([[1], [0]])).clip(0, len(stops) - 1)
    now, then = (np.bincount(own.rows_in(old) + 1, minlength=len(old) + 1)[rows + 1] for own in (keys, old))
    return (rows >= 0) & moved[sides].any(axis=0) & (now <= then * copies[sides].max(axis=0))


def respelled(kind: Channels, values: Array, old: Array) -> Array:
    """Which rows are other Euler angles for the old row's pose."""
    found = (np.abs(values - old) > 1).any(axis=1) & isinstance(kind, Euler)
    return found & (kind.apart(kind.poses(values), kind.poses(old)) < SAME_POSE) if found.any() else found


def tidied(track: Track, written: Track, frames: Array) -> Array:
    """Which of these keys hold an old one's pose, and were only snapped to a frame or put through the Euler filter."""
    rows, own = nearest(written.frames, frames), nearest(track.frames, frames)
    was, values, old = written.frames[rows], track.key_values[own], written.key_values[rows]
    is_snapped = (frames % 1 == 0) & (was % 1 != 0) & (np.abs(frames - was) <= 0.5) & (values == old).all(axis=1)
    follows_on = (np.abs(values - track.key_values[(own - 1).clip(0)]) <= TURN / 2).all(axis=1)
    return is_snapped | ((frames == was) & follows_on & respelled(track.kind, values, old))


def reshaped(track: Track, written: Track) -> Array:
    """The frames of added keys whose handles the animator has dragged."""
    found = [np.zeros(0)]
    for curve, old in zip(track.curves, written.curves, strict=True):
        is_shaped = curve and not (curve.is_straight or curve.has_automatic_handles)
        if curve and old and is_shaped and len(rows := np.flatnonzero(curve.types == GENERATED)):
            origins = rows_on(old.frames, curve.frames[rows])
            in_place = (origins >= 0) & (old.values[origins] == curve.values[rows])
            rows, origins = rows[in_place], origins[in_place]
            found.append(curve.frames[rows[dragged(curve, rows, old, origins).any(axis=0)]])
    return np.concatenate(found)
