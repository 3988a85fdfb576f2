"""The look-at frame towards a target, as a pose or baked over a range."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import bpy
import numpy as np

from ..blender.spaces import ancestors_of, inverse_of, rotation_space, world_matrix
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..blender.unkeyed import keep_unkeyed
from ..core.arrays import Array, nearest_valid
from ..core.channels import QUATERNION
from ..core.curves.track import QUARTER
from ..core.errors import RotationError
from ..core.interpolation.keys import Keys, in_time
from ..core.interpolation.spherical import slerp_keys
from ..core.limits import check_key_count
from ..core.planning.aiming import aimed, frames_to_add
from ..core.planning.planner import Planner
from ..core.planning.turning import Move
from ..core.report import Report, counted
from ..edits.applying import apply
from ..edits.file import File
from ..edits.planning import Job, finish, no_keys_error, planned
from ..edits.plans import Plan
from ..edits.posing import keying, pose_setting
from ..options import AimOptions

Sightings = tuple[Array, Array]
CLOSER_LOOKS = 3  # each is four times as close, which takes a quarter frame down to 1/256


def _axes(target: Target, options: AimOptions) -> tuple[str, str]:
    looks_down_z = not target.bone and target.obj.type in ("CAMERA", "LIGHT", "SPEAKER")
    forward = options.forward if options.forward != "AUTO" else "NEGATIVE_Z" if looks_down_z else "Y"
    return forward, options.up if options.up != "AUTO" else "Y" if forward.endswith("Z") else "Z"


def _sightings(targets: Sequence[Target], mark: Any, scene: Any, view_layer: Any, frames: Array | None) -> Sightings:
    """Per target and frame: the line of sight in the world, and the space of the rotation channels."""
    lines, spaces, now = [], [], (scene.frame_current, scene.frame_subframe)
    try:
        for frame in (None,) if frames is None else frames.tolist():
            if frame is None:
                view_layer.update()
            else:
                scene.frame_set(int(frame // 1), subframe=frame % 1)
            point = np.array(mark.matrix_world.translation if mark else scene.cursor.location)
            lines.append([point - world_matrix(target)[:3, 3] for target in targets])
            spaces.append([rotation_space(target) for target in targets])
    finally:
        if frames is not None:
            scene.frame_set(now[0], subframe=now[1])
    return np.swapaxes(lines, 0, 1), np.swapaxes(spaces, 0, 1)


def _close_sightings(
    look: Callable[[Array | None], Sightings], frames: Array | None, tolerance: float
) -> tuple[Array | None, Sightings]:
    """Sightings on these frames, and on more wherever the line of sight bends too sharply to be joined by arcs."""
    lines, spaces = look(frames)
    for _ in range(CLOSER_LOOKS):
        if frames is None or not len(added := frames_to_add(frames, lines, spaces, tolerance)):
            break
        order, more = np.append(frames, added).argsort(), look(added)
        lines, spaces = (np.concatenate(pair, axis=1)[:, order] for pair in zip((lines, spaces), more, strict=True))
        frames = np.append(frames, added)[order]
    return frames, (lines, spaces)


def _plan(
    file: File, options: AimOptions, frames: Array | None, sightings: dict[Target, Sightings], target: Target
) -> Planner[Plan]:
    file.drivers.check_undriven(target, target.mode)
    lines, spaces = sightings[target]
    apart = np.abs(lines).max(axis=1) > 1e-6
    if not apart.any():
        raise RotationError("it is exactly where it should look. Move it or the target")
    into_own = np.array([inverse_of(space) for space in spaces])
    lines = lines[nearest_valid(apart, np.array([0, len(lines)]))]
    forward, up = _axes(target, options)
    # An axis with a negative scale points the other way.
    forward, up = (_flipped(axis) if target.owner.scale["XYZ".index(axis[-1])] < 0 else axis for axis in (forward, up))
    poses = aimed(np.einsum("nij,nj->ni", into_own, lines), into_own[:, :, 2], forward, up)
    if frames is None:
        return Plan(target, settings=[pose_setting(target, poses)], makes_motion=True, guarded=False)
    move = Move(
        in_time(slerp_keys(Keys(frames, QUATERNION.continuous(poses))), frames),
        frames[0],
        frames[-1],
        QUARTER,
        even=False,
    )
    change = yield from keying(file, target, target.mode).changed_by(
        move, options.tolerance, file.values_matter(target)
    )
    return Plan(target, [change], makes_motion=True, extends_range=True)


def _flipped(axis: str) -> str:
    return axis[-1] if len(axis) > 1 else f"NEGATIVE_{axis}"


def aim(file: File, targets: Sequence[Target], options: AimOptions, scene: Any, view_layer: Any) -> Job:
    mark = bpy.data.objects.get(options.target)
    if options.target and not mark:
        raise RotationError(f'There is no object "{options.target}" to aim at')
    targets = [target for target in targets if target != Target(mark)]
    if not targets:
        raise no_keys_error(targets)
    if mark and (carrier := next((t for t in ancestors_of(Target(mark)) if t in targets), None)):
        raise RotationError(f'"{mark.name}" moves with {carrier.place}, which can never face it. Clear its parent')
    frames = None
    if span := options.frames:
        check_key_count(16 * (span[1] - span[0]) * len(targets))
        frames = np.arange(span[0], span[1] + QUARTER / 2, QUARTER)
    generations: dict[int, list[Target]] = {}
    for target in targets:
        generations.setdefault(len(set(targets).intersection(ancestors_of(target))), []).append(target)
    report, count = Report("aim"), 0
    yield 0.0
    with Transaction() as transaction:
        if frames is not None:
            keep_unkeyed(transaction, file.drivers.animated)
        # Parents are aimed first, since their turn moves their children.
        for _, members in sorted(generations.items()):
            look = partial(_sightings, members, mark, scene, view_layer)
            seen_on, found = _close_sightings(look, frames, options.tolerance)
            planner_for = partial(
                _plan, file, options, seen_on, dict(zip(members, zip(*found, strict=True), strict=True))
            )
            plans = finish(planned(file, report, planner_for, dict.fromkeys(members, 1.0)))
            count += len(apply(file, plans, transaction, report))
            file = File()
        report.headline = f"Aimed {counted(count, 'target')} at {Target(mark).place if mark else 'the 3D cursor'}"
    return report
