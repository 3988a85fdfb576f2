"""Motions read on a grid of frames, as continuous channel values of the mode to write."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, joined_ranges, nearest_valid, offsets_of, parts, rows_at, stack
from ..channels import QUATERNION, SCALAR, Channels
from ..curves.curve import CONSTANT, FINEST_STEP, MERGE_DISTANCE
from ..curves.track import Track, play
from ..interpolation.spherical import slerp
from ..rotation.quaternion import angle_between, quaternion_product
from ..rotation.vector import dot
from .motion import Motion

SAME_FRAME = 1e-4  # Blender plays a key's own value this close to it
FAST_STEP = 0.25  # a channel that moves further between samples is looked at more closely
VANISHED = 1e-9  # the squared length of a quaternion that is only rounding noise
FLIP = np.radians(30)
NO_STRAYS = (np.zeros(0, dtype=np.intp),) * 2
SUBDIVISIONS = 16  # of a quarter frame, down to the finest step between keys


@dataclass(eq=False)
class Samples:
    """The samples of several motions that share their modes, joined. Motion i has `offsets[i:i + 2]`."""

    motions: Sequence[Motion]
    offsets: Array
    frames: Array
    joints: Array  # indices of the motions' joints
    keys: Array  # indices of the keys that stay
    values: Array = field(init=False)  # channels first

    @property
    def mode(self) -> Channels:
        return self.motions[0].mode

    def motion_of(self, index: Array) -> Array:
        return self.offsets.searchsorted(index, side="right") - 1


def source_values(motions: Sequence[Motion], frames: Array, offsets: Array) -> Array:
    """The motions' own channel values, each at its run of `frames`."""
    runs = [frames[start:end] for start, end in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True)]
    tracks = [motion.source for motion in motions if isinstance(motion.source, Track)]
    if tracks:
        return play(tracks, runs)
    samplers = [motion.source for motion in motions if not isinstance(motion.source, Track)]
    return stack(np.concatenate([sampler(run).T for sampler, run in zip(samplers, runs, strict=True)], axis=1))


def orientations(motions: Sequence[Motion], values: Array, offsets: Array) -> Array:
    """Unit quaternions for the motions' own channel values."""
    is_unit = motions[0].source_mode == QUATERNION and not isinstance(motions[0].source, Track)
    quaternions = values.copy(order="K") if is_unit else motions[0].source_mode.poses(values)
    for motion, start, end in zip(motions, offsets[:-1], offsets[1:], strict=True):
        if motion.delta is not None:
            quaternions[start:end] = quaternion_product(motion.delta, quaternions[start:end])
    return quaternions


def grid(motions: Sequence[Motion], per_frame: int = 4) -> Samples:
    """The joints, and even steps between them. Holds are stepped over, unless every frame is to be keyed."""
    apart = SAME_FRAME if per_frame > 1 else 1.1 * MERGE_DISTANCE
    joint_offsets = offsets_of([len(motion.joints) for motion in motions])
    joints = np.concatenate([motion.joints for motion in motions])
    keys = np.concatenate(
        [
            motion.joints.searchsorted(motion.keys.frames) + start
            for motion, start in zip(motions, joint_offsets, strict=False)
        ]
    )
    held = np.concatenate([(motion.keys.interpolation == CONSTANT) | motion.is_still for motion in motions])
    held = held.repeat(np.diff(keys, append=len(joints))) & (per_frame > 1)
    held[joint_offsets[1:] - 1] = True
    for motion, start in zip(motions, joint_offsets.tolist(), strict=False):
        if motion.unsampled is not None:
            held[start : start + len(motion.unsampled)] |= motion.unsampled
    first = np.floor(per_frame * (joints + apart)).astype(np.intp)
    counts = np.ones(len(joints), dtype=np.intp)
    counts[:-1] = np.maximum(np.ceil(per_frame * (joints[1:] - apart)) - first[:-1], 1)
    counts[held] = 1
    frames, at = joined_ranges(first, counts) / per_frame, offsets_of(counts)
    frames[at[:-1]] = joints
    return Samples(motions, at[joint_offsets], frames, at[:-1], at[keys])


def open_steps(samples: Samples) -> Array:
    """Whether the motion carries on from each sample to the next, rather than jumping or ending."""
    steps = np.ones(len(samples.frames), dtype=bool)
    steps[samples.keys[np.concatenate([motion.keys.interpolation for motion in samples.motions]) == CONSTANT]] = False
    steps[samples.offsets[1:] - 1] = False
    return steps[:-1]


def _largest_step(values: Array) -> Array:
    return np.abs(np.diff(parts(values))).max(axis=0, initial=0)


def _strays(samples: Samples, values: Array, steps: Array) -> tuple[Array, Array]:
    """The pairs of neighbouring sample keys between which playback flips or wraps."""
    start, end = samples.joints[:-1], samples.joints[1:]
    change = _largest_step(rows_at(values, samples.joints))
    gaps = np.concatenate([m.sample_gaps for m in samples.motions if m.sample_gaps is not None])
    suspect = (change > 0.15) & gaps[:-1] & steps[start]
    start, end = start[suspect], end[suspect]
    if not len(start):
        return start, end
    bounds = offsets_of(end - start + 1)
    played = samples.motions[0].source_mode.poses(rows_at(values, joined_ranges(start, end - start + 1)))
    first, last = played[bounds[:-1]], played[bounds[1:] - 1]
    legs = np.append(angle_between(played[:-1], played[1:]), 0)
    legs[bounds[1:] - 1] = 0
    # Curves that someone shaped are followed unless they flip outright.
    allowed = np.array([motion.tolerance if motion.sampled else FLIP for motion in samples.motions])
    strays = np.add.reduceat(legs, bounds[:-1]) > 1.1 * angle_between(first, last) + allowed[samples.motion_of(start)]
    # Samples may be too few to show the detour, and from q to −q there is none to see.
    change, steps_between = change[suspect], end - start
    strays |= ((steps_between == 1) & (change > np.pi / 2)) | ((steps_between < 4) & (change > 1.5 * np.pi))
    strays |= (dot(first, last) < 0) & (samples.motions[0].source_mode == QUATERNION)
    return start[strays], end[strays]


def _short_way(frames: Array, quaternions: Array, start: Array, end: Array) -> None:
    """Put the samples between each start and end on the arc that joins them."""
    counts = end - start - 1
    index, start, end = joined_ranges(start + 1, counts), start.repeat(counts), end.repeat(counts)
    t = (frames[index] - frames[start]) / (frames[end] - frames[start])
    quaternions[index] = slerp(quaternions[start], quaternions[end], t)


def _subdivided(samples: Samples, steps: Array) -> tuple[Samples, Array]:
    """The grid with these steps subdivided, and where the old samples are in it."""
    frames = samples.frames
    counts, widths = np.ones(len(frames), dtype=np.intp), np.diff(frames, append=frames[-1])
    finest = np.maximum(FINEST_STEP, np.spacing(np.float32(np.abs(frames[steps]))))
    counts[steps] = np.clip(widths[steps] // finest, 1, SUBDIVISIONS)
    at = offsets_of(counts)
    finer = frames.repeat(counts) + (widths / counts).repeat(counts) * joined_ranges(0 * counts, counts)
    finer = finer.astype(np.float32).astype(float)
    return Samples(samples.motions, at[samples.offsets], finer, at[samples.joints], at[samples.keys]), at


def channel_values(samples: Samples, source: Array, strays: tuple[Array, Array] = NO_STRAYS) -> Array:
    """The source as continuous values of the mode to write. A sound source in that mode is left as it is."""
    motions, offsets = samples.motions, samples.offsets
    converted = np.array([not motion.gives_its_values for motion in motions])
    converted[samples.motion_of(strays[0])] = True
    raw = motions[0].source_mode == QUATERNION and isinstance(motions[0].source, Track)
    sizes = dot(source, source) if raw else np.ones(1)
    converted[samples.motion_of(np.flatnonzero(sizes < 0.1))] = True
    if not converted.any():
        return source
    quaternions = orientations(motions, source, offsets)
    _short_way(samples.frames, quaternions, *strays)
    if sizes.min() < VANISHED:
        # Halfway from q to −q there is no orientation, and what Blender shows there is an accident.
        vanished = sizes < VANISHED
        vanished[joined_ranges(strays[0], strays[1] - strays[0])] = False
        quaternions = rows_at(quaternions, nearest_valid(~vanished, offsets))
    values = samples.mode.continuous_runs(quaternions, offsets, np.array([motion.start for motion in motions]))
    if not converted.all():
        own = ~converted.repeat(np.diff(offsets))
        values[own] = source[own]
    return values


def _unresolved_steps(samples: Samples, source: Array, values: Array, strays: tuple[Array, Array]) -> Array:
    """The steps that are too coarse for a fast spin, or for the swing of a pass near gimbal lock."""
    spinning = _largest_step(samples.motions[0].source_mode.angles(source)) > 1.0
    spinning[joined_ranges(strays[0], strays[1] - strays[0])] = False
    fast = np.flatnonzero(_largest_step(values) > FAST_STEP)
    if len(fast):
        before, after = values[fast], values[fast + 1]
        start, middle, end = (samples.mode.poses(v) for v in (before, (before + after) / 2, after))
        bow = angle_between(middle, slerp(start, end, np.array(0.5)))
        spinning[fast] |= bow > np.array([motion.tolerance for motion in samples.motions])[samples.motion_of(fast)]
    return spinning


def sample(motions: Sequence[Motion]) -> Samples:
    """Read motions that have the same source mode and mode, and are all tracks or all functions."""
    samples = grid(motions)
    source = values = source_values(motions, samples.frames, samples.offsets)
    if samples.mode != SCALAR:
        steps, strays = open_steps(samples), NO_STRAYS
        if isinstance(motions[0].source, Track):
            strays = _strays(samples, source, steps)
        values = channel_values(samples, source, strays)
        unresolved = np.flatnonzero(_unresolved_steps(samples, source, values, strays) & steps)
        unresolved = unresolved[np.diff(samples.frames)[unresolved] < 0.26]
        if len(unresolved):
            samples, old = _subdivided(samples, unresolved)
            counts = np.diff(old)
            source, added = (stack(parts(source).repeat(counts, axis=1)), joined_ranges(old[:-1] + 1, counts - 1))
            source[added] = source_values(motions, samples.frames[added], added.searchsorted(samples.offsets))
            values = channel_values(samples, source, (old[strays[0]], old[strays[1]]))
    samples.values = np.ascontiguousarray(parts(values))
    return samples
