"""The plan that takes a target to another rotation mode, with everything that depends on the old one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..blender.clips import Clip
from ..blender.constraints import constraint_pins, implied_order
from ..blender.keying_sets import following_paths
from ..blender.reading import audible, live_fcurves, present, read_curve, track_in
from ..blender.targets import Target
from ..blender.transaction import Setting
from ..core.arrays import Array
from ..core.channels import AXIS_ANGLE, MODES, Channels, Euler
from ..core.curves.editing import rescaled
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.planning.converting import Conversion, converted
from ..core.planning.holding import Measured
from ..core.planning.planner import Planner, together
from ..core.rotation.quaternion import IDENTITY, angle_between, quaternion_product, shown_as
from .file import File
from .planning import named
from .plans import MUTED_REPLACED, Change, Plan, promise_of

MUTED = (("mute", True),)
MOST_READINGS = 20_000  # of the angles that a driver sees
_MODE_KEY_VALUES = {mode: -1 if mode == AXIS_ANGLE else number for number, mode in enumerate(MODES.values())}
Rewriter = Callable[[Clip, Track, Conversion], Planner[Measured]]  # plans one track in the new mode


@dataclass(frozen=True, eq=False)
class Source:
    """One track that has to follow the target into its new mode."""

    target: Target
    clip: Clip
    fcurves: dict[int, Any]
    track: Track
    silenced: tuple[tuple[str, bool], ...]
    notes: tuple[str, ...]


def _silencing(fcurves: Sequence[Any]) -> tuple[tuple[str, bool], ...]:
    """What keeps new curves as silent as these. A muted group does so by itself."""
    if any(fcurve.mute for fcurve in fcurves):
        return MUTED
    return () if all(fcurve.is_valid for fcurve in fcurves) else (("is_valid", False),)


def sources_of(file: File, target: Target) -> list[Source]:
    """The target's rotation and delta rotation in every clip that animates it."""
    mode, sources = target.mode, []
    for part in target.parts:
        for clip in file.all_clips(target.obj):
            if stored := present(clip, part, part.property_for(mode), mode.width):
                live = live_fcurves(file, part, clip, mode)
                # Curves that are all silent are converted and stay silent.
                track, silenced = (
                    track_in(file, part, clip, mode, live or stored),
                    () if live else _silencing([*stored.values()]),
                )
                notes = (MUTED_REPLACED,) if 0 < len(live) < len(stored) else ()
                sources.append(Source(part, clip, live or stored, track, silenced, notes))
    return sources


def _angles_seen(file: File, source: Source) -> Array:
    track, (first, last) = source.track, file.seen(source.target.obj, source.clip)
    frames = np.linspace(first, last, min(int(4 * (last - first)) + 2, MOST_READINGS))
    return track.values_at(np.append(frames, track.frames))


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
        paths = [_angles_seen(file, source) for source in sources if not source.target.delta]
        if not _within_one_solution(np.vstack([target.values(old), *paths]), old):
            raise RotationError(
                "a driver reads its Euler angles, whole turns included. Give the driver's variable a fixed mode"
            )
    # In an Euler mode, a variable that follows the order also takes its whole turns from the channels.
    unchanged = implied_order(old) == implied_order(mode) and not isinstance(mode, Euler)
    return [] if unchanged else [(variable, "rotation_mode", implied_order(old)) for variable in variables]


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
            changes.append(
                Change(target, clip, "rotation_mode", (keys,), playing=(curve,), silenced=_silencing([fcurve]))
            )
    return changes


def _settings(
    file: File, target: Target, mode: Channels, sources: Sequence[Source], delta: Array | None
) -> list[Setting]:
    """The mode, the pose in it, and the pins that keep dependents as they are."""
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
        settings.append((part.owner, part.property_for(mode), mode.values_near(shown_as(pose), near).tolist()))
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
                        part,
                        clip,
                        prop,
                        silenced=MUTED,
                        notes=("its dead curves were muted, so that they stay silent",),
                    )
                )
    return changes


def _unclaimed_notes(file: File, target: Target, mode: Channels) -> list[str]:
    """Unassigned actions that turn the target in its old mode, but are not surely its own or cannot be edited."""
    clips = [
        clip
        for clip, objects in file.candidates.items()
        if (target.obj in objects and not clip.action.is_editable if objects else not (clip.bones or target.bone))
        and clip.fcurves(target, target.mode.prop)
    ]
    way_out = "it may be meant for this; if so, make it local, assign it, and use Scan and Repair"
    return [f'the unassigned action "{clip.action.name}" was not converted, though {way_out}' for clip in clips]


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
    plan.notes += _unclaimed_notes(file, target, mode)
    plan.settings += following_paths(file.keying_set_paths, target, mode)
    # Under a parent or a constraint, the angles that a driver sees may pass half a turn on a few frames only.
    plan.watch_closely = isinstance(target.mode, Euler) and bool(file.drivers.decomposers(target))
    if any(source.target.delta for source in sources):
        tolerance /= 2  # the errors of the two rotations add up
    planners, keeps_values = [], bool(sources) and file.values_matter(target)
    for source in sources:
        conversion = Conversion(mode, tolerance, file.seen(target.obj, source.clip), delta, keeps_values)
        rewriter = (rewriters or {}).get(source.clip)
        if rewriter and source.track.keyed and not (source.silenced or source.target.delta):
            planner = rewriter(source.clip, source.track, conversion)
        else:
            planner = converted(source.track, conversion)
        planners.append(named(source.clip, planner))
    for source, result in zip(sources, (yield from together(planners)), strict=True):
        old, new = source.target.property_for(target.mode), source.target.property_for(mode)
        notes = source.notes + result.notes
        if old != new and present(source.clip, source.target, new):
            notes += ("its dead curves of the new mode were replaced",)
        change = Change(
            source.target, source.clip, new, result.track.curves, tuple(dict.fromkeys((old, new))), source.silenced
        )
        plan.changes.append(replace(change, promise=promise_of(result, source.fcurves, source.track), notes=notes))
    plan.changes += _dormant_changes(file, target, mode, sources)
    return plan
