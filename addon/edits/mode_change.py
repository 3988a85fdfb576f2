"""The plan that takes a target to another rotation mode, with everything that depends on the old one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..blender.clips import Clip
from ..blender.constraints import implied_order
from ..blender.keying_sets import following_paths
from ..blender.reading import audible, live_fcurves, present, read_curve, track_in
from ..blender.targets import MODE_KEY_VALUES, Target
from ..core.arrays import Array
from ..core.channels import AXIS_ANGLE, Channels, Euler
from ..core.curves.editing import rescaled
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.planning.baking import Baked, noting
from ..core.planning.converting import Conversion, converted
from ..core.planning.keeping import converted_with_record
from ..core.planning.planner import Planner, together
from ..core.rotation.quaternion import IDENTITY, angle_between, quaternion_inverse
from .file import File
from .mode_settings import mode_settings
from .planning import named
from .plans import MUTED_REPLACED, Change, Plan, promise_of
from .recording import Recorded, recorded, unkeyed_settings

MUTED = (("mute", True),)
Rewriter = Callable[[Recorded, Conversion], Planner[Baked | None]]  # plans one track in the new mode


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


def _keyed_mode_changes(file: File, target: Target, mode: Channels) -> list[Change]:
    changes = []
    for clip in file.all_clips(target.obj):
        for fcurve in present(clip, target, "rotation_mode").values():
            curve = read_curve(fcurve)
            if (curve.values != MODE_KEY_VALUES[target.mode]).any() or curve.modified:
                raise RotationError(
                    f'"{clip.action.name}" keys another rotation mode. Delete the Rotation Mode keys first'
                )
            keys = rescaled(curve, 0.0, MODE_KEY_VALUES[mode])
            changes.append(
                Change(target, clip, "rotation_mode", (keys,), playing=(curve,), silenced=_silencing([fcurve]))
            )
    return changes


def _delta_to_take_in(target: Target, mode: Channels, sources: Sequence[Source], held: Array | None) -> Array | None:
    """Axis-angle has no delta rotation, so a constant one becomes part of the keys. Other modes can take it back."""
    is_animated = any(source.target.delta for source in sources)
    if mode != AXIS_ANGLE:
        return None if held is None or is_animated or target.bone else quaternion_inverse(held)
    if is_animated:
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


def _change(
    file: File, source: Source, conversion: Conversion, rewriter: Rewriter | None, lasting: bool
) -> Planner[Change]:
    target, clip, track = source.target, source.clip, source.track
    if track.keyed and not (source.silenced or target.delta):
        found = yield from recorded(file, target, clip, source.fcurves, track)
        done = (yield from rewriter(found, conversion)) if rewriter else None
        done = done or (yield from converted_with_record(track, found.record, conversion, lasting))
        result, stored = noting(done, *found.notes).result, found.storing(done.record)
    else:
        result, stored = (yield from converted(track, conversion)), None
    old, new = target.property_for(track.kind), target.property_for(conversion.mode)
    notes = source.notes + result.notes
    if old != new and present(clip, target, new):
        notes += ("its dead curves of the new mode were replaced",)
    change = Change(target, clip, new, result.track.curves, tuple(dict.fromkeys((old, new))), source.silenced)
    return replace(change, promise=promise_of(result, source.fcurves, track), notes=notes, stored=stored)


def changing_mode(
    file: File,
    target: Target,
    mode: Channels,
    tolerance: float,
    sources: Sequence[Source],
    rewriters: Mapping[Clip, Rewriter] | None = None,
    held_delta: Array | None = None,
) -> Planner[Plan]:
    """Every source is converted, except where a rewriter takes its clip. With none, the new mode is there to stay.

    A `held_delta` is one that the keys took in earlier, and now give back.
    """
    delta = _delta_to_take_in(target, mode, sources, held_delta)
    own = {source.clip: source.track for source in sources if not source.target.delta}
    plan = Plan(target, _keyed_mode_changes(file, target, mode), mode_settings(file, target, mode, own, delta))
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
        planners.append(named(source.clip, _change(file, source, conversion, rewriter, not rewriters)))
    plan.changes += yield from together(planners)
    for change, promise in plan.promises:
        if change.clip and None in (track := promise.result.track).curves:
            posed = mode.values_near(target.quaternion, track.values_at(track.frames[:1])[0])
            plan.settings += unkeyed_settings(file, target, change.clip, track, posed)
    plan.changes += _dormant_changes(file, target, mode, sources)
    return plan
