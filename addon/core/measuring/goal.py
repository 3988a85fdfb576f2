"""What a track is asked to play."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Array, Span, offsets_of, stack
from ..channels import Channels
from ..curves.curve import SAME_FRAME, as_played, instant_at
from ..curves.evaluation import into_key_range
from ..curves.track import Track, play
from ..interpolation.keys import Sampler
from ..rotation.quaternion import quaternion_product


def no_spans() -> Array:
    return np.zeros((0, 2))


def spans_between(frames: Array) -> Array:
    return np.column_stack([frames[:-1], frames[1:]])


def within(spans: Array, frames: Array) -> Array:
    """Whether each frame is inside one of these rising, separate spans, and on neither end of it."""
    if not len(spans):
        return np.zeros(len(frames), dtype=bool)
    return (spans + [SAME_FRAME, -SAME_FRAME]).ravel().searchsorted(frames) & 1 == 1


@dataclass(frozen=True, eq=False)
class Goal:
    """Play as `before` did, but for the spans that say otherwise. Those come round again with its Cycles."""

    before: Track
    seen: Span  # the frames that the file shows
    endless: bool = True  # False if nothing is promised beyond those frames and the keys
    asked: Array = field(default_factory=no_spans)  # where `motion` gives the poses
    motion: Sampler | None = None
    free: Array = field(default_factory=no_spans)  # where anything goes
    longest_step: float = np.inf  # over which `motion` can be read without missing a swing
    turn: Array | None = None  # a constant rotation to apply after all that

    @property
    def keeps_motion(self) -> bool:
        return not (len(self.asked) or len(self.free))

    def regions(self, frames: Array) -> tuple[Array, Array, Array]:
        """The frames brought back into the first cycle, which of them are asked for, and which are free."""
        before, shifted = self.before, None
        if before.cycles_anywhere and before.cycles_as_one:
            folded = into_key_range(before.moving[0], frames)[0]
            # An offset moves channel values, which says nothing of the path that a method should then take.
            shifted = np.abs(folded - frames) > SAME_FRAME if before.has_offset else None
            frames = folded
        asked, free = within(self.asked, frames), within(self.free, frames)
        if shifted is not None:
            asked, free = asked & ~shifted, free | (asked & shifted)
        return frames, asked, free

    def changes(self, frames: Array) -> Array:
        """Whether the motion is meant to differ from what it was."""
        if self.keeps_motion:
            return np.zeros(len(frames), dtype=bool)
        return np.logical_or(*self.regions(frames)[1:])

    def turned(self, poses: Array) -> Array:
        return poses if self.turn is None else quaternion_product(self.turn, poses)

    def beyond_leeway(self, frames: Array, errors: Array, tolerance: float) -> Array:
        """Errors less the pose's own movement within the time that Blender cannot tell apart, where it jumps.

        No key can place a jump more exactly than that. A whole frame is what gets rendered, so it has no leeway.
        """
        over = np.flatnonzero((errors > tolerance) & (frames != np.rint(frames)))
        at, reach = frames[over], 2 * instant_at(frames[over])
        # A key's own frame may hold a pose that neither side of it does.
        keys = np.append(self.before.frames, np.inf)
        others = np.array([at - reach, at + reach, np.rint(at), keys[keys.searchsorted(at - reach)]])
        around = as_played(np.append(at, others.clip(at - reach, at + reach)))
        here, *near = np.split(wanted([self], [around])[0], 1 + len(others))
        moved, errors = np.max([self.before.kind.apart(here, poses) for poses in near], axis=0), errors.copy()
        errors[over] = np.maximum(errors[over] - moved * (moved > tolerance / 2), 0)
        return errors


def distances(kind: Channels, values: Array, poses: Array) -> Array:
    """How far values play from poses. Those that stand for no pose are as far off as can be."""
    errors = kind.apart(kind.poses(values), poses)
    errors[kind.without_pose(values)[0] | np.isnan(errors)] = np.pi
    return errors


def wanted(goals: Sequence[Goal], frames: Sequence[Array]) -> tuple[Array, Array]:
    """The poses of goals of one kind, each on its own frames, joined; and which of them count."""
    kind, runs = goals[0].before.kind, offsets_of([len(at) for at in frames]).tolist()
    counts, as_before = np.ones((2, runs[-1]), dtype=bool)
    old_frames, new_poses = list(frames), {}
    for number, goal in enumerate(goals):
        if not goal.keeps_motion:
            rows, (folded, asked, free) = slice(*runs[number : number + 2]), goal.regions(frames[number])
            counts[rows] = ~free
            if goal.motion and asked.any():
                as_before[rows], old_frames[number] = ~asked, frames[number][~asked]
                new_poses[number] = asked, goal.motion(folded[asked])
    values = play([goal.before for goal in goals], old_frames)
    poses = kind.poses(values)
    # Halfway from q to −q there is no orientation, and what Blender shows there is an accident.
    counts[as_before] &= ~kind.without_pose(values)[0]
    if new_poses:
        channels = np.empty((poses.shape[1], runs[-1]))
        channels[:, as_before] = poses.T
        for number, (asked, new) in new_poses.items():
            channels[:, runs[number] : runs[number + 1]][:, slice(None) if asked.all() else asked] = new.T
        poses = stack(channels)
    for goal, start, end in zip(goals, runs, runs[1:], strict=False):
        if goal.turn is not None:
            poses[start:end] = goal.turned(poses[start:end])
    return poses, counts
