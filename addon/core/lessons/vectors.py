"""Lessons on vectors and transforms."""

import numpy as np

from ..arrays import TURN
from ..rotation.axis_angle import rotate_about_axis
from ..rotation.euler import quaternion_from_euler
from ..rotation.transform import (
    matrix_from_look_at,
    transform_from_quaternion,
    transform_from_scale,
    transform_from_translation,
    transform_points,
)
from ..rotation.vector import cross, dot, length, part_across, part_along, unit
from .figure import AXES, BLUE, GREEN, GREY, ORIGIN, RED, UP, WHITE, YELLOW, Figure, angle, number, numbers, phase

AXIS, VECTOR = unit(np.array([0.25, 0.0, 1.0])), np.array([1.6, 0.0, 0.7])
TRANSFORM_ORDERS = ("TRS", "RTS", "SRT")


def products(time: float) -> Figure:
    figure, u = Figure(), 1.5 * AXES[0]
    v = rotate_about_axis(AXES[0], AXES[2], np.array(TURN * time))
    along, normal = part_along(v, u), cross(u, v)
    figure.path([u, u + v, v, along], GREY)
    figure.arc(0.35 * AXES[0], AXES[2], TURN * time, WHITE)
    for vector, colour, name in ((u, RED, "u"), (v, GREEN, "v"), (normal, BLUE, "u × v")):
        figure.arrow(vector, colour, name)
    figure.arrow(along, YELLOW, start=0.03 * UP)
    figure.say(f"θ ={angle(TURN * time)}")
    figure.say(f"u · v   = |u||v| cos θ   = {number(dot(u, v))}", YELLOW)
    figure.say(f"|u × v| = |u||v||sin θ|  = {number(length(normal))}", BLUE)
    figure.say(f"|u × v|² + (u · v)²      = {number(dot(normal, normal) + dot(u, v) ** 2)} = |u|²|v|²")
    return figure


def rodrigues(time: float) -> Figure:
    figure, theta = Figure(), TURN * time
    along, across, side = part_along(VECTOR, AXIS), part_across(VECTOR, AXIS), cross(AXIS, VECTOR)
    turned = rotate_about_axis(VECTOR, AXIS, np.array(theta))
    figure.move(0, -0.7)
    figure.arrow(0.85 * AXIS, GREY, "n", 1.2 * AXIS)
    figure.arrow(VECTOR, GREY)
    figure.label("u", VECTOR / 2 - 0.2 * UP, GREY)
    figure.arc(VECTOR, AXIS, TURN, GREY)
    figure.arc(VECTOR, AXIS, theta, YELLOW)
    figure.arrow(along, BLUE)
    figure.label("u∥", along / 2 - 0.25 * AXES[0], BLUE)
    for vector, colour, name in ((across, RED, "u⊥"), (side, GREEN, "n × u")):
        figure.segments([along, along + vector], colour)
        figure.label(name, along + 1.25 * vector, colour)
    figure.arrow(np.cos(theta) * across, RED, start=along)
    figure.arrow(np.sin(theta) * side, GREEN, start=along + np.cos(theta) * across)
    figure.arrow(turned, YELLOW, "u′")
    figure.say(f"u′ =    u∥ = (u · n) n        {numbers(along)}", BLUE)
    figure.say(f"   + cos{angle(theta)} · u⊥            {numbers(np.cos(theta) * across)}", RED)
    figure.say(f"   + sin{angle(theta)} · (n × u)       {numbers(np.sin(theta) * side)}", GREEN)
    figure.say(f"   =                          {numbers(turned)}", YELLOW)
    return figure


def transform_orders(time: float) -> Figure:
    figure = Figure()
    for column, (order, colour) in enumerate(zip(TRANSFORM_ORDERS, (WHITE, YELLOW, BLUE), strict=True)):
        done = {step: phase(time, 0.05 + 0.25 * i, 0.25 + 0.25 * i) for i, step in enumerate(reversed(order))}
        shift, turn, stretch = 1.2 * done["T"], np.radians(90 * done["R"]), 1 + 0.8 * done["S"]
        steps = {
            "T": transform_from_translation(shift * AXES[0]),
            "R": transform_from_quaternion(quaternion_from_euler(-turn * AXES[1])),
            "S": transform_from_scale(np.array([1, 1, stretch])),
        }
        matrix = np.linalg.multi_dot([steps[step] for step in order])
        figure.move(3.6 * (column - 1), -0.7)
        figure.axes(1.5)
        figure.dart(matrix[:3, :3], colour, matrix[:3, 3])
        figure.label("·".join(order), -1.0 * UP, colour)
        nose = numbers(transform_points(AXES[1], matrix))
        figure.say(f"{'·'.join(order)}   T {number(shift)}  R{angle(turn)}  S {number(stretch)}   nose {nose}", colour)
    return figure


def look_at(time: float) -> Figure:
    figure, up = Figure(), AXES[2]
    target = np.array([2.1 * np.cos(TURN * time), 2.1 * np.sin(TURN * time), 0.3 + 0.7 * np.sin(2 * TURN * time)])
    x, y, z = (frame := matrix_from_look_at(ORIGIN, target, up)).T
    figure.segments([ORIGIN, target], GREY)
    figure.spot(target, YELLOW, 0.08)
    figure.label("target", target + 0.25 * UP, YELLOW)
    figure.circle(x, 1, GREY)
    figure.dart(0.45 * frame @ np.array([-AXES[0], AXES[2], AXES[1]]))
    for vector, colour, name in ((1.5 * up, WHITE, "up"), (x, RED, "x"), (y, GREEN, "y"), (z, BLUE, "z")):
        figure.arrow(vector, colour, name)
    figure.say(f"z = unit(target − eye) = {numbers(z)}", BLUE)
    figure.say(f"x = unit(up × z)       = {numbers(x)}", RED)
    figure.say(f"y = z × x              = {numbers(y)}", GREEN)
    return figure
