"""The kinds of channel. Each is one object that owns its rest values, continuity, symmetries and metric."""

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

__all__ = [
    "AS_NUMBERS",
    "AXIS_ANGLE",
    "EULERS",
    "LOCATION",
    "MODES",
    "QUATERNION",
    "SCALAR",
    "SCALE",
    "XYZ",
    "Channels",
    "Euler",
]
