"""What every kind of channel can do.

*Values* are what the channels hold, and a *pose* is what they stand for: a unit quaternion for a rotation.
Both have their channels last, except in the metric, whose arrays have them first.
"""

from abc import ABC, abstractmethod

import numpy as np

from ..arrays import TURN, Array, ratio, running_sum, stack
from ..rotation.vector import dot, length

NO_LENGTH = 1e-6  # a quaternion or axis this short has no direction left in float32
COLLAPSED = 0.4  # a fit may not shrink a quaternion or axis to this share of its length: rounding would grow
FAR = 100.0  # a squared gap that no tolerance allows
GEARING = 3.0  # how many times further than its pose a value may move, where the scene plays the values
SAG = 0.7  # the share of its keys' length that a quaternion or axis keeps, up to a quarter circle between them


class Channels(ABC):
    """The channels of one property."""

    name: str  # for a rotation, Blender's name for its mode
    label: str
    prop: str  # Blender's name for the property
    angle_count = 0  # how many of the first channels are angles, and so can spell out whole turns
    in_engine = False  # played as a glTF sampler is, and not as F-curves are
    _rest: tuple[float, ...]

    def __repr__(self) -> str:
        return self.name

    @property
    def rest(self) -> Array:
        return np.array(self._rest)

    @property
    def width(self) -> int:
        return len(self._rest)

    def angles(self, values: Array) -> Array:
        """A view of the channels that are angles."""
        return values[..., : self.angle_count]

    @abstractmethod
    def poses(self, values: Array) -> Array:
        """What the values stand for."""

    @abstractmethod
    def apart(self, poses: Array, others: Array) -> Array:
        """The distance between poses: for rotations, the angle."""

    @abstractmethod
    def values_near(self, poses: Array, reference: Array) -> Array:
        """Values for the poses, each as near to its `reference` values as it can be."""

    def values_beside(self, poses: Array, old: Array) -> Array:
        """The same for rows of values that the scene blends or adds to: none moves far more than its pose does.

        At gimbal lock, or about the axis of no turn, a slight turn would take a great change, and is made in part.
        """
        return self.values_near(poses, old)

    @abstractmethod
    def continuous_runs(self, poses: Array, runs: Array, starts: Array | None) -> Array:
        """Values for sequences of poses, each the nearest to the one before.

        Sequence i has the rows from `runs[i]` to `runs[i + 1]`, and begins near row i of `starts`.
        """

    def continuous(self, poses: Array, start: Array | None = None) -> Array:
        """The same for one sequence."""
        return self.continuous_runs(poses, np.array([0, len(poses)]), None if start is None else start[None])

    def symmetry_towards(self, values: Array, reference: Array) -> tuple[Array, Array]:
        """The scale and shift per channel that bring `values` nearest to `reference` and change no pose.

        They are a change of sign, of whole turns or of Euler solution, so they apply to a whole curve.
        """
        scale, shift = self._reflection_towards(values, reference)
        return scale, shift + self.turns_towards(values * scale + shift, reference)

    def turns_towards(self, values: Array, reference: Array) -> Array:
        """The shift per channel, of whole turns alone, that brings `values` nearest to `reference`."""
        shift = np.zeros_like(values)
        self.angles(shift)[:] = TURN * np.rint(self.angles(reference - values) / TURN)
        return shift

    def _reflection_towards(self, values: Array, reference: Array) -> tuple[Array, Array]:
        return np.ones_like(values), np.zeros_like(values)

    def direction(self, values: Array) -> Array:
        """A view of the channels that Blender normalises, if any."""
        return values[..., :0]

    def _lengthened(self, array: Array, values: Array, reference: Array) -> Array:
        """The array, scaled in place by what gives the values' direction the reference's length, if it has any."""
        wanted, own = length(self.direction(reference)), length(self.direction(values))
        self.direction(array)[:] *= np.where(wanted > NO_LENGTH, ratio(wanted, own, 1.0), 1.0)[..., None]
        return array

    def as_long_as(self, values: Array, old: Array) -> Array:
        """The same poses, with a quaternion or an axis of the old one's length."""
        return self._lengthened(values.copy(), values, old)

    def rescaling_towards(self, values: Array, reference: Array) -> tuple[Array, Array]:
        """Like `symmetry_towards`, but a quaternion or axis also takes on the length of the reference's."""
        scale, shift = self.symmetry_towards(values, reference)
        return self._lengthened(scale, values, reference), shift

    def without_pose(self, values: Array, shortest: float = NO_LENGTH) -> tuple[Array, str]:
        """Which rows of finite values stand for nothing, and what such a row is called."""
        return np.zeros(values.shape[:-1], dtype=bool), ""

    @abstractmethod
    def squared_gap(self, offset: Array, reference: Array) -> Array:
        """The metric: the squared distance from `reference` to `reference + offset`, without making their poses.

        It is exact when small, and otherwise on the safe side. A whole turn counts, so a fit cannot lose a spin.
        """

    @abstractmethod
    def gap_rows(self, reference: Array) -> Array:
        """Matrices (..., rows, c) that take a small offset from `reference` to a vector as long as its distance."""

    def turn_rows(self, values: Array) -> Array:
        """For a rotation: matrices (3, c, ...) that take a small offset to its rotation vector, in the turned axes."""
        raise NotImplementedError

    @abstractmethod
    def shares(self, values: Array, moving: int, tolerance: float) -> list[float]:
        """How far each channel may stray from such values so that, whatever the others do, the pose holds."""


class Rotation(Channels):
    """One of Blender's eight rotation modes."""

    def apart(self, poses: Array, others: Array) -> Array:
        # The chord keeps its precision at small angles, at half the cost of a quaternion product.
        chords = poses - others * np.copysign(1.0, dot(poses, others))[..., None]
        return 4 * np.arcsin(np.minimum(length(chords) / 2, 1))

    def _share_allowed(self, change: Array, poses: Array, old: Array) -> Array:
        """Of a change of values that gives these poses: all of a modest one, and ever less of a greater."""
        return np.minimum(ratio(GEARING * self.apart(poses, self.poses(old)), change, 1.0), 1) ** 2


def channel_dot(a: Array, b: Array) -> Array:
    """Summed in a fixed order. `einsum` rounds differently for each shape, so a fit would depend on its batch."""
    total = a[0] * b[0]
    for left, right in zip(a[1:], b[1:], strict=True):
        total += left * right
    return total


def squared_tangent(vectors: Array, reference: Array) -> Array:
    """tan² of the angle between vectors, which is never less than the angle squared."""
    along, size = channel_dot(vectors, reference), channel_dot(reference, reference)
    tangent = channel_dot(vectors, vectors) * size / np.maximum(along * along, 1e-300) - 1
    return np.where(along > COLLAPSED * size, np.maximum(tangent, 0), FAR)


def across(vectors: Array) -> Array:
    """Matrices that keep the part of an offset that turns these vectors, as an angle."""
    rows = stack(vectors)
    size = channel_dot(vectors, vectors)[..., None, None]
    return (np.eye(len(vectors)) - rows[..., :, None] * rows[..., None, :] / size) / np.sqrt(size)


def unwrapped(angles: Array, runs: Array) -> Array:
    """Angles without jumps of whole turns, each run keeping its first."""
    return angles - TURN * running_sum(np.rint(np.diff(angles) / TURN), runs)
