"""Smoothing beside Blender's Butterworth filter, on a known motion with noise planted in it.

The floor is the time to read the keys and their handles, and write them back.
"""

import tempfile
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import workloads
from bench_jobs import saved, timed
from bl_ext.user_default.rotation_lab.addon import api
from bl_ext.user_default.rotation_lab.addon.blender.clips import fcurves_of
from scipy.spatial.transform import Rotation
from timing import duration, row, table
from workloads import context, ops

FPS, CUTOFF, NOISE = 60, 6.0, 1.5


def _truth(bones: int, frames: int, pitch: float) -> list[Any]:
    seconds, phases = np.arange(frames)[:, None] / FPS, np.random.default_rng(0).uniform(0, 6, (bones, 3))
    angles = ([0, pitch, 0] + [40, 12, 40] * np.sin(seconds * [3, 4, 2] + own) for own in phases)
    return [Rotation.from_euler("xyz", own, degrees=True) for own in angles]


def _add_capture(truth: list[Any]) -> None:
    """With continuous angles, which is the best that Blender's filter can be given."""
    workloads.add_rig(len(truth), len(truth[0]), "XYZ", 1)
    context.scene.render.fps, random = FPS, np.random.default_rng(1)
    fcurves = iter(fcurves_of(context.object.animation_data.action))
    for poses in truth:
        noisy = poses * Rotation.from_rotvec(random.normal(0, NOISE, (len(poses), 3)), degrees=True)
        for angles in api.continuous_eulers(noisy.as_quat(scalar_first=True)).T:
            fcurve = next(fcurves)
            fcurve.keyframe_points.foreach_set("co", np.column_stack([1 + np.arange(len(angles)), angles]).ravel())
            fcurve.update()


def _error(truth: list[Any]) -> str:
    fcurves, errors = iter(fcurves_of(context.object.animation_data.action)), []
    for poses in truth:
        angles = [[fcurve.evaluate(1 + frame) for frame in range(len(poses))] for fcurve in islice(fcurves, 3)]
        errors.append((poses.inv() * Rotation.from_euler("xyz", np.transpose(angles))).magnitude())
    return f"{np.degrees(np.sqrt(np.square(errors).mean())):.2f}°"


def smooth() -> None:
    columns = ("Motion", "Bones × frames", "Before", "Butterworth", "Smooth", "Speed", "Floor", "Chosen cutoff")
    table(f"Root mean square error at {FPS} fps and {CUTOFF:g} Hz, with {NOISE}° of noise per axis", *columns)
    with tempfile.TemporaryDirectory() as folder:
        for name, pitch, bones, frames in (
            ("clear of lock", 0, 30, 1000),
            ("near lock", 80, 30, 1000),
            ("near lock", 80, 100, 3600),
        ):
            truth = _truth(bones, frames, pitch)
            path = saved(folder, partial(_add_capture, truth))
            cells, times = [_error(truth)], []
            for work in (
                partial(workloads.butterworth, CUTOFF),
                partial(ops.rotation_lab.smooth, cutoff=CUTOFF),
                ops.rotation_lab.smooth,
            ):
                times.append(timed(work, path))
                cells.append(f"{_error(truth)}, {duration(times[-1])}")
            floor = timed(workloads.read_and_write_keys, path)
            speeds = f"{times[0] / times[1]:.2f}×", f"{duration(floor)} ({times[0] / floor:.2f}×)"
            row(name, f"{bones} × {frames:,}", *cells[:3], *speeds, cells[3])
