"""How far plans move things in the world, for the report of a job that bounds angles alone."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from ..blender.clips import Clip
from ..blender.transaction import Scratch, Transaction
from ..core.channels import LOCATION
from ..core.curves.track import Track
from ..core.measuring.world import UNBOUNDED, span_of, strayed, world_frames
from ..core.planning.levers import POSES
from ..core.report import KEEPING_MOTION, Report
from ..core.take import MOVE, TURN, Part
from .applying import apply
from .casts import Cast, casts_of
from .file import File
from .plans import Change, Plan, Promise, written_clips
from .showings import Judged, showings_of, world_figures

Promises = dict[tuple[Any, Clip], list[tuple[Change, Promise]]]


def _promises(plans: Sequence[Plan]) -> Promises:
    """Those that could move anything, by object and clip."""
    found: Promises = {}
    for change, promise in (pair for plan in plans for pair in plan.promises):
        if change.clip and not change.silenced and (promise.old.moving or promise.result.track.moving):
            found.setdefault((change.target.obj, change.clip), []).append((change, promise))
    return found


def _in(cast: Cast, promises: Promises) -> Iterator[tuple[Part | None, Promise]]:
    """A delta rotation is no part of a take."""
    for change, promise in (pair for key in cast.chosen.items() for pair in promises.get(key, ())):
        is_own = not change.target.delta and promise.result.goal.turn is None
        yield (
            (cast.family.nodes[change.target], MOVE if promise.old.kind is LOCATION else TURN) if is_own else None,
            promise,
        )


def _judged(cast: Cast, promises: Promises, keeps_motion: bool) -> Judged:
    """An error rises and falls between the new keys, and a change of path between the old ones."""
    own = [promise for _, promise in _in(cast, promises)]
    tracks: list[Track] = [p.result.track if p.result.goal.keeps_motion else p.old for p in own]
    # A flip that is mended between samples has a note of its own.
    mended = [p.result.goal.asked for p in own if keeps_motion and len(p.result.goal.asked)]
    return Judged(world_frames(tracks, span_of(tracks, cast.seen), mended, is_coarse=True), mended, UNBOUNDED)


def apply_and_measure(file: File, plans: Sequence[Plan], transaction: Transaction, report: Report) -> list[Plan]:
    """Like `apply`, with the worst distance added to the report."""
    promises, clips = {} if file.is_live else _promises(plans), dict[Any, list[Clip]]()
    for obj, clip in promises:
        clips.setdefault(obj, []).append(clip)
    casts = casts_of(file, clips) if clips else []
    for cast in casts:
        cast.is_true &= all(part for part, _ in _in(cast, promises))
    takes = {c: c.take({part: p.old for part, p in _in(c, promises) if part}) for c in casts if c.is_true}
    with Scratch() as until:
        showings = showings_of(file, until, casts)
        done = apply(file, plans, transaction, report)
        promises, written = _promises(done) if casts else {}, written_clips(done)
        judged = {cast: _judged(cast, promises, report.job in KEEPING_MOTION) for cast in casts}
        found = [(own.strayed(judged, written), own.targets, own.clips) for own in showings]
    for cast, old in takes.items():
        new, own = old.replaced({part: p.played for part, p in _in(cast, promises) if part}), judged[cast]
        moved = strayed(old.skeleton, old.worlds_at, new.worlds_at, own.frames, free=own.free)
        found.append((moved, cast.family.targets, cast.clips))
    report.world = world_figures(found) if done else None
    return done


def default_distance(file: File, objects: Collection[Any]) -> float:
    """The least that a reduction of those that have actions would take."""
    distances = []
    for cast in casts_of(file, {obj: clips[:1] for obj in objects if (clips := file.all_clips(obj))}):
        worlds = np.nan_to_num(cast.take().worlds_at(np.linspace(*cast.seen, POSES)))
        distances.append(cast.family.default_distance(list(cast.chosen), worlds))
    return min(distances, default=np.inf)
