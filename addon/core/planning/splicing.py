"""New keys over stretches of frames, with the old motion kept around them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, stretches
from ..channels import SCALAR
from ..curves.curve import (
    BEZIER,
    CONSTANT,
    GENERATED,
    MERGE_DISTANCE,
    Curve,
    as_played,
    instant_at,
    is_added,
)
from ..curves.differences import same_values
from ..curves.editing import can_be_cut, joined, rescaled, with_fixed_handles, with_key_at, with_keys_at
from ..curves.gaps import rows_on
from ..curves.track import Track
from ..fitting.request import KeyPolicy, Metric
from .planner import Planner, together
from .playback import playback_of


@dataclass(frozen=True, eq=False)
class _Piece:
    curves: list[Curve]
    is_new: bool

    def values(self, end: int) -> Array:
        return np.array([curve.values[end] for curve in self.curves], dtype=float)

    def rescaled(self, scale: Array, shift: Array) -> "_Piece":
        return replace(self, curves=[rescaled(*each) for each in zip(self.curves, scale, shift, strict=True)])


def _same_values(a: Array, b: Array) -> Array:
    return np.asarray(same_values(a, b).all(axis=-1))


def _joined_on_keys(left: Curve, right: Curve, keep_left: bool) -> Curve:
    """Two curves as one, where the last key of the first is also the first of the second."""
    curve, seam = joined([left, right]), len(left) - 1
    for name in ("right", "interpolation", "easing", "settings"):
        getattr(curve, name)[seam] = getattr(right, name)[0]
    if not keep_left:
        curve.values[seam], curve.types[seam] = right.values[0], right.types[0]
    return curve.keys_at(np.arange(len(curve)) != seam + 1)


def _ready_to_cut(curve: Curve, frames: Array, tolerance: float) -> Planner[Curve]:
    """Segments that span these frames and cannot be cut in two, as Blender's easing shapes cannot, are fitted."""
    keys = curve.frames.searchsorted(frames) - 1
    inside = (keys >= 0) & (keys < len(curve) - 1)
    keys, frames = keys[inside], frames[inside]
    apart = np.minimum(frames - curve.frames[keys], curve.frames[keys + 1] - frames) > MERGE_DISTANCE
    cut = [key for key, frame in zip(keys[apart], frames[apart], strict=True) if not can_be_cut(curve, key, frame)]
    for key in sorted(set(cut), reverse=True):
        segment = Track(
            SCALAR, (replace(curve.keys_at(slice(key, key + 2)), cycles=None, extrapolates=False),), SCALAR.rest
        )
        request = playback_of(segment, np.ones(2, dtype=bool), Metric(SCALAR, tolerance), KeyPolicy(), SCALAR.rest)
        kept = replace(request.kept, interpolation=np.full(2, BEZIER, np.uint8))
        cuts = np.unique(frames[apart & (keys == key)])
        source = replace(request.source, joints=np.union1d(request.source.joints, cuts))
        [[fitted]] = yield [replace(request, source=source, kept=with_keys_at(kept, cuts, BEZIER))]
        head = _joined_on_keys(curve.keys_at(slice(key + 1)), fitted, True)
        curve = with_fixed_handles(_joined_on_keys(head, curve.keys_at(slice(key + 1, None)), False))
    return curve


def keyed_on(track: Track, frames: Array, tolerance: float, key_type: int = GENERATED) -> Planner[Track]:
    """The same motion, with every channel keyed on these frames and at both ends of the track.

    With a `key_type`, the keys on these frames are poses that `bake` reads.
    """
    is_whole = track.is_aligned and len(track.keyed) == len(track.curves)
    if is_whole and key_type == GENERATED and (rows_on(track.frames, frames) >= 0).all():
        return track
    shares = track.kind.shares(track.key_values, track.kind.width, tolerance)
    pairs = zip(track.completed().keyed, shares, strict=True)
    curves = []
    for curve in (yield from together([_ready_to_cut(curve, frames, share) for curve, share in pairs])):
        for frame in (*track.frames[[0, -1]], *frames):
            curve = with_key_at(curve, frame)
        types, rows = curve.types.copy(), [np.abs(curve.frames - frame).argmin() for frame in frames]
        if key_type != GENERATED:
            types[rows] = np.where(is_added(types[rows]), key_type, types[rows])
        curves.append(replace(curve, types=types))
    return track.with_curves(curves)


def cropped(track: Track, first: float, last: float, tolerance: float) -> Planner[Track]:
    """The keys from one frame to another, with one on each of those in every channel."""
    whole = yield from keyed_on(track, np.array([first, last]), tolerance)
    return track.with_curves([curve.between(first, last) for curve in whole.keyed])


def _pieces(old: Track, new: Sequence[Track]) -> list[_Piece]:
    """The new tracks in order, and what is left of the old one around them."""
    pieces, reached = [], -np.inf
    for track in (*new, None):
        first, last = max(reached, old.frames[0]), min(track.frames[0] if track else np.inf, old.frames[-1])
        if last > first:
            pieces.append(_Piece([curve.between(first, last) for curve in old.keyed], False))
        if track:
            pieces.append(_Piece(track.keyed, True))
            reached = track.frames[-1]
    return pieces


def _an_instant_apart(left: Curve, right: Curve, move_left: bool) -> Curve:
    """Two curves as one, where values that stand for the same pose change within an instant."""
    curve, seam = joined([left, right]), len(left) - 1
    moved, instant = seam + (not move_left), instant_at(curve.frames[seam])
    curve.frames[moved] = as_played(curve.frames[moved] + (-instant if move_left else instant))
    curve.interpolation[seam], curve.types[moved] = CONSTANT, GENERATED
    return curve


def spliced(old: Track, new: Sequence[Track], keeps_values: bool) -> Track:
    """The new tracks among the old keys. The old track has keys on their ends.

    Unless it `keeps_values`, each piece takes the signs and turns that carry on from the one before.
    """
    whole, *pieces = _pieces(old, new)
    for piece in pieces:
        reached = whole.values(-1)
        is_elastic = any(curve.is_elastic for curve in piece.curves)
        if not (keeps_values or is_elastic or _same_values(piece.values(0), reached)):
            piece = piece.rescaled(*old.kind.rescaling_towards(piece.values(0), reached))
        pairs = list(zip(whole.curves, piece.curves, strict=True))
        if _same_values(piece.values(0), reached):
            curves = [_joined_on_keys(left, right, piece.is_new) for left, right in pairs]
        else:  # at gimbal lock, one pose has values that no symmetry relates
            curves = [_an_instant_apart(left, right, whole.is_new) for left, right in pairs]
        whole = _Piece(curves, piece.is_new)
    return old.with_curves([with_fixed_handles(curve) if pieces else curve for curve in whole.curves])


def on_keyed_values(track: Track, piece: Track, poses: Array, tolerance: float) -> list[Track]:
    """The parts of a piece that go from each pose's very values to the next's, put on those values."""
    poses = poses[(poses >= piece.frames[0]) & (poses <= piece.frames[-1])]
    old, new = track.values_at(poses), piece.values_at(poses)
    scale, shift = track.kind.rescaling_towards(new, old)
    reached = _same_values(new * scale + shift, old)
    # Lengths typed to a few digits differ too little to bend the path.
    alike = (np.abs(np.diff(scale, axis=0)) <= np.abs(scale[1:]) * tolerance / 2) & (np.abs(np.diff(shift, axis=0)) < 1)
    parts = []
    for first, last in stretches(reached[1:] & reached[:-1] & alike.all(axis=1)).tolist():
        curves = [curve.between(poses[first], poses[last]) for curve in piece.keyed]
        rows = slice(first, last + 1)
        parts.append(
            piece.with_curves(
                [
                    rescaled(curve, np.interp(curve.frames, poses[rows], scale[rows, i]), shift[first, i])
                    for i, curve in enumerate(curves)
                ]
            )
        )
    return parts
