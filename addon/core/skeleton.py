"""Parents, rest transforms and forward kinematics. A *node* is an object or a bone."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .arrays import Array, ratio
from .rotation.affine import (
    FLAT,
    affine_of,
    composed,
    directions,
    enlargement,
    filled_out,
    inverted,
    lengths,
    times,
    unsheared,
    volumes,
)

NO_PARENT = -1
DEFAULT_SHARE = 1e-3  # of a rig's or an object's size: the distance where none is given
# What is judged of a bone reaches this far off its axis: a share of its length, or at least of its rig's size.
GIRTH, LEAST_GIRTH = 0.1, 1 / 60
RESOLVED = 8  # steps of float32: the least default distance, for what is small and far from the origin
COLLAPSED = 0.1  # of its largest size: anything smaller is being scaled in or out of sight


class Inheritance(NamedTuple):
    """What a bone takes from its parent bone. The settings act in its armature's space."""

    armature: int  # that object's node
    rotation: bool
    scale: str  # Blender's name for the way

    @property
    def is_whole(self) -> bool:
        return self.rotation and self.scale == "FULL"


@dataclass(frozen=True, eq=False)
class Node:
    parent: int  # it comes earlier in its skeleton
    rest: Array  # 4×4: from the space in which its channels act to its parent's
    box: Array  # the two opposite corners of all that is judged of it, in its own space
    tip: float = 0.0  # a bone's length
    location_axes: Array = field(default_factory=lambda: np.eye(3))  # what each location channel moves it by
    stretch: Array = field(default_factory=lambda: np.ones(3))  # multiplies its scale
    inheritance: Inheritance | None = None
    parent_rest: Array = field(default_factory=lambda: np.eye(4))  # of such a bone, in its armature's space


def corners_of(boxes: Array) -> Array:
    """Boxes (2, 3, ...) as points (3, 8, ...)."""
    return boxes[np.array(np.unravel_index(np.arange(8), (2, 2, 2))), np.arange(3)[:, None]]


def size_of(boxes: Array, worlds: Array) -> float:
    """The longest side of the box around some nodes' own, along the first one's axes or the world's if that is less.

    Where that changes from frame to frame it is the least, short of a collapse.
    """
    points = times(worlds, corners_of(boxes.transpose(1, 2, 0)[..., None])) + worlds[:, 3:]
    points = points.reshape(3, -1, worlds.shape[-1])
    turned = times(directions(worlds[:, :3, 0]).swapaxes(0, 1), points)
    sizes = np.ptp([points, turned], axis=2).max(axis=1)
    return max(float(sizes[sizes >= COLLAPSED * sizes.max()].min()), FLAT)


def least_distance(worlds: Array) -> float:
    """What float32 can hold these nodes to, where they stand."""
    return RESOLVED * float(np.spacing(np.float32(np.abs(worlds[:, 3]).max())))


def _inherited(own: Inheritance, parent: Array, parent_rest: Array, rest: Array) -> tuple[Array, Array | float]:
    """In the armature's space: the axes that a bone turns in, and what it adds to its scale."""
    axes, aligned = parent[:, :3], own.scale == "ALIGNED"
    added: Array | float = 1.0
    if own.rotation and own.scale not in ("FULL", "FIX_SHEAR"):
        axes = axes if own.scale == "NONE_LEGACY" else unsheared(axes)
        axes, added = directions(axes), lengths(axes) if aligned else 1.0
    elif not own.rotation:
        sizes = lengths(axes)
        if own.scale != "FULL":
            sizes *= np.cbrt(np.abs(ratio(volumes(axes), sizes.prod(axis=0), 1.0)))
        kept = sizes if own.scale in ("FULL", "FIX_SHEAR") else np.ones_like(sizes)
        axes, added = parent_rest[:, :3] * kept, sizes if aligned else 1.0
    if own.scale == "AVERAGE":
        axes = axes * np.cbrt(np.abs(volumes(parent)))
    axes = times(axes, rest[:, :3])
    return unsheared(axes) if own.scale == "FIX_SHEAR" else axes, added


class Skeleton:
    """Its matrices are affine ones, shaped (3, 4, nodes, frames). A *local* one is what a node's channels make."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes, self.parents = nodes, np.array([node.parent for node in nodes])
        self.rests = affine_of(np.array([node.rest for node in nodes]))[..., None]
        self._has_rest = (self.rests[..., 0] != np.eye(3, 4)[..., None]).any(axis=(0, 1))
        self.boxes = np.array([node.box for node in nodes]).transpose(1, 2, 0)[..., None]
        self.tips = np.array([node.tip for node in nodes])[:, None]
        self.can_move = np.array([node.location_axes.any() for node in nodes])[:, None]
        self.depths = np.zeros(len(nodes), dtype=np.intp)
        for number, node in enumerate(nodes):
            self.depths[number] = self.depths[node.parent] + 1 if node.parent != NO_PARENT else 0

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def levels(self) -> list[Array]:
        """The nodes of each depth."""
        return [np.flatnonzero(self.depths == depth) for depth in range(self.depths.max() + 1)]

    def line_of(self, node: int) -> list[int]:
        """The node, and then its ancestors."""
        line = [node]
        while (parent := self.nodes[line[-1]].parent) != NO_PARENT:
            line.append(parent)
        return line

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.nodes]
        for number, node in enumerate(self.nodes):
            if node.parent != NO_PARENT:
                children[node.parent].append(number)
        return children

    def family_of(self, node: int) -> list[int]:
        """The node, and then its descendants."""
        family = [node]
        for member in family:
            family += self.children[member]
        return family

    def beneath(self, numbers: Collection[int]) -> tuple["Skeleton", Array]:
        """These nodes and their descendants, with each one's number. A parent of theirs becomes a root whose local
        matrix is its world one, so none may inherit less than all."""
        family = {member for number in numbers for member in self.family_of(number)}
        order = sorted(family | {self.nodes[member].parent for member in family} - {NO_PARENT})
        rows = {number: row for row, number in enumerate(order)} | {NO_PARENT: NO_PARENT}
        nodes = [
            replace(own, parent=rows[own.parent]) if n in family else replace(own, parent=NO_PARENT, rest=np.eye(4))
            for n, own in ((number, self.nodes[number]) for number in order)
        ]
        return Skeleton(nodes), np.array(order)

    def totals_along_chains(self, weights: Array) -> tuple[Array, Array]:
        """For each node, the weight from its root down to it, and that of the heaviest chain through it."""
        above, below = weights.astype(float), np.zeros(len(self))
        for level in self.levels[1:]:
            above[level] += above[self.parents[level]]
        for level in self.levels[:0:-1]:
            np.maximum.at(below, self.parents[level], below[level] + weights[level])
        return above, above + below

    def aligning(self, numbers: Collection[int]) -> "Skeleton":
        """With these bones taking their parents' scale along their own axes, which shears nothing."""
        nodes = list(self.nodes)
        for number in numbers:
            if own := nodes[number].inheritance:
                nodes[number] = replace(nodes[number], inheritance=own._replace(scale="ALIGNED"))
        return Skeleton(nodes)

    def _partial_spaces(
        self, numbers: Array, worlds: dict[int, Array]
    ) -> Iterator[tuple[list[int], Array, Array | float]]:
        """For rows of bones that inherit less than all: the axes that they turn in, and what adds to their scale."""
        groups: dict[Inheritance, list[int]] = {}
        for row, number in enumerate(numbers.tolist()):
            if (own := self.nodes[number].inheritance) and not own.is_whole:
                groups.setdefault(own, []).append(row)
        for own, rows in groups.items():
            bones, armature = numbers[rows], worlds[own.armature][:, :, None]
            parents = composed(inverted(armature), self._parents_in(bones, worlds))
            parent_rests = affine_of(np.array([self.nodes[bone].parent_rest for bone in bones]))[..., None]
            axes, added = _inherited(own, parents, parent_rests, self.rests[:, :, bones])
            yield rows, times(armature, axes), added

    def _parents_in(self, numbers: Array, worlds: dict[int, Array]) -> Array:
        return np.stack([worlds[parent] for parent in self.parents[numbers].tolist()], axis=2)

    def _rest_spaces(self, numbers: Array, worlds: dict[int, Array]) -> Array:
        if not self.depths[numbers[0]]:
            return self.rests[:, :, numbers]
        parents = self._parents_in(numbers, worlds)
        return composed(parents, self.rests[:, :, numbers]) if self._has_rest[numbers].any() else parents

    def placed(self, numbers: Array, local: Array, worlds: dict[int, Array]) -> Array:
        """The world matrices of nodes of one depth, given each of their ancestors'."""
        world = composed(self._rest_spaces(numbers, worlds), local)
        for rows, axes, added in self._partial_spaces(numbers, worlds):
            world[:, :3, rows] = times(axes, local[:, :3, rows]) * added
        return world

    def worlds(self, local: Array, numbers: Array | None = None) -> Array:
        """With `numbers`, which rise and take in their ancestors, `local` has those alone, and no other is filled."""
        world, known = np.empty((3, 4, len(self), local.shape[-1]), local.dtype), dict[int, Array]()
        rows = np.full(len(self), -1)
        rows[slice(None) if numbers is None else numbers] = np.arange(local.shape[2])
        for level in filter(len, (level[rows[level] >= 0] for level in self.levels)):
            world[:, :, level] = self.placed(level, local.take(rows[level], axis=2), known)
            known |= {number: world[:, :, number] for number in level.tolist()}
        return world

    def locals_for(self, numbers: Array, world: Array, worlds: dict[int, Array]) -> Array:
        """The reverse of `placed`. The result may be sheared, which no channels can make."""
        spaces = self._rest_spaces(numbers, worlds)
        factor = enlargement(spaces[:, :3])
        whole = filled_out(spaces[:, :3] * factor) / factor
        local = composed(inverted(np.concatenate([whole, spaces[:, 3:]], axis=1)), world)
        for rows, axes, added in self._partial_spaces(numbers, worlds):
            local[:, :3, rows] = times(inverted(axes), world[:, :3, rows]) * ratio(1.0, np.asarray(added))
        return local
