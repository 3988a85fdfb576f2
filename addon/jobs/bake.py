"""Write an interpolation method into the targets' curves."""

from collections.abc import Sequence
from dataclasses import replace

from ..blender.clips import Clip
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.arrays import Array
from ..core.channels import MODES, Channels
from ..core.curves.track import Track
from ..core.fitting.splines import Fit
from ..core.interpolation.methods import METHODS, easing_named
from ..core.planning.baking import Baking, baked
from ..core.planning.planner import Planner
from ..core.planning.recipes import Recipe
from ..core.report import Report, counted
from ..edits.applying import apply
from ..edits.mode_change import changing_mode, sources_of
from ..edits.plans import File, Job, Plan, check_size, no_keys_error, planned
from ..edits.rewriting import keyed_clips, rewriting
from ..options import BakeOptions


def bake(file: File, targets: Sequence[Target], options: BakeOptions) -> Job:
    method = METHODS[options.method]
    easing = easing_named(options.easing, options.ease) if method.name == "SLERP" else None
    baking = Baking(
        Recipe(method, options.path, easing), options.tolerance, options.keys == "EVERY_FRAME", options.frames
    )
    clips, weights = keyed_clips(file, targets, options.actions)

    def mode_of(target: Target) -> Channels:
        return target.mode if options.mode == "KEEP" else MODES[options.mode]

    def plan(target: Target) -> Planner[Plan]:
        def follow(
            clip: Clip, track: Track, tolerance: float = options.tolerance, delta: Array | None = None
        ) -> Planner[Fit]:
            scale, offset = file.timing(target.obj, clip)
            ends = sorted((frame - offset) / scale for frame in baking.frames or ())
            own = replace(baking, tolerance=tolerance, frames=(ends[0], ends[1]) if ends else None)
            return baked(track, own, mode_of(target), file.span(target.obj, clip), delta)

        if mode_of(target) == target.mode:
            file.drivers.check_undriven(target, target.mode)
            return (yield from rewriting(file, target, clips[target], options.tolerance, follow))
        sources, rewriters = sources_of(file, target), dict.fromkeys(clips[target], follow)
        return (yield from changing_mode(file, target, mode_of(target), options.tolerance, sources, rewriters))

    if baking.every_frame:
        longest = baking.frames[1] - baking.frames[0] + 1 if baking.frames else float("inf")
        check_size(sum(min(frames, longest * len(clips[t])) * len(mode_of(t).rest) for t, frames in weights.items()))
    report = Report("bake")
    plans = yield from planned(file, report, plan, weights)
    if not (report.skipped or any(plan.changes for plan in plans)):
        raise no_keys_error(targets, options.actions)
    with Transaction() as transaction:
        report.headline = f"Baked {method.label} on {counted(len(apply(file, plans, transaction, report)), 'target')}"
    return report
