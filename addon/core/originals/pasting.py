"""Telling a track that holds another bake's keys from one whose own keys were edited."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, are_equal
from ..curves.curve import FREE, GENERATED, Curve
from ..curves.differences import among, same_values, unlike
from ..curves.gaps import rows_on
from ..curves.track import Track
from ..planning.pacing import follow_their_arcs
from .merging import unmerged
from .record import AS_KEYED, Record

MOST = 0.7  # of a channel's keys. A rest pose or a level handle may be the same by chance
LEAST_SAMPLES = 12  # nobody keys over this many added keys and leaves none


def _rises(curve: Curve) -> Array:
    """Those of the fitted handles that are not level. Posing a key leaves them as they are."""
    rises = np.abs(np.array([curve.left[:, 1], curve.right[:, 1]], dtype=float) - curve.values).T
    return rises[(curve.handle_types == FREE) & (rises > 1e-4)]


def _are_strange(numbers: Array, old: Array) -> Array:
    return ~among(numbers, np.sort(old))[1] if len(old) else np.ones(len(numbers), dtype=bool)


def _is_rescaled(curve: Curve, old: Curve) -> bool:
    if len(curve) != len(old):
        return False
    ours, theirs = (np.concatenate([c.values, c.left[:, 1], c.right[:, 1]], dtype=float) for c in (curve, old))
    count = len(curve) if curve.has_automatic_handles else len(ours)
    basis = np.column_stack([theirs, np.ones(len(ours))])[:count]
    return bool(same_values(basis @ np.linalg.lstsq(basis, ours[:count], rcond=None)[0], ours[:count]).all())


def _is_foreign(curve: Curve, old: Curve | None) -> bool:
    if old and (_are_strange(curve.values, old.values).mean() < 0.5 or _is_rescaled(curve, old)):
        return False
    if len(rises := _rises(curve)):
        return not old or bool(_are_strange(rises, _rises(old)).mean() > MOST)
    added = curve.values[curve.types == GENERATED]
    return len(added) >= LEAST_SAMPLES and (not old or bool(_are_strange(added, old.values).mean() > MOST))


def _without_leftovers(curve: Curve, old: Curve | None) -> Curve:
    """A paste that mixes leaves the old added keys between the new ones."""
    if not old:
        return curve
    rows = rows_on(old.frames, curve.frames)
    is_left = (curve.types == GENERATED) & (rows >= 0) & (old.values[rows] == curve.values)
    return curve.keys_at(~is_left) if is_left.any() and not is_left.all() else curve


def _has_its_poses(record: Record, track: Track) -> bool:
    """Most of them, as when other keys were pasted beside its own."""
    now, then = (own.values_at(record.stops) for own in (track, record.written))
    return bool(((rows_on(track.frames, record.stops) >= 0) & same_values(now, then).all(axis=1)).mean() > MOST)


def pasted_over(record: Record, track: Track) -> Record | None:
    """A new record that goes on with the old one's method, if no moving channel is what was written."""
    written = record.written
    if track.kind is not written.kind or not track.moving:
        return None
    pasted = []
    for curve, old in zip(track.curves, written.curves, strict=True):
        pasted.append(new := curve and _without_leftovers(curve, old))
        if new and curve in track.moving and not _is_foreign(new, old):
            return None
    # Another bake would not have fitted its keys on the very same frames.
    original = track.with_curves(pasted)
    if GENERATED in track.types and not written.keyed[0].is_straight and are_equal(original.frames, written.frames):
        return None
    shortened, merged = unmerged(record, track)
    if shortened is not track or len(merged) or _has_its_poses(record, track):
        return None
    own = Record.of(original, record.tolerance)
    # A slerp that was pasted stays just as it is. Anything else is fitted again.
    stale = unlike(track, original, own.stops) | ~follow_their_arcs(own.gaps, record.tolerance)
    own = replace(own, written=track, home=record.home, stale=np.append(stale, False))
    choice = np.bincount(record.choices + 1).argmax() - 1
    return own if choice == AS_KEYED else own.following(record.recipes[choice], np.ones(len(own.stops) - 1, bool))
