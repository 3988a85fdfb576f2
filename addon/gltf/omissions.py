"""What an export has to tell of the scene's motion that is not in the file."""

from collections.abc import Container, Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ..blender.dependencies import Dependencies, follows_its_keys
from ..blender.drivers import blocked_drivers, drivers_of
from ..blender.keys import read_keys
from ..blender.probe import Probe
from ..blender.reading import read_track
from ..blender.scenes import shown_frames
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.report import Message, Place
from ..edits.casts import kinds_of
from ..edits.file import File
from .filming import Placing
from .takes import SceneTake, clips_playing, moves_on, shape_keys_of

SKINNED = "a skin follows its joints alone, so its own keys are not in the file. Key its rig"
SCATTERED = "it is scattered over its parent, so its keys are not in the file. Make the instances real"
LEFT_BEHIND = "it does not go along with the object of its rig, as a skin in glTF has to. Parent it to the rig"
VISIBILITY = ("hide_render", "hide_viewport")
SLIP = 1e-4  # per unit of a matrix's largest entry: more than float32 explains


def _moves_itself(file: File, obj: Any) -> bool:
    target = Target(obj)
    tracks = (read_track(file, target, use.clip, kind) for use in file.playing(obj) for kind in kinds_of(target))
    return any(track and track.moving for track in tracks)


def _is_posed(file: File, rig: Any) -> bool:
    is_at_rest = all(np.allclose(bone.matrix_basis, np.eye(4), atol=1e-4) for bone in rig.pose.bones)
    return not is_at_rest and not rig.parent and follows_its_keys(file, rig)


def left_still(file: File, placing: Placing) -> Iterator[Message]:
    """The motion that cannot be played here, or that glTF has no channel for."""
    objects = dict.fromkeys(target.obj for target in placing.every.values())
    blocked = blocked_drivers(Dependencies().objects_behind(objects), map(shape_keys_of, objects))
    yield from (Message(Place(""), text) for text in blocked)
    for target, number in {target: number for number, target in placing.every.items() if not target.bone}.items():
        obj, key = target.obj, shape_keys_of(target.obj)
        if number not in placing.targets and _moves_itself(file, obj):
            yield Message(target.place, SKINNED if "skin" in placing.nodes.entries[number] else SCATTERED)
        if obj.pose and not file.playable_clips(obj) and _is_posed(file, obj):
            yield Message(target.place, "its pose has no keys, so the file has its rest pose. Key the pose")
        if key and not key.use_relative and key.animation_data:
            yield Message(target.place, "its absolute shape keys stand still in the file. Make them relative")


def _changes(file: File, block: Any, only: Container[str] | None = None) -> bool:
    """Whether keys or a driver move any of its properties, or any of these."""

    def counts(fcurve: Any) -> bool:
        return not fcurve.mute and (only is None or fcurve.data_path in only)

    fcurves = (own for use in file.playing(block) for own in use.clip.every_fcurve)
    return any(counts(own) and not read_keys(own).is_still for own in fcurves) or any(map(counts, drivers_of(block)))


def _with_trees(blocks: Sequence[Any]) -> list[Any]:
    """And their node trees, with the groups in those."""
    found = list(blocks)
    for block in found:
        trees = (getattr(holder, "node_tree", None) for holder in getattr(block, "nodes", [block]))
        found += [tree for tree in dict.fromkeys(trees) if tree and tree not in found]
    return found


def without_a_channel(file: File, objects: Sequence[Any]) -> Iterator[Message]:
    """Core glTF animates transforms and shapes alone."""
    for obj in objects:
        materials = [slot.material for slot in obj.material_slots if slot.material]
        noun, blocks = (obj.type.lower(), [obj.data]) if obj.type in ("CAMERA", "LIGHT") else ("material", materials)
        nouns = ["visibility"] * _changes(file, obj, VISIBILITY)
        nouns += [f"{noun} settings"] * any(_changes(file, block) for block in _with_trees(blocks))
        if nouns:
            yield Message(Target(obj).place, f"glTF has no channel for its animated {' and '.join(nouns)}")


def left_behind(until: Transaction, file: File, placing: Placing, take: SceneTake) -> Iterator[Message]:
    """The skins that move against their rig's object while the scene plays a take."""
    exported = {target.obj for target in placing.every.values()}
    skins = (own.obj for number, own in placing.every.items() if "skin" in placing.nodes.entries[number])
    for skin in dict.fromkeys(skins):
        rig = skin.find_armature()
        is_carried = skin.parent == rig and skin.parent_type != "BONE" and follows_its_keys(file, skin)
        if rig not in exported or is_carried or _moves_itself(file, skin):
            continue
        if any(own in take.moved for own in (skin, rig)):
            frames = np.union1d(np.arange(*take.span), take.span)
            world = Probe(until, take.scene, [skin, rig], file.drivers).record(frames).world
            own, rigs = np.nan_to_num(world[:, :2]).swapaxes(0, 1)
            largest = np.abs(np.linalg.det(rigs)).argmax()
            if np.abs(own[largest] @ np.linalg.pinv(rigs[largest]) @ rigs - own).max() > SLIP * np.abs(own).max():
                yield Message(Place(skin.name, action=take.name), LEFT_BEHIND)


def sharing_weights(file: File, takes: Sequence[SceneTake]) -> Iterator[Message]:
    """Where takes that the scene plays together move the shape keys of one mesh."""
    playing = [take for take in takes if take.shaped and clips_playing(file, take)]
    for one, other in combinations(playing, 2):
        for obj in (obj for obj in one.shaped if obj in other.shaped and one.clips.keys().isdisjoint(other.clips)):
            text = (
                f'"{other.name}" sets its weights too, and glTF has one channel for all its shapes. '
                "To play both at once, make them one take"
            )
            yield Message(Place(obj.name, action=one.name), text)


def cut_short(file: File, take: SceneTake) -> list[Message]:
    """An action's length is its keys', as for Blender's exporter."""
    (first, last), shown = take.span, shown_frames(take.scene)
    text = (
        f"a modifier or extrapolation moves it beyond frames {first:g} to {last:g}, where its clip ends. "
        "To export more, give the action a Manual Frame Range"
    )
    is_cut = (shown[0] < first or last < shown[1]) and moves_on(file, take)
    return [Message(Place(take.moved[0].name, action=take.name), text)] if is_cut else []


def out_of_step(file: File, takes: Sequence[SceneTake]) -> Iterator[Message]:
    """Where several objects play in one shot, those whose clips are not on the shot's frames."""
    shot = [(take, obj, clip) for take in takes for obj, clip in clips_playing(file, take).items() if obj in take.moved]
    latest = max((take.start for take, _, _ in shot), default=0)
    for take, obj, clip in shot if len({obj for _, obj, _ in shot}) > 1 else ():
        place = Place(obj.name, action=take.name)
        if file.clock(obj, clip).first_pass != (1, 0):
            yield Message(
                place, "its clip is on the action's frames, not its strip's. To keep it in step, flatten first"
            )
        elif take.start < latest:
            slide = f"its clip slides by {latest - take.start:g} frames against others"
            yield Message(place, f"{slide}. To keep it in step, start them together")
