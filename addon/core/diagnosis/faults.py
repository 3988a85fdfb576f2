"""What a fault is."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..report import Finding, Place
from ..rotation.quaternion import angle_between

VISIBLE = np.radians(1.0)  # smaller faults are not listed
SAME_POSE = np.radians(0.01)
SHARES = np.linspace(0, 1, 17)  # of a segment, at which its path is read


@dataclass(frozen=True, eq=False)
class Fault:
    kind: str
    frame: float
    size: float  # radians: the needless turn, or how far the pose is off
    remedy: str
    safe: bool = False  # `repair` mends it unasked
    mendable: bool = True  # `repair` mends it when it is chosen
    end: float = 0.0  # the first key after it, from which any symmetry applies
    distance: float = 0.0  # in place of the size, for a location
    symmetry: tuple[Array, Array] | None = None  # a scale and a shift per channel

    def is_taken(self, with_pops: bool) -> bool:
        """By a repair that is given no one fault."""
        return self.safe or (with_pops and self.kind == "POP")

    def found_in(self, place: Place) -> Finding:
        size = round(float(np.degrees(self.size)), 3)
        return Finding(place, self.kind, self.frame, size, self.remedy, self.safe, self.mendable, self.distance)

    def has_same_mend(self, other: "Fault | None") -> bool:
        return other is not None and np.allclose(self.symmetry or 0, other.symmetry or 0)


def travel(path: Array) -> Array:
    """The angle turned along sequences of quaternions (..., n, 4)."""
    return angle_between(path[..., :-1, :], path[..., 1:, :]).sum(axis=-1)


def within_segments(frames: Array, rows: Array, shares: Array = SHARES) -> Array:
    """For each of these segments, a row of the frames at these shares of it."""
    start, end = frames[rows, None], frames[rows + 1, None]
    return start + (end - start) * shares
