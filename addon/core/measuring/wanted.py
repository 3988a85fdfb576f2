"""The poses that goals want, and how far other values are from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Array, stack
from ..channels import Channels
from ..curves.curve import SAME_FRAME, as_played, instant_at
from ..curves.track import player_of
from .goal import Goal

WHIP = 4  # times the tolerance, in two instants: Blender's own rounding of time then uses up all of it


@dataclass(frozen=True, eq=False)
class Wanted:
    """On some frames."""

    poses: Array
    counts: Array  # whether anything is promised there
    as_before: Array  # whether the pose is the one that played

    def distances(self, kind: Channels, values: Array) -> Array:
        """How far these values play from the poses. Those that stand for no pose are as far off as can be."""
        errors = kind.apart(kind.poses(values), self.poses)
        errors[kind.without_pose(values)[0] | np.isnan(errors)] = np.pi
        return errors * self.counts

    def __getitem__(self, index: Array | slice) -> "Wanted":
        return Wanted(self.poses[index], self.counts[index], self.as_before[index])

    @staticmethod
    def joined(parts: Sequence["Wanted"]) -> "Wanted":
        return Wanted(
            *(np.concatenate(column) for column in zip(*(vars(part).values() for part in parts), strict=True))
        )


class Goals:
    """Goals whose old tracks are of one kind, made ready to be asked many times."""

    def __init__(self, goals: Sequence[Goal]) -> None:
        self._goals, self._kind = goals, goals[0].before.kind
        self._changing = [(number, goal) for number, goal in enumerate(goals) if not goal.keeps_motion]
        self._turned = [(number, goal) for number, goal in enumerate(goals) if goal.turn is not None]

    @cached_property
    def _player(self) -> Callable[[Array, Array], Array]:
        return player_of([goal.before for goal in self._goals])

    def _before(self, frames: Array, runs: Array) -> tuple[Array, Array]:
        """The old poses, and which of them are any."""
        tracks = [goal.before for goal in self._goals] if self._changing else []
        if (
            tracks
            and np.array_equal(np.diff(runs), [len(track.frames) for track in tracks])
            and np.array_equal(frames, np.concatenate([track.frames for track in tracks]))
        ):
            values = np.concatenate([track.key_values for track in tracks])
        else:
            values = self._player(frames, runs) if len(frames) else np.zeros((0, self._kind.width))
        # Halfway from q to −q there is no orientation, and what Blender shows there is an accident.
        return self._kind.poses(values), ~self._kind.without_pose(values)[0]

    def wanted(self, frames: Array, runs: Array) -> Wanted:
        """Goal i is asked about the frames from `runs[i]` to `runs[i + 1]`."""
        (counts, as_before), bounds, new = np.ones((2, len(frames)), dtype=bool), runs.tolist(), []
        for number, goal in self._changing:
            if (end := bounds[number + 1]) > (start := bounds[number]):
                folded, asked, free = goal.regions(frames[start:end])
                counts[start:end], as_before[start:end] = ~free, ~(asked | free)
                if goal.motion and asked.any():
                    new.append((start, end, goal.motion(folded).T))
        if as_before.all():
            poses, counts = self._before(frames, runs)
        else:
            rows = np.flatnonzero(as_before)
            old, counts[rows] = self._before(frames[rows], rows.searchsorted(runs))
            channels = np.zeros((old.shape[1], len(frames)))
            for start, end, asked_poses in new:
                channels[:, start:end] = asked_poses
            channels[:, rows] = old.T
            poses = stack(channels)
        for number, goal in self._turned:
            poses[bounds[number] : bounds[number + 1]] = goal.turned(poses[bounds[number] : bounds[number + 1]])
        return Wanted(poses, counts, as_before)

    def beyond_leeway(self, frames: Array, runs: Array, errors: Array, tolerances: Array) -> Array:
        """Errors less the pose's own movement within the time that Blender cannot tell apart, where it jumps.

        No key can place a jump more exactly than that. A whole frame is what gets rendered, so it has no leeway.
        """
        over = np.flatnonzero(errors > tolerances.repeat(np.diff(runs)))
        over = over[frames[over] != np.rint(frames[over])]
        if not len(over):
            return errors
        at, runs = frames[over], over.searchsorted(runs)
        reach, nearest_keys = 2 * instant_at(at), np.empty(len(at))
        for number in np.flatnonzero(np.diff(runs)).tolist():
            rows, goal = slice(*runs[number : number + 2]), self._goals[number]
            keys = np.append(np.union1d(goal.before.frames, goal.asked), np.inf)
            nearest_keys[rows] = keys[keys.searchsorted(at[rows] - reach[rows])]
        # A key's own frame may hold a pose that neither side of it does.
        around = np.array([at, at - reach, at + reach, np.rint(at), nearest_keys]).clip(at - reach, at + reach).T
        poses = self.wanted(as_played(around.ravel()), around.shape[1] * runs).poses.reshape(*around.shape, -1)
        moves, allowed = self._kind.apart(poses[:, 1:], poses[:, :1]), tolerances.repeat(np.diff(runs))
        # A mere glide moves alike on both sides, and gets no leeway until it is too fast for any key to follow.
        moved = moves.max(axis=1)
        leeway, errors = moved - moves[:, :2].min(axis=1) * (moved < WHIP * allowed), errors.copy()
        # The end of a range has to be keyed, however fast the pose is there, and Blender plays that key early.
        leeway = np.maximum(leeway, moves[:, -1] * (np.abs(nearest_keys - at) <= SAME_FRAME))
        errors[over] = np.maximum(errors[over] - leeway * (leeway > allowed / 2), 0)
        return errors
