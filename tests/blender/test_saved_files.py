"""Files as people save them give what a clean one does, or a message that names the cause."""

import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon import cli
from gltf_files import Builder, deliver
from gltf_reader import Glb, apart
from judging import file_state, in_world, playback, run, strayed, subframes, worst
from rigging import (
    ARM,
    CLIP_FRAMES,
    add_driver,
    captured,
    curves_of,
    key,
    keyed,
    new_limb,
    new_object,
    push_down,
    select,
    sway,
)
from test_command_line import BVH

FRAMES = subframes(1, 49, 60)
LIMB = [(0, 0, 0), (0, 0.1, 1), (0, 0, 2)]


@pytest.fixture(autouse=True)
def short_scene(empty_file):
    bpy.context.scene.frame_end = 49


@pytest.fixture
def saved(tmp_path):
    def save(name="shot.blend"):
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / name), copy=True)
        return tmp_path / name

    return save


def command(job, source, *flags):
    """Gives the exit status, with the output open if there is one."""
    output = source.with_name("out.blend")
    status = cli.main([job, str(source), "--output", str(output), "--overwrite", *flags])
    if output.exists():
        bpy.ops.wm.open_mainfile(filepath=str(output))
    return status


def arm():
    rig = new_limb(LIMB, "XYZ")
    for bone in rig.pose.bones:
        key(bone, CLIP_FRAMES, np.radians(ARM))
    return rig


def skinned(rig):
    mesh = bpy.data.meshes.new("Skin")
    mesh.from_pydata([(0, 0, 1), (1, 0, 1), (0, 1, 2)], [], [(0, 1, 2)])
    skin = new_object(name="Skin", data=mesh)
    skin.vertex_groups.new(name="1").add([0, 1, 2], 1, "REPLACE")
    skin.parent = rig
    return skin


def as_fbx(folder):
    settings = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False, "bake_anim_simplify_factor": 0}
    bpy.ops.export_scene.fbx(filepath=str(folder / "take.fbx"), **settings)
    return folder / "take.fbx"


@pytest.mark.parametrize("state", ["EDIT", "REST"])
def test_a_rig_that_does_not_show_its_pose_is_flattened_with_it(state, saved):
    before = in_world([rig := arm()], FRAMES)
    if state == "EDIT":
        bpy.ops.object.mode_set(mode="EDIT")
    else:
        rig.data.pose_position = "REST"
    assert command("flatten", saved()) == 0
    rig = bpy.data.objects["Rig"]
    assert rig.data.pose_position == ("REST" if state == "REST" else "POSE")
    rig.data.pose_position = "POSE"
    assert strayed([rig], before, in_world([rig], FRAMES))[1] <= 0.5


@pytest.mark.parametrize("path", ['["lift"]', "frame_float"])
def test_a_driver_that_reads_the_scene_moves_in_a_flatten_and_an_export(path, saved):
    scene, obj = bpy.context.scene, keyed("XYZ", (1, 5), ARM[:2])
    for frame in (1, 49):
        scene["lift"] = float(frame)
        scene.keyframe_insert('["lift"]', frame=frame)
    add_driver(obj, "location", 0, scene, data_path=path)
    source = obj.animation_data.drivers[0].driver.variables[0].targets[0]
    before, shot = in_world([obj], FRAMES), saved()
    run("flatten", distance=0.01)
    assert source.id == scene and np.abs(in_world([obj], FRAMES) - before).max() <= 0.01
    glb, _ = deliver("reduce", shot, "--distance", "0.01")
    assert np.abs(glb.worlds(0, FRAMES / 24)[:, 0, 0, 3] - before[:, 0, 0, 3]).max() <= 0.01


def test_a_driver_whose_script_may_not_run_is_named_and_stays_on(saved, capsys):
    goal = new_object(name="Goal")
    goal.driver_add("location", 0).driver.expression = "noise.noise((frame / 9, 0.3, 0.2))"
    keyed("XYZ", CLIP_FRAMES, ARM).constraints.new("COPY_LOCATION").target = goal
    shot = saved()
    glb, entry = deliver("reduce", shot, status=1)
    assert glb.clips == ["ThingAction"] and '"Goal" is a script, which may not run' in entry["skipped"][0]["text"]
    assert command("flatten", shot) == 1 and "Flattened 0 targets" in capsys.readouterr().out
    assert not bpy.data.objects["Goal"].animation_data.drivers[0].mute


def test_a_missing_library_is_named_and_linked_objects_are_exported(saved, capsys):
    arm()
    library = saved("library.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, wanted):
        wanted.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])
    shot = saved()
    assert deliver("reduce", shot)[0].clips == ["RigAction"]
    assert command("convert", shot) == 1 and "its objects are all linked" in capsys.readouterr().err
    keyed("XYZ", CLIP_FRAMES, ARM)
    beside = saved("beside.blend")
    bpy.data.objects["Rig"].override_create(remap_local_usages=True)
    shot = saved()
    library.unlink()
    assert command("convert", beside) == 0
    assert command("convert", shot) == 2 and "library.blend. Put that in place" in capsys.readouterr().err


@pytest.mark.parametrize("rate", [24, 30, 60])
def test_an_ntsc_fbx_keeps_its_length_and_is_read_as_samples(rate, tmp_path):
    scene, frames = bpy.context.scene, np.arange(1, 301)
    scene.render.fps, scene.render.fps_base, scene.frame_end = rate, 1.001, 300
    key(new_object(), frames.tolist(), sway(frames, 1, 0.5) + (frames == 150)[:, None], "LINEAR")
    glb, entry = deliver("scan,reduce", take := as_fbx(tmp_path), status=1)
    assert np.ptp(glb.span(0)) == pytest.approx(299 * 1.001 / rate, abs=1e-4)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(take))
    assert "POP" in {own["kind"] for own in entry["findings"]} & {own.kind for own in run("scan").findings}


@pytest.mark.parametrize("name", ["Thing", "Group|Thing", "Long" * 15])
def test_an_fbx_take_stays_one_clip_of_its_name_and_length(name, tmp_path):
    arm(), keyed("XYZ", CLIP_FRAMES, ARM, name=name)
    take = as_fbx(tmp_path)
    for jobs in ("reduce", "flatten,reduce"):
        glb, _ = deliver(jobs, take)
        assert glb.clips == ["Scene"] and glb.span(0) == pytest.approx((1 / 24, 49 / 24))


def test_a_clip_takes_the_time_that_its_own_scene_does(saved):
    keyed("XYZ", CLIP_FRAMES, ARM)
    scene, other = bpy.context.scene, keyed("XYZ", CLIP_FRAMES, ARM, name="Other")
    scene.render.frame_map_new = 200
    scene.collection.objects.unlink(other)
    (second := bpy.data.scenes.new("Second")).collection.objects.link(other)
    second.render.fps = 60
    glb, _ = deliver("reduce", saved())
    lengths = {name: np.ptp(glb.span(number)) for number, name in enumerate(glb.clips)}
    assert lengths == pytest.approx({"ThingAction": 4, "OtherAction": 0.8})


def test_motion_beyond_the_keys_is_exported_or_named(saved):
    for fcurve in curves_of(keyed("XYZ", [1], ARM[:1], name="Shake")):
        fcurve.modifiers.new("NOISE").scale = 9
    for fcurve in curves_of(keyed("XYZ", (1, 13), ARM[:2], "LINEAR", name="Spin")):
        fcurve.extrapolation = "LINEAR"
    glb, entry = deliver("reduce", saved())
    assert [np.ptp(glb.span(number)) for number in range(2)] == pytest.approx([2, 0.5])
    assert [note["place"]["object"] for note in entry["notes"] if "Manual Frame Range" in note["text"]] == ["Spin"]


def test_a_mesh_that_its_parent_deforms_and_a_prop_on_a_control_are_exported(saved):
    skinned(rig := arm()).parent_type = "ARMATURE"
    prop = new_object(name="Prop")
    prop.parent, prop.parent_type, prop.parent_bone, rig.data.bones["0"].use_deform = rig, "BONE", "0", False
    state = file_state()
    bpy.ops.rotation_lab.export_gltf(filepath=str(saved().with_suffix(".glb")), deform_bones=True, unparent_bones=True)
    assert file_state() == state and not bpy.data.objects["Skin"].modifiers and not rig.data.bones["0"].use_deform
    shot = saved()
    for flags in ((), ("--unparent-bones",)):
        glb, _ = deliver("reduce", shot, "--deform-bones", *flags)
        assert "Prop" in glb.names and "skin" in glb.nodes[glb.names.index("Skin")]


def test_motion_that_gltf_has_no_channel_for_is_named(saved):
    skin = key(skinned(rig := arm()), (1, 49), [(0, 0, 0), (1, 0, 0)], prop="location")
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    skin.shape_key_add(), skin.shape_key_add()
    skin.data.shape_keys.use_relative = False
    skin.data.shape_keys.keyframe_insert("eval_time")
    texts = [own["text"] for own in deliver("reduce", saved(), status=1)[1]["skipped"]]
    assert len(texts) == 2 and "its own keys are not in the file" in texts[0] and "absolute shape keys" in texts[1]


@pytest.mark.parametrize("jobs", ["flatten,reduce", "convert,reduce"])
def test_jobs_in_a_row_hold_the_tolerance_together(jobs, saved):
    select(obj := new_object())
    captured(obj, np.arange(1, 50), 3, 80)
    before = playback(obj, frames := subframes(1, 49))
    assert command(jobs, saved(), "--tolerance", "2", "--distance", "9") == 0
    assert worst(playback(bpy.data.objects["Thing"], frames), before) <= 2


def test_a_jump_between_two_very_near_keys_of_a_gltf_stays_a_jump(tmp_path):
    moves = [(0, 0, 0), (0, 0, 0), (5, 0, 0), (5, 0, 0)]
    assert (
        command(
            "repair", Builder(1).clip("Cut", (0, "translation", [0, 0.9999, 1, 2], moves)).save(tmp_path / "in.glb")
        )
        == 0
    )
    assert in_world([bpy.data.objects["Link 0"]], [12, 23.9, 24])[:, 0, 0, 3] == pytest.approx([0, 0, 5])


@pytest.mark.parametrize(
    ("clean", "saved_as", "cause"),
    [
        ("Time: ", "Time:", ""),
        ("Hips\n{", "Hips {", ""),
        ("0.0166667", "0.000", "its Frame Time is 0"),
        ("6 Xposition Yposition Zposition Zrotation", "5 Xposition Yposition Zposition", "fewer than three rotation"),
    ],
)
def test_a_bvh_of_another_tool_keeps_its_rate_or_is_named(clean, saved_as, cause, tmp_path, capsys):
    (source := tmp_path / "take.bvh").write_text(BVH.replace(clean, saved_as))
    assert command("reduce", source) == 2 * bool(cause) and cause in capsys.readouterr().err
    assert cause or bpy.context.scene.render.fps == 60


def test_a_bone_that_an_importer_made_far_too_long_does_not_loosen_the_bounds():
    rig = new_limb([(0, 0, 0), (0, 0, 1), (0, 0.1, 2), (0, 0, 3)])
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["0"].use_connect, rig.data.edit_bones["0"].parent = False, rig.data.edit_bones.new("Guess")
    rig.data.edit_bones["Guess"].tail = 0, 900, 0
    bpy.ops.object.mode_set(mode="OBJECT")
    captured(rig.pose.bones["0"], range(1, 50), 1)
    assert 0 < run("reduce").world.distance <= 0.003


def test_two_characters_under_one_node_have_their_own_sizes(tmp_path):
    builder, frames = Builder(3).swaying(), np.arange(90)
    builder.nodes += [{"name": "Far", "translation": [500, 0, 0]}, {"name": "Group", "children": [0, 3]}]
    builder.json |= {"scenes": [{"nodes": [4]}], "skins": [{"joints": [0, 1, 2]}, {"joints": [3]}]}
    new, _ = deliver("reduce", source := builder.save(tmp_path / "in.glb"), "--tolerance", "20")
    assert apart(Glb(source).worlds(0, frames / 31), new.worlds(0, frames / 31))[0] <= 0.002


def test_clips_that_are_out_of_step_with_their_shot_are_named(saved):
    keyed("XYZ", (-12, 25), ARM[:2], name="Early"), keyed("XYZ", (1, 25), ARM[:2], name="Late")
    push_down(keyed("XYZ", (1, 25), ARM[:2], name="Strip"), start=20)
    glb, entry = deliver("reduce", saved())
    assert [glb.span(number)[1] for number in range(3)] == pytest.approx([37 / 24, 25 / 24, 25 / 24])
    assert [note["place"]["object"] for note in entry["notes"] if "in step" in note["text"]] == ["Early", "Strip"]


def test_a_clip_lasts_while_another_objects_property_drives_it(saved):
    door, control = keyed("XYZ", (1, 5), ARM[:2], name="Door"), new_object(name="Control")
    for frame, control["open"] in ((1, 0.0), (49, 1.0)):
        control.keyframe_insert('["open"]', frame=frame)
    add_driver(door, "location", 0, control, data_path='["open"]')
    glb, _ = deliver("reduce", saved())
    assert glb.worlds(glb.clips.index("DoorAction"), np.array([49 / 24]))[0, glb.names.index("Door"), 0, 3] > 0.99


def test_an_instance_that_appears_by_scale_has_its_content(saved):
    content, holder = new_object(name="Content"), new_object(name="Holder")
    content.location.x, holder.instance_type, holder.instance_collection = (
        1,
        "COLLECTION",
        bpy.data.collections.new("Set"),
    )
    holder.instance_collection.objects.link(content)
    bpy.context.scene.collection.objects.unlink(content)
    key(holder, (1, 49), [(0, 0, 0), (1, 1, 1)], prop="scale")
    bpy.context.scene.frame_set(1)
    glb, _ = deliver("reduce", saved())
    assert glb.worlds(0, np.array([3.0]))[0, glb.names.index("Content"), 0] == pytest.approx([1, 0, 0, 1], abs=1e-3)


def test_a_pose_without_keys_is_named(saved):
    new_limb(LIMB, "XYZ").pose.bones[0].rotation_euler.x = 1
    assert "its pose has no keys" in deliver("reduce", saved(), status=1)[1]["skipped"][0]["text"]


@pytest.mark.parametrize("jobs", ["convert,reduce", "reduce,convert"])
@pytest.mark.parametrize("distance", [0, 0.0005])
def test_a_convert_beside_a_reduce_holds_its_distance(jobs, distance, saved):
    rig = new_limb([(0, 0.1 * (n % 2), n) for n in range(7)], "XYZ")
    for seed, bone in enumerate(rig.pose.bones):
        key(bone, CLIP_FRAMES, np.random.default_rng(seed).uniform(-0.6, 0.6, (len(CLIP_FRAMES), 3)))
    before = in_world([rig], FRAMES)
    assert command(jobs, saved(), "--mode", "quaternion", "--tolerance", "1", "--distance", str(distance)) == 0
    rig = bpy.data.objects["Rig"]
    assert strayed([rig], before, in_world([rig], FRAMES), 0)[0] <= (distance or 0.006)


def test_a_selected_skin_leads_to_its_rig():
    rig = new_limb(LIMB, "XYZ")
    captured(rig.pose.bones[0], np.arange(1, 50), 1)
    select(skin := skinned(rig))
    skin.modifiers.new("Skin", "ARMATURE").object = rig
    assert '"Rig"' in run("convert", mode="QUATERNION").caveat
    with pytest.raises(RuntimeError, match='its rig, "Rig"'):
        run("flatten")
    assert [edit.place.object for edit in run("smooth", cutoff=1).edits] == ["Rig"]
