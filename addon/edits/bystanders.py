"""A *bystander* is another object that holds a clip, or that a loose one fits, and so plays any key that it gets."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..blender.clips import Clip
from ..blender.usage import Use
from .file import File


class Held(NamedTuple):
    """A channel that one key would hold."""

    path: str
    channel: int
    value: float
    default: float = 0.0  # to which the NLA resets it where no strip plays


def _adds(use: Use) -> bool:
    return getattr(use.holder, "blend_type" if use.track else "action_blend_type", "") in ("ADD", "SUBTRACT")


class Bystander:
    def __init__(self, file: File, obj: Any, clip: Clip) -> None:
        self._file, self.obj, self._holds_it = file, obj, clip in file.users
        self._live = [use for use in file.uses(obj) if use.playing or use.in_live_track or use.kind == "CONSTRAINT"]
        self._uses = [use for use in self._live if use.clip is clip]
        self._is_layer = file.under_nla(obj) or any(use.kind == "CONSTRAINT" for use in self._uses)

    def _keys(self, path: str) -> bool:
        """Whether any clip does that plays beside this one or, if this does not play, any at all."""
        clips = [use.clip for use in self._live] if self._uses else self._file.playable_clips(self.obj)
        return any(path in clip.paths for clip in clips)

    def would_notice(self, held: Held) -> bool:
        try:
            differs = not np.isclose(np.ravel(self.obj.path_resolve(held.path))[held.channel], held.value)
        except ValueError:
            return self._holds_it  # the FBX exporter drops an action with a path that the object lacks
        if not self._uses:  # what another of its clips keys has no value of its own
            return differs and not self._keys(held.path)
        if differs or not self._is_layer:
            return differs
        is_neutral = held.value == held.default and not (held.value and any(map(_adds, self._uses)))
        return self._keys(held.path) or not is_neutral


def bystanders_of(file: File, clip: Clip, obj: Any) -> Iterator[Bystander]:
    """Less those that have flattened it away."""
    for other in file.users.get(clip) or file.candidates.get(clip, []):
        if other != obj and clip in file.without_absorbed.playable_clips(other):
            yield Bystander(file, other, clip)
