"""Rodrigues' rotation about any axis and pivot, as a pose or keyed over a range."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..blender.spaces import ancestors_of, inverse_of, location_space, rotation_space
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.arrays import Array
from ..core.channels import LOCATION
from ..core.errors import RotationError
from ..core.interpolation.keys import Sampler
from ..core.planning.planner import Planner
from ..core.planning.turning import Move, step_for_turn
from ..core.report import Report, counted
from ..core.rotation.axis_angle import quaternion_from_rotation_vector, rotate_about_axis
from ..core.rotation.quaternion import quaternion_product, rotate_by_quaternion
from ..core.rotation.transform import transform_points
from ..core.rotation.vector import length, part_across, unit
from ..edits.applying import apply
from ..edits.file import File
from ..edits.planning import Job, no_keys_error, planned
from ..edits.plans import Plan
from ..edits.posing import keying, pose_setting
from ..options import RotateOptions


def _plan(file: File, target: Target, options: RotateOptions, pivot: Array | None) -> Planner[Plan]:
    file.drivers.check_undriven(target, target.mode)
    frames, angle, plan = (
        options.frames,
        options.angle,
        Plan(target, makes_motion=True, extends_range=True, guarded=options.use_range),
    )
    pose, location = target.quaternion, np.array(target.owner.location)
    if frames:
        turning, placing = keying(file, target, target.mode), keying(file, target, LOCATION)
        start = np.array(frames[:1], dtype=float)
        pose, location = turning.track.poses_at(start)[0], placing.track.values_at(start)[0]

    space, axis = rotation_space(target), unit(np.array(options.axis))
    # An axis is a pseudovector: a mirroring parent reverses the sense of a turn about it.
    sense = np.sign(np.linalg.det(space))
    own_axis = rotate_by_quaternion(axis, pose) if options.space == "LOCAL" else unit(inverse_of(space) @ axis) * sense
    world_axis = unit(space @ own_axis) * sense
    to_world = location_space(target)
    arm = np.zeros(3) if pivot is None else transform_points(location, to_world) - pivot
    radius = float(length(part_across(arm, world_axis)))
    if radius > 1e-6 and target.bone and target.owner.bone.use_connect:
        raise RotationError(
            "it is connected to its parent, so it cannot move round a pivot. Turn it around its own origin"
        )

    def turned(shares: Array) -> Array:
        return quaternion_product(quaternion_from_rotation_vector(angle * shares[:, None] * own_axis), pose)

    def moved(shares: Array) -> Array:
        return location + (rotate_about_axis(arm, world_axis, angle * shares) - arm) @ inverse_of(to_world[:3, :3]).T

    if not frames:
        plan.settings.append(pose_setting(target, turned(np.linspace(0, 1, 2 + int(abs(angle) / 0.2)))))
        plan.settings += [(target.owner, "location", moved(np.ones(1))[0].tolist())] if radius > 1e-6 else []
        return plan
    first, last = frames
    step = step_for_turn(first, last, angle)

    def move(path: Sampler) -> Move:
        return Move(lambda at: path((at - first) / (last - first)), first, last, step, even=True)

    plan.changes.append((yield from turning.changed_by(move(turned), options.tolerance, file.values_matter(target))))
    if radius > 1e-6:
        slack = options.tolerance * radius / np.linalg.norm(to_world[:3, :3], 2)
        plan.changes.append((yield from placing.changed_by(move(moved), float(slack), keeps_values=True)))
    return plan


def rotate(file: File, targets: Sequence[Target], options: RotateOptions, scene: Any, view_layer: Any) -> Job:
    if not targets:
        raise no_keys_error(targets)
    if not (np.isfinite([*options.axis, *options.pivot, options.angle]).all() and any(options.axis)):
        raise RotationError("The axis is zero or not a number. Give it a direction")
    pivot = {"ORIGIN": None, "CURSOR": np.array(scene.cursor.location), "PIVOT": np.array(options.pivot)}[
        options.around
    ]
    # A child already turns with its parent.
    roots = [target for target in targets if set(targets).isdisjoint(ancestors_of(target))]
    first, last = options.frames or (0, 0)
    view_layer.update()
    report = Report("rotate_about_axis")
    plans = yield from planned(
        file, report, lambda target: _plan(file, target, options, pivot), dict.fromkeys(roots, last - first + 1.0)
    )
    with Transaction() as transaction:
        done = apply(file, plans, transaction, report)
        report.headline = f"Turned {counted(len(done), 'target')} by {math.degrees(options.angle):g}°"
    return report
