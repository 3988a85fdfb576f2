"""Drafts, measured against their goals and made again until they hold."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..curves.track import Track
from ..errors import RotationError
from ..measuring.goal import Goal
from ..measuring.survey import Reading, Survey
from .planner import Planner, tightened

# For each try, the share of the tolerance and the density of samples. Most misses are a hair over, or only need
# a closer look where they are. But new keys can miss in new places, so later tries look closer everywhere.
TRIES = ((1.0, 1), (0.96, 1), (0.92, 4), (0.85, 4), (0.75, 16), (0.6, 16), (0.4, 16))
ACCEPTED = 0.998  # of the tolerance, which leaves room for Blender's float32 playback


@dataclass(frozen=True, eq=False)
class Draft:
    """A new track, and what it is meant to play."""

    track: Track
    goal: Goal
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Measured:
    track: Track
    goal: Goal
    notes: tuple[str, ...]
    reading: Reading
    tolerance: float
    bounded: bool = True  # False if the keys were not chosen by the tolerance
    between_samples: float = 0.0  # the worst error where only samples are judged

    @property
    def holds(self) -> bool:
        return not len(self.reading.misses)


def measured(draft: Draft, tolerance: float, bounded: bool = True) -> Planner[Measured]:
    [reading] = yield [Survey(draft.goal, draft.track, ACCEPTED * tolerance if bounded else np.inf)]
    return Measured(draft.track, draft.goal, draft.notes, reading, tolerance, bounded)


def held(drafting: Callable[[], Planner[Draft]], tolerance: float) -> Planner[Measured]:
    """The first draft that holds the tolerance. Each try is tighter, and looks closer where the others missed."""
    doubts: tuple[Array, ...] = ()
    for share, density in TRIES:
        result = yield from measured(
            (yield from tightened(drafting(), share, density, doubts) if doubts else drafting()), tolerance
        )
        if result.holds:
            return result
        doubts = (np.concatenate([*doubts[:1], result.reading.misses]),) * (len(doubts) + 1)
    raise RotationError(
        f"no keys bring frame {result.reading.frame:g} nearer than {np.degrees(result.reading.error):.3f}°. "
        "Try a larger tolerance, or another mode"
    )
