import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from addon.core.riders import Riders, carriers_of
from addon.core.rotation.affine import affine_of
from addon.core.skeleton import NO_PARENT, Inheritance, Node, Skeleton

NODES, FRAMES = 40, 5


def transforms(random, count):
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, :3] = Rotation.from_rotvec(random.normal(size=(count, 3))).as_matrix()
    matrices[:, :3, :3] *= random.uniform(0.7, 1.4, (count, 1, 3))
    matrices[:, :3, 3] = random.normal(size=(count, 3))
    return matrices


@pytest.mark.parametrize("seed", range(6))
def test_sparing_the_riders_changes_no_world_matrix(seed):
    random, box = np.random.default_rng(seed), np.zeros((2, 3))
    ways = [None, *[Inheritance(0, True, "FULL")] * 8, Inheritance(0, True, "NONE"), Inheritance(0, False, "FULL")]
    nodes = [Node(NO_PARENT, np.eye(4), box)]
    for number, rest in enumerate(transforms(random, NODES - 1), 1):
        parent, way = int(random.integers(number // 2, number)), ways[random.integers(len(ways))]
        nodes.append(Node(parent, rest, box, inheritance=way))
    skeleton, moves = Skeleton(nodes), random.random(NODES) < 0.1
    local = affine_of(transforms(random, NODES * FRAMES).reshape(NODES, FRAMES, 4, 4))
    local[:, :, ~moves] = local[:, :, ~moves, :1]
    carriers = carriers_of(skeleton, moves)
    assert moves.sum() <= len(carriers) < NODES - 5
    worlds = Riders(skeleton, carriers, local[..., :1]).worlds(local[:, :, carriers])
    assert worlds == pytest.approx(skeleton.worlds(local), abs=1e-9)
