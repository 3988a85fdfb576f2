"""A track with its pops bridged and its samples filtered."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..channels import QUATERNION
from ..curves.curve import SAMPLE_SPACING, Curve
from ..curves.track import Track
from ..diagnosis.jumps import find_jumps
from ..diagnosis.mending import mended
from ..rotation.vector import dot, length
from .low_pass import best_cutoff, low_passed, low_passed_cycle, with_ends_of
from .noise import LEAST_COUNT, within_the_noise
from .pops import LEAST_TURN, bridged, find_cuts, find_pops
from .samples import LEAST_SAMPLES, offsets, poses_of, runs_of, with_values

HIGHEST_CUTOFF = 12.0  # Hz, where none is given: a body's own motion lies below it
TREMOR = 1 / 6  # of the least pop: a faster motion that is larger than this is meant, and stays
NO_SAMPLES = (
    "There are no samples to smooth: no eight keys in a row are a frame apart or closer. Smooth before reducing"
)
SEAM = 3  # times the largest step: ends that are further apart are no loop
SAME_END = 1e-6


@dataclass(frozen=True)
class Setting:
    """What a track's own keys do not say about it."""

    fps: float  # the frames of its action that play in a second
    least_move: float = np.inf  # a smaller pop in a location does not show
    is_looped: bool = False  # by something other than its own modifiers

    def least_for(self, track: Track) -> float:
        return self.least_move if track.kind.name == "LOCATION" else LEAST_TURN

    def rate_of(self, frames: Array) -> float:
        """Samples a second."""
        return float(self.fps * (len(frames) - 1) / (frames[-1] - frames[0]))


@dataclass(frozen=True, eq=False)
class Smoothed:
    track: Track
    pops: int
    cutoff: float  # Hz, or zero if there were too few samples to choose one by


def _repeats(curve: Curve) -> bool:
    """A walk has an offset on its way forward alone."""
    return bool(curve.cycles and {"REPEAT", "REPEAT_OFFSET"} & {curve.cycles.mode_before, curve.cycles.mode_after})


def _loops(track: Track, setting: Setting, poses: Array) -> bool:
    is_cycled = all(
        _repeats(curve) and track.frames[0] == curve.frames[0] and track.frames[-1] == curve.frames[-1]
        for curve in track.moving
    )
    if len(poses) < len(track.frames) or not (setting.is_looped or is_cycled):
        return False
    steps = length(offsets(poses[:-1], poses[1:]))
    return track.has_offset or bool(length(offsets(poses[0], poses[-1])) <= SEAM * steps.max())


def _with_spins(track: Track) -> Array | None:
    """Its values once `repair` has mended them, if they turn the long way between some samples and that is meant."""

    def long_steps(values: Array) -> Array:
        backwards = dot(values[1:], values[:-1]) < 0 if track.kind is QUATERNION else False
        return np.logical_or((np.abs(np.diff(track.kind.angles(values), axis=0)) > np.pi).any(axis=1), backwards)

    if not (is_long := long_steps(track.key_values) & (np.diff(track.frames) <= SAMPLE_SPACING)).any():
        return None
    faults = find_jumps(track)
    values = mended(track, [fault for fault in faults if fault.safe]).key_values
    is_spin = is_long & long_steps(values) & ~np.isin(track.frames[:-1], [fault.frame for fault in faults])
    return values if (is_spin[1:] & is_spin[:-1]).any() else None  # a lone step is a pop's


def _filtered(track: Track, setting: Setting, poses: Array, cutoff: float, rate: float) -> tuple[Array, float]:
    """Gives the cutoff too."""
    pieces = np.split(poses, find_cuts(poses, setting.least_for(track)))
    longest = max(pieces, key=len)
    own = (cutoff or HIGHEST_CUTOFF) / rate
    if not cutoff and len(longest) >= LEAST_SAMPLES:
        own = best_cutoff(longest, own, TREMOR * setting.least_for(track))
    if len(pieces) == 1 and _loops(track, setting, poses):
        passed = low_passed_cycle(poses, own, track.has_offset)
    else:
        passed = np.concatenate([low_passed(piece, own) for piece in pieces])
        # No capture ends on its very first pose by chance: it loops, or goes back to an idle.
        if length(offsets(poses[0], poses[-1])) < SAME_END:
            passed = with_ends_of(poses, passed, own)
    return passed if cutoff else within_the_noise(poses, passed), own * rate


def smoothed(track: Track, cutoff: float, setting: Setting, keeps_values: bool) -> Smoothed | None:
    """A cutoff of zero is chosen from the track's noise. `keeps_values` says that its wraps have to stay."""
    if not (runs := list(runs_of(track))):
        return None
    every, values, least, count, used = poses_of(track), track.key_values.copy(), setting.least_for(track), 0, 0.0
    if not keeps_values and (spinning := _with_spins(track)) is not None:
        values, keeps_values = spinning.copy(), True
    for run in runs:
        rate = setting.rate_of(track.frames[run])
        pops = find_pops(every[run], rate, least)
        poses, count = _signed(bridged(every[run], pops)) if pops else every[run], count + len(pops)
        if cutoff or len(poses) >= LEAST_COUNT:
            poses, own = _filtered(track, setting, poses, cutoff, rate)
            used = max(used, own)
        elif not pops:
            continue
        # Keys after a run count on its last value, as an offset does.
        is_pinned = keeps_values or run.stop < len(values) or track.has_offset
        values[run] = (
            track.kind.values_near(poses, values[run]) if is_pinned else track.kind.continuous(poses, values[run.start])
        )
    return Smoothed(with_values(track, values) if count or used else track, count, used)


def _signed(poses: Array) -> Array:
    return QUATERNION.continuous(poses) if poses.shape[1] == 4 else poses
