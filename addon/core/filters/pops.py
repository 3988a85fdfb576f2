"""A *pop*: samples that leave the motion at once, and soon come back to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array, run_of, stretches
from ..channels import Channels
from ..interpolation.spherical import slerp
from ..rotation.quaternion import quaternion_product, turn_between
from ..rotation.vector import dot, length
from .runs import Joined, Run, for_each
from .samples import moved, offsets

LEAST_MOVE = 0.01  # of its subject's size
LONGEST, BESIDE = 4, 4  # samples: in a pop, and on either side, that tell the motion
ABOVE_NOISE = 3.5  # times the usual distance of a sample from the curve through those beside it
LEFT_ROUGH = 0.2  # of the roughness round a pop, at most, once it is bridged. A punch stays rough
OUTRUNS, LEAST_LEFT = 3.0, 0.3  # one under so many steps of the motion may be part of it, and has to leave less still
ALONE = 1.6  # times a sample's stray: the largest that a pop of that one sample can be
TELLING = 60  # samples: fewer do not show how rough such a motion usually is
ABRUPT = 0.7  # of its size: a pop is this far off on its first sample and its last, where a punch builds up
# No joint turns this many radians a second, so that is a pop whatever its shape, if it is undone within these seconds.
IMPOSSIBLE, LONGEST_FLIP = np.radians(4000), 1.0
COMES_BACK = 0.6  # of its size: the most that the motion after a pop is off the motion before
CALM = 7  # steps of the motion beside it: one that stays further off than that is a cut with a jolt
SHAKING = 6  # reversals around a pop, which makes two, or four with another beside it
LONGEST_BRIDGE = 12  # samples. A longer pop keeps its own motion, and is taken back


@dataclass(frozen=True)
class Pop:
    first: int  # the samples on either side of it, which are sound
    last: int
    size: float


@cache
def _bridging(before: int, inside: int, after: int) -> tuple[Array, Array]:
    """For such a window: its third differences, and the inner samples that make those least, from the outer ones."""
    places = np.arange(-before, inside + after)
    rough = np.diff(np.eye(len(places)), min(3, before + after), axis=0)
    is_inner = (places >= 0) & (places < inside)
    return rough, -np.linalg.pinv(rough[:, is_inner]) @ (rough * ~is_inner)


def _suspects(joined: Joined) -> Iterator[tuple[int, Array, Array]]:
    """By count of samples: where a pop could begin, from the jolts that it would need, and the noise there."""
    jolts, speeds, earlier = length(joined.bends), joined.speeds, np.roll(joined.speeds, 1)
    is_telling = (joined.counts >= TELLING).repeat(joined.counts)
    leaving = np.roll(jolts * (is_telling | (speeds > (OUTRUNS - 1) * earlier)), 1)
    if not (leaving > joined.least / 2).any():
        return
    counts, total = np.arange(1, LONGEST + 1)[:, None], len(jolts)
    returning = np.append(jolts * (is_telling | (earlier > (OUTRUNS - 1) * speeds)), np.zeros(LONGEST))
    # How large a pop of each count could be on each sample, and then how much noise it would stand out from.
    sizes = 2 * np.minimum(leaving, sliding_window_view(returning[1:], total))
    sizes[0] = np.minimum(sizes[0], ALONE * joined.strays)
    noises = sizes / (ABOVE_NOISE * counts**0.5) * (sizes > joined.least)
    limits = np.minimum(noises.max(axis=0), 3 / ABOVE_NOISE * joined.strays) * (joined.strays > joined.least / 4)
    starts = np.flatnonzero(joined.is_quieter(limits))
    noise, room = joined.noise_at(starts), joined.bounds[run_of(joined.bounds, starts) + 1] - starts
    for count, is_open in enumerate((noises[:, starts] > noise) & (counts < room), 1):
        if is_open.any():
            yield count, starts[is_open], noise[is_open]


def _stays_away(steps: Array, size: Array) -> Array:
    """Whether each window holds a cut: it ends far from where the calm motion on both sides would take it."""
    outer = steps[:, [BESIDE - 3, BESIDE - 2, -2, -1]]
    gained = length((steps[:, BESIDE - 1 : 2 - BESIDE] - outer.mean(axis=1, keepdims=True)).sum(axis=1))
    return (gained > COMES_BACK * size) & (gained > CALM * length(outer).max(axis=1))


def _shakes(bends: Array, size: Array) -> Array:
    """Whether each window reverses on more samples than a pop or two make it."""
    return np.count_nonzero(dot(bends[:, 1:], bends[:, :-1]) < -np.square(size / 3)[:, None], axis=1) >= SHAKING


def _brief(joined: Joined) -> list[list[Pop]]:
    """By run, the plainest first. They may overlap."""
    found: list[tuple[float, int, Pop]] = []
    for count, starts, noise in _suspects(joined):
        windows = joined.around(starts, np.arange(-BESIDE, count + BESIDE))
        path, (rough, bridge) = offsets(windows[:, BESIDE - 1 : BESIDE], windows), _bridging(BESIDE, count, BESIDE)
        bridged, inner = path.copy(), slice(BESIDE, -BESIDE)
        bridged[:, inner] = bridge @ path
        sizes, steps = length((path - bridged)[:, inner]), np.diff(path, axis=1)
        size, (was, now) = sizes.max(axis=1), (np.square(rough @ own).sum(axis=(1, 2)) for own in (path, bridged))
        outruns = np.square(size / (OUTRUNS * length(np.diff(bridged, axis=1)).max(axis=1) + 1e-12))
        is_telling = joined.counts[run_of(joined.bounds, starts)] >= TELLING
        left = LEFT_ROUGH * np.where(outruns < 1, np.maximum(outruns, LEAST_LEFT) * is_telling, 1)
        jolts = length((bends := np.diff(steps, axis=1))[:, [BESIDE - 2, 1 - BESIDE]])
        is_abrupt = (sizes[:, [0, -1]].min(axis=1) > ABRUPT * size) & (jolts.min(axis=1) > size / 2)
        # Sound samples between two pops seem off too, until those two are left out as well.
        wider = _bridging(BESIDE - 1, count + 2, BESIDE - 1)[1] @ path
        is_off = length(path[:, inner] - wider[:, 1:-1]).max(axis=1) > size / 3
        stands_out = size > np.maximum(joined.least[starts], ABOVE_NOISE * noise * count**0.5)
        is_pop = stands_out & is_abrupt & is_off & (now < left * was)
        rows = np.flatnonzero(is_pop & ~(_stays_away(steps, size) | _shakes(bends, size)))
        for row, (run, start) in zip(rows.tolist(), joined.located(starts[rows]), strict=True):
            found.append((float(now[row] / was[row]) * count, run, Pop(start - 1, start + count, float(size[row]))))
    pops: list[list[Pop]] = [[] for _ in joined.runs]
    for _, run, pop in sorted(found, key=lambda own: own[0]):
        pops[run].append(pop)
    return pops


def _undone(run: Run, leaps: list[list[int]]) -> Iterator[Pop]:
    """Leaps, each from one sample to another, that end where they began or are undone by the next one in time."""
    poses = run.poses
    while leaps:
        first, out = leaps.pop(0)
        for back, last in [(out, out), *leaps[:1]]:
            size = float(length(offsets(poses[first], poses[first : out + 1])).max())
            if back == out:
                left = offsets(poses[first], poses[last])
            else:
                left = offsets(turn_between(poses[first], poses[out]), turn_between(poses[last], poses[back]))
            if last - first <= LONGEST_FLIP * run.rate and length(left) < COMES_BACK * size:
                leaps = leaps[back != out :]
                yield Pop(first, last, size)
                break


def _impossible(run: Run, limit: float) -> list[list[int]]:
    """Bursts of steps that no body makes."""
    if np.median(sizes := length(run.steps)) > limit / 3:
        return []
    return [own for own in stretches(sizes > limit / 3).tolist() if sizes[own[0] : own[1]].max() > limit]


def _first_look(joined: Joined) -> list[list[Pop]]:
    """By run, the surest first."""
    pops, limits = _brief(joined), np.minimum(IMPOSSIBLE / np.array([run.rate for run in joined.runs]), 0.95 * np.pi)
    fastest = np.maximum.reduceat(joined.speeds, joined.bounds[:-1])
    for run, own, limit, speed in zip(joined.runs, pops, limits, fastest, strict=True):
        if speed >= limit and run.poses.shape[1] == 4:
            own[:0] = _undone(run, _impossible(run, limit))
    return pops


def find_pops(runs: Sequence[Run]) -> dict[Run, list[Pop]]:
    """Of each run, in order."""
    every: dict[Run, list[Pop]] = {run: [] for run in runs}
    originals, look = {run: run for run in runs}, _first_look
    while originals:
        again = {}
        for run, found in for_each(list(originals), look).items():
            known = len(pops := every[originals[run]])
            for pop in found:
                pops += [pop] * all(pop.last <= own.first or own.last <= pop.first for own in pops)
            if len(pops) > known:  # one pop hides another that is near it
                again[run.through(bridged(run.poses, pops[known:]))] = originals[run]
        originals, look = again, _brief
    return {run: sorted(pops, key=lambda pop: pop.first) for run, pops in every.items()}


def _taken_back(poses: Array) -> Array:
    """The inner ones, turned so that they begin on the first and end on the last."""
    inner, ends, shares = poses[1:-1], poses[[0, -1]], np.linspace(0, 1, len(poses) - 2)
    backs = turn_between(inner[[0, -1]], ends)
    return quaternion_product(inner, slerp(backs[0], backs[1], shares))


def bridged(poses: Array, pops: Sequence[Pop]) -> Array:
    """The smoothest way across each pop, from the sound samples beside it."""
    poses, is_sound = poses.copy(), np.ones(len(poses) + 1, dtype=bool)
    for pop in pops:
        is_sound[pop.first + 1 : pop.last] = False
    for first, last in ((pop.first, pop.last) for pop in pops):
        inner, count = slice(first + 1, last), last - first - 1
        if count > LONGEST_BRIDGE:
            poses[inner] = _taken_back(poses[first : last + 1])
            continue
        # Beside a long pop the motion is in doubt too, so that is bridged by a plain arc.
        is_brief = count <= LONGEST
        before, after = (
            1 + (is_brief and first > 0),
            1 + (is_brief and last + 1 < len(poses) and bool(is_sound[last + 1])),
        )
        path = offsets(poses[first], poses[first + 1 - before : last + after])
        poses[inner] = moved(poses[first], _bridging(before, count, after)[1] @ path)
    return poses


def straight_across(kind: Channels, values: Array, pops: Sequence[Pop]) -> Array:
    """The values with a line across each pop, whose own are no guide to those of its bridge."""
    values = values.copy()
    for pop in pops:
        start, end = values[[pop.first]], values[[pop.last]]
        scale, shift = kind.symmetry_towards(end, start)
        line = np.linspace(start[0], (end * scale + shift)[0], pop.last - pop.first + 1)
        values[pop.first + 1 : pop.last] = kind.as_long_as(line[1:-1], start)
    return values
