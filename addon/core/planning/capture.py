"""What a scene was seen to play, as samples of each node's own channels."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Array, Span, nearest_valid, parts, stack
from ..channels import LOCATION, SCALE, Channels
from ..channels.kind import channel_dot
from ..curves.curve import CONSTANT, LINEAR, as_played, instant_at, plain_curve
from ..curves.track import Track
from ..measuring.nodes import GOLDEN
from ..measuring.world import Bounds, shares_of, strays
from ..riders import Riders, carriers_of
from ..rotation.affine import (
    FLAT,
    affine_from_trs,
    directions,
    enlargement,
    filled_out,
    lengths,
    quaternions_of,
    unsheared,
    volumes,
)
from ..rotation.quaternion import IDENTITY, angle_between
from ..skeleton import Skeleton
from .steps import JUMP

FORESEEN = 0.6  # of the bounds: where samples foretell their middles this well, those leave a quarter of it at most
FORESEEN_STRAIGHT = FORESEEN_DOUBTED = 0.25
FINEST_GAP = 1 / 8  # frames; a shorter gap is only divided to find a jump
WHIRLING = np.radians(20)  # a frame
NOISE = 2e-5  # a channel that ranges over less is still, but for the rounding of float32 matrices
READINGS_AT_ONCE = 80_000  # of one node on one frame
MOVES, TURNS, SIZES = slice(0, 3), slice(3, 7), slice(7, 10)
Turns = tuple[Channels, list[int], Array]  # a mode, which of some nodes have it, and their values with no flip


def _channels(local: Array, signs: Array) -> Array:
    """Translations, quaternions and scales. Each bone keeps its head and its tail, whatever shear is lost."""
    signs = signs * np.ones(local.shape[2:])
    factor = enlargement(local[:, :3])
    own, whole = lengths(large := local[:, :3] * factor), filled_out(large, signs.prod(axis=0))
    signs[0] *= np.copysign(1.0, volumes(whole)) * signs.prod(axis=0)
    axes = unsheared(whole)
    sizes = lengths(axes)
    turns = parts(quaternions_of(directions(axes) * signs))
    is_flat = (sizes <= FLAT).any(axis=0)
    sizes = np.where(is_flat | (own <= FLAT), own, sizes)
    return np.concatenate([local[:, 3], np.where(is_flat, np.nan, turns), sizes * signs / factor])


def _local(channels: Array) -> Array:
    turns = np.where(np.isnan(channels[TURNS]), IDENTITY.reshape(4, *[1] * (channels.ndim - 1)), channels[TURNS])
    return affine_from_trs(stack(channels[MOVES]), stack(turns), stack(channels[SIZES]))


@dataclass(frozen=True, eq=False)
class Solver:
    """Finds the channels that put nodes where they were seen."""

    skeleton: Skeleton
    keyed: Collection[int]  # the nodes that will play those channels and nothing else
    signs: Array  # (3, nodes): which scales are negative, as far as a matrix leaves that open

    def channels(self, worlds: Array, own: dict[int, Array]) -> tuple[Array, Array]:
        """Gives them (10, nodes, frames), and the world matrices that they make. `own` has any known local ones."""
        skeleton, known = self.skeleton, dict[int, Array]()
        channels, made = np.empty((10, *worlds.shape[2:])), np.empty_like(worlds)
        for level in skeleton.levels:
            local = skeleton.locals_for(level, worlds[:, :, level], known)
            for row, node in enumerate(level.tolist()):
                local[:, :, row] = own.get(node, local[:, :, row])
            local[:, 3] *= skeleton.can_move[level]
            channels[:, level] = _channels(local, self.signs[:, level, None])
            is_made = np.array([node in self.keyed and node not in own for node in level.tolist()])[:, None]
            placed = skeleton.placed(level, _local(channels[:, level]), known)
            made[:, :, level] = np.where(is_made, placed, worlds[:, :, level])
            known |= {node: made[:, :, node] for node in level.tolist()}
        return channels, made


class Capture:
    def __init__(
        self, skeleton: Skeleton, modes: Sequence[Channels], starts: Sequence[Array], is_straight: bool = False
    ) -> None:
        """Each node has a rotation mode, and values in it to begin near. `is_straight` asks for so many samples
        that lines between them follow the motion."""
        self._skeleton, self._modes, self._starts, self._is_straight = skeleton, modes, starts, is_straight
        self.frames, self._channels = np.zeros(0), np.zeros((10, len(skeleton), 0), dtype=np.float32)

    def add(self, frames: Array, channels: Array) -> None:
        order = (every := np.append(self.frames, frames)).argsort(kind="stable")
        self.frames, self._channels = every[order], np.concatenate([self._channels, channels], axis=2).take(order, 2)

    def middles(self, frames: Array) -> Array:
        """Of the gaps that hold these frames."""
        gap = self.frames.searchsorted(frames).clip(1) - 1
        start, end = self.frames[gap], self.frames[gap + 1]
        return np.unique(as_played((start + end)[~_is_instant(start, end)] / 2))

    def around(self, frames: Array) -> Array:
        """A frame in the gap that holds each of these, and in the gaps on either side."""
        ends: Array = self.frames.searchsorted(frames)[:, None] + np.arange(-1, 2)
        return self.frames.take(ends.ravel(), mode="clip")

    def whirls(self, nodes: Array) -> Array:
        """The ends of the gaps in which any of these nodes turns so fast that a miss in one puts them all in doubt."""
        poses = stack(self._channels[TURNS][:, np.unique(nodes)])
        turns = np.nan_to_num(angle_between(poses[:, :-1], poses[:, 1:])).max(axis=0, initial=0)
        return self.frames[1:][turns > WHIRLING * np.diff(self.frames)]

    def tells(self, frames: Array) -> Array:
        """Whether each is outside the instants in which the motion jumps, which no key can place more exactly."""
        gap = self.frames.searchsorted(frames).clip(1) - 1
        return ~_is_instant(self.frames[gap], self.frames[gap + 1])

    def checks(self, known: Array) -> Array:
        """A frame on no grid in each gap that holds none of the `known` ones."""
        widths = np.diff(self.frames)
        frames = as_played(self.frames[:-1] + widths * (0.25 + 0.5 * (np.arange(len(widths)) * GOLDEN % 1)))
        frames = np.delete(frames, self.frames.searchsorted(np.setdiff1d(known, self.frames)) - 1)
        return frames[self.tells(frames)]

    def _turns(self, nodes: Array) -> Iterator[Turns]:
        """One that is scaled to nothing keeps its rotation."""
        modes = [self._modes[node] for node in nodes.tolist()]
        for mode in dict.fromkeys(modes):
            rows = [row for row, own in enumerate(modes) if own is mode]
            poses = stack(self._channels[TURNS].take(nodes[rows], axis=1).reshape(4, -1))
            runs = len(self.frames) * np.arange(len(rows) + 1)
            if not (is_known := ~np.isnan(poses[:, 0])).all():
                poses = poses[nearest_valid(is_known, runs)]
                poses[np.isnan(poses[:, 0])] = IDENTITY
            values = mode.continuous_runs(poses, runs, np.array([self._starts[node] for node in nodes[rows]]))
            yield mode, rows, parts(values).reshape(-1, len(rows), len(self.frames))

    def _foretold(self, frames: Array, columns: Array, samples: Array, turns: Sequence[Turns]) -> Array:
        """Some nodes' channels on these frames, by the polynomials through those columns of their samples."""
        weights = _lagrange(self.frames[columns], frames)
        guess = _weighted(samples, columns, weights)
        for mode, rows, values in turns:
            guess[TURNS, rows] = parts(mode.poses(stack(_weighted(values, columns, weights))))
        return guess

    def _moves(self, more: Array) -> Array:
        """Whether each node does, on the samples or in these further channels."""
        ends = [own(axis=2) for channels in (self._channels, more) for own in (channels.min, channels.max)]
        return ~(np.ptp(ends, axis=0).max(axis=0) < NOISE)

    def surprises(self, frames: Array, channels: Array, bounds: Bounds, is_doubted: bool) -> Array:
        """Given the channels on the middles of some gaps: whether the samples so far fail to foretell each.

        Gaps in which a fit has missed are followed however short they get, as a knee that snaps straight needs.
        """
        skeleton, count = self._skeleton, len(self.frames)
        carriers = carriers_of(skeleton, self._moves(channels))
        riders, turns = Riders(skeleton, carriers, _local(channels[..., :1])), list(self._turns(carriers))
        samples, channels = self._channels.take(carriers, axis=1), channels.take(carriers, axis=1)
        gap, surprising = self.frames.searchsorted(frames) - 1, np.ones(len(frames), dtype=bool)
        widths = np.diff(self.frames)[gap]
        allowed = np.where(is_doubted, FORESEEN_DOUBTED, np.where(widths > FINEST_GAP, FORESEEN, 2))
        cubic = (gap - 1).clip(0, max(count - 4, 0)) + np.arange(min(count, 4))[:, None]
        line = np.array([gap, gap + 1])
        # A curve foretells a smooth motion. So does a line beside a corner, but a fit needs more samples there.
        guesses = [(cubic, widths > 0), (line, widths < 1)]
        if self._is_straight:
            allowed, guesses = np.full(len(frames), FORESEEN_STRAIGHT), guesses[1:]
        for own in np.array_split(np.arange(len(frames)), 1 + len(frames) * len(skeleton) // READINGS_AT_ONCE):
            seen = riders.worlds(_local(channels.take(own, axis=2)))
            for rows, applies in guesses:
                if len(left := own[is_left := (surprising & applies)[own]]):
                    guess = self._foretold(frames[left], rows[:, left], samples, turns)
                    guess[TURNS] = np.where(np.isnan(channels[TURNS][..., left]), np.nan, guess[TURNS])
                    errors = strays(skeleton, seen.compress(is_left, axis=3), riders.worlds(_local(guess)))
                    surprising[left] = shares_of(errors, bounds).max(axis=0) > allowed[left]
        return surprising

    def tracks(self) -> list[list[Track]]:
        """By node, then by part. Samples are joined by lines, and by a step across an instant."""
        by_mode = self._turns(np.arange(len(self._skeleton)))
        turns = {node: values[:, row].T for _, nodes, values in by_mode for row, node in enumerate(nodes)}
        backs, tracks = np.linalg.pinv([node.location_axes for node in self._skeleton.nodes]), []
        for number, node in enumerate(self._skeleton.nodes):
            own = self._channels[:, number].astype(float)
            moves, sizes = (backs[number] @ own[MOVES]).T, own[SIZES].T / np.where(node.stretch == 0, 1, node.stretch)
            every = (LOCATION, moves), (self._modes[number], turns[number]), (SCALE, sizes)
            tracks.append([self._track(kind, values) for kind, values in every])
        return tracks

    def _track(self, kind: Channels, values: Array) -> Track:
        """A still channel has no curve."""
        rounded = values[0].round(4)
        held = np.where(np.abs(values[0] - rounded) < NOISE, rounded, values[0])
        if not (moves := values.max(axis=0) - values.min(axis=0) >= NOISE).any():
            return Track(kind, (None,) * kind.width, held)
        changes = np.abs(np.diff(values, axis=0)).max(axis=1)
        beside = np.minimum(np.append(changes[1:], np.inf), np.append(np.inf, changes[:-1]))
        jumps = _is_instant(self.frames[:-1], self.frames[1:]) & (changes > JUMP * beside + NOISE)
        keys = plain_curve(self.frames, 0 * self.frames, np.where(np.append(jumps, False), CONSTANT, LINEAR))
        rows = zip(values.T.astype(np.float32), moves, strict=True)
        return Track(kind, tuple(replace(keys, values=own) if is_moving else None for own, is_moving in rows), held)


def moving_span(tracks: Iterable[Track]) -> list[float]:
    """For each channel of a capture's tracks: the last sample of its first hold, and the first of its last."""
    ends = []
    for curve in (curve for track in tracks for curve in track.keyed):
        has_left, is_to_come = (np.abs(curve.values - curve.values[end]) >= NOISE / 2 for end in (0, -1))
        ends += curve.frames[[has_left.argmax() - 1, -is_to_come[::-1].argmax()]].tolist()
    return ends


def cropped_to(track: Track, span: Span) -> Track:
    """A capture's track, which has a sample on both of these frames."""
    return track.with_curves([curve and curve.between(*span) for curve in track.curves])


def _is_instant(start: Array, end: Array) -> Array:
    return end - start <= 2 * instant_at(end)


def _weighted(values: Array, columns: Array, weights: Array) -> Array:
    return channel_dot(np.moveaxis(values.take(columns, axis=2), 2, 0), weights)


def _lagrange(nodes: Array, frames: Array) -> Array:
    """The weight of each row of samples in the polynomial through them."""
    weights = np.ones(nodes.shape)
    for i, j in np.argwhere(~np.eye(len(nodes), dtype=bool)).tolist():
        weights[i] *= (frames - nodes[j]) / (nodes[i] - nodes[j])
    return weights
