"""Channels that stand for nothing but themselves, judged by distance."""

import numpy as np

from ..arrays import Array
from ..rotation.vector import length
from .kind import Channels, channel_dot


class Vector(Channels):
    def __init__(self, prop: str, rest: tuple[float, ...], name: str = "") -> None:
        self.name, self.label, self.prop, self._rest = name or prop.upper(), prop.title(), prop, rest

    def poses(self, values: Array) -> Array:
        return values

    def apart(self, poses: Array, others: Array) -> Array:
        return length(poses - others)

    def values_near(self, poses: Array, reference: Array) -> Array:
        return poses

    def continuous_runs(self, poses: Array, runs: Array, starts: Array | None) -> Array:
        return poses

    def squared_gap(self, offset: Array, reference: Array) -> Array:
        return channel_dot(offset, offset)

    def gap_rows(self, reference: Array) -> Array:
        return np.broadcast_to(np.eye(self.width), (*reference.shape[1:], self.width, self.width))

    def shares(self, values: Array, moving: int, tolerance: float) -> list[float]:
        return [tolerance / moving**0.5] * self.width
