"""Keys in an action that is blended over NLA strips, solved so that the stack plays what is wanted."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..channels import AS_NUMBERS, LOCATION, QUATERNION, Channels
from ..curves.track import Track
from ..errors import RotationError
from ..interpolation.keys import Sampler
from ..measuring.nodes import GOLDEN, frames_across
from ..measuring.peaks import find_peaks
from ..stack import blended, upper_for

NUMBERS_SHARE = 0.4  # of the tolerance: no offset of the channels turns a pose by more than 2.5 times its length
OUT_OF_REACH = 1e-3
NODES_PER_FRAME, MOST_NODES = 6, 200_000


@dataclass(frozen=True, eq=False)
class Layer:
    """One property of a target under the active action."""

    kind: Channels
    blend_type: str
    influence: float
    below: Sampler  # the values that the strips play
    played: Sampler  # those of the whole stack, as it is now
    strips: tuple[Track, ...]

    @property
    def own_kind(self) -> Channels:
        """What the layer's channels are: a rotation only where they are multiplied in whole."""
        is_turn = self.kind is QUATERNION and self.blend_type == "COMBINE" and self.influence == 1
        return self.kind if is_turn or self.kind is LOCATION else AS_NUMBERS[self.kind]

    @property
    def share(self) -> float:
        return 1.0 if self.own_kind is self.kind else NUMBERS_SHARE

    def _solved(self, wanted: Array, at: Array) -> Array:
        return upper_for(self.kind, self.blend_type, self.below(at), wanted, self.influence)

    def _poses_with(self, own: Array, at: Array) -> Array:
        shares = np.full(len(at), self.influence)
        return self.kind.poses(blended(self.kind, self.blend_type, self.below(at), own, shares))

    def keys_for(self, wanted: Sampler, own: Track) -> Sampler:
        """A quaternion or axis keeps the length that it had, so that the new keys join the old."""
        kind = self.kind

        def values(at: Array) -> Array:
            if not kind.direction(kind.rest).size or self.own_kind is kind:
                return self._solved(wanted(at), at)
            solved = self._solved(kind.as_long_as(wanted(at), self.played(at)), at)
            if kind is not QUATERNION or self.blend_type != "COMBINE":
                return solved
            if (kind.apart(self._poses_with(solved, at), kind.poses(wanted(at))) > OUT_OF_REACH).any():
                raise RotationError(
                    f"at an influence of {self.influence:.2g}, its active action cannot turn so far. Give it more"
                )
            return kind.as_long_as(solved, own.values_at(at))

        return values

    def own_track(self, track: Track, frame: float) -> Track:
        """With channels that have no keys where they leave the stack as it plays."""
        at = np.array([frame])
        return Track(self.own_kind, track.curves, self._solved(self.played(at), at)[0])

    def apart_on_any(self, values: Array, others: Array) -> float:
        """How far two rows of the layer's values part the stack over a pose that has no symmetry of its own."""
        below, share = self.kind.rest[None] + GOLDEN ** np.arange(self.kind.width), np.full(1, self.influence)
        poses = (self.kind.poses(blended(self.kind, self.blend_type, below, own, share)) for own in (values, others))
        return float(self.kind.apart(*poses)[0])

    def furthest(self, track: Track, poses: Sampler, first: float, last: float) -> tuple[float, float]:
        """How far the stack plays from some poses with this track in the layer, and on which frame."""

        def apart(at: Array, _runs: Array) -> Array:
            return np.nan_to_num(self.kind.apart(self._poses_with(track.values_at(at), at), poses(at)), nan=np.pi)

        count = int(min(NODES_PER_FRAME * (last - first), MOST_NODES))
        nodes = frames_across(first, last, count)
        peaks = find_peaks(apart, nodes, np.array([0, count]), np.array([np.inf]))
        return float(peaks.errors[peaks.worst[0]]), float(peaks.frames[peaks.worst[0]])
