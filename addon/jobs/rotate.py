"""Rodrigues' rotation about any axis and pivot, as a pose or keyed over a range."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..blender.reading import read_track
from ..blender.spaces import ancestors_of, inverse_of, location_space, rotation_space
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.arrays import Array
from ..core.channels import LOCATION
from ..core.curves.track import STEPS_PER_EASE
from ..core.errors import RotationError
from ..core.interpolation.keys import Sampler
from ..core.interpolation.methods import easing_named
from ..core.planning.planner import Planner, together
from ..core.planning.turning import Move, step_for_turn
from ..core.report import Job, Report, counted
from ..core.rotation.axis_angle import quaternion_from_rotation_vector, rotate_about_axis
from ..core.rotation.quaternion import quaternion_product, rotate_by_quaternion
from ..core.rotation.transform import transform_points
from ..core.rotation.vector import length, part_across, unit
from ..edits.applying import apply
from ..edits.file import File
from ..edits.planning import no_keys_error, planned
from ..edits.plans import Plan
from ..edits.posing import Keying, key_poses, keyed_plan, keying, posed_plan
from ..options import RotateOptions

ON_AXIS = 1e-6
RADIUS_READINGS = 65


class _Turn:
    """The job's turn of one target, applied to any of its poses and locations."""

    def __init__(self, target: Target, options: RotateOptions, pivot: Array | None) -> None:
        self._options, self._pivot = options, pivot
        self._space, self._to_world = rotation_space(target), location_space(target)
        # An axis is a pseudovector: a mirroring parent reverses the sense of a turn about it.
        self._sense, self._axis = np.sign(np.linalg.det(self._space)), unit(np.array(options.axis))
        if options.space == "WORLD":
            self._axis = unit(inverse_of(self._space) @ self._axis) * self._sense

    def _own_axes(self, poses: Array) -> Array:
        return rotate_by_quaternion(self._axis, poses) if self._options.space == "LOCAL" else self._axis

    def _arms_and_axes(self, poses: Array, locations: Array) -> tuple[Array, Array]:
        arms = 0 * locations if self._pivot is None else transform_points(locations, self._to_world) - self._pivot
        return arms, unit(self._own_axes(poses) @ self._space.T) * self._sense

    def radius(self, poses: Array, locations: Array) -> float:
        """The greatest distance from the axis, in the units of the location channels."""
        across = length(part_across(*self._arms_and_axes(poses, locations))).max()
        return float(across / np.linalg.norm(self._to_world[:3, :3], 2)) if across > ON_AXIS else 0.0

    def turned(self, poses: Array, shares: Array) -> Array:
        vectors = self._options.angle * shares[:, None] * self._own_axes(poses)
        return quaternion_product(quaternion_from_rotation_vector(vectors), poses)

    def moved(self, poses: Array, locations: Array, shares: Array) -> Array:
        arms, axes = self._arms_and_axes(poses, locations)
        steps = rotate_about_axis(arms, axes, self._options.angle * shares) - arms
        return locations + steps @ inverse_of(self._to_world[:3, :3]).T


def _check_free(target: Target) -> None:
    if target.bone and target.owner.bone.use_connect:
        raise RotationError(
            "it is connected to its parent, so it cannot move round a pivot. Turn it around its own origin"
        )


def _posed(target: Target, turn: _Turn, angle: float) -> Plan:
    pose, location = target.quaternion[None], target.values(LOCATION)[None]
    path = turn.turned(pose, np.linspace(0, 1, 2 + int(abs(angle) / 0.2)))
    if not turn.radius(pose, location):
        return posed_plan(target, path)
    _check_free(target)
    return posed_plan(target, path, turn.moved(pose, location, np.ones(1)))


def _delta_drift(file: File, target: Target, placing: Keying) -> Sampler:
    """How far keys take an object's delta location from where it is now, which is what its space allows for."""
    delta = target.as_delta
    track = read_track(file, delta, placing.clip, LOCATION) if placing.clip and not target.bone else None
    return lambda at: track.values_at(at) - delta.values(LOCATION) if track else np.zeros(3)


def _keyed(file: File, target: Target, turn: _Turn, options: RotateOptions) -> Planner[Plan]:
    first, last, blend = options.frame_start, options.frame_end, options.blend
    easing = easing_named(options.easing, options.ease) if blend != "OFFSET" else None
    turning = keying(file, target, target.mode)

    def shares(at: Array) -> Array:
        elapsed = (at - first) / (last - first)
        return np.ones(len(at)) if blend == "OFFSET" else easing(elapsed) if easing else elapsed

    def basis_frames(at: Array) -> Array:
        """What is turned: the pose on the first frame, or the motion."""
        return np.full(1, float(first)) if blend == "REPLACE" else at

    def basis(own: Keying, at: Array) -> Array:
        return own.poses_at(basis_frames(at))

    def move(poses: Sampler) -> Move:
        step = np.inf if blend == "OFFSET" else step_for_turn(first, last, options.angle)
        step = min(step / 2, (last - first) / STEPS_PER_EASE) if easing else step
        is_even, keeps_keys = blend == "REPLACE" and not easing, blend != "REPLACE"
        return Move(poses, first, last, step, options.blend_frames, is_even, blend == "OFFSET", keeps_keys)

    turned = move(lambda at: turn.turned(basis(turning, at), shares(at)))
    moves = [(turning, turned, options.tolerance)]
    if options.around != "ORIGIN":
        placing, frames = keying(file, target, LOCATION), np.linspace(first, last, RADIUS_READINGS)
        drift = _delta_drift(file, target, placing)

        def located(at: Array) -> Array:
            return basis(placing, at) + drift(basis_frames(at))

        if radius := turn.radius(basis(turning, frames), located(frames)):
            _check_free(target)
            orbit = move(lambda at: turn.moved(basis(turning, at), located(at), shares(at)) - drift(at))
            moves.append((placing, orbit, options.tolerance * radius))
    tracks = tuple(own.track for own, _, _ in moves)
    changes = yield from together([own.changed_by(replace(m, beside=tracks), bound) for own, m, bound in moves])
    return keyed_plan(file, target, changes)


def _plan(file: File, target: Target, options: RotateOptions, pivot: Array | None) -> Planner[Plan]:
    file.drivers.check_undriven(target, target.mode)
    turn = _Turn(target, options, pivot)
    return (yield from _keyed(file, target, turn, options)) if options.frames else _posed(target, turn, options.angle)


def rotate(file: File, targets: Sequence[Target], options: RotateOptions, scene: Any, view_layer: Any) -> Job:
    if not targets:
        raise no_keys_error(targets)
    if not (np.isfinite([*options.axis, *options.pivot, options.angle]).all() and any(options.axis)):
        raise RotationError("The axis is zero or not a number. Give it a direction")
    pivot = {"ORIGIN": None, "CURSOR": np.array(scene.cursor.location), "PIVOT": np.array(options.pivot)}[
        options.around
    ]
    view_layer.update()
    # A child already turns with its parent, and one that does not inherit rotation still moves with it.
    chosen = set(targets)
    roots = [target for target in targets if chosen.isdisjoint(ancestors_of(target, turning=True))]
    pivots = {target: pivot if chosen.isdisjoint(ancestors_of(target)) else None for target in roots}
    first, last = options.frames or (0, 0)
    report = Report("rotate_about_axis")
    weights = dict.fromkeys(roots, last - first + 1.0)
    plans = yield from planned(file, report, lambda target: _plan(file, target, options, pivots[target]), weights)
    with Transaction() as transaction:
        done = apply(file, plans, transaction, report)
        key_poses(file, done, scene, transaction, report)
        report.headline = f"Turned {counted(len(done), 'target')} by {math.degrees(options.angle):g}°"
    return report
