"""Which clips animate which objects, and how they are played."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Array
from ..core.names import matches
from .clips import SLOTTED, Clip, is_set, slot_of, slots_of
from .lineage import LED, leaders_among, owners_among, take_of
from .owned import users_own
from .rivals import outdone
from .scenes import scenes_of, shown_frames
from .targets import Target

_DEFAULT_NAME = re.compile(r"(.+?)(?:Action(?:\.\d+)?|\|.*)", re.DOTALL)  # as keying and the FBX importer name actions
_UNNAMED_TRACK = re.compile(r"(NlaTrack|\[Action Stash\]).*")


@dataclass(frozen=True, eq=False)
class Use:
    """One place where an object holds a clip."""

    clip: Clip
    holder: Any  # animation data, an NLA strip or an Action constraint
    kind: str  # ASSIGNED, STRIP, CONSTRAINT, or STORED for the action that tweak mode has set aside
    playing: bool
    track: Any = None
    in_live_track: bool = False  # even a muted strip there makes the NLA reset its channels


def constraints_of(obj: Any) -> Iterator[Any]:
    for owner in (obj, *(obj.pose.bones if obj.pose else ())):
        yield from owner.constraints


def live_tracks(animation: Any) -> list[Any]:
    """The NLA tracks that play, from the bottom up."""
    if not (animation and animation.use_nla):
        return []
    return [track for track in animation.nla_tracks if track.is_solo] or [t for t in animation.nla_tracks if not t.mute]


def _strips(strips: Any, audible: bool) -> Iterator[tuple[Any, bool]]:
    for strip in strips:
        yield strip, audible and not strip.mute
        yield from _strips(strip.strips, audible and not strip.mute)


def _is_slot_of(clip: Clip, obj: Any) -> bool:
    """A slot keeps its name when its object is renamed, and the object remembers the slot."""
    remembered = clip.slot and obj.animation_data and obj.animation_data.last_slot_identifier == clip.slot.identifier
    return bool(remembered or obj.name == clip.slot_name)


def _may_hold(obj: Any, clip: Clip) -> bool:
    """A linked object, such as the one behind an override, cannot be given an action of this file."""
    return bool(obj.is_editable or not clip.action.is_editable)


def _likely_owners(clip: Clip) -> list[Any]:
    """The objects that an action with no bones was made for, as far as its names and its curves tell."""
    objects = {obj.name: obj for obj in users_own(bpy.data.objects) if _may_hold(obj, clip)}
    if owners := owners_among(clip.action, objects.values()):
        return owners
    if named := objects.get(clip.slot_name):
        return [named]
    if remembering := [obj for obj in objects.values() if _is_slot_of(clip, obj)]:
        return remembering
    stem = _DEFAULT_NAME.fullmatch(clip.action.name)
    if stem and (named := objects.get(stem[1])):
        return [named]
    turned = [obj for obj in objects.values() if clip.fcurves(Target(obj), Target(obj).mode.prop)]
    return turned if len(turned) == 1 else []


class Usage:
    """An index of the file, made once per job. `patterns` narrows the actions that a job chooses."""

    def __init__(self, patterns: tuple[str, ...] = ()) -> None:
        self._patterns = patterns
        self._clips: dict[tuple[Any, int], Clip] = {}
        self._uses: dict[Any, list[Use]] = {}
        self._animation_uses: dict[Any, list[Use]] = {}

    def _clip(self, action: Any, slot: Any) -> Clip:
        return self._clips.setdefault((action, slot.handle if slot else 0), Clip(action, slot))

    def uses(self, obj: Any) -> list[Use]:
        """Where the object holds clips: NLA strips from the bottom up, then the rest."""
        if obj not in self._uses:
            holders = [constraint for constraint in constraints_of(obj) if constraint.type == "ACTION"]
            found = (self._use(holder, "CONSTRAINT", False) for holder in holders)
            self._uses[obj] = [*self.animation_uses(obj), *filter(None, found)]
        return self._uses[obj]

    def animation_uses(self, obj: Any) -> list[Use]:
        """The same without Action constraints, which take a walk through every bone to find."""
        if obj not in self._animation_uses:
            self._animation_uses[obj] = list(filter(None, self._find_uses(obj.animation_data)))
        return self._animation_uses[obj]

    def _use(self, holder: Any, *how: Any) -> Use | None:
        return Use(self._clip(holder.action, slot_of(holder)), holder, *how) if is_set(holder) else None

    def _find_uses(self, animation: Any) -> Iterator[Use | None]:
        if not animation:
            return
        live = live_tracks(animation)
        for track in animation.nla_tracks:
            for strip, audible in _strips(track.strips, track in live):
                yield self._use(strip, "STRIP", audible, track, track in live)
        yield self._use(animation, "ASSIGNED", animation.use_tweak_mode or not any(t.is_solo for t in live))
        if animation.use_tweak_mode and (stored := animation.action_tweak_storage):
            for slot in slots_of(stored):
                if slot is None or slot.handle == animation.action_slot_handle_tweak_storage:
                    yield Use(self._clip(stored, slot), animation, "STORED", False)

    @cached_property
    def objects(self) -> list[Any]:
        return users_own(bpy.data.objects)

    def shown_ends(self, obj: Any) -> Array:
        """The first and last frame shown by each scene that holds the object."""
        return np.ravel([shown_frames(scene) for scene in scenes_of(obj)])

    @cached_property
    def users(self) -> dict[Clip, list[Any]]:
        """The objects that hold each clip."""
        users: dict[Clip, list[Any]] = {}
        for obj in self.objects:
            for clip in dict.fromkeys(use.clip for use in self.uses(obj)):
                users.setdefault(clip, []).append(obj)
        return users

    @cached_property
    def candidates(self) -> dict[Clip, list[Any]]:
        """For each clip that nothing holds, the objects that it fits best, if any."""
        rigs = {obj: set(obj.pose.bones.keys()) for obj in self.objects if obj.pose}
        found: dict[Clip, list[Any]] = {}
        for action in users_own(bpy.data.actions):
            for slot in (slots := slots_of(action)):
                if (clip := self._clip(action, slot)) in self.users:
                    continue
                matches = {obj: len(clip.bones & names) for obj, names in rigs.items() if _may_hold(obj, clip)}
                if best := max(matches.values(), default=0):
                    tied = [obj for obj, count in matches.items() if count == best]
                    found[clip] = [obj for obj in tied if _is_slot_of(clip, obj) and len(slots) > 1] or tied
                else:
                    found[clip] = [] if clip.bones else _likely_owners(clip)
        return self._without_outdone(found)

    def _without_outdone(self, candidates: dict[Clip, list[Any]]) -> dict[Clip, list[Any]]:
        """Of an action and its copy, each object gets the one that is meant for it."""
        loose: dict[Any, list[Clip]] = {}
        for clip, objects in candidates.items():
            for obj in objects:
                loose.setdefault(obj, []).append(clip)
        held = {obj: {use.clip for use in self.animation_uses(obj)} for obj in loose}
        lost = {(obj, clip) for obj, clips in loose.items() for clip in outdone(obj, [*clips, *held[obj]])}
        return {clip: [obj for obj in own if (obj, clip) not in lost] for clip, own in candidates.items()}

    def all_clips(self, obj: Any) -> list[Clip]:
        """Every clip that animates the object, or would if it were assigned."""
        loose = [clip for clip, objects in self.candidates.items() if obj in objects and clip.action.is_editable]
        return [*dict.fromkeys(use.clip for use in reversed(self.uses(obj))), *loose]

    def playable_clips(self, obj: Any) -> list[Clip]:
        """Those, and any of libraries that would animate it, which can be played but not edited."""
        linked = (clip for clip, objects in self.candidates.items() if obj in objects and not clip.action.is_editable)
        return [*self.all_clips(obj), *linked]

    def held_by_peers(self, rig: Any) -> Iterator[tuple[Any, Clip]]:
        """Where rigs share a library of actions: those that another holds, which would fit this one too."""
        own = self.all_clips(rig)
        peers = {obj for clip in own for obj in (*self.candidates.get(clip, ()), *self.users.get(clip, ()))}
        for peer in (obj for obj in self.objects if obj in peers and obj.pose and obj != rig):
            yield from ((peer, use.clip) for use in self.animation_uses(peer) if use.clip not in own)

    def unturned_bones(self, obj: Any) -> list[Target]:
        """Those that none of the rig's clips has a rotation curve for."""
        keys = {key for clip in self.all_clips(obj) for key in clip.index if key[1].startswith("rotation_")}
        turned = {bone for bone, _ in keys}
        return [Target(obj, name) for row, name in enumerate(obj.pose.bones.keys()) if turned.isdisjoint((name, row))]

    def playing(self, obj: Any) -> list[Use]:
        return [use for use in self.animation_uses(obj) if use.playing]

    def assigned(self, obj: Any) -> Use | None:
        return next((use for use in self.animation_uses(obj) if use.kind == "ASSIGNED"), None)

    def played_paths(self, obj: Any) -> set[str]:
        return {path for use in self.playing(obj) for path in use.clip.paths}

    def chosen_clips(self, obj: Any, actions: str) -> list[Clip]:
        """ALL of an object's clips, or the ACTIVE one: the assigned clip, else those that play, else its only one."""
        if actions == "ALL":
            clips = self.all_clips(obj)
        else:
            top = self.assigned(obj)
            clips = [top.clip] if top else list(dict.fromkeys(use.clip for use in self.playing(obj)))
            if not clips and len(held := {use.clip for use in self.uses(obj)}) == 1:
                clips = list(held)
        return [clip for clip in clips if self.is_wanted(clip)]

    def take_name(self, holder: Any, clip: Clip) -> str:
        """As Blender's exporter joins actions: by slots, or before those by the name of their NLA track."""
        tracks = [use.track for use in self.animation_uses(holder) if use.clip is clip and use.track and not SLOTTED]
        named = (track.name for track in tracks if len(track.strips) == 1 and not _UNNAMED_TRACK.fullmatch(track.name))
        return str(next(named, None) or self.take_joined_by(clip.action))

    def take_joined_by(self, action: Any) -> str:
        """A flattened follower's goes by its leader's present name.

        A duplicate of the leader has its token too, so one of the old name comes first, and then one that is held.
        """
        leaders = leaders_among(action, users_own(bpy.data.actions)) if LED in action else []
        clips = [self._clip(own, slot) for own in leaders for slot in slots_of(own)]
        takes = [self.take_name(self.users[clip][0], clip) for clip in clips if clip in self.users]
        takes += [self.take_joined_by(clip.action) for clip in clips if clip not in self.users]
        return takes[0] if takes and take_of(action) not in takes else take_of(action)

    def is_wanted(self, clip: Clip) -> bool:
        return matches(clip.action.name, self._patterns)

    def under_nla(self, obj: Any) -> bool:
        """Whether Blender plays the object through the NLA stack, which has rules of its own."""
        return any(track.strips for track in live_tracks(obj.animation_data))
