"""When and how each object's clips play."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..core.arrays import Array, Span
from ..core.blending import Seam, seams, why_values_matter
from ..core.channels import QUATERNION
from ..core.clock import Clock, clock_of
from ..core.stack import Stack
from .clips import FOLLOWING, Clip
from .nla import read_stack, seen_span
from .reading import live_fcurves
from .targets import Target
from .usage import Usage, Use

ON_TOP = {"action_blend_type": "REPLACE", "action_influence": 1.0, "action_extrapolation": "HOLD"}


def is_on_top(animation: Any) -> bool:
    return all(getattr(animation, name) == own for name, own in ON_TOP.items())


def _hides(upper: Use, lower: Use) -> bool:
    holder = upper.holder
    if lower.kind != "STRIP" or 2 * len(upper.clip.paths.keys() & lower.clip.paths.keys()) <= len(lower.clip.paths):
        return False
    if upper.kind != "STRIP":
        return is_on_top(holder) and not holder.use_tweak_mode
    is_whole = holder.blend_type == "REPLACE" and not (
        holder.use_animated_influence or holder.blend_in or holder.blend_out
    )
    starts_first = holder.extrapolation == "HOLD_FORWARD" and holder.frame_start <= lower.holder.frame_start
    return is_whole and upper.track.strips[:] == [holder] and (holder.extrapolation == "HOLD" or starts_first)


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

    def heard(self, obj: Any) -> list[Use]:
        """Those that play, but for any that a higher one mostly hides, as in a library of clips on stacked tracks."""
        uses = self.playing(obj)
        return [use for row, use in enumerate(uses) if not any(_hides(upper, use) for upper in uses[row + 1 :])]

    def strip_ends(self, obj: Any, hidden_too: bool = True) -> list[float]:
        """The scene's frames on which each of the object's strips, and its assigned action, begins and ends."""
        counted = (use.clip for use in (self.playing(obj) if hidden_too else self.heard(obj)))
        silent = {use.clip for use in self.playing(obj)} - {clip for clip in counted if FOLLOWING not in clip.action}
        every = (strip for track in self.stack(obj).tracks for strip in track)
        strips: Any = (strip for strip in every if not (strip.muted or strip.clip in silent))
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
