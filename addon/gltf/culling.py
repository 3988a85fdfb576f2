"""Keys taken out of linear samplers that are fitted already, for as long as the world holds the bounds.

A fit gives each channel its own share of the bounds, but errors seldom line up, and in a capture much of one joint's
noise cancels the next one's. So here forward kinematics alone is the judge. A *troupe* is the samplers that share
their times. It loses a key as one, and the keys on either side move to make up for that, within a *window* that reaches
to the next two.
"""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, joined_ranges, offsets_of, parts, ratio, stack
from ..core.channels import QUATERNION
from ..core.fitting.straight import LEAST_COSINE
from ..core.interpolation.polynomial import lerp
from ..core.interpolation.spherical import slerp
from ..core.measuring.world import Bounds, in_any, shares_of, strays
from ..core.planning.levers import slight_turns
from ..core.planning.reducing import READINGS_IN_A_WAVE
from ..core.rotation.affine import affine_from_trs, directions, volumes
from ..core.rotation.axis_angle import quaternion_from_rotation_vector
from ..core.rotation.quaternion import quaternion_near, quaternion_product
from ..core.rotation.vector import dot, unit
from ..core.skeleton import Skeleton
from ..core.take import SIZE, TURN, Part, Take
from .nodes import w_first, w_last
from .reel import Reel
from .samplers import FULL_SCALE, Sampler, stored

WINDOW = np.array([-2, -1, 1, 2])  # its keys, counted from the one that goes
PHASES = (0, 2, 1, 3, 0, 2, 1, 3)  # every fourth key is tried at once, since those windows share only their ends
# A window that misses by less than these times is fitted again, leaning towards its worst frames; or in a later phase.
WORTH_REFITTING, WORTH_RETRYING = (1.3, 1.1, 0.0), 1.3
MOST_JUDGED = 40  # nodes for each sampler of a troupe, or else time would grow with the square of a chain's length
LEAST_WEIGHT = 0.05  # of the bounds, added to each frame's error in leaning towards it


@dataclass(eq=False)
class _Channels:
    """A troupe's samplers of one kind of part."""

    nodes: Array
    values: Array  # by node and key, as they will be stored
    is_short: Array

    def at(self, keys: Array) -> Array:
        """Rotations take the signs that go the short way from each row of keys to the next."""
        values = self.values[:, keys]
        for row in range(1, len(keys)) if values.shape[-1] == 4 else ():
            values[:, row] = quaternion_near(values[:, row], values[:, row - 1])
        return values

    def rounded(self, values: Array) -> Array:
        if values.shape[-1] == 4:
            values = unit(values)
            values[self.is_short] = np.rint(values[self.is_short] * FULL_SCALE) / FULL_SCALE
        return values


class _Troupe:
    def __init__(self, skeleton: Skeleton, frames: Array, samplers: Mapping[Part, Sampler]) -> None:
        self.frames, self._times = frames, next(iter(samplers.values())).times
        self.stays, self.channels = np.ones(len(frames), dtype=bool), dict[int, _Channels]()
        for which in sorted({part[1] for part in samplers}):
            own = {part[0]: sampler for part, sampler in samplers.items() if part[1] == which}
            values = w_first(np.array([sampler.numbers for sampler in own.values()]))
            is_short = np.array([sampler.values.dtype != np.float32 for sampler in own.values()])
            self.channels[which] = _Channels(np.array(list(own)), values, is_short)
        self.misses = np.zeros(len(frames))  # by how many times the bounds were passed without each key
        self.skeleton, self.nodes = skeleton.beneath(members := {node for node, _ in samplers})
        self.above = np.flatnonzero((self.skeleton.depths == 0) & ~np.isin(self.nodes, list(members)))

    @property
    def is_worth_culling(self) -> bool:
        return len(self.nodes) <= MOST_JUDGED * sum(len(own.nodes) for own in self.channels.values())

    @property
    def samplers(self) -> dict[Part, Sampler]:
        times = self._times[self.stays]
        return {
            (node, which): Sampler(times, stored(w_last(values[self.stays]), is_short))
            for which, own in self.channels.items()
            for node, values, is_short in zip(own.nodes.tolist(), own.values, own.is_short.tolist(), strict=True)
        }


class _Windows:
    """The frames of each, short of its last key."""

    def __init__(self, frames: Array, keys: Array) -> None:
        at = frames.searchsorted(keys)
        counts = at[3] - at[0]
        self.index, self.starts = joined_ranges(at[0], counts), offsets_of(counts)[:-1]
        self.window = np.arange(len(counts)).repeat(counts)
        self._segment = (self.index >= at[1:3, self.window]).sum(axis=0)
        start, end = (frames[at[self._segment + side, self.window]] for side in (0, 1))
        self._x = x = (frames[self.index] - start) / (end - start)
        self._pulls = np.array([(self._segment == key - 1) * x + (self._segment == key) * (1 - x) for key in (1, 2)])

    def played(self, values: Array) -> Array:
        """Values are by node, key and window."""
        start, end = (stack(_picked(parts(values), self._segment + side, self.window)) for side in (0, 1))
        return (slerp if values.shape[-1] == 4 else lerp)(start, end, self._x)

    def moves(self, values: Array, aims: Array, weights: Array) -> Array:
        """Those of the two inner keys that leave the least weighted squares of the offsets from the aims."""
        pulls, played = self._pulls, self.played(values)
        offsets = played - (quaternion_near(aims, played) if values.shape[-1] == 4 else aims)
        (aa, ab), (_, bb) = np.add.reduceat(weights * pulls * pulls[:, None], self.starts, axis=2)[..., self.window]
        gains = (ab * pulls[::-1] - [bb, aa] * pulls) * ratio(weights, aa * bb - ab * ab)
        return np.add.reduceat(offsets[:, None] * gains[..., None], self.starts, axis=2)


def _picked(table: Array, rows: Array, columns: Array) -> Array:
    """From its last two axes. Plain indexing would leave a memory layout that is half as quick to work on."""
    return table.reshape(*table.shape[:-2], -1).take(rows * table.shape[-1] + columns, axis=-1)


class _Stretch:
    """Every node on some frames, as it was and as it is by now. Poses have their components first."""

    def __init__(self, source: Take, played: Take, frames: Array, bounds: Bounds, free: Sequence[Array]) -> None:
        self._frames, self._bounds, self._is_judged = frames, bounds, ~in_any(free, frames)
        self._skeleton = skeleton = source.skeleton
        self._wanted, self._poses = ([*map(parts, take.locals_at.poses(frames))] for take in (source, played))
        self._old, self._new = (skeleton.worlds(affine_from_trs(*map(stack, p))) for p in (self._wanted, self._poses))
        # Where the fit has used more than is allowed here, as much may stay.
        self._room = np.maximum(self._shares(skeleton, self._old, self._new, self._wanted[TURN], self._poses[TURN]), 1)

    def _shares(self, skeleton: Skeleton, old: Array, new: Array, wanted: Array, turns: Array) -> Array:
        own = QUATERNION.apart(stack(wanted), stack(turns)) / self._bounds.angle
        return np.maximum(shares_of(strays(skeleton, old, new), self._bounds), own)

    def _turned(self, nodes: Array, index: Array) -> tuple[Array, Array]:
        """The nodes' axes in the world as they were, and the rotation vectors by which they are off there."""
        old, new = (directions(_picked(world, nodes[:, None], index)[:, :3]) for world in (self._old, self._new))
        return old, slight_turns(new, old.swapaxes(0, 1))

    def _aims(self, which: int, nodes: Array, index: Array) -> Array:
        """A rotation makes up for the ancestors between it and the next of its troupe, which does so for the rest."""
        aims = stack(_picked(self._wanted[which], nodes[:, None], index))
        if which == TURN:
            tops = nodes[is_top := ~np.isin(self._skeleton.parents[nodes], nodes)]
            axes, turned = self._turned(tops, index)
            above = np.array([next((n for n in self._skeleton.line_of(t)[1:] if n in nodes), -1) for t in tops])
            if (above >= 0).any():
                turned[:, above >= 0] -= self._turned(above[above >= 0], index)[1]
            # Its own scale acts inside the turn, and a mirror above makes that go the other way round.
            axes *= np.sign(_picked(self._wanted[SIZE], tops[:, None], index))
            turned *= np.sign(volumes(axes))
            back = quaternion_from_rotation_vector(stack(-np.einsum("ij...,i...->j...", axes, turned)))
            aims[is_top] = quaternion_product(stack(_picked(self._poses[TURN], tops[:, None], index)), back)
        return aims

    def _judged(self, troupe: _Troupe, index: Array, played: Mapping[int, Array]) -> tuple[Array, Array]:
        """If it played these poses: the worst share of its room on each frame, and the world matrices."""
        nodes = troupe.nodes
        old, room, wanted, *poses = (
            _picked(table, nodes[:, None], index) for table in (self._old, self._room, self._wanted[TURN], *self._poses)
        )
        for which, own in troupe.channels.items():
            poses[which][:, nodes.searchsorted(own.nodes)] = parts(played[which])
        local = affine_from_trs(*map(stack, poses))
        local[:, :, troupe.above] = _picked(self._new, nodes[troupe.above, None], index)
        new = troupe.skeleton.worlds(local)
        shares = self._shares(troupe.skeleton, old, new, wanted, poses[TURN])
        shares[troupe.above] = 0
        return (shares / room).max(axis=0) * self._is_judged[index], new

    def cull(self, troupe: _Troupe, phase: int) -> None:
        inside = np.flatnonzero(troupe.stays & (self._frames[0] <= troupe.frames) & (troupe.frames <= self._frames[-1]))
        tried = np.arange(2 + phase, len(inside) - 2, len(WINDOW))
        tried = tried[troupe.misses[inside[tried]] < WORTH_RETRYING]
        keys, going, weights = inside[tried + WINDOW[:, None]], inside[tried], np.ones(len(self._frames))
        values = {which: own.at(keys) for which, own in troupe.channels.items()}
        for hope in WORTH_REFITTING:
            if not len(going):
                return
            windows = _Windows(self._frames, troupe.frames[keys])
            index, played = windows.index, dict[int, Array]()
            for which, own in troupe.channels.items():
                moves = windows.moves(values[which], self._aims(which, own.nodes, index), weights[index])
                values[which][:, 1:3] = own.rounded(values[which][:, 1:3] + moves)
                played[which] = windows.played(values[which])
            shares, new = self._judged(troupe, index, played)
            misses = np.maximum.reduceat(shares, windows.starts)
            if TURN in values:
                misses[dot(values[TURN][:, 1:], values[TURN][:, :-1]).min(axis=(0, 1)) < LEAST_COSINE] = np.inf
            holds, troupe.misses[going] = misses <= 1, misses
            held, troupe.stays[going[holds]] = holds[windows.window], False
            self._new[:, :, troupe.nodes[:, None], index[held]] = new[..., held]
            for which, own in troupe.channels.items():
                self._poses[which][:, own.nodes[:, None], index[held]] = parts(played[which][:, held])
                own.values[:, keys[1:3, holds]] = values[which][:, 1:3, holds]
            weights[index] *= (shares + LEAST_WEIGHT) ** 2
            again = ~holds & (misses < hope)
            keys, going, values = keys[:, again], going[again], {n: own[:, :, again] for n, own in values.items()}


def culled(
    reel: Reel,
    row: int,
    lines: Mapping[Part, Sampler],
    takes: tuple[Take, Take],
    frames: Array,
    bounds: Bounds,
    free: Sequence[Array],
) -> Generator[None, None, dict[Part, Sampler]]:
    """`takes` are the source and one that plays the lines. They are compared on the lines' keys and on `frames`."""
    skeleton, by_times = takes[0].skeleton, dict[bytes, dict[Part, Sampler]]()
    for part, own in sorted(lines.items()):
        by_times.setdefault(own.times.tobytes(), {})[part] = own
    troupes = [_Troupe(skeleton, reel.frames_at(row, [*own.values()][0].times), own) for own in by_times.values()]
    frames = np.unique(np.concatenate([frames, *(troupe.frames for troupe in troupes)]))
    for piece in np.array_split(frames, 1 + len(frames) * len(skeleton) // READINGS_IN_A_WAVE):
        stretch = _Stretch(*takes, piece, bounds, free)
        for phase in PHASES:
            for troupe in (own for own in troupes if own.is_worth_culling):
                stretch.cull(troupe, phase)
            yield
    return {part: own for troupe in troupes for part, own in troupe.samplers.items()}
