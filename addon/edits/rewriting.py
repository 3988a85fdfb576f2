"""The plan of a job that rewrites tracks in their own mode."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..blender.clips import Clip
from ..blender.keys import selected_frames
from ..blender.originals import Stored
from ..blender.reading import live_fcurves, present
from ..blender.targets import REPRESENTATIONS, Target
from ..core.arrays import Array
from ..core.channels.kind import Rotation
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.planning.holding import Measured
from .file import File
from .planning import no_keys_error, workload
from .plans import MUTED_REPLACED, Change, promise_of

RECORD_DROPPED = "these keys are its original from now on, so the curves from before its bake cannot be restored"


def selected_in(file: File, target: Target, clip: Clip) -> Array:
    """The frames of the selected rotation keys. An editor shows those of the assigned action alone."""
    fcurves = live_fcurves(file, target, clip, target.mode)
    if file.shown:
        is_assigned = (top := file.assigned(target.obj)) and top.clip is clip
        return selected_frames([fcurves[i] for i in file.shown[target] if is_assigned and i in fcurves])
    return selected_frames([fcurve for fcurve in fcurves.values() if not fcurve.hide] or fcurves.values())


def turning_clips(file: File, targets: Sequence[Target], clips: dict[Any, list[Clip]]) -> dict[Target, list[Clip]]:
    """Of each object's clips, those that turn each target. Other targets are left out."""
    return {t: own for t in targets if (own := [c for c in clips[t.obj] if live_fcurves(file, t, c, t.mode)])}


def _in_another_mode(targets: Sequence[Target], clips: dict[Any, list[Clip]]) -> Iterator[RotationError]:
    for target in targets:
        dead = {target.property_for(mode) for mode in REPRESENTATIONS} - {target.property_for(target.mode)}
        if any(clip.fcurves(target, prop) for clip in clips[target.obj] for prop in dead):
            yield RotationError(
                f"{target.place} has no rotation keys that play: they are of another mode. Set it back, or Repair"
            )


def keyed_clips(
    file: File, targets: Sequence[Target], actions: str, selected_keys: bool = False
) -> tuple[dict[Target, list[Clip]], dict[Target, float]]:
    """The chosen clips that turn each target, and the frames that they span. Other targets are left out."""
    chosen = {obj: file.chosen_clips(obj, actions) for obj in {target.obj for target in targets}}
    clips = turning_clips(file, targets, chosen)
    if not clips:
        raise next(_in_another_mode(targets, chosen), no_keys_error(targets, actions))
    if selected_keys:
        clips = {t: own for t in clips if (own := [clip for clip in clips[t] if len(selected_in(file, t, clip))])}
        if not clips:
            raise RotationError("No rotation key is selected. Select the keys at both ends of a segment")
    return clips, {target: workload(target, own)[0] + 1 for target, own in clips.items()}


def change_in_place(
    target: Target, clip: Clip | None, fcurves: dict[int, Any], track: Track, result: Measured
) -> Change:
    """New keys for the `fcurves` that make this track."""
    prop, notes = target.property_for(track.kind), result.notes
    pairs = zip(track.curves, result.track.curves, strict=True)
    curves = [None if new is None or (old is not None and new.same_as(old)) else new for old, new in pairs]
    stored = present(clip, target, prop) if clip and len(fcurves) < len(curves) else {}
    if any(new is not None and i in stored and i not in fcurves for i, new in enumerate(curves)):
        notes += (MUTED_REPLACED,)
    promise = promise_of(result, fcurves, track)
    return Change(target, clip, prop, curves, playing=track.curves, promise=promise, notes=notes)


def replacing_keys(
    file: File, target: Target, clip: Clip, fcurves: dict[int, Any], track: Track, result: Measured
) -> Change:
    """The new keys replace the animator's, and so any original that was kept."""
    change = change_in_place(target, clip, fcurves, track, result)
    if not isinstance(track.kind, Rotation):
        return change
    key, record = file.originals(clip).find(target.bone, track.unmodified())
    notes = change.notes + (RECORD_DROPPED,) * bool(record and record.is_baked)
    return change if key is None else replace(change, stored=Stored(key, None), notes=notes)
