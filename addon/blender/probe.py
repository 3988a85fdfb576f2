"""What the scene itself plays: world matrices and driven values, with every driver, constraint and strip at work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Array
from .drivers import Drivers
from .owned import users_own
from .scenes import go_to
from .transaction import Transaction
from .usage import constraints_of


@dataclass(frozen=True, eq=False)
class Recording:
    """Frames first. A node is an object or one of its bones."""

    world: Array  # (frames, nodes, 4, 4), each row of a matrix an axis, as Blender stores them
    local: Array
    driven: Array  # (frames, drivers)


def constrained_objects() -> list[Any]:
    return [obj for obj in users_own(bpy.data.objects) if next(constraints_of(obj), None)]


def _driven_value(block: Any, fcurve: Any) -> float:
    try:
        value = block.path_resolve(fcurve.data_path)
        return float(value[fcurve.array_index] if hasattr(value, "__len__") else value)
    except (ValueError, IndexError, TypeError):  # a broken path, or a choice that reads as text
        return 0.0


class Probe:
    """Plays a stand-in for a scene, so that the user's frame and caches stay, and no needless mesh is evaluated.

    A Python driver may read the file itself, which only the real scene moves. With one, the real scene is played.
    """

    def __init__(self, transaction: Transaction, scene: Any, objects: Sequence[Any], drivers: Drivers) -> None:
        self.objects = objects
        self.nodes = [
            (obj, bone) for obj in self.objects for bone in ("", *(obj.pose.bones.keys() if obj.pose else ()))
        ]
        self.drivers = [(block, fcurve) for block in drivers.driven for fcurve in block.animation_data.drivers]
        self._real, self.scene = scene, scene
        if not drivers.run_python:
            self.scene = transaction.borrow(bpy.data.scenes, scene.copy)
            self.scene.name = ".Rotation Lab Probe"
            self._fill(transaction, all(isinstance(b, bpy.types.Object | bpy.types.Armature) for b in drivers.driven))

    def _fill(self, transaction: Transaction, objects_alone: bool) -> None:
        root = self.scene.collection
        # A marker would switch the camera of the user's viewports too.
        self.scene.timeline_markers.clear()
        self.scene.sequence_editor_clear()
        for members in (root.children, root.objects) if objects_alone else ():
            for member in members[:]:
                members.unlink(member)
        for obj in self.objects:
            if obj.hide_viewport:
                # Blender evaluates a disabled object only for the sake of one that depends on it.
                child = transaction.borrow(bpy.data.objects, bpy.data.objects.new, "Probe", None)
                child.parent = obj
                if obj.pose and obj.pose.bones:
                    child.parent_type, child.parent_bone = "BONE", obj.pose.bones[0].name
                root.objects.link(child)
            if root.objects.get(obj.name) != obj:
                root.objects.link(obj)

    def _read(self, world: Array, local: Array, driven: Array) -> None:
        depsgraph, row = self.scene.view_layers[0].depsgraph, 0
        for obj in self.objects:
            played = obj.evaluated_get(depsgraph)
            world[row], local[row] = played.matrix_world.transposed(), played.matrix_basis.transposed()
            bones = slice(row + 1, row + 1 + (len(obj.pose.bones) if obj.pose else 0))
            if obj.pose and obj.pose.bones:
                played.pose.bones.foreach_get("matrix", world[bones].ravel())
                played.pose.bones.foreach_get("matrix_basis", local[bones].ravel())
                world[bones] = world[bones] @ world[row]
            row = bones.stop
        for number, (block, fcurve) in enumerate(self.drivers):
            driven[number] = _driven_value(
                (self.scene if block == self._real else block).evaluated_get(depsgraph), fcurve
            )

    def record(self, frames: Array) -> Recording:
        scene, now = self.scene, (self.scene.frame_current, self.scene.frame_subframe)
        world, local = np.empty((2, len(frames), len(self.nodes), 4, 4), dtype=np.float32)
        driven = np.empty((len(frames), len(self.drivers)))
        try:
            for number, frame in enumerate(frames.tolist()):
                go_to(scene, frame)
                self._read(world[number], local[number], driven[number])
        finally:
            if scene == self._real:
                scene.frame_set(now[0], subframe=now[1])
        return Recording(world.astype(float), local.astype(float), driven)
