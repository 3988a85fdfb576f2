"""The scene without its animation, as Blender's exporter writes it."""

import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..blender import files
from ..blender.keys import read_keys
from ..blender.scenes import go_to, shown_frames
from ..blender.skeletons import is_skin
from ..blender.targets import Target
from ..blender.transaction import Scratch, Transaction
from ..blender.unkeyed import keep_unkeyed
from ..core.rotation.affine import FLAT
from ..edits.file import File
from ..options import ExportOptions
from .document import Document, read_document
from .filming import Placing
from .hooks import noting_targets
from .nodes import Nodes

FRAMES_TRIED = 32


def _at_full_size(until: Transaction, lasting: Transaction, file: File) -> None:
    """The place of what a node holds cannot be worked out while keys scale it to nothing."""
    for obj in (own for own in file.objects if np.abs(own.scale).min() <= FLAT):
        fcurves = [own for use in file.playing(obj) for own in use.clip.fcurves(Target(obj), "scale").values()]
        if not all(read_keys(own).is_still for own in fcurves) and (obj.children or obj.pose or obj.is_instancer):
            keep_unkeyed(lasting, [obj])
            for fcurve in fcurves:
                until.set(fcurve, "mute", True)
            until.set(obj, "scale", (1.0, 1.0, 1.0))


def _show_the_rigs(until: Transaction, lasting: Transaction, file: File, scene: Any) -> None:
    """Skins are bound as they stand, which cannot be undone for a rig that is scaled to nothing on this frame.

    Where a constraint or a driver does that, `_at_full_size` has no keys to mute.
    """
    rigs = [obj for obj in scene.objects if obj.pose]

    def flat_count() -> int:
        return sum(np.abs(rig.matrix_world.to_scale()).min() <= FLAT for rig in rigs)

    def flat_count_on(frame: float) -> int:
        go_to(scene, frame)
        return flat_count()

    if flat_count():
        keep_unkeyed(lasting, file.drivers.animated)
        now = scene.frame_current, scene.frame_subframe
        until.on_rollback(lambda: scene.frame_set(now[0], subframe=now[1]))
        go_to(scene, min(np.linspace(*shown_frames(scene), FRAMES_TRIED)[::-1].round().tolist(), key=flat_count_on))


def _spell_out(until: Transaction, options: ExportOptions) -> None:
    """What the exporter would drop or fail on, in a form that it takes."""
    data: Any = bpy.data
    for camera in (own for own in data.cameras if own.type == "PANO"):
        until.set(camera, "type", "PERSP")
    for obj in (own for own in data.objects if own.parent and own.parent.pose):
        if obj.parent_type == "ARMATURE" and obj.type == "MESH" and not is_skin(obj):
            until.new(obj.modifiers, "Armature", "ARMATURE").object = obj.parent
        bone = obj.parent.data.bones.get(obj.parent_bone) if obj.parent_type == "BONE" else None
        if bone and options.deform_bones and not bone.use_deform:
            until.set(bone, "use_deform", True)


def _drop_scenes(asset: Document, scenes: Collection[Any]) -> None:
    """The exporter writes every scene, in order."""
    kept = [number for number, scene in enumerate(bpy.data.scenes) if scene not in scenes]
    asset.json["scene"] = kept.index(asset.json["scene"])
    asset.json["scenes"] = [asset.json["scenes"][number] for number in kept]


def asset_of(file: File, path: Path, options: ExportOptions, scene: Any) -> tuple[Document, Placing]:
    scenes: Any = bpy.data.scenes
    lessons = {own for own in scenes if own.rotation_lab.lesson and own != scene}
    examples = {obj for own in lessons for obj in own.objects if lessons.issuperset(obj.users_scene)}
    with (
        files.writing(path),
        tempfile.TemporaryDirectory() as folder,
        noting_targets(examples) as targets,
        Transaction() as lasting,
    ):
        with Scratch() as until:
            _show_the_rigs(until, lasting, file, scene)
            _at_full_size(until, lasting, file)
            _spell_out(until, options)
            files.export_asset(Path(folder, "asset.glb"), options)
        asset = read_document(Path(folder, "asset.glb"))
    _drop_scenes(asset, lessons)
    # Blender 4.3 loses the parent of a bone that it unparents after leaving others out.
    parents, rigs = Nodes(asset).parents, {target: number for number, target in targets.items()}
    for number, target in (own for own in targets.items() if own[1].bone and own[0] not in parents):
        asset.json["nodes"][rigs[Target(target.obj)]].setdefault("children", []).append(number)
    return asset, Placing(Nodes(asset), targets)
