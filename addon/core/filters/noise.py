"""How much of a run is noise."""

from functools import lru_cache

import numpy as np

from ..arrays import Array, ratio
from ..rotation.vector import length
from .samples import moved, offsets

# White noise grows by 3.63 from its fourth differences to its sixth. Motion, which is smooth, grows by less.
WHITE = 3.35
SIXTH = 924**0.5  # its sixth differences are this many times its own size
LEAST_JITTER, LEAST_COUNT = np.radians(0.35), 40
STRETCH = LEAST_COUNT  # samples over which noise is taken to be even
NOISY_FROM, FLICKER = 1 / 3, 0.46  # cycles per sample. A tone on alternate samples is no motion
MEAN_OVER_MEDIAN = 1.5  # of the power of white noise, at most
MOST_NOISE = 3.5  # times its median, which one sample in fifty passes if it lies along a single axis


@lru_cache(maxsize=4)
def _weights(count: int) -> tuple[Array, Array, Array]:
    """For so many second differences: frequencies, a window, and what takes their power back to the motion's."""
    frequencies, window = np.fft.rfftfreq(count)[1:], np.hanning(count + 2)[1:-1]
    return frequencies, window, 2 / (count * window @ window) / (2 * np.sin(np.pi * frequencies)) ** 4


def spectrum_of(steps: Array) -> tuple[Array, Array, float]:
    """Frequencies per sample, the mean square that each adds to the motion, and what white noise adds to every one.

    The noise is a median of the upper third, so that a tone there, such as a wing beat, is not taken for it.
    """
    frequencies, window, scale = _weights(len(steps) - 1)
    power = scale * np.square(np.abs(np.fft.rfft(np.diff(steps.T) * window)[:, 1:])).sum(axis=0)
    upper = power[frequencies >= min(NOISY_FROM, frequencies[-1])]
    flickers = power[frequencies >= FLICKER].sum() > 0.8 * upper.sum()
    return frequencies, power, float(min(upper.mean(), np.inf if flickers else MEAN_OVER_MEDIAN * np.median(upper)))


def jitter_of(steps: Array) -> float:
    """The usual angle by which noise turns a sample, or zero if that does not show."""
    if (count := len(steps) + 1) < LEAST_COUNT:
        return 0.0
    fourth = np.diff(steps, 3, axis=0)
    sizes = length(np.diff(fourth, 2, axis=0)) / SIXTH
    if 2 * np.count_nonzero(sizes >= LEAST_JITTER) <= len(sizes):
        return 0.0
    size = float(np.median(sizes))
    if SIXTH * size <= (WHITE - 3 / count**0.5) * np.median(length(fourth)):
        return 0.0
    frequencies, _, noise = spectrum_of(steps)
    return size if noise * len(frequencies) > (size / 3) ** 2 else 0.0


def within_the_noise(poses: Array, passed: Array) -> Array:
    """The filtered poses, but none moved much further than those around it are. What is that sharp is motion."""
    changes = offsets(poses, passed)
    sizes = length(changes)
    starts = np.linspace(0, len(sizes) - STRETCH, 2 * len(sizes) // STRETCH).astype(np.intp)
    usual = np.sort(sizes[starts[:, None] + np.arange(STRETCH)])[:, STRETCH // 2]
    limits = MOST_NOISE * np.interp(np.arange(len(sizes)), starts + STRETCH / 2, usual)
    limits[[0, -1]] = limits[[0, -1]].min()  # a loop's ends move alike
    return moved(poses, changes * np.minimum(ratio(limits, sizes), 1)[:, None])
