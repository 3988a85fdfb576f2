"""The curves of the copies in a comparison."""

import numpy as np

from ..arrays import Span
from ..channels import QUATERNION, XYZ, Euler
from ..curves.curve import BEZIER, CONSTANT, plain_curve
from ..curves.track import Track
from ..interpolation.methods import Method
from .baking import Baking, baked
from .paths import keyed_turns
from .planner import Planner
from .recipes import Recipe

TOLERANCE = np.radians(0.02)


def with_method(track: Track, method: Method, seen: Span) -> Planner[Track]:
    """The method through the track's keys, in the mode that suits it."""
    mode = QUATERNION if not method.on_angles else track.kind if isinstance(track.kind, Euler) else XYZ
    return (yield from baked(track.unmodified(), Baking(Recipe(method), mode, TOLERANCE, seen))).track.completed()


def with_order(track: Track, order: Euler) -> Track:
    """The track's keyed angles read in another order. A track that has none gives its XYZ angles."""
    if isinstance(track.kind, Euler):
        return Track(order, track.unmodified().curves, track.static).completed()
    poses = keyed_turns(track.unmodified(), "AUTO", XYZ, None)
    kinds = np.where(poses.stepped, CONSTANT, BEZIER)
    angles = XYZ.continuous(poses.values)
    return Track(
        order, tuple(plain_curve(poses.frames, channel, kinds, poses.types) for channel in angles.T), np.zeros(3)
    )
