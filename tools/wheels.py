"""Blender as the `bpy` wheels, which are x86-64 only: in a Debian root of that kind, and elsewhere under qemu."""

import platform
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from machine import CACHE, digest, in_root, run, tool_python, unpacked


class Wheel(NamedTuple):
    bpy: str
    numpy: str  # the one that Blender's own build ships
    python: str
    suite: str  # of Debian, with that Python


WHEELS = {
    "4.2": Wheel("4.2.23", "1.24.3", "3.11", "bookworm"),
    "4.5": Wheel("4.5.18", "1.26.4", "3.11", "bookworm"),
    "5.3": Wheel("5.3.1", "2.3.4", "3.13", "trixie"),
}
LIBRARIES = "libstdc++6,libx11-6,libxrender1,libxxf86vm1,libxfixes3,libxi6,libxkbcommon0,libsm6,libice6,libgl1,libegl1"
OLDEST_SCIPY = "1.14.*"  # that the tests allow


def _packages(wheel: Wheel) -> Path:
    wanted = (
        f"bpy=={wheel.bpy}",
        f"numpy=={wheel.numpy}",
        f"scipy=={OLDEST_SCIPY}" if wheel.python == "3.11" else "scipy<1.18",
    )
    folder = CACHE / f"wheel-{digest(str(wanted).encode())}"
    if not (folder / "complete").exists():
        print(f"Installing bpy {wheel.bpy} into {folder} (about 1 GB).")
        platforms = "--platform", "manylinux_2_28_x86_64", "--platform", "manylinux2014_x86_64"
        options = "--only-binary=:all:", "--ignore-requires-python", "--python-version", wheel.python, *platforms
        run(
            tool_python(),
            "-m",
            "pip",
            "install",
            "-qq",
            "--upgrade",
            "--target",
            folder,
            *options,
            *wanted,
            "pytest>=8,<10",
        )
        (folder / "complete").touch()
    return folder


class Module(NamedTuple):
    python: list[str]  # the command for one that can import it, given `packages` on its path
    packages: Path
    node: list[str]  # the command for Node.js, from within that Python


def blender_module(version: str, shared: Sequence[Path]) -> Module:
    wheel, emulator = WHEELS[version], list[str]()
    included = f"python{wheel.python},{LIBRARIES},libxext6,libxt6{'t64' * (wheel.suite == 'trixie')},zlib1g,libgomp1"
    root = unpacked(wheel.suite, f"{included},nodejs", "--variant=extract", "--arch=amd64", "--skip=check/qemu")
    for name in ("lib", "lib64"):
        if not (root / name).exists():
            (root / name).symlink_to(f"usr/{name}")
    if platform.machine() != "x86_64":
        emulator = [
            str(unpacked("trixie", "qemu-user", "--variant=extract") / "usr/bin/qemu-x86_64"),
            "-cpu",
            "Nehalem",
        ]
    python = [*in_root(root, shared), *emulator, f"/usr/bin/python{wheel.python}"]
    return Module(python, _packages(wheel), [*emulator, "/usr/bin/node"])
