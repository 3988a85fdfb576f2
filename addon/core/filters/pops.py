"""A *pop*: samples that leave the motion at once, and soon come back to it. A *cut* does not come back."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..arrays import Array, stretches
from ..interpolation.spherical import slerp
from ..rotation.quaternion import quaternion_product, turn_between
from ..rotation.vector import length
from .samples import moved, offsets

LEAST_TURN, LEAST_MOVE = np.radians(6), 0.01  # the one an angle, and the other a share of its subject's size
LONGEST, BESIDE, NEARBY = 4, 4, 15  # samples: in a pop; either side, that tell the motion; and that tell the noise
ABOVE_NOISE = 3.5  # times the usual distance of a sample from the curve through those beside it
LEFT_ROUGH = 0.2  # of the roughness round a pop, at most, once it is bridged. A punch stays rough
OUTRUNS, LEAST_LEFT = 3.0, 0.3  # one under so many steps of the motion may be part of it, and has to leave less still
TELLING = 60  # samples: fewer do not show how rough such a motion usually is
ABRUPT = 0.7  # of its size: a pop is this far off on its first sample and its last, where a punch builds up
# No joint turns this many radians a second, so that is a pop whatever its shape, if it is undone within these seconds.
IMPOSSIBLE, LONGEST_FLIP = np.radians(4000), 1.0
LONGEST_BRIDGE = 12  # samples. A longer pop keeps its own motion, and is turned back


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


def strays_of(steps: Array) -> Array:
    """Each sample's distance from the cubic through the four beside it. Steps carry on at the ends."""
    padded = np.concatenate([steps[:1], steps[:1], steps, steps[-1:], steps[-1:]])
    return length(np.diff(padded, 3, axis=0)) / 6


def _noise_at(strays: Array, samples: Array) -> Array:
    period = 2 * len(strays) - 2
    nearby = (samples[:, None] + np.arange(-NEARBY, NEARBY + 1)) % period
    return np.sort(strays[np.minimum(nearby, period - nearby)], axis=1)[:, NEARBY]


def _may_leave(steps: Array, least: float) -> Array:
    """Whether each step is sudden enough to begin a pop."""
    before = np.concatenate([steps[LONGEST + 1 : LONGEST + 2], steps[:-1]])  # the first has none, so one past any pop
    is_sudden = length(steps - before) > least / 2
    return is_sudden if len(steps) + 1 >= TELLING else is_sudden & (length(steps) > (OUTRUNS - 1) * length(before))


def _brief(poses: Array, steps: Array, least: float) -> Iterator[tuple[float, Pop]]:
    """Each with how much of the roughness it leaves."""
    if not len(suspects := 1 + np.flatnonzero(_may_leave(steps, least))):
        return
    may_return = np.append(_may_leave(steps[::-1], least)[::-1], np.zeros(LONGEST, dtype=bool))
    if not len(suspects := suspects[may_return[suspects[:, None] + np.arange(LONGEST)].any(axis=1)]):
        return
    strays = strays_of(steps)
    if not len(
        suspects := suspects[strays[suspects] > np.maximum(least / 4, ABOVE_NOISE / 3 * _noise_at(strays, suspects))]
    ):
        return
    # Mirroring the ends carries their motion on.
    ends = [moved(own[0], -offsets(own[:1], own[1 : BESIDE + 1])) for own in (poses, poses[::-1])]
    padded = np.concatenate([ends[0][::-1], poses, ends[1]])
    for count in range(1, LONGEST + 1):
        if not len(starts := suspects[may_return[suspects + count - 1]]):
            continue
        windows = padded[starts[:, None] + np.arange(count + 2 * BESIDE)]
        path, (rough, bridge) = offsets(windows[:, BESIDE - 1 : BESIDE], windows), _bridging(BESIDE, count, BESIDE)
        bridged, inner = path.copy(), slice(BESIDE, -BESIDE)
        bridged[:, inner] = bridge @ path
        sizes = length((path - bridged)[:, inner])
        size, (was, now) = sizes.max(axis=1), (np.square(rough @ own).sum(axis=(1, 2)) for own in (path, bridged))
        noise = ABOVE_NOISE * _noise_at(strays, starts) * count**0.5
        outruns = np.square(size / (OUTRUNS * length(np.diff(bridged, axis=1)).max(axis=1) + 1e-12))
        left = LEFT_ROUGH * np.where(outruns < 1, np.maximum(outruns, LEAST_LEFT) * (len(poses) >= TELLING), 1)
        jolts = length(np.diff(path, 2, axis=1))[:, [BESIDE - 2, -BESIDE + 1]]
        is_abrupt = (sizes[:, [0, -1]].min(axis=1) > ABRUPT * size) & (jolts.min(axis=1) > size / 2)
        # Sound samples between two pops seem off too, until those two are left out as well.
        wider = _bridging(BESIDE - 1, count + 2, BESIDE - 1)[1] @ path
        is_off = length(path[:, inner] - wider[:, 1:-1]).max(axis=1) > size / 3
        is_pop = (size > np.maximum(least, noise)) & is_abrupt & is_off & (now < left * was)
        for row in np.flatnonzero(is_pop).tolist():
            start = int(starts[row])
            yield float(now[row] / was[row]) * count, Pop(start - 1, start + count, float(size[row]))


def _impossible(poses: Array, steps: Array, rate: float) -> Iterator[Pop]:
    """Bursts of steps that no body makes, paired where the second brings the pose back."""
    sizes, limit = length(steps), min(IMPOSSIBLE / rate, 0.95 * np.pi)
    if sizes.max() < limit or np.median(sizes) > limit / 3:
        return
    bursts = [own for own in stretches(sizes > limit / 3).tolist() if sizes[own[0] : own[1]].max() > limit]
    while bursts:
        first, out = bursts.pop(0)
        for back, last in [(out, out), *bursts[:1]]:
            size = float(length(offsets(poses[first], poses[first : out + 1])).max())
            if back == out:
                left = offsets(poses[first], poses[last])
            else:
                left = offsets(turn_between(poses[first], poses[out]), turn_between(poses[last], poses[back]))
            if last - first <= LONGEST_FLIP * rate and length(left) < size * 0.6:
                bursts = bursts[back != out :]
                yield Pop(first, last, size)
                break


def find_pops(poses: Array, rate: float, least: float) -> list[Pop]:
    """Of one run, with so many samples a second. A pop is at least that large."""
    steps = offsets(poses[:-1], poses[1:])
    pops = list(_impossible(poses, steps, rate)) if poses.shape[1] == 4 else []
    while True:
        known = len(pops)
        for _, pop in sorted(_brief(poses, steps, least), key=lambda own: own[0]):
            pops += [pop] * all(pop.last <= own.first or own.last <= pop.first for own in pops)
        if len(pops) == known:
            return sorted(pops, key=lambda pop: pop.first)
        # One pop hides another that is near it.
        poses = bridged(poses, pops[known:])
        steps = offsets(poses[:-1], poses[1:])


def find_cuts(poses: Array, least: float) -> Array:
    """The samples that are far from the one before, while the motion on both sides is calm."""
    steps = offsets(poses[:-1], poses[1:])
    before, after = np.concatenate([steps[1:2], steps[:-1]]), np.concatenate([steps[1:], steps[-2:-1]])
    jumps = length(steps - (before + after) / 2)
    cuts = np.flatnonzero((jumps > least) & (jumps > 3 * np.maximum(length(before), length(after))))
    return 1 + cuts[jumps[cuts] > 3 * ABOVE_NOISE * _noise_at(strays_of(steps), cuts)] if len(cuts) else cuts


def bridged(poses: Array, pops: Sequence[Pop]) -> Array:
    """The smoothest way across each pop, from the sound samples beside it."""
    poses, is_sound = poses.copy(), np.ones(len(poses) + 1, dtype=bool)
    for pop in pops:
        is_sound[pop.first + 1 : pop.last] = False
    for first, last in ((pop.first, pop.last) for pop in pops):
        inner, count = slice(first + 1, last), last - first - 1
        if count > LONGEST_BRIDGE:
            backs = turn_between(poses[[first + 1, last - 1]], poses[[first, last]])
            poses[inner] = quaternion_product(poses[inner], slerp(backs[0], backs[1], np.linspace(0, 1, count)))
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
