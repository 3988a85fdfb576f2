"""Jobs that rewrite one sampler at a time, through the planners that serve F-curves."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..core.batches import batches
from ..core.channels import IN_ENGINE, LOCATION, QUATERNION
from ..core.curves.curve import BEZIER
from ..core.curves.track import Track
from ..core.diagnosis.captures import jitter_of_all
from ..core.diagnosis.faults import Fault
from ..core.diagnosis.finding import faults_in
from ..core.errors import RotationError
from ..core.filters.pops import LEAST_MOVE
from ..core.filters.runs import Setting
from ..core.filters.samples import has_samples
from ..core.filters.smoothing import NO_SAMPLES, smoothed_all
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
from ..core.planning.repairing import on_its_keys, repair_of
from ..core.report import CLEAN_BILL, Job, Message, Place, Report, World, counted
from ..core.take import MOVE, TURN, Part
from ..options import BakeOptions, RepairOptions, ScanOptions, SmoothOptions
from .delivery import Delivery, edit_of, shown_metres
from .reel import Reel, samplers_from
from .samplers import LINEAR, STEP, Clip, Sampler, sample_rate
from .thinning import SHAPES

ROUNDING = 1e-6  # a smaller change is none


@dataclass(eq=False)
class Channel:
    """Its tracks are in the frames of a reel of its own."""

    file: Delivery
    clip: Clip
    part: Part
    faults: list[Fault] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.source, self.place = self.clip.samplers[self.part], self.file.nodes.place_in(self.clip.name, self.part[0])
        self.reel = Reel(
            [replace(self.clip, samplers={self.part: self.source})], sample_rate(self.source, self.file.rate)
        )
        self.played = self.track_of(self.source)
        # Its keys, as they would be in Blender.
        self.curves = replace(self.played, kind=QUATERNION if self.part[1] == TURN else LOCATION)

    @property
    def setting(self) -> Setting:
        return Setting(
            self.reel.rate, LEAST_MOVE * self.file.nodes.size_beneath(self.part[0]) if self.part[1] == MOVE else np.inf
        )

    def in_file(self, frame: float) -> float:
        """The file's frame for one of the reel."""
        return round(float((frame - self.reel.shifts[0]) * self.file.rate / self.reel.rate), 4)

    def in_reel(self, frame: float) -> float:
        return float(frame * self.reel.rate / self.file.rate + self.reel.shifts[0])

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


def _channels(file: Delivery, report: Report, is_wanted: Callable[[Sampler], bool], *which: int) -> list[Channel]:
    parts = [(clip, part) for clip in file.chosen_clips(report) for part in clip.samplers if part in file.chosen_parts]
    channels = (
        Channel(file, clip, part) for clip, part in parts if part[1] in which and is_wanted(clip.samplers[part])
    )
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
                is_turn = channel.part[1] == TURN
                edit = edit_of(
                    file.nodes,
                    channel.clip,
                    channel.part,
                    sampler,
                    reading.error * is_turn,
                    channel.in_file(reading.frame),
                )
                change_frame = channel.in_file(change.frame)
                report.edits.append(
                    replace(edit, change=float(np.degrees(change.error * is_turn)), change_frame=change_frame)
                )
                new.setdefault(channel.clip, {})[channel.part] = sampler
                done.add(channel)
    file.edited, report.changed = {clip.number: {**own} for clip, own in new.items()}, bool(new)
    report.world = World.worst_of([file.strayed(clip, own) for clip, own in new.items()], shown_metres)
    return done


def bake(file: Delivery, options: BakeOptions) -> Job:
    if options.keep_horizon or options.selected_keys:
        raise RotationError("glTF holds no horizon and no selection. Bake to a .blend, and export that")
    report, recipe = Report("bake"), replace(options.recipe(), keys="FITTED", tolerance=options.tolerance / 2)
    writing, is_slerp = Writing(QUATERNION, (0, 0)), (recipe.method, recipe.easing) == ("SLERP", "NONE")

    def planner_for(channel: Channel) -> Planner[Outcome]:
        track, record = channel.curves, Record.of(channel.curves, recipe.tolerance)
        frames = options.frames and (channel.in_reel(options.frames[0]), channel.in_reel(options.frames[1]))
        if frames and not (frames[0] < track.frames[-1] and frames[1] > track.frames[0]):
            return None
        if frames and channel.source.interpolation == LINEAR:  # what stays has to be the slerp that it is
            first = yield from baked(record, track, Recipe(tolerance=recipe.tolerance / 8), writing, None)
            track, record = first.result.track, first.record or record
        result = (yield from baked(record, track, recipe, writing, frames)).result
        return (
            yield from channel.following(result.track, replace(result.goal, before=channel.played), options.tolerance)
        )

    channels = _channels(file, report, lambda own: own.interpolation not in (STEP, *[LINEAR] * is_slerp), TURN)
    done = yield from _rewrite(file, channels, planner_for, options.tolerance, report)
    report.headline = f"Baked {recipe.way.label} on {counted(len({own.place.target for own in done}), 'target')}"
    if not (done or report.skipped):
        report.headline = f"Every rotation plays as {recipe.way.label} already"
    return report


def _findings(channels: list[Channel]) -> Iterator[tuple[Channel, Fault, Place]]:
    """With the jitter of each rig in each clip as one."""
    rigs: dict[Place, list[Channel]] = {}
    for channel in channels:
        yield from ((channel, fault, channel.place) for fault in channel.faults if fault.kind != "JITTER")
        if channel.part[1] == TURN and has_samples(channel.curves):
            rigs.setdefault(replace(channel.place, bone=""), []).append(channel)
    for place, own in rigs.items():
        if fault := jitter_of_all([f for channel in own for f in channel.faults if f.kind == "JITTER"], len(own)):
            yield own[0], fault, place


def _diagnosed(file: Delivery, report: Report) -> list[Channel]:
    channels = _channels(file, report, lambda own: own.interpolation != STEP, TURN, MOVE)
    for channel, faults in zip(channels, faults_in([(own.curves, own.setting) for own in channels]), strict=True):
        channel.faults = faults
    return channels


def _list(channels: list[Channel], is_mended: Callable[[Channel, Fault], bool], report: Report) -> None:
    for channel, fault, place in sorted(_findings(channels), key=lambda own: -own[1].size):
        finding = replace(fault, frame=channel.in_file(fault.frame)).found_in(place)
        (report.repaired if is_mended(channel, fault) else report.findings).append(finding)


def scan(file: Delivery, _options: ScanOptions) -> Job:
    yield 0.0
    report = Report("scan")
    _list(_diagnosed(file, report), lambda *_: False, report)
    report.sum_up_scan(CLEAN_BILL)
    return report


def repair(file: Delivery, options: RepairOptions) -> Job:
    channels = _diagnosed(file, report := Report("repair"))

    def planner_for(channel: Channel) -> Planner[Outcome]:
        yield []  # there is nothing to fit
        result = repair_of(channel.curves, [own for own in channel.faults if own.is_taken(options.pops)])
        return channel.sampler_of(result.track, channel.source.interpolation), result.reading

    mendable = [channel for channel in channels if any(fault.is_taken(options.pops) for fault in channel.faults)]
    done = yield from _rewrite(file, mendable, planner_for, -1.0, report)
    _list(channels, lambda channel, fault: channel in done and fault.is_taken(options.pops), report)
    report.sum_up_repair(CLEAN_BILL)
    return report


def smooth(file: Delivery, options: SmoothOptions) -> Job:
    report = Report("smooth")
    channels = _channels(file, report, lambda own: own.interpolation != STEP, TURN, MOVE)
    every = smoothed_all([(channel.curves, channel.setting, False) for channel in channels], options.cutoff)
    results = {channel: own for channel, own in zip(channels, every, strict=True) if own}
    if not (results or report.skipped):
        raise RotationError(NO_SAMPLES)

    def planner_for(channel: Channel) -> Planner[Outcome]:
        yield []  # there is nothing to fit
        result = on_its_keys(results[channel].track)
        return channel.sampler_of(result.track, channel.source.interpolation), result.reading

    changing = [channel for channel, own in results.items() if own.cutoff or own.pops]
    done = yield from _rewrite(file, changing, planner_for, ROUNDING, report)
    too_short = sum(not own.cutoff for own in results.values())
    report.sum_up_smoothing([results[own].cutoff for own in done], sum(results[own].pops for own in done), too_short)
    return report
