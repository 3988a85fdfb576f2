"""Send segments the other way round, or add turns to them."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..blender.scenes import present_frame
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.arrays import Array
from ..core.curves.evaluation import into_key_range
from ..core.errors import RotationError
from ..core.planning.baking import Baked, with_turns
from ..core.planning.effects import beneath_effects
from ..core.planning.planner import Planner
from ..core.planning.refitting import Writing
from ..core.report import Job, Report, counted
from ..edits.applying import apply
from ..edits.file import File
from ..edits.planning import planned
from ..edits.plans import Plan
from ..edits.recording import Recorded, rewriting_records
from ..edits.rewriting import keyed_clips, selected_in
from ..options import BakeOptions, TurnsOptions


def _under_playhead(file: File, found: Recorded, scene: Any) -> Array:
    """The clip's own frame, within its keys."""
    track = found.track
    frame = file.clock(found.target.obj, found.clip).clip_frames(np.array([present_frame(scene)]))
    if track.cycles_anywhere and track.cycles_as_one:
        return into_key_range(track.moving[0], frame)[0]
    if not track.frames[0] <= frame[0] <= track.frames[-1]:
        raise RotationError(f"frame {frame[0]:g} is outside its keys. Put the playhead between two of them")
    return frame


def set_turns(file: File, targets: Sequence[Target], options: TurnsOptions, scene: Any) -> Job:
    clips, weights = keyed_clips(file, targets, "ACTIVE", options.selected_keys)

    def planner_for(target: Target) -> Planner[Plan]:
        def work(found: Recorded) -> Planner[Baked | None]:
            frames = (
                selected_in(file, target, found.clip) if options.selected_keys else _under_playhead(file, found, scene)
            )
            writing = Writing(target.mode, file.seen(target.obj, found.clip), file.values_matter(target))
            record = found.own_record(BakeOptions.tolerance)
            turning = partial(with_turns, turns=options.turns, selected=frames)
            return (yield from beneath_effects(record, found.track, writing, turning))

        file.drivers.check_undriven(target, target.mode)
        return (yield from rewriting_records(file, target, clips[target], work))

    report = Report("set_turns")
    plans = yield from planned(file, report, planner_for, weights)
    with Transaction() as transaction:
        turns, done = options.turns, counted(len(apply(file, plans, transaction, report)), "target")
        way, extra = ("the short way", turns) if turns >= 0 else ("the other way round", -1 - turns)
        report.headline = f"Sent {done} {way}" + (f" and {counted(extra, 'more turn')}" if extra else "")
    return report
