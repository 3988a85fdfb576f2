"""An object's other actions, kept playing as they did when one is flattened. Blender leaves a property as the
last action set it, so each of them needs a key for whatever the flattened one now sets."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..blender.clips import Clip
from ..blender.dependencies import switches_of
from ..blender.keys import write_keys
from ..blender.targets import Target
from ..blender.timeline import is_on_top
from ..blender.transaction import Transaction
from ..blender.writing import write_curves
from ..core.curves.curve import lone_key
from ..core.curves.differences import same_values
from ..core.curves.track import Track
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


class Sparing:
    def __init__(self, file: File, obj: Any, follows_others: bool) -> None:
        """It `follows_others` if a leader has other clips, with which any of its own may be played again."""
        self._every = _playable(file, obj)
        self.others = self._every[:] if follows_others or has_other_clips(file, obj) else []
        # Keys in an action that another object plays would move that one.
        self.spared = [c for c in self.others if c.action.is_editable and file.users.get(c, [obj]) == [obj]]

    def add(self, clip: Clip) -> None:
        self.others.append(clip)
        self.spared.append(clip)

    def keep(self, transaction: Transaction, constraints: Sequence[Any], tracks: Tracks) -> None:
        """The constraints that are on, and the channels that no clip keyed and that the new tracks move."""
        on = [constraint for constraint in constraints if constraint.enabled]
        moved = [(target, track.kind) for (target, _), track in tracks.items() if self.spared and _moves(target, track)]
        keyed = [{i for clip in self._every for i in clip.fcurves(target, kind.prop)} for target, kind in moved]
        # A clip that fits two rigs may have got its keys for the other already.
        for clip in (Clip(own.action, own.slot) for own in self.spared):
            first = clip.action.curve_frame_range[0] if clip.paths else first_frame(tracks)
            for constraint in (own for own in on if switches_of(own).isdisjoint(clip.paths)):
                key_once(transaction, clip, constraint.path_from_id("enabled"), 0, first, 1)
            for (target, kind), channels in zip(moved, keyed, strict=True):
                if len(channels := channels.union(clip.fcurves(target, kind.prop))) < kind.width:
                    values = enumerate(target.values(kind))
                    curves = [None if i in channels else lone_key(first, own) for i, own in values]
                    write_curves(transaction, clip, target, kind.prop, curves)
            clip.action.update_tag()


def _moves(target: Target, track: Track) -> bool:
    return bool(track.moving) or not same_values(track.held_values, target.values(track.kind)).all()
