"""A glTF file in the course of a job: its clips, what is chosen of them, and their new samplers."""

from collections.abc import Generator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core.channels import IN_ENGINE
from ..core.curves.track import Track
from ..core.errors import RotationError
from ..core.limits import check_range
from ..core.measuring.world import Bounds, strayed, world_frames
from ..core.names import Patterns, matches
from ..core.planning.planner import in_steps, together
from ..core.report import Edit, Message, Peak, Place, Report
from ..core.take import Part
from .document import Document, is_local
from .nodes import Nodes
from .packing import Packed, packed
from .reducing import ReelReduction, placed
from .reel import Reel
from .samplers import Clip, Ledger, Sampler, animation_bytes, frame_rate, read_clips
from .slots import extension_fields
from .tidying import Edited


def shown_metres(distance: float) -> str:
    return (
        f"{distance:.2g} m"
        if 0.1 <= distance < 100
        else f"{distance:.0f} m"
        if distance >= 100
        else f"{distance * 1000:.2g} mm"
    )


def settle(works: Sequence[ReelReduction]) -> Generator[float, None, None]:
    total = sum(np.ptp(track.frames) for work in works for track in work.reducing.take.moving)
    for frames in in_steps(together([work.settled() for work in works])):
        yield min(frames / (2 * total + 1), 0.99)
    for work in works:
        yield from (0.99 for _ in work.cull())


def edit_of(nodes: Nodes, clip: Clip, part: Part, new: Sampler | None, error: float = 0.0, frame: float = 0.0) -> Edit:
    """Keys are counted by the component, as in Blender."""
    kind, before = IN_ENGINE[part[1]], len(clip.samplers[part].times)
    keys = before * kind.width, len(new.times) * kind.width if new else 0
    return Edit.keeping_motion(nodes.place_in(clip.name, part[0]), kind.name, *keys, error, frame)


class Delivery:
    def __init__(self, document: Document, patterns: Patterns) -> None:
        self.document, self._patterns = document, patterns
        self.clips = read_clips(document)
        self.nodes, self.rate = Nodes(document, self.clips), frame_rate(self.clips)
        self.edited: Edited = {}
        self.spent: Bounds | None = None
        self._packed: Packed | None = None

    @cached_property
    def chosen_parts(self) -> set[Part]:
        """What a pointer animates is only judged, since not every engine plays it."""
        places, pointed = self.nodes.places, {part for clip in self.clips for part in clip.pointed}
        nodes = set(self._patterns.chosen(range(len(places)), places.__getitem__))
        return {part for clip in self.clips for part in clip.samplers if part[0] in nodes} - pointed

    def chosen_clips(self, report: Report) -> list[Clip]:
        """Those that cannot be played are named in the report."""
        self._patterns.check_actions(clip.name for clip in self.clips)
        named, clips = [clip for clip in self.clips if matches(clip.name, self._patterns.actions)], []
        for clip in (clip for clip in named if not self.chosen_parts.isdisjoint(clip.samplers)):
            try:
                if clip.fault:
                    raise RotationError(clip.fault[1])
                check_range(*(clip.times[[0, -1]].astype(float) * self.rate))
                clips.append(clip)
            except RotationError as error:
                part = clip.fault[0] if clip.fault else next(iter(clip.samplers))
                report.skipped.append(Message(self.nodes.place_in(clip.name, part[0]), str(error)))
        return clips

    def _tracks(self, reel: Reel, numbers: Sequence[int], samplers: Mapping[Part, Sampler]) -> dict[Part, Track]:
        parts = ((row, (number, part)) for row, number in enumerate(numbers) for part in range(3))
        return {
            (row, own[1]): reel.track(IN_ENGINE[own[1]], self.nodes.rest(own), [samplers[own]])
            for row, own in parts
            if own in samplers
        }

    def strayed(self, clip: Clip, new: Mapping[Part, Sampler]) -> tuple[Peak, Peak]:
        """How far new samplers move and turn the nodes of a clip."""
        (take, numbers), reel = self.nodes.take_of({node for node, _ in new}), Reel([clip], self.rate)
        old, now = (
            take.replaced(self._tracks(reel, numbers, own)) for own in (clip.samplers, {**clip.samplers, **new})
        )
        frames = world_frames([*old.moving, *now.moving], tuple(reel.frames_at(0, clip.times[[0, -1]])), is_coarse=True)
        found = strayed(take.skeleton, old.worlds_at, now.worlds_at, frames)
        distance, angle = (placed(self.nodes, reel, numbers, own) for own in (found.distance, found.angle))
        return distance, angle

    def packed(self) -> Packed:
        """Call it once the job is done."""
        if self._packed is None:
            self._packed = packed(self.document, self.edited, self.spent and Ledger(*self.spent, self.rate))
        return self._packed

    def side_notes(self, folder: Path) -> list[Message]:
        """On the side files that could not be taken in, where the result goes to another folder."""
        document = self.packed().document
        fields = (
            *(own for image in document.json.get("images", ()) for own in image.items()),
            *extension_fields(document.json),
        )
        uris = {own for name, own in fields if name == "uri" and isinstance(own, str) and is_local(own)}
        text = "it still needs {}. Copy that beside it"
        return [Message(Place(""), text.format(uri)) for uri in sorted(uris) if folder != document.folder]

    def keep_if_smaller(self) -> bool:
        """Samplers that share their data with other clips may free less than they seem to."""
        values = {id(own.values): own.values.nbytes for clip in self.clips for own in clip.samplers.values()}
        if (after := self.packed().animation_bytes) >= sum(values.values()):  # or else the JSON need not be counted
            untouched = Document(self.document.data, self.document.folder)
            if after >= animation_bytes(untouched):
                self.document, self.edited, self._packed = untouched, {}, None
        return bool(self.edited)
