"""Jobs on a track whose keys hold the effect of modifiers, extrapolation or a delta rotation, or are about to.

Another mode cannot keep those, so a job works on the record beneath them, and their effect is keyed afterwards.
"""

from collections.abc import Callable
from dataclasses import replace

from ..arrays import Array
from ..curves.track import Track
from ..measuring.goal import Goal
from ..originals.added_keys import SAME_POSE
from ..originals.record import Beneath, Record
from ..rotation.quaternion import IDENTITY, angle_between, quaternion_product
from .baking import ON_TOP_NOTE, Baked, asked_everywhere, noting, restored
from .converting import Conversion, converted
from .holding import Draft, Measured, measured
from .planner import Planner, tightened
from .refitting import Writing

Work = Callable[[Record, Track, Writing], Planner[Baked]]
SHARE = 0.5  # of the tolerance, for each of the two fits whose errors add up


def _combined(*turns: Array | None) -> Array | None:
    """The last turn first. None if they cancel."""
    total = IDENTITY
    for turn in turns:
        total = total if turn is None else quaternion_product(total, turn)
    return total if angle_between(total, IDENTITY) > SAME_POSE / 100 else None


def covering(result: Measured, beneath: Beneath) -> Planner[Baked]:
    """With the record of keys that hold this effect."""
    inner, kept = beneath.record, None
    if inner.is_baked and not beneath.is_modified and (kept := inner.converted_to(result)):
        # Later edits can go into an original that is turned alike.
        conversion = Conversion(inner.original.kind, inner.tolerance, result.goal.seen, beneath.turn, keeps_values=True)
        turned = yield from converted(inner.original, conversion)
        kept = replace(kept, original=turned.track, endless=None) if turned.goal.endless else None
    home = beneath.mode if beneath.is_modified else inner.home
    return Baked(result, replace(kept or Record.of(result.track, inner.tolerance), home=home, beneath=beneath))


def _with_record_of(done: Baked, beneath: Beneath) -> Beneath:
    return replace(beneath, record=done.record or Record.of(done.result.track, beneath.record.tolerance))


def _keyed(keys: Measured, beneath: Beneath, writing: Writing) -> Planner[Measured]:
    """What these keys play under the effect."""
    conversion = Conversion(writing.mode, SHARE * keys.tolerance, writing.seen, beneath.turn, True, not keys.bounded)
    result = yield from converted(beneath.acting_on(keys.track), conversion)
    notes = tuple(note for note in keys.notes if note != ON_TOP_NOTE) + result.notes
    return replace(result, notes=notes, tolerance=keys.tolerance, bounded=keys.bounded)


def _in_place_of_the_keys(done: Baked, turn: Array | None) -> Baked:
    """To the file it is new motion, of which only this turn comes out of the present delta."""
    result = done.result
    goal = asked_everywhere(Goal(result.track, result.goal.seen, result.goal.endless, turn=turn), result.goal, turn)
    return replace(done, result=replace(result, goal=goal))


def _worked_on(beneath: Beneath, writing: Writing, work: Work) -> Planner[Baked]:
    record, track = beneath.record, beneath.acting_on(beneath.record.written)
    done = yield from tightened(
        beneath_effects(record, track, replace(writing, mode=track.kind, turn=None), work), SHARE
    )
    if beneath.is_modified or record.beneath or writing.mode is track.kind:
        result = yield from _keyed(done.result, beneath, writing)
    else:  # a method can take in a turn as it goes, with fewer keys than a second fit needs
        result = (yield from work(record, track, replace(writing, turn=beneath.turn))).result
    return (yield from covering(result, _with_record_of(done, beneath)))


def beneath_effects(record: Record, track: Track, writing: Writing, work: Work) -> Planner[Baked]:
    """The work on the animator's own curves, whatever has been or has to be keyed on top of them."""
    if writing.mode is not track.kind and (track.is_modified or writing.turn is not None):
        return (yield from _worked_on(Beneath.of(record, track, writing.turn), writing, work))
    if not record.beneath:
        return (yield from work(record, track, writing))
    done = _in_place_of_the_keys((yield from _worked_on(record.beneath, writing, work)), None)
    done = replace(done, record=done.record and replace(done.record, home=record.home))
    return noting(done, *[ON_TOP_NOTE] * track.is_modified)


def _uncovered(record: Record, writing: Writing, takes_modifiers: bool) -> Planner[Baked]:
    beneath = record.beneath or Beneath(record)
    beneath = replace(beneath, turn=_combined(writing.turn, beneath.turn))
    if record.beneath and not beneath.is_modified:
        return (yield from _uncovered(beneath.record, replace(writing, turn=beneath.turn), takes_modifiers))
    if not record.beneath and beneath.turn is None:
        return (yield from restored(record, writing))
    mode = beneath.mode if beneath.is_modified else record.source.kind
    done = yield from tightened(_uncovered(beneath.record, Writing(mode, writing.seen), False), SHARE)
    if takes_modifiers and mode is writing.mode and beneath.turn is None:
        track = beneath.acting_on(done.result.track)
        draft = Draft(track, Goal(track, writing.seen, endless=False))
        return Baked((yield from measured(draft, record.tolerance)), done.record)
    return (yield from covering((yield from _keyed(done.result, beneath, writing)), _with_record_of(done, beneath)))


def restored_with_effects(record: Record, track: Track, writing: Writing) -> Planner[Baked]:
    """The original with its modifiers, or with their effect keyed where they cannot come back."""
    if not record.beneath and writing.turn is None:
        return (yield from restored(record, writing))
    return _in_place_of_the_keys((yield from _uncovered(record, writing, not track.is_modified)), writing.turn)


def as_before(track: Track, beneath: Beneath, conversion: Conversion) -> Planner[Baked | None]:
    """The keys and modifiers beneath a track, if this conversion leads back to them and it still plays as they do."""
    if track.is_modified or beneath.mode is not conversion.mode or _combined(conversion.turn, beneath.turn) is not None:
        return None
    record, keys = beneath.record, beneath.record.written.completed()
    goal = Goal(track, conversion.seen, endless=False, turn=conversion.turn)
    result = yield from measured(Draft(beneath.acting_on(keys), goal), conversion.tolerance)
    return Baked(result, replace(record, written=keys) if record.tells_more else None) if result.holds else None
