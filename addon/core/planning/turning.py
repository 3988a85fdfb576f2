"""New motion over a range of frames, from a function of time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..channels import LOCATION, QUATERNION, Channels, Euler
from ..curves.curve import BEZIER, BREAKDOWN, CONSTANT, FINEST_STEP, KEYFRAME, LINEAR, SAME_FRAME, Curve, plain_curve
from ..curves.editing import with_key_at, with_keys_at
from ..curves.gaps import rows_on
from ..curves.joints import joints_between
from ..curves.track import QUARTER, Track
from ..errors import RotationError
from ..fitting.request import FitRequest, KeyPolicy, Metric, Source
from ..interpolation.keys import Sampler
from ..interpolation.polynomial import hermite
from ..measuring.goal import Goal, no_spans, spans_between
from ..rotation.axis_angle import quaternion_from_rotation_vector, rotation_vector_from_quaternion
from ..rotation.quaternion import quaternion_product, quaternion_quotient
from ..rotation.vector import dot, length
from .beyond_keys import in_same_mode
from .holding import Draft, Measured, held
from .layering import Layer
from .locking import Locks, unwound
from .planner import Planner
from .playback import with_shared_easing
from .splicing import keyed_on, spliced
from .steps import with_steps
from .tracing import is_pose, traced

READABLE_TURN = np.pi / 4  # from one sample to the next
NO_OFFSET = 1e-6
NUDGE = 0.01  # frames over which a velocity is read


@dataclass(frozen=True, eq=False)
class Move:
    poses: Sampler  # unit quaternions, or locations
    first: int
    last: int
    longest_step: float
    margin: int  # frames on either side over which the old motion gives way
    is_even: bool = False  # it is one turn at an even speed, which a few poses say all about
    is_offset: bool = False  # it is the old motion, turned by the same amount throughout
    keeps_keys: bool = False  # it is built on the old motion, whose keys stay
    glides: bool = False  # the margins take up its velocity as well as its pose
    beside: tuple[Track, ...] = ()  # that the same turn changes. If one has keys to go back to, all go back


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What a move has to fit in with."""

    tolerance: float
    keeps_values: bool
    locks: Locks | None
    layer: Layer | None


def step_for_turn(first: int, last: int, angle: float) -> float:
    """The most frames over which an even turn can be read."""
    step = (last - first) * READABLE_TURN / max(abs(angle), 1e-9)
    if step < FINEST_STEP:
        raise RotationError("the turn is too fast to key. Give it more frames")
    return step


def _reaching_past(track: Track, move: Move) -> Track:
    """With keys beyond the move wherever the track extrapolates, since that is motion to go back to as well."""
    ends = move.first - move.margin - 1, move.last + move.margin + 1

    def reaching(curve: Curve) -> Curve:
        (before, after), (first, last) = curve.outer_slopes, curve.frames[[0, -1]]
        for frame in [ends[0]] * bool(before and ends[0] < first) + [ends[1]] * bool(after and ends[1] > last):
            curve = with_key_at(curve, frame, BREAKDOWN)
        return curve

    return track.with_curves([curve and reaching(curve) for curve in track.curves]) if track.drifts else track


class Keyed:
    """A move with its margins, its locks and its layer, as keys for a track."""

    def __init__(self, old: Track, move: Move, around: Surroundings) -> None:
        if any(curve is not None and (curve.cycles or curve.modified) for curve in old.curves):
            raise RotationError("its curves have modifiers, which would change the new keys. Remove them first")
        self._move, self._around, self._kind, layer = move, around, old.kind, around.layer
        self._before = layer.played if layer else old.values_at
        self.old = layer.own_track(old, move.first) if layer else old
        self._keys = _reaching_past(self.old, move)
        self._ends = np.array([move.first, move.last], dtype=float)
        # Where no keys lie beyond the move there is nothing to go back to, and its last pose holds.
        others = (_reaching_past(own, move) for own in move.beside if own is not old and not layer)
        frames = np.concatenate([self._ends, self._keys.frames, *(own.frames for own in others)])
        keys = (-np.inf, np.inf) if layer else (frames.min(), frames.max())
        self._sides = bool(keys[0] < move.first), bool(keys[1] > move.last)
        self._offsets = self._offset_at(self._ends)
        inwards = self._offset_at(self._ends + [NUDGE, -NUDGE])
        self._rates = (self._offsets - inwards) / NUDGE * move.glides
        self._rates[length(self._offsets - inwards) > 1] = 0  # an offset of half a turn, which has changed sides
        is_apart = (length(self._offsets) + length(self._rates) > NO_OFFSET) & self._sides
        margins = max(move.first - move.margin, keys[0]), min(move.last + move.margin, keys[1])
        self.span = np.where(is_apart, margins, self._ends)

    def poses_before(self, at: Array) -> Array:
        return self._kind.poses(self._before(at))

    def _offset_at(self, frames: Array) -> Array:
        new, old = self._move.poses(frames), self.poses_before(frames)
        return new - old if self._kind is LOCATION else rotation_vector_from_quaternion(quaternion_quotient(new, old))

    def _offset_by(self, offsets: Array, frames: Array) -> Array:
        old = self.poses_before(frames)
        return (
            old + offsets
            if self._kind is LOCATION
            else quaternion_product(quaternion_from_rotation_vector(offsets), old)
        )

    def _blended(self, at: Array) -> Array:
        """The move, and in the margins the old motion with an offset that fades away."""
        poses = self._move.poses(at.clip(*self._ends))
        for side, (end, outer) in enumerate(zip(self._ends.tolist(), self.span.tolist(), strict=True)):
            if outer != end and len(rows := np.flatnonzero((at - end) * (outer - end) > 0)):
                offset, rate = self._offsets[side], self._rates[side] * abs(outer - end)
                shares = ((at[rows] - end) / (outer - end)).clip(0, 1)
                faded = self._offset_by(hermite(offset, rate, 0 * offset, 0 * offset, shares), at[rows])
                turned = (
                    self._kind is not LOCATION
                    and dot(self._offset_by(offset[None], np.array([end]))[0], poses[rows[0]]) < 0
                )
                poses[rows] = -faded if turned else faded
        return poses

    @cached_property
    def _step(self) -> float:
        tracks = (self.old, *(self._around.layer.strips if self._around.layer else ()))
        return min(self._move.longest_step, *(track.longest_step for track in tracks))

    @cached_property
    def _grid(self) -> Array:
        return np.linspace(self.span[0], self.span[1], 2 + int(np.ptp(self.span) / min(self._step, QUARTER)))

    @cached_property
    def _locked(self) -> tuple[Sampler, Channels]:
        """What is to play, and the kind of the values that say so."""
        if locks := self._around.locks:
            margin = np.array([self._move.last, self.span[1]]) if self.span[1] > self._move.last else None
            return locks.on(self._blended, self._kind, self._before, self._grid, margin), locks.kind
        return self._blended, LOCATION if self._kind is LOCATION else QUATERNION

    def poses(self, at: Array) -> Array:
        motion, kind = self._locked
        return kind.poses(motion(at))

    @cached_property
    def _unbroken(self) -> tuple[Sampler, Channels]:
        """The same for the track's own curves."""
        (motion, kind), layer = self._locked, self._around.layer
        if not layer:
            return (
                (motion, kind)
                if isinstance(kind, Euler)
                else (self.poses, LOCATION if kind is LOCATION else QUATERNION)
            )
        if kind is not self._kind or kind is QUATERNION:
            motion = unwound(self._kind, self.poses, self._grid, self._before(self.span[:1])[0])
        return layer.keys_for(motion, self.old), layer.own_kind

    @cached_property
    def _has_to_step_back(self) -> bool:
        """Whether a layer ends on other values for the old pose, which would not do for the poses after it."""
        if not (layer := self._around.layer) or self._kind is LOCATION:
            return False
        reached, old = self._unbroken[0](self.span[1:]), self.old.values_at(self.span[1:])
        if layer.own_kind is not self._kind and len(self.old.frames) and self.old.frames[-1] > self.span[1]:
            return bool(length(reached - old) > self._around.tolerance)
        return layer.apart_on_any(reached, old) > self._around.tolerance

    @cached_property
    def _own(self) -> tuple[Sampler, Channels]:
        motion, kind = self._unbroken

        def stepping_back(at: Array) -> Array:
            return np.where(at[:, None] < self.span[1] - SAME_FRAME, motion(at), self.old.values_at(at))

        return stepping_back if self._has_to_step_back else motion, kind

    def _kept(self) -> tuple[Curve, Array]:
        """The keys that must be there, and the joints."""
        old, move, (first, last) = self._keys, self._move, self.span.tolist()
        ends = np.unique(np.append(self._ends, self.span))
        is_straight = move.is_even and len(ends) == 2
        kept = plain_curve(
            ends, 0 * ends, LINEAR if is_straight else BEZIER, np.where(np.isin(ends, self._ends), KEYFRAME, BREAKDOWN)
        )
        joints = joints_between(old, first, last)
        joints = joints if move.keeps_keys else joints[(joints < move.first) | (joints > move.last)]
        if len(frames := old.frames):
            stays = is_pose(old) & (frames >= first) & (frames <= last)
            stays &= move.keeps_keys | (frames < move.first) | (frames > move.last)
            keys = with_shared_easing(plain_curve(frames, 0 * frames, BEZIER, old.types), old).keys_at(stays)
            for key_type in (KEYFRAME, BREAKDOWN):
                added = kept.frames[(kept.types == key_type) & (rows_on(keys.frames, kept.frames) < 0)]
                keys = with_keys_at(keys, added, int(kept.interpolation[0]), key_type)
            kept = keys
        frames = kept.frames.astype(float)
        joints = np.union1d(
            frames, joints[(rows_on(frames, joints) < 0) & (joints > frames[0]) & (joints < frames[-1])]
        )
        has_steps = old.steps[0].any() or CONSTANT in kept.interpolation[:-1] or self._has_to_step_back
        return with_steps(self._own[0], kept, joints, self._around.tolerance) if has_steps else (kept, joints)

    def _drafted(self, tolerance: float) -> Planner[Draft]:
        old, move, (motion, given), (kept, joints) = self._keys, self._move, self._own, self._kept()
        source = Source(motion, given, joints, old.values_at(self.span[:1])[0], longest_step=self._step)
        is_rotation = old.kind is not LOCATION and old.kind is self._kind
        request = FitRequest(
            source, kept, Metric(old.kind, tolerance), KeyPolicy(short_arcs=move.is_even and is_rotation)
        )
        inside = kept.frames[(kept.frames >= move.first) & (kept.frames <= move.last)].astype(float)
        says_all = old.kind is LOCATION or ((move.is_even or move.is_offset) and not self._around.layer)
        new = old.with_curves((yield from traced(request, no_spans() if says_all else spans_between(inside))))
        ends = new.frames[[0, -1]]
        if len(old.frames) and any(sides := (bool(old.frames[0] < ends[0]), bool(old.frames[-1] > ends[1]))):
            cut = yield from keyed_on(old, ends[list(sides)], tolerance, BREAKDOWN)
            new = in_same_mode(old, spliced(cut, [new], self._around.keeps_values), sides)
        # A fitted quaternion has a length of its own, which the old curve of a locked channel would not suit.
        if (locks := self._around.locks) and locks.kind is old.kind and given is old.kind and given is not QUATERNION:
            new = new.with_curves(
                [a if locked else b for a, b, locked in zip(old.curves, new.curves, locks.locked, strict=True)]
            )
        beyond = np.array([[-np.inf, ends[0]], [ends[1], np.inf]])[~np.array(self._sides)]
        asked = ends[None] + [-2 * SAME_FRAME, 2 * SAME_FRAME]
        goal = Goal(self.old, (ends[0], ends[1]), True, asked, lambda at: given.poses(motion(at)), beyond, self._step)
        return Draft(new, goal)

    def planner(self) -> Planner[Measured]:
        """The track with its keys over the move and its margins replaced."""
        layer = self._around.layer
        tolerance = self._around.tolerance * (layer.share if layer else 1)
        result = yield from held(lambda: self._drafted(tolerance), tolerance)
        return replace(result, tolerance=self._around.tolerance)
