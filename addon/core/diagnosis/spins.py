"""Samples of a spin that is too fast for the short way from each to the next to be the true one."""

import numpy as np

from ..arrays import TURN, Array
from ..channels import QUATERNION, Channels
from ..curves.curve import SAMPLE_SPACING
from ..rotation.quaternion import quaternion_log, turn_between
from ..rotation.vector import length, unit

FULL_TURN = TURN - 1e-4  # 360° typed into a float32 field, at any likely size
STEADY = np.pi / 2  # a wrap differs from the steps beside it by about a turn, and a spin's step by far less
LONGEST_ARC = np.radians(241)  # quaternion samples further apart than this are likelier a slow motion's sign flips


def keeps_pace(frames: Array, steps: Array) -> Array:
    """Per gap and channel, whether a step between samples is much like the one before or the one after."""
    sampled = np.diff(frames) <= SAMPLE_SPACING
    alike = (np.abs(np.diff(steps, axis=0)) < STEADY) & (sampled[1:] & sampled[:-1])[:, None]
    steady = np.zeros(steps.shape, dtype=bool)
    steady[1:] = alike
    steady[:-1] |= alike
    return steady


def sampled_spins(kind: Channels, frames: Array, values: Array) -> Array:
    """Per gap, whether it lies between samples that go on as their neighbours do, however far that is."""
    if kind is not QUATERNION:
        return np.asarray(keeps_pace(frames, np.diff(values, axis=0)).all(axis=1))
    turns = 2 * quaternion_log(turn_between(unit(values[:-1]), unit(values[1:])))[:, 1:]
    return keeps_pace(frames, turns).all(axis=1) & (length(turns) < LONGEST_ARC)
