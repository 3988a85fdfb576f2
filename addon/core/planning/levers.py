"""What each node of a take carries: how far an error in its channels moves things in the world."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..measuring.world import Bounds
from ..rotation.affine import FLAT, directions, lengths, times
from ..rotation.transform import matrix_from_look_at
from ..skeleton import NO_PARENT, corners_of
from ..take import MOVE, SIZE, Part, Take

POSES = 24  # frames on which the levers are read
OFF_AXIS = 0.1  # what a node carries lies along its Y axis while its middle is within this slope of it


@dataclass(frozen=True, eq=False)
class Cylinder:
    """Around all that turns with a node, in the world's lengths."""

    axes: Array  # as rows, in the node's own; the second runs along it
    ends: tuple[float, float]
    radius: float

    @property
    def reach(self) -> float:
        return max(float(np.hypot(max(-self.ends[0], self.ends[1]), self.radius)), FLAT)


def turning_axes(take: Take, node: int, world: Array, frames: Array) -> Array:
    """The axes in which a node's rotation acts. Its own scale may have mirrored those of its world matrix."""
    scale = take[node, SIZE]
    signs = np.copysign(1.0, scale.values_at(frames).T if scale.moving else scale.held_values[:, None])
    return directions(world[:, :3]) * (signs * np.copysign(1.0, take.skeleton.nodes[node].stretch)[:, None])


def slight_turns(back: Array, now: Array) -> Array:
    """The rotation vectors of `back` times `now`, which is all but the identity."""
    (_, xy, xz), (yx, _, yz), (zx, zy, _) = times(back, now)
    return np.array([zy - yz, xz - zx, yx - xy]) / 2


class Levers:
    def __init__(self, take: Take, frames: Array) -> None:
        skeleton, self._take = take.skeleton, take
        self._frames = frames[np.unique(np.linspace(0, len(frames) - 1, POSES).astype(np.intp))]
        self.worlds = np.nan_to_num(take.worlds_at(self._frames))
        self._corners = times(self.worlds, corners_of(skeleton.boxes)) + self.worlds[:, 3:]
        self._reaches: dict[int, float] = {}

    def reach(self, node: int) -> float:
        """To the farthest point of the node and its descendants."""
        if node not in self._reaches:
            corners = self._corners.take(self._take.skeleton.family_of(node), axis=2)
            self._reaches[node] = max(float(lengths(corners - self.worlds[:, 3:, node : node + 1]).max()), FLAT)
        return self._reaches[node]

    @cached_property
    def gains(self) -> list[float]:
        """The most that one unit of each node's location moves it."""
        skeleton = self._take.skeleton
        above = np.where(
            skeleton.parents[:, None] == NO_PARENT, np.eye(3, 4)[..., None, None], self.worlds[:, :, skeleton.parents]
        )
        return np.maximum(lengths(times(above, skeleton.rests[:, :3])).max(axis=(0, 2)), FLAT).tolist()

    def room(self, part: Part, bounds: Bounds) -> float:
        """How far one track could stray if it were the only one: a length, an angle, or a share of a scale."""
        if part[1] == MOVE:
            return float(bounds.distance / self.gains[part[0]])
        return float(min(bounds.angle, bounds.distance / self.reach(part[0])))

    def cylinder(self, node: int, mending: Collection[int]) -> Cylinder:
        """Of a descendant that is `mending`, and so makes up for the turn, it holds the origin alone."""
        carried, origins, children = [node], list[int](), self._take.skeleton.children
        for own in carried:
            for child in children[own]:
                (origins if child in mending else carried).append(child)
        world = self.worlds[:, :, node]
        points = [
            self._corners[:, :, carried].reshape(3, -1, len(self._frames)),
            self.worlds[:, 3].take(np.array(origins, np.intp), axis=1),
        ]
        back = turning_axes(self._take, node, world, self._frames).swapaxes(0, 1)
        own_points = times(back, np.concatenate(points, axis=1) - world[:, 3:]).reshape(3, -1)
        middle, axes = (own_points.max(axis=1) + own_points.min(axis=1)) / 2, np.eye(3)
        if np.hypot(middle[0], middle[2]) > OFF_AXIS * abs(middle[1]) + FLAT:
            axes = matrix_from_look_at(np.zeros(3), middle, axes[2]).T[[1, 2, 0]]
        x, along, z = axes @ own_points
        return Cylinder(axes, (float(along.min()), float(along.max())), float(np.hypot(x, z).max()))
