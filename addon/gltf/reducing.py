"""Clips in fewer bytes, within a distance and an angle in the world."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from ..core.arrays import Array, offsets_of
from ..core.channels import IN_ENGINE, QUATERNION
from ..core.curves.track import Track, player_of
from ..core.fitting.problem import JITTER
from ..core.measuring.peaks import find_peaks
from ..core.measuring.world import Bounds, Worst, in_any, span_of, world_frames
from ..core.planning.holding import ACCEPTED
from ..core.planning.planner import Planner
from ..core.planning.reducing import Blame, Reducing
from ..core.report import Peak
from ..core.take import TURN, Part
from .culling import culled
from .nodes import Nodes
from .reel import Reel, reels_of
from .samplers import CUBIC, Clip, Sampler, bytes_of
from .sharing import lines_in, with_shared_times
from .thinning import Rows, SamplerThinning

WORTH_CULLING = 50  # keys in a clip's average line: with fewer, the JSON is a third of its bytes or more
CULLED = (0.97, 0.95, 0.85)  # of the bounds, on each try


def placed(nodes: Nodes, reel: Reel, numbers: Sequence[int], worst: Worst) -> Peak:
    row, frame = reel.locate(worst.frame)
    return Peak(worst.size, frame, nodes.place_in(reel.clips[row].name, numbers[worst.node]))


class ReelReduction:
    """Parts go by the file's numbers outside it, and by its skeleton's within."""

    def __init__(self, nodes: Nodes, reel: Reel, chosen: Collection[Part], bounds: Bounds, samples_only: bool) -> None:
        self.reel, self._nodes = reel, nodes
        take, self.numbers = nodes.take_of({node for node, _ in chosen})
        rows = {number: row for row, number in enumerate(self.numbers)}
        animated = sorted({part for clip in reel.clips for part in clip.samplers if part[0] in rows})
        self._sources = {
            (rows[part[0]], part[1]): [clip.samplers.get(part) for clip in reel.clips] for part in animated
        }
        self._thinnings = {
            part: SamplerThinning(reel, IN_ENGINE[part[1]], nodes.rest(self._in_file(part)), own, samples_only)
            for part, own in self._sources.items()
            if self._in_file(part) in chosen
        }
        others = {part: self._track(part, own) for part, own in self._sources.items() if part not in self._thinnings}
        take = take.replaced(others | {part: own.track for part, own in self._thinnings.items()})
        self._span = span_of(take.moving, (0, 0))
        self.reducing = Reducing(take, self._thinnings, (0, 0), self._guiding_frames(take.moving))
        self.reducing.begin(bounds, self._thinnings)
        self._is_snapped = True
        for part, own in self._thinnings.items():
            if not own.track.moving and (own.track.static != nodes.rest(self._in_file(part))).any():
                own.snap(JITTER * self.reducing.levers.room(part, bounds))
        self._rows: dict[Part, Rows] = {}
        self.turned: dict[tuple[int, Part], tuple[float, float]] = {}  # by clip: a rotation's own error, and its frame

    def _in_file(self, part: Part) -> Part:
        return self.numbers[part[0]], part[1]

    def _track(self, part: Part, rows: Rows) -> Track:
        return self.reel.track(IN_ENGINE[part[1]], self._nodes.rest(self._in_file(part)), rows)

    def _in_cubic_rows(self, rows: Iterable[Rows], frames: Array) -> Array:
        is_cubic = np.any([[bool(own and own.interpolation == CUBIC) for own in every] for every in rows], axis=0)
        return frames[is_cubic.repeat(np.diff(self.reel.runs_of(frames)))]

    def _guiding_frames(self, tracks: Sequence[Track]) -> Array:
        """Between the keys of lines and arcs, little is new."""
        fine = world_frames(tracks, self._span)
        keys = np.concatenate([fine[fine % 1 == 0], *{own.frames.tobytes(): own.frames for own in tracks}.values()])
        return np.union1d(keys, np.append(self._in_cubic_rows(self._sources.values(), fine), self._span))

    def _checked_frames(self, tracks: Sequence[Track]) -> Array:
        """A cubic can stray in several places from one key to the next."""
        free, cubics = self.reducing.free, [*self._sources.values(), *self._rows.values()]
        fine = self._in_cubic_rows(cubics, world_frames(tracks, self._span, free))
        return np.union1d(world_frames(tracks, self._span, free, is_coarse=True), np.append(fine, self.reel.starts))

    def _fitted(self) -> dict[Part, tuple[Track, Rows]]:
        tracks = ((part, self._thinnings[part], track) for part, track in self.reducing.tracks.items())
        return {part: (track, own.samplers_of(track)) for part, own, track in tracks if track is not own.exact}

    def _to_write(self, to_cull: Collection[int] = ()) -> dict[Part, Rows]:
        exact = {part: list(own.samplers_of(own.exact)) for part, own in self._thinnings.items()}
        return exact | with_shared_times(self.reel, self._fitted(), to_cull)

    def _where_smaller(self, new: dict[Part, Rows], old: Mapping[Part, Rows]) -> dict[Part, Rows]:
        """A clip that would be no smaller stays as it is."""
        for row in range(len(self.reel.clips)):
            if bytes_of(own[row] for own in new.values()) >= bytes_of(old[part][row] for part in new):
                for part, own in new.items():
                    own[row] = old[part][row]
        return new

    def _turned_too_far(self, tracks: Mapping[Part, Track], frames: Array) -> Blame:
        """Measures each rotation against its parent, clip by clip."""
        parts, count = [part for part in tracks if part[1] == TURN], len(self.reel.clips)
        if not parts:
            return {}
        old, new = player_of([self.reducing.take[part] for part in parts]), player_of([tracks[p] for p in parts])

        def errors_at(tried: Array, runs: Array) -> Array:
            errors = QUATERNION.apart(old(tried, runs[::count]), new(tried, runs[::count]))
            return errors * ~in_any(self.reducing.free, tried)

        runs, limit = offsets_of(np.tile(np.diff(self.reel.runs_of(frames)), len(parts))), self.reducing.bounds.angle
        peaks = find_peaks(errors_at, np.tile(frames, len(parts)), runs, np.full(len(runs) - 1, ACCEPTED * limit))
        worst = zip(peaks.errors[peaks.worst].tolist(), peaks.frames[peaks.worst].tolist(), strict=True)
        self.turned = {
            (self.reel.clips[n % count].number, self._in_file(parts[n // count])): (error, self.reel.locate(frame)[1])
            for n, (error, frame) in enumerate(worst)
        }
        missed = np.array([peaks.frames, peaks.errors / limit])
        each = zip(parts, np.split(missed, peaks.runs[count:-1:count], axis=1), strict=True)
        changed = set(self.reducing.changed(range(len(self.numbers))))
        return {part: own[:, own[1] > ACCEPTED] for part, own in each if part in changed and own[1].max() > ACCEPTED}

    def _measure(self, rows: dict[Part, Rows]) -> Blame:
        """Takes on these samplers, as they will be written. Gives the rotations that turn too far."""
        self._rows, tracks = rows, {part: self._track(part, own) for part, own in rows.items()}
        self.played = self.reducing.take.replaced(tracks)
        frames = self._checked_frames([*self.reducing.take.moving, *self.played.moving])
        self.found = self.reducing.measured(tracks, frames)
        return self._turned_too_far(tracks, frames)

    def settled(self) -> Planner[None]:
        while True:
            yield from self.reducing.draft()
            turned = self._measure(self._where_smaller(self._to_write(), self._sources))
            if blame := self.reducing.blamed(self.found.misses, turned):
                self.reducing.tighten(blame)
            elif len(self.found.misses.nodes) and self._is_snapped:
                self._is_snapped = False
                for own in self._thinnings.values():
                    own.snap(0.0)
            else:
                return

    def cull(self) -> Iterator[None]:
        """Once it is settled. What was settled stays if the fewer keys do not hold between the frames."""
        reel, reducing, settled = self.reel, self.reducing, self._rows
        fitted = {part: rows for part, (_, rows) in self._fitted().items()}
        counts = ([len(own.times) for own in lines_in(fitted, row).values()] for row in range(len(reel.clips)))
        long = [row for row, own in enumerate(counts) if sum(own) > WORTH_CULLING * len(own)]
        if not long or len(self.found.misses.nodes):
            return
        shared, frames = self._to_write(long), reducing.frames
        takes = reducing.take, reducing.take.replaced({part: self._track(part, own) for part, own in shared.items()})
        for share in CULLED:
            rows, runs = {part: list(own) for part, own in settled.items()}, reel.runs_of(frames)
            for row in long:
                lines, own = lines_in({part: shared[part] for part in fitted}, row), frames[runs[row] : runs[row + 1]]
                new = yield from culled(reel, row, lines, takes, own, reducing.bounds.times(share), reducing.free)
                for part, samplers in rows.items():
                    samplers[row] = new.get(part, shared[part][row])
            turned = self._measure(self._where_smaller(rows, settled))
            doubts = np.concatenate([self.found.misses.frames, *(own[0] for own in turned.values())])
            if not len(doubts):
                return
            frames = np.union1d(frames, doubts)
        self._measure(settled)

    def samplers(self, row: int) -> dict[Part, Sampler]:
        """Those that are new."""
        pairs = ((part, rows[row]) for part, rows in self._rows.items())
        return {self._in_file(part): own for part, own in pairs if own and own is not self._sources[part][row]}

    @property
    def worst(self) -> tuple[Peak, Peak]:
        """The distance and the angle."""
        distance, angle = (
            placed(self._nodes, self.reel, self.numbers, w) for w in (self.found.distance, self.found.angle)
        )
        return distance, angle


def distances_of(nodes: Nodes, parts: Iterable[Part], distance: float) -> dict[float, set[Part]]:
    """The parts by the distance that they may stray. Nodes that hang together share one."""
    parts, by_distance, defaults = set(parts), dict[float, set[Part]](), dict[int, float]()
    moved = {node for node, _ in parts}
    for part in sorted(parts):
        top = [node for node in nodes.line_of(part[0]) if node in moved][-1]
        defaults[top] = defaults.get(top) or distance or nodes.default_distance(top)
        by_distance.setdefault(defaults[top], set()).add(part)
    return by_distance


def reductions_of(
    nodes: Nodes, clips: Sequence[Clip], rate: float, chosen: Collection[Part], bounds: Bounds, samples_only: bool
) -> Iterator[ReelReduction]:
    for reel in reels_of([clip for clip in clips if any(part in chosen for part in clip.samplers)], rate):
        own = {part for clip in reel.clips for part in clip.samplers if part in chosen}
        yield ReelReduction(nodes, reel, own, bounds, samples_only)
