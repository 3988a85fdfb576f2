"""The axes along which a target looks and stands upright, as its user would take them."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.planning.aiming import AXES
from ..core.planning.horizon import level_angles, sight_axes
from ..core.planning.recipes import Quaternion
from ..core.rotation.vector import cross, unit
from .reading import live_fcurves, played
from .spaces import orientation_of, rotation_space
from .targets import Target
from .usage import Usage

UPRIGHT = np.cos(np.radians(45))
ALIGNED = np.cos(np.radians(1))
LEVEL = np.radians(0.5)
MOST_KEYS = 40  # that are looked at to tell a level camera, as a panel asks on each redraw
_LEFT = re.compile(r"(?i:left)|(?<![A-Za-z])[Ll](?![A-Za-z])|^[Ll](?=[A-Z])")
_FACE = re.compile(r"head|neck|face|eye", re.IGNORECASE)
_RIGHT = {"left": "right", "Left": "Right", "LEFT": "RIGHT", "l": "r", "L": "R"}


def _left_of(rig: Any) -> Array | None:
    """Where a character's left is, in its armature's space, going by the bones that come in pairs."""
    bones, total = rig.data.bones, np.zeros(3)
    for bone in bones:
        twin = bones.get(_LEFT.sub(lambda side: _RIGHT.get(side[0], side[0]), bone.name))
        total += np.subtract(bone.tail_local, twin.tail_local) if twin else 0
    return unit(total) if np.abs(total).max() > 1e-6 else None


def _nearest(rest: Array, direction: Array, besides: str = " ") -> str:
    """The bone's axis that points most nearly this way at rest."""
    return max((name for name in AXES if name[-1] != besides[-1]), key=lambda name: rest @ AXES[name] @ direction)


def _bone_axes(target: Target, forward: str) -> tuple[str, str]:
    bone, world = target.owner.bone, np.array(target.obj.matrix_world)[:3, :3]
    rest, up = np.array(bone.matrix_local)[:3, :3], np.eye(3)[2]
    # Importers stand a Y-up skeleton upright by turning its object.
    up = np.eye(3)[1] if unit(world[:, 1])[2] > ALIGNED else up
    if forward == "AUTO":
        forward, left = "Y", _left_of(target.obj)
        if left is not None or _FACE.search(bone.name):
            front = cross(np.eye(3)[0] if left is None else left, up)
            # A spine or a head stands up, and a control that lies along the rig's own axes points backwards.
            if rest[:, 1] @ up > UPRIGHT or (not bone.use_deform and rest[:, 1] @ -unit(front) > ALIGNED):
                forward = _nearest(rest, front)
    if abs(rest @ AXES[forward] @ up) < UPRIGHT:
        return forward, _nearest(rest, up, forward)
    return forward, "Y" if forward.endswith("Z") else "Z"


def facing(target: Target, forward: str = "AUTO", up: str = "AUTO") -> tuple[str, str]:
    """The names of the forward and up axes, with what is AUTO filled in."""
    if target.bone:
        forward, upright = _bone_axes(target, forward)
    else:
        if forward == "AUTO":
            forward = "NEGATIVE_Z" if target.obj.type in ("CAMERA", "LIGHT", "SPEAKER") else "Y"
        upright = "Y" if forward.endswith("Z") else "Z"
    return forward, upright if up == "AUTO" else up


def horizon_of(target: Target) -> tuple[Quaternion, Quaternion]:
    """What a recipe needs to keep the target level, with its parents as they are now."""
    return tuple(orientation_of(rotation_space(target)).tolist()), tuple(sight_axes(*facing(target)).tolist())


def _is_level(target: Target) -> bool:
    usage, poses = Usage(), target.quaternion[None]
    for clip in usage.chosen_clips(target.obj, "ACTIVE")[:1]:
        if fcurves := live_fcurves(usage, target, clip, target.mode):
            points = next(iter(fcurves.values())).keyframe_points[:MOST_KEYS]
            frames = np.array([point.co[0] for point in points if point.type != "GENERATED"])
            poses = played(fcurves, target.values(target.mode), target.mode, frames) if len(frames) else poses
    space, axes = np.array(horizon_of(target))
    pitches, rolls, _ = level_angles(poses, space, axes).T
    return bool(np.abs(rolls * np.cos(pitches)).max() < LEVEL)


def are_level_cameras(objects: Sequence[Any]) -> bool:
    """Whether these are all cameras whose poses have no roll."""
    return bool(objects) and all(obj.type == "CAMERA" and _is_level(Target(obj)) for obj in objects)
