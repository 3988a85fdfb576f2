"""When and how each object's clips play."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..core.arrays import Array, Span
from ..core.blending import Seam, seams, why_values_matter
from ..core.channels import QUATERNION, Channels
from ..core.clock import Clock, clock_of
from ..core.curves.track import Track
from ..core.stack import Stack
from .clips import Clip
from .lineage import FOLLOWING
from .nla import is_blending, read_stack, seen_span
from .reading import live_fcurves, read_track
from .targets import Target
from .usage import Usage, Use

ON_TOP = {"action_blend_type": "REPLACE", "action_influence": 1.0, "action_extrapolation": "HOLD"}


def is_on_top(animation: Any) -> bool:
    return all(getattr(animation, name) == own for name, own in ON_TOP.items())


def _replaces_from(use: Use) -> float:
    """The frame from which it replaces all beneath it for good, on the channels that it keys."""
    holder = use.holder
    if use.kind != "STRIP":
        return -np.inf if is_on_top(holder) and not holder.use_tweak_mode else np.inf
    if is_blending(holder) or use.track.strips[:2] != [holder]:
        return np.inf
    return float({"HOLD": -np.inf, "HOLD_FORWARD": holder.frame_start}.get(holder.extrapolation, np.inf))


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

    def _hidden_shares(self, obj: Any) -> dict[Use, float]:
        """For each use that plays, how much of what it keys is replaced by those above it."""
        uses, shares = self.playing(obj), {}
        starts = {row: start for row, use in enumerate(uses) if (start := _replaces_from(use)) < np.inf}
        for row, use in enumerate(uses):
            first = use.holder.frame_start if use.kind == "STRIP" else np.nan
            above = (uses[own] for own, start in starts.items() if own > row and start <= first)
            covered = use.clip.paths.keys() & {path for upper in above for path in upper.clip.paths}
            shares[use] = len(covered) / max(len(use.clip.paths), 1)
        return shares

    def heard(self, obj: Any) -> list[Use]:
        """Those that play, and are not wholly hidden."""
        return [use for use, share in self._hidden_shares(obj).items() if share < 1]

    def stacked_tracks(self, target: Target, kind: Channels) -> dict[Hashable, Track]:
        """By each clip of its object's stack that keys these channels."""
        clips: Any = {leaf.clip for leaf in self.stack(target.obj).leaves}
        return {clip: track for clip in clips if (track := read_track(self, target, clip, kind))}

    def stacks_its_clips(self, obj: Any) -> bool:
        """Whether its tracks look like a library of clips, each hiding most of another, rather than layers."""
        return max(self._hidden_shares(obj).values(), default=0) > 0.5

    def strip_ends(self, obj: Any, hidden_too: bool = True) -> list[float]:
        """The scene's frames on which each of the object's strips, and its assigned action, begins and ends."""
        counted = set(self.playing(obj) if hidden_too else self.heard(obj))
        left_out = (use for use in self.playing(obj) if use not in counted or FOLLOWING in use.clip.action)
        silent = {(use.clip, use.kind != "STRIP") for use in left_out}
        every = (strip for track in self.stack(obj).tracks for strip in track)
        strips: Any = (strip for strip in every if not (strip.muted or (strip.clip, strip.in_scene_time) in silent))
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
