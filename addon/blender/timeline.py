"""When and how each object's clips play."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..core.arrays import Array, Span
from ..core.blending import Seam, seams, why_values_matter
from ..core.channels import QUATERNION
from ..core.clock import Clock, clock_of
from ..core.stack import Stack
from .clips import Clip
from .nla import read_stack, seen_span
from .reading import live_fcurves
from .targets import Target
from .usage import Usage


class Timeline(Usage):
    def __init__(self, patterns: tuple[str, ...] = ()) -> None:
        super().__init__(patterns)
        self._stacks: dict[Any, Stack] = {}
        self._seen: dict[tuple[Any, Clip], Span] = {}

    def stack(self, obj: Any) -> Stack:
        if obj not in self._stacks:
            self._stacks[obj] = read_stack(self, obj)
        return self._stacks[obj]

    def seen(self, obj: Any, clip: Clip) -> Span:
        if (obj, clip) not in self._seen:
            self._seen[obj, clip] = seen_span(self, self.stack(obj), obj, clip)
        return self._seen[obj, clip]

    def strip_ends(self, obj: Any) -> list[float]:
        """The scene's frames on which each of the object's strips, and its assigned action, begins and ends."""
        strips: Any = (strip for track in self.stack(obj).tracks for strip in track if not strip.muted)
        return [end for own in strips for end in (own.clip.frame_range if own.in_scene_time else (own.start, own.end))]

    def clock(self, obj: Any, clip: Clip) -> Clock:
        return clock_of(self.stack(obj), clip)

    def _keyed(self, target: Target) -> dict[Hashable, Array]:
        stack, mode = self.stack(target.obj), target.mode
        clips: Any = {leaf.clip for leaf in stack.leaves} if stack.is_layered else ()
        return {
            clip: np.array([channel in fcurves or mode is QUATERNION for channel in range(mode.width)])
            for clip in clips
            if (fcurves := live_fcurves(self, target, clip, mode))
        }

    def blending(self, target: Target) -> str | None:
        """How the NLA makes the target's playback depend on its channel values, if it does."""
        keyed = self._keyed(target)
        return (
            why_values_matter(self.stack(target.obj), target.mode, keyed, target.values(target.mode)) if keyed else None
        )

    def seams(self, target: Target) -> list[Seam]:
        return seams(self.stack(target.obj), self._keyed(target))
