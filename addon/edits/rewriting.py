"""The plan of a job that rewrites tracks in their own mode."""

from collections.abc import Callable, Sequence

from ..blender.clips import Clip
from ..blender.reading import live_fcurves, present, read_track
from ..blender.targets import Target
from ..core.curves.track import Track
from ..core.fitting.splines import Fit
from ..core.planning.planner import Planner, together
from .plans import MUTED_REPLACED, Change, File, Plan, Promise, named, no_keys_error, workload


def keyed_clips(
    file: File, targets: Sequence[Target], actions: str
) -> tuple[dict[Target, list[Clip]], dict[Target, float]]:
    """The chosen clips that turn each target, and the frames that they span. Other targets are left out."""
    chosen = {obj: file.chosen_clips(obj, actions) for obj in {target.obj for target in targets}}
    clips = {
        t: own for t in targets if (own := [clip for clip in chosen[t.obj] if live_fcurves(file, t, clip, t.mode)])
    }
    if not clips:
        raise no_keys_error(targets, actions)
    return clips, {target: workload(target, own)[0] + 1 for target, own in clips.items()}


def change_in_place(target: Target, clip: Clip | None, track: Track, fit: Fit, tolerance: float) -> Change:
    prop, notes = target.property_for(track.kind), fit.notes
    stored = present(clip, target, prop) if clip else {}
    if any(
        new is not None and old is None and i in stored
        for i, (old, new) in enumerate(zip(track.curves, fit.curves, strict=True))
    ):
        notes += (MUTED_REPLACED,)
    return Change(
        target,
        clip,
        prop,
        fit.curves,
        promise=Promise(track.kind, track.static, fit, tolerance, track.key_count),
        notes=notes,
    )


def rewriting(
    file: File,
    target: Target,
    clips: Sequence[Clip],
    tolerance: float,
    planner_for: Callable[[Clip, Track], Planner[Fit]],
) -> Planner[Plan]:
    tracks = {clip: track for clip in clips if (track := read_track(file, target, clip)) and track.keyed}
    fits = yield from together([named(clip, planner_for(clip, track)) for clip, track in tracks.items()])
    pairs = zip(tracks.items(), fits, strict=True)
    return Plan(
        target, [change_in_place(target, clip, track, fit, tolerance) for (clip, track), fit in pairs if fit.key_count]
    )
