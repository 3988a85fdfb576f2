"""A linear key on every sample."""

import numpy as np

from ..curves.curve import CONSTANT, LINEAR, Curve, plain_curve
from .request import Spline
from .samples import Samples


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
