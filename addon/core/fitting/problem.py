"""Samples, with what every stage of the fit needs to know about them."""

from functools import cached_property

import numpy as np

from ..arrays import Array
from .request import STRAIGHT
from .samples import Samples
from .tangents import Tangents, tangents_of

MARGIN = 0.98  # of the tolerance: the peak of an error usually lies a little above its samples
VALUE_ROUNDING = 4e-7  # per unit of value: a few float32 steps, for a key, its handles and Blender's arithmetic
TIME_ROUNDING = 1e-8  # per frame from zero: float32 time, at the speed of a brisk turn
STILL = 1e-6  # a channel that changes less is only rounding
JITTER = 0.02  # of the tolerance: a channel that changes less is noise, which thinning may drop


class Problem:
    def __init__(self, samples: Samples) -> None:
        self.samples, self.grid, self.kind, self.values = samples, samples.grid, samples.kind, samples.values
        requests, values, starts = samples.requests, samples.values, samples.grid.runs[:-1]
        highest, lowest = np.maximum.reduceat(values, starts, axis=1), np.minimum.reduceat(values, starts, axis=1)
        largest = np.maximum(highest, -lowest).max(axis=0)
        farthest = np.abs(self.grid.frames[[starts, self.grid.runs[1:] - 1]]).max(axis=0)
        tolerances = np.array([request.metric.tolerance for request in requests])
        rounding = VALUE_ROUNDING * (largest + 1) + TIME_ROUNDING * farthest

        # Per run: the error that no segment may pass, and the one at which effort stops.
        self.limits: Array = np.maximum(tolerances * MARGIN - rounding, tolerances / 2)
        self.aims: Array = np.minimum(self.limits, [request.policy.polish for request in requests])
        self.shape = requests[0].policy.shape
        self.thinned = np.array([request.policy.thin for request in requests])
        # Per channel and run, whether it is fitted. Any other is held at its first value.
        self.moving: Array = highest - lowest > np.minimum(JITTER * self.aims, np.where(self.thinned, np.inf, STILL))
        self.wanted = values  # the values to fit: the samples', with those channels held
        if ((highest > lowest) & ~self.moving).any():
            counts = np.diff(self.grid.runs)
            self.wanted = np.where(self.moving.repeat(counts, axis=1), values, values[:, starts].repeat(counts, axis=1))

    def gaps(self, offsets: Array, index: Array) -> Array:
        """The gaps that offsets make on these samples."""
        if self.samples.judge:
            return self.samples.judge.gaps(offsets, index)
        return self.kind.squared_gap(offsets, self.values.take(index, axis=1))

    def limit_at(self, index: Array) -> Array:
        return self.limits[self.grid.run_of(index)]

    @cached_property
    def tangents(self) -> Tangents:
        return tangents_of(self.samples)

    @cached_property
    def loose(self) -> Array:
        """Per sample, whether it is noisy data or the end of a line, which a key may leave by up to the tolerance."""
        is_straight = self.shape == STRAIGHT
        loose = np.ones(len(self.grid.frames), bool) if is_straight else self.tangents.dense & ~self.tangents.smooth
        loose[self.grid.kept] = False
        return loose
