"""One of a record's tracks bent to pass through the poses that the other plays on some stops."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..curves.curve import BREAKDOWN, KEYFRAME
from ..curves.editing import rescaled
from ..curves.gaps import nearest
from ..curves.track import Track
from ..originals.record import Record
from .paths import NO_ARC
from .planner import Planner
from .splicing import keyed_on


def bent(track: Track, guide: Track, record: Record, rows: Array, key_type: int) -> Planner[Track]:
    """Through the guide's poses on these rows of the record's stops."""
    frames = record.stops[rows]
    values, poses = track.values_at(frames), guide.poses_at(frames)
    apart = track.kind.apart(track.kind.poses(values), poses) > NO_ARC
    if not apart.any():
        return track
    # A channel with no key on the stop beside one would carry the change past it.
    frames, beside = frames[apart], record.stops.take(rows[apart] + np.array([[-1], [1]]), mode="clip")
    whole = yield from keyed_on(track, np.setdiff1d(beside, frames), record.tolerance, KEYFRAME)
    whole, curves = (yield from keyed_on(whole, frames, record.tolerance, key_type)), []
    for curve, wanted in zip(whole.keyed, track.kind.values_near(poses, values)[apart].T, strict=True):
        shift, keys = np.zeros(len(curve)), nearest(curve.frames, frames)
        shift[keys] = wanted - curve.values[keys]
        curves.append(rescaled(curve, 1.0, shift))
    return track.with_curves(curves)


def _through(record: Record, rows: Array, key_type: int) -> Planner[Record]:
    original = yield from bent(record.original, record.written, record, rows, key_type)
    return record if original is record.original else replace(record, original=original)


def through_pins(record: Record) -> Planner[Record]:
    """A pin that cuts a baked gap holds a pose of the method's."""
    if record.written is record.original or not record.pins.any():
        return record
    return (yield from _through(record, np.flatnonzero(record.pins), BREAKDOWN))


def as_seen(record: Record, stops: Array | bool = True) -> Planner[Record]:
    """For a job that keys these stops as they play. A slide that has not been updated may have left them no pose."""
    if not record.stale.any() or not (loose := stops & ~record.posed & ~record.pins).any():
        return record
    return (yield from _through(record, np.flatnonzero(loose), KEYFRAME))
