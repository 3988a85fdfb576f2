"""Opening whole files, through Blender's own importers."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from math import ceil, floor
from pathlib import Path
from typing import Any

import bpy

from ..core.errors import FileError
from ..gltf.document import read_document
from ..gltf.packing import packed
from ..gltf.samplers import frame_rate, read_clips, with_cuts_parted
from .clips import fcurves_of
from .files import call_add_on, quietly, writing
from .keys import scale_frames
from .lineage import set_take

ops: Any = bpy.ops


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
    spaced = text.replace("Time:", "Time: ").replace("Frames:", "Frames: ").replace(" {", "\n{")
    with _as_file(path.name, spaced.encode()) as plain:
        call_add_on(
            "io_anim_bvh", ops.import_anim.bvh, filepath=plain, update_scene_fps=True, update_scene_duration=True
        )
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
        call_add_on("io_scene_gltf2", ops.import_scene.gltf, filepath=source)
    render.fps_base = 1 / render.fps_base


def _fbx_takes() -> dict[Any, str]:
    """The importer names an action after its owner and its take, and Blender may cut that name short."""
    data: Any = bpy.data
    owners = {f"{block.name}|" for block in (*data.objects, *data.shape_keys, *data.cameras, *data.materials)}
    most, takes, cut = bpy.types.ID.bl_rna.properties["name"].length_max - 1, {}, []  # type: ignore[attr-defined]
    for action in data.actions:
        starts = (own.end() for own in re.finditer(r"\|", action.name) if action.name[: own.end()] in owners)
        takes[action] = action.name[max(starts, default=len(action.name)) :]
        cut += [action] * (len(action.name.encode()) >= most)
    for action in cut:
        longer = {take for take in takes.values() if take.startswith(takes[action])}
        if all(max(longer, key=len).startswith(take) for take in longer):
            takes[action] = max(longer, key=len)
    return takes


def _import_fbx(path: Path) -> None:
    call_add_on("io_scene_fbx", ops.import_scene.fbx, filepath=str(path))
    render: Any = bpy.context.scene.render  # type: ignore[union-attr]
    counts = Counter((takes := _fbx_takes()).values())
    for action, take in takes.items():
        if take and counts[take] > 1:
            set_take(action, take)
        # It counts frames at the rounded rate, from frame 1.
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


def origin_of(path: Path) -> float:
    """The frame on which Blender puts the file's time zero."""
    return float(path.suffix.lower() in (".bvh", ".fbx"))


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


def check_libraries(is_export: bool) -> None:
    """Blender opens a file without them, and then drops what the local objects need. An export needs everything."""
    kinds = "objects", "armatures", "actions", *("collections", "meshes") * is_export
    missing = [block for kind in kinds for block in getattr(bpy.data, kind) if block.is_missing and block.library]
    users: Any = bpy.data.user_map(subset=missing, value_types={"OBJECT"}) if missing else {}
    overridden = {own.reference for obj in bpy.data.objects[:] if (own := obj.override_library)}
    for block in (own for own in missing if is_export or users[own] or own in overridden):
        raise FileError(f'"{block.name}" is missing from its library, {block.library.filepath}. Put that in place')
