"""A new user's first hour, in a real window. Any error in a panel or the overlay fails it."""

import tempfile
from pathlib import Path

import bpy
import workloads
from bl_ext.user_default.rotation_lab.addon import options, results
from bl_ext.user_default.rotation_lab.addon.ui import chart, lesson, trails
from bl_ext.user_default.rotation_lab.operators import base
from gltf_reader import Glb
from window import context, drive, in_viewport, ops, press, redraw, show_sidebar, sidebar_panels, tap, viewport

drawn = []


def count_calls(module, name):
    draw = getattr(module, name)

    def counted(*given):
        draw(*given)
        drawn.append(name)

    setattr(module, name, counted)


count_calls(base, "draw_options")
count_calls(chart, "draw_chart")
count_calls(trails, "draw_trails")
count_calls(lesson, "draw_figure")
count_calls(lesson, "draw_words")


def every_task():
    for task in ("LEARN", "CLEAN", "ANIMATE"):
        context.window_manager.rotation_lab_task = task
        yield from redraw()


def overlay_draws():
    drawn.clear()
    yield from every_task()
    assert {"draw_chart", "draw_trails"} <= set(drawn)


def comparing():
    for example in sorted(options.EXAMPLES, key=lambda name: name == "LONG_WAY"):
        assert press("add_example", example=example) == {"FINISHED"}
        drawn.clear()
        yield from redraw()
        assert {"draw_figure", "draw_words"} <= set(drawn) and viewport()[0].screen.is_animation_playing
    in_viewport(ops.screen.animation_cancel)
    press("scan")
    press("show_finding", index=0)
    yield from overlay_draws()
    press("repair")
    assert len(results.reports["repair"].repaired) == 1
    context.scene.rotation_lab.convert.mode = "BEST_EULER"
    for job in ("compare", "cross_check", "bake", "rank_orders"):
        assert press(job) == {"FINISHED"}
    yield from overlay_draws()
    press("convert", mode="XYZ")
    for step, mode in ((ops.ed.undo, "QUATERNION"), (ops.ed.redo, "XYZ")):
        in_viewport(step)
        yield from overlay_draws()
        assert context.view_layer.objects.active.rotation_mode == mode
    with tempfile.TemporaryDirectory() as folder:
        ops.wm.save_as_mainfile(filepath=str(Path(folder, "saved.blend")))
        ops.wm.open_mainfile(filepath=str(Path(folder, "saved.blend")), load_ui=False)
    yield from overlay_draws()
    stored = context.scene.rotation_lab.comparison
    for holder, name in ((stored.rows[1], "copy"), (stored, "source")):
        bpy.data.objects.remove(getattr(holder, name))
        yield from overlay_draws()
    press("remove_comparison")


def menus():
    assert "VIEW3D_MT_object_animation" in bpy.types.VIEW3D_MT_pose.draw.__code__.co_consts
    for name in ("VIEW3D_MT_object_animation", "ROTATION_LAB_MT_jobs"):
        in_viewport(ops.wm.call_menu, name=name)
        yield from redraw()
        tap("ESC")
        yield from redraw()


def cleaning_up():
    workloads.add_rig(6, 120, "XYZ", 1, 3)
    rig = context.view_layer.objects.active
    rig.driver_add('pose.bones["Bone 1"].rotation_euler', 0).driver.expression = "sin(frame / 9)"
    for job, settings in (
        ("smooth", {"cutoff": 2}),
        ("reduce", {}),
        ("compare", {"methods": set(), "layout": "GHOST", "unreduced": True}),
        ("convert", {"mode": "QUATERNION"}),
        ("flatten", {"left_alone": True}),
        ("convert", {"mode": "QUATERNION"}),
    ):
        press(job, **settings)
        yield from until_idle()
        yield from every_task()
        assert results.reports[job].changed
        drawn.clear()
        in_viewport(ops.screen.redo_last, "INVOKE_DEFAULT")
        yield from redraw()
        tap("ESC")
        yield from redraw()
        assert "draw_options" in drawn
    assert {bone.rotation_mode for bone in rig.pose.bones} == {"QUATERNION"}
    press("remove_comparison")


def exporting():
    in_viewport(ops.wm.call_menu, name="TOPBAR_MT_file_export")
    yield from redraw()
    tap("ESC")
    with tempfile.TemporaryDirectory() as folder:
        for button in (ops.file.cancel, ops.file.execute):
            assert press("export_gltf", filepath=str(path := Path(folder, "shot.glb"))) == {"RUNNING_MODAL"}
            yield from redraw()
            window = context.window_manager.windows[-1]
            with context.temp_override(window=window, area=window.screen.areas[0]):
                assert not path.exists() and button() == {"FINISHED"}
            yield from redraw()
        assert Glb(path).clips and not Glb(path).errors() and results.reports["export"].glb.worst_error <= 0.5


def until_idle():
    while viewport()[0].modal_operators:
        yield


def cancelling():
    workloads.add_rig(60, 6000, "XYZ", 1)
    results.reports.clear()
    assert press("convert", mode="QUATERNION") == {"RUNNING_MODAL"}
    tap("ESC")
    yield from until_idle()
    bone = context.view_layer.objects.active.pose.bones[0]
    assert bone.rotation_mode == "XYZ" and not results.reports
    assert press("reduce") == {"RUNNING_MODAL"}
    yield from until_idle()
    assert len(results.reports["reduce"].edits) == 60


def steps():
    tap("ESC")
    yield from show_sidebar(*(panel.bl_label for panel in sidebar_panels()))
    for part in (comparing, menus, cleaning_up, exporting, cancelling):
        yield from part()
    yield from redraw()
    print("The window test passed.")


drive(steps())
