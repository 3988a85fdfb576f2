"""A *take*: the tracks that move one skeleton at the same time. Each node has three *parts*, and a part one track."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array, parts, stack
from .channels import Channels
from .curves.track import Track, player_of
from .riders import Riders, carriers_of
from .rotation.affine import affine_from_trs
from .rotation.quaternion import shown_as
from .skeleton import Skeleton

MOVE, TURN, SIZE = range(3)
Part = tuple[int, int]  # a node, and one of those three


class _Poses:
    """Tracks of one part of several nodes, made ready to be played on shared frames."""

    def __init__(self, tracks: Sequence[Track], width: int) -> None:
        self._still = np.zeros((width, len(tracks), 1))
        groups: dict[tuple[Channels, bool], list[int]] = {}
        for row, track in enumerate(tracks):
            groups.setdefault((track.kind, bool(track.moving)), []).append(row)
        self._moving = []
        for (kind, moves), rows in groups.items():
            if moves:
                self._moving.append((kind, rows, player_of([tracks[row] for row in rows])))
            else:
                self._still[:, rows, 0] = kind.poses(np.array([tracks[row].held_values for row in rows])).T

    def at(self, frames: Array) -> Array:
        poses = self._still.repeat(len(frames), axis=2)
        for kind, rows, player in self._moving:
            values = player(np.tile(frames, len(rows)), len(frames) * np.arange(len(rows) + 1))
            poses[:, rows] = parts(kind.poses(values)).reshape(-1, len(rows), len(frames))
        return stack(poses)


class Locals:
    """The local matrices of some nodes, as a function of the frames."""

    def __init__(self, take: "Take", numbers: Sequence[int]) -> None:
        nodes = [take.skeleton.nodes[number] for number in numbers]
        self._parts = [_Poses([take.tracks[n][part] for n in numbers], 3 + (part == TURN)) for part in range(3)]
        self._axes = np.array([node.location_axes for node in nodes])
        self._stretch = np.array([node.stretch for node in nodes])[:, None]

    def poses(self, frames: Array) -> list[Array]:
        """Of each part, by node and frame."""
        return [part.at(frames) for part in self._parts]

    def __call__(self, frames: Array) -> Array:
        moves, turns, sizes = self.poses(frames)
        moves = stack(np.einsum("kij,jkn->ikn", self._axes, parts(moves)))
        return affine_from_trs(moves, turns if turns.any(axis=-1).all() else shown_as(turns), sizes * self._stretch)


@dataclass(frozen=True, eq=False)
class Take:
    skeleton: Skeleton
    tracks: Sequence[Sequence[Track]]  # by node, then by part

    def __getitem__(self, part: Part) -> Track:
        return self.tracks[part[0]][part[1]]

    def replaced(self, new: Mapping[Part, Track]) -> "Take":
        tracks = [list(own) for own in self.tracks]
        for (node, part), track in new.items():
            tracks[node][part] = track
        return Take(self.skeleton, tracks)

    @cached_property
    def moving(self) -> list[Track]:
        return [track for own in self.tracks for track in own if track.moving]

    @cached_property
    def locals_at(self) -> Locals:
        return Locals(self, range(len(self.skeleton)))

    @cached_property
    def _riding(self) -> tuple[Riders, Locals]:
        carriers = carriers_of(self.skeleton, np.array([any(track.moving for track in own) for own in self.tracks]))
        return Riders(self.skeleton, carriers, self.locals_at(np.zeros(1))), Locals(self, carriers.tolist())

    def worlds_at(self, frames: Array) -> Array:
        riders, locals_at = self._riding
        return riders.worlds(locals_at(frames))
