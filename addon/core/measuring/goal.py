"""What a track is asked to play."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, Span
from ..curves.curve import SAME_FRAME
from ..curves.evaluation import into_key_range
from ..curves.track import Track
from ..interpolation.keys import Sampler
from ..rotation.quaternion import quaternion_product


def no_spans() -> Array:
    return np.zeros((0, 2))


def spans_between(frames: Array) -> Array:
    return frames.repeat(2)[1:-1].reshape(-1, 2)


def within(spans: Array, frames: Array) -> Array:
    """Whether each frame is inside one of these rising, separate spans, and on neither end of it."""
    if not len(spans):
        return np.zeros(len(frames), dtype=bool)
    ends = spans.ravel()
    after = ends.searchsorted(frames)
    return (after & 1 == 1) & (frames != ends.take(after, mode="clip"))


@dataclass(frozen=True, eq=False)
class Goal:
    """Play as `before` did, but for the spans that say otherwise. Those come round again with its Cycles."""

    before: Track
    seen: Span  # the frames that the file shows
    endless: bool = True  # False if nothing is promised beyond those frames and the keys
    asked: Array = field(default_factory=no_spans)  # where `motion` gives the poses
    motion: Sampler | None = None
    free: Array = field(default_factory=no_spans)  # where anything goes
    longest_step: float = np.inf  # over which `motion` can be read without missing a swing
    turn: Array | None = None  # a constant rotation to apply after all that

    @property
    def keeps_motion(self) -> bool:
        return not (len(self.asked) or len(self.free))

    def regions(self, frames: Array) -> tuple[Array, Array, Array]:
        """The frames brought back into the first cycle, which of them are asked for, and which are free."""
        before, shifted = self.before, None
        if before.cycles_anywhere and before.cycles_as_one:
            folded = into_key_range(before.moving[0], frames)[0]
            # An offset moves channel values, which says nothing of the path that a method should then take.
            shifted = np.abs(folded - frames) > SAME_FRAME if before.has_offset else None
            frames = folded
        asked, free = within(self.asked, frames), within(self.free, frames)
        if shifted is not None:
            asked, free = asked & ~shifted, free | (asked & shifted)
        return frames, asked, free

    def changes(self, frames: Array) -> Array:
        """Whether the motion may differ from what it was."""
        unseen = ((frames < self.seen[0]) | (frames > self.seen[1])) & (not self.endless)
        return unseen if self.keeps_motion else unseen | np.logical_or(*self.regions(frames)[1:])

    def turned(self, poses: Array) -> Array:
        return poses if self.turn is None else quaternion_product(self.turn, poses)
