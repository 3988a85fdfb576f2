"""Write a .glb, and measure it by importing it again. This uses up the open file."""

import math
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..blender import files
from ..blender.clips import Clip, assign, slot_of
from ..core.arrays import Array
from ..core.report import Place
from ..core.rotation.quaternion import angle_between, quaternion_from_matrix, turn_between
from ..core.rotation.vector import unit
from ..edits.file import File

SAMPLE_RATES = (1, 4)  # per frame: glTF has no Bézier handles like Blender's, so the exporter samples


@dataclass(frozen=True)
class Export:
    """How closely a .glb plays what Blender did."""

    worst_error: float  # degrees
    worst_frame: float
    place: Place
    samples_per_frame: int
    missing: list[Place]  # animations that the exporter left out


def _playback(obj: Any, clip: Clip, frames: Array) -> dict[str, Array]:
    """The object's and each bone's rotation against its parent, constraints included, as only this clip plays."""
    scene: Any = bpy.context.scene
    animation, bones = obj.animation_data_create(), obj.pose.bones if obj.pose else ()
    animation.use_tweak_mode = animation.use_nla = False
    assign(animation, clip.action, clip.slot)
    for bone in bones:
        bone.matrix_basis = np.eye(4).tolist()
    matrices = np.empty((len(frames), len(bones) + 1, 4, 4), dtype=np.float32)
    for row, frame in zip(matrices, frames.tolist(), strict=True):
        scene.frame_set(math.floor(frame), subframe=frame % 1)
        row[-1] = np.transpose(obj.matrix_local)
        if bones:
            obj.pose.bones.foreach_get("matrix", row[:-1].ravel())
    # Rows are the axes here, as Blender stores matrices by column.
    axes = matrices[..., :3, :3].astype(float)
    own = {"": axes[:, -1]}
    for i, bone in enumerate(bones):
        own[bone.name] = (
            axes[:, i] @ np.linalg.pinv(axes[:, obj.pose.bones.find(bone.parent.name)]) if bone.parent else axes[:, i]
        )
    poses = {
        name: quaternion_from_matrix((unit(m) * np.sign(np.linalg.det(m))[:, None, None]).swapaxes(1, 2))
        for name, m in own.items()
    }
    # The importer folds a parent's inverse into its child, so an object is judged by its change of pose.
    return poses | {"": turn_between(poses[""][0], poses[""])}


@dataclass(frozen=True, eq=False)
class Recording:
    place: Place
    names: set[str]  # the exporter names an animation after its action or its NLA track
    frames: Array
    poses: dict[str, Array]


def _recordings() -> list[Recording]:
    file, recordings = File(), []
    scene: Any = bpy.context.scene
    pairs = [(member, clip) for member in scene.objects for clip in file.all_clips(member)]
    for obj, clip in pairs:
        if any("rotation" in prop for _, prop in clip.index):
            first, last = clip.action.frame_range
            frames = np.arange(math.ceil(first), max(math.floor(last), math.ceil(first)) + 0.125, 0.25)
            names = {clip.action.name, *(use.track.name for use in file.uses(obj) if use.clip is clip and use.track)}
            recordings.append(
                Recording(Place(obj.name, action=clip.action.name), names, frames, _playback(obj, clip, frames))
            )
    return recordings


def _set_gltf_rate(fps: float) -> Any:
    """The glTF add-on takes the frame rate to be fps × fps_base, where Blender divides."""
    scene: Any = bpy.context.scene
    scene.render.fps = max(round(fps), 1)
    scene.render.fps_base = fps / scene.render.fps
    return scene


def _export(path: Path, fps: float, rate: int) -> None:
    """Stretching time, and raising the frame rate to match, makes the exporter sample between frames."""
    scene = _set_gltf_rate(fps * rate)
    scene.render.frame_map_old, scene.render.frame_map_new = 100, 100 * rate
    file = File()
    for clip in {clip for obj in scene.objects for clip in file.all_clips(obj)}:
        clip.declare_for_objects()
    actions: Any = bpy.data.actions
    for action in actions:
        first, last = action.frame_range
        action.use_frame_range = True
        action.frame_range = math.floor(first * rate + 1e-3), math.ceil(last * rate - 1e-3)
    files.export_glb(path)


def _measured(path: Path, recordings: list[Recording], fps: float, rate: int) -> Export:
    with files.quietly("cannot be read back"):
        files.empty_file()
        _set_gltf_rate(fps)
        files.import_gltf(path)
    worst, missing = (0.0, 0.0, Place("")), []
    for recording in recordings:
        place, poses, obj = recording.place, recording.poses, bpy.data.objects.get(recording.place.object)
        tracks: Any = obj.animation_data.nla_tracks if obj and obj.animation_data else ()
        strip = next((track.strips[0] for track in tracks if track.name in recording.names), None)
        if not strip:
            missing += [place] * any(angle_between(pose, pose[0]).max() > 1e-4 for pose in poses.values())
            continue
        for bone, played in _playback(obj, Clip(strip.action, slot_of(strip)), recording.frames).items():
            if bone in poses and (errors := np.degrees(angle_between(played, poses[bone]))).max() >= worst[0]:
                worst = (
                    float(errors.max()),
                    float(recording.frames[errors.argmax()]),
                    Place(place.object, bone, place.action),
                )
    return Export(*worst, rate, missing)


def export_checked(path: Path, tolerance: float) -> Export:
    """Export with as few samples as hold the tolerance at every quarter frame."""
    scene: Any = bpy.context.scene
    fps = scene.render.fps / scene.render.fps_base
    with files.writing(path), tempfile.TemporaryDirectory() as folder:
        result, trial = Path(folder, "result.blend"), Path(folder, "trial.glb")
        files.save_blend(result)
        scene.render.frame_map_old = scene.render.frame_map_new = 100
        recordings = _recordings()
        for rate in SAMPLE_RATES:
            files.open_file(result)
            _export(trial, fps, rate)
            export = _measured(trial, recordings, fps, rate)
            if export.worst_error <= math.degrees(tolerance):
                break
        with files.replacing(path) as scratch:
            shutil.copyfile(trial, scratch)
    return export
