"""Channels that can go, and the keys that have to stay so that a clip lasts as long as it did."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ..core.arrays import Span
from ..core.take import Part
from .nodes import Nodes, w_last
from .samplers import CUBIC, Clip, Sampler, numbers_in, span_of

AT_REST = 1e-6  # per unit of value: a few steps of float32
Edited = dict[int, dict[Part, Sampler | None]]  # by clip: the new sampler of a channel, or None to drop it


def _is_at_rest(nodes: Nodes, part: Part, samplers: Collection[Sampler]) -> bool:
    samplers = {id(own.values): own for own in samplers}.values()
    if any(own.interpolation == CUBIC and (own.values[::3].any() or own.values[2::3].any()) for own in samplers):
        return False
    keys, rest = numbers_in([own.keys for own in samplers]), w_last(nodes.rest(part))
    signs = np.copysign(1.0, keys @ rest)[:, None] if len(rest) == 4 else 1.0
    return bool((np.abs(keys * signs - rest) <= AT_REST * np.abs(rest).max()).all())


def _held_to(sampler: Sampler, span: Span) -> Sampler:
    """With its end keys said again at these times."""
    times = np.union1d(sampler.times, np.array(span, dtype=np.float32))
    rows = sampler.times.searchsorted(times).clip(0, len(sampler.times) - 1)
    if sampler.interpolation != CUBIC:
        return Sampler(times, sampler.values[rows], sampler.interpolation)
    values = sampler.values.reshape(len(sampler.times), 3, -1)[rows]
    values[times <= sampler.times[0], 0] = values[times >= sampler.times[-1], 2] = 0
    values[times < sampler.times[0], 2] = values[times > sampler.times[-1], 0] = 0
    return Sampler(times, values.reshape(3 * len(times), -1), CUBIC)


def tidied(
    nodes: Nodes, clips: Sequence[Clip], new: Mapping[int, Mapping[Part, Sampler]], chosen: Collection[Part]
) -> Edited:
    """Of the clips in `new`, a chosen channel goes if no clip at all moves it from rest: an engine may keep the
    value that the clip before left."""
    every: dict[Part, list[Sampler]] = {}
    for clip in clips:
        for part, own in {**clip.samplers, **new.get(clip.number, {})}.items():
            every.setdefault(part, []).append(own)
    unknown = {part for clip in clips if clip.fault for part in clip.samplers}
    resting = {p for p, own in every.items() if p in chosen and p not in unknown and _is_at_rest(nodes, p, own)}
    edited: Edited = {}
    for clip in (clip for clip in clips if clip.number in new):
        changes, span = dict(new[clip.number]), clip.span or span_of(clip.samplers.values(), clip.others)
        now, dropped = clip.samplers | changes, resting.intersection(clip.samplers)
        own_parts = [part for part in now if part in chosen]
        if (
            own_parts
            and span
            and span != span_of((own for part, own in now.items() if part not in dropped), clip.others)
        ):
            part = min(own_parts, key=lambda own: (own in dropped, now[own].size))
            if span_of([now[part]]) != span:
                changes[part] = _held_to(now[part], span)
            dropped.discard(part)
        changes = {
            p: own for p, own in changes.items() if p not in dropped and own.identity != clip.samplers[p].identity
        }
        if changes or dropped:
            edited[clip.number] = {**changes, **dict.fromkeys(dropped)}
    return edited
