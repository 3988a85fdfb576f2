"""One flatten in the making: its bounds, its fit to the film, and its new actions."""

from collections.abc import Generator
from typing import Any

import numpy as np

from ..blender.comparison.subject import Subject
from ..blender.dependencies import Dependencies, is_simulated
from ..blender.reading import live_fcurves
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..blender.writing import write_curves
from ..core.arrays import Span
from ..core.curves.curve import plain_curve
from ..core.curves.track import Track
from ..core.measuring.world import Bounds
from ..core.planning.capture import cropped_to, moving_span
from ..core.planning.planner import in_steps, together
from ..core.planning.reducing import Reducing
from ..core.planning.thinning import Reduction, Thinning, level
from ..core.report import Edit, Message, Report
from ..core.take import TURN, Take
from ..options import FlattenOptions
from .absorbing import Absorbing, can_align, has_own_armature
from .casts import Family, families_of
from .file import File
from .filming import SceneFilm
from .losses import DESPITE, Losses
from .moved import chains_of, with_whole_chains

SLIGHT_SHEAR, MOST_SHEAR = 0.05, 0.6  # of the bounds
Fitted = dict[tuple[Target, int], tuple[Track, float, float]]  # with each one's own error, and its frame


def _with_every_channel(track: Track, frame: float) -> Track:
    pairs = zip(track.curves, track.static, strict=True)
    return track.with_curves([curve or plain_curve(np.array([frame]), value[None]) for curve, value in pairs])


def _lasting(tracks: dict[tuple[Target, int], Track], last: float) -> dict[tuple[Target, int], Track]:
    """An action in which nothing moves still lasts for its range."""
    if all(len(track.frames) == 1 and track.frames[0] < last for track in tracks.values()):
        name, track = next(iter(tracks.items()))
        ends = track.keyed[0].keys_at(np.zeros(2, dtype=np.intp))
        ends.frames[1] = last
        tracks[name] = track.with_curves([level(ends, slice(2)), *track.curves[1:]])
    return tracks


class Flattening:
    def __init__(
        self, file: File, moved: dict[Target, list[int]], losses: Losses, span: Span, given: Span | None, report: Report
    ) -> None:
        self._losses = losses
        self._file, self.moved, self._span, self._report = file, moved, span, report
        self._is_given, self._spans = np.equal(span, given or np.nan), dict[Any, Span]()
        self.aligned: set[Target] = set()
        self._families = list(families_of(file, list(dict.fromkeys(target.obj for target in moved))))

    def watched(self, scene: Any) -> list[Any]:
        """All that the targets hang from, or that they could move."""
        chosen = list(dict.fromkeys(target.obj for target in self.moved))
        objects = Subject(chosen, scene.view_layers[0], with_dependents=True).objects
        objects += filter(is_simulated, scene.objects if any(map(is_simulated, chosen)) else ())
        return list(dict.fromkeys([*objects, *(obj for family, _ in self._families for obj in family.objects)]))

    def bounds(self, film: SceneFilm, options: FlattenOptions) -> Bounds:
        self._nodes, worlds = {target: node for node, target in enumerate(film.targets)}, film.glimpsed
        distances = np.zeros((len(film.targets), 1))
        for family, objects in self._families:
            rows = [self._nodes[target] for target in family.targets]
            distances[rows] = options.distance or family.default_distance(objects, worlds[:, :, rows])
        return Bounds(np.where(distances, distances, distances.max()), options.tolerance)

    def without_shear(self, film: SceneFilm) -> bool:
        """Bones are aligned where they can be, and otherwise left, the topmost first. Gives whether any were."""
        slightly = {film.targets[node] for node in np.flatnonzero(film.shear > SLIGHT_SHEAR).tolist()}
        alignable = filter(can_align, slightly - self.aligned)
        if aligned := {target for target in alignable if not self._losses.spares_inheritance(target)}:
            self.aligned |= aligned
            return True
        sheared = set(np.flatnonzero(film.shear > MOST_SHEAR).tolist())
        for node in [node for node in sorted(sheared) if sheared.isdisjoint(film.skeleton.line_of(node)[1:])]:
            target = film.targets[node]
            is_borrowed = target.bone and not has_own_armature(target.obj)
            way_out = "Make its armature local and single-user" if is_borrowed else "Scale its parents evenly"
            if can_align(target):
                way_out = f"Its other actions need its Inherit Scale: {DESPITE}. Or scale its parents evenly"
            text = (
                f"on frame {film.shear_frames[node]:.1f} it is sheared, which no keys can play, so what moves it "
                f"stays on. {way_out}, or raise the bounds"
            )
            self._report.skipped.append(Message(target.place, text))
            for own in with_whole_chains([target], chains_of(self._file, target.obj)):
                self.moved.pop(own, None)
                self.aligned.discard(own)
        return bool(sheared)

    def _span_of(self, objects: list[Any], tracks: list[Track]) -> Span:
        """An end that was not given is that of their motion, or of the keys and strips that make it, as a clip's is."""
        behind = Dependencies().objects_behind(objects)
        keyed = (round(end, 3) for obj in behind for end in self._file.strip_ends(obj, hidden_too=False))
        ends = [*moving_span(tracks), *keyed] or self._span
        own = np.clip([np.floor(min(ends)), np.ceil(max(ends))], *self._span)
        first, last = np.where(self._is_given, self._span, own).tolist()
        return first, last

    def _reducing(
        self, film: SceneFilm, tracks: list[list[Track]], family: Family, objects: list[Any], share: float
    ) -> Reducing:
        rows = [self._nodes[target] for target in family.targets]
        skeleton = family.skeleton.aligning([family.nodes[target] for target in self.aligned if target in family.nodes])
        parts = [(node, part) for node, target in enumerate(family.targets) for part in self.moved.get(target, ())]
        span = self._span_of(objects, [tracks[rows[node]][part] for node, part in parts])
        self._spans |= dict.fromkeys(objects, span)
        take = Take(skeleton, [[cropped_to(track, span) for track in tracks[row]] for row in rows])
        reduction = Reduction(span, False, True, True)
        reducing = Reducing(take, {part: Thinning(take[part], reduction) for part in parts}, span)
        bounds = Bounds(float(film.bounds.distance[rows].min()), film.bounds.angle)
        reducing.begin(bounds.times(share * (1 - film.shear[rows].max())), parts)
        return reducing

    def fitted(self, film: SceneFilm, share: float) -> Generator[float, None, Fitted]:
        tracks = film.capture.tracks()
        every = [(family, self._reducing(film, tracks, family, own, share)) for family, own in self._families]
        total = sum(bool(t.moving.moving) for _, own in every for t in own.thinnings.values()) * np.ptp(self._span)
        for frames in in_steps(together([reducing.settled() for _, reducing in every])):
            yield min(frames / (total + 1), 0.99)
        fitted: Fitted = {}
        for family, reducing in every:
            readings = {part: (own.reading.error, own.reading.frame) for part, own in reducing.results.items()}
            for part, track in reducing.tracks.items():
                whole = _with_every_channel(track, self._spans[(target := family.targets[part[0]]).obj][0])
                fitted[target, part[1]] = whole, *readings.get(part, (0.0, 0.0))
        return fitted

    def tracks_by_object(self, fitted: Fitted) -> dict[Any, dict[tuple[Target, int], Track]]:
        by_object: dict[Any, dict[tuple[Target, int], Track]] = {}
        for (target, part), (track, *_) in fitted.items():
            if target in self.moved:
                by_object.setdefault(target.obj, {})[target, part] = track
        return by_object

    def write(self, fitted: Fitted, transaction: Transaction, outcome: Report) -> list[Absorbing]:
        by_object = self.tracks_by_object(fitted)
        every = {obj: Absorbing(self._file, obj, by_object, self.aligned) for obj in by_object}
        self.clips = {}
        for obj, tracks in by_object.items():
            playing = {use.clip for use in self._file.playing(obj)}
            clip = self.clips[obj] = every[obj].applied(transaction, self._span, tracks)
            for (target, part), track in _lasting(tracks, self._spans[obj][1]).items():
                old = [fc for own in playing for fc in live_fcurves(self._file, target, own, track.kind).values()]
                # Playing the new curves leaves their values in channels that the old ones do not key.
                transaction.set(target.owner, track.kind.prop, target.values(track.kind).tolist())
                write_curves(transaction, clip, target, track.kind.prop, track.curves)
                error, frame = fitted[target, part][1:] if part == TURN else (0.0, 0.0)
                keys = sum(len(fcurve.keyframe_points) for fcurve in old), track.key_count
                outcome.edits.append(Edit.keeping_motion(clip.place_of(target), track.kind.name, *keys, error, frame))
            outcome.notes += every[obj].notes
            clip.action.update_tag()
        for own in sorted(every.values(), key=lambda own: not own.replaced):  # leaders first
            own.join_its_take(transaction, self.clips, not self._is_given.any())
        return list(every.values())
