"""A *follower* is moved by another object's actions, through constraints or drivers. That object is its *leader*."""

from collections.abc import Mapping
from typing import Any

from ..blender.clips import FOLLOWING, Clip, assign, set_range, set_take
from ..blender.dependencies import Dependencies
from ..blender.transaction import Transaction
from .file import File

SUFFIX = "Following"


def leaders_of(file: File, obj: Any) -> list[Any]:
    steering = {target.obj for target in Dependencies().steering([obj])} - {obj}
    return [other for other in file.objects if other in steering and file.playing(other)]


def new_following_clip(transaction: Transaction, obj: Any) -> Clip:
    """An action for the keys that let it follow again, kept in a muted track."""
    clip, track = Clip.new(transaction, obj.name), transaction.new(obj.animation_data.nla_tracks)
    clip.action.name, clip.action[FOLLOWING] = obj.name + SUFFIX, True
    track.name, track.mute = clip.action.name, True
    assign(track.strips.new(clip.action.name, 0, clip.action), clip.action, clip.slot)
    return clip


def go_with(
    file: File, transaction: Transaction, action: Any, models: Mapping[Any, Clip | None], keeps_range: bool
) -> None:
    """Have a new action exported under the name of these objects' clips, if they make one take."""
    takes = {file.take_name(obj, clip): clip.action for obj, clip in models.items() if clip}
    if len(takes) != 1 or not all(models.values()):
        return
    [(name, model)] = takes.items()
    set_take(action, name)
    if keeps_range and model.use_frame_range:
        set_range(transaction, action, *model.frame_range)
        action.use_cyclic = model.use_cyclic
