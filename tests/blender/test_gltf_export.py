"""From a scene to glTF: the written file, played by the specification, against what Blender plays."""

import re
import subprocess

import bpy
import numpy as np
import pytest
import random_scenes
from bl_ext.user_default.rotation_lab.addon import results
from bl_ext.user_default.rotation_lab.addon.blender import files, opening
from gltf_files import deliver
from gltf_reader import Glb, apart
from judging import file_state, go_to, in_world, ops, play_alone, rig_size, run, subframes
from rigging import (
    ARM,
    CLIP_FRAMES,
    MODES,
    SLOTTED,
    about_z,
    assign,
    blender_program,
    blink,
    captured,
    curves_of,
    cycle,
    euler,
    held_prop,
    key,
    keyed,
    new_limb,
    new_object,
    new_rig,
    push_down,
    sample,
    select,
    set_aside,
    sway,
    values_of,
)

Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def exported(folder, **options):
    assert ops.export_gltf(filepath=str(folder / "out"), **options) == {"FINISHED"}
    written = Glb(folder / "out.glb")
    assert written.errors() == []
    return written, results.reports["export"]


def strayed(glb, name, objects, frames, slide=0, in_three_js=False):
    """The worst distance and angle between an animation and the scene as it plays now."""
    render, clip, rows, turns = bpy.context.scene.render, glb.clips.index(name), [], []
    for obj in objects:
        own = next(n for n, known in enumerate(glb.names) if known == obj.name and n not in glb.joints)
        bones = [next(n for n in glb.joints if glb.names[n] == b.name) for b in (obj.pose.bones if obj.pose else ())]
        rows += [own, *bones]
        turns += [np.eye(4) if obj.type in ("CAMERA", "LIGHT") else Y_UP.T, *[np.eye(4)] * len(bones)]
    seconds = (np.asarray(frames) + slide) * render.fps_base / render.fps
    played = glb.in_three_js([[]] * clip + [seconds])[clip][1] if in_three_js else glb.worlds(clip, seconds)
    return np.array(apart(Y_UP @ in_world(objects, frames) @ turns, played[:, rows]))


def _alone(obj, action):
    if obj.animation_data:
        obj.animation_data.use_nla = False
    for bone in obj.pose.bones:
        bone.matrix_basis = np.eye(4).tolist()
    assign(obj, action)


@pytest.mark.parametrize(
    ("name", "count", "most_bytes"),
    [("cartwheel.bvh", 1, 0.7 * 187_000), ("wasp.fbx", 3, None), ("knight.blend", 12, None), ("dog.blend", 2, None),
     ("robot.blend", 14, None), ("dab.bvh", 1, 80_000)],
)  # fmt: skip
def test_every_take_of_a_real_file_plays_as_it_does_in_blender(name, count, most_bytes, tmp_path):
    glb, entry = deliver("reduce", sample(name), folder=tmp_path)
    opening.open_file(sample(name))
    [rig] = [obj for obj in bpy.data.objects if obj.pose]
    takes = [action for action in bpy.data.actions if action.name in glb.clips]
    slide = 0 if name.endswith(".blend") else -1  # the importers put time zero on frame 1
    assert len(takes) >= count and entry["glb"]["missing"] == [] and glb.animation_bytes <= (most_bytes or np.inf)
    for number, action in enumerate(takes[-count:]):
        if not any(node in glb.joints for node, _ in glb.channels(glb.clips.index(action.name))):
            continue
        _alone(rig, action)
        found = strayed(glb, action.name, [rig], subframes(*action.frame_range, 80), slide, in_three_js=not number)
        assert (found <= (rig_size(rig) / 1000, 0.5)).all() and found[1] <= 1.05 * entry["glb"]["worst_error"]


def test_parent_inverses_come_through(tmp_path):
    glb, _ = deliver("reduce", sample("parent_inverse.blend"), folder=tmp_path)
    opening.open_file(sample("parent_inverse.blend"))
    for obj in (obj for obj in bpy.data.objects if obj.animation_data and obj.animation_data.action):
        action = obj.animation_data.action
        assert (strayed(glb, action.name, [obj], subframes(*action.frame_range, 50)) <= (0.003, 0.5)).all()


def test_quaternion_keys_a_quarter_turn_a_frame_apart_play_as_in_blender(tmp_path):
    obj = keyed("QUATERNION", range(1, 6), about_z(0, 90, 180, 270, 360), "LINEAR")
    glb, report = exported(tmp_path, tolerance=np.radians(0.1))
    assert 0.8 * report.glb.worst_error <= strayed(glb, "ThingAction", [obj], subframes(1, 5))[1] <= 0.1


def test_an_action_before_frame_zero_slides_forward(tmp_path):
    obj = keyed("XYZ", (-10, 0, 14), ARM[:3])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "early.blend"), copy=True)
    glb, entry = deliver("reduce", tmp_path / "early.blend")
    obj = bpy.data.objects["Thing"]
    assert glb.span(0) == (0, 1) and strayed(glb, "ThingAction", [obj], subframes(-10, 14), slide=10)[1] <= 0.5
    assert not deliver("reduce", glb.path, name="again.glb")[1]["changed"]
    assert entry["glb"]["worst_error"] <= 0.5 and -10 <= entry["glb"]["worst_frame"] <= 14


def test_a_job_and_its_export_hold_the_tolerance_together(tmp_path):
    keyed("XYZ", CLIP_FRAMES, ARM)
    bpy.context.scene.render.fps, bpy.context.scene.render.fps_base = 30, 1.001
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "arm.blend"), copy=True)
    glb, entry = deliver("convert", tmp_path / "arm.blend")
    opening.open_file(tmp_path / "arm.blend")
    assert strayed(glb, "ThingAction", [bpy.data.objects["Thing"]], subframes(1, 49))[1] <= 0.1
    assert entry["job"] == "convert" and {"worst_error", "worst_frame", "place", "samples_per_frame", "missing"} <= set(
        entry["glb"]
    )


def _leg():
    rig = new_limb([(0, 0, 1), (0, -0.1, 0.5), (0, 0, 0), (0, -0.2, 0)])
    goal = key(new_object(name="Goal"), (1, 12, 24), [(0, 0, 0.1), (0.2, 0.3, 0.4), (0, -0.2, 0.2)], prop="location")
    solver = rig.pose.bones["1"].constraints.new("IK")
    solver.target, solver.chain_count = goal, 2
    return rig, goal


def test_what_has_no_action_of_its_own_goes_with_the_take_that_moves_it(tmp_path):
    rig, goal = _leg()
    camera = new_object(name="Camera", data=bpy.data.cameras.new("Camera"))
    camera.location, camera.constraints.new("TRACK_TO").target = (3, 0, 1), goal
    shoe = new_object(name="Shoe", data=bpy.data.meshes.new("Shoe"))
    shoe.parent, shoe.parent_type, shoe.parent_bone = rig, "BONE", "2"
    new_object(name="Fan").driver_add("rotation_euler", 2).driver.expression = "frame / 7"
    glb, _ = exported(tmp_path)
    assert glb.clips == ["GoalAction", "Scene"]
    for in_three_js in (False, True):
        assert (
            strayed(glb, "GoalAction", [rig, goal, camera, shoe], subframes(1, 24), 0, in_three_js) <= (0.001, 0.5)
        ).all()
    assert strayed(glb, "Scene", [bpy.data.objects["Fan"]], subframes(1, 250))[1] <= 0.5


def test_exporting_leaves_the_file_and_an_unkeyed_pose_as_they_were(tmp_path):
    rig = new_limb([(0, 0, 0), (0, 0, 1), (0, 0, 2)], "XYZ")
    captured(rig.pose.bones[0], range(1, 30), 1)
    push_down(rig)
    key(rig.pose.bones[1], range(1, 5), np.radians(about_z(160, 175, -170, -155)), "LINEAR")
    set_aside(rig)
    key(rig.pose.bones[1], (1, 20), np.radians(ARM[:2]))
    go_to(7)
    rig.pose.bones[1].rotation_euler.x = 1.25
    bpy.context.view_layer.update()

    def state():
        animation, pose = rig.animation_data, [np.array(bone.matrix).tolist() for bone in rig.pose.bones]
        return file_state(poses=True), animation.action, animation.use_nla, bpy.context.scene.frame_current, pose

    before = state()
    glb, report = exported(tmp_path)
    bpy.context.view_layer.update()
    assert state() == before and len(glb.clips) == 3
    # The wrap goes the short way, and a bone that one take turns is at rest in the others.
    assert [note.text for note in report.notes] == ["frames 2 to 3 now take the short way round"]
    poses = glb.worlds(1, np.array([2, 2.5]) / 24)
    assert apart(poses[0], poses[1])[1] < 10 and (glb.names.index("0"), "rotation") in glb.channels(1)


def test_stepped_keys_become_steps_and_a_cut_stays_a_cut(tmp_path):
    blocked, cut = keyed("XYZ", CLIP_FRAMES, ARM, "CONSTANT", "Blocked"), keyed("XYZ", CLIP_FRAMES, ARM, name="Cut")
    key(cut, (1, 20, 49), [(0, 0, 0), (5, 0, 0), (5, 2, 0)], "CONSTANT", "location")
    glb, _ = exported(tmp_path)
    [(times, _, how)] = glb.channels(0).values()
    assert how == "STEP" and len(times) <= 6
    for obj in (blocked, cut):
        frames = np.union1d(subframes(1, 49), np.arange(1, 50))
        assert (strayed(glb, f"{obj.name}Action", [obj], frames) <= (0.002, 0.5)).all()


def test_shape_keys_come_along_whether_keyed_or_driven(tmp_path):
    lever = keyed("XYZ", (1, 25), about_z(0, 50), name="Lever")
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    _, smile, bulge = (cube.shape_key_add(name=name) for name in ("Basis", "Smile", "Bulge"))
    for frame, value in ((1, 0), (13, 1)):
        smile.value = value
        smile.keyframe_insert("value", frame=frame)
    driver = bulge.driver_add("value").driver
    driver.type, source = "SUM", driver.variables.new().targets[0]
    source.id, source.data_path = lever, "rotation_euler[2]"
    glb, _ = exported(tmp_path)
    for name, column, block in ((smile.id_data.animation_data.action.name, 0, smile), ("LeverAction", 1, bulge)):
        times, values, _ = glb.channels(glb.clips.index(name))[glb.names.index("Cube"), "weights"]
        go_to(8)
        assert 0.1 < block.value == pytest.approx(np.interp(8 / 24, times, values.reshape(-1, 2)[:, column]), abs=1e-5)


def test_each_instance_of_a_collection_plays_in_its_own_place(tmp_path):
    obj = key(keyed("XYZ", CLIP_FRAMES, ARM), (1, 49), [(0, 0, 0), (1, 2, 0)], prop="location")
    frames, collection = subframes(1, 49, 50), bpy.data.collections.new("Prop")
    own = in_world([obj], frames)[:, 0]
    collection.objects.link(obj)
    bpy.context.scene.collection.objects.unlink(obj)
    collection.instance_offset = (0, 1, 0)
    for number in range(2):
        instancer = new_object(name=f"Instance {number}")
        instancer.instance_type, instancer.instance_collection, instancer.location.x = (
            "COLLECTION",
            collection,
            5 * number,
        )
    glb, _ = exported(tmp_path)
    for number in range(2):
        [node], shift = glb.nodes[glb.names.index(f"Instance {number}")]["children"], np.eye(4)
        shift[:3, 3] = 5 * number, -1, 0
        assert np.less(apart(Y_UP @ shift @ own @ Y_UP.T, glb.worlds(0, frames / 24)[:, node]), (0.002, 0.5)).all()


def test_a_single_pose_a_selection_and_a_comparison(tmp_path):
    posed = key(new_object("QUATERNION", "Posed"), [5], values_of(euler([ARM[2]]), "QUATERNION"))
    select(keyed("XYZ", CLIP_FRAMES, ARM))
    run("compare")
    glb, _ = exported(tmp_path)
    assert (sorted(glb.names), glb.clips) == (["Posed", "Thing"], ["PosedAction", "ThingAction"])
    assert strayed(glb, "PosedAction", [posed], [5])[1] < 0.01
    select(posed)
    assert exported(tmp_path, selected_only=True)[0].names == ["Posed"]
    select()
    with pytest.raises(RuntimeError, match="Nothing is selected"):
        exported(tmp_path, selected_only=True)


def test_shear_and_bad_keys_are_named_and_the_rest_is_written(tmp_path):
    child, broken = keyed("XYZ", CLIP_FRAMES, ARM, name="Child"), keyed("XYZ", CLIP_FRAMES, ARM, name="Broken")
    child.parent, child.matrix_parent_inverse = new_object(name="Parent"), np.diag([3, 1, 1, 1]).tolist()
    curves_of(broken)[0].keyframe_points.foreach_set("co", [1, 0, 13, np.nan, 25, 0, 37, 0, 49, 0])
    glb, report = exported(tmp_path)
    texts = {message.place.object: message.text for message in report.skipped}
    assert "sheared" in texts["Child"] and "frame 13" in texts["Broken"] and report.glb.worst_error > 5
    assert glb.clips == ["ChildAction"] and [place.action for place in report.glb.missing] == ["BrokenAction"]


@pytest.mark.parametrize("seed", [*range(20), 5159])  # the last has Elastic keys after a flip
def test_random_motion_holds_both_bounds(seed, tmp_path):
    random = np.random.default_rng(seed)
    rig = new_limb([(0, 0, 0), (0, 0, 1), (0, 1, 1)], random_scenes.pick(random, MODES))
    for bone in rig.pose.bones:
        random_scenes.animate(random, bone)
    glb, report = exported(tmp_path)
    action, frames = rig.animation_data.action, subframes(*rig.animation_data.action.frame_range, 300, seed)
    for mended in (re.match(r"frames (\S+) to (\S+) now take the short way", note.text) for note in report.notes):
        first, last = map(float, mended.groups()) if mended else (0, 0)
        frames = frames[(frames < first) | (frames > last)]
    assert not report.skipped and (strayed(glb, action.name, [rig], frames) <= (0.001, 0.5)).all()


def test_unparenting_is_a_way_out_for_a_bone_beneath_a_stretched_one(tmp_path):
    rig = new_limb([(0, 0, 0), (0, 0, 1), (0, 1, 2), (0, 2, 2)], "XYZ")
    key(rig.pose.bones[0], (1, 20), [(1, 1, 1), (0.7, 2, 0.7)], prop="scale")
    key(rig.pose.bones[1], (1, 20), np.radians(ARM[:2])).bone.inherit_scale = "NONE"
    assert "Unparent Bones" in exported(tmp_path)[1].skipped[0].text
    glb, report = exported(tmp_path, unparent_bones=True)
    assert not report.skipped and (strayed(glb, "RigAction", [rig], subframes(1, 20)) <= (0.002, 0.5)).all()
    rig.data.bones["2"].use_deform = False
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"), copy=True)
    assert set(deliver("reduce", tmp_path / "rig.blend", "--unparent-bones", "--deform-bones")[0].names) == {
        "Rig",
        "0",
        "1",
    }


def _captured_rig():
    rig = new_limb([(0, 0, 0), (0, 0, 1), (0, 0.2, 2)])
    for seed, bone in enumerate(rig.pose.bones):
        captured(bone, range(1, 61), seed)
    return rig


def _shaped_cube():
    bpy.ops.mesh.primitive_cube_add(size=1)
    cube = bpy.context.object
    cube.shape_key_add(name="Basis")
    shape = cube.shape_key_add(name="Bulge")
    shape.data[0].co.x += 1
    for frame, shape.value in ((1, 0.0), (60, 1.0)):
        shape.keyframe_insert("value", frame=frame)
    return cube


def test_an_add_on_that_is_enabled_for_one_run_exports_the_animation(tmp_path):
    obj, source, output = keyed("XYZ", CLIP_FRAMES, ARM), tmp_path / "in.blend", tmp_path / "out.glb"
    files.save_blend(source)
    enabling = "-b", "--factory-startup", "--addons", "bl_ext.user_default.rotation_lab"
    subprocess.run(
        [blender_program(), *enabling, "-c", "rotation_lab", "reduce", source, "--output", output], check=True
    )
    assert strayed(Glb(output), "ThingAction", [obj], subframes(1, 49))[1] <= 0.5


def test_a_prop_that_is_picked_up_is_carried_for_as_long_as_the_hand_moves(tmp_path):
    rig, prop = _captured_rig(), new_object(name="Prop")
    constraint = prop.constraints.new("CHILD_OF")
    constraint.target, constraint.subtarget = rig, "1"
    for frame, constraint.influence in ((19, 0), (20, 1)):
        constraint.keyframe_insert("influence", frame=frame)
    assert np.less(strayed(exported(tmp_path)[0], "PropAction", [prop], subframes(1, 60)), (0.002, 0.5)).all()


def test_a_prop_that_is_hidden_for_a_while_stops_no_take(tmp_path):
    rig, prop = _captured_rig(), new_object(name="Prop")
    prop.parent, prop.parent_type, prop.parent_bone = rig, "BONE", "1"
    blink(prop, 25, 40)
    frames = np.append(subframes(1, 24), subframes(41, 60))
    assert np.less(strayed(exported(tmp_path)[0], "RigAction", [rig, prop], frames), (0.0021, 0.5)).all()


def test_an_imported_clip_of_bones_and_shapes_stays_one(tmp_path):
    rig, cube = _captured_rig(), _shaped_cube()
    cube.parent = cube.modifiers.new("Skin", "ARMATURE").object = rig
    cube.vertex_groups.new(name="1").add(range(8), 1, "ADD")
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "in.glb"), export_animation_mode="ACTIVE_ACTIONS")
    opening.open_file(tmp_path / "in.glb")
    [clip] = exported(tmp_path)[0].animations
    assert {channel["target"]["path"] for channel in clip["channels"]} >= {"rotation", "weights"}


@pytest.mark.skipif(not SLOTTED, reason="an action has one user of each kind only from Blender 4.4")
def test_a_flattened_object_stays_in_one_clip_with_its_shapes(tmp_path):
    cube = _shaped_cube()
    assign(cube, action := cube.data.shape_keys.animation_data.action, action.slots.new("OBJECT", "Cube"))
    captured(cube, range(1, 61), 1)
    run("flatten")
    [clip] = exported(tmp_path)[0].animations
    assert {channel["target"]["path"] for channel in clip["channels"]} == {"rotation", "weights"}


def test_a_job_and_the_export_share_the_default_distance(tmp_path):
    bpy.ops.mesh.primitive_cube_add(size=1)
    cube = key(bpy.context.object, range(1, 201), sway(range(1, 201), 3), "LINEAR", "location")
    files.save_blend(source := tmp_path / "in.blend")
    glb, entry = deliver("reduce", source, "--object", cube.name)
    opening.open_file(source)
    assert strayed(glb, "CubeAction", [bpy.context.object], subframes(1, 200))[0] <= 0.001
    assert max(entry["world"]["distance"], entry["glb"]["distance"]) <= 0.0005


def _spinning(obj):
    obj.driver_add("rotation_euler", 2).driver.expression = "frame / 10"
    return obj


def _nudged(obj):
    return key(obj, (1, 10), [(0, 0, 0), (1, 2, 0)], prop="location")


@pytest.mark.parametrize("has_parent", [False, True])
def test_a_short_action_does_not_cut_off_a_driven_spin(has_parent, tmp_path):
    bpy.context.scene.frame_end, obj = 49, _spinning(new_object())
    obj.parent = _nudged(new_object(name="Parent")) if has_parent else None
    name = (obj.parent or _nudged(obj)).animation_data.action.name
    assert (strayed(exported(tmp_path)[0], name, [obj], subframes(1, 49)) <= (0.003, 0.5)).all()


@pytest.mark.parametrize("has_keys", [False, True])
def test_a_parent_that_is_not_selected_still_moves_its_child(has_keys, tmp_path):
    parent, child = keyed("XYZ", CLIP_FRAMES, ARM, name="Parent"), new_object(name="Child")
    child.parent, child.location = parent, (1, 2, 0)
    select(_nudged(child) if has_keys else child)
    glb, _ = exported(tmp_path, selected_only=True)
    assert "Parent" not in glb.names and (strayed(glb, glb.clips[0], [child], subframes(1, 49)) <= (0.003, 0.5)).all()


def test_one_take_of_shape_keys_does_not_leak_into_another(tmp_path):
    bpy.ops.mesh.primitive_cube_add()
    (obj := bpy.context.object).shape_key_add()
    for name, start in (("Blink", 1), ("Smile", 20)):
        shape = obj.shape_key_add(name=name)
        shape.data[0].co.z += 1
        for frame, shape.value in ((1, 0), (10, 1)):
            shape.keyframe_insert("value", frame=frame)
        obj.data.shape_keys.animation_data.action.name = name
        push_down(obj.data.shape_keys, start)
    go_to(40)
    glb, _ = exported(tmp_path)
    peaks = [glb.channels(clip)[0, "weights"][1].reshape(-1, 2).max(axis=0).tolist() for clip in range(2)]
    assert glb.clips == ["Blink", "Smile"] and peaks == [[1, 0], [0, 1]]


def _skin_on(rig):
    bpy.ops.mesh.primitive_cube_add()
    (skin := bpy.context.object).modifiers.new("Skin", "ARMATURE").object = rig
    skin.vertex_groups.new(name="0").add(range(8), 1, "REPLACE")
    return skin


def _growing(obj, cause):
    """From nothing on frame 1 to its full size on frame 10."""
    keys = obj if cause == "keys" else new_object(name="Size")
    key(keys, (1, 10), [(0, 0, 0), (1, 1, 1)], prop="scale")
    if cause == "constraint":
        obj.constraints.new("COPY_SCALE").target = keys
    obj.parent = keys if cause == "parent" else None
    return obj


@pytest.mark.parametrize("cause", ["keys", "parent", "constraint"])
def test_a_skin_is_bound_alike_whether_or_not_its_rig_shows_on_the_present_frame(cause, tmp_path):
    rig, binds = _growing(new_limb([(0, 0, 0), (0, 0, 1)]), cause), []
    _skin_on(rig).parent = rig
    for frame in (20, 1):
        go_to(frame)
        glb, _ = exported(tmp_path)
        [primitive], [own] = glb.json["meshes"][0]["primitives"], glb.json["skins"]
        binds.append(
            [glb.accessor(n).tolist() for n in (own["inverseBindMatrices"], primitive["attributes"]["POSITION"])]
        )
    assert binds[0] == binds[1] and bpy.context.scene.frame_current == 1


def test_an_export_leaves_pose_mode_on_and_takes_a_panoramic_camera(tmp_path):
    new_object(name="Eye", data=(camera := bpy.data.cameras.new("Eye")))
    camera.type, rig = "PANO", new_limb([(0, 0, 0), (0, 0, 1)])
    captured(rig.pose.bones[0], range(1, 20), 1)
    select(rig)
    bpy.ops.object.mode_set(mode="POSE")
    assert "Eye" in exported(tmp_path)[0].names and (bpy.context.mode, camera.type) == ("POSE", "PANO")


@pytest.mark.skipif(not SLOTTED, reason="this Blender has no slots")
def test_each_rig_plays_its_own_slot_of_an_action_that_is_not_assigned(tmp_path):
    rigs, action = (
        [new_limb([(0, 0, 0), (0, 0, 1)], name=name) for name in ("Hero", "Foe")],
        bpy.data.actions.new("Fight"),
    )
    for seed, rig in enumerate(rigs):
        assign(rig, action, action.slots.new("OBJECT", rig.name))
        captured(rig.pose.bones[0], range(1, 30), seed)
    seconds, wanted = np.arange(1, 30) / 24, Y_UP @ in_world(rigs, range(1, 30))[:, 1::2]
    for rig in rigs:
        rig.animation_data.action = None
    glb, _ = exported(tmp_path)
    joints = [glb.nodes[glb.names.index(rig.name)]["children"][0] for rig in rigs]
    assert glb.clips == ["Fight"] and np.less(apart(wanted, glb.worlds(0, seconds)[:, joints]), (0.002, 0.5)).all()


def test_an_action_that_is_linked_and_not_assigned_is_exported(tmp_path):
    rig = new_limb([(0, 0, 0), (0, 0, 1)])
    captured(rig.pose.bones[0], range(1, 30), 1)
    (action := rig.animation_data.action).name = "Walk"
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {action})
    bpy.data.actions.remove(action)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.actions = ["Walk"]
    assert exported(tmp_path)[0].clips == ["Walk"]


def test_a_skin_without_its_rig_is_named(tmp_path):
    rig = new_rig(("Arm",), "XYZ")
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.modifiers.new("Armature", "ARMATURE").object = rig
    assert 'not the rig "Rig"' in exported(tmp_path, selected_only=True)[1].summary
    rig.select_set(True)
    assert not exported(tmp_path, selected_only=True)[1].caveat


@pytest.mark.parametrize(
    ("tie", "mover", "is_named"),
    [
        ("none", "Rig", True),
        ("none", "Carrier", True),
        ("none", "", False),
        ("parent", "Rig", False),
        ("constraint", "Rig", False),
        ("sibling", "Carrier", False),
    ],
)
def test_a_skin_that_does_not_go_along_with_its_rig_is_named(tie, mover, is_named, tmp_path):
    skin = _skin_on(rig := _captured_rig())
    rig.parent = new_object(name="Carrier")
    skin.parent = {"parent": rig, "sibling": rig.parent}.get(tie)
    if tie == "constraint":
        skin.constraints.new("COPY_TRANSFORMS").target = rig
    if mover:
        _nudged(bpy.data.objects[mover])
    named = [own.place.object for own in exported(tmp_path)[1].skipped]
    assert named == ["Cube"] * is_named


@pytest.mark.parametrize("is_keyed", [False, True])
def test_clips_that_play_together_and_set_the_weights_of_one_mesh_are_named(is_keyed, tmp_path):
    lever, cube = keyed("XYZ", (1, 25), about_z(0, 50), name="Lever"), _shaped_cube()
    set_aside(lever)
    key(lever, (1, 9), about_z(0, 20))
    if not is_keyed:
        cube.data.shape_keys.animation_data_clear()
    driver = cube.shape_key_add(name="Driven").driver_add("value").driver
    driver.type, source = "SUM", driver.variables.new().targets[0]
    source.id, source.data_path = lever, "rotation_euler[2]"
    glb, report = exported(tmp_path)
    assert all((glb.names.index("Cube"), "weights") in glb.channels(clip) for clip in range(2 + is_keyed))
    assert [own.place.object for own in report.notes if "weights" in own.text] == ["Cube"] * is_keyed


@pytest.mark.parametrize(("is_behind", "rate"), [(True, 24), (False, 60)])
def test_a_background_set_plays_at_the_rate_of_the_scene_that_shows_it(is_behind, rate, tmp_path):
    scene, other, obj = bpy.context.scene, bpy.data.scenes.new("Set"), keyed("XYZ", (0, 48), about_z(0, 90))
    obj.users_collection[0].objects.unlink(obj)
    other.collection.objects.link(obj)
    other.render.fps, scene.background_set = 60, other if is_behind else None
    assert exported(tmp_path)[0].span(0) == pytest.approx((0, 48 / rate))


@pytest.mark.parametrize("manual_end", [None, 20])
@pytest.mark.parametrize("chosen", ["both", "prop"])
def test_flattening_changes_no_take_of_a_rig_that_holds_a_prop(chosen, manual_end, tmp_path):
    rig, prop = held_prop()
    if manual_end:
        action = rig.animation_data.action
        action.use_frame_range, action.frame_start, action.frame_end = True, 1, manual_end
    before, _ = exported(tmp_path)
    select(prop, *[rig] * (chosen == "both"))
    run("flatten")
    state = file_state()
    after, _ = exported(tmp_path)
    assert after.clips == before.clips == ["Run", "Walk"] and file_state() == state
    for clip in range(2):
        seconds = np.random.default_rng(0).uniform(*before.span(clip), 100)
        assert after.span(clip) == before.span(clip)
        assert np.less(apart(before.worlds(clip, seconds), after.worlds(clip, seconds)), (0.008, 1.5)).all()


def test_an_imported_clip_keeps_its_name_and_length_when_it_is_flattened(tmp_path):
    opening.open_file(sample("fox.glb"))
    bpy.context.scene.frame_end = 250
    before, _ = exported(tmp_path)
    select(*(obj for obj in bpy.data.objects if obj.pose))
    run("flatten")
    after, _ = exported(tmp_path)
    assert after.clips == before.clips
    assert [after.span(clip) for clip in range(3)] == [before.span(clip) for clip in range(3)]


def test_an_example_stays_out_of_the_file_unless_it_is_the_scene_in_view(tmp_path):
    keyed("XYZ", (1, 25), ARM[:2])
    shot = bpy.context.scene
    ops.add_example(example="DETOUR")
    assert len(exported(tmp_path)[0].clips) == 2
    bpy.context.window.scene = shot
    glb, _ = exported(tmp_path)
    assert glb.names == ["Thing"] and glb.clips == ["ThingAction"] and len(glb.json["scenes"]) == 1


def test_start_at_zero_slides_each_clip(tmp_path):
    obj = keyed("XYZ", (10, 22, 34), ARM[:3])
    glb, _ = exported(tmp_path, start_at_zero=True)
    assert glb.span(0) == (0, 1) and strayed(glb, "ThingAction", [obj], subframes(10, 34), slide=-10)[1] <= 0.5


def test_samples_only_holds_whole_frames_in_fewer_bytes(tmp_path):
    fine, _ = deliver("reduce", sample("dab.bvh"), folder=tmp_path)
    glb, _ = deliver("reduce", sample("dab.bvh"), "--samples-only", folder=tmp_path, name="coarse.glb")
    opening.open_file(sample("dab.bvh"))
    [rig] = bpy.data.objects
    frames = np.arange(1, bpy.context.scene.frame_end + 1)
    assert (strayed(glb, "dab", [rig], frames, -1) <= (rig_size(rig) / 1000, 0.5)).all()
    assert glb.animation_bytes < 0.8 * fine.animation_bytes


@pytest.mark.parametrize("base", [1, 1.001])
def test_a_file_with_keys_between_frames_opens_at_the_rate_that_it_had(base, tmp_path):
    render, frames = bpy.context.scene.render, np.arange(1, 40)
    render.fps, render.fps_base = 30, base
    key(new_object(), frames.tolist(), np.random.default_rng(0).uniform(-1, 1, (39, 3)), "LINEAR")
    exported(tmp_path)
    deliver("reduce", tmp_path / "out.glb", "--tolerance", "2", "--distance", "1", name="again.glb")
    for name in ("out.glb", "again.glb"):
        opening.open_file(tmp_path / name)
        render = bpy.context.scene.render
        assert render.fps / render.fps_base == pytest.approx(30 / base)


def test_animation_that_has_no_channel_in_gltf_is_named(tmp_path):
    camera, lamp = new_object(name="Camera", data=bpy.data.cameras.new("Lens")), new_object(name="Lamp")
    for frame in (1, 9):
        camera.data.lens, lamp.hide_render = 50, False
        camera.data.keyframe_insert("lens", frame=frame), lamp.keyframe_insert("hide_render", frame=frame)
    assert not exported(tmp_path)[1].caveat
    camera.data.lens, lamp.hide_render = 80, True
    camera.data.keyframe_insert("lens", frame=20), lamp.keyframe_insert("hide_render", frame=20)
    group = bpy.data.node_groups.new("Fade", "ShaderNodeTree")
    value = group.nodes.new("ShaderNodeValue").outputs[0]
    for value.default_value in (1, 9):
        value.keyframe_insert("default_value", frame=value.default_value)
    (paint := bpy.data.materials.new("Paint")).use_nodes = True
    paint.node_tree.nodes.new("ShaderNodeGroup").node_tree = group
    new_object(name="Wall", data=bpy.data.meshes.new("Wall")).data.materials.append(paint)
    _, report = exported(tmp_path)
    named = {note.place.object: note.text.split("animated ")[-1] for note in report.notes}
    assert report.caveat and named == {"Camera": "camera settings", "Lamp": "visibility", "Wall": "material settings"}


@pytest.mark.parametrize(("gone", "back", "size"), [(21, 14, (1, 1, 1)), (9, 23, (1, 1, 1)), (20, 20, (-1, 1, 1))])
def test_a_large_child_follows_a_turning_parent_that_grows_from_nothing(gone, back, size, tmp_path):
    parent, child = keyed("XYZ", (1, end := gone + 5 + back), ARM[:2]), new_object(name="Child")
    child.parent, child.location, child.scale = parent, (2, 0, 1), (3, 3, 3)
    key(parent, (1, gone, gone + 5, end), [size, (0, 0, 0), (0, 0, 0), (1, 1, 1)], prop="scale")
    glb, report = exported(tmp_path, distance=0.002)
    frames = np.append(subframes(1, gone - 0.2), subframes(gone + 5.2, end))
    assert not report.skipped and (strayed(glb, "ThingAction", [parent, child], frames) <= (0.002, 0.5)).all()
    select(parent, child)
    assert not run("flatten").skipped


def _on_stacked_tracks(rig, prop):
    for name in ("Walk", "Run"):
        assign(rig, bpy.data.actions[name])
        push_down(rig)
        rig.animation_data.nla_tracks[-1].name = name


def _on_a_bone_and_aimed(rig, prop):
    prop.constraints.clear()
    prop.parent, prop.parent_type, prop.parent_bone = rig, "BONE", "1"
    prop.constraints.new("DAMPED_TRACK").target = new_object(name="Mark")


def _cycling(rig, prop):
    for bone in rig.pose.bones:
        key(bone, [37], values_of(euler(ARM[:1]), "QUATERNION"))
        cycle(bone)


def _beyond_the_scene(rig, prop):
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 5, 15


def _flattened_before_an_edit(rig, prop):
    select(prop)
    run("flatten")
    assign(prop, bpy.data.actions["PropFollowing"])
    key(rig.pose.bones[0], [7], values_of(euler(ARM[3:4]), "QUATERNION"))


@pytest.mark.parametrize("with_rig", [False, True])
@pytest.mark.parametrize(
    "arrange", [_on_stacked_tracks, _on_a_bone_and_aimed, _cycling, _beyond_the_scene, _flattened_before_an_edit]
)
def test_a_flattened_prop_plays_in_each_take_as_its_constraint_did(arrange, with_rig, tmp_path):
    rig, prop = held_prop()
    arrange(rig, prop)
    takes = {name: subframes(*bpy.data.actions[name].frame_range, 50) for name in ("Run", "Walk")}
    spans = [np.array(bpy.data.actions[name].frame_range) / 24 for name in takes]
    wanted = [
        play_alone(rig, bpy.data.actions[name], frames, play=lambda _, at: in_world([prop], at))
        for name, frames in takes.items()
    ]
    select(prop, *[rig] * with_rig)
    run("flatten")
    glb, _ = exported(tmp_path)
    assert glb.clips == list(takes)
    for clip, frames in enumerate(takes.values()):
        assert (with_rig and arrange is _cycling) or glb.span(clip) == pytest.approx(spans[clip])
        played = glb.worlds(clip, frames / 24)[:, [glb.names.index("Prop")]]
        assert np.less(apart(Y_UP @ wanted[clip] @ Y_UP.T, played), (0.008, 1.5)).all()


def test_a_small_prop_does_not_tighten_the_rig_that_holds_it(tmp_path):
    rig, prop = held_prop()
    keys = []
    for size in (1, 0.02):
        prop.scale = (size,) * 3
        glb, report = exported(tmp_path)
        keys.append(sum(edit.keys_after for edit in report.edits if edit.place.object == "Rig"))
    assert 0 < keys[1] <= 1.5 * keys[0] and strayed(glb, "Run", [prop], subframes(1, 25))[0] <= 0.02 * 0.002
