"""Live in a real window, driven by key presses: grab, Auto Key, undo, redo, playback and loading a file."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.rotation_lab.addon import live, results
from window import area_of, context, drive, in_viewport, ops, press, settled, show_sidebar, tap, type_text

POSES = {1: (90, 80, 0), 21: (-60, -10, -150), 41: (-20, 30, -60)}


def bone(name="Arm"):
    return bpy.data.objects["Rig"].pose.bones[name]


def curves():
    animation = bone().id_data.animation_data
    slotted = hasattr(animation, "action_slot")
    every = (animation.action.layers[0].strips[0].channelbags[0] if slotted else animation.action).fcurves
    return [fcurve for fcurve in every if fcurve.data_path == 'pose.bones["Arm"].rotation_euler']


def keys():
    return [(*point.co, point.type) for fcurve in curves() for point in fcurve.keyframe_points]


def poses():
    return sorted({frame for frame, _, kind in keys() if kind == "KEYFRAME"})


def generated(keys):
    return [key for key in keys if key[2] == "GENERATED"]


def detour():
    """The most by which a segment turns further than the arc between its poses, in degrees."""

    def pose(frame):
        return type(bone().rotation_euler)([fcurve.evaluate(frame) for fcurve in curves()]).to_quaternion()

    def turn(frames):
        path = np.array([pose(frame)[:] for frame in frames], dtype=float)
        return np.degrees(2 * np.arccos(np.abs((path[1:] * path[:-1]).sum(axis=1)).clip(0, 1))).sum()

    return max(turn(np.linspace(*ends, 12)) - turn(ends) for ends in zip(poses(), poses()[1:], strict=False))


def build():
    bpy.data.objects.remove(context.view_layer.objects.active)
    in_viewport(ops.object.armature_add)
    context.view_layer.objects.active.name = "Rig"
    in_viewport(ops.object.mode_set, mode="EDIT")
    edit_bones = context.view_layer.objects.active.data.edit_bones
    edit_bones[0].name = "Arm"
    edit_bones.new("Other").tail = (1, 0, 0)
    in_viewport(ops.object.mode_set, mode="POSE")
    bone().rotation_mode = "XYZ"
    for frame, degrees in POSES.items():
        bone().rotation_euler = np.radians(degrees)
        bone().keyframe_insert("rotation_euler", frame=frame)
        bone("Other").keyframe_insert("location", frame=frame)
    for own in (bone(), bone("Other")):
        (own if hasattr(own, "select") else own.bone).select = own == bone()
    assert detour() > 30
    press("bake")
    context.scene.rotation_lab.live = True
    in_viewport(ops.ed.undo_push)
    yield from settled()
    assert detour() < 0.5


def grab():
    for fcurve in curves():
        for point in fcurve.keyframe_points:
            point.select_control_point = point.select_left_handle = point.select_right_handle = point.co[0] == 21
    timeline, before = area_of("DOPESHEET_EDITOR"), generated(keys())
    tap("G", timeline)
    yield from type_text("9", timeline)
    during = keys()
    for _ in range(5):
        yield
    assert poses() == [1, 30, 41] and keys() == during and generated(during) == before
    assert live.state.waits
    tap("RET", timeline)
    yield from settled()
    assert poses() == [1, 30, 41] and generated(keys()) != before and detour() < 0.5


def auto_key():
    context.scene.tool_settings.use_keyframe_insert_auto = True
    context.scene.frame_set(15)
    yield from settled()
    tap("R")
    yield from type_text("X50")
    tap("RET")
    yield from settled()
    assert poses() == [1, 15, 30, 41] and detour() < 0.5
    assert results.reports["update"].headline == "Live updated 1 target"


def undo_and_redo(states):
    for expected, shift in ((states[1], False), (states[0], False), (states[1], True), (states[2], True)):
        tap("Z", ctrl=True, shift=shift)
        yield from settled()
        assert keys() == expected


def keying_in_place():
    frame = next(int(frame) for frame, _, kind in keys() if kind == "GENERATED" and frame % 1 == 0)
    context.scene.frame_set(frame)
    tap("I")
    yield from settled()
    assert frame in poses()


def unkeyed_pose():
    next(point for point in curves()[0].keyframe_points if point.co[0] == 30).co_ui[1] += 0.6
    context.view_layer.update()
    bone("Other").location.x, before = 2, keys()
    yield from settled()
    assert keys() != before and detour() < 0.5
    assert bone("Other").location.x == 2
    assert bone().rotation_euler.x == np.float32(curves()[0].evaluate(context.scene.frame_current))


def unlocking():
    curves()[1].lock = True
    next(point for point in curves()[0].keyframe_points if point.co[0] == 30).co_ui[1] -= 0.6
    edited = keys()
    yield from settled()
    assert keys() == edited
    curves()[1].lock = False
    yield from settled()
    assert keys() != edited and detour() < 0.5


def overlap():
    """G on the keys of one channel, and back again."""
    before, timeline = keys(), area_of("DOPESHEET_EDITOR")
    frames = poses()
    for number, fcurve in enumerate(curves()):
        for point in fcurve.keyframe_points:
            point.select_control_point = point.select_left_handle = point.select_right_handle = number == 1
    in_viewport(ops.ed.undo_push)
    tap("G", timeline)
    yield from type_text("2", timeline)
    tap("RET", timeline)
    yield from settled()
    assert poses() == sorted({*frames, *(frame + 2 for frame in frames)}) and detour() < 0.5
    tap("Z", ctrl=True)
    yield from settled()
    assert keys() == before


def playback_and_loading():
    in_viewport(ops.screen.animation_play)
    next(point for point in curves()[2].keyframe_points if point.co[0] == 30).co_ui[1] += 0.9
    edited = keys()
    for _ in range(6):
        yield
    assert keys() == edited and live.state.waits
    with tempfile.TemporaryDirectory() as folder:
        ops.wm.save_as_mainfile(filepath=str(Path(folder, "shot.blend")), copy=True)
        in_viewport(ops.screen.animation_cancel)
        yield from settled()
        updated = keys()
        assert updated != edited and detour() < 0.5
        ops.wm.open_mainfile(filepath=str(Path(folder, "shot.blend")), load_ui=False)
    assert len(bpy.data.actions) == 1
    yield from settled()
    assert keys() == updated


def steps():
    tap("ESC")
    yield from show_sidebar("Bake")
    states = []
    for part in (build, grab, auto_key):
        yield from part()
        states.append(keys())
    yield from undo_and_redo(states)
    yield from keying_in_place()
    yield from unkeyed_pose()
    yield from unlocking()
    yield from overlap()
    yield from playback_and_loading()
    context.scene.frame_set(7)
    yield
    assert not bpy.app.timers.is_registered(live._tick)
    print("The Live test passed.")


drive(steps())
