"""The scene filmed as the nodes of an exported file: dense samplers to fit to, and other frames to check on."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..blender.probe import Recording
from ..blender.skeletons import instanced_by, read_skeleton
from ..blender.targets import Target
from ..blender.transaction import Transaction
from ..core.arrays import Array, Span
from ..core.channels import QUATERNION
from ..core.curves.curve import CONSTANT
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.measuring.world import Bounds, Search, Strayed, Worlds
from ..core.planning.capture import Capture, Solver
from ..core.rotation.affine import affine_of, composed
from ..core.rotation.transform import transform_from_translation
from ..core.take import SIZE, TURN, Part
from ..edits.casts import families_of
from ..edits.file import File
from ..edits.filming import Film
from ..edits.showings import scene_of
from .nodes import Nodes, w_last
from .samplers import LINEAR, STEP, Sampler, stored

ALIKE = 2  # times the least distance, which all that are this near to it share
Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def _keeps_its_axes(target: Target) -> bool:
    """The exporter turns any other's data to have Y up."""
    return bool(target.bone) or target.obj.type in ("CAMERA", "LIGHT")


class Placing:
    """Which object or bone gives each node its place, and through which instancer of a collection."""

    def __init__(self, nodes: Nodes, targets: Mapping[int, Target]) -> None:
        self.nodes, self.every, self.targets, self.instancers = nodes, targets, dict[int, Target](), dict[int, int]()
        for number, target in targets.items():
            above = (n for n in nodes.line_of(number)[1:] if n in targets and not targets[n].bone)
            instancers = [n for n in above if targets[n].obj.is_instancer]
            holders = [n for n in instancers if target.obj in instanced_by(targets[n].obj)]
            is_scattered = any(targets[n].obj.instance_type in ("VERTS", "FACES") for n in instancers)
            # A skinned mesh goes where its joints do.
            if not (is_scattered or "skin" in nodes.entries[number]):
                self.targets[number] = target
                self.instancers |= {number: holders[0]} if holders else {}

    def numbers_of(self, objects: Collection[Any]) -> list[int]:
        return [number for number, target in self.targets.items() if target.obj in objects]


class NodeFilm(Film):
    def __init__(
        self, until: Transaction, file: File, placing: Placing, moved: Sequence[Any], span: Span, bounds: Bounds
    ) -> None:
        """A distance of zero means the default."""
        self._placing, nodes, self.keyed = placing, placing.nodes, placing.numbers_of(set(moved))
        members = nodes.relatives_of(self.keyed)
        families = list(families_of(file, moved))
        objects = [placing.every[number].obj for number in members if number in placing.every]
        objects += [obj for family, _ in families for obj in family.objects]
        in_scene, targets = read_skeleton(list(dict.fromkeys(objects)))
        super().__init__(until, file, scene_of(moved[0]), targets, span)
        rows, worlds = {target: row for row, target in enumerate(targets)}, self.glimpsed
        self._distances = {
            tuple(own): bounds.distance or f.default_distance(own, worlds[:, :, [rows[t] for t in f.targets]])
            for f, own in families
        }
        bounds = Bounds(min(self._distances.values()), bounds.angle)
        self._sources = {number: rows[placing.targets[number]] for number in members if number in placing.targets}
        for number, row in self._sources.items():
            own = in_scene.nodes[row]
            box = own.box if _keeps_its_axes(self.targets[row]) else np.sort(own.box @ Y_UP[:3, :3].T, axis=0)
            nodes.judged[number] = box, own.tip
        take, self.numbers = nodes.take_of(self.keyed)
        self.skeleton, self._rests = take.skeleton, take.locals_at(np.zeros(1))
        signs = np.copysign(1.0, [own[SIZE].static for own in take.tracks]).T
        solver = Solver(self.skeleton, {self.numbers.index(number) for number in self.keyed}, signs)
        starts = [own[TURN].static for own in take.tracks]
        self._begin(solver, Capture(self.skeleton, [QUATERNION] * len(starts), starts, is_straight=True), bounds)

    @property
    def by_size(self) -> list[list[Any]]:
        """Its objects in groups to film apart, since a small prop's distance would be a waste on the rig beside it."""
        groups, least = list[list[Any]](), 0.0
        for objects, distance in sorted(self._distances.items(), key=lambda own: own[1]):
            if distance > ALIKE * least:
                groups, least = [*groups, []], distance
            groups[-1] += objects
        return [own for own in groups if self._placing.numbers_of(set(own))]

    def _worlds(self, recording: Recording) -> Array:
        seen, placing = recording.worlds(self._rows), self._placing
        in_blender, known = dict[int, Array](), dict[int, Array]()
        y_up, back = (affine_of(own)[..., None] for own in (Y_UP, Y_UP.T))
        for row, number in enumerate(self.numbers):
            if number not in self._sources:
                known[row] = self.skeleton.placed(np.array([row]), self._rests[:, :, [row]], known)[:, :, 0]
                known[row] = np.broadcast_to(known[row], seen[:, :, 0].shape)
                continue
            world = seen[:, :, self._sources[number]]
            if instanced_by(obj := placing.targets[number].obj):  # its node takes in the collection's offset
                offset = transform_from_translation(-np.array(obj.instance_collection.instance_offset))
                world = composed(world, affine_of(offset)[..., None])
            if number in placing.instancers:
                world = composed(in_blender[placing.instancers[number]], world)
            in_blender[number], world = world, composed(y_up, world)
            known[row] = world if _keeps_its_axes(placing.targets[number]) else composed(world, back)
        worlds = np.stack(list(known.values()), axis=2)
        if not np.isfinite(worlds).all():
            place = placing.nodes.places[self.numbers[np.isfinite(worlds).all(axis=(0, 1, 3)).argmin()]]
            raise RotationError(f"{place} has a value that is not a number. Key it again")
        return worlds

    def samplers(self, seconds: Array) -> dict[Part, Sampler]:
        """`seconds` has the time of each sample."""
        tracks = zip(self.numbers, self.capture.tracks(), strict=True)
        return {(number, part): _sampler_of(track, seconds) for number, own in tracks for part, track in enumerate(own)}

    def strayed(self, played: Worlds, share: float) -> Strayed:
        """How far that is from the scene, on the frames that were not sampled."""
        search = Search(self.skeleton, self.bounds.times(share))
        for frames, worlds, _ in (own for own in self._checks if len(own[0])):
            search.add(frames, worlds.astype(float), played(frames))
        return search.found


def _sampler_of(track: Track, seconds: Array) -> Sampler:
    times = seconds.astype(np.float32)
    if not track.keyed:
        return Sampler(times[:1], stored(w_last(track.kind.poses(track.static))[None], False))
    jumps, values = track.keyed[0].interpolation[:-1] == CONSTANT, w_last(track.kind.poses(track.key_values))
    # An engine that plays the very frame of a jump has to have passed it, however its time is rounded.
    landings = 1 + np.flatnonzero(jumps)
    times[landings] = np.nextafter(times[landings], np.float32(0))
    is_stepped = jumps.any() and np.abs(np.diff(values, axis=0))[~jumps].max(initial=0) < 1e-5
    is_apart = np.append(times[:-1] < times[1:], True)
    return Sampler(times[is_apart], stored(values[is_apart], False), STEP if is_stepped else LINEAR)
