"""A track with its pops bridged and its samples filtered."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..arrays import Array
from ..channels import LOCATION, QUATERNION
from ..curves.curve import SAMPLE_SPACING, Curve
from ..curves.track import Track
from ..diagnosis.jumps import jumps_in
from ..diagnosis.mending import mended
from ..rotation.vector import dot, length
from .cuts import cuts_in
from .low_pass import best_cutoff, low_passed, low_passed_cycle, with_ends
from .noise import LEAST_COUNT, within_the_noise
from .pops import bridged, find_pops, straight_across
from .runs import Run, Setting, for_each, runs_in
from .samples import LEAST_SAMPLES, with_values

HIGHEST_CUTOFF = 12.0  # Hz, where none is given: a body's own motion lies below it
TREMOR = 1 / 6  # of the least pop: a faster motion that is larger than this is meant, and stays
NO_SAMPLES = (
    "There are no samples to smooth: no eight keys in a row are a frame apart or closer. Smooth before reducing"
)
SEAM, BY_SEAM = 3, 4  # times the largest of so many steps at either end: ends that are further apart are no loop
WIDEST_SEAM = 5  # times the least pop, however fast the motion is there
SAME_END = 1e-6


@dataclass(frozen=True, eq=False)
class Smoothed:
    track: Track
    pops: int
    cutoff: float  # Hz, or zero if there were too few samples to choose one by


def _repeats(curve: Curve) -> bool:
    """A walk has an offset on its way forward alone."""
    return bool(curve.cycles and {"REPEAT", "REPEAT_OFFSET"} & {curve.cycles.mode_before, curve.cycles.mode_after})


def _ends_apart(poses: Array) -> float:
    return float((QUATERNION if poses.shape[1] == 4 else LOCATION).apart(poses[0], poses[-1]))


def _loops(track: Track, setting: Setting, run: Run) -> bool:
    is_cycled = all(
        _repeats(curve) and track.frames[0] == curve.frames[0] and track.frames[-1] == curve.frames[-1]
        for curve in track.moving
    )
    if len(run.poses) < len(track.frames) or not (setting.is_looped or is_cycled):
        return False
    beside = np.concatenate([run.steps[:BY_SEAM], run.steps[-BY_SEAM:]])
    return track.has_offset or _ends_apart(run.poses) <= min(SEAM * length(beside).max(), WIDEST_SEAM * run.least)


def _strides_otherwise(track: Track, run: Run, passed: Array) -> bool:
    """Whether these poses would change the offset of a cycle, which every repeat adds again."""
    if not track.has_offset:
        return False
    old = track.key_values[run.rows][[0, -1]]
    new = track.kind.as_long_as(track.kind.values_beside(passed[[0, -1]], old), old)
    return bool(np.abs(np.diff(new - old, axis=0)).max() > SAME_END)


def _long_steps(track: Track, values: Array) -> Array:
    """Which steps between samples turn the long way."""
    if track.kind is QUATERNION:
        is_long = dot(values[1:], values[:-1]) < 0
    else:
        is_long = np.abs(np.diff(track.kind.angles(values).T)).max(axis=0, initial=0) > np.pi
    return is_long & (np.diff(track.frames) <= SAMPLE_SPACING)


def _spins(is_long: Array) -> bool:
    return bool((is_long[1:] & is_long[:-1]).any())  # a lone step is a pop's


def _with_spins(tracks: Sequence[Track]) -> dict[Track, Array]:
    """For those that turn the long way between some samples and mean it, their values once `repair` has mended them."""
    longs = {track: own for track in tracks if _spins(own := _long_steps(track, track.key_values))}
    found: dict[Track, Array] = {}
    for (track, is_long), faults in zip(longs.items(), jumps_in(list(longs)), strict=True):
        is_long &= ~np.isin(track.frames[:-1], [fault.frame for fault in faults])
        if _spins(is_long):
            values = mended(track, [fault for fault in faults if fault.safe]).key_values
            found |= {track: values} if _spins(is_long & _long_steps(track, values)) else {}
    return found


def _filtered(
    track: Track, near: Array, setting: Setting, run: Run, cuts: list[int], cutoff: float
) -> tuple[Array, float]:
    """Gives the cutoff too. `near` has the track's values, less their pops."""
    kind, poses, pieces = track.kind, run.poses, list(pairwise([0, *cuts, len(run.poses)]))
    start, end = max(pieces, key=lambda piece: piece[1] - piece[0])
    own = (cutoff or HIGHEST_CUTOFF) / run.rate
    if not cutoff and end - start >= LEAST_SAMPLES:
        own = best_cutoff(run.steps[start : end - 1], own, TREMOR * run.least)
    if loops := not cuts and _loops(track, setting, run):
        values = kind.as_long_as(kind.values_near(poses, near), near)
        passed = low_passed_cycle(kind, values, (values[-1] - values[0]) * track.has_offset, own)
    else:
        passed = np.concatenate([low_passed(poses[start:end], own) for start, end in pieces])
    # No capture ends on its very first pose by chance: it loops, or goes back to an idle.
    if (not loops and _ends_apart(poses) < SAME_END) or _strides_otherwise(track, run, passed):
        passed = with_ends(passed, poses[[0, -1]], own)
    return passed if cutoff else within_the_noise(poses, passed), own * run.rate


def _with_poses(
    track: Track, new: Sequence[tuple[slice, Array]], near: Array, keeps_values: bool, spins: bool
) -> Track:
    """The rows of some runs have these poses, with values that start from those of `near`, or keep to them."""
    values, kind = near.copy("K"), track.kind
    for rows, poses in new:
        if keeps_values or track.has_offset:
            values[rows] = kind.values_beside(poses, near[rows])
        elif spins or rows.stop < len(values):  # keys after a run count on its last value
            values[rows] = kind.values_near(poses, near[rows])
        else:
            values[rows] = kind.continuous(poses, near[rows.start])
    # The length of a quaternion or an axis shapes the way across a cut, and decides whether a still channel stays so.
    return with_values(track, kind.as_long_as(values, near), keeps_values)


def smoothed_all(subjects: Sequence[tuple[Track, Setting, bool]], cutoff: float) -> list[Smoothed | None]:
    """A cutoff of zero is chosen from each track's noise. Its flag says that its wraps have to stay."""
    every = runs_in([(track, setting) for track, setting, _ in subjects])
    pops = find_pops([run for runs in every for run in runs])
    sound = {run: run.through(bridged(run.poses, own)) if own else run for run, own in pops.items()}
    cuts = for_each([run for run in sound.values() if cutoff or len(run.poses) >= LEAST_COUNT], cuts_in)
    changing = [[run for run in runs if pops[run] or run in cuts] for runs in every]
    spins = _with_spins(
        [track for (track, _, keeps), runs in zip(subjects, changing, strict=True) if runs and not keeps]
    )
    results: list[Smoothed | None] = []
    for (track, setting, keeps_values), runs, changed in zip(subjects, every, changing, strict=True):
        if not changed:
            results.append(Smoothed(track, 0, 0.0) if runs else None)
            continue
        own, near = [sound[run] for run in changed], spins.get(track, track.key_values).copy("K")
        for run in changed:
            near[run.rows] = straight_across(track.kind, near[run.rows], pops[run])
        passed = [_filtered(track, near, setting, r, cuts[r], cutoff) if r in cuts else (r.poses, 0.0) for r in own]
        new = [(run.rows, poses) for run, (poses, _) in zip(own, passed, strict=True)]
        written = _with_poses(track, new, near, keeps_values, track in spins)
        results.append(Smoothed(written, sum(len(pops[run]) for run in runs), max(used for _, used in passed)))
    return results
