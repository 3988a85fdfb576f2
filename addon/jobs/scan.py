"""Find rotation faults, and change nothing."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..blender.clips import Clip
from ..blender.reading import read_track
from ..blender.targets import REPRESENTATIONS, Target
from ..core.curves.track import Track
from ..core.diagnosis.dead import dead_fault, in_likeliest_order
from ..core.diagnosis.faults import Fault
from ..core.diagnosis.finding import find_faults, seam_fault
from ..core.planning.repairing import modifiers_notice
from ..core.report import Finding, Job, Report, counted
from ..edits.file import File
from ..edits.planning import no_keys_error
from ..options import ScanOptions


@dataclass(frozen=True, eq=False)
class Found:
    target: Target
    clip: Clip
    track: Track
    fault: Fault

    @property
    def finding(self) -> Finding:
        return self.fault.found_in(self.clip.place_of(self.target))


def _is_looped(file: File, target: Target, clip: Clip) -> bool:
    strips = [use.holder for use in file.uses(target.obj) if use.clip is clip and use.kind == "STRIP"]
    return (clip.action.use_frame_range and clip.action.use_cyclic) or any(strip.repeat > 1.001 for strip in strips)


def _in_clip(file: File, target: Target, clip: Clip, live: Track | None) -> Iterator[Found]:
    if live:
        faults = find_faults(live.unmodified(), _is_looped(file, target, clip))
        values_matter = any(fault.safe for fault in faults) and (
            file.values_matter(target) or modifiers_notice(live, faults)
        )
        for fault in faults:
            changes_offset = fault.symmetry is not None and (fault.symmetry[0] < 0).any() and live.has_offset
            if fault.safe and (changes_offset or values_matter):
                fault = replace(fault, safe=False, remedy="Other things use these values; check after repairing")
            yield Found(target, clip, live, fault)
    for mode in REPRESENTATIONS:
        if target.property_for(mode) != target.property_for(target.mode) and (
            dead := read_track(file, target, clip, mode)
        ):
            dead = in_likeliest_order(dead, target.quaternion)
            if fault_of_dead := dead_fault(dead, live, target.quaternion):
                yield Found(target, clip, dead, fault_of_dead)
                live = live or dead  # only one set of curves can be revived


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
            yield Found(target, clip, incoming, fault)


def examine(file: File, target: Target, clips: Sequence[Clip]) -> list[Found]:
    """The target's faults in these clips, and where its NLA layers meet."""
    tracks = {clip: read_track(file, target, clip) for clip in clips}
    found = [item for clip, track in tracks.items() for item in _in_clip(file, target, clip, track)]
    return [*found, *_at_seams(file, target, tracks)]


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
    found: list[Found] = []
    for number, target in enumerate(targets):
        yield number / len(targets)
        found += examine(file, target, clips[target.obj])
    return sorted(found, key=lambda item: -item.fault.size)


def clean_bill(options: ScanOptions) -> str:
    return "No rotation faults found" + " in the active actions" * (options.actions == "ACTIVE")


def scan(file: File, targets: Sequence[Target], options: ScanOptions) -> Job:
    findings = [item.finding for item in (yield from examined(file, targets, options.actions))]
    safe = sum(finding.safe for finding in findings)
    headline = f"{counted(len(findings), 'fault')}, {safe:,} safe to repair" if findings else clean_bill(options)
    return Report("scan", headline, findings=findings)
