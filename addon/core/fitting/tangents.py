"""Where a motion is smooth, and its slope there. A key on a smooth spot gets that slope on both sides."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, parts, ratio, stack
from ..channels import SCALAR
from ..curves.curve import FINEST_STEP, SAMPLE_SPACING
from ..curves.track import Track
from .samples import Samples, orientations, source_values

PROBE = 1e-5  # frames either side of a joint
CLEAN = 0.1  # of the tolerance: samples whose sixth differences stay below it come from a smooth curve


@dataclass(frozen=True, eq=False)
class Tangents:
    slopes: Array  # channels first, per frame
    smooth: Array
    dense: Array  # samples between keys that are themselves samples, in a motion that is being thinned


def _size(vectors: Array) -> Array:
    return np.abs(vectors).max(axis=0)


def _central(frames: Array, values: Array) -> tuple[Array, Array]:
    """Slopes from the parabola through each three points, and the change of slope across each point."""
    widths = np.abs(np.diff(frames))
    secants = ratio(np.diff(values), widths)
    slopes, bends = np.zeros((2, *values.shape))
    bends[:, 1:-1] = secants[:, 1:] - secants[:, :-1]
    slopes[:, 1:-1] = secants[:, :-1] + bends[:, 1:-1] * ratio(widths[:-1], widths[:-1] + widths[1:])
    return slopes, bends


def _widened(flags: Array, reach: int) -> Array:
    return np.convolve(flags, np.ones(2 * reach + 1))[reach:-reach] > 0


def _probed(samples: Samples, joints: Array) -> tuple[Array, Array]:
    """The slopes just before and just after these joints."""
    motions = samples.motions
    # Blender evaluates modifiers in float32, which needs a wider step.
    widths = np.array([FINEST_STEP if isinstance(m.source, Track) and m.source.is_modified else PROBE for m in motions])
    steps = (widths[samples.motion_of(joints), None] * [-1, 0, 1]).ravel()
    offsets = 3 * joints.searchsorted(samples.offsets)
    values = source_values(motions, samples.frames[joints].repeat(3) + steps, offsets)
    here = stack(samples.values[:, joints].repeat(3, axis=1))
    if samples.mode != SCALAR:
        near = samples.mode.values_near(orientations(motions, values, offsets), here)
        if motions[0].source_mode == samples.mode:
            # Where the source's own values were sampled, they give the slopes too.
            own = (np.abs(values[1::3] - here[1::3]).max(axis=1) < 1e-9).repeat(3)
            near[own] = values[own]
        values = near
    values = parts(values)
    return (values[:, 1::3] - values[:, ::3]) / steps[2::3], (values[:, 2::3] - values[:, 1::3]) / steps[2::3]


def tangents_of(samples: Samples) -> Tangents:
    motions, joints, frames = samples.motions, samples.joints, samples.frames
    owner = samples.motion_of(joints)
    slopes, bends = _central(frames, samples.values)
    bend = _size(bends)
    smooth = np.zeros(len(frames), dtype=bool)
    # A corner between samples shows as a bend far sharper than those two samples away.
    smooth[2:-2] = bend[2:-2] <= 4 * np.maximum(bend[:-4], bend[4:]) + 1e-6
    smooth[joints] = False

    close = (np.diff(frames[joints]) <= SAMPLE_SPACING) & (owner[1:] == owner[:-1])
    thinned = np.append(close, False) & np.array([motion.thins for motion in motions])[owner]
    dense = thinned.repeat(np.diff(joints, append=len(frames)))
    among_samples = thinned & np.roll(thinned, 1)
    if among_samples.any():
        joint_slopes, joint_bends = _central(frames[joints], samples.values.take(joints, axis=1))
        roughness = np.zeros(len(joints))
        roughness[2:-2] = _size(np.diff(joint_bends, 4))
        known = ~_widened(~among_samples, 2)
        tolerance = np.array([motion.tolerance for motion in motions])[owner]
        clean = among_samples & ~_widened(known & (roughness > CLEAN * tolerance), 4)
        slopes[:, joints[clean]], smooth[joints[clean]] = joint_slopes[:, clean], True

    rounded = np.array([motion.rounded and not motion.is_still for motion in motions])
    probed = joints[rounded[owner] & ~among_samples]
    if len(probed):
        before, after = _probed(samples, probed)
        slopes[:, probed] = (before + after) / 2
        # However slow the motion, a corner counts once rounding it would add up to an error over the next gap.
        gaps = np.diff(frames[joints], append=0) * np.append(owner[1:] == owner[:-1], False)
        longer = np.maximum(gaps, np.roll(gaps, 1))[joints.searchsorted(probed)]
        smooth[probed] = _size(after - before) <= 0.01 * _size(after + before) + 1e-4 / np.maximum(longer / 4, 1)
    return Tangents(slopes, smooth, dense)
