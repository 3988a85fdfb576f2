"""A linear key on every whole frame."""

from dataclasses import replace

import numpy as np

from ..curves.curve import CONSTANT, LINEAR, Curve, plain_curve
from .grid import Grid
from .request import Spline
from .samples import Samples


def on_whole_frames(samples: Samples) -> Samples:
    """Without the samples that only served to count the turns of a fast spin."""
    grid = samples.grid
    if all(request.source.longest_step >= 1 for request in samples.requests):
        return samples
    keyed = grid.frames % 1 == 0
    keyed[grid.joints] = True
    rows = np.flatnonzero(keyed)
    runs, joints, kept = (rows.searchsorted(index) for index in (grid.runs, grid.joints, grid.kept))
    return replace(
        samples, grid=Grid(grid.frames[rows], runs, joints, kept, grid.closed[rows]), values=samples.values[:, rows]
    )


def on_every_sample(samples: Samples, kept: Curve) -> list[Spline]:
    grid = samples.grid
    added = np.array([request.policy.added_type for request in samples.requests], dtype=np.uint8)
    types = added.repeat(np.diff(grid.runs))
    types[grid.kept] = kept.types
    kinds = np.where(kept.interpolation == CONSTANT, CONSTANT, LINEAR).astype(np.uint8)
    kinds = kinds.repeat(np.diff(grid.kept, append=len(grid.frames)))
    points = np.empty((*samples.values.shape, 2), dtype=np.float32)
    points[..., 0], points[..., 1] = grid.frames, samples.values
    longest = np.zeros(np.diff(grid.runs).max())
    plain, every, splines = plain_curve(longest, longest), grid.frames.astype(np.float32), []
    handle_types = np.ascontiguousarray(plain.handle_types)
    for rows in map(slice, grid.runs[:-1].tolist(), grid.runs[1:].tolist()):
        frames, size = every[rows], slice(rows.stop - rows.start)
        shared = handle_types[size], kinds[rows], plain.easing[size], plain.settings[size], types[rows]
        splines.append(tuple(Curve(frames, own[:, 1], own, own, *shared) for own in points[:, rows]))
    return splines
