"""One cast's reduction: what it may spend, and the changes that come of it."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from ..blender.clips import Clip
from ..blender.ledger import Key, Spent, read_ledger
from ..blender.targets import Target
from ..core.channels.kind import Rotation
from ..core.curves.curve import SAMPLE_SPACING
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.measuring.world import Bounds, Strayed
from ..core.planning.budget import WORTH_ANOTHER, WORTH_ANY
from ..core.planning.holding import Draft, Measured, measured
from ..core.planning.planner import Planner, together
from ..core.planning.reducing import Reducing
from ..core.planning.thinning import Reduction, Thinning, reaching
from ..core.report import Message, Report
from ..core.take import TURN, Part
from ..options import ReduceOptions
from .casts import Cast
from .planning import check_writable
from .plans import Change, Plan
from .rewriting import replacing_keys
from .showings import Judged

LEFT_FOR_OTHERS = 0.25  # of the bounds, where samples in the same chains are not chosen and may be reduced later


class CastReduction:
    def __init__(self, cast: Cast, targets: Collection[Target], options: ReduceOptions, report: Report) -> None:
        self.cast, self._report, self._targets = cast, report, cast.family.targets
        self._take, self._options = cast.take(), options
        parts = [
            part
            for part, fcurves in cast.fcurves.items()
            if fcurves and (options.channels == "ALL" or part[1] == TURN)
            if (target := self._targets[part[0]]) in targets and target.obj in cast.chosen
        ]
        thinnings = {part: thinning for part in parts if (thinning := self._thinning(part))}
        self.reducing = Reducing(self._take, thinnings, cast.seen)
        objects = list(dict.fromkeys(self._targets[node].obj for node, _ in parts)) or list(cast.chosen)
        distance = options.distance or cast.family.default_distance(objects, self.reducing.levers.worlds)
        self.asked, self.results = Bounds(distance, options.tolerance), dict[Part, Measured]()
        self.found: Strayed | None = None
        self._begin()

    def _clip(self, part: Part) -> Clip:
        return self.cast.clips[self._targets[part[0]].obj]

    def _thinning(self, part: Part) -> Thinning | None:
        file, target, clip, track = self.cast.file, self._targets[part[0]], self._clip(part), self._take[part]
        try:
            check_writable(file, Plan(target, [Change(target, clip, track.kind.prop)]))
        except RotationError as error:
            self.skip(target, str(error))
            return None
        try:
            if part in self.cast.faults:
                raise self.cast.faults[part]
            keeps_values = part[1] == TURN and file.values_matter(target)
            reduction = Reduction(file.seen(target.obj, clip), keeps_values, self._options.samples_only)
            return Thinning(track, reduction) if track.keyed else None
        except RotationError as error:
            self.skip(target, f'in "{clip.action.name}", {error}')
            return None

    def skip(self, target: Target, text: str) -> None:
        if (message := Message(target.place, text)) not in self._report.skipped:
            self._report.skipped.append(message)

    def _begin(self) -> None:
        """Errors add up along a chain, so what an earlier reduction spent there is not spent again."""
        skeleton, take, chosen = self._take.skeleton, self._take, self.reducing.thinnings
        nodes = {node for (node, _), own in chosen.items() if own.moving.moving}
        related = {own for node in nodes for own in (*skeleton.line_of(node), *skeleton.family_of(node))}
        ledgers = {obj: read_ledger(clip) for obj, clip in self.cast.clips.items()}
        moving = [part for part in self.cast.fcurves if part[0] in related and take[part].moving]
        earlier = {
            part: spent
            for part in moving
            if (spent := ledgers[(t := self._targets[part[0]]).obj].get((t.bone, part[1])))
            if spent.fits(take[part].key_count)
        }
        self._spent = np.max([(0.0, 0.0), *((own.distance, own.angle) for own in earlier.values())], axis=0)
        others = (take[part] for part in moving if part not in chosen and part not in earlier)
        left = (1 - self._spent / self.asked) * (1 - LEFT_FOR_OTHERS * any(map(_is_sampled, others)))
        parts = [part for part in chosen if left.min() >= (WORTH_ANOTHER if part in earlier else WORTH_ANY)]
        self.is_spent = any(own.moving.moving and part not in parts for part, own in chosen.items())
        self.reducing.begin(Bounds(*(np.maximum(left, WORTH_ANY) * self.asked).tolist()), parts)

    @property
    def judged(self) -> Judged:
        mended = [own.goal.asked for own in self.reducing.thinnings.values() if len(own.goal.asked)]
        return Judged(self.reducing.frames, [*self.reducing.free, *mended], self.reducing.bounds)

    @property
    def outline(self) -> dict[tuple[Clip, Key], Part]:
        """Its tracks, by names that are the same for every object that plays the clip."""
        return {(self._clip(part), (self._targets[part[0]].bone, part[1])): part for part in self.reducing.thinnings}

    def _with_ranges(self, tracks: dict[Part, Track]) -> dict[Part, Track]:
        """Each clip's last key stays, so that it lasts as long as it did."""
        by_clip: dict[Clip, list[Part]] = {}
        for part in tracks:
            by_clip.setdefault(self._clip(part), []).append(part)
        for parts in by_clip.values():
            longest = max(parts, key=lambda part: _last_key(self._take[part]))
            if max(_last_key(tracks[part]) for part in parts) < _last_key(self._take[longest]):
                tracks[longest] = reaching(tracks[longest], self._take[longest])
        return tracks

    def _result(self, part: Part, track: Track) -> Planner[Measured]:
        thinning, known = self.reducing.thinnings[part], self.reducing.results.get(part)
        limit = known.tolerance if known else self.asked.angle
        if not (known and known.track is track):
            known = yield from measured(Draft(track, thinning.goal, thinning.reference.notes), limit)
        if not (len(known.goal.free) and isinstance(track.kind, Rotation)):
            return known
        whole = yield from measured(Draft(track, thinning.reference.goal), limit, bounded=False)
        return replace(known, between_samples=whole.reading.error)

    def finished(self, tracks: dict[Part, Track], found: Strayed) -> Planner[None]:
        tracks, take = self._with_ranges(tracks), self._take
        is_fewer = sum(new.key_count - take[part].key_count for part, new in tracks.items()) < 0
        new = {part: track for part, track in tracks.items() if is_fewer and _differ(track, take[part])}
        results = yield from together([self._result(part, track) for part, track in new.items()])
        self.results, self.found = dict(zip(new, results, strict=True)), found

    def settled(self) -> Planner[None]:
        found = yield from self.reducing.settled()
        yield from self.finished(self.reducing.tracks, found)

    def changes(self) -> Iterator[Change]:
        for part, result in self.results.items():
            target, fcurves = self._targets[part[0]], self.cast.fcurves[part]
            yield replacing_keys(self.cast.file, target, self._clip(part), fcurves, self._take[part], result)

    def ledger(self, shown: Strayed | None) -> Iterator[tuple[Target, Clip, Key, Spent]]:
        """What its tracks now hold of error, by forward kinematics or as the scene has shown."""
        found = [own for own in (self.found, shown) if own]
        turns = [result.reading.error for part, result in self.results.items() if part[1] == TURN]
        now = max(own.farthest for own in found), max([*turns, *(own.angle.size for own in found)])
        distance, angle = (self._spent + now).tolist()
        for part in self.reducing.results:
            target, track = (
                self._targets[part[0]],
                self.results[part].track if part in self.results else self._take[part],
            )
            if track.moving:
                yield target, self._clip(part), (target.bone, part[1]), Spent(track.key_count, distance, angle)


def _last_key(track: Track) -> float:
    return float(max(curve.frames[-1] for curve in track.keyed))


def _differ(new: Track, old: Track) -> bool:
    return any(a and b and a is not b and not a.same_as(b) for a, b in zip(new.curves, old.curves, strict=True))


def _is_sampled(track: Track) -> bool:
    return len(track.frames) > 2 and track.frames[-1] - track.frames[0] <= SAMPLE_SPACING * len(track.frames)
