"""The scene itself, before and after an edit, for whatever could carry the edit further than anyone listed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..blender.dependencies import is_simulated
from ..blender.probe import Probe, Recording, constrained_objects
from ..blender.scenes import scenes_of, shown_frames
from ..blender.spaces import parent_of
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.arrays import Array, ratio
from ..core.channels import LOCATION
from ..core.curves.curve import as_played
from ..core.measuring.nodes import GOLDEN, frames_across, spread_of
from ..core.rotation.vector import length
from ..core.stack import voices_of
from ..options import LAST_FRAME
from .file import File
from .plans import Miss, Plan

SPREAD = 8  # frames over the scene's range, and as many of the poses that must stay
MOST_STATES = 48
MOST_CLOSE_FRAMES = 500
BETWEEN_CHECKS = 1.2  # times the tolerance: what the promise allows between the instants that were measured
GAIN = 2  # constraints may pass on the errors of two chains
LEAST_TOLERANCE = 1e-4  # radians: matrices are float32
LEAST_SIZE = 1.0  # of the scene and of a driven value's range, against which distances and values are judged


def _changes_on(file: File, plan: Plan, frames: Array) -> Array:
    """On which of the scene's frames the plan does not promise to keep what plays."""
    changes, stack = np.zeros(len(frames), dtype=bool), file.stack(plan.target.obj)
    for change, promise in plan.promises:
        goal = promise.result.goal
        if goal.keeps_motion:
            # A goal that starts from other curves than those that played does not tell where they differ.
            anywhere = plan.makes_motion and promise.fcurves is None
        else:
            # Modifiers that come back make their action cover frames on which it was silent.
            regains_modifiers = promise.result.track.is_modified and not promise.old.is_modified
            is_new = not (change.clip and change.clip.paths)
            anywhere = is_new or promise.beneath_modifiers or regains_modifiers or not stack.is_exact
        if anywhere:
            return ~np.zeros(len(frames), dtype=bool)
        for voice in () if goal.keeps_motion and goal.endless else voices_of(stack.layers(frames)):
            if voice.strip.clip is change.clip:
                changes[voice.rows] |= goal.changes(voice.times)
    return changes


def _frames(file: File, plans: Sequence[Plan], scene: Any) -> Array:
    """A spread of the frames on which nothing is meant to change."""
    first, last = shown_frames(scene)
    count = int(min(last - first + 1, MOST_CLOSE_FRAMES)) if any(plan.watch_closely for plan in plans) else SPREAD
    stacks = [file.stack(obj) for obj in dict.fromkeys(plan.target.obj for plan in plans)]
    joints = np.unique(np.concatenate([[first, last], *(stack.joints for stack in stacks)]))
    joints = joints[np.abs(joints) < LAST_FRAME]
    # Between any two joints a stack is in one state, and each state may fail by itself.
    states = spread_of(joints[:-1] + GOLDEN * np.diff(joints), MOST_STATES)
    groups = [frames_across(first, last, count), states]
    changing = [(plan, c, p.result.goal) for plan in plans for c, p in plan.promises if not p.result.goal.keeps_motion]
    for plan, change, goal in changing[:1]:
        scale, offset = file.clock(plan.target.obj, change.clip).first_pass if change.clip else (1, 0)
        poses = np.concatenate([goal.asked, goal.free]).ravel()
        groups.append(spread_of(np.unique(poses[np.isfinite(poses)]), SPREAD) * scale + offset)
    frames = np.unique(as_played(np.concatenate(groups)))
    for plan in plans:
        frames = frames[~_changes_on(file, plan, frames)] if len(frames) else frames
    return frames


def _turned(before: Array, after: Array) -> Array:
    """How far the axes of matrices have moved for their length: the angle, where they only turn a little."""
    axes = before[..., :3, :3]
    moved = ratio(length(after[..., :3, :3] - axes), length(axes))
    return np.nan_to_num(np.sqrt((moved * moved).sum(axis=-1) / 2))


def _tolerance(plan: Plan) -> float:
    results = ((change.target, promise.result) for change, promise in plan.promises)
    by_part = {(target, own.track.kind): own.tolerance for target, own in results if own.track.kind is not LOCATION}
    return max(sum(by_part.values()), LEAST_TOLERANCE)


class Watch:
    """One scene."""

    def __init__(self, probe: Probe, frames: Array) -> None:
        self.probe, self.frames, self.before = probe, frames, probe.record(frames, True, True)
        self.rows = {Target(obj, bone): row for row, (obj, bone) in enumerate(probe.nodes)}

    def _allowed(self, plans: Sequence[Plan], own_errors: Array) -> Array:
        """Per frame, the angle that the targets' own errors explain: their greatest sum along a chain."""
        edited = {plan.target for plan in plans}
        sums: dict[Target | None, Array] = {None: np.zeros(len(self.frames))}

        def along(target: Target | None) -> Array:
            if target and target not in sums:
                own = own_errors[:, self.rows[target]] if target in edited and target in self.rows else 0
                sums[target] = along(parent_of(target)) + own
            return sums[target]

        worst = np.max([along(target) for target in edited], axis=0)
        return (BETWEEN_CHECKS * max(map(_tolerance, plans)) + GAIN * worst)[:, None]

    def _worst(self, excess: Array, names: Any) -> Miss | None:
        if not excess.size or excess.max() <= 1:
            return None
        row, column = np.unravel_index(excess.argmax(), excess.shape)
        text = (
            f"{names(column)} would change on frame {self.frames[row]:.2f}, through a driver, a constraint or the NLA"
        )
        return Miss(f"{text}. Flatten that first", float(excess.max()))

    def _node(self, column: int) -> str:
        return f"the pose of {Target(*self.probe.nodes[column]).place}"

    def _driver(self, column: int) -> str:
        block, fcurve = self.probe.drivers[column]
        return f'the driven {fcurve.data_path} of "{block.name}"'

    def miss(self, plans: Sequence[Plan]) -> Miss | None:
        before, after = self.before, self.probe.record(self.frames, True, True)
        own_errors, own_limits = _turned(before.local, after.local), np.full(len(self.rows), math.inf)
        for plan in plans:
            if plan.target in self.rows:
                own_limits[self.rows[plan.target]] = BETWEEN_CHECKS * _tolerance(plan)
        allowed, distance = self._allowed(plans, own_errors), max(plan.distance for plan in plans)
        return (
            self._worst(own_errors / own_limits, self._node)
            or self._worst(driven_change(before.driven, after.driven) / (allowed + distance), self._driver)
            # A plan with a distance is measured in the world by its own job, far more closely.
            or (None if distance else self._worst(_world_change(before, after) / allowed, self._node))
        )


def _world_change(before: Recording, after: Recording) -> Array:
    """The turn of each node, or its move as an angle seen from across the scene."""
    places = np.nan_to_num(before.world[..., 3, :3])
    size = np.maximum(length(np.ptp(places, axis=1)), LEAST_SIZE)[:, None]
    return np.maximum(
        _turned(before.world, after.world), length(np.nan_to_num(after.world[..., 3, :3]) - places) / size
    )


def driven_change(before: Array, after: Array) -> Array:
    old, new = np.nan_to_num(before), np.nan_to_num(after)
    return np.abs(new - old) / np.maximum(np.ptp(old, axis=0), LEAST_SIZE)


class Guard:
    """Made before anything is written. What it adds to the file goes when `scratch` ends."""

    def __init__(self, scratch: Transaction, file: File, plans: Sequence[Plan]) -> None:
        self._watches: list[Watch] = []
        if not (plans and all(plan.guarded for plan in plans)):
            return
        edited, drivers = list(dict.fromkeys(plan.target.obj for plan in plans)), file.drivers
        constrained = constrained_objects()
        if not (drivers.driven or constrained or any(file.stack(obj).is_layered for obj in edited)):
            return
        driven = [block for block in drivers.driven if hasattr(block, "matrix_world")]
        for scene in dict.fromkeys(scene for obj in edited for scene in scenes_of(obj)):
            if len(frames := _frames(file, plans, scene)):
                # A simulation gives another answer each time that it is played out of order.
                objects = [obj for obj in dict.fromkeys([*edited, *constrained, *driven]) if not is_simulated(obj)]
                self._watches.append(Watch(Probe(scratch, scene, objects, drivers), frames))

    def miss(self, plans: Sequence[Plan]) -> Miss | None:
        """What has moved that should not, now that these plans are written."""
        return next(filter(None, (watch.miss(plans) for watch in self._watches)), None)
