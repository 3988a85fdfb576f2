"""What a plan does to the target's playback where NLA layers blend, worked out from the model of the stack."""

import math
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..blender.clips import Clip, slot_of
from ..blender.nla import extent
from ..blender.targets import Target
from ..core.arrays import Array
from ..core.channels import MODES
from ..core.curves.curve import as_played
from ..core.curves.track import Track
from ..core.measuring.nodes import frames_across
from ..core.measuring.peaks import find_peaks
from ..core.stack import voices_of
from ..options import LAST_FRAME
from .file import File
from .plans import Miss, Plan

NODES_PER_FRAME, MOST_NODES = 3, 30_000


class Peak(NamedTuple):
    angle: float = 0.0
    clip: Hashable | None = None  # one that sounds on the worst frame, and its own frame there
    frame: float = 0.0

    def of(self, clip: Hashable) -> tuple[float, float]:
        return (self.angle, self.frame) if self.clip is clip else (0.0, 0.0)


@dataclass(frozen=True)
class Blended:
    reason: str = ""
    tolerance: float = 0.0
    error: Peak = Peak()
    change: Peak = Peak()  # where one is meant. A blend can make it larger than that of the layer's own curves

    @property
    def miss(self) -> Miss | None:
        if (error := self.error.angle) <= self.tolerance:
            return None
        off = f" by {math.degrees(error):.1f}°" if error < math.inf else ""
        text = f"{self.reason}, which would change the pose{off}. Flatten it first"
        return Miss(text, error / self.tolerance)


def _new_setting(plan: Plan, name: str, old: Any) -> Any:
    return next((value for struct, own, value in plan.settings if own == name and struct == plan.target.owner), old)


def _across(frames: Array) -> Array:
    first, last = frames.min(), frames.max()
    count = min(int(NODES_PER_FRAME * (last - first)) + 2, MOST_NODES)
    return frames_across(first, last, count)


def _nodes(file: File, plan: Plan) -> tuple[Array, Array]:
    """All of them, and those that the scene shows. An endless cycle would spread the others too thinly there."""
    obj = plan.target.obj
    telling, seen = file.stack(obj).telling_frames, [file.seen(obj, c.clip) for c in plan.changes if c.clip]
    near = telling[np.abs(telling) < LAST_FRAME - 2]
    shown = _across(ends if len(ends := file.shown_ends(obj)) else np.ravel(seen))
    every = np.unique(np.concatenate([as_played(near), _across(np.append(near, seen)), shown]))
    return every, every[(every >= shown[0]) & (every <= shown[-1])]


def _keyed_like(old: Track, new: Track) -> Track:
    """The old motion, keyed too on the channels that new motion is. A channel blends otherwise once it has keys."""
    every = zip(old.curves, old.completed().curves, new.curves, strict=True)
    return old.with_curves([still if keys else own for own, still, keys in every])


def _in_stack(file: File, plan: Plan, part: Target, reason: str) -> Blended | None:
    stack, old_mode = file.stack(part.obj), part.mode
    new_mode = MODES[_new_setting(plan, "rotation_mode", old_mode.name)]
    changes = [
        (c, p) for c, p in plan.promises if c.target == part and p.result.track.kind is new_mode and not c.silenced
    ]
    changes = [(change, promise) for change, promise in changes if any(s.clip is change.clip for s in stack.leaves)]
    if not changes:
        return None
    goal, tolerance = changes[0][1].result.goal, changes[0][1].result.tolerance
    keeps_motion = all(promise.result.goal.keeps_motion for _, promise in changes)
    if new_mode is not old_mode and (not keeps_motion or any(strip.has_modifier for strip in stack.leaves)):
        return Blended(reason, tolerance, Peak(math.inf))
    if plan.extends_range:
        return None
    before = file.stacked_tracks(part, old_mode)
    results: dict[Hashable, Track] = {c.clip: p.played for c, p in changes if c.clip in before}
    unkeyed, (every, shown) = part.values(old_mode), _nodes(file, plan)
    new_unkeyed = np.array(_new_setting(plan, part.property_for(new_mode), unkeyed))
    staying = before if new_mode is old_mode else {}

    def farthest(written: dict[Hashable, Track], heard: Collection[Hashable], nodes: Array) -> Peak:
        after = staying | written

        def angles(frames: Array, _runs: Array) -> Array:
            old = old_mode.poses(stack.values_at(frames, old_mode, before, unkeyed))
            new = new_mode.poses(stack.values_at(frames, new_mode, after, new_unkeyed))
            return np.nan_to_num(new_mode.apart(new, goal.turned(old)), nan=np.pi)

        peaks = find_peaks(angles, nodes, np.array([0, len(nodes)]), np.array([np.inf]))
        [worst] = peaks.worst
        sounding = [voice for voice in voices_of(stack.layers(peaks.frames[[worst]])) if voice.strip.clip in heard]
        place = (sounding[-1].strip.clip, float(sounding[-1].times[0])) if sounding else ()
        return Peak(float(peaks.errors[worst]), *place)

    heard = staying | results
    if keeps_motion and plan.guarded:
        return Blended(reason, tolerance, farthest(results, heard, every))
    alike = {clip: _keyed_like(before[clip], result) for clip, result in results.items()}
    change = Peak() if file.is_live else farthest(results, results, shown)
    return Blended(reason, tolerance, farthest(alike, heard, every), change)


def blended(file: File, plan: Plan) -> Blended | None:
    """The worst of the target's rotation and its delta, if the NLA blends either."""
    if (file.is_live and not plan.guarded) or not file.stack(plan.target.obj).is_layered:
        return None
    found = [_in_stack(file, plan, part, reason) for part in plan.target.parts if (reason := file.blending(part))]
    return max(filter(None, found), key=lambda blend: (blend.error.angle, blend.change.angle), default=None)


def uncovered(file: File, plan: Plan) -> Miss | None:
    """Whether the written plan has made the assigned action cover other frames. Even a muted modifier widens it.

    The guard cannot see this, since dropped curves count until the transaction ends.
    """
    obj = plan.target.obj
    if not file.under_nla(obj):
        return None
    stack = file.stack(obj)
    top: Any = stack.leaves[-1] if stack.is_layered and stack.leaves else None
    if not (top and top.in_scene_time and top.extrapolation != "HOLD"):
        return None
    is_touched = any(change.clip is top.clip and not change.follows_edit for change in plan.changes)
    if not (is_touched and top.clip.paths) or obj.animation_data.use_tweak_mode:  # the paths are those from before
        return None
    shown, sides = file.shown_ends(obj), 1 + (top.extrapolation == "NOTHING")
    now = extent(Clip(obj.animation_data.action, slot_of(obj.animation_data)))
    if not len(shown) or np.allclose(*np.clip([now, (top.start, top.end)], shown.min(), shown.max())[:, :sides]):
        return None
    way_out = "Push it down first" if plan.extends_range else "Set its Extrapolation to Hold"
    return Miss(f"the active action would cover other frames of the NLA strips below it. {way_out}", math.inf)
