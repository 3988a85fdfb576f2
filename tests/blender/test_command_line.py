import json
import os
import subprocess

import bpy
import numpy as np
import pytest
from bl_ext.user_default.rotation_lab.addon import arguments, cli
from judging import playback, quarters, worst
from rigging import ARM, CLIP_FRAMES, MILD, about_z, blender_program, curves_of, euler, key, keyed, new_rig, values_of

BVH = """HIERARCHY
ROOT Hips
{
  OFFSET 0 0 0
  CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
  End Site
  {
    OFFSET 0 1 0
  }
}
MOTION
Frames: 40
Frame Time: 0.0166667
""" + "".join(f"0 0 0 {2 * i} {30 * np.sin(i / 9):.4f} 5\n" for i in range(40))


def command(*words):
    return cli.main([str(word) for word in words])


def saved(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


@pytest.fixture
def arm(tmp_path):
    keyed("QUATERNION", CLIP_FRAMES, ARM)
    return saved(tmp_path / "팔 동작 one.blend")


def test_a_real_process_converts_and_reports(arm, tmp_path):
    before = playback(bpy.context.object, quarters(1, 49))
    output, report = tmp_path / "결과 two.blend", tmp_path / "report.json"
    words = ["convert", arm, "--mode", "zXy", "--tolerance", "0.05", "--output", output, "--report", report]
    done = subprocess.run([blender_program(), "-b", "-c", "rotation_lab", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Converted 1 target to ZXY" in done.stdout
    document = json.loads(report.read_text(encoding="utf-8"))
    assert (document["format"], document["files"][0]["input"]) == (1, str(arm))
    fields = "place mode keys_before keys_after worst_error worst_frame between_samples"
    assert set(document["files"][0]["edits"][0]) >= set(fields.split())
    bpy.ops.wm.open_mainfile(filepath=str(output))
    error = worst(playback(bpy.data.objects["Thing"], quarters(1, 49)), before)
    assert error <= 0.05
    assert document["files"][0]["edits"][0]["worst_error"] == pytest.approx(error, abs=0.002)


def test_a_real_process_never_runs_a_files_scripts(tmp_path):
    keyed("XYZ", (1, 2), about_z(179, -179))
    text = bpy.data.texts.new("startup.py")
    text.write(f"open({str(tmp_path / 'ran')!r}, 'w')")
    text.use_module = True
    words = ["--enable-autoexec", "-b", "-c", "rotation_lab", "scan", saved(tmp_path / "scripted.blend")]
    done = subprocess.run([blender_program(), *words], capture_output=True, text=True)
    assert (done.returncode, (tmp_path / "ran").exists()) == (1, False)
    assert "Angle wrap" in done.stdout


@pytest.mark.parametrize("job", arguments.JOBS)
def test_every_job_has_help_and_runs(job, arm, capsys):
    assert command(job, "--help") == 0
    assert "--report" in capsys.readouterr().out
    if job in ("update", "restore"):
        assert command(job, arm) == 1
        assert command("bake", arm, "--output", arm, "--overwrite") == 0
    if job == "smooth":
        assert command("bake", arm, "--keys", "every_frame", "--output", arm, "--overwrite") == 0
    stored = arm.read_bytes()
    assert command(job, arm) == 0
    assert arm.read_bytes() == stored


@pytest.mark.parametrize(
    "flags",
    [
        ("--mode", "xyx"),
        ("--tolerance", "-1"),
        ("--tolerance", "nan"),
        ("--output", "a.fbx"),
        ("--frame-start", 5, "--frame-end", 2),
        ("--nonsense",),
    ],
)
def test_bad_usage_exits_2(flags, arm, capsys):
    assert command("bake", arm, *flags) == 2
    assert "Traceback" not in capsys.readouterr().err


def test_nothing_is_overwritten_unless_asked(arm, tmp_path, capsys):
    stored, report = arm.read_bytes(), tmp_path / "report.json"
    report.write_text("mine")
    assert (
        command("bake", arm, "--output", arm)
        == command("bake", arm, "--output", tmp_path)
        == command("scan", arm, "--report", report)
        == 2
    )
    assert (arm.read_bytes(), report.read_text()) == (stored, "mine")
    assert "--overwrite" in capsys.readouterr().err
    assert command("bake", arm, "--output", arm, "--overwrite") == 0
    assert arm.read_bytes() != stored
    assert sorted(tmp_path.iterdir()) == sorted([arm, report])


def test_bad_files_are_named_and_do_not_stop_the_rest(arm, tmp_path, capsys):
    whole = arm.read_bytes()
    bad = {
        "empty.bvh": b"",
        "cut.bvh": BVH[:150].encode(),
        "cut-row.bvh": BVH[:-9].encode(),
        "cut-rows.bvh": "".join(BVH.splitlines(True)[:-5]).encode(),
        "wide.bvh": BVH.encode("utf-16"),
        "cut.blend": whole[: len(whole) // 3],
        "noise.glb": b"glTF" * 9,
        "noise.fbx": b"?" * 99,
        "notes.txt": b"hello",
    }
    for name, content in bad.items():
        (tmp_path / name).write_bytes(content)
    inputs = [tmp_path / name for name in (*bad, "absent.blend")]
    assert command("convert", *inputs, arm, "--mode", "xyz", "--output", tmp_path / "out") == 2
    complaints = [line for line in capsys.readouterr().err.splitlines() if line]
    assert [line.split(": ")[1] for line in complaints] == [str(path) for path in inputs]
    assert [path.name for path in (tmp_path / "out").iterdir()] == [arm.name]


def test_bvh_as_windows_saves_it_reads_the_same_and_keeps_its_rate(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "plain.bvh").write_bytes(BVH.encode())
    (tmp_path / "in" / "windows.BVH").write_bytes(BVH.replace("\n", "\r\n").encode("utf-8-sig"))
    assert command("reduce", tmp_path / "in", "--output", tmp_path / "out") == 0
    played = []
    for name in ("plain", "windows"):
        bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out" / f"{name}.blend"))
        render = bpy.context.scene.render
        assert render.fps / render.fps_base == pytest.approx(60, abs=0.01)
        played.append(playback(bpy.data.objects[name].pose.bones[0], range(1, 41)))
    assert worst(*played) < 1e-9


def test_patterns_narrow_the_job(tmp_path):
    rig = new_rig(("Arm.L", "Arm.R", "Leg[1]"))
    for bone in rig.pose.bones:
        key(bone, CLIP_FRAMES, values_of(euler(MILD), "QUATERNION"))
    path, output = saved(tmp_path / "rig.blend"), tmp_path / "out.blend"
    assert command("convert", path, "--mode", "xyz", "--bone", "*.L", "--bone", "Leg[1]", "--output", output) == 0
    bpy.ops.wm.open_mainfile(filepath=str(output))
    assert [bone.rotation_mode for bone in bpy.data.objects["Rig"].pose.bones] == ["XYZ", "QUATERNION", "XYZ"]
    assert command("scan", path, "--object", "Nobody") == command("bake", path, "--action", "Nothing") == 1


def _process(*words, **settings):
    return subprocess.Popen(
        [blender_program(), "-b", *map(str, words)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **settings,
    )


FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
"""


@pytest.mark.skipif(os.name == "nt", reason="it limits the size of files as POSIX does")
@pytest.mark.parametrize(
    ("flag", "name"), [("--output", "out.blend"), ("--output", "out.glb"), ("--report", "out.json")]
)
def test_a_full_disk_is_blamed_on_the_output_and_leaves_the_old_file(flag, name, arm, tmp_path):
    (output := tmp_path / name).write_text("the old one")
    process = _process("--python-expr", FULL_DISK, "-c", "rotation_lab", "bake", arm, flag, output, "--overwrite")
    [complaint] = [line for line in process.communicate()[1].splitlines() if line.startswith("rotation_lab")]
    assert process.returncode == 2 and complaint.startswith(f"rotation_lab: cannot write {output}: ")
    assert sorted(tmp_path.iterdir()) == sorted([arm, output]) and output.read_text() == "the old one"


INTERRUPTING = """
import bpy, os, signal
bpy.app.handlers.save_post.append(bpy.app.handlers.persistent(lambda *_: os.kill(os.getpid(), signal.{})))
"""


@pytest.mark.skipif(os.name == "nt", reason="it sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_run_that_is_interrupted_while_it_writes_leaves_no_partial_file(name, arm, tmp_path):
    words = "-c", "rotation_lab", "bake", arm, "--output", tmp_path / "out.blend"
    process = _process("--python-expr", INTERRUPTING.format(name), *words)
    assert "Wrote" not in process.communicate()[0] and process.returncode != 0
    assert sorted(tmp_path.iterdir()) == sorted([arm, tmp_path / "out.blend"])
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    assert "Thing" in bpy.data.objects


def test_flatten_takes_in_every_scene(tmp_path):
    keyed("XYZ", CLIP_FRAMES, ARM)
    other, follower = bpy.data.scenes.new("Other"), bpy.data.objects.new("Follower", None)
    other.collection.objects.link(follower)
    follower.driver_add("location", 0).driver.expression = "frame / 10"
    bpy.ops.wm.save_as_mainfile(filepath=str(source := tmp_path / "in.blend"), copy=True)
    assert cli.main(["flatten", str(source), "--output", str(tmp_path / "out.blend")]) == 0
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "out.blend"))
    follower = bpy.data.objects["Follower"]
    assert follower.animation_data.drivers[0].mute
    assert curves_of(follower, "location")[0].evaluate(77) == pytest.approx(7.7, abs=0.01)
