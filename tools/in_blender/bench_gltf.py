"""Reducing glTF files, beside gltfpack and glTF-Transform. Errors come from a reader that is none of theirs."""

import copy
import io
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import bpy
import numpy as np
from bench_jobs import samples
from bl_ext.user_default.rotation_lab.addon import cli
from bl_ext.user_default.rotation_lab.addon.blender import files, opening
from gltf_reader import Glb, apart, node, write_glb
from scipy.spatial.transform import Rotation
from timing import duration, fastest, row, table

HEIGHT = 1800  # millimetres: distances are given for a character of this size


def with_clips(source: Glb, count: int, path: Path) -> Path:
    """Its own clips over and over, each time with its rotations turned a little, so that no two are alike."""
    document, binary, random = copy.deepcopy(source.json), bytearray(source.binary), np.random.default_rng(0)
    for number in range(len(source.animations), count):
        clip = copy.deepcopy(source.animations[number % len(source.animations)]) | {"name": f"clip {number}"}
        for channel in clip["channels"]:
            sampler = clip["samplers"][channel["sampler"]]
            values, accessor = source.accessor(sampler["output"]), document["accessors"][sampler["output"]]
            if channel["target"]["path"] == "rotation" and np.ptp(values, axis=0).max() > 1e-4:
                values = (Rotation.from_quat(values) * Rotation.from_rotvec(random.normal(0, 0.05, 3))).as_quat()
            document["bufferViews"].append({"buffer": 0, "byteOffset": len(binary), "byteLength": 4 * values.size})
            document["accessors"].append(accessor | {"bufferView": len(document["bufferViews"]) - 1, "byteOffset": 0})
            sampler["output"] = len(document["accessors"]) - 1
            binary += values.astype("<f4").tobytes()
        document["animations"].append(clip)
    document["buffers"][0]["byteLength"] = len(binary)
    return write_glb(path, document, bytes(binary))


def _worst(old: Glb, new: Glb, on_keys: bool) -> str:
    """Of the joints, in the first ten clips. A peer may reorder the nodes."""
    joints, worst = [new.names.index(old.names[joint]) for joint in old.joints], 0.0
    for clip in range(min(len(old.clips), 10)):
        seconds = np.random.default_rng(clip).uniform(*old.span(clip), 2000 // min(len(old.clips), 10))
        seconds = max((own[0] for own in old.channels(clip).values()), key=len) if on_keys else seconds
        # Blender's exporter starts a BVH a frame late, and multiplies by the rate's base where it should divide.
        own = np.interp(seconds, old.span(clip), new.span(clip)) if on_keys else seconds
        played = old.worlds(clip, seconds)[:, old.joints], new.worlds(clip, own)[:, joints]
        worst = max(worst, apart(*played)[0])
    return f"{worst / old.rig_size * HEIGHT:.1f} mm"


def _ours(source: Path, output: Path) -> None:
    with redirect_stdout(io.StringIO()):
        assert cli.main(["reduce", str(source), "--output", str(output), "--overwrite"]) == 0


def _gltfpack(source: Path, output: Path) -> None:
    node("node_modules/gltfpack/cli.js", "-i", source, "-o", output, "-noq", "-af", "0")


def _inputs(folder: Path) -> list[tuple[str, Path, Path]]:
    """Each with a name, the file for the peers, and the one for us."""
    found = []
    for path in samples("cartwheel.bvh", "ballet.bvh", "dab.bvh"):
        opening.open_file(path)
        with files.quietly("export"):
            bpy.ops.export_scene.gltf(filepath=str(plain := folder / f"{path.stem}.glb"))
        found += [(f"{path.stem}, exported", plain, plain), (path.name, plain, path)]
    found += [(path.name, path, path) for path in samples("mannequin.glb", "fox.glb")]
    many = [with_clips(Glb(path), 75, folder / "many.glb") for path in samples("mannequin.glb")]
    return found + [("mannequin, 75 clips", path, path) for path in many]


def gltf() -> None:
    columns = ("File", "Input", "gltfpack", "resample", "Rotation Lab", "Of gltfpack's", "Of resample's", "Speed")
    table("Animation bytes with their JSON, the worst joint, and the time", *columns)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output.glb")
        for name, plain, given in _inputs(Path(folder)):
            old, cells, sizes, times = Glb(plain), [], [], []
            for work, source in ((_gltfpack, plain), (partial(node, "resample.js"), plain), (_ours, given)):
                times.append(fastest(partial(work, source, output), budget=4, most=3))
                sizes.append((new := Glb(output)).animation_bytes)
                # Between a capture's samples, Blender does not play what an engine makes of the plain export.
                cells.append(f"{sizes[-1] / 1000:.0f} kB, {_worst(old, new, source != plain)}, {duration(times[-1])}")
            shares = (f"{sizes[2] / size:.2f}×" for size in sizes[:2])
            row(name, f"{old.animation_bytes / 1000:.0f} kB", *cells, *shares, f"{min(times[:2]) / times[2]:.2f}×")
