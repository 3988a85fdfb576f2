"""Reductions that Blender does not play within their bounds, and what to tighten for another try."""

from collections.abc import Sequence

import numpy as np

from ..blender.dependencies import Dependencies
from ..blender.targets import Target
from ..core.measuring.world import Misses, Strayed
from ..core.planning.holding import ACCEPTED
from ..core.planning.reducing import Blame
from ..core.report import Message
from .reduction import CastReduction
from .showings import Showing, Written

# The scene may magnify an error, so a fit that is made again must also not miss where the last one nearly did.
NEAR_MISS, EVERYWHERE = 0.75, 0.85
REFUSALS, REFUSED_EXCESS = 3, 3.0  # how often a target that moves something else is tried again, and how much tighter


def _blamed(showing: Showing, work: CastReduction, misses: Misses, feeding: set[Target] | None) -> Blame:
    nodes = [node for node, target in enumerate(work.cast.family.targets) if feeding is None or target in feeding]
    missed = np.array([showing.own_frames(work.cast, misses.frames), misses.excess])
    return dict.fromkeys(work.reducing.changed(nodes), missed)


class Retrying:
    def __init__(self, works: Sequence[CastReduction], showings: Sequence[Showing]) -> None:
        self._works, self._showings = {work.cast: work for work in works}, showings
        self._refusals: dict[Target, int] = {}
        self._dependencies = Dependencies()
        self.shown: dict[Showing, Strayed] = {}

    def after_refusals(self, refused: Sequence[Target], messages: Sequence[Message]) -> set[CastReduction]:
        """Gives those that have to be fitted again."""
        again: set[CastReduction] = set()
        for target in refused:
            self._refusals[target] = self._refusals.get(target, 0) + 1
            for work in (work for work in self._works.values() if target.obj in work.cast.chosen):
                node, reducing = work.cast.family.nodes[target], work.reducing
                if self._refusals[target] <= REFUSALS and (parts := reducing.changed([node])):
                    reducing.tighten(dict.fromkeys(parts, np.zeros((2, 0))), 1 / REFUSED_EXCESS)
                elif self._refusals[target] > REFUSALS:
                    work.skip(target, next(own.text for own in messages if own.place == target.place))
                    for part in range(3):
                        reducing.leave((node, part))
                again.add(work)
        return again

    def after_showings(self, written: Written) -> set[CastReduction]:
        """Measure in the scene. Gives those that have to be fitted again."""
        again: set[CastReduction] = set()
        for showing in self._showings:
            works = [self._works[cast] for cast in showing.casts]
            judged = {work.cast: work.judged.tighter(NEAR_MISS) for work in works}
            self.shown[showing] = self.shown.get(showing) or showing.strayed(judged, written)
            if (misses := self.shown[showing].misses).excess.max(initial=0) * NEAR_MISS <= ACCEPTED:
                continue
            worst = np.unique(misses.nodes[misses.excess * NEAR_MISS > ACCEPTED]).tolist()
            for feeding in (self._dependencies.feeding(showing.targets[node] for node in worst), None):
                if blames := {work: own for work in works if (own := _blamed(showing, work, misses, feeding))}:
                    break
            for work, blame in blames.items():
                work.reducing.tighten(blame, EVERYWHERE)
            again.update(blames)
        return again

    def forget(self, works: set[CastReduction]) -> None:
        casts = {work.cast for work in works}
        self.shown = {showing: own for showing, own in self.shown.items() if casts.isdisjoint(showing.casts)}
