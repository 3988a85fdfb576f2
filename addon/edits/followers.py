"""A *follower* is moved by another object's actions, through constraints or drivers. That object is its *leader*."""

from collections.abc import Container, Iterable, Mapping, Sequence
from math import ceil, floor
from typing import Any

from ..blender.clips import SLOTTED, Clip, assign, set_range
from ..blender.dependencies import Dependencies
from ..blender.lineage import FOLLOWING
from ..blender.targets import Target
from ..blender.transaction import Transaction
from .file import File
from .movers import absorbed_drivers
from .sparing import has_other_clips

SUFFIX = "Following"


def leaders_of(file: File, targets: Sequence[Target]) -> list[Any]:
    """Of one object's targets. Its parents count, since what a constraint asks of it depends on them."""
    if not (any(target.owner.constraints for target in targets) or absorbed_drivers(targets)):
        return []
    obj = targets[0].obj
    behind = set(Dependencies().objects_behind([obj])) - {obj}
    return [other for other in file.objects if other in behind and file.playing(other)]


def own_take(file: File, obj: Any) -> Clip | None:
    """The clip whose take the object plays now, on that take's frames, if it plays no blend."""
    heard, top = file.heard(obj), file.assigned(obj)
    if top and SLOTTED and len(top.clip.action.slots) > 1:
        return top.clip
    is_whole = len(heard) == 1 and (heard[0] is top or file.clock(obj, heard[0].clip).first_pass == (1, 0))
    return heard[0].clip if is_whole else None


def left_leaders(file: File, leaders: Iterable[Any], together: Container[Any]) -> list[Any]:
    """Those with a take that the new action will not stand for, when these objects are flattened `together`."""
    return [own for own in leaders if has_other_clips(file, own) or not (own_take(file, own) or own in together)]


def new_following_clip(transaction: Transaction, obj: Any) -> Clip:
    """An action for the keys that let it follow again, kept in a muted track."""
    clip, track = Clip.new(transaction, obj.name), transaction.new(obj.animation_data.nla_tracks)
    clip.action.name, clip.action[FOLLOWING] = obj.name + SUFFIX, True
    track.name, track.mute = clip.action.name, True
    assign(track.strips.new(clip.action.name, 0, clip.action), clip.action, clip.slot)
    return clip


def shared_take(file: File, models: Mapping[Any, Clip | None]) -> tuple[str, Any] | None:
    """If these objects' clips make one take: its name, and an action of it."""
    takes = {file.take_name(holder, clip): clip.action for holder, clip in models.items() if clip}
    return takes.popitem() if len(takes) == 1 and all(models.values()) else None


def last_as_long(transaction: Transaction, action: Any, model: Any, is_led: bool) -> None:
    """A follower goes on for as long as its leader's cycle does, but that makes the take no longer."""
    (first, last), own = model.frame_range, action.frame_range
    is_longer = first < last and (own[0] < first or last < own[1])
    is_rounded = own[0] >= floor(first) and own[1] <= ceil(last)  # since a flatten ends on whole frames
    if model.use_frame_range or (is_longer and (is_led or is_rounded)):
        set_range(transaction, action, first, last)
        action.use_cyclic = model.use_cyclic
