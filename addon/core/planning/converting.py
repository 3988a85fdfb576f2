"""The same motion in another rotation mode."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..channels import Channels, Euler
from ..curves.curve import GENERATED
from ..curves.track import Track
from ..fitting.motion import playback
from ..fitting.splines import Fit
from .beyond_keys import cycles_as_one, in_other_mode, with_curves_of
from .planner import Planner


def converted(
    track: Track,
    mode: Channels,
    tolerance: float,
    span: tuple[float, float],
    delta: Array | None = None,
    keep_all: bool = False,
) -> Planner[Fit]:
    """Curves in `mode` that play as the track does, turned by `delta`.

    What cannot go on beyond the keys by itself is fitted over `span`.
    Generated keys are placed afresh, unless `keep_all`.
    """
    track.check()
    keep = (track.types != GENERATED) | keep_all
    rest = mode.rest
    start = (
        track.key_values[0] if isinstance(mode, Euler) and isinstance(track.kind, Euler) and len(track.frames) else rest
    )
    if not track.is_modified and cycles_as_one(track):
        [fit] = yield [playback(track, mode, start, tolerance, keep=keep, delta=delta)]
        if carried := in_other_mode(track, Track(mode, fit.curves, rest), tolerance, delta):
            return with_curves_of(fit, carried)
    motion = playback(track, mode, start, tolerance, keep=keep, span=span, delta=delta)
    [fit] = yield [motion]
    cause = "modifiers" if track.is_modified else "cycles" if any(c.cycles for c in track.moving) else "extrapolation"
    note = f"the effect of its {cause} is now keyed, from frame {motion.joints[0]:g} to {motion.joints[-1]:g}"
    return replace(fit, notes=(note,))


def nearest_to_lock(fit: Fit, order: Euler) -> float:
    """How near fitted Euler curves come to gimbal lock."""
    track = Track(order, fit.curves, order.rest)
    angles = track.values_at(np.union1d(track.frames, fit.check_frames))
    side = np.floor(angles[:, order.middle] / np.pi + 0.5)
    return 0.0 if side.min() != side.max() else float(order.lock_distance(angles).min())
