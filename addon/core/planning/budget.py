"""How the bounds of a take are shared out along its chains.

A rotation in a chain is *guided*: fitted beneath its parents as they now are, and judged by where that puts all that
it carries. One whose keys are samples on every channel is also *mending*: it turns back by its parents' error. Any
other track has a tolerance of its own.
"""

from collections.abc import Mapping

import numpy as np

from ..arrays import Array
from ..fitting.leeway import SECOND_ORDER, Leeway
from ..fitting.request import Metric
from ..measuring.world import Bounds
from ..rotation.affine import FLAT, lengths, times
from ..take import MOVE, SIZE, TURN, Part, Take
from .levers import Levers, slight_turns, turning_axes
from .thinner import Thinner

LEAST_SCALE = 0.01  # a scale's error is a share of the scale, down to this one
SLIGHT = 0.1  # of its tolerance: a rotation that ranges over less is all but still
# Errors along a chain add up by a power of their number: 1 if they always line up, and 0.5 if they never agree.
ADDING, GUIDED_ADDING = 0.6, 0.4
# The most that a guided rotation uses. One with others beneath it leaves them room, and must be easy to make up for.
LAST, INNER, INNER_ANGLE, MOST_MENDED = 0.96, 0.85, 0.65, 0.8
CURVATURE = 0.3  # of the worst that the squares of offsets could add, since they seldom all line up
WORTH_ANOTHER, WORTH_ANY = 0.25, 0.02  # of the bounds: the least room in which to fit a reduced track, and any other
ROUGH = 8  # times a rotation's tolerance: a sharper bend at a key makes errors peak between quarter frames


def _is_in_step(take: Take) -> bool:
    """Whether what two tracks do together on one frame, they do together whenever either does it again."""
    rounds = {(t.cycles, *t.frames[[0, -1]]) if t.cycles_as_one and t.keyed else t for t in take.moving if t.goes_on}
    return not rounds or (len(rounds) == 1 and all(track.goes_on for track in take.moving))


class Budget:
    def __init__(self, take: Take, thinnings: Mapping[Part, Thinner], bounds: Bounds, levers: Levers) -> None:
        """Each of these thinnings moves."""
        self._take, self._thinnings, self._bounds, self._levers = take, thinnings, bounds, levers
        skeleton, in_step = take.skeleton, _is_in_step(take)
        self.limits: dict[Part, float] = {}  # what each track may never pass, in its own units
        alone: dict[Part, float] = {}  # its tolerance if it were the only one
        weights = np.zeros(len(skeleton))
        for part, own in thinnings.items():
            self.limits[part], alone[part] = self._alone(part)
            weights[part[0]] += min(own.spread / alone[part], 1) ** 2
        above, chain = (np.maximum(total, 1) for total in skeleton.totals_along_chains(weights))
        self.tolerances = {part: tolerance * chain[part[0]] ** -ADDING for part, tolerance in alone.items()}
        self._used = (above / chain) ** GUIDED_ADDING
        self.guided = {
            node
            for (node, part), own in thinnings.items()
            if part == TURN and chain[node] > 1 and own.spread > SLIGHT * alone[node, part]
            if not own.is_literal and (in_step or not own.track.goes_on)
        }
        self._mending = {node for node in self.guided if in_step and thinnings[node, TURN].can_mend}
        self._inner = {ancestor for node in self.guided for ancestor in skeleton.line_of(node)[1:]}

    def _alone(self, part: Part) -> tuple[float, float]:
        room = self._levers.room(part, self._bounds)
        if part[1] == MOVE:
            return room, room
        least = max(np.abs(self._thinnings[part].moving.key_values).min(), LEAST_SCALE) if part[1] == SIZE else 1.0
        return least * self._bounds.angle, least * room

    def is_guided(self, part: Part) -> bool:
        return part[1] == TURN and part[0] in self.guided

    def rough_frames(self) -> Array:
        found = [np.zeros(0)]
        for node in self.guided:
            own = self._thinnings[node, TURN]
            room = min(self._bounds.angle, 2 * self._bounds.distance / self._levers.reach(node))
            found.append(own.moving.frames[1:-1][own.bends > ROUGH * room])
        return np.unique(np.concatenate(found))

    def guided_metric(self, node: int, frames: Array, old: Array, new: Array, shares: Array) -> Metric:
        """`old` is the node's world matrix as it was, and `new` as it is now with its own rotation still as it was."""
        cylinder, top = self._levers.cylinder(node, self._mending), INNER if node in self._inner else LAST
        distance = self._bounds.distance * min(self._used[node], top)
        angle = own_angle = self._bounds.angle * top
        if node in self._inner:
            # A turn that its children make up for costs them keys, the more so the further they reach.
            lever = np.sqrt(cylinder.reach * self._levers.reach(node))
            angle = min(self._bounds.angle * INNER_ANGLE, distance / lever)
        distance -= CURVATURE * min(SECOND_ORDER * distance, own_angle**2 * cylinder.reach)
        back, now = (
            np.einsum("ij,kjn->ikn", cylinder.axes, turning_axes(self._take, node, w, frames)) for w in (old, new)
        )
        turned, shifted = slight_turns(back, now.swapaxes(0, 1)), times(back, new[:, 3:] - old[:, 3:])[:, 0]
        sizes = lengths(old[:, :3])
        stretched = (np.abs(lengths(new[:, :3]) - sizes) / np.maximum(sizes, FLAT)).max(axis=0) * cylinder.reach
        room = np.array([np.maximum(distance * shares - stretched, distance * shares / 4), shares])
        mend = -turned * ((node in self._mending) / np.maximum(lengths(turned) / (MOST_MENDED * own_angle), 1))
        shape = (*cylinder.ends, cylinder.radius)
        leeway = Leeway(frames, turned, shifted, mend, room, cylinder.axes, shape, angle, own_angle)
        return Metric(self._take[node, TURN].kind, min(angle, distance / cylinder.reach), leeway=leeway)
