"""A record brought up to date with the animator's edits. Every frame that holds a key of theirs keeps its pose."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import TURN, Array, are_equal, nearest_valid, offsets_of, ratio, stretches
from ..channels import Euler
from ..curves.curve import (
    BREAKDOWN,
    GENERATED,
    KEYFRAME,
    MERGE_DISTANCE,
    TRACED,
    Curve,
    is_added,
)
from ..curves.differences import SAME_VALUE, is_as_written, is_curve_as_written, same_values, unlike
from ..curves.editing import rescaled
from ..curves.evaluation import evaluate
from ..curves.gaps import Gaps, rows_on
from ..curves.track import Track
from ..diagnosis.jumps import find_jumps
from ..diagnosis.mending import mended
from ..planning.paths import short_arcs, turns_as_seen
from ..planning.planner import Planner
from ..planning.splicing import keyed_on, spliced
from ..rotation.vector import length
from .added_keys import SAME_POSE, respelled
from .carrying import NUDGE, Carrying, KeyEdits, Placing, carried, with_key_edits
from .handle_edits import offsets_of_handles
from .matching import Match, matched, without_fillers
from .merging import unmerged
from .record import AS_KEYED, Record
from .rescaling import after_rescaling
from .sliding import after_slides

UNRELATED = TURN / 4


def _retyped(track: Track, frames: Array) -> Track:
    """With its Generated keys on these frames as the animator's."""

    def own(curve: Curve) -> Curve:
        adopted = (rows_on(frames, curve.frames) >= 0) & (curve.types == GENERATED)
        return replace(curve, types=np.where(adopted, np.uint8(KEYFRAME), curve.types))

    return track.with_curves([curve and own(curve) for curve in track.curves]) if len(frames) else track


class _Edits:
    def __init__(self, record: Record, track: Track, match: Match) -> None:
        self.record, self.track, self.match = record, track, match
        self.same_mode, sources = record.original.kind is track.kind, match.sources
        # A new stop goes by the one before it.
        self.guides = sources[nearest_valid(sources >= 0, np.array([0, len(sources)]))].clip(0)
        self.intact = (sources[:-1] >= 0) & (np.diff(sources) == 1)
        self.gap_guides = self.guides - np.append(match.reversed, False)
        self.shifts = match.stops - record.stops[self.guides]
        self.seen, self.once_seen = (
            Gaps(track, match.stops).values,
            Gaps(record.written, record.stops).values[self.guides],
        )
        self.same = same_values(self.seen, self.once_seen, SAME_VALUE / 100) & (sources >= 0)[:, None]
        # A pin that is left at an end is a pose from now on.
        self.same[[0, -1]] &= ~record.pins[self.guides[[0, -1]], None]
        self.keys = [
            KeyEdits(curve, old or curve.keys_at(slice(1)), match, record.stops) if curve else None
            for curve, old in zip(track.curves, record.written.curves, strict=True)
        ]
        # Where a slide has left no whole pose, each channel speaks for itself, until the animator keys one.
        self._partial = (sources >= 0) & ~record.posed[sources] & record.is_baked
        if self._partial.any():
            self.same[self._partial & self._keyed_anew] = False
            self._partial &= ~self._keyed_anew
        self.kept_ends = self.intact & self.same[1:].all(axis=1) & self.same[:-1].all(axis=1)
        self.rewritten = ~self.intact | unlike(track, record.written, match.stops, self.shifts[:-1])

    @cached_property
    def _keyed_anew(self) -> Array:
        """The stops with a key on every channel, of which some are new or changed."""
        keys = list(filter(None, self.keys))
        is_whole = np.all([edits.rows >= 0 for edits in keys], axis=0)
        return is_whole & np.any([edits.inserted | edits.revalued for edits in keys], axis=0)

    @cached_property
    def former(self) -> Array:
        known = self.match.sources >= 0
        return self.match.stops - (
            np.interp(self.match.stops, self.match.stops[known], self.shifts[known]) if known.any() else 0
        )

    @cached_property
    def symmetry(self) -> tuple[Array, Array, Array]:
        """Per stop, the scale and shift from written values to the original's, and whether those relate them."""
        originals = self.record.gaps.values[self.guides]
        if not self.same_mode:
            return originals, originals, np.zeros(len(originals), dtype=bool)
        scale, shift = self.track.kind.rescaling_towards(self.once_seen, originals)
        scale = np.where(same_values(np.abs(scale), np.ones(1)), np.sign(scale), scale)
        scale[self._partial] = np.sign(scale[self._partial])
        related = same_values(self.once_seen * scale + shift, originals).all(axis=1) | self._partial
        # An animator types whole turns. Only the Euler filter goes over to a pose's other angles, and means no edit.
        is_respelled = respelled(self.track.kind, self.seen, self.once_seen) & (self.match.sources >= 0)
        is_filtered = (np.cos(self.seen - self.once_seen)[is_respelled] < 0).any()
        return scale, shift, related & ~(is_respelled & is_filtered)

    @cached_property
    def values(self) -> Array:
        """The original's values for the pose on each stop."""
        original, originals = self.record.original, self.record.gaps.values[self.guides]
        scale, shift, related = self.symmetry
        values = np.where(self.same, originals, self.seen * scale + shift) if self.same_mode else originals.copy()
        values[~related] = originals[~related]
        if len(rows := np.flatnonzero(~related & ~self.same.all(axis=1))):
            kind, near, poses = original.kind, original.values_at(self.former[rows]), self.track.kind.poses(self.seen)
            values[rows] = kind.values_near(poses[rows], near)
            # A pose that has nothing to do with the one that it replaces follows on from its neighbour.
            for row in rows[kind.apart(poses[rows], kind.poses(near)) > UNRELATED].tolist() if len(values) > 1 else ():
                values[row] = kind.values_near(poses[[row]], values[[abs(row - 1)]])[0]
        return values

    @cached_property
    def in_chosen_turn(self) -> Array:
        """Per stop, whether it is new, and inside a gap whose turns were chosen."""
        stops = self.record.stops
        inside = (self.match.sources < 0) & (self.former > stops[0]) & (self.former < stops[-1])
        return inside & ~np.isnan(self.record.turns[self.guides])

    @cached_property
    def _gearing(self) -> Array:
        """By side, then stop: the share of the written turn that the original's keys make."""
        record = self.record
        if np.isnan(record.turns).all():
            return np.ones(1)
        arcs = np.append(length(short_arcs(record.gaps)), 0)
        shares = np.where(np.isnan(record.turns), 1, ratio(arcs, arcs + TURN * np.nan_to_num(record.turns)))
        return np.array([shares[self.guides - (self.match.sources > 0)], shares[self.guides]])

    def _slopes(self, channel: int, edits: KeyEdits, shaped: Array) -> Array:
        """By side, then stop: the original channel's slope that plays as the edited keys do."""
        if self.same_mode:
            offsets = offsets_of_handles(edits.curve, edits.rows)
            return ratio(offsets[..., 1], offsets[..., 0]) * self.symmetry[0][:, channel]
        slopes, (sides, rows), kind = np.zeros(shaped.shape), np.nonzero(shaped), self.record.original.kind
        if len(rows):
            steps, frames = NUDGE * (2 * sides - 1), self.match.stops[rows]
            here, near = (
                kind.values_near(self.track.poses_at(at), self.values[rows]) for at in (frames, frames + steps)
            )
            slopes[sides, rows] = (near - here)[:, channel] / steps
        return slopes

    def _first_keyed(self, channel: int) -> Array:
        """The stops on which a channel of the original had a key that stays, or gets one from the animator."""
        curve, sources, edits = (
            self.record.original.curves[channel],
            self.match.sources,
            self.keys[channel % len(self.keys)],
        )
        had = (sources >= 0) & (rows_on(curve.frames, self.record.stops[sources]) >= 0) if curve else sources < -1
        if not self.same_mode:
            return had | ((sources < 0) & bool(curve))
        if not edits:
            return had & (not self.record.written.curves[channel])
        return (had & ~edits.deleted) | edits.inserted

    def _is_untouched(self, channel: int, keyed: Array) -> bool:
        """Whether carrying a channel of the original over would give the same keys again."""
        old, edits = self.record.original.curves[channel], self.keys[channel] if self.same_mode else None
        if not (old and edits and self._kept_their_frames and old.has_automatic_handles):
            return False
        return (
            are_equal(old.frames, self.match.stops[keyed])
            and are_equal(old.values, self.values[keyed, channel])
            and is_curve_as_written(edits.curve, self.record.written.curves[channel])
        )

    @cached_property
    def _kept_their_frames(self) -> bool:
        match, stops = self.match, self.record.stops
        is_in_order = are_equal(match.sources, np.arange(len(stops))) and not match.reversed.any()
        return is_in_order and are_equal(match.stops, stops)

    def _curve(self, channel: int, keyed: Array, whole: Array, place: Placing) -> Curve | None:
        if not keyed.any():
            return None
        old = self.record.original.curves[channel]
        if self._is_untouched(channel, keyed):
            return old
        carrying = Carrying(self.match, self.record.stops, self.former, whole, self.in_chosen_turn)
        keys, rows = carried(old, carrying, keyed, self.values[:, channel])
        for edits in filter(None, self.keys[channel : channel + 1] if self.same_mode else self.keys):
            shaped = edits.shaped
            if self.same_mode and old and not old.has_automatic_handles:
                shaped = shaped | (
                    edits.as_in(old) & ~edits.made_automatic & (edits.rows >= 0) & self._beside_rewritten
                )
            slopes = self._slopes(channel, edits, shaped) * self._gearing if shaped.any() else np.zeros(shaped.shape)
            with_key_edits(keys, rows, keyed, edits, shaped, slopes)
            for name in ("cycles", "extrapolates"):
                if getattr(edits.curve, name) != getattr(edits.written, name) or not old:
                    keys = replace(keys, **{name: getattr(edits.curve, name)})
        return old if old and keys.same_as(old) else place(channel, keys)

    @property
    def _beside_rewritten(self) -> Array:
        return (
            np.array([np.append(self.rewritten[:1], self.rewritten), np.append(self.rewritten, self.rewritten[-1:])])
            if len(self.rewritten)
            else np.ones((2, 1), dtype=bool)
        )

    def _left_by(self, channel: int) -> Array:
        """The old stops on which it has no key of the animator's. Nobody has posed it there."""
        edits, sources = self.keys[channel] if self.same_mode else None, self.match.sources
        if not edits:
            return np.zeros(len(sources), dtype=bool)
        is_ours = ~(edits.are_poses | self._keyed_anew)
        return (sources >= 0) & ((edits.rows < 0) | is_ours)

    def original(self, whole: Array, place: Placing) -> Track:
        """Channels get a key only where the animator set one, or where they would otherwise miss the pose."""
        old, stops, curves = self.record.original, self.match.stops, []
        keyed = np.array([self._first_keyed(channel) for channel in range(old.kind.width)])
        # Every stop but an untouched pin has to be a key of some channel.
        is_pin = self.record.pins[self.match.sources] & self.same.all(axis=1)
        types = self.track.types[rows_on(self.track.frames, stops)]
        is_pin &= ~keyed.any(axis=0) & (is_added(types) | (types == BREAKDOWN))
        keyed[keyed.sum(axis=1).argmax()] |= ~keyed.any(axis=0) & ~is_pin
        static = (
            np.where([curve is None for curve in self.track.curves], self.track.static, old.static)
            if self.same_mode
            else old.static
        )
        for channel, own in enumerate(keyed):
            is_free = is_pin if self.track.is_aligned else is_pin | self._left_by(channel)
            for last_try in (False, False, True):
                own |= last_try & ~is_free
                curve, rows = self._curve(channel, own, whole, place), np.flatnonzero(~(own | is_free))
                played = evaluate(curve, stops[rows]) if curve and len(rows) else static[channel]
                if not (missed := ~same_values(played, self.values[rows, channel])).any():
                    break
                own[rows[missed]] = True
            curves.append(curve)
        return Track(old.kind, tuple(curves), static)

    def turns(self, original: Track) -> Array:
        """Where the original's keys do not tell the way round that the animator sees, that becomes a choice."""
        record, stops, (scale, shift, related) = self.record, self.match.stops, self.symmetry
        is_known = self.intact | self.match.reversed
        turns = np.where(np.append(is_known, False), record.turns[self.gap_guides], np.nan)
        # A gap that is split, or that takes in another, shares out the turns that were chosen there.
        chosen, inside = offsets_of(~np.isnan(record.turns)), record.stops.searchsorted(self.former + MERGE_DISTANCE)
        ends = record.stops.searchsorted(self.former[1:] - MERGE_DISTANCE)
        were_chosen = ~is_known & (chosen[ends] > chosen[(inside[:-1] - 1).clip(0)])
        alike = (
            related[1:] & related[:-1] & ((np.diff(scale, axis=0) ** 2 + np.diff(shift, axis=0) ** 2).sum(axis=1) < 1)
        )
        keyed, partial = Gaps(original, stops), self._partial
        if not self.track.is_aligned:
            partial = partial | np.any([self._left_by(channel) for channel in range(original.kind.width)], axis=0)
        alike |= partial[1:] | partial[:-1]
        if len(gaps := np.flatnonzero(were_chosen)):
            turns[gaps] = turns_as_seen(keyed, Gaps(record.written, self.former), gaps, were_chosen[gaps])
        if len(gaps := np.flatnonzero(np.isnan(turns[:-1]) & ~(self.kept_ends | alike))):
            sound = mended(self.track, [fault for fault in find_jumps(self.track) if fault.safe])
            turns[gaps] = turns_as_seen(keyed, Gaps(sound, stops), gaps, were_chosen[gaps])
        return turns


def _in_order_of(record: Record, track: Track) -> Record | None:
    """An Euler order that was changed by hand reads the same angles anew."""
    if record.written.kind is track.kind:
        return record
    if not (isinstance(track.kind, Euler) and isinstance(record.written.kind, Euler)):
        return None
    if record.original.kind is not record.written.kind:
        return None
    original, written = (replace(own, kind=track.kind) for own in (record.original, record.written))
    # Angles that were one pose in the old order may be two in the new. There the keys count as posed since.
    theirs, ours = (Gaps(own, record.stops).values for own in (original, written))
    is_other = track.kind.apart(track.kind.poses(theirs), track.kind.poses(ours)) > SAME_POSE
    shifts = np.vstack([(theirs - ours) * is_other[:, None], np.zeros(track.kind.width)]).T
    pairs = zip(written.curves, shifts, strict=True)
    posed = written.with_curves([c and rescaled(c, 1.0, own[rows_on(record.stops, c.frames)]) for c, own in pairs])
    written, stale = posed if is_other.any() else written, ~np.zeros_like(record.stale)
    return replace(record, original=original, written=written, home=track.kind, stale=stale, endless=None, beneath=None)


def _is_unedited(track: Track, written: Track) -> bool:
    unkeyed = [curve is None for curve in track.curves]
    return is_as_written(track, written) and bool(same_values(track.static, written.static)[unkeyed].all())


def reconciled(stored: Record, track: Track, place: Placing) -> Planner[Record | None]:
    """None if the track no longer comes from the record, and is its own original."""
    record = _in_order_of(stored, track)
    if not (record and track.keyed):
        return None
    if _is_unedited(track, record.written):
        return replace(record, written=track)
    record, between = after_rescaling(replace(record, endless=None, beneath=None), track)
    if between:
        record = (yield from _with_edits(record, between, np.zeros(0), place)) or record
    parted, merged = unmerged(record, track)
    # Keys that merged on some channels alone would pass for a slide.
    if parted is track and not len(merged):
        record, parted = after_slides(record, track, place)
    return (yield from _with_edits(record, parted, merged, place))


def _with_edits(record: Record, track: Track, merged: Array, place: Placing) -> Planner[Record | None]:
    if not len(merged) and _is_unedited(track, record.written):
        return replace(record, written=track)
    match = without_fillers(matched(track, record.written, record.stops, merged), record, track)
    if not len(stops := match.stops) or (len(match.retraced) and record.original.kind is not track.kind):
        return None
    edits, track = _Edits(record, track, match), _retyped(track, stops[match.adopted])
    seen, was_traced = Gaps(track, stops), np.append(record.gaps.traced, False)[edits.guides[:-1]]
    is_traced = seen.hold_any(track.frames[track.types == TRACED])
    retraced = is_traced & edits.rewritten & edits.same_mode
    original = track
    if not record.is_own_original or (record.is_baked and record.gaps.have_inner_keys.any()):
        original = edits.original(edits.kept_ends & (is_traced | ~was_traced) & ~retraced, place)
        if len(spans := stops[stretches(retraced)]):
            whole = yield from keyed_on(track, spans.ravel(), record.tolerance)
            pieces = [whole.with_curves([curve.between(*span) for curve in whole.keyed]) for span in spans]
            original = spliced((yield from keyed_on(original, spans.ravel(), record.tolerance)), pieces, False)

    stale = edits.rewritten | record.stale[edits.guides[:-1]] | (edits.shifts[:-1] % 1 != 0)
    stale |= ~edits.kept_ends | unlike(original, record.original, stops, edits.shifts[:-1])
    goes_on_alike = all(
        (a.cycles, a.extrapolates) == (b.cycles, b.extrapolates)
        for a, b in zip(track.keyed, record.written.keyed, strict=False)
    )
    for end, source in ((0, 0), (-1, len(record.stops) - 1)) if len(stale) else ():
        is_outermost = abs(track.frames[end] - stops[end]) <= MERGE_DISTANCE
        stale[end] |= not (goes_on_alike and is_outermost and match.sources[end] == source)
    record = replace(record.on(stops, edits.gap_guides), original=original, written=track, turns=edits.turns(original))
    record = replace(record, choices=np.where(np.append(record.gaps.traced, False), AS_KEYED, record.choices))
    return replace(record, stale=np.append(record.with_listeners(stale), not len(stale)))
