"""The decision between a spin and a wrap, on seeded tracks. Travel is measured with SciPy."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from addon.core.channels import MODES
from addon.core.curves.curve import plain_curve
from addon.core.curves.track import Track
from addon.core.diagnosis.jumps import find_jumps, jumps_in
from addon.core.diagnosis.mending import mended

TURN, COUNT = 2 * np.pi, 2000


def track_of(mode, frames, values):
    return Track(MODES[mode], tuple(plain_curve(frames, column) for column in values.T), MODES[mode].rest)


def rotations_of(mode, values):
    if mode == "QUATERNION":
        return Rotation.from_quat(values, scalar_first=True)
    if mode == "AXIS_ANGLE":
        return Rotation.from_rotvec(
            values[:, :1] * values[:, 1:] / np.linalg.norm(values[:, 1:], axis=1, keepdims=True)
        )
    return Rotation.from_euler(mode.lower(), values[:, ["XYZ".index(axis) for axis in mode]])


def travel(mode, values):
    at = np.linspace(0, len(values) - 1, 15 * len(values) - 14)
    played = rotations_of(mode, np.transpose([np.interp(at, np.arange(len(values)), column) for column in values.T]))
    return (played[:-1].inv() * played[1:]).magnitude().sum()


def _frames(random, count):
    spacing = random.choice([1, 2, 3, 5, 10])
    return np.cumsum(
        np.full(count, spacing) if random.random() < 0.7 else random.integers(spacing, 2 * spacing + 1, count)
    )


def _smooth(random, mode):
    frames = _frames(random, random.integers(10, 40))
    time = (frames - frames[0]) / np.diff(frames).mean()
    axis = (
        np.eye(3)[random.integers(3)]
        if random.random() < 0.2
        else Rotation.random(random_state=random).apply([1, 0, 0])
    )
    poses = Rotation.from_rotvec(np.radians(random.uniform(5, 40)) * time[:, None] * axis)
    if random.random() < 0.6:
        sway = np.sin(time[:, None] * random.uniform(0.1, 0.4, 3) + random.uniform(0, 6, 3)) * random.uniform(0, 0.8, 3)
        poses = poses * Rotation.from_rotvec(sway)
    poses = Rotation.random(random_state=random) * poses if random.random() < 0.8 else poses
    return frames, MODES[mode].continuous(poses.as_quat(scalar_first=True))


def _scrambled(random, mode, values):
    values, other, count = (
        values.copy(),
        random.random(len(values)) < random.choice([1 / 3, 1 / 2]),
        MODES[mode].angle_count,
    )
    if count == 3:
        values[other] = values[other] * np.where(np.arange(3) == "XYZ".index(mode[1]), -1, 1) + np.pi
    else:
        values[other] *= -1
    if (way := random.integers(3)) < 2:
        values[:, :count] -= TURN * np.rint(values[:, :count] / TURN)
    if way:
        values[:, :count] += (
            TURN * random.integers(-1, 2, (len(values), count)) * (random.random((len(values), 1)) < 0.6)
        )
    return values


def _repaired(mode, frames, values):
    faults = find_jumps(track := track_of(mode, frames, values))
    return mended(track, [fault for fault in faults if fault.safe]).key_values, faults


def test_scrambled_tracks_come_back_smooth_or_are_listed():
    listed, silent = [], []
    for seed in range(COUNT):
        random, mode = np.random.default_rng(seed), list(MODES)[seed % len(MODES)]
        frames, clean = _smooth(random, mode)
        values, faults = _repaired(mode, frames, _scrambled(random, mode, clean))
        assert (rotations_of(mode, values).inv() * rotations_of(mode, clean)).magnitude().max() < 1e-4
        if travel(mode, values) > 1.01 * travel(mode, clean) + np.radians(2):
            (listed if any(not fault.safe for fault in faults) else silent).append(seed)
    assert not silent and len(listed) <= COUNT / 100


def _intended(random, mode, kind):
    """Whole turns on top of poses that are either smooth or unrelated."""
    frames, way = np.cumsum(random.integers(3, 16, count := random.integers(2, 12))), random.choice([-1, 1])
    wobble = np.radians(random.choice([0, 5, 25]))
    poses = wobble * np.sin(
        frames[:, None] * random.uniform(0.02, random.choice([0.08, 3]), 3) + random.uniform(0, 6, 3)
    )
    if kind == "propeller":
        frames = _frames(random, count + 3)
        pace = random.uniform(100, 235) if mode == "QUATERNION" else random.choice([360, 720, random.uniform(100, 900)])
        poses, turned = (
            np.resize(poses, (count + 3, 3)) / 5,
            np.radians(pace) * (frames - frames[0]) / np.diff(frames).max(),
        )
    else:
        steps, parts = np.zeros(count), random.integers(3, 5) if mode == "QUATERNION" else random.integers(1, 4)
        for _ in range(random.integers(1, 3)):
            first, whole = (
                random.integers(1, count),
                360 if kind == "backflip" else random.choice([360, 540, 720, 1080]),
            )
            steps[first : first + parts] = np.radians((360 if mode == "QUATERNION" else whole) / parts) * random.choice(
                [-1, 1]
            )
        turned = steps.cumsum()
    if mode == "AXIS_ANGLE":
        return frames, np.column_stack([way * turned + poses[:, 0], poses * [1, 1, 0] + [0, 0, 1]])
    poses[:, random.integers(3)] += way * turned
    return frames, MODES["XYZ"].poses(poses) if mode == "QUATERNION" else poses


def test_intended_spins_backflips_and_propellers_stay():
    changed = []
    for seed in range(COUNT):
        random, mode = np.random.default_rng(seed), list(MODES)[seed % len(MODES)]
        frames, values = _intended(random, mode, ("spin", "backflip", "propeller")[seed % 3])
        changed += [seed] * any(fault.safe for fault in find_jumps(track_of(mode, frames, values)))
    assert not changed


@pytest.mark.parametrize("order", ["XYZ", "ZXY", "YZX"])
def test_a_steady_turn_with_a_third_of_its_keys_in_the_other_solution(order):
    for seed in range(100):
        random = np.random.default_rng(seed)
        axis, start = Rotation.random(random_state=random).apply([1, 0, 0]), Rotation.random(random_state=random)
        poses = start * Rotation.from_rotvec(np.radians(19) * np.arange(20)[:, None] * axis)
        values = (clean := MODES[order].continuous(poses.as_quat(scalar_first=True))).copy()
        other = random.random(20) < 1 / 3
        values[other] = values[other] * np.where(np.arange(3) == "XYZ".index(order[1]), -1, 1) + np.pi
        values, _ = _repaired(order, 3 * np.arange(20), values - TURN * np.rint(values / TURN))
        assert travel(order, values) <= 1.01 * travel(order, clean) + np.radians(2), seed


@pytest.mark.parametrize("turn", [360, -360])
def test_a_flip_and_a_flip_back_are_listed_and_stay(turn):
    values = np.radians(np.arange(6)[:, None] * [2, 3, 4] + np.outer(np.arange(6) == 2, [0, 0, turn]))
    faults = find_jumps(track_of("XYZ", 8 * np.arange(6), values))
    assert [(fault.kind, fault.frame, fault.safe) for fault in faults] == [("LONG_WAY", at, False) for at in (8, 16)]


def test_an_angle_keeps_no_pace_about_an_axis_that_swings_round():
    values = np.array([[-53, 0.7, 0.3, 0.6], [-22, 0.2, 0.7, 0.7], [31, 0.9, -0.4, 0], [46, 1, -0.1, 0.2]])
    values[:, 0] = np.radians(values[:, 0])
    short = values * [[1], [1], [-1], [-1]]
    sound, _ = _repaired("AXIS_ANGLE", np.arange(4), values)
    assert travel("AXIS_ANGLE", sound) == pytest.approx(travel("AXIS_ANGLE", short))
    assert travel("AXIS_ANGLE", sound) < travel("AXIS_ANGLE", values) - np.radians(10)


def test_a_track_is_read_alike_among_others():
    tracks = []
    for seed in range(240):
        random, mode = np.random.default_rng(seed), list(MODES)[seed % len(MODES)]
        frames, values = _smooth(random, mode) if seed % 3 else _intended(random, mode, "spin")
        tracks.append(track_of(mode, frames, _scrambled(random, mode, values) if seed % 3 else values))
    for track, faults in zip(tracks, jumps_in(tracks), strict=True):
        assert [(f.kind, f.frame, f.safe) for f in faults] == [(f.kind, f.frame, f.safe) for f in find_jumps(track)]
