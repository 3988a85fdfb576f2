"""What the lessons draw and say, against SciPy."""

import re

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from addon.core.lessons import eulers, quaternions, vectors
from addon.core.lessons.figure import RIGHT, UP, YELLOW
from addon.core.lessons.table import LESSONS
from addon.options import EXAMPLES

TIMES = np.random.default_rng(0).uniform(0, 1, 12).tolist()


def said(figure, line):
    return [float(number.replace("−", "-")) for number in re.findall(r"−?\d+\.?\d*", figure.formula[line][0])]


def test_the_menu_lists_every_lesson():
    assert list(EXAMPLES) == list(LESSONS)


@pytest.mark.parametrize("name", LESSONS)
def test_a_lesson_stays_in_its_picture_and_its_numbers_change(name):
    lesson, formulas = LESSONS[name], set()
    for frame in (-5, *np.linspace(1, lesson.frames, 25)):
        figure = lesson.on_frame(frame)
        formulas.add(tuple(figure.formula))
        assert all(len(text) <= 70 for text, _ in figure.formula)
        for points, _ in (*figure.thin, *figure.thick, *figure.solids):
            assert lesson.span[0] < (points @ RIGHT).min() and (points @ RIGHT).max() < lesson.span[1]
            assert np.abs(points @ UP).max() < 0.3 * np.ptp(lesson.span)
    assert len(formulas) > 10


def test_in_the_lock_two_angles_do_the_same_thing():
    def apart(time):
        left, right = (corners - corners.mean(axis=0) for corners, _ in eulers.gimbal_lock(time).solids)
        return np.abs(left - right).max()

    assert apart(1 / 16) > 0.5 and said(eulers.gimbal_lock(1 / 16), 2)[0] == 90
    assert max(map(apart, np.linspace(0.5, 1, 9) - 0.01 * np.arange(9))) < 1e-12
    assert said(eulers.gimbal_lock(9 / 16), 0) == [0, 90, 50] and said(eulers.gimbal_lock(9 / 16), 2) == [0, 0]


@pytest.mark.parametrize("time", TIMES)
def test_the_numbers_are_right(time):
    turned = Rotation.from_rotvec(2 * np.pi * time * vectors.AXIS).apply(vectors.VECTOR)
    figure = vectors.rodrigues(time)
    assert np.allclose(said(figure, 3), turned, atol=0.005)
    assert np.allclose(np.sum([said(figure, line)[-3:] for line in range(3)], axis=0), turned, atol=0.015)
    [arrow] = [points for points, colour in figure.thick if colour == YELLOW]
    assert np.allclose(arrow[1] - arrow[0], turned)

    z, x, y = (said(vectors.look_at(time), line) for line in range(3))
    assert np.allclose(np.cross(x, y), z, atol=0.015) and x[2] == 0 and y[2] > 0

    figure = quaternions.half_angles(time)
    q = Rotation.from_quat(said(figure, 1)[-4:], scalar_first=True)
    assert np.allclose(q.apply([0, 1, 0]), said(figure, 2), atol=0.025)
    assert said(figure, 1)[-4] == pytest.approx(np.cos(2 * np.pi * time), abs=0.005)

    z, y, x, stray = said(eulers.orders(time), 0) + said(eulers.orders(time), 1)[-1:]
    first, other = Rotation.from_euler("xyz", (x, y, z), True), Rotation.from_euler("zyx", (z, y, x), True)
    assert np.degrees((first.inv() * other).magnitude()) == pytest.approx(stray, abs=1.5)

    assert said(quaternions.uneven_speed(time), 0)[-1] == pytest.approx(179 * time, abs=0.5)


def test_transforms_end_where_their_order_says():
    noses = [said(vectors.transform_orders(1), line)[-3:] for line in range(3)]
    assert noses == [[1.2, 1, 0], [0, 1, 1.2], [0, 1, 2.16]]
