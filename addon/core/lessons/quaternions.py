"""Lessons on quaternions, and on the ways from one to the next."""

from functools import cache

import numpy as np

from ..arrays import TURN, Array
from ..channels import QUATERNION, XYZ
from ..interpolation.keys import Keys, Sampler, in_time, locate
from ..interpolation.methods import METHODS
from ..interpolation.polynomial import lerp
from ..interpolation.spherical import nlerp, slerp
from ..report import short_label
from ..rotation.axis_angle import quaternion_from_rotation_vector
from ..rotation.euler import quaternion_from_euler
from ..rotation.quaternion import angle_between, matrix_from_quaternion, rotate_by_quaternion
from ..rotation.vector import dot, unit
from .figure import AXES, GREY, ORIGIN, RIGHT, TO_VIEWER, UP, WHITE, YELLOW, Colour, Figure, angle, number, numbers

FLIPPED = np.radians([(0, 0, 80), (0, 0, -260)])
WIDE = np.radians([(0, 0, -89.5), (0, 0, 89.5)])
ON_THE_SPHERE = np.radians([(-15, 0, 160), (60, 20, 150), (55, -25, 275), (-15, 15, 255), (15, 0, 205)])
KEY_TIMES = np.array([0, 0.3, 0.5, 0.8, 1])
SPHERES = (
    ("SLERP", "NLERP", "AXIS_ANGLE"),
    ("SQUAD", "BEZIER", "SPLINE"),
    ("EULER_LINEAR", "EULER_CUBIC", "THREE_KEY_CUBIC"),
)
SLERP, NLERP = METHODS["SLERP"].colour, METHODS["NLERP"].colour
TICKS = 40


def _flat(quaternions: Array) -> Array:
    """Turns about Z, in the plane of the screen: w to the right and z up."""
    return quaternions[..., :1] * RIGHT + quaternions[..., 3:] * UP


def _dial(figure: Figure, **named: Array) -> None:
    figure.circle(TO_VIEWER, 1, GREY)
    figure.segments([-RIGHT, RIGHT, -UP, UP], GREY)
    for name, quaternion in named.items():
        figure.spot(_flat(quaternion), WHITE)
        figure.label(name, 1.25 * _flat(quaternion))


def _hand(figure: Figure, quaternion: Array, colour: Colour) -> None:
    figure.arrow(_flat(quaternion), colour)


def half_angles(time: float) -> Figure:
    figure, theta = Figure(), 2 * TURN * time
    q, p = quaternion_from_rotation_vector(theta * AXES[2]), AXES[1]
    turned = rotate_by_quaternion(p, q)
    figure.move(-1.8)
    _dial(figure, **{"1": np.eye(4)[0], "−1": -np.eye(4)[0], "k": np.eye(4)[3]})
    figure.arc(0.4 * RIGHT, TO_VIEWER, theta / 2, YELLOW)
    _hand(figure, q, YELLOW)
    figure.move(1.8)
    figure.dart(matrix_from_quaternion(q))
    figure.circle(AXES[2], 1.3, GREY)
    figure.arrow(1.3 * AXES[2], GREY, "n")
    figure.arrow(1.3 * p, GREY, "p")
    figure.arrow(1.3 * turned, SLERP, "p′")
    figure.say(f"θ ={angle(theta)}")
    figure.say(f"q  = (cos θ/2, n sin θ/2) = {numbers(q)}", YELLOW)
    figure.say(f"p′ = q p q*               =        {numbers(turned)}", SLERP)
    return figure


def long_way(time: float) -> Figure:
    figure, share, (start, negated) = Figure(), np.array(time), quaternion_from_euler(FLIPPED)
    blended, direct = unit(lerp(start, negated, share)), slerp(start, negated, share)
    figure.move(-3.2)
    _dial(figure, **{"": start, "q": -negated, "−q": negated})
    figure.label("start", 1.25 * _flat(start) + 0.2 * RIGHT - 0.12 * UP)
    figure.segments([_flat(start), _flat(negated)], WHITE)
    _hand(figure, blended, WHITE)
    _hand(figure, direct, SLERP)
    for name, end, now, colour in ((" q", -negated, direct, SLERP), ("−q", negated, blended, WHITE)):
        gone, whole = (2 * np.arccos(np.clip(dot(start, own), -1, 1)) for own in (now, end))
        figure.say(f"To {name} = {numbers(end)}:{angle(gone)} of{angle(whole)}", colour)
    return figure


def uneven_speed(time: float) -> Figure:
    figure, ends, shares = Figure(), quaternion_from_euler(WIDE), np.linspace(0, 1, 9)
    figure.move(-3.2)
    _dial(figure, **{"q₁": ends[0], "q₂": ends[1]})
    figure.segments(_flat(ends), NLERP)
    for method, formula, colour, reach in (
        (slerp, "(q₁ sin (1 − t)θ + q₂ sin tθ) / sin θ", SLERP, 1.12),
        (nlerp, "unit((1 − t) q₁ + t q₂)              ", NLERP, 0.88),
    ):
        ticks, now = _flat(method(ends[0], ends[1], shares)), method(ends[0], ends[1], np.array(time))
        figure.segments(np.stack([ticks, reach * ticks], axis=1), colour, True)
        _hand(figure, now, colour)
        figure.say(f"t = {number(time)}  {formula} {angle(angle_between(ends[0], now))}", colour)
    return figure


@cache
def _nose(name: str) -> Sampler:
    method = METHODS[name]
    keys = ON_THE_SPHERE if method.on_angles else QUATERNION.continuous(XYZ.poses(ON_THE_SPHERE))
    poses, kind = in_time(method.build(Keys(KEY_TIMES, keys)), KEY_TIMES), XYZ if method.on_angles else QUATERNION
    return lambda at: rotate_by_quaternion(AXES[1], kind.poses(poses(at)))


def on_the_sphere(time: float) -> Figure:
    figure, now = Figure(), np.array([time])
    for column, names in enumerate(SPHERES):
        figure.move(2.5 * (column - 1), 0.25)
        figure.sphere()
        for key in rotate_by_quaternion(AXES[1], XYZ.poses(ON_THE_SPHERE)):
            figure.spot(key, WHITE, 0.035)
        for number_of, name in enumerate(names):
            nose, method = _nose(name), METHODS[name]
            figure.path(nose(np.linspace(0, 1, 161)), method.colour)
            # Two methods may share a path, so each has its ticks on a side of its own.
            ticks = nose(np.linspace(0, 1, TICKS + 1))
            aside = 0.05 * (-1) ** number_of * unit(np.cross(np.gradient(ticks, axis=0), ticks))
            figure.segments(np.stack([ticks, ticks + aside], axis=1), method.colour)
            figure.spot(nose(now)[0], method.colour)
            figure.segments([ORIGIN, nose(now)[0]], method.colour)
            figure.label(short_label(method.label), -(1.2 + 0.21 * number_of) * UP, method.colour)
    [segment], [share] = locate(KEY_TIMES, now)
    theta = angle_between(*XYZ.poses(ON_THE_SPHERE[segment : segment + 2])) / 2
    first, second = np.sin(np.array([1 - share, share]) * theta) / np.sin(theta)
    figure.say(f"Slerp: (q₁ sin (1 − t)θ + q₂ sin tθ) / sin θ = {number(first)} q₁ + {number(second)} q₂", SLERP)
    figure.say(f"Nlerp: (1 − t) q₁ + t q₂, then normalised    = {number(1 - share)} q₁ + {number(share)} q₂", NLERP)
    return figure
