"""A *cut*: a sample that is far from the one before, while the motion on both sides is calm."""

import numpy as np

from ..rotation.vector import length
from .runs import Joined

ABOVE_MOTION, ABOVE_NOISE = 3, 10.5  # times the steps beside it, and the noise around it


def cuts_in(joined: Joined) -> list[list[int]]:
    """By run."""
    firsts, lasts = joined.bounds[:-1], joined.bounds[1:] - 1
    # How far each step is from the mean of the two beside it, or from the only one.
    jumps = np.append(length(np.diff(joined.bends, axis=0)) / 2, 0)
    jumps[np.append(firsts, lasts - 1)] *= 2
    earlier, later = np.roll(joined.speeds, 1), np.roll(joined.speeds, -1)
    earlier[firsts] = later[lasts - 1] = jumps[lasts] = 0
    steps = np.flatnonzero((jumps > joined.least) & (jumps > ABOVE_MOTION * np.maximum(earlier, later)))
    steps = steps[jumps[steps] > ABOVE_NOISE * joined.noise_at(steps)] if len(steps) else steps
    cuts: list[list[int]] = [[] for _ in joined.runs]
    for run, sample in joined.located(steps + 1):
        cuts[run].append(sample)
    return cuts
