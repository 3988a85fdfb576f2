"""Write what the scene plays into one new action of few plain keys."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..blender.scenes import is_in, scenes_of
from ..blender.targets import Target, rigs_left_out
from ..blender.transaction import Scratch, Transaction
from ..blender.unkeyed import keep_unkeyed
from ..core.errors import RotationError
from ..core.limits import check_key_count
from ..core.measuring.world import Strayed
from ..core.report import Job, Report, chained, counted
from ..edits.absorbing import Absorbing
from ..edits.file import File
from ..edits.filming import SceneFilm
from ..edits.flattening import Flattening
from ..edits.foretelling import foretold
from ..edits.guard import GAIN, driven_change
from ..edits.losses import Losses
from ..edits.moved import moved_parts, span_for
from ..edits.planning import part_of
from ..edits.showings import scene_of, world_figures
from ..options import FlattenOptions

FIRST_SHARE, LEAST_SHARE = 0.7, 0.02  # of the bounds, for the fit. The rest is for what lies between samples
MOST_TRIES, TIGHTER, MOST_TIGHTER = 10, 0.8, 0.7
WIDESPREAD = 0.2  # of the samples: more misses are first blamed on the fit, which constraints that stay on magnify
HOPELESS = 50  # times the bounds


def _checked(film: SceneFilm, absorbings: Sequence[Absorbing]) -> tuple[Strayed, float, str]:
    """Also gives how many times too far the worst of the drivers that stay on has moved, and its name."""
    off = {fcurve for absorbing in absorbings for fcurve in absorbing.drivers}
    found, driven = film.checked(foretold(film, (own for _, own in film.probe.drivers if own not in off)))
    excess = driven_change(*driven).max(axis=0, initial=0) / (GAIN**2 * film.bounds.angle)
    worst = (
        (float(own), f'the driven {fcurve.data_path} of "{block.name}"')
        for own, (block, fcurve) in zip(excess, film.probe.drivers, strict=True)
        if fcurve not in off
    )
    return found, *max(worst, default=(0.0, ""))


def _refusal(film: SceneFilm, found: Strayed, driver: str, moved: dict[Target, list[int]]) -> RotationError:
    if not len(found.misses.nodes):
        return RotationError(f"Flattening would change {driver}. Make that driver read a Transform Channel")
    worst = found.misses.excess.argmax()
    target, frame = film.targets[found.misses.nodes[worst]], found.misses.frames[worst]
    if target in moved:
        return RotationError(f"No keys follow {target.place} on frame {frame:.2f}. Raise the distance or the tolerance")
    return RotationError(f"Flattening would move {target.place} on frame {frame:.2f}. Select that too")


def flatten(file: File, targets: Sequence[Target], options: FlattenOptions, scene: Any) -> Job:
    report = Report("flatten", "Flattened 0 targets")
    moved = moved_parts(file, [target for target in targets if is_in(scene, target.obj)], report)
    if not (moved or report.skipped):
        rigs = rigs_left_out({target.obj for target in targets})
        what = f'its rig, "{rigs[0].name}"' if rigs else "something that has keys, constraints or drivers"
        raise RotationError(f"Nothing moves the selection. Select {what}")
    losses = Losses(file, moved, options.despite_other_actions, report)
    losses.leave_driven()
    if not moved:
        return report
    span = span_for(file, scene, {target.obj for target in moved}, options.frames)
    check_key_count((span[1] - span[0]) * 3 * sum(map(len, moved.values())))
    work = Flattening(file, moved, losses, span, options.frames, report)
    with Transaction() as transaction, Scratch() as until:
        keep_unkeyed(transaction, dict.fromkeys([*(target.obj for target in moved), *file.drivers.animated]))
        film = SceneFilm(until, file, scene, work.watched(scene), span)
        bounds = work.bounds(film, options)
        while moved:
            film.begin(moved, work.aligned, bounds)
            if not work.without_shear(film):
                yield from part_of(film.sample(), 0, 2)
                if not work.without_shear(film):
                    break
        share = FIRST_SHARE
        for tries in range(1, MOST_TRIES + 1) if moved else ():
            fitted = yield from part_of(work.fitted(film, share), 1, 2)
            yield 1.0
            losses.leave_unspared(work.tracks_by_object(fitted))
            if not moved:
                break
            mark, outcome = transaction.mark(), Report(report.job)
            found, excess, driver = _checked(film, work.write(fitted, transaction, outcome))
            if not len(found.misses.nodes) and excess <= 1:
                report.edits, report.notes, report.changed = outcome.edits, report.notes + outcome.notes, True
                report.world = world_figures([(found, film.targets, work.clips)])
                report.headline = f"Flattened {counted(len(moved), 'target')} from frame {span[0]:g} to {span[1]:g}"
                break
            transaction.roll_back(mark)
            # More samples and a tighter fit help a target, but nothing else that is far off.
            others = found.misses.excess[[film.targets[node] not in moved for node in found.misses.nodes]]
            is_hopeless = len(others) == len(found.misses.nodes) and others.max(initial=excess) > HOPELESS
            if is_hopeless or tries == MOST_TRIES:
                raise _refusal(film, found, driver, moved)
            tighter = TIGHTER / found.misses.excess.max(initial=max(excess, 1))
            doubts = np.unique(found.misses.frames)
            is_widespread = len(doubts) >= WIDESPREAD * len(film.capture.frames)
            doubts = np.union1d(doubts, film.capture.whirls(found.misses.nodes))
            if not is_widespread or tries > 1 or tighter < 1 / HOPELESS:
                yield from part_of(film.sample(film.capture.frames if is_widespread else doubts), 0, 2)
                tighter = max(tighter, MOST_TIGHTER)
            share = max(share * tighter, LEAST_SHARE)
    return report


def flatten_every_scene(file: File, targets: Sequence[Target], options: FlattenOptions) -> Job:
    """Each target as the present scene plays it, or else as the first that holds it does."""
    homes = {obj: scene_of(obj) for obj in dict.fromkeys(target.obj for target in targets) if scenes_of(obj)}
    moved = moved_parts(file, [target for target in targets if target.obj in homes], Report("flatten"))
    scenes = dict.fromkeys(homes[target.obj] for target in moved) or [bpy.context.scene]
    by_scene = {scene: [target for target in targets if homes.get(target.obj) == scene] for scene in scenes}
    reports = []
    for number, (scene, own) in enumerate(by_scene.items()):
        reports.append(
            (yield from part_of(flatten(File(share=file.share), own, options, scene), number, len(by_scene)))
        )
    return replace(chained(reports), job="flatten")
