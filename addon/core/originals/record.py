"""What is kept of a bake or a conversion."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from ..channels import Channels
from ..curves.curve import Modifiers
from ..curves.differences import is_as_written
from ..curves.gaps import Gaps, rows_on
from ..curves.track import Track
from ..planning.holding import Measured
from ..planning.recipes import Recipe
from ..planning.tracing import is_pose
from ..rotation.quaternion import angle_between
from .added_keys import SAME_POSE

AS_KEYED = -1  # the choice of a gap that has no recipe


@dataclass(frozen=True, eq=False)
class Beneath:
    """What a track would be, had a change of mode not keyed the effect of its modifiers, drift or delta rotation."""

    record: "Record"
    modifiers: tuple[Modifiers | None, ...] = ()  # by channel of the record's written keys
    turn: Array | None = None

    @staticmethod
    def of(record: "Record", track: Track, turn: Array | None) -> "Beneath":
        return Beneath(record, tuple(None if curve is None else curve.modified for curve in track.curves), turn)

    @property
    def mode(self) -> Channels:
        return self.record.written.kind

    @property
    def is_modified(self) -> bool:
        return any(self.modifiers)

    def acting_on(self, track: Track) -> Track:
        """These keys under the modifiers. Most of those need a key to act on."""
        curves = list(track.curves)
        for channel, modifiers in enumerate(self.modifiers):
            if modifiers:
                keys = curves[channel] or track.completed().keyed[channel]
                curve = replace(keys, modified=modifiers)
                curves[channel] = curve.verbatim() if keys.is_verbatim else curve
        return track.with_curves(curves)


@dataclass(frozen=True, eq=False)
class Record:
    """The arrays have an entry for each stop, which is about the gap that follows it, now or once it is keyed."""

    original: Track  # in the mode that it was keyed in, and without modifiers other than Cycles
    written: Track  # the keys as they were last seen
    home: Channels  # the mode that `restore` goes back to
    tolerance: float  # for gaps that have no recipe
    recipes: tuple[Recipe, ...]
    stops: Array  # the frames of the poses, and those on which a range was pinned
    choices: Array  # the index of a recipe
    turns: Array  # NaN unless the way round was chosen
    stale: Array  # whether the written keys are behind the original
    endless: Track | None = None  # the curves whose repeats the original holds as keys, until an edit
    beneath: Beneath | None = None  # until an edit, every job starts from that

    @staticmethod
    def of(track: Track, tolerance: float) -> "Record":
        """For a track that is its own original."""
        is_stop = is_pose(track)
        is_stop[[0, -1]] = True
        count = np.count_nonzero(is_stop)
        stops = track.frames if count == len(is_stop) else track.frames[is_stop]
        per_stop = np.full(count, AS_KEYED), np.full(count, np.nan), np.zeros(count, dtype=bool)
        return Record(track, track, track.kind, tolerance, (), stops, *per_stop)

    @cached_property
    def gaps(self) -> Gaps:
        return Gaps(self.original, self.stops)

    @property
    def source(self) -> Track:
        """The curves that `restore` brings back."""
        return self.endless or self.original

    @property
    def baked(self) -> Array:
        """Per stop, whether its gap has a recipe or chosen turns."""
        return (self.choices != AS_KEYED) | ~np.isnan(self.turns)

    @property
    def is_baked(self) -> bool:
        return bool(self.baked.any() or (self.beneath and self.beneath.record.is_baked))

    @property
    def innermost(self) -> "Record":
        """The record that holds the animator's own curves."""
        return self.beneath.record.innermost if self.beneath else self

    @property
    def is_own_original(self) -> bool:
        return is_as_written(self.written, self.original)

    @property
    def tells_more(self) -> bool:
        """Than the written keys do by themselves."""
        return bool(self.is_baked or self.beneath or self.endless or not self.is_own_original)

    @cached_property
    def pins(self) -> Array:
        """Which stops are no key of the original."""
        if self.gaps.on_every_key:
            return np.zeros(len(self.stops), dtype=bool)
        return rows_on(self.original.frames, self.stops) < 0

    @cached_property
    def posed(self) -> Array:
        """The stops on which the written keys hold the original's pose. Once a channel has slid, many do not."""
        written, original = self.written, self.original
        if written is original or written.is_aligned:
            return np.ones(len(self.stops), dtype=bool)
        agree = angle_between(written.poses_at(self.stops), original.poses_at(self.stops)) < SAME_POSE
        return np.all([agree, *(rows_on(curve.frames, self.stops) >= 0 for curve in written.moving)], axis=0)

    def on(self, stops: Array, rows: Array) -> "Record":
        """With other stops, each taking over from one of the old ones."""
        return replace(self, stops=stops, choices=self.choices[rows], turns=self.turns[rows], stale=self.stale[rows])

    def converted_to(self, result: Measured) -> "Record | None":
        """Once the written keys are in another mode. None if they hold more than the original's keys can remake."""
        goal, track = result.goal, result.track
        if not goal.endless or (rows_on(track.frames, self.stops) < 0).any():
            return None
        return replace(self, written=track, tolerance=result.tolerance)

    def following(self, recipe: Recipe | None, gaps: Array) -> "Record":
        """With this recipe, or none, in these gaps. Recipes that no gap follows any more are dropped."""
        if recipe and gaps.all():
            return replace(self, recipes=(recipe,), choices=np.zeros_like(self.choices))
        recipes = (*self.recipes, recipe) if recipe and recipe not in self.recipes else self.recipes
        choice = recipes.index(recipe) if recipe else AS_KEYED
        choices = np.where(np.append(gaps, gaps[-1:].all()), choice, self.choices)
        used = np.flatnonzero(np.bincount(choices + 1)[1:])
        choices = np.where(choices == AS_KEYED, AS_KEYED, used.searchsorted(choices))
        return replace(self, recipes=tuple(recipes[i] for i in used), choices=choices)

    def groups(self, gaps: Array) -> Iterator[tuple[Recipe | None, Array]]:
        """These gaps by the recipe that they follow. Chosen turns need an arc, so they make that a slerp."""
        choices, chosen = self.choices[:-1], self.turns[:-1] == self.turns[:-1]
        if self.gaps.traced.any():
            choices, chosen = np.where(self.gaps.traced, AS_KEYED, choices), chosen & ~self.gaps.traced
        for choice in sorted(set(choices[gaps].tolist())):
            recipe, own = None if choice == AS_KEYED else self.recipes[choice], gaps & (choices == choice)
            if (not recipe or recipe.way.on_angles) and (own & chosen).any():
                yield replace(recipe or Recipe(tolerance=self.tolerance), method="SLERP"), own & chosen
                if not (own := own & ~chosen).any():
                    continue
            yield recipe, own

    def with_listeners(self, gaps: Array) -> Array:
        """These gaps, and those whose method listens to them."""
        spread, heard, count = gaps.copy(), np.flatnonzero(gaps)[:, None], len(gaps)
        for recipe, own in self.groups(np.ones(count, dtype=bool)) if len(heard) else ():
            if recipe and (reach := count if recipe.easing != "NONE" and self.gaps.breakdowns.any() else recipe.reach):
                near = heard[: None if reach < count else 1] + np.arange(-reach, reach + 1)
                near = near % count if self.original.cycles or reach == count else near.clip(0, count - 1)
                spread[near] |= own[near]
        return spread
