"""What the jobs that make new motion share: the clip to key, and the pose to set."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..blender.clips import Clip
from ..blender.reading import audible, track_from, track_in
from ..blender.targets import Target
from ..blender.transaction import Setting
from ..core.arrays import Array
from ..core.channels import Channels
from ..core.curves.soundness import check_sound
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.planning.planner import Planner
from ..core.planning.turning import Move, keyed_move
from .file import File
from .plans import Change
from .rewriting import change_in_place


@dataclass(frozen=True, eq=False)
class Keying:
    """One property of a target in the assigned clip, if there is one."""

    target: Target
    clip: Clip | None
    fcurves: dict[int, Any]
    track: Track

    def changed_by(self, move: Move, tolerance: float, keeps_values: bool = False) -> Planner[Change]:
        result = yield from keyed_move(self.track, move, tolerance, keeps_values)
        return change_in_place(self.target, self.clip, self.fcurves, self.track, result)


def keying(file: File, target: Target, kind: Channels) -> Keying:
    animation = target.obj.animation_data
    if animation and animation.use_tweak_mode:
        raise RotationError("its action is on an NLA strip's time. Leave tweak mode first")
    mixed = (
        animation
        and file.under_nla(target.obj)
        and (animation.action_blend_type != "REPLACE" or animation.action_influence < 1)
    )
    if mixed:
        raise RotationError("its active action is blended, so new keys would not play as set. Blend it with Replace")
    clip = next((use.clip for use in file.uses(target.obj) if use.kind == "ASSIGNED"), None)
    fcurves = audible(file, target, clip, kind.prop, kind.width) if clip else {}
    track = (
        track_in(file, target, clip, kind, fcurves)
        if clip and fcurves
        else track_from(fcurves, kind, target.values(kind))
    )
    check_sound(track)
    return Keying(target, clip, fcurves, track)


def pose_setting(target: Target, path: Array) -> Setting:
    """The values at the end of a path of quaternions that starts at the target's pose, whole turns counted."""
    if not (np.isfinite(path).all() and path.any(axis=1).all()):
        raise RotationError("its pose is zero or not a number. Clear its rotation first")
    values = target.mode.continuous(path, target.values(target.mode))
    return target.owner, target.property_for(target.mode), values[-1].tolist()
