"""What every method interpolates."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, segment_of

Sampler = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class Keys:
    """Two or more poses at rising times, as quaternions or Euler angles, whichever the method works on."""

    times: Array
    poses: Array  # quaternions have length one and are signed for the way that they turn
    handles: Sampler | None = None  # the Bézier curves of the keys' own handles, if they have any
    easing: Sampler | None = None
    passing: Array | None = None  # keys that easing runs through without slowing

    def between(self, first: int, last: int) -> "Keys":
        """The keys from `first` to `last`, both included."""
        rows = slice(first, last + 1)
        passing = None if self.passing is None else self.passing[rows]
        return replace(self, times=self.times[rows], poses=self.poses[rows], passing=passing)

    @property
    def durations(self) -> Array:
        return np.diff(self.times)


def locate(times: Array, at: Array) -> tuple[Array, Array]:
    """The segment that each time is in, and how far through it. Times outside hold the end keys."""
    segment = segment_of(times, at)
    return segment, np.minimum(np.maximum((at - times[segment]) / (times[1:] - times[:-1])[segment], 0), 1)
