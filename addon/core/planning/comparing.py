"""The curves of the copies in a comparison."""

from dataclasses import replace

import numpy as np

from ..channels import QUATERNION, XYZ, Euler
from ..curves.curve import BEZIER, CONSTANT, Curve, plain_curve
from ..curves.track import Track
from ..interpolation.methods import Method
from .baking import Baking, baked
from .beyond_keys import cycles_as_one
from .paths import keyed_turns
from .planner import Planner
from .recipes import Recipe

TOLERANCE = np.radians(0.02)


def with_method(track: Track, method: Method, span: tuple[float, float]) -> Planner[Track]:
    """The method through the track's keys, in the mode that suits it."""
    track = track.unmodified()
    if not cycles_as_one(track):
        track = track.with_curves([replace(curve, cycles=None) if curve else None for curve in track.curves])
    mode = QUATERNION if not method.on_angles else track.kind if isinstance(track.kind, Euler) else XYZ
    fit = yield from baked(track, Baking(Recipe(method), TOLERANCE), mode, span)
    static = track.static if mode == track.kind else mode.rest
    return Track(mode, fit.curves, static).completed()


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


def retimed(curve: Curve, scale: float, offset: float) -> Curve:
    """The curve on the scene's frames."""
    stretch, shift = np.array([scale, 1]), np.array([offset, 0])
    return replace(
        curve,
        frames=curve.frames * scale + offset,
        left=curve.left * stretch + shift,
        right=curve.right * stretch + shift,
    )
