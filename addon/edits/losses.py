"""What a flatten would take from other actions and no key can give back. Such a target is left alone."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import bpy

from ..blender.clips import Clip, animated_paths
from ..blender.dependencies import OWN_CHANNELS, keeps_on, reads_the_time, switches_of
from ..blender.drivers import drivers_of, sources_in
from ..blender.lineage import is_flattened
from ..blender.probe import reads_properties_alone
from ..blender.targets import Target
from ..core.report import Message, Report
from .file import File
from .followers import leaders_of, left_leaders
from .moved import chains_of, with_whole_chains
from .movers import absorbed_drivers, drivers_for
from .sparing import Sparing, Tracks

DESPITE = "flatten a duplicate with Despite Other Actions on"


def _changing_paths(file: File, block: Any) -> set[str]:
    clips = file.playable_clips(block) if isinstance(block, bpy.types.Object) else []
    keyed = animated_paths(block) if getattr(block, "animation_data", None) else set()
    return keyed.union((own.data_path for own in drivers_of(block)), *(clip.paths for clip in clips))


def _is_steady(file: File, fcurve: Any, keyed: Collection[str]) -> bool:
    """Whether a driver gives one value in every action, as most of a rig's settings do, and overrides no key."""
    if fcurve.data_path in keyed or reads_the_time(fcurve) or not reads_properties_alone(fcurve):
        return False
    return all(
        (own.data_path.endswith('"]') or any(name in own.data_path for name in OWN_CHANNELS))
        and not own.data_path.startswith((*_changing_paths(file, own.id), *(keyed if own.id == fcurve.id_data else ())))
        for own in sources_in([fcurve])
    )


def _is_always_copied(target: Target, clips: Sequence[Clip]) -> bool:
    """Whether a constraint sets the bone's whole pose in all these clips, so that inheritance does not matter."""
    driven = {fcurve.data_path for fcurve in drivers_of(target.obj)}
    for own in reversed(target.owner.constraints):
        if own.owner_space not in ("WORLD", "POSE"):
            return False
        paths = {*switches_of(own), own.path_from_id("influence")}
        curves = (fcurve for clip in clips for path in paths for fcurve in clip.paths.get(path, {}).values())
        is_on = own.enabled and own.is_valid and own.influence == 1 and driven.isdisjoint(paths)
        if own.type == "COPY_TRANSFORMS" and own.mix_mode == "REPLACE" and is_on and all(map(keeps_on, curves)):
            return True
    return False


class Losses:
    def __init__(self, file: File, moved: dict[Target, list[int]], are_accepted: bool, report: Report) -> None:
        """It takes the targets that are left alone out of `moved`."""
        self._file, self._moved, self._are_accepted, self._report = file, moved, are_accepted, report
        self._targets = objects = dict[Any, list[Target]]()
        for target in moved:
            objects.setdefault(target.obj, []).append(target)
        self._leaders = {obj: left_leaders(file, leaders_of(file, own), objects) for obj, own in objects.items()}
        self._sparings = {obj: Sparing(file, obj, bool(self._leaders[obj])) for obj in objects}

    def _has_others(self, obj: Any) -> bool:
        return bool(self._leaders[obj] or self._sparings[obj].others)

    def _whose(self, obj: Any) -> str:
        return f'the other actions of "{[*self._leaders[obj], obj][0].name}"'

    def _accept(self, obj: Any) -> bool:
        """Warns of a loss if the user has accepted those, and gives whether so."""
        if self._are_accepted:
            self._report.caveat = f"but {self._whose(obj)} may play differently"
        return self._are_accepted

    def _leave(self, named: Target, targets: Collection[Target], text: str) -> None:
        if not self._accept(named.obj):
            self._report.skipped.append(Message(named.place, text))
            for own in with_whole_chains(targets, chains_of(self._file, named.obj)):
                self._moved.pop(own, None)

    def leave_driven(self) -> None:
        for obj in filter(self._has_others, self._targets):
            targets, keyed = self._targets[obj], {path for clip in self._sparings[obj].others for path in clip.paths}
            needed = [own for own in absorbed_drivers(targets) if not _is_steady(self._file, own, keyed)]
            for target in targets if needed else ():
                if target in self._moved and (own := drivers_for(needed, [target])):
                    cause = f"{self._whose(obj)} need the driver of {own[0].data_path}"
                    self._leave(target, [target], f"{cause}, so that stays on. To mute it, {DESPITE}")

    def leave_unspared(self, tracks: Mapping[Any, Tracks]) -> None:
        """The objects with an action that cannot have the keys which these new tracks call for."""
        for obj, own in tracks.items():
            if cause := self._sparings[obj].obstacle(own):
                self._leave(Target(obj), self._targets[obj], f"{cause} {DESPITE}")

    def spares_inheritance(self, target: Target) -> bool:
        """Whether the bone's Inherit Scale must stay as it is."""
        if target.obj not in self._sparings or not self._has_others(target.obj):
            return False
        # One that was flattened before had no shear there to lose.
        clips = [own for own in self._sparings[target.obj].others if not is_flattened(own.action)]
        return not (_is_always_copied(target, clips) or self._accept(target.obj))
