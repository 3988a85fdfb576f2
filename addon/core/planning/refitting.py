"""Some gaps of a record written afresh from its original, among the keys that stay."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Span, segment_of, stretches
from ..channels import QUATERNION, Channels
from ..curves.curve import BEZIER, BREAKDOWN, CONSTANT, GENERATED, INSTANT, LINEAR, Curve, plain_curve
from ..curves.differences import unlike
from ..curves.gaps import nearest, rows_on
from ..curves.track import Track
from ..fitting.request import FitRequest, KeyPolicy, Metric, Source
from ..interpolation.keys import Sampler
from ..limits import check_range
from ..measuring.goal import Goal, spans_between, within
from ..originals.record import Record
from .beyond_keys import in_other_mode, in_same_mode
from .converting import Conversion, drafted_conversion
from .holding import Draft
from .paths import spin_step
from .pinning import bent, through_pins
from .planner import Planner, together
from .playback import with_joints, with_shared_easing
from .recipes import Recipe
from .routes import Route
from .short_way import reference_for, short_way_notes
from .splicing import cropped, keyed_on, on_keyed_values, spliced

VALUES_NOTE = "stay as they were where the method cannot arrive at the keyed values, which something else uses"
TRUE_SLERP = np.radians(0.004)  # what handles alone can reach on any arc, with no added key


@dataclass(frozen=True, eq=False)
class Writing:
    """Where a result goes."""

    mode: Channels
    seen: Span
    keeps_values: bool = False  # something blends or reads the channels, so each pose keeps its very values
    turn: Array | None = None  # a constant rotation to take in, with a change of mode


@dataclass(frozen=True, eq=False)
class _Piece:
    """The keys from one stop to a later one."""

    track: Track
    first: int
    last: int
    poses: Sampler  # that they follow
    longest_step: float
    every_frame: bool
    notes: tuple[str, ...] = ()


def left_notes(spans: Array, why: str) -> tuple[str, ...]:
    return (f"frames {spans[0, 0]:g} to {spans[-1, 1]:g} {why}",) if len(spans) else ()


class _Refit:
    def __init__(self, record: Record, writing: Writing, pins: Array) -> None:
        self.record, self.writing, self.stops, written = record, writing, record.stops, record.written
        self.is_in_place = writing.mode is written.kind
        self.types, self.unpinned = written.types, self.stops[:0]
        if record.stops is not written.frames:
            rows = rows_on(written.frames, self.stops)
            self.types = written.types[rows]
            # Generated keys stand in for poses only in a track that has no others.
            is_new_pin = (rows < 0) | ((self.types == GENERATED) & (pins | (GENERATED not in self.types[[0, -1]])))
            self.types, self.unpinned = np.where(is_new_pin, np.uint8(BREAKDOWN), self.types), self.stops[is_new_pin]

    def _start(self, stop: int) -> Array:
        """Where the values to write have a choice, they begin nearest to those that were there."""
        mode, frame = self.writing.mode, self.stops[stop : stop + 1]
        tracks = [track for track in (self.record.written, self.record.original) if track.kind is mode]
        return tracks[0].key_values[nearest(tracks[0].frames, frame)[0]] if tracks else mode.rest

    def _request(self, source: Source, kept: Curve, recipe: Recipe, policy: KeyPolicy) -> FitRequest:
        check_range(*source.joints[[0, -1]])
        policy = replace(policy, every_frame=True) if recipe.every_frame else policy
        return FitRequest(source, kept, Metric(self.writing.mode, recipe.tolerance), policy)

    def _kept(self, route: Route) -> Curve:
        """A key on every stop, with the interpolation that is likeliest to need no handles."""
        gaps, recipe = route.gaps, route.recipe
        is_straight = route.is_even and not recipe.way.smooth
        kinds = np.where(np.append(gaps.stepped, False), CONSTANT, LINEAR if is_straight else BEZIER)
        kept = plain_curve(self.stops, 0 * self.stops, kinds, self.types)
        is_paced = recipe.keeps_timing and not (is_straight or recipe.way.smooth or recipe.every_frame)
        return with_shared_easing(kept, gaps.track) if is_paced and gaps.on_every_key else kept

    def _by_method(self, route: Route, kept: Curve, first: int, last: int) -> Planner[_Piece]:
        recipe, original, mode, rows = route.recipe, self.record.original, self.writing.mode, slice(first, last + 1)
        joints, wanted = self.stops[rows], np.zeros(len(self.stops) - 1, dtype=bool)
        wanted[first:last] = True
        step = spin_step(route.gaps, route.turning, wanted)
        spins = step < np.inf
        if recipe.keeps_timing and not recipe.every_frame:
            step = min(step, original.longest_step)
            joints = joints if route.gaps.on_every_key and step == np.inf else with_joints(original, joints)
        is_true_slerp = recipe.method == "SLERP" and mode is QUATERNION and route.is_even and not recipe.horizon
        policy = KeyPolicy(
            short_arcs=spins or (route.on_own_angles and mode is not original.kind),
            polish=TRUE_SLERP if is_true_slerp else np.inf,
        )
        source = Source(route.motion, route.kind, joints, self._start(first), longest_step=step, turn=self.writing.turn)
        [spline] = yield [self._request(source, kept if wanted.all() else kept.keys_at(rows), recipe, policy)]
        shortened = route.turning.turned_round & wanted & np.isnan(self.record.turns[:-1])
        notes = short_way_notes(spans_between(self.stops)[shortened]) if shortened.any() else ()
        return _Piece(Track(mode, spline, mode.rest), first, last, route.poses, step, recipe.every_frame, notes)

    def _as_keyed(self, keyed: Track, recipe: Recipe, first: int, last: int) -> Planner[_Piece]:
        mode, frames = self.writing.mode, self.stops[first : last + 1]
        notes: tuple[str, ...] = ()
        is_copy = keyed.kind is mode and not recipe.every_frame
        track = keyed
        if not (is_copy and len(frames) == len(self.stops)):
            pins = frames[self.record.pins[first : last + 1]]
            track = (yield from keyed_on(keyed, pins, recipe.tolerance, BREAKDOWN)) if len(pins) else keyed
            track = yield from cropped(track, frames[0], frames[-1], recipe.tolerance)
        if recipe.every_frame:
            stepped = np.append(self.record.gaps.stepped[first:last], False)
            kept = plain_curve(frames, 0 * frames, np.where(stepped, CONSTANT, LINEAR), self.types[first : last + 1])
            source = Source(keyed, keyed.kind, frames, self._start(first), turn=self.writing.turn)
            [spline] = yield [self._request(source, kept, recipe, KeyPolicy(short_arcs=keyed.kind is not mode))]
            track = Track(mode, spline, mode.rest)
        elif not is_copy:
            alone = track.with_curves([replace(curve, cycles=None, extrapolates=False) for curve in track.keyed])
            conversion = Conversion(mode, recipe.tolerance, (frames[0], frames[-1]), self.writing.turn)
            reference = reference_for(alone, conversion.seen, self.writing.keeps_values, conversion.turn)
            draft = yield from drafted_conversion(reference, conversion, False)
            track, keyed, notes = draft.track, reference.track, draft.notes
        return _Piece(track, first, last, keyed.poses_at, keyed.longest_step, recipe.every_frame, notes)

    def planners(self, gaps: Array) -> Iterator[Planner[_Piece]]:
        record, written = self.record, self.record.written
        for recipe, own in record.groups(gaps):
            keyed, as_keyed = record.original, own
            if recipe and (record.original.moving or not np.isnan(record.turns).all()):
                if self.writing.keeps_values and recipe.path == "AUTO":
                    recipe = replace(recipe, path="AS_KEYED")  # a turn made shorter would arrive at other values
                route = Route(record.gaps, recipe, record.turns[:-1])
                keyed, as_keyed, kept = route.keyed, own & route.as_keyed, self._kept(route)
                for first, last in stretches(own & ~as_keyed).tolist():
                    yield self._by_method(route, kept, first, last)
            recipe = recipe or Recipe(tolerance=record.tolerance)
            if as_keyed.any() and self.is_in_place and keyed.kind is written.kind and not recipe.every_frame:
                differs = unlike(written, keyed, self.stops) | unlike(keyed, written, self.stops)
                as_keyed = as_keyed if as_keyed.all() and differs.any() else as_keyed & differs
            for first, last in stretches(as_keyed).tolist():
                yield self._as_keyed(keyed, recipe, first, last)

    def base(self, gaps: Array) -> Planner[Track]:
        """The written keys, less those that an outermost pose has left behind, going on as the original does."""
        written, original, stops = self.record.written, self.record.original, self.stops
        ends = gaps[[0, -1]] if len(gaps) else np.ones(2, dtype=bool)
        first, last = np.where(ends, stops[[0, -1]], written.frames[[0, -1]])
        if first > written.frames[0] or last < written.frames[-1]:
            written = yield from cropped(written, first, last, self.record.tolerance)
        if written is original or not (ends.any() and any(curve.extrapolates for curve in original.keyed)):
            return written
        # A channel that ended early has drifted from the pose by the end, along a slope that was fitted.
        if not written.is_aligned:
            written = yield from keyed_on(written, written.frames[[0, -1]], self.record.tolerance)
        written = yield from bent(written, original, self.record, np.array([0, len(stops) - 1])[ends], GENERATED)
        if original.kind is written.kind:
            return in_same_mode(original, written)
        return next(in_other_mode(Goal(original, self.writing.seen), written))

    def spliced_into(self, base: Track, pieces: list[_Piece]) -> Planner[tuple[Track, Array]]:
        """The base with the pieces in it, and the spans that they cover."""
        tracks, keeps_values, tolerance = (
            [piece.track for piece in pieces],
            self.writing.keeps_values,
            self.record.tolerance,
        )
        if keeps_values and self.is_in_place:
            inside = [self.stops[piece.first : piece.last + 1] for piece in pieces]
            tracks = yield from together([keyed_on(*pair, tolerance) for pair in zip(tracks, inside, strict=True)])
            tracks = [part for track in tracks for part in on_keyed_values(base, track, self.stops, tolerance)]
            ends = np.array([track.frames[[0, -1]] for track in tracks]).reshape(-1, 2)
        else:
            ends = self.stops[np.array([(piece.first, piece.last) for piece in pieces])]
        if len(tracks) == 1 and (ends[0, 0], ends[0, 1]) == (self.stops[0], self.stops[-1]):
            is_complete = self.is_in_place and len(tracks[0].keyed) == len(base.curves)
            return base.with_curves(tracks[0].curves) if is_complete else tracks[0], ends
        if not self.is_in_place:
            return spliced(tracks[0], tracks, False), ends
        if not tracks:
            return base, ends
        if len(pins := np.intersect1d(self.unpinned, ends)):
            base = yield from keyed_on(base, pins, tolerance, BREAKDOWN)
        return spliced((yield from keyed_on(base, ends.ravel(), tolerance)), tracks, keeps_values), ends


def _motion_of(pieces: list[_Piece], stops: Array) -> Sampler:
    samplers = list(dict.fromkeys(piece.poses for piece in pieces))
    if len(samplers) == 1:
        return samplers[0]
    bounds = stops[[*(piece.first for piece in pieces), pieces[-1].last]]
    numbers = np.array([samplers.index(piece.poses) for piece in pieces])

    def poses(at: Array) -> Array:
        found, own = np.empty((len(at), 4)), numbers[segment_of(bounds, at)]
        for number in np.unique(own).tolist():
            found[own == number] = samplers[number](at[own == number])
        return found

    return poses


def _asked(record: Record, chosen: Array) -> Array:
    """The chosen gaps. The poses between them are left out, so that they are judged as they played before."""
    if not all(recipe.way.hits_keys for recipe in record.recipes):
        return record.stops[stretches(chosen)]
    spans, is_posed = spans_between(record.stops), record.posed
    if is_posed.all():
        return spans[chosen]
    # Where a channel has slid away from the others, the original says what the pose is.
    if len(spans) and not record.written.goes_on:
        spans[[0, -1], [0, 1]] = np.where(is_posed[[0, -1]], record.stops[[0, -1]], [-np.inf, np.inf])
    parts = is_posed[1:-1] | ~(chosen[1:] & chosen[:-1])
    return np.column_stack([spans[chosen & np.append(True, parts), 0], spans[chosen & np.append(parts, True), 1]])


def _free(record: Record, chosen: Array) -> Array:
    """The chosen gaps, and any stop at the end of one on which the written keys hold no pose."""
    if not chosen.any() or record.posed.all():
        return spans_between(record.stops)[chosen]
    spans = _asked(record, chosen)
    return spans + np.isin(spans, record.stops[~record.posed]) * np.array([-INSTANT, INSTANT])


def holds_a_tolerance(record: Record, gaps: Array) -> bool:
    """Unless all these gaps have a key on every frame."""
    return not gaps.any() or not all(recipe and recipe.every_frame for recipe, _ in record.groups(gaps))


def refitted(record: Record, gaps: Array, writing: Writing) -> Planner[Draft]:
    """A new mode needs every gap."""
    refit, stops = _Refit((yield from through_pins(record)), writing, record.pins), record.stops
    base = (yield from refit.base(gaps)) if refit.is_in_place else record.original
    pieces = sorted((yield from together(list(refit.planners(gaps)))), key=lambda piece: piece.first)
    if not pieces:
        return Draft(base, Goal(base, writing.seen))
    new, reached = yield from refit.spliced_into(base, pieces)
    fitted, dense = np.zeros((2, len(gaps)), dtype=bool)
    for piece in pieces:
        (dense if piece.every_frame else fitted)[piece.first : piece.last] = True
    notes = tuple(note for piece in pieces for note in piece.notes)
    if writing.keeps_values:
        left = (fitted | dense) & ~within(reached, (stops[1:] + stops[:-1]) / 2)
        notes, fitted, dense = (
            notes + left_notes(spans_between(stops)[left], VALUES_NOTE),
            fitted & ~left,
            dense & ~left,
        )
    is_bounded = holds_a_tolerance(record, gaps)
    goal = Goal(
        base,
        writing.seen,
        asked=_asked(record, fitted if is_bounded else dense),
        motion=_motion_of(pieces, stops),
        # Keys on every frame hold no tolerance, and must not keep the others from holding theirs.
        free=_free(record, dense & is_bounded),
        longest_step=min(piece.longest_step for piece in pieces),
        turn=writing.turn,
    )
    return Draft(in_same_mode(base, new) if refit.is_in_place else next(in_other_mode(goal, new)), goal, notes)
