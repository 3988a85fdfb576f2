"""Building animation with Blender's own API, and opening the sample files."""

import os
from pathlib import Path

import bpy
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")
MODES = ("QUATERNION", *ORDERS, "AXIS_ANGLE")
SLOTTED = bpy.app.version >= (4, 4)
SAMPLES = Path(os.environ.get("ROTATION_LAB_SAMPLES", "samples"))
CAPTURES = ("cartwheel.bvh", "dab.bvh", "ballet.bvh", "indian_dance.bvh")
CHARACTERS = ("robot.blend", "knight.blend", "dog.blend")
EVERY_SAMPLE = (
    *CAPTURES, *CHARACTERS, "cylinder.blend", "nla_tracks.blend", "parent_inverse.blend",
    "fox.glb", "interpolation.glb", "mannequin.glb", "rigged_figure.glb", "wasp.fbx",
)  # fmt: skip
MILD = ((0, 0, 0), (30, 20, -15), (-20, 40, 35), (45, -10, 20), (0, 0, 0))
ARM = ((0, 0, 0), (40, 30, -20), (100, 75, 60), (150, 20, 130), (30, -40, 200))
CLIP_FRAMES = (1, 13, 25, 37, 49)


def property_of(mode):
    return {"QUATERNION": "rotation_quaternion", "AXIS_ANGLE": "rotation_axis_angle"}.get(mode, "rotation_euler")


def euler(degrees, order="XYZ"):
    return Rotation.from_euler(
        order.lower(), np.asarray(degrees, float)[..., ["XYZ".index(axis) for axis in order]], degrees=True
    )


def values_of(rotations, mode):
    if mode == "QUATERNION":
        quaternions = rotations.as_quat(scalar_first=True)
        signs = np.cumprod(np.where((quaternions[1:] * quaternions[:-1]).sum(axis=1) < 0, -1, 1))
        return quaternions * np.append(1, signs)[:, None]
    if mode == "AXIS_ANGLE":
        angles = rotations.magnitude()[:, None]
        return np.hstack([angles, np.where(angles > 0, rotations.as_rotvec() / np.maximum(angles, 1e-30), [0, 1, 0])])
    return rotations.as_euler(mode.lower())[:, [mode.index(axis) for axis in "XYZ"]]


def select(*objects):
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj in objects)
    bpy.context.view_layer.objects.active = objects[0] if objects else None


def new_object(mode="XYZ", name="Thing", data=None):
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    obj.rotation_mode = mode
    obj.select_set(True)
    bpy.context.view_layer.objects.active = obj
    return obj


def new_rig(bones=("Bone",), mode="QUATERNION", name="Rig", chained=False):
    rig = new_object("XYZ", name, bpy.data.armatures.new(name))
    others = [obj for obj in bpy.context.selected_objects if obj != rig]
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for number, bone_name in enumerate(bones):
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail, bone.roll = (number, 0, 0), (number + 0.3, 0.2, 1), 0.4
        bone.parent = rig.data.edit_bones[number - 1] if chained and number else None
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in rig.pose.bones:
        bone.rotation_mode = mode
    select(rig, *others)
    return rig


def new_limb(points, mode="QUATERNION", name="Rig", connected=True):
    """A chain of bones "0", "1", … through these points."""
    rig = new_rig([str(number) for number in range(len(points) - 1)], mode, name, chained=True)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone, head, tail in zip(rig.data.edit_bones, points, points[1:], strict=False):
        bone.head, bone.tail, bone.roll = head, tail, 0
        bone.use_connect = connected and bool(bone.parent)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def sway(frames, seed, size=1.0):
    """Three smooth channels."""
    paces, phases = np.random.default_rng(seed).uniform(0.02, 0.1, (2, 2, 3))
    return size * np.sin(np.asarray(frames)[:, None, None] * paces + 40 * phases).mean(axis=1)


def captured(owner, frames, seed, degrees=35, move=0.0, grow=0.0):
    """A linear key on each frame, on the rotation and on whatever else is given a size."""
    frames = list(frames)
    key(owner, frames, values_of(euler(sway(frames, seed, degrees)), owner.rotation_mode), "LINEAR")
    for prop, size, rest in (("location", move, 0), ("scale", grow, 1)):
        if size:
            key(owner, frames, rest + sway(frames, seed + 100 + rest, size), "LINEAR", prop)
    return owner


def select_bones(rig, *names):
    select(rig)
    bpy.ops.object.mode_set(mode="POSE")
    for bone in rig.pose.bones:
        (bone if hasattr(bone, "select") else bone.bone).select = bone.name in names
    rig.data.bones.active = rig.data.bones[names[0]]


def containers(action):
    return [bag for layer in action.layers for bag in layer.strips[0].channelbags] if SLOTTED else [action]


def container(obj):
    animation = obj.animation_data
    return animation.action.layers[0].strips[0].channelbag(animation.action_slot) if SLOTTED else animation.action


def curves_of(owner, prop=None):
    path = owner.path_from_id(prop or property_of(owner.rotation_mode))
    return sorted(
        (fc for fc in container(owner.id_data).fcurves if fc.data_path == path), key=lambda fc: fc.array_index
    )


def keys_of(owner):
    return [key for fcurve in curves_of(owner) for key in fcurve.keyframe_points]


def frames_of(owner, *types):
    return sorted({key.co[0] for key in keys_of(owner) if not types or key.type in types})


def key(owner, frames, values, interpolation="BEZIER", prop=None, index=-1):
    prop = prop or property_of(owner.rotation_mode)
    group = owner.name if isinstance(owner, bpy.types.PoseBone) else "Object Transforms"  # Blender 4.2 makes none
    for frame, value in zip(frames, values, strict=True):
        if index < 0:
            setattr(owner, prop, tuple(value))
        else:
            getattr(owner, prop)[index] = value
        owner.keyframe_insert(prop, frame=frame, index=index, group=group)
    for fcurve in curves_of(owner, prop):
        for point in fcurve.keyframe_points if index in (-1, fcurve.array_index) else ():
            point.interpolation = interpolation
        fcurve.update()
    return owner


def keyed(mode, frames, degrees, interpolation="BEZIER", name="Thing"):
    """An object with these angles: as they stand in an Euler mode, else as XYZ poses."""
    values = np.radians(degrees) if mode in ORDERS else values_of(euler(degrees), mode)
    return key(new_object(mode, name), frames, values, interpolation)


def about_z(*degrees):
    return [(0, 0, angle) for angle in degrees]


def assign(obj, action, slot=None):
    animation = obj.animation_data_create()
    animation.action = action
    if SLOTTED and action:
        animation.action_slot = slot or action.slots[0]


def set_aside(obj):
    action = obj.animation_data.action
    action.use_fake_user, obj.animation_data.action = True, None
    return action


def cycle(owner, repeat="REPEAT"):
    for fcurve in curves_of(owner):
        modifier = fcurve.modifiers.new("CYCLES")
        modifier.mode_before = modifier.mode_after = repeat
    return owner


def push_down(obj, start=1, track=None, **settings):
    animation = obj.animation_data
    strip = (track or animation.nla_tracks.new()).strips.new(animation.action.name, start, animation.action)
    for name, value in settings.items():
        setattr(strip, name, value)
    animation.action = None
    return strip


def in_nla_editor(operator, *strips):
    """Run an operator of the NLA editor on these strips alone."""
    window = bpy.context.window_manager.windows[0]
    area = window.screen.areas[-1]
    area.type = "NLA_EDITOR"
    area.spaces.active.dopesheet.show_only_selected = False
    for obj in bpy.data.objects:
        for track in obj.animation_data.nla_tracks if obj.animation_data else ():
            for strip in track.strips:
                strip.select = strip in strips
    with bpy.context.temp_override(window=window, area=area, region=area.regions[-1]):
        assert operator() == {"FINISHED"}


def add_driver(owner, prop, index, source, **target):
    driver = owner.driver_add(prop, index).driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type = "SINGLE_PROP" if "data_path" in target else "TRANSFORMS"
    if variable.type == "SINGLE_PROP":
        variable.targets[0].id_type = source.id_type
    for name, value in {"id": source, **target}.items():
        setattr(variable.targets[0], name, value)


def held_prop():
    """A rig that plays Run and has Walk, and an object that is off the origin, and the Child Of its last bone."""
    rig = new_limb([(0, 0, 0), (0, 0, 1), (0, 0.3, 2)])
    for name, frames, angles in (("Walk", (1, 20, 40), MILD[1:4]), ("Run", (1, 13, 25), ARM[:3])):
        rig.animation_data_create().action = None
        for bone in rig.pose.bones:
            key(bone, frames, values_of(euler(angles), "QUATERNION"))
        rig.animation_data.action.name, rig.animation_data.action.use_fake_user = name, True
    prop = new_object(name="Prop")
    prop.location, constraint = (0.2, 0.3, 2), prop.constraints.new("CHILD_OF")
    constraint.target, constraint.subtarget = rig, "1"
    bpy.context.scene.frame_set(1)
    return rig, prop


def blender_program():
    if not bpy.app.binary_path:
        pytest.skip("this Blender is a Python module, and cannot be started as a program")
    return bpy.app.binary_path


def sample(name):
    if not (SAMPLES / name).exists():
        pytest.skip(f"a sample file is not in {SAMPLES}; set ROTATION_LAB_SAMPLES")
    return SAMPLES / name


def open_sample(name):
    """The file with everything selected, and without the skinning that slows playback."""
    path = str(sample(name))
    if name.endswith(".blend"):
        bpy.ops.wm.open_mainfile(filepath=path, load_ui=False)
    else:
        {"bvh": bpy.ops.import_anim.bvh, "glb": bpy.ops.import_scene.gltf, "fbx": bpy.ops.import_scene.fbx}[name[-3:]](
            filepath=path
        )
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for obj in bpy.data.objects:
        obj.modifiers.clear()
    select(*bpy.context.view_layer.objects)


def blink(obj, *frames):
    """Disabled in viewports from the first of these frames to the second."""
    for frame, is_hidden in zip((1, *frames), (False, True, False), strict=True):
        obj.hide_viewport = is_hidden
        obj.keyframe_insert("hide_viewport", frame=frame)
