"""The jobs, from one glTF file to another."""

from typing import Any

import numpy as np

from ..core.measuring.world import Bounds
from ..core.planning.budget import WORTH_ANOTHER
from ..core.report import Job, Report, World
from ..core.take import TURN, Part
from ..options import ReduceOptions
from .delivery import Delivery, edit_of, settle, shown_metres
from .editing import bake, repair, scan, smooth
from .nodes import Nodes
from .reducing import ReelReduction, distances_of, reductions_of
from .samplers import Clip, Sampler
from .tidying import tidied

Share = tuple[Bounds, tuple[float, float], frozenset[Part]]  # with what has been spent of them, and the parts to fit


def _is_used_up(bounds: Bounds, spent: tuple[float, float]) -> bool:
    return bool((np.subtract(bounds, spent) < WORTH_ANOTHER * np.array(bounds)).any())


def _share_of(nodes: Nodes, clip: Clip, parts: set[Part], bounds: Bounds) -> Share:
    """Where earlier runs have left too little, it is the chains that those did not touch."""
    spent = max(own.spent[:2] for own in clip.samplers.values())
    if not _is_used_up(bounds, spent):
        return bounds, spent, frozenset(parts)
    touched = nodes.relatives_of({node for (node, _), own in clip.samplers.items() if any(own.spent[:2])})
    return bounds, (0.0, 0.0), frozenset(part for part in parts if part[0] not in touched)


def reduce(file: Delivery, options: ReduceOptions) -> Job:
    report, works = Report("reduce"), list[ReelReduction]()
    clips, spent, is_used_up = file.chosen_clips(report), np.zeros(2), False
    chosen = {part for part in file.chosen_parts if options.channels == "ALL" or part[1] == TURN}
    layers = file.nodes.layers_in([{node for node, _ in clip.samplers} for clip in file.clips])
    for distance, parts in distances_of(file.nodes, chosen, options.distance).items():
        shares = dict[Share, list[Clip]]()
        for clip in clips:
            bounds = Bounds(distance, options.tolerance).times(1 / layers[clip.number])
            shares.setdefault(_share_of(file.nodes, clip, parts, bounds), []).append(clip)
        for (bounds, before, free), own in shares.items():
            left = Bounds(*np.subtract(bounds, before).tolist())
            works += reductions_of(file.nodes, own, file.rate, free, left, options.samples_only)
            spent, is_used_up = np.maximum(spent, before), is_used_up or free != parts
    yield from settle(works)
    new: dict[int, dict[Part, Sampler]] = {}
    for work in works:
        for row, clip in enumerate(work.reel.clips):
            new.setdefault(clip.number, {}).update(work.samplers(row))
    turned = {name: own for work in works for name, own in work.turned.items()}
    file.edited = tidied(file.nodes, file.clips, new, chosen)
    for number, changes in file.edited.items():
        clip = file.clips[number]
        report.edits += [edit_of(file.nodes, clip, p, own, *turned.get((number, p), ())) for p, own in changes.items()]
    if file.edited:
        report.changed, report.world = True, World.worst_of([work.worst for work in works], shown_metres)
        now = max(work.found.farthest for work in works), np.radians(report.worst_angle[0])
        file.spent = Bounds(*(spent + now).tolist())
        if not file.keep_if_smaller():
            report.changed, report.world, report.edits = False, None, []
    report.sum_up_reduction(is_used_up)
    return report


def unchanged(job: str, why: str) -> Any:
    def work(_file: Delivery, _options: Any) -> Job:
        yield 1.0
        return Report(job, f"Nothing to {job}: {why}")

    return work


ON_SAMPLERS: dict[str, Any] = {"reduce": reduce, "bake": bake, "scan": scan, "repair": repair, "smooth": smooth}
JOBS = ON_SAMPLERS | {
    "convert": unchanged("convert", "glTF stores every rotation as a quaternion"),
    "flatten": unchanged("flatten", "glTF holds plain keys already"),
    "compare": unchanged("compare", "glTF cannot hold a comparison"),
    "cross-check": unchanged("cross-check", "it needs the file open in Blender"),
    "update": unchanged("update", "glTF keeps no original"),
    "restore": unchanged("restore", "glTF keeps no original"),
}
