"""The faults of samples: pops, and jitter."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..channels.kind import Rotation
from ..curves.track import Track
from ..filters.noise import jitter_of
from ..filters.pops import Pop, bridged, find_pops
from ..filters.samples import poses_of, runs_of, with_values
from ..filters.smoothing import Setting
from ..report import counted
from .faults import Fault


def sample_faults(track: Track, setting: Setting) -> list[Fault]:
    if not (runs := list(runs_of(track))):
        return []
    poses, frames, is_rotation, faults = poses_of(track), track.frames, isinstance(track.kind, Rotation), []
    for run in runs:
        for pop in find_pops(poses[run], setting.rate_of(frames[run]), setting.least_for(track)):
            frame, end = frames[run][[pop.first + 1, pop.last]].tolist()
            remedy = f"Repair to bridge {counted(pop.last - pop.first - 1, 'sample')}"
            faults.append(
                Fault("POP", frame, pop.size * is_rotation, remedy, end=end, distance=pop.size * (not is_rotation))
            )
    longest = max(runs, key=lambda run: run.stop - run.start)
    if is_rotation and (size := jitter_of(poses[longest])):
        faults.append(Fault("JITTER", float(frames[longest.start]), size, "Smooth it", mendable=False))
    return faults


def without_pops(track: Track, faults: Sequence[Fault]) -> Track:
    ends = track.frames.searchsorted([(fault.frame, fault.end) for fault in sorted(faults, key=lambda own: own.frame)])
    pops, values = [Pop(first - 1, last, 0.0) for first, last in ends.tolist()], track.key_values.copy()
    poses = bridged(poses_of(track), pops)
    for pop in pops:
        values[pop.first + 1 : pop.last] = track.kind.continuous(poses[pop.first : pop.last], values[pop.first])[1:]
    return with_values(track, values)


def jitter_of_all(faults: Sequence[Fault], sampled: int) -> Fault | None:
    """One for a rig that has so many tracks of samples, if enough of them are noisy."""
    if len(faults) < max(1, sampled // 5):
        return None
    return replace(faults[0], size=float(np.median([fault.size for fault in faults])))
