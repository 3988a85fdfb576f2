"""Locked channels, which a turn leaves as they were, as Blender's own does."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..channels import Channels, Euler
from ..interpolation.keys import Sampler
from ..rotation.euler import other_solution, wrap_angles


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

    def on(self, poses: Sampler, kind: Channels, before: Sampler, frames: Array) -> Sampler:
        """The poses as values of the locks' kind, with what is locked as in `before`, which gives those of `kind`."""
        old = (
            before
            if kind is self.kind
            else unwound(self.kind, lambda at: kind.poses(before(at)), frames, self.kind.rest)
        )
        new = unwound(self.kind, poses, frames, self._start(poses(frames[:1])[0], old(frames[:1])[0]))
        return lambda at: np.where(self.locked, kept := old(at), self.kind.as_long_as(new(at), kept))
