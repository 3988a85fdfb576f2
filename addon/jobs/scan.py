"""Find rotation faults, and change nothing."""

from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..blender.clips import Clip
from ..blender.ledger import SPENT
from ..blender.reading import present, read_track
from ..blender.targets import REPRESENTATIONS, Target, existing
from ..core.channels import LOCATION, Channels
from ..core.curves.track import Track
from ..core.diagnosis.captures import jitter_of_all
from ..core.diagnosis.dead import dead_fault, in_likeliest_order
from ..core.diagnosis.faults import Fault
from ..core.diagnosis.finding import faults_in
from ..core.diagnosis.seams import only_shortens_fades, seam_fault
from ..core.filters.samples import has_samples
from ..core.planning.repairing import modifiers_notice
from ..core.report import CLEAN_BILL, Finding, Job, Report, counted
from ..edits.captures import Settings, in_turn, sampled_track
from ..edits.file import File
from ..edits.planning import no_keys_error
from ..options import ScanOptions

VALUES_IN_USE = "Other things use these values; check after repairing"
Tracks = tuple[Track | None, Track | None]  # a target's sampled location in one clip, and its rotation


@dataclass(frozen=True, eq=False)
class Found:
    target: Target
    clip: Clip
    track: Track
    fault: Fault

    @property
    def finding(self) -> Finding:
        return self.fault.found_in(self.clip.place_of(self.target))


def _plays_elsewhere(file: File, target: Target, clip: Clip, mode: Channels) -> bool:
    """Whether keys switch the target's mode, or the clip is unassigned and fits another rig that is in this one."""
    others = filter(None, (existing(obj, target.bone) for obj in file.candidates.get(clip, ())))
    is_switched = any(present(own, target, "rotation_mode") for own in file.all_clips(target.obj))
    return is_switched or any(other.mode.prop == mode.prop for other in others)


def _in_clip(file: File, target: Target, clip: Clip, own: Tracks, every: dict[Track, list[Fault]]) -> Iterator[Found]:
    places, live = own
    if places:
        yield from (Found(target, clip, places, fault) for fault in every[places])
    if live:
        faults = every[live]
        values_matter = any(fault.safe for fault in faults) and (
            file.values_matter(target) or modifiers_notice(live, faults)
        )
        for fault in faults:
            changes_offset = fault.symmetry is not None and (fault.symmetry[0] < 0).any() and live.has_offset
            if fault.safe and (changes_offset or values_matter):
                fault = replace(fault, safe=False, remedy=VALUES_IN_USE)
            yield Found(target, clip, live, fault)
    for mode in REPRESENTATIONS:
        if target.property_for(mode) != target.property_for(target.mode) and (
            dead := read_track(file, target, clip, mode)
        ):
            if _plays_elsewhere(file, target, clip, mode):
                continue
            playing = (read_track(file, target, use.clip, mode) for use in file.playing(target.obj))
            dead = in_likeliest_order(dead, filter(None, playing), target.quaternion)
            if fault_of_dead := dead_fault(dead, live, target.quaternion):
                yield Found(target, clip, dead, fault_of_dead)
                live = live or dead  # only one set of curves can be revived


def _moves_other_frames(file: File, target: Target, clip: Clip, fault: Fault) -> bool:
    tracks, unkeyed = file.stacked_tracks(target, target.mode), target.values(target.mode)
    return not only_shortens_fades(file.stack(target.obj), tracks, unkeyed, clip, fault)


def _at_seams(file: File, target: Target, tracks: dict[Clip, Track | None]) -> Iterator[Found]:
    every: list[Any] = file.seams(target)
    for seam in every:
        clip = seam.incoming
        outgoing, incoming = (
            tracks.get(side) or read_track(file, target, side) for side in (seam.outgoing, seam.incoming)
        )
        if outgoing and incoming and file.is_wanted(clip):
            faults = [
                seam_fault(outgoing, other.outgoing_frame, incoming, other.incoming_frame)
                for other in every
                if other.incoming is clip and other.outgoing is seam.outgoing
            ]
            fault = seam_fault(outgoing, seam.outgoing_frame, incoming, seam.incoming_frame)
            if not fault:
                continue
            involved = sum(clip in (other.incoming, other.outgoing) for other in every)
            if clip is seam.outgoing:
                fault = replace(fault, safe=False, mendable=False, remedy="Blend into a copy of the action")
            elif (
                involved > len(faults)
                or not all(fault.has_same_mend(other) for other in faults)
                or file.drivers.use_values(target)
            ):
                fault = replace(fault, safe=False, remedy="Part of other blends too; repair to match this one")
            elif modifiers_notice(incoming, [fault]):
                fault = replace(fault, safe=False, remedy=VALUES_IN_USE)
            elif _moves_other_frames(file, target, clip, fault):
                fault = replace(fault, safe=False, remedy="Moves other frames too; check after repairing")
            yield Found(target, clip, incoming, fault)


def _examine(
    file: File, settings: Settings, targets: Sequence[Target], clips: dict[Any, list[Clip]], sampled: Counter[Any]
) -> Iterator[Found]:
    """The targets' faults in their objects' clips, and where their NLA layers meet."""
    read = {
        (target, clip): (sampled_track(file, target, clip, LOCATION), read_track(file, target, clip))
        for target in targets
        for clip in clips[target.obj]
    }
    subjects = {track: (track.unmodified(), settings.of(*key)) for key, own in read.items() for track in own if track}
    faults = dict(zip(subjects, faults_in(list(subjects.values())), strict=True))
    sampled.update((target.obj, clip) for (target, clip), (_, live) in read.items() if live and has_samples(live))
    for target in targets:
        for clip in clips[target.obj]:
            yield from _in_clip(file, target, clip, read[target, clip], faults)
        yield from _at_seams(file, target, {clip: read[target, clip][1] for clip in clips[target.obj]})


def _jitter_by_rig(found: Sequence[Found], sampled: Counter[Any]) -> Iterator[Found]:
    noisy: dict[tuple[Any, Clip], list[Found]] = {}
    for item in found:
        if item.fault.kind == "JITTER":
            noisy.setdefault((item.target.obj, item.clip), []).append(item)
        else:
            yield item
    for (obj, clip), items in noisy.items():
        if fault := jitter_of_all([item.fault for item in items], sampled[obj, clip]):
            yield replace(items[0], target=Target(obj), fault=fault)


def examined(file: File, targets: Sequence[Target], actions: str) -> Generator[float, None, list[Found]]:
    """Every fault of the targets, worst first. What plays in the NLA counts as active."""
    if not targets:
        raise no_keys_error(targets)
    clips = {
        obj: list(
            dict.fromkeys(
                file.chosen_clips(obj, actions) + [use.clip for use in file.playing(obj) if file.is_wanted(use.clip)]
            )
        )
        for obj in {target.obj for target in targets}
    }
    found, settings, sampled = list[Found](), Settings(file), Counter[Any]()
    for done, batch in in_turn(targets, clips):
        yield done
        found += _examine(file, settings, batch, clips, sampled)
    return sorted(_jitter_by_rig(found, sampled), key=lambda item: -item.fault.size)


def clean_bill(targets: Sequence[Target], options: ScanOptions) -> str:
    """It says what was read, since a click on a fault leaves one target selected."""
    what = targets[0].place if len(targets) == 1 else counted(len(targets), "target")
    return f"{CLEAN_BILL} on {what}" + " in the active actions" * (options.actions == "ACTIVE")


def scan(file: File, targets: Sequence[Target], options: ScanOptions) -> Job:
    findings = [item.finding for item in (yield from examined(file, targets, options.actions))]
    report = Report("scan", findings=findings)
    report.sum_up_scan(clean_bill(targets, options))
    clips = (clip for obj in {target.obj for target in targets} for clip in file.chosen_clips(obj, options.actions))
    if any(SPENT in clip.action for clip in clips):
        report.caveat = "but pops and jitter cannot be told once a capture has been reduced"
    return report
