"""The curves of the copies in a comparison."""

import numpy as np

from ..arrays import Span
from ..channels import QUATERNION, XYZ, Euler
from ..curves.curve import BEZIER, CONSTANT, plain_curve
from ..curves.track import Track
from ..interpolation.methods import Method
from ..originals.record import Record
from .baking import baked
from .paths import keyed_turns
from .planner import Planner
from .recipes import Recipe
from .refitting import Writing

TOLERANCE = np.radians(0.02)


def with_method(track: Track, method: Method, seen: Span) -> Planner[Track]:
    """The method through the track's keys, in the mode that suits it."""
    mode = QUATERNION if not method.on_angles else track.kind if isinstance(track.kind, Euler) else XYZ
    track, recipe = track.unmodified(), Recipe(method.name, "EVEN", tolerance=TOLERANCE)
    done = yield from baked(Record.of(track, TOLERANCE), track, recipe, Writing(mode, seen), None)
    return done.result.track.completed()


def with_order(track: Track, order: Euler) -> Track:
    """The track's keyed angles read in another order. A track that has none gives its XYZ angles."""
    if isinstance(track.kind, Euler):
        return Track(order, track.unmodified().curves, track.static).completed()
    gaps = Record.of(track.unmodified(), TOLERANCE).gaps
    poses = keyed_turns(gaps, "AUTO")
    kinds = np.where(np.append(gaps.stepped.repeat(poses.parts), False), CONSTANT, BEZIER)
    angles = XYZ.continuous(poses.values)
    return Track(order, tuple(plain_curve(poses.times, channel, kinds) for channel in angles.T), np.zeros(3))
