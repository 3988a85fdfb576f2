"""How to get from one pose to the next."""

from dataclasses import dataclass

import numpy as np

from ..interpolation.methods import METHODS, Method

Quaternion = tuple[float, float, float, float]
ENDS = "ENDS"  # a timing for slerp that keeps only the keyed angular velocity at each end, to straighten a detour
SPLINE_REACH = 8  # keys: a spline's tangent hears under 0.01% of one that is further off


@dataclass(frozen=True)
class Recipe:
    """Stored with a bake, so its fields are plain values, named as in the bake's options."""

    method: str = "SLERP"
    timing: str = "KEYED"
    easing: str = "NONE"
    ease: str = "IN_OUT"
    path: str = "AUTO"
    keys: str = "FITTED"
    tolerance: float = float(np.radians(0.1))
    # To keep the horizon: the turn from the channels' space to the world, and from Y forward and Z up to the target's.
    horizon: tuple[Quaternion, Quaternion] | None = None

    @property
    def way(self) -> Method:
        return METHODS[self.method]

    @property
    def keeps_timing(self) -> bool:
        return self.timing == "KEYED" and self.easing == "NONE"

    @property
    def reach(self) -> int:
        """How many gaps away a change of pose or timing still shows."""
        if self.method == "SPLINE":
            return SPLINE_REACH
        return int(self.way.smooth)

    @property
    def every_frame(self) -> bool:
        return self.keys == "EVERY_FRAME"
