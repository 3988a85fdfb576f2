"""Rotation Lab's development commands. They need Python 3.11 or later and install the rest."""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ElementTree
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from machine import (
    ROOT,
    SUITES,
    debian_blender,
    find_blender,
    node_tools,
    on_a_screen,
    packages_for,
    run,
    tool_python,
    version_of,
)
from wheels import WHEELS, blender_module

BUILD, SCRIPTS = ROOT / "build", ROOT / "tools" / "in_blender"
SAMPLES = Path(os.environ.get("ROTATION_LAB_SAMPLES") or ROOT.parent / "shared" / "samples").resolve()
PASSED = "passed"
SCRIPTED = ("--python-use-system-env", "--python-exit-code", "1")


@dataclass(frozen=True)
class Installation:
    """A Blender whose scratch profile holds the built extension."""

    blender: Path
    environment: dict[str, str]

    def run(self, *command: Any) -> None:
        run(*command, env=self.environment, cwd=ROOT)

    def script(self, path: Path, *arguments: Any) -> None:
        self.run(self.blender, "--background", *SCRIPTED, "--python", path, "--", *arguments)

    def script_in_window(self, path: Path, *arguments: Any) -> None:
        window = "--enable-event-simulate", "--window-geometry", 0, 0, 1500, 860
        self.run(
            *on_a_screen(Path(self.environment["BLENDER_USER_RESOURCES"])),
            self.blender,
            *window,
            *SCRIPTED,
            "--python",
            path,
            "--",
            *arguments,
        )


def build(blender: Path, folder: Path = BUILD) -> Path:
    folder.mkdir(exist_ok=True)
    archive = folder / "rotation_lab.zip"
    run(blender, "--factory-startup", "-c", "extension", "build", "--source-dir", ROOT, "--output-filepath", archive)
    run(blender, "--factory-startup", "-c", "extension", "validate", archive)
    return archive


def _environment(profile: Path, archive: Path, paths: list[Path]) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")} | {
        "BLENDER_USER_RESOURCES": str(profile),
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "ROTATION_LAB_SAMPLES": str(SAMPLES),
        "ROTATION_LAB_ZIP": str(archive),
    }


@contextmanager
def installed(blender: Path, with_packages: bool = False) -> Iterator[Installation]:
    with tempfile.TemporaryDirectory(prefix="rotation-lab-") as scratch:
        archive, profile = build(blender, Path(scratch)), Path(scratch, "profile")
        profile.mkdir()
        paths = [SCRIPTS, *([packages_for(blender)] if with_packages else [])]
        environment = _environment(profile, archive, paths)
        environment |= {"ROTATION_LAB_NODE": str(node_tools())} if with_packages else {}
        installation = Installation(blender, environment)
        installation.run(blender, "-c", "extension", "install-file", "--repo", "user_default", "--enable", archive)
        yield installation


def lint() -> None:
    python = tool_python()
    run(python, "-m", "ruff", "check", ROOT)
    run(python, "-m", "ruff", "format", "--check", ROOT)
    with tempfile.TemporaryDirectory() as scratch:
        # mypy needs the package's folder to have an importable name.
        Path(scratch, "rotation_lab").symlink_to(ROOT, target_is_directory=True)
        mypy = python, "-m", "mypy", "--config-file", ROOT / "pyproject.toml", "--cache-dir", BUILD / "mypy"
        run(*mypy, "-p", "rotation_lab", cwd=scratch)
    for folder in (ROOT / "tools", SCRIPTS):
        run(*mypy, "--explicit-package-bases", *(path.name for path in folder.glob("*.py")), cwd=folder)


def _outcomes(results: Path) -> Counter[str]:
    """How many tests of a run that did not fail have PASSED, and how many were skipped for each reason."""
    cases = ElementTree.parse(results).iter("testcase") if results.exists() else ()
    return Counter(PASSED if (skip := case.find("skipped")) is None else skip.attrib["message"] for case in cases)


def _in_wheel(version: str, archive: Path, *command: Any) -> None:
    module = blender_module(version, [SAMPLES])
    with tempfile.TemporaryDirectory(prefix="rotation-lab-") as profile:
        shutil.unpack_archive(archive, Path(profile, "extensions", "user_default", "rotation_lab"))
        environment = _environment(Path(profile), archive, [SCRIPTS, module.packages])
        environment |= {"ROTATION_LAB_NODE": str(node_tools()), "ROTATION_LAB_NODE_PROGRAM": shlex.join(module.node)}
        run(*module.python, SCRIPTS / "in_wheel.py", *command, env=environment, cwd=ROOT)


def test(blenders: list[Path], wheels: list[str], selection: list[str]) -> None:
    python, counts = tool_python(), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch, "results.xml")
        pytest = python, "-m", "pytest", f"--junitxml={results}"
        if blenders and not selection:
            lint()
            run(*pytest, "-p", "no:pytest-blender", "tests/core", cwd=ROOT)
            counts += _outcomes(results)
        for blender in blenders:
            print("Testing in Blender {}.{}".format(*version_of(blender)))
            results.unlink(missing_ok=True)
            with installed(blender, with_packages=True) as installation:
                installation.run(*pytest, "tests/blender", *selection, "--blender-executable", blender, "--", *SCRIPTED)
                counts += (own := _outcomes(results))
                if not own[PASSED]:
                    sys.exit("Blender ran no test.")
                for script in () if selection else sorted((ROOT / "tests" / "window").glob("*.py")):
                    installation.script_in_window(script)
                    counts[PASSED] += 1
        for version in wheels:
            archive = build(blenders[0] if blenders else find_blender([SAMPLES]), Path(scratch))
            chosen = selection or ["tests/blender/test_every_job.py"]
            _in_wheel(version, archive, "pytest", f"--junitxml={results}", *chosen)
            counts += _outcomes(results)
    passed = counts.pop(PASSED, 0)
    for reason, count in counts.most_common():
        print(f"Skipped {count}: {reason}")
    print(f"{passed} passed, 0 failed, {counts.total()} skipped")


def bench(installation: Installation, sections: list[str]) -> None:
    if sections != ["overlay"]:
        installation.script(SCRIPTS / "bench.py", *(name for name in sections if name != "overlay"))
    if "overlay" in sections or not sections:
        installation.script_in_window(SCRIPTS / "bench_overlay.py")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = {
        "build": "build the zip into build/",
        "demo": "bake a comparison, print the cross-check, and leave a .blend and a picture in build/demo/",
        "test": "run the linters and every test; further arguments go to pytest for the Blender tests alone",
        "lint": "run ruff and mypy",
        "bench": "time every job beside its peers; further arguments name the sections to run",
        "pictures": "remake the manual's pictures",
    }
    parser.add_argument(
        "command", choices=commands, help="; ".join(f"{name}: {text}" for name, text in commands.items())
    )
    parser.add_argument(
        "--debian", action="append", choices=SUITES, help="use Debian's build of this version; repeatable"
    )
    parser.add_argument(
        "--wheel", action="append", default=[], choices=WHEELS, help="for test and bench: use this bpy; repeatable"
    )
    arguments, rest = parser.parse_known_args()
    if rest and arguments.command not in ("test", "bench"):
        parser.error(f"unrecognised arguments: {' '.join(rest)}")
    if arguments.wheel and arguments.command not in ("test", "bench"):
        parser.error("--wheel is for test and bench")
    if arguments.command == "lint":
        lint()
        return
    blenders = [debian_blender(version, [SAMPLES]) for version in arguments.debian or ()]
    blenders = blenders or ([] if arguments.wheel else [find_blender([SAMPLES])])
    if arguments.command == "test":
        test(blenders, arguments.wheel, rest)
    elif arguments.command == "build":
        print(f"Install {build(blenders[0])} with Install from Disk.")
    for blender in blenders if arguments.command in ("demo", "bench", "pictures") else ():
        with installed(blender, with_packages=arguments.command != "demo") as installation:
            if arguments.command == "pictures":
                installation.script_in_window(SCRIPTS / "pictures.py", ROOT / "docs" / "images")
            elif arguments.command == "demo":
                installation.script(SCRIPTS / "demo.py", BUILD / "demo")
            else:
                bench(installation, rest)
    for version in arguments.wheel if arguments.command == "bench" else ():
        _in_wheel(version, build(find_blender([SAMPLES])), "bench", "--", *(rest or ["convert"]))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.stderr or ''}Failed with status {error.returncode}: {' '.join(error.cmd)}")
