"""A .glb played by the specification with SciPy, for the tests and the benchmark. It shares no code with the add-on."""

import json
import os
import shlex
import struct
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from scipy.interpolate import BPoly
from scipy.spatial.transform import Rotation, Slerp

KINDS = {5120: "b", 5121: "B", 5122: "h", 5123: "H", 5125: "I", 5126: "f"}
SIZES = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
REST = {"translation": [0, 0, 0], "rotation": [0, 0, 0, 1], "scale": [1, 1, 1]}


def node(script: str, *arguments: object, given: str = "") -> str:
    """What one of the scripts in `tools/node` prints."""
    program = shlex.split(os.environ.get("ROTATION_LAB_NODE_PROGRAM", "node"))
    command = [*program, str(Path(os.environ["ROTATION_LAB_NODE"], script)), *map(str, arguments)]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def write_glb(path: Path, document: Any, binary: bytes) -> Path:
    text = json.dumps(document, separators=(",", ":")).encode()
    text, binary = text + b" " * (-len(text) % 4), binary + bytes(-len(binary) % 4)
    body = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(binary), b"BIN\0") + binary
    path.write_bytes(struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body)
    return path


def _played(times: Any, values: Any, interpolation: str, is_rotation: bool, seconds: Any) -> Any:
    seconds = np.clip(seconds, times[0], times[-1])
    if len(times) == 1 or interpolation == "STEP":
        return values[np.searchsorted(times, seconds, side="right") - 1 + (interpolation == "CUBICSPLINE")]
    if interpolation == "CUBICSPLINE":
        arriving, keys, leaving, thirds = values[::3], values[1::3], values[2::3], np.diff(times)[:, None] / 3
        controls = keys[:-1], keys[:-1] + thirds * leaving[:-1], keys[1:] - thirds * arriving[1:], keys[1:]
        return BPoly(np.array(controls), times)(seconds)
    if is_rotation:
        return Slerp(times, Rotation.from_quat(values))(seconds).as_quat()
    return np.transpose([np.interp(seconds, times, column) for column in values.T])


class Glb:
    def __init__(self, path: Path) -> None:
        self.path, data = path, path.read_bytes()
        [length] = struct.unpack_from("<I", data, 12)
        self.json, self.binary = json.loads(data[20 : 20 + length]), data[28 + length :]
        self.nodes, self.animations = self.json["nodes"], self.json.get("animations", [])
        self.names = [own.get("name") for own in self.nodes]
        self.clips = [own.get("name") for own in self.animations]

    def view(self, number: int) -> bytes:
        view = self.json["bufferViews"][number]
        return self.binary[view.get("byteOffset", 0) :][: view["byteLength"]]

    def accessor(self, number: int) -> Any:
        own = self.json["accessors"][number]
        kind, data = KINDS[own["componentType"]], self.view(own["bufferView"])
        row = struct.Struct(f"<{SIZES[own['type']]}{kind}")
        stride = self.json["bufferViews"][own["bufferView"]].get("byteStride", row.size)
        rows = np.array([row.unpack_from(data, own.get("byteOffset", 0) + i * stride) for i in range(own["count"])])
        return np.maximum(rows / np.iinfo(kind).max, -1) if own.get("normalized") else rows

    def channels(self, clip: int) -> dict[tuple[int, str], tuple[Any, Any, str]]:
        """The times, values and interpolation for each node and path."""
        found = {}
        for channel in self.animations[clip]["channels"]:
            own, target = self.animations[clip]["samplers"][channel["sampler"]], channel["target"]
            times, values = self.accessor(own["input"]).ravel(), self.accessor(own["output"])
            found[target.get("node"), target["path"]] = times, values, own.get("interpolation", "LINEAR")
        return found

    def span(self, clip: int) -> tuple[float, float]:
        every = [self.accessor(number) for number in {own["input"] for own in self.animations[clip]["samplers"]}]
        return min(times.min() for times in every), max(times.max() for times in every)

    def worlds(self, clip: int | None, seconds: Any) -> Any:
        """Shaped (seconds, nodes, 4, 4). With no clip it is the rest pose."""
        channels = {} if clip is None else self.channels(clip)
        worlds = np.tile(np.eye(4), (len(seconds), len(self.nodes), 1, 1))
        for number, own in enumerate(self.nodes):
            move, turn, size = (
                _played(*channels[number, path], path == "rotation", seconds)
                if (number, path) in channels
                else np.tile(own.get(path, rest), (len(seconds), 1))
                for path, rest in REST.items()
            )
            worlds[:, number, :3, :3] = Rotation.from_quat(turn).as_matrix() * size[:, None]
            worlds[:, number, :3, 3] = move
            worlds[:, number] = worlds[:, number] @ np.reshape(own.get("matrix", np.eye(4)), (4, 4)).T
        children = {child for own in self.nodes for child in own.get("children", ())}
        order = [number for number in range(len(self.nodes)) if number not in children]
        for parent in order:
            for child in self.nodes[parent].get("children", ()):
                worlds[:, child] = worlds[:, parent] @ worlds[:, child]
                order.append(child)
        return worlds

    def in_three_js(self, seconds: list[Any]) -> list[tuple[float, Any]]:
        """For each clip, its length and the same matrices."""
        played = json.loads(node("play.js", self.path, given=json.dumps([list(own) for own in seconds])))
        return [(c["duration"], np.reshape(c["worlds"], (-1, len(self.nodes), 4, 4)).swapaxes(2, 3)) for c in played]

    def errors(self) -> list[Any]:
        return json.loads(node("validate.js", self.path))

    @property
    def joints(self) -> list[int]:
        return sorted({joint for skin in self.json.get("skins", ()) for joint in skin["joints"]})

    @property
    def rig_size(self) -> float:
        return float(np.ptp(self.worlds(None, [0])[0, self.joints, :3, 3], axis=0).max())

    @property
    def animation_bytes(self) -> int:
        """The samplers' data, and the JSON of the animations, their accessors and those accessors' views."""
        used = {own[side] for clip in self.animations for own in clip["samplers"] for side in ("input", "output")}
        accessors = [self.json["accessors"][number] for number in used]
        views = [self.json["bufferViews"][number] for number in {own["bufferView"] for own in accessors}]
        data = sum(
            own["count"] * SIZES[own["type"]] * struct.calcsize(KINDS[own["componentType"]]) for own in accessors
        )
        return data + len(json.dumps([self.animations, accessors, views], separators=(",", ":")))


def apart(old: Any, new: Any) -> tuple[float, float]:
    """The worst distance between the origins of matrices, and the worst angle between their axes, in degrees."""
    is_seen = np.abs(np.linalg.det(old)) > 1e-12
    axes = [
        own[is_seen][:, :3, :3] / np.linalg.norm(own[is_seen][:, :3, :3], axis=1, keepdims=True) for own in (old, new)
    ]
    signs = np.sign(np.linalg.det(axes[0]))[:, None, None]
    turns = Rotation.from_matrix(axes[0] * signs).inv() * Rotation.from_matrix(axes[1] * signs)
    return float(np.linalg.norm((new - old)[..., :3, 3], axis=-1).max()), float(np.degrees(turns.magnitude().max()))
