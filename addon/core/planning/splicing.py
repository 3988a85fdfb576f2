"""New keys over a range of frames, with the old motion kept on either side."""

from dataclasses import replace

import numpy as np

from ..curves.curve import BREAKDOWN, GENERATED, MERGE_DISTANCE, Curve
from ..curves.editing import joined, rescaled, with_fixed_handles, with_key_at
from ..curves.track import Track


def _spanning(track: Track) -> Track:
    """The same motion with every channel keyed at both ends, so that none depends on keys about to change."""
    if not len(track.frames):
        return track
    first, last = track.frames[[0, -1]]
    return track.with_curves([with_key_at(with_key_at(curve, first), last) for curve in track.completed().keyed])


def _pin(curve: Curve, frame: float) -> Curve:
    curve = with_key_at(curve, frame, BREAKDOWN)
    promoted = (np.abs(curve.frames - frame) <= MERGE_DISTANCE) & (curve.types == GENERATED)
    return replace(curve, types=np.where(promoted, BREAKDOWN, curve.types).astype(np.uint8))


def pinned(track: Track, first: float, last: float) -> Track:
    """The same motion, with a key that `bake` reads on both these frames."""
    return track.with_curves([_pin(_pin(curve, first), last) for curve in _spanning(track).keyed])


def spliced(old: Track, new: Track, gap: float = 0.0) -> tuple[Curve, ...]:
    """The new keys between the old ones. The old motion holds up to `gap` frames from either end."""
    old = _spanning(old)
    ends = new.frames[[0, -1]]
    old_ends, new_ends = old.values_at(ends), new.key_values[[0, -1]]
    scale, shift = old.kind.rescaling_towards(old_ends, new_ends)
    curves = []
    for channel, (before, middle) in enumerate(zip(old.curves, new.curves, strict=True)):
        assert middle
        head = tail = None
        sides = (
            [rescaled(before, *change) for change in zip(scale[:, channel], shift[:, channel], strict=True)]
            if before
            else []
        )
        if sides and sides[0].frames[0] < ends[0] - MERGE_DISTANCE:
            head = with_key_at(sides[0], max(ends[0] - gap, float(sides[0].frames[0])))
            head = head.keys_at(head.frames <= max(ends[0] - gap, head.frames[0]) + MERGE_DISTANCE)
        if sides and sides[1].frames[-1] > ends[1] + MERGE_DISTANCE:
            tail = with_key_at(sides[1], min(ends[1] + gap, float(sides[1].frames[-1])))
            tail = tail.keys_at(tail.frames >= min(ends[1] + gap, tail.frames[-1]) - MERGE_DISTANCE)
        curves.append(_between(head, middle, tail, share_ends=not gap))
    return tuple(curves)


def _between(head: Curve | None, middle: Curve, tail: Curve | None, share_ends: bool) -> Curve:
    if not (head or tail):
        return middle
    curve = joined([piece for piece in (head, middle, tail) if piece])
    doubled = []
    if share_ends and head:
        doubled.append(len(head) - 1)
        curve.left[len(head)] = head.left[-1]
    if share_ends and tail:
        last = len(curve) - len(tail) - 1
        doubled.append(last + 1)
        for name in ("right", "interpolation", "easing", "settings"):
            getattr(curve, name)[last] = getattr(tail, name)[0]
    return with_fixed_handles(curve.keys_at(np.delete(np.arange(len(curve)), doubled)))
