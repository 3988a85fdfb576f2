"""Jobs that rewrite one rotation sampler at a time, through the planners that serve F-curves."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field, replace

import numpy as np

from ..core.batches import batches
from ..core.channels import IN_ENGINE, QUATERNION
from ..core.curves.curve import BEZIER
from ..core.curves.track import Track
from ..core.diagnosis.faults import Fault
from ..core.diagnosis.finding import find_faults
from ..core.errors import RotationError
from ..core.fitting.request import KeyPolicy, Metric
from ..core.measuring.goal import Goal
from ..core.measuring.survey import Reading, Survey
from ..core.originals.record import Record
from ..core.planning.baking import baked
from ..core.planning.holding import Draft, held
from ..core.planning.planner import Planner, run_all
from ..core.planning.playback import playback_of
from ..core.planning.recipes import Recipe
from ..core.planning.refitting import Writing
from ..core.planning.repairing import repaired
from ..core.report import Job, Message, Report, counted
from ..core.take import TURN, Part
from ..options import BakeOptions, ScanOptions
from .delivery import Delivery, edit_of, world_of
from .reel import Reel, samplers_from
from .samplers import LINEAR, STEP, Clip, Sampler
from .thinning import SHAPES


@dataclass(eq=False)
class Channel:
    """Its tracks are in the frames of a reel of its own."""

    file: Delivery
    clip: Clip
    part: Part
    faults: list[Fault] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.source, self.place = self.clip.samplers[self.part], self.file.nodes.place_in(self.clip.name, self.part[0])
        self.reel = Reel([replace(self.clip, samplers={self.part: self.source})], self.file.rate)
        self.shift, self.played = float(self.reel.shifts[0]), self.track_of(self.source)
        self.curves = replace(self.played, kind=QUATERNION)  # its keys, as they would be in Blender

    def track_of(self, sampler: Sampler) -> Track:
        return self.reel.track(IN_ENGINE[self.part[1]], self.file.nodes.rest(self.part), [sampler])

    def sampler_of(self, track: Track, interpolation: str) -> Sampler:
        return samplers_from(self.reel, track.keyed, self.reel.ends_of(0, self.source)[None], interpolation, False)[0]

    def following(self, track: Track, goal: Goal, tolerance: float) -> Planner[tuple[Sampler, Reading]]:
        """The smaller of the samplers that keep a track's keys, and play it as Blender would."""
        metric, keep, made = Metric(self.played.kind, tolerance / 2), np.ones(len(track.frames), bool), {}

        def drafting() -> Planner[Draft]:
            requests = [
                playback_of(track, keep, metric, KeyPolicy(shape=s), track.key_values[0]) for s in SHAPES.values()
            ]
            kept = replace(requests[0].kept, interpolation=np.full(len(requests[0].kept), BEZIER, np.uint8))
            splines = yield [replace(request, kept=kept) for request in requests]
            samplers = (
                self.sampler_of(track.with_curves(own), name) for own, name in zip(splines, SHAPES, strict=True)
            )
            sampler = min(samplers, key=lambda own: own.size)
            made[new := self.track_of(sampler)] = sampler
            return Draft(new, goal)

        result = yield from held(drafting, tolerance)
        return made[result.track], result.reading


Outcome = tuple[Sampler, Reading] | None  # the new sampler and its error, if there is one


def _changed(
    channel: Channel, planner: Planner[Outcome], least: float
) -> Planner[tuple[Sampler, Reading, Reading] | None]:
    """With how far the motion changes, unless that is no more than `least`."""
    if not (outcome := (yield from planner)):
        return None
    [change] = yield [Survey(Goal(channel.played, (0, 0)), channel.track_of(outcome[0]))]
    return (*outcome, change) if change.error > least else None


def _channels(file: Delivery, report: Report, is_wanted: Callable[[Sampler], bool]) -> list[Channel]:
    parts = [(clip, part) for clip in file.chosen_clips(report) for part in clip.samplers if part in file.chosen_parts]
    channels = (Channel(file, clip, part) for clip, part in parts if part[1] == TURN and is_wanted(clip.samplers[part]))
    return [channel for channel in channels if channel.played.moving]


def _rewrite(
    file: Delivery,
    channels: list[Channel],
    planner_for: Callable[[Channel], Planner[Outcome]],
    least: float,
    report: Report,
) -> Generator[float, None, set[Channel]]:
    """Gives those that have changed."""
    done, new, count = set(), dict[Clip, dict[Part, Sampler]](), 0
    for batch in batches(channels, lambda channel: len(channel.played.frames)):
        yield (count := count + len(batch)) / (len(channels) + len(batch))
        for channel, result in zip(batch, run_all([_changed(c, planner_for(c), least) for c in batch]), strict=True):
            if isinstance(result, RotationError):
                report.skipped.append(Message(channel.place, str(result)))
            elif result:
                sampler, reading, change = result
                edit = edit_of(
                    file.nodes, channel.clip, channel.part, sampler, reading.error, reading.frame - channel.shift
                )
                change_frame = change.frame - channel.shift
                report.edits.append(replace(edit, change=float(np.degrees(change.error)), change_frame=change_frame))
                new.setdefault(channel.clip, {})[channel.part] = sampler
                done.add(channel)
    file.edited, report.changed = {clip.number: {**own} for clip, own in new.items()}, bool(new)
    report.world = world_of([file.strayed(clip, own) for clip, own in new.items()])
    return done


def bake(file: Delivery, options: BakeOptions) -> Job:
    if options.keep_horizon or options.selected_keys:
        raise RotationError("glTF holds no horizon and no selection. Bake to a .blend, and export that")
    report, recipe = Report("bake"), replace(options.recipe(), keys="FITTED", tolerance=options.tolerance / 2)
    writing, is_slerp = Writing(QUATERNION, (0, 0)), (recipe.method, recipe.easing) == ("SLERP", "NONE")

    def planner_for(channel: Channel) -> Planner[Outcome]:
        track, record = channel.curves, Record.of(channel.curves, recipe.tolerance)
        frames = options.frames and (options.frames[0] + channel.shift, options.frames[1] + channel.shift)
        if frames and not (frames[0] < track.frames[-1] and frames[1] > track.frames[0]):
            return None
        if frames and channel.source.interpolation == LINEAR:  # what stays has to be the slerp that it is
            first = yield from baked(record, track, Recipe(tolerance=recipe.tolerance / 8), writing, None)
            track, record = first.result.track, first.record or record
        result = (yield from baked(record, track, recipe, writing, frames)).result
        return (
            yield from channel.following(result.track, replace(result.goal, before=channel.played), options.tolerance)
        )

    channels = _channels(file, report, lambda own: own.interpolation not in (STEP, *[LINEAR] * is_slerp))
    done = yield from _rewrite(file, channels, planner_for, options.tolerance, report)
    report.headline = f"Baked {recipe.way.label} on {counted(len({own.place.target for own in done}), 'target')}"
    if not (done or report.skipped):
        report.headline = f"Every rotation plays as {recipe.way.label} already"
    return report


def repair(file: Delivery, _options: ScanOptions) -> Job:
    report = Report("repair")
    channels = _channels(file, report, lambda own: own.interpolation != STEP)
    for channel in channels:
        channel.faults = find_faults(channel.curves)

    def planner_for(channel: Channel) -> Planner[Outcome]:
        result = yield from repaired(channel.curves, [fault for fault in channel.faults if fault.safe])
        return channel.sampler_of(result.track, channel.source.interpolation), result.reading

    mendable = [channel for channel in channels if any(fault.safe for fault in channel.faults)]
    done = yield from _rewrite(file, mendable, planner_for, -1.0, report)
    for channel, fault in sorted(((c, f) for c in channels for f in c.faults), key=lambda own: -own[1].size):
        finding = replace(fault, frame=round(fault.frame - channel.shift, 4)).found_in(channel.place)
        (report.repaired if fault.safe and channel in done else report.findings).append(finding)
    report.sum_up_repair("No rotation faults found")
    return report
