"""Take the jitter out of captures."""

from collections.abc import Sequence

from ..blender.clips import Clip
from ..blender.reading import live_fcurves
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.channels import LOCATION, Channels
from ..core.curves.soundness import check_sound
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.filters.smoothing import NO_SAMPLES, Smoothed, smoothed_all
from ..core.planning.planner import Planner
from ..core.planning.repairing import on_its_keys
from ..core.report import Job, Message, Report
from ..edits.captures import Settings, in_turn, keeps_values, sampled_track
from ..edits.distances import apply_and_measure
from ..edits.file import File
from ..edits.planning import naming, no_keys_error, planned
from ..edits.plans import Change, Plan
from ..edits.rewriting import replacing_keys
from ..options import SmoothOptions

Key = tuple[Target, Clip, Channels]


def _sound_tracks(file: File, target: Target, clips: Sequence[Clip], report: Report) -> dict[Key, Track]:
    """A target that has a bad key is named in the report, and has none."""
    keys = [(target, clip, kind) for clip in clips for kind in (target.mode, LOCATION)]
    tracks = {key: track for key in keys if (track := sampled_track(file, *key))}
    try:
        for (_, clip, _), track in tracks.items():
            with naming(clip):
                check_sound(track.unmodified())
    except RotationError as error:
        report.skipped.append(Message(target.place, str(error)))
        return {}
    return tracks


def _smoothed(file: File, settings: Settings, tracks: dict[Key, Track], cutoff: float) -> dict[Key, Smoothed]:
    """Those that have samples."""
    subjects = [
        (track.unmodified(), settings.of(target, clip), keeps_values(file, target, clip, track))
        for (target, clip, _), track in tracks.items()
    ]
    return {key: own for key, own in zip(tracks, smoothed_all(subjects, cutoff), strict=True) if own}


def _change(file: File, key: Key, old: Track, new: Track) -> Change:
    target, clip, _ = key
    return replacing_keys(
        file, target, clip, live_fcurves(file, *key), old, on_its_keys(new, file.seen(target.obj, clip))
    )


def smooth(file: File, targets: Sequence[Target], options: SmoothOptions) -> Job:
    if not targets:
        raise no_keys_error(targets)
    clips = {obj: file.chosen_clips(obj, options.actions) for obj in {target.obj for target in targets}}
    report, settings = Report("smooth"), Settings(file)
    tracks, results = dict[Key, Track](), dict[Key, Smoothed]()
    for share, batch in in_turn(targets, clips):
        yield share
        read = {k: t for target in batch for k, t in _sound_tracks(file, target, clips[target.obj], report).items()}
        tracks |= read
        results |= _smoothed(file, settings, read, options.cutoff)
    if not (results or report.skipped):
        raise RotationError(NO_SAMPLES)
    keys, sources = dict[Target, list[Key]](), dict[Change, Smoothed]()
    for key in (key for key, own in results.items() if own.cutoff or own.pops):
        keys.setdefault(key[0], []).append(key)

    def planner_for(target: Target) -> Planner[Plan]:
        yield []  # there is nothing to fit
        changes = {}
        for key in keys[target]:
            with naming(key[1]):
                changes[_change(file, key, tracks[key], results[key].track)] = results[key]
        sources.update(changes)
        return Plan(target, [own for own in changes if any(c is not None for c in own.curves)], guarded=False)

    plans = yield from planned(file, report, planner_for, dict.fromkeys(keys, 1.0))
    with Transaction() as transaction:
        done = [sources[c] for plan in apply_and_measure(file, plans, transaction, report) for c in plan.changes]
        too_short = sum(not own.cutoff for own in results.values())
        report.sum_up_smoothing([own.cutoff for own in done], sum(own.pops for own in done), too_short)
        report.name_unchosen(file.count_unchosen(targets, options.actions))
    return report
