"""Seeded sequences of jobs, edits and undos, with Live and a comparison caught at any step of their work.

The script takes the timer's steps itself, so that a seed always does the same.
"""

import random
from contextlib import suppress

import bpy
import numpy as np
from bl_ext.user_default.rotation_lab.addon import following, live
from bl_ext.user_default.rotation_lab.addon.blender.comparison import store
from bl_ext.user_default.rotation_lab.addon.blender.owned import OWNED, users_own
from bl_ext.user_default.rotation_lab.addon.blender.targets import Target, select_only
from bl_ext.user_default.rotation_lab.addon.jobs import live as live_job
from puppet import add_puppet
from window import context, drive, in_viewport, ops, redraw, tap, viewport

SEEDS, STEPS = range(3), 150
chance = random.Random()


def do(operator, **settings):
    """As the user would, with an undo step."""
    try:
        in_viewport(operator, "EXEC_DEFAULT", True, **settings)
    except RuntimeError as refusal:
        assert "Traceback" not in str(refusal), refusal


def active():
    return context.view_layer.objects.active


def pick():
    if objects := [obj for obj in users_own(context.view_layer.objects) if obj.pose or obj.animation_data]:
        obj = chance.choice(objects)
        bone = chance.choice(["", *obj.pose.bones.keys()]) if obj.pose else ""
        in_viewport(select_only, Target(obj, bone), context.view_layer)
        do(ops.pose.select_all, action="SELECT")


def key():
    context.scene.frame_set(chance.randint(1, 45))
    do(ops.transform.rotate, value=chance.uniform(-3, 3), orient_axis=chance.choice("XYZ"))
    do(ops.anim.keyframe_insert)


def edit(change):
    def step():
        with suppress(AttributeError):  # nothing of the kind is active
            change()
        in_viewport(ops.ed.undo_push)

    return step


def undo(operator):
    with suppress(RuntimeError):  # there is no such step
        in_viewport(operator)


def job(name, **settings):
    return lambda: do(getattr(ops.rotation_lab, name), **settings)


def rename_bone():
    active().data.bones.active.name += "x"


def other_action():
    actions = [action for action in users_own(bpy.data.actions) if not action.name.startswith(".")]
    active().animation_data.action = chance.choice([None, *actions])


def other_scene():
    viewport()[0].scene = chance.choice(users_own(bpy.data.scenes))


WEIGHTS = {
    edit(pick): 8,
    key: 10,
    lambda: undo(ops.ed.undo): 12,
    lambda: undo(ops.ed.redo): 5,
    job("compare", methods={"SLERP"}): 6,
    job("compare", methods={"NLERP"}, layout="GHOST"): 2,
    job("bake"): 4,
    job("convert", mode="QUATERNION"): 2,
    **{job(name): 1 for name in ("restore", "reduce", "flatten", "use_method", "remove_comparison", "scan")},
    **{job(name): 1 for name in ("show_finding", "add_example")},
    **{edit(change): 2 for change in (rename_bone, other_action, other_scene)},
    edit(lambda: setattr(context.scene.rotation_lab, "live", chance.random() < 0.8)): 2,
    lambda: do(ops.scene.new, type=chance.choice(["LINK_COPY", "FULL_COPY"])): 1,
    lambda: do(ops.scene.view_layer_add): 1,
    lambda: do(ops.object.duplicate): 1,
    lambda: do(ops.outliner.orphans_purge): 1,
}


def tick():
    """Gives whether there is more to do."""
    context.view_layer.update()
    in_viewport(live.notice_scene, context)
    if bpy.app.timers.is_registered(live._tick) and live._tick() is None:
        bpy.app.timers.unregister(live._tick)
    return bpy.app.timers.is_registered(live._tick)


def check_settles():
    """Gives whether there was a comparison to check against the scene."""
    assert not all(tick() for _ in range(1000))
    assert not any(OWNED in scene for scene in bpy.data.scenes)
    stored = context.scene.rotation_lab.comparison
    if not stored.rows or stored.trouble:
        return False
    assert all(row.copy and row.stand for row in stored.rows[1:])
    comparison, target = store.load(stored)[0], store.source_of(stored)
    row = chance.choice(np.flatnonzero(comparison.frames % 1 == 0).tolist())
    context.scene.frame_set(int(comparison.frames[row]))
    obj = target.obj.evaluated_get(context.evaluated_depsgraph_get())
    world = obj.matrix_world @ obj.pose.bones[target.bone].matrix if target.bone else obj.matrix_world
    assert abs(comparison.poses[0, row] @ world.to_quaternion()) > 0.9999
    return True


def steps():
    tap("ESC")
    following.WORKING, live_job.LOOKING = 0, np.inf
    for seed in SEEDS:
        ops.wm.read_homefile(load_ui=False, use_empty=True)
        yield from redraw()
        chance.seed(seed)
        in_viewport(add_puppet)
        edit(pick)()
        checked = 0
        for _ in range(STEPS):
            chance.choices(list(WEIGHTS), WEIGHTS.values())[0]()
            for _ in range(chance.randrange(6)):
                tick()
            checked += chance.random() < 0.6 and check_settles()
        assert checked > 10, seed
    print("The test of random use passed.")


drive(steps())
