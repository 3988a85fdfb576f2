"""Joints: the frames on which playback may have a corner or a jump."""

import numpy as np

from ..arrays import Array
from .curve import Curve, as_played
from .track import Track


def _repeats(curve: Curve, first: float, last: float) -> Array:
    """The frames on which a curve's keys come round again through Cycles."""
    if not curve.cycles or len(curve) < 2:
        return np.zeros(0)
    keys, cycles = curve.corners.astype(float), curve.cycles
    period = keys[-1] - keys[0]
    counts = np.arange(np.floor((first - keys[0]) / period), np.ceil((last - keys[0]) / period))[:, None]
    mirrored = (counts % 2 == 1) & np.where(counts < 0, cycles.mode_before == "MIRROR", cycles.mode_after == "MIRROR")
    return (np.where(mirrored, keys[0] + keys[-1] - keys, keys) + period * counts).ravel()


def joints_between(track: Track, first: float, last: float) -> Array:
    """The joints of a track over a range, unsorted and with repetitions."""
    found = [np.zeros(0)]
    for curve in track.moving:
        found += [curve.corners, _repeats(curve, first, last)]
        if curve.modified:
            found.append(curve.modified.corners(first, last))
    frames = as_played(np.concatenate(found))
    return frames[(frames >= first) & (frames <= last)]


def joints_per_frame(track: Track) -> float:
    """How thickly Cycles lays the track's keys."""
    cycling = [curve for curve in track.moving if curve.cycles and len(curve) > 1]
    return max((len(curve) / float(curve.frames[-1] - curve.frames[0]) for curve in cycling), default=0.0)
