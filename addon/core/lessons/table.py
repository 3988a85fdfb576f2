"""The table of lessons. A new lesson is one function, one row, and its entry among the options."""

from collections.abc import Callable
from dataclasses import dataclass

from ..arrays import Array
from ..channels import QUATERNION, XYZ, Channels
from . import eulers, quaternions, vectors
from .figure import Figure


@dataclass(frozen=True, eq=False)
class KeyedDart:
    """A real object at the origin, with a comparison to its right."""

    mode: Channels
    poses: Array  # XYZ angles, evenly spaced over the lesson
    methods: tuple[str, ...] = ()
    orders: tuple[str, ...] = ()
    layout: str = "ROW"
    has_chart: bool = False


@dataclass(frozen=True)
class Lesson:
    figure: Callable[[float], Figure]
    frames: int
    span: tuple[float, float]  # of the picture, from left to right
    keyed: KeyedDart | None = None

    def on_frame(self, frame: float) -> Figure:
        return self.figure(min(max((frame - 1) / (self.frames - 1), 0), 1))


LESSONS = {
    "PRODUCTS": Lesson(vectors.products, 241, (-3.2, 3.2)),
    "TRANSFORMS": Lesson(vectors.transform_orders, 193, (-5.6, 6)),
    "LOOK_AT": Lesson(vectors.look_at, 289, (-3.6, 3.6)),
    "ORDER": Lesson(
        eulers.orders, 145, (-1.5, 15), KeyedDart(XYZ, eulers.IN_TURN, orders=("XZY", "YXZ", "YZX", "ZXY", "ZYX"))
    ),
    "GIMBAL_LOCK": Lesson(
        eulers.gimbal_lock, 241, (-8.1, 1.7), KeyedDart(XYZ, eulers.INTO_LOCK, ("SLERP",), (), "GHOST")
    ),
    "DETOUR": Lesson(
        eulers.detour, 49, (-2.3, 7.7), KeyedDart(XYZ, eulers.INTO_LOCK, ("SLERP", "AXIS_ANGLE"), has_chart=True)
    ),
    "RODRIGUES": Lesson(vectors.rodrigues, 241, (-3.2, 3.2)),
    "QUATERNION": Lesson(quaternions.half_angles, 289, (-3.8, 3.8)),
    "LONG_WAY": Lesson(
        quaternions.long_way,
        73,
        (-5, 7),
        KeyedDart(QUATERNION, quaternions.FLIPPED, ("SLERP", "NLERP"), has_chart=True),
    ),
    "UNEVEN_SPEED": Lesson(
        quaternions.uneven_speed,
        49,
        (-5, 7),
        KeyedDart(QUATERNION, quaternions.WIDE, ("SLERP", "NLERP"), has_chart=True),
    ),
    "SPHERE": Lesson(quaternions.on_the_sphere, 193, (-3.9, 3.9)),
}
