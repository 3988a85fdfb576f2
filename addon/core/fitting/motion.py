"""What the fitter is asked to follow."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..channels import QUATERNION, SCALAR, Channels
from ..curves.curve import (
    BEZIER,
    CONSTANT,
    FINEST_STEP,
    GENERATED,
    LINEAR,
    MERGE_DISTANCE,
    SAMPLE_SPACING,
    Curve,
    plain_curve,
    uses_only,
)
from ..curves.editing import joined
from ..curves.track import Track
from ..errors import RotationError
from ..interpolation.keys import Sampler

LONGEST_RANGE = 2_100_000  # frames; Blender plays about a million either side of zero


@dataclass(frozen=True, eq=False)
class Motion:
    """A motion, the keys that must stay, and how closely to follow it."""

    source: Track | Sampler  # gives channel values in `source_mode`
    source_mode: Channels
    mode: Channels  # of the curves to write
    # The frames and types of the keys that stay. A stepped one stays stepped;
    # any other interpolation is tried before Bézier handles are.
    keys: Curve
    joints: Array  # where the motion may have a corner, the kept keys included
    start: Array  # the first key's values are the nearest to these
    tolerance: float
    polish: float | None = None  # handles are refined towards this smaller error, but no key is added for it
    every_frame: bool = False  # key each whole frame instead of fitting
    rounded: bool = True  # False if every joint is known to be a corner
    sample_gaps: Array | None = None  # per joint, whether a channel's next key is a frame away or less
    sampled: bool = False  # the keys are whole poses joined by straight lines, as in a capture
    carries: bool = False  # add the keys that a later bake needs in order to keep spins
    thins: bool = False  # the joints are dense samples to choose from
    unsampled: Array | None = None  # the gaps between joints in which the tolerance is not checked
    delta: Array | None = None  # a constant turn to apply after the source's

    def __post_init__(self) -> None:
        if self.joints[-1] - self.joints[0] > LONGEST_RANGE:
            raise RotationError(
                f"keys run from frame {self.joints[0]:g} to {self.joints[-1]:g}, more than Blender can play. "
                "Delete the stray key"
            )

    @property
    def gives_its_values(self) -> bool:
        """Whether the source's values can be written as they are. A method's quaternions may change sign."""
        signed = isinstance(self.source, Track) or self.mode != QUATERNION
        return self.source_mode == self.mode and self.delta is None and signed

    @property
    def is_still(self) -> bool:
        return isinstance(self.source, Track) and not self.source.moving


def _with_shared_easing(keys: Curve, track: Track) -> Curve:
    """Keys that interpolate as the channels do, where all that move agree; elsewhere as Bézier keys."""
    curves = [curve for curve in track.moving or track.keyed if len(curve) > 1]
    if all(curve.is_straight for curve in curves):
        return replace(keys, interpolation=np.full(len(keys), LINEAR if curves else BEZIER, dtype=np.uint8))
    if all(uses_only(curve.interpolation, BEZIER) for curve in curves):
        return keys
    kinds, sides, settings = keys.interpolation.copy(), keys.easing.copy(), keys.settings.copy()
    chosen = np.zeros(len(keys) - 1, dtype=bool)
    for curve in curves:
        rows, governed = track.governing_keys(curve)
        moves = governed & curve.moving_segments[rows]
        take = np.flatnonzero(governed & ~chosen)
        kinds[take], sides[take] = curve.interpolation[rows[take]], curve.easing[rows[take]]
        settings[take] = curve.settings[rows[take]]
        chosen |= moves & (curve.interpolation[rows] != CONSTANT)
    kinds[:-1] = np.where(track.stepped, CONSTANT, np.where(kinds[:-1] == CONSTANT, BEZIER, kinds[:-1]))
    kinds[-1] = curves[0].interpolation[-1]
    return replace(keys, interpolation=kinds, easing=sides, settings=settings)


def _with_keys_at(keys: Curve, frames: Array, interpolation: int) -> Curve:
    if not len(frames):
        return keys
    both = joined([keys, plain_curve(frames, 0 * frames, interpolation, GENERATED)])
    return both.keys_at(both.frames.argsort(kind="stable"))


def _repeated_joints(track: Track, first: float, last: float) -> Array:
    """The frames on which keys come round again through Cycles."""
    repeats = [np.zeros(0)]
    for curve in track.moving:
        if curve.cycles and len(curve) > 1 and curve.frames[-1] - curve.frames[0] >= 1:
            start, period = float(curve.frames[0]), float(curve.frames[-1] - curve.frames[0])
            counts = np.arange(np.floor((first - start) / period), np.ceil((last - start) / period))
            repeats.append((curve.frames + period * counts[:, None]).ravel())
    frames = np.concatenate(repeats).astype(np.float32)
    return frames[(frames > first) & (frames < last)]


def _sample_gaps(track: Track, joints: Array) -> Array:
    if track.is_aligned and len(joints) == len(track.frames):
        return np.diff(joints, append=np.inf) <= SAMPLE_SPACING
    starts = [curve.frames[:-1][np.diff(curve.frames) <= SAMPLE_SPACING] for curve in track.moving]
    return np.isin(joints, np.concatenate([joints[:0], *starts]))


def _kept_keys(track: Track, keep: Array) -> Curve:
    """The keys that are marked, the two at the ends, and those that steps need."""
    frames, stays = track.frames, keep.copy()
    stays[:1] = stays[-1:] = True
    keys = plain_curve(frames, 0 * frames, BEZIER, track.types)
    if track.is_modified:
        return keys.keys_at(stays)
    keys, (stepped, glides) = _with_shared_easing(keys, track), track.steps
    if not stepped.any():
        return keys if stays.all() else keys.keys_at(stays)
    # A step that changes nothing needs no key of its own.
    values = track.key_values
    silent = track.stepped[:-1] & track.stepped[1:] & (values[1:-1] == values[:-2]).all(axis=1)
    stays[1:-1] |= (stepped[:-1] | stepped[1:]) & ~silent
    # Where one channel steps while another glides, the pose is held for an instant and then jumps.
    jumps = frames[1:][stepped & glides & (np.diff(frames) > 2 * FINEST_STEP)] - FINEST_STEP
    return _with_keys_at(keys.keys_at(stays), jumps, CONSTANT)


def _reaching_over(track: Track, keys: Curve, joints: Array, span: tuple[float, float]) -> tuple[Curve, Array]:
    """The keys and joints, carried on to the ends of `span`."""
    frames = track.frames
    first, last = min([span[0], *frames[:1]]), max([span[1], *frames[-1:]])
    ends = np.array([end for end in {first, last} if not (np.abs(frames - end) <= MERGE_DISTANCE).any()])
    keys = _with_keys_at(keys, ends, BEZIER)
    # The last key's interpolation says nothing of what comes after it.
    keys.interpolation[keys.frames >= (frames[-1] if len(frames) else first)] = BEZIER
    joints = np.union1d(joints, keys.frames)
    extra = np.unique(_repeated_joints(track, first, last))
    extra = extra[np.diff(extra, append=np.inf) > MERGE_DISTANCE]
    nearest = np.abs(joints[joints.searchsorted(extra).clip(1, len(joints) - 1) - [[0], [1]]] - extra).min(axis=0)
    return keys, np.union1d(joints, extra[nearest > MERGE_DISTANCE])


def playback(
    track: Track,
    mode: Channels,
    start: Array,
    tolerance: float,
    *,
    keep: Array,
    span: tuple[float, float] | None = None,
    thins: bool = False,
    delta: Array | None = None,
) -> Motion:
    """What Blender plays of a track. `keep` marks which of its keys stay; `span` may reach past them."""
    keys = _kept_keys(track, keep)
    joints = np.union1d(track.frames, keys.frames) if track.steps[0].any() else track.frames
    if span:
        keys, joints = _reaching_over(track, keys, joints, span)
    rounded = not all(curve.is_straight and not curve.modified for curve in track.moving)
    sampled = not (rounded or span) and all(track.spans(curve) for curve in track.moving)
    return Motion(
        track,
        track.kind,
        mode,
        keys,
        joints,
        start,
        tolerance,
        rounded=rounded,
        sample_gaps=_sample_gaps(track, joints),
        sampled=sampled,
        carries=mode != SCALAR,
        thins=thins,
        delta=delta,
    )
