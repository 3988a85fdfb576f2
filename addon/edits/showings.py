"""A *showing*: casts whose motion only Blender can tell, measured in a stand-in for the scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import bpy
import numpy as np

from ..blender.clips import Clip
from ..blender.comparison.subject import Subject
from ..blender.dependencies import follows_its_keys
from ..blender.probe import constrained_objects
from ..blender.scenes import scenes_of, shown_frames, shown_length
from ..blender.stage import Stage
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.arrays import Array
from ..core.curves.curve import as_played
from ..core.measuring.nodes import GOLDEN, HORIZON
from ..core.measuring.world import Bounds, Strayed, Worst
from ..core.report import Peak, World
from .casts import Cast
from .file import File

Written = Mapping[tuple[Any, Clip | None], Clip]  # where each object's clip is now


@dataclass(frozen=True, eq=False)
class Judged:
    """What is asked of one cast, in its clips' own time."""

    frames: Array
    free: Sequence[Array]
    bounds: Bounds

    def tighter(self, share: float) -> "Judged":
        return Judged(self.frames, self.free, self.bounds.times(share))


def scene_of(obj: Any) -> Any:
    scenes = scenes_of(obj)
    return bpy.context.scene if not scenes or bpy.context.scene in scenes else scenes[0]


class Showing:
    def __init__(self, until: Transaction, casts: Sequence[Cast], subject: Subject, in_scene: bool) -> None:
        self.casts, self._in_scene, self._scene = casts, in_scene, scene_of(subject.turned[0])
        self._alone = {} if in_scene else casts[0].chosen
        self._stage = Stage(until, self._scene, subject, self._alone)
        self.targets = self._stage.targets
        self.clips = {obj: clip for cast in casts if cast.plays or not in_scene for obj, clip in cast.chosen.items()}

    def _clock(self, cast: Cast) -> Any:
        return cast.file.clock(*next(iter(cast.chosen.items())))

    def own_frames(self, cast: Cast, frames: Array) -> Array:
        return self._clock(cast).clip_frames(frames) if self._in_scene else frames

    def _shown(self, cast: Cast, own: Array) -> Array:
        scale, offset = self._clock(cast).first_pass if self._in_scene else (1, 0)
        return np.sort(as_played(own * scale + offset), axis=None).reshape(own.shape)

    def strayed(self, judged: Mapping[Cast, Judged], written: Written) -> Strayed:
        frames = [self._shown(cast, judged[cast].frames) for cast in self.casts]
        free = [self._shown(cast, spans) for cast in self.casts for spans in judged[cast].free]
        if self._in_scene and not all(cast.plays for cast in self.casts) and not any(map(len, free)):
            # Repeats and blends show a clip on other frames, and beside other motion.
            first, last = shown_frames(self._scene)
            frames.append(as_played(np.arange(first, min(last, first + HORIZON), GOLDEN)))
        bounds = {obj: judged[cast].bounds for cast in self.casts for obj in cast.family.objects}
        loosest = max(own.distance for own in bounds.values())
        distances = np.array([[bounds[t.obj].distance if t.obj in bounds else loosest] for t in self.targets])
        alone = {obj: written.get((obj, clip), clip) for obj, clip in self._alone.items()}
        every = Bounds(distances, max(own.angle for own in bounds.values()))
        return self._stage.strayed(alone, np.unique(np.concatenate(frames)), every, free)


def _subject(casts: Sequence[Cast]) -> Subject:
    objects = list(dict.fromkeys(obj for cast in casts for obj in cast.chosen))
    return Subject(objects, scene_of(objects[0]).view_layers[0], with_dependents=True)


def showings_of(file: File, until: Transaction, casts: Sequence[Cast]) -> list[Showing]:
    """Call before writing."""
    found = [Showing(until, [c], _subject([c]), False) for c in casts if not (c.plays or c.is_true or c.sounds)]
    by_scene: dict[Any, list[Cast]] = {}
    for cast in (cast for cast in casts if cast.sounds):
        by_scene.setdefault(scene_of(next(iter(cast.chosen))), []).append(cast)
    for sounding in by_scene.values():
        is_plain = all(cast.plays and cast.is_true for cast in sounding)
        if is_plain and not (file.drivers.driven or constrained_objects()):
            continue
        subject = _subject(sounding)
        if not (is_plain and all(follows_its_keys(file, obj) for obj in subject.objects)):
            found.append(Showing(until, sounding, subject, True))
    return found


def world_figures(found: Sequence[tuple[Strayed, Sequence[Target], Mapping[Any, Clip]]]) -> World | None:
    """The worst of several measurements, each with the targets of its nodes and the clips that were played."""

    def peak(worst: Worst, targets: Sequence[Target], clips: Mapping[Any, Clip]) -> Peak:
        target = targets[worst.node]
        place = clips[target.obj].place_of(target) if target.obj in clips else target.place
        return Peak(worst.size, round(worst.frame, 5), place)

    peaks = [(peak(own.distance, nodes, clips), peak(own.angle, nodes, clips)) for own, nodes, clips in found]
    return World.worst_of(peaks, partial(shown_length, bpy.context.scene))
