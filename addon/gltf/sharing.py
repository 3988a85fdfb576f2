"""Samplers that take on a few more keys in order to share their times."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, offsets_of
from ..core.curves.track import Track
from ..core.take import Part
from .nodes import w_last
from .reel import Reel
from .samplers import LINEAR, TIMES_JSON, Sampler, stored_in_runs
from .thinning import Rows

TIME_BYTES = 4
SLACK = 4  # with more, keys that culling cannot bring together cost more than the shared times save


@dataclass
class _Group:
    keys: int  # a bit for each time
    count: int
    key_bytes: int  # of its time, and of all its members' values
    members: list[Part]


def _groups(masks: Iterable[tuple[Part, int, int]]) -> list[_Group]:
    """Each sampler, the longest first, joins the group where it adds the fewest bytes, or starts one."""
    groups: list[_Group] = []
    for part, keys, width in masks:
        count = keys.bit_count()
        least, best = count * (TIME_BYTES + width) + TIMES_JSON, None
        for group in groups:
            joined = (group.keys | keys).bit_count()
            if (cost := (joined - group.count) * group.key_bytes + joined * width) < least:
                least, best = cost, group
        if not best:
            groups.append(best := _Group(0, 0, TIME_BYTES, []))
        best.keys |= keys
        best.count, best.key_bytes, best.members = best.keys.bit_count(), best.key_bytes + width, [*best.members, part]
    return groups


def _shared_times(samplers: Mapping[Part, Sampler], slack: int) -> dict[Part, Array]:
    """Keys that are among the same `slack` times count as one, since culling will make them so."""
    ordered = sorted(samplers.items(), key=lambda own: -len(own[1].times))
    times, places = np.unique(np.concatenate([own.times for _, own in ordered]), return_inverse=True)
    is_key = np.zeros((len(ordered), len(times) + -len(times) % slack), dtype=bool)
    is_key[np.arange(len(ordered)).repeat([len(own.times) for _, own in ordered]), places] = True
    gathered = np.sort(is_key.reshape(-1, slack)).reshape(is_key.shape) if slack > 1 else is_key
    rows, bits = {part: row for row, (part, _) in enumerate(ordered)}, np.packbits(gathered, axis=1)
    groups = _groups((part, int.from_bytes(bits[rows[part]]), own.values[0].nbytes) for part, own in ordered)
    shared = (times[is_key[[rows[part] for part in group.members], : len(times)].any(axis=0)] for group in groups)
    return {part: own for group, own in zip(groups, shared, strict=True) for part in group.members}


def lines_in(every: Mapping[Part, Rows], row: int) -> dict[Part, Sampler]:
    samplers = ((part, rows[row]) for part, rows in every.items())
    return {part: own for part, own in samplers if own and own.interpolation == LINEAR and len(own.times) > 1}


def with_shared_times(
    reel: Reel, fitted: Mapping[Part, tuple[Track, Rows]], to_cull: Collection[int] = ()
) -> dict[Part, Rows]:
    """Each track plays its rows, and the new keys lie on it. The rows `to_cull` share more boldly."""
    wanted: dict[Part, dict[int, Array]] = {part: {} for part in fitted}
    every = {part: rows for part, (_, rows) in fitted.items()}
    for row in range(len(reel.clips)):
        lines = lines_in(every, row)
        for part, times in _shared_times(lines, SLACK if row in to_cull else 1).items() if lines else ():
            if len(times) > len(lines[part].times):
                wanted[part][row] = times
    return {part: _keyed_on(reel, *fitted[part], wanted[part]) for part in fitted}


def _keyed_on(reel: Reel, track: Track, rows: Sequence[Sampler | None], wanted: Mapping[int, Array]) -> Rows:
    new = list(rows)
    if wanted:
        numbers = w_last(track.values_at(np.concatenate([reel.frames_at(*own) for own in wanted.items()])))
        runs = offsets_of([len(times) for times in wanted.values()])
        is_short = np.array([bool((old := rows[row]) and old.values.dtype != np.float32) for row in wanted])
        for (row, times), values in zip(wanted.items(), stored_in_runs(numbers, runs, is_short), strict=True):
            new[row] = Sampler(times, values)
    return new
