"""Jobs run again, adjusted and undone in a real window, where Blender remembers options and keeps undo steps."""

import tempfile
from pathlib import Path

import addon_utils
import bpy
import numpy as np
from bl_ext.user_default.rotation_lab.addon import results
from bl_ext.user_default.rotation_lab.addon.blender.clips import fcurves_of
from bl_ext.user_default.rotation_lab.addon.blender.comparison import store
from window import area_of, context, drive, finished, in_viewport, ops, redraw, run, settled, tap, viewport

SWING = (90, 80, 0), (-60, -10, -150), (40, 70, 60), (-80, 10, 170)


def keyed(name, frames, degrees):
    bpy.ops.mesh.primitive_cube_add()
    obj = context.view_layer.objects.active
    obj.name = name
    for frame, obj.rotation_euler in zip(frames, np.radians(degrees), strict=True):
        obj.keyframe_insert("rotation_euler", frame=frame)
    in_viewport(ops.ed.undo_push)
    return obj


def values(name, frames):
    curves = fcurves_of(bpy.data.objects[name].animation_data.action)
    return np.degrees([[fcurve.evaluate(frame) for fcurve in curves] for frame in frames])


def adjust(**settings):
    """As Adjust Last Operation does."""
    for name, value in settings.items():
        setattr(context.window_manager.operators[-1].properties, name, value)
    assert in_viewport(ops.ed.undo_redo, "EXEC_DEFAULT", True) == {"FINISHED"}
    yield from settled()


def bake_from_the_editor():
    with context.temp_override(window=viewport()[0], area=area_of("DOPESHEET_EDITOR")):
        ops.rotation_lab.bake("INVOKE_DEFAULT", True)
    yield from finished()


def selected_keys():
    for name in ("First", "Second"):
        obj = keyed(name, (1, 21, 41, 61), SWING)
        for point in (point for fcurve in fcurves_of(obj.animation_data.action) for point in fcurve.keyframe_points):
            point.select_control_point = point.co.x in (21, 41)
        before = values(name, (11, 31, 51))
        yield from bake_from_the_editor()
        assert (np.abs(values(name, (11, 31, 51)) - before).max(axis=1) > 0.1).tolist() == [False, True, False]


def adjusted_elsewhere():
    editor = area_of("DOPESHEET_EDITOR")
    editor.ui_type = "DOPESHEET"
    editor.spaces.active.dopesheet.show_only_selected = False
    yield from bake_from_the_editor()
    yield from adjust(method="NLERP")
    assert {edit.place.object for edit in results.reports["bake"].edits} == {"First", "Second"}


def remembered_options():
    for settings in ({"tolerance": 0.05}, {}):
        keyed("Converted", (1, 21, 41, 61), SWING)
        yield from run("convert", mode="QUATERNION", **settings)
        shown = np.degrees(context.window_manager.operators[-1].properties.tolerance)
        assert shown / 4 < results.reports["convert"].worst.worst_error <= shown
    sizes = []
    with tempfile.TemporaryDirectory() as folder:
        for settings in ({}, {"tolerance": 0.3, "distance": 1}, {}):
            path = Path(folder, "take.glb")
            in_viewport(ops.rotation_lab.export_gltf, "EXEC_DEFAULT", True, filepath=str(path), **settings)
            sizes.append(path.stat().st_size)
    assert sizes[0] > sizes[1] == sizes[2]


def listed_faults():
    bpy.data.batch_remove([obj for obj in context.scene.objects if obj.type == "MESH"])
    frames, random = np.arange(1, 101), np.random.default_rng(1)
    for name, noise in (("Shaky", 0.6), ("Trembling", 0.4)):
        keyed(name, frames.tolist(), 20 * np.sin(frames / 20)[:, None] + random.normal(0, noise, (100, 3)))
    before = [values(name, frames) for name in ("Shaky", "Trembling")]
    yield from run("scan", whole_file=True)
    yield from run("smooth", finding=0)
    yield from adjust(cutoff=2)
    assert np.abs(values("Shaky", frames) - before[0]).max() > 0.5 and (values("Trembling", frames) == before[1]).all()

    wrapped = [(0, 0, angle) for angle in (150, 170, -170, -150)]
    keyed("Wrapped", (1, 10, 20, 30), wrapped)
    yield from run("scan")
    yield from run("repair", finding=0)
    yield from adjust(actions="ALL")
    assert round(values("Wrapped", [30])[0, 2]) == 210

    twice = keyed("Twice", (1, 10, 20, 30, 40, 50), [*wrapped, *wrapped[1::-1]]).name
    yield from run("scan")
    yield from run("repair", finding=0)
    once = values(twice, (30, 50))
    tap("R", shift=True)
    yield from settled()
    assert results.findings.items and (values(twice, (30, 50)) == once).all()
    tap("ESC")

    keyed("Undone", (1, 10, 20, 30), wrapped)
    yield from run("scan")
    listed = results.findings.items
    yield from run("repair", finding=0)
    in_viewport(ops.object.select_all, "EXEC_DEFAULT", True, action="DESELECT")
    for step, expected in ((ops.ed.undo, ()), (ops.ed.undo, listed), (ops.ed.redo, ())):
        in_viewport(step)
        yield from settled()
        assert listed and results.findings.items == expected

    keyed("By Hand", (1, 10, 20, 30), wrapped)
    yield from run("scan")
    in_viewport(ops.object.select_all, "EXEC_DEFAULT", True, action="SELECT")
    yield from run("show_finding", index=0)
    yield from run("convert", mode="QUATERNION")
    yield from adjust(mode="XZY")
    assert [own.name for own in context.scene.objects if own.rotation_mode != "XYZ"] == ["By Hand"]
    in_viewport(ops.ed.undo)
    obj = bpy.data.objects["By Hand"]
    for point in fcurves_of(obj.animation_data.action)[2].keyframe_points[2:]:
        point.co_ui.y += 2 * np.pi
    yield from settled()
    assert round(store.load(context.scene.rotation_lab.focus)[1][0].travelled) == 60


def key_turn(name, angle):
    """An edit and its undo step. The copies that follow it are in none."""
    obj = bpy.data.objects[name]
    obj.rotation_euler.x = angle
    obj.keyframe_insert("rotation_euler")
    in_viewport(ops.ed.undo_push)
    yield from settled()


def shows_copies():
    rows = context.scene.rotation_lab.comparison.rows[1:]
    shown = {own.parent.original for own in context.evaluated_depsgraph_get().object_instances if own.is_instance}
    return len(rows) == 3 and shown == {row.stand for row in rows}


def another_scene():
    keyed("Compared", (1, 21, 41, 61), SWING)
    yield from run("compare")
    home, stamp = context.scene, context.scene.rotation_lab.comparison.stamp
    viewport()[0].scene = bpy.data.scenes.new("Other")
    yield from key_turn("Compared", 3)
    viewport()[0].scene = home
    yield from settled()
    assert home.rotation_lab.comparison.stamp != stamp

    in_viewport(ops.wm.window_new_main)
    yield from redraw()
    second, stamp = context.window_manager.windows[1], home.rotation_lab.comparison.stamp
    viewport()[0].scene = other = bpy.data.scenes["Other"]
    other.rotation_lab.live = True
    yield from key_turn("Compared", 2)
    assert home.rotation_lab.comparison.stamp != stamp
    with context.temp_override(window=second):
        ops.wm.window_close()
    viewport()[0].scene = home
    yield from settled()


def undone_copies():
    yield from key_turn("Compared", 0.5)
    for step in (ops.ed.undo_push, ops.ed.undo_push, ops.ed.undo):
        in_viewport(step)
    yield from settled()
    assert shows_copies()

    in_viewport(ops.scene.view_layer_add, "EXEC_DEFAULT", True, type="COPY")
    yield from redraw()
    yield from run("compare")
    context.scene.frame_set(9)  # which evaluates every view layer
    yield from run("compare", layout="GHOST")
    in_viewport(ops.ed.undo)
    for viewport()[0].view_layer in context.scene.view_layers:
        yield from settled()
        assert shows_copies()


def disabled():
    yield from run("compare")
    for _ in range(3):
        in_viewport(ops.ed.undo_push)
    yield from key_turn("Compared", 3)
    addon_utils.disable("bl_ext.user_default.rotation_lab")
    for _ in range(2):
        tap("Z", ctrl=True)
        yield from redraw()
        assert set(context.scene.collection.children) <= set(bpy.data.collections)
    assert abs(values("Compared", [context.scene.frame_current])[0, 0] - np.degrees(3)) > 1


PARTS = selected_keys, adjusted_elsewhere, remembered_options, listed_faults, another_scene, undone_copies, disabled


def steps():
    tap("ESC")
    yield
    for part in PARTS:
        yield from part()
    print("The test of repeating passed.")


drive(steps())
