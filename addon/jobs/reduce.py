"""Thin dense curves, within a distance and an angle in the world."""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np

from .. import unreduced
from ..blender.clips import Clip
from ..blender.ledger import Key, Spent, add_to_ledger
from ..blender.reading import live_fcurves
from ..blender.targets import Target
from ..blender.transaction import Scratch, Transaction
from ..core.measuring.world import Strayed
from ..core.planning.planner import Planner, in_steps, together
from ..core.report import Job, Report
from ..edits.applying import apply
from ..edits.casts import casts_of, kinds_of
from ..edits.file import File
from ..edits.planning import no_keys_error
from ..edits.plans import Plan, written_clips
from ..edits.reduction import CastReduction
from ..edits.retrying import Retrying
from ..edits.showings import Showing, Written, showings_of, world_figures
from ..options import ReduceOptions


def _keyed_clips(file: File, targets: Sequence[Target], options: ReduceOptions) -> dict[Any, list[Clip]]:
    by_object: dict[Any, list[Target]] = {}
    for target in targets:
        by_object.setdefault(target.obj, []).append(target)

    def is_keyed(target: Target, clip: Clip) -> bool:
        kinds = kinds_of(target) if options.channels == "ALL" else [target.mode]
        return any(live_fcurves(file, target, clip, kind) for kind in kinds)

    clips = {
        obj: keyed
        for obj, own in by_object.items()
        if (keyed := [c for c in file.chosen_clips(obj, options.actions) if any(is_keyed(t, c) for t in own)])
    }
    if not clips:
        raise no_keys_error(targets, options.actions)
    return clips


def _shared(works: Sequence[CastReduction]) -> Planner[None]:
    """Objects that play the same tracks go on sharing them, where the finest of their results holds for all."""
    groups: dict[frozenset[Any], list[CastReduction]] = {}
    for work in works:
        groups.setdefault(frozenset(work.outline), []).append(work)
    for group in (group for group in groups.values() if len(group) > 1):
        finest = max(group, key=lambda work: sum(track.key_count for track in work.reducing.tracks.values()))
        theirs, parts = finest.reducing.tracks, finest.outline
        for work in (work for work in group if work is not finest):
            tracks = {
                p: work.reducing.take[p].with_curves(theirs[parts[name]].curves) for name, p in work.outline.items()
            }
            if not len((found := work.reducing.measured(tracks)).misses.nodes):
                yield from work.finished(tracks, found)


def _settled(works: Sequence[CastReduction]) -> Planner[None]:
    yield from together([work.settled() for work in works])
    yield from _shared(works)


def _plans(works: Sequence[CastReduction]) -> dict[Target, Plan]:
    plans: dict[Target, Plan] = {}
    for work in works:
        for change in work.changes():
            plan = plans.setdefault(change.target, Plan(change.target))
            plan.changes.append(change)
            plan.distance = max(plan.distance, work.asked.distance)
    return plans


def _written(
    file: File, works: Sequence[CastReduction], transaction: Transaction, report: Report
) -> Generator[float, None, tuple[Written, dict[Showing, Strayed]]]:
    """Write the results, and make them again until Blender plays them within the bounds."""
    with Scratch() as until:
        casts = [work.cast for work in works if work.reducing.changed(range(len(work.cast.family.targets)))]
        retrying = Retrying(works, showings_of(file, until, casts))
        while True:
            mark, outcome, plans = transaction.mark(), Report(report.job), _plans(works)
            done = apply(file, list(plans.values()), transaction, outcome)
            written = written_clips(done)
            refused = [target for target, plan in plans.items() if plan not in done]
            again = retrying.after_refusals(refused, outcome.skipped) if refused else retrying.after_showings(written)
            if not again:
                report.edits, report.notes, report.changed = outcome.edits, outcome.notes, outcome.changed
                return written, retrying.shown
            transaction.roll_back(mark)
            retrying.forget(again)
            for _ in in_steps(_settled([work for work in works if work in again])):
                yield 1.0


def _keep_accounts(
    works: Sequence[CastReduction], written: Written, shown: dict[Showing, Strayed], transaction: Transaction
) -> None:
    in_scene = {cast: found for showing, found in shown.items() for cast in showing.casts}
    ledgers: dict[Clip, dict[Key, Spent]] = {}
    for work in works:
        for target, clip, key, spent in work.ledger(in_scene.get(work.cast)):
            if own := written.get((target.obj, clip)):
                ledgers.setdefault(own, {})[key] = spent
        for part, result in work.results.items():
            unreduced.remember(work.cast.family.targets[part[0]], result.goal.before, result.track)
    for clip, entries in ledgers.items():
        add_to_ledger(transaction, clip, entries)


def _sum_up(works: Sequence[CastReduction], shown: dict[Showing, Strayed], report: Report) -> None:
    measured = [
        (w.found, w.cast.family.targets, w.cast.clips) for w in works if w.found and w.results and w.cast.is_true
    ]
    report.world = world_figures(measured + [(found, own.targets, own.clips) for own, found in shown.items()])
    report.sum_up_reduction(any(work.is_spent for work in works))


def reduce(file: File, targets: Sequence[Target], options: ReduceOptions) -> Job:
    report, chosen, works = Report("reduce"), set(targets), []
    unchosen = file.count_unchosen(targets, options.actions)
    for cast in casts_of(file, _keyed_clips(file, targets, options)):
        yield 0.0
        works.append(CastReduction(cast, chosen, options, report))
    total = sum(np.ptp(t.moving.frames) for w in works for t in w.reducing.thinnings.values() if t.moving.moving)
    for frames in in_steps(_settled(works)):
        yield min(frames / (total + 1), 0.99)
    yield 1.0
    with Transaction() as transaction:
        written, shown = yield from _written(file, works, transaction, report)
        _keep_accounts(works, written, shown, transaction)
        _sum_up(works, shown, report)
        report.name_unchosen(unchosen)
    return report
