"""Copies of some objects from before an edit and from after it, played side by side by Blender."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.measuring.world import Bounds, Strayed, strayed
from .clips import Clip, assign
from .comparison.ownership import Owner
from .comparison.subject import Subject
from .drivers import Drivers
from .probe import Probe
from .skeletons import read_skeleton
from .targets import Target
from .transaction import Scratch, Transaction
from .usage import Usage


def _play_alone(copy: Any, clip: Clip) -> None:
    """From the rest pose, as exporters play an action."""
    animation, rest = copy.animation_data_create(), np.eye(4).tolist()
    for name in {bone for use in Usage().playing(copy) for bone in use.clip.bones} if copy.pose else ():
        if isinstance(name, str) and name in copy.pose.bones:
            copy.pose.bones[name].matrix_basis = rest
    animation.use_tweak_mode = animation.use_nla = False
    assign(animation, clip.action, clip.slot)


@dataclass
class _Playing:
    """One pass through the frames serves the old copies and the new."""

    probe: Probe
    rows: list[int]
    worlds: Array | None = None

    def old(self, frames: Array) -> Array:
        self.worlds = self.probe.record(frames).worlds(self.rows)
        return self.worlds[:, :, : len(self.rows) // 2]

    def new(self, _frames: Array) -> Array:
        assert self.worlds is not None
        return self.worlds[:, :, len(self.rows) // 2 :]


class Stage:
    def __init__(self, until: Transaction, scene: Any, subject: Subject, alone: Mapping[Any, Clip]) -> None:
        """Made before the edit. The objects in `alone` play that clip and nothing else."""
        self._scene, self._subject = scene, subject
        self._objects = subject.objects
        self.skeleton, self.targets = read_skeleton(self._objects)
        owner = Owner(until)
        clips = {obj: clip.copy(until) for obj, clip in alone.items()}
        for clip in clips.values():
            owner.claim(clip.action)
        self._before = self._copied(owner, clips)

    def _copied(self, owner: Owner, alone: Mapping[Any, Clip]) -> dict[Any, Any]:
        copies = self._subject.copied(owner, "Probe")
        for obj, clip in alone.items():
            _play_alone(copies[obj], clip)
        return copies

    def strayed(self, alone: Mapping[Any, Clip], frames: Array, bounds: Bounds, free: Sequence[Array]) -> Strayed:
        """How far the objects now play from how they did."""
        with Scratch() as own:
            sides = self._before, self._copied(Owner(own), alone)
            probe = Probe(own, self._scene, [side[obj] for side in sides for obj in self._objects], Drivers([]))
            rows = {Target(*node): row for row, node in enumerate(probe.nodes)}
            playing = _Playing(probe, [rows[Target(side[t.obj], t.bone)] for side in sides for t in self.targets])
            return strayed(self.skeleton, playing.old, playing.new, frames, bounds, free)
