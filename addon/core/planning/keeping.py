"""What becomes of a record when a job other than a bake writes the track."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..curves.curve import FREE, GENERATED, TRACED, Curve
from ..curves.gaps import overlapped
from ..curves.track import Track
from ..measuring.goal import Goal, spans_between, within
from ..originals.carrying import Placing
from ..originals.reconciling import reconciled
from ..originals.record import Beneath, Record
from .baking import Baked, noting
from .converting import Conversion, converted
from .effects import as_before, covering
from .holding import Draft, Measured, measured
from .pinning import as_seen
from .planner import Planner

NO_RECORD = (
    "its keys now hold the effect of a modifier, a cycle, extrapolation or a delta rotation, so no original is kept"
)


def _way_back(track: Track, record: Record, conversion: Conversion) -> Planner[Measured | None]:
    """The original itself, if the track was only converted from it and still plays as it does."""
    original = record.original
    if original.kind is not conversion.mode or record.is_baked or conversion.turn is not None or track.is_modified:
        return None
    result = yield from measured(Draft(original.completed(), Goal(track, conversion.seen)), conversion.tolerance)
    return result if result.holds else None


def converted_with_record(track: Track, record: Record | None, conversion: Conversion, lasting: bool) -> Planner[Baked]:
    """A `lasting` conversion is the animator's choice of mode. Any other is a bake's, which `restore` takes back."""
    if record and record.beneath:
        if not lasting and (uncovered := (yield from as_before(track, record.beneath, conversion))):
            return uncovered
    elif record and (back := (yield from _way_back(track, record, conversion))):
        return Baked(back, None)
    record = record and (yield from as_seen(record))
    result = yield from converted(record.written.under_modifiers_of(track) if record else track, conversion)
    if lasting and not record and len(result.track.frames) <= len(track.frames):
        return Baked(result, None)
    own = record or Record.of(track.unmodified(), conversion.tolerance)
    kept = own.converted_to(result) if conversion.turn is None and not track.is_modified else None
    if not (kept or lasting):
        return (yield from covering(result, Beneath.of(own, track, conversion.turn)))
    done = Baked(result, replace(kept, home=conversion.mode) if kept and lasting else kept)
    return noting(done, NO_RECORD) if record and record.is_baked and not kept else done


def _with_type(track: Track, frames: Array, old: int, new: int) -> Track:
    def retyped(curve: Curve) -> Curve:
        return replace(
            curve, types=np.where(np.isin(curve.frames, frames) & (curve.types == old), np.uint8(new), curve.types)
        )

    return track.with_curves([curve and retyped(curve) for curve in track.curves])


def _held_beside(curve: Curve, first: float, last: float) -> Curve:
    """Automatic handles would follow new keys between these frames, and pass that on along the curve."""
    types = curve.handle_types.copy()
    types[max(curve.frames.searchsorted(first) - 1, 0) : curve.frames.searchsorted(last, side="right") + 1] = FREE
    return replace(curve, handle_types=types)


def taken_in(record: Record, result: Measured, place: Placing) -> Planner[Baked]:
    """New motion as part of the original, with nothing more to update than there was."""
    record, track = (yield from as_seen(record)), replace(result.track, kind=record.written.kind)
    # The original takes traced keys just as they are.
    added = track.frames[within(result.goal.asked, track.frames) & (track.types == GENERATED)]
    held = [curve and _held_beside(curve, *result.goal.seen) for curve in record.original.curves]
    record = record if record.is_own_original else replace(record, original=record.original.with_curves(held))
    kept = yield from reconciled(record, _with_type(track, added, GENERATED, TRACED), place)
    if not kept:
        note = "its original was keyed in another mode, and is no longer kept"
        return noting(Baked(result, None), *[note] * record.is_baked)
    original, written = (_with_type(own, added, TRACED, GENERATED) for own in (kept.original, kept.written))
    stale = np.append(overlapped(kept.stops, *spans_between(record.stops)[record.stale[:-1]].T), False)
    return Baked(
        replace(result, track=replace(written, kind=result.track.kind)),
        replace(kept, original=original, written=written, stale=stale),
    )
