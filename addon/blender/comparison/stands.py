"""The objects that show a row's copies in the scene."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ...core.arrays import Array
from ..owned import OWNED
from ..targets import Target
from ..usage import Usage
from .ownership import Owner
from .shapes import as_dart, coloured, corners_of, radius_of, reach_of, skin_bones
from .subject import Subject

GHOST_ALPHA = 0.25
GHOST_SKIN = 0.001  # of the subject's size: each ghost lies that far outside the last, or they would flicker
TURNING_ROOM, STANDING_ROOM = 2.7, 1.25  # in radii of what turns as a whole, and in widths of anything else


def spacing_of(subject: Subject, turned: Sequence[Target], direction: Array) -> float:
    """How far apart the members of a row stand."""
    corners = np.vstack([corners_of(obj) for obj in (*subject.shaped, *subject.shapeless)])
    width = max(np.ptp(corners @ direction), np.ptp(corners[:, 2]) / 2)
    radii = [radius_of(target) for target in turned if not target.bone]
    return float(max(STANDING_ROOM * width, TURNING_ROOM * max(radii, default=0))) or 1.0


def _keep_from_exporters(copy: Any) -> None:
    """The FBX exporter gives an object every action whose paths it has, and only a copy has this one."""
    for clip in {use.clip for use in Usage().uses(copy)}:
        clip.container(ensure=True).fcurves.new(f'["{OWNED}"]').mute = True


def _swollen(tree: Any, geometry: Any, distance: float) -> Any:
    kinds = "GeometryNodeRealizeInstances", "GeometryNodeInputNormal", "ShaderNodeVectorMath", "GeometryNodeSetPosition"
    realize, normal, scale, move = map(tree.nodes.new, kinds)
    scale.operation, scale.inputs[1].default_value = "MULTIPLY", (distance,) * 3
    tree.links.new(geometry, realize.inputs[0])
    tree.links.new(realize.outputs[0], move.inputs[0])
    tree.links.new(normal.outputs[0], scale.inputs[0])
    tree.links.new(scale.outputs[0], move.inputs["Offset"])
    return move.outputs[0]


class Stands:
    def __init__(self, owner: Owner, subject: Subject) -> None:
        self._owner, self._subject = owner, subject
        self._meshes: dict[Any, Any] = {}
        sizes = [max(obj.dimensions) for obj in subject.shaped]
        self._skin = GHOST_SKIN * max(sizes or [radius_of(Target(obj)) for obj in subject.shapeless])
        self.collection = owner.new(bpy.data.collections, "Rotation Lab Comparison")
        self.collection.hide_render = self.collection.hide_select = True

    def _stand_in(self, original: Any, copy: Any, label: str) -> Any:
        """Bones for a rig that has no skin, and a dart for anything else that has no shape."""
        if original not in self._meshes:
            self._meshes[original] = self._owner.new(bpy.data.meshes, f"{original.name} Shape")
        obj = self._owner.new(bpy.data.objects, f"{original.name} Shape ({label})", mesh := self._meshes[original])
        if original.pose and any(bone.use_deform for bone in original.data.bones):
            skin_bones(obj, copy)
        else:
            obj.parent = copy
            if not mesh.vertices:
                as_dart(mesh, reach_of(Target(original)), original.type == "CAMERA")
        return obj

    def _nodes(self, label: str, shown: Any, material: Any, swelling: float) -> Any:
        tree = self._owner.new(bpy.data.node_groups, f".{label}", "GeometryNodeTree")
        tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
        source, tint, output = map(
            tree.nodes.new, ("GeometryNodeCollectionInfo", "GeometryNodeSetMaterial", "NodeGroupOutput")
        )
        source.inputs["Collection"].default_value, tint.inputs["Material"].default_value = shown, material
        source.inputs["Separate Children"].default_value = True
        tree.links.new(_swollen(tree, source.outputs[0], swelling) if swelling else source.outputs[0], tint.inputs[0])
        tree.links.new(tint.outputs[0], output.inputs[0])
        return tree

    def add(self, copies: dict[Any, Any], label: str, colour: Sequence[float], offset: Array) -> Any:
        """With no offset, the copies are ghosts."""
        owner, is_ghost = self._owner, not offset.any()
        shown = owner.new(bpy.data.collections, f".{label}")
        for original in self._subject.shaped:
            shown.objects.link(copies[original])
        for original in self._subject.shapeless:
            shown.objects.link(self._stand_in(original, copies[original], label))
        for copy in copies.values():
            _keep_from_exporters(copy)
        material = coloured(owner.new(bpy.data.materials, f".{label}"), colour, GHOST_ALPHA if is_ghost else 1)
        # The FBX exporter passes over this type of object, and all that it shows.
        stand = owner.new(bpy.data.objects, label, owner.new(bpy.data.hair_curves, label))
        swelling = is_ghost * self._skin * (len(self.collection.objects) + 1)
        stand.modifiers.new("Copies", "NODES").node_group = self._nodes(label, shown, material, swelling)
        stand.location, stand.color, stand.hide_render = offset, material.diffuse_color, True
        stand.visible_shadow = stand.visible_diffuse = stand.visible_glossy = False
        self.collection.objects.link(stand)
        return stand
