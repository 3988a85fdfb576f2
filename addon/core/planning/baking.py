"""The jobs that write keys from a record: baking, choosing turns, updating and restoring."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Span, segment_of
from ..curves.curve import BREAKDOWN, FINEST_STEP, MERGE_DISTANCE, as_played
from ..curves.gaps import Gaps, nearest, rows_on
from ..curves.track import Track
from ..errors import RotationError
from ..fitting.request import KeyPolicy, Metric
from ..measuring.goal import Goal, spans_between, within
from ..measuring.wanted import Goals
from ..originals.record import Beneath, Record
from ..rotation.quaternion import turn_between
from .converting import Conversion, converted
from .holding import Draft, Measured, held, measured
from .paths import turns_as_seen
from .periods import on_one_period
from .pinning import as_seen, through_pins
from .planner import Planner
from .playback import playback_of
from .recipes import Recipe
from .refitting import VALUES_NOTE, Writing, holds_a_tolerance, left_notes, refitted
from .tracing import is_pose

TRACED_NOTE = "hold Generated keys that are the only record of their motion, and stay. Delete those to bake there"
ON_TOP_NOTE = "its modifiers still act on top of the baked keys"


@dataclass(frozen=True, eq=False)
class Baked:
    result: Measured
    record: Record | None  # None if the result is its own original from now on


def _judged(drafting: Callable[[], Planner[Draft]], tolerance: float, bounded: bool) -> Planner[Measured]:
    if bounded:
        return (yield from held(drafting, tolerance))
    return (yield from measured((yield from drafting()), tolerance, bounded=False))


def _refit(record: Record, gaps: Array, writing: Writing, share: float = 1.0) -> Planner[Measured]:
    """To this share of the recipes' tolerances."""
    if share != 1:
        recipes = tuple(replace(recipe, tolerance=share * recipe.tolerance) for recipe in record.recipes)
        record = replace(record, recipes=recipes, tolerance=share * record.tolerance)
    recipes = tuple(recipe or Recipe(tolerance=record.tolerance) for recipe, _ in record.groups(gaps))
    fitted = [recipe for recipe in recipes if not recipe.every_frame]
    tolerance = max((recipe.tolerance for recipe in fitted or recipes), default=record.tolerance)
    return _judged(lambda: refitted(record, gaps, writing), tolerance, holds_a_tolerance(record, gaps))


def _after(record: Record, gaps: Array, result: Measured) -> Record:
    record = replace(record, written=result.track, stale=np.append(record.stale[:-1] & ~gaps, False))
    # A range that changed nothing has left no pins.
    if not record.gaps.on_every_key:
        rows = np.flatnonzero(rows_on(result.track.frames, record.stops) >= 0)
        record = record.on(record.stops[rows], rows)
    return record


def _in_new_mode(record: Record, gaps: Array, track: Track, writing: Writing) -> Planner[Baked]:
    if gaps.all() and len(gaps) and not track.drifts:
        result = yield from _refit(record, gaps, writing)
        return Baked(result, _after(record, gaps, result))
    record = yield from as_seen(record)
    # What lies outside the bake belongs to the old mode, so bake there and then convert the whole.
    first = yield from _refit(record, gaps, replace(writing, mode=track.kind, turn=None), 0.5)
    conversion = Conversion(writing.mode, first.tolerance, writing.seen, writing.turn, True, not first.bounded)
    second = yield from converted(first.track, conversion)
    endless = first.goal.endless and second.goal.endless
    goal = replace(first.goal, turn=writing.turn, seen=second.goal.seen, endless=endless)
    draft = Draft(second.track, goal, first.notes + second.notes)
    result = yield from measured(draft, 2 * first.tolerance, first.bounded)
    if second.goal.endless:
        return Baked(result, _after(record, gaps, result))
    beneath = Beneath(_after(record, gaps, first))
    return Baked(result, replace(Record.of(result.track, record.tolerance), home=record.home, beneath=beneath))


def rewritten(record: Record, gaps: Array, track: Track, writing: Writing) -> Planner[Baked]:
    """These gaps made afresh. `track` is the written one with its modifiers, which stay on top: see `effects`."""
    if any(c.modified and c.modified.repeats and not track.spans(c) for c in track.keyed):
        raise RotationError(
            "a restricted Cycles modifier repeats a channel with keys of its own. Key all channels alike"
        )
    if len(gaps) and not gaps.all():  # new keys meet the old ones on the pose that plays
        record = yield from as_seen(record, np.append(gaps, gaps[-1]) != np.append(gaps[0], gaps))
    writing = replace(writing, keeps_values=writing.keeps_values or track.is_modified or track.has_offset)
    if writing.mode is not track.kind:
        return (yield from _in_new_mode(record, gaps, track, writing))
    result = yield from _refit(record, gaps, writing)
    return noting(Baked(result, _after(record, gaps, result)), *[ON_TOP_NOTE] * track.is_modified)


def noting(baked: Baked, *notes: str) -> Baked:
    return replace(baked, result=replace(baked.result, notes=(*baked.result.notes, *notes))) if notes else baked


def _unrolled(record: Record, tolerance: float, seen: Span) -> Planner[Record]:
    """Channels that cycle apart have no one cycle to bake, so every repeat that is seen becomes poses."""
    track = record.written
    metric, keep = Metric(track.kind, tolerance), is_pose(track)
    request = playback_of(track, keep, metric, KeyPolicy(), track.key_values[0], span=seen, joint_type=BREAKDOWN)
    request = replace(request, source=replace(request.source, start=track.values_at(request.source.joints[:1])[0]))

    def drafting() -> Planner[Draft]:
        [spline] = yield [request]
        return Draft(track.with_curves(spline), Goal(track, seen, endless=False))

    return Record.of((yield from held(drafting, tolerance)).track, tolerance)


def on_one_cycle(
    record: Record, tolerance: float, seen: Span, work: Callable[[Record], Planner[Baked]]
) -> Planner[Baked]:
    """The work on the record, or on its repeats as keys if its channels cycle apart."""
    if record.written.cycles_as_one and record.original.cycles_as_one:
        return (yield from work(record))
    endless = record.source
    if not record.written.cycles_as_one and (once := (yield from on_one_period(record.written, tolerance / 8))):
        note = "its channels cycled apart, and now share one cycle, from frame {:g} to {:g}"
        baked = yield from work(replace(Record.of(once, tolerance), endless=endless))
        return noting(baked, note.format(*once.frames[[0, -1]]))
    unrolled = replace((yield from _unrolled(record, tolerance / 2, seen)), endless=endless)
    baked, (first, last) = (yield from work(unrolled)), unrolled.stops[[0, -1]].tolist()
    goal = replace(baked.result.goal, seen=(first, last), endless=False)
    if baked.result.track.kind is record.written.kind:
        goal = replace(goal, before=record.written)
        # Keying the repeats ends them, which is not worth a bake that changes nothing.
        as_baked = Draft(record.written, Goal(baked.result.track, (first, last), endless=False))
        if baked.result.bounded and (yield from measured(as_baked, tolerance)).holds:
            same = yield from measured(Draft(record.written, Goal(record.written, seen), baked.result.notes), tolerance)
            return Baked(same, None if record.is_own_original else record)
    result = yield from measured(Draft(baked.result.track, goal, baked.result.notes), tolerance, baked.result.bounded)
    note = f"its channels cycled apart, so their repeats are now keyed, from frame {first:g} to {last:g}"
    note += ". For a longer scene, bake it again"
    return noting(replace(baked, result=result), note)


def _pinned(record: Record, frames: Span, gaps: Array) -> Planner[tuple[Record, Array]]:
    """The record with a stop wherever the range cuts these gaps, on the pose that plays there, and the gaps inside."""
    track, stops = record.written, record.stops
    first, last = max(frames[0], stops[0]), min(frames[1], stops[-1])
    if last <= first + MERGE_DISTANCE:
        raise RotationError(f"it has no keyed motion from frame {frames[0]:g} to {frames[1]:g}")
    ends = as_played(np.array([first, last]))
    ends = np.where(rows_on(track.frames, ends) < 0, ends, track.frames[nearest(track.frames, ends)])
    # The very middle of a flip has no orientation to pin.
    ends += track.kind.without_pose(track.values_at(ends))[0] * np.array([FINEST_STEP, -FINEST_STEP])
    pins = ends[(rows_on(stops, ends) < 0) & within(spans_between(stops)[gaps & ~record.gaps.traced], ends)]
    if len(pins):
        stops = np.union1d(stops, pins)
        rows = record.stops.searchsorted(stops, side="right") - 1
        record, gaps = record.on(stops, rows), gaps[rows[:-1]]
        if record.is_baked:
            cut, turns = np.flatnonzero(np.isin(stops[1:], pins) | np.isin(stops[:-1], pins)), record.turns.copy()
            keyed = (yield from through_pins(record)).gaps
            turns[cut] = turns_as_seen(keyed, Gaps(track, stops), cut, ~np.isnan(turns[cut]))
            record = replace(record, turns=turns)
    return record, gaps & (stops[:-1] >= ends[0] - MERGE_DISTANCE) & (stops[1:] <= ends[1] + MERGE_DISTANCE)


def _unpinned(record: Record, gaps: Array) -> tuple[Record, Array]:
    """Without the pins of earlier ranges that lie between two of these gaps."""
    stays = ~(record.pins & np.append(gaps, False) & np.append(False, gaps)) if not record.gaps.on_every_key else None
    if stays is None or stays.all():
        return record, gaps
    return record.on(record.stops[stays], np.flatnonzero(stays)), gaps[stays[:-1]]


def asked_everywhere(goal: Goal, wanted: Goal, less: Array | None = None) -> Goal:
    """The goal, with the poses that another one wants as its motion on every frame, less a constant turn."""
    goals = Goals([wanted])

    def motion(frames: Array) -> Array:
        poses = goals.wanted(frames, np.array([0, len(frames)])).poses
        return poses if less is None else turn_between(less, poses)

    return replace(goal, asked=np.array([[-np.inf, np.inf]]), motion=motion)


def as_new_motion(result: Measured) -> Measured:
    """To the file, what was made from other keys than those that play is new on every frame."""
    return replace(result, goal=asked_everywhere(result.goal, replace(result.goal, turn=None)))


def baked(
    record: Record, track: Track, recipe: Recipe, writing: Writing, frames: Span | None, selected: Array | None = None
) -> Planner[Baked]:
    """The recipe in the gaps of a range, or between the keys on the `selected` frames, or else everywhere."""

    def work(record: Record) -> Planner[Baked]:
        gaps = np.ones(len(record.stops) - 1, dtype=bool) if selected is None else selected_gaps(record.stops, selected)
        if frames:
            record, gaps = yield from _pinned(record, frames, gaps)
        traced = gaps & record.gaps.traced
        notes = left_notes(spans_between(record.stops)[traced], TRACED_NOTE) if traced.any() else ()
        record, chosen = _unpinned(record, gaps & ~traced)
        record = record.following(recipe, chosen)
        is_whole = gaps.all() and writing.mode is not track.kind
        return noting((yield from rewritten(record, chosen | is_whole, track, writing)), *notes)

    own = record.source
    is_plain = not frames and selected is None and np.isnan(record.turns).all()
    if is_plain and not own.cycles_as_one and own.kind is track.kind:
        afresh = replace(Record.of(own, record.tolerance), home=record.home)
        done = yield from on_one_cycle(afresh, recipe.tolerance, writing.seen, work)
        return done if own is record.written else replace(done, result=as_new_motion(done.result))
    return (yield from on_one_cycle(record, recipe.tolerance, writing.seen, work))


def selected_gaps(stops: Array, selected: Array) -> Array:
    """The gaps from one selected pose to the next. Failing any, those that a selected key begins or lies in."""
    on = rows_on(selected, stops) >= 0
    gaps = on[1:] & on[:-1]
    if len(gaps) and not gaps.any():
        gaps[segment_of(stops, selected + MERGE_DISTANCE)] = True
    return gaps


def with_turns(record: Record, track: Track, writing: Writing, turns: int, selected: Array) -> Planner[Baked]:
    """The selected gaps going round this many turns more than the short way."""

    def work(record: Record) -> Planner[Baked]:
        gaps = selected_gaps(record.stops, selected)
        if not len(gaps):
            raise RotationError("it has a single pose, and so no segment to turn. Key another pose")
        for left, why in (
            (record.gaps.traced, "hold Generated keys that are the only record of their motion. Delete those first"),
            (record.gaps.stepped, "are stepped, so nothing turns between them. Give the key another interpolation"),
        ):
            if not (gaps & ~left).any():
                raise RotationError(*left_notes(spans_between(record.stops)[gaps], why))
            gaps &= ~left
        record = replace(record, turns=np.where(np.append(gaps, False), turns, record.turns))
        baked = yield from rewritten(record, record.with_listeners(gaps), track, writing)
        if any(note.endswith(VALUES_NOTE) for note in baked.result.notes):
            raise RotationError(
                "other turns would change its keyed values, which a blend, a driver, a modifier or an offset cycle "
                "uses. Switch that off first"
            )
        return baked

    return on_one_cycle(record, record.tolerance, writing.seen, work)


def updated(record: Record, track: Track, writing: Writing) -> Planner[Baked]:
    """The stale gaps made afresh."""
    if not record.written.cycles_as_one:
        raise RotationError(
            "its channels cycle apart. Give them the same Cycles and the same end keys, or Bake to key the repeats"
        )
    return on_one_cycle(
        record, record.tolerance, writing.seen, lambda own: rewritten(own, own.stale[:-1], track, writing)
    )


def restored(record: Record, writing: Writing) -> Planner[Baked]:
    """The original, converted if the mode to write is another."""
    original, kept = record.source, None
    if original.kind is writing.mode:
        result = yield from measured(Draft(original, Goal(original, writing.seen)), record.tolerance)
    else:
        result = yield from converted(original, Conversion(writing.mode, record.tolerance, writing.seen))
        kept = Record.of(original, record.tolerance).converted_to(result)
        kept = kept and replace(kept, home=writing.mode)
    return Baked(as_new_motion(result), kept)


def restored_in(record: Record, track: Track, writing: Writing, selected: Array) -> Planner[Baked]:
    """The original's curves in the selected gaps alone."""
    record, gaps = _unpinned(record, selected_gaps(record.stops, selected))
    record = replace(record, turns=np.where(np.append(gaps, False), np.nan, record.turns)).following(None, gaps)
    return rewritten(record, record.with_listeners(gaps), track, writing)
