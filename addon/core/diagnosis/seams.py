"""The fault of an NLA blend that goes the long way, and whether its mend is safe."""

from collections.abc import Hashable, Mapping

import numpy as np

from ..arrays import Array
from ..channels import QUATERNION
from ..curves.track import Track
from ..rotation.quaternion import angle_between
from ..rotation.vector import length
from ..stack import Crossfade, Stack
from .faults import SAME_POSE, VISIBLE, Fault, travel, within_segments
from .jumps import detours
from .mending import mended

INSIDE = (np.arange(32) + 0.5) / 32  # shares of the time from one joint of a stack to the next


def seam_fault(before: Track, leaving: float, after: Track, arriving: float) -> Fault | None:
    """The fault of a blend from one track's frame to another's, if it takes a needless way round."""
    outgoing, incoming = before.values_at(np.array([leaving]))[0], after.values_at(np.array([arriving]))[0]
    scale, shift = after.kind.symmetry_towards(incoming, outgoing)
    if after.kind == QUATERNION:
        size = (2 * np.pi - 2 * angle_between(outgoing, incoming)) * (scale[0] < 0)
    else:
        size = detours(outgoing, incoming, incoming * scale + shift, after.kind)
    # An angle that is half a turn away is as near on either side.
    if not (size > VISIBLE and length(incoming * scale + shift - outgoing) < length(incoming - outgoing) - 1e-4):
        return None
    return Fault(
        "NLA_SEAM",
        arriving,
        float(size),
        "Match the incoming action's turns",
        True,
        end=-np.inf,
        symmetry=(scale, shift),
    )


def _fades(stack: Stack, frames: Array) -> Array:
    """For each row of frames, whether any layer's weight changes along it."""
    found = np.zeros(len(frames), dtype=bool)
    for layer in stack.layers(frames.ravel()):
        weights = np.zeros(frames.size)
        weights[layer.rows] = layer.share if isinstance(layer, Crossfade) else layer.influence
        found |= np.ptp(weights.reshape(frames.shape), axis=1) > 0
    return found


def only_shortens_fades(
    stack: Stack, tracks: Mapping[Hashable, Track], unkeyed: Array, clip: Hashable, fault: Fault
) -> bool:
    """Whether the mend of this clip makes no fade or transition longer, and moves no pose outside them."""
    kind, edges = tracks[clip].kind, np.concatenate([stack.joints[:1] - 1, stack.joints, stack.joints[-1:] + 1])
    frames = within_segments(edges, np.arange(len(edges) - 1), INSIDE)
    sound = mended(tracks[clip].unmodified(), [fault]).under_modifiers_of(tracks[clip])
    old, new = (
        kind.poses(stack.values_at(frames.ravel(), kind, own, unkeyed)).reshape(*frames.shape, -1)
        for own in (tracks, {**tracks, clip: sound})
    )
    is_longer, is_moved = travel(new) > travel(old) + VISIBLE, kind.apart(old, new).max(axis=1) > SAME_POSE
    return not np.where(_fades(stack, frames), is_longer, is_moved).any()
