"""Measures of motions that were sampled on the same frames."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array
from .report import ComparisonRow
from .rotation.quaternion import angle_between

MOST_SAMPLES = 16_000


def comparison_frames(first: float, last: float) -> Array:
    """Quarter frames over a range, or a coarser grid where that would be too many."""
    step = 0.25 * 2 ** max(np.ceil(np.log2(max(last - first, 1) * 4 / MOST_SAMPLES)), 0)
    start = np.floor(first / step) * step
    return start + step * np.arange(max(np.ceil((last - start) / step), 1) + 1)


@dataclass(frozen=True, eq=False)
class Comparison:
    frames: Array
    poses: Array  # (rows, frames, 4)
    reference: int  # the row that the others are measured against

    @cached_property
    def steps(self) -> Array:
        return np.degrees(angle_between(self.poses[:, :-1], self.poses[:, 1:]))

    @cached_property
    def speeds(self) -> Array:
        """Degrees per frame, between each sample and the next."""
        return self.steps / np.diff(self.frames)

    @cached_property
    def deviations(self) -> Array:
        """Degrees from the reference."""
        return np.degrees(angle_between(self.poses, self.poses[self.reference]))

    def summary(self, row: int, label: str, keys: int) -> ComparisonRow:
        worst = self.deviations[row].argmax()
        figures = (self.steps[row].sum(), self.speeds[row].max(), self.deviations[row, worst], self.frames[worst])
        travelled, peak_speed, deviation, frame = map(float, figures)
        return ComparisonRow(label, travelled, peak_speed, deviation, frame, keys)
