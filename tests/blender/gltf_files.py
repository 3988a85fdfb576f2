"""Building glTF files by hand, running the command line on them, and judging what comes out."""

import json

import numpy as np
from bl_ext.user_default.rotation_lab.addon import cli
from gltf_reader import Glb, apart, write_glb
from rigging import euler, sway

TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}


class Builder:
    """A chain of nodes, each a metre further along Y, with a small triangle on the last."""

    def __init__(self, count=3):
        self.binary = bytearray()
        self.json = {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": [0]}]}
        self.json |= {"accessors": [], "bufferViews": [], "animations": []}
        self.nodes = self.json["nodes"] = [
            {"name": f"Link {n}", "translation": [0, float(n > 0), 0], "children": [n + 1]} for n in range(count)
        ]
        del self.nodes[-1]["children"]
        self.nodes[-1]["mesh"] = 0
        points = self.accessor([(0, 0, 0), (0.5, 0, 0), (0, 0.5, 0)], min=[0, 0, 0], max=[0.5, 0.5, 0])
        self.json["meshes"] = [{"primitives": [{"attributes": {"POSITION": points}}]}]

    def view(self, data, **fields):
        self.json["bufferViews"].append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)} | fields)
        self.binary += data + bytes(-len(data) % 4)
        return len(self.json["bufferViews"]) - 1

    def accessor(self, rows, kind="float32", **fields):
        rows = np.reshape(rows, (len(rows), -1)).astype(kind)
        entry = {"componentType": COMPONENTS[kind], "count": len(rows), "type": TYPES[rows.shape[1]]}
        self.json["accessors"].append(entry | {"bufferView": self.view(rows.tobytes())} | fields)
        return len(self.json["accessors"]) - 1

    def clip(self, name, *channels):
        """Each channel has a node, a path, times, values or their accessor, and may have an interpolation."""
        animation = {"name": name, "channels": [], "samplers": []}
        for number, (node, path, times, values, *how) in enumerate(channels):
            times = np.float32(times)
            sampler = {"input": self.accessor(times, min=[float(times[0])], max=[float(times[-1])])}
            sampler["output"] = values if isinstance(values, int) else self.accessor(values)
            animation["samplers"].append(sampler | ({"interpolation": how[0]} if how else {}))
            animation["channels"].append({"sampler": number, "target": {"node": node, "path": path}})
        self.json["animations"].append(animation)
        return self

    def swaying(self, name="Sway", rate=30, count=90, seed=0):
        times = np.arange(count) / rate
        turns = [(n, "rotation", times, turning(range(count), seed + n)) for n in range(len(self.nodes))]
        return self.clip(name, *turns, (0, "translation", times, sway(range(count), seed + 50)))

    def save(self, path):
        return write_glb(path, self.json | {"buffers": [{"byteLength": len(self.binary)}]}, bytes(self.binary))


def turning(frames, seed, degrees=50):
    return euler(sway(frames, seed, degrees)).as_quat()


def deliver(job, source, *flags, status=0, name="out.glb", folder=None):
    """Gives the valid file that comes out, and its entry in the report."""
    output, report = (folder or source.parent) / name, (folder or source.parent) / "report.json"
    words = job, source, "--output", output, "--report", report, "--overwrite", *flags
    assert cli.main([str(word) for word in words]) == status
    written = Glb(output)
    assert written.errors() == []
    return written, json.loads(report.read_text(encoding="utf-8"))["files"][0]


def seconds_in(glb, clip, count=300):
    """At random, and on every key of its first channel."""
    keys = next(iter(glb.channels(clip).values()))[0]
    return np.sort(
        np.append(np.random.default_rng(clip).uniform(*glb.span(clip), count), keys[:: 1 + len(keys) // 200])
    )


def strayed(old, new, in_three_js=False):
    """The worst distance and angle of any node in any clip. Each clip has to last as long as it did."""
    assert new.clips == old.clips
    seconds = [seconds_in(old, clip, 60 if in_three_js else 300) for clip in range(len(old.clips))]
    played = (
        new.in_three_js(seconds) if in_three_js else [(new.span(c)[1], new.worlds(c, s)) for c, s in enumerate(seconds)]
    )
    assert [new.span(clip) for clip in range(len(seconds))] == [old.span(clip) for clip in range(len(seconds))]
    assert [length for length, _ in played] == [old.span(clip)[1] for clip in range(len(seconds))]
    return np.max([apart(old.worlds(clip, own), played[clip][1]) for clip, own in enumerate(seconds)], axis=0)


def asset_of(glb):
    """All but the animation samplers, with each accessor and view given by its content."""

    def resolved(value, field=""):
        if isinstance(value, dict):
            inherited = field if field in ("attributes", "targets") else ""
            return {name: resolved(own, inherited or name) for name, own in value.items()}
        if isinstance(value, list):
            return [resolved(own, field) for own in value]
        if field in ("attributes", "targets", "indices", "inverseBindMatrices"):
            own = glb.json["accessors"][value]
            return glb.accessor(value).tolist(), {k: v for k, v in own.items() if k not in ("bufferView", "byteOffset")}
        return glb.view(value) if field == "bufferView" else value

    clips = [
        {name: own for name, own in clip.items() if name not in ("channels", "samplers")} for clip in glb.animations
    ]
    rest = {name: own for name, own in glb.json.items() if name not in ("accessors", "bufferViews", "buffers")}
    return resolved(rest | {"animations": clips})


def spare_bytes(glb):
    """Those of the buffer that no accessor or image covers."""
    covered = np.zeros(len(glb.binary), bool)
    for own in (*glb.json["accessors"], *(image for image in glb.json.get("images", ()) if "bufferView" in image)):
        if "bufferView" in own:
            view = glb.json["bufferViews"][own["bufferView"]]
            start, size = view.get("byteOffset", 0) + own.get("byteOffset", 0), view["byteLength"]
            if "count" in own and "byteStride" not in view:
                width = next(number for number, name in TYPES.items() if name == own["type"])
                size = own["count"] * width * {5120: 1, 5121: 1, 5122: 2, 5123: 2}.get(own["componentType"], 4)
            covered[start : start + size + -size % 4] = True
    return int((~covered).sum())
