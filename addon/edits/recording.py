"""Tracks with their records: finding the original, and keeping it beside what a job writes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..blender.clips import RECORDS, Clip
from ..blender.originals import Stored
from ..blender.reading import live_fcurves, present, track_in
from ..blender.scratch import with_placed_handles
from ..blender.targets import Target
from ..blender.transaction import Setting
from ..core.arrays import Array, are_equal
from ..core.curves.curve import Curve
from ..core.curves.differences import is_as_written
from ..core.curves.soundness import check_sound
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.originals.encoding import encoded
from ..core.originals.pasting import pasted_over
from ..core.originals.reconciling import reconciled
from ..core.originals.record import Record
from ..core.planning.baking import Baked, as_new_motion
from ..core.planning.planner import Planner, together
from .file import File
from .planning import named
from .plans import Change, Plan
from .rewriting import change_in_place, keyed_clips

NOT_BAKED = "The chosen targets and actions have no stored original. Bake them first"
PASTED = "none of its keys are those of its bake any more, so they take the place of its original"
EFFECT_EDITED = (
    "its keys hold an effect that a bake keyed, and have been edited, so they take the place of its original"
)


@dataclass(frozen=True, eq=False)
class Recorded:
    """A track as the file has it."""

    target: Target
    clip: Clip
    fcurves: dict[int, Any]
    track: Track
    key: str | None = None  # of its entry in the action
    record: Record | None = None  # with the animator's edits carried over
    is_edited: bool = False  # since the record was stored
    notes: tuple[str, ...] = ()

    def placed(self, channel: int, curve: Curve) -> Curve:
        fcurve = self.fcurves.get(channel) or next(iter(self.fcurves.values()))
        return with_placed_handles(curve, fcurve.auto_smoothing)

    def own_record(self, tolerance: float) -> Record:
        """Its record, or one that takes the track for its own original."""
        check_sound(bare := self.track.unmodified())
        return self.record or Record.of(bare, tolerance)

    def storing(self, record: Record | None) -> Stored | None:
        return Stored(self.key, encoded(record) if record else None) if record or self.key is not None else None


Work = Callable[[Recorded], Planner[Baked | None]]


def recorded_clips(
    file: File, targets: Sequence[Target], actions: str, selected_keys: bool = False
) -> tuple[dict[Target, list[Clip]], dict[Target, float]]:
    """Like `keyed_clips`, for the clips that keep any original."""
    keyed, weights = keyed_clips(file, targets, actions, selected_keys)
    clips = {target: own for target in keyed if (own := [c for c in keyed[target] if RECORDS in c.action])}
    if not clips:
        raise RotationError(NOT_BAKED)
    return clips, {target: weights[target] for target in clips}


def recorded(file: File, target: Target, clip: Clip, fcurves: dict[int, Any], track: Track) -> Planner[Recorded]:
    bare = track.unmodified()
    key, stored = file.originals(clip).find(target.bone, bare) if not target.delta else (None, None)
    found = Recorded(target, clip, fcurves, track, key)
    if not stored:
        return found
    check_sound(bare)
    if track.kind.prop == stored.written.kind.prop:
        muted = present(clip, target, track.kind.prop, track.kind.width).keys() - fcurves.keys()
        if any(stored.written.curves[channel] for channel in muted):
            raise RotationError("a channel has been muted since it was written. Unmute it, or delete it")
    if pasted := pasted_over(stored, bare):
        return replace(found, record=pasted, is_edited=True, notes=(PASTED,) * stored.is_baked)
    record = yield from reconciled(stored, bare, found.placed)
    notes = (EFFECT_EDITED,) * bool(stored.beneath and stored.is_baked and not (record and record.is_baked))
    return replace(found, record=record, is_edited=not is_as_written(bare, stored.written), notes=notes)


def unkeyed_settings(file: File, target: Target, clip: Clip, result: Track, values: Array) -> list[Setting]:
    """A channel that loses its keys would stay wherever they last put it."""
    if not any(use.clip is clip for use in file.playing(target.obj)):
        return []
    values = np.where([curve is None for curve in result.curves], result.static, values)
    return [(target.owner, target.property_for(result.kind), values.tolist())]


def _has_the_values(written: Track, track: Track) -> bool:
    return all(are_equal(a.values, b.values) for a, b in zip(written.keyed, track.keyed, strict=True))


def _rewritten(file: File, target: Target, clip: Clip, work: Work) -> Planner[Change | None]:
    fcurves = live_fcurves(file, target, clip, target.mode)
    if not (track := track_in(file, target, clip, target.mode, fcurves)).keyed:
        return None
    found = yield from recorded(file, target, clip, fcurves, track)
    if not (done := (yield from work(found))):
        return None
    result, record = done.result, done.record
    if found.record and not _has_the_values(found.record.written, track):  # as where merged keys were parted
        result = as_new_motion(result)
    lost = [i for i, (old, new) in enumerate(zip(track.curves, result.track.curves, strict=True)) if old and not new]
    if any(fcurves[channel].modifiers for channel in lost if track.is_modified):
        result, lost = replace(result, track=result.track.completed()), []
        record = record and replace(record, written=result.track)
    change = change_in_place(target, clip, fcurves, track, result)
    stored, notes = found.storing(record), change.notes + found.notes
    return replace(change, removed=tuple(lost), stored=stored, notes=notes, follows_edit=found.is_edited)


def rewriting_records(file: File, target: Target, clips: Sequence[Clip], work: Work) -> Planner[Plan]:
    """The plan of a job that writes a target's tracks from their records, in their own mode."""
    changes = yield from together([named(clip, _rewritten(file, target, clip, work)) for clip in clips])
    plan = Plan(target, list(filter(None, changes)), makes_motion=True)
    for change, promise in plan.promises:
        if change.removed and change.clip:
            plan.settings += unkeyed_settings(
                file, target, change.clip, promise.result.track, target.values(target.mode)
            )
    return plan
