"""Opening and saving whole files, through Blender's own importers and exporters."""

import io
import re
import signal
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout, suppress
from math import ceil, floor
from pathlib import Path
from typing import Any

import addon_utils
import bpy

from ..core.errors import FileError
from ..gltf.document import read_document
from ..gltf.packing import packed
from ..gltf.samplers import frame_rate, read_clips, with_cuts_parted
from ..options import ExportOptions
from .clips import TAKE, fcurves_of
from .keys import scale_frames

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


def _call(add_on: str, operator: Any, **settings: Any) -> None:
    if not addon_utils.check(add_on)[1]:
        addon_utils.enable(add_on)
    if operator(**settings) != {"FINISHED"}:
        raise RuntimeError("Blender gave up on it")


@contextmanager
def _as_file(name: str, data: bytes) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        with writing(path := Path(folder, name)):
            path.write_bytes(data)
        yield str(path)


def _import_bvh(path: Path) -> None:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise RuntimeError("it is not UTF-8 text. Save it as UTF-8") from error
    if any(0 < line.lower().count("rotation") < 3 for line in re.findall(r"(?im)^\s*CHANNELS\s.*", text)):
        raise FileError("a joint has fewer than three rotation channels, which Blender cannot import")
    if (time := re.search(r"(?i)Frame\s+Time:\s*(\S+)", text)) and not time[1].strip("0."):
        raise FileError("its Frame Time is 0. Put in the seconds from one row to the next")
    # The importer wants a space after each colon, and a line for each brace.
    with _as_file(
        path.name, text.replace("Time:", "Time: ").replace("Frames:", "Frames: ").replace(" {", "\n{").encode()
    ) as plain:
        _call("io_anim_bvh", ops.import_anim.bvh, filepath=plain, update_scene_fps=True, update_scene_duration=True)
    # The importer takes whatever rows there are, so a file cut at the end of a row would pass for whole.
    declared, found = re.search(r"Frames:\s*(\d+)", text), round(bpy.data.actions[-1].frame_range[1])
    if declared and found < int(declared[1]):
        raise RuntimeError(f"it declares {declared[1]} frames but holds {found}")


def _import_gltf(path: Path) -> None:
    render: Any = bpy.context.scene.render  # type: ignore[union-attr]
    parted = None
    with suppress(FileError):  # the importer may read what we cannot, and otherwise says why
        rate = frame_rate(clips := read_clips(document := read_document(path)))
        # It takes the frame rate to be fps × fps_base, where Blender divides.
        render.fps, render.fps_base = round(rate), rate / round(rate)
        if changes := with_cuts_parted(clips, rate):
            parted = packed(document, changes).document.data
    with _as_file(f"{path.stem}.glb", parted) if parted else nullcontext(str(path)) as source:
        _call("io_scene_gltf2", ops.import_scene.gltf, filepath=source)
    render.fps_base = 1 / render.fps_base


def _import_fbx(path: Path) -> None:
    _call("io_scene_fbx", ops.import_scene.fbx, filepath=str(path))
    render: Any = bpy.context.scene.render  # type: ignore[union-attr]
    # It names an action after its object and its take, and counts frames at the rounded rate from frame 1.
    takes = {action: action.name.partition("|")[2] for action in bpy.data.actions}
    counts = Counter(takes.values())
    for action, take in takes.items():
        if take and counts[take] > 1:
            action[TAKE] = take
        for fcurve in fcurves_of(action) if render.fps_base != 1 else ():
            scale_frames(fcurve, 1 / render.fps_base, 1)


def _fit_the_frames(scene: Any) -> None:
    """Those of a new scene say nothing about an imported file."""
    animations = (obj.animation_data for obj in scene.objects)
    if ends := [end for own in animations if own and own.action for end in own.action.frame_range]:
        scene.frame_start, scene.frame_end = floor(min(ends)), ceil(max(ends))


IMPORTERS: dict[str, Callable[[Path], None]] = {
    ".bvh": _import_bvh,
    ".glb": _import_gltf,
    ".gltf": _import_gltf,
    ".fbx": _import_fbx,
}
READABLE = (".blend", *IMPORTERS)


def empty_file() -> None:
    ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def check_readable(path: Path) -> None:
    if not path.is_file():
        raise FileError("there is no such file")
    if path.suffix.lower() not in READABLE:
        raise FileError(f"only {', '.join(READABLE)} files can be read")
    if not path.stat().st_size:
        raise FileError("the file is empty")


def open_file(path: Path) -> None:
    """Replace the open file. Scripts inside it never run."""
    check_readable(path)
    suffix = path.suffix.lower()
    with quietly(f"cannot be read as {suffix}; it may be cut short, damaged or of another kind"):
        if suffix == ".blend":
            ops.wm.open_mainfile(filepath=str(path), load_ui=False, use_scripts=False)
            if bpy.context.mode.startswith("EDIT"):  # in which a rig does not play
                ops.object.mode_set(mode="OBJECT")
        else:
            empty_file()
            IMPORTERS[suffix](path)
            _fit_the_frames(bpy.context.scene)


def check_libraries(with_shapes: bool) -> None:
    """Blender opens a file without them, and then drops what the local animation needs."""
    for name in ("objects", "armatures", "actions", *("collections", "meshes") * with_shapes):
        for block in (own for own in getattr(bpy.data, name) if own.is_missing):
            raise FileError(f'"{block.name}" is missing from its library, {block.library.filepath}. Put that in place')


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
        _call(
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
