"""What the scene itself plays: world matrices and driven values, with every driver, constraint and strip at work."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Array
from ..core.rotation.affine import affine_of
from .caches import caches_of, outdate
from .clips import animated_paths
from .drivers import Drivers, drivers_of, sources_in, variables_reading
from .owned import OWNED, users_own
from .races import plays_needed
from .scenes import go_to
from .transaction import Scratch, Setting, Transaction
from .usage import constraints_of


@dataclass(frozen=True, eq=False)
class Recording:
    """Frames first. A node is an object or one of its bones."""

    world: Array  # (frames, nodes, 4, 4), each row of a matrix an axis, as Blender stores them
    local: Array
    driven: Array  # (frames, drivers)

    def worlds(self, nodes: Sequence[int]) -> Array:
        """As a skeleton has them."""
        return affine_of(self.world[:, nodes].transpose(1, 0, 3, 2))

    def locals(self, nodes: Sequence[int]) -> Array:
        return affine_of(self.local[:, nodes].transpose(1, 0, 3, 2))


def constrained_objects() -> list[Any]:
    return [obj for obj in users_own(bpy.data.objects) if next(constraints_of(obj), None)]


def may_be_disabled(obj: Any) -> bool:
    animation, path = obj.animation_data, "hide_viewport"
    return bool(obj.hide_viewport or (animation and (animation.drivers.find(path) or path in animated_paths(obj))))


def keep_evaluated(transaction: Transaction, scene: Any, objects: Iterable[Any]) -> None:
    """Blender evaluates a disabled object only for the sake of one that depends on it."""
    for obj in objects:
        child = transaction.borrow(bpy.data.objects, bpy.data.objects.new, "Probe", None)
        child.parent, child[OWNED] = obj, True
        if obj.pose and obj.pose.bones:
            child.parent_type, child.parent_bone = "BONE", obj.pose.bones[0].name
        scene.collection.objects.link(child)


def reads_properties_alone(fcurve: Any) -> bool:
    driver = fcurve.driver
    is_plain = driver.type != "SCRIPTED" or driver.is_simple_expression
    return is_plain and all(variable.type == "SINGLE_PROP" for variable in driver.variables)


def reads_settings_alone(fcurve: Any) -> bool:
    """Whether a driver reads nothing but custom properties, and so no motion."""
    return reads_properties_alone(fcurve) and all(own.data_path.endswith('"]') for own in sources_in([fcurve]))


def _changeable(drivers: Drivers) -> list[tuple[Any, Any]]:
    """Each with its data-block. Most of a rig's read settings that nothing animates, and no edit changes those."""

    @cache
    def moving(block: Any) -> set[str]:
        is_animated = getattr(block, "animation_data", None)
        return animated_paths(block) | {own.data_path for own in drivers_of(block)} if is_animated else set()

    def is_fixed(fcurve: Any) -> bool:
        sources = (variable.targets[0] for variable in fcurve.driver.variables)
        return reads_settings_alone(fcurve) and not any(own.data_path in moving(own.id) for own in sources)

    return [(block, own) for block in drivers.driven for own in drivers_of(block) if not (own.mute or is_fixed(own))]


def _driven_value(block: Any, fcurve: Any) -> float:
    try:
        value = block.path_resolve(fcurve.data_path)
        return float(value[fcurve.array_index] if hasattr(value, "__len__") else value)
    except (ValueError, IndexError, TypeError):  # a broken path, or a choice that reads as text
        return 0.0


class Probe:
    """Plays a stand-in for a scene, so that the user's frame stays, and no needless mesh is evaluated.

    The real scene is played for a simulation, and for a driver that reads what only it moves.
    """

    def __init__(
        self, transaction: Transaction, scene: Any, objects: Sequence[Any], drivers: Drivers, is_real: bool = False
    ) -> None:
        self.objects, self.passes = objects, 1  # evaluations of each frame
        self.nodes = [
            (obj, bone) for obj in self.objects for bone in ("", *(obj.pose.bones.keys() if obj.pose else ()))
        ]
        self.drivers, self._replays = _changeable(drivers), plays_needed() - 1
        self._real, self.scene = scene, scene
        self._simulated, self._disturbed = set(filter(caches_of, bpy.data.objects)), set[Any]()
        transaction.however_it_ends(lambda: [*map(outdate, self._disturbed)])
        # Rest Position is a way to look at a rig, and hides the motion that is in question.
        armatures = {obj.data for obj in objects if obj.pose}
        self._while_playing: list[Setting] = [
            (own, "pose_position", "POSE") for own in armatures if own.pose_position == "REST"
        ]
        if not (drivers.need_the_scene or is_real):
            self.scene = transaction.borrow(bpy.data.scenes, scene.copy)
            self.scene.name, self.scene[OWNED] = ".Rotation Lab Probe", True
            self._while_playing += (readers := [(source, "id", self.scene) for source in variables_reading(scene)])
            on_objects = all(isinstance(block, bpy.types.Object | bpy.types.Armature) for block in drivers.driven)
            self._fill(on_objects and not readers)
        layers, active = self.scene.view_layers, bpy.context.view_layer
        self._layer = layers.get(active.name if active else "") or layers[0]  # a driver may read it
        left_out = set() if self.scene != scene else set(objects).difference(self._layer.objects)
        keep_evaluated(transaction, self.scene, (obj for obj in objects if obj in left_out or may_be_disabled(obj)))

    def _fill(self, objects_alone: bool) -> None:
        root = self.scene.collection
        # A marker would switch the camera of the user's viewports too.
        self.scene.timeline_markers.clear()
        self.scene.sequence_editor_clear()
        if world := self.scene.rigidbody_world:
            world.enabled = False  # it would share the real one's bodies, and Blender crashes once those are freed
        # Other drivers are evaluated only for the sake of an object that uses their data.
        others = [] if objects_alone else [obj for obj in self.scene.objects if obj not in self._simulated]
        for members in (root.children, root.objects) if objects_alone or self._simulated else ():
            for member in members[:]:
                members.unlink(member)
        for obj in (*self.objects, *(others if self._simulated else ())):
            if root.objects.get(obj.name) != obj:
                root.objects.link(obj)

    def _read(self, name: str, matrices: Array) -> None:
        depsgraph, row = self._layer.depsgraph, 0
        for obj in self.objects:
            played, count = obj.evaluated_get(depsgraph), len(obj.pose.bones) if obj.pose else 0
            matrices[row] = (played.matrix_world if name == "matrix" else played.matrix_basis).transposed()
            if count:
                played.pose.bones.foreach_get(name, matrices[row + 1 : row + 1 + count].ravel())
            row += 1 + count

    def _driven_values(self) -> list[float]:
        depsgraph = self._layer.depsgraph
        played = {b: (self.scene if b == self._real else b).evaluated_get(depsgraph) for b in dict(self.drivers)}
        return [_driven_value(played[block], fcurve) for block, fcurve in self.drivers]

    def _play(self, frames: Array, read: Callable[[int], None]) -> None:
        scene, now = self.scene, (self._real.frame_current, self._real.frame_subframe)
        try:
            with Scratch() as until:
                for setting in self._while_playing:
                    until.set(*setting)
                for number, frame in enumerate(frames.tolist()):
                    go_to(scene, frame, self.passes + self._replays)
                    read(number)
        finally:
            if self._simulated and (depsgraph := self._layer.depsgraph):
                self._disturbed |= self._simulated.intersection(own.original for own in depsgraph.ids)
            # What a handler sets belongs to the real scene, whichever is played.
            if scene == self._real or bpy.app.handlers.frame_change_pre or bpy.app.handlers.frame_change_post:
                scene.frame_set(now[0], subframe=now[1])

    def shape_values(self, keys: Sequence[Any], frames: Array) -> list[Array]:
        """For each set of shape keys, a row of their values on each frame."""
        values = [np.empty((len(frames), len(key.key_blocks)), np.float32) for key in keys]

        def read(number: int) -> None:
            for key, own in zip(keys, values, strict=True):
                key.evaluated_get(self._layer.depsgraph).key_blocks.foreach_get("value", own[number])

        self._play(frames, read)
        return values

    def record(self, frames: Array, local: bool = False, driven: bool = False) -> Recording:
        """The world matrices, and whichever of the others are asked for."""
        world, own = (np.empty((len(frames) * wanted, len(self.nodes), 4, 4), np.float32) for wanted in (True, local))
        values = np.empty((len(frames) * driven, len(self.drivers)))

        def read(number: int) -> None:
            self._read("matrix", world[number])
            if local:
                self._read("matrix_basis", own[number])
            if driven:
                values[number] = self._driven_values()

        self._play(frames, read)
        world = world.astype(float)
        rows = [row for row, (_, bone) in enumerate(self.nodes) if not bone]
        for row, end in zip(rows, [*rows[1:], len(self.nodes)], strict=False):
            bones = world[:, row + 1 : end]
            bones[:] = (bones.reshape(len(frames), -1, 4) @ world[:, row]).reshape(bones.shape) if bones.size else 0
        return Recording(world, own.astype(float), values)
