"""What a job means to do, target by target, before anything is written."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from ..blender.clips import Clip
from ..blender.dependents import Drivers, Setting, partial_child_ofs
from ..blender.nla import blending
from ..blender.targets import Target
from ..blender.usage import Usage
from ..core.arrays import Array
from ..core.channels import Channels
from ..core.curves.curve import Curve
from ..core.errors import RotationError
from ..core.fitting.splines import Fit
from ..core.planning.planner import Planner, run_all
from ..core.report import Message, Report

T = TypeVar("T")
Job = Generator[float, None, Report]
MOST_KEYS = 50_000_000
MUTED_REPLACED = "its muted channels had no effect, and were replaced"
STEP_FRAMES = 30_000  # the work between two reports of progress


class File(Usage):
    """All that a job looks up about the open file."""

    @cached_property
    def drivers(self) -> Drivers:
        return Drivers()

    @cached_property
    def partial_child_ofs(self) -> dict[tuple[Any, str], str]:
        return partial_child_ofs()

    def values_matter(self, target: Target) -> bool:
        """Whether anything blends or reads the target's channel values."""
        return bool(blending(self, target)) or self.drivers.use_values(target)


@dataclass(frozen=True, eq=False)
class Promise:
    """What Blender must play once a change is written."""

    mode: Channels
    static: Array
    fit: Fit
    tolerance: float
    keys_before: int


@dataclass(frozen=True, eq=False)
class Change:
    """New curves for one property of a target, in one clip."""

    target: Target
    clip: Clip | None  # None asks for a new action
    prop: str
    curves: Sequence[Curve | None] = ()
    drop: tuple[str, ...] = ()  # properties whose curves go
    muted: bool = False  # whether the property's curves are to be muted
    promise: Promise | None = None
    notes: tuple[str, ...] = ()

    def same_as(self, other: "Change") -> bool:
        def outline(change: "Change") -> tuple[Any, ...]:
            return (
                change.target.bone,
                change.prop,
                change.drop,
                change.muted,
                [curve is None for curve in change.curves],
            )

        pairs = zip(self.curves, other.curves, strict=False)
        return outline(self) == outline(other) and all(
            a.same_as(b) for a, b in pairs if a is not None and b is not None
        )


@dataclass(eq=False)
class Plan:
    """Everything that happens to one target: all of it, or none."""

    target: Target
    changes: list[Change] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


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


def _check_writable(file: File, plan: Plan) -> None:
    plan.target.check_editable()
    for struct, _, _ in plan.settings:
        if not struct.id_data.is_editable:
            raise RotationError(f'linked "{struct.id_data.name}" depends on its rotation order. Make that local')
    for change in plan.changes:
        if not change.clip:
            continue
        with naming(change.clip):
            if not change.clip.action.is_editable:
                raise RotationError("the action is linked from another file. Make it local")
            for prop in (change.prop, *change.drop):
                if any(
                    fc.lock or (fc.group and fc.group.lock) for fc in change.clip.fcurves(change.target, prop).values()
                ):
                    raise RotationError("its curves are locked. Unlock them in the Graph Editor")
            obj = plan.target.obj
            if obj.animation_data and obj.animation_data.use_tweak_mode and len(file.users.get(change.clip, ())) > 1:
                raise RotationError("the action is shared, and cannot be copied in tweak mode. Leave tweak mode first")


def check_size(keys: float) -> None:
    if keys > MOST_KEYS:
        raise RotationError(
            f"That would write {keys:,.0f} keys; the limit is {MOST_KEYS:,}. Select less, or use a shorter range"
        )


def workload(target: Target, clips: Sequence[Clip]) -> tuple[float, int]:
    """The frames that the target's rotation spans in these clips, and the keys in its longest channels."""
    prop, frames, keys = target.property_for(target.mode), 0.0, 0
    for clip in clips:
        if fcurves := clip.fcurves(target, prop):
            longest = max(fcurves.values(), key=lambda fcurve: len(fcurve.keyframe_points))
            first, last = longest.range()
            frames, keys = frames + (last - first if last > first else 0), keys + len(longest.keyframe_points)
    return frames, keys


def planned(
    file: File, report: Report, planner_for: Callable[[Target], Planner[Plan]], weights: dict[Target, float]
) -> Generator[float, None, list[Plan]]:
    """Plan each target, a batch at a time. One that cannot be done is named in the report and left out."""
    plans: list[Plan] = []
    targets, total, done = list(weights), sum(weights.values()) or 1.0, 0.0

    def checked(target: Target) -> Planner[Plan]:
        plan = yield from planner_for(target)
        if plan.changes or plan.settings:
            _check_writable(file, plan)
        return plan

    batch, size = [], 0.0
    for target in targets:
        batch.append(target)
        size += weights[target]
        if size >= STEP_FRAMES or target is targets[-1]:
            yield done / total
            for member, result in zip(batch, run_all([checked(member) for member in batch]), strict=True):
                if isinstance(result, RotationError):
                    report.skipped.append(Message(member.place, str(result)))
                else:
                    plans.append(result)
            batch, size, done = [], 0.0, done + size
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


def finish(job: Generator[float, None, T], on_progress: Callable[[float], None] | None = None) -> T:
    """Run a job to its end."""
    while True:
        try:
            progress = next(job)
        except StopIteration as stop:
            return stop.value
        if on_progress:
            on_progress(progress)
