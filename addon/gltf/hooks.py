"""Hooks in Blender's glTF exporter. They keep a comparison out of its files, and tell what each node stands for."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ..blender.clips import SLOTTED
from ..blender.owned import OWNED, users_own
from ..blender.targets import Target
from ..blender.transaction import Scratch

ADD_ON = __name__.removesuffix(".addon.gltf.hooks")
_listeners: list[tuple[dict[int, Target], Collection[Any]]] = []


@contextmanager
def noting_targets(left_out: Collection[Any]) -> Iterator[dict[int, Target]]:
    """An export within the block fills in the object or bone of each node that has one, and lacks these objects."""
    preferences: Any = bpy.context.preferences
    with Scratch() as until:
        # The exporter asks only the add-ons in the preferences for hooks, and `--addons` puts none there.
        if ADD_ON not in preferences.addons:
            until.new(preferences.addons).module = ADD_ON
        until.on_rollback(_listeners.pop)
        _listeners.append(({}, left_out))
        yield _listeners[-1][0]


class Hooks:
    def __init__(self) -> None:
        self._made: dict[int, tuple[Any, Target]] = {}  # the node is kept so that its id stays its own

    def gather_node_hook(self, node: Any, obj: Any, _settings: Any) -> None:
        if _listeners and isinstance(obj, bpy.types.Object):
            self._made[id(node)] = node, Target(obj.original)

    def gather_joint_hook(self, node: Any, bone: Any, _settings: Any) -> None:
        if _listeners:
            self._made[id(node)] = node, Target(bone.id_data.original, bone.name)

    def gather_gltf_extensions_hook(self, plan: Any, _settings: Any) -> None:
        for targets, _ in _listeners:
            targets |= {
                number: self._made[id(own)][1] for number, own in enumerate(plan.nodes) if id(own) in self._made
            }

    def gather_tree_filter_tag_hook(self, tree: Any, _settings: Any) -> None:
        def leave_out(node: Any) -> None:
            node.keep_tag = False
            for child in node.children:
                leave_out(tree.nodes[child])

        for node in tree.nodes.values():
            obj = node.blender_object
            if obj and (OWNED in obj or any(obj.original in left_out for _, left_out in _listeners)):
                leave_out(node)

    def gather_actions_hook(self, _obj: Any, gathered: Any, _settings: Any) -> None:
        """The exporter gives a file's only armature every action that has bones."""
        if not SLOTTED:
            gathered.blender_actions = users_own(gathered.blender_actions)
            return
        actions: Any = bpy.data.actions
        for action in actions:
            if OWNED in action:
                gathered.actions.pop(id(action), None)
