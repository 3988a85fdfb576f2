"""New motion over a range of frames, from a function of time."""

from dataclasses import dataclass

import numpy as np

from ..channels import LOCATION, QUATERNION
from ..curves.curve import BEZIER, FINEST_STEP, LINEAR, SAME_FRAME, plain_curve
from ..curves.track import Track
from ..errors import RotationError
from ..fitting.request import FitRequest, KeyPolicy, Metric, Source
from ..interpolation.keys import Sampler
from ..measuring.goal import Goal, no_spans
from .beyond_keys import in_same_mode
from .holding import Draft, Measured, held
from .planner import Planner
from .splicing import keyed_on, spliced
from .tracing import traced

GAP = 1.0  # frames over which the old motion gives way to the new, on either side
READABLE_TURN = np.pi / 4  # from one sample to the next


@dataclass(frozen=True, eq=False)
class Move:
    poses: Sampler  # unit quaternions, or locations
    first: int
    last: int
    longest_step: float
    even: bool  # whether it is one turn at an even speed, which a few poses say all about


def step_for_turn(first: int, last: int, angle: float) -> float:
    """The most frames over which an even turn can be read."""
    step = (last - first) * READABLE_TURN / max(abs(angle), 1e-9)
    if step < FINEST_STEP:
        raise RotationError("the turn is too fast to key. Give it more frames")
    return step


def _drafted(old: Track, move: Move, tolerance: float, keeps_values: bool) -> Planner[Draft]:
    ends = np.array([move.first, move.last], dtype=float)
    given = LOCATION if old.kind is LOCATION else QUATERNION
    request = FitRequest(
        Source(move.poses, given, ends, old.values_at(ends[:1])[0], longest_step=move.longest_step),
        plain_curve(ends, np.zeros(2), LINEAR if move.even else BEZIER),
        Metric(old.kind, tolerance),
        KeyPolicy(short_arcs=move.even and given is QUATERNION),
    )
    new = old.with_curves((yield from traced(request, no_spans() if move.even else ends[None])))
    sides = (bool(len(old.frames)) and old.frames[0] < move.first, bool(len(old.frames)) and old.frames[-1] > move.last)
    edges = ends + [-GAP, GAP]
    if any(sides):
        cut = yield from keyed_on(old, edges[list(sides)], tolerance)
        new = in_same_mode(old, spliced(cut, [new], keeps_values, GAP), sides)
    outer, margin = np.where(sides, edges, [-np.inf, np.inf]), 2 * SAME_FRAME
    free = np.array([[outer[0], ends[0]], [ends[1], outer[1]]])
    asked = ends[None] + [-margin, margin]
    return Draft(new, Goal(old, (move.first, move.last), True, asked, move.poses, free, move.longest_step))


def keyed_move(old: Track, move: Move, tolerance: float, keeps_values: bool) -> Planner[Measured]:
    """The track with its keys over the move's frames replaced."""
    if any(curve is not None and (curve.cycles or curve.modified) for curve in old.curves):
        raise RotationError("its curves have modifiers, which would change the new keys. Remove them first")
    return held(lambda: _drafted(old, move, tolerance, keeps_values), tolerance)
