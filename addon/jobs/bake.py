"""Write an interpolation method into the targets' curves."""

from collections.abc import Sequence
from dataclasses import replace

from ..blender.clips import Clip
from ..blender.facing import horizon_of
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.arrays import Span
from ..core.channels import MODES, Channels
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.interpolation.methods import METHODS
from ..core.limits import check_key_count
from ..core.originals.record import Record
from ..core.planning.baking import TRACED_NOTE, Baked, baked
from ..core.planning.converting import Conversion
from ..core.planning.effects import beneath_effects
from ..core.planning.planner import Planner
from ..core.planning.refitting import VALUES_NOTE, Writing
from ..core.report import Job, Report, counted
from ..edits.distances import apply_and_measure
from ..edits.file import File
from ..edits.mode_change import changing_mode, sources_of
from ..edits.planning import no_keys_error, planned
from ..edits.plans import Plan
from ..edits.recording import Recorded, rewriting_records
from ..edits.rewriting import keyed_clips, selected_in
from ..options import BakeOptions


def _clip_frames(file: File, target: Target, clip: Clip, frames: Span | None) -> Span | None:
    """The clip's own frames that play over a range of the scene's."""
    if frames is None:
        return None
    clock, (first, last) = file.clock(target.obj, clip), frames
    # In tweak mode the user is working on the action itself, and expects its repeats to follow.
    if clock.shows_elsewhere(first, last) and not target.obj.animation_data.use_tweak_mode:
        raise RotationError(
            f"NLA strips repeat the motion of frames {first:g} to {last:g} outside them. "
            "Widen the range, or enter tweak mode to bake every repeat"
        )
    if span := clock.clip_span(first, last):
        return span
    raise RotationError(f"it does not play from frame {first:g} to {last:g}")


def bake(file: File, targets: Sequence[Target], options: BakeOptions) -> Job:
    frames, every_frame = options.frames, options.keys == "EVERY_FRAME"
    clips, weights = keyed_clips(file, targets, options.actions, options.selected_keys)

    def mode_of(target: Target) -> Channels:
        return target.mode if options.mode == "KEEP" else MODES[options.mode]

    def planner_for(target: Target) -> Planner[Plan]:
        recipe = options.recipe(horizon_of(target) if options.keep_horizon else None)

        def follow(found: Recorded, to: Conversion) -> Planner[Baked]:
            span = _clip_frames(file, target, found.clip, frames)
            selected = selected_in(file, target, found.clip) if options.selected_keys else None
            own, writing = replace(recipe, tolerance=to.tolerance), Writing(to.mode, to.seen, to.keeps_values, to.turn)

            def work(record: Record, track: Track, writing: Writing) -> Planner[Baked]:
                return baked(record, track, own, writing, span, selected)

            return (yield from beneath_effects(found.own_record(to.tolerance), found.track, writing, work))

        def in_place(found: Recorded) -> Planner[Baked | None]:
            seen = file.seen(target.obj, found.clip)
            return follow(found, Conversion(target.mode, options.tolerance, seen, keeps_values=keeps_values))

        if mode_of(target) == target.mode:
            file.drivers.check_undriven(target, target.mode)
            keeps_values = file.values_matter(target)
            return (yield from rewriting_records(file, target, clips[target], in_place))
        sources, rewriters = sources_of(file, target), dict.fromkeys(clips[target], follow)
        plan = yield from changing_mode(file, target, mode_of(target), options.tolerance, sources, rewriters)
        plan.makes_motion = True
        return plan

    if every_frame:
        longest = frames[1] - frames[0] + 1 if frames else float("inf")
        check_key_count(sum(min(length, longest * len(clips[t])) * mode_of(t).width for t, length in weights.items()))
    report = Report("bake")
    plans = yield from planned(file, report, planner_for, weights)
    if not (report.skipped or any(plan.changes for plan in plans)):
        raise no_keys_error(targets, options.actions)
    with Transaction() as transaction:
        done, what = (
            apply_and_measure(file, plans, transaction, report),
            "the selected keys of " * options.selected_keys,
        )
        report.headline = f"Baked {METHODS[options.method].label} on {what}{counted(len(done), 'target')}"
        if not report.caveat and any(note.text.endswith((TRACED_NOTE, VALUES_NOTE)) for note in report.notes):
            report.caveat = "but some frames stay as they were"
    return report
