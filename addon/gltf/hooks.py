"""What keeps a comparison out of the files that Blender's glTF exporter writes."""

from typing import Any

import bpy

from ..blender.clips import SLOTTED
from ..blender.owned import OWNED, users_own


class WithoutComparison:
    def gather_tree_filter_tag_hook(self, tree: Any, _settings: Any) -> None:
        def leave_out(node: Any) -> None:
            node.keep_tag = False
            for child in node.children:
                leave_out(tree.nodes[child])

        for node in tree.nodes.values():
            if node.blender_object and OWNED in node.blender_object:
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
