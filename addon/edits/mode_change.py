"""The plan that takes a target to another rotation mode, with everything that depends on the old one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..blender.clips import Clip
from ..blender.dependents import Setting, constraint_pins, implied_order
from ..blender.nla import blending
from ..blender.reading import audible, live_fcurves, present, read_curve, track_from, unkeyed_values
from ..blender.targets import Target
from ..core.arrays import Array
from ..core.channels import AXIS_ANGLE, MODES, Channels, Euler
from ..core.curves.editing import rescaled
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.fitting.splines import Fit
from ..core.planning.converting import converted
from ..core.planning.planner import Planner, together
from ..core.rotation.quaternion import IDENTITY, angle_between, quaternion_product
from .plans import MUTED_REPLACED, Change, File, Plan, Promise, named

_MODE_KEY_VALUES = {mode: -1 if mode == AXIS_ANGLE else number for number, mode in enumerate(MODES.values())}
# Plans one track in the new mode, given the tolerance and the delta to take in.
Rewriter = Callable[[Clip, Track, float, Array | None], Planner[Fit]]


@dataclass(frozen=True, eq=False)
class Source:
    """One track that has to follow the target into its new mode."""

    target: Target
    clip: Clip
    track: Track
    muted: bool
    notes: tuple[str, ...]


def sources_of(file: File, target: Target) -> list[Source]:
    """The target's rotation and delta rotation in every clip that animates it."""
    mode, sources = target.mode, []
    for part in target.parts:
        for clip in file.all_clips(target.obj):
            if stored := present(clip, part, part.property_for(mode), mode.width):
                live = live_fcurves(file, part, clip, mode)
                # Curves that are all muted are converted and stay muted.
                track = track_from(live or stored, mode, unkeyed_values(file, part, clip, mode))
                notes = (MUTED_REPLACED,) if 0 < len(live) < len(stored) else ()
                sources.append(Source(part, clip, track, not live and any(fc.mute for fc in stored.values()), notes))
    return sources


def _within_one_solution(angles: Array, order: Euler) -> bool:
    """Whether Blender would read these very angles back from their matrices."""
    size = np.abs(angles)
    return bool(size.max() < np.pi and size[:, order.middle].max() < np.pi / 2 and size.sum(axis=1).max() < 1.5 * np.pi)


def _driver_pins(file: File, target: Target, mode: Channels, sources: Sequence[Source]) -> list[Setting]:
    old = target.mode
    for part in (target, target.as_delta):
        file.drivers.check_undriven(part, old, mode)
        if readers := file.drivers.readers(part, old, mode):
            raise RotationError(
                f'a driver on "{readers[0].name}" reads its rotation channels. Make the driver read a Transform Channel'
            )
    variables = file.drivers.decomposers(target)
    if variables and isinstance(old, Euler):
        tracks = [source.track for source in sources if not source.target.delta and len(source.track.frames)]
        paths = [
            track.values_at(np.linspace(track.frames[0], track.frames[-1], 8 * len(track.frames))) for track in tracks
        ]
        if not _within_one_solution(np.vstack([target.values(old), *paths]), old):
            raise RotationError(
                "a driver reads its Euler angles, whole turns included. Give the driver's variable a fixed mode"
            )
    return [(variable, "rotation_mode", implied_order(old)) for variable in variables]


def _keyed_mode_changes(file: File, target: Target, mode: Channels) -> list[Change]:
    changes = []
    for clip in file.all_clips(target.obj):
        for fcurve in present(clip, target, "rotation_mode").values():
            curve = read_curve(fcurve)
            if (curve.values != _MODE_KEY_VALUES[target.mode]).any() or curve.modified:
                raise RotationError(
                    f'"{clip.action.name}" keys another rotation mode. Delete the Rotation Mode keys first'
                )
            keys = rescaled(curve, 0.0, _MODE_KEY_VALUES[mode])
            changes.append(Change(target, clip, "rotation_mode", (keys,), muted=fcurve.mute))
    return changes


def _settings(
    file: File, target: Target, mode: Channels, sources: Sequence[Source], delta: Array | None
) -> list[Setting]:
    """The mode, the pose in it, and the pins that keep dependents as they are."""
    if reason := blending(file, target) or (not target.bone and blending(file, target.as_delta)):
        raise RotationError(
            f"{reason}, which gives another pose in another mode. Bake the NLA stack to one action first"
        )
    if implied_order(mode) != implied_order(target.mode) and (
        name := file.partial_child_ofs.get((target.obj, target.bone))
    ):
        raise RotationError(f'Child Of constraint "{name}" drops axes in its Euler order. Bake the constraint first')
    settings = [
        *_driver_pins(file, target, mode, sources),
        *constraint_pins(target, mode),
        (target.owner, "rotation_mode", mode.name),
    ]
    for part in (target,) if mode == AXIS_ANGLE else target.parts:
        pose = part.quaternion if delta is None else quaternion_product(delta, part.quaternion)
        if not np.isfinite(pose).all():
            raise RotationError("its pose is not a number. Clear its rotation first")
        near = part.values(target.mode) if isinstance(mode, Euler) and isinstance(target.mode, Euler) else mode.rest
        # Blender shows a zero quaternion as a half turn about X.
        pose = pose if pose.any() else np.array([0.0, 1.0, 0.0, 0.0])
        settings.append((part.owner, part.property_for(mode), mode.values_near(pose, near).tolist()))
    if delta is not None:
        settings.append((target.obj, target.as_delta.property_for(target.mode), target.mode.rest.tolist()))
    return settings


def _delta_to_take_in(target: Target, mode: Channels, sources: Sequence[Source]) -> Array | None:
    """Axis-angle has no delta rotation, so a constant one becomes part of the keys."""
    if mode != AXIS_ANGLE:
        return None
    if any(source.target.delta for source in sources):
        raise RotationError("its delta rotation is animated, and Axis Angle has none. Choose another mode")
    delta = target.as_delta.quaternion
    return delta if angle_between(delta, IDENTITY) > 0 else None


def _dormant_changes(file: File, target: Target, mode: Channels, sources: Sequence[Source]) -> list[Change]:
    """Curves that do nothing now but would take over in the new mode are muted."""
    changes = []
    for part in target.parts:
        prop = part.property_for(mode)
        for clip in dict.fromkeys(use.clip for use in file.uses(target.obj)):
            rewritten = any(source.clip is clip and source.target == part for source in sources)
            if prop != part.property_for(target.mode) and not rewritten and audible(file, part, clip, prop):
                changes.append(
                    Change(
                        part, clip, prop, muted=True, notes=("its dead curves were muted, so that they stay silent",)
                    )
                )
    return changes


def changing_mode(
    file: File,
    target: Target,
    mode: Channels,
    tolerance: float,
    sources: Sequence[Source],
    rewriters: Mapping[Clip, Rewriter] | None = None,
) -> Planner[Plan]:
    """Every source is converted, except in the clips that have a rewriter."""
    delta = _delta_to_take_in(target, mode, sources)
    plan = Plan(target, _keyed_mode_changes(file, target, mode), _settings(file, target, mode, sources, delta))
    pinned = {getattr(struct, "name", "a driver variable") for struct, _, _ in plan.settings if struct != target.owner}
    plan.notes += [f"the order of {name} is now fixed at {implied_order(target.mode)}" for name in sorted(pinned)]
    if any(source.target.delta for source in sources):
        tolerance /= 2  # the errors of the two rotations add up
    planners = []
    for source in sources:
        rewriter = (rewriters or {}).get(source.clip)
        if rewriter and source.track.keyed and not (source.muted or source.target.delta):
            planner = rewriter(source.clip, source.track, tolerance, delta)
        else:
            planner = converted(source.track, mode, tolerance, file.span(target.obj, source.clip), delta)
        planners.append(named(source.clip, planner))
    for source, fit in zip(sources, (yield from together(planners)), strict=True):
        old, new = source.target.property_for(target.mode), source.target.property_for(mode)
        notes = source.notes + fit.notes
        if old != new and present(source.clip, source.target, new):
            notes += ("its dead curves of the new mode were replaced",)
        promise = Promise(mode, mode.rest, fit, tolerance, source.track.key_count)
        plan.changes.append(
            Change(source.target, source.clip, new, fit.curves, tuple(sorted({old, new})), source.muted, promise, notes)
        )
    plan.changes += _dormant_changes(file, target, mode, sources)
    return plan
