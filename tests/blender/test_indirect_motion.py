"""Motion that reaches a target by a long way round: simulations, markers, hooks and the drivers of data."""

import bpy
import numpy as np
import pytest
from judging import data_blocks, file_state, go_to, in_world, ops, run, strayed, subframes
from rigging import ARM, CLIP_FRAMES, add_driver, captured, key, keyed, new_limb, new_object, select, select_bones

FRAMES = subframes(1, 30, 40)


@pytest.fixture(autouse=True)
def short_scene(empty_file):
    bpy.context.scene.frame_end = 30


def falling(kind):
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=2, y_subdivisions=2, location=(0, 0, 2))
    body = bpy.context.object
    body.vertex_groups.new(name="Corner").add([0], 1, "REPLACE")
    bpy.ops.rigidbody.object_add() if kind == "RIGID" else body.modifiers.new("Cloth", "CLOTH")
    return body


def reading(owner, prop, index, context_property, path):
    driver = owner.driver_add(prop, index).driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type = "CONTEXT_PROP"
    variable.targets[0].context_property, variable.targets[0].data_path = context_property, path


def check_flattens(obj, frames=FRAMES):
    frames = np.repeat(frames, 2)  # a marker's camera reaches a driver one evaluation late
    before = in_world([obj], frames)[1::2]
    select(obj)
    run("flatten", distance=0.002)
    assert np.less_equal(strayed([obj], before, in_world([obj], frames)[1::2]), (0.002, 0.5)).all()


@pytest.mark.parametrize("kind", ["RIGID", "CLOTH"])
def test_flatten_plays_a_simulation_that_its_target_follows(kind):
    body, follower = falling(kind), new_object()
    follow = follower.constraints.new("COPY_LOCATION")
    follow.target, follow.subtarget = body, "Corner" * (kind == "CLOTH")
    run("flatten", distance=0.002)
    flat, follow.enabled = in_world([follower], range(1, 31)), True
    assert np.abs(flat - in_world([follower], range(1, 31))).max() <= 0.002 and np.ptp(flat[:, 0, 2, 3]) > 1


@pytest.mark.parametrize("job", ["reduce", "flatten", "convert"])
def test_undo_survives_a_job_beside_a_simulation_that_has_played(job):
    falling("RIGID")
    mark = new_object(name="Mark")
    captured(new_object(), range(1, 31), 1, move=1)
    bpy.data.objects["Thing"].constraints.new("TRACK_TO").target = mark
    bpy.ops.ed.undo_push()
    in_world([bpy.data.objects["Thing"]], range(1, 31))
    bpy.ops.ed.undo_push()
    state = file_state()
    assert run(job).changed
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert file_state() == state


def test_flatten_follows_the_camera_that_markers_switch_to():
    scene = bpy.context.scene
    for frame, angle in ((1, 0.2), (15, 1.7)):
        camera = scene.timeline_markers.new("Cut", frame=frame).camera = new_object(data=bpy.data.cameras.new("Lens"))
        camera.rotation_euler.z = angle
    reading(card := new_object(name="Card"), "rotation_euler", 2, "ACTIVE_SCENE", "camera.rotation_euler[2]")
    check_flattens(card, range(1, 31))


def test_flatten_reads_the_view_layer_that_is_shown():
    scene, window = bpy.context.scene, bpy.context.window_manager.windows[0]
    window.view_layer = scene.view_layers.new("Second")
    scene.view_layers[0]["lift"], window.view_layer["lift"] = 0.0, 2.0
    reading(obj := keyed("XYZ", CLIP_FRAMES, ARM), "location", 2, "ACTIVE_VIEW_LAYER", '["lift"]')
    check_flattens(obj)


@pytest.mark.parametrize("job", ["reduce", "flatten"])
def test_what_a_driven_path_carries_is_held_to_the_bounds(job):
    captured(crank := new_object(name="Crank"), range(1, 31), 1)
    bpy.ops.curve.primitive_nurbs_path_add(radius=100)
    path, cart = bpy.context.object, new_object(name="Cart")
    add_driver(path.data, "eval_time", -1, crank, transform_type="ROT_X")
    cart.constraints.new("FOLLOW_PATH").target = path
    before, curves = in_world([cart], FRAMES), data_blocks()["curves"]
    select(crank)
    report = run(job, distance=0.002)
    assert (
        strayed([cart], before, in_world([cart], FRAMES))[0] <= 0.002 and report.world.distance_place.object == "Cart"
    )
    assert data_blocks()["curves"] == curves


def test_a_copys_hooks_are_bound_as_the_originals_are():
    rig = new_limb([(0, 0, 0), (0, 0, 1)], "XYZ")
    bpy.ops.mesh.primitive_cube_add()
    box = bpy.context.object
    box.parent, hook = rig, box.modifiers.new("Hook", "HOOK")
    hook.subtarget, hook.object = "0", rig
    key(rig.pose.bones[0], CLIP_FRAMES, np.radians(ARM))
    go_to(8)
    select(rig)
    run("compare", methods={"SLERP"})
    [copy] = [obj.modifiers["Hook"] for obj in bpy.data.objects if obj != box and "Hook" in obj.modifiers]
    assert copy.object != rig and np.allclose(copy.matrix_inverse, hook.matrix_inverse)


def test_a_bone_is_aimed_after_the_one_that_moves_it_through_a_constraint():
    rig = new_limb([(0, 0, 0), (0, 0, 1), (0, 0, 2), (0, 1, 2)], connected=False)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["1"].parent = None
    select_bones(rig, "0", "2")
    copying = rig.pose.bones["1"].constraints.new("COPY_ROTATION")
    copying.target, copying.subtarget, bpy.context.scene.cursor.location = rig, "0", (3, -2, 1)
    run("aim", forward="Y", up="Z", frame_start=1, frame_end=5)
    for world in in_world([rig], [3])[0, [1 + rig.pose.bones.find(name) for name in "02"]]:
        sight = (3, -2, 1) - world[:3, 3]
        assert world[:3, 1] @ sight / np.linalg.norm(sight) > np.cos(np.radians(0.2))


def test_aim_names_a_mark_that_follows_and_a_constraint_that_keys_switch_on():
    mark, obj = new_object(name="Mark"), new_object()
    mark.location, follow = (3, -2, 1), mark.constraints.new("CHILD_OF")
    follow.target = obj
    with pytest.raises(RuntimeError, match='"Mark" moves with "Thing"'):
        ops.aim(target="Mark", frame_start=1, frame_end=30)
    mark.constraints.clear()
    track = obj.constraints.new("DAMPED_TRACK")
    track.target = mark
    for frame, track.influence in ((15, 1), (1, 0)):
        track.keyframe_insert("influence", frame=frame)
    go_to(1)
    assert "Damped Track" in run("aim", target="Mark", frame_start=1, frame_end=30).caveat


def _cloth_heights(cloth):
    heights = []
    for frame in range(1, 31):
        go_to(frame)
        shown = cloth.evaluated_get(bpy.context.evaluated_depsgraph_get())
        heights.append((shown.matrix_world @ shown.data.vertices[0].co).z)
    return heights


@pytest.mark.parametrize("job", ["convert", "compare"])
def test_a_job_leaves_no_wrong_steps_in_a_cloths_cache(job):
    cloth, obj = falling("CLOTH"), keyed("XYZ", CLIP_FRAMES, ARM)
    cloth.parent = obj if job == "compare" else None
    new_object(name="Follower").constraints.new("COPY_ROTATION").target = obj
    cloth.data.materials.append(material := bpy.data.materials.new("Flicker"))
    material.driver_add("metallic").driver.expression = "frame / 100"
    select(obj)
    go_to(1)
    run(job)
    after = _cloth_heights(cloth)
    cloth.modifiers["Cloth"].settings.mass += 0  # which empties its cache
    assert after == pytest.approx(_cloth_heights(cloth), abs=1e-3)


def test_what_a_frame_handler_sets_is_left_on_the_present_frame(request):
    obj, slate = keyed("XYZ", CLIP_FRAMES, ARM), bpy.data.curves.new("Slate", "FONT")

    def write(scene, _):
        slate.body = str(scene.frame_current)

    bpy.app.handlers.frame_change_pre.append(write)
    request.addfinalizer(lambda: bpy.app.handlers.frame_change_pre.remove(write))
    go_to(12)
    select(obj)
    run("flatten")
    assert slate.body == "12"
