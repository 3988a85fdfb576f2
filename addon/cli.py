"""`blender -b -c rotation_lab JOB INPUT… [options]`: the same jobs as the operators, over files."""

import argparse
import json
import math
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from .arguments import EXPORT_FLAGS, job_options, parser
from .blender import files
from .blender.files import WriteError
from .blender.owned import users_own
from .blender.targets import Target, targets_of
from .core.batches import collection_paused
from .core.errors import FileError, RotationError
from .core.names import matches
from .core.report import FORMAT, Job, Report
from .core.report_text import as_text
from .edits.file import File
from .edits.planning import finish
from .gltf.delivery import Delivery, Patterns
from .gltf.document import SUFFIXES as GLTF_SUFFIXES
from .gltf.document import read_document
from .gltf.exporting import export, write_glb
from .gltf.jobs import JOBS as GLTF_JOBS
from .jobs.bake import bake
from .jobs.compare import compare, remove_comparison
from .jobs.convert import convert
from .jobs.cross_check import cross_check
from .jobs.flatten import flatten
from .jobs.reduce import reduce
from .jobs.repair import repair
from .jobs.restore import restore
from .jobs.scan import scan
from .jobs.update import update
from .options import ConvertOptions, ExportOptions

DONE, ATTENTION, FAILED = 0, 1, 2
TABLE_ROWS, PROGRESS_SECONDS = 8, 2.0
JOBS: dict[str, Any] = {
    "bake": bake,
    "update": update,
    "restore": restore,
    "compare": lambda *given: compare(*given, bpy.context.scene, bpy.context.view_layer),  # type: ignore[call-arg]
    "convert": convert,
    "reduce": reduce,
    "flatten": lambda *given: flatten(*given, bpy.context.scene),  # type: ignore[call-arg]
    "scan": scan,
    "repair": repair,
    "cross-check": cross_check,
}


def _complain(path: Path | None, text: object) -> None:
    sys.stdout.flush()
    print(f"rotation_lab: {path}: {text}" if path else f"rotation_lab: {text}", file=sys.stderr, flush=True)


def _inputs(given: list[Path]) -> list[Path]:
    found: list[Path] = []
    for path in given:
        inside = (
            sorted(p for p in path.iterdir() if p.suffix.lower() in files.READABLE and p.name[0] != ".")
            if path.is_dir()
            else [path]
        )
        if not inside:
            raise FileError(f"{path}: the folder holds no file that can be read")
        found += inside
    return list(dict.fromkeys(found))


def _outputs(arguments: argparse.Namespace, inputs: list[Path]) -> dict[Path, Path]:
    if not getattr(arguments, "output", None):
        return {}
    output = Path(arguments.output)
    if output.is_dir() or not output.suffix or arguments.output.endswith(("/", "\\")):
        return {path: output / f"{path.stem}.{arguments.format}" for path in inputs}
    if output.suffix.lower() not in (".blend", ".glb"):
        raise FileError(f"{output}: the output must be a .blend or .glb file, or a folder")
    if len(inputs) > 1:
        raise FileError(f"{output}: several inputs need a folder as their output")
    return {inputs[0]: output}


def _check_free(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise FileError(f"{path} exists already. Pass --overwrite to replace it")


def _check_no_rival(output: Path, earlier: list[Path], later: list[Path], outputs: dict[Path, Path]) -> None:
    for other in (*earlier, *later):
        if other.resolve() == output.resolve() or (other in earlier and outputs[other] == output):
            raise FileError(f"its output, {output}, clashes with {other}. Rename one, or run them apart")


def _targets(arguments: argparse.Namespace) -> list[Target]:
    objects = [
        obj
        for obj in users_own(bpy.data.objects)
        if matches(obj.name, tuple(arguments.object)) and (obj.is_editable or arguments.object)
    ]
    targets = [
        t for t in targets_of(objects) if not arguments.bone or (t.bone and matches(t.bone, tuple(arguments.bone)))
    ]
    patterns = tuple(getattr(arguments, "action", ()))
    if patterns and not any(matches(action.name, patterns) for action in bpy.data.actions):
        raise RotationError("no action fits the name patterns")
    if not targets and (arguments.job != "cross-check" or arguments.object or arguments.bone):
        raise RotationError(
            "nothing fits the name patterns" if arguments.object or arguments.bone else "it holds no objects"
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


def _patterns(arguments: argparse.Namespace) -> Patterns:
    return Patterns(tuple(arguments.object), tuple(arguments.bone), tuple(getattr(arguments, "action", ())))


def _in_blender(arguments: argparse.Namespace, options: Any) -> Report:
    return _with_progress(JOBS[arguments.job](File(_patterns(arguments).actions), _targets(arguments), options))


@collection_paused()
def _gltf_to_gltf(arguments: argparse.Namespace, path: Path, output: Path) -> Report:
    files.check_readable(path)
    file = Delivery(read_document(path), _patterns(arguments))
    report = _with_progress(GLTF_JOBS[arguments.job](file, job_options(arguments)))
    write_glb(output, file.packed(), report, [])
    return report


def _exported(arguments: argparse.Namespace, output: Path) -> Iterator[Report]:
    """An export is a reduction of everything. Any other job and the export have half of the bounds each."""
    options, scene = job_options(arguments), bpy.context.scene
    flags: dict[str, Any] = {name: bool(getattr(arguments, name)) for name in EXPORT_FLAGS}
    bounds = {name: getattr(options, name) for name in ("distance", "tolerance") if hasattr(options, name)}
    if arguments.job == "reduce" and options.channels == "ALL" and _patterns(arguments) == Patterns():
        _targets(arguments)
        yield replace(_with_progress(export(File(), output, ExportOptions(**bounds, **flags), scene)), job="reduce")
        return
    bounds = {name: own / 2 for name, own in bounds.items()}
    yield _in_blender(arguments, replace(options, **bounds))
    remove_comparison(scene)
    bounds["tolerance"] = min(bounds.get("tolerance", math.inf), ConvertOptions.tolerance)
    yield _with_progress(export(File(), output, ExportOptions(**bounds, **flags), scene))


def _reports(arguments: argparse.Namespace, path: Path | None, output: Path | None) -> Iterator[Report]:
    """The job's, and then the export's if that is a step of its own."""
    is_glb = output is not None and output.suffix.lower() == ".glb"
    if path and output and is_glb and path.suffix.lower() in GLTF_SUFFIXES:
        yield _gltf_to_gltf(arguments, path, output)
        return
    if path:
        files.open_file(path)
    if output and is_glb:
        yield from _exported(arguments, output)
        return
    yield _in_blender(arguments, job_options(arguments))
    if output:
        with files.replacing(output) as scratch:
            files.save_blend(scratch)


def _process(arguments: argparse.Namespace, path: Path | None, output: Path | None, entry: dict[str, Any]) -> int:
    if output:
        _check_free(output, arguments.overwrite)
    reports: list[Report] = []
    for report in _reports(arguments, path and path.absolute(), output and output.absolute()):
        print(as_text(report, TABLE_ROWS))
        reports.append(report)
        if arguments.report:
            entry |= replace(reports[0], glb=report.glb, skipped=[m for own in reports for m in own.skipped]).as_json()
    if output:
        entry["output"] = str(output)
        print(f"Wrote {output}")
    elif reports[0].changed:
        print("Nothing was saved. Pass --output to keep the result")
    return ATTENTION if any(report.needs_attention for report in reports) else DONE


def _run(arguments: argparse.Namespace) -> int:
    inputs = _inputs(arguments.inputs)
    outputs, entries = _outputs(arguments, inputs), []
    getattr(job_options(arguments), "frames", None)  # an empty range is bad usage, whatever the file
    if arguments.report:
        _check_free(arguments.report, arguments.overwrite)
        if arguments.report.resolve() in {path.resolve() for path in (*inputs, *outputs.values())}:
            raise FileError(f"{arguments.report}: the report needs a file of its own")
    paths: list[Path | None] = [*inputs] or [None]
    for number, path in enumerate(paths, 1):
        print(f"[{number}/{len(paths)}] {path or 'seeded cases'}", flush=True)
        entry: dict[str, Any] = {"input": str(path or ""), "output": None, "error": None}
        output = outputs.get(path) if path else None
        try:
            if output:
                _check_no_rival(output, inputs[: number - 1], inputs[number:], outputs)
            entry["status"] = _process(arguments, path, output, entry)
        except Exception as error:  # one bad file must not stop the rest
            known = isinstance(error, RotationError)
            entry["error"] = str(error) if known else f"{type(error).__name__}: {error}"
            entry["status"] = ATTENTION if known and not isinstance(error, FileError) else FAILED
            _complain(None if isinstance(error, WriteError) else path, entry["error"])
        entries.append(entry)
    if arguments.report:
        document = {"format": FORMAT, "job": arguments.job, "blender": bpy.app.version_string, "files": entries}
        # JSON has no NaN, which a damaged key's frame can be.
        document = json.loads(json.dumps(document), parse_constant=lambda _: None)
        with files.replacing(arguments.report) as scratch:
            scratch.write_text(
                json.dumps(document, indent=1, ensure_ascii=False) + "\n", encoding="utf-8", errors="backslashreplace"
            )
    return max(entry["status"] for entry in entries)


def main(argv: list[str]) -> int:
    try:
        return _run(parser().parse_args(argv))
    except SystemExit as stop:
        return int(stop.code or 0)
    except (RotationError, OSError) as error:
        _complain(None, error)
        return FAILED
    finally:
        sys.stdout.flush()
