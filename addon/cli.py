"""`blender -b -c rotation_lab JOB INPUT… [options]`: the same jobs as the operators, over files."""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from .arguments import job_options, parsed
from .blender import files, opening
from .blender.files import WriteError
from .core.errors import FileError, RotationError
from .core.report import FORMAT, Report, chained
from .core.report_text import as_text
from .pipeline import reports_of

DONE, ATTENTION, FAILED = 0, 1, 2
TABLE_ROWS = 8


def _complain(path: Path | None, text: object) -> None:
    sys.stdout.flush()
    print(f"rotation_lab: {path}: {text}" if path else f"rotation_lab: {text}", file=sys.stderr, flush=True)


def _inputs(given: list[Path]) -> list[Path]:
    found: list[Path] = []
    for path in given:
        inside = (
            sorted(p for p in path.iterdir() if p.suffix.lower() in opening.READABLE and p.name[0] != ".")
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


def _as_one(reports: list[Report]) -> Report:
    """An export adds its own figures and what it left out, and is otherwise no part of the jobs' report."""
    jobs, last = [own for own in reports if own.job != "export"], reports[-1]
    whole = chained(jobs)
    return replace(whole, glb=last.glb, skipped=whole.skipped + last.skipped * (last.job == "export"))


def _process(arguments: argparse.Namespace, path: Path | None, output: Path | None, entry: dict[str, Any]) -> int:
    if output:
        _check_free(output, arguments.overwrite)
    reports: list[Report] = []
    try:
        for report in reports_of(arguments, path and path.absolute(), output and output.absolute()):
            print(as_text(report, TABLE_ROWS))
            reports.append(report)
    finally:
        if reports and arguments.report:
            entry |= _as_one(reports).as_json() | ({"steps": [own.as_json() for own in reports]} if reports[1:] else {})
    whole = _as_one(reports)
    if output:
        entry["output"] = str(output)
        print(f"Wrote {output}")
    elif whole.changed:
        print("Nothing was saved. Pass --output to keep the result")
    return ATTENTION if whole.needs_attention else DONE


def _run(arguments: argparse.Namespace) -> int:
    inputs = _inputs(arguments.inputs)
    outputs, entries = _outputs(arguments, inputs), []
    for job in arguments.job.split(","):
        getattr(job_options(arguments, job), "frames", None)  # an empty range is bad usage, whatever the file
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
        return _run(parsed(argv))
    except SystemExit as stop:
        return int(stop.code or 0)
    except (RotationError, OSError) as error:
        _complain(None, error)
        return FAILED
    finally:
        sys.stdout.flush()
