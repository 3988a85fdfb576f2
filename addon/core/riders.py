"""Forward kinematics that spares the *riders*: nodes that stand still on their parent, as does all beneath them."""

import numpy as np

from .arrays import Array
from .rotation.affine import composed
from .skeleton import NO_PARENT, Skeleton


def carriers_of(skeleton: Skeleton, moves: Array) -> Array:
    """The nodes that are no riders, given whether each one's own channels move."""
    # What inherits less than all is no fixed transform of its parent.
    is_partial = np.array([bool(node.inheritance and not node.inheritance.is_whole) for node in skeleton.nodes])
    carries = moves | is_partial | (skeleton.parents == NO_PARENT)
    for level in skeleton.levels[:0:-1]:
        carries[skeleton.parents[level[carries[level]]]] = True
    return np.flatnonzero(carries)


class Riders:
    """Each is one fixed transform away from its nearest carrier."""

    def __init__(self, skeleton: Skeleton, carriers: Array, local: Array) -> None:
        """`local` has every node's matrix on any one frame."""
        self._skeleton, self._carriers, rides = skeleton, carriers, np.ones(len(skeleton), dtype=bool)
        rides[carriers] = False
        anchors, offsets = skeleton.parents.copy(), composed(skeleton.rests, local)
        for level in skeleton.levels[2:]:
            if len(nodes := level[rides[level] & rides[skeleton.parents[level]]]):
                above = skeleton.parents[nodes]
                anchors[nodes], offsets[:, :, nodes] = (
                    anchors[above],
                    composed(offsets[:, :, above], offsets[:, :, nodes]),
                )
        self._riders, self._anchors, self._offsets = np.flatnonzero(rides), anchors[rides], offsets[:, :, rides]

    def worlds(self, local: Array) -> Array:
        """Those of all nodes, from the local matrices of the carriers."""
        world = self._skeleton.worlds(local, self._carriers)
        world[:, :, self._riders] = composed(world.take(self._anchors, axis=2), self._offsets)
        return world
