"""How much of a run is noise."""

import numpy as np

from ..arrays import Array
from ..rotation.vector import length
from .samples import offsets

# White noise grows by 3.63 from its fourth differences to its sixth. Motion, which is smooth, grows by less.
WHITE = 3.35
LEAST_JITTER, LEAST_COUNT = np.radians(0.35), 40


def jitter_of(poses: Array) -> float:
    """The usual angle by which noise turns a sample, or zero if that does not show."""
    if len(poses) < LEAST_COUNT:
        return 0.0
    fourth = np.diff(offsets(poses[:-1], poses[1:]), 3, axis=0)
    lower, higher = (float(np.median(length(own))) for own in (fourth, np.diff(fourth, 2, axis=0)))
    size = higher / 924**0.5
    return size if size >= LEAST_JITTER and higher > (WHITE - 3 / len(poses) ** 0.5) * lower else 0.0
