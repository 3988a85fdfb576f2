"""The settings that go with a change of rotation mode, and the drivers and constraints that forbid one."""

from collections.abc import Mapping

import numpy as np

from ..blender.clips import Clip
from ..blender.constraints import constraint_pins, implied_order
from ..blender.targets import Target
from ..blender.transaction import Setting
from ..core.arrays import Array, Span
from ..core.channels import AXIS_ANGLE, Channels, Euler
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.rotation.quaternion import quaternion_product, quaternion_quotient, shown_as
from .file import File

MOST_READINGS = 20_000  # of the angles that a driver sees


def _angles_seen(track: Track, seen: Span) -> Array:
    first, last = seen
    frames = np.linspace(first, last, min(int(4 * (last - first)) + 2, MOST_READINGS))
    return track.values_at(np.append(frames, track.frames))


def _within_one_solution(angles: Array, order: Euler) -> bool:
    """Whether Blender would read these very angles back from their matrices."""
    size = np.abs(angles)
    return bool(size.max() < np.pi and size[:, order.middle].max() < np.pi / 2 and size.sum(axis=1).max() < 1.5 * np.pi)


def _driver_pins(file: File, target: Target, mode: Channels, tracks: Mapping[Clip, Track]) -> list[Setting]:
    old = target.mode
    for part in (target, target.as_delta):
        file.drivers.check_undriven(part, old, mode)
        if readers := file.drivers.readers(part, old, mode):
            raise RotationError(
                f'a driver on "{readers[0].name}" reads its rotation channels. Make the driver read a Transform Channel'
            )
    variables = file.drivers.decomposers(target)
    if variables and isinstance(old, Euler):
        paths = [_angles_seen(track, file.seen(target.obj, clip)) for clip, track in tracks.items()]
        if not _within_one_solution(np.vstack([target.values(old), *paths]), old):
            raise RotationError(
                "a driver reads its Euler angles, whole turns included. Give the driver's variable a fixed mode"
            )
    # In an Euler mode, a variable that follows the order also takes its whole turns from the channels.
    unchanged = implied_order(old) == implied_order(mode) and not isinstance(mode, Euler)
    return [] if unchanged else [(variable, "rotation_mode", implied_order(old)) for variable in variables]


def mode_settings(
    file: File, target: Target, mode: Channels, tracks: Mapping[Clip, Track], delta: Array | None
) -> list[Setting]:
    """The mode, the pose in it, and the pins that keep dependents as they are."""
    if implied_order(mode) != implied_order(target.mode) and (
        name := file.partial_child_ofs.get((target.obj, target.bone))
    ):
        raise RotationError(f'Child Of constraint "{name}" drops axes in its Euler order. Flatten its owner first')
    settings = [
        *_driver_pins(file, target, mode, tracks),
        *constraint_pins(target, mode, file.acting),
        (target.owner, "rotation_mode", mode.name),
    ]
    for part in (target,) if mode == AXIS_ANGLE else target.parts:
        pose = part.quaternion
        if delta is not None:  # what the rotation takes in, the delta gives up
            pose = quaternion_quotient(pose, delta) if part.delta else quaternion_product(delta, pose)
        if not np.isfinite(pose).all():
            raise RotationError("its pose is not a number. Clear its rotation first")
        near = part.values(target.mode) if isinstance(mode, Euler) and isinstance(target.mode, Euler) else mode.rest
        settings.append((part.owner, part.property_for(mode), mode.values_near(shown_as(pose), near).tolist()))
    if delta is not None and mode == AXIS_ANGLE:
        settings.append((target.obj, target.as_delta.property_for(target.mode), target.mode.rest.tolist()))
    return settings
