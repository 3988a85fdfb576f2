"""What the development commands need of the machine: a Blender, a virtual screen, and Python and Node.js packages."""

import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rotation-lab"
SUITES = {"4.3": "trixie", "5.2": "sid"}  # the Debian suite that carries each version
BLENDER_PACKAGES = (
    "blender,python3-numpy,python3-requests,python3-cattr,libgl1,libopengl0,libegl1,libgl1-mesa-dri,nodejs"
)


def run(*command: Any, **options: Any) -> Any:
    sys.stdout.flush()
    return subprocess.run([str(part) for part in command], check=True, **options)


def output_of(*command: Any, **options: Any) -> str:
    return run(*command, capture_output=True, text=True, **options).stdout


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _as_root() -> list[str]:
    return [] if os.geteuid() == 0 else ["sudo"]


def apt_install(*packages: str) -> None:
    print(f"Installing {', '.join(packages)} with apt-get.")
    run(*_as_root(), "apt-get", "update", "-qq")
    run(
        *_as_root(),
        "env",
        "DEBIAN_FRONTEND=noninteractive",
        "apt-get",
        "install",
        "-qq",
        "-y",
        *packages,
        stdout=subprocess.DEVNULL,
    )


def unpacked(suite: str, packages: str, *options: str) -> Path:
    """A folder that holds these packages of a Debian suite, as the root of a system."""
    folder = CACHE / f"{suite}-{digest(' '.join((packages, *options)).encode())}"
    if folder.exists():
        return folder
    if not shutil.which("apt-get"):
        sys.exit("No Blender 4.2 or later was found. Install one from blender.org, then put it on PATH or set BLENDER.")
    print(f"Unpacking {packages.split(',')[0]} from Debian {suite} into {folder}, as root.")
    apt_install("mmdebstrap", "debian-archive-keyring")
    partial = folder.with_suffix(".partial")
    run(*_as_root(), "rm", "-rf", partial)
    CACHE.mkdir(parents=True, exist_ok=True)
    # mmdebstrap does not read the host's apt settings, so the host's own date checks are handed on.
    checks = [
        f"--aptopt={line}"
        for line in output_of("apt-config", "dump").splitlines()
        if line.startswith("Acquire::Check-")
    ]
    keyring = "--keyring=/usr/share/keyrings/debian-archive-keyring.gpg"
    run(*_as_root(), "mmdebstrap", "--quiet", *options, keyring, *checks, f"--include={packages}", suite, partial)
    run(*_as_root(), "chown", "-R", f"{os.getuid()}:{os.getgid()}", partial)
    return partial.rename(folder)


def in_root(root: Path, shared: Sequence[Path]) -> list[str]:
    """What to put before a command so that it runs in that root, and sees the project and the `shared` folders."""
    if not shutil.which("bwrap"):
        apt_install("bubblewrap")
    command = ["bwrap", "--bind", str(root), "/", "--dev", "/dev", "--proc", "/proc", "--ro-bind", "/sys", "/sys"]
    for path in dict.fromkeys([Path("/tmp"), Path(tempfile.gettempdir()), CACHE, ROOT, *shared]):
        command += ["--bind-try", str(path), str(path)]
    return [*command, "--die-with-parent", "--setenv", "PATH", "/usr/bin:/bin"]


def debian_blender(version: str, shared: Sequence[Path]) -> Path:
    """A script that runs Debian's Blender of this version."""
    command = in_root(unpacked(SUITES[version], BLENDER_PACKAGES, "--variant=apt"), shared)
    script = ROOT / "build" / f"blender-{version}"
    script.parent.mkdir(exist_ok=True)
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} blender "$@"\n')
    script.chmod(0o755)
    if (found := "{}.{}".format(*version_of(script))) != version:
        sys.exit(f"Debian {SUITES[version]} now carries Blender {found}, not {version}. Update SUITES in {__file__}.")
    return script


def version_of(blender: Path) -> tuple[int, int]:
    match = re.search(r"Blender (\d+)\.(\d+)", output_of(blender, "--version"))
    return (int(match[1]), int(match[2])) if match else (0, 0)


def find_blender(shared: Sequence[Path]) -> Path:
    if named := os.environ.get("BLENDER"):
        if not (found := shutil.which(named)) or version_of(Path(found)) < (4, 2):
            sys.exit(f"BLENDER is set to {named}, which is not a Blender 4.2 or later.")
        return Path(found)
    if (found := shutil.which("blender")) and version_of(Path(found)) >= (4, 2):
        return Path(found)
    return debian_blender(max(SUITES), shared)


def on_a_screen(folder: Path) -> list[str]:
    """What to put before a command that opens a window, so that Linux opens it on a virtual screen.

    The screen's pixels are kept in `folder`.
    """
    if sys.platform != "linux":
        return []
    if not (shutil.which("xvfb-run") and shutil.which("xauth")):
        if not shutil.which("apt-get"):
            sys.exit("The window test needs xvfb-run. Install your system's Xvfb package.")
        apt_install("xvfb", "xauth")
    return [
        "env",
        "-u",
        "WAYLAND_DISPLAY",
        "xvfb-run",
        "--auto-servernum",
        f"--server-args=-screen 0 1500x860x24 -fbdir {folder}",
    ]


def tool_python() -> Path:
    """The Python of a virtual environment that holds the linters and the test tools."""
    requirements = ROOT / "tools" / "requirements.txt"
    folder = CACHE / f"tools-{digest(requirements.read_bytes() + sys.version.encode())}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (folder / "complete").exists():
        print(f"Installing the test tools into {folder}.")
        if subprocess.run(
            [sys.executable, "-m", "ensurepip", "--version"], capture_output=True
        ).returncode and shutil.which("apt-get"):
            apt_install("python3-venv")
        run(sys.executable, "-m", "venv", "--clear", folder)
        run(python, "-m", "pip", "install", "--quiet", "--quiet", "-r", requirements)
        (folder / "complete").touch()
    return python


def packages_for(blender: Path) -> Path:
    """A folder with pytest, SciPy and Pillow, built for this Blender's own Python and NumPy."""
    probe = "import sys, numpy; print('VERSIONS', '%d.%d' % sys.version_info[:2], numpy.__version__)"
    answer = output_of(blender, "-b", "--factory-startup", "--python-exit-code", "1", "--python-expr", probe)
    python, numpy = answer.split("VERSIONS")[1].split()[:2]
    folder = CACHE / f"packages-python{python}-numpy{numpy}"
    wanted, receipt = ("pytest>=8,<10", "scipy<1.18", "pillow>=11,<13"), folder / "complete"
    if not (receipt.exists() and receipt.read_text() == str(wanted)):
        print(f"Installing pytest, SciPy and Pillow for Blender's Python {python} into {folder}.")
        shutil.rmtree(folder, ignore_errors=True)
        options = "--quiet", "--quiet", "--only-binary=:all:", "--python-version", python, "--target", folder
        run(tool_python(), "-m", "pip", "install", *options, *wanted, f"numpy=={numpy}")
        # NumPy was only there to pick a SciPy that fits; the add-on must run on Blender's own.
        for copy in folder.glob("numpy*"):
            shutil.rmtree(copy)
        receipt.write_text(str(wanted))
    return folder


def node_tools() -> Path:
    """A folder with the scripts of `tools/node`, and the packages that they need."""
    source = ROOT / "tools" / "node"
    folder = CACHE / f"node-{digest((source / 'package.json').read_bytes())}"
    shutil.copytree(source, folder, dirs_exist_ok=True)
    if not (folder / "complete").exists():
        if not shutil.which("npm"):
            if not shutil.which("apt-get"):
                sys.exit("The glTF tests need Node.js 18 or later, with npm. Install it from nodejs.org.")
            apt_install("npm")
        print(f"Installing the glTF validator, three.js and the benchmark's peers into {folder}.")
        run(
            shutil.which("npm"),
            "install",
            "--no-audit",
            "--no-fund",
            "--ignore-scripts",
            "--loglevel=error",
            cwd=folder,
        )
        (folder / "complete").touch()
    return folder
