"""Pops, and what looks like one, on seeded samples."""

import numpy as np
import pytest
from scipy.ndimage import median_filter

from addon.core.channels import LOCATION, XYZ
from addon.core.curves.curve import plain_curve
from addon.core.curves.track import Track
from addon.core.diagnosis.finding import faults_in
from addon.core.filters.runs import NEARBY, Joined, Setting, runs_in

FRAMES = np.arange(120)
KINDS = pytest.mark.parametrize("kind", [XYZ, LOCATION], ids=str)


def capture(kind, added, seed=0, count=120, noise=0.1, fps=30):
    """A sway with these degrees added from its sample 50 on. A location moves as far as the angles do."""
    random = np.random.default_rng(seed)
    angles = 15 * np.sin(FRAMES[:, None] * random.uniform(0.02, 0.1, 3) + random.uniform(0, 6, 3))
    angles[50 : 50 + len(added), 2] += added
    values = np.radians(angles + random.normal(0, noise, angles.shape))[:count]
    curves = tuple(plain_curve(FRAMES[:count], column) for column in values.T)
    return Track(kind, curves, kind.rest), Setting(fps, np.radians(6))


def pops_in(subjects):
    return [[(own.frame, own.end) for own in faults if own.kind == "POP"] for faults in faults_in(subjects)]


@KINDS
@pytest.mark.parametrize(
    "added",
    [
        [50] * 20,
        [25] * 6,
        50 * (FRAMES[:64] // 8 % 2),
        [110, *[60] * 69],
        60 * (1 + 0.5 * 0.3 ** FRAMES[:70]),
        20 * (-0.8) ** FRAMES[:20],
        15 * (-1) ** FRAMES[:5],
    ],
    ids=["held", "glance", "blinker", "cut and jolt", "cut that settles", "dying shake", "short shake"],
)
def test_a_held_pose_a_cut_with_a_jolt_or_a_shake_is_no_pop(kind, added):
    assert not any(pops_in([capture(kind, added, seed) for seed in range(10)]))


@KINDS
def test_a_track_has_the_same_pops_among_others(kind):
    counts = np.random.default_rng(0).choice([8, 30, 52, 53, 55, 70, 120], 80)
    subjects = [capture(kind, [30] * (1 + seed % 6), seed, count, seed % 3) for seed, count in enumerate(counts)]
    together = pops_in(subjects)
    assert any(together) and together == [pops_in([subject])[0] for subject in subjects]


def test_the_noise_is_a_running_median_within_each_run():
    subjects = [capture(LOCATION, [], seed, count, 1 + seed) for seed, count in enumerate([120, 8, 40, 17])]
    joined = Joined([run for [run] in runs_in(subjects)])
    padded = (np.pad(own, NEARBY, "reflect") for own in np.split(joined.strays, joined.bounds[1:-1]))
    wanted = np.concatenate([median_filter(own, 2 * NEARBY + 1)[NEARBY:-NEARBY] for own in padded])
    assert (joined.noise_at(np.arange(len(wanted))) == wanted).all()
    assert joined.is_quieter(1.001 * wanted).all() and not joined.is_quieter(wanted).any()
