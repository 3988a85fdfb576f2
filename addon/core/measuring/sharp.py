"""The instants beside a stack's jumps and corners, where a smooth fit strays most and samples on a grid do not look."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np

from ..arrays import Array, Span
from ..curves.curve import Curve
from ..curves.joints import details_between, jumps_between
from ..stack import Stack, voices_of

BESIDE = 1 / 256  # frames: clear of the instant in which Blender plays a key early, on a stretched strip too


def _stretches(stack: Stack, span: Span) -> Iterator[tuple[Hashable, Array, Array]]:
    """Wherever a clip runs evenly: the scene's frames at both ends, and its own."""
    knots = np.unique(np.concatenate([span, stack.joints - BESIDE, stack.joints + BESIDE]).clip(*span))
    for voice in voices_of(stack.layers(knots)):
        frames = knots[voice.rows]
        runs = (np.diff(voice.rows) == 1) & (np.diff(frames) > 3 * BESIDE) & (np.diff(voice.times) != 0)
        for row in np.flatnonzero(runs).tolist():
            yield voice.strip.clip, frames[row : row + 2], voice.times[row : row + 2]


def sharp_frames(stack: Stack, curves: Mapping[Hashable, Sequence[Curve]], span: Span) -> tuple[Array, Array]:
    """Either side of each jump, and after each detail that is on no whole or half frame. `curves` are by clip."""
    jumps, corners = [stack.joints], [np.zeros(0)]
    for clip, frames, times in _stretches(stack, span):
        for found, between in ((jumps, jumps_between), (corners, details_between)):
            own = np.unique(between(curves.get(clip, ()), times.min(), times.max()))
            found.append(frames[0] + (own - times[0]) * np.diff(frames) / np.diff(times))
    landings, keys = np.concatenate(jumps), np.concatenate(corners)
    return np.append(landings - BESIDE, landings + BESIDE), keys[np.abs(keys - np.rint(2 * keys) / 2) > BESIDE] + BESIDE
