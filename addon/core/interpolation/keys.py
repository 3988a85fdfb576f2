"""What every method interpolates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, segment_of

Sampler = Callable[[Array], Array]  # poses by time
Path = Callable[[Array, Array], Array]  # poses by segment and share of it; a share beyond 0 or 1 overshoots


@dataclass(frozen=True, eq=False)
class Keys:
    """Two or more poses at rising times, as quaternions or Euler angles, whichever the method works on."""

    times: Array
    poses: Array  # quaternions have length one and are signed for the way that they turn
    cuts: Array | None = None  # the segments that are holds or steps, which have no say in a tangent
    controls: tuple[Array, Array] | None = None  # per segment, the Bézier control poses, if the keys give them

    @property
    def durations(self) -> Array:
        return np.diff(self.times)

    def uncut(self, per_segment: Array) -> Array:
        """Rows with zeros for the segments that are cut."""
        return per_segment if self.cuts is None else per_segment * ~self.cuts[:, None]


def locate(times: Array, at: Array) -> tuple[Array, Array]:
    """The segment that each time is in, and how far through it. Times outside hold the end keys."""
    segment = segment_of(times, at)
    shares = (at - times.take(segment)) / (times[1:] - times[:-1]).take(segment)
    return segment, np.minimum(np.maximum(shares, 0), 1)


def in_time(path: Path, times: Array, easing: Sampler | None = None) -> Sampler:
    """The path at an even pace through each segment, or an eased one."""

    def sample(at: Array) -> Array:
        segment, share = locate(times, at)
        return path(segment, easing(share) if easing else share)

    return sample
