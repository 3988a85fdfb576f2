"""A new action in place of all that moved some of an object's targets, which is switched off and kept."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import bpy
import numpy as np

from ..blender.clips import RECORDS, Clip, assign, parsed_path
from ..blender.dependencies import KINEMATIC, OWN_CHANNELS, SWITCHES, is_simulated
from ..blender.drivers import drivers_of
from ..blender.ledger import SPENT
from ..blender.lineage import (
    FOLLOWING,
    absorb,
    forget_lineage,
    inherit_tokens,
    is_flattened,
    set_leaders,
    set_owners,
    set_take,
)
from ..blender.nla import extent
from ..blender.owned import users_own
from ..blender.races import races_its_keys, set_aside
from ..blender.targets import MODE_KEY_VALUES, Target
from ..blender.timeline import ON_TOP
from ..blender.transaction import Transaction
from ..blender.usage import Use, live_tracks
from ..blender.writing import hold
from ..core.arrays import Span
from ..core.channels import MODES
from ..core.report import Message, counted
from .file import File
from .followers import last_as_long, leaders_of, left_leaders, new_following_clip, own_take, shared_take
from .movers import absorbed_drivers, held_paths
from .sparing import Sparing, Tracks, first_frame, is_plain, keep, key_once

FLATTENED = "Flattened"


def has_own_armature(rig: Any) -> bool:
    """The copies of a comparison do not count, since they follow it."""
    is_shared = any(obj.data == rig.data and obj != rig for obj in users_own(bpy.data.objects))
    return bool(rig.data.is_editable and not rig.data.override_library and not is_shared)


def can_align(target: Target) -> bool:
    """Whether it is a bone that may inherit its scale another way, without any other rig's doing so."""
    return bool(target.bone and target.owner.parent and has_own_armature(target.obj))


class Absorbing:
    def __init__(self, file: File, obj: Any, together: Mapping[Any, Tracks], aligned: Collection[Target]) -> None:
        """Made for all the objects that are flattened `together` before any is applied, as they look at one another."""
        targets = list(dict.fromkeys(target for target, _ in together[obj]))
        self._file, self._obj, self._targets = file, obj, set(targets)
        self._aligned = [target.owner.bone for target in targets if target in aligned]
        self.constraints = [own for target in targets for own in target.owner.constraints]
        self.is_body = Target(obj) in targets and is_simulated(obj)
        self._held, self.drivers = held_paths(targets), absorbed_drivers(targets)
        racing = drivers_of(obj) if races_its_keys(obj) else []
        self._aside = [own for own in racing if self._is_channel(own.data_path)]
        self._playing = file.playing(obj)
        self._top, self._take = file.assigned(obj), own_take(file, obj)
        # Where stacked clips show through one another, each stays a clip beside the blend.
        heard = file.heard(obj) if self._take or not file.stacks_its_clips(obj) else []
        self._absorbed = [use.clip.action for use in heard if FOLLOWING not in use.clip.action]
        self._led_by = {leader: own_take(file, leader) for leader in leaders_of(file, targets)}
        self._left = left_leaders(file, self._led_by, together)
        self._sparing = Sparing(file, obj, bool(self._left))
        self._sparing_keys = self._sparing.keys(together[obj])
        self.kept_tracks = {use.track for use in self._playing if use.track and self._has_more(use.clip)}

    def _is_channel(self, path: str) -> bool:
        bone, prop = parsed_path(path) or ("", "")
        name = bone if isinstance(bone, str) else "".join(self._obj.pose.bones.keys()[bone : bone + 1])
        return prop in OWN_CHANNELS and Target(self._obj, name) in self._targets

    def _is_absorbed(self, path: str) -> bool:
        return path in self._held or self._is_channel(path)

    def _has_more(self, clip: Clip) -> bool:
        return not all(map(self._is_absorbed, clip.paths))

    def _put_in_track(self, transaction: Transaction, use: Use, span: Span, plays_on: bool) -> None:
        """As it played on top, on the scene's own frames."""
        animation, clip = use.holder, use.clip
        track = transaction.new(animation.nla_tracks)
        track.name, track.mute = clip.action.name, not plays_on
        strip = track.strips.new(clip.action.name, 0, clip.action)
        assign(strip, clip.action, clip.slot)
        first, last = extent(clip)
        if animation.action_extrapolation == "HOLD" or not self._file.under_nla(self._obj):
            first, last = min(clip.frame_range[0], span[0]), max(clip.frame_range[1], span[1])
        strip.use_sync_length = False
        for name, value in (("action_frame_end", last), ("action_frame_start", first), ("action_frame_end", last)):
            setattr(strip, name, value)
        strip.frame_start_ui = first
        strip.blend_type, strip.extrapolation = animation.action_blend_type, animation.action_extrapolation
        if animation.action_influence != 1:
            strip.use_animated_influence, strip.influence = True, animation.action_influence
            for key in strip.fcurves.find("influence").keyframe_points:
                key.co_ui.y = animation.action_influence

    def _new_clip(self, transaction: Transaction, top: Clip | None, carried: Clip | None) -> Clip:
        clip = carried.copy(transaction) if carried else Clip.new(transaction, self._obj.name)
        action = clip.action
        stem = (top.action if top and FOLLOWING not in top.action else self._obj).name.removesuffix(FLATTENED)
        action.name, action.use_frame_range = stem + FLATTENED, False
        action.use_fake_user = bool(top and top.action.use_fake_user) or bool(self._sparing.others)
        action.asset_clear()
        action.pop(SPENT, None)
        forget_lineage(action)
        set_owners(action, [self._obj])
        for key in [
            key for key, entry in action.get(RECORDS, {}).items() if Target(self._obj, entry["bone"]) in self._targets
        ]:
            del action[RECORDS][key]
        for fcurve in [fc for path, own in clip.paths.items() if self._is_absorbed(path) for fc in own.values()]:
            clip.container().fcurves.remove(fcurve)
        return Clip(action, clip.slot)

    def _holds(self, paths: Collection[str]) -> Iterator[tuple[str, int, float]]:
        for path in sorted(self._held.intersection(paths)):
            value = self._obj.path_resolve(path)
            values = MODE_KEY_VALUES[MODES[value]] if path.endswith("rotation_mode") else value
            if not isinstance(values, str):
                yield from ((path, index, float(own)) for index, own in enumerate(np.ravel(values)))

    def _switch_off(self, transaction: Transaction) -> None:
        for fcurve in self.drivers:
            transaction.set(fcurve, "mute", True)
        for fcurve in self._aside:
            set_aside(transaction, fcurve)
        for constraint in self.constraints:
            transaction.set(constraint, "enabled", False)
        for bone in self._aligned:
            transaction.set(bone, "inherit_scale", "ALIGNED")
        if self.is_body:
            transaction.set(self._obj.rigid_body, "kinematic", True)
        animation = self._obj.animation_data
        was_solo = [track for track in live_tracks(animation) if track.is_solo]
        for track in was_solo:
            transaction.set(track, "is_solo", False)
        for track in animation.nla_tracks if animation.use_nla else ():
            if track.mute == (track in self.kept_tracks):
                transaction.set(track, "mute", not track.mute)

    def applied(self, transaction: Transaction, span: Span, tracks: Tracks) -> Clip:
        """Gives the new clip, which holds only what the old action had besides the targets' transforms."""
        obj = self._obj
        if not obj.animation_data:
            transaction.on_rollback(obj.animation_data_clear)
            obj.animation_data_create()
        if self._left and self.constraints and not self._sparing.others:
            self._sparing.add(new_following_clip(transaction, obj))
            self._sparing_keys = self._sparing.keys(tracks)
        top = self._top
        more = top if top and top.playing and self._has_more(top.clip) else None
        carried, beneath = (more, None) if is_plain(self._file, obj) else (None, more)
        keep(transaction, self._sparing_keys, tracks)
        switches = {path for path in self._file.played_paths(obj) if path.endswith((*SWITCHES, "rotation_mode"))}
        if self._sparing.spared:
            switches.update((own.path_from_id("mute") for own in self.constraints), [KINEMATIC] * self.is_body)
        self._switch_off(transaction)
        if top and (beneath or FOLLOWING not in top.clip.action):  # which has its track
            self._put_in_track(transaction, top, span, bool(beneath))
        clip = self._new_clip(transaction, top.clip if top else None, carried.clip if carried else None)
        hold(transaction, obj.animation_data, clip)
        for name, value in ON_TOP.items():
            transaction.set(obj.animation_data, name, value)
        absorb(transaction, clip.action, self._absorbed)
        still_playing = [use.clip for use in self._playing if use.track in self.kept_tracks or use is beneath]
        for path, index, value in self._holds(switches.union(*(own.paths for own in still_playing))):
            key_once(transaction, clip, path, index, first_frame(tracks), value)
        self._note(bool(still_playing))
        return clip

    @property
    def replaced(self) -> Clip | None:
        """The clip that the new one stands in for, if it has played one of its own."""
        return self._take if self._take and FOLLOWING not in self._take.action else None

    def join_its_take(self, transaction: Transaction, new: Mapping[Any, Clip], keeps_range: bool) -> None:
        """That of the clip which it replaces, or if it has played none its leaders'. `new` has each object's clip."""
        is_follower, action = all(FOLLOWING in use.clip.action for use in self._playing), new[self._obj].action
        led_by = {leader: new.get(leader, take) for leader, take in self._led_by.items()}
        if take := shared_take(self._file, led_by if is_follower else {self._obj: self.replaced}):
            earlier = (clip.action for clip in self._sparing.spared if is_flattened(clip.action))
            absorb(transaction, action, [own for own in earlier if self._file.take_joined_by(own) == take[0]])
            set_take(action, take[0])
            if is_follower:
                set_leaders(transaction, action, {clip.action for clip in led_by.values() if clip})
            elif self.replaced:
                inherit_tokens(action, self.replaced.action)
            if keeps_range:
                last_as_long(transaction, action, take[1], is_follower and not (self.drivers or self.is_body))

    def _note(self, is_layered: bool) -> None:
        counts = ("constraint", len(self.constraints)), ("driver", len(self.drivers))
        off = [counted(count, noun) for noun, count in counts if count] + ["its simulation"] * self.is_body
        texts = [f"switched off: {', '.join(off)}"] * bool(off)
        texts += ["the drivers of its channels are kept on custom properties"] * bool(self._aside)
        spared = self._sparing.spared
        unflattened = [clip.action for clip in spared if not is_flattened(clip.action)]
        if self._left and unflattened and self.constraints:
            name = min(unflattened, key=lambda action: FOLLOWING not in action).name
            texts += [f'to follow the other actions of "{self._left[0].name}", give it "{name}"']
        elif spared and (self.constraints or self.is_body):
            what = "constraints" if self.constraints else "simulation"
            texts += [f"its other actions have keys that switch the {what} back on"]
        texts += ["what it played before is kept in the NLA, muted"] * bool(self._playing and not is_layered)
        texts += ["the NLA tracks that animate more than was flattened play on beneath the new action"] * is_layered
        aligned = f"Inherit Scale is now Aligned on {counted(len(self._aligned), 'bone')}, which keys alone would shear"
        texts += [aligned] * bool(self._aligned)
        self.notes = [Message(Target(self._obj).place, text) for text in texts]
