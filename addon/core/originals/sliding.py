"""Keys of one channel that were moved in time without the others'. The original's keys of that channel go along."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, segment_of
from ..curves.curve import BREAKDOWN, GENERATED, MERGE_DISTANCE, TRACED, Curve, is_added
from ..curves.differences import same_values, unlike
from ..curves.editing import joined
from ..curves.evaluation import evaluate
from ..curves.gaps import Gaps, rows_on
from ..curves.track import Track
from ..diagnosis.jumps import find_jumps
from ..diagnosis.mending import mended
from .added_keys import unchanged
from .carrying import Carrying, Placing, carried
from .columns import Columns
from .handle_edits import dragged, offsets_of_handles, points_of
from .matching import Match, sources_among
from .record import AS_KEYED, Record


def _columns(curve: Curve) -> Columns:
    return Columns(curve.frames.astype(float), curve.types, curve.values.astype(float)[:, None])


def _places(now: Columns, then: Columns) -> Array:
    """For each old key but the added ones, the row of the key that it is now, or −1."""
    (new, old), places = (np.flatnonzero(~is_added(keys.types)) for keys in (now, then)), np.full(len(then), -1)
    if np.array_equal(now.values[new], then.values[old]):
        places[old] = new
    elif len(new) and len(old):
        sources = sources_among(now[new], then[old])
        for row, source in zip(new[sources >= 0].tolist(), old[sources[sources >= 0]].tolist(), strict=True):
            if places[source] < 0 or now.frames[row] == then.frames[source]:  # the others are copies
                places[source] = row
    return places


@dataclass(frozen=True, eq=False)
class _Channel:
    """Its *own* keys are the written ones that stand for a key of the original's channel."""

    curve: Curve
    written: Curve
    now: Columns
    then: Columns
    places: Array  # where each written key is now, or −1
    own: Array  # rows of the written keys
    frames: Array  # of those. One that is gone goes by its neighbours

    @staticmethod
    def of(curve: Curve, written: Curve, original: Curve | None, stops: Array) -> "_Channel":
        now = _columns(curve).unrounded(then := _columns(written))
        is_keyed = rows_on(original.frames if original else stops[:0], then.frames) >= 0
        own = np.flatnonzero(is_keyed & (rows_on(stops, then.frames) >= 0))
        places = _places(now, then)
        rows, were = places[own], then.frames[own]
        shifts = (now.frames[rows] - were)[rows >= 0]
        frames = were + (np.interp(were, were[rows >= 0], shifts) if len(shifts) else 0)
        return _Channel(curve, written, now, then, places, own, frames)

    @property
    def rows(self) -> Array:
        return self.places[self.own]

    @property
    def were(self) -> Array:
        return self.then.frames[self.own]

    def has_left(self, other: "_Channel") -> bool:
        """Whether a key has moved without the other's key on the same frame."""

        def has(keys: Columns, frames: Array) -> Array:
            return rows_on(keys.frames[~is_added(keys.types)], frames) >= 0

        is_alone = ~has(other.now, self.frames) | (has(other.now, self.were) & ~has(self.now, self.were))
        return bool((is_alone & has(other.then, self.were) & (self.rows >= 0) & (self.frames != self.were)).any())

    def _moved(self, olds: Array, rows: Array, frames: Array) -> Curve:
        """Written keys on other frames, with no edit but that. `rows` says which keys they are now."""
        keys, offsets, found = self.written.keys_at(olds), offsets_of_handles(self.written, olds), rows >= 0
        is_dragged = dragged(self.curve, rows[found], self.written, olds[found])[..., None]
        offsets[:, found] = np.where(is_dragged, offsets[:, found], offsets_of_handles(self.curve, rows[found]))
        keys.frames[:] = frames
        left, right = (points_of(keys) + offsets).astype(np.float32)
        return replace(keys, left=left, right=right)

    def left_behind(self, stops: Array, old: Curve, new: Curve) -> Array:
        """The frames of keys that the animator sees as poses and has not moved, which the original no longer plays."""
        frames = self.then.frames[(self.places >= 0) & (self.now.frames[self.places] == self.then.frames)]
        frames = frames[(rows_on(stops, frames) >= 0) & (rows_on(self.frames, frames) < 0)]
        return frames[~same_values(evaluate(new, frames), evaluate(old, frames))]

    def slid(self, stops: Array, common: Array, adopted: Array) -> tuple[Curve, Curve]:
        """The keys as they are now, and the written ones after the move alone. Ours count as added, off the stops."""
        now, then, found = self.now, self.then, self.rows >= 0
        rows = np.flatnonzero((rows_on(self.frames, now.frames) < 0) & (rows_on(adopted, now.frames) < 0))
        others, ours = now[rows], np.delete(np.arange(len(then)), self.own)
        poses, were = now[self.rows[found]], then[self.own[found]]
        # They may have gone along with all the channels, before this one went further.
        with_all = replace(poses, frames=np.interp(were.frames, *common))
        is_ours = unchanged(others, then[ours], poses, were) | unchanged(others, then[ours], with_all, were)
        # Any other edit of a key still shows, where it is known which key that was.
        shifts = np.interp(others.frames, self.frames, self.frames - self.were) if len(self.own) else 0
        olds = np.append(ours, -1)[rows_on(then.frames[ours], others.frames - shifts)]
        is_known = (olds >= 0) & (~is_ours | (then.values[olds] == others.values)[:, 0])
        known = zip((self.own, self.rows, self.frames), (olds, rows, others.frames), strict=True)
        moved = self._moved(*(np.append(own, other[is_known]) for own, other in known))
        keys, spare = joined([moved, self.curve.keys_at(rows[is_ours & ~is_known])]), rows_on(stops, others.frames) < 0
        return (
            _as_added(self.curve, others.frames[spare & is_ours]),
            _as_added(keys.keys_at(keys.frames.argsort(kind="stable")), others.frames[spare]),
        )

    def original(self, original: Curve) -> Curve:
        were, count = self.were, len(self.own)
        none = np.zeros(count, dtype=bool)
        match = Match(self.frames, np.arange(count), none, were[:0], none[1:])
        values = original.values[rows_on(original.frames, were)]
        return carried(original, Carrying(match, were, were, ~none[1:], none), ~none, values)[0]


def _as_added(curve: Curve, frames: Array) -> Curve:
    is_spare = (rows_on(frames, curve.frames) >= 0) & (curve.types != BREAKDOWN)
    return replace(curve, types=np.where(is_spare, np.uint8(GENERATED), curve.types))


def _common_frames(record: Record, channels: list[_Channel]) -> Array:
    """Where each stop is now, for most of the channels that had a key on it. A pin stays where it is."""
    places = np.full((len(channels), len(record.stops)), np.nan)
    for row, channel in zip(places, channels, strict=True):
        row[rows_on(record.stops, channel.were)] = channel.frames
    places[0, record.pins] = record.stops[record.pins]
    return np.maximum.accumulate(np.nanmedian(places, axis=0))


def _on_new_stops(record: Record, stops: Array, common: Array) -> Record:
    """A gap follows the recipe of the one that it lies in, and the widest of those takes the chosen turns."""
    guides = np.append(segment_of(common, (stops[1:] + stops[:-1]) / 2), len(common) - 1)
    order = np.lexsort((np.diff(stops, append=stops[-1]), guides))
    turns, widest = np.full(len(stops), np.nan), order[np.diff(guides[order], append=-1) != 0]
    turns[widest] = record.turns[guides[widest]]
    return replace(record.on(stops, guides), turns=turns)


def _without_wraps(record: Record, place: Placing) -> Track:
    """The original, mended where the bake goes the short way. A key that slid into a wrap would keep it."""
    old, jumps = record.original, []
    for jump in find_jumps(old):
        choice = record.choices[segment_of(record.stops, np.array(jump.frame + MERGE_DISTANCE))]
        path = "AS_KEYED" if choice == AS_KEYED else record.recipes[choice].path
        jumps += [jump] * (jump.mendable if path == "SHORTEST" else jump.safe and path == "AUTO")
    pairs = enumerate(zip(mended(old, jumps).curves, old.curves, strict=True))
    return old.with_curves([place(channel, new) if new and new is not was else was for channel, (new, was) in pairs])


def after_slides(record: Record, track: Track, place: Placing) -> tuple[Record, Track]:
    """The record as it would be had those moves been the only edit, and the track to compare with that."""
    old, written = record.original, record.written
    if track.is_aligned or not record.is_baked or not old.kind is written.kind is track.kind or TRACED in written.types:
        return record, track
    old = _without_wraps(record, place)
    trios = list(zip(track.curves, written.curves, old.curves, strict=True))
    if any(bool(curve) != bool(was) for curve, was, _ in trios):
        return record, track
    by_index = {i: _Channel.of(new, was, own, record.stops) for i, (new, was, own) in enumerate(trios) if new and was}
    channels = list(by_index.values())
    in_order = all((np.diff(channel.frames) > MERGE_DISTANCE).all() for channel in channels)
    if not (in_order and any(one.has_left(other) for one in channels for other in channels if other is not one)):
        return record, track
    pins, common = record.stops[record.pins], np.array([record.stops, _common_frames(record, channels)])
    stops = np.unique(np.concatenate([pins[rows_on(track.frames, pins) >= 0], *(own.frames for own in channels)]))
    stops = stops[np.append(True, np.diff(stops) > MERGE_DISTANCE)]
    originals, pairs = list(old.curves), list(zip(track.curves, written.curves, strict=True))
    for index, channel in by_index.items():
        adopted = stops[:0]
        if (curve := old.curves[index]) and (channel.frames != channel.were).any():
            originals[index] = moved = place(index, channel.original(curve))
            adopted = channel.left_behind(stops, curve, moved)
        pairs[index] = channel.slid(stops, common, adopted)
    now, then = (own.with_curves([pair[side] for pair in pairs]) for side, own in enumerate((track, written)))
    slid = replace(_on_new_stops(record, stops, common[1]), written=then)
    slid = replace(slid, original=old.with_curves(originals))
    stale = slid.stale[:-1] | unlike(slid.original, record.original, stops) | unlike(then, written, stops)
    stale |= Gaps(written, stops).hold_any(record.stops)
    return replace(slid, stale=np.append(slid.with_listeners(stale), False)), now
