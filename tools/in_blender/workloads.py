"""Seeded animation for the benchmark, and Blender's own tools for the same jobs."""

import os
from pathlib import Path
from typing import Any

import addon_utils
import bpy
import numpy as np
from bl_ext.user_default.rotation_lab.addon import api
from bl_ext.user_default.rotation_lab.addon.blender import opening
from bl_ext.user_default.rotation_lab.addon.blender.clips import fcurves_of
from bl_ext.user_default.rotation_lab.addon.blender.keys import FLAGS, POINTS
from bl_ext.user_default.rotation_lab.addon.blender.targets import Target, targets_of
from bl_ext.user_default.rotation_lab.addon.blender.transaction import Transaction
from bl_ext.user_default.rotation_lab.addon.blender.writing import new_clip, write_curves
from bl_ext.user_default.rotation_lab.addon.core.curves.curve import BEZIER, LINEAR, plain_curve
from bl_ext.user_default.rotation_lab.addon.edits.file import File

SAMPLES = Path(os.environ["ROTATION_LAB_SAMPLES"])
ARM = ((0, 0, 0), (40, 30, -20), (100, 75, 60), (150, 20, 130), (30, -40, 200))
ops: Any = bpy.ops
context: Any = bpy.context


def _key(target: Any, clip: Any, mode: str, frames: Any, angles: Any, interpolation: int) -> None:
    target.owner.rotation_mode = mode
    values = api.quaternion_from_euler(angles) if mode == "QUATERNION" else angles
    curves = [plain_curve(frames, channel, interpolation) for channel in values.T]
    write_curves(Transaction(), clip, target, target.property_for(target.mode), curves)


def _add(data: Any) -> Any:
    obj = bpy.data.objects.new("Subject", data)
    context.scene.collection.objects.link(obj)
    for other in context.scene.objects:
        other.select_set(other == obj)
    context.view_layer.objects.active = obj
    return obj


def add_five_keys() -> None:
    obj = _add(None)
    _key(Target(obj), new_clip(Transaction(), obj), "QUATERNION", np.arange(1, 50, 12), np.radians(ARM), BEZIER)


def add_rig(bones: int, frames: int, mode: str, step: int, chain: int = 1) -> None:
    """Chains of bones that sway, keyed every `step` frames. A step of one makes a capture, noise included."""
    obj, random = _add(bpy.data.armatures.new("Subject")), np.random.default_rng(bones)
    ops.object.mode_set(mode="EDIT")
    for number in range(bones):
        bone, depth = obj.data.edit_bones.new(f"Bone {number}"), number % chain
        bone.head, bone.tail = (0, 0, depth), (0, 0, depth + 1)
        bone.parent = obj.data.edit_bones[number - 1] if depth else None
    ops.object.mode_set(mode="OBJECT")
    clip, at = new_clip(Transaction(), obj), np.append(np.arange(1, frames, step), frames)
    for bone in obj.pose.bones:
        paces, phases = random.uniform(0.01, 0.12, (2, 3, 3))
        angles = 0.4 * np.sin(at[:, None, None] * paces + 50 * phases).sum(axis=1) + random.normal(
            0, 1e-3, (len(at), 3)
        )
        _key(Target(obj, bone.name), clip, mode, at, angles, LINEAR if step == 1 else BEZIER)


def deselect_keys() -> None:
    for clip in File().all_clips(context.object):
        for fcurve in clip.container().fcurves:
            for flag in FLAGS:
                fcurve.keyframe_points.foreach_set(flag, np.zeros(len(fcurve.keyframe_points), dtype=bool))


def open_for_timing(path: Path) -> None:
    """A file with its animated object selected; a rig in Pose mode, with every bone selected."""
    opening.open_file(path)
    obj = next((obj for obj in context.scene.objects if obj.pose), context.object)
    context.view_layer.objects.active = obj
    obj.select_set(True)
    if obj.pose:
        ops.object.mode_set(mode="POSE")
        ops.pose.reveal()
        ops.pose.select_all(action="SELECT")
    context.view_layer.update()


def group_by_bone() -> None:
    """Rigify's converter passes over curves that are not in their bone's group, as those of old files are not."""
    for clip in File().all_clips(context.object):
        groups = clip.container().groups
        for (bone, _), fcurves in clip.index.items():
            for fcurve in fcurves.values() if bone else ():
                if fcurve.group != (group := groups.get(bone) or groups.new(bone)):
                    fcurve.group = group


def everything() -> tuple[Any, Any]:
    """What a job takes when a script calls it directly."""
    return File(), targets_of([context.object])


def _in_graph_editor(operator: Any, curves: str = "Rotation", **settings: Any) -> None:
    window = context.window_manager.windows[0]
    area = window.screen.areas[-1]
    area.type = "GRAPH_EDITOR"
    filters = area.spaces.active.dopesheet
    filters.filter_text, filters.show_hidden = curves, True
    with context.temp_override(window=window, area=area, region=area.regions[-1]):
        ops.graph.select_all(action="SELECT")
        operator(**settings)


def bake_action() -> None:
    first, last = map(round, context.object.animation_data.action.frame_range)
    kinds = {"POSE" if context.object.pose else "OBJECT"}
    ops.nla.bake(
        frame_start=first, frame_end=last, use_current_action=True, bake_types=kinds, channel_types={"ROTATION"}
    )


def decimate(curves: str = "") -> None:
    _in_graph_editor(ops.graph.decimate, curves, mode="ERROR", remove_error_margin=0.004)


def euler_filter() -> None:
    _in_graph_editor(ops.graph.euler_filter)


def read_and_write_keys() -> None:
    for fcurve in fcurves_of(context.object.animation_data.action):
        points = np.empty(2 * len(fcurve.keyframe_points), dtype=np.float32)
        for name in POINTS:
            fcurve.keyframe_points.foreach_get(name, points)
            fcurve.keyframe_points.foreach_set(name, points)


def butterworth(cutoff: float = 6.0) -> None:
    _in_graph_editor(ops.graph.butterworth_smooth, cutoff_frequency=cutoff)


def bake_then_decimate() -> None:
    """Less work than converting takes, since the mode does not even change."""
    bake_action()
    decimate("Rotation")


def rigify_convert(mode: str) -> None:
    ops.pose.convert_rotation(target_rotation_mode=mode, affected_bones="ALL", affected_actions="ALL")


def add_rigify_character() -> Any:
    """Rigify's human, generated, in Pose mode. Gives the rig."""
    addon_utils.enable("rigify", default_set=True)
    ops.object.armature_human_metarig_add()
    metarig = context.object
    ops.pose.rigify_generate()
    bpy.data.objects.remove(metarig)
    ops.object.mode_set(mode="POSE")
    return context.object


def key_controls(rig: Any, frames: int) -> None:
    """A Bézier pose on the location and rotation of every control, each eighth frame."""
    clip, at, random = new_clip(Transaction(), rig), np.arange(1, frames + 8, 8), np.random.default_rng(frames)
    for bone in [bone for bone in rig.pose.bones if bone.custom_shape and bone.rotation_mode != "AXIS_ANGLE"]:
        target, sway = Target(rig, bone.name), random.normal(0, 0.25, (2, len(at), 3))
        _key(target, clip, bone.rotation_mode, at, sway[0], BEZIER)
        places = [plain_curve(at, channel / 50, BEZIER) for channel in sway[1].T]
        write_curves(Transaction(), clip, target, "location", places)


def add_body(rig: Any, rings: int = 12, sides: int = 12) -> None:
    """A tube round each deforming bone, weighted to it: 23,000 vertices for Rigify's human."""
    bones = [bone for bone in rig.data.bones if bone.use_deform]
    along, around = np.meshgrid(np.linspace(0, 1, rings), np.arange(sides) * 2 * np.pi / sides, indexing="ij")
    tube = np.stack([np.cos(around) / 6, along, np.sin(around) / 6], axis=-1).reshape(-1, 3)
    points = [api.transform_points(tube * bone.length, np.array(bone.matrix_local)) for bone in bones]
    grid = np.arange(len(bones) * len(tube)).reshape(len(bones), rings, sides)
    beside = np.roll(grid, -1, axis=2)
    faces = np.stack([grid[:, :-1], grid[:, 1:], beside[:, 1:], beside[:, :-1]], axis=-1).reshape(-1, 4)
    body: Any = bpy.data.objects.new("Body", bpy.data.meshes.new("Body"))
    body.data.from_pydata(np.concatenate(points).tolist(), [], faces.tolist())
    for bone, vertices in zip(bones, grid, strict=True):
        body.vertex_groups.new(name=bone.name).add(vertices.ravel().tolist(), 1, "REPLACE")
    body.modifiers.new("Armature", "ARMATURE").object = rig
    context.scene.collection.objects.link(body)


def add_rigify_shot(frames: int) -> Any:
    """A walk of IK feet and hands, a torso and a head, posed each eighth frame, under a Combine layer of sway."""
    rig, random = add_rigify_character(), np.random.default_rng(frames)
    context.scene.frame_end, animation = frames, rig.animation_data_create()
    walk = {"torso": 0.03, "chest": 0, "hips": 0, "head": 0} | {
        f"{limb}_ik.{side}": 0.04 for limb in ("foot", "hand") for side in "LR"
    }
    rests = {"torso": (0, 0, -0.15), "hand_ik.L": (-0.2, -0.15, 0), "hand_ik.R": (0.2, -0.15, 0)}
    for controls, step, angle in ((walk, 8, 0.15), ({"chest": 0, "head": 0, "hand_ik.R": 0.01}, 20, 0.08)):
        if animation.action:
            animation.nla_tracks.new().strips.new("Walk", 1, animation.action)
            animation.action, animation.action_blend_type, rests = None, "COMBINE", {}
        clip, at = new_clip(Transaction(), rig), np.append(np.arange(1, frames - 3, step), frames)
        for name, reach in controls.items():
            target, sway = Target(rig, name), random.normal(0, 1, (2, len(at), 3))
            _key(target, clip, target.mode.name, at, angle * sway[0], BEZIER)
            places = (rests.get(name, 0) + reach * sway[1]).T
            write_curves(Transaction(), clip, target, "location", [plain_curve(at, own, BEZIER) for own in places])
    return rig


def bake_visual() -> None:
    """Bake Action as people use it to get rid of constraints."""
    ops.nla.bake(
        frame_start=context.scene.frame_start,
        frame_end=context.scene.frame_end,
        visual_keying=True,
        clear_constraints=True,
        only_selected=False,
        bake_types={"POSE" if context.object.pose else "OBJECT"},
        channel_types={"LOCATION", "ROTATION", "SCALE"},
    )
