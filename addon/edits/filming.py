"""The scene played through a range and kept: samples to fit to, and other frames to check the result on."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..blender.dependencies import Dependencies, has_plain_parent
from ..blender.probe import Probe, Recording
from ..blender.reading import read_curve
from ..blender.simulations import frames_to_simulate
from ..blender.skeletons import read_skeleton
from ..blender.targets import Target
from ..blender.timeline import Timeline
from ..blender.transaction import Transaction
from ..core.arrays import Array, Span, argmax_of_runs, whole_frames
from ..core.curves.curve import as_played
from ..core.errors import RotationError
from ..core.measuring.nodes import spread_of
from ..core.measuring.sharp import sharp_frames
from ..core.measuring.world import Bounds, Search, Strayed, Worlds, shares_of, strays
from ..core.planning.capture import READINGS_AT_ONCE, Capture, Solver
from ..core.skeleton import Skeleton
from .file import File

GLIMPSE = 8  # frames that show the size of things, and most shear, before the whole range is played
CHECKED = 0.85  # of the bounds, since the worst instant lies a little off the frames that are checked
MOST_PASSES = 3
MOST_SAMPLES = 64  # a frame, on average: a motion that needs more is noise
SPARE_READINGS = 200_000  # of one node on one frame: so many more cost little, whatever the motion is
MOST_SHARP, SPARE_SHARP = 2, 500  # checks beside keys: a frame, and in all beyond those
STRETCH = 16  # instants, of which Blender plays the worst where forward kinematics foretells them
AS_FORETOLD = 0.02  # of the bounds: room for Blender's float32
Checked = tuple[Strayed, Array]  # with the driven values, as they were and as they are


def _sharp_frames(objects: Sequence[Any], span: Span) -> Array:
    """Of all that moves these objects. Jumps come first, if there are too many."""
    timeline, found = Timeline(), []  # the job's own may not know that a take has been assigned since
    for obj in Dependencies().objects_behind(objects):
        clips = {use.clip for use in timeline.playing(obj)}
        curves: Any = {clip: [own for own in map(read_curve, clip.every_fcurve) if not own.is_still] for clip in clips}
        found.append(sharp_frames(timeline.stack(obj), curves, span))
    jumps, corners = (np.unique(as_played(np.concatenate(own))) for own in zip(*found, strict=True))
    most = int(MOST_SHARP * (span[1] - span[0]) + SPARE_SHARP)
    jumps = spread_of(jumps[(jumps > span[0]) & (jumps < span[1])], most)
    return np.union1d(jumps, spread_of(corners[corners < span[1]], most - len(jumps)))


class Film(ABC):
    skeleton: Skeleton  # of the nodes that are to be keyed, which need not be the scene's own
    shear: Array  # the share of each node's bounds that no keys can win back
    shear_frames: Array

    def __init__(
        self, until: Transaction, file: File, scene: Any, targets: Sequence[Target], span: Span, odd: Sequence[int] = ()
    ) -> None:
        """The `odd` targets hang from something other than their parent's matrix."""
        self._span, self.targets, self._odd = span, targets, odd
        objects = list(dict.fromkeys(target.obj for target in targets))
        self._simulated = frames_to_simulate(objects, scene, span[1])
        self.probe = Probe(until, scene, objects, file.drivers, is_real=bool(len(self._simulated)))
        rows = {Target(*node): row for row, node in enumerate(self.probe.nodes)}
        self._rows = [rows[target] for target in self.targets]
        self._objects = objects
        self._checks: list[tuple[Array, Array, Array]] = []  # frames, with their worlds and driven values
        self._simulate()
        frames = as_played(np.linspace(*span, GLIMPSE))
        self._glimpse = frames, self._settled(frames)

    @cached_property
    def _sharp(self) -> Array:
        return _sharp_frames(self._objects, self._span)

    def _simulate(self) -> None:
        if len(self._simulated):
            self.probe.record(self._simulated)

    def _settled(self, frames: Array) -> Recording:
        """A dependency cycle or an animated influence lags by an evaluation, so there each frame is played again."""
        for passes in range(1, MOST_PASSES + 1):
            self.probe.passes = passes + 1
            backwards = self.probe.record(frames[::-1])
            self.probe.passes = passes
            recording = self.probe.record(frames, bool(self._odd))
            if (is_same := np.isclose(recording.world, backwards.world[::-1], 1e-4, 1e-4, True).all((0, 2, 3))).all():
                return recording
        raise RotationError(
            f"The pose of {Target(*self.probe.nodes[is_same.argmin()]).place} depends on which frame was shown before. "
            "Remove what feeds back into it, such as a dependency cycle or a random driver"
        )

    def _recorded(self, frames: Array, driven: bool = False) -> Iterator[tuple[Array, Recording]]:
        pieces = np.array_split(frames, 1 + len(frames) * len(self.targets) // READINGS_AT_ONCE)
        for own in filter(len, pieces):
            yield own, self.probe.record(own, bool(self._odd), driven)

    @abstractmethod
    def _worlds(self, recording: Recording) -> Array:
        """Those of the skeleton's nodes."""

    def _solved(self, recording: Recording) -> tuple[Array, Array, Array]:
        """The world matrices, the channels, and the world matrices that those make."""
        worlds, odd = self._worlds(recording), {n: recording.locals([self._rows[n]])[:, :, 0] for n in self._odd}
        return worlds, *self._solver.channels(worlds, odd)

    def _note_shear(self, frames: Array, worlds: Array, made: Array) -> None:
        lost = shares_of(strays(self.skeleton, worlds, made), self.bounds)
        self.shear_frames = np.where(lost.max(axis=1) > self.shear, frames[lost.argmax(axis=1)], self.shear_frames)
        self.shear = np.maximum(self.shear, lost.max(axis=1))

    @property
    def glimpsed(self) -> Array:
        """The targets' world matrices on a few frames."""
        return self._glimpse[1].worlds(self._rows)

    def _begin(self, solver: Solver, capture: Capture, bounds: Bounds) -> None:
        self._solver, self.capture, self.bounds = solver, capture, bounds
        self.shear, self.shear_frames = np.zeros((2, len(self.skeleton)))
        self._note_shear(self._glimpse[0], *self._solved(self._glimpse[1])[::2])

    def _channels(self, frames: Array) -> Generator[float, None, Array]:
        found = []
        for own, recording in self._recorded(frames):
            yield 0.0
            worlds, channels, made = self._solved(recording)
            self._note_shear(own, worlds, made)
            found.append(channels.astype(np.float32))
        return np.concatenate(found, axis=2)

    def _sample_whole_frames(self) -> Generator[float, None, Array]:
        whole = whole_frames(self._span)
        self.capture.add(whole, (yield from self._channels(whole)))
        return whole

    def sample_frames(self) -> Generator[float, None, None]:
        """In place of `sample`, where nothing is asked between whole frames."""
        if not self._checks:
            yield from self._record((yield from self._sample_whole_frames()))

    def sample(self, doubts: Array | None = None) -> Generator[float, None, None]:
        """Each whole frame and its middle, or else near the doubts; then more wherever the motion holds a surprise."""
        capture, (first, last), is_retry = self.capture, self._span, doubts is not None
        if doubts is None:
            doubts = (yield from self._sample_whole_frames())[1:]
        else:
            self._simulate()  # an edit that was taken back has emptied the cache
            doubts = capture.around(doubts)
        most = MOST_SAMPLES * (last - first + 1) + SPARE_READINGS / len(self.skeleton)
        while len(frames := capture.middles(doubts)) and len(capture.frames) < most:
            channels = yield from self._channels(frames)
            surprises = frames[capture.surprises(frames, channels, self.bounds, is_retry)]
            capture.add(frames, channels)
            doubts = np.append(surprises, np.nextafter(surprises, np.inf))
        yield from self._record_checks()

    def _record_checks(self) -> Generator[float, None, None]:
        """Those of an earlier try still serve, since no fit has seen them."""
        for number, (frames, worlds, driven) in enumerate(self._checks):
            if not (tells := self.capture.tells(frames)).all():
                self._checks[number] = frames[tells], worlds[..., tells], driven[tells]
        known = np.concatenate([np.zeros(0), *(own[0] for own in self._checks)])
        sharp = np.setdiff1d(self._sharp[self.capture.tells(self._sharp)], known)
        yield from self._record(np.union1d(self.capture.checks(np.setdiff1d(known, self._sharp)), sharp))
        self._checks = [own for own in self._checks if len(own[0])]

    def _record(self, checks: Array) -> Generator[float, None, None]:
        for frames, recording in self._recorded(checks, driven=True):
            yield 0.5
            self._checks.append((frames, self._worlds(recording).astype(np.float32), recording.driven))


class SceneFilm(Film):
    """As the scene's own objects and bones."""

    def __init__(self, until: Transaction, file: File, scene: Any, objects: Sequence[Any], span: Span) -> None:
        self.skeleton, targets = read_skeleton(objects)
        odd = [node for node, own in enumerate(targets) if not (own.bone or has_plain_parent(own.obj))]
        super().__init__(until, file, scene, targets, span, odd)

    def _worlds(self, recording: Recording) -> Array:
        return recording.worlds(self._rows)

    def begin(self, keyed: Collection[Target], aligned: Collection[Target], bounds: Bounds) -> None:
        """Forget any samples. The shear is then that of a few frames."""
        self.skeleton = self.skeleton.aligning([node for node, target in enumerate(self.targets) if target in aligned])
        nodes = {node for node, target in enumerate(self.targets) if target in keyed}
        scales = np.array([target.owner.scale for target in self.targets]) * [n.stretch for n in self.skeleton.nodes]
        capture = Capture(self.skeleton, [t.mode for t in self.targets], [t.values(t.mode) for t in self.targets])
        self._begin(Solver(self.skeleton, nodes, np.copysign(1.0, scales).T), capture, bounds)

    def _replayed(self, frames: Array) -> tuple[Array, Array]:
        recording = self.probe.record(frames, driven=True)
        return self._worlds(recording), recording.driven

    def _spot_checked(self, foretold: Worlds) -> Checked | None:
        """Blender plays the instants that should be worst. None unless it plays them as foretold."""
        search, driven = Search(self.skeleton, self.bounds.times(CHECKED)), []
        for frames, worlds, values in self._checks:
            expected = foretold(frames)
            rows = _worst_instants(search.add(frames, worlds.astype(float), expected))
            played, now = self._replayed(frames[rows])
            if shares_of(strays(self.skeleton, expected[..., rows], played), self.bounds).max() > AS_FORETOLD:
                return None
            search.add(frames[rows], worlds[..., rows].astype(float), played)
            driven.append((values[rows], now))
        return search.found, np.concatenate(driven, axis=1)

    def checked(self, foretold: Worlds | None) -> Checked:
        """How far the scene now plays from the film."""
        if foretold and (checked := self._spot_checked(foretold)):
            return checked
        search, driven = Search(self.skeleton, self.bounds.times(CHECKED)), []
        for frames, worlds, values in self._checks:
            played, now = self._replayed(frames)
            search.add(frames, worlds.astype(float), played)
            driven.append((values, now))
        return search.found, np.concatenate(driven, axis=1)


def _worst_instants(errors: Array) -> Array:
    """The nearest to the bounds in each stretch, and the worst of all in distance and in angle."""
    count = errors.shape[1]
    stretches = np.linspace(0, count, 1 + max(count // STRETCH, min(count, GLIMPSE))).astype(np.intp)
    return np.union1d(argmax_of_runs(errors[0], stretches), errors.argmax(axis=1))
