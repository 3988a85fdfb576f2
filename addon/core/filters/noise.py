"""How much of a run is noise."""

import numpy as np

from ..arrays import Array, ratio
from ..rotation.vector import length
from .samples import moved, offsets

# White noise grows by 3.63 from its fourth differences to its sixth. Motion, which is smooth, grows by less.
WHITE = 3.35
LEAST_JITTER, LEAST_COUNT = np.radians(0.35), 40
STRETCH = LEAST_COUNT  # samples over which noise is taken to be even
MOST_NOISE = 3.5  # times its median, which one sample in fifty passes if it lies along a single axis


def jitter_of(poses: Array) -> float:
    """The usual angle by which noise turns a sample, or zero if that does not show."""
    if len(poses) < LEAST_COUNT:
        return 0.0
    fourth = np.diff(offsets(poses[:-1], poses[1:]), 3, axis=0)
    lower, higher = (float(np.median(length(own))) for own in (fourth, np.diff(fourth, 2, axis=0)))
    size = higher / 924**0.5
    return size if size >= LEAST_JITTER and higher > (WHITE - 3 / len(poses) ** 0.5) * lower else 0.0


def within_the_noise(poses: Array, passed: Array) -> Array:
    """The filtered poses, but none moved much further than those around it are. What is that sharp is motion."""
    changes = offsets(poses, passed)
    sizes = length(changes)
    starts = np.linspace(0, len(sizes) - STRETCH, 2 * len(sizes) // STRETCH).astype(np.intp)
    usual = np.sort(sizes[starts[:, None] + np.arange(STRETCH)])[:, STRETCH // 2]
    limits = MOST_NOISE * np.interp(np.arange(len(sizes)), starts + STRETCH / 2, usual)
    limits[[0, -1]] = limits[[0, -1]].min()  # a loop's ends move alike
    return moved(poses, changes * np.minimum(ratio(limits, sizes), 1)[:, None])
