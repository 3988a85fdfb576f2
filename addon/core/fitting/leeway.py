"""A rotation judged by what it does in the world, beneath parents that are a little off already.

All that the rotation carries lies in one cylinder. Vectors are in that cylinder's axes, with Y along it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, parts, stack
from ..channels import Channels
from ..channels.kind import channel_dot
from ..rotation.axis_angle import quaternion_from_rotation_vector
from ..rotation.quaternion import quaternion_product

LARGEST_MEND = 0.15  # of the channels; by twice that none is given
SECOND_ORDER = 0.12  # an offset's square stays within this share of the tolerance, so its effect is all but linear
MOST_USED = 0.93  # of the room, by errors that the rotation cannot mend; past that the room grows with them


@dataclass(frozen=True, eq=False)
class Leeway:
    """Rows are given on each of `frames`, and run straight between them."""

    frames: Array
    turned: Array  # (3, n): the rotation vector by which its parents turn it
    shifted: Array  # (3, n): how far they move its origin
    mend: Array  # (3, n): the turn that makes up for them
    room: Array  # (2, n): the distance that may be used, and a factor on all the angles
    axes: Array  # the cylinder's, as rows in the rotation's own
    cylinder: tuple[float, float, float]  # its two ends along Y, and its radius
    world_angle: float
    own_angle: float

    @property
    def least_share(self) -> float:
        """Of the angles, where earlier misses have narrowed them most."""
        return float(self.room[1].min())

    def on(self, frames: Array) -> Array:
        rows = np.concatenate([self.turned, self.shifted, self.mend, self.room])
        if np.array_equal(frames, self.frames):
            return rows
        place = np.interp(frames, self.frames, np.arange(len(self.frames)))
        before = place.astype(np.intp)
        start = rows.take(before, axis=1)
        return start + (place - before) * (rows.take(before + 1, axis=1, mode="clip") - start)


class Judge:
    """The leeways of a batch, on its samples. `values` are the samples' own, mended."""

    def __init__(
        self, kind: Channels, leeways: Sequence[Leeway], tolerances: Array, frames: Array, runs: Array, values: Array
    ) -> None:
        counts, spans = np.diff(runs), list(zip(runs[:-1].tolist(), runs[1:].tolist(), strict=True))
        rows = np.concatenate([own.on(frames[a:b]) for own, (a, b) in zip(leeways, spans, strict=True)], axis=1)
        turned, shifted, mend, (distance, share) = np.split(rows, [3, 6, 9])
        fixed = [(*own.axes.ravel(), *own.cylinder, own.world_angle, own.own_angle) for own in leeways]
        axes, cylinder, angles = np.split(np.transpose(fixed).repeat(counts, axis=1), [9, 12])
        axes, tolerance = axes.reshape(3, 3, -1), tolerances.repeat(counts)
        longest = np.sqrt(SECOND_ORDER * tolerance) * share
        change = _change_for(kind, values, channel_dot(axes, mend))
        # Near a singularity a small turn takes a large change, and is left out.
        given = mend.any(axis=0) * (2 - np.sqrt(channel_dot(change, change)) / LARGEST_MEND).clip(0, 1)
        self.values, self._width, own = values + change * given, kind.width, mend * given
        turns = np.einsum("ijn,jcn->icn", axes, kind.turn_rows(self.values))
        weights = tolerance / np.array([distance, *(angles * share), longest])
        self._table = np.concatenate([turns.reshape(-1, len(frames)), own, turned, shifted, cylinder, weights**2])
        used = self._terms(np.zeros_like(values), self._table) / (MOST_USED * tolerance) ** 2
        self._table[-4:] /= np.maximum(used, 1)
        self._table = self._table.astype(np.float32)  # ample for steering a fit, and twice as quick

    def _terms(self, offsets: Array, table: Array) -> Array:
        turns, rest = table[: 3 * self._width].reshape(3, self._width, -1), table[3 * self._width :]
        own = channel_dot(turns.swapaxes(0, 1), offsets) + rest[:3]
        world = own + rest[3:6]
        (wx, wy, wz), (dx, dy, dz), ends, radius = world, rest[6:9], rest[9:11], rest[11]
        x, z, angle = dx - ends * wz, dz + ends * wx, channel_dot(world, world)
        rim = np.sqrt((dy * wz - z * wy) ** 2 + (x * wy - dy * wx) ** 2)
        moved = (x * x + z * z + 2 * radius * rim).max(axis=0) + dy * dy + radius * radius * angle
        return np.array([moved, angle, channel_dot(own, own), channel_dot(offsets, offsets)]) * rest[12:]

    def gaps(self, offsets: Array, index: Array) -> Array:
        """Each is its tolerance squared where the tightest of the bounds is just met."""
        return self._terms(offsets.astype(np.float32), self._table.take(index, axis=1)).max(axis=0).astype(float)


def _change_for(kind: Channels, values: Array, turns: Array) -> Array:
    """What adds these turns to the values."""
    if not turns.any():
        return np.zeros_like(values)
    rows = stack(values)
    near = kind.values_near(quaternion_product(kind.poses(rows), quaternion_from_rotation_vector(stack(turns))), rows)
    if (direction := kind.direction(rows)).size:
        kind.direction(near)[:] *= np.sqrt(channel_dot(parts(direction), parts(direction)))[:, None]
    return parts(near) - values
