"""What the jobs that make new motion share: the clip to key, and the pose to set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..blender.clips import Clip
from ..blender.keying import auto_key, keys_new_curves, locks_of
from ..blender.reading import audible, track_from, track_in
from ..blender.targets import Target
from ..blender.transaction import Setting, Transaction
from ..blender.unkeyed import keep_unkeyed
from ..core.arrays import Array
from ..core.channels import LOCATION, Channels
from ..core.curves.curve import lone_key
from ..core.curves.soundness import check_sound
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.planning.keeping import taken_in
from ..core.planning.layering import Layer
from ..core.planning.planner import Planner
from ..core.planning.turning import Keyed, Move, Surroundings
from ..core.report import Message, Report
from ..core.stack import base_values
from .file import File
from .planning import check_copyable, naming
from .plans import Change, Plan
from .recording import recorded
from .rewriting import change_in_place
from .sharing import own_clips

Pose = dict[str, list[float]]  # by property
UNKEYED_NOTE = "its {} is not keyed. Key it, or switch off Only Insert Available in the preferences"
LOCKED_NOTE = "its locked axes stay as they were"
NEW_LAYER_NOTE = "the keys are in a new action that blends with Combine, so that the NLA strips play on"


def _needs_new_layer(file: File, target: Target) -> bool:
    """A new action that replaced the strips would silence them on every frame."""
    animation = target.obj.animation_data
    return file.under_nla(target.obj) and not animation.action and animation.action_blend_type == "REPLACE"


def _layer(file: File, target: Target, kind: Channels, own: Track, clip: Clip | None) -> Layer | None:
    """None if the active action's keys play just as they are."""
    if not file.under_nla(target.obj):
        return None
    animation, stack, unkeyed = target.obj.animation_data, file.stack(target.obj), target.values(kind)
    if any(track.is_solo for track in animation.nla_tracks):
        raise RotationError("an NLA track plays solo, so new keys would not play. Switch Solo off")
    blend_type = "COMBINE" if _needs_new_layer(file, target) else animation.action_blend_type
    tracks = file.stacked_tracks(target, kind)
    strips = {other: track for other, track in tracks.items() if other is not clip}
    if blend_type == "REPLACE":
        below = [[bool(curve and not curve.is_still) for curve in track.curves] for track in strips.values()]
        if (np.any(below, axis=0) & [curve is None for curve in own.curves]).any():
            raise RotationError(
                "new keys in the active action would hide the NLA strips' motion on every frame. "
                "Push it down, or blend it with Combine"
            )
        if animation.action_influence == 1:
            return None
    if blend_type == "MULTIPLY" or not animation.action_influence or not stack.is_exact:
        raise RotationError(
            "no keys can be solved for its active action, which multiplies, has no influence, or is over strips "
            "whose settings are animated. Blend it with Combine at a fixed influence"
        )
    return Layer(
        kind,
        blend_type,
        animation.action_influence,
        lambda at: stack.values_at(at, kind, strips, base_values(kind)),
        lambda at: stack.values_at(at, kind, tracks, unkeyed),
        tuple(strips.values()),
    )


@dataclass(frozen=True, eq=False)
class Keying:
    """One property of a target in the assigned clip, if there is one."""

    file: File
    target: Target
    clip: Clip | None
    fcurves: dict[int, Any]
    track: Track
    layer: Layer | None

    def poses_at(self, frames: Array) -> Array:
        """As the scene plays them now."""
        return self.track.kind.poses(self.layer.played(frames) if self.layer else self.track.values_at(frames))

    def changed_by(self, move: Move, tolerance: float) -> Planner[Change]:
        file, target, layer, kind = self.file, self.target, self.layer, self.track.kind
        keeps_values = kind is LOCATION or bool(layer) or file.values_matter(target)
        locks = locks_of(target, kind)
        keyed = Keyed(self.track, move, Surroundings(tolerance, keeps_values, locks, layer))
        result, stored = (yield from keyed.planner()), None
        if self.clip and self.fcurves and kind is not LOCATION:
            found = yield from recorded(file, target, self.clip, self.fcurves, self.track)
            done = (yield from taken_in(found.record, result, found.placed)) if found.record else None
            result, stored = done.result if done else result, found.storing(done.record if done else None)
        change = change_in_place(target, self.clip, self.fcurves, keyed.old, result)
        change = replace(change, stored=stored, notes=change.notes + (LOCKED_NOTE,) * bool(locks))
        if not (layer and change.promise):
            return change
        error, moved = (layer.furthest(result.track, own, *keyed.span) for own in (keyed.poses, keyed.poses_before))
        return replace(change, promise=replace(change.promise, in_layer=(error, moved)))


def keying(file: File, target: Target, kind: Channels) -> Keying:
    animation = target.obj.animation_data
    if animation and animation.use_tweak_mode:
        raise RotationError("its action is on an NLA strip's time. Leave tweak mode first")
    clip = top.clip if (top := file.assigned(target.obj)) else None
    fcurves = audible(file, target, clip, kind.prop, kind.width) if clip else {}
    if clip and fcurves:
        track = track_in(file, target, clip, kind, fcurves)
    else:
        track = track_from(fcurves, kind, target.values(kind))
    check_sound(track)
    return Keying(file, target, clip, fcurves, track, _layer(file, target, kind, track, clip))


def keyed_plan(file: File, target: Target, changes: list[Change]) -> Plan:
    plan = Plan(target, changes, makes_motion=True, extends_range=True)
    if _needs_new_layer(file, target):
        plan.settings.append((target.obj.animation_data, "action_blend_type", "COMBINE"))
        plan.notes.append(NEW_LAYER_NOTE)
    return plan


def _setting(target: Target, kind: Channels, path: Array) -> Setting:
    old = target.values(kind)
    if locks := locks_of(target, kind):
        rows = np.arange(len(path))
        locked = locks.on(lambda at: path[at], kind, lambda at: np.tile(old, (len(at), 1)), rows)(rows)
        values = locked if locks.kind is kind else kind.continuous(locks.kind.poses(locked), old)
    else:
        values = kind.continuous(path, old)
    if kind.without_pose(values[-1:])[0].any():
        raise RotationError("its locks leave nothing of that turn. Unlock an axis in the Transform panel")
    return target.owner, target.property_for(kind), values[-1].tolist()


def posed_plan(target: Target, path: Array, location: Array | None = None) -> Plan:
    """The pose at the end of a path of quaternions that starts at the target's pose, whole turns counted."""
    if not (np.isfinite(path).all() and path.any(axis=1).all()):
        raise RotationError("its pose is zero or not a number. Clear its rotation first")
    settings = [
        _setting(target, target.mode, path),
        *([] if location is None else [_setting(target, LOCATION, location)]),
    ]
    notes = [LOCKED_NOTE] * bool(locks_of(target, target.mode))
    return Plan(target, settings=settings, notes=notes, makes_motion=True, guarded=False)


def _keyed_clip(file: File, obj: Any) -> Clip | None:
    """The one that Blender keys into, which in tweak mode is a strip's."""
    return next((use.clip for use in file.animation_uses(obj) if use.clip.action == obj.animation_data.action), None)


def _unshare(file: File, poses: Mapping[Target, Pose], transaction: Transaction, report: Report) -> None:
    """Blender's own keying would put these poses on every object that plays the action."""
    keyings, users = list[Plan](), set[Any]()
    for target, pose in poses.items():
        if (clip := _keyed_clip(file, target.obj)) and len(file.users[clip]) > 1 and clip.action.is_editable:
            with naming(clip):
                check_copyable(file, target.obj, clip)
            keys = {prop: [lone_key(0, value) for value in values] for prop, values in pose.items()}
            keyings.append(Plan(target, [Change(target, clip, *own) for own in keys.items()]))
            users.update(file.users[clip])
    if keyings:
        keep_unkeyed(transaction, users)
        own_clips(file, keyings, transaction, report)


def key_poses(file: File, plans: Sequence[Plan], scene: Any, transaction: Transaction, report: Report) -> None:
    if not scene.tool_settings.use_keyframe_insert_auto:
        return
    poses, keys_any = dict[Target, Pose](), keys_new_curves(scene)
    for plan in (plan for plan in plans if not plan.changes):
        target, clip = plan.target, _keyed_clip(file, plan.target.obj)
        for _, prop, values in plan.settings:
            if keys_any or (clip and clip.fcurves(target, prop)):
                poses.setdefault(target, {})[prop] = values
            else:
                report.notes.append(Message(target.place, UNKEYED_NOTE.format(prop)))
                report.caveat = report.caveat or "but Auto Key is set to key only what has keys already"
    _unshare(file, poses, transaction, report)
    for target, pose in poses.items():
        auto_key(transaction, scene, target, pose)
        if _needs_new_layer(file, target):
            transaction.set(target.obj.animation_data, "action_blend_type", "COMBINE")
            report.notes.append(Message(target.place, NEW_LAYER_NOTE))
