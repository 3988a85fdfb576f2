"""Channels whose values were scaled or shifted as a whole. That hides which key is which from every other edit."""

from dataclasses import replace

import numpy as np

from ..arrays import Array, are_equal
from ..curves.curve import Curve
from ..curves.differences import among, same_values
from ..curves.editing import rescaled
from ..curves.gaps import Gaps, nearest
from ..curves.track import Track
from .record import Record

LEAST_ALIKE = 3  # distinct values: any two fit some scale and shift
MOST = 0.5  # of a channel's distinct values
SAME_SHAPE, MOST_TRIES = 1e-3, 8


def _shapes(curve: Curve) -> tuple[Array, Array, Array]:
    """For every three values in a row: the first, the step from it, and the ratio of the steps, which stays."""
    values = curve.values[np.append(True, np.diff(curve.values) != 0)].astype(float)
    steps = np.diff(values)
    return values[:-2], steps[:-1], steps[1:] / steps[:-1]


def _rescaling(curve: Curve, written: Curve) -> tuple[float, float] | None:
    """The scale and shift that take most of the written values to present ones, unless they are there already."""
    if are_equal(curve.values, written.values):
        return None
    if len(curve) > 1 and curve.is_still and not written.is_still:
        return 0.0, float(curve.values[0])
    now, then = (np.unique(own.values).astype(float) for own in (curve, written))
    if len(then) < LEAST_ALIKE or among(then, now)[1].mean() >= MOST:
        return None
    (starts, steps, ratios), (old_starts, old_steps, old_ratios) = _shapes(curve), _shapes(written)
    if not (len(ratios) and len(old_ratios)):
        return None
    olds = (order := old_ratios.argsort())[nearest(old_ratios[order], ratios)]
    rows = np.flatnonzero(same_values(ratios, old_ratios[olds], SAME_SHAPE))
    for row in rows[(-np.abs(steps[rows])).argsort()[:MOST_TRIES]].tolist():
        scale = steps[row] / old_steps[olds[row]]
        shift = starts[row] - scale * old_starts[olds[row]]
        if abs(abs(scale) - 1) + abs(np.sin(shift)) < SAME_SHAPE and abs(shift) > 1:
            continue  # other angles for the same poses, as the Euler filter gives some keys
        is_found = among(then * scale + shift, now)[1]
        if is_found.sum() >= LEAST_ALIKE and is_found.mean() >= MOST:
            return scale, shift
    return None


def _keeps_its_handles(curve: Curve, written: Curve, scale: float) -> bool:
    """Sliders such as Blend to Default scale the values, and only move each key's handles along."""
    if curve.has_automatic_handles or abs(scale - 1) < SAME_SHAPE:
        return False
    now, then = (own.right[:, 1].astype(float) - own.values for own in (curve, written))
    as_they_were, as_scaled = (among(own, np.sort(now))[1].sum() for own in (then, then * scale))
    return bool(as_they_were > as_scaled)


def _stored(curve: Curve) -> Curve:
    return replace(curve, **{name: getattr(curve, name).astype(np.float32) for name in ("values", "left", "right")})


def _on_values_of(curve: Curve, now: Curve) -> Curve:
    near, is_same = among(curve.values, np.unique(now.values))
    return _stored(replace(curve, values=np.where(is_same, near, curve.values)))


def _is_spelled_alike(record: Record) -> bool:
    """Whether the bake has left each pose the original's own values."""
    return bool(same_values(Gaps(record.written, record.stops).values, record.gaps.values)[~record.pins].all())


def after_rescaling(record: Record, track: Track) -> tuple[Record, Track | None]:
    """The record with that edit, where its original has the written values.

    Otherwise the record as it is, and the keys that the edit alone would have left, to be followed like any others.
    """
    old, written = record.original, record.written
    pairs = enumerate(zip(track.curves, written.curves, strict=True)) if written.kind is track.kind else ()
    found = {i: (now, was, own) for i, (now, was) in pairs if now and was and (own := _rescaling(now, was))}
    if not found:
        return record, None
    curves, originals = list(written.curves), list(old.curves)
    shifted = [channel for channel, (now, was, own) in found.items() if _keeps_its_handles(now, was, own[0])]
    for channel, (now, was, own) in found.items():
        keys = rescaled(was, *own)
        curves[channel] = _on_values_of(
            rescaled(was, 1.0, keys.values - was.values) if channel in shifted else keys, now
        )
    if shifted or not (
        all(old.kind is written.kind and old.curves[channel] for channel in found) and _is_spelled_alike(record)
    ):
        return record, written.with_curves(curves)
    for channel, (now, _, own) in found.items():
        if curve := old.curves[channel]:
            originals[channel] = _on_values_of(rescaled(curve, *own), now)
    stale = np.append(np.ones(len(record.stops) - 1, dtype=bool), False)
    return replace(record, original=old.with_curves(originals), written=written.with_curves(curves), stale=stale), None
