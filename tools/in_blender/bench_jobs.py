"""Every job through every interface, beside Blender's own tools."""

import io
import math
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import addon_utils
import bpy
import numpy as np
import workloads
from bl_ext.user_default.rotation_lab.addon import api, arguments, options, pipeline, results
from bl_ext.user_default.rotation_lab.addon.blender import files, opening
from bl_ext.user_default.rotation_lab.addon.blender.clips import fcurves_of
from bl_ext.user_default.rotation_lab.addon.blender.reading import live_fcurves, read_track
from bl_ext.user_default.rotation_lab.addon.blender.scenes import go_to
from bl_ext.user_default.rotation_lab.addon.edits.planning import finish
from scipy.spatial.transform import Rotation
from timing import duration, fastest, row, table
from workloads import SAMPLES, context, open_for_timing, ops

ENABLING = """
import addon_utils, numpy, time
start = time.perf_counter()
addon_utils.enable("bl_ext.user_default.rotation_lab")
print("TOOK", time.perf_counter() - start)
"""
Work = Callable[[], Any]


def timed(work: Work, path: Path) -> float:
    with redirect_stdout(io.StringIO()):
        return fastest(work, partial(open_for_timing, path))


def saved(folder: str, build: Work) -> Path:
    opening.empty_file()
    build()
    path = Path(folder, f"{len(list(Path(folder).iterdir()))}.blend")
    files.save_blend(path)
    return path


def samples(*names: str) -> list[Path]:
    missing = [name for name in names if not (SAMPLES / name).exists()]
    if missing:
        print(f"Left out, as they are not in {SAMPLES}: {', '.join(missing)}")
    return [SAMPLES / name for name in names if name not in missing]


def _blender(*command: Any) -> str:
    return subprocess.run([bpy.app.binary_path, "-b", *map(str, command)], capture_output=True, text=True).stdout


def _add_sparse_rig(mode: str, keys: str) -> None:
    workloads.add_rig(100, 1000, mode, 20)
    if keys == "deselected":
        workloads.deselect_keys()


def bake() -> None:
    columns = ("Mode", "Keys", "Operator", "Bake Action", "Ratio")
    table("An every-frame bake of 100 bones × 1,000 frames, keyed every 20", *columns)
    with tempfile.TemporaryDirectory() as folder:
        for mode, keys in (("QUATERNION", "selected"), ("XYZ", "selected"), ("QUATERNION", "deselected")):
            path = saved(folder, partial(_add_sparse_rig, mode, keys))
            ours, theirs = (
                timed(partial(ops.rotation_lab.bake, keys="EVERY_FRAME"), path),
                timed(workloads.bake_action, path),
            )
            row(mode, keys, duration(ours), duration(theirs), f"{theirs / ours:.1f}×")


def compare() -> None:
    columns = ("Character", "Compare", "Bake Action", "Ratio")
    table("Comparing three methods on a whole character's active action", *columns)
    for path in samples("knight.blend", "mannequin.glb"):
        ours, theirs = timed(ops.rotation_lab.compare, path), timed(workloads.bake_action, path)
        row(path.name, duration(ours), duration(theirs), f"{theirs / ours:.2g}×")


def _keyed_poses() -> int:
    """Distinct key frames, per target and action."""
    file, targets = workloads.everything()
    tracks = (read_track(file, target, clip) for target in targets for clip in file.all_clips(target.obj))
    return sum(len(track.frames) for track in tracks if track)


def convert() -> None:
    table("Keyed poses after converting at 0.1°", "Character", "Before", "To XYZ", "And back", "Worst error")
    for path in samples("robot.blend", "knight.blend", "dog.blend"):
        open_for_timing(path)
        before, growths, errors = _keyed_poses(), [], []
        for mode in ("XYZ", "QUATERNION"):
            ops.rotation_lab.convert(mode=mode)
            growths.append(f"{_keyed_poses() / before:.2f}×")
            errors.append(results.reports["convert"].worst.worst_error)
        row(path.name, f"{before:,}", *growths, f"{max(errors):.3f}°")
    if "rotation_mode_convert" in dir(ops.anim):
        _beside_blenders_conversion()


def _orientations(frames: Any) -> Rotation:
    owners, found = context.selected_pose_bones or [context.object], []
    for frame in frames:
        go_to(context.scene, frame)
        found += [owner.matrix_basis.to_quaternion()[:] for owner in owners]
    return Rotation.from_quat(found, scalar_first=True)


def _beside_blenders_conversion() -> None:
    table("Beside Blender's Convert Rotation Mode", "Input", "Its keys alone", "Its bake", "Rotation Lab")
    with tempfile.TemporaryDirectory() as folder:
        inputs = [("One object, five keys", saved(folder, workloads.add_five_keys))]
        for name, path in inputs + [(path.name, path) for path in samples("knight.blend", "dog.blend")]:
            open_for_timing(path)
            first, last = context.object.animation_data.action.frame_range
            frames = np.random.default_rng(0).uniform(first, last, 300)
            before, cells = _orientations(frames), []
            theirs = (partial(ops.anim.rotation_mode_convert, mode="XYZ", bake=bake) for bake in (False, True))
            for work in (*theirs, partial(ops.rotation_lab.convert, mode="XYZ")):
                seconds, curves = timed(work, path), fcurves_of(context.object.animation_data.action)
                keys = sum(len(fcurve.keyframe_points) for fcurve in curves if fcurve.data_path.endswith("_euler"))
                error = np.degrees((before.inv() * _orientations(frames)).magnitude().max())
                cells.append(f"{keys:,} keys, {error:.2f}°, {duration(seconds)}")
            row(name, *cells)


def _peers(job: str, settings: dict[str, Any], many_actions: bool) -> dict[str, Work]:
    """Blender's tools for a job. Those that handle one action at a time are no peers for many."""
    rigify = {"Rigify": partial(workloads.rigify_convert, settings.get("mode", ""))} if context.object.pose else {}
    is_euler = (context.selected_pose_bones or [context.object])[0].rotation_mode in api.ORDERS
    single: dict[str, dict[str, Work]] = {
        "bake": {"Bake Action": workloads.bake_action},
        "convert": {"Bake and Decimate": workloads.bake_then_decimate},
        "reduce": {"Decimate": workloads.decimate},
        "smooth": {"Butterworth": workloads.butterworth},
        "flatten": {"Bake Action": workloads.bake_visual},
        "repair": {"Euler filter": workloads.euler_filter} if is_euler else {},
    }
    return ({} if many_actions and job != "flatten" else single.get(job, {})) | (rigify if job == "convert" else {})


def _baked_and_edited(path: Path) -> None:
    """With one pose of each track changed, so that there is something to update."""
    open_for_timing(path)
    with redirect_stdout(io.StringIO()):
        ops.rotation_lab.bake(actions="ALL")
    file, targets = workloads.everything()
    for target in targets:
        for clip in file.all_clips(target.obj):
            for fcurve in list(live_fcurves(file, target, clip, target.mode).values())[-1:]:
                fcurve.keyframe_points[-1].co_ui.y += 0.05


def _job_row(job: str, mode: str, path: Path) -> None:
    kind = arguments.JOBS[job][0]
    settings = {
        name: value
        for name, value in (("mode", mode), ("actions", "ALL"))
        if hasattr(kind, name) and (job, name) != ("bake", "mode")
    }
    operator = timed(partial(getattr(ops.rotation_lab, job.replace("-", "_")), **settings), path)
    worst = results.reports[job.replace("-", "_")].worst
    direct = timed(lambda: finish(pipeline.JOBS[job](*workloads.everything(), options.built(kind, settings))), path)
    flags = [part for name, value in settings.items() for part in (f"--{name}", value)]
    command = fastest(partial(_blender, "-c", "rotation_lab", job, path, *flags), most=2)
    peers = {name: timed(work, path) for name, work in _peers(job, settings, len(bpy.data.actions) > 1).items()}
    ratio = f"{min(peers.values()) / operator:.2g}×" if peers else ""
    listed = ", ".join(f"{name} {duration(seconds)}" for name, seconds in peers.items())
    row(
        job,
        duration(operator),
        duration(direct),
        duration(command),
        f"{worst.worst_error:.3f}°" if worst else "",
        listed,
        ratio,
    )


def _grouped(path: Path) -> None:
    open_for_timing(path)
    workloads.group_by_bone()


def _with_a_wrap(path: Path) -> None:
    """A capture in which every bone has one wrapped key, so that there is something to repair."""
    open_for_timing(path)
    file, targets = workloads.everything()
    for target in targets[1:]:
        for clip in file.all_clips(target.obj):
            live_fcurves(file, target, clip, target.mode)[0].keyframe_points[100].co.y += 2 * math.pi


def jobs() -> None:
    addon_utils.enable("rigify", default_set=True, persistent=True)
    with tempfile.TemporaryDirectory() as folder:
        inputs = [("One object, five keys", "XYZ", saved(folder, workloads.add_five_keys))]
        for name in ("knight.blend", "mannequin.glb"):
            inputs += [
                (f"Many short actions: {name}", "XYZ", saved(folder, partial(_grouped, path))) for path in samples(name)
            ]
        inputs += [
            (
                "A long capture: ballet.bvh, a wrap in each bone",
                "QUATERNION",
                saved(folder, partial(_with_a_wrap, path)),
            )
            for path in samples("ballet.bvh")
        ]
        for title, mode, path in inputs:
            table(title, "Job", "Operator", "From Python", "Command line", "Worst error", "Peers", "Ratio")
            baked = saved(folder, partial(_baked_and_edited, path))
            for job in (job for job in arguments.JOBS if job != "smooth" or "capture" in title or "mannequin" in title):
                _job_row(job, mode, baked if job in ("update", "restore") else path)
        table("Other times", "What", "Time")
        row("Starting Blender, part of every command line", duration(fastest(partial(_blender, "--python-expr", "0"))))
        took = min(
            float(_blender("--factory-startup", "--python-expr", ENABLING).split("TOOK")[1].split()[0])
            for _ in range(3)
        )
        row("Enabling the add-on, beyond importing NumPy", duration(took))
        for path in samples("ballet.bvh"):
            ours, theirs = timed(workloads.read_and_write_keys, path), timed(workloads.euler_filter, path)
            row(
                f"The floor of a repair of {path.name}: reading its keys and handles, and writing them back",
                f"{duration(ours)} ({theirs / ours:.2g}× the Euler filter)",
            )
        for path in samples("indian_dance.bvh"):
            importing = fastest(partial(opening.IMPORTERS[".bvh"], path), opening.empty_file)
            scanning = timed(ops.rotation_lab.scan, path)
            row(
                f"Scanning {path.name}, which takes {duration(importing)} to import",
                f"{duration(scanning)} ({scanning / importing:.0%})",
            )


def _peak_megabytes() -> float:
    """Linux's figure for this process alone. `resource` would include the peak of the one that started it."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def measure_one(job: str, bones: int, frames: int, step: int) -> None:
    """Runs in a Blender of its own, since a process's peak memory never falls."""
    opening.empty_file()
    workloads.add_rig(bones, frames, "XYZ", step, 10 if job == "reduce" else 1)
    context.view_layer.update()
    before = _peak_megabytes()
    seconds = fastest(getattr(ops.rotation_lab, job), most=1)
    print("MEASURED", seconds, _peak_megabytes() - before, _peak_megabytes())


def scaling() -> None:
    if not Path("/proc/self/status").exists():
        print("The scaling section reads memory use as Linux reports it, so it is left out.")
        return
    table("Growth with size", "Job", "Bones × frames", "Time", "Memory added", "Peak of the whole process")
    for job, step in (("convert", 20), ("convert", 1), ("reduce", 1)):
        for bones, frames in ((10, 3600), (100, 3600), (10, 36_000), (100, 36_000)):
            code = f"import bench_jobs; bench_jobs.measure_one('{job}', {bones}, {frames}, {step})"
            seconds, added, peak = map(
                float, _blender("--python-use-system-env", "--python-expr", code).split("MEASURED")[1].split()[:3]
            )
            row(
                f"{job}, a key every {step}",
                f"{bones} × {frames:,}",
                duration(seconds),
                f"{added:,.0f} MB",
                f"{peak:,.0f} MB",
            )
