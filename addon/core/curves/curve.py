"""One F-curve, frozen."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import attrgetter
from typing import Any, Protocol

import numpy as np

from ..arrays import Array, are_equal, rows_of
from .easing import DEFAULT_SETTINGS, EASE_AUTO, bounce_corners

# Blender's enumerations, in the order of the integers that it stores.
INTERPOLATIONS = (
    *("CONSTANT", "LINEAR", "BEZIER", "BACK", "BOUNCE", "CIRC", "CUBIC"),
    *("ELASTIC", "EXPO", "QUAD", "QUART", "QUINT", "SINE"),
)
CONSTANT, LINEAR, BEZIER = range(3)
BOUNCE, ELASTIC = map(INTERPOLATIONS.index, ("BOUNCE", "ELASTIC"))
FREE, AUTO, VECTOR, ALIGNED, AUTO_CLAMPED = range(5)
KEYFRAME, EXTREME, BREAKDOWN, JITTER, MOVING_HOLD, GENERATED = range(6)
# Our own seventh type: a Generated key that is the only record of its motion, so that no job may discard it.
TRACED = 6

MERGE_DISTANCE = 0.01  # Blender merges keys that are this close
FINEST_STEP = 1 / 64  # the closest that keys are placed, unless the tolerance cannot hold otherwise
SAME_FRAME = 1e-4  # Blender plays a key's own value this close to it
INSTANT = 2.0**-13  # the first power of two above that: the shortest time that Blender tells apart
SAMPLE_SPACING = 1.02  # keys at most this far apart are samples, not poses. A 29.97 fps FBX has them 1.001 apart
KEY_FIELDS = ("frames", "values", "left", "right", "handle_types", "interpolation", "easing", "settings", "types")
_key_columns, _beyond_keys = attrgetter(*KEY_FIELDS), attrgetter("extrapolates", "cycles", "modified")


def uses_only(enums: Array, *allowed: int) -> bool:
    """Whether an array of enumeration bytes holds nothing else. On short curves this is far quicker than NumPy."""
    data = enums.tobytes("A")
    if data and data == data[:1] * len(data):
        return data[0] in allowed
    return not data.translate(None, bytes(allowed))


def as_played(frames: Array) -> Array:
    """The nearest frames that Blender can play, which are float32."""
    return frames.astype(np.float32).astype(float)


def is_added(types: Array) -> Array:
    """Which of these key types a job wrote, rather than the animator."""
    return (types == GENERATED) | (types == TRACED)


def is_manual(handle_types: Array) -> Array:
    """Which of these handles stay where they are put."""
    return (handle_types == FREE) | (handle_types == ALIGNED)


def instant_at(frames: Array) -> Array:
    """The shortest time that Blender tells apart near these frames."""
    return INSTANT + np.spacing(np.abs(frames).astype(np.float32)).astype(float)


class Modifiers(Protocol):
    """What shapes a curve beyond its keys and a plain Cycles. Only Blender can evaluate it."""

    repeats: bool  # whether it depends on the range of the keys

    @property
    def settings(self) -> dict[str, Any]:
        """All that it takes to make them again, as JSON can hold it."""

    def play(self, curve: "Curve", frames: Array) -> Array:
        """The values of any keys under these modifiers."""

    def corners(self, first: float, last: float) -> Array:
        """The frames on which they may make a jump or a corner."""


@dataclass(frozen=True)
class Cycles:
    """The settings of a Cycles modifier, under Blender's names."""

    mode_before: str
    mode_after: str
    cycles_before: int = 0
    cycles_after: int = 0

    @property
    def has_offset(self) -> bool:
        return "REPEAT_OFFSET" in (self.mode_before, self.mode_after)


@dataclass(frozen=True, eq=False)
class Curve:
    """Keys sorted by frame. A key's interpolation governs the segment that follows it."""

    frames: Array
    values: Array
    left: Array  # handles, as rows of frame and value
    right: Array
    handle_types: Array  # rows of left and right
    interpolation: Array
    easing: Array
    settings: Array  # rows of back, amplitude and period
    types: Array
    extrapolates: bool = False
    cycles: Cycles | None = None
    modified: Modifiers | None = None
    is_verbatim: bool = field(default=False, init=False)  # so no curve that is made from this one is

    def verbatim(self) -> "Curve":
        """To be written just as it is. Placing automatic handles anew would move those that an old file holds."""
        curve = replace(self)
        object.__setattr__(curve, "is_verbatim", True)
        return curve

    def __len__(self) -> int:
        return len(self.frames)

    def keys_at(self, index: Array | slice) -> "Curve":
        """The curve with only some of its keys."""
        columns = _key_columns(self)
        if isinstance(index, slice):
            picked: list[Any] = [column[index] for column in columns]
        else:
            rows = rows_of(index)
            picked = [column.take(rows, 0) for column in columns]
        return Curve(*picked, *_beyond_keys(self))  # type: ignore[call-arg]

    def between(self, first: float, last: float) -> "Curve":
        """The keys from the one nearest to the first frame to the one nearest to the last."""
        start, end = (int(np.abs(self.frames - frame).argmin()) for frame in (first, last))
        return self.keys_at(np.arange(start, end + 1))

    def same_as(self, other: "Curve") -> bool:
        """Whether two curves would be written alike."""
        goes_on_alike = self.extrapolates == other.extrapolates and self.cycles == other.cycles
        return goes_on_alike and all(map(are_equal, _key_columns(self), _key_columns(other)))

    @cached_property
    def is_straight(self) -> bool:
        """Whether every segment is linear."""
        return uses_only(self.interpolation[:-1], LINEAR)

    @property
    def is_elastic(self) -> bool:
        """Whether some segment swings by an amplitude of its own, which would not follow rescaled keys."""
        return ELASTIC in self.interpolation[:-1].tobytes()

    @property
    def has_automatic_handles(self) -> bool:
        """Whether Blender places every one."""
        return uses_only(self.handle_types, AUTO, AUTO_CLAMPED, VECTOR)

    @property
    def corners(self) -> Array:
        """The frames on which playback may have a corner: the keys', and where Bounce lands."""
        if BOUNCE not in self.interpolation[:-1].tobytes():
            return self.frames
        rows = np.flatnonzero(self.interpolation[:-1] == BOUNCE)
        landings = self.frames[rows, None] + np.diff(self.frames)[rows, None] * bounce_corners(self.easing[rows])
        return np.unique(np.append(self.frames, landings).astype(np.float32))

    @cached_property
    def moving_segments(self) -> Array:
        """Whether the value changes within or at the end of each segment."""
        moving = self.values[1:] != self.values[:-1]
        if self.is_straight:
            return moving
        bent = (self.right[:-1, 1] != self.values[:-1]) | (self.left[1:, 1] != self.values[1:])
        kinds = self.interpolation[:-1]
        return moving | (bent & (kinds == BEZIER)) | ((kinds == ELASTIC) & (self.settings[:-1, 1] != 0))

    @cached_property
    def outer_slopes(self) -> tuple[float, float]:
        """The slopes of the extrapolation before the first key and after the last."""
        if not (self.extrapolates and len(self)):
            return 0.0, 0.0
        return self._outer_slope(0, 1, self.left), self._outer_slope(-1, -2, self.right)

    def _outer_slope(self, end: int, neighbour: int, handles: Array) -> float:
        kind = self.interpolation[end]
        if kind == CONSTANT or (kind == LINEAR and len(self) == 1):
            return 0.0
        frame, value = (self.frames[neighbour], self.values[neighbour]) if kind == LINEAR else handles[end]
        run = float(frame) - float(self.frames[end])
        return (float(value) - float(self.values[end])) / run if run else 0.0

    @cached_property
    def is_still(self) -> bool:
        """Whether the curve has one value at every frame."""
        if self.modified or (len(self) > 1 and self.values[0] != self.values[1]):
            return False
        # Comparing bytes settles the common case, a level curve with level handles, far sooner than NumPy does.
        level = self.values[:1].tobytes() * len(self)
        plain = ELASTIC not in self.interpolation.tobytes() and self.values.tobytes() == level
        if plain and self.left[:, 1].tobytes() == self.right[:, 1].tobytes() == level:
            return True
        return not (len(self) > 1 and self.moving_segments.any()) and not any(self.outer_slopes)


def plain_curve(frames: Array, values: Array, interpolation: Array | int = LINEAR, types: Array | int = 0) -> Curve:
    """A curve whose handles are left for Blender to place."""
    count = len(frames)
    points, enums = np.empty((count, 2), dtype=np.float32), np.empty((5, count), dtype=np.uint8)
    points[:, 0], points[:, 1] = frames, values
    enums[:2], enums[2], enums[3], enums[4] = AUTO_CLAMPED, interpolation, EASE_AUTO, types
    return Curve(
        points[:, 0], points[:, 1], points, points, enums[:2].T, enums[2], enums[3], default_settings(count), enums[4]
    )


def lone_key(frame: float, value: float) -> Curve:
    return plain_curve(np.array([frame]), np.array([value]), CONSTANT)


_DEFAULT_SETTINGS = np.array(DEFAULT_SETTINGS, dtype=np.float32).tobytes()


def default_settings(count: int) -> Array:
    """Easing settings for keys that use none, in no memory."""
    return np.ndarray((count, 3), np.float32, _DEFAULT_SETTINGS, strides=(0, 4))
