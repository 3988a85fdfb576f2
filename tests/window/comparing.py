"""A character's comparison in a real window: it keeps the view, follows edits and undo, and can be looked through."""

import bpy
import numpy as np
from bl_ext.user_default.rotation_lab.addon import following
from bl_ext.user_default.rotation_lab.addon.blender.comparison import store
from bl_ext.user_default.rotation_lab.addon.blender.targets import Target, select_only
from puppet import add_puppet
from window import context, drive, in_viewport, ops, press, run, settled, show_sidebar, tap, type_text, viewport


def stored():
    return context.scene.rotation_lab.comparison


def apart(frame):
    """Of the hand, between the original and its first copy."""
    context.scene.frame_set(frame)
    ours, theirs = (rig.pose.bones["Hand.L"].tail for rig in (bpy.data.objects["Puppet"], stored().rows[1].copy))
    return (ours - theirs).length


def counts():
    return [len(kind) for kind in (bpy.data.objects, bpy.data.actions, bpy.data.scenes, bpy.data.collections)]


def edit():
    tap("R")
    yield from type_text("X40")
    tap("RET")
    yield


def character():
    bpy.data.objects.remove(context.view_layer.objects.active)
    rig, view = in_viewport(add_puppet), viewport()[1].spaces.active.region_3d
    in_viewport(select_only, Target(rig, "Arm.L"), context.view_layer)
    matrix, clean = view.view_matrix.copy(), counts()
    yield from run("compare")
    assert view.view_matrix == matrix and apart(11) > 0.1
    whole = counts()

    context.scene.tool_settings.use_keyframe_insert_auto = True
    yield from edit()
    yield from settled()
    assert apart(11) < 1e-3 and counts() == whole
    tap("Z", ctrl=True)
    yield from settled()
    assert apart(11) > 0.1 and counts() == whole

    # An undo step that is made, and gone back to, while the comparison is half made.
    following.WORKING, context.scene.tool_settings.use_keyframe_insert_auto = 1e-4, True
    yield from edit()
    while not following.state.job:
        yield
    for step in (ops.ed.undo_push, ops.ed.undo_push, ops.ed.undo):
        in_viewport(step)
    following.WORKING = 0.03
    yield from settled()
    assert apart(11) < 1e-3 and counts() == whole

    context.scene.tool_settings.use_keyframe_insert_auto = False
    yield from edit()
    unkeyed, stamp = context.active_pose_bone.rotation_euler[:], stored().stamp
    context.scene.rotation_lab.bake.timing = "EVEN"
    context.scene.update_tag()
    yield from settled()
    assert stored().stamp != stamp and context.active_pose_bone.rotation_euler[:] == unkeyed

    yield from run("use_method", row="SLERP")
    assert apart(16) < 1e-4
    yield from run("remove_comparison")
    assert counts() == clean


def camera():
    eye, space = context.scene.camera, viewport()[1].spaces.active
    in_viewport(select_only, Target(eye), context.view_layer)
    eye.keyframe_insert("rotation_euler", frame=1)
    eye.rotation_euler = np.radians((40, 50, 120))
    eye.keyframe_insert("rotation_euler", frame=40)
    yield from run("compare", layout="GHOST")
    yield from run("look_through", row="SLERP")
    eye.keyframe_insert("rotation_euler", frame=30)
    context.scene.frame_set(20)
    yield from settled()
    copy = stored().rows["SLERP"].copy
    assert space.camera == copy and context.scene.camera == eye
    assert np.allclose(space.region_3d.view_matrix.inverted(), copy.matrix_world, atol=1e-4)
    assert not np.allclose(copy.matrix_world, eye.matrix_world, atol=0.01)
    yield from run("remove_comparison")
    assert space.camera == eye and not space.use_local_camera


def lessons():
    """Undo keeps a scene that two steps have alike, and so would keep its pointers to copies made since."""
    view = viewport()[1].spaces.active.region_3d
    home, matrix = context.scene, view.view_matrix.copy()
    for example in ("DETOUR", "LONG_WAY"):
        press("add_example", example=example)
        in_viewport(ops.screen.animation_cancel)
        yield from settled()
    for job in ("scan", "repair"):
        yield from run(job)
    whole, home = counts(), home.name
    for step, travel in ((ops.ed.undo, 340), (ops.ed.redo, 20)):
        in_viewport(step)
        yield from settled()
        assert round(store.load(stored())[1][0].travelled) == travel and counts() == whole
        assert all(row.copy and row.stand for row in stored().rows[1:])
    viewport()[0].scene = bpy.data.scenes[home]
    yield from settled()
    assert np.allclose(view.view_matrix, matrix, atol=1e-4) and view.is_perspective


def steps():
    tap("ESC")
    yield from show_sidebar("Compare", "Figures")
    yield from character()
    yield from camera()
    yield from lessons()
    print("The comparison test passed.")


drive(steps())
