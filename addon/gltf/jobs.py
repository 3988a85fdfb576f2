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
from .reducing import ReelReduction, distances_of, reductions_of
from .samplers import Clip, Sampler
from .tidying import tidied


def reduce(file: Delivery, options: ReduceOptions) -> Job:
    report, works, by_spent = Report("reduce"), list[ReelReduction](), dict[tuple[float, float], list[Clip]]()
    for clip in file.chosen_clips(report):
        by_spent.setdefault(max(own.spent for own in clip.samplers.values()), []).append(clip)
    chosen = {part for part in file.chosen_parts if options.channels == "ALL" or part[1] == TURN}
    spent, is_used_up = np.zeros(2), False
    for distance, parts in distances_of(file.nodes, chosen, options.distance).items():
        for before, clips in by_spent.items():
            left = np.array([distance, options.tolerance]) - before
            if (left < WORTH_ANOTHER * (left + before)).any():
                is_used_up = True
                continue
            works += reductions_of(file.nodes, clips, file.rate, parts, Bounds(*left.tolist()), options.samples_only)
            spent = np.maximum(spent, before)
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
