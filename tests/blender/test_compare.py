"""Comparing whole subjects."""

import json
import re
from pathlib import Path

import bpy
import numpy as np
import pytest
from animating import catch_up, key_pose, retime
from bl_ext.user_default.rotation_lab.addon import api, options, results
from bl_ext.user_default.rotation_lab.addon.blender.comparison import store
from judging import (
    data_blocks,
    file_state,
    go_to,
    ops,
    playback,
    quarters,
    rotations_of,
    run,
    steps,
    subframes,
    travel,
    worst,
)
from rigging import (
    ARM,
    CLIP_FRAMES,
    EVERY_SAMPLE,
    MILD,
    ORDERS,
    about_z,
    add_driver,
    curves_of,
    euler,
    key,
    keyed,
    new_object,
    new_rig,
    open_sample,
    push_down,
    select,
    select_bones,
    values_of,
)
from scipy.spatial.transform import Slerp

FRAMES = quarters(1, 49)


def stored():
    return bpy.context.scene.rotation_lab.comparison


def copies():
    return {row.name: row.copy for row in stored().rows[1:]}


def shown(frames, holder):
    """The world's vertices that an object shows, or that a stand shows of its copies, frame by frame."""
    found = []
    for frame in frames:
        go_to(frame)
        points = [
            np.array([(seen.matrix_world @ vertex.co)[:] for vertex in seen.object.data.vertices])
            for seen in bpy.context.evaluated_depsgraph_get().object_instances
            if seen.object.type == "MESH" and (seen.parent if seen.is_instance else seen.object).original in holder
        ]
        found.append(np.concatenate(sorted(points, key=len)))
    return np.array(found)


def furthest(points, others):
    """Of any point from the nearest other one on its frame."""
    assert points.shape == others.shape
    return np.linalg.norm(points[:, :, None] - others[:, None], axis=-1).min(axis=2).max()


def mesh_object(name, count):
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata(np.random.default_rng(count).uniform(0, 2, (count, 3)).tolist(), (), [(0, 1, 2)])
    return new_object("XYZ", name, mesh)


def character(mode="XYZ"):
    """A carried rig with a skin, props, IK to an object that is not its own, a driver and a Combine layer."""
    cart = key(new_object("XYZ", "Cart"), (1, 49), [(0, 0, 0), (3, 1, 0)], prop="location")
    goal = key(new_object("XYZ", "Goal"), (1, 49), [(3, 1, 1), (4, -1, 2)], prop="location")
    rig = new_rig(("Hip", "Arm", "Hand", "Finger"), mode, chained=True)
    rig.parent, bones = cart, rig.pose.bones
    key(bones["Hip"], CLIP_FRAMES, values_of(euler(MILD), mode))
    push_down(rig)
    rig.animation_data.action_blend_type = "COMBINE"
    key(bones["Arm"], CLIP_FRAMES, values_of(euler(ARM), mode))
    key(bones["Hip"], (1, 49), values_of(euler([(0, 0, 0), (50, 60, 70)]), mode))
    key(bones["Arm"], (1, 49), [(1, 1, 1), (1.3, 1.3, 1.3)], prop="scale")
    reach = bones["Finger"].constraints.new("IK")
    reach.target, reach.chain_count = goal, 2
    skin, hat, sword = (mesh_object(*own) for own in (("Skin", 8), ("Hat", 5), ("Sword", 4)))
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    for number, bone in enumerate(bones):
        skin.vertex_groups.new(name=bone.name).add([2 * number, 2 * number + 1], 1, "REPLACE")
    hat.parent, hat.parent_type, hat.parent_bone = rig, "BONE", "Arm"
    grip = sword.constraints.new("CHILD_OF")
    grip.target, grip.subtarget = rig, "Hand"
    add_driver(hat, "scale", 0, rig, bone_target="Hand", transform_type="LOC_Z")
    select(rig)
    return rig, (skin, hat, sword)


@pytest.mark.parametrize(
    ("layout", "mode", "settings"),
    [
        ("ROW", "XYZ", {}),
        ("GHOST", "QUATERNION", {"timing": "EVEN"}),
        ("ROW", "ZXY", {"use_range": True, "frame_start": 9, "frame_end": 30, "keys": "EVERY_FRAME"}),
    ],
)
def test_each_copy_shows_what_using_its_method_would(layout, mode, settings):
    (_, parts), frames = character(mode), subframes(1, 49, 12)
    for name, value in settings.items():
        setattr(bpy.context.scene.rotation_lab.bake, name, value)
    before, meshes = shown(frames, parts), len(bpy.data.meshes)
    run("compare", methods={"SLERP", "EULER_CUBIC"}, layout=layout)
    assert len(bpy.data.meshes) == meshes and np.array_equal(shown(frames, parts), before)
    offsets = np.array([row.stand.location for row in stored().rows[1:]])
    assert np.allclose(offsets, np.outer([1, 2], offsets[0] * [1, 0, 0])) and offsets.any() == (layout == "ROW")
    seen = {row.name: shown(frames, [row.stand]) - row.stand.location for row in stored().rows[1:]}
    for method, points in seen.items():
        assert furthest(points, before) > 0.02
        assert ops.use_method(row=method) == {"FINISHED"}
        assert furthest(points, shown(frames, parts)) < (1e-4 if layout == "ROW" else 0.02)  # a ghost's skin


def test_the_table_gives_the_greatest_angle_and_length_and_goes_there():
    rig, _ = character()
    select_bones(rig, "Arm")
    original = run("compare", methods={"SLERP"}).comparison[0]
    copy, angles, lengths = copies()["SLERP"], {}, {}
    for frame in FRAMES:
        go_to(frame)
        for name in ("Hip", "Arm", "Hand", "Finger"):
            ours, theirs = (own.matrix_world @ own.pose.bones[name].matrix for own in (rig, copy))
            angles[name, frame] = worst(rotations_of([ours]), rotations_of([theirs]))
            tails = [own.matrix_world @ own.pose.bones[name].tail for own in (rig, copy)]
            lengths[name, frame] = (tails[0] - tails[1]).length
    assert original.worst_deviation == pytest.approx(max(angles.values()), abs=0.01)
    assert original.distance >= max(lengths.values()) - 1e-5
    ops.show_difference(row="ORIGINAL")
    there = bpy.context.active_pose_bone.name, bpy.context.scene.frame_current_final
    assert angles[there] == pytest.approx(max(angles.values()), abs=0.01)
    catch_up()
    tips = np.reshape(stored().rows[1]["tips"], (-1, 3, 3))[:, 1]
    copy = copies()["SLERP"]
    go_to(FRAMES[77])
    assert np.allclose(tips[77], copy.matrix_world @ copy.pose.bones[there[0]].tail, atol=1e-5)


def test_a_skin_stands_for_its_rig_and_locked_curves_are_compared():
    rig, parts = character()
    expected = run("compare").comparison
    for fcurve in curves_of(rig.pose.bones["Arm"]):
        fcurve.lock = True
    select(parts[0])
    assert run("compare").comparison == expected


def test_a_library_override_is_compared_through_local_copies(tmp_path):
    character()
    expected, collection = run("compare").comparison, bpy.data.collections.new("Character")
    ops.remove_comparison()
    for obj in bpy.context.scene.objects:
        collection.objects.link(obj)
    bpy.data.libraries.write(str(tmp_path / "library.blend"), {collection})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, wanted):
        wanted.collections = ["Character"]
    bpy.context.scene.collection.children.link(linked := wanted.collections[0])
    linked.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
    bpy.context.scene.collection.children.unlink(linked)
    bpy.context.view_layer.update()
    select(bpy.context.scene.objects["Rig"])
    clean = data_blocks()
    assert [row.distance for row in run("compare").comparison] == pytest.approx([row.distance for row in expected])
    assert not any(copy.override_library for copy in copies().values())
    ops.remove_comparison()
    assert data_blocks() == clean


def test_the_figures_of_an_object():
    bpy.ops.mesh.primitive_monkey_add(location=(3, 1, 2))
    obj = key(bpy.context.object, CLIP_FRAMES, np.radians(ARM), "LINEAR")
    before, report = playback(obj, FRAMES), run("compare", methods=set(api.METHODS))
    assert list(copies()) == list(api.METHODS)
    assert len({tuple(row.stand.color) for row in stored().rows[1:]}) == len(api.METHODS)
    assert stored().rows[1].stand.location.x > obj.dimensions.x
    slerp, figures = playback(copies()["SLERP"], FRAMES), report.comparison[0]
    assert worst(slerp, Slerp(CLIP_FRAMES, euler(ARM))(FRAMES)) < 0.1
    measured = steps(before).sum(), 4 * steps(before).max(), worst(before, slerp), 15
    assert (figures.travelled, figures.peak_speed, figures.worst_deviation, figures.keys) == pytest.approx(
        measured, abs=0.01
    )


@pytest.mark.parametrize("mode", ["XYZ", "QUATERNION"])
def test_orders_play_the_same_angles(mode):
    keyed(mode, CLIP_FRAMES, MILD)
    run("compare", methods=set(), orders=set(ORDERS))
    for order, copy in copies().items():
        assert worst(playback(copy, CLIP_FRAMES), euler(MILD, order)) < 0.002


@pytest.mark.parametrize("tweaked", [False, True])
def test_copies_keep_time_with_an_nla_strip(tweaked):
    obj = keyed("QUATERNION", CLIP_FRAMES, ARM, "LINEAR")
    strip = push_down(obj, start=20, scale=2)
    if tweaked:
        obj.animation_data.nla_tracks.active = obj.animation_data.nla_tracks[0]
        obj.animation_data.use_tweak_mode = strip.select = True
    before = file_state()[0][strip.action.name]
    rows = run("compare").comparison
    assert worst(playback(copies()["NLERP"], range(20, 110)), playback(obj, range(20, 110))) < 0.1
    assert rows[0].worst_deviation > 0.3 and file_state()[0][strip.action.name] == before


@pytest.mark.parametrize("moves", [False, True])
def test_an_action_that_does_not_play_is_played_by_the_copies(moves):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    push_down(obj, start=20)
    obj.animation_data.nla_tracks[0].mute = True
    if moves:
        obj.keyframe_insert("location")
    assert "not playing" in run("compare").notes[0].text
    assert worst(playback(copies()["SLERP"], CLIP_FRAMES), euler(ARM)) < 0.002


def test_the_comparison_follows_keys_settings_and_undo():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("compare")
    names, stamp = data_blocks(), stored().stamp
    stored().rows["NLERP"].stand.hide_set(True)
    catch_up()
    assert stored().stamp == stamp
    key_pose(obj, 7, (-40, 10, 5))
    bpy.ops.ed.undo_push()
    catch_up()
    assert worst(playback(copies()["SLERP"], [7]), euler([(-40, 10, 5)])) < 0.002
    obj.location.y, bpy.context.scene.rotation_lab.bake.timing = 3, "EVEN"
    bpy.ops.ed.undo_push()
    catch_up()
    assert np.ptp(steps(playback(copies()["SLERP"], range(13, 26)))) < 0.2
    assert copies()["SLERP"].matrix_world.translation.y == 3
    assert data_blocks() == names and stored().rows["NLERP"].stand.hide_get()
    bpy.ops.ed.undo()
    catch_up()
    assert worst(playback(copies()["SLERP"], [7]), euler([(-40, 10, 5)])) < 0.002
    assert copies()["SLERP"].matrix_world.translation.y == 0


@pytest.mark.parametrize("scale", [0.5, 2])
def test_the_figures_follow_a_change_of_length(scale):
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("compare")
    retime(obj, lambda frame: 1 + scale * (frame - 1))
    catch_up()
    comparison, [original, *_] = store.load(stored())
    assert comparison.frames[-1] == 1 + 48 * scale
    assert original.travelled == pytest.approx(travel(obj, 1, 1 + 48 * scale), abs=0.2)


def test_the_comparison_follows_constraints_and_switches_but_not_their_playback():
    goal, obj = new_object(name="Goal"), keyed("XYZ", CLIP_FRAMES, ARM)
    goal.location, obj["Reach"], constraint = (4, 0, 0), 0.0, obj.constraints.new("COPY_LOCATION")
    constraint.target = goal
    for frame, constraint.use_y in ((1, True), (9, False)):
        constraint.keyframe_insert("use_y", frame=frame)
    run("compare")
    stamp = stored().stamp
    go_to(20)
    catch_up()
    assert stored().stamp == stamp
    obj["Reach"] = 0.5
    catch_up()
    assert copies()["SLERP"]["Reach"] == 0.5
    constraint.invert_x = True
    catch_up()
    assert copies()["SLERP"].matrix_world.translation.x == pytest.approx(-4)


def _stretch_the_hand(rig):
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["Finger"].head.x += 1
    bpy.ops.object.mode_set(mode="OBJECT")


def _rewrite_the_driver(_rig):
    driver = bpy.data.objects["Hat"].animation_data.drivers[0].driver
    driver.type, driver.expression = "SCRIPTED", "5"


@pytest.mark.parametrize(
    "edit",
    [
        lambda rig: key(bpy.data.objects["Goal"], [25], [(-3, 2, 0)], prop="location"),
        lambda rig: key(rig.parent, (1, 49), np.radians(about_z(0, 200))),
        lambda rig: setattr(rig.parent, "scale", (2, 2, 2)),
        lambda rig: setattr(rig.pose.bones["Hand"], "location", (0, 1, 1)),
        _stretch_the_hand,
        _rewrite_the_driver,
    ],
    ids=["goal", "parent's keys", "parent's scale", "unkeyed bone", "rest pose", "driver"],
)
def test_the_comparison_follows_whatever_moves_its_subject(edit):
    def seen():
        rows = [shown((9, 25), [row.stand]) - row.stand.location for row in stored().rows[1:]]
        return np.concatenate([*(row.ravel() for row in rows), stored().rows[0]["tips"]])

    rig, _ = character()
    rig.data.bones.active = rig.data.bones["Finger"]
    select_bones(rig, "Hip", "Arm", "Finger")
    run("compare", methods={"SLERP"})
    before = seen()
    edit(rig)
    catch_up()
    followed = seen()
    select_bones(rig, "Hip", "Arm", "Finger")
    run("compare", methods={"SLERP"})
    assert np.abs(followed - seen()).max() < 1e-4 < 0.1 < np.abs(followed - before).max()


def test_the_comparison_follows_a_renamed_bone():
    rig, _ = character()
    select_bones(rig, "Arm")
    run("compare")
    rig.data.bones["Arm"].name = "Upper Arm"
    catch_up()
    assert not stored().trouble and stored().bone == "Upper Arm"
    ops.use_method(row="SLERP")
    assert [edit.place.bone for edit in results.reports["bake"].edits] == ["Upper Arm"]


def test_a_linked_scene_is_refused(tmp_path):
    keyed("XYZ", CLIP_FRAMES, ARM)
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "library.blend")))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(path, link=True) as (_, linked):
        linked.scenes = ["Scene"]
    [bpy.context.window_manager.windows[0].scene] = linked.scenes
    select(bpy.data.objects["Thing"])
    with pytest.raises(RuntimeError, match="scene is linked"):
        ops.compare()


def test_a_deleted_subject_is_not_baked():
    keyed("XYZ", CLIP_FRAMES, ARM)
    run("compare")
    bpy.ops.object.delete()
    with pytest.raises(RuntimeError, match="no longer in the scene"):
        ops.use_method(row="SLERP")


def test_a_linked_copy_of_the_scene_shows_its_own_copies_alone():
    obj, first = keyed("XYZ", CLIP_FRAMES, ARM), bpy.context.scene
    run("compare", methods={"SLERP"})
    bpy.ops.scene.new(type="LINK_COPY")
    key_pose(obj, 7, (-40, 10, 5))
    catch_up()
    assert set(bpy.context.scene.objects) == {obj, stored().rows[1].stand}
    ops.remove_comparison()
    assert set(bpy.context.scene.objects) == {obj}
    assert set(first.objects) == {obj, first.rotation_lab.comparison.rows[1].stand}


def test_a_comparison_that_cannot_follow_says_why():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("compare")
    bpy.data.actions.remove(obj.animation_data.action)
    catch_up()
    assert "no rotation keys" in stored().trouble
    key(obj, (1, 9), np.radians(about_z(0, 40)))
    catch_up()
    assert not stored().trouble and stored().rows[0].key_count == 6


def test_other_jobs_pass_over_the_copies():
    rig, _ = character("QUATERNION")
    action = rig.animation_data.action
    run("compare")
    for job, settings in (("bake", {"actions": "ALL"}), ("reduce", {"actions": "ALL"})):
        report = run(job, **settings)
        assert {edit.place.object for edit in report.edits} <= {"Rig"} and rig.animation_data.action == action
        assert not any("(" in edit.place.action for edit in report.edits)
    for own in (rig, copies()["SLERP"]):
        curves_of(own.pose.bones["Arm"])[0].keyframe_points[1].co[1] = np.nan
    assert {finding.place.object for finding in run("scan", whole_file=True, actions="ALL").findings} == {"Rig"}


def test_a_saved_comparison_plays_and_follows_after_reopening(tmp_path):
    character()
    run("compare")
    before, stamp = shown([7.5], [stored().rows[1].stand]), stored().stamp
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"), load_ui=False)
    catch_up()
    assert stored().stamp == stamp and np.array_equal(shown([7.5], [stored().rows[1].stand]), before)


def _exported(kind, folder):
    path = str(folder / f"shot.{kind}")
    if kind == "gltf":
        bpy.ops.export_scene.gltf(filepath=path, export_format="GLTF_SEPARATE")
        content = json.loads(Path(path).read_text())
        return [sorted(item["name"] for item in content[part]) for part in ("nodes", "animations", "meshes")]
    bpy.ops.export_scene.fbx(filepath=path)
    return sorted(re.findall(rb"[\w |().]+\x00\x01(?:Model|AnimStack)", Path(path).read_bytes()))


@pytest.mark.parametrize("kind", ["gltf", "fbx"])
def test_the_copies_are_not_exported(kind, tmp_path):
    character()
    clean = _exported(kind, tmp_path)
    run("compare")
    assert clean and _exported(kind, tmp_path) == clean


@pytest.mark.parametrize("kind", ["obj", "stl", "ply"])
@pytest.mark.parametrize("way_out", ["selection", "hidden"])
def test_the_copies_can_be_kept_from_exporters_of_what_the_viewport_shows(way_out, kind, tmp_path):
    def written():
        path = tmp_path / f"shot.{kind}"
        getattr(bpy.ops.wm, f"{kind}_export")(filepath=str(path), export_selected_objects=way_out == "selection")
        return path.read_bytes()

    bpy.ops.mesh.primitive_cube_add()
    key(bpy.context.object, CLIP_FRAMES, np.radians(ARM))
    go_to(1)
    clean = written()
    run("compare")
    for row in stored().rows[1:] if way_out == "hidden" else ():
        row.stand.hide_set(True)
    assert written() == clean


def test_the_copies_do_not_render_or_collide():
    bpy.ops.mesh.primitive_cube_add()
    cube = key(bpy.context.object, CLIP_FRAMES, np.radians(ARM))
    bpy.ops.rigidbody.object_add()
    cube.rigid_body.kinematic, rendered = True, []
    bpy.ops.object.camera_add()
    bpy.context.scene.camera = bpy.context.object
    select(cube)
    run("compare")
    assert bpy.context.scene.rigidbody_world.collection.objects[:] == [cube]

    class Lister(bpy.types.RenderEngine):
        bl_idname = bl_label = "LISTER"

        def render(self, depsgraph):
            rendered.extend(seen.object.name for seen in depsgraph.object_instances)

    bpy.utils.register_class(Lister)
    try:
        bpy.context.scene.render.engine = "LISTER"
        bpy.ops.render.render()
    finally:
        bpy.utils.unregister_class(Lister)
    assert sorted(rendered) == ["Camera", "Cube"]


def test_comparing_again_replaces_the_copies_and_removing_leaves_nothing():
    character()
    clean = data_blocks()
    run("compare")
    once = data_blocks()
    run("compare")
    assert data_blocks() == once != clean
    bpy.data.objects.remove(stored().rows["NLERP"].stand)
    ops.remove_comparison()
    assert data_blocks() == clean


def test_removing_keeps_what_the_user_put_in_the_collection_and_other_scenes_comparisons():
    run("add_example", example="DETOUR")
    lesson = bpy.context.scene
    bpy.context.window_manager.windows[0].scene = bpy.data.scenes["Scene"]
    keyed("XYZ", CLIP_FRAMES, ARM)
    run("compare")
    stored().collection.objects.link(bpy.data.objects.new("Mine", None))
    ops.remove_comparison()
    assert sorted(bpy.context.scene.objects.keys()) == ["Mine", "Thing"]
    assert all(row.copy and row.stand for row in lesson.rotation_lab.comparison.rows[1:])


def test_a_failed_comparison_leaves_the_one_before_it():
    obj = keyed("QUATERNION", CLIP_FRAMES, ARM)
    run("compare")
    key(obj, [7], [(0, 0, 0, 0)])
    before = data_blocks()
    with pytest.raises(RuntimeError, match='"Thing".*frame 7 holds a zero quaternion'):
        ops.compare()
    assert data_blocks() == before


@pytest.mark.parametrize("name", EVERY_SAMPLE)
def test_every_sample_compares_and_is_left_as_it_was(name):
    open_sample(name)
    before = file_state()
    rows = run("compare", methods={"SLERP"}).comparison
    assert rows[0].keys and np.isfinite([rows[0].worst_deviation, rows[0].distance]).all()
    ops.remove_comparison()
    assert file_state() == before


@pytest.mark.parametrize("example", options.EXAMPLES)
def test_each_example_has_a_scene_of_its_own(example):
    least = {"GIMBAL_LOCK": 30, "DETOUR": 30, "LONG_WAY": 170, "ORDER": 90, "UNEVEN_SPEED": 7.9}.get(example)
    home, report = bpy.context.scene, run("add_example", example=example)
    assert bpy.context.scene != home and not home.objects and bpy.context.scene.rotation_lab.lesson == example
    if least:
        assert max(row.worst_deviation for row in report.comparison) > least
        assert run("bake").changed


def test_even_speed_shows_in_the_figures():
    keyed("QUATERNION", (1, 25), about_z(0, 179), "LINEAR")
    original, slerp, *_ = run("compare").comparison
    assert original.worst_deviation == pytest.approx(8.0, abs=0.05)
    assert (slerp.peak_speed, slerp.keys) == pytest.approx((179 / 24, 8), abs=0.01)


def test_the_gimbal_lock_example_bakes_as_the_released_manual_says():
    run("add_example", example="GIMBAL_LOCK")
    [edit] = run("bake", method="SLERP", mode="QUATERNION", tolerance=np.radians(0.05)).edits
    assert edit.keys_after == 8 and edit.worst_error < 0.01


def test_growing_from_nothing_is_no_turn():
    obj = keyed("XYZ", (1, 40), [(0, 0, 120), (0, 0, 150)])
    key(obj, (5, 12), [(0, 0, 0), (1, 1, 1)], prop="scale")
    assert all(28 < row.travelled < 30 and row.peak_speed < 1.2 for row in run("compare").comparison)
