"""A low-pass with no lag: a fourth-order Butterworth filter's response, run both ways, applied to the spectrum."""

from functools import lru_cache

import numpy as np

from ..arrays import TURN, Array, power_of_two
from ..channels import QUATERNION, Channels
from ..rotation.quaternion import quaternion_conjugate
from ..rotation.vector import dot, length, unit
from .noise import FLICKER, NOISY_FROM, spectrum_of
from .samples import mirrored, moved, offsets

SHRUNKEN = 0.6  # a filtered quaternion this short belongs to a spin that is faster than the cutoff
SPINNING = 0.5  # the cosine from one quaternion to the next at 120° a sample, past which steps may fold back
SETTLING = 3  # periods of the cutoff, over which the filter hears what lies beyond an end
TONE = 30  # times the power around it, which noise does not reach
_TRIED = np.geomspace(1 / 200, 2, 40)  # cutoffs, per sample


def _gains(cutoffs: Array | float, count: int) -> Array:
    return 1 / (1 + np.square(np.square(np.square(np.fft.rfftfreq(count) / cutoffs))))


@lru_cache(maxsize=4)
def _trials(count: int) -> tuple[Array, Array]:
    """By cutoff that is tried: the share of each frequency's power that it takes away, and the sum of its gains."""
    gains = _gains(_TRIED[:, None], count)[:, 1:]
    return np.square(1 - gains), gains.sum(axis=1)


def _has_a_tone(frequencies: Array, power: Array, lowest: float, least: float) -> bool:
    """Whether a narrow peak of at least this size lies above the lowest frequency, and short of a flicker."""
    above = (frequencies > lowest) & (frequencies < FLICKER)
    peak = (power * above).argmax()
    around = power[np.abs(np.log2(frequencies / frequencies[peak])) < 0.6]
    return bool(above[peak] and around.sum() > least**2 and power[peak] > TONE * np.median(around))


def best_cutoff(steps: Array, highest: float, least_tone: float) -> float:
    """Per sample: the one that is expected to leave the least error. A tone or a low rate frees it of `highest`."""
    frequencies, power, noise = spectrum_of(steps)
    lost, kept = _trials(len(steps) - 1)
    best = float(_TRIED[(lost @ power + 2 * noise * kept).argmin()])
    is_free = best <= highest or highest >= NOISY_FROM or _has_a_tone(frequencies, power, highest, least_tone)
    return best if is_free else highest


@lru_cache(maxsize=64)
def _start_weights(count: int) -> Array:
    """Of so many points, for where the parabola that fits them starts."""
    return np.linalg.pinv(np.vander(np.arange(count) / count, 3))[-1]


def _carried_on(points: Array, count: int, cutoff: float) -> Array:
    """So many points before the first: the motion mirrored through where it starts, without that sample's noise."""
    near = min(max(round(0.6 / cutoff), 3), len(points))
    start = _start_weights(near) @ points[:near]
    return mirrored(points[count:0:-1], unit(start) if len(start) == 4 else start)


def _filtered(before: Array, points: Array, after: Array, cutoff: float) -> Array:
    padded = np.concatenate([before, points, after]).T
    line = padded[:, :1] + (padded[:, -1:] - padded[:, :1]) * np.linspace(0, 1, padded.shape[1])
    count = int(power_of_two(np.array(2 * padded.shape[1] - 1)))
    passed = np.fft.irfft(np.fft.rfft(padded - line, count) * _gains(cutoff, count), count)
    return (passed[:, : padded.shape[1]] + line).T[len(before) : len(before) + len(points)]


def _open(points: Array, cutoff: float) -> Array:
    count = min(round(SETTLING / cutoff), len(points) - 1)
    before, after = (_carried_on(own, count, cutoff) for own in (points, points[::-1]))
    return _filtered(before, points, after[::-1], cutoff)


def _unrolled(poses: Array, cutoff: float) -> Array:
    """Filtered along the path that their steps add up to, on which a steady spin is a line."""
    bends = np.diff(offsets(poses[:-1], poses[1:]), axis=0, prepend=0)
    # A spin that passes half a turn a sample seems to reverse.
    bends[1:] -= TURN * unit(bends[1:]) * (length(bends[1:]) > 0.75 * TURN)[:, None]
    path = np.vstack([np.zeros(3), bends.cumsum(axis=0).cumsum(axis=0)])
    return moved(poses, _open(path, cutoff) - path)


def low_passed(poses: Array, cutoff: float) -> Array:
    """`cutoff` is per sample. Quaternions are filtered as points on their sphere, which favours no axis."""
    if len(poses) < 4:
        return poses
    passed = _open(poses, cutoff)
    if poses.shape[1] < 4:
        return passed
    if length(passed).min() > SHRUNKEN and dot(poses[1:], poses[:-1]).min() > SPINNING:
        return unit(passed)
    # A spin that tilts seems smooth in its own axes or in its parent's, and seems to shake in the others.
    ways = _unrolled(poses, cutoff), quaternion_conjugate(_unrolled(quaternion_conjugate(poses), cutoff))
    return min(ways, key=lambda own: np.square(QUATERNION.apart(own, poses)).sum())


def low_passed_cycle(kind: Channels, values: Array, offset: Array, cutoff: float) -> Array:
    """Gives poses. The last sample is the first of the next repeat, which adds the offset to the values."""
    period = len(values) - 1
    sides = 1 + int(SETTLING / cutoff) // period
    poses = kind.poses(np.concatenate([values[:-1] + repeat * offset for repeat in range(-sides, sides + 1)]))
    passed = low_passed(QUATERNION.continuous(poses) if poses.shape[1] == 4 else poses, cutoff)
    passed = passed[sides * period :][: period + 1]
    first = (kind.values_beside if offset.any() else kind.values_near)(passed[:1], values[:1])
    last = kind.poses(kind.as_long_as(first, values[:1]) + offset)
    return with_ends(passed, np.concatenate([passed[:1], last]), cutoff)


def with_ends(passed: Array, ends: Array, cutoff: float) -> Array:
    """Filtered poses, eased on to this first and last one within a period of the cutoff."""
    shares = (np.arange(len(passed)) * max(cutoff, 2 / len(passed))).clip(0, 1)[:, None]
    fade, (first, last) = np.cos(shares * np.pi / 2) ** 2, offsets(passed[[0, -1]], ends)
    return moved(passed, fade * first + fade[::-1] * last)
