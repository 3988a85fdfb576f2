"""A short shot on a generated Rigify character in a real window, from blocking to polish, with Live on throughout."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
from bl_ext.user_default.rotation_lab.addon import results
from bl_ext.user_default.rotation_lab.addon.blender.clips import fcurves_of
from mathutils import Quaternion, Vector
from window import area_of, context, drive, in_viewport, ops, press, settled, show_sidebar, tap, type_text
from workloads import add_rigify_character

ARM, FOREARM, HEAD, TORSO = CONTROLS = "upper_arm_fk.L", "forearm_fk.L", "head", "torso"
BLOCKING = {
    11: {ARM: ("Y70", "X80"), FOREARM: ("X40",), TORSO: ("Z20",)},
    21: {ARM: ("Z140", "Y60"), HEAD: ("Z30", "X15")},
    41: {ARM: ("X110",), FOREARM: ("X30",), TORSO: ("Z40",)},
}
keyed = {}  # by frame, the poses that the animator has set


def rig():
    return bpy.data.objects["rig"]


def select(*names):
    for bone in rig().pose.bones:
        (bone if hasattr(bone, "select") else bone.bone).select = bone.name in names
    rig().data.bones.active = rig().data.bones[names[0]]


def points(name):
    every = fcurves_of(bpy.data.actions["rigAction"])
    return [p for fc in every if fc.data_path.startswith(f'pose.bones["{name}"].rotation') for p in fc.keyframe_points]


def go_to(frame):
    context.scene.frame_set(int(frame), subframe=frame % 1)


def pose(name, frame=None):
    if frame is not None:
        go_to(frame)
    return np.array(rig().pose.bones[name].matrix_basis.to_quaternion(), dtype=float)


def apart(a, b):
    a, b = (q / np.linalg.norm(q) for q in (a, b))
    return np.degrees(4 * np.arcsin(min(np.linalg.norm(a - b), np.linalg.norm(a + b)) / 2))


def travel(name, first, last, steps=40):
    path = [pose(name, frame) for frame in np.linspace(first, last, steps)]
    return sum(map(apart, path, path[1:]))


def off_the_arcs(name):
    """The furthest that the scene strays from the great circle through two poses, on random subframes."""
    frames, worst = sorted({p.co[0] for p in points(name) if p.type != "GENERATED"}), 0
    for first, last in zip(frames, frames[1:], strict=False):
        ends = np.array([pose(name, first), pose(name, last)])
        for frame in np.random.default_rng(0).uniform(first, last, 6) if apart(*ends) > 1 else ():
            plane = np.linalg.qr(ends.T)[0]
            worst = max(worst, apart(pose(name, frame), plane @ (plane.T @ pose(name, frame))))
    return worst


def check():
    for frame, poses in keyed.items():
        for name, own in poses.items():
            assert apart(pose(name, frame), own) < 0.01, (name, frame)
    strays = {name: off_the_arcs(name) for name in CONTROLS}
    assert max(strays.values()) < 0.12, strays


def turn(name, typed):
    select(name)
    tap("R")
    yield from type_text(typed)
    tap("RET")
    yield from settled()


def key_all():
    select(*CONTROLS)
    keyed[context.scene.frame_current] = {name: pose(name) for name in CONTROLS}
    tap("I")
    yield from settled()


def in_timeline(operator, **settings):
    area = area_of("DOPESHEET_EDITOR")
    with context.temp_override(window=context.window_manager.windows[0], area=area, region=area.regions[-1]):
        assert operator("EXEC_DEFAULT", True, **settings) == {"FINISHED"}
    yield from settled()


def select_keys(*frames):
    for fcurve in fcurves_of(rig().animation_data.action):
        for point in fcurve.keyframe_points:
            point.select_control_point = point.select_left_handle = point.select_right_handle = point.co[0] in frames


def blocking():
    bpy.data.objects.remove(context.view_layer.objects.active)
    in_viewport(add_rigify_character)
    rig().pose.bones["upper_arm_parent.L"]["IK_FK"] = 1.0
    context.preferences.edit.keyframe_new_interpolation_type = "CONSTANT"
    context.scene.frame_end = 70
    yield from key_all()
    for frame, turns in BLOCKING.items():
        go_to(frame)
        for name, keystrokes in turns.items():
            for typed in keystrokes:
                yield from turn(name, typed)
        yield from key_all()
        if frame == 21:
            press("bake")
            context.scene.rotation_lab.live = True
    assert travel(ARM, 11, 20.9) < 0.01


def splining():
    context.preferences.edit.keyframe_new_interpolation_type = "BEZIER"
    select_keys(*keyed)
    yield from in_timeline(ops.action.interpolation_type, type="BEZIER")
    check()
    assert travel(ARM, 1, 2) < travel(ARM, 5, 6) / 3, "the ease is gone"


def retiming():
    go_to(1)
    timeline = area_of("DOPESHEET_EDITOR")
    tap("A", timeline)
    tap("S", timeline)
    yield from type_text("2", timeline)
    tap("RET", timeline)
    yield from settled()
    keyed.update({2 * frame - 1: keyed.pop(frame) for frame in sorted(keyed, reverse=True)})
    check()


def breakdowns():
    context.scene.tool_settings.use_keyframe_insert_auto = True
    go_to(30)
    tap("E", shift=True)
    yield from type_text("25")
    tap("RET")
    yield from settled()
    keyed[30] = {ARM: pose(ARM)}
    assert 30 in {p.co[0] for p in points(ARM) if p.type != "GENERATED"}
    go_to(1)
    tap("C", ctrl=True)
    yield
    go_to(60)
    tap("V", ctrl=True)
    yield from settled()
    keyed[60] = keyed[1]
    check()
    select_keys(21)
    yield from in_timeline(ops.action.delete)
    del keyed[21]
    check()


def spinning():
    select(TORSO)
    go_to(70)
    short = travel(TORSO, 60, 81)
    go_to(70)
    press("set_turns", turns=1)
    yield from settled()
    assert abs(travel(TORSO, 60, 81) - short - 360) < 1
    go_to(81)
    yield from turn(TORSO, "Z10")
    keyed[81][TORSO] = pose(TORSO)
    assert abs(travel(TORSO, 60, 81) - short - 370) < 1
    select(*CONTROLS)
    check()


def polish():
    context.scene.cursor.location = 2, -3, 2.5
    select(HEAD)
    press("aim", frame_start=10, frame_end=25)
    yield from settled()
    go_to(17.3)
    head = rig().pose.bones[HEAD]
    face = head.matrix.to_quaternion() @ head.bone.matrix_local.to_quaternion().inverted() @ Vector((0, -1, 0))
    assert np.degrees(face.angle(context.scene.cursor.location - head.head)) < 2
    before = {frame: pose(ARM, frame) for frame in (3.3, 36.6, 47.1)}
    animation = rig().animation_data
    animation.nla_tracks.new().strips.new("Shot", 1, shot := animation.action)
    animation.action = None
    select(ARM)
    press("rotate_about_axis", angle=0.3, space="LOCAL", blend="OFFSET", frame_start=30, frame_end=50)
    yield from settled()
    assert animation.action != shot
    for frame, was in before.items():
        wanted = Quaternion(was) @ Quaternion((0, 0, 1), 0.3 * (frame > 30))
        assert apart(pose(ARM, frame), np.array(wanted)) < 0.12
    animation.action = None


def restoring():
    with tempfile.TemporaryDirectory() as folder:
        ops.wm.save_as_mainfile(filepath=str(Path(folder, "shot.blend")), copy=True)
        ops.wm.open_mainfile(filepath=str(Path(folder, "shot.blend")), load_ui=False)
    yield from settled()
    press("restore")
    yield from settled()
    assert {point.co[0] for point in points(ARM)} == set(keyed)
    assert all(apart(pose(ARM, frame), poses[ARM]) < 0.01 for frame, poses in keyed.items())


def steps():
    tap("ESC")
    yield from show_sidebar("Bake")
    for part in (blocking, splining, retiming, breakdowns, spinning, polish, restoring):
        yield from part()
        assert not any(report.skipped for report in results.reports.values())
    print("The Rigify shot passed.")


drive(steps())
