"""A *cast*: objects that hang together, with the clip that each plays. It is read into a take."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..blender.clips import Clip
from ..blender.dependencies import follows_its_keys
from ..blender.reading import live_fcurves, track_in
from ..blender.skeletons import read_skeleton, rest_box
from ..blender.targets import Target
from ..core.arrays import Array, Span
from ..core.channels import LOCATION, SCALE, Channels
from ..core.curves.soundness import check_sound
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.skeleton import DEFAULT_SHARE, Skeleton, least_distance, size_of
from ..core.take import Part, Take
from .file import File


def kinds_of(target: Target) -> tuple[Channels, Channels, Channels]:
    """By part."""
    return LOCATION, target.mode, SCALE


def _line_of(obj: Any) -> list[Any]:
    return [obj, *_line_of(obj.parent)] if obj else []


@dataclass(frozen=True, eq=False)
class Family:
    """An object, its descendants and its ancestors."""

    objects: list[Any]
    skeleton: Skeleton
    targets: list[Target]  # by node
    share: float  # of a size, which is the default distance

    @cached_property
    def nodes(self) -> dict[Target, int]:
        return {target: node for node, target in enumerate(self.targets)}

    def default_distance(self, objects: Sequence[Any], worlds: Array) -> float:
        """That of the smallest rig among these objects, or of the topmost one with its children if that is less."""
        skeleton, tops = self.skeleton, [obj for obj in objects if not set(_line_of(obj.parent)) & set(objects)]
        sizes = []
        for obj in {*tops, *(obj for obj in objects if obj.pose)}:
            own = self.nodes[Target(obj)]
            nodes = [own] if obj.pose else [n for n in skeleton.family_of(own) if not self.targets[n].bone]
            sizes.append(size_of(np.array([rest_box(self.targets[n].obj) for n in nodes]), worlds[:, :, nodes]))
        return max(self.share * min(sizes), least_distance(worlds))


def families_of(file: File, objects: Sequence[Any]) -> Iterator[tuple[Family, list[Any]]]:
    """One for each of the objects that has none of the others above it, with those that are in it."""
    children: dict[Any, list[Any]] = {}
    for obj in file.objects:
        children.setdefault(obj.parent, []).append(obj)
    chosen = set(objects)
    for top in (obj for obj in objects if chosen.isdisjoint(_line_of(obj.parent))):
        members = [top]
        for member in members:
            members += children.get(member, ())
        every = [*_line_of(top.parent), *members]
        yield (
            Family(every, *read_skeleton(every), DEFAULT_SHARE * file.share),
            [obj for obj in members if obj in chosen],
        )


class Cast:
    def __init__(self, file: File, family: Family, chosen: Mapping[Any, Clip], plays: bool) -> None:
        """`plays` says that the scene plays the chosen clips as they are, so the others' belong to the take too."""
        self.file, self.family, self.chosen, self.plays = file, family, chosen, plays
        others = {obj: clip for obj in family.objects if plays and (clip := _plain_clip(file, obj))}
        self.clips = others | dict(chosen)
        self.fcurves: dict[Part, dict[int, Any]] = {}
        self.faults: dict[Part, RotationError] = {}  # tracks that cannot be played, and stand at rest in the take

    @cached_property
    def is_true(self) -> bool:
        """Whether forward kinematics gives what Blender makes of the take."""
        return all(follows_its_keys(self.file, obj) for obj in self.family.objects)

    @property
    def sounds(self) -> bool:
        """Whether the scene plays any of the chosen clips, if only through the NLA."""
        return any(use.clip is clip for obj, clip in self.chosen.items() for use in self.file.playing(obj))

    @cached_property
    def seen(self) -> Span:
        spans = [self.file.seen(obj, clip) for obj, clip in self.chosen.items()]
        return min(span[0] for span in spans), max(span[1] for span in spans)

    def _track(self, part: Part, target: Target, kind: Channels, known: Track | None) -> Track:
        if known:
            return known
        clip = self.clips.get(target.obj)
        fcurves = live_fcurves(self.file, target, clip, kind) if clip else {}
        if clip and (fcurves or not self.sounds):
            track = track_in(self.file, target, clip, kind, fcurves)
        else:
            track = Track(kind, (None,) * kind.width, target.values(kind))
        self.fcurves[part] = fcurves
        try:
            check_sound(track.unmodified())
        except RotationError as error:
            self.faults[part] = error
            return Track(kind, (None,) * kind.width, kind.rest)
        return track

    def take(self, known: Mapping[Part, Track] | None = None) -> Take:
        """Tracks that are known are not read again."""
        known = known or {}
        tracks = [
            [self._track((node, n), target, kind, known.get((node, n))) for n, kind in enumerate(kinds_of(target))]
            for node, target in enumerate(self.family.targets)
        ]
        return Take(self.family.skeleton, tracks)


def _plain_clip(file: File, obj: Any) -> Clip | None:
    """The clip that the object plays with no NLA."""
    playing = [] if file.under_nla(obj) else file.playing(obj)
    return playing[0].clip if playing else None


def casts_of(file: File, clips: Mapping[Any, Sequence[Clip]]) -> list[Cast]:
    """Each of the objects' clips is in one. Those that the scene plays plainly are together, and any other is alone."""
    casts = []
    for family, objects in families_of(file, list(clips)):
        plain = {obj: clip for obj in objects if (clip := _plain_clip(file, obj)) and clip in clips[obj]}
        casts += [Cast(file, family, plain, True)] if plain else []
        casts += [Cast(file, family, {o: c}, False) for o in objects for c in clips[o] if c is not plain.get(o)]
    return casts
