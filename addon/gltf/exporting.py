"""The open file as a .glb: Blender's exporter writes the asset, and the samplers are fitted to what the scene plays."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..blender import files
from ..blender.probe import Probe
from ..blender.scenes import shown_length
from ..blender.targets import rigs_left_out
from ..blender.transaction import Scratch, Transaction
from ..blender.unkeyed import keep_unkeyed
from ..core.arrays import Array, whole_frames
from ..core.errors import RotationError
from ..core.limits import check_key_count
from ..core.measuring.world import Bounds, Strayed, Worst
from ..core.report import Delivered, Job, Message, Peak, Place, Report, World, counted
from ..core.take import Part
from ..edits.casts import kinds_of
from ..edits.file import File
from ..edits.planning import part_of
from ..edits.showings import scene_of
from ..options import ExportOptions
from .asset import asset_of
from .delivery import edit_of, settle
from .document import Document
from .filming import NodeFilm, Placing
from .omissions import cut_short, left_behind, left_still, out_of_step, sharing_weights, without_a_channel
from .packing import Packed, packed
from .reducing import ReelReduction
from .reel import Reel
from .samplers import PATHS, WEIGHTS, Clip, Ledger, Sampler
from .takes import SceneTake, play_alone, shape_keys_of, takes_of
from .tidying import tidied

SHARES = (0.92, 0.8, 0.6, 0.4)  # of the bounds, for the fit on each try. The rest is for what lies between samples
CHECKED = 0.96  # of the bounds, since the worst instant lies a little off the frames that are checked
SHEARED = 0.5  # of the bounds: a node that loses more of them to shear is past a tighter fit's help
SHEAR = "it is sheared, which glTF cannot store. Scale its parents evenly or, for a bone, switch on Unparent Bones"


@dataclass(eq=False)
class _Fitted:
    take: SceneTake
    clip: Clip  # with the samples that were filmed
    samplers: dict[Part, Sampler] = field(default_factory=dict)
    weights: dict[Part, Sampler] = field(default_factory=dict)
    turned: dict[tuple[int, Part], tuple[float, float]] = field(default_factory=dict)
    worst: list[tuple[Peak, Peak]] = field(default_factory=list)
    farthest: float = 0.0

    def add(self, other: "_Fitted") -> None:
        """Other nodes of the same take."""
        self.clip = replace(other.clip, samplers=self.clip.samplers | other.clip.samplers)
        self.samplers, self.turned = self.samplers | other.samplers, self.turned | other.turned
        self.worst, self.farthest = self.worst + other.worst, max(self.farthest, other.farthest)


class _Export:
    def __init__(
        self, file: File, options: ExportOptions, asset: Document, placing: Placing, takes: list[SceneTake]
    ) -> None:
        layers = placing.nodes.layers_in([placing.numbers_of(set(take.moved) & set(take.clips)) for take in takes])
        self._layers = dict(zip(takes, layers, strict=True))
        self._file, self._options, self._asset, self._placing = file, options, asset, placing
        self.report = Report("export")

    def _seconds(self, take: SceneTake, frames: Array) -> Array:
        return (frames - take.start) / take.rate

    def _weights(self, until: Transaction, take: SceneTake) -> dict[Part, Sampler]:
        """On every frame, as Blender's exporter has them."""
        frames, weights = whole_frames(take.span), {}
        probe = Probe(until, scene_of(take.shaped[0]), take.shaped, self._file.drivers)
        values = dict(zip(take.shaped, probe.shape_values([*map(shape_keys_of, take.shaped)], frames), strict=True))
        for number, target in self._placing.every.items():
            mesh = self._placing.nodes.entries[number].get("mesh")
            names = mesh is not None and self._asset.json["meshes"][mesh].get("extras", {}).get("targetNames")
            if names and target.obj in values:
                rows = values[target.obj][:, [shape_keys_of(target.obj).key_blocks.find(name) for name in names]]
                changes = (rows[1:] != rows[:-1]).any(axis=1)
                stays = np.append(True, changes) | np.append(changes, True)
                times = self._seconds(take, frames[stays]).astype(np.float32)
                weights[number, WEIGHTS] = Sampler(times, rows[stays].reshape(-1, 1))
        return weights

    def _tried(self, film: NodeFilm, take: SceneTake, fitted: _Fitted, share: float) -> Generator[float, None, Strayed]:
        nodes, keyed = self._placing.nodes, {(number, part) for number in film.keyed for part in range(3)}
        seconds = self._seconds(take, film.capture.frames)
        clip = Clip(fitted.clip.number, take.name, film.samplers(seconds), is_filmed=True)
        reel, bounds = (
            Reel([clip], take.rate),
            film.bounds.times(share * (1 - film.shear[film.shear <= SHEARED].max(initial=0))),
        )
        work = ReelReduction(nodes, reel, keyed, bounds, self._options.samples_only)
        yield from settle([work])
        found = film.strayed(lambda at: work.played.worlds_at(reel.frames_at(0, self._seconds(take, at))), CHECKED)

        def placed(worst: Worst) -> Peak:
            return Peak(worst.size, round(worst.frame, 4), nodes.place_in(take.name, film.numbers[worst.node]))

        slide = take.start
        distance, angle = (own._replace(frame=own.frame + slide) for own in work.worst)
        fitted.clip = replace(clip, samplers={part: own for part, own in clip.samplers.items() if part in keyed})
        fitted.samplers, fitted.farthest = work.samplers(0), max(found.farthest, work.found.farthest)
        fitted.turned = {name: (error, frame + slide) for name, (error, frame) in work.turned.items()}
        fitted.worst = [(distance, angle), (placed(found.distance), placed(found.angle))]
        return found

    def _films(self, until: Transaction, take: SceneTake) -> list[NodeFilm]:
        def film(objects: list[Any]) -> NodeFilm:
            bounds = Bounds(self._options.distance, self._options.tolerance)
            return NodeFilm(until, self._file, self._placing, objects, take.span, bounds)

        groups = (whole := film(take.moved)).by_size
        return [*map(film, groups)] if len(groups) > 1 else [whole]

    def _followed(self, film: NodeFilm, number: int, take: SceneTake) -> Generator[float, None, _Fitted]:
        fitted, doubts = _Fitted(take, Clip(number, take.name)), None
        check_key_count((take.span[1] - take.span[0]) * 10 * len(film.keyed))
        for share in SHARES:
            yield from part_of(film.sample_frames() if self._options.samples_only else film.sample(doubts), 0, 2)
            misses = (yield from part_of(self._tried(film, take, fitted, share / self._layers[take]), 1, 2)).misses
            if not len(doubts := misses.frames[film.shear[misses.nodes] <= SHEARED]):
                break
        if misses.excess.max(initial=0) * CHECKED > 1:
            node, frame = misses.nodes[misses.excess.argmax()], misses.frames[misses.excess.argmax()]
            cause = SHEAR if film.shear[node] > SHEARED else "no keys follow it. Raise the bounds"
            text = f"it is {misses.excess.max() * CHECKED:.1f} times the bounds off on frame {frame:.2f}, as {cause}"
            self.report.skipped.append(Message(self._placing.nodes.place_in(take.name, film.numbers[node]), text))
        return fitted

    def fitted(self, number: int, take: SceneTake) -> Generator[float, None, _Fitted]:
        fitted = _Fitted(take, Clip(number, take.name))
        with Scratch() as until:
            self.report.notes += cut_short(self._file, take) + play_alone(until, self._file, take)
            fitted.weights = self._weights(until, take) if take.shaped else {}
            if self._placing.numbers_of(set(take.moved)):
                for count, film in enumerate(films := self._films(until, take)):
                    fitted.add((yield from part_of(self._followed(film, number, take), count, len(films))))
                self.report.skipped += left_behind(until, self._file, self._placing, take)
        ends = self._seconds(take, np.array(take.span)).astype(np.float32).tolist()
        fitted.clip.span = ends[0], ends[1]
        return fitted

    def _keys_in(self, take: SceneTake, part: Part) -> int:
        target = self._placing.targets[part[0]]
        fcurves = clip.fcurves(target, kinds_of(target)[part[1]].prop) if (clip := take.clips.get(target.obj)) else {}
        return sum(len(fcurve.keyframe_points) for fcurve in fcurves.values())

    def packed(self, every: list[_Fitted]) -> Packed:
        nodes, clips = self._placing.nodes, [own.clip for own in every]
        chosen, changes = {part for clip in clips for part in clip.samplers}, {}
        edited = tidied(nodes, clips, {own.clip.number: own.samplers for own in every}, chosen)
        for number, own in enumerate(every):
            now = {**own.clip.samplers, **edited.get(own.clip.number, {})}
            changes[number] = {part: sampler for part, sampler in now.items() if sampler} | own.weights
            channels = [{"sampler": 0, "target": {"node": node, "path": PATHS[part]}} for node, part in changes[number]]
            animation = {"name": own.clip.name, "channels": channels, "samplers": [{}]}
            self._asset.json.setdefault("animations", []).append(animation)
            for part in (part for part, sampler in now.items() if sampler):
                edit = edit_of(nodes, own.clip, part, now[part], *own.turned.get((own.clip.number, part), ()))
                self.report.edits.append(replace(edit, keys_before=self._keys_in(own.take, part)))
        distance = max((own.farthest for own in every), default=0)
        angle = np.radians(self.report.worst_angle[0]) if self.report.edits else 0
        rates = {own.take.rate for own in every}
        return packed(self._asset, changes, Ledger(distance, angle, min(rates) if len(rates) == 1 else 0))


def write_glb(path: Path, written: Packed, report: Report, missing: list[Place]) -> Delivered:
    with files.replacing(path) as scratch:
        scratch.write_bytes(written.document.data)
    worst = report.worst_angle if report.edits else (0.0, 0.0, Place(""))
    distance = report.world.distance if report.world else 0.0
    return Delivered(*worst, distance, written.animation_bytes, missing)


def export(file: File, path: Path, options: ExportOptions, scene: Any, origin: float = 0.0) -> Job:
    """`origin` is the frame at time zero."""
    asset, placing = asset_of(file, path, options, scene)
    objects = list(dict.fromkeys(target.obj for target in placing.every.values()))
    if options.selected_only and not objects:
        raise RotationError("Nothing is selected. Select what to export, or switch off Selected Only")
    takes = takes_of(file, objects, scene, np.inf if options.start_at_zero else origin)
    work, every, missing = _Export(file, options, asset, placing, takes), [], []
    with Transaction() as transaction:
        keep_unkeyed(transaction, dict.fromkeys([*objects, *file.drivers.animated]))
        for number, take in enumerate(takes):
            try:
                fitted = yield from part_of(work.fitted(number, take), number, len(takes))
            except RotationError as error:
                missing.append(Place((take.moved or take.shaped)[0].name, action=take.name))
                work.report.skipped.append(Message(missing[-1], f"it is not in the file: {error}"))
                continue
            moves = any(
                np.ptp(s.values, axis=0).any() for s in (*fitted.clip.samplers.values(), *fitted.weights.values())
            )
            every += [fitted] * bool(moves or take.clips and (fitted.clip.samplers or fitted.weights))
    report = work.report
    report.skipped += left_still(file, placing)
    report.notes += [*out_of_step(file, takes), *sharing_weights(file, [own.take for own in every])]
    report.notes += (unstored := list(without_a_channel(file, objects)))
    report.caveat = "but not its animated settings, for which glTF has no channel" * bool(unstored)
    report.world = World.worst_of([found for own in every for found in own.worst], partial(shown_length, scene))
    report.glb = write_glb(path, work.packed(every), report, missing)
    report.headline = f"Exported {counted(len(every), 'animation')}"
    if left := rigs_left_out(objects):
        report.caveat = f'but not the rig "{left[0].name}", so its skin stands still'
    return report
