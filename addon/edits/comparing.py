"""One comparison in the making: its copies built, shown, played and stored."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..blender.clips import Clip, assign
from ..blender.comparison import store
from ..blender.comparison.marks import keys_mark, setup_mark
from ..blender.comparison.ownership import Owner, release
from ..blender.comparison.playback import Playback, play
from ..blender.comparison.shapes import radius_of
from ..blender.comparison.stands import Stands, spacing_of
from ..blender.comparison.store import ORIGINAL, ORIGINAL_COLOUR, UNMEASURED, Row
from ..blender.comparison.subject import Subject
from ..blender.reading import live_fcurves, read_track
from ..blender.targets import Target
from ..core.arrays import Array, Span
from ..core.diagnosis.faults import travel
from ..core.errors import RotationError
from ..core.report import Message, Report, counted, short_label
from .copies import Copies
from .file import File
from .planning import no_keys_error
from .rewriting import turning_clips

NOT_PLAYING = "this action is not playing, so the original stands still"


def playing_clips(file: File, targets: Sequence[Target]) -> dict[Target, list[Clip]]:
    """Those that turn each target, from the top down."""
    uses = {obj: file.playing(obj)[::-1] for obj in {target.obj for target in targets}}
    return turning_clips(file, targets, {obj: list(dict.fromkeys(use.clip for use in uses[obj])) for obj in uses})


def _clips(file: File, targets: Sequence[Target]) -> tuple[dict[Target, list[Clip]], bool]:
    """The clips that turn each target, and whether they play. If none does, each object's first action serves."""
    playing = playing_clips(file, targets)
    if any(file.is_wanted(clip) for own in playing.values() for clip in own):
        return playing, True
    every = turning_clips(file, targets, {obj: file.chosen_clips(obj, "ALL") for obj in {t.obj for t in targets}})
    if not every:
        raise no_keys_error(targets)
    return turning_clips(file, list(every), {target.obj: own[:1] for target, own in reversed(every.items())}), False


def _key_count(file: File, clips: dict[Target, list[Clip]]) -> int:
    fcurves = (fc for t, own in clips.items() for clip in own for fc in live_fcurves(file, t, clip, t.mode).values())
    return sum(len(fcurve.keyframe_points) for fcurve in fcurves)


def _survey(file: File, clips: dict[Target, list[Clip]]) -> tuple[dict[Target, float], Span]:
    """How much each target turns, and the scene's frames over which their keys play."""
    turns: dict[Target, float] = {}
    ends: list[float] = []
    for target, clip in [(own, clip) for own in clips for clip in clips[own]]:
        if (track := read_track(file, target, clip)) and len(track.frames) > 1:
            turned = np.nan_to_num(travel(track.kind.poses(track.key_values))) + bool(track.moving)
            turns[target] = turns.get(target, 0.0) + turned
            ends += file.clock(target.obj, clip).scene_span(*np.nan_to_num(track.frames[[0, -1]]))
    if not turns:
        raise RotationError(f"{no_keys_error(list(clips))}, on two frames or more")
    return turns, (min(ends), max(ends))


class Comparing:
    """Once made it reads no curve of the original's, which the user may edit while a comparison follows."""

    def __init__(self, file: File, targets: Sequence[Target], view_layer: Any, active: Target | None) -> None:
        self._targets, self._view_layer, self._scene = targets, view_layer, view_layer.id_data
        if not self._scene.is_editable:
            raise RotationError("The scene is linked from another file, and cannot hold copies. Compare in a local one")
        self._stored = self._scene.rotation_lab.comparison
        clips, is_playing = _clips(file, targets)
        (turns, self._span), self.turned = _survey(file, clips), list(clips)
        self.subject = Subject(list(dict.fromkeys(target.obj for target in clips)), view_layer)
        self._watched, self._traced = self.subject.with_needs(), max(turns, key=turns.__getitem__)
        is_chosen = active and (active.bone or turns.get(active) or active == store.source_of(self._stored))
        if active and is_chosen and active.obj in self.subject.objects:
            self._traced = active
        clip = clips.get(self._traced, clips[self.turned[0]])[0]
        self._clock = clip.action.name, file.clock(self._traced.obj, clip).first_pass
        self._alone = {} if is_playing else {target.obj: own[0] for target, own in clips.items()}
        self.notes = [] if is_playing else [Message(clip.place_of(self._traced), NOT_PLAYING)]
        self._marks = keys_mark(self._watched), setup_mark(self._scene, self._watched, self._traced)
        self._rows = [Row(ORIGINAL, "Original", ORIGINAL_COLOUR, _key_count(file, clips))]
        self._copies = [{obj: obj for obj in self.subject.objects}]

    def stride(self, direction: Array) -> Array:
        return direction * spacing_of(self.subject, self.turned, direction)

    def begin(self, owner: Owner, stride: Array, is_reduced: bool) -> None:
        self._rows[0] = replace(self._rows[0], label="Reduced") if is_reduced else self._rows[0]
        self._owner, self._stride, self._stands = owner, stride, Stands(owner, self.subject)

    def copied(self, label: str) -> Copies:
        copies = self.subject.copied(self._owner, short_label(label))
        for obj, clip in self._alone.items():
            animation, own = copies[obj].animation_data_create(), clip.copy(self._owner.transaction)
            own.action.name, animation.use_nla = f"{clip.action.name} ({short_label(label)})", False
            assign(animation, self._owner.claim(own.action), own.slot)
        return Copies(copies)

    def add(self, name: str, label: str, colour: tuple[float, ...], copies: dict[Any, Any]) -> None:
        file = Copies(copies)
        keys = _key_count(file, playing_clips(file, file.targets_for(self.turned)))
        stand = self._stands.add(copies, label, colour, self._stride * len(self._rows))
        self._rows.append(Row(name, label, colour, keys, copies[self._traced.obj], stand))
        self._copies.append(copies)

    def show(self) -> None:
        """In place of the scene's comparison. A row that was hidden, or that a viewport looks through, still is."""
        stored, layer, old = self._stored, self._view_layer, self._stored.collection
        hidden = {entry.name for entry in stored.rows if entry.stand and entry.stand.hide_get(view_layer=layer)}
        cameras = {entry.name: entry.copy for entry in stored.rows if entry.copy and entry.copy.type == "CAMERA"}
        self._scene.collection.children.link(self._stands.collection)
        store.store_rows(stored, self._rows)
        store.store_subject(stored, self._targets, self._watched)
        stored.collection, stored.stride, stored.keys_mark = self._stands.collection, self._stride, UNMEASURED
        for row in self._rows[1:]:
            if row.name in hidden:
                row.stand.hide_set(True, view_layer=layer)
            if row.name in cameras and row.copy.type == "CAMERA":
                cameras[row.name].user_remap(row.copy)
        release(self._scene, old)
        self._owner.take_free_names()

    def play(self) -> Generator[float, None, Playback]:
        return play(self._scene, self._copies, self._traced, self._span)

    def keep(self, played: Playback) -> Report:
        stored, ways = self._stored, counted(len(self._rows) - 1, "way")
        store.store_trace(stored, self._traced, *self._clock, radius_of(self._traced))
        store.store_motion(stored, played.frames, poses=played.poses, tips=played.tips, worst=played.worst)
        store.store_places(stored, played.places, played.centres)
        stored.keys_mark, stored.setup_mark = self._marks
        stored.trouble = stored.trouble_mark = ""
        what = self.turned[0].place if len(self.turned) == 1 else counted(len(self.turned), "target")
        report = Report("compare", f"Compared {ways} of turning {what}", changed=True)
        stored.summary = "\n".join([report.headline, *map(str, self.notes)])
        return replace(report, comparison=store.load(stored)[1], notes=self.notes)
