"""The faults of samples: pops, and jitter."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..channels.kind import Rotation
from ..curves.track import Track
from ..filters.noise import jitter_of
from ..filters.pops import Pop, bridged, find_pops, straight_across
from ..filters.runs import Run, Subject, runs_in
from ..filters.samples import with_values
from ..report import counted
from .faults import Fault


def _faults(track: Track, runs: Sequence[Run], pops: Mapping[Run, list[Pop]]) -> Iterator[Fault]:
    is_rotation = isinstance(track.kind, Rotation)
    for run in runs:
        for pop in pops[run]:
            frame, end = track.frames[run.rows][[pop.first + 1, pop.last]].tolist()
            remedy = f"Repair to bridge {counted(pop.last - pop.first - 1, 'sample')}"
            yield Fault("POP", frame, pop.size * is_rotation, remedy, end=end, distance=pop.size * (not is_rotation))
    if is_rotation and runs and (size := jitter_of((longest := max(runs, key=lambda run: len(run.poses))).steps)):
        yield Fault("JITTER", float(track.frames[longest.rows.start]), size, "Smooth it", mendable=False)


def sample_faults(subjects: Sequence[Subject]) -> list[list[Fault]]:
    every = runs_in(subjects)
    pops = find_pops([run for runs in every for run in runs])
    return [list(_faults(track, runs, pops)) for (track, _), runs in zip(subjects, every, strict=True)]


def without_pops(track: Track, faults: Sequence[Fault], values_matter: bool) -> Track:
    ends = track.frames.searchsorted([(fault.frame, fault.end) for fault in sorted(faults, key=lambda own: own.frame)])
    kind, pops = track.kind, [Pop(first - 1, last, 0.0) for first, last in ends.tolist()]
    poses, values = bridged(kind.poses(track.key_values), pops), straight_across(kind, track.key_values, pops)
    for pop in pops:
        inner = slice(pop.first + 1, pop.last)
        if values_matter or track.has_offset:
            values[inner] = kind.as_long_as(kind.values_beside(poses[inner], values[inner]), values[inner])
        else:
            values[inner] = kind.continuous(poses[pop.first : pop.last], values[pop.first])[1:]
    return with_values(track, values, values_matter)


def jitter_of_all(faults: Sequence[Fault], sampled: int) -> Fault | None:
    """One for a rig that has so many tracks of samples, if enough of them are noisy."""
    if len(faults) < max(1, sampled // 5):
        return None
    return replace(faults[0], size=float(np.median([fault.size for fault in faults])))
