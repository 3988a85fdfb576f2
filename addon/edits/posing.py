"""What the jobs that make new motion share: the clip to key, and the pose to set."""

import numpy as np

from ..blender.clips import Clip
from ..blender.dependents import Setting
from ..blender.reading import read_track
from ..blender.targets import Target
from ..core.arrays import Array
from ..core.curves.track import Track
from ..core.errors import RotationError
from .plans import File


def clip_to_key(file: File, target: Target) -> tuple[Clip | None, Track]:
    """The assigned clip, if any, and what it holds for the target."""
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
    static = target.values(target.mode)
    track = (read_track(file, target, clip) if clip else None) or Track(target.mode, (None,) * len(static), static)
    track.check()
    return clip, track


def pose_setting(target: Target, path: Array) -> Setting:
    """The values at the end of a path of quaternions that starts at the target's pose, whole turns counted."""
    if not (np.isfinite(path).all() and path.any(axis=1).all()):
        raise RotationError("its pose is zero or not a number. Clear its rotation first")
    values = target.mode.continuous(path, target.values(target.mode))
    return target.owner, target.property_for(target.mode), values[-1].tolist()
