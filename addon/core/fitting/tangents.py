"""Where a source is smooth, and its slope there. A key on a smooth spot gets that slope on both sides."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, parts, ratio, stack
from ..curves.curve import FINEST_STEP, INSTANT, SAMPLE_SPACING
from ..curves.track import Track
from .request import Source
from .samples import Samples, source_poses

PROBE = 1e-5  # frames either side of a joint: far below any curve's detail, far above float64 rounding
CLEAN = 0.1  # of the tolerance: data whose sixth differences stay below it comes from a smooth curve
SHARP = 4  # a bend this many times those two samples away is a corner between samples
KINK = 0.01  # a joint is smooth while its two slopes differ by less than this share of their sum
SLOW_KINK = 1e-4  # or by less than this per frame, which no tolerance notices over a few frames
NOISE = 1e-6  # a change of slope that is only rounding


@dataclass(frozen=True, eq=False)
class Tangents:
    slopes: Array  # channels first, per frame
    smooth: Array
    dense: Array  # samples among joints a frame apart or closer, in a source that is being thinned


def _size(vectors: Array) -> Array:
    return np.abs(vectors).max(axis=0)


def _central(frames: Array, values: Array, runs: Array) -> tuple[Array, Array]:
    """Slopes from the parabola through each three points, and the change of slope across each point."""
    widths = np.abs(np.diff(frames))
    secants = ratio(np.diff(values), widths)
    slopes, bends = np.zeros((2, *values.shape))
    bends[:, 1:-1] = secants[:, 1:] - secants[:, :-1]
    slopes[:, 1:-1] = secants[:, :-1] + bends[:, 1:-1] * ratio(widths[:-1], widths[:-1] + widths[1:])
    bends[:, runs[:-1]] = bends[:, runs[1:] - 1] = 0
    return slopes, bends


def _widened(flags: Array, reach: int) -> Array:
    return np.convolve(flags, np.ones(2 * reach + 1))[reach:-reach] > 0


def _probe_width(source: Source) -> float:
    """Blender evaluates modifiers in float32, and holds an easing shape still for an instant beside its keys."""
    if not isinstance(source.motion, Track) or source.longest_step == np.inf:
        return PROBE
    return FINEST_STEP if source.motion.is_modified else 2 * INSTANT


def _probed(samples: Samples, joints: Array) -> tuple[Array, Array]:
    """The slopes just before and just after these joints."""
    sources, grid = [request.source for request in samples.requests], samples.grid
    widths = np.array([_probe_width(source) for source in sources])
    steps = (widths[grid.run_of(joints), None] * [-1, 0, 1]).ravel()
    runs = 3 * joints.searchsorted(grid.runs)
    own = samples.read(grid.frames[joints].repeat(3) + steps, runs)
    here = stack(samples.values[:, joints].repeat(3, axis=1))
    near = samples.kind.values_near(source_poses(sources, own, runs), here)
    if sources[0].kind is samples.kind:
        # Where the source's own values were sampled, they give the slopes too.
        unchanged = (own[1::3] == here[1::3]).all(axis=1).repeat(3)
        near[unchanged] = own[unchanged]
    values = parts(near)
    return (values[:, 1::3] - values[:, ::3]) / steps[2::3], (values[:, 2::3] - values[:, 1::3]) / steps[2::3]


def _clean_joints(samples: Samples, among_data: Array) -> tuple[Array, Array]:
    """The joints of dense data that lie on a smooth curve, and its slopes there."""
    grid = samples.grid
    values, runs = samples.values.take(grid.joints, axis=1), grid.joints.searchsorted(grid.runs)
    slopes, bends = _central(grid.frames[grid.joints], values, runs)
    roughness = np.zeros(len(grid.joints))
    roughness[2:-2] = _size(np.diff(bends, 4))
    tolerances = np.array([request.metric.tolerance for request in samples.requests]).repeat(np.diff(runs))
    rough = ~_widened(~among_data, 2) & (roughness > CLEAN * tolerances)
    clean = among_data & ~_widened(rough, 4)
    return grid.joints[clean], slopes[:, clean]


def tangents_of(samples: Samples) -> Tangents:
    requests, grid = samples.requests, samples.grid
    joints, run = grid.joints, grid.run_of(grid.joints)
    slopes, bends = _central(grid.frames, samples.values, grid.runs)
    bend = np.concatenate([[0, 0], _size(bends), [0, 0]])
    smooth = bend[2:-2] <= SHARP * np.maximum(bend[:-4], bend[4:]) + NOISE
    smooth[joints] = False

    to_next = np.append(np.diff(grid.frames[joints]) * (run[1:] == run[:-1]), 0)
    data = (to_next > 0) & (to_next <= SAMPLE_SPACING) & np.array([r.policy.thin for r in requests])[run]
    among_data = data & np.roll(data, 1)
    if among_data.any():
        clean, clean_slopes = _clean_joints(samples, among_data)
        slopes[:, clean], smooth[clean] = clean_slopes, True

    unknown = np.array([not (r.source.cornered or r.source.is_still) for r in requests])[run] & ~among_data
    if unknown.any():
        before, after = _probed(samples, joints[unknown])
        slopes[:, joints[unknown]] = (before + after) / 2
        # However slow the motion, a corner counts once rounding it would add up to an error over the next gap.
        longer = np.maximum(to_next, np.roll(to_next, 1))[unknown]
        allowed = KINK * _size(after + before) + SLOW_KINK / np.maximum(longer / 4, 1)
        smooth[joints[unknown]] = _size(after - before) <= allowed
    return Tangents(slopes, smooth, data.repeat(np.diff(joints, append=len(grid.frames))))
