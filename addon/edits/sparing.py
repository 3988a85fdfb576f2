"""An object's other actions, kept playing as they did when one is flattened. Blender leaves a property as the
last action set it, so each of them needs a key for whatever the flattened one now sets."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np

from ..blender.clips import Clip
from ..blender.dependencies import KINEMATIC, is_simulated, switches_of
from ..blender.keys import write_keys
from ..blender.lineage import FOLLOWING, is_flattened
from ..blender.targets import Target
from ..blender.timeline import is_on_top
from ..blender.transaction import Transaction
from ..blender.writing import write_curves
from ..core.arrays import Array
from ..core.curves.curve import lone_key
from ..core.curves.differences import same_values
from ..core.curves.track import Track
from .bystanders import Held, bystanders_of
from .file import File

Tracks = Mapping[tuple[Target, int], Track]  # by target and part


def first_frame(tracks: Tracks) -> float:
    return float(min(track.frames[0] for track in tracks.values()))


def key_once(transaction: Transaction, clip: Clip, path: str, index: int, frame: float, value: float) -> None:
    fcurve = transaction.new(clip.container(ensure=True).fcurves, path, index=index)
    write_keys(transaction, fcurve, lone_key(frame, value))


def _is_pose_asset(clip: Clip) -> bool:
    return bool(clip.action.asset_data) and clip.frame_range[1] - clip.frame_range[0] <= 1


def is_plain(file: File, obj: Any) -> bool:
    """Whether the assigned action's curves play just as they are."""
    return not file.under_nla(obj) or is_on_top(obj.animation_data)


def _playable(file: File, obj: Any) -> list[Clip]:
    held = {use.clip for use in file.animation_uses(obj)}
    constraining = {use.clip for use in file.uses(obj)} - held
    every = [clip for clip in file.without_absorbed.playable_clips(obj) if clip not in constraining]
    return [clip for clip in every if clip in held or not _is_pose_asset(clip)]


def has_other_clips(file: File, obj: Any) -> bool:
    """The layers of a blend are what is flattened, and so is an only action. Any other clip may be played again."""
    every, animation = _playable(file, obj), obj.animation_data
    is_blend = not (animation and animation.action and is_plain(file, obj))
    unplayed = set(every) - {use.clip for use in file.playing(obj)}
    return bool(unplayed) or (len(every) > 1 and (file.stacks_its_clips(obj) or not is_blend))


def _lent_by_peers(file: File, obj: Any) -> list[Clip]:
    """Of a library that rigs share. What a flatten has made for one of them needs no constraint of this one."""
    clips = (clip for peer, clip in file.held_by_peers(obj) if peer.is_editable) if obj.pose else ()
    return [own for own in dict.fromkeys(clips) if not (is_flattened(own.action) or FOLLOWING in own.action)]


def _switches(target: Target) -> Iterator[tuple[str, set[str]]]:
    """For each thing that moves it now: the path that stops it, and all that do.

    A constraint's is `mute`, since in Blender 4.3 the NLA resets `enabled` to off wherever no strip keys it.
    """
    yield from ((own.path_from_id("mute"), switches_of(own)) for own in target.owner.constraints if own.enabled)
    if not target.bone and is_simulated(target.obj) and not target.obj.rigid_body.kinematic:
        yield KINEMATIC, {KINEMATIC}


def _moved_channels(target: Target, track: Track) -> Array:
    is_moving = [bool(curve and not curve.is_still) for curve in track.curves]
    return np.logical_or(is_moving, ~same_values(track.held_values, target.values(track.kind)))


class Sparing:
    def __init__(self, file: File, obj: Any, follows_others: bool) -> None:
        """It `follows_others` if a leader has other clips, with which any of its own may be played again."""
        self._file, self._obj, self._every = file, obj, _playable(file, obj)
        lent = _lent_by_peers(file, obj)
        has_others = follows_others or has_other_clips(file, obj) or (lent and len(file.playing(obj)) < 2)
        self.others = [*self._every, *lent] if has_others else []
        self.spared = [clip for clip in self.others if clip.action.is_editable]

    def add(self, clip: Clip) -> None:
        self.others.append(clip)
        self.spared.append(clip)

    def _keyed(self, target: Target, prop: str) -> set[int]:
        """A flatten gives a lone key to each channel that it finds still, which the other clips go on relying on."""
        curves = ((clip, *own) for clip in self._every for own in clip.fcurves(target, prop).items())
        return {i for clip, i, fcurve in curves if not (is_flattened(clip.action) and len(fcurve.keyframe_points) == 1)}

    def _unkeyed_channels(self, tracks: Tracks) -> Iterator[tuple[Target, str, Held, bool]]:
        """Of the properties that the tracks move, each with whether it moves itself."""
        for (target, _), track in tracks.items():
            if (is_moved := _moved_channels(target, track)).any():
                kind, values = track.kind, target.values(track.kind)
                for i in sorted(set(range(kind.width)) - self._keyed(target, kind.prop)):
                    yield target, kind.prop, Held(target.path_of(kind.prop), i, values[i], kind.rest[i]), is_moved[i]

    def _lacking(self, clips: list[Clip], tracks: Tracks) -> Iterator[tuple[Clip, dict[Held, bool]]]:
        """The keys that each clip lacks, and whether it needs each one or that only completes a property."""
        if not clips:
            return
        switches = [own for target in dict.fromkeys(target for target, _ in tracks) for own in _switches(target)]
        channels = list(self._unkeyed_channels(tracks))
        for clip in clips:
            keys = {Held(path, 0, 0.0): True for path, paths in switches if paths.isdisjoint(clip.paths)}
            keys |= {own: needs for t, prop, own, needs in channels if own.channel not in clip.fcurves(t, prop)}
            yield clip, keys

    def obstacle(self, tracks: Tracks) -> str:
        """Why a clip cannot have the keys that it needs, if so, up to the last way out."""
        for clip, keys in self._lacking(self.others, tracks):
            needed, name = [own for own, needs in keys.items() if needs], clip.action.name
            if needed and not clip.action.is_editable:
                return f'"{name}" is linked, so no keys can keep it playing as it does. Make its actions local, or'
            for other in bystanders_of(self._file, clip, self._obj) if needed else ():
                if any(map(other.would_notice, needed)):
                    cause = f'the keys that "{name}" needs to play as it does would change it for "{other.obj.name}"'
                    return f"{cause}. Give both the same constraints and unkeyed pose, or"
        return ""

    def keys(self, tracks: Tracks) -> dict[Clip, list[Held]]:
        """For what moves the targets now, and for the channels that no clip keyed and that the new tracks move."""
        found = {}
        for clip, keys in self._lacking(self.spared, tracks):
            others = list(bystanders_of(self._file, clip, self._obj)) if keys else []
            found[clip] = [own for own in keys if not any(other.would_notice(own) for other in others)]
        return found


def keep(transaction: Transaction, keys: Mapping[Clip, list[Held]], tracks: Tracks) -> None:
    channels = {target.path_of(track.kind.prop): (target, track.kind) for (target, _), track in tracks.items()}
    for old, every in keys.items():
        clip = Clip(old.action, old.slot)  # one that fits two rigs may have got its keys for the other already
        first = clip.action.curve_frame_range[0] if clip.paths else first_frame(tracks)
        lacking = [own for own in every if own.channel not in clip.paths.get(own.path, ())]
        for path, group in groupby(lacking, lambda own: own.path):
            values = {own.channel: own.value for own in group}
            if path in channels:
                target, kind = channels[path]
                curves = [lone_key(first, values[i]) if i in values else None for i in range(kind.width)]
                write_curves(transaction, clip, target, kind.prop, curves)
            else:
                key_once(transaction, clip, path, 0, first, values[0])
        clip.action.update_tag()
