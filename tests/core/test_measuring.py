"""Measuring by itself, on errors whose size and place are known."""

import ast
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from addon.core import measuring
from addon.core.channels import XYZ
from addon.core.curves.curve import BEZIER, FREE, Cycles, plain_curve
from addon.core.curves.track import Track
from addon.core.measuring.goal import Goal
from addon.core.measuring.peaks import find_peaks
from addon.core.measuring.survey import Survey, survey_all


def about_z(frames, angles, **settings):
    return Track(XYZ, (None, None, replace(plain_curve(np.array(frames), np.array(angles)), **settings)), XYZ.rest)


def test_it_imports_nothing_of_the_fitter_or_the_planners():
    trees = [ast.parse(path.read_text(encoding="utf-8")) for path in Path(measuring.__file__).parent.glob("*.py")]
    modules = {
        node.module.split(".")[0] for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)
    }
    assert "curves" in modules and not modules & {"fitting", "planning"}


@pytest.mark.parametrize("place", [3.01, 4.37, 6.999])
def test_a_spike_between_nodes_is_climbed(place):
    nodes = np.arange(0, 10, 0.5)
    peaks = find_peaks(
        lambda at, _: 1 / (1 + ((at - place) / 0.004) ** 2), nodes, np.array([0, len(nodes)]), np.ones(1)
    )
    assert peaks.errors.max() > 0.9 and peaks.frames[peaks.worst] == pytest.approx(place, abs=0.002)


def test_an_error_that_is_zero_on_every_quarter_frame_is_found():
    frames = np.arange(0, 10.1, 0.25)
    level = about_z(frames, 0 * frames)
    curve = level.curves[2]
    right = curve.right + [0.25 / 3, 0]
    right[17, 1] = 0.045
    bulging = replace(
        curve,
        left=curve.left - [0.25 / 3, 0],
        right=right,
        interpolation=np.full(41, BEZIER, np.uint8),
        handle_types=0 * curve.handle_types + FREE,
    )
    [reading] = survey_all([Survey(Goal(level, (0, 10)), level.with_curves((None, None, bulging)), 0.01)])
    assert (reading.error, reading.frame) == pytest.approx((0.02, 4.25 + 0.25 / 3), rel=0.01)
    assert len(reading.misses) == 1


def test_an_error_that_grows_with_each_repeat_is_found_beyond_what_is_seen():
    cycles = Cycles("NONE", "REPEAT_OFFSET")
    before, result = (about_z([0, 10], [0, end], cycles=cycles) for end in (1, 1.001))
    [endless, bounded] = survey_all([Survey(Goal(before, (0, 50), endless), result, 0.01) for endless in (True, False)])
    assert endless.error > 0.2 and bounded.error == pytest.approx(0.005, rel=0.01)


def test_a_goal_asks_for_new_motion_in_its_spans_and_leaves_free_ones_unjudged():
    before, result = about_z([0, 10, 20, 30], [0, 0, 0, 0]), about_z([0, 5, 10, 15, 20, 30], [0, 0.3, 0, 1, 0, 0])

    def tent(at):
        return XYZ.poses(np.outer(0.25 - np.abs(at - 5) / 20, [0, 0, 1]))

    goal = Goal(before, (0, 30), asked=np.array([[0.0, 10]]), motion=tent, free=np.array([[10.0, 20]]))
    [reading] = survey_all([Survey(goal, result, 1.0)])
    assert (reading.error, reading.frame) == pytest.approx((0.05, 5), abs=1e-6)


@pytest.mark.parametrize(("reach", "other_tip"), [(0.06, 0.3), (0.17, 0.3), (0.25, 0.1)])
def test_a_hump_beside_a_short_handle_is_found(reach, other_tip):
    level = about_z([0, 0.8], [0, 0])
    bent = about_z(
        [0, 0.8],
        [0, 0],
        right=np.array([(0.8 * reach, 0.01), (1, 0)]),
        left=np.array([(-1, 0), (other_tip, -0.008)]),
        interpolation=np.full(2, BEZIER, np.uint8),
        handle_types=np.full((2, 2), FREE, np.uint8),
    )
    [reading] = survey_all([Survey(Goal(level, (0, 0.8)), bent, 1.0)])
    assert reading.error == pytest.approx(np.abs(bent.values_at(np.linspace(0, 0.8, 4001))).max(), rel=0.02)
