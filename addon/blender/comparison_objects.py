"""The objects of a comparison: shapes, colours and labels, and where they stand."""

import re
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Array
from ..core.rotation.transform import transform_points
from ..core.rotation.vector import length
from .spaces import world_matrix
from .targets import Target
from .transaction import Transaction

LABEL_TILT = np.radians(50)  # readable from the front and from above, and lit in solid view
OWNED = "rotation_lab_comparison"  # marks what removing a comparison may delete

# A dart that looks different from every side: nose along Y, fin along Z, and a longer wing along +X.
_DART_POINTS = (
    (0, 1, 0), (0.16, -0.45, 0), (0, -0.45, 0.13), (-0.16, -0.45, 0), (0, -0.45, -0.13),
    (0.75, -0.62, 0), (0, 0.3, 0.05), (0, 0.3, -0.05), (-0.5, -0.55, 0),
    (0, -0.66, 0.55), (0.04, 0.05, 0), (-0.04, 0.05, 0),
)  # fmt: skip
_DART_FACES = (
    (0, 2, 1), (0, 3, 2), (0, 4, 3), (0, 1, 4), (1, 2, 3, 4),
    (5, 6, 2), (5, 4, 7), (5, 7, 6), (5, 2, 4), (8, 2, 6), (8, 7, 4), (8, 6, 7), (8, 4, 2),
    (9, 1, 10), (9, 11, 3), (9, 10, 11), (9, 3, 1),
)  # fmt: skip


def dart_mesh(transaction: Transaction, name: str) -> Any:
    mesh = transaction.new(bpy.data.meshes, name)
    mesh.from_pydata(_DART_POINTS, (), [face[::-1] for face in _DART_FACES[:5]] + list(_DART_FACES[5:]))
    return mesh


def coloured_material(transaction: Transaction, name: str, colour: tuple[float, ...]) -> Any:
    """A material of an sRGB colour, in solid view and in renders."""
    linear = (*(((part + 0.055) / 1.055) ** 2.4 for part in colour), 1.0)
    material = transaction.new(bpy.data.materials, name)
    material.diffuse_color = linear
    for node in material.node_tree.nodes if material.node_tree else ():
        if "Base Color" in node.inputs:
            node.inputs["Base Color"].default_value = linear
    return material


@dataclass(frozen=True, eq=False)
class Stage:
    """Where the row stands, and how large its members are."""

    origin: Array
    first_x: float
    radius: float
    scale: Array
    has_own_shape: bool

    @property
    def spacing(self) -> float:
        return 2.7 * self.radius


def _corners(obj: Any) -> Array:
    return transform_points(np.array(obj.bound_box, dtype=float), np.array(obj.matrix_world, dtype=float))


def stage_for(target: Target) -> Stage:
    obj, matrix = target.obj, world_matrix(target)
    origin = matrix[:3, 3]
    reach = float(length(_corners(obj) - origin).max())
    if not target.bone and obj.type in ("MESH", "CURVE", "SURFACE", "FONT") and reach > 0:
        return Stage(origin, origin[0] + 2.7 * reach, reach, length(matrix[:3, :3].T) * np.sign(obj.scale[:]), True)
    family = np.vstack([_corners(member) for member in (obj, *obj.children_recursive) if OWNED not in member])
    radius = float(np.ptp(family, axis=0).max()) / 6 or 1.0
    if target.bone:
        radius = max(radius, target.owner.bone.length * float(length(matrix[:3, 1])))
    return Stage(origin, max(family[:, 0].max(), origin[0] + radius) + 1.7 * radius, radius, np.full(3, radius), False)


class RowBuilder:
    """Adds the members of a row to a new collection, recording each in a transaction."""

    def __init__(self, transaction: Transaction, scene: Any, view_layer: Any, target: Target) -> None:
        self._transaction, self.stage = transaction, stage_for(target)
        self._blocks: list[Any] = []
        self.collection = self._new(bpy.data.collections, "Rotation Lab Comparison")
        scene.collection.children.link(self.collection)
        if self.stage.has_own_shape:
            mesh = transaction.create(
                bpy.data.meshes, bpy.data.meshes.new_from_object, target.obj.evaluated_get(view_layer.depsgraph)
            )
        else:
            mesh = dart_mesh(transaction, "Rotation Lab Dart")
        self._mesh = self.claim(mesh)
        mesh.materials.clear()
        mesh.materials.append(None)
        self._count = 0

    def claim(self, block: Any) -> Any:
        """Mark a data-block as the comparison's."""
        block[OWNED] = True
        self._blocks.append(block)
        return block

    def _new(self, collection: Any, *arguments: Any) -> Any:
        return self.claim(self._transaction.new(collection, *arguments))

    def take_free_names(self) -> None:
        """Drop the numbers that the row before this one forced on the names."""
        for block in self._blocks:
            if block.name != (plain := re.sub(r"\.\d{3}", "", block.name)):
                block.name = plain

    def _object(self, name: str, data: Any, material: Any) -> Any:
        obj = self._new(bpy.data.objects, name, data)
        self.collection.objects.link(obj)
        obj.color = material.diffuse_color
        obj.material_slots[0].link = "OBJECT"
        obj.material_slots[0].material = material
        return obj

    def material(self, label: str, colour: tuple[float, ...]) -> Any:
        return self.claim(coloured_material(self._transaction, label, colour))

    def label(self, text: str, x: float, material: Any) -> None:
        stage = self.stage
        font = self._new(bpy.data.curves, text, "FONT")
        font.body, font.align_x, font.align_y, font.size = (
            text.replace(" (", "\n("),
            "CENTER",
            "TOP",
            0.36 * stage.radius,
        )
        font.materials.append(None)
        obj = self._object(f"{text} Label", font, material)
        obj.location, obj.rotation_euler = (
            (x, stage.origin[1], stage.origin[2] - 1.5 * stage.radius),
            (LABEL_TILT, 0, 0),
        )
        obj.hide_select = True

    def copy(self, label: str, colour: tuple[float, ...]) -> Any:
        """The next member of the row, with its label."""
        stage, material = self.stage, self.material(label, colour)
        obj = self._object(label, self._mesh, material)
        obj.location, obj.scale = ((stage.first_x + self._count * stage.spacing, *stage.origin[1:]), stage.scale)
        self.label(label, obj.location.x, material)
        self._count += 1
        return obj


def remove_row(collection: Any) -> None:
    """Delete what a comparison added. Whatever else has come to use or join it stays."""
    objects = [obj for obj in collection.objects if obj.get(OWNED) and obj.users_collection[:] == (collection,)]
    bpy.data.batch_remove(objects)
    # This also finds the parts of copies that the user has deleted.
    kinds: tuple[Any, ...] = (bpy.data.actions, bpy.data.meshes, bpy.data.curves, bpy.data.materials)
    unused = [part for kind in kinds for part in kind if part.get(OWNED) and not part.users]
    bpy.data.batch_remove(unused + [collection] * (not collection.objects and not collection.children))
