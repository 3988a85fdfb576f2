"""Segments that are lines, or for a quaternion arcs, which is how engines play linear keys."""

import numpy as np

from ..arrays import Array, offsets_of, parts, stack
from ..channels.kind import FAR, channel_dot
from ..channels.quaternion import Quaternion
from ..interpolation.spherical import along_arcs
from ..rotation.vector import unit
from .problem import Problem
from .segments import THIRD, Segments, covered

LEAST_COSINE = 0.1  # between an arc's ends. That is 169° of turn, well short of where an engine goes the other way


def straight_segments(
    problem: Problem, first: Array, last: Array, start: Array, end: Array, free_end: Array
) -> Segments:
    """A free end goes where the line to it comes nearest to the samples."""
    index, counts, x = covered(problem.grid.frames, first, last)
    starts, reference = offsets_of(counts)[:-1], problem.values.take(index, axis=1)
    is_arc, segment = isinstance(problem.kind, Quaternion), np.arange(len(first)).repeat(counts)

    def played(end: Array) -> Array:
        if is_arc:
            return parts(along_arcs(unit(stack(start)), unit(stack(end)))(segment, x))
        return start.repeat(counts, axis=1) + (end - start).repeat(counts, axis=1) * x

    offsets = played(end) - reference
    if free_end.any():
        moves = np.add.reduceat(offsets * x, starts, axis=1) * (free_end / np.add.reduceat(x * x, starts))
        end = end - moves * problem.moving[:, problem.grid.run_of(first)]
        offsets = played(end) - reference
    gaps = np.maximum.reduceat(problem.gaps(offsets, index), starts)
    if is_arc:
        gaps[channel_dot(start, end) < LEAST_COSINE] = FAR
    ends = np.array([start, end])
    return Segments(first, last, ends, np.array([end - start] * 2), np.full(ends.shape, THIRD), np.sqrt(gaps))
