"""The sizes past which a job is refused, before it allocates."""

import numpy as np

from .arrays import TURN, Array
from .curves.track import Track
from .errors import RotationError

MOST_KEYS = 50_000_000
LONGEST_RANGE = 2_100_000  # frames; Blender plays about a million either side of zero
MOST_TURNS = 100_000  # of one track; by then float32 holds an angle to no better than 2°


def check_key_count(keys: float) -> None:
    if keys > MOST_KEYS:
        raise RotationError(
            f"That would write {keys:,.0f} keys; the limit is {MOST_KEYS:,}. Select less, or use a shorter range"
        )


def check_range(first: float, last: float) -> None:
    if last - first > LONGEST_RANGE:
        raise RotationError(
            f"keys run from frame {first:g} to {last:g}, more than Blender can play. Delete the stray key"
        )


def check_turns(track: Track, frames: Array) -> None:
    if not (track.kind.angle_count and track.moving):
        return
    values = track.key_values if frames is track.frames else track.values_at(frames)
    turns = np.abs(np.diff(track.kind.angles(values), axis=0)).max(axis=1) / TURN
    if turns.sum() > MOST_TURNS:
        raise RotationError(
            f"it makes over {MOST_TURNS:,} turns, most after frame {frames[turns.argmax()]:g}. Check the keys there"
        )
