"""Check the in-house mathematics against Blender's, on the selection's keys and on a seeded set."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..blender.keys import evaluated
from ..blender.reading import live_fcurves, read_track
from ..blender.reference import ROUNDING, Cases, Outcome, outcomes
from ..blender.targets import Target
from ..core.arrays import Array
from ..core.channels import Euler
from ..core.curves.evaluation import evaluate
from ..core.curves.soundness import check_sound
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.report import Check, Job, Message, Report, counted
from ..core.rotation.axis_angle import axis_angle_from_quaternion, quaternion_from_axis_angle
from ..core.rotation.euler import euler_from_quaternion, quaternion_from_euler
from ..core.rotation.vector import unit
from ..edits.file import File
from ..options import NoOptions

SEED, RANDOM_CASES, MOST_KEYS = 2024, 48, 400
BEZIER_SOLVER = 3e-3  # of a segment's height: Blender's float32 cubic solver where time is nearly quadratic


def _singular_angles() -> Array:
    """Gimbal lock for each middle axis, exactly and nearly; half turns; tiny turns; many turns."""
    locks = [
        np.roll([0.4, sign * (np.pi / 2 - gap), -0.9], shift)
        for shift in range(3)
        for sign in (1, -1)
        for gap in (0, 1e-3)
    ]
    return np.vstack([*locks, np.zeros(3), np.pi * np.eye(3), 1e-5 * np.eye(3), [20.0, -35.0, 50.0]])


def _cases(tracks: Sequence[Track], stride: int) -> Cases:
    random, singular = np.random.default_rng(SEED), _singular_angles()
    angles = [singular, random.uniform(-np.pi, np.pi, (RANDOM_CASES, 3))]
    # Each locked pose is built in an order whose middle axis is the one at ±90°.
    orders = ["XYZ"] * 4 + ["XZY"] * 4 + ["YXZ"] * (len(singular) - 8)
    poses = [np.vstack([quaternion_from_euler(row, order) for row, order in zip(singular, orders, strict=True)])]
    poses.append(unit(random.normal(size=(RANDOM_CASES, 4))))
    for track in tracks:
        values = track.key_values[::stride]
        poses.append(track.kind.poses(values))
        angles.append(values if isinstance(track.kind, Euler) else euler_from_quaternion(poses[-1]))
    quaternions = np.vstack(poses)
    half_turns = np.insert(unit(random.normal(size=(4, 3))), 0, np.pi, axis=1)
    quaternions[len(singular) : len(singular) + 4] = quaternion_from_axis_angle(half_turns)
    count = len(quaternions)
    inputs = (
        quaternions, np.roll(quaternions, -1, axis=0), np.vstack(angles), axis_angle_from_quaternion(quaternions),
        random.uniform(-1, 1, (count, 3)), random.uniform(0, 1, count),
    )  # fmt: skip
    return Cases(*(array.astype(np.float32).astype(float) for array in inputs))


def _playback(track: Track, fcurves: dict[int, Any], stride: int) -> Iterator[Outcome]:
    for channel, curve in enumerate(track.curves):
        if curve and len(curve) > 1 and not curve.modified:
            frames = (curve.frames[:-1] + np.float32(0.37) * np.diff(curve.frames))[::stride].astype(float)
            heights = np.ptp([curve.values[:-1], curve.right[:-1, 1], curve.left[1:, 1], curve.values[1:]], axis=0)[
                ::stride
            ]
            allowed = ROUNDING * (1 + np.abs(curve.values).max()) + BEZIER_SOLVER * heights * (not curve.is_straight)
            yield ("F-curve playback", np.abs(evaluate(curve, frames) - evaluated(fcurves[channel], frames)), allowed)


def _table(results: Iterator[Outcome]) -> list[Check]:
    merged: dict[str, list[Array]] = {}
    for name, differences, allowed in results:
        merged.setdefault(name, []).append(np.array(np.broadcast_arrays(differences, allowed)))
    checks = []
    for name, parts in merged.items():
        differences, allowed = np.hstack(parts)
        failed = ~(differences <= allowed)
        worst = np.where(failed | ~failed.any(), np.nan_to_num(differences, nan=np.pi), -1).argmax()
        figures = np.degrees(np.nan_to_num([differences[worst], allowed[worst]], nan=np.pi)).tolist()
        checks.append(Check(name, len(differences), figures[0], figures[1], not failed.any()))
    return checks


def cross_check(file: File, targets: Sequence[Target], options: NoOptions) -> Job:
    report, tracks = Report("cross_check"), {}
    for target in targets:
        for clip in file.chosen_clips(target.obj, "ACTIVE"):
            if (track := read_track(file, target, clip)) and track.keyed:
                try:
                    check_sound(track)
                    tracks[track] = live_fcurves(file, target, clip, track.kind)
                except RotationError as error:
                    report.skipped.append(Message(clip.place_of(target), str(error)))
    yield 0.3
    stride = sum(len(track.frames) for track in tracks) // MOST_KEYS + 1
    playback = (outcome for track, fcurves in tracks.items() for outcome in _playback(track, fcurves, stride))
    report.checks = _table(outcomes(_cases(list(tracks), stride))) + _table(playback)
    failed = [check.operation for check in report.checks if not check.passed]
    agreed = f"All {counted(len(report.checks), 'operation')} agree with Blender"
    report.headline = f"Blender disagrees on: {', '.join(failed)}" if failed else agreed
    return report
