"""Playback by the rules of glTF: a rotation's linear keys are joined by slerp, and its cubics are normalised."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, joined_ranges, parts, ratio, rows_at, stack
from ..interpolation.keys import Keys
from ..interpolation.polynomial import linear, through_slopes
from ..interpolation.spherical import slerp_keys
from ..rotation.vector import unit
from .curve import BEZIER, CONSTANT, Curve
from .evaluation import KeyLine, joined_field


def slopes_of(curve: Curve) -> tuple[Array, Array]:
    """Per frame, on arriving at each key and on leaving it."""
    frames, values = curve.frames.astype(float), curve.values.astype(float)
    arriving, leaving = (ratio(own[:, 1] - values, own[:, 0] - frames) for own in (curve.left, curve.right))
    return arriving, leaving


class EnginePlayer:
    """Like `Player`. A row has no curves, or all of them on the same two or more keys."""

    def __init__(self, rows: Sequence[Sequence[Curve | None]], static: Sequence[Array]) -> None:
        self._static, self._is_rotation = np.array(static, dtype=float).T, len(static[0]) == 4
        self._rows = np.flatnonzero([row[0] is not None for row in rows])
        channels = [[curve for curve in channel if curve is not None] for channel in zip(*rows, strict=True)]
        if not len(self._rows):
            return
        self._line = line = KeyLine(channels[0])
        self._values = values = stack([joined_field(curves, "values") for curves in channels])
        self._lines = (
            slerp_keys(Keys(line.frames, unit(values))) if self._is_rotation else linear(Keys(line.frames, values))
        )
        self._cubics = None
        if BEZIER in line.kinds.tobytes():
            arriving, leaving = stack([np.concatenate([*map(slopes_of, curves)], axis=1) for curves in channels])
            self._cubics = through_slopes(line.frames, values[:-1], leaving[:-1], values[1:], arriving[1:])

    def _played(self, frames: Array, counts: Array) -> Array:
        key, t = self._line.locate(frames, counts)
        kinds = self._line.kinds[key]
        values = self._lines(key, t)
        if len(held := np.flatnonzero(kinds == CONSTANT)):
            values[held] = rows_at(self._values, key[held] + (t[held] == 1))
        if self._cubics and len(bent := np.flatnonzero(kinds == BEZIER)):
            cubics = self._cubics(key[bent], t[bent])
            values[bent] = unit(cubics) if self._is_rotation else cubics
        return values

    def __call__(self, frames: Array, runs: Array) -> Array:
        counts, rows = np.diff(runs), self._rows
        if len(rows) == len(counts):
            return self._played(frames, counts)
        values = self._static.repeat(counts, axis=1)
        if len(rows):
            index = joined_ranges(runs[rows], counts[rows])
            values[:, index] = parts(self._played(frames[index], counts[rows]))
        return stack(values)
