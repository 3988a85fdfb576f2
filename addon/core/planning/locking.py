"""Locked channels, which a turn leaves as they were, as Blender's own does."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..channels import Channels, Euler
from ..interpolation.keys import Sampler
from ..interpolation.polynomial import hermite
from ..rotation.euler import other_solution, wrap_angles
from .pacing import NUDGE
from .paths import NO_ARC


def unwound(kind: Channels, poses: Sampler, frames: Array, start: Array) -> Sampler:
    """Poses as values that are continuous over these frames, and begin near `start`."""
    guide = kind.continuous(poses(frames), start)
    return lambda at: kind.values_near(poses(at), guide[frames.searchsorted(at).clip(0, len(frames) - 1)])


@dataclass(frozen=True, eq=False)
class Locks:
    kind: Channels  # whose channels are locked: the target's own, or XYZ angles that stand for them
    locked: Array

    def _start(self, pose: Array, old: Array) -> Array:
        """Of a pose's two sets of angles, the one that has least to lose to the locks."""
        near = self.kind.values_near(pose, old)
        if not isinstance(self.kind, Euler):
            return near
        steps = [wrap_angles(angles - old) for angles in (near, other_solution(near, self.kind.name))]
        return old + min(steps, key=lambda step: np.abs(step[self.locked]).sum().round(6))

    def _led_back(self, new: Sampler, old: Sampler, margin: Array) -> Sampler:
        """The poses may go back past gimbal lock, or to other values of which the locks make another pose."""
        arrives = self.kind.apart(*(self.kind.poses(own(margin[1:])) for own in (new, old)))[0] < NO_ARC
        if arrives and not isinstance(self.kind, Euler):
            return new
        offset, soon = new(start := margin[0] + np.array([0, NUDGE * np.ptp(margin)])) - old(start)
        turns = offset - np.append(wrap_angles(self.kind.angles(offset)), offset[self.kind.angle_count :])

        def values(at: Array) -> Array:
            shares = ((at - margin[0]) / np.ptp(margin)).clip(0, 1)
            faded = old(at) + hermite(offset, (soon - offset) / NUDGE, turns, 0 * turns, shares)
            return np.where(shares[:, None] > 0, faded, new(at))

        return values

    def on(
        self, poses: Sampler, kind: Channels, before: Sampler, frames: Array, margin: Array | None = None
    ) -> Sampler:
        """The poses as values of the locks' kind, with what is locked as in `before`, which gives those of `kind`.

        Over a `margin` of two frames, they go back to `before`.
        """
        old = (
            before
            if kind is self.kind
            else unwound(self.kind, lambda at: kind.poses(before(at)), frames, self.kind.rest)
        )
        new = unwound(self.kind, poses, frames, self._start(poses(frames[:1])[0], old(frames[:1])[0]))

        def locked(at: Array) -> Array:
            return np.where(self.locked, kept := old(at), self.kind.as_long_as(new(at), kept))

        return locked if margin is None else self._led_back(locked, old, margin)
