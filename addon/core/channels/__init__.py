"""The kinds of channel. Each is one object that owns its rest values, continuity, symmetries and metric."""

from copy import copy

from ..rotation.euler import ORDERS
from .axis_angle import AxisAngle
from .euler import Euler
from .kind import Channels
from .quaternion import Quaternion
from .vector import Vector

QUATERNION, AXIS_ANGLE = Quaternion(), AxisAngle()
EULERS = {order: Euler(order) for order in ORDERS}
XYZ = EULERS["XYZ"]
MODES: dict[str, Channels] = {mode.name: mode for mode in (QUATERNION, *EULERS.values(), AXIS_ANGLE)}
LOCATION = Vector("location", (0.0, 0.0, 0.0))
SCALE = Vector("scale", (1.0, 1.0, 1.0))
SCALAR = Vector("value", (0.0,))  # any one channel, judged by its own value
# A mode's channels as plain numbers, which is what they are to a layer that adds them.
AS_NUMBERS = {mode: Vector(mode.prop, tuple(mode.rest), mode.name) for mode in MODES.values()}
# What a glTF file animates of a node: its translation, rotation and scale.
IN_ENGINE: tuple[Channels, ...] = tuple(map(copy, (LOCATION, QUATERNION, SCALE)))
for _kind in IN_ENGINE:
    _kind.in_engine = True

__all__ = [
    "AS_NUMBERS",
    "AXIS_ANGLE",
    "EULERS",
    "IN_ENGINE",
    "LOCATION",
    "MODES",
    "QUATERNION",
    "SCALAR",
    "SCALE",
    "XYZ",
    "Channels",
    "Euler",
]
