"""What a job means to do, target by target, before anything is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..blender.clips import Clip
from ..blender.keys import read_keys
from ..blender.originals import Stored
from ..blender.targets import Target
from ..blender.transaction import Setting
from ..core.curves.curve import FREE, Curve, uses_only
from ..core.curves.track import Track
from ..core.measuring.change import Rewrite
from ..core.measuring.goal import Goal
from ..core.planning.holding import Measured
from ..core.planning.planner import Planner

MUTED_REPLACED = "its muted channels had no effect, and were replaced"


@dataclass(eq=False)
class Promise:
    """What Blender must play once a change is written."""

    result: Measured
    fcurves: dict[int, Any] | None  # the old ones, if they play the goal's `before`
    old: Track
    beneath_modifiers: bool = False  # whether modifiers that stay on top of the keys are left out of it
    # For keys that are solved for a layer, the stack's own error and change, each with its frame.
    in_layer: tuple[tuple[float, float], tuple[float, float]] | None = None
    stood: Track | None = None  # the pose that was shown, where the old curves did not play

    @property
    def played(self) -> Track:
        """The result, under any modifiers that stay on top of it."""
        return self.result.track.under_modifiers_of(self.old) if self.beneath_modifiers else self.result.track

    @property
    def rewrite(self) -> Rewrite:
        """What played, and what does now."""
        goal = Goal(self.stood, self.result.goal.seen) if self.stood else self.result.goal
        return Rewrite(self.stood or self.old, self.played, goal, self.result.reading.frame)

    def take_handles_from(self, fcurves: dict[int, Any]) -> None:
        """Only Blender can place automatic handles, and the change between the poses is measured with them."""
        curves = list(self.result.track.curves)
        for channel, curve in enumerate(curves):
            if curve and channel in fcurves and not (curve.is_straight or uses_only(curve.handle_types, FREE)):
                placed = read_keys(fcurves[channel])
                curves[channel] = replace(curve, left=placed.left, right=placed.right)
        if any(new is not old for new, old in zip(curves, self.result.track.curves, strict=True)):
            self.result = replace(self.result, track=self.result.track.with_curves(curves))


def promise_of(result: Measured, fcurves: dict[int, Any], old: Track) -> Promise:
    """The promise of a result that was made from the track of these curves."""
    before = result.goal.before
    pairs = zip(before.curves, old.curves, strict=True)
    is_theirs = all(
        a.values is b.values and a.outer_slopes == b.outer_slopes if a and b else not (a or b) for a, b in pairs
    )
    return Promise(result, fcurves if is_theirs else None, old, old.is_modified and not before.is_modified)


@dataclass(frozen=True, eq=False)
class Change:
    """New curves for one property of a target, in one clip."""

    target: Target
    clip: Clip | None  # None asks for a new action
    prop: str
    curves: Sequence[Curve | None] = ()
    drop: tuple[str, ...] = ()  # properties whose curves go
    silenced: tuple[tuple[str, bool], ...] = ()  # settings that keep the property's curves from playing
    playing: Sequence[Curve | None] = ()  # the property's old curves, if they are edited rather than replaced
    promise: Promise | None = None
    notes: tuple[str, ...] = ()
    removed: tuple[int, ...] = ()  # channels whose curves go
    stored: Stored | None = None  # what becomes of the track's record
    follows_edit: bool = False  # of the animator's, which may have left Generated keys beyond the outermost pose

    def same_as(self, other: "Change") -> bool:
        def outline(change: "Change") -> tuple[Any, ...]:
            return (
                change.target.bone,
                change.prop,
                change.drop,
                change.silenced,
                change.removed,
                change.stored,
                [curve is None for curve in change.curves],
            )

        pairs = zip(self.curves, other.curves, strict=False)
        return outline(self) == outline(other) and all(
            a.same_as(b) for a, b in pairs if a is not None and b is not None
        )


@dataclass(eq=False)
class Plan:
    """Everything that happens to one target: all of it, or none."""

    target: Target
    changes: list[Change] = field(default_factory=list)
    settings: list[Setting] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    makes_motion: bool = False  # it is meant to show, so a constraint that hides it is named
    extends_range: bool = False  # the user chose its frames, which may lie outside the action's
    guarded: bool = True  # False if it is meant to move the scene on frames that its goals do not tell
    watch_closely: bool = False  # something that it affects could go wrong on a few frames only
    # Set when it is made: how to make it again, and the share of the tolerance that its fits were given.
    again: Callable[[], Planner["Plan"]] | None = None
    share: float = 1.0
    distance: float = 0.0  # by which it may move things in the world, besides what its angles explain
    written: dict[Clip | None, Clip] = field(default_factory=dict)  # where the changes of each clip went

    @property
    def does_anything(self) -> bool:
        return bool(self.changes or self.settings)

    @property
    def promises(self) -> list[tuple[Change, Promise]]:
        return [(change, change.promise) for change in self.changes if change.promise]


def written_clips(plans: Sequence[Plan]) -> dict[tuple[Any, Clip | None], Clip]:
    """Where each object's clip is now."""
    return {(plan.target.obj, clip): own for plan in plans for clip, own in plan.written.items()}


@dataclass(frozen=True)
class Miss:
    """Why a plan cannot stand."""

    text: str
    excess: float  # how many times too large the error is
