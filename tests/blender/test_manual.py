"""The manual's tables against the add-on, and those of its promises that belong to no other file of tests."""

import json
import re
from pathlib import Path

import bpy
import numpy as np
import pytest
from animating import catch_up, in_editor, key_pose, poses_of, select_keys
from bl_ext.user_default.rotation_lab.addon import api, arguments, cli
from bl_ext.user_default.rotation_lab.addon.core.report import LABELS
from gltf_files import Builder, deliver
from gltf_reader import Glb
from judging import (
    action_state,
    errors,
    file_state,
    go_to,
    in_world,
    ops,
    playback,
    run,
    steps,
    strayed,
    subframes,
    travel,
    worst,
)
from rigging import (
    ARM,
    CLIP_FRAMES,
    MILD,
    about_z,
    add_driver,
    captured,
    curves_of,
    cycle,
    euler,
    frames_of,
    key,
    keyed,
    keys_of,
    new_limb,
    new_object,
    new_rig,
    push_down,
    select,
    select_bones,
    set_aside,
    sway,
    values_of,
)
from scipy.spatial.transform import Slerp

DOCS = Path(__file__).resolve().parents[2] / "docs"
FRAMES = subframes(1, 49, 100)
PAGES = {
    "bake": "bake",
    "compare": "compare",
    "convert": "convert",
    "reduce": "reduce",
    "flatten": "flatten",
    "smooth": "smooth",
    "repair": "repair",
    "export_gltf": "gltf",
    "rotate_about_axis": "posing",
    "aim": "posing",
}


def text_of(page):
    return (DOCS / f"{page}.md").read_text(encoding="utf-8")


def rows_of(page, heading):
    """The cells of every table whose first column has a heading that starts so."""
    tables = re.findall(rf"^\| {heading}.*\n\|-.*\n((?:\|.*\n)+)", text_of(page), re.MULTILINE)
    assert tables
    return [[cell.strip() for cell in row.split("|")[1:-1]] for table in tables for row in table.splitlines()]


def names_in(text):
    return re.findall(r"`(\w+)`", text)


def properties_of(job):
    return getattr(ops, job).get_rna_type().properties


def as_written(option):
    """An option's default, in the manual's words."""
    if option.type == "ENUM" and option.is_enum_flag:
        return ", ".join(item.name for item in option.enum_items if item.identifier in option.default_flag) or "none"
    if option.type == "ENUM":
        return f"`{option.default}`"
    if option.type == "BOOLEAN":
        return "on" if option.default else "off"
    if option.type == "STRING":
        return option.default or "none"
    if option.subtype == "ANGLE":
        return f"{np.degrees(option.default):.4g}°"
    return ", ".join(f"{own:g}" for own in (option.default_array if option.is_array else [option.default]))


def saved(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


def command(*words):
    return cli.main([str(word) for word in words])


def kinds():
    return [(finding.kind, finding.safe) for finding in run("scan").findings]


# The tables


@pytest.mark.parametrize("job", PAGES)
def test_a_jobs_page_gives_its_options_with_their_defaults(job):
    options, listed = properties_of(job), set()
    for names, defaults, _ in rows_of(PAGES[job], "Option"):
        if PAGES[job] == "posing" and names_in(names)[0] not in options:
            continue
        stated = defaults.split(";")[0]
        assert (", ".join(as_written(options[name]) for name in names_in(names)) + ",").startswith(
            f"{stated}," if stated else ""
        )
        listed.update(names_in(names))
    unlisted = {"rna_type", "filepath", "check_existing", "filter_glob", "finding", "listed", "use_range"}
    assert listed >= set(options.keys()) - unlisted


def test_the_manual_names_no_operator_choice_or_flag_that_does_not_exist(capsys):
    text = "".join(text_of(page.stem) for page in DOCS.glob("*.md") if page.stem not in ("figures", "architecture"))
    operators = dir(ops)
    assert set(re.findall(r"bpy\.ops\.rotation_lab\.(\w+)", text)) <= set(operators)
    enums = [own for name in operators for own in properties_of(name) if own.type == "ENUM"]
    choices = {item.identifier for own in enums for item in own.enum_items} | set(LABELS)
    others = {"LINEAR", "STEP", "CUBICSPLINE", "LOCATION", "SCALE", "ORDERS", "METHODS"}
    assert set(re.findall(r"`([A-Z][A-Z_]+)`", text)) <= choices | others
    for job in arguments.JOBS:
        command(job, "--help")
    flags = set(re.findall(r"--[a-z-]+", capsys.readouterr().out))
    assert set(re.findall(r"--[a-z][a-z-]+", text)) <= flags | {"--factory-startup", "--addons"}


def test_the_tables_of_methods_lessons_and_faults_are_whole():
    def listed(page, heading):
        return [names_in(row[0])[0] for row in rows_of(page, heading)]

    assert listed("methods", "Method") == list(api.METHODS)
    assert listed("lessons", "`example`") == properties_of("add_example")["example"].enum_items.keys()
    assert sorted(listed("repair", "Kind")) == sorted(LABELS)


def test_the_api_has_every_function_of_its_table():
    forms = "quaternion", "euler", "matrix", "axis_angle"
    names, stem = {f"{a}_from_{b}" for a in forms for b in forms if a != b}, ""
    for _, cell in rows_of("api", "Topic"):
        for name in re.findall(r"`(\w+)[`(]", cell):
            stem = stem if name[0] == "_" else name.rpartition("_")[0]
            names.add(stem + name if name[0] == "_" else name)
    assert not names - {"A_from_B", *forms} - set(dir(api))


def test_every_link_reaches_a_page_and_a_heading():
    for page in (DOCS.parent / "README.md", DOCS.parent / "CHANGELOG.md", *DOCS.glob("*.md")):
        for path, anchor in re.findall(r"\]\(([^:#)]*)#?([^:)]*)\)", page.read_text(encoding="utf-8")):
            assert (target := page.parent / path if path else page).exists()
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w-]", "", own.lower().replace(" ", "-")) for own in headings], page.name


def test_a_report_has_the_fields_of_the_manuals_table_and_no_other(tmp_path):
    keyed("XYZ", (1, 9), about_z(170, -170))
    keyed("XYZ", (1, 9), about_z(0, 270), name="Spin")
    curves_of(keyed("XYZ", (1, 9), MILD[:2], name="Locked"))[0].lock = True
    _, entry = deliver("repair,cross-check,compare,convert", saved(tmp_path / "in.blend"), status=1)
    rows = rows_of("command-line", "Field")
    assert set(entry) == {name for row in rows for name in names_in(row[0])}
    for fields, content in rows:
        for value in (entry[name] for name in names_in(fields) if name != "steps"):
            if isinstance(own := value[0] if isinstance(value, list) and value else value, dict):
                named = set(names_in(content))
                assert set(own) <= named | {a + b for a in named for b in named if b[0] == "_"}
    assert all(entry[name] for name in ("edits", "world", "skipped", "findings", "checks", "comparison", "glb"))


# The tutorial


def test_the_tutorials_detour_is_baked_edited_and_restored():
    run("add_example", example="DETOUR")
    dart = bpy.context.object
    first, last = poses_of(dart)
    assert ops.use_method(row="SLERP") == {"FINISHED"}
    assert np.ptp(speeds := steps(playback(dart, np.arange(first, last + 1)))) < 0.05 * speeds.mean()
    key_pose(dart, 20, (40, 30, -50))
    poses = playback(dart, times := (first, 20, last))
    run("update")
    assert travel(dart, first, last) == pytest.approx(steps(poses).sum(), abs=0.5)
    run("restore")
    assert dart.rotation_mode == "XYZ" and frames_of(dart) == list(times)
    assert worst(playback(dart, times), poses) < 0.002


def test_the_tutorials_long_way_round_is_a_fault_of_320_degrees():
    run("add_example", example="LONG_WAY")
    dart = bpy.context.object
    [finding], span = run("scan").findings, frames_of(dart)
    assert (finding.kind, finding.amount, round(travel(dart, *span))) == ("SIGN_FLIP", "320°", 340)
    run("repair", listed=True)
    assert travel(dart, *span) == pytest.approx(20, abs=0.01)


# Conventions


@pytest.mark.parametrize(
    ("job", "options"),
    [
        ("bake", {}),
        ("set_turns", {"turns": 1}),
        ("convert", {}),
        ("smooth", {"cutoff": 2}),
        ("reduce", {}),
        ("repair", {}),
        ("compare", {"methods": {"SLERP"}}),
        ("rotate_about_axis", {"frame_start": 3, "frame_end": 9}),
        ("aim", {"frame_start": 3, "frame_end": 9}),
    ],
)
def test_an_edit_is_one_undo_step(job, options):
    keyed("XYZ", range(1, 21), [(3 * i, 10, (340 + 5 * i) % 360 - 180) for i in range(20)], "LINEAR")
    bpy.context.scene.cursor.location = (3, 2, 1)
    bpy.ops.ed.undo_push()
    before = file_state()
    assert getattr(ops, job)("EXEC_DEFAULT", True, **options) == {"FINISHED"} and file_state() != before
    bpy.ops.ed.undo()
    assert file_state() == before


@pytest.mark.parametrize("job", ["convert", "reduce"])
def test_over_a_hundred_thousand_turns_are_refused(job):
    keyed("XYZ", (1, 1000, 2000), [(0, 0, 0), (10, 20, 30), (0, 0, 360 * 100_500)])
    with pytest.raises(RuntimeError, match="over 100,000 turns"):
        getattr(ops, job)()


@pytest.mark.parametrize("job", ["bake", "convert", "reduce"])
def test_keys_further_apart_than_blender_can_play_are_refused(job):
    for fcurve in curves_of(keyed("XYZ", (1, 10), MILD[:2])):
        fcurve.keyframe_points.foreach_set("co", [1, 0, 2_200_000, 1])
    with pytest.raises(RuntimeError, match="more than Blender can play"):
        getattr(ops, job)()


def test_a_range_follows_a_strips_offset_and_scale():
    obj = keyed("XYZ", CLIP_FRAMES, ARM, "LINEAR")
    push_down(obj, start=101, scale=2)
    outside, inside = np.append(subframes(101, 125, 40), subframes(149, 197, 40)), subframes(125, 149, 40)
    before = playback(obj, outside)
    run("bake", frame_start=125, frame_end=149)
    assert worst(playback(obj, outside), before) < 0.002
    assert worst(playback(obj, inside), Slerp((125, 149), euler(ARM[1:3]))(inside)) <= 0.1


def test_a_manual_frame_range_is_reported():
    obj = keyed("XYZ", (1, 21), ARM[:2])
    curves_of(obj)[0].modifiers.new("NOISE").scale = 30
    bpy.context.scene.frame_end = 40
    assert any("frame range" in note.text for note in run("convert").notes)
    assert obj.animation_data.action.use_frame_range and obj.animation_data.action.frame_range[:] == (1, 21)


def test_a_muted_channel_that_has_to_move_is_replaced_and_reported():
    obj = keyed("XYZ", (1, 21), ARM[1:3])
    curves_of(obj)[1].mute = True
    assert any("muted" in note.text for note in run("bake").notes) and not curves_of(obj)[1].mute


# Bake and editing


@pytest.mark.parametrize(
    ("mode", "turn", "expected"), [("QUATERNION", -340, (20, 20, 340)), ("XYZ", 720, (720, 0, 720))]
)
def test_the_three_paths_turn_as_the_table_says(mode, turn, expected):
    half = np.radians(turn) / 2
    values = np.radians(about_z(0, turn)) if mode == "XYZ" else [(1, 0, 0, 0), (np.cos(half), 0, 0, np.sin(half))]
    obj = key(new_object(mode), (1, 25), values)
    for path, degrees in zip(("AUTO", "SHORTEST", "AS_KEYED"), expected, strict=True):
        run("bake", path=path)
        assert travel(obj, 1, 25) == pytest.approx(degrees, abs=0.2)


def test_a_lone_selected_key_stands_for_the_segment_after_it():
    obj = keyed("XYZ", CLIP_FRAMES, ARM, "LINEAR")
    before, inside = playback(obj, FRAMES), (FRAMES > 13) & (FRAMES < 25)
    select_keys(obj, frames=[13])
    with in_editor():
        run("bake")
    played = playback(obj, FRAMES)
    assert worst(played[~inside], before[~inside]) < 0.002
    assert worst(played[inside], Slerp(CLIP_FRAMES, euler(ARM))(FRAMES[inside])) <= 0.1


def test_an_editor_bakes_the_whole_track_if_asked():
    select_keys(obj := keyed("XYZ", CLIP_FRAMES, ARM, "LINEAR"), frames=[13])
    with in_editor():
        run("bake", selected_keys=False)
    assert worst(playback(obj, FRAMES), Slerp(CLIP_FRAMES, euler(ARM))(FRAMES)) <= 0.1


def test_a_range_is_pinned_until_a_bake_crosses_it():
    obj = keyed("XYZ", CLIP_FRAMES, ARM, "LINEAR")
    run("bake", frame_start=8, frame_end=30)
    assert frames_of(obj, "BREAKDOWN") == [8, 30]
    key_pose(obj, 30, (110, 60, 80))
    run("bake")
    poses = euler([*ARM[:3], (110, 60, 80), *ARM[3:]])
    assert worst(playback(obj, FRAMES), Slerp((1, 13, 25, 30, 37, 49), poses)(FRAMES)) <= 0.1


def test_a_range_may_cut_an_eased_segment():
    obj, outside = keyed("XYZ", (1, 41), ARM[1:3], "QUINT"), np.append(subframes(1, 15, 30), subframes(35, 41, 30))
    before, ends = playback(obj, outside), playback(obj, (15, 35))
    run("bake", frame_start=15, frame_end=35)
    assert worst(playback(obj, outside), before) <= 0.1
    assert travel(obj, 15, 35) == pytest.approx(steps(ends)[0], abs=0.1)


def test_channels_that_cycle_apart_keep_their_poses_in_every_repeat():
    obj, bpy.context.scene.frame_end = new_object(), 60
    cycle(key(key(obj, (1, 6, 11), (0, 0.7, 0), index=0), (1, 9, 18), (0, 1.1, 0), index=2))
    poses = playback(obj, frames := (6, 9, 26, 35, 43, 56))
    assert run("bake").changed and worst(playback(obj, frames), poses) < 0.002


def test_one_ease_runs_through_a_breakdown():
    obj = keyed("XYZ", (1, 21, 41), about_z(0, 45, 90), "LINEAR")
    for point in keys_of(obj):
        point.type = "BREAKDOWN" if point.co.x == 21 else "KEYFRAME"
    run("bake", easing="SINE")
    frames = subframes(1, 41, 100)
    assert worst(playback(obj, frames), euler(about_z(*45 * (1 - np.cos(np.pi * (frames - 1) / 40))))) <= 0.1


def test_an_every_frame_bake_notes_an_error_past_the_tolerance():
    keyed("XYZ", (1, 5), ARM[1:3])
    report = run("bake", keys="EVERY_FRAME")
    assert report.worst.worst_error > 0.1 and any("between" in note.text for note in report.notes)
    assert not run("bake", keys="EVERY_FRAME", tolerance=np.radians(20)).notes


def test_deleting_the_record_makes_the_keys_the_original():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    baked = playback(obj, FRAMES)
    del obj.animation_data.action["rotation_lab"]
    run("bake", method="NLERP")
    assert worst(playback(obj, FRAMES), baked) > 1
    run("restore")
    assert worst(playback(obj, FRAMES), baked) < 0.002


def test_a_generated_key_that_is_retyped_is_a_pose():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("bake")
    pose = playback(obj, [frame := frames_of(obj, "GENERATED")[1]])
    for point in keys_of(obj):
        point.type = "KEYFRAME" if point.co.x == frame else point.type
    run("restore")
    assert frames_of(obj) == sorted([*CLIP_FRAMES, frame]) and worst(playback(obj, [frame]), pose) < 0.002


def test_a_bakes_original_is_restored_in_the_mode_that_it_was_converted_to():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    before = playback(obj, FRAMES)
    run("bake")
    run("convert", mode="QUATERNION")
    assert worst(playback(obj, FRAMES), before) > 5
    run("restore")
    assert obj.rotation_mode == "QUATERNION" and worst(playback(obj, FRAMES), before) <= 0.1


@pytest.mark.parametrize("cause", ["modifier", "delta", "turn", "smooth"])
def test_the_report_says_when_a_record_is_dropped(cause):
    obj, bpy.context.scene.frame_end = keyed("XYZ", (1, 21), ARM[:2]), 21
    run("bake", mode="QUATERNION" if cause == "turn" else "KEEP", keys="EVERY_FRAME" if cause == "smooth" else "FITTED")
    if cause == "modifier":
        curves_of(obj)[0].modifiers.new("NOISE").scale = 30
    obj.delta_rotation_euler.x = cause == "delta"
    jobs = {"turn": ("rotate_about_axis", {"frame_end": 9}), "smooth": ("smooth", {"cutoff": 1})}
    job, options = jobs.get(cause, ("convert", {"mode": "AXIS_ANGLE"}))
    report = run(job, **options)
    assert any("original" in note.text for note in report.notes)
    with pytest.raises(RuntimeError, match="no stored original"):
        ops.restore()


def test_update_and_restore_reach_a_stashed_action_if_all_are_asked_for():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    original = action_state(stashed := obj.animation_data.action)
    run("bake")
    push_down(obj).mute = True
    key(obj, (1, 21), np.radians(ARM[1:3]))
    run("bake")
    run("restore")
    assert action_state(stashed) != original
    run("restore", actions="ALL")
    assert action_state(stashed) == original


# Convert


def _child_of_some_axes():
    holder, obj = keyed("XYZ", CLIP_FRAMES, MILD, name="Holder"), keyed("ZXY", CLIP_FRAMES, ARM)
    constraint = obj.constraints.new("CHILD_OF")
    constraint.target, constraint.use_rotation_x = holder, False
    return obj


def _animated_delta():
    return key(keyed("XYZ", CLIP_FRAMES, ARM), CLIP_FRAMES, np.radians(MILD), prop="delta_rotation_euler")


@pytest.mark.parametrize("build", [_child_of_some_axes, _animated_delta])
def test_flattening_is_a_way_out_for_a_child_of_and_a_delta(build):
    select(obj := build())
    bpy.context.scene.frame_end, before = 49, in_world([obj], FRAMES)
    with pytest.raises(RuntimeError, match="Child Of|delta"):
        ops.convert(mode="AXIS_ANGLE")
    run("flatten", left_alone=True)
    run("convert", mode="AXIS_ANGLE")
    assert obj.rotation_mode == "AXIS_ANGLE" and strayed([obj], before, in_world([obj], FRAMES))[1] <= 0.6


def test_a_driver_with_a_fixed_mode_does_not_stop_a_conversion():
    dial, obj = new_object(name="Dial"), keyed("XYZ", CLIP_FRAMES, MILD)
    add_driver(dial, "location", 0, obj, transform_type="ROT_Z", transform_space="LOCAL_SPACE", rotation_mode="XYZ")
    select(obj)
    before = in_world([dial], FRAMES)
    run("convert")
    assert obj.rotation_mode == "QUATERNION" and np.abs(in_world([dial], FRAMES) - before).max() < 0.003


def test_an_action_constraint_on_an_object_follows_from_order_to_order():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    constraint = obj.constraints.new("ACTION")
    constraint.action, constraint.use_eval_time, constraint.frame_end = set_aside(obj), True, 48
    if hasattr(constraint, "action_slot"):
        constraint.action_slot = constraint.action.slots[0]
    constraint.eval_time, obj.rotation_euler = 0.625, (0, 0, 0)
    before = playback(obj, [1], "matrix_world")
    run("convert", mode="ZXY")
    assert obj.rotation_mode == "ZXY" and worst(playback(obj, [1], "matrix_world"), before) <= 0.1
    assert np.degrees(before.magnitude()) > 30


def test_a_transformation_constraint_keeps_the_order_that_it_read():
    dial, obj = new_object(name="Dial"), keyed("ZXY", CLIP_FRAMES, MILD)
    constraint = dial.constraints.new("TRANSFORM")
    constraint.target, constraint.map_from, constraint.use_motion_extrapolate = obj, "ROTATION", True
    constraint.from_max_x_rot = constraint.to_max_x = 1
    select(obj)
    before = in_world([dial], FRAMES)
    run("convert")
    assert obj.rotation_mode == "QUATERNION" and np.abs(in_world([dial], FRAMES) - before).max() < 0.003


# Compare


def test_the_figures_are_measured_against_the_chosen_row():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    run("compare")
    stored = bpy.context.scene.rotation_lab.comparison
    stored.reference = "0"
    frames = np.arange(1, 49.1, 0.25)
    gaps = errors(playback(obj, frames), playback(stored.rows["NLERP"].copy, frames))
    ops.show_difference(row="NLERP")
    assert gaps[frames == bpy.context.scene.frame_current_final] == pytest.approx(gaps.max(), abs=0.01)


def test_a_comparison_follows_a_strip_and_a_rotation_mode():
    obj = keyed("XYZ", CLIP_FRAMES, ARM)
    strip = push_down(obj)
    run("compare", methods={"SLERP"})
    rows = bpy.context.scene.rotation_lab.comparison.rows
    strip.frame_start_ui = 31
    catch_up()
    assert worst(playback(rows["SLERP"].copy, times := np.add(CLIP_FRAMES, 30)), euler(ARM)) < 0.002
    obj.rotation_mode = "ZYX"
    catch_up()
    assert worst(playback(rows["SLERP"].copy, times), euler(ARM, "ZYX")) < 0.002


def test_a_long_comparison_is_measured_in_longer_steps():
    keyed("XYZ", (1, 4200), about_z(0, 90), "LINEAR")
    [original, _] = run("compare", methods={"SLERP"}).comparison
    assert bpy.context.scene.rotation_lab.comparison.step == 0.5 and original.travelled == pytest.approx(90, abs=0.1)


def test_a_row_that_would_move_poses_cannot_be_used():
    keyed("XYZ", (1, 11, 21), about_z(0, 90, 0))
    run("compare", methods={"THREE_KEY_CUBIC"}, orders={"ZYX"})
    before = file_state()
    for row in ("THREE_KEY_CUBIC", "ZYX"):
        with pytest.raises(RuntimeError, match="would move your poses"):
            ops.use_method(row=row)
    assert file_state() == before


# Reduce and flatten


def test_deleting_the_ledger_lets_a_reduction_start_afresh():
    obj = captured(new_object(), range(1, 91), 1)
    run("reduce", tolerance=np.radians(0.05))
    count, before = len(keys_of(obj)), playback(obj, FRAMES)
    assert "earlier reduction" in run("reduce", tolerance=np.radians(0.05)).summary
    del obj.animation_data.action["rotation_lab_reduced"]
    assert "earlier reduction" not in run("reduce", tolerance=np.radians(0.05)).summary
    assert len(keys_of(obj)) <= count and worst(playback(obj, FRAMES), before) <= 0.05


def test_a_reduction_keeps_extrapolation():
    obj = captured(new_object(), range(1, 61), 1)
    for fcurve in curves_of(obj):
        fcurve.extrapolation = "LINEAR"
    before = playback(obj, frames := subframes(-40, 250, 100))
    assert run("reduce").changed and worst(playback(obj, frames), before) <= 0.5


def test_a_noisy_chain_keeps_its_first_and_last_pose_and_no_curve_gains_a_key():
    rig = new_limb([(0, 0, 0), (0, 0, 0.5), (0, 0, 0.9), (0, 0.1, 1.2)], "XYZ")
    for seed, (bone, frames) in enumerate(
        zip(rig.pose.bones, (range(1, 57), range(1, 57, 11), range(1, 57)), strict=True)
    ):
        noise = np.random.default_rng(seed).normal(0, 0.05, (len(frames), 3))
        key(bone, frames, np.radians(sway(frames, seed, 35) + noise), "LINEAR")
    ends = in_world([rig], (1, 56))
    assert run("reduce").changed and strayed([rig], ends, in_world([rig], (1, 56)))[1] < 0.002
    assert max(len(fcurve.keyframe_points) for fcurve in curves_of(rig.pose.bones[1])) <= 6


def test_the_curves_from_before_a_reduction_go_with_the_file(tmp_path):
    captured(new_object(), range(1, 61), 1)
    run("reduce")
    bpy.ops.wm.open_mainfile(filepath=str(saved(tmp_path / "reduced.blend")))
    with pytest.raises(RuntimeError, match="no before"):
        ops.compare(methods=set(), unreduced=True)


def test_flatten_holds_the_pose_outside_its_range_and_keys_nothing_still():
    obj, still = keyed("XYZ", CLIP_FRAMES, ARM), new_object(name="Still")
    ends = playback(obj, [10, 30])
    run("flatten", frame_start=10, frame_end=30)
    assert worst(playback(obj, [1, 49]), ends) <= 0.5 and not still.animation_data


def test_flatten_leaves_a_constrained_child_of_a_vertex_alone():
    bpy.ops.mesh.primitive_cube_add()
    cube, obj = bpy.context.object, keyed("XYZ", CLIP_FRAMES, ARM)
    obj.parent, obj.parent_type = cube, "VERTEX"
    obj.constraints.new("LIMIT_ROTATION").use_limit_x = True
    select(obj)
    with pytest.raises(RuntimeError, match='"Thing".*vert'):
        ops.flatten()


# Scan, repair and smooth


@pytest.mark.parametrize(("gap", "expected"), [(0.8, []), (1.2, [("OPEN_LOOP", False)])])
@pytest.mark.parametrize("repeat", [cycle, lambda obj: push_down(obj, repeat=3)])
def test_a_loop_is_open_from_one_degree(repeat, gap, expected):
    repeat(keyed("XYZ", (1, 9, 17), about_z(0, 40, gap)))
    assert kinds() == expected


@pytest.mark.parametrize(("length", "count"), [(0.6, 1), (0.7, 0), (1.45, 0), (1.55, 1)])
def test_a_quaternion_is_unnormalised_outside_two_thirds_and_three_halves(length, count):
    key(new_object("QUATERNION"), (1, 11), values_of(euler(about_z(0, 30)), "QUATERNION") * [[1], [length]])
    assert kinds() == [("UNNORMALISED", True)] * count


def test_normalising_is_not_safe_where_channels_have_their_own_frames():
    obj = key(new_object("QUATERNION"), (1, 11), values_of(euler(about_z(0, 30)), "QUATERNION") * [[1], [3]])
    key(obj, [5], [0.1], index=1)
    assert kinds() == [("UNNORMALISED", False)]


def test_no_mend_is_safe_where_a_driver_reads_the_channels():
    obj = keyed("XYZ", (1, 11), about_z(170, -170))
    assert kinds() == [("WRAP", True)]
    add_driver(new_object(name="Dial"), "location", 0, obj, data_path="rotation_euler[2]")
    before = file_state()
    assert not run("repair").repaired and file_state() == before


def test_dead_euler_curves_are_read_as_xyz_where_no_order_passes_through_the_pose():
    obj = keyed("ZYX", CLIP_FRAMES, MILD)
    obj.rotation_mode, obj.rotation_quaternion = "QUATERNION", (0.1, 0.9, -0.3, 0.3)
    run("repair")
    assert worst(playback(obj, CLIP_FRAMES), euler(MILD)) < 0.002


def test_a_fault_in_a_stashed_action_is_listed_with_all_and_can_be_shown():
    obj = keyed("XYZ", (5, 11), about_z(170, -170))
    push_down(obj).mute = True
    key(obj, (1, 9), np.radians(MILD[:2]))
    assert not run("scan").findings and len(run("scan", actions="ALL").findings) == 1
    select()
    assert ops.show_finding(index=0) == {"FINISHED"} and obj.select_get()
    assert bpy.context.scene.frame_current == 5


def test_smoothing_takes_eight_samples():
    noise = np.random.default_rng(0).normal(0, 1, (8, 3))
    obj = keyed("XYZ", range(1, 8), noise[:7], "LINEAR")
    with pytest.raises(RuntimeError, match="no samples to smooth"):
        ops.smooth(cutoff=2)
    key(obj, [8], np.radians(noise[7:]), "LINEAR")
    before = travel(obj, 1, 8)
    run("smooth", cutoff=2)
    assert travel(obj, 1, 8) < before / 2


def test_smoothing_leaves_the_keys_beside_samples_and_hardly_changes_clean_ones():
    frames = [*range(1, 61), 70, 85]
    obj = keyed("XYZ", frames, sway(frames, 1, 40), "LINEAR")
    before = playback(obj, frames)
    run("smooth")
    assert worst(playback(obj, frames), before) < 0.1
    run("smooth", cutoff=0.5)
    gaps = errors(playback(obj, frames), before)
    assert frames_of(obj) == frames and gaps[-2:].max() < 0.002 < 0.3 < gaps.max()


@pytest.mark.parametrize(("count", "expected"), [(39, 0), (40, 1)])
def test_jitter_takes_forty_samples(count, expected):
    keyed("XYZ", range(1, count + 1), np.random.default_rng(0).normal(0, 0.8, (count, 3)), "LINEAR")
    assert kinds() == [("JITTER", False)] * expected


def test_a_long_pop_keeps_its_own_motion_and_is_turned_back():
    bpy.context.scene.render.fps, frames = 60, np.arange(1, 121)
    poses = euler(sway(frames, 2, 30) + 6 * np.sin(frames / 4)[:, None])
    flips = euler(np.outer((frames > 50) & (frames <= 80), [0, 170, 0]))
    obj = key(new_object("QUATERNION"), frames.tolist(), values_of(poses * flips, "QUATERNION"), "LINEAR")
    assert ("POP", False) in kinds()
    run("repair", pops=True)
    assert (
        worst(playback(obj, frames), poses)
        < 5
        < 10
        < worst(Slerp((50, 81), poses[[49, 80]])(frames[50:80]), poses[50:80])
    )


# Rotate and aim


def test_in_object_mode_an_armature_turns_and_not_its_bones():
    rig = new_rig()
    run("rotate_about_axis")
    assert worst(playback(rig, [1]), euler((0, 0, 90))) < 0.002
    assert worst(playback(rig.pose.bones[0], [1]), euler((0, 0, 0))) < 0.002


def test_a_local_axis_is_the_targets_own():
    obj = new_object()
    obj.rotation_euler = np.radians(ARM[1])
    run("rotate_about_axis", space="LOCAL", axis=(1, 0, 0))
    assert worst(playback(obj, [1]), euler(ARM[1]) * euler((90, 0, 0))) < 0.002


def test_a_connected_bone_cannot_turn_about_a_pivot():
    rig = new_limb([(0, 0, 0), (0, 1, 0), (1, 2, 0)])
    select_bones(rig, "1")
    with pytest.raises(RuntimeError, match="connected"):
        ops.rotate_about_axis(pivot=(3, 0, 0))


def test_one_blend_frame_makes_a_cut():
    obj, frames = keyed("XYZ", CLIP_FRAMES, MILD), np.append(np.arange(1, 15), np.arange(36, 50))
    before = playback(obj, frames)
    run("rotate_about_axis", blend="OFFSET", frame_start=15, frame_end=35, blend_frames=1)
    assert worst(playback(obj, frames), before) < 0.002


@pytest.mark.parametrize("job", ["rotate_about_axis", "aim"])
@pytest.mark.parametrize("cause", ["tweak", "solo", "multipl", "animated"])
def test_a_stack_that_keys_cannot_be_solved_for_is_left_alone(cause, job):
    obj, bpy.context.scene.cursor.location = keyed("XYZ", CLIP_FRAMES, MILD), (3, 2, 1)
    strip, animation = push_down(obj), obj.animation_data
    key(obj, (1, 49), np.radians(MILD[1:3]))
    animation.action_blend_type = "MULTIPLY" if cause == "multipl" else "COMBINE"
    animation.nla_tracks[0].is_solo = cause == "solo"
    if cause == "animated":
        for frame, animation.action_influence in ((1, 0.5), (49, 1)):
            animation.keyframe_insert("action_influence", frame=frame)
    animation.nla_tracks.active, strip.select = animation.nla_tracks[0], True
    animation.use_tweak_mode = cause == "tweak"
    before = file_state()
    with pytest.raises(RuntimeError, match=f"(?i){cause}"):
        getattr(ops, job)(frame_start=15, frame_end=35)
    assert file_state() == before


def test_keys_are_solved_over_a_strip_whose_influence_is_keyed():
    obj, frames = keyed("XYZ", CLIP_FRAMES, MILD), subframes(15, 35, 40).repeat(2)  # it lags by one evaluation
    strip = push_down(obj, use_animated_influence=True)
    for frame, strip.influence in ((1, 0), (49, 1)):
        strip.keyframe_insert("influence", frame=frame)
    expected = euler((0, 0, 90)) * playback(obj, frames)[1::2]
    run("rotate_about_axis", blend="OFFSET", frame_start=15, frame_end=35)
    assert worst(playback(obj, frames)[1::2], expected) <= 0.1


def test_the_axis_moves_with_an_animated_parent():
    parent, obj = keyed("XYZ", (1, 21), [(0, 0, 0), (90, 0, 0)], name="Parent"), new_object()
    obj.parent, frames = parent, subframes(1, 21, 40)
    select(obj)
    go_to(1)
    run("rotate_about_axis", frame_start=1, frame_end=21)
    expected = playback(parent, frames) * euler(about_z(*4.5 * (frames - 1)))
    assert worst(playback(obj, frames, "matrix_world"), expected) <= 0.1


@pytest.mark.parametrize("kind", ["light", "speaker"])
def test_a_light_and_a_speaker_aim_along_minus_z(kind):
    obj = new_object(data=bpy.data.lights.new("Lamp", "SPOT") if kind == "light" else bpy.data.speakers.new("Horn"))
    bpy.context.scene.cursor.location = (3, 4, 0)
    run("aim")
    assert np.allclose(playback(obj, [1]).apply([(0, 0, -1), (0, 1, 0)]), [(0.6, 0.8, 0), (0, 0, 1)], atol=1e-5)


def test_aim_points_the_axes_that_it_is_given():
    obj, bpy.context.scene.cursor.location = new_object(), (3, 4, 0)
    run("aim", forward="NEGATIVE_X", up="NEGATIVE_Y")
    assert np.allclose(playback(obj, [1]).apply([(-1, 0, 0), (0, -1, 0)]), [(0.6, 0.8, 0), (0, 0, 1)], atol=1e-5)


def test_a_lone_head_bone_faces_minus_y():
    rig = new_limb([(0, 0, 0), (0, 0, 1)])
    rig.data.bones[0].name, bpy.context.scene.cursor.location = "Head", (5, 0, 0)
    select_bones(rig, "Head")
    rest = playback(rig.pose.bones[0], [1], "matrix")
    run("aim")
    assert worst(playback(rig.pose.bones[0], [1], "matrix"), euler((0, 0, 90)) * rest) < 0.002


def test_an_armature_constraint_counts_as_a_parent():
    rig = new_rig(mode="XYZ")
    rig.pose.bones[0].rotation_euler, obj = np.radians(ARM[2]), new_object()
    holder = obj.constraints.new("ARMATURE").targets.new()
    holder.target, holder.subtarget = rig, "Bone"
    select(obj)
    before = playback(obj, [1], "matrix_world")
    run("rotate_about_axis")
    assert worst(playback(obj, [1], "matrix_world"), euler((0, 0, 90)) * before) < 0.002


# The command line and glTF


def test_a_folder_of_files_becomes_a_folder_of_glbs(tmp_path):
    (tmp_path / "in").mkdir()
    Builder().swaying().save(tmp_path / "in" / "sway.glb")
    captured(new_object(), range(1, 31), 1)
    saved(tmp_path / "in" / "take.blend")
    assert command("reduce", tmp_path / "in", "--output", tmp_path / "out", "--format", "GLB") == 0
    assert [Glb(path).clips for path in sorted((tmp_path / "out").iterdir())] == [["Sway"], ["ThingAction"]]


def test_a_job_acts_on_every_action_and_a_set_takes_commas(tmp_path):
    obj = keyed("XYZ", (1, 9), ARM[:2])
    push_down(obj).mute = True
    key(obj, (1, 9), np.radians(ARM[1:3]))
    select()
    source, report = saved(tmp_path / "in.blend"), tmp_path / "report.json"
    assert command("compare,bake", source, "--methods", "slerp,Squad", "--report", report) == 0
    [entry] = json.loads(report.read_text(encoding="utf-8"))["files"]
    assert [row["label"] for row in entry["comparison"]][1:] == ["Slerp", "Squad"]
    assert {edit["place"]["action"] for edit in entry["edits"]} == {"ThingAction", "ThingAction.001"}
    assert command("convert", source, "--action", "*") == command("flatten", source, "--action", "*") == 2


def test_a_mode_and_every_frame_make_no_difference_to_a_bake_of_a_gltf(tmp_path):
    source = Builder(1).clip("Turn", (0, "rotation", (0, 1, 2), euler(ARM[:3]).as_quat())).save(tmp_path / "in.glb")
    for name, flags in (("plain.glb", ()), ("flagged.glb", ("--mode", "xyz", "--keys", "every_frame"))):
        assert command("bake", source, "--method", "squad", "--output", tmp_path / name, *flags) == 0
    assert source.read_bytes() != (tmp_path / "plain.glb").read_bytes() == (tmp_path / "flagged.glb").read_bytes()
