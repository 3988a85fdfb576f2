"""The command line's jobs on one file, from opening it to writing the result."""

import argparse
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from .arguments import EXPORT_FLAGS, job_options
from .blender import files, opening
from .blender.owned import users_own
from .blender.targets import Target, targets_of
from .core.batches import collection_paused
from .core.errors import FileError, RotationError
from .core.measuring.world import Bounds
from .core.names import Patterns
from .core.report import KEEPING_MOTION, Job, Message, Place, Report, chained
from .edits.file import File
from .edits.planning import finish
from .gltf.delivery import Delivery
from .gltf.document import SUFFIXES as GLTF_SUFFIXES
from .gltf.document import read_document
from .gltf.exporting import export, write_glb
from .gltf.jobs import JOBS as GLTF_JOBS
from .gltf.jobs import ON_SAMPLERS
from .jobs.bake import bake
from .jobs.compare import compare, remove_comparison
from .jobs.convert import convert
from .jobs.cross_check import cross_check
from .jobs.flatten import flatten_every_scene
from .jobs.reduce import reduce
from .jobs.repair import repair
from .jobs.restore import restore
from .jobs.scan import scan
from .jobs.smooth import smooth
from .jobs.update import update
from .options import ConvertOptions, ExportOptions

PROGRESS_SECONDS = 2.0
JOBS: dict[str, Any] = {
    "bake": bake,
    "update": update,
    "restore": restore,
    "compare": lambda *given: compare(*given, bpy.context.scene, bpy.context.view_layer),  # type: ignore[call-arg]
    "convert": convert,
    "smooth": smooth,
    "reduce": reduce,
    "flatten": flatten_every_scene,
    "scan": scan,
    "repair": repair,
    "cross-check": cross_check,
}


def _patterns(arguments: argparse.Namespace) -> Patterns:
    return Patterns(tuple(arguments.object), tuple(arguments.bone), tuple(getattr(arguments, "action", ())))


def _targets(arguments: argparse.Namespace) -> list[Target]:
    patterns = _patterns(arguments)
    patterns.check_actions(action.name for action in bpy.data.actions)
    objects = [obj for obj in users_own(bpy.data.objects) if obj.is_editable or patterns.objects]
    targets = patterns.chosen(targets_of(objects), lambda target: target.place)
    if not targets and arguments.job != "cross-check":
        raise RotationError(
            "its objects are all linked. Work on their library" if bpy.data.objects else "it holds no objects"
        )
    return targets


def _with_progress(job: Job) -> Report:
    shown = time.monotonic()

    def show(progress: float) -> None:
        nonlocal shown
        if time.monotonic() - shown > PROGRESS_SECONDS:
            shown = time.monotonic()
            print(f"  {progress:.0%}", flush=True)

    return finish(job, show)


def _in_turn(arguments: argparse.Namespace, jobs: list[str], start: Callable[[str], Job]) -> Iterator[Report]:
    """One job of several that has nothing to work on does not stop the others."""
    failures = 0
    for job in jobs:
        try:
            yield _with_progress(start(job))
        except RotationError as error:
            if (failures := failures + 1) > arguments.job.count(",") or isinstance(error, FileError):
                raise
            yield Report(job, f"Did not {job}", skipped=[Message(Place(""), str(error))])


def _in_blender(arguments: argparse.Namespace, jobs: list[str], share: float = 1.0) -> Iterator[Report]:
    """With this share of their bounds."""

    def start(job: str) -> Job:
        options, file = job_options(arguments, job), File(_patterns(arguments).actions, share=share)
        options = replace(options, **{name: share * own for name, own in _bounds_of(options).items()})
        if job == "convert" and (worldly := [own for own in arguments.job.split(",") if own in ("flatten", "reduce")]):
            asked = job_options(arguments, worldly[0])
            return convert(file, _targets(arguments), options, Bounds(asked.distance, asked.tolerance).times(share))
        return JOBS[job](file, _targets(arguments), options)

    if jobs or not bpy.data.objects:
        _targets(arguments)
    return _in_turn(arguments, jobs, start)


def _share_of(jobs: list[str]) -> float:
    """The errors of jobs that keep the motion add up, so those divide the bounds."""
    return 1 / max(sum(job in KEEPING_MOTION for job in jobs), 1)


def _bounds_of(options: Any) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("distance", "tolerance") if hasattr(options, name)}


def _in_gltf(arguments: argparse.Namespace, jobs: list[str], path: Path, output: Path | None) -> list[Report]:
    def start(job: str) -> Job:
        document = made[-1].packed().document if made else read_document(path)
        made.append(Delivery(document, _patterns(arguments)))
        return GLTF_JOBS[job](made[-1], job_options(arguments, job))

    opening.check_readable(path)
    made: list[Delivery] = []
    with collection_paused():
        reports = list(_in_turn(arguments, jobs, start))
        if output:
            reports[-1].notes += made[-1].side_notes(output.parent)
            reports[-1].glb = write_glb(output, made[-1].packed(), chained(reports), [])
    return reports


def _exported(arguments: argparse.Namespace, jobs: list[str], output: Path, origin: float) -> Iterator[Report]:
    """An export is a reduction of everything. After any other job, it has half of the bounds."""
    options, scene = job_options(arguments, jobs[-1]), bpy.context.scene
    is_reduction = jobs[-1] == "reduce" and options.channels == "ALL" and _patterns(arguments) == Patterns()
    earlier = jobs[: len(jobs) - is_reduction]
    yield from _in_blender(arguments, earlier, 0.5 * _share_of(earlier))
    remove_comparison(scene)
    share = 1.0 if is_reduction and set(earlier).isdisjoint(KEEPING_MOTION) else 0.5
    settings = {name: share * own for name, own in _bounds_of(options).items()}
    if not is_reduction:
        settings["tolerance"] = min(settings.get("tolerance", math.inf), ConvertOptions.tolerance)
    settings |= {name: bool(getattr(arguments, name)) for name in EXPORT_FLAGS}
    settings["samples_only"] = bool(getattr(arguments, "samples_only", False))
    report = _with_progress(export(File(share=share), output, ExportOptions(**settings), scene, origin))
    yield replace(report, job="reduce") if is_reduction else report


def reports_of(arguments: argparse.Namespace, path: Path | None, output: Path | None) -> Iterator[Report]:
    """Each job's, and then the export's if that is a step of its own."""
    jobs, is_glb = arguments.job.split(","), output is not None and output.suffix.lower() == ".glb"
    if path and path.suffix.lower() in GLTF_SUFFIXES and (is_glb or not output and set(jobs) <= set(ON_SAMPLERS)):
        yield from _in_gltf(arguments, jobs, path, output)
        return
    if path:
        opening.open_file(path)
        opening.check_libraries(is_glb)
    if output and is_glb:
        yield from _exported(arguments, jobs, output, opening.origin_of(path) if path else 0)
        return
    yield from _in_blender(arguments, jobs, _share_of(jobs))
    if output:
        with files.replacing(output) as scratch:
            files.save_blend(scratch)
