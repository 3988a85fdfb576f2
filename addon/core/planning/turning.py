"""New motion over a range of frames, from a function of time."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..channels import QUATERNION, SCALAR
from ..curves.curve import BEZIER, FINEST_STEP, LINEAR, plain_curve
from ..curves.track import Track
from ..errors import RotationError
from ..fitting.motion import Motion
from ..fitting.splines import Fit
from ..interpolation.keys import Sampler
from .planner import Planner
from .splicing import spliced


def frames_for_turn(first: int, last: int, angle: float) -> Array:
    """Whole frames over a range, and finer ones if the turn is too fast for quarter frames to follow."""
    step = 2.0 ** -max(np.ceil(np.log2(abs(angle) / (last - first) / np.pi + 1e-9)), 0)
    if step < 4 * FINEST_STEP:
        raise RotationError("the turn is too fast to key. Give it more frames")
    return np.array([first, last], dtype=float) if step == 1 else np.arange(first, last + step / 2, step)


def _into(old: Track, fit: Fit) -> Fit:
    if any(curve and (curve.cycles or curve.modified) for curve in old.curves):
        raise RotationError("its curves have modifiers, which would change the new keys. Remove them first")
    return replace(fit, curves=spliced(old, old.with_curves(fit.curves), gap=1.0))


def keyed_rotation(old: Track, quaternions: Sampler, joints: Array, tolerance: float, even: bool) -> Planner[Fit]:
    """The track with its keys from the first joint to the last replaced. `even` tries linear keys first."""
    keys = plain_curve(joints[[0, -1]], np.zeros(2), LINEAR if even else BEZIER)
    start = old.values_at(joints[:1])[0]
    [fit] = yield [Motion(quaternions, QUATERNION, old.kind, keys, joints, start, tolerance, carries=True)]
    return _into(old, fit)


def keyed_location(old: Track, positions: Sampler, joints: Array, tolerance: float) -> Planner[Fit]:
    """The same for location channels, each within `tolerance` in its own units."""
    keys = plain_curve(joints[[0, -1]], np.zeros(2), BEZIER)

    def channel(axis: int) -> Motion:
        return Motion(
            lambda at: positions(at)[:, axis : axis + 1], SCALAR, SCALAR, keys, joints, np.zeros(1), tolerance
        )

    fits = yield [channel(axis) for axis in range(3)]
    return _into(old, replace(fits[0], curves=tuple(fit.curves[0] for fit in fits)))
