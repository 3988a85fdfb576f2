"""A file's *takes*: the actions that become one glTF animation, and how to have the scene play them alone."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..blender.clips import Clip
from ..blender.comparison.subject import Subject
from ..blender.dependencies import Dependencies, follows_its_keys, moves_with_time, reads_the_time
from ..blender.drivers import drivers_of, sources_in
from ..blender.lineage import FOLLOWING, take_of
from ..blender.modifiers import goes_on
from ..blender.reading import live_fcurves, read_track
from ..blender.scenes import rate_of, shown_frames
from ..blender.targets import Target, targets_of
from ..blender.transaction import Transaction
from ..blender.writing import hold, write_curves
from ..core.arrays import Span
from ..core.curves.soundness import check_sound
from ..core.errors import RotationError
from ..core.planning.short_way import reference_for
from ..core.report import Message
from ..edits.casts import kinds_of
from ..edits.file import File
from ..edits.showings import scene_of


@dataclass(eq=False)
class SceneTake:
    name: str
    clips: dict[Any, Clip] = field(default_factory=dict)  # by object, or by set of shape keys
    moved: list[Any] = field(default_factory=list)  # the objects whose nodes it animates
    shaped: list[Any] = field(default_factory=list)  # and those whose shape keys it does
    span: Span = (0, 0)
    rate: float = 0.0
    origin: float = 0.0  # the frame at time zero, unless it starts earlier

    @property
    def start(self) -> float:
        """glTF has no time before zero, so a take that starts there slides forward."""
        return min(self.span[0], self.origin)

    @property
    def scene(self) -> Any:
        return scene_of((self.moved or self.shaped)[0])


def shape_keys_of(obj: Any) -> Any:
    return getattr(obj.data, "shape_keys", None)


def _held(file: File, objects: Sequence[Any]) -> Iterator[tuple[Any, Clip]]:
    """Of an object's clips of one take, the first has the take's name."""
    for obj in objects:
        clips = [clip for clip in file.without_absorbed.playable_clips(obj) if clip.paths]
        clips.sort(key=lambda clip: take_of(clip.action) != clip.action.name)
        yield from ((obj, clip) for clip in clips)
    for key in dict.fromkeys(filter(None, map(shape_keys_of, objects))):
        yield from ((key, clip) for clip in dict.fromkeys(use.clip for use in file.animation_uses(key)))


def _carriers_of(objects: Iterable[Any], exported: Collection[Any]) -> set[Target]:
    """All that moves these objects through a parent that is not exported."""
    return Dependencies().feeding(Target(obj.parent) for obj in objects if obj.parent and obj.parent not in exported)


def clips_playing(file: File, take: SceneTake) -> dict[Any, Clip]:
    """Those of its clips that the scene plays."""
    return {obj: clip for obj, clip in take.clips.items() if any(use.clip is clip for use in file.playing(obj))}


def _steered_frames(file: File, take: SceneTake, exported: Collection[Any], scene: Any) -> Iterator[float]:
    """The ends of the motion that comes into a take that plays from anything but its own actions."""
    silent = take.clips.keys() - clips_playing(file, take)
    moved = [obj for obj in take.moved if obj not in silent] if len(silent) < len(take.clips) else []
    steering = Dependencies().steering(obj for obj in moved if not follows_its_keys(file, obj))
    outside = {target.obj for target in steering | _carriers_of(moved, exported)} - set(take.clips)
    for obj in outside:
        yield from file.strip_ends(obj)
    keys = map(shape_keys_of, take.shaped if len(silent) < len(take.clips) else ())
    is_timed = any(map(moves_with_time, {*outside, *moved})) or any(
        reads_the_time(d) for k in keys for d in drivers_of(k)
    )
    if is_timed or any(map(drivers_of, outside - set(moved))):
        yield from shown_frames(scene)


def moves_on(file: File, take: SceneTake) -> bool:
    """Whether the scene plays a modifier or extrapolation of its curves that does more than repeat them."""
    clips = (clip for obj, clip in clips_playing(file, take).items() if obj in take.moved)
    fcurves = (fc for c in clips if not c.action.use_frame_range for fc in c.every_fcurve)
    return any(goes_on(fcurve) for fcurve in fcurves if not fcurve.mute)


def _moves_unkeyed(file: File, obj: Any, exported: Collection[Any]) -> bool:
    carriers = {target.obj for target in _carriers_of([obj], exported)}
    return any(map(file.playing, carriers)) or not all(follows_its_keys(file, own) for own in (obj, *carriers))


def _is_behind(other: Any, scene: Any) -> bool:
    """A background set plays on the frames of the scene in front of it."""
    return bool((behind := scene.background_set) and (behind == other or _is_behind(other, behind)))


def takes_of(file: File, objects: Sequence[Any], scene: Any, origin: float) -> list[SceneTake]:
    """What has no action of its own goes with each take that moves it. Whatever is left makes a take of the scene."""
    takes, held = dict[str, SceneTake](), list(_held(file, objects))
    following = {holder: clip for holder, clip in held if FOLLOWING in clip.action}
    for holder, clip in (own for own in held if FOLLOWING not in own[1].action):
        name = file.take_name(holder, clip)
        name = clip.action.name if name in takes and holder in takes[name].clips else name
        while holder in takes.setdefault(name, SceneTake(name)).clips:
            name += f" {clip.slot_name or clip.action.name}"
        takes[name].clips[holder] = clip
    holders, exported = {holder for take in takes.values() for holder in take.clips} - set(following), set(objects)
    sources = {obj: {own.id for own in sources_in(drivers_of(key))} for obj in objects if (key := shape_keys_of(obj))}
    for take in takes.values():
        if own := [holder for holder in take.clips if holder in exported]:
            others = Subject(own, scene_of(own[0]).view_layers[0], with_dependents=True).objects
            take.moved = [obj for obj in others if obj in own or (obj in exported and obj not in holders)]
        movers = {*take.clips, *take.moved, *(obj.data for obj in take.moved if obj.data)}
        take.shaped = [obj for obj, read in sources.items() if shape_keys_of(obj) in take.clips or read & movers]
        ends = [float(end) for clip in take.clips.values() for end in clip.action.frame_range]
        ends += _steered_frames(file, take, exported, scene)
        is_an_instant = min(ends) == max(ends) and moves_on(file, take)
        take.span = shown_frames(take.scene) if is_an_instant else (min(ends), max(ends))
        take.clips = {obj: following[obj] for obj in take.moved if obj in following} | take.clips
    moved, shaped = ({obj for take in takes.values() for obj in getattr(take, name)} for name in ("moved", "shaped"))
    rest = SceneTake(scene.name, span=shown_frames(scene))
    rest.moved = [obj for obj in objects if obj not in moved and _moves_unkeyed(file, obj, exported)]
    rest.shaped = [obj for obj in sources if obj not in shaped and drivers_of(shape_keys_of(obj))]
    every = [*sorted(takes.values(), key=lambda take: take.name.lower()), *[rest] * bool(rest.moved or rest.shaped)]
    for take in every:
        take.rate, take.origin = rate_of(scene if _is_behind(take.scene, scene) else take.scene), origin
    return every


def _at_rest(until: Transaction, file: File, obj: Any) -> None:
    """A bone's keyed channels hold what was last played, which is no part of another take. An object's just stay."""
    clips = file.all_clips(obj)
    for target in targets_of([obj]):
        for kind in kinds_of(target):
            if keyed := sorted({i for clip in clips for i in live_fcurves(file, target, clip, kind)}):
                values = target.values(kind)
                values[keyed] = (kind.rest if target.bone else values)[keyed]
                until.set(target.owner, kind.prop, tuple(values))


def _shapes_at_rest(until: Transaction, file: File, key: Any) -> None:
    keyed = {path for use in file.animation_uses(key) for path in use.clip.paths}
    for shape in key.key_blocks:
        if shape.path_from_id("value") in keyed:
            until.set(shape, "value", 0.0)


def _the_short_way(until: Transaction, file: File, obj: Any, clip: Clip, notes: list[Message]) -> Clip:
    """The clip, or a copy without the flips between its samples."""
    played = clip
    for target in targets_of([obj]):
        if not (track := read_track(file, target, clip)):
            continue
        try:
            check_sound(track.unmodified())
        except RotationError as error:
            raise RotationError(f"on {Target(obj, target.bone).place}, {error}") from error
        reference = reference_for(track, file.seen(obj, clip), file.drivers.use_values(target))
        if reference.track is not track:
            played = clip.copy(until) if played is clip else played
            curves = [curve and curve.verbatim() for curve in reference.track.curves]
            write_curves(until, played, target, track.kind.prop, curves, playing=track.curves)
            notes += [Message(clip.place_of(target), note) for note in reference.notes]
    return played


def play_alone(until: Transaction, file: File, take: SceneTake) -> list[Message]:
    """All that is not in the take goes on as the scene has it."""
    notes: list[Message] = []
    for holder, clip in take.clips.items():
        if not holder.animation_data:
            until.on_rollback(holder.animation_data_clear)
        animation = holder.animation_data_create()
        if holder in take.moved:
            clip = _the_short_way(until, file, holder, clip, notes)
            _at_rest(until, file, holder)
        elif isinstance(holder, bpy.types.Key):
            _shapes_at_rest(until, file, holder)
        for name in ("use_tweak_mode", "use_nla"):
            until.set(animation, name, False)
        hold(until, animation, clip)
    return notes
