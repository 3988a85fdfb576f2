"""Lessons on Euler angles. Their keyed darts are in the scene; the figures add what those cannot show."""

import numpy as np

from ..arrays import TURN, Array
from ..interpolation.methods import METHODS
from ..interpolation.polynomial import lerp
from ..interpolation.spherical import slerp
from ..rotation.euler import gimbal_distance, quaternion_from_euler
from ..rotation.quaternion import angle_between
from .figure import BLUE, RED, UP, WHITE, YELLOW, Figure, angle, number, phase

INTO_LOCK = np.radians([(15, -30, -90), (180, 90, 45)])
IN_TURN = np.radians([(0, 0, 0), (90, 0, 0), (90, 45, 0), (90, 45, 90), (90, 45, 90)])


def _product(angles: Array, order: str = "XYZ") -> str:
    return " ".join(f"R{axis.lower()}({angle(angles['XYZ'.index(axis)])})" for axis in reversed(order))


def _apart(a: Array, b: Array, order: str = "XYZ") -> str:
    return angle(angle_between(quaternion_from_euler(a), quaternion_from_euler(b, order)))


def gimbal_lock(time: float) -> Figure:
    figure, middle = Figure(), np.radians(90) * phase(time, 0.25, 0.5)
    swing = 0.0 if 0.25 < time < 0.5 else np.radians(50) * np.sin(4 * TURN * time)
    turned = np.array([(swing, middle, 0), (0, middle, -swing)])
    for right, angles, name, colour in zip((-6.4, -3.3), turned, "XZ", (RED, BLUE), strict=True):
        figure.move(right)
        figure.gimbal(angles)
        figure.label(f"Turning {name}", -1.6 * UP, colour)
        figure.say(_product(angles), colour)
    figure.move(0)
    figure.label("Keyed into the lock", -1.6 * UP)
    gap = gimbal_distance(turned[0])
    figure.say(
        f"Rings X and Z are{angle(gap)} apart, and the two darts{_apart(*turned)}", WHITE if gap > 1e-6 else YELLOW
    )
    return figure


def detour(time: float) -> Figure:
    figure, share, ends = Figure(), np.array(time), quaternion_from_euler(INTO_LOCK)
    angles, direct = lerp(INTO_LOCK[0], INTO_LOCK[1], share), slerp(ends[0], ends[1], share)
    figure.say(f"(1 − t) A + t B = {_product(angles)}")
    stray = angle_between(quaternion_from_euler(angles), direct)
    figure.say(f"At t = {number(time)} that is{angle(stray)} from the direct arc", METHODS["SLERP"].colour)
    return figure


def orders(time: float) -> Figure:
    figure, times = Figure(), np.linspace(0, 1, len(IN_TURN))
    angles = np.array([np.interp(time, times, channel) for channel in IN_TURN.T])
    figure.say(f"XYZ = {_product(angles)}   the original")
    figure.say(f"ZYX = {_product(angles, 'ZYX')}   is{_apart(angles, angles, 'ZYX')} from it", YELLOW)
    return figure
