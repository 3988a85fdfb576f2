"""The command line's flags, made from the jobs' declared options."""

import argparse
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from . import options
from .core.errors import RotationError
from .options import Option, built, declared

JOBS: dict[str, tuple[type, str]] = {
    "bake": (options.BakeOptions, "Join the rotation keys with an interpolation method"),
    "update": (options.RecordOptions, "Refit baked and converted tracks whose keys have been edited since"),
    "restore": (options.RestoreOptions, "Bring back the curves from before a bake, with later edits"),
    "compare": (options.CompareOptions, "Add a copy of the subject for each method"),
    "convert": (options.ConvertOptions, "Change the rotation mode without changing the motion"),
    "smooth": (options.SmoothOptions, "Take the jitter out of captures, after bridging their pops"),
    "reduce": (options.ReduceOptions, "Remove the keys that the motion does not need"),
    "flatten": (options.FlattenOptions, "Write what the scene plays into one new action of few plain keys"),
    "scan": (options.ScanOptions, "List rotation faults"),
    "repair": (options.RepairOptions, "Mend the rotation faults that have a safe mend"),
    "cross-check": (options.NoOptions, "Check the add-on's mathematics against Blender's"),
}
EPILOG = "Exit status: 0 done; 1 faults, targets left alone or a failed check; 2 bad usage or a bad file."
READ_ONLY = ("scan", "cross-check")
# A range's flags switch it on, the whole file is the default, and a file that was just opened has no reduction to show.
_IMPLIED = ("use_range", "whole_file", "unreduced")
EXPORT_FLAGS = ("deform_bones", "unparent_bones", "start_at_zero")
_DEFAULTS = {"actions": "ALL"}


def _chooser(option: Option) -> Callable[[str], Any]:
    names = [item[0] for item in option.items]

    def choose(text: str) -> str:
        name = text.strip().upper().replace("-", "_")
        if name not in names:
            raise argparse.ArgumentTypeError(f"{text!r} is not one of {', '.join(names).lower()}")
        return name

    return choose if option.kind == "ENUM" else lambda text: [choose(part) for part in text.split(",") if part]


def _angle(option: Option) -> Callable[[str], float]:
    def degrees(text: str) -> float:
        low, high = option.limits
        if not low <= math.radians(float(text)) <= high:
            raise argparse.ArgumentTypeError(f"must be from {math.degrees(low):g} to {math.degrees(high):g} degrees")
        return math.radians(float(text))

    return degrees


def _amount(option: Option) -> Callable[[str], float]:
    def amount(text: str) -> float:
        if not option.limits[0] <= float(text) <= option.limits[1]:
            raise argparse.ArgumentTypeError("must be from {:g} to {:g}".format(*option.limits))
        return float(text)

    return amount


def _add_option(parser: Any, name: str, default: Any, option: Option) -> None:
    flag, choices = f"--{name.replace('_', '-')}", ", ".join(item[0].lower() for item in option.items)
    if option.kind == "ANGLE":
        parser.add_argument(
            flag, type=_angle(option), metavar="DEGREES", help=f"{option.help} (default: {math.degrees(default):g})"
        )
    elif option.kind in ("DISTANCE", "HERTZ"):
        unit = "UNITS" if option.kind == "DISTANCE" else "HZ"
        parser.add_argument(flag, type=_amount(option), metavar=unit, help=option.help.replace("%", "%%"))
    elif option.kind == "FLAG":
        parser.add_argument(flag, action="store_const", const=True, help=option.help)
    elif option.kind == "INTEGER":
        parser.add_argument(flag, type=int, metavar="FRAME", help=option.help)
    elif option.kind == "SET":
        text = f"{option.help}: {choices} (default: {','.join(sorted(default)).lower() or 'none'})"
        parser.add_argument(flag, type=_chooser(option), metavar="A,B", action="extend", help=text)
    else:
        parser.add_argument(flag, type=_chooser(option), help=f"{option.help}: {choices} (default: {default.lower()})")


def _add_command(commands: Any, name: str) -> None:
    """Jobs that run together share any flag that they have in common."""
    jobs, flags = name.split(","), dict[str, tuple[Any, Option]]()
    text = ". Then: ".join(JOBS[job][1] for job in jobs)
    command = commands.add_parser(name, help=text, description=text, epilog=EPILOG, allow_abbrev=False)
    command.add_argument(
        "inputs",
        nargs="*" if name == "cross-check" else "+",
        type=Path,
        metavar="INPUT",
        help="A .blend, .bvh, .glb, .gltf or .fbx file, or a folder of them",
    )
    for flag, default, option in (own for job in jobs for own in declared(JOBS[job][0]) if own[0] not in _IMPLIED):
        default, first = flags.get(flag, (default, option))
        flags[flag] = default, replace(first, items=tuple(dict.fromkeys(first.items + option.items)))
    for flag, (default, option) in flags.items():
        _add_option(command, flag, _DEFAULTS.get(flag, default), option)
    # A mode changes for all of a target's actions or for none, and what the scene plays is no one action.
    for noun in ("object", "bone") if {"convert", "flatten"} & set(jobs) else ("object", "bone", "action"):
        command.add_argument(
            f"--{noun}",
            action="append",
            default=[],
            metavar="PATTERN",
            help=f"Only {noun}s of this name; * and ? match. Repeatable",
        )
    if not set(jobs) <= set(READ_ONLY):
        command.add_argument(
            "--output",
            "-o",
            metavar="PATH",
            help="A .blend or .glb file, or a folder. Without it, nothing is saved",
        )
        command.add_argument(
            "--format",
            type=str.lower,
            choices=("blend", "glb"),
            default="blend",
            help="For a folder (default: blend)",
        )
        for flag, default, option in (own for own in declared(options.ExportOptions) if own[0] in EXPORT_FLAGS):
            _add_option(command, flag, default, replace(option, help=f"For .glb output: {option.help}"))
    command.add_argument("--report", type=Path, metavar="FILE", help="Write the report as JSON")
    command.add_argument("--overwrite", action="store_true", help="Allow replacing existing files, inputs included")


def parsed(words: list[str]) -> argparse.Namespace:
    root = argparse.ArgumentParser(
        prog="blender -b -c rotation_lab",
        description="Jobs with commas between them run in order: repair,smooth,reduce",
        epilog=EPILOG,
    )
    commands = root.add_subparsers(dest="job", required=True, metavar="JOB")
    for name in dict.fromkeys([*JOBS, *(word for word in words[:1] if set(word.split(",")) <= set(JOBS))]):
        _add_command(commands, name)
    return root.parse_args(words)


def job_options(arguments: argparse.Namespace, job: str) -> Any:
    given = {}
    for name, _, option in declared(JOBS[job][0]):
        if (value := getattr(arguments, name, None)) is not None or name in _DEFAULTS:
            given[name] = _DEFAULTS[name] if value is None else value
            if option.kind == "ENUM" and given[name] not in (item[0] for item in option.items):
                raise RotationError(f"{job} has no {name} {given[name].lower()}. Run it in a command of its own")
    return built(JOBS[job][0], given)
