"""A linear key on every frame of each motion."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array, argmax_of_runs, parts
from ..curves.curve import BREAKDOWN, CONSTANT, GENERATED, LINEAR, Curve, plain_curve
from .motion import Motion
from .samples import channel_values, grid, orientations, source_values
from .spins import carrying_keys
from .splines import Fit

STRETCHES = 6  # of each motion; the most sharply bent frame of each is measured between its keys


def _suspects(values: Array, keys: Array, offsets: Array) -> Array:
    """Per motion, the samples after which a straight line is likeliest to stray."""
    steps = np.diff(values, append=values[:, -1:])
    changes, bends = np.diff(steps), np.zeros(values.shape[1])
    bends[1:] = np.einsum("cn,cn->n", changes, changes)
    # A corner on a key is no error, so there the step's own length stands in for the bend.
    bends[keys] = np.einsum("cn,cn->n", steps[:, keys], steps[:, keys]) ** 2
    bends[offsets[1:] - 1] = -1
    starts = offsets[:-1, None] + np.diff(offsets)[:, None] * np.arange(STRETCHES) // STRETCHES
    return argmax_of_runs(bends, np.append(np.unique(starts), len(bends)))


def on_every_frame(motions: Sequence[Motion]) -> list[Fit]:
    samples = grid(motions, per_frame=1)
    frames, offsets, keys = samples.frames, samples.offsets, samples.keys
    samples.values = values = parts(channel_values(samples, source_values(motions, frames, offsets)))
    types = np.full(len(frames), GENERATED, dtype=np.uint8)
    types[carrying_keys(samples)] = BREAKDOWN
    types[keys] = np.concatenate([motion.keys.types for motion in motions])
    stepped = np.concatenate([motion.keys.interpolation for motion in motions]) == CONSTANT
    kinds = np.where(stepped, CONSTANT, LINEAR).astype(np.uint8).repeat(np.diff(keys, append=len(frames)))

    suspects = _suspects(values, keys, offsets)
    widths = np.maximum(np.diff(frames, append=frames[-1])[suspects], 0) * ~np.isin(suspects + 1, offsets)
    check_frames = (
        (frames[suspects, None] + widths[:, None] * [0.25, 0.5, 0.75]).astype(np.float32).astype(float).ravel()
    )
    bounds = 3 * suspects.searchsorted(offsets)
    expected = orientations(motions, source_values(motions, check_frames, bounds), bounds)

    points = np.empty((*values.shape, 2), dtype=np.float32)
    points[..., 0], points[..., 1] = frames, values
    plain, fits = plain_curve(frames, values[0]), []
    for start, end, first, last in np.column_stack([offsets[:-1], offsets[1:], bounds[:-1], bounds[1:]]).tolist():
        rows = slice(start, end)
        shared = plain.handle_types[rows], kinds[rows], plain.easing[rows], plain.settings[rows], types[rows]
        curves = tuple(Curve(own[:, 0], own[:, 1], own, own, *shared) for own in points[:, rows])
        fits.append(Fit(curves, check_frames[first:last], expected[first:last], bounded=False))
    return fits
