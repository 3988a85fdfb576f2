"""All that a job looks up about the open file."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from ..blender.clips import Clip
from ..blender.constraints import partial_child_ofs
from ..blender.dependencies import acting_constraints
from ..blender.drivers import Drivers
from ..blender.keying_sets import keying_set_paths
from ..blender.lineage import absorbed_among
from ..blender.originals import Originals
from ..blender.probe import constrained_objects
from ..blender.targets import Target
from ..blender.timeline import Timeline


class File(Timeline):
    def __init__(self, patterns: tuple[str, ...] = (), is_live: bool = False, share: float = 1.0) -> None:
        """Live follows edits of an action itself, for all who share it, and sees to unkeyed poses on its own.

        A job that is one step of several has a `share` of the default distance.
        """
        super().__init__(patterns)
        self.is_live, self.share = is_live, share
        self.shown: dict[Target, list[int]] = {}  # the rotation channels in the editor that a job is called from
        self._originals: dict[Clip, Originals] = {}

    def originals(self, clip: Clip) -> Originals:
        if clip not in self._originals:
            self._originals[clip] = Originals(clip)
        return self._originals[clip]

    @cached_property
    def drivers(self) -> Drivers:
        return Drivers()

    @cached_property
    def partial_child_ofs(self) -> dict[tuple[Any, str], str]:
        return partial_child_ofs(self.objects, self.acting)

    @cached_property
    def acting(self) -> set[Any]:
        """The constraints that are on, or that an action which has not been flattened away may switch on."""
        clips_of = self.without_absorbed.all_clips
        return {own for obj in constrained_objects() for own in acting_constraints(obj, clips_of(obj))}

    @cached_property
    def keying_set_paths(self) -> dict[tuple[Any, str], list[Any]]:
        return keying_set_paths()

    @cached_property
    def without_absorbed(self) -> "File":
        view = WithoutAbsorbed()
        vars(view).update(vars(self))  # so that a clip is the same object in both
        return view

    def count_unchosen(self, targets: Iterable[Target], actions: str) -> int:
        """The clips of these targets' objects that this choice of actions leaves out."""
        objects = {target.obj for target in targets} if actions == "ACTIVE" else ()
        every = self.without_absorbed.all_clips
        return sum(len(set(every(obj)).difference(self.chosen_clips(obj, actions))) for obj in objects)

    def values_matter(self, target: Target) -> bool:
        """Whether anything blends or reads the target's channel values."""
        return bool(self.blending(target)) or self.drivers.use_values(target)


class WithoutAbsorbed(File):
    """The file less the actions that have been flattened into others, and no longer play."""

    def all_clips(self, obj: Any) -> list[Clip]:
        every, playing = super().all_clips(obj), {use.clip for use in self.playing(obj)}
        absorbed = absorbed_among([clip.action for clip in every], [use.clip.action for use in self.uses(obj)])
        return [clip for clip in every if clip in playing or clip.action not in absorbed]
