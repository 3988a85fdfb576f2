"""From glTF to glTF, judged by a reader of the specification, by Khronos' validator and by three.js."""

import base64
import json
import socket

import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon import cli
from bl_ext.user_default.rotation_lab.addon.blender import opening
from bl_ext.user_default.rotation_lab.addon.gltf import reducing
from gltf_files import Builder, asset_of, deliver, spare_bytes, strayed, turning
from gltf_reader import Glb, apart
from rigging import containers, euler, sample, sway
from scipy.spatial.transform import Rotation

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
TIMES = np.arange(60) / 30


def reduced(builder, folder, *flags, **settings):
    source = builder.save(folder / "in.glb")
    return Glb(source), *deliver("reduce", source, *flags, **settings)


def complaint(capsys, source, status=2):
    assert cli.main(["reduce", str(source), "--output", str(source.with_name("never.glb"))]) == status
    assert not source.with_name("never.glb").exists()
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "most_bytes"),
    [("mannequin.glb", 176_000), ("fox.glb", 32_700), ("rigged_figure.glb", None), ("interpolation.glb", None)],
)
def test_real_files_shrink_within_the_bounds_and_are_otherwise_untouched(name, most_bytes, tmp_path):
    old, (new, entry) = Glb(sample(name)), deliver("reduce", sample(name), folder=tmp_path)
    bounds = old.rig_size / 1000 if old.joints else 0.002, 0.5
    distance, angle = strayed(old, new)
    assert distance <= bounds[0] and angle <= 0.5 and (strayed(old, new, in_three_js=True) <= bounds).all()
    assert entry["glb"]["worst_error"] >= 0.95 * angle - 0.002 and entry["glb"]["distance"] >= 0.95 * distance
    assert all(edit["change"] == edit["worst_error"] for edit in entry["edits"])
    assert new.animation_bytes <= (most_bytes or old.animation_bytes)
    assert asset_of(new) == asset_of(old) and spare_bytes(new) <= spare_bytes(old)


@pytest.mark.parametrize(("name", "most_bytes"), [("dab.bvh", 59_000), ("cartwheel.bvh", 96_000)])
def test_exported_captures_hold_the_bounds_in_few_bytes(name, most_bytes, tmp_path):
    opening.open_file(sample(name))
    bpy.ops.export_scene.gltf(filepath=str(source := tmp_path / "in.glb"))
    old, (new, _) = Glb(source), deliver("reduce", source)
    seconds, bounds = np.linspace(*old.span(0), 5000), (old.rig_size / 1000, 0.5)
    assert np.less_equal(apart(old.worlds(0, seconds), new.worlds(0, seconds)), bounds).all()
    assert (strayed(old, new, in_three_js=True) <= bounds).all() and new.animation_bytes <= most_bytes


def test_a_capture_is_no_larger_for_looser_bounds(tmp_path):
    """At twice the bounds one joint of dab's spine has times of its own, between joints that share theirs."""
    opening.open_file(sample("dab.bvh"))
    bpy.ops.export_scene.gltf(filepath=str(source := tmp_path / "in.glb"))
    old, tight = Glb(source), deliver("reduce", source)[0]
    loose, _ = deliver("reduce", source, "--distance", old.rig_size / 500, "--tolerance", 1)
    assert loose.animation_bytes < tight.animation_bytes and (strayed(old, loose) <= (old.rig_size / 500, 1)).all()


def _noisy(builder, name, count):
    """As in a capture, the noise is in each link's own pose in the world, so that the next link takes it back."""
    random, above, channels = np.random.default_rng(count), Rotation.identity(count), []
    for node in range(len(builder.nodes)):
        noise = Rotation.from_rotvec(random.normal(0, 0.001, (count, 3)))
        world = Rotation.from_quat(turning(np.arange(count) / 4, node)) * noise
        channels.append((node, "rotation", np.arange(count) / 30, (above.inv() * world).as_quat()))
        above = world
    return builder.clip(name, *channels, (0, "translation", np.arange(count) / 30, sway(range(count), 9, 0.1)))


@pytest.mark.parametrize("flags", [(), ("--samples-only",)])
def test_culling_saves_bytes_in_each_long_clip_of_a_reel(flags, monkeypatch, tmp_path):
    builder = _noisy(_noisy(_noisy(Builder(6), "Long", 240), "Short", 20), "Longer", 249)
    old, new, _ = reduced(builder, tmp_path, "--distance", 0.01, *flags)
    monkeypatch.setattr(reducing, "WORTH_CULLING", np.inf)
    _, fitted, _ = reduced(builder, tmp_path, "--distance", 0.01, *flags)
    for clip in (0, 2):
        keys = [sum(len(own[0]) for own in glb.channels(clip).values()) for glb in (new, fitted)]
        seconds = old.channels(clip)[0, "rotation"][0] if flags else np.linspace(*old.span(clip), 3000)
        assert np.less_equal(apart(old.worlds(clip, seconds), new.worlds(clip, seconds)), (0.01, 0.5)).all()
        assert keys[0] < 0.95 * keys[1]
    assert new.animation_bytes < fitted.animation_bytes


def test_a_mirrored_chain_is_culled_as_well_as_a_plain_one(tmp_path):
    sizes = []
    for scale in ([1, 1, 1], [-1, 1, 1]):
        builder = _noisy(Builder(6), "Long", 300)
        builder.nodes.append({"name": "Top", "scale": scale, "children": [0]})
        builder.json["scenes"][0]["nodes"] = [6]
        sizes.append(reduced(builder, tmp_path, "--distance", 0.01)[1].animation_bytes)
    assert sizes[1] < 1.03 * sizes[0]


def test_a_culling_that_passes_the_bounds_is_not_written(monkeypatch, tmp_path):
    monkeypatch.setattr(reducing, "CULLED", (3.0,))
    old, new, entry = reduced(_noisy(Builder(6), "Long", 300), tmp_path, "--distance", 0.01)
    assert strayed(old, new)[0] <= entry["world"]["distance"] <= 0.01 and new.animation_bytes < old.animation_bytes


def test_steps_stay_steps_and_cubics_stay_cubics(tmp_path):
    old, (new, _) = Glb(sample("interpolation.glb")), deliver("reduce", sample("interpolation.glb"), folder=tmp_path)
    kinds = [[[own[2] for own in glb.channels(clip).values()] for clip in range(9)] for glb in (old, new)]
    assert kinds[0] == kinds[1] and {own[0] for own in kinds[1]} == {"STEP", "LINEAR", "CUBICSPLINE"}


@pytest.mark.parametrize("rate", [24, 30, 60, 30000 / 1001, 7.3])
def test_the_report_is_what_an_engine_shows_at_any_rate(rate, tmp_path):
    old, new, entry = reduced(
        Builder().swaying(rate=rate).swaying("Other", rate, 400, 9), tmp_path, "--distance", 0.004
    )
    distance, angle = strayed(old, new)
    assert distance <= entry["world"]["distance"] <= 0.004 and 0.8 * entry["glb"]["worst_error"] <= angle <= 0.5
    assert (strayed(old, new, in_three_js=True) <= (0.004, 0.5)).all()
    assert new.animation_bytes < 0.6 * old.animation_bytes and not spare_bytes(new)
    assert entry["glb"]["animation_bytes"] == pytest.approx(new.animation_bytes, abs=200)


def test_kicks_of_one_frame_at_60_fps_all_stay(tmp_path):
    moves, times = np.zeros((600, 3)), np.arange(600) / 60
    moves[29::59, 0] = 0.1
    old, new, _ = reduced(Builder(1).clip("Kicks", (0, "translation", times, moves)), tmp_path)
    assert np.abs(new.worlds(0, times)[:, 0, :3, 3] - moves).max() <= 0.0005
    assert len(new.channels(0)[0, "translation"][0]) <= 33


def _dressed():
    builder = Builder()
    attributes = builder.json["meshes"][0]["primitives"][0]["attributes"]
    builder.swaying("Zebra").swaying("Ápple 팔", seed=5)
    attributes["NORMAL"], attributes["TANGENT"] = (
        builder.accessor([(0, 0, 1)] * 3),
        builder.accessor([(1, 0, 0, 1)] * 3),
    )
    attributes["_HEAT"] = builder.accessor([1, 2, 3])
    builder.json["asset"] |= {"copyright": "© Rotation Lab", "extras": {"list": [1, 2.5, None, "\ud800"]}}
    builder.json["images"] = [{"mimeType": "image/png", "bufferView": builder.view(PNG)}]
    builder.nodes[1]["extras"] = builder.json["animations"][1]["extras"] = {"loop": True}
    builder.json["animations"][0]["channels"][0]["extras"] = builder.json["animations"][0]["samplers"][0]["extras"] = 7
    return builder


def test_extras_tangents_attributes_names_and_order_stay(tmp_path):
    old, new, _ = reduced(_dressed(), tmp_path)
    assert asset_of(new) == asset_of(old) and not spare_bytes(new)
    assert [own["target"] for own in new.animations[0]["channels"]] == [
        c["target"] for c in old.animations[0]["channels"]
    ]
    assert new.animations[0]["channels"][0]["extras"] == new.animations[0]["samplers"][0]["extras"] == 7


def test_what_an_unknown_extension_refers_to_stays_where_it_is(tmp_path):
    builder = _dressed()
    for seed in range(4):
        builder.clip(f"Still {seed}", *((n, "scale", TIMES, np.ones((60, 3))) for n in range(3)))
    own = {"accessor": builder.accessor([4, 5, 6]), "view": builder.view(b"own data")}
    builder.json |= {"extensionsUsed": ["ACME_notes"], "extensions": {"ACME_notes": own}}
    old, new, _ = reduced(builder, tmp_path)
    assert new.accessor(own["accessor"]).ravel().tolist() == [4, 5, 6] and new.view(own["view"]) == b"own data"
    assert new.json["meshes"] == old.json["meshes"] and asset_of(new) == asset_of(old)
    assert len(new.binary) < len(old.binary) / 2


def test_channels_that_are_not_edited_pass_through_even_from_a_shared_view(tmp_path):
    builder, weights = Builder().swaying().swaying("Other", seed=3), np.float32(np.abs(np.sin(TIMES)))
    builder.json["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": 0}]
    builder.clip("Face", (2, "weights", TIMES, weights), (1, "rotation", TIMES[:40], turning(range(40), 1)))
    start = builder.json["bufferViews"][1]["byteOffset"]
    for accessor in builder.json["accessors"][1:]:
        accessor |= {
            "byteOffset": builder.json["bufferViews"][accessor["bufferView"]]["byteOffset"] - start,
            "bufferView": 1,
        }
    builder.json["bufferViews"][1:] = [{"buffer": 0, "byteOffset": start, "byteLength": len(builder.binary) - start}]
    old, new, _ = reduced(builder, tmp_path, "--action", "Sway", "--action", "Face", "--object", "Link [12]")
    for clip, channel in ((2, (2, "weights")), (0, (0, "rotation")), (0, (0, "translation")), (1, (1, "rotation"))):
        assert all(
            np.array_equal(a, b) for a, b in zip(old.channels(clip)[channel], new.channels(clip)[channel], strict=True)
        )
    assert (
        new.animation_bytes < old.animation_bytes - 500
        and not spare_bytes(new)
        and (strayed(old, new) <= (5e-4, 0.5)).all()
    )


def test_a_channel_goes_only_if_no_clip_moves_it_from_rest(tmp_path):
    still = [(n, "scale", TIMES, np.ones((60, 3))) for n in range(3)]
    builder = Builder().clip("Idle", *still).clip("Grow", *still[:2], (2, "scale", TIMES, 1 + sway(range(60), 1, 0.2)))
    builder.clip("Wait", *still[:2])
    old, new, _ = reduced(builder, tmp_path)
    assert [set(new.channels(clip)) for clip in range(2)] == [{(2, "scale")}] * 2 and len(new.channels(2)) == 1
    assert (strayed(old, new) <= (5e-4, 0.5)).all()


def test_each_channel_takes_the_sampler_of_the_fewest_bytes(tmp_path):
    frames, times = np.arange(1200), np.arange(1200) / 120
    steady = euler(np.outer(frames, [0, 0.4, 0])).as_quat()
    channels = (0, "translation", times, sway(frames / 4, 1, 5)), (0, "rotation", times, steady)
    builder = Builder(1).clip(
        "Mixed", *channels, (0, "scale", times, np.ones((1200, 3)) + frames[:, None] // 400, "STEP")
    )
    old, new, _ = reduced(builder, tmp_path, "--distance", 0.003)
    found = {path: (own[2], len(own[0])) for (_, path), own in new.channels(0).items()}
    assert found["translation"][0] == "CUBICSPLINE" and found["scale"] == ("STEP", 3)
    assert found["rotation"][0] == "LINEAR" and found["rotation"][1] <= 6
    assert (strayed(old, new) <= (0.003, 0.5)).all() and (strayed(old, new, True) <= (0.003, 0.5)).all()


@pytest.mark.parametrize(("tolerance", "component"), [(0.5, 5122), (0.002, 5126)])
def test_rotations_take_16_bits_where_the_bounds_allow(tolerance, component, tmp_path):
    builder = Builder(1).clip("Turn", (0, "rotation", TIMES, euler(np.outer(np.arange(60), [1, 0, 0])).as_quat()))
    old, new, _ = reduced(builder, tmp_path, "--tolerance", tolerance)
    assert new.json["accessors"][new.animations[0]["samplers"][0]["output"]]["componentType"] == component
    assert strayed(old, new)[1] <= tolerance


@pytest.mark.parametrize("job", ["reduce", "repair", "bake", "convert", "flatten", "compare", "update", "restore"])
def test_a_job_that_changes_nothing_writes_the_same_file(job, tmp_path):
    first, _ = deliver("reduce", _dressed().save(tmp_path / "in.glb"))
    again, entry = deliver(job, first.path, name="again.glb")
    assert again.path.read_bytes() == first.path.read_bytes() and not entry["changed"]


def test_reducing_again_holds_the_last_bounds_against_the_first_file(tmp_path):
    old = new = Glb(Builder().swaying(count=300).save(tmp_path / "in.glb"))
    for distance in (0.002, 0.002, 0.0025, 0.01, 0.01):
        new, _ = deliver("reduce", new.path, "--distance", distance, "--tolerance", distance * 200)
        assert (strayed(old, new) <= (distance, distance * 200)).all()
    assert strayed(old, new)[0] > 0.003


def test_strides_sparse_accessors_and_integers_read_as_plain_numbers_do(tmp_path):
    turns, moves = np.rint(turning(range(60), 1) * 32767), np.zeros((60, 3), np.float32)
    moves[[10, 40]] = (0.2, 0, 0), (0, 0.3, 0)
    sizes = np.float32(1 + sway(range(60), 2, 0.1))
    plain, odd = Builder(), Builder()
    sparse = odd.accessor(moves)
    del odd.json["accessors"][sparse]["bufferView"]
    indices = {"bufferView": odd.view(bytes([10, 40])), "componentType": 5121}
    odd.json["accessors"][sparse]["sparse"] = {
        "count": 2,
        "indices": indices,
        "values": {"bufferView": odd.view(moves[[10, 40]].tobytes())},
    }
    strided = odd.accessor(
        sizes, bufferView=odd.view(np.hstack([sizes, sizes]).tobytes(), byteStride=24), byteOffset=12
    )
    outputs = []
    for builder, values in (
        (plain, (turns / 32767, moves, sizes)),
        (odd, (odd.accessor(turns, "int16", normalized=True), sparse, strided)),
    ):
        builder.clip(
            "Clip",
            *((0, path, TIMES, own) for path, own in zip(("rotation", "translation", "scale"), values, strict=True)),
        )
        outputs.append(reduced(builder, tmp_path, name=f"{len(outputs)}.glb")[1])
    assert (strayed(*outputs) <= (1e-4, 0.01)).all()


def _as_text(builder, folder, **buffer):
    document = builder.json | {"buffers": [{"byteLength": len(builder.binary)} | buffer]}
    (folder / "in.gltf").write_bytes(json.dumps(document, indent=1).replace("\n", "\r\n").encode("utf-8-sig"))
    return folder / "in.gltf"


@pytest.mark.parametrize("uri", ["side%20files/d%C3%A4ta.bin", "side files\\däta.bin", None])
def test_a_gltf_with_side_files_gives_the_same_as_a_glb(uri, tmp_path):
    builder = Builder().swaying()
    expected = reduced(builder, tmp_path, name="expected.glb")[1]
    (tmp_path / "side files").mkdir()
    (tmp_path / "side files" / "däta.bin").write_bytes(builder.binary)
    (tmp_path / "side files" / "skin.png").write_bytes(PNG)
    builder.json["images"] = [{"uri": "side%20files/skin.png"}]
    uri = uri or "data:application/octet-stream;base64," + base64.b64encode(builder.binary).decode()
    new, _ = deliver("reduce", _as_text(builder, tmp_path, uri=uri))
    assert not strayed(expected, new)[0] and new.view(new.json["images"][0]["bufferView"]) == PNG


def test_no_uri_reaches_the_network(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        address, builder = f"http://127.0.0.1:{server.getsockname()[1]}", Builder().swaying()
        assert f"{address}/data.bin" in complaint(capsys, _as_text(builder, tmp_path, uri=f"{address}/data.bin"))
        builder.json["images"] = [{"uri": f"{address}/skin.png"}]
        assert cli.main(["reduce", str(builder.save(tmp_path / "in.glb")), "-o", str(tmp_path / "out.glb")]) == 0
        assert Glb(tmp_path / "out.glb").json["images"] == builder.json["images"]
        with pytest.raises(BlockingIOError):
            server.accept()


def test_what_cannot_be_read_is_named(tmp_path, capsys):
    builder = Builder().swaying()
    assert "gone.bin" in complaint(capsys, _as_text(builder, tmp_path, uri="gone.bin"))
    (cut := tmp_path / "cut.glb").write_bytes(builder.save(cut).read_bytes()[:-100])
    assert "cut short" in complaint(capsys, cut)
    builder.json["bufferViews"][2]["extensions"] = {"EXT_meshopt_compression": {"buffer": 0, "byteLength": 8}}
    assert "EXT_meshopt_compression" in complaint(capsys, builder.save(tmp_path / "packed.glb"))


@pytest.mark.parametrize(
    ("times", "row", "words"),
    [(TIMES, np.nan, "no pose at 0.333 s"), (TIMES, 0, "no pose at 0.333 s"), (TIMES[::-1], 0.5, "out of order")],
)
def test_a_damaged_clip_is_named_and_left_while_the_others_are_reduced(times, row, words, tmp_path, capsys):
    turns = turning(range(60), 1)
    turns[10] = row
    source = Builder().clip("Bad", (1, "rotation", times, turns)).swaying().save(tmp_path / "in.glb")
    assert cli.main(["reduce", str(source), "--output", str(tmp_path / "out.glb")]) == 1
    assert any('"Link 1" in "Bad"' in line and words in line for line in capsys.readouterr().out.splitlines())
    new = Glb(tmp_path / "out.glb")
    assert np.array_equal(new.channels(0)[1, "rotation"][1], np.float32(turns), equal_nan=True)
    assert new.animation_bytes < Glb(source).animation_bytes - 500


def _random_channel(random, node, path):
    count, rate = int(random.choice([1, 2, 5, 40, 320])), random.choice([2, 24, 30, 60])
    times = np.unique(
        np.float32(random.choice([0, 0, 0.37]) + np.cumsum(random.choice([1, 1, 1, 0.3, 1e-3], count)) / rate)
    )
    frames, seed, how = (
        times * random.choice([5, 60]),
        random.integers(1000),
        random.choice(["LINEAR", "LINEAR", "STEP", "CUBICSPLINE"]),
    )
    size = random.choice([0, 1e-4, 0.3])
    values = turning(frames, seed, 400 * size) if path == "rotation" else (path == "scale") + sway(frames, seed, size)
    if how == "CUBICSPLINE":
        values = np.stack([random.normal(0, size, values.shape), values, random.normal(0, size, values.shape)], axis=1)
    elif path == "rotation":
        values *= random.choice([-1, 1], (len(values), 1))
    return node, path, times, values.reshape(-1, values.shape[-1]), str(how)


@pytest.mark.parametrize("seed", range(25))
def test_random_files_hold_both_bounds(seed, tmp_path):
    random, builder = np.random.default_rng(seed), Builder(4)
    every = [(node, path) for node in range(4) for path in ("translation", "rotation", "scale")]
    for clip in range(random.integers(1, 4)):
        builder.clip(
            f"Clip {clip}",
            *(_random_channel(random, *every[n]) for n in random.permutation(12)[: random.integers(1, 9)]),
        )
    old, new, _ = reduced(builder, tmp_path, "--distance", 0.003)
    assert (strayed(old, new) <= (0.003, 0.5)).all() and new.animation_bytes <= old.animation_bytes + 150


def _cubic(poses):
    return np.stack([0 * poses, poses, 0 * poses], axis=1).reshape(-1, 4)


def test_repair_mends_a_flip_in_a_cubic_and_touches_nothing_else(tmp_path):
    poses, times = euler([(0, 0, 0), (0, 20, 0), (0, 40, 0)]).as_quat(), [0.5, 1, 1.5]
    files = [
        Builder()
        .swaying()
        .clip("Nod", (1, "rotation", times, _cubic(poses * signs), "CUBICSPLINE"))
        .save(tmp_path / name)
        for name, signs in (("clean.glb", 1), ("flipped.glb", [[1], [-1], [1]]))
    ]
    new, entry = deliver("repair", files[1])
    assert [(own["kind"], own["frame"]) for own in entry["repaired"]] == [("SIGN_FLIP", 15), ("SIGN_FLIP", 30)]
    assert (strayed(Glb(files[0]), new) <= (1e-5, 1e-3)).all()


@pytest.mark.parametrize("flags", [(), ("--frame-start", 30, "--frame-end", 60)])
def test_bake_writes_the_method_as_an_engine_plays_it(flags, tmp_path):
    times, poses = np.arange(4) * 1.25, euler([(0, 0, 0), (100, 30, 0), (20, 120, 40), (0, 0, -90)]).as_quat()
    old = Glb(Builder(1).clip("Turn", (0, "rotation", times, poses)).save(tmp_path / "in.glb"))
    new, entry = deliver("bake", old.path, "--method", "nlerp", *flags)
    seconds = np.random.default_rng(0).uniform(0, 3.75, 400)
    poses *= np.cumprod(np.append(1, np.sign((poses[1:] * poses[:-1]).sum(axis=1))))[:, None]
    lines = np.transpose([np.interp(seconds, times, column) for column in poses.T])
    wanted, inside = old.worlds(0, seconds), (seconds > 1.25) & (seconds < 2.5) if flags else seconds > -1
    wanted[inside, 0, :3, :3] = Rotation.from_quat(lines).as_matrix()[inside]
    assert apart(wanted, new.worlds(0, seconds))[1] <= 0.1
    assert max(edit["change"] for edit in entry["edits"]) == pytest.approx(strayed(old, new)[1], rel=0.05)


@pytest.mark.parametrize("rate", [15, 25, 30, 60, 24000 / 1001])
def test_a_gltf_opened_in_blender_keeps_its_rate_and_its_keys_land_on_whole_frames(rate, tmp_path):
    source = Builder().swaying(rate=rate).save(tmp_path / "in.glb")
    assert cli.main(["repair", str(source), "--output", str(tmp_path / "out.blend")]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert bpy.context.scene.render.fps / bpy.context.scene.render.fps_base == pytest.approx(rate)
    curves = [fcurve for action in bpy.data.actions for own in containers(action) for fcurve in own.fcurves]
    assert np.allclose([[key.co.x for key in fcurve.keyframe_points] for fcurve in curves], np.arange(90), atol=1e-4)


def test_a_file_with_no_animation_is_copied(tmp_path):
    source = Builder().save(tmp_path / "still.glb")
    assert cli.main(["reduce", str(source), "--output", str(output := tmp_path / "out.glb")]) == 0
    assert output.read_bytes() == source.read_bytes()


def test_a_chain_that_is_used_up_leaves_the_others_their_bounds(tmp_path):
    source = sample("fox.glb")
    tail, _ = deliver("reduce", source, "--bone", "*Tail*", folder=tmp_path, name="tail.glb")
    whole, entry = deliver("reduce,scan", tail.path)
    distance, angle = strayed(Glb(source), whole)
    assert whole.animation_bytes < 0.6 * tail.animation_bytes and distance <= whole.rig_size / 1000 and angle <= 0.5
    assert entry["glb"]["distance"] == pytest.approx(strayed(tail, whole)[0], rel=0.2)


def test_a_quantised_mesh_and_one_that_pops_in_are_sized_as_they_show(tmp_path):
    for points, rest, shown in ((16383, 1 / 16383, None), (1, 0, 1)):
        builder = Builder(1)
        builder.json["accessors"][0]["max"], builder.nodes[0]["scale"] = [0.5 * points, 0.5 * points, 0], [rest] * 3
        builder.binary[:36] = (np.frombuffer(builder.binary[:36], "<f4") * points).tobytes()
        grown = [(0, "scale", TIMES[:2], [[0] * 3, [shown] * 3])] if shown else []
        old, new, _ = reduced(builder.clip("Move", (0, "translation", TIMES, sway(6 * TIMES, 1)), *grown), tmp_path)
        places = [glb.worlds(0, np.linspace(0, TIMES[-1], 300))[:, 0, :3, 3] for glb in (old, new)]
        assert (
            0 < np.linalg.norm(np.subtract(*places), axis=1).max() <= 0.0005
            and new.animation_bytes < old.animation_bytes
        )


def test_clips_on_the_links_of_one_chain_hold_the_distance_when_played_together(tmp_path):
    builder = Builder(4)
    for node in range(4):
        builder.clip(f"Link {node}", (node, "rotation", TIMES, turning(range(60), node, 20)))
    old, new, _ = reduced(builder, tmp_path, "--distance", 0.005)
    for glb in (old, new):
        together = {name: own for clip in range(4) for name, own in glb.channels(clip).items()}
        glb.channels = lambda _, together=together: together
    seconds = np.linspace(0, TIMES[-1], 500)
    assert 0 < apart(old.worlds(0, seconds), new.worlds(0, seconds))[0] <= 0.005


def test_rigs_of_one_name_are_sized_apart(tmp_path):
    builder = Builder(3).swaying()
    builder.nodes += [{"name": "Link 0", "translation": [50, 0, 0], "children": [4]}, {"name": "Far"}]
    builder.json["scenes"][0]["nodes"].append(3)
    builder.json["skins"] = [{"joints": [1, 2]}, {"joints": [4]}]
    old, new, _ = reduced(builder, tmp_path)
    assert strayed(old, new)[0] <= 0.001


def test_the_copies_of_an_instanced_mesh_hold_the_distance(tmp_path):
    builder, places = Builder(1), np.array([(0, 0, 0), (20, 0, 0), (0, 0, 20)])
    builder.json["extensionsUsed"] = [name := "EXT_mesh_gpu_instancing"]
    builder.nodes[0]["extensions"] = {name: {"attributes": {"TRANSLATION": builder.accessor(places)}}}
    old, new, _ = reduced(builder.swaying(), tmp_path, "--distance", 0.01)
    seconds = np.linspace(0, 2.9, 300)
    moves = (old.worlds(0, seconds) - new.worlds(0, seconds))[:, 0] @ np.column_stack([places, np.ones(3)]).T
    assert 0 < np.linalg.norm(moves, axis=1).max() <= 0.01


def test_what_an_unknown_extension_refers_to_is_kept_or_named(tmp_path):
    builder = Builder().swaying()
    times = builder.json["animations"][0]["samplers"][0]["input"]
    builder.json["extensionsUsed"] = ["ACME_contacts"]
    builder.json["animations"][0]["extensions"] = {"ACME_contacts": {"input": times, "uri": "steps.wav"}}
    (folder := tmp_path / "elsewhere").mkdir()
    old, new, entry = (
        Glb(source := builder.save(tmp_path / "in.glb")),
        *deliver("reduce", source, "--distance", 0.02, folder=folder),
    )
    assert np.array_equal(new.accessor(times), old.accessor(times)) and "steps.wav" in entry["notes"][0]["text"]


def test_a_scale_that_a_pointer_animates_is_judged_and_passes_through(tmp_path):
    turns = [(node, "rotation", TIMES, turning(np.arange(60) / 4, node, 20)) for node in (1, 2)]
    builder = Builder().clip("Grow", (0, "scale", TIMES, np.linspace([1] * 3, [30] * 3, 60)), *turns)
    target = builder.json["animations"][0]["channels"][0]["target"]
    pointer = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": "/nodes/0/scale"}}}
    builder.json["animations"][0]["channels"][0]["target"] = pointer
    builder.json["extensionsUsed"] = ["KHR_animation_pointer"]
    old, new, entry = reduced(builder, tmp_path, "--distance", 0.02)
    assert new.animations[0]["channels"][0]["target"] == pointer and new.animation_bytes < old.animation_bytes
    for glb in (old, new):
        glb.animations[0]["channels"][0]["target"] = target
    assert np.array_equal(*(glb.channels(0)[0, "scale"][1] for glb in (old, new)))
    assert 0 < strayed(old, new)[0] <= entry["world"]["distance"] <= 0.02
