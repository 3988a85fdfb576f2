"""Running a job's planners over its targets, and refusing what cannot be written."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, TypeVar

import bpy

from ..blender.clips import Clip
from ..blender.keys import is_locked
from ..blender.targets import Target
from ..core.batches import batches, collection_paused
from ..core.errors import RotationError
from ..core.planning.planner import Planner, run_all
from ..core.report import Message, Report
from .file import File
from .plans import Plan

T = TypeVar("T")


@contextmanager
def naming(clip: Clip) -> Iterator[None]:
    """Add the action's name to any error."""
    try:
        yield
    except RotationError as error:
        raise RotationError(f'in "{clip.action.name}", {error}') from error


def named(clip: Clip, planner: Planner[T]) -> Planner[T]:
    with naming(clip):
        return (yield from planner)


def check_writable(file: File, plan: Plan) -> None:
    plan.target.check_editable()
    for struct, _, _ in plan.settings:
        if not struct.id_data.is_editable:
            raise RotationError(f'linked "{struct.id_data.name}" depends on its rotation order. Make that local')
        block = struct.id_data
        if block.override_library and isinstance(struct, bpy.types.DriverTarget):
            raise RotationError(
                f'a driver on "{block.name}" follows its rotation order, and a library override cannot keep '
                "that fixed. Give the driver's variable a fixed mode in the library"
            )
    for change in plan.changes:
        if not change.clip:
            continue
        with naming(change.clip):
            if not change.clip.action.is_editable:
                raise RotationError("the action is linked from another file. Make it local")
            for prop in (change.prop, *change.drop):
                if any(map(is_locked, change.clip.fcurves(change.target, prop).values())):
                    raise RotationError("its curves are locked. Unlock them in the Graph Editor")
            check_copyable(file, plan.target.obj, change.clip)


def check_copyable(file: File, obj: Any, clip: Clip) -> None:
    is_tweaked = obj.animation_data and obj.animation_data.use_tweak_mode
    if is_tweaked and not file.is_live and len(file.users.get(clip, ())) > 1:
        raise RotationError("the action is shared, and cannot be copied in tweak mode. Leave tweak mode first")


def workload(target: Target, clips: Sequence[Clip]) -> tuple[float, int]:
    """The frames that the target's rotation spans in these clips, and the keys in its longest channels."""
    prop, frames, keys = target.property_for(target.mode), 0.0, 0
    for clip in clips:
        if fcurves := clip.fcurves(target, prop):
            longest = max(fcurves.values(), key=lambda fcurve: len(fcurve.keyframe_points))
            first, last = longest.range()
            frames, keys = frames + (last - first if last > first else 0), keys + len(longest.keyframe_points)
    return frames, keys


def _checked(file: File, planner_for: Callable[[Target], Planner[Plan]], target: Target) -> Planner[Plan]:
    plan = yield from planner_for(target)
    if plan.does_anything:
        check_writable(file, plan)
    plan.again = partial(_checked, file, planner_for, target)
    return plan


def gathered(report: Report, planners: dict[Target, Planner[Plan]]) -> list[Plan]:
    """The plans that can be made. A target that cannot be done is named in the report and left out."""
    results = dict(zip(planners, run_all(list(planners.values())), strict=True))
    report.skipped += [Message(t.place, str(error)) for t, error in results.items() if isinstance(error, RotationError)]
    return [plan for plan in results.values() if isinstance(plan, Plan)]


def planned(
    file: File, report: Report, planner_for: Callable[[Target], Planner[Plan]], weights: dict[Target, float]
) -> Generator[float, None, list[Plan]]:
    """Plan each target, a batch at a time, reporting progress in between."""
    plans: list[Plan] = []
    total, done = sum(weights.values()) or 1.0, 0.0
    for batch in batches(list(weights), weights.__getitem__):
        yield done / total
        plans += gathered(report, {target: _checked(file, planner_for, target) for target in batch})
        done += sum(weights[target] for target in batch)
    yield 1.0
    return plans


def no_keys_error(targets: Sequence[Target], actions: str = "ALL") -> RotationError:
    if not targets:
        return RotationError("Nothing is selected. Select an animated object, or bones in Pose mode")
    objects = {target.obj for target in targets}
    who = f"{len(objects)} objects have" if len(objects) > 1 else f"{targets[0].place} has"
    if len(objects) == 1 and len(targets) > 1 and targets[0].bone:
        who = f'The selected bones of "{targets[0].obj.name}" have'
    way_out = "Key a rotation, or choose All actions" if actions == "ACTIVE" else "Key a rotation first"
    return RotationError(f"{who} no rotation keys that play. {way_out}")


def part_of(job: Generator[float, None, T], number: int, count: int) -> Generator[float, None, T]:
    """With its progress as one of so many equal parts."""
    with closing(job):
        while True:
            try:
                progress = next(job)
            except StopIteration as stop:
                return stop.value
            yield (number + progress) / count


def finish(job: Generator[float, None, T], on_progress: Callable[[float], None] | None = None) -> T:
    """Run a job to its end."""
    while True:
        try:
            with collection_paused():
                progress = next(job)
        except StopIteration as stop:
            return stop.value
        if on_progress:
            on_progress(progress)
