"""One clip's time on the scene's, as the stack plays it."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from .arrays import Array, Span
from .curves.curve import as_played, instant_at
from .stack import Stack, voices_of

SLIVER = 0.02  # frames of overlap that are only the rounding of a strip's ends


@dataclass(frozen=True, eq=False)
class Clock:
    """Straight from knot to knot, and held beyond them. With no knots, the clip's frames are the scene's."""

    scene: Array
    clip: Array

    @property
    def is_plain(self) -> bool:
        return not len(self.scene)

    def clip_frames(self, frames: Array) -> Array:
        return frames if self.is_plain else np.interp(frames, self.scene, self.clip)

    @property
    def _runs(self) -> Array:
        """Per stretch between knots, whether the clip runs there, rather than holding or jumping."""
        return (np.diff(self.scene) > 8 * instant_at(self.scene[1:])) & (np.diff(self.clip) != 0)

    @property
    def first_pass(self) -> tuple[float, float]:
        """The scale and offset that take the clip's frames to the scene's, where it first runs."""
        for knot in np.flatnonzero(self._runs)[:1]:
            scale = np.diff(self.scene[knot : knot + 2])[0] / np.diff(self.clip[knot : knot + 2])[0]
            return float(scale), float(self.scene[knot] - scale * self.clip[knot])
        return 1.0, 0.0

    def scene_span(self, first: float, last: float) -> Span:
        """The scene's frames over which these frames of the clip play, repeats included."""
        return (first, last) if len(self.scene) < 2 else (float(self.scene[0]), float(self.scene[-1]))

    def _shown(self, first: float, last: float) -> Array:
        """Rows of the least and greatest clip frame of each stretch that runs between these scene frames."""
        ends = np.column_stack([self.scene[:-1], self.scene[1:]])[self._runs].clip(first, last)
        return np.sort(self.clip_frames(ends[ends[:, 1] - ends[:, 0] > SLIVER]), axis=1)

    def clip_span(self, first: float, last: float) -> Span | None:
        """The clip's frames that play between these scene frames, if any do."""
        if self.is_plain:
            return first, last
        shown = self._shown(first, last)
        return (round(shown.min(), 3), round(shown.max(), 3)) if len(shown) else None

    def shows_elsewhere(self, first: float, last: float) -> bool:
        """Whether the clip's frames that play between these scene frames play outside them too."""
        if self.is_plain or not (span := self.clip_span(first, last)):
            return False
        outside = np.vstack([self._shown(-np.inf, first), self._shown(last, np.inf)]).clip(*span)
        return bool((outside[:, 1] - outside[:, 0] > SLIVER).any())


def clock_of(stack: Stack, clip: Hashable) -> Clock:
    """Where several strips play the clip at once, the top one counts. A clip that does not play has a plain clock."""
    own = [leaf for leaf in stack.leaves if leaf.clip is clip]
    if not own or own[-1].in_scene_time:
        return Clock(np.zeros(0), np.zeros(0))
    joints, instant = stack.joints, 2 * instant_at(stack.joints)
    frames = np.unique(as_played(np.concatenate([joints - instant, joints, joints + instant])))
    times = np.full(len(frames), np.nan)
    for voice in voices_of(stack.layers(frames)):
        if voice.strip.clip is clip:
            times[voice.rows] = voice.times
    sounds = ~np.isnan(times)
    frames, times = frames[sounds], times[sounds]
    # Knots within a hold at either end say nothing.
    moves = np.flatnonzero(np.diff(times))
    rows = slice(moves[0], moves[-1] + 2) if len(moves) else slice(1)
    return Clock(frames[rows], times[rows])
