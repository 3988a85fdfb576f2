"""Look-at frames along a path that stay upright and do not flip overhead."""

import numpy as np

from ..arrays import Array, stretches
from ..curves.curve import as_played
from ..errors import RotationError
from ..rotation.axis_angle import rotate_about_axis
from ..rotation.quaternion import quaternion_from_matrix, quaternion_product
from ..rotation.transform import matrix_from_basis, matrix_from_look_at
from ..rotation.vector import cross, dot, length, unit

AXES = {
    sign + name: np.eye(3)[axis] * (-1 if sign else 1) for sign in ("", "NEGATIVE_") for axis, name in enumerate("XYZ")
}
SIGHTING_SHARE = 0.1  # of the tolerance: what the joins between sightings may add to the error
OVERHEAD, SPREAD = np.radians(15), np.radians(50)  # a pass this near the pole rolls evenly over this cone


def _rolls(forward: Array, sides: Array) -> Array:
    """The twist about the line of sight that each step adds to the least turn between its directions."""
    axes, cosine = cross(forward[:-1], forward[1:]), dot(forward[:-1], forward[1:])
    carried = rotate_about_axis(sides[:-1], axes, np.arctan2(length(axes), cosine))
    return np.arctan2(dot(cross(carried, sides[1:]), forward[1:]), dot(carried, sides[1:]))


def frames_to_add(frames: Array, lines: Array, spaces: Array, tolerance: float) -> Array:
    """Frames that divide the steps over which arcs would stray from some target's line of sight."""
    own = unit(np.einsum("tnij,tnj->tni", np.linalg.pinv(np.nan_to_num(spaces)), lines))
    widths = np.diff(frames)
    kinks = length(np.diff(np.diff(own, axis=1) / widths[:, None], axis=1)).max(axis=0)
    # A straight join strays by a quarter of its width times the change of speed, at most.
    strays = widths * np.maximum(np.append(kinks, 0), np.append(0, kinks)) / 4
    steps = np.flatnonzero(strays > SIGHTING_SHARE * tolerance)
    return np.setdiff1d(as_played(frames[steps, None] + widths[steps, None] * [0.25, 0.5, 0.75]), frames)


def aimed(directions: Array, ups: Array, forward_axis: str, up_axis: str) -> Array:
    """Quaternions that point a local axis along each direction, with another as near to `ups` as it gets.

    An upright frame has to roll half a turn to cross the pole. That roll is spread over the approach.
    """
    local_forward, local_up = AXES[forward_axis], AXES[up_axis]
    if local_forward @ local_up:
        raise RotationError("the forward and up axes lie on one line. Choose another up axis")
    frames = matrix_from_look_at(np.zeros(3), directions, ups)
    sides, forward = frames[..., 0], frames[..., 2]
    off_pole = np.arcsin(length(cross(unit(ups), forward)).clip(0, 1))
    correction = np.zeros(len(forward))
    for first, last in stretches(off_pole < SPREAD) - [0, 1]:
        if last > first and off_pole[first : last + 1].min() < OVERHEAD:
            rows = slice(first, last + 1)
            roll = np.append(0, _rolls(forward[rows], sides[rows]).cumsum())
            travelled = np.append(0, length(np.diff(forward[rows], axis=0)).cumsum())
            share = travelled / max(travelled[-1], 1e-12)
            # On the pole itself there is no upright, so a pass that starts or ends there need not roll.
            on_pole = off_pole[[first, last]] < 1e-6
            wanted = np.full(len(roll), roll[-1]) if on_pole[0] else share * roll[-1] * ~on_pole[1]
            correction[rows] = wanted - roll
    sides = rotate_about_axis(sides, forward, correction)
    looking = quaternion_from_matrix(matrix_from_basis(sides, cross(forward, sides), forward))
    from_local = quaternion_from_matrix(np.array([cross(local_up, local_forward), local_up, local_forward]))
    return quaternion_product(looking, from_local)
