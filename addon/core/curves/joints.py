"""Joints: the frames on which playback may have a corner or a jump."""

from collections.abc import Iterable

import numpy as np

from ..arrays import Array
from .curve import BEZIER, CONSTANT, Curve, as_played
from .track import STEPS_PER_EASE, Track


def _repeats(curve: Curve, keys: Array, first: float, last: float) -> Array:
    """The frames on which some of a curve's own come round again through Cycles."""
    if not (curve.cycles and len(curve) and curve.frames[-1] > curve.frames[0]):
        return np.zeros(0)
    (start, end), cycles, keys = curve.frames[[0, -1]].tolist(), curve.cycles, keys.astype(float)
    counts = np.arange(np.floor((first - start) / (end - start)), np.ceil((last - start) / (end - start)))[:, None]
    mirrored = (counts % 2 == 1) & np.where(counts < 0, cycles.mode_before == "MIRROR", cycles.mode_after == "MIRROR")
    return (np.where(mirrored, start + end - keys, keys) + (end - start) * counts).ravel()


def _played(curves: Iterable[tuple[Curve, Array]], first: float, last: float) -> Array:
    """Some frames of each curve with their repeats, and the joints of its modifiers."""
    found = [np.zeros(0)]
    for curve, keys in curves:
        found += [keys, _repeats(curve, keys, first, last)]
        if curve.modified:
            found.append(curve.modified.corners(first, last))
    frames = as_played(np.concatenate(found))
    return frames[(frames >= first) & (frames <= last)]


def joints_between(track: Track, first: float, last: float) -> Array:
    """The joints of a track over a range, unsorted and with repetitions."""
    return _played(((curve, curve.corners) for curve in track.moving), first, last)


def _details(curve: Curve) -> Array:
    rows = np.flatnonzero(curve.interpolation[:-1] > BEZIER)
    inside = curve.frames[rows, None] + np.diff(curve.frames)[rows, None] * np.linspace(0, 1, STEPS_PER_EASE)
    return np.append(curve.corners, inside)


def details_between(curves: Iterable[Curve], first: float, last: float) -> Array:
    """The joints, and frames all through each easing, which can swing however short it is."""
    return _played(((curve, _details(curve)) for curve in curves), first, last)


def _landings(curve: Curve) -> Array:
    stepped = curve.frames[1:][(curve.interpolation[:-1] == CONSTANT) & curve.moving_segments]
    return np.append(stepped, curve.frames[[0, -1]]) if curve.cycles and len(curve) else stepped


def jumps_between(curves: Iterable[Curve], first: float, last: float) -> Array:
    """The joints that may be more than corners."""
    return _played(((curve, _landings(curve)) for curve in curves), first, last)


def joints_per_frame(track: Track) -> float:
    """How thickly Cycles lays the track's keys."""
    cycling = [curve for curve in track.moving if curve.cycles and len(curve) > 1]
    return max((len(curve) / float(curve.frames[-1] - curve.frames[0]) for curve in cycling), default=0.0)
