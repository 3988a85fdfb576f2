"""The look-at frame towards a target, as a pose or baked over a range."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import bpy
import numpy as np

from ..blender.dependencies import Dependencies
from ..blender.facing import facing
from ..blender.probe import keep_evaluated, may_be_disabled
from ..blender.races import plays_needed
from ..blender.scenes import go_to
from ..blender.simulations import frames_to_simulate
from ..blender.spaces import ancestors_of, has_size, inverse_of, parents_of, rotation_space, world_matrix
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..blender.unkeyed import keep_unkeyed
from ..core.arrays import Array, nearest_valid
from ..core.channels import QUATERNION, SCALE
from ..core.curves.track import QUARTER
from ..core.errors import RotationError
from ..core.interpolation.keys import Keys, in_time
from ..core.interpolation.spherical import slerp_keys
from ..core.limits import check_key_count
from ..core.planning.aiming import AXES, aimed, frames_to_add
from ..core.planning.planner import Planner
from ..core.planning.turning import Move
from ..core.report import Job, Message, Report, counted
from ..core.rotation.quaternion import matrix_from_quaternion
from ..core.rotation.vector import cross, dot, length, unit
from ..edits.applying import apply
from ..edits.file import File
from ..edits.planning import finish, no_keys_error, planned
from ..edits.plans import Plan
from ..edits.posing import key_poses, keyed_plan, keying, posed_plan
from ..options import AimOptions

Sightings = tuple[Array, Array]
CLOSER_LOOKS = 3  # each is four times as close, which takes a quarter frame down to 1/256


def _sightings(
    targets: Sequence[Target],
    mark: Target | None,
    scene: Any,
    view_layer: Any,
    frames: Array | None,
    space_of: Callable[[Target], Array] = rotation_space,
) -> Sightings:
    """Per target and frame: the line of sight in the world, and a space, by default that of the rotation channels."""
    lines, spaces, now = [], [], (scene.frame_current, scene.frame_subframe)
    objects = list({target.obj for target in (*targets, mark) if target})
    plays = 1 if frames is None else plays_needed()
    try:
        for frame in () if frames is None else frames_to_simulate(objects, scene, frames.max()).tolist():
            go_to(scene, frame, plays)
        for frame in (None,) if frames is None else frames.tolist():
            if frame is None:
                view_layer.update()
            else:
                go_to(scene, frame, plays)
            point = world_matrix(mark)[:3, 3] if mark else np.array(scene.cursor.location)
            lines.append([point - world_matrix(target)[:3, 3] for target in targets])
            spaces.append([space_of(target) for target in targets])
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


def _scale_of(target: Target) -> Array:
    return target.values(SCALE) * target.as_delta.values(SCALE)


def _plan(
    file: File, options: AimOptions, frames: Array | None, sightings: dict[Target, Sightings], target: Target
) -> Planner[Plan]:
    file.drivers.check_undriven(target, target.mode)
    lines, spaces = sightings[target]
    apart = np.abs(lines).max(axis=1) > 1e-6
    if not apart.any():
        raise RotationError("it is exactly where it should look. Move it or the target")
    # While it is scaled to nothing, or is where it should look, it keeps the aim that it had or will have.
    has_room, whole = has_size(spaces), np.array([0, len(lines)])
    into_own = np.array([inverse_of(space) for space in spaces[nearest_valid(has_room, whole)]])
    lines = lines[nearest_valid(apart & has_room, whole)]
    forward, up = facing(target, options.forward, options.up)
    # An axis with a negative scale points the other way.
    scale = _scale_of(target)
    forward, up = (_flipped(axis) if scale["XYZ".index(axis[-1])] < 0 else axis for axis in (forward, up))
    poses = aimed(np.einsum("nij,nj->ni", into_own, lines), into_own[:, :, 2], forward, up)
    if frames is None:
        return posed_plan(target, poses)
    path = in_time(slerp_keys(Keys(frames, QUATERNION.continuous(poses))), frames)
    move = Move(path, frames[0], frames[-1], QUARTER, options.blend_frames, glides=True)
    return keyed_plan(
        file, target, [(yield from keying(file, target, target.mode).changed_by(move, options.tolerance))]
    )


def _mark(options: AimOptions) -> Target | None:
    if not options.target:
        if options.bone:
            raise RotationError(f'Name the armature that has the bone "{options.bone}" as the target')
        return None
    obj: Any = bpy.data.objects.get(options.target)
    if not obj:
        raise RotationError(f'There is no object "{options.target}" to aim at')
    if options.bone and not (obj.pose and options.bone in obj.pose.bones):
        raise RotationError(f'"{obj.name}" has no bone "{options.bone}" to aim at')
    return Target(obj, options.bone)


def _flipped(axis: str) -> str:
    return axis[-1] if len(axis) > 1 else f"NEGATIVE_{axis}"


def _check_still(mark: Target, targets: Sequence[Target], before: Array, after: Array, tolerance: float) -> None:
    """From each target's lines of sight before it was turned, and after."""
    if (swings := length(unit(after) - unit(before)).max(axis=1)).max() > tolerance:
        raise RotationError(
            f"{mark.place} moves with {targets[swings.argmax()].place}, which can never face it. "
            "Switch off the constraint or driver that ties them"
        )


def _axes_with_and_without(target: Target) -> Array:
    """Its axes in the world, and as they would be with no constraints but those that carry it."""
    own = rotation_space(target) @ matrix_from_quaternion(target.quaternion) * _scale_of(target)
    return np.array([world_matrix(target)[:3, :3], own])


def _name_misses(
    targets: Sequence[Target], look: Callable[..., Sightings], frames: Array | None, options: AimOptions, report: Report
) -> int:
    """Measure in the scene what constraints make of the aim. Gives how many targets they turn off it."""
    count = 0
    for target, axes in zip(targets, look(frames, _axes_with_and_without)[1], strict=True):
        shown, meant = np.swapaxes(axes @ AXES[facing(target, options.forward, options.up)[0]], 0, 1)
        if (misses := np.arctan2(length(cross(shown, meant)), dot(shown, meant))).max() > options.tolerance:
            where = "" if frames is None else f" on frame {frames[misses.argmax()]:g}"
            text = f"its constraints turn it {np.degrees(misses.max()):.1f}° off{where}. Switch those off to aim it"
            report.notes.append(Message(target.place, text))
            count += 1
    return count


def aim(file: File, targets: Sequence[Target], options: AimOptions, scene: Any, view_layer: Any) -> Job:
    mark = _mark(options)
    targets = [target for target in targets if target != mark]
    if not targets:
        raise no_keys_error(targets)
    if mark and (carrier := next((t for t in parents_of(mark) if t in targets), None)):
        raise RotationError(f"{mark.place} moves with {carrier.place}, which can never face it. Clear its parent")
    frames = None
    if span := options.frames:
        check_key_count(16 * (span[1] - span[0]) * len(targets))
        frames = np.arange(span[0], span[1] + QUARTER / 2, QUARTER)
    dependencies, chosen, generations = Dependencies(), set(targets), dict[tuple[int, int], list[Target]]()
    for target in targets:
        behind = chosen & dependencies.feeding([target]), chosen.intersection(ancestors_of(target))
        generations.setdefault((len(behind[0]), len(behind[1])), []).append(target)
    carriers = dependencies.feeding([mark] if mark else [])
    report, every, missing = Report("aim"), list[Plan](), 0
    yield 0.0
    with Transaction() as transaction:
        if frames is not None:
            keep_unkeyed(transaction, file.drivers.animated)
        objects = dict.fromkeys(target.obj for target in (*targets, mark) if target)
        hidden = (obj for obj in objects if may_be_disabled(obj) or not obj.visible_get(view_layer=view_layer))
        keep_evaluated(transaction, scene, hidden)
        # What moves another target is aimed before it.
        for _, members in sorted(generations.items()):
            look = partial(_sightings, members, mark, scene, view_layer)
            seen_on, found = _close_sightings(look, frames, options.tolerance)
            planner_for = partial(
                _plan, file, options, seen_on, dict(zip(members, zip(*found, strict=True), strict=True))
            )
            plans = finish(planned(file, report, planner_for, dict.fromkeys(members, 1.0)))
            done = apply(file, plans, transaction, report)
            if mark and not carriers.isdisjoint(members):
                _check_still(mark, members, found[0], look(seen_on)[0], options.tolerance)
            if constrained := [plan.target for plan in done if any(c.enabled for c in plan.target.owner.constraints)]:
                look = partial(_sightings, constrained, mark, scene, view_layer)
                missing += _name_misses(constrained, look, frames, options, report)
            every += done
            file = File()
        key_poses(file, every, scene, transaction, report)
        report.headline = f"Aimed {counted(len(every), 'target')} at {mark.place if mark else 'the 3D cursor'}"
        if missing and not report.caveat:
            report.caveat = f"but constraints turn {counted(missing, 'target')} away"
    return report
