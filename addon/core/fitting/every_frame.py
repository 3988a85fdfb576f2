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
    plain, splines = plain_curve(grid.frames, samples.values[0]), []
    for rows in map(slice, grid.runs[:-1].tolist(), grid.runs[1:].tolist()):
        shared = plain.handle_types[rows], kinds[rows], plain.easing[rows], plain.settings[rows], types[rows]
        splines.append(tuple(Curve(own[:, 0], own[:, 1], own, own, *shared) for own in points[:, rows]))
    return splines
