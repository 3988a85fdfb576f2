"""What a reduction asks of each track, whether it becomes F-curves or glTF samplers."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..curves.curve import SAMPLE_SPACING
from ..curves.evaluation import into_key_range
from ..curves.track import Track
from ..fitting.request import Metric
from ..measuring.goal import Goal, no_spans, spans_between, within
from .planner import Planner
from .short_way import Reference


class Thinner(ABC):
    track: Track
    reference: Reference
    moving: Track  # the part of the reference that is fitted
    samples_only: bool
    is_literal = False  # whether its channels keep their own values, and not only the pose

    @property
    @abstractmethod
    def can_mend(self) -> bool:
        """Whether it has keys enough to make up for its parents' error."""

    @property
    @abstractmethod
    def spread(self) -> float:
        """The most that any channel ranges over."""

    @property
    @abstractmethod
    def exact(self) -> Track:
        """With only the keys gone that change nothing at all."""

    @abstractmethod
    def thinned(self, metric: Metric) -> Planner[Track]:
        """With as few keys as the metric allows."""

    @cached_property
    def samples(self) -> Array:
        """Per gap between keys, whether it is a frame long or less, and no step."""
        return ~self.moving.steps[0] & (np.diff(self.moving.frames) <= SAMPLE_SPACING)

    @cached_property
    def bends(self) -> Array:
        """At each inner key: how far the next key, or frame, lies off the line from the key before."""
        track = self.moving
        gaps, turns = np.diff(track.frames), 1 + (track.kind.width == 4 and not track.kind.angle_count)
        return np.abs(np.diff(np.diff(track.key_values.T) / gaps)).max(axis=0) * np.minimum(gaps[1:], 1) * turns

    @cached_property
    def goal(self) -> Goal:
        is_free = self.samples_only and self.moving.moving
        free = spans_between(self.moving.frames)[self.samples] if is_free else no_spans()
        return replace(self.reference.goal, free=free)

    def folded(self, frames: Array) -> Array:
        """The frames of its own keys that play on these."""
        return into_key_range(self.moving.moving[0], frames)[0] if self.moving.cycles_anywhere else frames

    def judging(self, metric: Metric, joints: Array) -> Metric:
        """The metric, less the gaps between joints in which anything goes."""
        if not len(free := self.goal.free):
            return metric
        return replace(
            metric, unjudged=(np.diff(joints) <= SAMPLE_SPACING) & within(free, (joints[1:] + joints[:-1]) / 2)
        )
