"""Which way round to go between the animator's poses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import TURN, Array, offsets_of, segment_of
from ..channels import QUATERNION, Channels
from ..curves.curve import FINEST_STEP, MERGE_DISTANCE, SAMPLE_SPACING
from ..curves.editing import chained
from ..curves.gaps import Gaps
from ..diagnosis.decision import FULL_TURN, HALF_TURN
from ..diagnosis.jumps import find_jumps
from ..errors import RotationError
from ..rotation.axis_angle import quaternion_from_rotation_vector, rotation_vector_from_quaternion
from ..rotation.quaternion import HALF_TURN_SLACK, angle_between, quaternion_product, turn_between
from ..rotation.vector import dot, length, unit

# A turn about one axis needs few waypoints. One that bends needs many, for arcs to follow it.
WAYPOINT_STEP, BENDING_STEP = np.radians(120), np.radians(10)
NO_ARC = 1e-5  # radians: poses this near are the same to float32
SURE_AXIS = 1e-3  # radians: a shorter arc says little about its axis
NEARLY_ROUND = np.pi / 2  # the long way between poses this near could be about any axis, so their angles say which
_PROBES = np.linspace(0, 1, 257)
Way = tuple[Callable[[Array], Array], float]  # the orientations by share, and how many waypoints' steps they take


@dataclass(frozen=True, eq=False)
class Poses:
    """The poses on the stops, with waypoints where a gap turns too far to be read the short way."""

    times: Array
    values: Array  # quaternions or Euler angles, to be joined as they stand
    rows: Array  # where each stop is in them
    turned_round: Array  # per gap, whether it no longer goes the way of the keys

    @property
    def parts(self) -> Array:
        """How many segments each gap has."""
        return self.rows[1:] - self.rows[:-1]


def keyed_angles(gaps: Gaps, path: str) -> Poses:
    """An Euler track's own angles. Only SHORTEST, and keys that are samples, lose their wraps."""
    angles, kind = gaps.values, gaps.track.kind
    scale, shift = kind.symmetry_towards(angles[1:], angles[:-1])
    shorter = np.abs(angles[1:] * scale + shift - angles[:-1]).sum(axis=1) < np.abs(gaps.chords).sum(axis=1) - 1e-5
    if (wrapping := shorter & (gaps.widths <= SAMPLE_SPACING)).any():
        wrapping &= _is_mended(gaps)
    changed = (wrapping | (path == "SHORTEST")) & ~gaps.stepped & shorter
    scale[~changed], shift[~changed] = 1, 0
    scale, shift = chained(scale, shift)
    return Poses(gaps.stops, angles * scale + shift, np.arange(len(angles)), changed)


def _mended_ends(gaps: Gaps) -> Array:
    """The values on which each gap ends once `repair` has made its safe mends there."""
    ends = gaps.values[1:].copy()
    for fault in find_jumps(gaps.track):
        gap = int(segment_of(gaps.stops, np.array(fault.frame + MERGE_DISTANCE)))
        if fault.safe and fault.symmetry and fault.end <= gaps.stops[gap + 1] + MERGE_DISTANCE:
            ends[gap] = ends[gap] * fault.symmetry[0] + fault.symmetry[1]
    return ends


def _is_mended(gaps: Gaps) -> Array:
    return (_mended_ends(gaps) != gaps.values[1:]).any(axis=1)


def _about(start: Array, axis: Array, angle: float) -> Way:
    def poses(shares: Array) -> Array:
        return quaternion_product(start, quaternion_from_rotation_vector(shares[:, None] * angle * axis))

    return poses, abs(angle) / WAYPOINT_STEP


def _spelled(kind: Channels, start: Array, change: Array) -> Way:
    """Straight through the channel values, which turns about the axis that they name."""
    angle = np.abs(kind.angles(change)).sum() + 2 * np.abs(change[kind.angle_count :]).sum()
    step = WAYPOINT_STEP if np.count_nonzero(np.abs(change) > 1e-6) == 1 else BENDING_STEP
    return lambda shares: kind.poses(start + shares[:, None] * change), angle / step


def swept(gaps: Gaps, gap: int) -> Array:
    """All the turning that a gap plays, as one rotation vector in the target's own axes."""
    played = gaps.track.poses_at(gaps.stops[gap] + gaps.widths[gap] * _PROBES)
    return rotation_vector_from_quaternion(turn_between(played[:-1], played[1:])).sum(axis=0)


def short_arcs(gaps: Gaps) -> Array:
    """Each gap's least turn, as a rotation vector in the target's own axes."""
    poses = gaps.track.kind.poses(gaps.values)
    return rotation_vector_from_quaternion(turn_between(poses[:-1], poses[1:]))


def axis_of(gaps: Gaps, gap: int) -> Array:
    """The axis that a gap's turns are counted about: its arc's, else that of its own motion or of the nearest arc."""
    arcs = short_arcs(gaps)
    turning = np.flatnonzero(length(arcs) > SURE_AXIS)
    for vector in (arcs[gap], swept(gaps, gap), *arcs[turning[np.abs(turning - gap).argsort(kind="stable")[:1]]]):
        if length(vector) > SURE_AXIS:
            return unit(vector)
    raise RotationError("all its keys hold one pose, which gives no axis to turn about. Use Rotate About Axis")


def turns_as_seen(keyed: Gaps, played: Gaps, gaps: Array, chosen: Array) -> Array:
    """The turns that make these gaps go round as those of another track. NaN where they do, unless `chosen`."""
    arcs, turns = short_arcs(keyed), np.full(len(gaps), np.nan)
    has_axis = length(arcs).max() > SURE_AXIS
    for number, gap in enumerate(gaps.tolist()):
        sweep = swept(played, gap)
        if not keyed.stepped[gap] and (chosen[number] or length(sweep - swept(keyed, gap)) > np.pi):
            turns[number] = np.rint((sweep - arcs[gap]) @ axis_of(keyed, gap) / TURN) if has_axis else 0
    return turns


def _with_turns(gaps: Gaps, gap: int, start: Array, turns: float) -> Way:
    axis = axis_of(gaps, gap)
    return _about(start, axis, float(short_arcs(gaps)[gap] @ axis) + TURN * turns)


def _with_waypoints(gaps: Gaps, quaternions: Array, ways: dict[int, Way], turned_round: Array) -> Poses:
    parts = np.ones(len(gaps.widths), dtype=np.intp)
    for gap, (_, steps) in ways.items():
        parts[gap] = max(np.ceil(steps - 1e-4), 1)
    rows = offsets_of(parts)
    values = quaternions.repeat(np.append(parts, 1), axis=0)
    for gap, (poses, _) in ways.items():
        values[rows[gap] + 1 : rows[gap + 1]] = poses(np.arange(1, parts[gap]) / parts[gap])
    return Poses(np.interp(np.arange(len(values)), rows, gaps.stops), QUATERNION.continuous(values), rows, turned_round)


def keyed_turns(gaps: Gaps, path: str, turns: Array | None = None) -> Poses:
    """The poses as quaternions less than a half turn apart. `turns` has a number for each gap whose way is chosen."""
    kind, values = gaps.track.kind, gaps.values
    quaternions, chosen = kind.poses(values), np.zeros(len(gaps.widths), bool) if turns is None else turns == turns

    def go_far(ends: Array, poses: Array) -> tuple[Array, Array]:
        sizes = np.abs(kind.angles(ends - values[:-1])).max(axis=1) if kind.angle_count else np.zeros(len(ends))
        return dot(poses, quaternions[:-1]) < -HALF_TURN_SLACK, sizes

    backwards, sizes = go_far(values[1:], quaternions[1:])
    far = (backwards | (sizes >= FULL_TURN)) & ~gaps.stepped
    if not (backwards.any() or far.any() or chosen.any()):
        return Poses(gaps.stops, quaternions, np.arange(len(values)), far)
    ends = values[1:]
    if path == "AUTO" and far.any():
        ends = _mended_ends(gaps)
        backwards, sizes = go_far(ends, kind.poses(ends))
    stays = far & ~chosen & (path != "SHORTEST") & (backwards | (sizes >= FULL_TURN))
    if path == "AS_KEYED" and (sampled := stays & (gaps.widths <= SAMPLE_SPACING)).any():
        stays &= ~(sampled & _is_mended(gaps))
    ways: dict[int, Way] = {}
    for gap in np.flatnonzero(stays).tolist():
        start, end = quaternions[gap : gap + 2]
        short = float(angle_between(start, end))
        if sizes[gap] >= FULL_TURN or (sizes[gap] > HALF_TURN and short < NEARLY_ROUND):
            ways[gap] = _spelled(kind, values[gap], ends[gap] - values[gap])
        elif short > NO_ARC:  # q and −q name no axis to go round
            ways[gap] = _about(start, unit(rotation_vector_from_quaternion(turn_between(start, end))), short - TURN)
    turned_round = far | chosen
    turned_round[list(ways)] = False
    for gap in np.flatnonzero(chosen & ~gaps.stepped).tolist():
        assert turns is not None
        ways[gap] = _with_turns(gaps, gap, quaternions[gap], turns[gap])
    return _with_waypoints(gaps, quaternions, ways, turned_round)


def spin_step(gaps: Gaps, poses: Poses, wanted: Array) -> float:
    """The most frames over which these gaps can be read without losing a turn, however they are eased."""
    spins = np.flatnonzero(wanted & (poses.parts > 1))
    if not len(spins):
        return np.inf
    steps = angle_between(poses.values[poses.rows[spins]], poses.values[poses.rows[spins] + 1]) / WAYPOINT_STEP
    frames = gaps.widths[spins] / (poses.parts[spins] * np.maximum(steps, 1e-3))
    if frames.min() < FINEST_STEP:
        first, last = gaps.stops[spins[frames.argmin()] + np.arange(2)]
        raise RotationError(f"the spin from frame {first:g} to {last:g} is too fast to key. Give it more frames")
    return float(frames.min()) / 4
