"""What the scene says about a capture: how fast it plays, how large its subject is, and whether it loops."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..blender.clips import Clip
from ..blender.reading import live_fcurves, present, track_in
from ..blender.scenes import rate_of
from ..blender.skeletons import rest_box
from ..blender.targets import Target
from ..core.batches import batches
from ..core.channels import LOCATION, Channels
from ..core.curves.track import Track
from ..core.filters.pops import LEAST_MOVE
from ..core.filters.runs import Setting
from ..core.filters.samples import LEAST_SAMPLES
from .file import File
from .planning import workload
from .showings import scene_of

TRACK_WORTH = 100  # keys that take as long to read and look at as a track does by itself


def sampled_track(file: File, target: Target, clip: Clip, kind: Channels) -> Track | None:
    """Read only if it has keys enough to hold samples."""
    fcurves = live_fcurves(file, target, clip, kind)
    if any(len(own.keyframe_points) + len(own.sampled_points) >= LEAST_SAMPLES for own in fcurves.values()):
        return track_in(file, target, clip, kind, fcurves)
    return None


def keeps_values(file: File, target: Target, clip: Clip, track: Track) -> bool:
    """Whether new poses must stay near a rotation's values, and key no further channel, such as a muted one."""
    has_muted = len(present(clip, target, track.kind.prop, track.kind.width)) > len(track.keyed)
    return track.kind is not LOCATION and (has_muted or track.is_modified or file.values_matter(target))


def in_turn(targets: Sequence[Target], clips: dict[Any, list[Clip]]) -> Iterator[tuple[float, list[Target]]]:
    """Batches of the targets, by their keys in their objects' clips, each with the share that comes before it."""
    done = 0
    for batch in batches(
        targets, lambda target: workload(target, clips[target.obj])[1] + TRACK_WORTH * len(clips[target.obj])
    ):
        yield done / len(targets), batch
        done += len(batch)


class Settings:
    def __init__(self, file: File) -> None:
        self._file, self._known = file, dict[tuple[Any, Clip, bool], Setting]()

    def _read(self, obj: Any, clip: Clip, is_bone: bool) -> Setting:
        scene, size = scene_of(obj), np.ptp(rest_box(obj), axis=0) * (1 if is_bone else np.abs(obj.scale))
        strips = [use.holder for use in self._file.uses(obj) if use.clip is clip and use.kind == "STRIP"]
        is_looped = (clip.action.use_frame_range and clip.action.use_cyclic) or any(s.repeat > 1.001 for s in strips)
        fps = rate_of(scene)
        return Setting(fps, LEAST_MOVE * float(size.max()) or np.inf, is_looped)

    def of(self, target: Target, clip: Clip) -> Setting:
        if (name := (target.obj, clip, bool(target.bone))) not in self._known:
            self._known[name] = self._read(*name)
        return self._known[name]
