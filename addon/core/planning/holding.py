"""Drafts, measured against their goals and made again until they hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array
from ..channels import LOCATION
from ..curves.curve import INSTANT, SAME_FRAME
from ..curves.track import Track
from ..errors import RotationError
from ..measuring.goal import Goal
from ..measuring.survey import Reading, Survey
from .planner import Planner, tightened

# For each try, the share of the tolerance and the density of samples. Most misses are a hair over, or only need
# a closer look where they are. But new keys can miss in new places, so later tries look closer everywhere.
TRIES = ((1.0, 1), (0.96, 1), (0.92, 4), (0.85, 4), (0.75, 16), (0.6, 16), (0.4, 16))
WHIP_SPACING = 0.5  # frames: keys that are further apart are not following a whip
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


def _whip_notes(track: Track, tolerance: float) -> tuple[str, ...]:
    """Blender plays a key's value a little before and after it too, which no fit can mend where the pose whips past."""
    frames = track.frames[1:][np.diff(track.frames) < WHIP_SPACING] if track.kind is not LOCATION else np.zeros(0)
    if not len(frames):
        return ()
    poses = track.poses_at((frames[:, None] + INSTANT * np.arange(-2, 3, 2)).ravel()).reshape(len(frames), 3, -1)
    # A jump moves on one side alone.
    speeds = track.kind.apart(poses[:, ::2], poses[:, 1:2]).min(axis=1) / (2 * INSTANT)
    if (error := speeds.max() * SAME_FRAME) <= tolerance:
        return ()
    return (
        f"it turns {np.degrees(speeds.max()):,.0f}° a frame near frame {frames[speeds.argmax()]:.2f}, so within "
        f"{SAME_FRAME} frame of a key there Blender plays it up to {np.degrees(error):.2f}° off",
    )


def held(drafting: Callable[[], Planner[Draft]], tolerance: float) -> Planner[Measured]:
    """The first draft that holds the tolerance. Each try is tighter, and looks closer where the others missed."""
    doubts: tuple[Array, ...] = ()
    for share, density in TRIES:
        result = yield from measured(
            (yield from tightened(drafting(), share, density, doubts) if doubts else drafting()), tolerance
        )
        if result.holds:
            return replace(result, notes=result.notes + _whip_notes(result.track, tolerance))
        doubts = (np.concatenate([*doubts[:1], result.reading.misses]),) * (len(doubts) + 1)
    raise RotationError(
        f"no keys bring frame {result.reading.frame:g} nearer than {np.degrees(result.reading.error):.3f}°. "
        "Try a larger tolerance, or another mode"
    )
