"""What a lesson shows on one frame, and the view that it is laid out for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .. import dart
from ..arrays import TURN, Array
from ..rotation.axis_angle import rotate_about_axis
from ..rotation.euler import matrix_about, matrix_from_euler
from ..rotation.transform import matrix_from_look_at
from ..rotation.vector import cross, dot, length, unit

Colour = Sequence[float]
VIEW_ANGLES = np.radians([64.0, 0, 28])
RIGHT, UP, TO_VIEWER = matrix_from_euler(VIEW_ANGLES).T
AXES, ORIGIN = np.eye(3), np.zeros(3)
RED, GREEN, BLUE = AXIS_COLOURS = (1.0, 0.35, 0.4), (0.55, 0.86, 0.15), (0.35, 0.65, 1.0)
WHITE, GREY, YELLOW = (0.95, 0.95, 0.95), (0.5, 0.5, 0.5), (1.0, 0.85, 0.25)
_TRIANGLES = np.array([(face[0], *face[i : i + 2]) for face in dart.FACES for i in range(1, len(face) - 1)])
_LIGHT = unit(TO_VIEWER + UP - RIGHT / 2)
ARROWHEAD = 0.14


def numbers(values: Array) -> str:
    """In columns that keep still as they change."""
    return "(" + ", ".join(number(value) for value in values) + ")"


def number(value: float | Array) -> str:
    return f"{round(float(value), 2) + 0.0:5.2f}".replace("-", "−")


def angle(radians: float | Array) -> str:
    return f"{round(float(np.degrees(radians))):4d}°".replace("-", "−")


def phase(time: float, start: float, end: float) -> float:
    """From 0 to 1 between two shares of the time, eased."""
    share = min(max((time - start) / (end - start), 0), 1)
    return share * share * (3 - 2 * share)


@dataclass
class Figure:
    formula: list[tuple[str, Colour]] = field(default_factory=list)
    thin: list[tuple[Array, Colour]] = field(default_factory=list)  # pairs of points
    thick: list[tuple[Array, Colour]] = field(default_factory=list)
    solids: list[tuple[Array, Array]] = field(default_factory=list)  # corners of triangles, and their colours
    labels: list[tuple[str, Array, Colour]] = field(default_factory=list)
    at: Array = field(default_factory=lambda: ORIGIN)  # the origin of what is added next

    def move(self, right: float, up: float = 0.0) -> None:
        self.at = right * RIGHT + up * UP

    def say(self, text: str, colour: Colour = WHITE) -> None:
        self.formula.append((text, colour))

    def label(self, text: str, point: Array, colour: Colour = WHITE) -> None:
        self.labels.append((text, self.at + point, colour))

    def segments(self, ends: Array | Sequence[Array], colour: Colour, thick: bool = False) -> None:
        (self.thick if thick else self.thin).append((self.at + np.reshape(ends, (-1, 3)), colour))

    def path(self, points: Array | Sequence[Array], colour: Colour, thick: bool = False) -> None:
        self.segments(np.repeat(points, 2, axis=0)[1:-1], colour, thick)

    def arc(self, start: Array, axis: Array, size: float, colour: Colour, thick: bool = False) -> None:
        self.path(rotate_about_axis(start, axis, np.linspace(0, size, 64)), colour, thick)

    def circle(self, axis: Array, radius: float, colour: Colour, thick: bool = False) -> None:
        self.arc(radius * matrix_from_look_at(ORIGIN, axis, AXES[2])[:, 0], axis, TURN, colour, thick)

    def arrow(self, vector: Array, colour: Colour, name: str = "", start: Array = ORIGIN) -> None:
        if (size := float(length(vector))) < 1e-3:
            return
        tip, head = start + vector, min(ARROWHEAD, size / 2)
        side, _, along = head * matrix_from_look_at(ORIGIN, vector, AXES[2]).T
        barbs = tip - along + rotate_about_axis(0.3 * side, along, np.arange(10) * TURN / 10)
        self.segments([start, tip, *(point for barb in barbs for point in (tip, barb))], colour, True)
        if name:
            self.label(name, tip + 0.22 * unit(vector - dot(vector, TO_VIEWER) * TO_VIEWER), colour)

    def spot(self, point: Array, colour: Colour, size: float = 0.045) -> None:
        rim = point + rotate_about_axis(size * RIGHT, TO_VIEWER, np.linspace(0, TURN, 13))
        corners = np.stack(np.broadcast_arrays(point, rim[:-1], rim[1:]), axis=1).reshape(-1, 3) + size * TO_VIEWER
        self.solids.append((self.at + corners, np.tile(colour, (len(corners), 1))))

    def dart(self, matrix: Array, colour: Colour = WHITE, place: Array = ORIGIN) -> None:
        corners = (np.array(dart.POINTS) @ matrix.T + place)[_TRIANGLES]
        normals = unit(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        shades = (0.4 + 0.6 * np.abs(normals @ _LIGHT)).repeat(3)
        self.solids.append((self.at + corners.reshape(-1, 3), shades[:, None] * colour))

    def axes(self, size: float = 1.0) -> None:
        for axis, colour in zip(AXES, AXIS_COLOURS, strict=True):
            self.segments([ORIGIN, size * axis], colour)

    def sphere(self) -> None:
        for axis in (TO_VIEWER, AXES[2]):
            self.circle(axis, 1, GREY)

    def gimbal(self, angles: Array) -> None:
        """An XYZ one: each ring carries those inside it, and turns about the pins that hold it."""
        carrier = AXES
        for channel, radius in ((2, 1.25), (1, 1.15), (0, 1.05)):
            axis, colour = carrier[:, channel], AXIS_COLOURS[channel]
            self.circle(axis, radius, colour, True)
            self.segments([radius * axis, -radius * axis], colour)
            carrier = carrier @ matrix_about(angles[channel], "XYZ"[channel])
        self.dart(carrier)
