"""A linear key on every frame of a motion."""

import numpy as np

from ..curves.curve import BREAKDOWN, CONSTANT, GENERATED, LINEAR, MERGE_DISTANCE, plain_curve
from ..fitting.assembly import Fit
from ..fitting.motion import Motion
from ..fitting.samples import Samples, orientations, source_values
from ..fitting.spins import carrying_keys
from ..rotation.modes import continuous_values

SUSPECTS = 6  # the most sharply bent frames, which are the ones measured between their keys


def on_every_frame(motion: Motion) -> Fit:
    keys = motion.keys.frames.astype(float)
    whole = np.arange(np.ceil(keys[0]), np.floor(keys[-1]) + 1)
    taken = np.rint(keys[np.abs(keys - np.rint(keys)) <= MERGE_DISTANCE]) - np.ceil(keys[0])
    frames = np.concatenate([keys, np.delete(whole, taken[(taken >= 0) & (taken < len(whole))].astype(np.intp))])
    frames.sort()
    bounds = np.array([0, len(frames)])
    values = source_values([motion], frames, bounds)
    if not motion.gives_its_values:
        values = continuous_values(orientations([motion], values, bounds), motion.mode, starts=motion.start[None])
    rows = frames.searchsorted(keys)
    types = np.full(len(frames), GENERATED, dtype=np.uint8)
    types[rows] = motion.keys.types
    if motion.carries:
        samples = Samples([motion], bounds, frames, rows, rows)
        samples.values = values.T
        types[carrying_keys(samples)] = BREAKDOWN
    kinds = np.where(motion.keys.interpolation == CONSTANT, CONSTANT, LINEAR).repeat(np.diff(rows, append=len(frames)))

    bends = np.zeros(len(frames))
    bends[1:-1] = np.abs(np.diff(values.T, 2)).max(axis=0, initial=0)
    bends[rows] = np.inf  # a corner on a key is no error
    bent = np.minimum(bends[:-1], bends[1:])
    bent[np.isinf(bent)] = np.abs(np.diff(values.T)).max(axis=0, initial=0)[np.isinf(bent)] ** 2
    suspects = np.argpartition(bent, max(len(bent) - SUSPECTS, 0))[-SUSPECTS:] if len(bent) else np.zeros(0, dtype=np.intp)
    between = frames[suspects, None] + np.diff(frames)[suspects, None] * [0.25, 0.5, 0.75]
    check_frames = np.append(between, keys[[0, -1]]).astype(np.float32).astype(float)
    curves = tuple(plain_curve(frames, channel, kinds, types) for channel in values.T)
    bounds = np.array([0, len(check_frames)])
    expected = orientations([motion], source_values([motion], check_frames, bounds), bounds)
    return Fit(curves, check_frames, expected, bounded=False)
