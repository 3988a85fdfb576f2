"""Saving whole files, and calling Blender's own importers and exporters."""

import io
import signal
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import addon_utils
import bpy

from ..core.errors import FileError
from ..options import ExportOptions

ops: Any = bpy.ops


class SaveError(FileError):
    """Blender's failure to save or export."""


class WriteError(FileError):
    """One that cannot be written, through no fault of the input."""


@contextmanager
def quietly(action: str, kind: type[FileError] = FileError) -> Iterator[None]:
    """Hide an importer's or exporter's chatter, and turn its failure into one line."""
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            yield
    except (RuntimeError, OSError) as error:
        lines = [line.strip() for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
        cause = (lines or ["no reason given"])[-1].removeprefix("Error: ")
        raise kind(f"{action}: {cause}") from error


def call_add_on(add_on: str, operator: Any, **settings: Any) -> None:
    if not addon_utils.check(add_on)[1]:
        addon_utils.enable(add_on)
    if operator(**settings) != {"FINISHED"}:
        raise RuntimeError("Blender gave up on it")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Blame a failure to write on this file."""
    try:
        yield
    except (OSError, SaveError) as error:
        raise WriteError(f"cannot write {path}: {getattr(error, 'strerror', error)}") from error


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C or a request to end, which would stop Blender on the spot, until the block is done."""
    caught: list[int] = []
    handlers = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)
        for received in caught:
            signal.raise_signal(received)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path beside `path`, which takes its place in one step if all goes well."""
    # The name is the same each time, so that what a killed run leaves behind goes with the next.
    scratch = path.with_name(f".{path.stem}.partial{path.suffix}")
    with writing(path), _uninterrupted():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
            Path(f"{scratch}@").unlink(missing_ok=True)  # Blender's own scratch file


def save_blend(path: Path) -> None:
    # Blender drops actions that nothing uses when it saves.
    for action in bpy.data.actions:
        action.use_fake_user |= not action.users
    with quietly("Blender could not save it", SaveError):
        ops.wm.save_as_mainfile(filepath=str(path), copy=True)


def export_asset(path: Path, options: ExportOptions) -> None:
    """As a .glb with no animation."""
    was_posing = bpy.context.mode == "POSE"
    with quietly("Blender could not export it", SaveError):
        call_add_on(
            "io_scene_gltf2",
            ops.export_scene.gltf,
            filepath=str(path),
            export_format="GLB",
            export_cameras=True,
            export_lights=True,
            export_animations=False,
            export_current_frame=True,
            use_selection=options.selected_only,
            export_def_bones=options.deform_bones,
            export_hierarchy_flatten_bones=options.unparent_bones,
        )
    if was_posing:  # the exporter goes to Object mode
        ops.object.mode_set(mode="POSE")
