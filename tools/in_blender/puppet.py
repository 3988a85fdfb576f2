"""A skinned figure that raises an arm, keyed in Euler angles that make the arm swing wide."""

from typing import Any

import bpy
import numpy as np
from bl_ext.user_default.rotation_lab.addon.blender.comparison.shapes import coloured, skin_bones
from workloads import context, ops

# For each bone: its parent, its head and its tail. The left side is mirrored to the right.
_BONES = {
    "Hips": ("", (0, 0, 0.92), (0, 0, 1.16)),
    "Chest": ("Hips", (0, 0, 1.1), (0, 0, 1.5)),
    "Head": ("Chest", (0, 0, 1.52), (0, 0, 1.8)),
    "Arm.L": ("Chest", (0.17, 0, 1.42), (0.5, 0, 1.42)),
    "Forearm.L": ("Arm.L", (0.5, 0, 1.42), (0.8, 0, 1.42)),
    "Hand.L": ("Forearm.L", (0.8, 0, 1.42), (0.95, 0, 1.42)),
    "Thigh.L": ("", (0.1, 0, 0.96), (0.15, 0, 0.5)),
    "Shin.L": ("Thigh.L", (0.15, 0, 0.5), (0.17, 0, 0.06)),
    "Foot.L": ("Shin.L", (0.17, 0.05, 0.05), (0.2, -0.18, 0.04)),
}
_GIRTHS = {"Hips": 0.62, "Chest": 0.42, "Head": 0.42}
FRAMES = 1, 21, 41
_POSES = {
    "Arm.L": ((-70, -90, 0), (75, 45, -15), (-70, -90, 0)),
    "Forearm.L": ((0, 0, -15), (0, 0, -40), (0, 0, -15)),
    "Arm.R": ((-70, 0, 0), (-45, 0, -20), (-70, 0, 0)),
    "Chest": ((0, 10, 0), (8, -20, 5), (0, 10, 0)),
    "Head": ((0, -10, 0), (-10, 35, 0), (0, -10, 0)),
}


def _add_bones(rig: Any) -> None:
    ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for name, (parent, *ends) in _BONES.items():
        for side, mirror in ((".L", 1), (".R", -1))[: 1 + name.endswith(".L")]:
            bone = bones.new(name.replace(".L", side))
            bone.head, bone.tail = np.multiply(ends, (mirror, 1, 1))
            bone.parent = bones.get(parent.replace(".L", side))
    ops.object.mode_set(mode="OBJECT")


def _add_skin(rig: Any, rings: int = 9, sides: int = 14) -> None:
    """An egg on each bone."""
    along, around = np.meshgrid(np.linspace(0, np.pi, rings), np.arange(sides) * 2 * np.pi / sides, indexing="ij")
    radius = np.sin(along) ** 0.7
    egg = np.stack([radius * np.cos(around), 0.5 - 0.55 * np.cos(along), radius * np.sin(around)], axis=-1)
    grid = np.arange(rings * sides).reshape(rings, sides)
    beside = np.roll(grid, -1, axis=1)
    faces = np.stack([grid[:-1], grid[1:], beside[1:], beside[:-1]], axis=-1).reshape(-1, 4)
    skin: Any = bpy.data.objects.new("Skin", bpy.data.meshes.new("Skin"))
    girths = [_GIRTHS.get(bone.name, 0.3 if bone.length < 0.25 else 0.18) for bone in rig.data.bones]
    skin_bones(skin, rig, np.array([egg.reshape(-1, 3) * (girth, 1, girth) for girth in girths]), faces)
    skin.data.shade_smooth()
    skin.data.materials.append(coloured(bpy.data.materials.new("Skin"), (0.92, 0.92, 0.92)))
    context.scene.collection.objects.link(skin)


def add_puppet() -> Any:
    rig = bpy.data.objects.new("Puppet", bpy.data.armatures.new("Puppet"))
    context.scene.collection.objects.link(rig)
    context.view_layer.objects.active = rig
    rig.select_set(True)
    _add_bones(rig)
    _add_skin(rig)
    for name, poses in _POSES.items():
        bone = context.object.pose.bones[name]
        bone.rotation_mode = "XYZ"
        for frame, degrees in zip(FRAMES, poses, strict=True):
            bone.rotation_euler = np.radians(degrees)
            bone.keyframe_insert("rotation_euler", frame=frame)
    context.scene.frame_end = FRAMES[-1] - 1
    return rig
